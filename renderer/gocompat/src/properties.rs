//! Seeded property tests of the small grammars: numbers, literals, times, versions, patterns and URLs.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::regexp::Regexp;
use crate::semver::{Range, Version};
use crate::time::{Time, Zone, format_duration, parse_duration};
use crate::url::Url;
use crate::{path, strconv, utf8};

fn written(write: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut out = Vec::new();
    write(&mut out);
    out
}

/// Up to `most` of the pieces, which stand between spaces, in any order.
fn mixture(pieces: &'static str, most: usize) -> impl Strategy<Value = String> {
    let piece =
        prop::sample::select(pieces.split(' ').map(|piece| piece.replace('␣', " ")).collect::<Vec<_>>());
    prop::collection::vec(piece, 0..=most).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 500,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn floats_read_back(value in any::<f64>(), format in prop::sample::select(&b"efgx"[..])) {
        let text = written(|out| strconv::format_float(out, value, format, None));
        prop_assert_eq!(strconv::parse_float(&text).map(f64::to_bits), Ok(value.to_bits()));
    }

    #[test]
    fn quoted_bytes_read_back(bytes in any::<Vec<u8>>(), text in any::<String>()) {
        let bytes = [&bytes, text.as_bytes()].concat();
        for quote in [strconv::quote, strconv::quote_ascii] {
            let literal = written(|out| quote(out, &bytes));
            prop_assert_eq!(&written(|out| strconv::unquote(out, &literal).unwrap()), &bytes);
        }
    }

    #[test]
    fn durations_read_back(nanos in any::<i64>(), shift in 0..64) {
        prop_assert_eq!(parse_duration(format_duration(nanos >> shift).as_bytes()), Some(nanos >> shift));
    }

    #[test]
    fn times_agree_with_jiff_and_read_back(seconds in -62_000_000_000..253_000_000_000i64, nanos in 0..1_000_000_000u32) {
        let time = Time { seconds, nanos, zone: Zone::Utc };
        let expected = jiff::Timestamp::from_second(seconds).unwrap().strftime("%Y-%m-%d %H:%M:%S %a %j").to_string();
        prop_assert_eq!(written(|out| time.format(out, b"2006-01-02 15:04:05 Mon 002")), expected.into_bytes());

        let layout = b"Monday January _2 2006 3:04:05.999999999pm -07:00";
        let time = Time { zone: Zone::Fixed(String::new(), -9000), ..time };
        let read = Time::parse(layout, &written(|out| time.format(out, layout)), &Zone::Utc).unwrap();
        prop_assert_eq!(read.total_nanos(), time.total_nanos());
    }

    #[test]
    fn a_parsed_time_has_a_real_date(
        layout in mixture("2006 06 1 Jan _2 002 15 3 PM 05 .000 ,9 MST Z07:00 -07 ␣", 4),
        text in mixture("1 12 00 366 2024 feb PM .5 GMT +03 -1 :30 Z ␣ é", 5),
    ) {
        if let Ok(time) = Time::parse(layout.as_bytes(), text.as_bytes(), &Zone::Utc) {
            let civil = time.civil();
            prop_assert!((1..=12).contains(&civil.month) && (1..=31).contains(&civil.day) && time.nanos < 1_000_000_000);
        }
    }

    #[test]
    fn a_version_is_in_its_own_ranges(text in r"v?[0-9]{1,2}(\.[0-9]){0,2}(-[a-c1]{1,2})?(\+b)?") {
        let version = Version::parse(&text).unwrap();
        prop_assert_eq!(&Version::parse_strict(&version.to_string()).unwrap(), &version);
        for (operator, expected) in [("", true), (">=", true), ("<=", true), ("~", true), ("^", true), ("<", false), (">", false)] {
            prop_assert_eq!(Range::parse(&format!("{operator}{text}")).unwrap().contains(&version), expected);
        }
    }

    #[test]
    fn one_more_alternative_widens_a_range(text in mixture("1 2 . x v - ␣-␣ ␣ , || >= ~ +a é", 6)) {
        let wider = Range::parse(&format!("{text} || 7"));
        prop_assert_eq!(wider.map(|range| range.contains(&Version::parse("7").unwrap())), Range::parse(&text).map(|_| true));
    }

    #[test]
    fn matches_are_ordered_and_cut_no_rune(
        pattern in mixture(r"a b é . . * + ? | ( ) [^a] [ ] \b \B ^ $ {2} { \ \pL \Q (?i) \x{FFFD}", 5),
        text in prop::collection::vec(prop::sample::select(&b"ab \n\xC3\xA9\xFF"[..]), 0..8),
    ) {
        if let Ok(regexp) = Regexp::new(pattern.as_bytes()) {
            let mut cuts = vec![0];
            regexp.matches(&text).unwrap().for_each(|found| cuts.extend([found.start, found.end]));
            prop_assert!(cuts.is_sorted());
            for cut in cuts {
                prop_assert_eq!(utf8::count(&text[..cut]) + utf8::count(&text[cut..]), utf8::count(&text));
            }
        }
    }

    #[test]
    fn a_printed_url_reads_back(rest in mixture("a u:p@ :8 / ? # %20 %C3%A9 % [::1] é ␣ !", 6)) {
        if let Ok(url) = Url::parse(format!("s://{rest}").as_bytes(), true) {
            prop_assert_eq!(Url::parse(&written(|out| url.write(out)), true), Ok(url));
        }
    }

    #[test]
    fn a_clean_path_stays_so_and_matches_itself_escaped(text in mixture("/ / . .. a * [ é", 8)) {
        let clean = path::clean(text.as_bytes());
        prop_assert_eq!(&path::clean(&clean), &clean);
        let escaped: Vec<u8> = clean.iter().flat_map(|&byte| [b'\\', byte]).collect();
        prop_assert_eq!(path::matches(&escaped, &clean), Ok(true));
    }
}
