//! The functions of Go's text/template. `and` and `or` are the evaluator's, and Sprig replaces `slice`.

use std::cmp::Ordering;

use chartproof_gocompat::utf8;

use crate::call::functions;
use crate::context::Context;
use crate::error::{Fault, Result};
use crate::heap::{Kind, Str, UINT8, Value};
use crate::{format, objects};

functions! {
    pub fn lookup {
        "not" => not,
        "eq" => eq,
        "ne" => ne,
        "lt" => lt,
        "le" => le,
        "gt" => gt,
        "ge" => ge,
        "len" => len,
        "index" => index,
        "call" => call,
        "print" => print,
        "println" => println,
        "printf" => printf,
        "html" => html,
        "js" => js,
        "urlquery" => urlquery,
    }
}

fn not(value: Value<'_>) -> bool {
    !value.is_true()
}

fn eq<'h>(cx: &Context<'h>, first: Value<'h>, others: &[Value<'h>]) -> Result<bool> {
    if others.is_empty() {
        return Err(Fault::new("missing argument for comparison"));
    }
    for &other in others {
        if equal(cx, first, other)? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn ne<'h>(cx: &Context<'h>, left: Value<'h>, right: Value<'h>) -> Result<bool> {
    Ok(!equal(cx, left, right)?)
}

fn is_nil(value: Value<'_>) -> bool {
    match value {
        Value::List(list) => list.is_nil(),
        Value::Map(map) => map.is_nil(),
        _ => value.is_nil(),
    }
}

/// Integers of any types compare with each other, and nil with anything. An integer and a float do not.
fn equal<'h>(cx: &Context<'h>, left: Value<'h>, right: Value<'h>) -> Result<bool> {
    Ok(match (left, right) {
        (Value::Str(left), Value::Str(right)) => left == right,
        (Value::Bool(left), Value::Bool(right)) => left == right,
        (Value::Float(left), Value::Float(right)) => left == right,
        (Value::Complex(a, b), Value::Complex(c, d)) => (a, b) == (c, d),
        (Value::Nil, other) | (other, Value::Nil) => is_nil(other),
        _ if let (Some(left), Some(right)) = (left.as_integer(), right.as_integer()) => left == right,
        _ if left.kind() != right.kind() => return Err(incompatible(cx, left, right)),
        _ if is_nil(left) || is_nil(right) => is_nil(left) == is_nil(right),
        (Value::Struct(one), Value::Struct(other)) if left.kind() == Kind::Pointer => {
            one.identity() == other.identity() || one.is_nil() && other.is_nil()
        }
        (Value::Struct(one), Value::Struct(other)) if is_comparable(right) => {
            let mut pairs = one.values().iter().zip(other.values());
            one.is(other.ty()) && pairs.all(|(&left, &right)| equal(cx, left, right).unwrap_or(false))
        }
        _ => return Err(Fault::new(format!("non-comparable type {}", right.type_name(cx.flavor)))),
    })
}

fn is_comparable(value: Value<'_>) -> bool {
    match value {
        Value::Struct(record) => {
            record.ty().is_pointer() || record.values().iter().copied().all(is_comparable)
        }
        _ => !matches!(value.kind(), Kind::Slice | Kind::Map),
    }
}

#[cold]
fn incompatible(cx: &Context<'_>, left: Value<'_>, right: Value<'_>) -> Fault {
    let (left, right) = (left.type_name(cx.flavor), right.type_name(cx.flavor));
    Fault::new(format!("incompatible types for comparison: {left} and {right}"))
}

/// Go defines `gt` and `ge` by negation, so NaN is greater than everything.
fn order<'h>(cx: &Context<'h>, left: Value<'h>, right: Value<'h>) -> Result<Ordering> {
    match (left, right) {
        (Value::Str(left), Value::Str(right)) => Ok(left.cmp(right)),
        (Value::Float(left), Value::Float(right)) => {
            Ok(left.partial_cmp(&right).unwrap_or(Ordering::Greater))
        }
        _ if let (Some(left), Some(right)) = (left.as_integer(), right.as_integer()) => Ok(left.cmp(&right)),
        _ if left.kind() == right.kind() => {
            Err(Fault::new(format!("invalid type for comparison: {}", left.type_name(cx.flavor))))
        }
        _ => Err(incompatible(cx, left, right)),
    }
}

fn lt<'h>(cx: &Context<'h>, left: Value<'h>, right: Value<'h>) -> Result<bool> {
    order(cx, left, right).map(Ordering::is_lt)
}

fn le<'h>(cx: &Context<'h>, left: Value<'h>, right: Value<'h>) -> Result<bool> {
    order(cx, left, right).map(Ordering::is_le)
}

fn gt<'h>(cx: &Context<'h>, left: Value<'h>, right: Value<'h>) -> Result<bool> {
    order(cx, left, right).map(Ordering::is_gt)
}

fn ge<'h>(cx: &Context<'h>, left: Value<'h>, right: Value<'h>) -> Result<bool> {
    order(cx, left, right).map(Ordering::is_ge)
}

fn len<'h>(cx: &Context<'h>, value: Value<'h>) -> Result<isize> {
    Ok(match value {
        Value::Str(bytes) | Value::Bytes(bytes) => bytes.len(),
        Value::List(list) => list.len(),
        Value::Map(map) => map.len(),
        _ => return Err(Fault::new(format!("a value of type {} has no length", value.type_name(cx.flavor)))),
    } as isize)
}

fn index<'h>(cx: &Context<'h>, start: Value<'h>, keys: &[Value<'h>]) -> Result<Value<'h>> {
    if start.is_nil() {
        return Err(Fault::new("index of untyped nil"));
    }
    keys.iter().try_fold(start, |item, &key| {
        let position = key.as_integer().map(|number| usize::try_from(number).unwrap_or(usize::MAX));
        let found = match (item, key, position) {
            (Value::Map(map), Value::Str(key), _) => Some(map.get(key).unwrap_or(map.ty().zero())),
            (Value::List(list), _, Some(position)) => list.get(position),
            (Value::Str(bytes) | Value::Bytes(bytes), _, Some(position)) => {
                bytes.get(position).map(|&byte| Value::Integer(&UINT8, byte.into()))
            }
            _ => {
                let (item, key) = (item.type_name(cx.flavor), key.type_name(cx.flavor));
                return Err(Fault::new(format!("can't index a value of type {item} with one of type {key}")));
            }
        };
        found.ok_or_else(|| Fault::new("index out of range"))
    })
}

/// Nothing that a chart can reach is a function.
fn call<'h>(cx: &Context<'h>, function: Value<'h>, _arguments: &[Value<'h>]) -> Result<Value<'h>> {
    Err(Fault::new(format!("a value of type {} is not a function", function.type_name(cx.flavor))))
}

fn print<'h>(cx: &Context<'h>, operands: &[Value<'h>]) -> Result<Str<'h>> {
    match operands {
        &[Value::Str(text)] => Ok(text),
        _ => cx.heap.build(|out| format::print(cx, out, operands)),
    }
}

fn println<'h>(cx: &Context<'h>, operands: &[Value<'h>]) -> Result<Str<'h>> {
    cx.heap.build(|out| format::println(cx, out, operands))
}

fn printf<'h>(cx: &Context<'h>, format: Str<'h>, operands: &[Value<'h>]) -> Result<Str<'h>> {
    cx.heap.build(|out| format::printf(cx, out, format, operands))
}

/// Prints `operands` as actions would, and replaces each character by what `escape` appends for it.
fn escaped<'h>(
    cx: &Context<'h>,
    operands: &[Value<'h>],
    escape: impl Fn(&mut Vec<u8>, char, &[u8]),
) -> Result<Str<'h>> {
    let printable = |&operand| match operand {
        Value::Nil => Value::text("<no value>"),
        _ => operand,
    };
    let text = match operands {
        &[record @ Value::Struct(_)] => objects::printed(cx, record)?,
        _ => print(cx, &operands.iter().map(printable).collect::<Vec<_>>())?,
    };
    cx.heap.build(|out| {
        utf8::write_escaped(out, text, cx.budget.string_bytes, escape);
        Ok(())
    })
}

fn push_hex(out: &mut Vec<u8>, number: u32, digits: u32) {
    out.extend((0..digits).rev().map(|digit| format::UPPER_HEX[(number >> (4 * digit) & 15) as usize]));
}

fn html<'h>(cx: &Context<'h>, operands: &[Value<'h>]) -> Result<Str<'h>> {
    escaped(cx, operands, |out, character, bytes| {
        out.extend_from_slice(match character {
            '\0' => "\u{fffd}".as_bytes(),
            '"' => b"&#34;",
            '\'' => b"&#39;",
            '&' => b"&amp;",
            '<' => b"&lt;",
            '>' => b"&gt;",
            _ => bytes,
        });
    })
}

fn js<'h>(cx: &Context<'h>, operands: &[Value<'h>]) -> Result<Str<'h>> {
    escaped(cx, operands, |out, character, bytes| match character {
        '\\' | '\'' | '"' => out.extend([b'\\', bytes[0]]),
        _ if matches!(character, '<' | '>' | '&' | '=')
            || !(character == '\x7f' || utf8::is_print(character)) =>
        {
            let code = u32::from(character);
            out.extend_from_slice(b"\\u");
            push_hex(out, code, (code | 0x1000).ilog2() / 4 + 1);
        }
        _ => out.extend_from_slice(bytes),
    })
}

fn urlquery<'h>(cx: &Context<'h>, operands: &[Value<'h>]) -> Result<Str<'h>> {
    escaped(cx, operands, |out, character, bytes| match character {
        ' ' => out.push(b'+'),
        'a'..='z' | 'A'..='Z' | '0'..='9' | '-' | '_' | '.' | '~' => out.push(bytes[0]),
        _ => {
            for &byte in bytes {
                out.push(b'%');
                push_hex(out, byte.into(), 2);
            }
        }
    })
}
