//! The operators that take the values of all their operands.

use std::cmp::Ordering;
use std::sync::Arc;

use chartproof_gocompat::Text;

use super::library::time;
use super::value::{Entries, List};
use super::{Key, Meter, Order, Outcome, Stop, Value, failed, mismatch};

/// `None` if `name` is no operator.
pub fn apply(name: &str, operands: &[Value], meter: &Meter) -> Option<Outcome> {
    let ordered = |is_wanted: fn(Ordering) -> bool| {
        Ok(Value::Bool(is_wanted(operands[0].compare(&operands[1], meter)?)))
    };
    Some(match (name, operands) {
        ("!", [operand]) => operand.as_bool().map(|flag| Value::Bool(!flag)),
        ("-", [Value::Double(number)]) => Ok(Value::Double(-number)),
        ("-", [Value::Duration(nanos)]) => nanos.checked_neg().map(Value::Duration).ok_or_else(overflow),
        ("-", [operand]) => arithmetic("-", &Value::Int(0), operand),
        ("==", [left, right]) => left.equals(right, meter).map(Value::Bool),
        ("!=", [left, right]) => left.equals(right, meter).map(|is_equal| Value::Bool(!is_equal)),
        ("<", [_, _]) => ordered(Ordering::is_lt),
        ("<=", [_, _]) => ordered(Ordering::is_le),
        (">", [_, _]) => ordered(Ordering::is_gt),
        (">=", [_, _]) => ordered(Ordering::is_ge),
        ("in", [item, Value::List(list)]) => item.is_in(&list.items, meter).map(Value::Bool),
        ("in", [key, Value::Map(entries) | Value::Object(entries)]) => {
            Ok(Value::Bool(Key::of(key).is_ok_and(|key| entries.contains_key(&key))))
        }
        ("in", _) => Err(mismatch()),
        ("[]", [Value::Optional(_), _]) | ("[?]", [_, _]) => {
            entry(&operands[0], &operands[1]).map(Value::optional)
        }
        ("[]", [container, key]) => entry(container, key)
            .and_then(|found| found.ok_or_else(|| failed("a key or an index is missing"))),
        ("+", [left, right]) => add(left, right, meter),
        ("-" | "*" | "/" | "%", [left, right]) => arithmetic(name, left, right),
        _ => return None,
    })
}

pub fn select(operand: &Value, field: &Text) -> Outcome {
    let found = entry(operand, &Value::String(field.clone()))?;
    match operand {
        Value::Optional(_) => Ok(Value::optional(found)),
        _ => found.ok_or_else(|| Stop::Missing(field.clone())),
    }
}

pub fn has(operand: &Value, field: &Text) -> Outcome<bool> {
    Ok(entry(operand, &Value::String(field.clone()))?.is_some())
}

fn entry(container: &Value, key: &Value) -> Outcome<Option<Value>> {
    match (container, key) {
        (Value::Optional(None), _) => Ok(None),
        (Value::Optional(Some(held)), _) => entry(held, key),
        (Value::Object(fields), Value::String(name)) => {
            Ok(fields.get(&Key::String(unescaped(name))).cloned())
        }
        (Value::Map(entries), _) => Ok(entries.get(&Key::of(key)?).cloned()),
        (Value::List(list), _) => {
            let index = key.as_whole().ok_or_else(mismatch)?;
            Ok(usize::try_from(index).ok().and_then(|index| list.items.get(index)).cloned())
        }
        // The server finds no field in a scalar, and so `has(x.y)` is false where `x` is null.
        _ => Ok(None),
    }
}

/// The property that a rule means by `x__dash__y`, or by a reserved word such as `__namespace__`.
fn unescaped(name: &Text) -> Text {
    if !name.contains("__") {
        return name.clone();
    }
    let mut plain = String::new();
    let mut rest = &**name;
    while let Some(letter) = rest.chars().next() {
        let escape = rest.strip_prefix("__").and_then(|after| after.split_once("__"));
        let Some((word, after)) = escape.filter(|(word, _)| !word.is_empty() && !word.contains('_')) else {
            plain.push(letter);
            rest = &rest[letter.len_utf8()..];
            continue;
        };
        plain.push_str(match word {
            "dash" => "-",
            "dot" => ".",
            "slash" => "/",
            "underscores" => "__",
            reserved => reserved,
        });
        rest = after;
    }
    plain.into()
}

pub fn add(left: &Value, right: &Value, meter: &Meter) -> Outcome {
    match (left, right) {
        (Value::String(left), Value::String(right)) => {
            meter.make_text(left.len() + right.len())?;
            Ok(Value::String([&**left, &**right].concat().into()))
        }
        (Value::Bytes(left), Value::Bytes(right)) => {
            meter.make_text(left.len() + right.len())?;
            Ok(Value::Bytes([&**left, &**right].concat().into()))
        }
        (Value::List(left), Value::List(right)) => joined(left, &right.items, meter),
        _ => arithmetic("+", left, right),
    }
}

/// Adding to a set makes their union. In a keyed list, an item takes the place of the one with its keys.
fn joined(list: &List, more: &[Value], meter: &Meter) -> Outcome {
    meter.make_list(list.items.len() + more.len())?;
    let identity = |item: &Value| match (&list.order, item) {
        (Order::Keyed(keys), Value::Object(fields)) => {
            let identifying = keys.iter().filter_map(|key| Some((key.clone(), fields.get(key)?.clone())));
            Value::Map(Arc::new(identifying.collect::<Entries>()))
        }
        _ => item.clone(),
    };
    if matches!(list.order, Order::Counts) {
        return Ok(Value::list([&list.items, more].concat()));
    }
    let mut identities: Vec<Value> = list.items.iter().map(identity).collect();
    let mut items = list.items.clone();
    for item in more {
        if let Some(position) = identity(item).position_in(&identities, meter)? {
            items[position] = item.clone();
        } else {
            identities.push(identity(item));
            items.push(item.clone());
        }
    }
    Ok(Value::list_in(list.order.clone(), items))
}

fn arithmetic(operator: &str, left: &Value, right: &Value) -> Outcome {
    match (operator, left, right) {
        (_, &Value::Int(left), &Value::Int(right)) => whole(operator, left, right).map(Value::Int),
        (_, &Value::Uint(left), &Value::Uint(right)) => whole(operator, left, right).map(Value::Uint),
        ("+", Value::Double(left), Value::Double(right)) => Ok(Value::Double(left + right)),
        ("-", Value::Double(left), Value::Double(right)) => Ok(Value::Double(left - right)),
        ("*", Value::Double(left), Value::Double(right)) => Ok(Value::Double(left * right)),
        ("/", Value::Double(left), Value::Double(right)) => Ok(Value::Double(left / right)),
        ("+" | "-", &Value::Duration(left), &Value::Duration(right)) => {
            whole(operator, left, right).map(Value::Duration)
        }
        ("+", Value::Timestamp(start), Value::Duration(nanos))
        | ("+", Value::Duration(nanos), Value::Timestamp(start)) => {
            time::in_range((**start).clone().plus(*nanos))
        }
        ("-", Value::Timestamp(start), Value::Duration(nanos)) => {
            time::in_range((**start).clone().plus(nanos.checked_neg().ok_or_else(overflow)?))
        }
        ("-", Value::Timestamp(later), Value::Timestamp(earlier)) => {
            whole("-", later.total_nanos(), earlier.total_nanos())
                .and_then(|nanos| i64::try_from(nanos).map_err(|_| overflow()))
                .map(Value::Duration)
        }
        _ => Err(mismatch()),
    }
}

fn whole<T: Into<i128> + TryFrom<i128>>(operator: &str, left: T, right: T) -> Outcome<T> {
    let left: i128 = left.into();
    let right: i128 = right.into();
    let result = match operator {
        "+" => left.checked_add(right),
        "-" => left.checked_sub(right),
        "*" => left.checked_mul(right),
        _ if right == 0 => return Err(failed("it divides by zero")),
        "/" => left.checked_div(right),
        _ => left.checked_rem(right),
    };
    result.and_then(|result| T::try_from(result).ok()).ok_or_else(overflow)
}

pub fn overflow() -> Stop {
    failed("a number is out of range")
}
