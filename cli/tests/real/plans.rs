//! Our verdict on each release of a plan is what OpenTofu's apply then does on a real server.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use crate::control_plane::ControlPlane;
use crate::programs;
use crate::run::{Ran, Sandbox};

const TEMPLATE: &str = r#"
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }} }
spec:
  replicas: {{ .Values.replicas }}
  selector: {matchLabels: {tier: {{ .Values.tier }} }}
  template:
    metadata: {labels: {tier: {{ .Values.tier }} }}
    spec:
      containers: [{name: app, image: app, args: [{{ quote .Values.login }}]}]
{{- if .Values.persist }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ .Values.claim | default .Release.Name }}
  annotations: { {{ with .Values.policy }}helm.sh/resource-policy: {{ . }}{{ end }} }
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
{{- end }}
"#;

/// What became of a release, or what we say will.
#[derive(Debug, PartialEq)]
enum Fate {
    Applied,
    Fails,
    LosesClaim,
}

impl Fate {
    fn of(fails: bool, loses_claim: bool) -> Fate {
        match (fails, loses_claim) {
            (true, _) => Fate::Fails,
            (false, true) => Fate::LosesClaim,
            (false, false) => Fate::Applied,
        }
    }
}

/// Each release with its attributes before and after.
fn releases() -> Vec<(&'static str, Value, Value, Fate)> {
    let set = |name: &str, value: &str| json!({"set": [{"name": name, "value": value}]});
    let sensitive = |value: &str| json!({"set_sensitive": [{"name": "login", "value": value}]});
    let kept = |name: &str| json!({"name": name, "values": ["{claim: kept, policy: keep}"]});
    let ordered = json!({"values": ["tier: one", "tier: two"], "set": [{"name": "tier", "value": "web"}]});
    let reused = json!({"reuse_values": true, "set": [{"name": "replicas", "value": "2"}]});
    vec![
        ("harmless", json!({}), set("replicas", "2"), Fate::Applied),
        ("ordered", json!({}), ordered, Fate::Applied),
        ("reused", set("tier", "db"), reused, Fate::Applied),
        ("emptied", set("tier", "db"), json!({}), Fate::Applied),
        ("reset", set("tier", "db"), json!({"reset_values": true}), Fate::Fails),
        ("blocked", json!({}), set("tier", "db"), Fate::Fails),
        ("rejected", Value::Null, set("replicas", "-1"), Fate::Fails),
        ("unclaimed", json!({}), set("persist", "false"), Fate::LosesClaim),
        ("moved", json!({}), json!({"namespace": "other", "create_namespace": true}), Fate::LosesClaim),
        ("kept", kept("kept"), kept("renamed"), Fate::Fails),
        ("destroyed", json!({}), Value::Null, Fate::LosesClaim),
        ("spared", set("policy", "delete"), Value::Null, Fate::Applied),
        ("unknown", json!({}), set("replicas", "${terraform_data.later.output}"), Fate::Applied),
        ("sensitive", sensitive("CANARY-one"), sensitive("CANARY-two"), Fate::Applied),
    ]
}

fn configuration(plane: &ControlPlane, is_later: bool) -> String {
    let mut resources = Map::new();
    for (name, before, after, _) in releases() {
        let Value::Object(own) = (if is_later { after } else { before }) else { continue };
        let mut release = json!({"name": name, "chart": "./demo", "wait": false});
        release.as_object_mut().unwrap().extend(own);
        resources.insert(name.into(), release);
    }
    let configuration = json!({
        "terraform": {"required_providers": {"helm": {"source": "registry.terraform.io/hashicorp/helm"}}},
        "provider": {"helm": {"kubernetes": {"config_path": plane.kubeconfig()}}},
        "resource": {"helm_release": resources, "terraform_data": {"later": {"input": if is_later { "3" } else { "1" }}}},
    });
    configuration.to_string()
}

/// The UIDs of the claims that are not being deleted, by name.
fn claims(plane: &ControlPlane) -> BTreeSet<(String, String)> {
    let listed = plane.kubectl(&["get", "pvc", "--output=json"], "").exits(0);
    let listed: Value = serde_json::from_str(&listed).unwrap();
    let all = listed["items"].as_array().unwrap().iter().map(|claim| &claim["metadata"]);
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    all.filter(|it| it["deletionTimestamp"].is_null())
        .map(|it| (text(&it["name"]), text(&it["uid"])))
        .collect()
}

#[test]
fn the_verdict_on_a_plan_is_what_its_apply_does() {
    let plane = ControlPlane::start("1.34");
    let defaults = "{replicas: 1, tier: web, persist: true, login: none, claim: '', policy: ''}";
    let sandbox = Sandbox::with_chart(&[("templates/all.yaml", TEMPLATE), ("values.yaml", defaults)]);
    let tofu = |words: &str| -> Ran { programs::tofu(&sandbox, &words.split(' ').collect::<Vec<_>>()) };
    sandbox.write("main.tf.json", configuration(&plane, false));
    tofu("init -no-color").exits(0);
    tofu("apply -auto-approve -no-color").exits(0);
    let claims_before = claims(&plane);

    sandbox.write("main.tf.json", configuration(&plane, true));
    tofu("plan -out=plan -no-color").exits(0);
    sandbox.run(&["diff", "--plan", "plan"]).fails(2, "terraform show -json plan");
    sandbox.run(&["diff", "--plan", "terraform.tfstate"]).fails(2, "this is a state");
    sandbox.write("plan.json", tofu("show -json plan").exits(0));
    assert!(sandbox.read("plan.json").contains("CANARY-two"));
    let said = sandbox.run(&["diff", "--plan", "plan.json", "--cluster", "1.34", "-o", "json"]).exits(1);
    assert!(!said.contains("CANARY") && said.contains("spec.replicas is known after apply"), "{said}");
    let report: Value = serde_json::from_str(&said).unwrap();

    let errors = tofu("apply -no-color plan").err;
    let lost: Vec<String> = claims_before.difference(&claims(&plane)).map(|(name, _)| name.clone()).collect();
    for (name, _, _, expected) in releases() {
        let address = format!("helm_release.{name}");
        let real =
            Fate::of(errors.contains(&format!("with {address},")), lost.iter().any(|claim| claim == name));
        let findings = report["findings"].as_array().unwrap().iter().filter(|it| it["release"] == *address);
        let types: Vec<&str> = findings.map(|it| it["type"].as_str().unwrap()).collect();
        let foreseen =
            Fate::of(types.contains(&"blocked") || types.contains(&"rejected"), types.contains(&"data-loss"));
        assert_eq!(real, expected, "{name}: {errors}");
        assert_eq!(foreseen, real, "{name}: {said}");
    }
}
