//! `serve`, as a client in another language sees it.

use serde_json::{Value, json};

use crate::run::{Ran, Sandbox, testchart};

/// The answers, in the order in which they came.
fn serve(sandbox: &Sandbox, flags: &[&str], lines: &[String]) -> Vec<Value> {
    let printed =
        Ran::of(&mut sandbox.command(&[&["serve"], flags].concat()), lines.join("\n").as_bytes()).exits(0);
    printed.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn request(id: u32, method: &str, params: Value) -> String {
    json!({"id": id, "method": method, "params": params}).to_string()
}

fn with_values(id: u32, values: Value) -> String {
    request(id, "render", json!({"name": "a", "chart": "./demo", "values": [{"inline": values}]}))
}

fn answer(answers: &[Value], id: u32) -> &Value {
    answers.iter().find(|answer| answer["id"] == id).unwrap()
}

fn kinds(objects: &Value) -> Vec<&str> {
    objects.as_array().unwrap().iter().map(|object| object["kind"].as_str().unwrap()).collect()
}

#[test]
fn pulumis_request_warns_of_the_ingress_that_it_would_lose() {
    let options = json!({"release_name": "shop", "namespace": "web", "path": testchart(""), "chart": "lost-ingress", "fetch_opts": {"caFile": ""}});
    let with_cluster = json!({"id": 2, "method": "pulumi.template", "params": options, "cluster": "1.34"});
    let compared =
        request(3, "compare", json!({"name": "shop", "chart": testchart("lost-ingress"), "as": "chart"}));
    let answers = serve(
        &Sandbox::new(),
        &[],
        &[request(1, "pulumi.template", options), with_cluster.to_string(), compared],
    );

    let (lost, kept) = (answer(&answers, 1), answer(&answers, 2));
    assert!(!kinds(&lost["result"]).contains(&"Ingress") && kinds(&kept["result"]).contains(&"Ingress"));
    assert!(kept["warnings"].is_null() && kept["result"][0]["metadata"]["namespace"] == "web");
    for finding in [&lost["warnings"][0], &answer(&answers, 3)["result"]["findings"][0]] {
        assert_eq!((&finding["type"], &finding["resource"]["kind"]), (&json!("missing"), &json!("Ingress")));
        assert_eq!(finding["causes"][0]["file"], "shop/templates/ingress.yaml");
    }
}

#[test]
fn a_request_keeps_its_order_of_keys_and_all_of_unicode() {
    let sandbox = Sandbox::with_chart(&[(
        "templates/a.yaml",
        "{apiVersion: v1, kind: A, spec: {{ toJson .Values }} }",
    )]);
    let line = r#"{"id":"x","method":"render","params":{"name":"a","chart":"./demo","values":[{"set":{"b.c":1,"b":"\ud83d\ude00"}}]}}"#;
    let answers = serve(&sandbox, &[], &[line.to_owned()]);
    assert_eq!(
        (&answers[0]["id"], &answers[0]["result"]["objects"][0]["spec"]),
        (&json!("x"), &json!({"b": "😀"}))
    );
    assert!(
        answers[0]["result"]["manifest"]
            .as_str()
            .unwrap()
            .starts_with("---\n# Source: demo/templates/a.yaml\n")
    );
}

#[test]
fn a_bad_request_gets_an_error_and_the_server_goes_on() {
    let sandbox = Sandbox::with_chart(&[("templates/a.yaml", "a: {{ required \"give a\" .Values.a }}")]);
    let lines = [
        "hunter2".to_owned(),
        request(1, "install", json!({})),
        request(2, "render", json!({"name": "a", "chart": "./demo", "cluster": 1.30})),
        request(3, "render", json!({"name": "a", "chrat": "./demo"})),
        with_values(4, json!({})),
        with_values(5, json!({"a": "a".repeat(5000)})),
        with_values(6, json!({"a": 1})),
    ];
    let answers = serve(&sandbox, &["--max-request-bytes", "1000"], &lines);
    assert!(answers[0]["id"].is_null() && !answers[0].to_string().contains("hunter2"));
    let errors: Vec<_> = (1..=6).map(|id| answer(&answers, id)["error"]["kind"].as_str()).collect();
    assert_eq!(errors, [Some("request"), Some("input"), Some("input"), Some("refused"), Some("limit"), None]);
}

#[test]
fn an_endless_chart_costs_only_its_own_request() {
    let template = r#"{{ define "again" }}{{ template "again" . }}{{ end }}
        {{- if .Values.loops }}{{ range 9000000000000 }}{{ end }}{{ else if .Values.recurses }}{{ template "again" . }}{{ end }}"#;
    let sandbox = Sandbox::with_chart(&[("templates/a.yaml", template)]);
    let mut lines = vec![with_values(0, json!({"loops": true})), with_values(1, json!({"recurses": true}))];
    lines.extend((2..200).map(|id| with_values(id, json!({}))));

    let answers = serve(&sandbox, &["--limit", "steps=1000000"], &lines);
    assert!([0, 1].iter().all(|&id| answer(&answers, id)["error"]["kind"] == "limit"));
    assert!((2..200).all(|id| answer(&answers, id)["result"].is_object()));

    // The cancel is read only after the queue has let every other request through.
    lines.push(json!({"method": "cancel", "params": {"id": 0}}).to_string());
    let answers = serve(&sandbox, &["--limit", "steps=9000000000000000"], &lines);
    assert_eq!((answers.len(), &answer(&answers, 0)["error"]["kind"]), (200, &json!("cancelled")));
}
