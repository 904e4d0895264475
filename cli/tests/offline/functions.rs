//! Template functions where a recorded case cannot tell: budgets, secrecy and the local time zone.

use crate::run::{Ran, Sandbox};

fn chart_of(expression: &str) -> Sandbox {
    let template = format!("a: {{{{ {expression} | toJson }}}}\n");
    Sandbox::with_chart(&[("templates/a.yaml", &template), ("values.yaml", "secret: '%zz(hunter2'\n")])
}

#[test]
fn a_huge_result_is_refused_before_it_is_made() {
    for expression in [
        "until 2000000000",
        "untilStep -9223372036854775807 9223372036854775807 1",
        "seq 2000000000",
        r#"repeat 9223372036854775807 "ab""#,
        r#"nindent 9223372036854775807 "a\nb""#,
        "randAlphaNum 9000000000",
        "randBytes 9223372036854775807",
        r#"replace "a" (repeat 9000000 "b") (repeat 9000 "a")"#,
        r#"regexReplaceAll "a" (repeat 9000 "a") (repeat 9000000 "b")"#,
        r#"join (repeat 9000000 "b") (until 9000)"#,
        r#"wrapWith 1 (repeat 9000000 "b") (repeat 9000 "a")"#,
    ] {
        chart_of(expression).run(&["render", "rel", "demo"]).fails(1, "would have more than");
    }
}

#[test]
fn a_deeply_nested_pattern_runs_or_is_refused() {
    let nested = |depth| {
        chart_of(&format!(r#"mustRegexMatch (print (repeat {depth} "(a|") (repeat {depth} ")*")) "é""#))
    };
    assert!(nested(300).run(&["render", "rel", "demo"]).exits(0).contains("a: true"));
    nested(100_000).run(&["render", "rel", "demo"]).fails(1, "nests too deeply");
}

#[test]
fn errors_do_not_quote_arguments() {
    for call in [
        "urlParse",
        "semver",
        r#"semverCompare "1""#,
        r#"mustToDate "2006""#,
        r#"decryptAES "k""#,
        r#"genCAWithKey "a" 1"#,
        r#"buildCustomCert """#,
        "mustRegexMatch .Values.secret",
    ] {
        let name = call.split(' ').next().unwrap();
        let error =
            chart_of(&format!("{call} .Values.secret")).run(&["render", "rel", "demo"]).fails(1, name);
        assert!(!error.contains("hunter2"), "{error}");
    }
}

/// Helm prints the same under this `TZ`.
#[test]
fn tz_names_the_local_zone() {
    let sandbox = chart_of(r#"list (date "15:04 MST" 0) (toDate "2006-01-02 15:04" "2024-03-10 02:30")"#);
    let mut command = sandbox.command(&["render", "rel", "demo"]);
    let out = Ran::of(command.env("TZ", "America/New_York"), b"").exits(0);
    assert!(out.contains(r#"["19:00 EST","2024-03-10T01:30:00-05:00"]"#), "{out}");
}
