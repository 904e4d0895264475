//! The readers of suites and of paths.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{count_tests, find};
use crate::Limits;

const DOCUMENT: &str = r#"
items:
  - {name: a, size: 1, tags: [x, z]}
  - {name: b, size: 2.5, tags: [x, x], extra: null}
  - {name: c/d, size: "3"}
limit: 2
a.b: {it's: dots}
"#;

fn found(path: &str, document: &str) -> Result<String, String> {
    let all = find(path, document.as_bytes(), &Limits::default()).map_err(|error| error.to_string())?;
    Ok(all.iter().map(|one| one.trim_end()).collect::<Vec<_>>().join(" "))
}

#[test]
fn paths_mean_what_the_manual_of_yaml_jsonpath_says() {
    for (path, expected) in [
        ("$.items[0].name", "a"),
        ("items[-1].name", "c/d"),
        ("items[3].name", ""),
        ("items[*].name", "a b c/d"),
        ("items[::-1].name", "c/d b a"),
        ("items[1:, 0].name", "b c/d a"),
        ("items[0]['size', \"name\"]", "1 a"),
        (r"['a.b']['it\'s']", "dots"),
        ("..tags[1]", "z x"),
        ("['a.b'][*]~", "it's"),
        ("items[?(@.extra)].name", "b"),
        ("items[?(!@.tags)].name", "c/d"),
        ("items[?(@.size > $.limit)].name", "b"),
        ("items[?(@.size == 3)].name", ""),
        ("items[?(@.extra != 1)].name", "b"),
        ("items[?(@.tags[*] == 'x')].name", "b"),
        (r"items[?(@.name =~ /c\/./)].size", "\"3\""),
        ("items[?(@.name=='a' || @.name=='b' && (@.size<1))].name", "a"),
        ("items[1][?(@.extra == null)].name", "b"),
        ("..[?(@.size == 1)].name", "a"),
    ] {
        assert_eq!(found(path, DOCUMENT).as_deref(), Ok(expected), "{path}");
    }
}

#[test]
fn a_wrong_path_is_an_error_and_not_an_empty_result() {
    let deep = format!("a[?({}@)]", "!".repeat(10_000));
    for path in [
        "a b",
        "a.",
        "a.[0]",
        "a[",
        "a[]",
        "a[x]",
        "a[::0]",
        "a['b",
        "a~.b",
        "a[?(@ > 'x')]",
        "a[?()]",
        &deep,
    ] {
        assert!(
            found(path, DOCUMENT).is_err_and(|error| error.contains("is not valid at character")),
            "{path}"
        );
    }
    let nested = format!("{}1{}", "[".repeat(40), "]".repeat(40));
    assert!(found(&"..*".repeat(12), &nested).is_err_and(|error| error.contains("visits more than")));
}

#[test]
fn scalars_and_keys_mean_what_they_do_to_go_yaml_v3() {
    for (document, expected) in [
        ("{on: yes, n: True}", "\"n\": true\n\"on\": \"yes\""),
        ("{\"81\": a, 9: b, 80: c}", "9: b\n80: c\n\"81\": a"),
        ("[2024-1-2, '2024-01-02']", "- 2024-01-02T00:00:00Z\n- \"2024-01-02\""),
        (
            "{a: &a {x: 1, z: 1}, b: {x: 2, <<: *a}, c: '<<: '}",
            "a:\n  x: 1\n  z: 1\nb:\n  x: 2\n  z: 1\nc: '<<: '",
        ),
    ] {
        assert_eq!(found("", document).as_deref(), Ok(expected));
    }
    assert!(found("", "{a: 1, a: 2}").is_err_and(|error| error.contains("twice")));
}

fn pieces(of: &'static [&'static str], most: usize) -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(of), 0..most).prop_map(|pieces| pieces.concat())
}

#[rustfmt::skip]
const PATH_PIECES: &[&str] = &[
    "items", ".name", ".", "..", "*", "[", "]", "[0]", "-9223372036854775808", "9223372036854775807", ":", ",", "'",
    "\"", "\\", "[?(", ")]", "(", ")", "@", "$", "==", "=~", "/", "!", "&&", "<", " ", "~", "é", "1",
];
#[rustfmt::skip]
const SUITE_PIECES: &[&str] = &[
    "---\n", "tests:\n", "- it: é\n", "  asserts:\n", "  - equal: {path: a}\n", "  - exists:\n", "  - odd: 1\n", "  -\n",
    "    not: true\n", "    documentIndex: -7\n", "  set: {'a[9].[b.c]': 1, '[': 2}\n", "  skip: 1\n", "suite: \"\\s\"\n",
    "x: &a {y: 1}\n", "<<: *a\n", "release: {revision: 1e99}\n", "\t", "\r\n", "[", "# c\n",
];

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_key_in_quotes_finds_its_value(key in "[ -~é]{0,12}", index in 0..4usize) {
        let document = serde_json::json!({"top": {&key: [0, 1, 2, 3]}}).to_string();
        let quoted = key.replace('\\', "\\\\").replace('\'', "\\'");
        prop_assert_eq!(found(&format!("top['{quoted}'][{index}]"), &document), Ok(index.to_string()));
    }

    #[test]
    fn a_path_means_the_same_with_its_root(rest in pieces(PATH_PIECES, 8)) {
        prop_assert_eq!(found(&format!(".items{rest}"), DOCUMENT).ok(), found(&format!("$.items{rest}"), DOCUMENT).ok());
    }

    #[test]
    fn every_test_of_every_suite_is_read(sizes in prop::collection::vec(1..4usize, 1..4), name in "[ -~é]{0,12}", end in "\r|\n|\r\n") {
        let test = format!("- it: {}\n  asserts: [exists: {{path: a}}]\n", serde_json::json!(name));
        let text: String = sizes.iter().map(|&size| format!("---\n# c\ntests:\n{}", test.repeat(size))).collect();
        let count = count_tests(text.replace('\n', &end).as_bytes(), true, &Limits::default());
        prop_assert_eq!(count.ok(), Some(sizes.iter().sum()));
    }

    #[test]
    fn a_suite_is_read_or_refused_at_a_line_of_its_own(rest in pieces(SUITE_PIECES, 6), is_strict: bool) {
        let text = format!("tests:\n- asserts:\n  - exists:\n{rest}");
        match count_tests(text.as_bytes(), is_strict, &Limits::default()) {
            Ok(count) => prop_assert!(count >= 1),
            Err(error) => {
                let line = error.locations()[0].line.unwrap();
                prop_assert!((1..=text.lines().count() + 2).contains(&line), "{error}");
            }
        }
    }
}
