//! `diff`, and what the mocks for Pulumi ask.

use serde_json::{Value, json};

use super::Session;
use crate::run::{Sandbox, testchart};

const WORKLOAD: &str = "apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }} }
spec:
  replicas: {{ .Values.replicas | default 1 }}
  selector: {matchLabels: {app: {{ .Values.app | default \"a\" | quote }} }}
  template:
    metadata: {labels: {app: {{ .Values.app | default \"a\" | quote }} }}
    spec: {containers: [{name: a, image: a}]}
";

fn session() -> (Sandbox, Session) {
    let sandbox = Sandbox::new();
    sandbox.write("demo/Chart.yaml", "{apiVersion: v2, name: demo, version: 1.0.0}");
    sandbox.write("demo/templates/a.yaml", WORKLOAD);
    let session = Session::start(&sandbox, &[]);
    (sandbox, session)
}

fn types(report: &Value) -> Vec<&str> {
    let findings = report["findings"].as_array().unwrap_or_else(|| panic!("no report: {report}"));
    findings.iter().map(|finding| finding["type"].as_str().unwrap()).collect()
}

#[test]
fn diff_judges_the_upgrade_from_one_release_to_another() {
    let (_sandbox, mut session) = session();
    let release =
        |values| json!({"name": "a", "chart": "./demo", "cluster": "1.34", "values": [{"inline": values}]});
    let old = release(json!({}));
    let mut diff = |new: &Value| session.ask("diff", json!({"old": old, "new": new}))["result"].take();
    assert_eq!(types(&diff(&old)), [""; 0]);
    assert!(types(&diff(&release(json!({"app": "b"})))).contains(&"blocked"));
    let mut scaled = release(json!({"replicas": 2}));
    assert_eq!(types(&diff(&scaled)), ["changed"]);
    scaled["ignore"] = json!(["Deployment:spec.replicas"]);
    assert_eq!(types(&diff(&scaled)), [""; 0]);

    for params in [json!({"old": old}), json!({"old": old, "new": old, "cluster": "1.30"})] {
        assert_eq!(session.ask("diff", params)["error"]["kind"], "request");
    }
}

#[test]
fn a_pulumi_chart_fails_with_the_fix_in_its_sdks_words() {
    let (_sandbox, mut session) = session();
    let inputs = json!({"release_name": "shop", "path": testchart("lost-ingress")});
    let mut params = json!({"type": "kubernetes:helm.sh/v3:Chart", "name": "shop", "inputs": inputs});
    for (sdk, fix) in [("python", "api_versions=[\"networking"), ("node", "apiVersions: [\"networking")] {
        params["sdk"] = sdk.into();
        let result = session.ask("pulumi.check", params.clone())["result"].take();
        assert_eq!((&result["passed"], types(&result["report"])), (&json!(false), vec!["missing"]));
        assert!(result["text"].as_str().unwrap().contains(fix), "{result}");
    }
    params["inputs"]["api_versions"] = json!(["networking.k8s.io/v1/Ingress"]);
    assert_eq!(session.ask("pulumi.check", params)["result"]["passed"], true);
}

#[test]
fn a_pulumi_resource_is_read_with_its_assets_secrets_and_name() {
    let (sandbox, mut session) = session();
    sandbox.write("many.yaml", "replicas: many");
    sandbox.write("word.txt", "not a label");
    let signature = "4dabf18193072939515e22adb298388d";
    let file = |path| json!({signature: "c44067f5952c0a294b673a41bacd8c17", "path": path});
    let secret = |value| json!({signature: "1b47061264138c4ac30d75fd1eb44270", "value": value});
    let mut check = |kind: &str, name: &str, mut inputs: Value| {
        inputs["chart"] = "./demo".into();
        let params = json!({"type": format!("kubernetes:helm.sh/{kind}"), "name": name, "inputs": inputs});
        session.ask("pulumi.check", params)
    };
    for kind in ["v3:Release", "v4:Chart"] {
        for (passes, inputs) in [
            (true, json!({})),
            (false, json!({"valueYamlFiles": [file("many.yaml")]})),
            (true, json!({"valueYamlFiles": [file("many.yaml")], "values": {"replicas": 2}})),
            (false, json!({"values": {"app": file("word.txt")}})),
            (false, json!({"values": secret(json!({"app": "open sesame"}))})),
            (false, json!({"postRenderer": {"command": "sed", "args": ["s/replicas: 1/replicas: x/"]}})),
        ] {
            let answer = check(kind, "a", inputs.clone());
            assert_eq!(answer["result"]["passed"], passes, "{kind} {inputs}: {answer}");
            assert!(!answer.to_string().contains("sesame"), "{answer}");
        }
    }
    // The provider lengthens the name of a Release, unless the program gives one.
    let long = "a".repeat(50);
    assert_ne!(check("v3:Release", &long, json!({}))["result"]["passed"], true);
    assert_eq!(check("v3:Release", &long, json!({"name": "a"}))["result"]["passed"], true);
}
