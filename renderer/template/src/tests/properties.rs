use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::Setup;
use crate::heap::{Heap, MapType, Value};
use crate::{Budget, Cache, File};

const PIECES: &[&[u8]] = &[
    b"{{",
    b"{{",
    b"{{ ",
    b"}}",
    b"}}",
    b" }}",
    b"{{- ",
    b" -}}",
    b" ",
    b" ",
    b"\n",
    b"/*",
    b"*/",
    b"(",
    b")",
    b"|",
    b".",
    b".a",
    b".Values",
    b"$",
    b"$x",
    b":=",
    b"=",
    b",",
    b"\"",
    b"\"s\"",
    b"`",
    b"'",
    b"\\",
    b"1",
    b"-",
    b"0x",
    b"e",
    b"i",
    b"nil",
    b"true",
    b"if ",
    b"else",
    b"with ",
    b"range ",
    b"{{end}}",
    b"{{else}}",
    b"{{if 1}}",
    b"{{range $x := 2}}",
    b"{{with $}}",
    b"{{define \"s\"}}",
    b"block ",
    b"template ",
    b"break",
    b"continue",
    b"and ",
    b"print ",
    b"include ",
    b"tpl ",
    b"\xc3\xa9",
    b"\xff",
    b"\0",
    b"{",
    b"}",
];

proptest! {
    #![proptest_config(Config { cases: 5000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_text_renders_or_gives_an_error_with_a_site(
        pieces in prop::collection::vec(prop::sample::select(PIECES), 0..12),
        in_action in any::<bool>(),
    ) {
        let text = if in_action { [b"{{$x := 1}}{{", &*pieces.concat(), b"}}"].concat() } else { pieces.concat() };
        let mut setup = Setup::new("");
        setup.chart.templates = [File { name: "templates/a".into(), bytes: text.into() }].into();
        setup.budget = Budget { steps: 10_000, depth: 20, ..Budget::default() };
        if let Err(error) = setup.render_with(&Cache::new(0)) {
            prop_assert!(!error.sites.is_empty() && !error.message.is_empty(), "{error:?}");
        }
    }

    #[test]
    fn any_format_string_prints(format in r"(%[-+# 0]{0,2}(\[[0-9x]?\]?)?[0-9*]?(\.[0-9*]?)?[a-zA-Z%é]?){1,3}") {
        let setup = Setup::new(&format!("{{{{ printf `{format}` 3 -1.5 \"é\" nil 2i .Capabilities }}}}"));
        prop_assert!(!setup.render_with(&Cache::new(0)).unwrap().text.is_empty());
    }
}

proptest! {
    #![proptest_config(Config { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_map_agrees_with_a_btreemap(changes in prop::collection::vec((0..60u8, 0..3i64), 0..400)) {
        let heap = Heap::new(&Budget::default());
        let (map, mut model) = (heap.map(MapType::Any), BTreeMap::new());
        let number = |value: Value<'_>| value.as_integer().unwrap() as i64;
        for (key, value) in changes {
            let key = heap.string([key]).unwrap();
            if value == 0 {
                prop_assert_eq!(map.remove(key).map(number), model.remove(key));
            } else {
                map.insert(key, Value::Int(value)).unwrap();
                model.insert(key, value);
            }
        }
        for key in 0..60 {
            prop_assert_eq!(map.get(&[key]).map(number), model.get(&[key][..]).copied());
        }
        prop_assert!(map.sorted().into_iter().map(|(key, value)| (key, number(value))).eq(model));
    }
}
