//! No secret reaches a report.

use chartproof::Mode::Template;
use chartproof::{Subject, Values};

use super::*;

/// The password and the token, and what the chart makes of them.
const LEAKS: [&str; 4] = ["hunter2-pw", "c2hvcDpodW50ZXIyLXB3", "t0ken-value", "T0KEN"];

fn spread(more: &str) -> Release {
    let values = Values::new().set("password=hunter2-pw").set("token=t0ken-value").secret().set(more);
    release(chart("spread-secret")).values(values)
}

fn leaks(shown: &impl std::fmt::Debug) -> Vec<&'static str> {
    let text = format!("{shown:?}");
    LEAKS.into_iter().filter(|leak| text.contains(leak)).collect()
}

#[test]
fn secrets_are_masked_wherever_they_end_up() {
    let report = compare(&spread("refuse=false"), &[Template]);
    assert_eq!(findings(&report), ["changed template ConfigMap rel-settings", "changed template Secret rel"]);
    assert_eq!(leaks(&report), NONE);
    let lines: Vec<_> = report.findings[0].changes[0].lines.iter().map(|line| &line.text).collect();
    assert_eq!(lines, ["budgets: true", "budgets: false", "password: (secret)", "token: (secret)"]);
}

#[test]
fn secrets_are_shown_on_request() {
    let report =
        Renderer::new().compare(&spread("refuse=false"), &Comparison::new().show_secrets(true)).unwrap();
    assert_eq!(leaks(&report), LEAKS);
}

#[test]
fn the_error_of_a_side_is_masked() {
    let report = compare(&spread("refuse=true"), &[Template]);
    assert!(
        report.findings[0].message.starts_with("cannot use (secret) or (secret)"),
        "{}",
        report.findings[0].message
    );
    assert_eq!(leaks(&report), NONE);
}

#[test]
fn the_error_of_a_whole_comparison_is_masked() {
    let failing = release(inline(&[("templates/a.yaml", "{{ fail .Values.token }}")]));
    let failing = failing.values(Values::new().set("token=t0ken-value").secret());
    assert_eq!(Renderer::new().compare(&failing, &Comparison::new()).unwrap_err().message(), "(secret)");
}

#[test]
fn a_looked_up_secret_is_masked_with_what_derives_from_it() {
    let text = "{{ $it := dig \"data\" \"password\" \"\" (lookup \"v1\" \"Secret\" \"default\" \"rel\") | b64dec }}\n".to_owned()
        + &config_map("a", "plain: db://{{ $it }}@host\n  hashed: x{{ sha1sum $it }}");
    let report = compare(
        &release(inline(&[("templates/a.yaml", &text)])).cluster(Cluster::custom(clusters::Inhabited)),
        &[Template],
    );
    let shown: Vec<_> =
        report.findings[0].changes.iter().map(|it| it.expected.as_ref().unwrap().to_string()).collect();
    assert_eq!(shown, [r#""(secret)""#, r#""db://(secret)@host""#]);
}

#[test]
fn a_changed_password_is_named_and_not_shown() {
    let (old, new) = (spread("refuse=false"), spread("password=another-one"));
    let report =
        Renderer::new().diff(Subject::release(&old), Subject::release(&new), &Comparison::new()).unwrap();
    assert_eq!(causes(&report.findings[0]), ["--set:0 value password"]);
    assert_eq!(leaks(&report), NONE);
    assert!(!format!("{report:?}").contains("another-one"));
}

#[test]
fn a_secret_of_a_manifest_file_is_masked() {
    let file = |password| {
        format!(
            "{}---\napiVersion: v1\nkind: Secret\nmetadata: {{name: a}}\nstringData: {{p: {password}}}\n",
            config_map("a", &format!("p: {password}"))
        )
    };
    let (old, new) = (file("hunter2-pw"), file("t0ken-value"));
    let [old, new] = [&old, &new].map(|text| Subject::manifest("file", text.as_bytes()));
    let report = Renderer::new().diff(old, new, &Comparison::new()).unwrap();
    assert_eq!((report.findings.len(), leaks(&report)), (2, vec![]));
}
