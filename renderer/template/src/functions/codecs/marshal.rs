//! Walks a value as Go's `json.Marshal` sees it, for JSON and for `toYaml`.

use base64::Engine;
use chartproof_gocompat::encode::{Collection, Encoder, Unwritable};

use crate::context::Context;
use crate::error::{Fault, Result};
use crate::heap::{Str, Value};

/// The order of a struct's fields.
#[derive(Clone, Copy, PartialEq)]
pub enum Fields {
    Declared,
    /// As the keys of a map, which is what a struct has become by the time it is YAML.
    Sorted,
}

impl From<Unwritable> for Fault {
    fn from(Unwritable(cause): Unwritable) -> Fault {
        Fault::new(cause)
    }
}

pub fn write<'h>(
    cx: &Context<'h>,
    encoder: &mut impl Encoder,
    value: Value<'h>,
    fields: Fields,
) -> Result<()> {
    let nested = |encoder: &mut _, value| write(cx, encoder, value, fields);
    match value {
        Value::Str(text) => encoder.string(text)?,
        Value::Float(number) => encoder.float(number)?,
        Value::Bool(flag) => encoder.bool(flag),
        Value::Missing | Value::Nil => encoder.null(),
        Value::Int(_) | Value::Int64(_) | Value::Integer(..) => {
            encoder.integer(value.as_integer().unwrap_or_default())
        }
        Value::Complex(..) => return Err(Fault::new("JSON has no complex numbers")),
        Value::Bytes(bytes) => {
            encoder.string(base64::engine::general_purpose::STANDARD.encode(bytes).as_bytes())?
        }
        Value::List(items) if items.is_nil() => encoder.null(),
        Value::List(items) => list(cx, encoder, items.iter(), nested)?,
        Value::Map(entries) if entries.is_nil() => encoder.null(),
        Value::Map(entries) => {
            let mut entries: Vec<_> = entries.iter().collect();
            encoder.sort(&mut entries);
            map(cx, encoder, &entries, nested)?;
        }
        Value::Struct(record) => match marshalled_text(cx, value)? {
            Some(text) => encoder.string(text)?,
            None => {
                let mut entries: Vec<_> =
                    record.json_fields().into_iter().map(|(key, value)| (key.as_bytes(), value)).collect();
                if fields == Fields::Sorted {
                    encoder.sort(&mut entries);
                }
                map(cx, encoder, &entries, nested)?;
            }
        },
    }
    Ok(())
}

/// The string that a time or a version turns itself into. Neither needs an escape.
pub fn marshalled_text<'h>(cx: &Context<'h>, value: Value<'h>) -> Result<Option<Str<'h>>> {
    Ok(match cx.call_method(value, "MarshalJSON").transpose()? {
        Some(Value::Bytes([b'"', text @ .., b'"'])) => Some(text),
        _ => None,
    })
}

pub fn list<'h, E: Encoder>(
    cx: &Context<'h>,
    encoder: &mut E,
    items: impl ExactSizeIterator<Item = Value<'h>>,
    write: impl Fn(&mut E, Value<'h>) -> Result<()>,
) -> Result<()> {
    collection(cx, encoder, Collection::List, items, |encoder, item| {
        encoder.item();
        write(encoder, item)
    })
}

pub fn map<'h, E: Encoder>(
    cx: &Context<'h>,
    encoder: &mut E,
    entries: &[(&[u8], Value<'h>)],
    write: impl Fn(&mut E, Value<'h>) -> Result<()>,
) -> Result<()> {
    collection(cx, encoder, Collection::Map, entries.iter(), |encoder, &(key, value)| {
        encoder.key(key)?;
        write(encoder, value)
    })
}

fn collection<E: Encoder, T>(
    cx: &Context<'_>,
    encoder: &mut E,
    collection: Collection,
    members: impl ExactSizeIterator<Item = T>,
    write: impl Fn(&mut E, T) -> Result<()>,
) -> Result<()> {
    if members.len() == 0 {
        encoder.empty(collection);
        return Ok(());
    }
    cx.descend(|| {
        encoder.open(collection);
        for member in members {
            // Shared parts can make the text vastly larger than the value.
            cx.heap.check_string(encoder.written())?;
            write(encoder, member)?;
        }
        encoder.close(collection);
        Ok(())
    })
}
