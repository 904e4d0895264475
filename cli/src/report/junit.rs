//! JUnit XML: a suite for each release and cluster, and a test for each object.
//!
//! An object's test keeps its name whether it passes or not, so that CI systems can follow its history.
//! Readers demand a `time`. It is 0, since objects are not checked one by one, and equal inputs give equal bytes.

use std::collections::BTreeMap;

use chartproof::internal::outline::Section;
use chartproof::internal::{CheckMethods, ReportMethods};
use chartproof::report::{Check, FindingKind, Note, Report, Suite, printable};

use super::Fails;

/// In the order of gravity.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    #[default]
    Passed,
    Failure,
    Error,
}

/// The findings on one object.
#[derive(Default)]
struct Test(Vec<(Status, Section)>);

impl Test {
    fn status(&self) -> Status {
        self.0.iter().map(|(status, _)| *status).max().unwrap_or_default()
    }
}

pub fn document(suite: &Suite, fails: Fails) -> String {
    let all: Vec<_> = suite.checks.iter().map(|check| (check, tests(check, fails))).collect();
    let mut xml = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    let totals = counts(all.iter().flat_map(|(_, tests)| tests.values()));
    xml += &format!("<testsuites name=\"chartproof\" {totals}>\n");
    for (check, tests) in &all {
        let name = if check.release.is_some() { escape(&check.title()) } else { "chartproof".into() };
        xml += &format!("  <testsuite name=\"{name}\" {}>\n", counts(tests.values()));
        xml.extend(tests.iter().map(|(title, test)| testcase(&name, title, test)));
        let notes = check.outcome.iter().flat_map(|report| &report.notes);
        let notes: String = notes.map(|note| format!("note: {}\n", escape(&note_line(note)))).collect();
        if !notes.is_empty() {
            xml += &format!("    <system-out>{notes}</system-out>\n");
        }
        xml += "  </testsuite>\n";
    }
    xml + "</testsuites>\n"
}

/// What stands for the check as a whole. With it no suite is empty, which some readers refuse.
const WHOLE: &str = "the chart";

fn tests(check: &Check, fails: Fails) -> BTreeMap<String, Test> {
    let failure = check.failure().map(|section| (Status::Error, section));
    let mut tests = BTreeMap::from([(WHOLE.to_owned(), Test(failure.into_iter().collect()))]);
    let Ok(report @ Report { objects, .. }) = &check.outcome else { return tests };
    tests.extend(objects.iter().map(|object| (object.resource.to_string(), Test::default())));
    for (finding, also) in &report.folded_findings() {
        let status = match finding.kind {
            FindingKind::Unchecked => Status::Error,
            kind if fails(kind) || also.is_some_and(fails) => Status::Failure,
            _ => Status::Passed,
        };
        let title = finding.resource.as_ref().map_or(WHOLE.into(), ToString::to_string);
        tests.entry(title).or_default().0.push((status, report.section(finding)));
    }
    tests
}

fn note_line(Note { sides, message, .. }: &Note) -> String {
    let line = if sides.is_empty() { message.clone() } else { format!("{}: {message}", sides.join(", ")) };
    printable(&line).into_owned()
}

fn counts<'a>(tests: impl Iterator<Item = &'a Test>) -> String {
    let statuses: Vec<_> = tests.map(Test::status).collect();
    let count = |wanted| statuses.iter().filter(|status| **status == wanted).count();
    let (failures, errors) = (count(Status::Failure), count(Status::Error));
    format!("tests=\"{}\" failures=\"{failures}\" errors=\"{errors}\" time=\"0\"", statuses.len())
}

fn testcase(suite: &str, title: &str, test: &Test) -> String {
    let start =
        format!("    <testcase classname=\"{suite}\" name=\"{}\" time=\"0\"", escape(&printable(title)));
    let status = test.status();
    let gravest =
        test.0.iter().filter(|(it, _)| *it == status).flat_map(|(_, section)| &section.entries).next();
    let Some(entry) = gravest else { return start + "/>\n" };
    let message = escape(entry.verdict.as_ref().unwrap_or(&entry.title));
    let about = format!(" type=\"{0}\" message=\"{0}: {message}\"", entry.kind);
    let (tag, about) = match status {
        Status::Passed => ("system-out", ""),
        Status::Failure => ("failure", &*about),
        Status::Error => ("error", &*about),
    };
    let sections: Vec<_> = test.0.iter().map(|(_, section)| escape(&section.to_string())).collect();
    format!("{start}>\n      <{tag}{about}>{}</{tag}>\n    </testcase>\n", sections.join("\n"))
}

/// `text` is printable, so it has none of the control characters that XML cannot hold.
fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
