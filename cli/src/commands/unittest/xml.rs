//! The results as XML, with the elements and attributes that CI systems read from helm-unittest's.

use std::fmt::Display;
use std::time::{SystemTime, UNIX_EPOCH};

use chartproof::internal::unittest::{Outcome, SuiteOutcome, TestOutcome, TestStatus};
use chartproof::report::printable;

use super::text::{Lines, Tally};

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
#[value(rename_all = "verbatim")]
pub enum Format {
    JUnit,
    NUnit,
    XUnit,
    Sonar,
}

/// An element that holds others, or text.
pub struct Element {
    name: &'static str,
    attributes: String,
    children: Vec<Element>,
    text: String,
}

pub fn element(name: &'static str) -> Element {
    Element { name, attributes: String::new(), children: Vec::new(), text: String::new() }
}

impl Element {
    pub fn with(mut self, name: &str, value: impl Display) -> Self {
        self.attributes += &format!(" {name}=\"{}\"", escape(&value.to_string()));
        self
    }

    pub fn holding(mut self, children: impl IntoIterator<Item = Element>) -> Self {
        self.children.extend(children);
        self
    }

    pub fn saying(self, text: &str) -> Self {
        Element { text: text.lines().map(escape).collect::<Vec<_>>().join("\n"), ..self }
    }

    pub fn document(&self) -> String {
        let mut xml = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
        self.write(0, &mut xml);
        xml
    }

    fn write(&self, depth: usize, xml: &mut String) {
        let (Element { name, attributes, children, text }, indent) = (self, "  ".repeat(depth));
        *xml += &format!("{indent}<{name}{attributes}");
        if children.is_empty() {
            *xml += &if text.is_empty() { "/>\n".into() } else { format!(">{text}</{name}>\n") };
        } else {
            *xml += ">\n";
            children.iter().for_each(|child| child.write(depth + 1, xml));
            *xml += &format!("{indent}</{name}>\n");
        }
    }
}

fn escape(text: &str) -> String {
    printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

pub fn unix_seconds() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs())
}

impl Format {
    pub fn document(self, outcome: &Outcome) -> String {
        let (date, time) = outcome.began.split_once('T').unwrap_or_default();
        let (suites, all) = (outcome.suites(), Tally::of(outcome.suites().flat_map(|suite| &suite.tests)));
        let root = match self {
            Format::JUnit => {
                element("testsuites").holding(suites.enumerate().map(|it| junit(it, &outcome.began)))
            }
            Format::XUnit => element("assemblies").holding(suites.map(|suite| xunit(suite, date, time))),
            Format::Sonar => element("testExecutions").with("version", 1).holding(suites.map(sonar)),
            Format::NUnit => ["inconclusive", "not-run", "ignored", "invalid"]
                .into_iter()
                .fold(element("test-results").with("name", "chartproof"), |root, name| root.with(name, 0))
                .with("total", all.total())
                .with("errors", all.errors)
                .with("failures", all.failed)
                .with("skipped", all.skipped)
                .with("date", date)
                .with("time", time)
                .holding(suites.map(nunit)),
        };
        root.document()
    }
}

/// A suite need not have a name, but CI systems group by it.
fn title(suite: &SuiteOutcome) -> String {
    if suite.name.is_empty() { suite.file.display().to_string() } else { suite.name.clone() }
}

fn seconds(tally: Tally) -> String {
    format!("{:.3}", tally.seconds)
}

/// Why a test did not pass: in one line, and in full.
fn reason(suite: &SuiteOutcome, test: &TestOutcome) -> (String, String) {
    let full = Lines::of(suite, test).plain();
    (full.lines().next().unwrap_or_default().into(), full)
}

/// What JUnit and Sonar put into a test that did not pass.
fn problem(suite: &SuiteOutcome, test: &TestOutcome) -> Option<Element> {
    let name = match test.status {
        TestStatus::Passed => return None,
        TestStatus::Skipped(_) => "skipped",
        TestStatus::Failed(_) => "failure",
        TestStatus::Error(_) => "error",
    };
    let (short, full) = reason(suite, test);
    Some(element(name).with("message", short).saying(&full))
}

/// What NUnit and XUnit put into a test that failed.
fn failure(suite: &SuiteOutcome, test: &TestOutcome) -> Element {
    let (short, full) = reason(suite, test);
    element("failure").holding([element("message").saying(&short), element("stack-trace").saying(&full)])
}

fn junit((id, suite): (usize, &SuiteOutcome), began: &str) -> Element {
    let case = |test: &TestOutcome| {
        let case = element("testcase").with("classname", title(suite)).with("name", &test.name);
        case.with("time", seconds(Tally::of([test]))).holding(problem(suite, test))
    };
    let tally = Tally::of(&suite.tests);
    element("testsuite")
        .with("id", id)
        .with("name", title(suite))
        .with("file", suite.file.display())
        .with("tests", tally.total())
        .with("failures", tally.failed)
        .with("errors", tally.errors)
        .with("skipped", tally.skipped)
        .with("time", seconds(tally))
        .with("timestamp", began)
        .holding(suite.tests.iter().map(case))
}

fn nunit(suite: &SuiteOutcome) -> Element {
    let with_result = |element: Element, tally: Tally| {
        let (is_skipped, is_failure) = (tally.skipped == tally.total(), tally.failed + tally.errors > 0);
        let result = [(is_failure, "Failed"), (is_skipped, "Skipped")].into_iter().find(|(holds, _)| *holds);
        element
            .with("success", !is_failure && !is_skipped)
            .with("executed", !is_skipped)
            .with("result", result.map_or("Success", |(_, word)| word))
            .with("time", seconds(tally))
    };
    let case = |test: &TestOutcome| {
        let description = format!("{}.{}", title(suite), test.name);
        let case = element("test-case").with("name", &test.name).with("description", description);
        with_result(case, Tally::of([test])).holding(match &test.status {
            TestStatus::Passed => None,
            TestStatus::Skipped(reason) => {
                Some(element("reason").holding([element("message").saying(reason)]))
            }
            _ => Some(failure(suite, test)),
        })
    };
    let fixture = element("test-suite").with("type", "TestFixture").with("name", title(suite));
    with_result(fixture.with("description", suite.file.display()), Tally::of(&suite.tests))
        .holding([element("results").holding(suite.tests.iter().map(case))])
}

fn xunit(suite: &SuiteOutcome, date: &str, time: &str) -> Element {
    let tally = Tally::of(&suite.tests);
    let counted = |element: Element| {
        let element = element.with("total", tally.total()).with("passed", tally.passed);
        element
            .with("failed", tally.failed + tally.errors)
            .with("skipped", tally.skipped)
            .with("time", seconds(tally))
    };
    let case = |test: &TestOutcome| {
        let (result, why) = match &test.status {
            TestStatus::Passed => ("Pass", None),
            TestStatus::Skipped(reason) => ("Skip", Some(element("reason").saying(reason))),
            TestStatus::Failed(_) => {
                ("Fail", Some(failure(suite, test).with("exception-type", "Helm-Validation")))
            }
            TestStatus::Error(_) => {
                ("Fail", Some(failure(suite, test).with("exception-type", "Helm-Validation-Error")))
            }
        };
        let case = element("test")
            .with("name", &test.name)
            .with("type", title(suite))
            .with("method", "Helm-Validation");
        case.with("time", seconds(Tally::of([test]))).with("result", result).holding(why)
    };
    let collection =
        counted(element("collection").with("name", title(suite))).holding(suite.tests.iter().map(case));
    counted(element("assembly").with("name", suite.file.display()))
        .with("errors", tally.errors)
        .with("test-framework", "chartproof")
        .with("run-date", date)
        .with("run-time", time)
        .holding([collection])
}

fn sonar(suite: &SuiteOutcome) -> Element {
    let case = |test: &TestOutcome| {
        let case = element("testCase").with("name", &test.name).with("duration", test.duration.as_millis());
        case.holding(problem(suite, test))
    };
    element("file").with("path", suite.file.display()).holding(suite.tests.iter().map(case))
}
