use std::sync::Arc;

use chartproof_gocompat::{Data, json};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::base::names::path_text;
use crate::{Helm, Limit};
use chartproof_gocompat::Step;

const BOTH: [Helm; 2] = [Helm::V3, Helm::V4];

fn merge(values: &Values, helm: Helm) -> Result<Map> {
    values.merge(helm.dialect(), &Limits::default())
}

fn merged(values: Values) -> String {
    json::write(&merge(&values, Helm::V4).unwrap().into())
}

#[test]
fn the_later_entry_wins_whatever_its_kind() {
    let values = Values::new()
        .set("a.b=1,keep=1")
        .yaml("inline", "a: {b: 2, c: text}")
        .set_path("a.c[1].d", "true")
        .set_path(r#"a["x.y"]"#, "1,2")
        .literal("log.level", "yes");
    assert_eq!(
        merged(values),
        r#"{"a":{"b":2,"c":[null,{"d":true}],"x.y":"1,2"},"keep":1,"log.level":true}"#
    );
}

#[test]
fn set_makes_integers_and_files_make_floats() {
    let values = Values::new().set_path("a", "1").literal("b", "1").set_path_string("c", "1");
    let expected = Map::from_iter([("a", Data::Int(1)), ("b", Data::Float(1.0)), ("c", "1".into())]);
    assert_eq!(merge(&values, Helm::V4).unwrap(), expected);
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let clean = "a: é\nb: |\n  x\n  y\nc: 1\n";
    let utf16 =
        |text: &str, unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect::<Vec<u8>>();
    let marked = format!("\u{feff}---\n{clean}");
    let saved = [
        marked.clone().into_bytes(),
        clean.replace('\n', "\r\n").into_bytes(),
        clean.trim_end().into(),
        utf16(&marked.replace('\n', "\r\n"), u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        utf16(clean, u16::to_le_bytes),
    ];
    for helm in BOTH {
        let read = |text: &[u8]| json::write(&merge(&Values::new().yaml("f", text), helm).unwrap().into());
        saved.iter().for_each(|text| assert_eq!(read(text), r#"{"a":"é","b":"x\ny\n","c":1}"#));
        assert_eq!(read(b"# nothing\n"), "{}");
    }
}

#[test]
fn errors_give_the_place_and_never_the_value() {
    for (values, place) in [
        (Values::new().yaml("prod.yaml", "a: 1\n---\nb: 2\nc: hunter2: x\n"), "prod.yaml:4:"),
        (Values::new().yaml("prod.yaml", "# note\nhunter2\n"), "prod.yaml:2:"),
        (Values::new().yaml("prod.yaml", "a: 1\n--- hunter2\n"), "prod.yaml:2:"),
        (Values::new().set("password=x,hunter2"), "--set: a key has no `=` and value, from character 12"),
        (Values::new().set("a=hunter2,a.b=1"), "`a` is set already, and is not a map"),
        (Values::new().set_json("a=hunter2"), "--set-json: the value is not JSON"),
    ] {
        let error = merge(&values, Helm::V4).unwrap_err();
        assert!(error.to_string().contains(place), "{error}");
        assert!(!format!("{error:?} {values:?}").contains("hunter2"), "{error:?}");
    }
}

#[test]
fn set_file_takes_given_contents_before_the_disk() {
    let values = Values::new().set_file("a=-,b={x,-}");
    assert_eq!(values.set_file_names(), ["-", "x", "-"]);
    let values = values.with_file_contents("-", "in").with_file_contents("x", "1");
    assert_eq!(merged(values), r#"{"a":"in","b":["1","in"]}"#);
}

#[test]
fn a_long_file_meets_the_limit() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "a: 123456").unwrap();
    let limits = Limits::default().with(Limit::InputBytes, 5);
    let error = Values::new().file(file.path()).merge(Helm::V4.dialect(), &limits).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit(Limit::InputBytes));
}

#[test]
fn the_origin_is_the_last_entry_that_set_a_path() {
    let values = Values::new()
        .yaml("base", "a: {b: 1, c: 1}\nlist: [x, y]\ngone: {deep: 1}")
        .yaml("vault", "a: {b: 1}\ntoken: old")
        .secret()
        .set("list[1]=z,gone=1,token=new");
    let (dialect, limits) = (Helm::V4.dialect(), &Limits::default());
    let origin =
        |path| values.origin(&parse_path(path).unwrap(), dialect, limits).unwrap().map(|at| at.index);
    assert_eq!(
        ["a.b", "a.c", "list[0]", "list[1]", "gone.deep"].map(origin),
        [Some(1), Some(0), Some(0), Some(2), None]
    );
    assert_eq!(values.secret_paths(dialect, limits).unwrap(), [parse_path("a.b").unwrap()]);
}

#[test]
fn malformed_paths_are_refused() {
    for path in ["", "a.", "a..b", "[0]", "a[", "a[x]", "a[-1]", "a[65537]", "a[\"b]", "a[0]b"] {
        assert!(parse_path(path).is_err(), "{path}");
    }
}

/// A chart `c` that holds itself `levels` deep, and declares `dependencies` at each level.
fn nested(levels: usize, dependencies: &str, values: &str) -> Chart {
    let files = (0..=levels).flat_map(|level| {
        let (prefix, declared) =
            ("charts/c/".repeat(level), if level < levels { dependencies } else { "[]" });
        let metadata = format!("apiVersion: v2\nname: c\nversion: 1.0.0\ndependencies: {declared}");
        [(format!("{prefix}Chart.yaml"), metadata), (format!("{prefix}values.yaml"), values.to_owned())]
    });
    Chart::from_files(files, &Limits::default()).unwrap()
}

#[test]
fn aliases_of_aliases_meet_the_limit() {
    let chart = nested(30, "[{name: c, version: '*'}, {name: c, version: '*', alias: d}]", "");
    let limits = Limits::default().with(Limit::ChartBytes, 1 << 18);
    for helm in BOTH {
        let error = prepare(&chart, &Map::new(), helm.dialect(), true, &limits).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Limit(Limit::ChartBytes));
    }
}

#[test]
fn a_map_imported_into_itself_is_an_error() {
    let imports = "[{child: a, parent: p}, {child: a, parent: p.q}]";
    let chart = nested(1, &format!("[{{name: c, version: '*', import-values: {imports}}}]"), "a: {b: 1}");
    let limits = Limits::default().with(Limit::Nesting, 50);
    let error = prepare(&chart, &Map::new(), Helm::V4.dialect(), true, &limits).unwrap_err();
    assert!(error.message().contains("inside itself"), "{error}");
}

#[test]
fn a_condition_that_is_no_boolean_gives_a_warning() {
    let chart = nested(1, "[{name: c, version: '*', condition: wanted}]", "wanted: 'false'");
    let prepared = prepare(&chart, &Map::new(), Helm::V4.dialect(), true, &Limits::default()).unwrap();
    assert_eq!(prepared.scope.subcharts.len(), 1);
    assert_eq!(prepared.warnings, ["the value `wanted` is not true or false, so c ignores it"]);
    assert!(Arc::ptr_eq(&prepared.scope.templates, &chart.root().templates));
}

fn paths() -> impl Strategy<Value = Vec<Step>> {
    let key = || r#"[aé.,=\[\]\\" {]{1,3}"#.prop_map(|key| Step::Key(key.into()));
    let later = prop::collection::vec(prop_oneof![key(), (0..3usize).prop_map(Step::Index)], 0..4);
    (key(), later).prop_map(|(first, later)| [vec![first], later].concat())
}

fn escaped(text: &str) -> String {
    text.chars().flat_map(|c| ['\\', c]).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_path_reads_back_from_its_text(path in paths()) {
        prop_assert_eq!(parse_path(&path_text(&path)).unwrap(), path);
    }

    #[test]
    fn an_escaped_assignment_sets_just_its_path(path in paths(), value in r"[a1é,={}\\ ]{1,5}") {
        let key: String = path
            .iter()
            .map(|step| match step {
                Step::Key(key) => format!(".{}", escaped(key)),
                other => path_text(std::slice::from_ref(other)),
            })
            .collect();
        let by_flag = Values::new().set(format!("{}={}", &key[1..], escaped(&value)));
        let by_path = Values::new().set_path(path_text(&path), value);
        prop_assert_eq!(merge(&by_flag, Helm::V4).unwrap(), merge(&by_path, Helm::V4).unwrap());
    }

    #[test]
    fn a_comma_is_the_same_as_a_second_flag(all in prop::collection::vec(r"[ab](\.[ab]|\[[01]\]){0,3}=(1|null|\{x,y\})", 1..5)) {
        let apart = all.iter().fold(Values::new(), Values::set);
        prop_assert_eq!(merge(&apart, Helm::V3).ok(), merge(&Values::new().set(all.join(",")), Helm::V3).ok());
    }

    #[test]
    fn any_text_is_accepted_or_refused_as_values(text in r#"[a0é.,=\[\]\\{}" -]{0,12}"#) {
        for add in [Values::set, Values::set_string, Values::set_json, Values::set_literal] {
            for helm in BOTH {
                let refusal = merge(&add(Values::new(), text.clone()), helm).err();
                prop_assert!(refusal.is_none_or(|error| error.kind() == ErrorKind::Values));
            }
        }
    }
}
