//! What the recorded cases cannot see: positions, limits, encodings, streams and properties.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::{Data, json};

fn as_json(text: &[u8]) -> String {
    json::write(&read(text).unwrap())
}

#[test]
fn every_encoding_and_line_ending_gives_the_same_data() {
    let clean = "a: é\nb: |\n  x\n  y\n";
    let utf16 = |unit: fn(u16) -> [u8; 2]| format!("\u{FEFF}{clean}").encode_utf16().flat_map(unit).collect();
    let variants: [Vec<u8>; 5] = [
        format!("\u{FEFF}{clean}").into(),
        format!("---\n{clean}").into(),
        clean.replace('\n', "\r\n").into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ];
    for variant in variants {
        assert_eq!(as_json(&variant), r#"{"a":"é","b":"x\ny\n"}"#);
    }
}

#[test]
fn an_error_has_its_place_and_none_of_the_text() {
    let cases: [(&[u8], _); 6] = [
        (b"a: 1\nhunter2\nb: 2", (2, 1)),
        (b"\xC3\xA9: *hunter2", (1, 4)),
        (b"a:\n  b: !!int hunter2", (2, 6)),
        (b"a: 1\r\nb: \"hunter2", (2, 4)),
        (b"a: 1\nb: hunter2\xFF", (2, 11)),
        (b"a: [hunter2, .inf]", (1, 14)),
    ];
    for (text, place) in cases {
        let error = read(text).unwrap_err();
        assert_eq!((error.line, error.column), place, "{error}");
        assert!(!format!("{error} {error:?}").contains("hunter2"), "{error}");
    }
    assert_eq!(
        json::read(b"{\n\"a\": hunter2}").unwrap_err().to_string(),
        "line 2, column 6: invalid character looking for beginning of value"
    );
}

#[test]
fn nesting_is_limited() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert!(read(nested(1000).as_bytes()).is_ok());
    let through_alias = format!("- &a {}\n- [*a]", nested(999));
    for text in [nested(1001), "[".repeat(100_000), "- ".repeat(100_000), through_alias] {
        assert_eq!(read(text.as_bytes()).unwrap_err().limit, Some(Limit::Depth));
        assert_eq!(head(text.as_bytes(), &Options::default()).unwrap_err().limit, Some(Limit::Depth));
    }
    assert_eq!(json::read(nested(1001).as_bytes()).unwrap_err().limit, Some(Limit::Depth));
}

#[test]
fn an_alias_bomb_is_refused() {
    let mut bomb = "a0: &a0 [x]\n".to_owned();
    for level in 1..40 {
        bomb += &format!("a{level}: &a{level} [*a{0}, *a{0}]\n", level - 1);
    }
    let error = read(bomb.as_bytes()).unwrap_err();
    assert_eq!(error.limit, Some(Limit::AliasBytes));
    assert_eq!(error.go_text(), Some("yaml: document contains excessive aliasing"));
    assert_eq!(head(bomb.as_bytes(), &Options::default()).unwrap_err().limit, Some(Limit::AliasBytes));
}

#[test]
fn a_stream_keeps_empty_documents_and_whole_numbers() {
    let documents = read_all(b"a: 1\n---\n---\n- 2.0\n- 2.5\n...\n", &Options::integers()).unwrap();
    let first = Data::Map([("a", Data::Int(1))].into_iter().collect());
    assert_eq!(documents, [first, Data::Null, vec![Data::Int(2), Data::Float(2.5)].into()]);
    assert_eq!(read_all(b"a: 1\n---\nb: [", &Options::default()).unwrap_err().line, 3);
}

#[test]
fn repeated_keys_can_be_refused() {
    let strict = Options { unique_keys: true, ..Options::default() };
    assert_eq!(read_with(b"a: 1\nb:\n  c: 1\n  c: 2", &strict).unwrap_err().line, 3);
}

#[test]
fn a_node_keeps_order_text_and_place() {
    let node = Node::read(b"z: 0\nv: 1.30\nz: yes", &Options::default()).unwrap();
    let keys: Vec<_> = node.as_map().unwrap().iter().map(|(key, _)| key.text().unwrap()).collect();
    assert_eq!(keys, ["v", "z"]);
    let version = node.get("v").unwrap();
    assert_eq!((version.line, version.column, version.text()), (2, 4, Some("1.30")));
    assert_eq!(version.coerced().unwrap(), "1.3");
    assert_eq!(node.get("z").unwrap().coerced().unwrap(), "true");
}

#[test]
fn a_filter_drops_entries_even_where_an_alias_needs_them() {
    for text in ["entries:\n  a: [1]\n  b: [{v: 1}]\n  c: x", "entries:\n  a: &a [{v: 1}]\n  b: *a"] {
        let mut keep = |path: &[&str]| path.get(1).is_none_or(|name| *name == "b");
        let node = Node::read_where(text.as_bytes(), &Options::default(), &mut keep).unwrap();
        assert_eq!(json::write(&node.to_data(true)), r#"{"entries":{"b":[{"v":1}]}}"#);
    }
}

#[test]
fn json_is_read_from_the_front_of_a_text() {
    assert_eq!(json::read_prefix(b" [true] ,b=2").unwrap(), (vec![Data::Bool(true)].into(), 7));
}

fn any_text() -> impl Strategy<Value = String> {
    prop_oneof![
        "[a-c0-9 .:#'\"\\\\\n\t_é😀\u{2028}-]{0,8}",
        "([a-zé]{1,12}[ \n]{0,2}){0,20}",
        any::<String>()
    ]
}

fn any_data() -> impl Strategy<Value = Data> {
    let scalar = prop_oneof![
        Just(Data::Null),
        any::<bool>().prop_map(Data::Bool),
        proptest::num::f64::NORMAL.prop_map(Data::Float),
        any::<i32>().prop_map(|number| Data::Float(number.into())),
        any_text().prop_map(Data::from),
    ];
    scalar.prop_recursive(4, 24, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Data::from),
            prop::collection::vec((any_text(), inner), 0..4)
                .prop_map(|entries| Data::Map(entries.into_iter().collect())),
        ]
    })
}

fn any_syntax() -> impl Strategy<Value = String> {
    let pieces =
        "a|b: |é|\n|\n  | |\t|- |? |: |,|#|[|]|{|}|'|\"|\\|>|&a |*a|!!int |<<: |~|.inf|---|%|\u{2028}|\r";
    prop::collection::vec(prop::sample::select(pieces.split('|').chain(["|"]).collect::<Vec<_>>()), 0..14)
        .prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(Config { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn what_is_written_reads_back(data in any_data()) {
        prop_assert_eq!(&read(write(&data).as_bytes()).unwrap(), &data);
        prop_assert_eq!(&json::read(json::write(&data).as_bytes()).unwrap(), &data);
    }

    #[test]
    fn another_library_reads_the_same_text(text in any_text()) {
        let written = write(&vec![Data::from(text.as_str())].into());
        prop_assert_eq!(serde_yaml::from_str::<Vec<String>>(&written).unwrap(), [text]);
    }

    #[test]
    fn another_library_reads_the_same_json(data in any_data()) {
        let theirs = serde_json::to_string_pretty(&data).unwrap();
        prop_assert_eq!(json::read(theirs.as_bytes()).unwrap(), data);
    }

    #[test]
    fn skimming_refuses_what_building_does(texts in prop::collection::vec(any_syntax(), 20)) {
        for text in texts {
            let built = read(text.as_bytes());
            let whole = Node::read(text.as_bytes(), &Options::default());
            let skimmed = Node::read_where(text.as_bytes(), &Options::default(), &mut |_| false);
            prop_assert_eq!(skimmed.is_ok(), built.is_ok(), "{:?}", text);
            prop_assert_eq!(whole.ok().map(|node| node.to_data(false)), built.ok(), "{:?}", text);
        }
    }
}
