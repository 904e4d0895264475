use serde_json::json;

use super::repository::*;
use crate::chart_server::{ChartServer, packaged};
use crate::run::Ran;

const FROM: &str = "from: [{flux: cluster}]";

fn holder(kind: &str, namespace: &str, name: &str, data: &str) -> String {
    format!("---\napiVersion: v1\nkind: {kind}\nmetadata: {{name: {name}, namespace: {namespace}}}\n{data}\n")
}

#[test]
fn a_release_has_the_name_and_namespace_that_flux_gives_it() {
    let sandbox = repository(FROM);
    let long = "a".repeat(54);
    let releases =
        [("plain", ""), ("moved", "targetNamespace: db"), ("named", "releaseName: other"), (&long, "")];
    sandbox.write("cluster/a.yaml", releases.map(|(name, more)| helm_release(name, more)).concat());
    // By `printf %s NAME | sha256sum`.
    let short = format!("{}-a3f01b693925", &long[..40]);
    let names = [("db", "db-moved"), ("web", &short), ("web", "other"), ("web", "plain")];
    assert_eq!(seen(&sandbox), json!(names.map(|(namespace, name)| json!([namespace, name, "1.0.0", {}]))));
    assert_eq!(seen_in(&sandbox.run(&["render", "--only", "db/*"]).exits(0))[0][1], "db-moved");
}

#[test]
fn values_are_merged_in_fluxs_order() {
    let sandbox = repository(FROM);
    let data = "data: {values.yaml: '{a: 1, b: 1, known: {x: 1}}', word: '7', quoted: '\"7\"'}";
    let from = "valuesFrom:
    - {kind: ConfigMap, name: c}
    - {kind: ConfigMap, name: absent, optional: true}
    - {kind: ConfigMap, name: c, valuesKey: quoted, targetPath: text}
    - {kind: ConfigMap, name: c, valuesKey: word, targetPath: known.x}
    - {kind: ConfigMap, name: c, valuesKey: word, targetPath: fresh.x}
  values: {b: 2, known: {x: 2}, fresh: {x: 2}}";
    sandbox.write("cluster/a.yaml", holder("ConfigMap", "web", "c", data) + &helm_release("shop", from));
    assert_eq!(
        seen(&sandbox)[0][3],
        json!({"a": 1, "b": 2, "text": "7", "known": {"x": 2}, "fresh": {"x": 7}})
    );
}

#[test]
fn variables_come_from_objects_that_another_kustomization_applies() {
    let sandbox = repository(FROM);
    let post_build = "postBuild: {substitute: {A: own}, substituteFrom: [{kind: ConfigMap, name: vars}, {kind: Secret, name: sops}]}";
    sandbox.write(
        "cluster/a.yaml",
        kustomization("apps", "apps", post_build) + &kustomization("vars", "vars", ""),
    );
    let encrypted = holder(
        "Secret",
        "flux-system",
        "sops",
        "stringData: {MY_HOST: 'ENC[AES256_GCM,data:AA==,type:str]'}",
    );
    sandbox.write(
        "vars/a.yaml",
        holder("ConfigMap", "flux-system", "vars", "data: {A: lost, NUM: '3'}") + &encrypted,
    );
    let values = "values: {a: '${A}', num: '${NUM}', d: '${D:=x}', kept: '$${A} $A', host: '${MY_HOST}'}";
    sandbox.write("apps/a.yaml", helm_release("shop", values));
    assert_eq!(
        seen(&sandbox)[0][3],
        json!({"a": "own", "num": 3, "d": "x", "kept": "${A} $A", "host": "stand-in-my-host"})
    );
    assert!(sandbox.run(&["validate"]).exits(0).contains("Secret flux-system/sops is encrypted"));

    commit(&sandbox);
    edit(&sandbox, "vars/a.yaml", "AA==", "BB==");
    assert!(sandbox.run(&["diff", "--base", "main"]).exits(1).contains("the encrypted key MY_HOST"));
}

#[test]
fn what_a_secret_holds_is_in_no_report() {
    let sandbox = repository(FROM);
    let secrets = holder("Secret", "flux-system", "vars", "stringData: {V: first-hush-1}")
        + &holder("Secret", "web", "values", "stringData: {values.yaml: 'b: second-hush-1'}");
    sandbox.write(
        "cluster/a.yaml",
        secrets + &kustomization("apps", "apps", "postBuild: {substituteFrom: [{kind: Secret, name: vars}]}"),
    );
    sandbox.write(
        "apps/a.yaml",
        helm_release("shop", "values: {a: 'x-${V}'}\n  valuesFrom: [{kind: Secret, name: values}]"),
    );
    assert_eq!(seen(&sandbox)[0][3], json!({"a": "x-first-hush-1", "b": "second-hush-1"}));
    commit(&sandbox);
    edit(&sandbox, "cluster/a.yaml", "hush-1", "hush-2");
    let report = sandbox.run(&["diff", "--base", "main", "-o", "json"]).exits(1);
    sandbox.run(&["test", "--update"]).exits(0);
    for text in [report, sandbox.read("golden/web/shop.yaml")] {
        assert!(!text.contains("hush"), "{text}");
    }
}

#[test]
fn charts_come_from_each_kind_of_source() {
    let (sandbox, server) =
        (repository(&format!("{FROM}\nmirrors: {{'oci://registry.example.com': .}}")), ChartServer::start());
    sandbox.write("probe/values.yaml", "lost: 1\n");
    sandbox.write("probe/other.yaml", "other: 1\n");
    server.publish("probe", "1.0.0", &packaged(sandbox.path().join("probe").to_str().unwrap(), "probe"));
    let source = |kind: &str, spec: &str| {
        format!(
            "---\napiVersion: source.toolkit.fluxcd.io/v1\nkind: {kind}\nmetadata: {{name: s, namespace: web}}\nspec: {spec}\n"
        )
    };
    let referring =
        |name: &str, kind: &str| helm_release(name, &format!("chartRef: {{kind: {kind}, name: s}}"));
    let objects = [
        source("HelmRepository", &format!("{{url: '{}'}}", server.url)),
        source(
            "HelmChart",
            "{chart: probe, version: 1.x, valuesFiles: [./other.yaml], sourceRef: {kind: HelmRepository, name: s}}",
        ),
        source("OCIRepository", "{url: 'oci://registry.example.com/charts/probe', ref: {tag: 1.0.0}}"),
        referring("listed", "HelmChart"),
        referring("pushed", "OCIRepository"),
    ];
    sandbox.write("cluster/a.yaml", objects.concat());
    assert_eq!(
        seen(&sandbox),
        json!([["web", "listed", "1.0.0", {"other": 1}], ["web", "pushed", "1.0.0", {"lost": 1}]])
    );
}

#[test]
fn an_artifact_generator_cuts_up_the_repository() {
    let sandbox = repository(FROM);
    let generator = "apiVersion: source.extensions.fluxcd.io/v1beta1\nkind: ArtifactGenerator\nmetadata: {name: g, namespace: flux-system}
spec:
  sources: [{alias: all, kind: GitRepository, name: flux-system}]
  artifacts: [{name: part, copy: [{from: '@all/apps/**', to: '@artifact/in/', exclude: ['*-old.yaml']}]}]\n";
    let user = kustomization("apps", "./in", "")
        .replace("GitRepository, name: flux-system", "ExternalArtifact, name: part");
    sandbox.write("cluster/a.yaml", generator.to_owned() + &user);
    sandbox.write("apps/deep/a.yaml", helm_release("shop", "") + &helm_release("broken", "values: []"));
    sandbox.write("apps/a-old.yaml", helm_release("old", ""));
    let Ran { out, err, .. } = sandbox.run(&["render"]);
    assert_eq!(seen_in(&out), json!([["web", "shop", "1.0.0", {}]]));
    assert!(err.contains(" apps/deep/a.yaml:9") && err.contains("`spec.values` must be a map"), "{err}");
}

#[test]
fn what_cannot_be_resolved_is_named_with_its_key_until_it_is_excluded() {
    let foreign = "---\napiVersion: source.toolkit.fluxcd.io/v1\nkind: GitRepository\nmetadata: {name: other, namespace: flux-system}\n\
        spec: {url: 'https://me:hush@git.example.com/other'}\n";
    for (objects, words) in [
        (
            kustomization("odd", "x", "").replace("name: flux-system}\n  ", "name: other}\n  ") + foreign,
            "mirrors",
        ),
        (helm_release("odd", "valuesFrom: [{kind: ConfigMap, name: c}]"), "withObjects"),
        (kustomization("odd", "../x", ""), "leads out of its repository"),
        (kustomization("odd", "absent", ""), "has no folder absent"),
    ] {
        let sandbox = repository(FROM);
        sandbox.write("cluster/a.yaml", objects + &helm_release("shop", ""));
        let report = sandbox.run(&["validate", "--offline", "--fail-on", "none"]).exits(2);
        assert!(
            report.contains(words) && report.contains("cluster/a.yaml:2") && !report.contains("hush"),
            "{report}"
        );
        sandbox.run(&["validate", "--offline", "--only", "shop"]).exits(0);
        edit(&sandbox, "chartproof.yaml", "from:", "exclude: [odd]\nfrom:");
        sandbox.run(&["validate"]).exits(0);
    }
}

#[test]
fn a_missing_kustomize_is_named_and_removes_no_golden() {
    let sandbox = repository(FROM);
    sandbox.write("cluster/a.yaml", kustomization("apps", "apps", ""));
    sandbox.write("apps/a.yaml", helm_release("shop", ""));
    sandbox.run(&["test", "--update"]).exits(0);
    sandbox.write("apps/kustomization.yaml", "resources: [a.yaml]\n");
    let run = |args| Ran::of(sandbox.command(args).env("PATH", ""), b"");
    let report = run(&["test"]).exits(2);
    assert!(report.contains("neither kustomize nor kubectl") && !report.contains("missing"), "{report}");
    run(&["test", "--update"]).exits(2);
    assert!(sandbox.read("golden/web/shop.yaml").contains("ConfigMap"));
}

#[test]
fn one_releases_crds_are_served_for_the_others_of_its_environment() {
    let sandbox = repository("from: [{flux: cluster, environment: a}, {flux: other, environment: b}]");
    write_probe(&sandbox, "operator", "operator", "1.0.0");
    let crd = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {size: {type: integer}}}}}\n";
    sandbox.write("operator/templates/crd.yaml", crd);
    let widget = "{{ if .Capabilities.APIVersions.Has \"example.com/v1\" }}\napiVersion: example.com/v1\nkind: Widget\nmetadata: {name: w}\nsize: big\n{{ end }}";
    sandbox.write("probe/templates/widget.yaml", widget);
    sandbox.write(
        "cluster/a.yaml",
        helm_release("shop", "") + &helm_release("operator", "").replace("chart: probe", "chart: operator"),
    );
    sandbox.write("other/a.yaml", helm_release("cart", ""));
    assert_eq!(findings(&sandbox.run(&["validate", "-o", "json"]).exits(1)), json!([["shop", "rejected"]]));
    sandbox.write("other/crd.yaml", crd);
    assert_eq!(
        findings(&sandbox.run(&["validate", "-o", "json"]).exits(1)),
        json!([["cart", "rejected"], ["shop", "rejected"]])
    );
}
