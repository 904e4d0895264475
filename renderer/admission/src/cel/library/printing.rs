//! `'%s of %d'.format([a, b])`.

use std::fmt::Write;

use chartproof_gocompat::strconv;

use crate::cel::value::with_room;
use crate::cel::{Key, Meter, Outcome, Value, failed, mismatch};
use crate::syntax::split_digits;

pub fn format(pattern: &str, arguments: &[Value], meter: &Meter) -> Outcome {
    let mut arguments = arguments.iter();
    let mut printed = String::new();
    let mut rest = pattern;
    while let Some((plain, clause)) = rest.split_once('%') {
        printed.push_str(plain);
        let (precision, clause) = clause.strip_prefix('.').map_or(("6", clause), split_digits);
        let verb = clause.chars().next().ok_or_else(|| failed("a format ends too soon"))?;
        rest = &clause[verb.len_utf8()..];
        if verb == '%' {
            printed.push(verb);
            continue;
        }
        let argument = arguments.next().ok_or_else(|| failed("a format lacks an argument"))?;
        let precision: u8 = precision.parse().map_err(|_| failed("a precision is out of range"))?;
        let part = by_verb(verb, precision.into(), argument, meter)?;
        meter.make_text(printed.len() + part.len())?;
        printed.push_str(&part);
    }
    Ok(Value::String((printed + rest).into()))
}

fn by_verb(verb: char, precision: usize, value: &Value, meter: &Meter) -> Outcome<String> {
    let whole = || match *value {
        Value::Bool(flag) if verb == 'b' => Ok(i128::from(flag)),
        Value::Int(_) | Value::Uint(_) => value.as_whole().ok_or_else(mismatch),
        _ => Err(mismatch()),
    };
    let sign = || Ok(if whole()? < 0 { "-" } else { "" });
    Ok(match (verb, value) {
        ('s', _) => plain(value, meter)?,
        ('d', _) => whole()?.to_string(),
        ('b', _) => format!("{}{:b}", sign()?, whole()?.abs()),
        ('o', _) => format!("{}{:o}", sign()?, whole()?.abs()),
        ('x', Value::String(text)) => hexadecimal(text.as_bytes()),
        ('x', Value::Bytes(bytes)) => hexadecimal(bytes),
        ('x', _) => format!("{}{:x}", sign()?, whole()?.abs()),
        ('X', _) => by_verb('x', precision, value, meter)?.to_uppercase(),
        ('f', Value::Double(number)) => format!("{number:.precision$}"),
        ('e', Value::Double(number)) => format!("{number:.precision$e}"),
        _ => return Err(mismatch()),
    })
}

fn hexadecimal(bytes: &[u8]) -> String {
    let mut digits = String::new();
    for byte in bytes {
        _ = write!(digits, "{byte:02x}");
    }
    digits
}

fn plain(value: &Value, meter: &Meter) -> Outcome<String> {
    let text = match value {
        Value::Null => "null".into(),
        Value::Type(name) => name.to_string(),
        Value::List(list) => {
            let items = list.items.iter().map(|item| within_list(item, meter));
            format!("[{}]", items.collect::<Outcome<Vec<_>>>()?.join(", "))
        }
        Value::Map(entries) => {
            let entry = |(key, value): (&Key, &Value)| {
                Ok(format!("{}:{}", within_list(&key.value(), meter)?, within_list(value, meter)?))
            };
            format!("{{{}}}", entries.iter().map(entry).collect::<Outcome<Vec<_>>>()?.join(", "))
        }
        _ => match super::call("string", std::slice::from_ref(value), meter)? {
            Value::String(text) => text.to_string(),
            _ => return Err(mismatch()),
        },
    };
    meter.spend(1)?;
    meter.make_text(text.len())?;
    Ok(text)
}

fn within_list(value: &Value, meter: &Meter) -> Outcome<String> {
    let text = with_room(|| plain(value, meter))?;
    if !matches!(value, Value::String(_)) {
        return Ok(text);
    }
    let mut quoted = Vec::new();
    strconv::quote(&mut quoted, text.as_bytes());
    Ok(String::from_utf8_lossy(&quoted).into_owned())
}
