use chartproof::Limits;
use chartproof::internal::EntryMethods;
use chartproof::project::Project;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::repository::*;
use crate::api_server::ApiServer;
use crate::run::Sandbox;

#[test]
fn init_finds_the_roots_and_not_what_they_lead_to() {
    let sandbox = repository("");
    std::fs::remove_file(sandbox.path().join("chartproof.yaml")).unwrap();
    for name in ["eu", "us"] {
        sandbox.write(&format!("clusters/{name}/a.yaml"), kustomization("all", "./all", ""));
    }
    sandbox.write("all/a.yaml", kustomization("apps", "./apps", ""));
    sandbox.write("apps/a.yaml", helm_release("shop", ""));
    let local = |name, path| application(name, &format!("source: {{repoURL: '{REMOTE}', path: {path}}}"));
    sandbox.write("root.yaml", local("root", "children"));
    sandbox.write("children/a.yaml", local("cart", "probe"));
    assert!(sandbox.run(&["init"]).exits(0).contains("releases: 3."));
    let written = chartproof_gocompat::yaml::read(sandbox.read("chartproof.yaml").as_bytes()).unwrap();
    let written = serde_json::to_value(written).unwrap();
    let from = json!([{"flux": "clusters/eu", "environment": "eu"}, {"flux": "clusters/us", "environment": "us"}, {"argocd": "root.yaml"}]);
    assert_eq!(written["from"], from);
    let mut whole = written.clone();
    whole["version"] = 1.into();
    assert!(jsonschema::is_valid(&serde_json::from_str(Project::SCHEMA).unwrap(), &whole));
}

#[test]
fn a_sweep_of_a_project_starts_at_each_charts_kube_version() {
    let sandbox = repository("releases: [{name: a, chart: ./probe}]");
    edit(&sandbox, "probe/Chart.yaml", "name:", "kubeVersion: '>=1.23.0-0'\nname:");
    sandbox.write(
        "probe/templates/old.yaml",
        "apiVersion: policy/v1beta1\nkind: PodDisruptionBudget\nmetadata: {name: a}\n",
    );
    for chart in [&[][..], &["probe"]] {
        let sweep = |more: &[&str]| {
            let report =
                sandbox.run(&[&["sweep", "--to", "1.26", "-o", "json"], chart, more].concat()).exits(1);
            let report: Value = serde_json::from_str(&report).unwrap();
            Value::from_iter(report["findings"].as_array().unwrap().iter().map(|it| it["type"].clone()))
        };
        assert_eq!(sweep(&[]), json!(["unserved"]));
        assert!(sweep(&["--from", "1.22"]).as_array().unwrap().contains(&json!("render-failed")));
    }
}

#[test]
fn each_environment_is_asked_in_its_own_context() {
    let servers = [ApiServer::start(|_| None), ApiServer::start(|_| None)];
    let entry = |name: &str| {
        format!("{{flux: {name}, environment: {name}, kubeContext: {name}, cluster: {name}.json}}")
    };
    let sandbox = repository(&format!("from: [{}, {}]", entry("eu"), entry("us")));
    let mut config = json!({"apiVersion": "v1", "kind": "Config", "clusters": [], "contexts": [], "users": [{"name": "me", "user": {}}]});
    for (name, server) in ["eu", "us"].into_iter().zip(&servers) {
        let own =
            serde_json::to_value(chartproof_gocompat::yaml::read(server.kubeconfig().as_bytes()).unwrap())
                .unwrap();
        config["clusters"]
            .as_array_mut()
            .unwrap()
            .push(json!({"name": name, "cluster": own["clusters"][0]["cluster"]}));
        config["contexts"]
            .as_array_mut()
            .unwrap()
            .push(json!({"name": name, "context": {"cluster": name, "user": "me"}}));
        sandbox
            .write(&format!("{name}/a.yaml"), helm_release("shop", &format!("values: {{wanted: {name}}}")));
    }
    sandbox.write(".kube/config", config.to_string());
    sandbox
        .write("probe/templates/lookup.yaml", "{{ $_ := lookup \"v1\" \"Secret\" \"web\" .Values.wanted }}");
    assert_eq!(sandbox.run(&["cluster", "snapshot"]).exits(0), "wrote eu.json\nwrote us.json\n");
    let asked = |name: &str| {
        servers.each_ref().map(|server| server.count(&format!("/api/v1/namespaces/web/secrets/{name}")) > 0)
    };
    assert_eq!([asked("eu"), asked("us")], [[true, false], [false, true]]);
    sandbox.run(&["validate", "--only", "shop"]).exits(0);

    edit(&sandbox, "chartproof.yaml", "kubeContext: us", "kubeContext: eu");
    sandbox.run(&["drift"]).fails(2, "a `kubeContext` of its own");
    sandbox.run(&["cluster", "snapshot"]).fails(1, "a `kubeContext` of its own");
}

/// `data` with the scalar, list or map that `choice` picks replaced.
fn damaged(data: &mut Value, choice: &mut usize, replacement: &Value) {
    *choice = choice.wrapping_sub(1);
    match data {
        _ if *choice == 0 => *data = replacement.clone(),
        Value::Array(items) => items.iter_mut().for_each(|item| damaged(item, choice, replacement)),
        Value::Object(map) => map.values_mut().for_each(|value| damaged(value, choice, replacement)),
        _ => {}
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    /// Short of another kind, no damage to an object makes its release vanish without a word.
    #[test]
    fn a_damaged_object_is_a_release_or_a_fault_with_a_place(
        is_flux in any::<bool>(),
        mut choice in 1..24_usize,
        replacement in prop_oneof![
            Just(json!(null)), Just(json!([])), Just(json!([[1]])), Just(json!({})), Just(json!(7)), Just(json!(true)),
            r"[a$*{}/\[\]é@:=,]{0,6}".prop_map(Value::from),
        ],
    ) {
        let (sandbox, tool) = (Sandbox::new(), if is_flux { "flux" } else { "argocd" });
        let text = match is_flux {
            true => helm_release("shop", "values: {a: 1}\n  releaseName: a\n  install: {crds: Skip}\n  valuesFrom: [{kind: Secret, name: s, targetPath: a.b}]"),
            false => application("shop", &format!(
                "sources: [{{repoURL: '{REMOTE}', path: probe, helm: {{valueFiles: [Chart.yaml], parameters: [{{name: a, value: b}}]}}}}]\n  \
                 ignoreDifferences: [{{kind: Secret, jqPathExpressions: [.a]}}]"
            )),
        };
        let mut object = serde_json::to_value(chartproof_gocompat::yaml::read(text.as_bytes()).unwrap()).unwrap();
        damaged(&mut object["spec"], &mut choice, &replacement);
        write_probe(&sandbox, "probe", "probe", "1.0.0");
        sandbox.write("apps/a.yaml", object.to_string());
        sandbox.write("chartproof.yaml", format!("version: 1\nfrom: [{{{tool}: apps}}]\nmirrors: {{'{REMOTE}': .}}"));
        let project = Project::open(sandbox.path().join("chartproof.yaml"), &Limits::default()).unwrap();
        prop_assert_eq!(project.entries().len(), 1, "{}", object);
        let places = project.entries()[0].fault().map(|fault| fault.locations());
        prop_assert!(places.is_none_or(|places| places.iter().any(|at| at.file.ends_with("a.yaml") && at.line.is_some())));
    }
}
