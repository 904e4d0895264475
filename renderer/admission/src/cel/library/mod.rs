//! The functions of Kubernetes' CEL. A call goes to the first file that takes its name and its arguments.

mod addresses;
mod conversions;
pub mod formats;
mod lists;
mod printing;
mod quantities;
mod strings;
pub mod time;
mod urls;
mod versions;

pub use self::lists::sorted;
pub use self::quantities::Amount;
pub use self::urls::Address;
use super::{Meter, Outcome, Stop, Value, failed};

/// Gives `None` for a call that is not its own.
type Library = fn(&str, &[Value], &Meter) -> Outcome<Option<Value>>;

const LIBRARIES: [Library; 10] = [
    strings::call,
    lists::call,
    optionals,
    conversions::call,
    time::call,
    quantities::call,
    urls::call,
    versions::call,
    formats::call,
    addresses::call,
];

/// A call of one of these that no file takes has arguments of the wrong type, and fails on the server too.
const NAMES: &str = "\
    add asApproximateFloat asInteger bool bytes charAt cidr compareTo contains containsCIDR containsIP distinct double \
    duration endsWith family find findAll first flatten format format.named getDate getDayOfMonth getDayOfWeek \
    getDayOfYear getEscapedPath getFullYear getHost getHostname getHours getMilliseconds getMinutes getMonth getPort \
    getQuery getScheme getSeconds hasValue indexOf int ip ip.isCanonical isCIDR isGlobalUnicast isGreaterThan isIP \
    isInteger isLessThan isLinkLocalMulticast isLinkLocalUnicast isLoopback isQuantity isSemver isSorted isURL \
    isUnspecified join jsonpatch.escapeKey last lastIndexOf lists.range lowerAscii major masked matches max min minor \
    patch prefixLength quantity replace reverse semver sets.contains sets.equivalent sets.intersects sign size slice \
    sort split startsWith string strings.quote sub substring sum timestamp trim uint upperAscii url validate value";

pub fn call(name: &str, arguments: &[Value], meter: &Meter) -> Outcome {
    for argument in arguments {
        match argument {
            Value::String(text) => meter.read_text(text.len())?,
            Value::Bytes(bytes) => meter.read_text(bytes.len())?,
            _ => {}
        }
    }
    for library in LIBRARIES {
        if let Some(value) = library(name, arguments, meter)? {
            return Ok(value);
        }
    }
    Err(if NAMES.split(' ').any(|known| known == name) {
        Stop::Failed(format!("{name}() does not take this value"))
    } else {
        Stop::Unknown(format!("the function {name} is not known here"))
    })
}

fn optionals(name: &str, arguments: &[Value], meter: &Meter) -> Outcome<Option<Value>> {
    Ok(Some(match (name, arguments) {
        ("optional.none", []) => Value::Optional(None),
        ("optional.ofNonZeroValue", [value]) if is_zero(value) => Value::Optional(None),
        ("optional.of" | "optional.ofNonZeroValue", [value]) => Value::optional(Some(value.clone())),
        ("hasValue", [Value::Optional(held)]) => Value::Bool(held.is_some()),
        ("value", [Value::Optional(held)]) => {
            held.as_deref().cloned().ok_or_else(|| failed("an optional value is missing"))?
        }
        ("optional.unwrap" | "unwrapOpt", [Value::List(list)]) => {
            meter.make_list(list.items.len())?;
            let held =
                |item: &Value| if let Value::Optional(held) = item { held.as_deref().cloned() } else { None };
            Value::list(list.items.iter().filter_map(held).collect())
        }
        _ => return Ok(None),
    }))
}

fn is_zero(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) | Value::Duration(0) => true,
        Value::String(text) => text.is_empty(),
        Value::Bytes(bytes) => bytes.is_empty(),
        Value::List(list) => list.items.is_empty(),
        Value::Map(entries) => entries.is_empty(),
        _ => value.as_whole() == Some(0),
    }
}

fn count(number: usize) -> Value {
    Value::Int(number as i64)
}
