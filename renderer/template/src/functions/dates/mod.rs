//! Dates and durations.

pub mod duration;
mod time;

use std::time::SystemTime;

use chartproof_gocompat::time::{
    HOUR, MINUTE, SECOND, Time, Zone, format_duration, parse_duration, round_duration,
};
use chartproof_gocompat::utf8;

use super::math::saturating_decimal;
use crate::call::{FromValue, functions};
use crate::context::Context;
use crate::error::{Fault, Result};
use crate::heap::{Str, Value};
pub use time::{MONTH, Moment, WEEKDAY};

functions! {
    pub fn lookup {
        "now" => now,
        "date" => |cx, layout, date| date_in_zone(cx, layout, date, b"Local"),
        "dateInZone" | "date_in_zone" => date_in_zone,
        "htmlDate" => |cx, date| date_in_zone(cx, b"2006-01-02", date, b"Local"),
        "htmlDateInZone" => |cx, date, zone| date_in_zone(cx, b"2006-01-02", date, zone),
        "dateModify" | "date_modify" => |change, date: Moment| date.plus(parse_duration(change).unwrap_or(0)),
        "mustDateModify" | "must_date_modify" => must_date_modify,
        "toDate" => to_date,
        "mustToDate" => must_to_date,
        "unixEpoch" => |date: Moment| date.time.seconds.to_string(),
        "ago" => ago,
        "duration" => duration,
        "durationRound" => duration_round,
    }
}

/// `time.LoadLocation`, with UTC for a name that it does not know, as in Helm.
fn zone(cx: &Context<'_>, name: &[u8]) -> Result<Zone> {
    let local = || {
        let name = if cx.is_seeded() { Some("UTC") } else { cx.time_zone };
        // Renders with different local zones share the cache.
        cached_zone(cx, format!("Local {name:?}").as_bytes(), || Some(Zone::local(name)))
    };
    match (name, cx.local_zone.get()) {
        (b"UTC", _) => Ok(Zone::Utc),
        (b"Local", Some(zone)) => Ok(zone.clone()),
        (b"Local", None) => local().inspect(|zone| _ = cx.local_zone.set(zone.clone())),
        _ => cached_zone(cx, &[b"Named ", name].concat(), || Zone::load(&utf8::lossy(name))),
    }
}

fn cached_zone(cx: &Context<'_>, key: &[u8], load: impl FnOnce() -> Option<Zone>) -> Result<Zone> {
    let zone = cx.cached(key, || cx.spend(1000).map(|()| (load().unwrap_or(Zone::Utc), 8 << 10)))?;
    Ok(Zone::clone(&zone))
}

/// Seconds east of UTC in the local zone, today.
pub fn local_offset(cx: &Context<'_>) -> Result<i32> {
    // The render's own clock would mark its output as one that varies.
    let elapsed = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    Ok(zone(cx, b"Local")?.offset_at(elapsed.as_secs() as i64))
}

/// The present, in UTC.
pub fn clock(cx: &Context<'_>) -> Time {
    let elapsed = cx.now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    Time { seconds: elapsed.as_secs() as i64, nanos: elapsed.subsec_nanos(), zone: Zone::Utc }
}

fn now(cx: &Context<'_>) -> Result<Moment> {
    Ok(Moment { time: Time { zone: zone(cx, b"Local")?, ..clock(cx) }, monotonic: Some(1) })
}

/// A time, or an integer of seconds. Anything else, even a number from a values file, means the present.
fn instant<'h>(cx: &Context<'h>, date: Value<'h>) -> Time {
    match date {
        Value::Int(seconds) | Value::Int64(seconds) => Time { seconds, nanos: 0, zone: Zone::Utc },
        _ => Moment::from_value(cx, date, false).map_or_else(|| clock(cx), |moment| moment.time),
    }
}

fn date_in_zone<'h>(cx: &Context<'h>, layout: Str<'h>, date: Value<'h>, name: Str<'h>) -> Result<Str<'h>> {
    time::format(cx, Time { zone: zone(cx, name)?, ..instant(cx, date) }.into(), layout)
}

fn must_date_modify(change: Str<'_>, date: Moment) -> Result<Moment> {
    Ok(date.plus(parse_duration(change).ok_or_else(|| Fault::new("invalid duration"))?))
}

fn to_date(cx: &Context<'_>, layout: Str<'_>, text: Str<'_>) -> Result<Moment> {
    Ok(Time::parse(layout, text, &zone(cx, b"Local")?).unwrap_or(Time::ZERO).into())
}

pub fn must_to_date(cx: &Context<'_>, layout: Str<'_>, text: Str<'_>) -> Result<Moment> {
    Time::parse(layout, text, &zone(cx, b"Local")?)
        .map(Moment::from)
        .map_err(|error| Fault::new(error.to_string()))
}

fn ago<'h>(cx: &Context<'h>, date: Value<'h>) -> String {
    let then = instant(cx, date);
    format_duration(round_duration(clock(cx).since(&then), SECOND))
}

/// Only a string or an `int64` counts: a literal `int` gives `0s`.
fn duration(seconds: Value<'_>) -> String {
    let seconds = match seconds {
        Value::Str(text) => saturating_decimal(text),
        Value::Int64(seconds) => seconds,
        _ => 0,
    };
    format_duration(seconds.wrapping_mul(SECOND))
}

/// The count of the largest unit that the duration exceeds, so exactly one hour is `60m`.
fn duration_round<'h>(cx: &Context<'h>, duration: Value<'h>) -> String {
    const DAY: i64 = 24 * HOUR;
    let nanos = match duration {
        Value::Str(text) => parse_duration(text).unwrap_or(0),
        Value::Int64(nanos) => nanos,
        _ => Moment::from_value(cx, duration, false).map_or(0, |then| clock(cx).since(&then.time)),
    };
    let nanos = nanos.saturating_abs();
    let units = [(365 * DAY, "y"), (30 * DAY, "mo"), (DAY, "d"), (HOUR, "h"), (MINUTE, "m"), (SECOND, "s")];
    let largest = units.iter().find(|(unit, _)| nanos > *unit);
    largest.map_or_else(|| "0s".to_owned(), |(unit, suffix)| format!("{}{suffix}", nanos / unit))
}
