use super::{Setup, describe, map};
use crate::{Error, ErrorKind, Flavor, render_text};

fn sites(error: &Error) -> Vec<String> {
    error.sites.iter().map(describe).collect()
}

#[test]
fn an_error_has_its_site_and_the_calls_that_led_there() {
    let helpers = "{{ define \"outer\" }}\r\n{{ tpl \"x\\n{{ template \\\"inner\\\" . }}\" . }}{{ end }}\n\
                   {{ define \"inner\" }}\n  {{ print (.Values.a.b) }}\r\n{{ end }}";
    let error =
        Setup::of_files(&[("_h", helpers), ("a", "\n\nkey: {{ include \"outer\" . | print }}")]).error();
    assert_eq!(error.kind, ErrorKind::Execution);
    assert!(error.message.starts_with("nil pointer evaluating .b"), "{}", error.message);
    assert_eq!(
        sites(&error),
        [
            "_h:4 .Values.a.b",
            "_h:2 (tpl) template \"inner\" .",
            r#"_h:2 tpl "x\n{{ template \"inner\" . }}" ."#,
            "a:3 include \"outer\" .",
        ]
    );
    assert_eq!(&*error.sites[0].source_line, "  {{ print (.Values.a.b) }}");
    assert_eq!(error.output.as_deref(), Some("c/templates/a"));
}

#[test]
fn a_refusal_is_in_the_charts_own_words() {
    for template in ["{{ fail \"set a: b\" }}", "{{ .Values.a | required \"set a: b\" }}"] {
        let error = Setup::new(template).error();
        assert_eq!((error.kind, error.message.as_str()), (ErrorKind::Refused, "set a: b"));
    }
}

#[test]
fn syntax_errors_point_at_their_cause() {
    for (template, site, message) in [
        ("a\n{{ if 1 }}\nb", "_h:2 if", "unexpected EOF"),
        ("{{ 1 | nope }}", "_h:1 nope", "function \"nope\" not defined"),
        ("{{ $x }}", "_h:1 $x", "undefined variable \"$x\""),
        ("\n{{ .a-b }}", "_h:2 -", "bad character U+002D"),
        ("{{ print (1 }}", "_h:1 (", "unclosed left paren"),
        ("x {{ 1", "_h:1 {{", "unclosed action"),
        ("{{ end }}", "_h:1 {{ end }}", "unexpected {{end}}"),
        ("{{ \"a\n\" }}", "_h:1 \"a", "unterminated quoted string"),
    ] {
        let error = Setup::of_files(&[("_h", template)]).error();
        assert_eq!((error.kind, sites(&error)), (ErrorKind::Syntax, vec![site.to_owned()]));
        assert!(error.message.starts_with(message), "{}", error.message);
    }
}

#[test]
fn a_syntax_error_in_tpl_text_also_names_the_call() {
    let error = Setup::new("\n{{ tpl \"{{ nope }}\" . }}").error();
    assert_eq!(sites(&error), ["a:1 (tpl) nope", "a:2 tpl \"{{ nope }}\" ."]);
}

#[test]
fn messages_name_types_and_never_data() {
    for action in [
        "range .Values.password }}{{ end",
        "eq .Values.password 1",
        "eq .Values .Values",
        "lt .Values.password 1",
        "index .Values.password \"k\"",
        ".Values.password.key",
        "printf .Values",
        "call .Values.password",
    ] {
        let mut setup = Setup::new(&format!("{{{{ {action} }}}}"));
        setup.values = map([("password", "hunter2".into())]);
        let error = setup.error();
        assert!(!format!("{error:?}").contains("hunter2"), "{error:?}");
        assert!(["string", "Values"].iter().any(|name| error.message.contains(name)), "{}", error.message);
    }
}

#[test]
fn a_lone_template_has_no_data_and_keeps_no_value() {
    assert_eq!(render_text("name", "{{ print \"a\" 1 }}{{ .b }}", &Flavor::HELM_4).unwrap(), "a1<no value>");
    assert_eq!(render_text("name", "{{", &Flavor::HELM_4).unwrap_err().kind, ErrorKind::Syntax);
}

#[test]
fn an_unknown_name_gets_the_nearest_known_one_if_it_is_near() {
    for (action, hint) in [
        ("toYAML .", Some("\"toYaml\"?")),
        ("nindnet 2", Some("\"nindent\"?")),
        ("inclde 2", Some("\"include\"?")),
        ("env \"HOME\"", None),
        ("include \"c.lables\" .", Some("\"c.labels\"?")),
        ("template \"c.name\" .", None),
        (".Capabilities.KubeVersoin", Some("\"KubeVersion\"?")),
        (".Capabilities.APIVersions.has \"v1\"", Some("\"Has\"?")),
        (".Files.get \"a\"", Some("\"Get\"?")),
        (".Capabilities.Nodes", None),
        (".Values.imgae.tag", Some("\"image\" instead of \"imgae\"?")),
        ("$.Value.image", Some("\"Values\" instead of \"Value\"?")),
        (".Values.images.tag", None),
        (".Values.service.port", None),
    ] {
        let mut setup = Setup::new(&format!("{{{{ define \"c.labels\" }}}}x{{{{ end }}}}{{{{ {action} }}}}"));
        setup.values = map([("image", "nginx".into()), ("images", Default::default())]);
        assert_eq!(setup.error().message.split("; did you mean ").nth(1), hint, "{action}");
    }
}
