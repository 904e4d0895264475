//! A run as text: a line for each suite, what is wrong with each test that fails, and the totals.

use std::path::Path;
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use chartproof::internal::edits;
use chartproof::internal::unittest::{Mismatch, Outcome, SuiteOutcome, TestOutcome, TestStatus};
use chartproof::report::printable;
use chartproof::{Error, Location};
use similar::ChangeTag;

pub const RED: Style = AnsiColor::Red.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();
const YELLOW: Style = AnsiColor::Yellow.on_default();
const BOLD: Style = Style::new().bold();
const FAINT: Style = Style::new().dimmed();
const PLAIN: Style = Style::new();

/// The most lines of one value that a failure shows.
const MOST_LINES: usize = 60;

/// Lines with their styles. Each becomes printable as it is written.
#[derive(Default)]
pub struct Lines(Vec<(Style, String)>);

impl Lines {
    fn push(&mut self, style: Style, indent: &str, text: &str) {
        self.0.extend(text.lines().map(|line| (style, format!("{indent}{line}"))));
    }

    fn value(&mut self, label: &str, text: &str) {
        let lines: Vec<_> = text.lines().collect();
        self.push(PLAIN, "  ", label);
        lines.iter().take(MOST_LINES).for_each(|line| self.0.push((PLAIN, format!("    {line}"))));
        if lines.len() > MOST_LINES {
            self.push(FAINT, "    ", &format!("… and {} more lines", lines.len() - MOST_LINES));
        }
    }

    fn diff(&mut self, expected: &str, actual: &str) {
        self.push(FAINT, "  ", "(- expected, + actual)");
        let [old, new] = [expected, actual].map(|text| Vec::from_iter(text.split_inclusive('\n')));
        let has_one_ending = expected.ends_with('\n') == actual.ends_with('\n');
        for (number, group) in similar::group_diff_ops(edits(&old, &new), 3).iter().enumerate() {
            if number > 0 {
                self.push(FAINT, "  ", "…");
            }
            for change in group.iter().flat_map(|operation| operation.iter_changes(&old, &new)) {
                let (style, sign) = match change.tag() {
                    ChangeTag::Delete => (RED, '-'),
                    ChangeTag::Insert => (GREEN, '+'),
                    ChangeTag::Equal => (PLAIN, ' '),
                };
                let note = if !change.value().ends_with('\n') && !has_one_ending {
                    "  (no line break at the end)"
                } else {
                    ""
                };
                self.0.push((style, format!("  {sign} {}{note}", change.value().trim_end_matches('\n'))));
            }
        }
    }

    fn places(&mut self, first: &str, places: &[Location]) {
        for (depth, place) in places.iter().enumerate() {
            let label = place.label.as_deref().filter(|_| place.line.is_none());
            let lead = if depth > 0 && place.source_line.is_some() { "called from" } else { first };
            let line = place.line.map(|line| format!(":{line}")).unwrap_or_default();
            let rest = place.source_line.as_deref().or(label).map(|text| format!(": {}", text.trim()));
            self.push(FAINT, "  ", &format!("{lead} {}{line}{}", place.file, rest.unwrap_or_default()));
        }
    }

    fn mismatch(&mut self, file: &Path, mismatch: &Mismatch) {
        let Mismatch { assertion, line, message, expected, actual, .. } = mismatch;
        self.push(PLAIN, "", &format!("{}:{line}: {assertion}: {message}", file.display()));
        if let Some(template) = &mismatch.template {
            let document = mismatch.document.map(|index| format!(", document {index}")).unwrap_or_default();
            self.push(FAINT, "  ", &format!("in {template}{document}"));
        }
        if mismatch.is_diff {
            self.diff(expected.as_deref().unwrap_or_default(), actual.as_deref().unwrap_or_default());
        } else {
            expected.iter().for_each(|text| self.value("given:", text));
            actual.iter().for_each(|text| self.value("actual:", text));
        }
        self.places("from", &mismatch.origin);
    }

    fn error(&mut self, error: &Error) {
        self.push(PLAIN, "", &format!("error: {}", error.message()));
        self.places("at", error.locations());
        error.hint().into_iter().for_each(|hint| self.push(PLAIN, "  ", &format!("help: {hint}")));
    }

    /// Why a test did not pass.
    pub fn of(suite: &SuiteOutcome, test: &TestOutcome) -> Lines {
        let mut lines = Lines::default();
        match &test.status {
            TestStatus::Passed => {}
            TestStatus::Skipped(reason) => lines.push(YELLOW, "", &format!("skipped: {reason}")),
            TestStatus::Failed(mismatches) => {
                mismatches.iter().for_each(|it| lines.mismatch(&suite.file, it))
            }
            TestStatus::Error(error) => {
                lines.error(error);
                if let Some(line) = test.line {
                    lines.push(FAINT, "  ", &format!("in the test at {}:{line}", suite.file.display()));
                }
            }
        }
        lines
    }

    pub fn plain(&self) -> String {
        self.0.iter().map(|(_, line)| format!("{}\n", printable(line))).collect()
    }
}

/// How many tests, or suites, ended in each way.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub passed: usize,
    pub failed: usize,
    pub errors: usize,
    pub skipped: usize,
    pub seconds: f64,
}

impl Tally {
    pub fn of<'a>(tests: impl IntoIterator<Item = &'a TestOutcome>) -> Tally {
        let mut tally = Tally::default();
        for test in tests {
            tally.seconds += test.duration.as_secs_f64();
            *match test.status {
                TestStatus::Passed => &mut tally.passed,
                TestStatus::Skipped(_) => &mut tally.skipped,
                TestStatus::Failed(_) => &mut tally.failed,
                TestStatus::Error(_) => &mut tally.errors,
            } += 1;
        }
        tally
    }

    pub fn total(self) -> usize {
        self.passed + self.failed + self.errors + self.skipped
    }
}

pub fn report(outcome: &Outcome, elapsed: Duration) -> String {
    let mut text = String::new();
    for chart in &outcome.charts {
        let title = format!("{} ({})", chart.name, chart.path.display());
        let rest = if chart.suites.is_empty() { " has no suites" } else { "" };
        text += &format!("{BOLD}{}{BOLD:#}{rest}\n", printable(title.trim_start()));
        text.extend(chart.suites.iter().map(suite));
        text.push('\n');
    }
    let tests = Tally::of(outcome.suites().flat_map(|suite| &suite.tests));
    let counts = [(tests.failed, "failed"), (tests.errors, "with an error"), (tests.passed, "passed")];
    let counts = listed(counts.into_iter().chain([(tests.skipped, "skipped")]));
    let counts = if counts.is_empty() { "none ran" } else { &counts };
    let style = if tests.failed + tests.errors > 0 { RED } else { GREEN };
    text += &format!("Tests:     {style}{counts}{style:#}\n");
    let snapshots = outcome.snapshots;
    let counts = listed([
        (snapshots.failed, "failed"),
        (snapshots.passed, "passed"),
        (snapshots.written, "written"),
        (snapshots.removed, "removed"),
        (snapshots.obsolete, "obsolete"),
    ]);
    if !counts.is_empty() {
        let hint = if snapshots.failed + snapshots.obsolete > 0 { "; -u updates them" } else { "" };
        text += &format!("Snapshots: {counts}{hint}\n");
    }
    text + &format!("Time:      {:.2} s\n", elapsed.as_secs_f64())
}

fn listed<'a>(counts: impl IntoIterator<Item = (usize, &'a str)>) -> String {
    let counts = counts.into_iter().filter(|(count, _)| *count > 0);
    counts.map(|(count, word)| format!("{count} {word}")).collect::<Vec<_>>().join(", ")
}

fn suite(suite: &SuiteOutcome) -> String {
    let (style, word) = match Tally::of(&suite.tests) {
        _ if suite.has_failed() => (RED, "FAIL"),
        Tally { passed: 0, .. } => (YELLOW, "SKIP"),
        _ => (GREEN, "PASS"),
    };
    let title = format!("{}  {}", suite.file.display(), suite.name);
    let mut text = format!("{style}{word}{style:#}  {}\n", printable(title.trim_end()));
    for test in suite.tests.iter().filter(|test| !matches!(test.status, TestStatus::Passed)) {
        text += &format!("  - {BOLD}{}{BOLD:#}\n", printable(&test.name));
        let lines = Lines::of(suite, test).0;
        text.extend(lines.iter().map(|(style, line)| format!("    {style}{}{style:#}\n", printable(line))));
    }
    text
}
