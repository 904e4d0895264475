use std::time::Duration;

use chartproof::{Fetcher, Repository};
use serde_json::{Value, json};

use super::{Run, SUCCESS};
use crate::args::Global;
use crate::args::source::AccessArgs;
use crate::failure::{Failure, Result};
use crate::{output, table};

/// Keep the list of repositories that we share with Helm
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  chartproof repo add example https://charts.example.com")]
pub struct Repo {
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    Add(Box<Add>),
    #[command(visible_alias = "up")]
    Update(Update),
    #[command(visible_alias = "ls")]
    List(List),
    /// Remove repositories
    #[command(visible_alias = "rm", after_help = "Example:\n  chartproof repo remove example")]
    Remove {
        /// The names that they were added under
        #[arg(value_name = "NAME", required = true)]
        names: Vec<String>,
    },
}

impl Run for Repo {
    fn run(self, global: &Global) -> Result<u8> {
        match self.action {
            Action::Add(add) => add.run(global),
            Action::Update(update) => update.run(global),
            Action::List(list) => list.run(global),
            Action::Remove { names } => names.iter().try_for_each(|name| {
                global.fetch.fetcher().remove_repository(name)?;
                output::print(format!("{name:?} has been removed from your repositories\n"))
            }),
        }
        .map(|()| SUCCESS)
    }
}

#[derive(Debug, clap::Args)]
struct Patience {
    /// How long the download of an index may take
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = parse_duration)]
    timeout: Duration,
}

impl Patience {
    fn fetcher(&self, global: &Global) -> Fetcher {
        global
            .fetch
            .settings()
            .timeout(if self.timeout.is_zero() { Duration::MAX } else { self.timeout })
            .build()
    }
}

/// A duration as Go writes it, such as `1m30s`.
fn parse_duration(text: &str) -> std::result::Result<Duration, &'static str> {
    const UNITS: [(&str, f64); 4] = [("ms", 0.001), ("s", 1.0), ("m", 60.0), ("h", 3600.0)];
    const ADVICE: &str = "write it as 30s, 2m or 1m30s";
    let (mut rest, mut seconds) = (if text == "0" { "" } else { text }, 0.0);
    while !rest.is_empty() {
        let (number, after) = rest.split_at(rest.find(char::is_alphabetic).ok_or(ADVICE)?);
        let (unit, scale) = UNITS.iter().find(|(unit, _)| after.starts_with(unit)).ok_or(ADVICE)?;
        seconds += number.parse::<f64>().map_err(|_| ADVICE)? * scale;
        rest = &after[unit.len()..];
    }
    Duration::try_from_secs_f64(seconds).map_err(|_| ADVICE)
}

/// Add a repository under a name, once its index has been read
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  chartproof repo add example https://charts.example.com --username me --password-stdin"
)]
struct Add {
    /// The REPO of REPO/NAME
    name: String,

    /// Where index.yaml is served
    url: String,

    /// Replace a repository of this name
    #[arg(long)]
    force_update: bool,

    #[arg(long = "no-update", alias = "allow-deprecated-repos", hide = true)]
    _ignored: bool,

    #[command(flatten)]
    patience: Patience,

    #[command(flatten)]
    access: AccessArgs,
}

impl Add {
    fn run(self, global: &Global) -> Result<()> {
        let Add { name, url, force_update, patience, access, .. } = self;
        let access = access.access_to_store(false)?;
        let is_new =
            patience.fetcher(global).add_repository(&name, &url, &access, force_update, &global.limits())?;
        output::print(match is_new {
            true => format!("{name:?} has been added to your repositories\n"),
            false => format!("{name:?} already exists with the same configuration, skipping\n"),
        })
    }
}

/// Bring the cached indexes up to date
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  chartproof repo update")]
struct Update {
    /// The repositories to update [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,

    #[arg(long = "fail-on-repo-update-fail", hide = true)]
    _always_so: bool,

    #[command(flatten)]
    patience: Patience,
}

impl Update {
    fn run(self, global: &Global) -> Result<()> {
        const AT_ONCE: usize = 8;
        let (fetcher, limits) = (&self.patience.fetcher(global), &global.limits());
        let mut names = self.names;
        if names.is_empty() {
            names = fetcher.repositories()?.iter().map(|repository| repository.name().to_owned()).collect();
        }
        if names.is_empty() {
            return Err(Failure::new(
                "there are no repositories to update; add one with `repo add NAME URL`",
            ));
        }
        let mut failed = Vec::new();
        for batch in names.chunks(AT_ONCE) {
            std::thread::scope(|scope| {
                let update = |name| scope.spawn(move || fetcher.update_repository(name, limits));
                let updates: Vec<_> = batch.iter().map(String::as_str).map(update).collect();
                for (name, update) in batch.iter().zip(updates) {
                    match update.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)) {
                        Ok(()) => output::print(format!("{name:?} is up to date\n"))?,
                        Err(error) => {
                            Failure::from(error).print();
                            failed.push(format!("{name:?}"));
                        }
                    }
                }
                Ok::<_, Failure>(())
            })?;
        }
        if failed.is_empty() {
            Ok(())
        } else {
            Err(Failure::new(format!("cannot update {}", failed.join(", "))))
        }
    }
}

/// List the repositories
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  chartproof repo list -o json")]
struct List {
    /// The form of the list
    #[arg(long, short, value_name = "FORMAT", default_value = "table")]
    output: Format,

    /// Leave out the table's first row
    #[arg(long)]
    no_headers: bool,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    Table,
    Json,
    Yaml,
}

impl List {
    fn run(self, global: &Global) -> Result<()> {
        let repositories = global.fetch.fetcher().repositories()?;
        let urls: Vec<_> = repositories.iter().map(Repository::url).collect();
        let rows = repositories.iter().zip(&urls).map(|(repository, url)| [repository.name(), url]);
        output::print(match self.output {
            Format::Json => {
                format!("{}\n", Value::from_iter(rows.map(|[name, url]| json!({"name": name, "url": url}))))
            }
            Format::Yaml if urls.is_empty() => "[]\n".to_owned(),
            Format::Yaml => rows
                .map(|[name, url]| format!("- name: {}\n  url: {}\n", scalar(name), scalar(url)))
                .collect(),
            Format::Table if urls.is_empty() => {
                output::print_error_text("no repositories to show\n");
                String::new()
            }
            Format::Table => {
                let header = (!self.no_headers).then_some(["NAME", "URL"]);
                table::layout(&header.into_iter().chain(rows).collect::<Vec<_>>(), 0)
            }
        })
    }
}

/// The text in YAML: bare where it can only be read as a string, and else quoted.
fn scalar(text: &str) -> String {
    const KEYWORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    let is_bare = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:".contains(c))
        && !text.ends_with(':')
        && !KEYWORDS.contains(&text.to_ascii_lowercase().as_str());
    if is_bare { text.to_owned() } else { Value::from(text).to_string() }
}
