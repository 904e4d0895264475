//! What a failure shows, and the files of results.

use super::{has_all, run};
use crate::run::Sandbox;

const FILES: [(&str, &str); 2] = [
    (
        "templates/a.yaml",
        "kind: A\n---\n{{/* two */}}\nlabels:\n  {{- include \"labels\" . | nindent 2 }}\n{{ .Values.more }}",
    ),
    ("templates/_labels.tpl", "{{ define \"labels\" -}}\napp: shop\ntier: {{ \"web\" }}\n{{- end }}"),
];

#[test]
fn a_failure_shows_a_diff_the_suites_line_and_the_templates() {
    let suite =
        "tests:\n- it: has a tier\n  documentIndex: 1\n  asserts:\n  - equal: {path: labels.tier, value: db}";
    let expected = r#"FAIL  demo/tests/a_test.yaml
  - has a tier
    demo/tests/a_test.yaml:5: equal: `labels.tier` should equal the value
      in demo/templates/a.yaml, document 1
      (- expected, + actual)
      - db
      + web
      from demo/templates/_labels.tpl:3: tier: {{ "web" }}
      called from demo/templates/a.yaml:5: {{- include "labels" . | nindent 2 }}
"#;
    has_all(&run(&FILES, suite, &[]).exits(1), &[expected, "Tests:     1 failed\n"]);
    has_all(&run(&FILES, suite, &["--color"]).exits(1), &["\u{1b}[31m  - db"]);
    has_all(&run(&FILES, suite, &["--color=false"]).exits(1), &[expected]);
}

#[test]
fn output_that_is_no_yaml_names_the_template_line() {
    let out = run(&FILES, "tests: [{set: {more: 'a: b: c'}, asserts: [exists: {}]}]", &[]).exits(1);
    has_all(
        &out,
        &["what demo/templates/a.yaml prints is not valid", "at demo/templates/a.yaml:6: {{ .Values.more }}"],
    );
}

#[test]
fn each_format_has_each_verdict_and_keeps_text_as_text() {
    let suite = r#"
suite: "<&\"\e]]>"
tests:
  - {it: passes, asserts: [hasDocuments: {count: 2}]}
  - {it: "<b>\0", asserts: [equal: {path: kind, value: "</failure>\e[2J"}]}
  - {it: skipped, skip: {reason: "<later>"}, asserts: [exists: {}]}
  - {it: broken, values: [absent.yaml], asserts: [exists: {}]}
"#;
    let sandbox = Sandbox::with_chart(&FILES);
    sandbox.write("demo/tests/a_test.yaml", suite);
    for (flags, root, case, expected) in [
        (&["-t", "junit"][..], "testsuites", "testcase", ["", "failure", "skipped", "error"]),
        (&["-t", "Sonar"], "testExecutions", "testCase", ["", "failure", "skipped", "error"]),
        (&["-t", "NUnit"], "test-results", "test-case", ["Success", "Failed", "Skipped", "Failed"]),
        (&[], "assemblies", "test", ["Pass", "Fail", "Skip", "Fail"]),
    ] {
        let out = sandbox.run(&[&["unittest", "demo", "-o", "results.xml"], flags].concat()).exits(1);
        assert!(!out.contains(['\u{1b}', '\0']), "{out}");
        let xml = sandbox.read("results.xml");
        let document = roxmltree::Document::parse(&xml).unwrap();
        assert!(document.root_element().has_tag_name(root));
        let cases: Vec<_> = document.descendants().filter(|node| node.has_tag_name(case)).collect();
        let results = cases.iter().map(|case| {
            case.attribute("result")
                .or(case.first_element_child().map(|it| it.tag_name().name()))
                .unwrap_or("")
        });
        assert_eq!(results.collect::<Vec<_>>(), expected, "{xml}");
        assert_eq!(cases[1].attribute("name"), Some(r"<b>\u{0}"));
        assert!(
            cases[1].descendants().any(|node| node.text().is_some_and(|it| it.contains("</failure>"))),
            "{xml}"
        );
    }
}

#[test]
fn debugging_writes_what_was_printed() {
    let sandbox = Sandbox::with_chart(&[("templates/a.yaml", "a: {{ .Release.Name }}")]);
    sandbox.write("demo/tests/a_test.yaml", "tests: [asserts: [exists: {path: a}]]");
    sandbox.run(&["unittest", "-d", "demo"]).exits(0);
    assert_eq!(sandbox.read(".debug/demo/templates/a.yaml"), "a: RELEASE-NAME");
}
