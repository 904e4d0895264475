//! `unittest`.

mod assertions;
mod coverage;
mod reports;
mod snapshots;
mod suites;

use crate::run::{Ran, Sandbox};

/// Runs `suite` on a chart of `files`.
fn run(files: &[(&str, &str)], suite: &str, flags: &[&str]) -> Ran {
    let sandbox = Sandbox::with_chart(files);
    sandbox.write("demo/tests/a_test.yaml", suite);
    sandbox.run(&[&["unittest", "demo"], flags].concat())
}

/// Each test's name, and the name of what the JUnit file has in it.
fn verdicts(sandbox: &Sandbox, flags: &[&str]) -> Vec<(String, String)> {
    let ran = sandbox.run(&[&["unittest", "demo", "-t", "JUnit", "-o", "out/results.xml"], flags].concat());
    assert!(sandbox.path().join("out/results.xml").exists(), "{ran:?}");
    let xml = sandbox.read("out/results.xml");
    let document = roxmltree::Document::parse(&xml).unwrap();
    let cases = document.descendants().filter(|node| node.has_tag_name("testcase")).map(|case| {
        let verdict = case.first_element_child().map_or("passed", |it| it.tag_name().name());
        (case.attribute("name").unwrap().to_owned(), verdict.to_owned())
    });
    let cases: Vec<_> = cases.collect();
    assert_eq!(ran.code, i32::from(cases.iter().any(|(_, it)| it == "failure" || it == "error")), "{ran:?}");
    cases
}

/// Runs a test for each row, which gives its verdict and the rest of its keys, in a suite that starts with `head`.
#[track_caller]
fn check(files: &[(&str, &str)], head: &str, rows: &[(&str, &str)]) {
    let sandbox = Sandbox::with_chart(files);
    let tests: String = rows.iter().map(|(_, test)| format!("- {{it: {test:?}, {test}}}\n")).collect();
    sandbox.write("demo/tests/a_test.yaml", format!("{head}\ntests:\n{tests}"));
    let actual = verdicts(&sandbox, &["--strict"]);
    let wrong = rows.iter().zip(&actual).filter(|(row, (name, verdict))| **row != (verdict, name));
    let wrong: Vec<_> = wrong.map(|(_, actual)| actual).collect();
    assert!(
        wrong.is_empty() && actual.len() == rows.len(),
        "{wrong:#?}\n{}",
        sandbox.read("out/results.xml")
    );
}

#[track_caller]
fn has_all(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "{part:?} is not in:\n{text}"));
}
