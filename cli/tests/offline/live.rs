//! Live clusters, against a stand-in server.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use chartproof::{Cancel, Chart, Cluster, ErrorKind, KubeSettings, Limits, Release, Renderer};
use serde_json::{Value, json};

use crate::api_server::{ApiServer, Reply, group};
use crate::run::{Ran, Sandbox};

const APIS: &str = "apis: {{ .Capabilities.APIVersions | join \" \" }}";
const PASSWORD: &str =
    "password: {{ dig \"data\" \"password\" \"none\" (lookup \"v1\" \"Secret\" \"web\" \"auth\") }}";
const AUTH: &str = "/api/v1/namespaces/web/secrets/auth";

fn sandbox(server: &ApiServer, template: &str) -> Sandbox {
    let sandbox = Sandbox::with_chart(&[(
        "templates/a.yaml",
        &format!("apiVersion: v1\nkind: ConfigMap\n{template}\n"),
    )]);
    sandbox.write(".kube/config", server.kubeconfig());
    sandbox
}

fn render(server: &ApiServer, template: &str, flags: &[&str]) -> Ran {
    sandbox(server, template).run(&[&["render", "rel", "demo", "--cluster", "live"], flags].concat())
}

#[track_caller]
fn assert_prints(ran: Ran, line: &str) {
    let out = ran.exits(0);
    assert!(out.lines().any(|printed| printed == line), "{line:?} is not in:\n{out}");
}

fn secret() -> Value {
    let applied = r#"{"stringData":{"password":"hunter2"}}"#;
    let annotations = json!({"kubectl.kubernetes.io/last-applied-configuration": applied, "dsn": "me:hunter2@db", "team": "web"});
    json!({"apiVersion": "v1", "kind": "Secret", "data": {"password": "aHVudGVyMg==", "empty": ""},
           "metadata": {"name": "auth", "namespace": "web", "annotations": annotations}})
}

fn with_secret(target: &str) -> Option<Reply> {
    Reply::ok(secret()).filter(|_| target == AUTH)
}

#[test]
fn a_vendors_version_reaches_templates_as_it_is() {
    let server = ApiServer::start(|_| None);
    let template = "v: {{ .Capabilities.KubeVersion.Version }} {{ .Capabilities.KubeVersion.Minor }}";
    assert_prints(render(&server, template, &[]), "v: v1.30.4-eks-a737599 30+");
}

/// A server from before aggregated discovery, whose metrics API answers as `metrics` says.
fn legacy(metrics: fn() -> Option<Reply>) -> ApiServer {
    let group = |api_version| json!({"versions": [{"groupVersion": api_version}]});
    let resource =
        |name, kind| json!({"name": name, "kind": kind, "namespaced": true, "verbs": ["list", "watch"]});
    ApiServer::start(move |target| match target {
        "/api" => Reply::ok(json!({"kind": "APIVersions", "versions": ["v1"]})),
        "/apis" => Reply::ok(json!({"groups": [group("apps/v1"), group("metrics.k8s.io/v1beta1")]})),
        "/api/v1" => Reply::ok(json!({"groupVersion": "v1", "resources": [resource("secrets", "Secret")]})),
        "/apis/apps/v1" => Reply::ok(
            json!({"groupVersion": "apps/v1", "resources": [resource("deployments/scale", "Scale")]}),
        ),
        "/apis/metrics.k8s.io/v1beta1" => metrics(),
        _ => None,
    })
}

#[test]
fn a_broken_group_keeps_its_version_and_is_named() {
    let server = legacy(|| Reply::status(503, "service unavailable"));
    let ran = render(&server, APIS, &[]);
    assert!(ran.err.contains("metrics.k8s.io/v1beta1 is broken (503"), "{}", ran.err);
    assert_prints(ran, "apis: apps/v1 apps/v1/Scale metrics.k8s.io/v1beta1 v1 v1/Secret");
    render(&server, r#"a: {{ lookup "metrics.k8s.io/v1beta1" "PodMetrics" "" "" }}"#, &[])
        .fails(1, "broken API");
}

#[test]
fn a_group_that_hangs_does_not_fail_the_render() {
    let ran = render(&legacy(|| Some(Reply::Silence)), APIS, &["--kube-timeout", "2"]);
    assert!(ran.err.contains("metrics.k8s.io/v1beta1 is broken (it gives no answer)"), "{}", ran.err);
    ran.exits(0);
}

#[test]
fn a_stale_group_is_dropped_and_named_also_in_a_snapshot() {
    let stale = || Reply::groups(json!([group("metrics.k8s.io", "v1beta1", "Stale", &["PodMetrics"])]));
    let server = ApiServer::start(move |target| stale().filter(|_| target == "/apis"));
    let sandbox = sandbox(&server, APIS);
    sandbox.run(&["cluster", "snapshot", "-o", "prod.json"]).exits(0);
    for cluster in ["live", "prod.json"] {
        let ran = sandbox.run(&["render", "rel", "demo", "--cluster", cluster]);
        assert!(
            ran.err.contains("metrics.k8s.io/v1beta1 is broken (the server marks it Stale)"),
            "{}",
            ran.err
        );
        assert_prints(ran, "apis: v1 v1/ConfigMap v1/Secret");
    }
}

#[test]
fn refused_credentials_are_an_error_that_names_the_context() {
    let server = ApiServer::start(|_| Reply::status(401, "Unauthorized"));
    let error = render(&server, APIS, &[]).fails(1, "may have expired: 401 Unauthorized");
    assert!(
        error.contains(&format!("context \"prod\" ({})", server.url)) && !error.contains("s3cr3t"),
        "{error}"
    );
}

#[test]
fn a_forbidden_lookup_fails_at_its_line() {
    let server = ApiServer::start(|target| Reply::status(403, "not for you").filter(|_| target == AUTH));
    let error = render(&server, PASSWORD, &[]).fails(1, "v1 Secret web/auth: 403 Forbidden: not for you");
    assert!(error.contains("context \"prod\"") && error.contains("templates/a.yaml:3"), "{error}");
}

#[test]
fn a_release_history_that_is_forbidden_is_not_taken_for_an_install() {
    let server =
        ApiServer::start(|target| Reply::status(403, "no").filter(|_| target.contains("labelSelector")));
    render(&server, APIS, &[]).fails(1, "cannot tell whether rel is installed");
}

#[test]
fn a_throttled_request_is_tried_again_but_not_forever() {
    let throttle = || Some(Reply::Raw(429, "Retry-After: 0\r\n".into(), "slow down".into()));
    let tries = AtomicUsize::new(0);
    let server = ApiServer::start(move |target| match target {
        AUTH if tries.fetch_add(1, Ordering::SeqCst) < 2 => throttle(),
        _ => with_secret(target),
    });
    assert_prints(render(&server, PASSWORD, &[]), "password: aHVudGVyMg==");
    assert_eq!(server.count(AUTH), 3);
    render(&ApiServer::start(move |_| throttle()), APIS, &[]).fails(1, "429 Too Many Requests");
}

#[test]
fn a_list_is_read_page_by_page_and_once() {
    let page = |name, next| {
        Reply::ok(json!({"kind": "SecretList", "metadata": next, "items": [{"metadata": {"name": name}}]}))
    };
    let server = ApiServer::start(move |target| match target.strip_prefix("/api/v1/secrets?limit=500")? {
        "" => page("a", json!({"continue": "x/y=", "remainingItemCount": 2})),
        "&continue=x%2Fy%3D" => page("b", json!({"continue": "z"})),
        _ => page("c", json!({"resourceVersion": "7"})),
    });
    let template = r#"{{ $_ := lookup "v1" "Secret" "" "" }}{{ with lookup "v1" "Secret" "" "" }}
seen: {{ .metadata }}{{ range .items }} {{ .apiVersion }}/{{ .kind }}/{{ .metadata.name }}{{ end }}{{ end }}"#;
    assert_prints(
        render(&server, template, &[]),
        "seen: map[resourceVersion:7] v1/Secret/a v1/Secret/b v1/Secret/c",
    );
    assert_eq!(server.count("/api/v1/secrets?limit=500"), 1);
}

#[test]
fn a_list_whose_pages_expire_is_read_whole_and_one_without_end_is_refused() {
    let page = |name, next| {
        Reply::ok(json!({"metadata": {"continue": next}, "items": [{"metadata": {"name": name}}]}))
    };
    let server = ApiServer::start(move |target| match target {
        "/api/v1/secrets?limit=500" => page("old", "x"),
        "/api/v1/secrets?limit=500&continue=x" => Reply::status(410, "too old"),
        "/api/v1/secrets" => page("new", ""),
        _ => page("again", "x").filter(|_| target.starts_with("/api/v1/configmaps")),
    });
    let names = |kind| {
        format!(
            r#"names:{{{{ range (lookup "v1" "{kind}" "" "").items }}}} {{{{ .metadata.name }}}}{{{{ end }}}}"#
        )
    };
    assert_prints(render(&server, &names("Secret"), &[]), "names: new");
    render(&server, &names("ConfigMap"), &[]).fails(1, "its pages never end");
}

#[test]
fn a_server_that_never_answers_is_an_error_and_never_a_mock() {
    let server = ApiServer::start(|_| Some(Reply::Silence));
    let error = render(&server, APIS, &["--kube-timeout", "0.2"]).fails(1, "timed out");
    assert!(error.contains("context \"prod\""), "{error}");
}

#[test]
fn a_server_that_is_no_api_server_is_an_error() {
    let server = ApiServer::start(|_| Some(Reply::Raw(200, String::new(), "<html>Log in</html>".into())));
    render(&server, APIS, &[]).fails(1, "not what an API server sends");
    render(&ApiServer::start(|_| None), APIS, &["--limit", "input-bytes=200"]).fails(1, "input-bytes");
}

#[test]
fn a_stored_release_makes_an_upgrade() {
    let stored =
        |version: &str| json!({"metadata": {"labels": {"owner": "helm", "name": "rel", "version": version}}});
    let server = ApiServer::start(move |target| {
        let is_history =
            target.starts_with("/api/v1/namespaces/web/secrets?labelSelector=owner%3Dhelm%2Cname%3Drel&");
        Reply::ok(json!({"items": [stored("10"), stored("9")]})).filter(|_| is_history)
    });
    let template = "is: {{ .Release.IsUpgrade }} {{ .Release.Revision }}";
    assert_prints(render(&server, template, &["-n", "web"]), "is: true 11");
    assert_prints(render(&server, template, &["-n", "other"]), "is: false 1");
}

#[test]
fn kubeconfigs_merge_and_no_credential_travels_without_tls() {
    let server = ApiServer::start(|_| None);
    let sandbox = sandbox(&server, "namespace: {{ .Release.Namespace }}");
    sandbox.write(
        "first",
        "current-context: ''\ncontexts: [{name: dev, context: {cluster: c, user: u, namespace: 2024}}]",
    );
    let list = std::env::join_paths(["missing", "first", ".kube/config"]).unwrap();
    let run = |flags: &[&str]| {
        let mut command = sandbox.command(&[&["render", "rel", "demo", "--cluster", "live"], flags].concat());
        Ran::of(command.env("KUBECONFIG", &list).env("HELM_KUBEASGROUPS", "a,b"), b"")
    };
    assert_prints(run(&[]), "namespace: default");
    assert_prints(run(&["--kube-context", "dev", "--kube-as-user", "ann"]), "namespace: 2024");
    let head = server.heads().pop().unwrap();
    assert!(head.contains("impersonate-user: ann") && head.contains("impersonate-group: b"), "{head}");
    assert!(!head.contains("s3cr3t"), "{head}");
    run(&["--kube-context", "qa"]).fails(1, "no context \"qa\"");
    run(&["--kubeconfig", "missing"]).fails(1, "cannot read missing");
}

#[test]
fn a_missing_or_broken_kubeconfig_stops_only_what_needs_a_cluster() {
    let sandbox = Sandbox::with_chart(&[("templates/a.yaml", "namespace: {{ .Release.Namespace }}")]);
    sandbox.run(&["cluster", "show"]).fails(1, "no cluster is configured");
    sandbox.write(".kube/config", "users:\n- user: {token: s3cr3t\n");
    assert!(!sandbox.run(&["cluster", "show"]).fails(1, ".kube/config:").contains("s3cr3t"));
    assert_prints(sandbox.run(&["template", "demo"]), "namespace: default");
}

#[test]
fn a_snapshot_answers_a_charts_lookups_with_stand_ins_for_secrets() {
    let server = ApiServer::start(with_secret);
    let sandbox = sandbox(
        &server,
        &format!("{PASSWORD}\nabsent: {{{{ len (lookup \"v1\" \"ConfigMap\" \"web\" \"x\") }}}}"),
    );
    let snapshot = ["cluster", "snapshot", "rel", "demo", "-o", "clusters/prod.json"];
    let offline = || sandbox.run(&["render", "rel", "demo", "--cluster", "clusters/prod.json"]);
    sandbox.run(&snapshot).exits(0);
    let text = sandbox.read("clusters/prod.json");
    assert!(!text.contains("hunter2") && !text.contains("aHVudGVyMg"), "{text}");
    assert!(text.contains(r#""team": "web""#) && text.contains(r#""empty": """#), "{text}");
    assert_eq!(offline().err, "");
    assert_prints(offline(), "password: c3RhbmQtaW4tZm9yLXdlYi1hdXRoLXBhc3N3b3Jk");
    assert_eq!(sandbox.run(&snapshot[..4]).exits(0), text);

    sandbox.run(&[&snapshot[..], &["--show-secrets"]].concat()).exits(0);
    // An update for no chart keeps the Secret, and so must keep the file private.
    sandbox.run(&["cluster", "snapshot", "-o", "clusters/prod.json", "--update"]).exits(0);
    assert_prints(offline(), "password: aHVudGVyMg==");
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        assert_eq!(
            sandbox.path().join("clusters/prod.json").metadata().unwrap().permissions().mode() & 0o777,
            0o600
        );
    }
}

#[test]
fn a_snapshot_records_the_crds_that_a_chart_uses_or_all_that_may_be_read() {
    let server = ApiServer::start(|target| match target.rsplit('/').next()? {
        "apis" => Reply::groups(json!([
            group("apiextensions.k8s.io", "v1", "Current", &["CustomResourceDefinition"]),
            group("example.com", "v1", "Current", &["Widget", "Gadget", "Vault"]),
        ])),
        "vaults.example.com" => Reply::status(403, "not for you"),
        name => {
            let kind =
                ["Widget", "Gadget"].into_iter().find(|kind| name.starts_with(&kind.to_lowercase()))?;
            let spec = json!({"group": "example.com", "names": {"kind": kind}});
            Reply::ok(json!({"kind": "CustomResourceDefinition", "metadata": {"name": name}, "spec": spec}))
        }
    });
    let sandbox = sandbox(&server, "---\n{apiVersion: example.com/v1, kind: Widget, metadata: {name: a}}");
    let names = |ran: Ran| {
        let snapshot: Value = serde_json::from_str(&ran.exits(0)).unwrap();
        snapshot["crds"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|crd| crd["metadata"]["name"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(names(sandbox.run(&["cluster", "snapshot"])), [""; 0]);
    assert_eq!(names(sandbox.run(&["cluster", "snapshot", "rel", "demo"])), ["widgets.example.com"]);
    let all = sandbox.run(&["cluster", "snapshot", "--all-crds"]);
    assert!(all.err.contains("are not recorded") && all.err.contains("not for you"), "{}", all.err);
    assert_eq!(names(all), ["gadgets.example.com", "widgets.example.com"]);
}

fn live(server: &ApiServer) -> Cluster {
    Cluster::live(KubeSettings::new().kubeconfig_text(server.kubeconfig()))
}

#[test]
fn a_hundred_concurrent_renders_share_one_discovery() {
    let server = ApiServer::start(|_| {
        // Slow enough for the renders to pile up behind the first.
        std::thread::sleep(Duration::from_millis(20));
        None
    });
    let files = [("Chart.yaml", "apiVersion: v2\nname: demo\nversion: 0.1.0"), ("templates/a.yaml", APIS)];
    let (chart, renderer) = (Chart::from_files(files, &Limits::default()).unwrap(), Renderer::new());
    let cluster = live(&server);
    let render = |name: String, cluster: Cluster| {
        let manifest = renderer.render(&Release::new(name, chart.clone()).cluster(cluster)).unwrap();
        assert!(String::from_utf8(manifest.to_bytes()).unwrap().contains("apps/v1/Deployment"));
    };
    let discoveries = || ["/version", "/api", "/apis"].map(|path| server.count(path));
    std::thread::scope(|scope| {
        for number in 0..100 {
            let cluster = cluster.clone();
            scope.spawn(move || render(format!("rel-{number}"), cluster));
        }
    });
    assert_eq!(discoveries(), [1; 3]);

    render("a".into(), cluster.clone().with_api("example.com/v1").unwrap());
    assert_eq!(discoveries(), [1; 3]);
    cluster.refresh();
    render("a".into(), cluster.clone());
    assert_eq!(discoveries(), [2; 3]);
    render("a".into(), cluster.with_discovery_lifetime(Duration::ZERO));
    assert_eq!(discoveries(), [3; 3]);
}

#[test]
fn a_cancelled_call_stops_waiting_and_costs_the_next_nothing() {
    let (cancel, requests) = (Cancel::new(), AtomicUsize::new(0));
    let limits = Limits::default().cancelled_by(&cancel);
    let server = ApiServer::start(move |target| {
        let is_first = target == "/version" && requests.fetch_add(1, Ordering::SeqCst) == 0;
        is_first.then(|| cancel.cancel()).map(|()| Reply::Silence)
    });
    let cluster = live(&server);
    assert_eq!(cluster.capabilities(&limits).unwrap_err().kind(), ErrorKind::Cancelled);
    assert_eq!(cluster.capabilities(&Limits::default()).unwrap().minor(), "30+");
}
