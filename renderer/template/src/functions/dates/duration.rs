//! `time.Duration`, its methods, and the functions for it that came with Helm 4.3.

use chartproof_gocompat::time::{HOUR, MINUTE, SECOND, format_duration, parse_duration, round_duration};
use chartproof_gocompat::{strconv, utf8};

use crate::call::{FromValue, IntoValue, functions, whole_constant};
use crate::context::Context;
use crate::error::{Fault, Result};
use crate::heap::{IntegerType, Value};

static DURATION: IntegerType = IntegerType { name: "time.Duration", kind: "int64", signed: true, methods };

/// Nanoseconds.
pub struct Duration(pub i64);

functions! {
    fn methods {
        "String" => |Duration(own)| format_duration(own),
        "Hours" => |Duration(own)| in_units(own, HOUR),
        "Minutes" => |Duration(own)| in_units(own, MINUTE),
        "Seconds" => |Duration(own)| in_units(own, SECOND),
        "Milliseconds" => |Duration(own)| own / 1_000_000,
        "Microseconds" => |Duration(own)| own / 1_000,
        "Nanoseconds" => |Duration(own)| own,
        "Abs" => |Duration(own)| Duration(own.saturating_abs()),
        "Round" => |Duration(own), Duration(multiple)| Duration(round_duration(own, multiple)),
        "Truncate" => |Duration(own), Duration(multiple)| Duration(truncate(own, multiple)),
    }
}

functions! {
    pub fn lookup {
        "mustToDuration" => must_to_duration,
        "durationNanoseconds" => nanos_or_zero,
        "durationMicroseconds" => |value| nanos_or_zero(value) / 1_000,
        "durationMilliseconds" => |value| nanos_or_zero(value) / 1_000_000,
        "durationSeconds" => |value| in_units(nanos_or_zero(value), SECOND),
        "durationMinutes" => |value| in_units(nanos_or_zero(value), MINUTE),
        "durationHours" => |value| in_units(nanos_or_zero(value), HOUR),
        "durationDays" => |value| in_units(nanos_or_zero(value), HOUR) / 24.0,
        "durationWeeks" => |value| in_units(nanos_or_zero(value), HOUR) / 24.0 / 7.0,
        "durationRoundTo" => |value, step| Duration(round_duration(nanos_or_zero(value), nanos_or_zero(step))),
        "durationTruncateTo" => |value, step| Duration(truncate(nanos_or_zero(value), nanos_or_zero(step))),
    }
}

/// The length of a duration, of a text such as `1m30s`, or of a number of seconds, which may be a text too.
fn nanos(value: Value<'_>) -> Option<i64> {
    match value {
        Value::Integer(ty, nanos) if std::ptr::eq(ty, &DURATION) => Some(nanos),
        Value::Str(text) => {
            let text = utf8::trim_space(text);
            parse_duration(text).or_else(|| nanos_of_seconds(strconv::parse_float(text).ok()?))
        }
        Value::Float(seconds) => nanos_of_seconds(seconds),
        _ => i64::try_from(value.as_integer()?).ok()?.checked_mul(SECOND),
    }
}

fn nanos_of_seconds(seconds: f64) -> Option<i64> {
    let nanos = seconds * SECOND as f64;
    (i64::MIN as f64..=i64::MAX as f64).contains(&nanos).then_some(nanos as i64)
}

fn nanos_or_zero(value: Value<'_>) -> i64 {
    nanos(value).unwrap_or(0)
}

fn must_to_duration(value: Value<'_>) -> Result<Duration> {
    nanos(value).map(Duration).ok_or_else(|| {
        Fault::new("a duration is a text such as \"1m30s\" or a number of seconds, of 292 years at most")
    })
}

/// Towards zero. A multiple that is not positive changes nothing.
fn truncate(nanos: i64, multiple: i64) -> i64 {
    nanos - nanos % multiple.max(1)
}

fn in_units(nanos: i64, unit: i64) -> f64 {
    (nanos / unit) as f64 + (nanos % unit) as f64 / unit as f64
}

impl<'h> FromValue<'h> for Duration {
    const GO_TYPE: &'static str = "time.Duration";

    fn from_value(_: &Context<'h>, value: Value<'h>, untyped: bool) -> Option<Self> {
        match value {
            Value::Integer(ty, nanos) if std::ptr::eq(ty, &DURATION) => Some(Duration(nanos)),
            _ => whole_constant(value).filter(|_| untyped).map(Duration),
        }
    }
}

impl<'h> IntoValue<'h> for Duration {
    fn into_value(self, _: &Context<'h>) -> Result<Value<'h>> {
        Ok(Value::Integer(&DURATION, self.0))
    }
}
