//! The commands: one file and one row each.

mod cache;
mod cluster;
mod compare;
mod completion;
mod dependency;
mod diff;
mod drift;
mod help;
mod init;
mod pull;
mod registry;
mod render;
mod repo;
mod serve;
mod show;
mod snapshot;
mod sweep;
mod test;
mod unittest;
mod validate;
mod values;
mod version;

use std::ffi::OsString;

use clap::parser::ValueSource;
use clap::{ArgMatches, Args, Command, FromArgMatches};

use crate::args::{Global, booleans};
use crate::failure::{Failure, Result};
use crate::report::SUCCESS;

/// A command's arguments, and what it does with them. Its doc comment is its help.
pub trait Run: Args {
    /// The exit code when it cannot do its job: Helm's 1, or 2 where 1 means findings.
    const FAILURE: u8 = 1;

    /// Does the job, and gives the exit code.
    fn run(self, global: &Global) -> Result<u8>;
}

const TABLE: &[Row] = &[
    row::<render::Render>(&["render", "template"]),
    row::<compare::Compare>(&["compare"]),
    row::<validate::Validate>(&["validate"]),
    row::<diff::Diff>(&["diff"]),
    row::<sweep::Sweep>(&["sweep"]),
    row::<drift::Drift>(&["drift"]),
    row::<cluster::Clusters>(&["cluster"]),
    row::<pull::Pull>(&["pull", "fetch"]),
    row::<show::Show>(&["show", "inspect"]),
    row::<dependency::Dependency>(&["dependency", "dep", "dependencies"]),
    row::<repo::Repo>(&["repo"]),
    row::<registry::Registry>(&["registry"]),
    row::<cache::Cache>(&["cache"]),
    row::<test::Test>(&["test"]),
    row::<unittest::Unittest>(&["unittest"]),
    row::<init::Init>(&["init"]),
    row::<values::Values>(&["values"]),
    row::<serve::Serve>(&["serve"]),
    row::<version::Version>(&["version"]),
    row::<completion::Completion>(&["completion"]),
];

/// Helm's commands that we refuse by name.
const ONLY_IN_HELM: &[&str] = &[
    "create",
    "delete",
    "env",
    "get",
    "history",
    "install",
    "lint",
    "list",
    "ls",
    "package",
    "plugin",
    "push",
    "rollback",
    "search",
    "status",
    "uninstall",
    "upgrade",
    "verify",
];

struct Row {
    /// The name, then its aliases.
    names: &'static [&'static str],
    describe: fn(Command) -> Command,
    run: fn(&mut ArgMatches, &Global) -> Result<u8>,
    failure: u8,
}

const fn row<T: Run>(names: &'static [&'static str]) -> Row {
    let run = |matches: &mut ArgMatches, global: &Global| {
        T::from_arg_matches_mut(matches).map_err(|error| Failure::new(error.to_string()))?.run(global)
    };
    Row { names, describe: T::augment_args, run, failure: T::FAILURE }
}

fn find(word: &OsString) -> Option<&'static Row> {
    TABLE.iter().find(|row| row.names.iter().any(|name| word == name))
}

/// The whole command line, or as much of it as `only` needs: describing every flag takes time.
fn describe(only: Option<&Row>) -> Command {
    let rows = only.map_or(TABLE, std::slice::from_ref).iter();
    let commands =
        rows.map(|row| (row.describe)(Command::new(row.names[0]).visible_aliases(&row.names[1..])));
    Global::augment_args(Command::new("chartproof"))
        .about("Render Helm charts as Helm does, and find what an install or upgrade would lose or fail on")
        .long_about(None)
        .version(env!("CARGO_PKG_VERSION"))
        .args_override_self(true)
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommands(commands.map(help::arrange))
}

/// Runs the command that `words` name, and gives the exit code.
pub fn dispatch(words: Vec<OsString>) -> u8 {
    let command = describe(words.get(1).and_then(find));
    let named = words.iter().skip(1).find_map(find);
    let words = booleans::normalize(words, &command);
    let mut matches = match command.try_get_matches_from(words) {
        Ok(matches) => matches,
        Err(error) => return refuse(&error, named.map_or(1, |row| row.failure)),
    };
    let mut global = match Global::from_arg_matches(&matches) {
        Ok(global) => global,
        Err(error) => return refuse(&error, 1),
    };
    global.apply_color();
    let Some((name, mut matches)) = matches.remove_subcommand() else { return 1 };
    let Some(row) = find(&name.into()) else { return 1 };
    let is_typed = |id: &&clap::Id| matches.value_source(id.as_str()) == Some(ValueSource::CommandLine);
    global.given = matches.ids().filter(is_typed).cloned().collect();
    warn_of_data_source(&matches);
    (row.run)(&mut matches, &global).inspect_err(Failure::print).unwrap_or(row.failure)
}

/// Most who write `--as terraform` deploy with the resource, which shows templates a very different cluster.
fn warn_of_data_source(matches: &ArgMatches) {
    let mut modes = ["mode", "modes"].into_iter().filter_map(|id| matches.try_get_raw(id).ok()?).flatten();
    if modes.any(|mode| mode == "terraform") {
        crate::output::warn(
            "--as terraform is the data source helm_template; for the resource helm_release, use --as release or diff --plan",
        );
    }
}

/// Prints help, or what is wrong with the arguments.
fn refuse(error: &clap::Error, failure: u8) -> u8 {
    let unknown = error.get(clap::error::ContextKind::InvalidSubcommand).map(ToString::to_string);
    match unknown.filter(|name| ONLY_IN_HELM.contains(&name.as_str())) {
        Some(name) if name == "lint" => {
            Failure::new("chartproof has no `lint`. `chartproof validate CHART` says what the API server would refuse").print();
        }
        Some(name) => Failure::new(format!(
            "chartproof has no `{name}`: it renders and compares charts, and changes no cluster. Use `helm {name}`"
        ))
        .print(),
        None => drop(error.print()),
    }
    if error.use_stderr() { failure } else { SUCCESS }
}
