//! Runs the suites of helm-unittest 1.1, as that program runs them.
//!
//! `discovery` finds a chart's suites and `suite` reads them. For each test, `runner` has `render` print the
//! suite's templates, and `judge` has `selection` pick the documents of each `assertion` for its `verdicts`.

mod assertion;
mod coverage;
mod discovery;
mod document;
mod entropy;
mod glob;
mod go_errors;
mod judge;
mod masking;
mod outcome;
mod path;
mod path_syntax;
mod post_render;
mod provider;
mod render;
mod runner;
mod schema_errors;
mod selection;
mod setup;
mod snapshot;
mod strict;
mod subject;
mod suite;
mod templates;
#[cfg(test)]
mod tests;
mod verdicts;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use chartproof_gocompat::yaml::v3;
pub use chartproof_template::BranchKind;

use crate::{Helm, Limits, Result};
pub use coverage::{Coverage, CoveredBranch, CoveredFile};
pub use outcome::{ChartOutcome, Mismatch, Outcome, SnapshotCounts, SuiteOutcome, TestOutcome, TestStatus};

/// The release of helm-unittest whose suites these are, for `skip.minimumVersion`.
pub const VERSION: &str = "1.1.0";
/// The Helm that is built into that release.
const HELM: Helm = Helm::V3_20;

/// Runs a program with arguments on an input, and gives what it prints.
pub type RunProgram = dyn Fn(&str, &[String], &[u8]) -> Result<Vec<u8>> + Send + Sync;

/// What to run, and how.
#[derive(Default)]
pub struct Options {
    /// Globs of suite files, from each chart's folder. With none, it is `tests/*_test.yaml`.
    pub files: Vec<String>,
    /// Globs of values files for every test.
    pub values: Vec<String>,
    /// A chart within each chart, whose templates print suites.
    pub suite_chart: Option<PathBuf>,
    /// Whether to leave out the suites of subcharts.
    pub skips_subcharts: bool,
    /// Whether an unknown key in a suite is an error.
    pub is_strict: bool,
    /// Whether to stop at the first failure.
    pub fails_fast: bool,
    /// Whether snapshots that differ are replaced, and those that no test takes are removed.
    pub updates_snapshots: bool,
    /// Whether to render without `values.schema.json`.
    pub skips_schema: bool,
    /// Whether a failure prints secrets as they are.
    pub shows_secrets: bool,
    /// Whether to count the lines and branches that run.
    pub measures_coverage: bool,
    /// Where to write what the templates print. A later test's files replace an earlier one's.
    pub debug_folder: Option<PathBuf>,
    /// The Helm to behave as, if not helm-unittest's own.
    pub helm: Option<Helm>,
    /// How many tests run at once, if not one for each processor.
    pub jobs: Option<NonZeroUsize>,
    /// What each test may spend.
    pub limits: Limits,
    /// Downloads what a schema's `$ref` names. With none, such a schema is an error.
    pub fetcher: Option<crate::Fetcher>,
    /// Starts a suite's `postRenderer`. With none, a test that has one is an error.
    pub run_program: Option<Box<RunProgram>>,
}

/// Reads the bytes of a suite file, and gives how many tests it has.
pub fn count_tests(bytes: &[u8], is_strict: bool, limits: &Limits) -> Result<usize> {
    let suites = suite::read_file("suite.yaml", bytes, is_strict, limits)?;
    Ok(suites.iter().map(|suite| suite.tests.len()).sum())
}

/// What an assertion's `path` finds in a YAML document, each as a snapshot would hold it.
pub fn find(path: &str, yaml: &[u8], limits: &Limits) -> Result<Vec<String>> {
    let root = document::read_saved("document.yaml", yaml, limits)?;
    let found = path::Path::parse(path).and_then(|path| path.find(&root)).map_err(crate::Error::input)?;
    Ok(found.into_iter().map(v3::Value::to_yaml).collect())
}
