//! A secret that is planted in committed values shows nowhere, and its change fails `test`.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::{project, updated};
use crate::gitops::repository::{commit, git};

/// Where a secret is planted, in place of `CANARY`, as the value of `app`.
const PLACES: &[&str] = &[
    r#"{"password": "CANARY"}"#,
    r#"{"db": {"rootPassword": "CANARY", "host": "db"}}"#,
    r#"{"credentials": {"aws": {"id": "CANARY"}}}"#,
    r#"{"env": [{"name": "SECRET_KEY_BASE", "value": "CANARY"}]}"#,
    r#"{"url": "postgres://app:CANARY@db:5432/app"}"#,
    r#"{"dsn": "Server=db;Password=CANARY;Encrypt=true"}"#,
    r#"{"args": ["--verbose", "--password=CANARY"]}"#,
    r#"{"args": ["--api-key", "CANARY"]}"#,
    r#"{"app.yaml": "db:\n  host: db\n  password: CANARY\n"}"#,
    r#"{"app.json": "{\"auth\": {\"token\": \"CANARY\"}}"}"#,
    r#"{"tls.key": "-----BEGIN EC PRIVATE KEY-----\nCANARY\nAAAA\n-----END EC PRIVATE KEY-----\n"}"#,
];

/// What a template makes of `app`.
const USES: &[&str] =
    &["toJson", "toYaml", "toJson | upper", "toYaml | b64enc", "toJson | sha256sum", "toJson | urlquery"];

const FORMATS: [&str; 6] = ["text", "json", "markdown", "html", "junit", "github"];

fn values(place: &str, secret: &str) -> String {
    let app: Value = serde_json::from_str(&place.replace("CANARY", secret)).unwrap();
    json!({"app": app}).to_string()
}

/// Whether `text` holds the secret, in any case or within base64.
fn shows(text: &str, secret: &str) -> bool {
    let decode = |word: &str| String::from_utf8(BASE64_STANDARD.decode(word).ok()?).ok();
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"+/=".contains(c));
    let mut readable = words.filter_map(decode).chain([text.to_owned()]);
    readable.any(|text| text.to_lowercase().contains(&secret.to_lowercase()))
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), cases: 24, max_shrink_iters: 8, failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn a_committed_secret_shows_nowhere_and_its_change_fails(
        place in select(PLACES),
        pipeline in select(USES),
        (kind, table) in select(&[("ConfigMap", "data"), ("Secret", "stringData")][..]),
        file in select(&["v.yaml", "demo/values.yaml"][..]),
        format in select(&FORMATS[..]),
        old in "[a-z][A-Za-z0-9]{8,24}",
        new in "[a-z][A-Za-z0-9]{8,24}",
    ) {
        let template = format!(
            "apiVersion: v1\nkind: {kind}\nmetadata: {{name: a}}\n{table}:\n  f: {{{{ .Values.app | {pipeline} | quote }}}}\n"
        );
        let sandbox = project(&[("templates/a.yaml", &template)], "values: [{file: v.yaml}]");
        sandbox.write("v.yaml", "{}");
        sandbox.write(file, values(place, &old));
        git(&sandbox, "init --quiet --initial-branch=main");
        let mut shown = updated(&sandbox);
        commit(&sandbox);

        sandbox.write(file, values(place, &new));
        shown += &sandbox.run(&["test", "-o", format]).exits(1);
        shown += &sandbox.run(&["diff", "--base", "main", "-o", format]).exits(1);
        shown += &sandbox.run(&["values"]).exits(0);
        shown += &updated(&sandbox);
        prop_assert!(!shows(&shown, &old) && !shows(&shown, &new), "{}", shown);
        // The search does find a secret that is there.
        if !pipeline.contains("sha256sum") {
            prop_assert!(shows(&sandbox.run(&["render"]).exits(0), &new));
        }
    }
}
