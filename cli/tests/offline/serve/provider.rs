//! What a provider's request brings along, and what it gets back.

use serde_json::{Value, json};

use super::{Session, answer, request, serve};
use crate::api_server::{self, ApiServer};
use crate::chart_server::{ChartServer, PASSWORD, Reply};
use crate::run::Sandbox;

const SETTINGS: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {{ toJson .Values }}\n";

fn with(mut params: Value, more: Value) -> Value {
    params.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    params
}

fn demo(more: Value) -> Value {
    with(json!({"name": "a", "chart": "./demo"}), more)
}

fn message(answer: &Value) -> &str {
    answer["error"]["message"].as_str().unwrap_or_else(|| panic!("no error in {answer}"))
}

#[test]
fn a_result_has_the_charts_versions_and_its_notes() {
    let sandbox = Sandbox::with_chart(&[
        ("Chart.yaml", "{apiVersion: v2, name: demo, version: 1.2.3, appVersion: v4, deprecated: true}"),
        ("templates/NOTES.txt", "Open {{ .Release.Name }}"),
        ("charts/db/Chart.yaml", "{apiVersion: v2, name: db, version: 1.0.0}"),
        ("charts/db/templates/NOTES.txt", "Back it up"),
    ]);
    let mut session = Session::start(&sandbox, &[]);
    let result = session.ask("render", demo(json!({})))["result"].take();
    let chart = ["name", "version", "appVersion", "deprecated"].map(|key| result["chart"][key].clone());
    assert_eq!(json!([chart, result["notes"]]), json!([["demo", "1.2.3", "v4", true], "Open a"]));
    assert_eq!(
        session.ask("render", demo(json!({"subchartNotes": true})))["result"]["notes"],
        "Open a\nBack it up"
    );
}

#[test]
fn values_as_yaml_text_come_in_order_and_before_the_others() {
    let sandbox = Sandbox::with_chart(&[("templates/a.yaml", SETTINGS)]);
    let mut session = Session::start(&sandbox, &[]);
    let params = json!({"valuesYaml": ["a: one\nb: one\nc: one", "b: two\nc: two"], "values": [{"inline": {"c": "three"}}]});
    let data = &session.ask("render", demo(params))["result"]["objects"][0]["data"];
    assert_eq!(*data, json!({"a": "one", "b": "two", "c": "three"}));
    let refusal = session.ask("render", demo(json!({"valuesYaml": ["a: b", "password: [hunter2"]})));
    assert!(
        message(&refusal).contains("valuesYaml[1]") && !refusal.to_string().contains("hunter2"),
        "{refusal}"
    );
}

#[test]
fn a_login_serves_its_own_request_and_shows_in_no_error() {
    let (sandbox, server) = (Sandbox::new(), ChartServer::with_shop(&["1.0.0", "1.1.0"]));
    server.require_login();
    let mut session = Session::start(&sandbox, &[]);
    let shop = json!({"name": "a", "chart": "shop", "repo": server.url, "version": "^1", "certFile": ""});
    let mut ask = |more| session.ask("render", with(shop.clone(), more));
    assert_eq!(ask(json!({}))["error"]["kind"], "fetch");
    let refusal = ask(json!({"username": "me", "password": "hunter2"}));
    assert!(refusal["error"]["kind"] == "fetch" && !refusal.to_string().contains("hunter2"), "{refusal}");
    assert_eq!(ask(json!({"username": "me", "password": PASSWORD}))["result"]["chart"]["version"], "1.1.0");

    let verified = json!({"username": "me", "password": PASSWORD, "verify": true, "keyring": "keys.gpg"});
    assert!(ask(verified)["result"].is_null());
    let mistakes = [
        (json!({"password": "hunter2"}), "needs `username`"),
        (json!({"verify": true}), "needs `keyring`"),
        (json!({"certFile": "a.pem"}), "go together"),
        (json!({"certFile": "a.pem", "keyFile": "b.pem"}), ".pem"),
        (json!({"postRender": "cat"}), "`postRenderer`"),
        (json!({"kubeconfig": "a", "kubeconfigText": "b"}), "not both"),
    ];
    for (more, words) in mistakes {
        let refusal = ask(more);
        assert!(message(&refusal).contains(words), "{refusal}");
    }
}

#[test]
fn every_answer_from_a_stale_cache_says_so() {
    let (sandbox, server) = (Sandbox::new(), ChartServer::with_shop(&["1.0.0"]));
    let shop = json!({"name": "a", "chart": "shop", "repo": server.url, "version": "1.0.0"});
    assert!(Session::start(&sandbox, &[]).ask("render", shop.clone())["notes"].is_null());

    server.filter(|_| Some(Reply::status(503)));
    let method = |id| if id % 2 == 0 { "render" } else { "compare" };
    let answers =
        serve(&sandbox, &[], &Vec::from_iter((0..12).map(|id| request(id, method(id), shop.clone()))));
    for answer in (0..12).map(|id| answer(&answers, id)) {
        assert!(answer["result"].is_object() && answer["notes"][0]["topic"] == "fetch", "{answer}");
        assert!(answer["notes"][0]["message"].as_str().unwrap().ends_with("may be stale"));
    }
}

#[test]
fn a_request_brings_its_own_cluster() {
    let template = "{apiVersion: v1, kind: A, spec: {{ .Capabilities.KubeVersion.Minor | quote }} }";
    let sandbox = Sandbox::with_chart(&[("templates/a.yaml", template)]);
    let [one, other] = ["31", "32"].map(|minor| {
        let version = json!({"gitVersion": format!("v1.{minor}.0"), "major": "1", "minor": minor});
        ApiServer::start(move |target| {
            api_server::Reply::ok(version.clone()).filter(|_| target.starts_with("/version"))
        })
    });
    sandbox.write("own", one.kubeconfig().replace("current-context: prod", ""));
    let mut session = Session::start(&sandbox, &["--kubeconfig=own", "--kube-token=of-the-process"]);
    let mut ask = |more| session.ask("render", demo(with(json!({"as": "chart-v4"}), more)));
    let minor = |answer: Value| {
        answer["result"]["objects"][0]["spec"].as_str().map_or(answer.to_string(), Into::into)
    };
    assert_eq!(minor(ask(json!({"kubeContext": "prod"}))), "31");
    assert_eq!(minor(ask(json!({"kubeconfigText": other.kubeconfig()}))), "32");
    assert!(other.heads().iter().all(|head| !head.contains("of-the-process")));
    for (server, expected) in [(&one, "31"), (&other, "32")] {
        sandbox.write("written-anew", server.kubeconfig());
        assert_eq!(minor(ask(json!({"kubeconfig": "written-anew"}))), expected);
    }
    assert!(message(&ask(json!({"kubeContext": "staging"}))).contains("no context \"staging\""));
    let refusal = ask(json!({"kubeconfigText": "users: [{user: {token: hunter2"}));
    assert!(refusal["result"].is_null() && !refusal.to_string().contains("hunter2"), "{refusal}");
}

#[test]
fn a_post_renderer_filters_and_cannot_hold_a_worker() {
    let sandbox = Sandbox::with_chart(&[("templates/a.yaml", SETTINGS), ("values.yaml", "colour: red")]);
    let filtered =
        |script: &str| demo(json!({"postRenderer": {"command": "/bin/sh", "args": ["-c", script]}}));
    let mut session = Session::start(&sandbox, &["--jobs=1"]);
    let answer = session.ask("render", filtered("/bin/sed s/red/blue/"));
    assert_eq!(answer["result"]["objects"][0]["data"]["colour"], "blue", "{answer}");
    let report = session.ask("validate", filtered("/bin/sed s/^data:/dada:/"));
    assert_eq!(report["result"]["findings"][0]["type"], "rejected", "{report}");
    assert_eq!(session.ask("render", filtered("exit 3"))["error"]["kind"], "post-renderer");

    session.send(&request(2, "render", filtered(": > began; exec /bin/sleep 600")));
    while !sandbox.path().join("began").exists() {
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    session.send(&json!({"method": "cancel", "params": {"id": 2}}).to_string());
    assert_eq!(session.next()["error"]["kind"], "cancelled");
}
