use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;
use crate::Helm;

fn is_valid(schema: &Value, value: &Value) -> bool {
    let (schema, value) = (Schema::new(schema.to_string().into(), String::new()), value.clone());
    let value = serde_json::from_value(value).unwrap();
    schema.faults(&value, Arrangement::List, None, Helm::V4.dialect(), &Limits::default()).unwrap().is_empty()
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
        {"$ref": "#/definitions/small", "type": "string"}, {"dependencies": {"a": ["b"]}},
        {"dependentRequired": {"b": ["a"]}}, {"$ref": "#/definitions/inner"}, {"$ref": "inner.json"},
    ]);
    prop::sample::select(simple.as_array().unwrap().clone()).prop_recursive(3, 12, 3, |inner| {
        (0..14, inner.clone(), inner.clone(), inner).prop_map(|(form, a, b, c)| match form {
            0 => json!({"allOf": [a, b]}),
            1 => json!({"anyOf": [a, b]}),
            2 => json!({"oneOf": [a, b, c]}),
            3 => json!({"not": a}),
            4 => json!({"if": a, "then": b, "else": c}),
            5 => json!({"items": a, "prefixItems": [b]}),
            6 => json!({"properties": {"a": a}, "additionalProperties": b}),
            7 => json!({"contains": a, "minContains": 0, "maxContains": 1}),
            8 => json!({"contains": a, "propertyNames": b}),
            9 => json!({"anyOf": [a, b], "unevaluatedProperties": c}),
            10 => json!({"allOf": [a], "prefixItems": [b], "unevaluatedItems": c}),
            11 => json!({"dependentSchemas": {"a": a}, "properties": {"b": b}}),
            12 => json!({"if": a, "then": b, "unevaluatedProperties": false}),
            _ => json!({"patternProperties": {"b": a}, "additionalProperties": b}),
        })
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn values_are_judged_as_an_independent_validator_judges_them(
        schema in schemas(),
        samples in prop::collection::vec(values(), 20),
        draft in prop::sample::select(vec![keyword::Draft::V6, keyword::Draft::V7, keyword::Draft::V2020]),
    ) {
        let inner = json!({"$id": "inner.json", "allOf": [{"$ref": "#/definitions/small"}], "definitions": {"small": {"minimum": 2}}});
        let definitions = json!({"small": {"maximum": 1}, "inner": inner});
        let schema = json!({"$schema": draft.url(), "$id": "http://127.0.0.1/a.json", "allOf": [schema], "definitions": definitions});
        let other = jsonschema::validator_for(&schema).unwrap();
        for sample in samples {
            prop_assert_eq!(is_valid(&schema, &sample), other.is_valid(&sample), "{} {}", schema, sample);
        }
    }
}

#[test]
fn bytes_that_are_not_utf8_are_a_string() {
    let faults = |schema: Value| {
        let (schema, value) =
            (Schema::new(schema.to_string().into(), String::new()), Data::from_bytes(b"a\xff\xfe"));
        schema.faults(&value, Arrangement::List, None, Helm::V4.dialect(), &Limits::default()).unwrap().len()
    };
    assert_eq!(faults(json!({"type": "string", "minLength": 3, "pattern": "^a..$"})), 0);
    assert_eq!(faults(json!({"type": "object", "maxLength": 2})), 2);
}
