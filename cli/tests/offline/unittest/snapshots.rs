//! The files in `__snapshot__/`.

use super::has_all;
use crate::run::Sandbox;

const FILE: &str = "demo/tests/__snapshot__/a_test.yaml.snap";
const SUITE: &str = r#"
tests:
  - it: "web: whole"
    template: a.yaml
    asserts: [matchSnapshot: {}, matchSnapshot: {path: kind}]
  - it: notes
    template: NOTES.txt
    asserts: [matchSnapshotRaw: {}]
"#;
/// In the layout of the snapshots in helm-unittest's test data.
const STORED: &str = r#"notes:
  1: |
    |
      one
      two
'web: whole':
  1: |
    kind: A
    list:
      - b2: "1"
        b10: null
  2: |
    A
"#;

fn chart() -> Sandbox {
    Sandbox::with_chart(&[
        ("templates/a.yaml", "list: [{b10: ~, b2: '1'}]\nkind: {{ .Values.kind | default \"A\" }}"),
        ("templates/NOTES.txt", "\none  \ntwo\n"),
        ("tests/a_test.yaml", SUITE),
    ])
}

#[test]
fn new_ones_are_written_and_stored_ones_are_left_alone() {
    let sandbox = chart();
    has_all(&sandbox.run(&["unittest", "demo"]).exits(0), &["Snapshots: 3 written\n"]);
    assert_eq!(sandbox.read(FILE), STORED);
    let commented = format!("# kept\n{STORED}");
    sandbox.write(FILE, &commented);
    has_all(&sandbox.run(&["unittest", "demo", "-u"]).exits(0), &["Snapshots: 3 passed\n"]);
    assert_eq!(sandbox.read(FILE), commented);
}

#[test]
fn only_an_update_replaces_or_removes_one() {
    let (sandbox, stored) = (chart(), format!("gone:\n  1: |\n    x\n{STORED}"));
    sandbox.write(FILE, &stored);
    sandbox.write("demo/values.yaml", "kind: B");
    let out = sandbox.run(&["unittest", "demo"]).exits(1);
    has_all(
        &out,
        &["should equal snapshot 1", "- kind: A\n", "+ kind: B\n", "2 failed, 1 passed, 1 obsolete"],
    );
    assert_eq!(sandbox.read(FILE), stored);
    has_all(&sandbox.run(&["unittest", "demo", "-u"]).exits(0), &["2 written, 1 removed"]);
    assert_eq!(sandbox.read(FILE), STORED.replace('A', "B"));
}

#[test]
fn a_test_that_cannot_run_keeps_its_snapshots() {
    let sandbox = chart();
    sandbox.write(FILE, STORED);
    sandbox.write("demo/templates/a.yaml", "{{ broken");
    sandbox.run(&["unittest", "demo", "-u"]).exits(1);
    assert_eq!(sandbox.read(FILE), STORED);
}

#[test]
fn a_damaged_file_is_an_error_and_stays() {
    let sandbox = chart();
    sandbox.write(FILE, "notes:\n  first: x\n");
    has_all(&sandbox.run(&["unittest", "demo", "-u"]).exits(1), &["must be a number", &format!("{FILE}:2")]);
    assert_eq!(sandbox.read(FILE), "notes:\n  first: x\n");
}

#[test]
fn patterns_take_the_place_of_the_stored_text() {
    let sandbox = chart();
    let suite = "templates: [a.yaml]\ntests: [asserts: [matchSnapshot: {matchRegex: {pattern: kind}, notMatchRegex: {pattern: C}}]]";
    sandbox.write("demo/tests/a_test.yaml", suite);
    for (kind, code) in [("A", 0), ("B", 0), ("C", 1)] {
        sandbox.write("demo/values.yaml", format!("kind: {kind}"));
        sandbox.run(&["unittest", "demo"]).exits(code);
    }
}

#[test]
fn a_key_has_its_shape_but_never_matches_a_snapshot() {
    let template = r#"{{/* for now */}}key: {{ (genCA "a" 1).Cert | b64enc }}"#;
    let suite = "tests: [{it: shape, asserts: [matchRegex: {path: key, pattern: '^-----BEGIN CERTIFICATE-----\\n', \
        decodeBase64: true}]}, {it: stored, asserts: [matchSnapshot: {}]}]";
    let sandbox = Sandbox::with_chart(&[("templates/a.yaml", template), ("tests/a_test.yaml", suite)]);
    sandbox.run(&["unittest", "demo"]).exits(0);
    has_all(&sandbox.run(&["unittest", "demo"]).exits(1), &["- stored\n", "1 failed, 1 passed"]);
}
