//! No object and no definition makes the server panic, however it is broken.

#[expect(dead_code, reason = "only the objects are used here, not their verdicts")]
mod cases;

use std::sync::{Arc, LazyLock};

use chartproof_admission::{Apply, Server};
use chartproof_gocompat::{Data, Map};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use cases::{Case, Question};

static CASES: LazyLock<Vec<Case>> = LazyLock::new(cases::all);

fn values() -> impl Strategy<Value = Data> {
    let scalars = prop_oneof![
        select(vec![Data::Null, true.into(), Data::Int(0), Data::Int(i64::MIN), Data::Int(i64::MAX)]),
        any::<f64>().prop_map(Data::Float),
        "[-+0-9.,/*%:@eEKia é\\[\\]'(]{0,12}".prop_map(Data::from),
        "[0-9]{1,45}(e-?[0-9]{1,20}|Ei|%)".prop_map(Data::from),
    ];
    scalars.prop_recursive(2, 8, 3, |inner| {
        let keys = select(vec!["", "name", "type", "items", "properties", "default", "hugepages-0", "é"]);
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Data::from),
            prop::collection::vec((keys, inner), 0..3).prop_map(|entries| Map::from_iter(entries).into()),
        ]
    })
}

/// Replaces what `route` leads to.
fn replace(data: &mut Data, route: &[Index], value: &Data) {
    let mut children: Vec<&mut Data> = match data {
        Data::List(items) => Arc::make_mut(items).iter_mut().collect(),
        Data::Map(map) => map.iter_mut().map(|(_, child)| child).collect(),
        _ => Vec::new(),
    };
    match route.split_first() {
        Some((step, rest)) if !children.is_empty() => {
            replace(children.swap_remove(step.index(children.len())), rest, value)
        }
        _ => *data = value.clone(),
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 4000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_object_gets_a_verdict(
        case: Index,
        minor in 17..38u32,
        route in prop::collection::vec(any::<Index>(), 0..14),
        value in values(),
    ) {
        let case = case.get(&CASES);
        let (Question::Create(sound) | Question::Update(_, sound)) = &case.question;
        let mut broken = sound.clone();
        // The last key is mostly `spec`, where most rules are.
        if let Some((_, last)) = broken.as_map_mut().and_then(|map| map.iter_mut().last()) {
            replace(last, &route, &value);
        }
        let mut server = Server::new(minor);
        for definition in &case.definitions {
            let mut definition = definition.clone();
            if let Some(versions) = definition.as_map_mut().and_then(|it| it.get_mut("spec")?.as_map_mut()?.get_mut("versions")) {
                replace(versions, &route, &value);
            }
            server.define(&definition);
        }
        server.define(&broken);
        let [strict, lenient] = [Apply::ServerSide, Apply::Lenient].map(|apply| server.create(&broken, apply));
        for (old, new) in [(sound, &broken), (&broken, sound), (&value, sound), (sound, &value)] {
            prop_assert!(server.update(old, new, Apply::ServerSide).len() <= 100);
        }
        prop_assert!(lenient.dropped.len() >= strict.dropped.len());
        prop_assert!(server.create(&value, Apply::ClientSide).unchecked.is_some());
    }
}
