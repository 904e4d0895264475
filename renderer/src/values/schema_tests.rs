use serde_json::{Value, json};

use super::*;
use crate::{Chart, Helm, Limit, Values};

/// Checks `values` against `schema`, which is that of a subchart `db`.
fn check_under(schema: &str, values: &str, limits: &Limits) -> Result<()> {
    let files = [
        ("Chart.yaml", "name: shop\nversion: 1.0.0"),
        ("charts/db/Chart.yaml", "name: db\nversion: 1.0.0"),
        ("charts/db/values.schema.json", schema),
    ];
    let dialect = Helm::V4.dialect();
    let user = Values::new().yaml("values", format!("db: {values}")).merge(dialect, limits)?;
    prepare(&Chart::from_files(files, limits)?, &user, dialect, true, limits).map(drop)
}

fn refusal(schema: &Value, values: &str) -> String {
    check_under(&format!("{schema:#}"), values, &Limits::default()).unwrap_err().to_string()
}

#[test]
fn an_error_names_the_chart_the_path_and_the_rule() {
    let schema = json!({"properties": {"ports": {"items": {"properties": {"0": {"type": "integer"}}}}}});
    assert_eq!(
        refusal(&schema, "{ports: [{'0': http}]}"),
        "shop/charts/db/values.schema.json: the values break the schema of shop/charts/db: \
         `db.ports[0].0`: the value is not of type \"integer\", but a string (type)"
    );
}

#[test]
fn no_rule_shows_the_value_that_breaks_it() {
    let text = json!({"maxLength": 1, "pattern": "^x", "enum": [1], "const": 1, "not": {}, "format": "uuid"});
    let list = json!({"items": [{}], "additionalItems": false, "uniqueItems": true, "contains": false});
    let draft_7 =
        json!({"$schema": "http://json-schema.org/draft-07/schema#", "properties": {"a": text, "b": list}});
    let newest =
        json!({"properties": {"a": {"oneOf": [{}, {}], "anyOf": [false]}, "b": {"unevaluatedItems": false}}});
    for (schema, rules) in [(draft_7, 9), (newest, 3)] {
        let message = refusal(&schema, "{a: hunter2, b: [hunter2, hunter2]}");
        assert_eq!(message.matches("\n- ").count(), rules, "{message}");
        assert!(!message.contains("hunter2"), "{message}");
    }
}

#[test]
fn a_malformed_schema_is_refused_with_its_line() {
    let message = refusal(&json!({"properties": {"a": {"required": true}}}), "{}");
    assert!(message.starts_with("shop/charts/db/values.schema.json:4:19: "), "{message}");
    assert!(message.contains("`/properties/a/required` must be a list"), "{message}");
}

#[test]
fn nothing_outside_the_schema_is_read() {
    for url in ["https://schemas.invalid/a.json", "file:///other.json"] {
        let message = refusal(&json!({"$ref": format!("{url}#/definitions/a")}), "{}");
        assert!(
            message.contains(&format!("refers to {url}, and nothing outside it is fetched")),
            "{message}"
        );
        let unused = json!({"definitions": {"a": {"$ref": url}}});
        check_under(&unused.to_string(), "{}", &Limits::default()).unwrap();
    }
}

#[test]
fn references_that_multiply_meet_the_limit() {
    let level = |n: usize| {
        let next = json!({"$ref": format!("#/$defs/{}", n + 1)});
        (n.to_string(), if n < 40 { json!({"allOf": [next, next]}) } else { json!({}) })
    };
    let schema = json!({"$ref": "#/$defs/0", "$defs": (0..=40).map(level).collect::<Value>()});
    let error =
        check_under(&schema.to_string(), "{}", &Limits::default().with(Limit::Steps, 10_000)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit(Limit::Steps));
}
