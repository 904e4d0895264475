//! `time.Duration` and its methods.

use chartproof_gocompat::time::{HOUR, MINUTE, SECOND, format_duration, round_duration};

use crate::call::{FromValue, IntoValue, functions, whole_constant};
use crate::context::Context;
use crate::error::Result;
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
        "Truncate" => |Duration(own), Duration(multiple)| Duration(own - own % multiple.max(1)),
    }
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
