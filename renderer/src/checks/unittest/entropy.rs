//! Where a test's random values come from.
//!
//! Making one RSA key takes longer than a hundred tests, and no assertion can say more of a fresh key than
//! its shape. A seeded render has stand-ins of that shape, though not of the exact length, so a test that fails
//! with them runs again. Such a render also has a made-up clock and checks no given key, so it is used only
//! for a chart that makes keys and depends on neither.

use std::hash::{BuildHasher, RandomState};

use chartproof_template::Entropy;
use memchr::memmem;

use crate::Chart;

const SLOW: [&str; 6] =
    ["genCA", "genPrivateKey", "genSelfSignedCert", "genSignedCert", "bcrypt", "htpasswd"];
const NEED_REAL: [&str; 6] =
    ["now", "ago", "buildCustomCert", "genCAWithKey", "genSelfSignedCertWithKey", "genSignedCertWithKey"];

/// The seed is new in each run, so a snapshot of something random fails as it does with real randomness.
pub(super) fn choose(chart: &Chart) -> Entropy {
    let mut texts = Vec::new();
    chart.root().visit(&mut |package| texts.extend(package.templates.iter().map(|file| &file.bytes[..])));
    let any_calls = |names: &[&str]| texts.iter().any(|text| names.iter().any(|name| may_call(text, name)));
    if any_calls(&SLOW) && !any_calls(&NEED_REAL) {
        Entropy::Seeded(RandomState::new().hash_one(0))
    } else {
        Entropy::Real
    }
}

/// Whether `name` is a word in an action that is no comment.
fn may_call(text: &[u8], name: &str) -> bool {
    let is_word =
        |byte: Option<&u8>| byte.is_some_and(|it| it.is_ascii_alphanumeric() || b"._$".contains(it));
    memmem::find_iter(text, name).any(|at| {
        let before = &text[..at];
        let after = &text[at + name.len()..];
        if is_word(before.last()) || is_word(after.first()) {
            return false;
        }
        let Some(open) = memmem::rfind(before, b"{{") else { return false };
        let action = &before[open + 2..];
        let is_comment = action.strip_prefix(b"-").unwrap_or(action).trim_ascii_start().starts_with(b"/*");
        !is_comment && memmem::find(action, b"}}").is_none()
    })
}
