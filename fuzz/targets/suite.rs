//! Reads a file of helm-unittest suites.
#![no_main]

use chartproof::internal::unittest::count_tests;
use chartproof_fuzz::limits;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let lenient = count_tests(input, false, &limits());
    if let Err(error) = &lenient {
        assert!(!error.locations().is_empty(), "{error} names no file");
    }
    // Strict reading only refuses more.
    if let Ok(count) = count_tests(input, true, &limits()) {
        assert_eq!(lenient.ok(), Some(count));
    }
});
