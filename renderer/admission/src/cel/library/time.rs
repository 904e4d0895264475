//! Durations and timestamps.

use std::sync::Arc;

use chartproof_gocompat::time::{Time, Zone, parse_duration};

use super::conversions::float_text;
use crate::cel::operators::overflow;
use crate::cel::{Meter, Outcome, Stop, Value, failed};

const SECOND: i64 = 1_000_000_000;
/// The end of the year 9999.
const LAST_SECOND: i64 = 253_402_300_799;

pub(super) fn call(name: &str, arguments: &[Value], _: &Meter) -> Outcome<Option<Value>> {
    Ok(Some(match (name, arguments) {
        ("duration", [Value::String(text)]) => {
            Value::Duration(parse_duration(text.as_bytes()).ok_or_else(|| failed("a text is no duration"))?)
        }
        ("timestamp", [Value::String(text)]) => timestamp(text)?,
        ("timestamp", [Value::Int(seconds)]) => {
            in_range(Time { seconds: *seconds, nanos: 0, zone: Zone::Utc })?
        }
        ("duration", [same @ Value::Duration(_)]) | ("timestamp", [same @ Value::Timestamp(_)]) => {
            same.clone()
        }
        ("int", [Value::Duration(nanos)]) => Value::Int(*nanos),
        ("int", [Value::Timestamp(time)]) => Value::Int(time.seconds),
        ("string", [Value::Duration(nanos)]) => {
            Value::String((float_text(*nanos as f64 / 1e9, b'f') + "s").into())
        }
        ("string", [Value::Timestamp(time)]) => {
            let mut text = Vec::new();
            time.format(&mut text, b"2006-01-02T15:04:05.999999999Z07:00");
            Value::from(&*String::from_utf8_lossy(&text))
        }
        ("getHours", [Value::Duration(nanos)]) => Value::Int(nanos / (3_600 * SECOND)),
        ("getMinutes", [Value::Duration(nanos)]) => Value::Int(nanos / (60 * SECOND)),
        ("getSeconds", [Value::Duration(nanos)]) => Value::Int(nanos / SECOND),
        ("getMilliseconds", [Value::Duration(nanos)]) => Value::Int(nanos / 1_000_000),
        (_, [Value::Timestamp(time)]) => return Ok(part(name, time, Zone::Utc)),
        (_, [Value::Timestamp(time), Value::String(place)]) => return Ok(part(name, time, zone(place)?)),
        _ => return Ok(None),
    }))
}

pub fn timestamp(text: &str) -> Outcome {
    let time = Time::parse(b"2006-01-02T15:04:05Z07:00", text.as_bytes(), &Zone::Utc);
    in_range(time.map_err(|_| failed("a text is no timestamp"))?)
}

pub fn in_range(time: Time) -> Outcome {
    if !(Time::ZERO.seconds..=LAST_SECOND).contains(&time.seconds) {
        return Err(overflow());
    }
    Ok(Value::Timestamp(Arc::new(time)))
}

/// A name such as `Europe/Paris`, or an offset such as `-05:30`.
fn zone(text: &str) -> Outcome<Zone> {
    let Some((hours, minutes)) = text.split_once(':') else {
        return Zone::load(text).ok_or_else(|| Stop::Unknown("a time zone is not known here".into()));
    };
    let number =
        |text: &str| text.parse::<i16>().map(i32::from).map_err(|_| failed("a text is no time zone"));
    let sign = if hours.starts_with('-') { -1 } else { 1 };
    Ok(Zone::Fixed(String::new(), number(hours)? * 3_600 + sign * number(minutes)? * 60))
}

fn part(getter: &str, time: &Time, zone: Zone) -> Option<Value> {
    let civil = Time { zone, ..*time }.civil();
    Some(Value::Int(match getter {
        "getFullYear" => civil.year,
        "getMonth" => civil.month - 1,
        "getDate" => civil.day,
        "getDayOfMonth" => civil.day - 1,
        "getDayOfYear" => civil.year_day() - 1,
        "getDayOfWeek" => civil.weekday(),
        "getHours" => civil.hour,
        "getMinutes" => civil.minute,
        "getSeconds" => civil.second,
        "getMilliseconds" => i64::from(time.nanos / 1_000_000),
        _ => return None,
    }))
}
