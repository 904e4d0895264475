//! Slips in a values file that Helm takes in silence.

use crate::chart_server::packaged;
use crate::run::Sandbox;

const TEMPLATE: &str =
    "size: {{ .Values.size }}\nexact: {{ .Values.exact | int64 }}\nimage: {{ toJson .Values.image }}";

/// What is printed, and each warning up to its advice.
fn render(values: &str, flags: &[&str]) -> (String, Vec<String>) {
    let sandbox = Sandbox::with_chart(&[("templates/a.yaml", TEMPLATE)]);
    sandbox.write("prod.yaml", values);
    let ran = sandbox.run(&[&["template", "demo", "-f", "prod.yaml"], flags].concat());
    assert!(!ran.err.contains("hunter2") && !ran.err.contains("2345678"), "{}", ran.err);
    let warnings =
        ran.err.lines().map(|line| line.trim_start_matches("warning: ").split(';').next().unwrap().into());
    let warnings = warnings.collect();
    (ran.exits(0), warnings)
}

#[test]
fn a_block_that_a_repeated_key_hides_is_named_with_both_lines() {
    let (printed, _) = render("image:\n  name: hunter2\nimage:\n  tag: b\n", &[]);
    assert!(printed.contains(r#"image: {"tag":"b"}"#), "{printed}");
    for (values, lost) in [
        ("image:\n  name: hunter2\nother: 1\nimage:\n  tag: b\n", &[("image", 1, 4)][..]),
        ("image:\r\n  name: a\r\n'image': {}\r\n", &[("image", 1, 3)]),
        ("a:\n- env: [x]\n  note: |\n    text\n  env: [y]\n- env: [z]\n", &[("a[0].env", 2, 5)]),
        ("{\"é\": {\"a\": {\"x\": 1},\n \"a\": null}}", &[("é.a", 1, 2)]),
        ("b: {é: 1, a: [1], a: [2]}", &[("b.a", 1, 1)]),
        ("a: {x: 1}\na: {y: 1}\na: {y: 2}\nb: [1]\nb: []\n", &[("a", 1, 3), ("b", 4, 5)]),
        ("a: 1\n---\nb:\n  x: 1\nb:\n  y: 1\n", &[("b", 3, 5)]),
        ("a: 1\na: 2\nb: {}\nb: {x: 1}\nc: [{x: 1}]\nc: [{x: 1}, 2]\n", &[]),
        ("a: &base\n  x: {p: 1, q: 2}\nb:\n  <<: *base\n  x: {r: 3}\n", &[]),
        ("a: !!str |\n  b:\n    x: 1\n  b:\n    y: 1\n", &[]),
        ("a: {x: 1}\n---\na: {y: 1}\n", &[]),
    ] {
        let warning = |(path, line, later): &(&str, u8, u8)| {
            format!("prod.yaml:{line}: `{path}` is set again at line {later}, so this block is lost")
        };
        assert_eq!(render(values, &[]).1, lost.iter().map(warning).collect::<Vec<_>>(), "{values}");
    }
}

#[test]
fn a_document_that_helm_3_drops_is_named() {
    for (values, lines) in [
        ("size: 1\n---\n# prod\nsize: 2\n...\n--- {size: 3}\n", &[4, 6][..]),
        ("---\n---\nsize: 2\n", &[3]),
        ("# prod\n---\nsize: 1\n---\n# nothing\n---\n{}\n", &[]),
    ] {
        let (printed, warnings) = render(values, &["--helm", "3"]);
        let warning = |line| {
            format!("prod.yaml:{line}: Helm 3 reads only a file's first document, so this one is lost")
        };
        assert_eq!(warnings, lines.iter().map(warning).collect::<Vec<_>>());
        assert!(!printed.contains("size: 2"), "{printed}");
    }
}

#[test]
fn a_whole_number_is_named_only_if_its_exponent_is_printed() {
    let (printed, warnings) = render("exact: 22345678\nimage: 32345678\nsize: -12345678\n", &[]);
    assert!(printed.contains("size: -1.2345678e+07"), "{printed}");
    assert_eq!(warnings, ["prod.yaml:3: the whole number at `size` is printed with an exponent"]);
    assert_eq!(render("size: 1_000_000", &[]).1.len(), 1);
    for values in ["size: '12345678'", "size: 999999", "{size: 1.0e+7, exact: 12345678}"] {
        assert_eq!(render(values, &[]).1, [""; 0]);
    }
}

#[test]
fn a_charts_own_slip_is_named_in_its_folder_and_not_in_an_archive() {
    let sandbox = Sandbox::with_chart(&[("values.yaml", "a:\n  x: 1\na:\n  y: 1\n")]);
    assert!(
        sandbox.run(&["template", "demo"]).err.contains("demo/values.yaml:1: `a` is set again at line 3")
    );
    sandbox.write("demo.tgz", packaged(sandbox.path().join("demo").to_str().unwrap(), "demo"));
    assert_eq!(sandbox.run(&["template", "demo.tgz"]).err, "");
}
