//! Comparisons of the charts in testcharts/, each with its exact causes.

mod causes;
mod clusters;
mod secrets;
mod sources;
mod verdicts;

use chartproof::report::{Cause, Finding, Report};
use chartproof::{Chart, Cluster, Comparison, Limits, Mode, Release, Renderer};

fn folder(name: &str) -> String {
    format!("{}/../testcharts/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn chart(name: &str) -> Chart {
    Chart::open(folder(name), &Limits::default()).unwrap()
}

/// A chart `demo` 1.0.0 of these files.
fn inline(files: &[(&str, &str)]) -> Chart {
    let own = files.iter().any(|(path, _)| *path == "Chart.yaml");
    let metadata = (!own).then_some(("Chart.yaml", "apiVersion: v2\nname: demo\nversion: 1.0.0\n"));
    Chart::from_files(files.iter().copied().chain(metadata), &Limits::default()).unwrap()
}

fn config_map(name: &str, data: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata:\n  {data}\n")
}

fn release(chart: Chart) -> Release {
    Release::new("rel", chart).cluster(Cluster::mock("1.34").unwrap())
}

fn compare(release: &Release, modes: &[Mode]) -> Report {
    Renderer::new().compare(release, &Comparison::new().modes(modes.iter().copied())).unwrap()
}

fn of(name: &str, modes: &[Mode]) -> Report {
    compare(&release(chart(name)), modes)
}

/// Each finding as `TYPE SIDE Kind name`.
fn findings(report: &Report) -> Vec<String> {
    let line = |finding: &Finding| {
        let object = finding.resource.as_ref().map(|it| format!(" {} {}", it.kind, it.name));
        format!("{} {}{}", finding.kind, finding.side, object.unwrap_or_default())
    };
    report.findings.iter().map(line).collect()
}

/// Each cause as `file:line fact`. All must be confirmed.
fn causes(finding: &Finding) -> Vec<String> {
    assert!(finding.causes.iter().all(|cause| cause.confirmed), "{finding:#?}");
    let line = |Cause { location, fact, .. }: &Cause| {
        format!("{}:{} {fact}", location.file, location.line.unwrap_or(0))
    };
    finding.causes.iter().map(line).collect()
}

/// Each change as `path: expected > actual`.
fn changes(finding: &Finding) -> Vec<String> {
    let show = |value: &Option<_>| value.as_ref().map_or("-".into(), ToString::to_string);
    finding
        .changes
        .iter()
        .map(|it| format!("{}: {} > {}", it.path, show(&it.expected), show(&it.actual)))
        .collect()
}

fn fix(finding: &Finding) -> Option<&str> {
    finding.fix.as_ref().map(|fix| fix.text.as_str())
}

fn topics(report: &Report) -> Vec<&str> {
    report.notes.iter().map(|note| &*note.topic).collect()
}

const NONE: [&str; 0] = [];
const HAS_BUDGETS: &str = r#"APIVersions.Has "policy/v1/PodDisruptionBudget""#;
