//! Schemas that a chart's own refers to by URL.

use serde_json::json;

use crate::chart_server::{ChartServer, Reply, packaged};
use crate::run::{Ran, Sandbox};

fn chart_referring_to(server: &ChartServer) -> Sandbox {
    let schema = json!({"properties": {"a": {"$ref": format!("{}/all.json#/$defs/a", server.url)}}});
    let object = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}";
    server.put("/all.json", Reply::ok(r#"{"$defs": {"a": {"$ref": "a.json"}}}"#));
    server.put("/a.json", Reply::ok(r#"{"type": "string"}"#));
    let schema = schema.to_string();
    Sandbox::with_chart(&[
        ("values.schema.json", &schema),
        ("values.yaml", "a: x"),
        ("templates/a.yaml", object),
    ])
}

#[test]
fn a_schema_is_downloaded_only_to_validate_and_then_comes_from_the_cache() {
    let server = ChartServer::start();
    let sandbox = chart_referring_to(&server);
    let render = |flags: &[&str]| sandbox.run(&[&["template", "demo"], flags].concat());
    render(&["--skip-schema-validation"]).exits(0);
    sandbox.run(&["show", "values", "demo"]).exits(0);
    render(&["--offline"]).fails(1, "all.json: it is not in the cache");
    assert_eq!(server.paths(), [""; 0]);
    render(&[]).exits(0);
    assert_eq!(server.paths(), ["/all.json", "/a.json"]);
    render(&["--offline", "--set", "a=1"]).fails(1, "`a`: the value is not of type \"string\"");
    render(&["--limit", "input-bytes=40"]).fails(1, "input-bytes");
    assert!(server.requests().iter().all(|request| !request.header("if-none-match").is_empty()));

    server.filter(|_| Some(Reply::status(503).header("Retry-After", "0")));
    let ran = render(&[]);
    assert!(ran.code == 0 && ran.err.contains("may be stale"), "{ran:?}");
}

#[test]
fn a_download_that_is_no_schema_is_named_and_not_shown() {
    for (reply, words) in [
        (Reply::status(404), "a.json answered 404"),
        (Reply::ok("<html>hunter2"), "a web page instead of a schema"),
        (Reply::ok("{\n\"a\": hunter2}"), "a.json:2"),
        (Reply::ok(r#"{"type": "hunter2"}"#), "`/type` must be"),
        (Reply::ok(r#"{"$ref": "file:///absent.json"}"#), "only http and https"),
    ] {
        let server = ChartServer::start();
        let sandbox = chart_referring_to(&server);
        server.put("/a.json", reply);
        let error = sandbox.run(&["template", "demo"]).fails(1, words);
        assert!(error.contains("demo/values.schema.json") && !error.contains("hunter2"), "{error}");
    }
}

#[test]
fn schemas_without_end_meet_a_limit() {
    let server = ChartServer::start();
    let sandbox = chart_referring_to(&server);
    server
        .filter(|request| request.path().ends_with("a.json").then(|| Reply::ok(r#"{"$ref": "on/a.json"}"#)));
    sandbox.run(&["template", "demo", "--limit", "steps=1000000"]).fails(1, "the limit `steps`");
}

#[test]
fn neither_a_stored_result_nor_a_chart_in_memory_outlives_a_schema() {
    for chart in ["./demo", "./demo.tgz"] {
        let server = ChartServer::start();
        let sandbox = chart_referring_to(&server);
        sandbox.write("demo.tgz", packaged(sandbox.path().join("demo").to_str().unwrap(), "demo"));
        sandbox.write("chartproof.yaml", format!("{{version: 1, releases: [{{name: a, chart: {chart}}}]}}"));
        for args in [&["test", "--update"][..], &["test"], &["test"]] {
            sandbox.run(args).exits(0);
        }
        server.put("/a.json", Reply::ok(r#"{"type": "integer"}"#));
        let ran = sandbox.run(&["test"]);
        assert!(ran.code != 0 && format!("{}{}", ran.out, ran.err).contains("integer"), "{ran:?}");

        // Only the first request for it finds the schema that refuses.
        let is_first = std::sync::atomic::AtomicBool::new(true);
        server.filter(move |request| {
            let is_later =
                request.path() == "/a.json" && !is_first.swap(false, std::sync::atomic::Ordering::SeqCst);
            is_later.then(|| Reply::ok("true"))
        });
        let request = |id| {
            format!("{}\n", json!({"id": id, "method": "render", "params": {"name": "a", "chart": chart}}))
        };
        let requests = request(1) + &request(2);
        let answers = Ran::of(&mut sandbox.command(&["serve", "--jobs", "1"]), requests.as_bytes()).exits(0);
        assert_eq!(answers.lines().map(|line| line.contains("integer")).collect::<Vec<_>>(), [true, false]);
    }
}

#[test]
fn a_unit_test_is_held_to_the_downloaded_schema() {
    let server = ChartServer::start();
    let sandbox = chart_referring_to(&server);
    for (value, code) in [("y2", 0), ("1", 1)] {
        let test = format!("{{it: renders, set: {{a: {value}}}, asserts: [{{isKind: {{of: ConfigMap}}}}]}}");
        sandbox.write("demo/tests/a_test.yaml", format!("suite: a\ntests: [{test}]\n"));
        sandbox.run(&["unittest", "demo"]).exits(code);
    }
}
