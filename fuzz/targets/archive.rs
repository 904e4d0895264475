//! Loads and renders an archive. An input that is not gzip is taken as a tar, and packed first.
#![no_main]

use std::io::Write;

use chartproof::{Chart, Values};
use chartproof_fuzz::{is_costly, limits, render};
use flate2::Compression;
use flate2::write::GzEncoder;

/// Repairs the headers' checksums, which would otherwise stop nearly every mutation.
fn packed(mut tar: Vec<u8>) -> Vec<u8> {
    for header in tar.chunks_exact_mut(512).filter(|block| block[257..].starts_with(b"ustar")) {
        header[148..156].fill(b' ');
        let sum: u32 = header.iter().map(|&byte| u32::from(byte)).sum();
        header[148..155].copy_from_slice(format!("{sum:06o}\0").as_bytes());
    }
    let mut gzip = GzEncoder::new(Vec::new(), Compression::none());
    gzip.write_all(&tar).and_then(|()| gzip.finish()).unwrap()
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let is_gzip = input.starts_with(b"\x1f\x8b");
    let archive = if is_gzip { input.to_vec() } else { packed(input.to_vec()) };
    let Ok(chart) = Chart::from_archive(archive, &limits()) else { return };
    assert!(chart.digest().starts_with("sha256:"));
    if !is_gzip && !is_costly(input) {
        let _ = render(chart, Values::new(), input);
    }
});
