//! What a run found, in the order of its charts, files and tests.

use std::ops::AddAssign;
use std::path::PathBuf;
use std::time::Duration;

use super::Coverage;
use crate::{Error, Location};

/// All that a run found.
#[derive(Debug, Default)]
pub struct Outcome {
    /// When it began, in UTC, such as `2026-01-31T12:00:00`.
    pub began: String,
    /// One for each chart that was named.
    pub charts: Vec<ChartOutcome>,
    /// The snapshots of all charts.
    pub snapshots: SnapshotCounts,
    /// Empty unless it was asked for.
    pub coverage: Coverage,
    /// What the user should know, though it fails no test.
    pub warnings: Vec<String>,
}

/// The suites of a chart and of its subcharts.
#[derive(Debug)]
pub struct ChartOutcome {
    /// The name in Chart.yaml, which is empty if that cannot be read.
    pub name: String,
    /// The folder or archive.
    pub path: PathBuf,
    /// The suites that ran.
    pub suites: Vec<SuiteOutcome>,
}

/// One suite. A file or a chart that cannot be read is a suite of one test, whose status is that error.
#[derive(Debug)]
pub struct SuiteOutcome {
    /// May be empty.
    pub name: String,
    /// The file that holds it.
    pub file: PathBuf,
    /// The tests that ran or were skipped.
    pub tests: Vec<TestOutcome>,
}

/// One test.
#[derive(Debug)]
pub struct TestOutcome {
    /// May be empty.
    pub name: String,
    /// Where it starts in the suite's file.
    pub line: Option<usize>,
    /// How long it took.
    pub duration: Duration,
    /// How it ended.
    pub status: TestStatus,
}

/// How a test ended.
#[derive(Debug)]
pub enum TestStatus {
    /// Every assertion holds.
    Passed,
    /// It did not run, for this reason.
    Skipped(String),
    /// These assertions do not hold.
    Failed(Vec<Mismatch>),
    /// It could not be checked.
    Error(Error),
}

/// An assertion that does not hold for a template.
#[derive(Debug, Default)]
pub struct Mismatch {
    /// Such as `equal`.
    pub assertion: &'static str,
    /// The assertion's line in the suite's file.
    pub line: usize,
    /// The template's full name.
    pub template: Option<String>,
    /// The first document of that template for which it does not hold, from 0.
    pub document: Option<usize>,
    /// What is wrong.
    pub message: String,
    /// What the assertion gives.
    pub expected: Option<String>,
    /// What was there.
    pub actual: Option<String>,
    /// Whether those two were meant to be equal.
    pub is_diff: bool,
    /// The template line that printed the field, or the nearest field above it; then the calls that led there.
    pub origin: Vec<Location>,

    /// The field's line and column in what the template printed.
    pub(super) place: Option<(usize, usize)>,
}

/// What became of snapshots.
#[derive(Clone, Copy, Debug, Default)]
pub struct SnapshotCounts {
    /// Equal to the stored ones.
    pub passed: usize,
    /// Different from the stored ones.
    pub failed: usize,
    /// New or updated.
    pub written: usize,
    /// Stored, but taken by no test.
    pub obsolete: usize,
    /// Obsolete, and no longer stored.
    pub removed: usize,
}

impl AddAssign for SnapshotCounts {
    fn add_assign(&mut self, other: Self) {
        self.passed += other.passed;
        self.failed += other.failed;
        self.written += other.written;
        self.obsolete += other.obsolete;
        self.removed += other.removed;
    }
}

impl TestStatus {
    /// Whether it fails the run.
    pub fn is_failure(&self) -> bool {
        matches!(self, TestStatus::Failed(_) | TestStatus::Error(_))
    }
}

impl SuiteOutcome {
    /// `what` stands where a test's name would.
    pub(super) fn broken(file: PathBuf, what: &str, error: Error) -> Self {
        let test = TestOutcome {
            name: what.into(),
            line: None,
            duration: Duration::ZERO,
            status: TestStatus::Error(error),
        };
        SuiteOutcome { name: String::new(), file, tests: vec![test] }
    }

    /// Whether any test fails the run.
    pub fn has_failed(&self) -> bool {
        self.tests.iter().any(|test| test.status.is_failure())
    }
}

impl Outcome {
    /// The suites of all charts.
    pub fn suites(&self) -> impl Iterator<Item = &SuiteOutcome> {
        self.charts.iter().flat_map(|chart| &chart.suites)
    }
}
