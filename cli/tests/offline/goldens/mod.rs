//! `test`: goldens, their placeholders, and stored results.

mod files;
mod hiding;
mod outside;
mod planted;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use crate::run::{Sandbox, testchart};

const CONFIG: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n";

fn project(templates: &[(&str, &str)], release: &str) -> Sandbox {
    let sandbox = Sandbox::with_chart(templates);
    set_release(&sandbox, release);
    sandbox
}

fn set_release(sandbox: &Sandbox, keys: &str) {
    sandbox.write(
        "chartproof.yaml",
        format!("version: 1\ndefaults: {{name: shop, chart: ./demo}}\nreleases: [{{{keys}}}]"),
    );
}

fn updated(sandbox: &Sandbox) -> String {
    sandbox.run(&["test", "--update"]).exits(0);
    sandbox.read("golden/shop.yaml")
}

#[test]
fn a_render_that_loses_the_ingress_fails_and_names_it() {
    let chart = format!("chart: '{}', cluster: 1.34", testchart("lost-ingress"));
    let sandbox = project(&[], &chart);
    assert!(sandbox.run(&["test"]).exits(1).contains("there is no golden/shop.yaml"));
    assert!(updated(&sandbox).contains("apiVersion: networking.k8s.io/v1\nkind: Ingress"));
    sandbox.run(&["test"]).exits(0);

    set_release(&sandbox, &format!("{chart}, as: chart"));
    let report: Value = serde_json::from_str(&sandbox.run(&["test", "-o", "json"]).exits(1)).unwrap();
    let first = &report["findings"][0];
    assert_eq!((&first["type"], &first["resource"]["kind"]), (&json!("missing"), &json!("Ingress")));
}

#[test]
fn generated_values_become_placeholders() {
    let template = r#"{{- $ca := genCA "ca" 1 }}{{ $password := randAlphaNum 20 }}
apiVersion: v1
kind: Secret
metadata:
  name: job-{{ randAlpha 5 | lower }}
  annotations: {sum: {{ sha256sum $password }}, day: "{{ now | date "2006" }}", url: "db://app:{{ $password }}@db"}
data: {key: {{ b64enc $ca.Key }}, password: {{ b64enc $password }}, fixed: {{ print "a=" .Values.fixed | b64enc }} }
---
kind: Issuer
spec: {{ toJson $ca.Cert }}
"#;
    let sandbox = project(&[("templates/a.yaml", template)], "values: [{set: {fixed: hunter2}}]");
    let golden = updated(&sandbox);
    for line in [
        "name: job-(lower (randAlpha 5))",
        "sum: (sha256sum (randAlphaNum 20))",
        "day: (date \"2006\" (now))",
        "url: db://app:(randAlphaNum 20)@db",
        "password: (randAlphaNum 20)",
        "key: (genCA \"ca\" 1).Key",
        "-----BEGIN CERTIFICATE-----\n  (genCA \"ca\" 1).Cert\n  -----END",
    ] {
        assert!(golden.contains(line), "{line:?} is not in:\n{golden}");
    }
    assert!(!golden.contains("hunter2") && !golden.contains(&BASE64_STANDARD.encode("hunter2")), "{golden}");
    sandbox.run(&["test", "--no-cache", "--jobs", "3"]).exits(0);

    set_release(&sandbox, "values: [{set: {fixed: hunter3}}]");
    assert!(sandbox.run(&["test"]).exits(1).contains("data.fixed"));
}

fn write_snapshot(sandbox: &Sandbox, token: &str) {
    sandbox.run(&["cluster", "snapshot", "--cluster", "1.34", "-o", "prod.json"]).exits(0);
    let mut snapshot: Value = serde_json::from_str(&sandbox.read("prod.json")).unwrap();
    let object = |kind, data| json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": "app", "namespace": "default"}, "data": data});
    snapshot["objects"] = json!([
        object("Secret", json!({"token": BASE64_STANDARD.encode(token)})),
        object("ConfigMap", json!({"values.yaml": "colour: teal"})),
    ]);
    sandbox.write("prod.json", snapshot.to_string());
}

#[test]
fn a_value_from_a_secret_is_masked_wherever_it_ends_up() {
    let data = r#"data: {plain: "t={{ .Values.token }};", sum: {{ sha1sum .Values.token }}, upper: {{ upper .Values.token }}, colour: {{ .Values.colour }} }"#;
    let values = "[{configMap: {name: app}}, {secret: {name: app, key: token, to: token}}, {secret: {name: app, key: none, optional: true}}]";
    let sandbox = project(
        &[("templates/a.yaml", &[CONFIG, data].concat())],
        &format!("cluster: prod.json, values: {values}"),
    );
    write_snapshot(&sandbox, "tok-first-secret");
    let golden = updated(&sandbox);
    assert!(
        golden.contains("colour: teal\n  plain: t=(secret token);\n  sum: (sha1sum (secret token))\n  upper: (upper (secret token))\n"),
        "{golden}"
    );
    assert!(sandbox.run(&["render"]).exits(0).contains("t=tok-first-secret;"));
    let shown = sandbox.run(&["values", "--explain", "token"]).exits(0);
    assert!(shown.contains("(secret)\n# token is set by key token of Secret default/app"), "{shown}");

    write_snapshot(&sandbox, "rotated9");
    sandbox.run(&["test"]).exits(0);
    set_release(&sandbox, &format!("cluster: 1.34, values: {values}"));
    sandbox.run(&["render"]).fails(1, "the cluster has no such object");
}

#[test]
fn a_version_bump_can_leave_goldens_alone() {
    let labels = "  labels: {helm.sh/chart: 'demo-{{ .Chart.Version }}', app: demo}\n  \
        annotations: {checksum/config: '{{ sha256sum .Chart.Version }}'}\n";
    for (option, code) in [(false, 1), (true, 0)] {
        let sandbox = project(
            &[("templates/a.yaml", &[CONFIG, labels].concat())],
            &format!("ignoreChartVersion: {option}"),
        );
        assert!(updated(&sandbox).contains("app: demo"));
        sandbox.write("demo/Chart.yaml", "apiVersion: v2\nname: demo\nversion: 0.2.0\n");
        assert_eq!(sandbox.run(&["test"]).exits(code).contains("`ignoreChartVersion: true`"), !option);
    }
}

#[test]
fn update_removes_stale_goldens_and_no_other_file() {
    let sandbox = project(&[("templates/a.yaml", CONFIG)], "");
    let golden = updated(&sandbox);
    sandbox.write("golden/shop.yaml", format!("\u{feff}{}", golden.replace('\n', "\r\n")));
    sandbox.run(&["test"]).exits(0);

    sandbox.write("golden/notes.yaml", "mine: true\n");
    set_release(&sandbox, "chart: ./nowhere, name: cart");
    sandbox.run(&["test", "--update"]).exits(2);
    assert!(sandbox.path().join("golden/shop.yaml").exists());
    set_release(&sandbox, "namespace: web, as: [chart, argocd], cluster: [1.30, 1.34]");
    assert!(sandbox.run(&["test", "--update"]).exits(0).contains("removed golden/shop.yaml"));
    assert_eq!(
        sandbox.read("golden/web/shop@1.30+argocd.yaml").split_once("---").unwrap().1,
        golden.split_once("---").unwrap().1
    );
    assert_eq!(sandbox.read("golden/notes.yaml"), "mine: true\n");
}

#[test]
fn an_unchanged_release_is_not_checked_again() {
    let sandbox = project(
        &[("templates/a.yaml", &[CONFIG, "data: {a: {{ .Values.a }} }"].concat())],
        "values: [{file: v.yaml}]",
    );
    sandbox.write("v.yaml", "a: rendered-text");
    updated(&sandbox);
    let why = |args: &[&str]| sandbox.run(&[args, &["--verbose"]].concat()).err;
    for command in ["test", "compare"] {
        assert!(why(&[command]).ends_with("ran: no result is stored\n"));
        assert!(why(&[command]).ends_with("reused the stored result\n"));
        assert!(why(&[command, "--no-cache"]).ends_with("ran: stored results are off\n"));
    }
    let results = std::path::Path::new(sandbox.run(&["cache", "dir"]).exits(0).trim()).join("results");
    for file in results.read_dir().unwrap() {
        assert!(!std::fs::read_to_string(file.unwrap().path()).unwrap().contains("rendered-text"));
    }
    sandbox.write("v.yaml", "a: other");
    assert_eq!(why(&["test"]), "shop: ran: changed: values\n");
}

#[test]
fn stored_results_never_change_an_answer() {
    let template = |letter: char| {
        let data = "data: {v: '{{ .Values.v }}', kube: '{{ .Capabilities.KubeVersion.Minor }}', r: {{ randAlpha 9 }}, ";
        format!("{CONFIG}{data} t: {letter}{{{{ .Capabilities.APIVersions.Has \"apps/v1/Deployment\" }}}} }}")
    };
    let sandbox = project(
        &[("templates/a.yaml", &template('a'))],
        "cluster: 1.30, as: template, values: [{file: v.yaml}]",
    );
    sandbox.write("v.yaml", "v: a");
    let golden = updated(&sandbox);
    let overwrite_keeping_mtime = |name: &str, text: &str| {
        let path = sandbox.path().join(name);
        let modified = path.metadata().unwrap().modified().unwrap();
        sandbox.write(name, text);
        std::fs::File::options().write(true).open(path).unwrap().set_modified(modified).unwrap();
    };
    let (mut state, mut cluster, mut mode, mut reused) = (0x5eed_u64, "1.30", "template", 0);
    for step in 0..40 {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        let pick = (state >> 40) as usize % 2;
        match (state >> 50) % 5 {
            0 => overwrite_keeping_mtime("demo/templates/a.yaml", &template(['a', 'b'][pick])),
            1 => overwrite_keeping_mtime("v.yaml", ["v: a", "v: b"][pick]),
            2 => overwrite_keeping_mtime("golden/shop.yaml", &golden.replace("v: a", ["v: a", "v: b"][pick])),
            3 => cluster = ["1.30", "1.34"][pick],
            _ => mode = ["template", "argocd"][pick],
        }
        set_release(&sandbox, &format!("cluster: {cluster}, as: {mode}, values: [{{file: v.yaml}}]"));
        for command in ["test", "compare"] {
            let (stored, fresh) =
                (sandbox.run(&[command, "-vo", "json"]), sandbox.run(&[command, "-o", "json", "--no-cache"]));
            assert_eq!((stored.code, &stored.out), (fresh.code, &fresh.out), "step {step}");
            assert!(stored.code < 2, "{stored:?}");
            reused += usize::from(stored.err.contains("reused"));
        }
    }
    assert!((20..70).contains(&reused), "{reused} of 80 results were reused");
}

#[test]
fn a_stored_result_notices_every_key_of_a_release() {
    let template = "{{ $c := .Capabilities }}apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {a: '{{ .Values.a }} \
        {{ $c.KubeVersion }} {{ $c.APIVersions.Has \"a.example/v1\" }} {{ .Release.IsUpgrade }}'}\n";
    let sandbox = project(&[("templates/a.yaml", template)], "");
    let crd = |version: &str| {
        format!(
            "{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {{name: as.a.example}}, spec: {{group: a.example, \
         scope: Namespaced, names: {{kind: A, plural: as}}, versions: [{{name: {version}, served: true}}]}}}}"
        )
    };
    sandbox.write("crds/a.yaml", crd("v1"));
    sandbox.write("other/Chart.yaml", "{apiVersion: v2, name: demo, version: 0.2.0}");
    sandbox.write("one.yaml", "a: b");
    #[rustfmt::skip]
    let settings = [
        ("name", "cart"), ("namespace", "web"), ("environment", "prod"), ("scenarios", "one.yaml"), ("chart", "./other"),
        ("path", "./other"), ("cluster", "'1.30'"), ("withApi", "a.example/v1"), ("withCrds", "crds"), ("as", "chart"),
        ("helm", "3"), ("values", "[{set: {a: c}}]"), ("apiVersions", "a.example/v1"), ("kubeVersion", "'1.30'"),
        ("includeCrds", "true"), ("skipCrds", "true"), ("skipTests", "true"), ("noHooks", "true"), ("isUpgrade", "true"),
        ("skipSchemaValidation", "true"), ("ignore", "Job"), ("ignoreChartVersion", "true"), ("secretValues", "b"),
        ("publicValues", "b"),
    ];
    // These only choose which chart is fetched, and the chart's bytes are noticed.
    let fetching = ["repo", "version", "devel", "plainHttp", "caFile"];
    // This one only chooses a live cluster, whose results are never stored.
    let fetching = [&fetching[..], &["kubeContext"]].concat();
    // Only `diff --base` reads this one, and it stores nothing.
    let fetching = [&fetching[..], &["acceptUnchecked"]].concat();
    let schema: Value = serde_json::from_str(&sandbox.run(&["init", "--schema"]).exits(0)).unwrap();
    for key in schema["definitions"]["release"]["properties"].as_object().unwrap().keys() {
        assert!(
            fetching.contains(&&**key) || settings.iter().any(|(known, _)| known == key),
            "{key} is not tried"
        );
    }
    let is_reused = || sandbox.run(&["compare", "--verbose"]).err.contains("reused");
    set_release(&sandbox, "");
    assert!(!is_reused() && is_reused());
    for (key, value) in settings {
        set_release(
            &sandbox,
            &format!("{key}: {value}{}", if key.starts_with("with") { ", cluster: '1.37'" } else { "" }),
        );
        assert!(!is_reused() && is_reused(), "{key}");
    }
    set_release(&sandbox, "withCrds: crds, cluster: '1.37'");
    sandbox.write("crds/a.yaml", crd("v2"));
    assert!(!is_reused());
}
