//! `from` with the real kustomize, helmfile, Helm and API server.

use serde_json::{Value, json};

use crate::chart_server::{ChartServer, Reply, basic};
use crate::control_plane::ControlPlane;
use crate::programs;
use crate::registry_server::{self, RegistryServer};
use crate::repository::*;
use crate::run::{Ran, Sandbox};

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/flux-repository/.");

fn command(sandbox: &Sandbox, program: &str, args: &[&str]) -> std::process::Command {
    let tools = ["kustomize", "helmfile"].map(|name| programs::find(&name.to_uppercase(), &[name]));
    let path = programs::path_with_ours([programs::helm(4)].into_iter().chain(tools));
    let mut command = programs::command(program.into(), sandbox, args);
    command.env("PATH", path);
    command
}

fn run(sandbox: &Sandbox, program: &str, args: &[&str]) -> Ran {
    Ran::of(&mut command(sandbox, program, args), b"")
}

fn ours(sandbox: &Sandbox, args: &[&str]) -> Ran {
    run(sandbox, "chartproof", args)
}

#[test]
fn a_pull_request_is_told_what_it_changes_blocks_destroys_and_breaks() {
    let sandbox = repository("");
    run(&sandbox, "cp", &["-r", EXAMPLE, "."]).exits(0);
    std::fs::remove_file(sandbox.path().join("chartproof.yaml")).unwrap();
    run(&sandbox, "cp", &["-r", "charts/shop", "charts/next"]).exits(0);
    edit(&sandbox, "charts/next/templates/deployment.yaml", " app:", " name:");
    sandbox.write("apps/production/cart.yaml", helm_release("cart", "").replace("probe", "charts/shop"));
    edit(&sandbox, "apps/production/kustomization.yaml", "resources:\n", "resources:\n  - cart.yaml\n");
    assert!(ours(&sandbox, &["init"]).exits(0).contains("releases: 4."));
    commit(&sandbox);

    edit(&sandbox, "apps/production/shop.yaml", "replicas: 3", "replicas: 4");
    edit(&sandbox, "apps/production/cart.yaml", "charts/shop", "charts/next");
    edit(&sandbox, "apps/production/kustomization.yaml", "  - orders.yaml\n", "");
    edit(&sandbox, "apps/staging/kustomization.yaml", "../base", "../gone");
    let report = ours(&sandbox, &["diff", "--base", "main", "-o", "json"]).exits(2);
    let expected = json!([
        ["Kustomization/flux-system/apps", "changed"],
        ["Kustomization/flux-system/apps", "missing"],
        ["apps", "error"],
        ["cart", "blocked"],
        ["cart", "changed"],
        ["orders", "data-loss"],
        ["orders", "missing"],
        ["shop", "changed"],
    ]);
    assert_eq!(findings(&report), expected);
    assert!(
        report.contains("apps/staging/kustomization.yaml") && report.contains("../gone does not exist"),
        "{report}"
    );
}

#[test]
fn a_value_that_a_new_chart_drops_is_shown_in_the_overlay_that_sets_it() {
    let sandbox = repository("from: [{flux: clusters/production}]");
    run(&sandbox, "cp", &["-r", EXAMPLE, "."]).exits(0);
    commit(&sandbox);
    edit(&sandbox, "charts/shop/templates/deployment.yaml", "{{ .Values.replicas }}", "1");
    edit(&sandbox, "charts/shop/templates/deployment.yaml", "{{ .Values.host | quote }}", "fixed");
    let report = ours(&sandbox, &["diff", "--base", "main", "--only", "shop"]).exits(1);
    assert!(
        report.contains("apps/production/shop.yaml:7") && report.contains("apps/base/shop.yaml:14"),
        "{report}"
    );
}

#[test]
fn a_kustomizations_edits_apply_as_in_its_own_file() {
    let sandbox = repository("from: [{flux: cluster}]");
    let edits = "components: [../extra]\n  patches: [{target: {kind: HelmRelease}, patch: '- {op: add, path: /spec/values/b, value: 2}'}]";
    sandbox.write("cluster/a.yaml", kustomization("apps", "apps", edits));
    let generator =
        "configMapGenerator: [{name: c, files: [values.yaml=../v.yaml]}]\nconfigurations: [names.yaml]";
    sandbox.write("apps/kustomization.yaml", format!("namespace: db\nresources: [a.yaml]\n{generator}\n"));
    sandbox.write(
        "apps/names.yaml",
        "nameReference: [{kind: ConfigMap, fieldSpecs: [{kind: HelmRelease, path: spec/valuesFrom/name}]}]",
    );
    sandbox.write(
        "apps/a.yaml",
        helm_release("shop", "values: {a: yes}\n  valuesFrom: [{kind: ConfigMap, name: c}]"),
    );
    sandbox.write("v.yaml", "c: 3\n");
    sandbox.write(
        "extra/kustomization.yaml",
        "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nresources: [a.yaml]\n",
    );
    let patch = "postRenderers: [{kustomize: {patches: [{target: {kind: ConfigMap}, patch: '- {op: add, path: /data/patched, value: here}'}]}}]";
    sandbox.write("extra/a.yaml", helm_release("cart", &format!("values: {{}}\n  {patch}")));
    let manifest = ours(&sandbox, &["render"]).exits(0);
    assert_eq!(
        seen_in(&manifest),
        json!([["db", "cart", "1.0.0", {"b": 2}], ["db", "shop", "1.0.0", {"a": "yes", "b": 2, "c": 3}]])
    );
    assert_eq!(manifest.matches("patched: here").count(), 1);

    let outside = Sandbox::new();
    outside.write("v.yaml", "c: hush\n");
    edit(&sandbox, "apps/kustomization.yaml", "../v.yaml", &format!("{}/v.yaml", outside.path().display()));
    ours(&sandbox, &["render"]).fails(1, "leads out of its repository");
}

#[test]
fn a_helmfile_gives_what_helmfile_template_gives() {
    let sandbox = repository("from: [{helmfile: deploy/helmfile.yaml.gotmpl}]");
    let helmfile = r#"environments:
  staging: {values: [{size: 1, cart: {enabled: false}}]}
  production: {values: [production.yaml]}
---
helmfiles:
  - {path: more/helmfile.yaml, selectors: [name=kept]}
releases:
  - name: shop
    namespace: web-{{ .Environment.Name }}
    chart: ../probe
    values: [plain.yaml, shop.yaml.gotmpl, {inline: 12000000}]
    set: [{name: a.b, value: "1,c=2"}, {name: list, values: [1, x]}, {name: text, file: plain.yaml}, {name: num, value: 3}]
    setString: [{name: word, value: 1}]
  - {name: cart, namespace: web, chart: ../probe, condition: cart.enabled}
  - {name: gone, namespace: web, chart: ../probe, installed: false}
"#;
    sandbox.write("deploy/helmfile.yaml.gotmpl", helmfile);
    sandbox.write("deploy/production.yaml", "size: 5\ncart: {enabled: true}\n");
    sandbox.write("deploy/plain.yaml", "a: {x: 1}\nsize: 0\nflag: yes\n");
    sandbox.write(
        "deploy/shop.yaml.gotmpl",
        "size: {{ mul .Values.size 2 }}\nname: {{ .Release.Name }}\nbare: off\nquoted: 'off'\n",
    );
    let more = "[{name: kept, namespace: db, chart: ../../probe, values: [../plain.yaml]}, {name: unselected, chart: ../../probe}]";
    sandbox.write(
        "deploy/more/helmfile.yaml",
        format!("environments: {{production: {{}}}}\n---\nreleases: {more}\n"),
    );
    for (environment, count) in [("staging", 1), ("production", 3)] {
        let theirs = seen_in(
            &run(&sandbox, "helmfile", &["-f", "deploy/helmfile.yaml.gotmpl", "-e", environment, "template"])
                .exits(0),
        );
        assert_eq!(theirs.as_array().unwrap().len(), count);
        assert_eq!(seen_in(&ours(&sandbox, &["render", "--environment", environment]).exits(0)), theirs);
    }
    commit(&sandbox);
    edit(&sandbox, "deploy/production.yaml", "size: 5", "size: 6");
    let report: Value =
        serde_json::from_str(&ours(&sandbox, &["diff", "--base", "main", "-o", "json"]).exits(1)).unwrap();
    let changed =
        report["findings"].as_array().unwrap().iter().map(|it| json!([it["release"], it["environment"]]));
    assert_eq!(Value::from_iter(changed), json!([["shop", "production"]]));
    edit(&sandbox, "deploy/shop.yaml.gotmpl", "mul", "unknown");
    assert!(!ours(&sandbox, &["diff", "--base", "main"]).exits(2).contains("missing"));
}

#[test]
fn a_helmfiles_secrets_are_not_decrypted() {
    let sandbox = repository("from: [{helmfile: helmfile.yaml.gotmpl}]");
    let release = "{name: shop, namespace: web, chart: ./probe, values: [{from: '{{ .Values.word }}'}], secrets: [s.yaml]}";
    sandbox.write(
        "helmfile.yaml.gotmpl",
        format!("environments: {{default: {{secrets: [s.yaml]}}}}\n---\nreleases: [{release}]\n"),
    );
    sandbox.write("s.yaml", "word: ENC[AES256_GCM,data:AA==,type:str]\nport: ENC[AES256_GCM,data:AA==,type:int]\nsops:\n  version: 3.9.0\n");
    let Ran { out, err, .. } = ours(&sandbox, &["render"]);
    assert_eq!(
        seen_in(&out),
        json!([["web", "shop", "1.0.0", {"from": "stand-in", "word": "stand-in", "port": 1}]]),
        "{err}"
    );
    assert!(err.contains("s.yaml is encrypted") && err.contains("`secrets` are encrypted"), "{err}");
}

#[test]
fn a_helmfile_is_read_without_the_secrets_that_it_keeps_elsewhere() {
    let sandbox = repository("from: [{helmfile: helmfile.yaml}]");
    let release =
        "{name: shop, namespace: web, chart: ./probe, values: [v.yaml.gotmpl], secrets: [../vault/s.yaml]}";
    sandbox.write(
        "helmfile.yaml",
        format!("environments: {{live: {{values: [{{size: 2}}]}}}}\n---\nreleases: [{release}]\n"),
    );
    sandbox.write(
        "v.yaml.gotmpl",
        "a: {{ .Release.Name }}-{{ .Environment.Name }}-{{ .Values.size }}-{{ readFile \"word\" }}\n",
    );
    sandbox.write("word", "x");
    let Ran { out, err, .. } = ours(&sandbox, &["render"]);
    assert_eq!(seen_in(&out), json!([["web", "shop", "1.0.0", {"a": "shop-live-2-x"}]]), "{err}");
    assert!(err.contains("../vault/s.yaml are not in the repository"), "{err}");
}

#[test]
fn a_helmfile_downloads_nothing_offline() {
    let proxy = ChartServer::start();
    proxy.put("http://values.invalid/a/v.yaml", Reply::ok("size: 2"));
    let sandbox = repository("from: [{helmfile: helmfile.yaml}]");
    let release = "{name: shop, namespace: web, chart: ./probe, values: ['http://values.invalid/a/v.yaml']}";
    sandbox.write("helmfile.yaml", format!("releases: [{release}]\n"));
    let render = |args| Ran::of(command(&sandbox, "chartproof", args).env("HTTP_PROXY", &proxy.url), b"");
    render(&["render", "--offline"]).fails(1, "this run is offline");
    assert!(proxy.requests().is_empty());
    assert_eq!(seen_in(&render(&["render"]).exits(0))[0][3], json!({"size": 2}));

    let git_server = serve_git(&sandbox, false);
    sandbox.write("helmfile.yaml", format!("helmfiles: ['git::{}/a.git@helmfile.yaml']\n", git_server.url));
    render(&["render", "--offline"]).fails(1, "this run is offline");
    assert!(git_server.requests().is_empty());
}

/// A repository whose folder `base` has a HelmRelease, its server, and a project that names it as a base.
fn with_remote_base(needs_login: bool) -> (Sandbox, ChartServer, Sandbox) {
    let origin = repository("");
    origin.write("base/kustomization.yaml", "resources: [shop.yaml]\n");
    origin.write("base/shop.yaml", helm_release("shop", "values: {size: 1}"));
    commit(&origin);
    let server = serve_git(&origin, needs_login);
    let sandbox = repository("from: [{flux: cluster}]");
    let base = format!("{}/me/bases//base?ref=main", server.url);
    sandbox.write("cluster/kustomization.yaml", format!("resources: [{base:?}]\n"));
    (origin, server, sandbox)
}

#[test]
fn a_remote_base_is_what_kustomize_gets_and_is_then_cached() {
    let (_origin, server, sandbox) = with_remote_base(false);
    ours(&sandbox, &["render", "--offline"]).fails(1, "not in the cache");
    assert!(server.requests().is_empty());
    assert!(run(&sandbox, "kustomize", &["build", "cluster"]).exits(0).contains("size: 1"));
    let online = ours(&sandbox, &["render"]).exits(0);
    assert_eq!(seen_in(&online), json!([["web", "shop", "1.0.0", {"size": 1}]]));
    server.requests();
    assert_eq!(ours(&sandbox, &["render", "--offline"]).exits(0), online);
    assert!(server.requests().is_empty());
}

#[test]
fn a_remote_base_gets_logins_only_if_mirrors_names_it() {
    let (_origin, server, sandbox) = with_remote_base(true);
    sandbox.write(".gitconfig", format!("[http]\nextraHeader = Authorization: {}\n", basic()));
    ours(&sandbox, &["render"]).fails(1, "mirrors");
    let requests = server.requests();
    assert!(!requests.is_empty() && requests.iter().all(|it| it.header("authorization").is_empty()));
    edit(&sandbox, "chartproof.yaml", "from:", &format!("mirrors: {{{0:?}: {0:?}}}\nfrom:", server.url));
    assert_eq!(seen_in(&ours(&sandbox, &["render"]).exits(0))[0][1], "shop");
}

#[test]
fn a_remote_base_leads_to_no_repository_of_this_machine() {
    let (origin, _server, sandbox) = with_remote_base(false);
    let local = format!("file://{}//base", origin.path().display());
    origin.write("outer/kustomization.yaml", format!("resources: [{local:?}]\n"));
    commit(&origin);
    edit(&sandbox, "cluster/kustomization.yaml", "//base", "//outer");
    ours(&sandbox, &["render"]).fails(1, "does not exist");
}

#[test]
fn a_remote_file_is_downloaded_once_and_never_offline() {
    let server = ChartServer::start();
    server.put("/a.yaml", Reply::ok("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: remote}\n"));
    let sandbox = repository("from: [{kustomize: .}]");
    let kustomization = format!(
        "resources: ['{}/a.yaml']\nnameSuffix: -a\nhelmGlobals: {{chartHome: .}}\nhelmCharts: [{{name: probe}}]\n",
        server.url
    );
    sandbox.write("kustomization.yaml", kustomization);
    commit(&sandbox);
    ours(&sandbox, &["render", "--offline"]).fails(1, "offline");
    assert!(server.requests().is_empty());
    edit(&sandbox, "kustomization.yaml", "-a\n", "-b\n");
    assert!(ours(&sandbox, &["diff", "--base", "main"]).exits(1).contains("remote-b"));
    assert_eq!(server.paths(), ["/a.yaml"]);
}

#[test]
fn an_oci_repositorys_digest_goes_into_the_charts_version() {
    let sandbox = repository("from: [{flux: cluster}]");
    let registry = RegistryServer::open(&sandbox);
    registry_server::helm(4, &sandbox, &["package", "probe"]).exits(0);
    let pushed = registry_server::helm(
        4,
        &sandbox,
        &["push", "probe-1.0.0.tgz", &format!("oci://{}/charts", registry.host), "--plain-http"],
    );
    let said = pushed.out + &pushed.err;
    let source = format!(
        "apiVersion: source.toolkit.fluxcd.io/v1\nkind: OCIRepository\nmetadata: {{name: s, namespace: web}}\n\
         spec: {{url: 'oci://{}/charts/probe', insecure: true, ref: {{semver: 1.x}}}}\n",
        registry.host
    );
    sandbox
        .write("cluster/a.yaml", source + &helm_release("shop", "chartRef: {kind: OCIRepository, name: s}"));
    assert_eq!(seen(&sandbox)[0][2], format!("1.0.0+{}", &said.split_once("sha256:").unwrap().1[..12]));
}

#[test]
fn drift_looks_at_each_release_of_a_project() {
    let plane = ControlPlane::start("1.34");
    let sandbox =
        repository("defaults: {chart: ./probe, kubeContext: test}\nreleases: [{name: shop}, {name: cart}]");
    for name in ["shop", "cart"] {
        plane.helm(4, &sandbox, &["install", name, "./probe"]).exits(0);
    }
    plane.chartproof(&sandbox, &["drift"]).exits(0);
    plane.kubectl(&["delete", "configmap", "cart"], "").exits(0);
    let found = findings(&plane.chartproof(&sandbox, &["drift", "-o", "json"]).exits(1));
    assert!(found.as_array().unwrap().iter().map(|it| &it[0]).eq(["cart"]), "{found}");
}
