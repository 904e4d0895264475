//! `serve`, as a client in another language sees it.

mod checks;
mod provider;

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::run::{Ran, Sandbox, testchart};

/// The answers, in the order in which they came.
fn serve(sandbox: &Sandbox, flags: &[&str], lines: &[String]) -> Vec<Value> {
    let printed =
        Ran::of(&mut sandbox.command(&[&["serve"], flags].concat()), lines.join("\n").as_bytes()).exits(0);
    printed.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// A server that is asked one thing after another.
struct Session(Child, BufReader<ChildStdout>);

impl Session {
    fn start(sandbox: &Sandbox, flags: &[&str]) -> Self {
        let mut command = sandbox.command(&[&["serve"], flags].concat());
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(child.stdout.take().unwrap());
        Session(child, answers)
    }

    fn send(&mut self, line: &str) {
        writeln!(self.0.stdin.as_ref().unwrap(), "{line}").unwrap();
    }

    fn next(&mut self) -> Value {
        let mut line = String::new();
        self.1.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(&request(1, method, params));
        self.next()
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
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

#[test]
fn a_small_request_passes_those_that_wait_for_memory() {
    // The first to grow keeps the lead until it is cancelled, so the others wait for it.
    let template =
        "{{ if .Values.large }}{{ $a := repeat 40000000 \"a\" }}{{ range 9000000000000 }}{{ end }}{{ end }}";
    let sandbox = Sandbox::with_chart(&[("templates/a.yaml", template)]);
    let limits = ["--limit=render-bytes=90000000", "--limit=steps=9000000000000000", "--limit=seconds=300"];
    let mut session = Session::start(&sandbox, &[&["--jobs=2"], &limits[..]].concat());
    (1..=6).for_each(|id| session.send(&with_values(id, json!({"large": true}))));
    session.send(&with_values(7, json!({})));
    let first = session.next();
    assert!(first["id"] == 7 && first["result"].is_object(), "{first}");

    (1..=6).for_each(|id| session.send(&json!({"method": "cancel", "params": {"id": id}}).to_string()));
    assert!((1..=6).all(|_| session.next()["error"]["kind"] == "cancelled"));
    assert_eq!(session.ask("version", json!({}))["result"]["version"], env!("CARGO_PKG_VERSION"));
    drop(session.0.stdin.take());
    assert!(session.0.wait().unwrap().success());
}

#[test]
fn validate_gives_the_field_that_the_server_refuses() {
    let template =
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  size: {{ toJson .Values.size }}\n";
    let sandbox = Sandbox::with_chart(&[("templates/a.yaml", template)]);
    let mut session = Session::start(&sandbox, &[]);
    let mut findings = |size: Value| {
        let params = json!({"name": "a", "chart": "./demo", "values": [{"inline": {"size": size}}]});
        session.ask("validate", params)["result"]["findings"].take()
    };
    assert_eq!(findings(json!("1")), json!([]));
    let found = &findings(json!(1))[0];
    assert_eq!((&found["type"], &found["causes"][0]["line"]), (&json!("rejected"), &json!(5)));
}
