//! What templates see of real API servers, with real Helm as the judge.

#[cfg(target_os = "linux")]
mod reaching;

use crate::control_plane::{ADMIN_TOKEN, ControlPlane, GUEST_TOKEN};
use crate::run::{Ran, Sandbox};

const HEAD: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: '{{ .Release.Name }}'}\ndata:\n";

const CAPABILITIES: &str = "\
{{- with .Capabilities.KubeVersion }}
  version: {{ .Version }} {{ .GitVersion }} {{ .Major }} {{ .Minor }} {{ . }}
{{- end }}
  apis: {{ .Capabilities.APIVersions | sortAlpha | join \" \" }}
";

const ON_SERVER: [&str; 4] = ["template", "rel", "demo", "--dry-run=server"];
const ON_LIVE: [&str; 5] = ["render", "rel", "demo", "--cluster", "live"];

fn chart(data: &str) -> Sandbox {
    Sandbox::with_chart(&[("templates/probe.yaml", &[HEAD, data].concat())])
}

/// A template that prints what each `lookup` with these arguments gives.
fn lookups(calls: &[&str]) -> String {
    let line = |(at, call)| format!("  l{at}: {{{{ lookup {call} | toJson | quote }}}}\n");
    calls.iter().enumerate().map(line).collect()
}

fn line<'a>(manifest: &'a str, key: &str) -> &'a str {
    let found = manifest.lines().find_map(|line| line.trim_start().strip_prefix(key));
    found.unwrap_or_else(|| panic!("{key} is not in:\n{manifest}"))
}

fn every_source_shows_what_helm_sees(plane: &ControlPlane, version: &str, entries: usize) {
    let sandbox = chart(CAPABILITIES);
    let helm =
        plane.helm(4, &sandbox, &[&ON_SERVER[..], &["--disable-openapi-validation"]].concat()).exits(0);
    assert!(line(&helm, "version: ").starts_with(&format!("v{version}.")), "{helm}");
    assert_eq!(line(&helm, "apis: ").split(' ').count(), entries);

    assert_eq!(plane.chartproof(&sandbox, &ON_SERVER).exits(0), helm);
    assert_eq!(plane.chartproof(&sandbox, &ON_LIVE).exits(0), helm);
    plane.chartproof(&sandbox, &["cluster", "snapshot", "-o", "prod.json"]).exits(0);
    assert_eq!(sandbox.run(&["render", "rel", "demo", "--cluster", "prod.json"]).exits(0), helm);
    let mock = sandbox.run(&["render", "rel", "demo", "--cluster", version]).exits(0);
    assert_eq!(line(&mock, "apis: "), line(&helm, "apis: "));

    // The scopes, and what can be watched, agree too.
    let apis = |snapshot: &str| serde_json::from_str::<serde_json::Value>(snapshot).unwrap()["apis"].take();
    let mock = sandbox.run(&["cluster", "snapshot", "--cluster", version]).exits(0);
    assert_eq!(apis(&mock), apis(&sandbox.read("prod.json")));
}

#[test]
fn kubernetes_1_21() {
    every_source_shows_what_helm_sees(&ControlPlane::start("1.21"), "1.21", 135);
}

#[test]
fn kubernetes_1_24() {
    let plane = ControlPlane::start("1.24");
    every_source_shows_what_helm_sees(&plane, "1.24", 107);
    a_broken_group_reads_as_in_helm(&plane);
}

/// One server serves all these checks, since starting it takes longer than they do.
#[test]
fn kubernetes_1_34() {
    let plane = ControlPlane::start("1.34");
    every_source_shows_what_helm_sees(&plane, "1.34", 98);
    release_predicts_what_helm_installs_and_upgrades(&plane);
    lookup_answers_as_in_helm(&plane);
    the_server_flags_mean_what_they_mean_in_each_helm(&plane);
    each_kind_of_credential_works(&plane);
    a_refusal_names_the_context_and_the_cause(&plane);
    a_broken_group_reads_as_in_helm(&plane);
}

const CRD: &str = "\
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}}
      schema: &any {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
    - {name: v1alpha1, served: false, storage: false, schema: *any}
";

fn release_predicts_what_helm_installs_and_upgrades(plane: &ControlPlane) {
    let history = "  history: '{{ .Release.IsInstall }} {{ .Release.IsUpgrade }} {{ .Release.Revision }}'
  widgets: '{{ len (lookup \"example.com/v1\" \"Widget\" \"default\" \"\").items }}'
  defined: '{{ (lookup \"apiextensions.k8s.io/v1\" \"CustomResourceDefinition\" \"\" \"widgets.example.com\").kind }}'
";
    let sandbox = chart(&[CAPABILITIES, history].concat());
    sandbox.write("demo/crds/widgets.yaml", CRD);
    sandbox.write(
        "demo/templates/widget.yaml",
        "{{- if .Capabilities.APIVersions.Has \"example.com/v1/Widget\" }}\n\
         apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: first}\n{{- end }}\n",
    );
    let deploy = |expected_history: &str| {
        let predicted = plane.chartproof(&sandbox, &[&ON_LIVE[..], &["--helm", "3"]].concat()).exits(0);
        plane.helm(3, &sandbox, &["upgrade", "--install", "rel", "demo"]).exits(0);
        let stored = plane.helm(3, &sandbox, &["get", "manifest", "rel"]).exits(0);
        // Helm stores nothing of `crds/`.
        let templates = predicted.find("---\n# Source: demo/templates/").map(|start| &predicted[start..]);
        assert_eq!(templates.map(str::trim_end), Some(stored.trim_end()));
        assert!(stored.contains("kind: Widget") && stored.contains("example.com/v1/Scale"), "{stored}");
        assert_eq!(line(&stored, "history: "), expected_history);
    };
    deploy("'true false 1'");
    deploy("'false true 2'");

    plane.chartproof(&sandbox, &["cluster", "snapshot", "rel", "demo", "-o", "prod.yaml"]).exits(0);
    let offline = sandbox.run(&["render", "rel", "demo", "--cluster", "prod.yaml"]);
    assert_eq!(offline.err, "");
    assert_eq!(line(&offline.out, "history: "), "'false true 3'");
    assert_eq!(offline.exits(0), plane.chartproof(&sandbox, &ON_LIVE).exits(0));

    plane.helm(3, &sandbox, &["uninstall", "rel", "--keep-history"]).exits(0);
    deploy("'true false 1'");
    plane.helm(3, &sandbox, &["uninstall", "rel"]).exits(0);
}

const OBJECTS: &str = "\
{apiVersion: v1, kind: Namespace, metadata: {name: web}}
---
{apiVersion: v1, kind: Secret, metadata: {name: auth, namespace: web}, stringData: {password: hunter2hunter2}}
---
{apiVersion: v1, kind: Service, metadata: {name: shop, namespace: web}, spec: {ports: [{port: 80}]}}
---
{apiVersion: example.com/v1, kind: Widget, metadata: {name: big, namespace: web}, spec: {size: 10000000, ratio: 0.5}}
";

fn lookup_answers_as_in_helm(plane: &ControlPlane) {
    plane.kubectl(&["apply", "-f-"], OBJECTS).exits(0);
    let found = lookups(&[
        r#""v1" "Secret" "web" "auth""#,
        r#""v1" "Secret" "web" "nothing""#,
        r#""v1" "Secret" "" "auth""#,
        r#""v1" "Secret" "web" "a b?c#d""#,
        r#""v1" "Namespace" "ignored" "web""#,
        r#""v1" "NoSuchKind" "web" "auth""#,
        r#""apps/v1" "Scale" "web" "shop""#,
        r#""example.com/v1" "Widget" "web" "big""#,
    ]);
    // A list's resourceVersion moves with every write to the cluster.
    let lists = r#"
{{- range $at, $call := list "v1 Service web" "v1 Service " "v1 Pod web" "v1 Namespace web" "example.com/v1 Widget " }}
{{- $words := splitList " " $call }}
{{- $list := lookup (index $words 0) (index $words 1) (index $words 2) "" }}
{{- $_ := set $list.metadata "resourceVersion" "" }}
  list{{ $at }}: {{ toJson $list | quote }}
{{- end }}
  unknown: {{ omit (lookup "apps/v1" "NoSuchKind" "web" "") "serverAddressByClientCIDRs" | toJson | quote }}
{{- with (lookup "example.com/v1" "Widget" "web" "big").spec }}
  numbers: {{ .size }} {{ typeOf .size }} {{ typeOf .ratio }}
{{- end }}
"#;
    let sandbox = chart(&(found + lists));
    let helm = plane.helm(4, &sandbox, &ON_SERVER).exits(0);
    assert!(helm.contains("aHVudGVyMmh1bnRlcjI="), "{helm}");
    assert_eq!(plane.chartproof(&sandbox, &ON_SERVER).exits(0), helm);

    plane.chartproof(&sandbox, &["cluster", "snapshot", "rel", "demo", "-o", "prod.json"]).exits(0);
    assert!(
        !sandbox.read("prod.json").contains("hunter2") && !sandbox.read("prod.json").contains("aHVudGVy")
    );

    for call in [r#""example.com/v9" "Widget" "web" "big""#, r#""v1" "Secret" "web" "../auth""#] {
        let sandbox = chart(&lookups(&[call]));
        plane.helm(4, &sandbox, &ON_SERVER).exits(1);
        plane.chartproof(&sandbox, &ON_SERVER).fails(1, "cannot look up");
    }
}

fn the_server_flags_mean_what_they_mean_in_each_helm(plane: &ControlPlane) {
    let sandbox = chart(&[CAPABILITIES, &lookups(&[r#""v1" "Secret" "web" "auth""#])].concat());
    for major in [3, 4] {
        for flags in [&["--validate"][..], &["--dry-run=server"], &["--validate", "--dry-run=server"]] {
            let args = [&["template", "rel", "demo", "--disable-openapi-validation"], flags].concat();
            let helm = plane.helm(major, &sandbox, &args);
            let ours = plane.chartproof(&sandbox, &[&args[..], &["--helm", &major.to_string()]].concat());
            assert_eq!((ours.code, ours.out), (helm.code, helm.out), "Helm {major} {flags:?}: {}", ours.err);
        }
    }
}

/// Reads a Secret as this user of a kubeconfig, with these flags.
fn read_secret_as(plane: &ControlPlane, user: &str, flags: &[&str]) -> Ran {
    plane.folder.write("other", plane.kubeconfig_for(user));
    let kubeconfig = plane.folder.path().join("other");
    let sandbox = chart("  password: {{ (lookup \"v1\" \"Secret\" \"web\" \"auth\").data.password }}\n");
    sandbox.run(&[&ON_SERVER[..], &["--kubeconfig", kubeconfig.to_str().unwrap()], flags].concat())
}

/// A user whose credential plugin runs a shell script.
fn plugin(plane: &ControlPlane, script: &str) -> String {
    plane.folder.write("plugin.sh", format!("cd '{}'\n{script}\n", plane.folder.path().display()));
    let script = plane.folder.path().join("plugin.sh");
    format!(
        "{{exec: {{apiVersion: client.authentication.k8s.io/v1, command: sh, args: [{script:?}], interactiveMode: Never}}}}"
    )
}

fn each_kind_of_credential_works(plane: &ControlPlane) {
    let reads = |user: &str, flags: &[&str]| {
        assert_eq!(line(&read_secret_as(plane, user, flags).exits(0), "password: "), "aHVudGVyMmh1bnRlcjI=");
    };
    reads("{client-certificate: admin.crt, client-key: admin.key, token: ''}", &[]);
    plane.folder.write("token", format!("{ADMIN_TOKEN}\n"));
    reads("{tokenFile: token}", &[]);
    reads("{token: stale}", &["--kube-token", ADMIN_TOKEN, "--kube-tls-server-name", "kubernetes"]);
    reads(
        "{}",
        &["--kube-token", ADMIN_TOKEN, "--kube-tls-server-name=other", "--kube-insecure-skip-tls-verify"],
    );
    reads(
        "{tokenFile: token}",
        &["--kube-as-user", "guest", "--kube-as-group", "system:masters", "--qps", "50"],
    );

    let certificate = serde_json::json!({
        "clientCertificateData": plane.folder.read("admin.crt"),
        "clientKeyData": plane.folder.read("admin.key"),
    });
    let token = serde_json::json!({"token": ADMIN_TOKEN, "expirationTimestamp": "2999-01-01T00:00:00Z"});
    for status in [certificate, token] {
        plane
            .folder
            .write("credential", serde_json::json!({"kind": "ExecCredential", "status": status}).to_string());
        plane.folder.write("runs", "");
        reads(&plugin(plane, "echo ran >> runs; cat credential"), &[]);
    }
    assert_eq!(plane.folder.read("runs"), "ran\n");

    let authority = plane.folder.path().join("ca.crt");
    let mut bare = plane.folder.command(&["cluster", "show", "--kube-ca-file", authority.to_str().unwrap()]);
    let shown = Ran::of(bare.env("HELM_KUBEAPISERVER", &plane.url).env("HELM_KUBETOKEN", GUEST_TOKEN), b"");
    assert!(shown.exits(0).contains("networking.k8s.io/v1/Ingress"));
}

fn a_refusal_names_the_context_and_the_cause(plane: &ControlPlane) {
    let refused = |user: &str, flags: &[&str], cause: &str| {
        let error = read_secret_as(plane, user, flags).fails(1, cause);
        assert!(error.contains("context \"test\"") && !error.contains("token-of-"), "{error}");
    };
    let admin = format!("{{token: {ADMIN_TOKEN}}}");
    refused("{token: token-of-nobody}", &[], "401 Unauthorized");
    refused(&format!("{{token: {GUEST_TOKEN}}}"), &[], "User \"guest\" cannot get resource \"secrets\"");
    refused(&admin, &["--kube-as-user", "visitor"], "User \"visitor\" cannot get");
    refused(&admin, &["--kube-tls-server-name", "other"], "certificate");
    refused(&plugin(plane, "echo token-of-the-cloud; echo log in again >&2; exit 3"), &[], "log in again");
    refused(&plugin(plane, "echo '{\"status\": [token-of-the-cloud]}'"), &[], "not an ExecCredential");
    refused("{exec: {command: no-such-plugin, installHint: get it first}}", &[], "get it first");
}

/// Before aggregated discovery Helm keeps such a group/version without its kinds, and since then drops it.
fn a_broken_group_reads_as_in_helm(plane: &ControlPlane) {
    let orphan =
        "{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1beta1.metrics.k8s.io},
        spec: {group: metrics.k8s.io, version: v1beta1, groupPriorityMinimum: 100, versionPriority: 100,
               insecureSkipTLSVerify: true, service: {namespace: default, name: missing}}}";
    plane.kubectl(&["create", "--validate=false", "-f-"], &format!("---\n{orphan}")).exits(0);
    let sandbox = chart(CAPABILITIES);
    // The server takes a moment to list the group.
    let mut tries = std::iter::repeat_with(|| {
        std::thread::sleep(std::time::Duration::from_millis(200));
        plane.chartproof(&sandbox, &ON_LIVE)
    });
    let ours =
        tries.by_ref().take(100).find(|ran| ran.err.contains("metrics.k8s.io/v1beta1 is broken")).unwrap();
    let helm = plane.helm(4, &sandbox, &[&ON_SERVER[..], &["--disable-openapi-validation"]].concat());
    assert_eq!(ours.exits(0), helm.exits(0));
}
