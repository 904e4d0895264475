//! What Argo CD, Flux, kustomize and Terraform do with a chart, and which Helm each of them ships.

use serde_json::Value;

use crate::comparing::findings;
use crate::run::Sandbox;

const NONE: [&str; 0] = [];

fn config_map(name: &str, annotations: &str, data: &str) -> String {
    format!(
        "---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n  annotations: {{{annotations}}}\ndata:\n  {data}\n"
    )
}

fn chart(documents: &[String]) -> Sandbox {
    Sandbox::with_chart(&[("templates/all.yaml", &documents.concat())])
}

fn run(sandbox: &Sandbox, line: &str) -> String {
    sandbox.run(&line.split(' ').collect::<Vec<_>>()).exits(0)
}

/// The findings of `compare --as FLAGS`, each of which must have a cause with a line, and the report.
fn compare(sandbox: &Sandbox, flags: &str) -> (Vec<String>, Value) {
    let json = run(sandbox, &format!("compare r demo --cluster 1.34 --fail-on none -o json --as {flags}"));
    let report: Value = serde_json::from_str(&json).unwrap();
    for finding in report["findings"].as_array().unwrap().iter().filter(|it| it["type"] != "render-failed") {
        let cause = &finding["causes"][0];
        assert!(cause["line"].is_u64() || cause["kind"] == "value" || cause["kind"] == "crds", "{finding}");
    }
    (findings(&json), report)
}

fn note<'a>(report: &'a Value, topic: &str) -> &'a Value {
    let found = report["notes"].as_array().unwrap().iter().find(|note| note["topic"] == topic);
    found.unwrap_or_else(|| panic!("there is no note on {topic} in {report:#}"))
}

#[test]
fn argo_cd_runs_install_and_upgrade_hooks_on_every_sync() {
    let hooks = [("early", "pre-upgrade"), ("once", "post-install"), ("both", "'pre-install,pre-upgrade'")];
    let sandbox =
        chart(&hooks.map(|(name, events)| config_map(name, &format!("helm.sh/hook: {events}"), "a: b")));
    let (found, report) = compare(&sandbox, "argocd,flux");
    assert_eq!(found, ["extra argocd ConfigMap early"]);
    assert_eq!(note(&report, "sync-hooks")["resources"][0]["name"], "once");
}

#[test]
fn argo_cds_own_annotation_outranks_helms() {
    let sandbox = chart(&[
        config_map("skipped", "argocd.argoproj.io/hook: Skip", "a: b"),
        config_map("skipped-hook", "helm.sh/hook: pre-install, argocd.argoproj.io/hook: Skip", "a: b"),
        config_map("on-failure", "argocd.argoproj.io/hook: SyncFail", "a: b"),
        config_map("probe", "helm.sh/hook: test, argocd.argoproj.io/hook: PostSync", "a: b"),
        config_map("unknown", "helm.sh/hook: pre-install, argocd.argoproj.io/hook: Whenever", "a: b"),
    ]);
    let (found, report) = compare(&sandbox, "argocd");
    let missing =
        ["on-failure", "skipped", "skipped-hook"].map(|name| format!("missing argocd ConfigMap {name}"));
    assert_eq!(found, [&missing[..], &["extra argocd ConfigMap probe".into()]].concat());
    assert!(!report["notes"].to_string().contains("ignoreDifferences"), "{report:#}");
    assert!(!run(&sandbox, "render r demo --as argocd --cluster 1.34").contains("skipped"));
}

#[test]
fn a_random_value_is_unstable_where_the_tool_renders_all_the_time() {
    let secret =
        "apiVersion: v1\nkind: Secret\nmetadata: {name: token}\nstringData:\n  key: {{ randAlpha 12 }}\n";
    let sandbox = chart(&[secret.into()]);
    let (found, report) = compare(&sandbox, "all");
    let modes = ["chart", "chart-live", "chart-v4", "argocd", "terraform"];
    assert_eq!(found, modes.map(|mode| format!("unstable {mode} Secret token")));
    assert_eq!(report["findings"][0]["causes"][0]["line"], 5);
    assert_eq!(note(&report, "made-anew")["sides"], serde_json::json!(["template", "kustomize"]));
    assert!(note(&compare(&sandbox, "argocd").1, "way-out").to_string().contains("ignoreDifferences"));

    let names = chart(&[
        config_map("'plain-{{ randNumeric 9 }}'", "", "a: b"),
        config_map("'hook-{{ randNumeric 9 }}'", "helm.sh/hook: 'pre-install,pre-upgrade'", "a: b"),
    ]);
    let found = compare(&names, "argocd").0;
    assert!(matches!(&found[..], [one] if one.starts_with("unstable argocd ConfigMap plain-")), "{found:?}");
}

#[test]
fn a_job_named_for_the_revision_blocks_argo_cd_alone() {
    let job = "apiVersion: batch/v1\nkind: Job\nmetadata: {name: 'seed-{{ .Release.Revision }}'}\nspec:\n  template:\n    spec:\n      \
        restartPolicy: Never\n      containers: [{name: a, image: 'tool:{{ .Values.tag }}'}]\n";
    let sandbox = chart(&[job.into()]);
    let blocked = |mode: &str| {
        let line = format!(
            "diff demo --old-set tag=1 --new-set tag=2 --cluster 1.34 --fail-on none -o json --as {mode}"
        );
        findings(&run(&sandbox, &line)).contains(&"blocked new Job seed-1".into())
    };
    assert_eq!(["argocd", "release", "flux"].map(blocked), [true, false, false]);
}

#[test]
fn a_hook_and_an_object_of_one_name_stop_kustomize_and_lose_the_object_in_argo_cd() {
    let hook = "helm.sh/hook: pre-install, helm.sh/hook-delete-policy: hook-succeeded";
    let sandbox = chart(&[config_map("twin", "", "a: b"), config_map("twin", hook, "a: b")]);
    let expected =
        ["rejected flux", "rejected kustomize", "missing argocd"].map(|it| format!("{it} ConfigMap twin"));
    assert_eq!(compare(&sandbox, "template,argocd,flux,kustomize").0, expected);
    sandbox.run(&["render", "r", "demo", "--as", "kustomize"]).fails(1, "defines the same object");
    assert!(sandbox.run(&["validate", "r", "demo", "--as", "flux"]).exits(1).contains("rejected"));
    assert_eq!(run(&sandbox, "render r demo --as argocd --cluster 1.34").matches("name: twin").count(), 1);
}

#[test]
fn kustomize_reads_yaml_in_its_own_way() {
    for (data, kind) in
        [("a: b\n  a: c", "rejected"), ("8080: web", "rejected"), ("day: 2024-05-01", "changed")]
    {
        let expected = ["flux", "kustomize"].map(|mode| format!("{kind} {mode} ConfigMap odd"));
        assert_eq!(compare(&chart(&[config_map("odd", "", data)]), "argocd,flux,kustomize").0, expected);
    }
    let local = chart(&[config_map("local", "config.kubernetes.io/local-config: 'true'", "a: b")]);
    assert_eq!(compare(&local, "flux,kustomize").0, ["missing kustomize ConfigMap local"]);
}

#[test]
fn kustomize_passes_the_defaults_as_values() {
    let sandbox = chart(&[config_map("a", "", "keys: '{{ len .Values.m }}'")]);
    sandbox.write("demo/values.yaml", "m: {none: null, some: 1}\n");
    assert_eq!(compare(&sandbox, "template,kustomize").0, ["changed kustomize ConfigMap a"]);
}

#[test]
fn flux_takes_only_definitions_from_crds() {
    let sandbox = Sandbox::with_chart(&[("crds/stray.yaml", &config_map("stray", "", "a: b"))]);
    assert_eq!(compare(&sandbox, "flux,argocd").0, ["missing flux ConfigMap stray"]);
}

#[test]
fn a_large_definition_is_too_much_for_client_side_apply() {
    for (options, expected) in
        [("Prune=false", 1), ("ServerSideApply=true", 0), ("Prune=false, Replace=true", 0)]
    {
        let definition = format!(
            "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata:\n  name: things.example.com\n  \
             annotations: {{argocd.argoproj.io/sync-options: '{options}'}}\nspec:\n  group: example.com\n  scope: Cluster\n  \
             names: {{kind: Thing, plural: things}}\n  versions:\n  - name: v1\n    served: true\n    storage: true\n    \
             schema:\n      openAPIV3Schema:\n        type: object\n        description: {}\n",
            "word ".repeat(54_000)
        );
        let found = compare(&Sandbox::with_chart(&[("crds/things.yaml", &definition)]), "all").0;
        assert_eq!(found, vec!["rejected argocd CustomResourceDefinition things.example.com"; expected]);
    }
}

#[test]
fn printed_objects_without_a_namespace_get_a_note() {
    let named = config_map("named\n  namespace: {{ .Release.Namespace }}", "", "a: b");
    let (found, report) = compare(&chart(&[named, config_map("bare", "", "a: b")]), "template,argocd -n web");
    assert_eq!(found, NONE);
    let note = note(&report, "no-namespace");
    assert_eq!(
        (&note["sides"], &note["resources"][0]["name"]),
        (&serde_json::json!(["template"]), &"bare".into())
    );
}

#[test]
fn each_mode_has_its_tools_helm_unless_one_is_named() {
    let seen = "seen: '{{ .Capabilities.HelmVersion.Version }} {{ .Capabilities.KubeVersion.Version }} {{ toJson .Values }}'";
    let sandbox = chart(&[config_map("a", "", seen)]);
    sandbox.write("demo/values.yaml", "m: {k: null}\n");
    for (flags, expected) in [
        ("--as terraform", r#"v3.18 v1.20.0 {"m":{}}"#),
        ("--as terraform --kube-version 1.30.4-eks", r#"v3.18 v1.30.4-eks {"m":{}}"#),
        ("--as terraform --helm 4", r#"v4.2.0 v1.20.0 {"m":{"k":null}}"#),
        ("--as chart", r#"v3.20 v1.20.0 {"m":{"k":null}}"#),
        ("--as argocd --cluster 1.34", r#"v4.2.4 v1.34.0 {"m":{"k":null}}"#),
        ("--helm 3.18.5", r#"v3.18.5 v1.33.0 {"m":{}}"#),
        ("--helm 3", r#"v3.19.0 v1.34.0 {"m":{}}"#),
        ("--helm 3.20", r#"v3.20.2 v1.35.0 {"m":{"k":null}}"#),
        ("--helm 4", r#"v4.2.0 v1.36.0 {"m":{"k":null}}"#),
        ("--helm 4.3", r#"v4.3.0 v1.36.0 {"m":{"k":null}}"#),
        ("--helm v3.21", r#"v3.21.4 v1.36.0 {"m":{"k":null}}"#),
    ] {
        let text = run(&sandbox, &format!("render r demo --set m.k=null {flags}"));
        assert!(text.contains(expected), "{flags}: {text}");
    }
    sandbox.run(&["render", "r", "demo", "--helm", "3.2"]).fails(1, "3.18.5, 3.19.0");
}

#[test]
fn a_mode_is_compared_with_an_install_by_the_same_helm() {
    let sandbox = chart(&[config_map("a", "", "helm: '{{ .Capabilities.HelmVersion.Version }}'")]);
    let sides = |flags| {
        let (found, report) = compare(&sandbox, flags);
        assert_eq!(found, NONE);
        let side = |it: &Value| format!("{} {}", it["name"].as_str().unwrap(), it["helm"].as_str().unwrap());
        report["sides"].as_array().unwrap().iter().map(side).collect::<Vec<_>>().join(", ")
    };
    assert_eq!(sides("terraform"), "release 3.18.5, terraform 3.18.5");
    assert_eq!(
        sides("argocd,terraform"),
        "release 4.2.4, release@3.18 3.18.5, argocd 4.2.4, terraform 3.18.5"
    );
    assert_eq!(sides("argocd,terraform --helm 3"), "release 3.19.0, argocd 3.19.0, terraform 3.19.0");
}

#[test]
fn a_schema_that_one_helm_refuses_fails_only_its_modes() {
    let sandbox = chart(&[config_map("a", "", "a: b")]);
    sandbox.write("demo/values.schema.json", r#"{"properties": {"a": {"$ref": "urn:example:a"}}}"#);
    assert_eq!(compare(&sandbox, "terraform,chart,flux").0, ["render-failed terraform"]);
}

#[test]
fn helm_4_2_4_keeps_the_blank_lines_that_end_a_document() {
    let sandbox = chart(&[config_map("a", "", "k: |+\n    text\n\n---"), config_map("b", "", "a: b")]);
    assert!(
        run(&sandbox, "render r demo --helm 4.2.4")
            .contains("    text\n\n\n---\n# Source: demo/templates/all.yaml\napiV")
    );
    assert!(run(&sandbox, "render r demo").contains("    text\n---\n# Source"));
}

#[test]
fn before_helm_3_19_each_comparison_must_name_a_prerelease() {
    let sandbox = chart(&[config_map("a", "", r#"fits: '{{ semverCompare ">=1.2-0 <2" "1.3.0-eks" }}'"#)]);
    assert_eq!(
        ["3.18", "3"].map(|helm| run(&sandbox, &format!("render r demo --helm {helm}")).contains("'true'")),
        [false, true]
    );
}
