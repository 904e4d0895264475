//! The formats of strings that the server checks. It passes over any other, and so do we over a few rare ones.

use std::net::Ipv6Addr;

use chartproof_gocompat::url::Url;

use crate::syntax::{self, Syntax};

pub fn allows(format: &str, text: &str, minor: u32) -> bool {
    let is_hex =
        |text: &str, length| text.len() == length && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    match format {
        "byte" => syntax::base64_bytes(text).is_some(),
        "date" => syntax::is_timestamp(&format!("{text}T00:00:00Z")),
        "date-time" | "datetime" => syntax::is_timestamp(&text.to_uppercase()),
        "duration" => is_duration(text),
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
        "uri" => Url::parse(text.as_bytes(), false)
            .is_ok_and(|url| !url.scheme.is_empty() || text.starts_with('/') || text == "*"),
        "email" => text.rsplit_once('@').is_some_and(|(user, host)| !user.is_empty() && !host.is_empty()),
        "hostname" => text.len() <= 255 && text.split('.').all(is_host_label),
        "k8s-short-name" if minor >= 34 => Syntax::DnsLabel.allows(text),
        "k8s-long-name" if minor >= 34 => Syntax::Subdomain.allows(text),
        _ => true,
    }
}

/// Beside Go's form, the server takes a number and a unit in words anywhere in the text, as in `3 days`.
fn is_duration(text: &str) -> bool {
    let mut after_numbers = text.split(|letter: char| letter.is_ascii_digit()).skip(1);
    chartproof_gocompat::time::parse_duration(text.as_bytes()).is_some()
        || after_numbers.any(|rest| {
            rest.trim_start().to_lowercase().starts_with(['n', 'u', 'µ', 'm', 's', 'h', 'd', 'w'])
        })
}

/// Symbols pass, as do letters of any script.
fn is_host_label(label: &str) -> bool {
    let allowed =
        |letter: char| !letter.is_ascii() || letter.is_alphanumeric() || "-$+<=>^`|~".contains(letter);
    (1..=63).contains(&label.len()) && !label.starts_with('-') && label.chars().all(allowed)
}
