//! A placeholder hides only what was generated, and no secret shows anywhere.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sha2::{Digest, Sha256};

use super::{CONFIG, project, set_release, updated, write_snapshot};
use crate::chart_server::files_under;
use crate::run::Sandbox;

/// Each as the kind, the template of a value, and two texts for `.Values.v`.
#[rustfmt::skip]
const EDITS: [(&str, &str, [&str; 2]); 14] = [
    ("ConfigMap", "|\n    id: {{ randAlphaNum 8 }}\n    tls: {{ .Values.v }}", ["strict", "none"]),
    ("ConfigMap", "s3://{{ .Values.v }}/backups/{{ now | date \"20060102150405\" }}", ["prod", "test"]),
    ("ConfigMap", "a{{ now | date .Values.v }}", ["prod/2006", "test/2006"]),
    ("ConfigMap", "{{ dict \"a\" uuidv4 \"m\" .Values.v \"z\" uuidv4 | toJson | quote }}", ["strict", "none"]),
    ("ConfigMap", "{{ dict \"a\" (randAscii 40) \"m\" .Values.v \"z\" (randAscii 40) | toJson | quote }}", ["strict", "none"]),
    ("ConfigMap", "|\n    key: |\n{{ (genCA \"x\" 10).Cert | indent 6 }}\n    tls: {{ .Values.v }}", ["strict", "none"]),
    ("ConfigMap", "{{ printf \"id: %s\\ntls: %s\" (randAlphaNum 8) .Values.v | b64enc }}", ["strict", "none"]),
    ("ConfigMap", "{{ .Values.v }}{{ randAlpha 5 | lower }}", ["blue", "green"]),
    ("ConfigMap", "{{ printf \"%s-%s\" .Values.v (randAlpha 9) | trunc 12 }}", ["alpha", "omega"]),
    ("ConfigMap", "n{{ randInt (int .Values.v) (add .Values.v 2 | int) }}", ["0", "2"]),
    ("Secret", "{{ htpasswd .Values.v \"pw\" | b64enc }}", ["alice", "mallory"]),
    ("Secret", "{{ randAlphaNum (int .Values.v) | b64enc }}", ["32", "4"]),
    ("Secret", "{{ (genSelfSignedCert \"a\" nil (list .Values.v) 365).Cert | b64enc }}", ["a.example", "b.example"]),
    ("Secret", "{{ (genCA \"a\" (int .Values.v)).Cert | b64enc }}", ["365", "1"]),
];

#[test]
fn an_edit_beside_or_behind_a_generated_value_is_a_change() {
    for (kind, value, [old, new]) in EDITS {
        let template = format!("apiVersion: v1\nkind: {kind}\nmetadata: {{name: a}}\ndata:\n  f: {value}\n");
        let [old, new] = [old, new].map(|it| format!("v={it}"));
        let sandbox = project(&[("templates/a.yaml", &template)], "");
        let set =
            |it: &str| set_release(&sandbox, &format!("values: [{{set: {{{}}}}}]", it.replace('=', ": ")));
        let code = |args: &[&str]| sandbox.run(args).code;
        set(&old);
        let golden = updated(&sandbox);
        sandbox.write("real.yaml", sandbox.run(&["render", "demo", "--set", &old]).exits(0));
        // Another file draws other random values.
        std::fs::rename(
            sandbox.path().join("demo/templates/a.yaml"),
            sandbox.path().join("demo/templates/b.yaml"),
        )
        .unwrap();
        assert_eq!(
            [code(&["test"]), code(&["diff", "real.yaml", "demo", "--set", &old])],
            [0, 0],
            "{value}\n{golden}"
        );
        set(&new);
        let codes = [
            code(&["test"]),
            code(&["diff", "demo", "--old-set", &old, "--new-set", &new]),
            code(&["diff", "real.yaml", "demo", "--set", &new]),
        ];
        assert_eq!(codes, [1; 3], "{value}\n{golden}");
    }
}

/// A template of one value, and every way to edit it.
struct Built {
    pieces: Vec<String>,
    encodings: &'static str,
    kind: &'static str,
}

impl Built {
    /// `#` stands for a number that an edit changes.
    const PIECES: [&str; 11] = [
        "\"fixed#/\"",
        "\" x# \"",
        "(randAlphaNum 1#)",
        "(randAlpha # | lower)",
        "(randBytes 1#)",
        "(now | date \"2006-01-02 #\")",
        "(bcrypt (print .Values.db.password #))",
        "(genCA \"ca\" #).Cert",
        ".Values.db.password",
        "(upper .Values.whole)",
        "(len .Values.db.password)",
    ];

    fn new(pick: &mut impl FnMut(usize) -> usize) -> Self {
        let pieces = (0..2 + pick(3)).map(|_| Self::PIECES[pick(Self::PIECES.len())].to_owned()).collect();
        let encodings =
            ["", "| b64enc", "| sha256sum", "| toJson", "| b64enc | sha1sum | upper", "| urlquery"][pick(6)];
        Built { pieces, encodings, kind: ["ConfigMap", "Secret"][pick(2)] }
    }

    fn template(&self, edited: Option<usize>) -> String {
        let piece =
            |(at, piece): (usize, &String)| piece.replace('#', if edited == Some(at) { "8" } else { "9" });
        let pieces: Vec<String> = self.pieces.iter().enumerate().map(piece).collect();
        let table = if self.kind == "Secret" { "stringData" } else { "data" };
        format!(
            "apiVersion: v1\nkind: {}\nmetadata: {{name: a}}\n{table}:\n  f: {{{{ print {} {} | quote }}}}\n---\n\
             apiVersion: v1\nkind: Secret\nmetadata: {{name: b}}\ndata:\n  k: {{{{ b64enc .Values.whole }}}}\n",
            self.kind,
            pieces.join(" "),
            self.encodings
        )
    }
}

/// Fails if `text` holds a secret, or something that is commonly computed from one.
fn assert_clean(text: &str, secrets: &[&str]) {
    for secret in secrets {
        let hex: String = Sha256::digest(secret).iter().take(6).map(|byte| format!("{byte:02x}")).collect();
        for leak in [secret.to_string(), secret.to_uppercase(), BASE64_STANDARD.encode(secret), hex] {
            assert!(!text.contains(&leak), "{leak} is in:\n{text}");
        }
    }
}

#[test]
fn goldens_move_with_every_edit_and_with_no_seed_clock_or_ignored_secret() {
    let mut state = 0x5eed_u64;
    let mut pick = |count: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % count
    };
    let secrets = [["first-Pa55word", "whole-one-zq"], ["an0ther/longer+password", "wh0le2"]];
    for _ in 0..20 {
        let built = Built::new(&mut pick);
        let template = built.template(None);
        // Not every template reads the password.
        let release = "values: [{file: v.yaml}], ignore: ['Values:db']";
        let sandbox = project(&[("templates/a.yaml", &template)], release);
        sandbox.write(".gitignore", "v.yaml");
        let use_secrets = |[password, whole]: [&str; 2]| {
            sandbox.write("v.yaml", format!("{{db: {{password: {password}}}, whole: {whole}}}"))
        };
        use_secrets(secrets[0]);
        let mut shown = updated(&sandbox);
        use_secrets(secrets[1]);
        assert_eq!(updated(&sandbox), shown, "{template}");

        // The seed of each draw includes the template's path, and the ordinal of the call.
        std::fs::remove_file(sandbox.path().join("demo/templates/a.yaml")).unwrap();
        let idle = "{{ $_ := list (randAlphaNum 19) (randAlpha 9) (randBytes 19) (genCA \"ca\" 9) }}\n";
        sandbox.write("demo/templates/b.yaml", [idle, &template].concat());
        assert_eq!(sandbox.run(&["test"]).code, 0, "{template}\n{shown}");

        for edited in (0..built.pieces.len()).filter(|&at| built.pieces[at].contains('#')) {
            sandbox.write("demo/templates/b.yaml", built.template(Some(edited)));
            let ran = sandbox.run(&["test", "-o", "json"]);
            assert_eq!(ran.code, 1, "piece {edited} of {template}\n{shown}");
            shown += &ran.out;
        }
        let [old, new] = secrets.map(|[password, whole]| format!("db.password={password},whole={whole}"));
        shown += &sandbox.run(&["diff", "demo", "--old-set", &old, "--new-set", &new, "-o", "json"]).exits(1);
        assert_clean(&shown, secrets.as_flattened());
        sandbox.run(&["compare"]).exits(0);
        assert!(
            !sandbox.path().join(".cache/chartproof/results").exists()
                || files_under(&sandbox.path().join(".cache/chartproof/results")).is_empty()
        );
    }
}

#[test]
fn fixed_text_beside_a_secret_is_compared() {
    let data =
        "data: {hook: 'https://x/{{ .Values.team }}/{{ .Values.tok }}', url: '{{ urlquery .Values.tok }}'}";
    let release = |team| {
        format!(
            "cluster: prod.json, values: [{{set: {{team: {team}}}}}, {{secret: {{name: app, key: token, to: tok}}}}]"
        )
    };
    let sandbox = project(&[("templates/a.yaml", &[CONFIG, data].concat())], &release("prod"));
    write_snapshot(&sandbox, "abc DEF/123");
    assert!(updated(&sandbox).contains("hook: https://x/prod/(secret tok)\n"));
    set_release(&sandbox, &release("test"));
    assert!(sandbox.run(&["test"]).exits(1).contains("https://x/test/(secret tok)"));
}

#[test]
fn a_secret_is_known_by_where_it_goes_and_not_by_its_text() {
    let template = r#"{{- if lt (len .Values.pin) 40 }}{{ if not (regexMatch "^[0-9]+$" .Values.pin) }}{{ fail "digits" }}{{ end }}{{ end }}
apiVersion: v1
kind: Secret
metadata: {name: a}
stringData: {user: {{ .Values.user }}, pin: "{{ .Values.pin }}"}
---
apiVersion: v1
kind: Pod
metadata: {name: a, annotations: {mine: "{{ .Values.mine }}", shown: {{ .Values.shownToken }}, pin: "{{ sha1sum .Values.pin }}"}}
spec:
  containers: [{name: a, image: {{ .Values.image }}, envFrom: [{secretRef: {name: {{ .Values.tlsSecret }} }}]}]
"#;
    let values = "values: [{set: {user: postgres, image: postgres, pin: '7391', tlsSecret: site-tls, mine: hush-hush, shownToken: csrf}}]";
    let sandbox = project(
        &[("templates/a.yaml", template)],
        &format!("{values}, secretValues: mine, publicValues: 'shown*'"),
    );
    let golden = updated(&sandbox);
    for line in [
        "user: '(secret user #",
        "image: postgres",
        "name: site-tls",
        "(secret mine #",
        "shown: csrf",
        "(sha1sum (secret pin #",
    ] {
        assert!(golden.contains(line), "{line:?} is not in:\n{golden}");
    }
}

#[test]
fn a_secret_that_takes_no_stand_in_is_masked_with_what_is_made_of_it() {
    let data = r#"{{ if ne (sha1sum .Values.password | trunc 6) (sha1sum "Sesame-1234" | trunc 6) }}{{ fail "wrong" }}{{ end }}
data: {url: "db://{{ .Values.password }}@db", sum: {{ sha256sum .Values.password }} }"#;
    let sandbox = project(&[("templates/a.yaml", &[CONFIG, data].concat())], "values: [{file: v.yaml}]");
    sandbox.write("v.yaml", "password: Sesame-1234");
    sandbox.write(".gitignore", "v.yaml");
    let golden = updated(&sandbox);
    assert!(golden.contains("sum: (secret)\n  url: db://(secret)@db"), "{golden}");
    assert!(sandbox.run(&["test"]).exits(0).contains("stand-in for password"));
}

#[test]
fn a_password_that_reaches_no_secret_is_masked_in_reports() {
    let pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec: {containers: [{name: c, image: c, \
        args: ['--dsn=db://app:{{ .Values.db.password }}@db'], env: [{name: DB_PASSWORD, value: '{{ .Values.db.password }}'}]}]}\n";
    let sandbox = Sandbox::with_chart(&[("templates/a.yaml", pod)]);
    let [old, new] = ["db.password=Old-Pa55w0rd", "db.password=New-Pa55w0rd"];
    sandbox.write("old.yaml", sandbox.run(&["render", "demo", "--set", old]).exits(0));
    sandbox.write("new.yaml", sandbox.run(&["render", "demo", "--set", new]).exits(0));
    let secret = "apiVersion: v1\nkind: Secret\ndata: {p: TmV3LVBhNTV3MHJk}\nmetadata:\n  name: s\n";
    let copy = r#"  annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"stringData":{"p":"Old-Pa55w0rd"}}'}"#;
    sandbox.write("applied.yaml", [secret, copy].concat());
    sandbox.write("secret.yaml", secret);
    let diffs: [&[&str]; 4] = [
        &["diff", "demo", "--old-set", old, "--new-set", new],
        &["diff", "old.yaml", "demo", "--set", new],
        &["diff", "old.yaml", "new.yaml"],
        &["diff", "applied.yaml", "secret.yaml"],
    ];
    for args in diffs {
        let report = sandbox.run(&[args, &["-o", "json"]].concat()).exits(1);
        assert!(!report.contains("Pa55w0rd"), "{args:?}: {report}");
    }
}
