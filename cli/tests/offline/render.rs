//! What `render` does around the manifest. The manifests themselves are in `tests/cases`.

use crate::run::{Ran, Sandbox, testchart};

const VALUE: (&str, &str) = ("templates/a.yaml", "a: {{ .Values.a }}\n");

#[test]
fn an_error_shows_the_line_and_the_chain_of_includes() {
    let sandbox = Sandbox::with_chart(&[
        (
            "templates/_parts.tpl",
            "{{ define \"host\" }}\n  {{ required \"set host, please\" .Values.host }}\n{{ end }}",
        ),
        ("templates/a.yaml", "a: 1\nb: {{ include \"host\" . }}\n"),
    ]);
    let said = sandbox.run(&["render", "demo"]).fails(1, "error: set host, please\n");
    for part in [
        "demo/templates/_parts.tpl:2:6",
        "2 |   {{ required",
        "demo/templates/a.yaml:2:7",
        "called from here",
    ] {
        assert!(said.contains(part), "{part:?} is not in:\n{said}");
    }
}

#[test]
fn a_charts_words_cannot_drive_the_terminal() {
    let sandbox = Sandbox::with_chart(&[("templates/a.yaml", "{{ fail \"a\\x1b[2Jb\" }}")]);
    let said = sandbox.run(&["render", "demo", "--color", "always"]).fails(1, "a\\u{1b}[2Jb");
    assert!(!said.contains("\x1b[2J"));
}

#[test]
fn broken_output_is_shown_only_with_debug() {
    let sandbox = Sandbox::with_chart(&[("templates/a.yaml", "ok: 1\npassword: {{ .Values.a }}: x\n")]);
    let said = sandbox.run(&["render", "demo", "--set", "a=hunter2"]).fails(1, "line 2");
    assert!(said.contains("`password`") && !said.contains("hunter2"), "{said}");
    assert!(
        sandbox.run(&["render", "demo", "--set", "a=hunter2", "--debug"]).exits(1).contains("hunter2: x")
    );
}

#[test]
fn values_come_from_standard_input() {
    let sandbox = Sandbox::with_chart(&[VALUE]);
    assert!(
        Ran::of(&mut sandbox.command(&["render", "demo", "-f", "-"]), b"a: piped")
            .exits(0)
            .contains("a: piped")
    );
}

#[test]
fn switches_take_gos_spellings() {
    let sandbox = Sandbox::with_chart(&[("templates/a.yaml", "a: {{ .Release.IsUpgrade }}\n")]);
    let rendered =
        |flags: &[&str]| sandbox.run(&[&["--debug=false", "template", "demo"], flags].concat()).exits(0);
    assert!(rendered(&["--is-upgrade=true", "--is-upgrade", "--wait", "--force=false"]).contains("a: true"));
    assert!(
        rendered(&["--is-upgrade", "--is-upgrade=false", "--timeout", "5m", "--atomic"]).contains("a: false")
    );
}

#[test]
fn a_document_without_an_api_version_is_warned_of() {
    let ran = Sandbox::new().run(&["render", &testchart("lost-ingress")]);
    assert!(
        ran.err.contains("ingress.yaml: Ingress") && ran.err.contains("has no apiVersion"),
        "{}",
        ran.err
    );
    assert!(ran.exits(0).contains("kind: Ingress"));
}

#[test]
fn output_dir_gets_the_same_files_each_time() {
    let hook = "kind: Job\nmetadata: {annotations: {helm.sh/hook: pre-install}}\n";
    let sandbox = Sandbox::with_chart(&[("templates/hook.yaml", hook)]);
    for _ in 0..2 {
        sandbox.run(&["render", "shop", "demo", "--output-dir", "out", "--release-name"]).exits(0);
        assert_eq!(sandbox.read("out/shop/demo/templates/hook.yaml").matches("kind: Job").count(), 1);
    }
}

#[test]
fn a_mode_that_needs_a_cluster_does_not_invent_one() {
    Sandbox::with_chart(&[VALUE]).run(&["render", "demo", "--as", "release"]).fails(1, "needs a cluster");
}

#[test]
fn helms_other_commands_are_refused_by_name() {
    Sandbox::new().run(&["upgrade", "--install", "shop", "demo"]).fails(1, "chartproof has no `upgrade`");
}

#[test]
fn the_version_starts_with_the_dialect() {
    let sandbox = Sandbox::new();
    assert!(sandbox.run(&["version", "--short", "-c"]).exits(0).starts_with("v4.2.0+chartproof."));
    assert!(
        sandbox
            .run(&["version", "--helm", "3", "--template", "<{{.Version}}"])
            .exits(0)
            .starts_with("<v3.19.0+")
    );
}
