//! Reads YAML and JSON in every way that we do, and reads back what the writers make of it.
#![no_main]

use chartproof_gocompat::{json, yaml};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let options = yaml::Options { max_alias_bytes: 64 << 10, max_depth: 100, ..yaml::Options::default() };
    let _ = yaml::head(input, &options);
    let _ = yaml::Node::read(input, &options);
    let _ = yaml::read_all(input, &yaml::Options { integers: true, unique_keys: true, ..options });
    for data in [yaml::read_with(input, &options), json::read_with(input, &options)].into_iter().flatten() {
        let as_json = json::write(&data);
        assert_eq!(json::write(&json::read(as_json.as_bytes()).expect("our JSON is JSON")), as_json);
        // Helm's own round trip loses these: it leaves the key `<<` unquoted, and prints -0 as 0.
        if !as_json.contains(r#"\u003c\u003c":"#) && !as_json.contains("-0") {
            let as_yaml = yaml::write(&data);
            let again = yaml::read(as_yaml.as_bytes()).expect("our YAML is YAML");
            assert_eq!(json::write(&again), as_json, "by way of {as_yaml:?}");
        }
    }
});
