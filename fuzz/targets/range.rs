//! Reads a version range and, on the next line, a version.
#![no_main]

use chartproof_gocompat::semver::{Range, Version};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (range, version) = text.split_once('\n').unwrap_or((text, "1.2.3"));
    let _ = Version::parse_strict(version);
    let parsed = Range::parse(range);
    let Ok(version) = Version::parse(version) else { return };
    assert_eq!(Version::parse(&version.to_string()).as_ref(), Ok(&version));
    if parsed.is_ok_and(|parsed| parsed.contains(&version)) {
        let wider = Range::parse(&format!("0.0.0 || {range}")).expect("one more alternative is valid");
        assert!(wider.contains(&version));
    }
});
