//! `drift`, on what real Helm and kubectl have put into a real API server.

mod corpus;
mod edits;
mod sources;

use serde_json::Value;

use crate::control_plane::ControlPlane;
use crate::run::Sandbox;

/// A control plane takes seconds to start, so these share one.
#[test]
fn hand_made_changes_are_found_and_their_fate_is_foretold() {
    let plane = ControlPlane::start("1.34");
    plane.kubectl(&["create", "-f", "-"], include_str!("widgets.yaml")).exits(0);
    plane.kubectl(&["wait", "--for=condition=Established", "crd/widgets.example.com"], "").exits(0);
    std::thread::scope(|scope| {
        scope.spawn(|| edits::under_helm(&plane, 3));
        scope.spawn(|| edits::under_helm(&plane, 4));
        scope.spawn(|| edits::under_kubectl(&plane, "--server-side=true"));
        scope.spawn(|| edits::under_kubectl(&plane, "--server-side=false"));
        scope.spawn(|| sources::a_new_render(&plane));
        scope.spawn(|| sources::no_stored_release(&plane));
        scope.spawn(|| sources::a_file_of_crds(&plane));
        scope.spawn(|| sources::an_autoscaler(&plane));
        scope.spawn(|| sources::a_reader_with_few_rights(&plane));
    });
    sources::every_release(&plane);
}

/// The report of `drift ARGS`, after checking the exit code.
#[track_caller]
fn drift(plane: &ControlPlane, sandbox: &Sandbox, args: &str, code: i32) -> Value {
    serde_json::from_str(&plane.chartproof(sandbox, &words(&format!("drift -o json {args}"))).exits(code))
        .unwrap()
}

fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or("-")
}

/// A line for each changed field, and for each finding about a whole object.
fn lines(report: &Value) -> Vec<String> {
    let mut lines = Vec::new();
    for finding in items(&report["findings"]) {
        let (name, changes) = (text(&finding["resource"]["name"]), items(&finding["changes"]));
        lines.extend(changes.is_empty().then(|| format!("{name} {}", text(&finding["type"]))));
        lines.extend(changes.iter().map(|change| {
            let [path, manager, prediction] = ["path", "manager", "prediction"].map(|key| text(&change[key]));
            format!("{name} {path} {manager} {prediction}")
        }));
    }
    lines
}
