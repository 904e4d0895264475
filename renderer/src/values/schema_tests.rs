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
fn no_file_is_read_and_no_url_without_a_fetcher() {
    for (url, why) in
        [("http://127.0.0.1/a.json", "which takes a chart"), ("file:///other.json", "and only http")]
    {
        let message = refusal(&json!({"$ref": format!("{url}#/definitions/a")}), "{}");
        assert!(message.contains(&format!("refers to {url}, {why}")), "{message}");
        let unused = json!({"definitions": {"a": {"$ref": url}}});
        check_under(&unused.to_string(), "{}", &Limits::default()).unwrap();
    }
}

/// A schema that leads through `levels` definitions, each made by `level` from a reference to the next.
fn chain(levels: usize, level: impl Fn(Value) -> Value, last: &Value) -> Value {
    let definition = |n: usize| {
        let next = json!({"$ref": format!("#/$defs/{}", n + 1)});
        (n.to_string(), if n < levels { level(next) } else { last.clone() })
    };
    json!({"$ref": "#/$defs/0", "$defs": (0..=levels).map(definition).collect::<Value>()})
}

#[test]
fn references_that_multiply_meet_the_limit() {
    let few = Limits::default().with(Limit::Steps, 100_000);
    let no_time = Limits::default().with(Limit::Seconds, 0);
    for (keyword, last, limits, limit) in [
        ("allOf", json!({"type": "string"}), &Limits::default(), Limit::Steps),
        ("allOf", json!({}), &few, Limit::Steps),
        ("anyOf", json!({"$id": "other.json", "type": "string"}), &few, Limit::Steps),
        ("allOf", json!({"unevaluatedProperties": true}), &no_time, Limit::Seconds),
    ] {
        let schema = chain(40, |next| json!({keyword: [next, next]}), &last);
        let error = check_under(&schema.to_string(), "{}", limits).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Limit(limit), "{last}");
    }
}

#[test]
fn a_long_chain_of_references_is_followed_up_to_the_limit() {
    let schema = chain(3_000, |next| json!({"allOf": [next]}), &json!({"required": ["a"]})).to_string();
    check_under(&schema, "{a: 1}", &Limits::default()).unwrap();
    assert!(check_under(&schema, "{}", &Limits::default()).unwrap_err().message().contains("required"));
    let error = check_under(&schema, "{a: 1}", &Limits::default().with(Limit::Depth, 1_000)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit(Limit::Depth));
}

#[test]
fn a_cycle_is_an_error_also_beside_a_schema_with_a_url() {
    let definitions = json!({"a": {"$ref": "#/$defs/a"}, "x": {"$id": "other.json"}});
    let message = refusal(&json!({"$ref": "#/$defs/a", "$defs": definitions}), "{}");
    assert!(message.contains("refers to itself without end"), "{message}");
}
