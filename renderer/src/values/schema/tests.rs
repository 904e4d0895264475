use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;
use crate::values::prepare;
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
    let draft_7 = json!({"$schema": keyword::Draft::V7.url(), "properties": {"a": text, "b": list}});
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

fn values() -> impl Strategy<Value = Value> {
    let scalars = vec![json!(null), json!(true), json!(1), json!(2), json!(1.5), json!(""), json!("aé")];
    prop::sample::select(scalars).prop_recursive(2, 6, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec(("[ab]", inner), 0..3).prop_map(Value::from_iter),
        ]
    })
}

fn schemas() -> impl Strategy<Value = Value> {
    let simple = json!([
        true, false, {"type": "integer"}, {"type": ["string", "object"]}, {"enum": [1, [1], "aé"]},
        {"minimum": 1.5}, {"exclusiveMaximum": 2}, {"maxLength": 2}, {"minItems": 1}, {"pattern": "^a"},
        {"maxProperties": 1}, {"uniqueItems": true}, {"required": ["a"]}, {"multipleOf": 2},
        {"$ref": "#/definitions/small", "type": "string"},
    ]);
    prop::sample::select(simple.as_array().unwrap().clone()).prop_recursive(3, 12, 3, |inner| {
        (0..8, inner.clone(), inner.clone(), inner).prop_map(|(form, a, b, c)| match form {
            0 => json!({"allOf": [a, b]}),
            1 => json!({"anyOf": [a, b]}),
            2 => json!({"oneOf": [a, b, c]}),
            3 => json!({"not": a}),
            4 => json!({"if": a, "then": b, "else": c}),
            5 => json!({"items": a, "prefixItems": [b]}),
            6 => json!({"properties": {"a": a}, "additionalProperties": b}),
            _ => json!({"patternProperties": {"b": a}, "additionalProperties": b}),
        })
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_screen_never_contradicts_the_crate(
        schema in schemas(),
        samples in prop::collection::vec(values(), 20),
        draft in prop::sample::select(vec![keyword::Draft::V6, keyword::Draft::V7, keyword::Draft::V2020]),
    ) {
        let schema = json!({"$schema": draft.url(), "allOf": [schema], "definitions": {"small": {"maximum": 1}}});
        let limits = &Limits::default();
        let document = Document::read(schema.to_string().as_bytes(), "", limits).unwrap();
        let compiled = Compiled::new(&document, false).unwrap();
        for sample in samples {
            let sample: Data = serde_json::from_value(sample).unwrap();
            let verdict = screen::judge(&document, &sample, limits).unwrap();
            prop_assert!(verdict == Verdict::Unknown || verdict == compiled.faults(&sample).is_empty().into(), "{:?}", sample);
        }
    }
}
