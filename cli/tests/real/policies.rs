//! Our verdict under a cluster's own rules, beside what a real server and its controllers do.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::control_plane::ControlPlane;
use crate::run::Sandbox;

const CASES: &str = include_str!("policies.yaml");

/// Objects as `NAMESPACE/NAME`.
type Names = BTreeSet<String>;

fn text<'a>(value: &'a Value, pointer: &str) -> &'a str {
    value.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}

fn name_of(object: &Value) -> String {
    format!("{}/{}", text(object, "/namespace"), text(object, "/name"))
}

fn listed(plane: &ControlPlane, resource: &str) -> Vec<Value> {
    let list = plane.kubectl(&["get", resource, "--all-namespaces", "--output=json"], "").exits(0);
    serde_json::from_str::<Value>(&list).unwrap()["items"].as_array().unwrap().clone()
}

fn wait_until(what: &str, is_so: impl Fn() -> bool) {
    let started = Instant::now();
    while !is_so() {
        assert!(started.elapsed() < Duration::from_secs(120), "{what} did not happen");
        std::thread::sleep(Duration::from_millis(300));
    }
}

/// The server learns of each rule a little after it was created.
fn install_rules(plane: &ControlPlane, rules: &str) {
    plane.kubectl(&["create", "--filename=-"], rules).exits(0);
    wait_until("counting the quotas", || {
        listed(plane, "quota").iter().all(|it| it["status"]["used"].is_object())
    });
    wait_until("creating the accounts", || listed(plane, "sa").len() >= listed(plane, "namespaces").len());
    let is_denied = |namespace, words: &[&str]| {
        let args = [&["create", "--dry-run=server", "--namespace", namespace], words].concat();
        plane.kubectl(&args, "").err.contains("denied request")
    };
    wait_until("loading the policies", || is_denied("failing", &["configmap", "a-key"]));
    wait_until("loading the parameters", || {
        !is_denied("replicas", &["deployment", "a", "--image=a"])
            && is_denied("replicas", &["deployment", "a", "--image=a", "--replicas=3"])
    });
}

/// What the server holds, less each Deployment whose ReplicaSet was refused its pods.
fn running(plane: &ControlPlane) -> Names {
    let has_failed = |set: &Value| text(set, "/status/conditions/0/reason") == "FailedCreate";
    wait_until("trying each Deployment", || {
        let sets = listed(plane, "replicasets");
        sets.len() == listed(plane, "deployments").len()
            && sets.iter().all(|set| has_failed(set) || set["status"]["replicas"] != 0)
    });
    let held = listed(plane, "pods,deployments,configmaps,pvc");
    let mut names: Names = held.iter().map(|object| name_of(&object["metadata"])).collect();
    for set in listed(plane, "replicasets").iter().filter(|set| has_failed(set)) {
        let owner = text(set, "/metadata/ownerReferences/0/name");
        names.remove(&format!("{}/{owner}", text(set, "/metadata/namespace")));
    }
    names
}

#[test]
fn what_the_cluster_s_rules_refuse_is_found_from_files_from_the_cluster_and_from_its_snapshot() {
    let is_judged = |document: &&str| document.contains("{name: ok-") || document.contains("{name: no-");
    let (judged, rules): (Vec<&str>, Vec<&str>) = CASES.split("\n---\n").partition(is_judged);
    let sandbox = Sandbox::new();
    sandbox.write("rules.yaml", rules.join("\n---\n"));
    sandbox.write("judged.yaml", judged.join("\n---\n"));
    let name = |document: &&str| {
        let after = |key| document.split_once(key).unwrap().1.split([',', '}']).next().unwrap();
        format!("{}/{}", after("namespace: "), after("{name: "))
    };
    let all: Names = judged.iter().map(name).collect();
    let expected: Names = all.iter().filter(|name| name.contains("/no-")).cloned().collect();

    let plane = ControlPlane::with_controllers("1.34");
    install_rules(&plane, &sandbox.read("rules.yaml"));
    plane.chartproof(&sandbox, &["cluster", "snapshot", "-o", "cluster.yaml"]).exits(0);
    for source in [&["1.34", "rules.yaml"][..], &["live"], &["cluster.yaml"]] {
        let args = [&["validate", "-o", "json", "--cluster"], source, &["judged.yaml"]].concat();
        let report: Value = serde_json::from_str(&plane.chartproof(&sandbox, &args).exits(1)).unwrap();
        let found: Names =
            report["findings"].as_array().unwrap().iter().map(|it| name_of(&it["resource"])).collect();
        assert_eq!(found, expected, "{source:?}");
    }

    let refusals = plane.kubectl(&["create", "--filename=-"], &sandbox.read("judged.yaml")).err;
    assert_eq!(&all - &running(&plane), expected, "{refusals}");
}
