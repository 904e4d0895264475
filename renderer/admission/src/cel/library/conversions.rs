//! From one type to another, by Go's rules for numbers as text.

use chartproof_gocompat::strconv;

use crate::cel::operators::overflow;
use crate::cel::{Meter, Outcome, Stop, Value};

pub fn call(name: &str, arguments: &[Value], _: &Meter) -> Outcome<Option<Value>> {
    let [value] = arguments else { return Ok(None) };
    let unreadable = || Stop::Failed(format!("a text is no {name}"));
    Ok(Some(match (name, value) {
        _ if name == "dyn" || name != "type" && name == value.type_name() => value.clone(),
        ("type", _) => Value::Type(value.type_name().into()),
        ("bool", Value::String(text)) => {
            Value::Bool(strconv::parse_bool(text.as_bytes()).ok_or_else(unreadable)?)
        }
        ("bytes", Value::String(text)) => Value::Bytes(text.as_bytes().into()),
        ("int", Value::String(text)) => {
            Value::Int(strconv::parse_int(text.as_bytes(), 10).map_err(|_| unreadable())?)
        }
        ("uint", Value::String(text)) => {
            Value::Uint(strconv::parse_uint(text.as_bytes(), 10).map_err(|_| unreadable())?)
        }
        ("double", Value::String(text)) => {
            Value::Double(strconv::parse_float(text.as_bytes()).map_err(|_| unreadable())?)
        }
        ("int", Value::Uint(_) | Value::Double(_)) => Value::Int(truncated(value)?),
        ("uint", Value::Double(number)) if *number < 0.0 => return Err(overflow()),
        ("uint", Value::Int(_) | Value::Double(_)) => Value::Uint(truncated(value)?),
        ("double", Value::Int(number)) => Value::Double(*number as f64),
        ("double", Value::Uint(number)) => Value::Double(*number as f64),
        ("string", Value::Bool(flag)) => Value::String(flag.to_string().into()),
        ("string", Value::Int(number)) => Value::String(number.to_string().into()),
        ("string", Value::Uint(number)) => Value::String(number.to_string().into()),
        ("string", Value::Double(number)) => float_text(*number, b'g').as_str().into(),
        ("string", Value::Bytes(bytes)) => str::from_utf8(bytes).map_err(|_| unreadable())?.into(),
        _ => return Ok(None),
    }))
}

fn truncated<T: TryFrom<i128>>(number: &Value) -> Outcome<T> {
    let whole = match number {
        Value::Double(number) => Value::Double(number.trunc()).as_whole(),
        _ => number.as_whole(),
    };
    whole.and_then(|whole| T::try_from(whole).ok()).ok_or_else(overflow)
}

/// The shortest text for `number` in one of Go's formats.
pub fn float_text(number: f64, format: u8) -> String {
    let mut text = Vec::new();
    strconv::format_float(&mut text, number, format, None);
    String::from_utf8_lossy(&text).into_owned()
}
