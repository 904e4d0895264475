use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;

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
