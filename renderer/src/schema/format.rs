//! The values of `format` that Helm checks, each as strictly or as loosely as it does.

use std::net::{Ipv4Addr, Ipv6Addr};

use chartproof_gocompat::{regexp, url};

type Format = (&'static str, fn(&str) -> bool);

pub(super) const ALL: [Format; 19] = [
    ("date", is_date),
    ("date-time", is_date_time),
    ("duration", is_duration),
    ("email", is_email),
    ("hostname", is_hostname),
    ("ipv4", is_ipv4),
    ("ipv6", is_ipv6),
    ("iri", is_uri),
    ("iri-reference", is_uri_reference),
    ("json-pointer", is_pointer),
    ("period", is_period),
    ("regex", |text| regexp::translate(text).is_ok()),
    ("relative-json-pointer", is_relative_pointer),
    ("semver", |text| semver::Version::parse(text).is_ok()),
    ("time", is_time),
    ("uri", is_uri),
    ("uri-reference", is_uri_reference),
    ("uri-template", is_uri_template),
    ("uuid", is_uuid),
];

/// Whether `text` is `layout` with a digit for each `9`.
fn fits(text: &str, layout: &str) -> bool {
    text.len() == layout.len()
        && text
            .bytes()
            .zip(layout.bytes())
            .all(|(byte, wanted)| byte == wanted || wanted == b'9' && byte.is_ascii_digit())
}

fn after_digits(text: &str) -> Option<&str> {
    Some(text.trim_start_matches(|c: char| c.is_ascii_digit())).filter(|rest| rest.len() < text.len())
}

fn is_date(text: &str) -> bool {
    fits(text, "9999-99-99") && text.parse::<jiff::civil::Date>().is_ok()
}

/// The minutes since midnight of `hh:mm`.
fn minutes(text: &str) -> Option<i32> {
    let (hour, minute) = text.split_once(':').filter(|_| fits(text, "99:99"))?;
    let (hour, minute): (i32, i32) = (hour.parse().ok()?, minute.parse().ok()?);
    (hour < 24 && minute < 60).then_some(hour * 60 + minute)
}

fn is_time(text: &str) -> bool {
    let check = || {
        let (clock, rest) = text.split_at_checked(8).filter(|(clock, _)| fits(clock, "99:99:99"))?;
        let offset = match rest.strip_prefix('.').map_or(Some(rest), after_digits)?.split_at_checked(1)? {
            ("z" | "Z", "") => 0,
            ("+", offset) => minutes(offset)?,
            ("-", offset) => -minutes(offset)?,
            _ => return None,
        };
        // Only the last minute of a day in UTC has a leap second.
        let is_last_minute = matches!(minutes(&clock[..5])? - offset, -1 | 1439);
        Some(&clock[6..] < "60" || &clock[6..] == "60" && is_last_minute)
    };
    check().unwrap_or(false)
}

fn is_date_time(text: &str) -> bool {
    text.split_once(['T', 't']).is_some_and(|(date, time)| is_date(date) && is_time(time))
}

fn is_duration(text: &str) -> bool {
    let has_units = |text: &str, units: &str| {
        let unit = |rest, unit| after_digits(rest).and_then(|after| after.strip_prefix(unit)).unwrap_or(rest);
        units.chars().fold(text, unit).is_empty()
    };
    text.strip_prefix('P').is_some_and(|rest| match rest.split_once('T') {
        Some((date, time)) => has_units(date, "YMD") && !time.is_empty() && has_units(time, "HMS"),
        None => !rest.is_empty() && (has_units(rest, "YMD") || has_units(rest, "W")),
    })
}

fn is_period(text: &str) -> bool {
    text.split_once('/').is_some_and(|(start, end)| {
        is_date_time(start) && (is_date_time(end) || is_duration(end))
            || is_duration(start) && is_date_time(end)
    })
}

fn is_hostname(text: &str) -> bool {
    let name = text.strip_suffix('.').unwrap_or(text);
    let is_label = |label: &str| {
        (1..64).contains(&label.len())
            && label.trim_matches('-') == label
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    name.len() < 254 && name.split('.').all(is_label)
}

fn is_ipv4(text: &str) -> bool {
    text.parse::<Ipv4Addr>().is_ok()
}

fn is_ipv6(text: &str) -> bool {
    text.parse::<Ipv6Addr>().is_ok()
}

fn is_email(text: &str) -> bool {
    let Some((user, host)) = text.rsplit_once('@') else { return false };
    let is_user = if user.len() > 1 && user.starts_with('"') {
        // Helm does not look at the last character, which should close the quote.
        !user.as_bytes()[1..user.len() - 1].iter().any(|byte| b"\\\"".contains(byte))
    } else {
        let is_word = |word: &str| {
            !word.is_empty() && word.chars().all(|c| c.is_ascii_graphic() && !"\"(),:;<>@[\\]".contains(c))
        };
        user.is_empty() || user.split('.').all(is_word)
    };
    let is_host = match host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        Some(address) => address.strip_prefix("IPv6:").map_or_else(|| is_ipv4(address), is_ipv6),
        None => is_hostname(host),
    };
    text.len() < 255 && user.len() < 65 && is_user && is_host
}

fn is_pointer(text: &str) -> bool {
    (text.is_empty() || text.starts_with('/'))
        && text.split('~').skip(1).all(|after| after.starts_with(['0', '1']))
}

fn is_relative_pointer(text: &str) -> bool {
    text.strip_prefix('0').or_else(|| after_digits(text)).is_some_and(|rest| rest == "#" || is_pointer(rest))
}

fn is_uuid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && text.bytes().all(|byte| byte == b'-' || byte.is_ascii_hexdigit())
}

/// A URL that Go reads, and whose host has colons only as an IPv6 address does.
fn parsed(text: &str) -> Option<url::Url> {
    url::Url::parse(text.as_bytes(), false).ok().filter(|url| {
        let host = String::from_utf8_lossy(url.hostname());
        !host.contains(':') || url.host.starts_with(b"[") && is_ipv6(&host)
    })
}

fn is_uri(text: &str) -> bool {
    parsed(text).is_some_and(|url| !url.scheme.is_empty())
}

pub(super) fn is_uri_reference(text: &str) -> bool {
    !text.contains('\\') && parsed(text).is_some()
}

fn is_uri_template(text: &str) -> bool {
    parsed(text).is_some_and(|url| {
        url.path.split(|&byte| byte == b'/').all(|segment| {
            let braces: Vec<u8> = segment.iter().copied().filter(|byte| b"{}".contains(byte)).collect();
            braces.chunks(2).all(|pair| pair == b"{}")
        })
    })
}

/// None if a `%` lacks its two digits.
pub(super) fn percent_decoded(text: &str) -> Option<Vec<u8>> {
    let mut parts = text.split('%');
    let mut decoded = parts.next()?.as_bytes().to_vec();
    for part in parts {
        let (digits, rest) = part.split_at_checked(2).filter(|(digits, _)| !digits.starts_with('+'))?;
        decoded.push(u8::from_str_radix(digits, 16).ok()?);
        decoded.extend_from_slice(rest.as_bytes());
    }
    Some(decoded)
}
