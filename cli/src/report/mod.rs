//! What every checking command ends with: the report in the chosen format, and the exit code.

mod folders;
mod github;
mod html;
mod junit;
mod markdown;

use chartproof::report::{FindingKind, Ignore, Suite};
use chartproof::{Comparison, PodSecurity};
pub use folders::Folders;

use crate::failure::{Failure, Result};
use crate::output;

/// The exit code of a command that did its job and found nothing.
pub const SUCCESS: u8 = 0;
/// The exit code of a check that found something.
pub const FOUND: u8 = 1;
/// The exit code of a check that could not be done, or not in full.
pub const UNCHECKED: u8 = 2;

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Report")]
pub struct ReportArgs {
    /// The report's format: text, json, markdown, html, junit, or github for annotations
    // With the values' own descriptions, `--help` would take three lines for every flag.
    #[arg(long, short, value_name = "FORMAT", default_value = "text", hide_possible_values = true)]
    output: Format,

    /// The types of finding that give exit code 1, such as missing,unstable, or none
    #[arg(long, value_name = "TYPES", default_value = "all", value_parser = FailOn::parse)]
    fail_on: Vec<FailOn>,

    /// Leave out accepted differences: KIND[/[NAMESPACE/]NAME][:FIELD] or FIELD, with * for any text
    #[arg(long, value_name = "RULE")]
    pub ignore: Vec<Ignore>,

    /// Also judge every pod by this level of Pod Security, whatever its namespace enforces
    #[arg(long, value_name = "LEVEL")]
    pod_security: Option<Level>,

    /// Show secret values instead of masking them
    #[arg(long)]
    pub show_secrets: bool,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    /// For a terminal
    Text,
    /// For programs
    Json,
    /// For a comment on a pull request
    #[value(alias = "md")]
    Markdown,
    /// One page that needs no other file
    Html,
    /// For a CI system's list of tests
    Junit,
    /// Annotations in GitHub Actions
    Github,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Level {
    Privileged,
    Baseline,
    Restricted,
}

#[derive(Clone, Debug)]
struct FailOn(Vec<FindingKind>);

impl FailOn {
    fn parse(text: &str) -> chartproof::Result<Self> {
        Ok(FailOn(match text {
            "all" => FindingKind::ALL.to_vec(),
            "none" => Vec::new(),
            _ => text.split(',').map(|name| name.trim().parse()).collect::<chartproof::Result<_>>()?,
        }))
    }
}

impl ReportArgs {
    /// A comparison with these flags' settings.
    pub fn comparison(&self) -> Comparison {
        let level = match self.pod_security {
            None | Some(Level::Privileged) => PodSecurity::Privileged,
            Some(Level::Baseline) => PodSecurity::Baseline,
            Some(Level::Restricted) => PodSecurity::Restricted,
        };
        let comparison = Comparison::new().show_secrets(self.show_secrets).pod_security(level);
        self.ignore.iter().cloned().fold(comparison, Comparison::ignore)
    }

    /// Prints the report, and gives the exit code. `folders` goes with the checks, in their order.
    pub fn finish(&self, suite: &Suite, folders: &[Folders]) -> Result<u8> {
        let fails = |kind| self.fails_on(kind);
        let text = match self.output {
            Format::Text if wants_colour() => suite.coloured().to_string(),
            Format::Text => suite.to_string(),
            Format::Json => suite.to_json(),
            Format::Markdown => markdown::page(suite),
            Format::Html => html::page(suite)?,
            Format::Junit => junit::document(suite, &fails),
            Format::Github => github::annotations(suite, folders, &fails),
        };
        match output::print(text) {
            // The verdict stands although `head` has seen enough of it.
            Ok(()) | Err(Failure::ClosedPipe) => Ok(self.exit_code(suite)),
            Err(failure) => Err(failure),
        }
    }

    /// What could not be checked is never let through: it might hide a finding of any type.
    fn fails_on(&self, kind: FindingKind) -> bool {
        kind == FindingKind::Unchecked || self.fail_on.iter().any(|FailOn(kinds)| kinds.contains(&kind))
    }

    fn exit_code(&self, suite: &Suite) -> u8 {
        if suite.checks.iter().any(|check| check.outcome.is_err())
            || suite.findings().any(|finding| finding.kind == FindingKind::Unchecked)
        {
            UNCHECKED
        } else if suite.findings().any(|finding| self.fails_on(finding.kind)) {
            FOUND
        } else {
            SUCCESS
        }
    }
}

fn wants_colour() -> bool {
    anstream::AutoStream::choice(&std::io::stdout()) != anstream::ColorChoice::Never
}

/// Whether a type of finding fails the run.
type Fails<'a> = &'a dyn Fn(FindingKind) -> bool;

#[cfg(test)]
mod tests;
