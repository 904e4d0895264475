//! Gives each line to one of the `--set` flags, which the line's first byte picks.
#![no_main]

use chartproof::Values;
use chartproof_fuzz::{chart, render};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let values = text.lines().fold(Values::new(), |values, line| match line.split_at_checked(1) {
        Some(("S", rest)) => values.set_string(rest),
        Some(("J", rest)) => values.set_json(rest),
        Some(("L", rest)) => values.set_literal(rest),
        Some(("P", rest)) => values.set_path(rest, "1"),
        _ => values.set(line),
    });
    let chart =
        chart(b"a: {{ len .Values }}", b"{a: {b: 1}, l: [1, {c: 2}], s: text}").expect("a valid chart");
    let _ = render(chart, values, text.as_bytes());
});
