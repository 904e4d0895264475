//! The keys of suites and tests, the flags, and bad input.

use super::{check, has_all, run, verdicts};
use crate::run::Sandbox;

const VALUES: (&str, &str) = ("templates/values.yaml", "values: {{ toJson .Values }}");
const PASSES: &str = "tests: [{it: passes, asserts: [exists: {path: values}]}]";

#[test]
fn later_values_win() {
    let sandbox = Sandbox::with_chart(&[
        VALUES,
        ("values.yaml", "{a: chart, b: chart, gone: 1}"),
        ("tests/suite.yaml", "{b: suite, c: suite, word: yes}"),
        ("tests/test.yaml", "{d: test, e: test}"),
    ]);
    sandbox.write("given.yaml", "{c: flag, d: flag}");
    let suite = r#"
values: [suite.yaml]
set: {e: suite set, f: suite set}
tests:
  - values: [test.yaml]
    set: {f: test set, gone: null, "g.[x.y]": 1, "h[1].i": 2}
    asserts:
      - equal:
          path: values
          value: {a: chart, b: suite, c: flag, d: test, e: suite set, f: test set, word: "yes", g: {x.y: 1}, h: [null, {i: 2}]}
"#;
    sandbox.write("demo/tests/a_test.yaml", suite);
    sandbox.run(&["unittest", "-v", "giv*.yaml", "demo"]).exits(0);
    sandbox.run(&["unittest", "demo"]).exits(1);
    sandbox.run(&["unittest", "-v", "absent.yaml", "demo"]).fails(1, "no values file matches `absent.yaml`");
}

#[test]
fn templates_are_told_what_the_suite_and_the_test_say() {
    let facts = r#"release: {{ with .Release }}{{ .Name }} {{ .Namespace }} {{ .Revision }} {{ .IsUpgrade }}{{ end }}
chart: {{ .Chart.Version }} {{ .Chart.AppVersion }}
kube: {{ .Capabilities.KubeVersion }}
apis: {{ toJson .Capabilities.APIVersions }}"#;
    let head = "chart: {appVersion: 1.10}\ncapabilities: {apiVersions: [a/v1]}";
    #[rustfmt::skip]
    check(&[("templates/a.yaml", facts)], head, &[
        ("passed", "asserts: [equal: {value: {release: RELEASE-NAME NAMESPACE 0 false, chart: 0.1.0 1.10, kube: v1.20.0, apis: [a/v1]}}]"),
        ("passed", "release: {name: a, namespace: b, revision: 3, upgrade: true}, asserts: [equal: {path: release, value: a b 3 true}]"),
        ("passed", "chart: {version: 9.0.0}, asserts: [equal: {path: chart, value: 9.0.0 1.10}]"),
        ("passed", "capabilities: {apiVersions: [b/v1]}, asserts: [equal: {path: apis, value: [b/v1, a/v1]}]"),
        ("passed", "capabilities: {apiVersions: null}, asserts: [isEmpty: {path: apis}]"),
        ("passed", "capabilities: {minorVersion: 31}, asserts: [equal: {path: kube, value: v1.31.0}]"),
        ("passed", "capabilities: {minorVersion: 1.5, other: 1}, asserts: [equal: {path: kube, value: v1.31.0}]"),
        ("skipped", "capabilities: {minorVersion: 9}, skip: {reason: later}, asserts: [exists: {path: x}]"),
        ("passed", "asserts: [equal: {path: kube, value: v1.31.0}]"),
        ("error", "values: [absent.yaml], asserts: [exists: {path: kube}]"),
        ("error", "set: {'a=b': 1}, asserts: [exists: {path: kube}]"),
    ]);
}

#[test]
fn it_renders_as_helm_3_unless_told_otherwise() {
    let files = [("templates/a.yaml", "helm: {{ .Capabilities.HelmVersion.Version }}")];
    let suite = "tests: [asserts: [matchRegex: {path: helm, pattern: ^v3}]]";
    run(&files, suite, &[]).exits(0);
    has_all(&run(&files, suite, &["--helm", "4"]).exits(1), &["v4."]);
}

#[test]
fn only_the_suites_templates_are_rendered() {
    let files = [
        ("templates/web/a.yaml", "kind: A"),
        ("templates/web/broken.yaml", "{{ fail \"no\" }}"),
        ("templates/other.yaml", "{{ broken"),
        ("crds/a.yaml", "kind: CustomResourceDefinition"),
    ];
    #[rustfmt::skip]
    check(&files, "templates: ['web/*.yaml']\nexcludeTemplates: [web/broken.yaml]\nincludeCrds: true", &[
        ("passed", "asserts: [hasDocuments: {count: 1}]"),
        ("passed", "template: crds/a.yaml, asserts: [isKind: {of: CustomResourceDefinition}]"),
        ("failure", "asserts: [isKind: {of: A}]"),
    ]);
}

#[test]
fn lookup_finds_the_providers_objects() {
    let template = r#"one: {{ lookup "v1" "Secret" "web" "a" | toJson }}
elsewhere: {{ lookup "v1" "Secret" "db" "a" | toJson }}
all: {{ lookup "v1" "Secret" "" "" | toJson }}"#;
    let head = r#"kubernetesProvider:
  scheme: {v1/Secret: {gvr: {version: v1, resource: secrets}, namespaced: true}}
  objects: [{apiVersion: v1, kind: Secret, metadata: {name: a, namespace: web}}]"#;
    #[rustfmt::skip]
    check(&[("templates/a.yaml", template)], head, &[
        ("passed", "asserts: [equal: {path: one.metadata.name, value: a}, isEmpty: {path: elsewhere}, lengthEqual: {path: all.items, count: 1}]"),
        ("passed", "kubernetesProvider: {objects: [{apiVersion: v1, kind: Secret, metadata: {name: a, namespace: db}}]}, asserts: [exists: {path: elsewhere.kind}, lengthEqual: {path: all.items, count: 2}]"),
    ]);
}

#[cfg(unix)]
#[test]
fn a_post_renderer_changes_what_assertions_see() {
    let files = [("templates/a.yaml", "kind: A"), ("templates/b.yaml", "kind: B")];
    #[rustfmt::skip]
    check(&files, "postRenderer: {cmd: sed, args: [s/A/Z/]}", &[
        ("passed", "template: a.yaml, asserts: [isKind: {of: Z}]"),
        ("passed", "postRenderer: {cmd: grep, args: [-v, '#']}, asserts: [hasDocuments: {count: 2}]"),
        ("error", "postRenderer: {cmd: 'false'}, asserts: [notExists: {path: x}]"),
    ]);
}

#[test]
fn a_subcharts_suites_run_within_the_parent() {
    let parent = "{apiVersion: v2, name: demo, version: 0.1.0, dependencies: \
        [{name: db, version: 1.0.0, condition: db.enabled}, {name: unfetched, version: 1.0.0}]}";
    let own = "tests: [{it: own, set: {a: 1, global.g: 2}, \
        asserts: [equal: {path: values, value: {a: 1, b: parent, global: {g: 2}}}]}]";
    let sandbox = Sandbox::with_chart(&[
        ("Chart.yaml", parent),
        ("values.yaml", "db: {b: parent}"),
        ("charts/db/Chart.yaml", "{apiVersion: v2, name: db, version: 1.0.0}"),
        ("charts/db/templates/a.yaml", VALUES.1),
        ("charts/db/tests/a_test.yaml", own),
        ("tests/a_test.yaml", PASSES),
    ]);
    sandbox.write("off.yaml", "db: {enabled: false}");
    let passed =
        |names: &[&str]| names.iter().map(|it| (it.to_string(), "passed".into())).collect::<Vec<_>>();
    assert_eq!(verdicts(&sandbox, &[]), passed(&["passes", "own"]));
    assert_eq!(verdicts(&sandbox, &["--with-subchart=false"]), passed(&["passes"]));
    let ran = sandbox.run(&["unittest", "demo", "-v", "off.yaml"]);
    has_all(&ran.err, &["demo/charts/db is not enabled", "missing from charts/: unfetched"]);
}

#[test]
fn a_chart_of_suites_prints_them() {
    let suites = "{{ range list 1 2 }}\n---\nsuite: s{{ . }}\ntests: [{it: t{{ . }}, asserts: [matchSnapshot: {}]}]\n{{ end }}";
    let sandbox = Sandbox::with_chart(&[
        VALUES,
        ("suites/Chart.yaml", "{apiVersion: v2, name: suites, version: 1.0.0}"),
        ("suites/templates/all.yaml", suites),
    ]);
    has_all(&sandbox.run(&["unittest", "--chart-tests-path", "suites", "demo"]).exits(0), &["2 passed"]);
    assert_eq!(
        sandbox.read("demo/suites/templates/__snapshot__/all.yaml_1.snap"),
        "t2:\n  1: |\n    values: {}\n"
    );
}

#[test]
fn the_order_is_that_of_files_and_tests_however_many_run_at_once() {
    let sandbox = Sandbox::with_chart(&[VALUES]);
    let mut names = Vec::new();
    for file in ["a", "z", "b/a"] {
        let own: Vec<_> = (0..20).map(|number| format!("{file}{number}")).collect();
        let path = |name: &str| if name == "z7" || name == "z9" { "absent" } else { "values" };
        let tests =
            own.iter().map(|name| format!("- {{it: {name}, asserts: [exists: {{path: {}}}]}}\n", path(name)));
        sandbox
            .write(&format!("demo/tests/{file}_test.yaml"), format!("tests:\n{}", tests.collect::<String>()));
        names.extend(own);
    }
    let ran =
        |flags: &[&str]| verdicts(&sandbox, flags).into_iter().map(|(name, _)| name).collect::<Vec<_>>();
    assert_eq!(ran(&["-j8", "-f", "tests/**/*_test.yaml"]), names);
    assert_eq!(ran(&["-j8", "-f", "tests/**/*_test.yaml", "--failfast"]), names[..28]);
    assert_eq!(ran(&["-f", "demo/tests/z_test.yaml"]), names[20..40]);
}

#[test]
fn what_matches_nothing_is_an_error() {
    Sandbox::with_chart(&[VALUES])
        .run(&["unittest", "demo"])
        .fails(1, "no suite matches `tests/*_test.yaml`");
    run(&[VALUES], PASSES, &["-f", "tests/*", "-f", "test/*"]).fails(1, "no suite matches `test/*`");
    has_all(&run(&[VALUES], PASSES, &["absent"]).exits(1), &["1 passed", "cannot open the chart absent"]);
    let suite = "templates: ['x*.yaml']\ntests: [asserts: [notExists: {path: a}]]";
    has_all(&run(&[VALUES], suite, &[]).exits(1), &["no template matches `x*.yaml`", "a_test.yaml:1"]);
}

#[test]
fn a_wrong_suite_is_an_error_at_its_line() {
    for (line, words, suite) in [
        (4, "did you mean `equal`?", "tests:\n- asserts:\n  - not: true\n    equals: {}"),
        (3, "are in one item", "tests:\n- asserts:\n  - equal: {}\n    exists: {}"),
        (3, "`pattern` must be a string", "tests:\n- asserts:\n  - matchRegex: {pattern: [1]}"),
        (2, "has no `asserts`", "tests:\n- it: nothing"),
        (4, "has no `tests`", "tests: [asserts: [exists: {}]]\n---\n\nsuite: empty"),
        (1, "`templates` must be a list", "templates: a.yaml\ntests: [asserts: [exists: {}]]"),
        (1, "twice", "tests: []\ntests: []"),
    ] {
        has_all(&run(&[VALUES], suite, &[]).exits(1), &[words, &format!("demo/tests/a_test.yaml:{line}\n")]);
    }
    let misspelt = format!("template: [a.yaml]\n{PASSES}");
    run(&[VALUES], &misspelt, &[]).exits(0);
    has_all(&run(&[VALUES], &misspelt, &["--strict"]).exits(1), &["unknown key `template`"]);
}

#[test]
fn helm_unittests_allowances_are_ours() {
    let files = [("templates/a.yaml", "a: x 1"), ("values.schema.json", r#"{"required": ["a"]}"#)];
    let suite = r#"tests: [asserts: [matchRegex: {path: a, pattern: "x\s\\d"}, notGreaterOrEqual: {path: a, value: a}]]"#;
    run(&files, suite, &[]).exits(1);
    let ran = run(&files, suite, &["--skip-schema-validation"]);
    has_all(&ran.err, &["a_test.yaml:1: as in helm-unittest"]);
    ran.exits(0);
    let too_new = format!("skip: {{minimumVersion: 99.0.0}}\n{suite}");
    has_all(&run(&files, &too_new, &[]).exits(0), &["SKIP", "needs helm-unittest 99.0.0"]);
}

#[test]
fn a_chart_that_makes_keys_still_has_the_real_clock() {
    let template = "{{ if false }}{{ genCA \"a\" 1 }}{{ end }}seconds: {{ now | unixEpoch }}";
    let seconds = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let bound = |name: &str, value: u64| format!("{name}: {{path: seconds, value: {value}}}");
    let (low, high) = (bound("greaterOrEqual", seconds - 86_400), bound("lessOrEqual", seconds + 86_400));
    run(&[("templates/a.yaml", template)], &format!("tests: [asserts: [{low}, {high}]]"), &[]).exits(0);
}

#[test]
fn a_test_that_needs_a_real_key_gets_one() {
    // Every Ed25519 key in PKCS #8 starts with these bytes (RFC 8410).
    let suite = "tests: [asserts: [matchRegex: {path: key, pattern: MC4CAQAwBQYDK2VwBCIEI}]]";
    run(&[("templates/a.yaml", "key: {{ genPrivateKey \"ed25519\" | quote }}")], suite, &[]).exits(0);
}
