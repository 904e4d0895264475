//! `--coverage`.

use super::has_all;
use crate::run::Sandbox;

/// Two tests render `a.yaml` with its switch off, and nothing renders `b.yaml`.
fn chart() -> Sandbox {
    Sandbox::with_chart(&[
        ("templates/a.yaml", "a: 1\n{{ if .Values.on }}\nb: 2\n\nc: 3\n{{ end }}\n"),
        ("templates/b.yaml", "d: 4\n"),
        ("tests/a_test.yaml", "templates: [a.yaml]\ntests: [asserts: [exists: {}], asserts: [exists: {}]]"),
    ])
}

#[test]
fn the_table_and_the_files_count_what_no_test_reaches() {
    let sandbox = chart();
    let out = sandbox.run(&["unittest", "--coverage=out/a.info", "--coverage=a.xml", "demo"]).exits(0);
    let rows: Vec<_> = out.lines().map(|row| row.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    let expected = [
        "demo/templates/a.yaml 2/4 50.0% 1/2 50.0% 3-5",
        "demo/templates/b.yaml 0/1 0.0% 0/0 - 1",
        "Total 2/5 40.0% 1/2 50.0%",
    ];
    assert_eq!(rows[rows.len() - 3..], expected);

    let first = "TN:\nSF:demo/templates/a.yaml\nBRDA:2,0,0,0\nBRDA:2,0,1,2\nBRF:2\nBRH:1\n\
        DA:1,2\nDA:2,2\nDA:3,0\nDA:5,0\nLF:4\nLH:2\nend_of_record\n";
    has_all(&sandbox.read("out/a.info"), &[first, "SF:demo/templates/b.yaml\n"]);

    let xml = sandbox.read("a.xml");
    let document = roxmltree::Document::parse(&xml).unwrap();
    assert_eq!(document.root_element().attribute("line-rate"), Some("0.4000"));
    let line = document.descendants().find(|node| node.attribute("number") == Some("2")).unwrap();
    assert_eq!(
        [line.attribute("hits"), line.attribute("condition-coverage")],
        [Some("2"), Some("50% (1/2)")]
    );
}

#[test]
fn a_threshold_fails_the_run() {
    let sandbox = chart();
    sandbox
        .run(&["unittest", "--coverage", "demo", "--min-coverage", "40", "--min-branch-coverage=50"])
        .exits(0);
    for (flag, words) in
        [("--min-coverage", "line coverage is 40.0%"), ("--min-branch-coverage", "branch coverage is 50.0%")]
    {
        let ran = sandbox.run(&["unittest", "demo", flag, "50.1"]);
        has_all(&ran.err, &[words, "at least 50.1%"]);
        ran.exits(1);
    }
    sandbox.run(&["unittest", "demo", "--min-coverage", "NaN"]).fails(1, "from 0 to 100");
    sandbox.run(&["unittest", "demo", "--coverage=a.txt"]).fails(1, "must end in");
}

#[test]
fn a_subchart_counts_once_under_all_its_aliases() {
    let parent = "{apiVersion: v2, name: demo, version: 0.1.0, dependencies: \
        [{name: db, version: 1.0.0, alias: one}, {name: db, version: 1.0.0, alias: two}]}";
    let sandbox = Sandbox::with_chart(&[
        ("Chart.yaml", parent),
        ("charts/folder/Chart.yaml", "{apiVersion: v2, name: db, version: 1.0.0}"),
        ("charts/folder/templates/a.yaml", "a: 1\n"),
        ("tests/a_test.yaml", "tests: [asserts: [exists: {path: a}]]"),
    ]);
    sandbox.run(&["unittest", "--coverage=a.lcov", "./demo/"]).exits(0);
    let expected =
        "TN:\nSF:demo/charts/folder/templates/a.yaml\nBRF:0\nBRH:0\nDA:1,2\nLF:1\nLH:1\nend_of_record\n";
    assert_eq!(sandbox.read("a.lcov"), expected);
}
