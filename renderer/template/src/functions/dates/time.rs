//! `time.Time` and its methods, with the types that those return.

use std::cmp::Ordering;

use chartproof_gocompat::time::{Civil, MONTHS, SECOND, Time, WEEKDAYS, Zone};
use chartproof_gocompat::utf8;

use super::duration::Duration;
use crate::call::{FromValue, IntoValue, functions};
use crate::context::Context;
use crate::error::{Fault, Result};
use crate::heap::{Field, IntegerType, Str, Struct, StructType, UINT64, Value, no_methods};

/// The fields are Go's, since `printf "%d"` shows them. `wall` has the nanoseconds in its low bits. If its top bit
/// is set, the bits between count seconds since 1885, and `ext` is the monotonic reading. Else `ext` counts
/// seconds since the year 1.
static TIME: StructType = StructType {
    name: "time.Time",
    fields: &[Field::new("wall"), Field::new("ext"), Field::new("loc")],
    methods,
};

const NANOS_BITS: u32 = 30;
const WALL_SECONDS: std::ops::Range<i64> = 0..1 << 33;
/// In seconds since 1970.
const YEAR_1885: i64 = -2_682_288_000;

/// The `loc` of a time in UTC.
static NO_LOCATION: StructType = StructType { name: "*time.Location", fields: &[], methods: no_methods };

/// Only a fixed zone has an offset. The others are found again by their name.
static LOCATION: StructType = StructType {
    name: "*time.Location",
    fields: &[Field::new("name"), Field::new("offset")],
    methods: location_methods,
};

pub static MONTH: IntegerType =
    IntegerType { name: "time.Month", kind: "int", signed: true, methods: month_methods };
pub static WEEKDAY: IntegerType =
    IntegerType { name: "time.Weekday", kind: "int", signed: true, methods: weekday_methods };

/// A `time.Time`.
pub struct Moment {
    pub time: Time,
    /// What `now` adds and prints as `m=+0.04`: in Helm, the nanoseconds since its process began.
    pub monotonic: Option<i64>,
}

functions! {
    fn methods {
        "Format" => format,
        "String" => string,
        "GoString" => go_string,
        "MarshalJSON" => |cx, own| marshal(cx, own, b"\"2006-01-02T15:04:05.999999999Z07:00\""),
        "MarshalText" => |cx, own| marshal(cx, own, b"2006-01-02T15:04:05.999999999Z07:00"),
        "Year" => |own: Moment| own.time.civil().year as isize,
        "Month" => |own: Moment| Value::Integer(&MONTH, own.time.civil().month),
        "Day" => |own: Moment| own.time.civil().day as isize,
        "Hour" => |own: Moment| own.time.civil().hour as isize,
        "Minute" => |own: Moment| own.time.civil().minute as isize,
        "Second" => |own: Moment| own.time.civil().second as isize,
        "Nanosecond" => |own: Moment| own.time.nanos as isize,
        "Weekday" => |own: Moment| Value::Integer(&WEEKDAY, own.time.civil().weekday()),
        "YearDay" => |own: Moment| own.time.civil().year_day() as isize,
        "Unix" => |own: Moment| own.time.seconds,
        "UnixMilli" => |own: Moment| own.time.total_nanos().div_euclid(1_000_000) as i64,
        "UnixMicro" => |own: Moment| own.time.total_nanos().div_euclid(1_000) as i64,
        "UnixNano" => |own: Moment| own.time.total_nanos() as i64,
        "IsZero" => |own: Moment| own.time.since(&Time::ZERO) == 0,
        "IsDST" => |own: Moment| own.time.zone.is_dst_at(own.time.seconds),
        "Location" => |own: Moment| own.time.zone,
        "In" => Moment::in_zone,
        "UTC" => |own: Moment| own.in_zone(Zone::Utc),
        "Local" => |cx, own: Moment| super::zone(cx, b"Local").map(|zone| own.in_zone(zone)),
        "Before" => |own, other| compare(own, other).is_lt(),
        "After" => |own, other| compare(own, other).is_gt(),
        "Equal" => |own, other| compare(own, other).is_eq(),
        "Compare" => |own, other| compare(own, other) as isize,
        "Sub" => |own: Moment, other: Moment| Duration(own.time.since(&other.time)),
        "Add" => |own: Moment, Duration(nanos)| own.plus(nanos),
        "AddDate" => add_date,
        "Truncate" => |own, Duration(multiple)| to_multiple(own, multiple, false),
        "Round" => |own, Duration(multiple)| to_multiple(own, multiple, true),
    }
}

functions! {
    fn location_methods { "String" => |own: Zone| own.name().to_owned() }
}

functions! {
    fn month_methods { "String" => |own| name_of(own, &MONTHS, 1) }
}

functions! {
    fn weekday_methods { "String" => |own| name_of(own, &WEEKDAYS, 0) }
}

fn name_of<'h>(own: Value<'h>, names: &[&'static str], first: i128) -> &'h str {
    own.as_integer().and_then(|number| names.get((number - first) as usize)).copied().unwrap_or_default()
}

impl Moment {
    pub fn plus(self, nanos: i64) -> Moment {
        Moment {
            time: self.time.plus(nanos),
            monotonic: self.monotonic.and_then(|reading| reading.checked_add(nanos)),
        }
    }

    fn in_zone(self, zone: Zone) -> Moment {
        Time { zone, ..self.time }.into()
    }
}

pub fn format<'h>(cx: &Context<'h>, own: Moment, layout: Str<'h>) -> Result<Str<'h>> {
    cx.spend(layout.len() as u64)?;
    cx.heap.build(|out| {
        own.time.format(out, layout);
        Ok(())
    })
}

fn string(own: Moment) -> Vec<u8> {
    let mut out = Vec::new();
    own.time.format(&mut out, b"2006-01-02 15:04:05.999999999 -0700 MST");
    if let Some(reading) = own.monotonic {
        let sign = if reading < 0 { '-' } else { '+' };
        out.extend(format!(" m={sign}{}.{:09}", (reading / SECOND).abs(), (reading % SECOND).abs()).bytes());
    }
    out
}

fn go_string(own: Moment) -> String {
    let Civil { year, month, day, hour, minute, second } = own.time.civil();
    let zone = match own.time.zone.name() {
        name @ ("UTC" | "Local") => name.to_owned(),
        name => format!("Location({name:?})"),
    };
    let (month, nanos) = (MONTHS[month as usize - 1], own.time.nanos);
    format!("time.Date({year}, time.{month}, {day}, {hour}, {minute}, {second}, {nanos}, time.{zone})")
}

fn marshal<'h>(cx: &Context<'h>, own: Moment, layout: &'static [u8]) -> Result<Value<'h>> {
    if !(0..=9999).contains(&own.time.civil().year)
        || own.time.zone.offset_at(own.time.seconds).abs() >= 86_400
    {
        return Err(Fault::new("the year or the zone is outside the range of RFC 3339"));
    }
    format(cx, own, layout).map(Value::Bytes)
}

fn compare(own: Moment, other: Moment) -> Ordering {
    own.time.total_nanos().cmp(&other.time.total_nanos())
}

fn add_date(own: Moment, years: isize, months: isize, days: isize) -> Moment {
    let civil = own.time.civil();
    let moved = Civil {
        year: civil.year.wrapping_add(years as i64),
        month: civil.month.wrapping_add(months as i64),
        day: civil.day.wrapping_add(days as i64),
        ..civil
    };
    Time::from_civil(moved, own.time.nanos, own.time.zone).into()
}

/// Multiples count from the zero time, not from 1970.
fn to_multiple(own: Moment, multiple: i64, nearest: bool) -> Moment {
    let multiple = multiple.max(1);
    let excess = (own.time.total_nanos() - Time::ZERO.total_nanos()).rem_euclid(multiple.into()) as i64;
    own.time.plus(if nearest && excess >= multiple - excess { multiple - excess } else { -excess }).into()
}

impl From<Time> for Moment {
    fn from(time: Time) -> Self {
        Moment { time, monotonic: None }
    }
}

fn values_of<'h>(value: Value<'h>, ty: &'static StructType) -> Option<&'h [Value<'h>]> {
    match value {
        Value::Struct(record) if record.is(ty) => Some(Struct::values(record)),
        _ => None,
    }
}

impl<'h> FromValue<'h> for Moment {
    const GO_TYPE: &'static str = "time.Time";

    fn from_value(cx: &Context<'h>, value: Value<'h>, _: bool) -> Option<Self> {
        let &[Value::Integer(_, wall), Value::Int64(ext), zone] = values_of(value, &TIME)? else {
            return None;
        };
        let (seconds, monotonic) = match wall < 0 {
            true => (YEAR_1885 + ((wall & i64::MAX) >> NANOS_BITS), Some(ext)),
            false => (ext.wrapping_add(Time::ZERO.seconds), None),
        };
        let zone =
            values_of(zone, &NO_LOCATION).map(|_| Zone::Utc).or_else(|| Zone::from_value(cx, zone, false))?;
        Some(Moment { time: Time { seconds, nanos: wall as u32 % (1 << NANOS_BITS), zone }, monotonic })
    }
}

impl<'h> IntoValue<'h> for Moment {
    fn into_value(self, cx: &Context<'h>) -> Result<Value<'h>> {
        let Time { seconds, nanos, zone } = self.time;
        let (wall, ext) = match (self.monotonic, seconds.wrapping_sub(YEAR_1885)) {
            (Some(reading), since) if WALL_SECONDS.contains(&since) => {
                (i64::MIN | since << NANOS_BITS, reading)
            }
            _ => (0, seconds.wrapping_sub(Time::ZERO.seconds)),
        };
        let zone = match zone {
            Zone::Utc => Value::Struct(cx.heap.record(&NO_LOCATION, &[])?),
            zone => zone.into_value(cx)?,
        };
        let values = [Value::Integer(&UINT64, wall | i64::from(nanos)), Value::Int64(ext), zone];
        cx.heap.record(&TIME, &values).map(Value::Struct)
    }
}

impl<'h> FromValue<'h> for Zone {
    const GO_TYPE: &'static str = "*time.Location";

    fn from_value(cx: &Context<'h>, value: Value<'h>, _: bool) -> Option<Self> {
        match *values_of(value, &LOCATION)? {
            [Value::Str(name), Value::Int(offset)] => {
                Some(Zone::Fixed(utf8::lossy(name).into_owned(), offset as i32))
            }
            [Value::Str(name), _] => super::zone(cx, name).ok(),
            _ => None,
        }
    }
}

impl<'h> IntoValue<'h> for Zone {
    fn into_value(self, cx: &Context<'h>) -> Result<Value<'h>> {
        let offset = if let Zone::Fixed(_, offset) = self { Value::Int(offset.into()) } else { Value::Nil };
        cx.heap.record(&LOCATION, &[Value::Str(cx.heap.string(self.name())?), offset]).map(Value::Struct)
    }
}
