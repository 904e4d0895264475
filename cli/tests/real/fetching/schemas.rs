//! Schemas with references: each Helm and we take the same values, and download the same files.

use serde_json::{Value, json};

use crate::chart_server::{ChartServer, Reply};
use crate::registry_server::helm;
use crate::run::Sandbox;

const DRAFT_7: &str = "http://json-schema.org/draft-07/schema#";
const DRAFT_2019: &str = "https://json-schema.org/draft/2019-09/schema";
const VALUES: &str = "{a: x, 'n': 0.3, list: [1, b], tree: {kids: [{kids: [], odd: 1}]}, schema: {type: 3}}";

fn served() -> Value {
    let vocabulary = |name| (format!("https://json-schema.org/draft/2020-12/vocab/{name}"), true);
    let kids = |reference| json!({"kids": {"items": reference}});
    json!({
        "/a.json": {"definitions": {"s": {"type": "string"}, "n": {"$ref": "sub/b.json#/x"},
            "far": {"$ref": "/never.json"}, "mail": {"format": "email"}}},
        "/sub/b.json": {"x": {"type": "integer"}},
        "/root.json": {"properties": {"z": {"$ref": "/gone.json"}}, "definitions": {"s": {}}},
        "/flawed.json": {"definitions": {"s": {}, "t": {"type": 3}}},
        "/meta.json": {"$schema": DRAFT_7, "required": ["title"]},
        "/lax.json": {"$schema": "https://json-schema.org/draft/2020-12/schema",
            "$vocabulary": Value::from_iter(["core", "applicator"].map(vocabulary))},
        "/tree.json": {"$dynamicAnchor": "node", "properties": kids(json!({"$dynamicRef": "#node"}))},
        "/old-tree.json": {"$schema": DRAFT_2019, "$recursiveAnchor": true,
            "properties": kids(json!({"$recursiveRef": "#"}))},
    })
}

fn schemas(url: &str) -> Value {
    let to = |path: &str| json!({"$ref": format!("{url}{path}")});
    let (gone, cycle) = (to("/gone.json"), json!({"a": {"$ref": "#/$defs/a"}, "x": {"$id": "other.json"}}));
    let strict = |file: &str, anchor: &str, mark: Value| json!({"$id": "strict.json", anchor: mark, "$ref": format!("{url}/{file}"), "unevaluatedProperties": false});
    json!([
        {"properties": {"a": to("/a.json#/definitions/s")}},
        {"properties": {"a": to("/a.json#/definitions/n")}},
        {"$schema": DRAFT_7, "properties": {"a": to("/a.json#/definitions/mail")}},
        {"$id": format!("{url}/sub/own.json"), "properties": {"a": {"$ref": "b.json#/x"}}},
        {"properties": {"unset": gone}},
        {"definitions": {"unused": gone}, "then": gone, "contentSchema": gone},
        {"if": false, "then": gone},
        {"$schema": DRAFT_7, "$ref": "#/definitions/a", "definitions": {"a": {}}, "properties": {"b": gone}},
        {"$schema": DRAFT_7, "$ref": "#/definitions/a", "definitions": {"a": {}}, "contains": gone},
        {"$defs": {"a": {"$dynamicAnchor": "a", "allOf": [gone]}}},
        to("/root.json#/definitions/s"),
        to("/flawed.json#/definitions/s"),
        {"$schema": format!("{url}/meta.json")},
        {"$schema": format!("{url}/meta.json"), "properties": {"a": {"format": "email"}}},
        {"$schema": format!("{url}/lax.json"), "properties": {"a": {"type": "integer"}}},
        {"properties": {"tree": to("/tree.json")}},
        {"properties": {"tree": strict("tree.json", "$dynamicAnchor", "node".into())}},
        {"properties": {"tree": strict("tree.json", "$anchor", "node".into())}},
        {"$schema": DRAFT_2019, "properties": {"tree": strict("old-tree.json", "$recursiveAnchor", true.into())}},
        {"$schema": DRAFT_2019, "properties": {"tree": strict("old-tree.json", "$recursiveAnchor", false.into())}},
        {"$ref": "#/$defs/a", "$defs": cycle},
        {"not": {"$ref": "#/$defs/a"}, "$defs": cycle},
        {"anyOf": [{"$ref": "#"}, true], "$defs": cycle},
        {"properties": {"n": {"multipleOf": 0.1}}},
        {"properties": {"n": {"multipleOf": 0.2}}},
        {"$schema": DRAFT_7, "properties": {"list": {"items": [true], "additionalItems": {"$ref": "#it"}}},
            "definitions": {"it": {"$id": "#it", "type": "integer"}}},
        {"properties": {"tree": {"$ref": DRAFT_7}}},
        {"properties": {"schema": {"$ref": DRAFT_7}}},
    ])
}

#[test]
fn references_are_followed_as_helm_follows_them() {
    let (server, sandbox) = (ChartServer::start(), Sandbox::with_chart(&[("values.yaml", VALUES)]));
    for (path, schema) in served().as_object().unwrap() {
        server.put(path, Reply::ok(schema.to_string()));
    }
    for schema in schemas(&server.url).as_array().unwrap() {
        sandbox.write("demo/values.schema.json", schema.to_string());
        for major in [3, 4] {
            let theirs = (helm(major, &sandbox, &["template", "demo"]).code, server.paths());
            let ours = sandbox.run(&["template", "demo", "--helm", &major.to_string()]);
            assert_eq!((ours.code, server.paths()), theirs, "Helm {major}: {schema}\n{}", ours.err);
        }
    }
}
