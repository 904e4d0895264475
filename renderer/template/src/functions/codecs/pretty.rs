//! Walks a value as go-yaml v3 sees it, for `toYamlPretty`. JSON's tags and habits play no part.

use chartproof_gocompat::encode::Encoder;
use chartproof_gocompat::yaml::Writer;

use super::marshal::{list, map, marshalled_text};
use crate::context::Context;
use crate::error::{Fault, Result};
use crate::heap::{Struct, Value};

pub fn write<'h>(cx: &Context<'h>, writer: &mut Writer<'_>, value: Value<'h>) -> Result<()> {
    let nested = |writer: &mut Writer<'_>, value| write(cx, writer, value);
    match value {
        Value::Str(text) => writer.string(text)?,
        Value::Float(number) => writer.float(number)?,
        Value::Bool(flag) => writer.bool(flag),
        Value::Missing | Value::Nil => writer.null(),
        Value::Integer(ty, _) if ty.name == "time.Duration" => writer.string(cx.to_text(value)?)?,
        Value::Int(_) | Value::Int64(_) | Value::Integer(..) => {
            writer.integer(value.as_integer().unwrap_or_default())
        }
        Value::Complex(..) => return Err(Fault::new("YAML has no complex numbers")),
        Value::Bytes(bytes) => list(cx, writer, bytes.iter().map(|&byte| Value::Int(byte.into())), nested)?,
        Value::List(items) => list(cx, writer, items.iter(), nested)?,
        Value::Map(entries) => {
            let mut entries: Vec<_> = entries.iter().collect();
            writer.sort(&mut entries);
            map(cx, writer, &entries, nested)?;
        }
        Value::Struct(record) => match marshalled_text(cx, value)? {
            Some(time) if record.ty().name == "time.Time" => writer.word(time),
            Some(text) => writer.string(text)?,
            None => {
                let fields = fields(record);
                map(
                    cx,
                    writer,
                    &fields.iter().map(|(key, value)| (key.as_bytes(), *value)).collect::<Vec<_>>(),
                    nested,
                )?;
            }
        },
    }
    Ok(())
}

/// A field is known by its name in lower case, and an embedded struct is a field like any other.
fn fields(record: Struct<'_>) -> Vec<(String, Value<'_>)> {
    if record.ty().name == "*chart.Dependency" {
        // The one type that has `yaml` tags, which say what its `json` tags do.
        return record.json_fields().into_iter().map(|(key, value)| (key.to_owned(), value)).collect();
    }
    record
        .fields()
        .filter(|(field, _)| field.is_exported())
        .map(|(field, value)| (field.name.to_lowercase(), value))
        .collect()
}
