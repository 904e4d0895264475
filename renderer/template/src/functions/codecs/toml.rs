//! Writes TOML as BurntSushi's encoder does.

use std::io::Write;

use chartproof_gocompat::strconv;
use chartproof_gocompat::time::{Time, Zone};
use chartproof_gocompat::toml::{Local, is_bare_key};

use super::marshal::marshalled_text;
use crate::call::FromValue;
use crate::context::Context;
use crate::error::{Fault, Result};
use crate::functions::dates::Moment;
use crate::heap::{Str, Struct, Value};

/// The result of a failure is its message, except where Go panics.
pub fn to_toml<'h>(cx: &Context<'h>, value: Value<'h>) -> Result<Str<'h>> {
    match must_to_toml(cx, value) {
        Err(fault) if !fault.is_fatal() && !value.is_nil() => cx.heap.string(fault.message()),
        written => written,
    }
}

pub fn must_to_toml<'h>(cx: &Context<'h>, value: Value<'h>) -> Result<Str<'h>> {
    if value.is_nil() {
        return Err(Fault::new("TOML has no nil"));
    }
    cx.heap.build(|out| {
        let mut writer = Writer { cx, out, path: Vec::new() };
        match form(value)? {
            Form::Absent if value.as_map().is_some() => Ok(()),
            Form::Absent | Form::Inline => writer.inline(value),
            Form::Table => writer.body(value),
            Form::Tables => Err(Fault::new("toml: top-level values must be Go maps or structs")),
        }
    })
}

/// How a value is written under its key.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Absent,
    Inline,
    Table,
    Tables,
}

fn is_table(value: Value<'_>) -> bool {
    match value {
        Value::Struct(record) => (record.ty().methods)("MarshalJSON").is_none(),
        _ => value.as_map().is_some(),
    }
}

fn is_absent(value: Value<'_>) -> bool {
    match value {
        Value::List(list) => list.is_nil(),
        Value::Map(map) => map.is_nil(),
        _ => value.is_nil(),
    }
}

fn nil_item() -> Fault {
    Fault::new("toml: cannot encode array with nil element")
}

fn form(value: Value<'_>) -> Result<Form> {
    Ok(match value {
        _ if is_absent(value) => Form::Absent,
        Value::List(list) if list.iter().any(is_absent) => return Err(nil_item()),
        Value::List(list) if !list.is_empty() && list.iter().all(is_table) => Form::Tables,
        _ if is_table(value) => Form::Table,
        _ => Form::Inline,
    })
}

fn push_fields<'h>(record: Struct<'h>, entries: &mut Vec<(Str<'h>, Value<'h>)>) {
    for (field, value) in record.fields().filter(|(field, _)| field.is_exported()) {
        match value {
            Value::Struct(inner) if field.embedded => push_fields(inner, entries),
            _ => entries.push((field.name.as_bytes(), value)),
        }
    }
}

/// The entries of a table, with those that are tables themselves last.
fn entries(table: Value<'_>) -> Result<Vec<(Str<'_>, Value<'_>, Form)>> {
    let mut entries = table.as_map().map(|map| map.sorted()).unwrap_or_default();
    if let Value::Struct(record) = table {
        push_fields(record, &mut entries);
    }
    let mut entries =
        entries.into_iter().map(|(key, value)| Ok((key, value, form(value)?))).collect::<Result<Vec<_>>>()?;
    entries.sort_by_key(|(_, _, form)| matches!(form, Form::Table | Form::Tables));
    Ok(entries)
}

struct Writer<'a, 'h> {
    cx: &'a Context<'h>,
    out: &'a mut Vec<u8>,
    /// The keys of the table that is being written.
    path: Vec<Str<'h>>,
}

impl<'h> Writer<'_, 'h> {
    fn push(&mut self, text: impl AsRef<[u8]>) {
        self.out.extend_from_slice(text.as_ref());
    }

    fn indent(&mut self) {
        self.out.resize(self.out.len() + 2 * (self.path.len() - 1), b' ');
    }

    fn body(&mut self, table: Value<'h>) -> Result<()> {
        self.cx.descend(|| {
            for (key, value, form) in entries(table)? {
                self.path.push(key);
                match (form, value) {
                    (Form::Absent, _) => {}
                    (Form::Tables, Value::List(tables)) => {
                        tables.iter().try_for_each(|table| self.section(table, true))?
                    }
                    (Form::Table, _) => self.section(value, false)?,
                    _ => {
                        self.indent();
                        self.pair(key, value)?;
                        self.push("\n");
                    }
                }
                self.path.pop();
            }
            Ok(())
        })
    }

    fn section(&mut self, table: Value<'h>, is_item: bool) -> Result<()> {
        self.cx.heap.check_string(self.out.len())?;
        if !self.out.is_empty() && (is_item || self.path.len() == 1) {
            self.push("\n");
        }
        self.indent();
        self.push(if is_item { "[[" } else { "[" });
        for index in 0..self.path.len() {
            self.push(if index > 0 { "." } else { "" });
            self.key(self.path[index]);
        }
        self.push(if is_item { "]]\n" } else { "]\n" });
        self.body(table)
    }

    fn pair(&mut self, key: &[u8], value: Value<'h>) -> Result<()> {
        self.key(key);
        self.push(" = ");
        self.inline(value)
    }

    fn key(&mut self, key: &[u8]) {
        if is_bare_key(key) { self.push(key) } else { self.quoted(key) }
    }

    fn quoted(&mut self, text: &[u8]) {
        self.push("\"");
        for &byte in text {
            match byte {
                b'"' | b'\\' => self.push([b'\\', byte]),
                8..=10 | 12 | 13 => self.push([b'\\', b"btn-fr"[usize::from(byte - 8)]]),
                ..b' ' | 0x7F => drop(write!(self.out, "\\u{byte:04x}")),
                _ => self.out.push(byte),
            }
        }
        self.push("\"");
    }

    fn inline(&mut self, value: Value<'h>) -> Result<()> {
        let cx = self.cx;
        cx.heap.check_string(self.out.len())?;
        match value {
            Value::Str(text) => self.quoted(text),
            Value::Float(number) => self.float(number),
            Value::Bool(_) => cx.print(self.out, value)?,
            Value::Integer(ty, _) if ty.name == "time.Duration" => self.quoted(cx.to_text(value)?),
            Value::Int(_) | Value::Int64(_) | Value::Integer(..) => {
                self.push(value.as_integer().unwrap_or_default().to_string())
            }
            Value::Missing | Value::Nil => return Err(nil_item()),
            Value::Complex(..) => return Err(Fault::new("unsupported type: complex128")),
            Value::Bytes(_) | Value::List(_) => cx.descend(|| self.array(value))?,
            _ if let Some(Moment { time, .. }) = Moment::from_value(cx, value, false)
                && let Some(kind) = Local::ALL.iter().find(|kind| kind.zone_name() == time.zone.name()) =>
            {
                Time { zone: Zone::Utc, ..time }.format(self.out, kind.layout());
            }
            Value::Map(_) | Value::Struct(_) => match marshalled_text(cx, value)? {
                Some(time) if value.type_name(cx.flavor) == "time.Time" => self.push(time),
                Some(text) => self.quoted(text),
                None => cx.descend(|| self.inline_table(value))?,
            },
        }
        Ok(())
    }

    fn array(&mut self, list: Value<'h>) -> Result<()> {
        self.push("[");
        for (index, item) in list.as_list(self.cx.heap)?.iter().flat_map(|list| list.iter()).enumerate() {
            if is_absent(item) {
                return Err(nil_item());
            }
            self.push(if index > 0 { ", " } else { "" });
            self.inline(item)?;
        }
        self.push("]");
        Ok(())
    }

    /// A nil at the end leaves a comma behind, as it does in Go.
    fn inline_table(&mut self, table: Value<'h>) -> Result<()> {
        let entries = entries(table)?;
        self.push("{");
        for (index, &(key, value, form)) in entries.iter().enumerate() {
            if form != Form::Absent {
                self.pair(key, value)?;
                self.push(if index + 1 < entries.len() { ", " } else { "" });
            }
        }
        self.push("}");
        Ok(())
    }

    fn float(&mut self, number: f64) {
        if !number.is_finite() {
            self.push(if number.is_sign_negative() { "-" } else { "" });
            return self.push(if number.is_nan() { "nan" } else { "inf" });
        }
        let start = self.out.len();
        strconv::format_float(self.out, number, self.cx.minor().toml_float_format, None);
        if !self.out[start..].iter().any(|byte| matches!(byte, b'.' | b'e')) {
            self.push(".0");
        }
    }
}
