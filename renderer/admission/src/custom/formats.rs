//! The formats of strings that the server checks. It passes over any other, and so do we over a few rare ones.

use std::net::Ipv6Addr;

use crate::syntax::{self, Syntax};

pub fn allows(format: &str, text: &str, minor: u32) -> bool {
    let is_hex =
        |text: &str, length| text.len() == length && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    match format {
        "byte" => syntax::base64_bytes(text).is_some(),
        "date" => syntax::is_timestamp(&format!("{text}T00:00:00Z")),
        "date-time" | "datetime" => syntax::is_timestamp(&text.to_uppercase()),
        "duration" => duration(text).is_some(),
        "ipv4" => syntax::ip(text).is_some() && text.contains('.'),
        "ipv6" => text.parse::<Ipv6Addr>().is_ok(),
        "cidr" => Syntax::Cidr.allows(text),
        "mac" => [(':', 2), ('-', 2), ('.', 4)].into_iter().any(|(separator, width)| {
            matches!(text.split(separator).count() * width, 12 | 16 | 40)
                && text.split(separator).all(|group| is_hex(group, width))
        }),
        "uuid" | "uuid3" | "uuid4" | "uuid5" => {
            let digits = text.replace('-', "");
            is_hex(&digits, 32) && digits[12..].starts_with(&format[4..])
        }
        "bsonobjectid" => is_hex(text, 24),
        "hexcolor" => [3, 6].into_iter().any(|length| is_hex(text.strip_prefix('#').unwrap_or(text), length)),
        "uri" => syntax::is_request_uri(text),
        "email" => text.rsplit_once('@').is_some_and(|(user, host)| !user.is_empty() && !host.is_empty()),
        "hostname" => text.len() <= 255 && text.split('.').all(is_host_label),
        "k8s-short-name" if minor >= 34 => Syntax::DnsLabel.allows(text),
        "k8s-long-name" if minor >= 34 => Syntax::Subdomain.allows(text),
        _ => true,
    }
}

/// Nanoseconds. Beside Go's form, the server takes numbers with units in words anywhere in the text, as in `3 days`.
pub fn duration(text: &str) -> Option<i64> {
    const SECOND: i64 = 1_000_000_000;
    /// Each unit's short names, the start of its long name, and its length.
    const UNITS: [(&[&str], &str, i64); 8] = [
        (&["ns"], "nano", 1),
        (&["us", "µs"], "micro", 1_000),
        (&["ms"], "milli", 1_000_000),
        (&["s"], "sec", SECOND),
        (&["m"], "min", 60 * SECOND),
        (&["h", "hr"], "hour", 3_600 * SECOND),
        (&["d"], "day", 86_400 * SECOND),
        (&["w", "wk"], "week", 604_800 * SECOND),
    ];
    if let Some(nanos) = chartproof_gocompat::time::parse_duration(text.as_bytes()) {
        return Some(nanos);
    }
    let mut total = None;
    let mut rest = text;
    while let Some(start) = rest.find(|letter: char| letter.is_ascii_digit()) {
        let number;
        (number, rest) = syntax::split_digits(&rest[start..]);
        let word =
            rest.trim_start().split(|letter: char| !letter.is_ascii_alphabetic() && letter != 'µ').next()?;
        let word = word.to_lowercase();
        if let Some(unit) = UNITS.iter().find(|unit| unit.0.contains(&&*word) || word.starts_with(unit.1)) {
            let nanos = number.parse::<i64>().ok()?.wrapping_mul(unit.2);
            total = Some(nanos.wrapping_add(total.unwrap_or(0)));
        }
    }
    total
}

/// Symbols pass, as do letters of any script.
fn is_host_label(label: &str) -> bool {
    let allowed =
        |letter: char| !letter.is_ascii() || letter.is_alphanumeric() || "-$+<=>^`|~".contains(letter);
    (1..=63).contains(&label.len()) && !label.starts_with('-') && label.chars().all(allowed)
}
