//! Parses and runs a template. The input is the template, a NUL byte, and values.yaml.
#![no_main]

use chartproof::Values;
use chartproof_fuzz::{chart, halves, is_costly, render};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (template, values) = halves(input);
    if !is_costly(input) {
        let objects =
            chart(template, values).and_then(|chart| render(chart, Values::new(), input)?.objects());
        if let Err(error) = objects {
            assert!(!error.to_string().is_empty());
        }
    }
});
