//! `time.Duration`: a count of nanoseconds.

use crate::{strconv, utf8};

/// One second.
pub const SECOND: i64 = 1_000_000_000;
/// One minute.
pub const MINUTE: i64 = 60 * SECOND;
/// One hour.
pub const HOUR: i64 = 60 * MINUTE;

/// `Duration.String`, such as `1h0m2.5s`.
pub fn format_duration(duration: i64) -> String {
    let sign = if duration < 0 { "-" } else { "" };
    let nanos = duration.unsigned_abs();
    let decimal = |nanos: u64, places: u32| {
        let unit = 10u64.pow(places);
        let full = format!("{}.{:02$}", nanos / unit, nanos % unit, places as usize);
        full.trim_end_matches('0').trim_end_matches('.').to_owned()
    };
    let (minutes, below_minute) = (nanos / MINUTE as u64, nanos % MINUTE as u64);
    match nanos {
        1..1_000 => format!("{sign}{nanos}ns"),
        1_000..1_000_000 => format!("{sign}{}µs", decimal(nanos, 3)),
        1_000_000..1_000_000_000 => format!("{sign}{}ms", decimal(nanos, 6)),
        _ if minutes == 0 => format!("{sign}{}s", decimal(nanos, 9)),
        _ if minutes < 60 => format!("{sign}{minutes}m{}s", decimal(below_minute, 9)),
        _ => format!("{sign}{}h{}m{}s", minutes / 60, minutes % 60, decimal(below_minute, 9)),
    }
}

fn split_while(text: &[u8], keep: impl Fn(char) -> bool) -> (&[u8], &[u8]) {
    text.split_at(text.len() - utf8::trim_left_by(text, keep).len())
}

/// `time.ParseDuration`, such as `-1.5h30m`.
pub fn parse_duration(text: &[u8]) -> Option<i64> {
    let (sign, mut rest) = match text {
        [b'-', rest @ ..] => (-1, rest),
        [b'+', rest @ ..] | rest => (1, rest),
    };
    if rest == b"0" {
        return Some(0);
    }
    let mut total = 0i128;
    loop {
        let (whole, after) = split_while(rest, |rune| rune.is_ascii_digit());
        let (fraction, after) =
            split_while(after.strip_prefix(b".").unwrap_or(after), |rune| rune.is_ascii_digit());
        let unit;
        (unit, rest) = split_while(after, |rune| rune != '.' && !rune.is_ascii_digit());
        let unit = match str::from_utf8(unit).ok()? {
            _ if whole.is_empty() && fraction.is_empty() => return None,
            "ns" => 1,
            "us" | "\u{B5}s" | "\u{3BC}s" => 1_000,
            "ms" => 1_000_000,
            "s" => SECOND,
            "m" => MINUTE,
            "h" => HOUR,
            _ => return None,
        };
        let whole = if whole.is_empty() { 0 } else { strconv::parse_uint(whole, 10).ok()? };
        total = total.checked_add(i128::from(whole) * i128::from(unit) + fraction_of(unit, fraction))?;
        if rest.is_empty() {
            return (sign * total).try_into().ok();
        }
    }
}

/// Go scales as many digits as fit in 63 bits, in floating point.
fn fraction_of(unit: i64, digits: &[u8]) -> i128 {
    let (mut value, mut scale) = (0i64, 1.0);
    for &digit in digits {
        let Some(next) = value.checked_mul(10).and_then(|value| value.checked_add((digit - b'0').into()))
        else {
            break;
        };
        (value, scale) = (next, scale * 10.0);
    }
    (value as f64 * (unit as f64 / scale)) as i128
}

/// `Duration.Round`: halves go away from zero, and the result saturates.
pub fn round_duration(duration: i64, multiple: i64) -> i64 {
    if multiple <= 0 {
        return duration;
    }
    let excess = duration % multiple;
    let away = excess.unsigned_abs() * 2 >= multiple.unsigned_abs();
    (duration - excess).saturating_add(if away { multiple * duration.signum() } else { 0 })
}
