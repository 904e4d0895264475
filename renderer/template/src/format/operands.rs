//! One operand under one verb.

use chartproof_gocompat::ByteTable;

use super::Spec;
use crate::context::Context;
use crate::error::Result;
use crate::heap::{List, Map, Struct, UINT8, Value};

/// Go prints a pointer's address, which differs from run to run. This one has the same shape.
const ADDRESS: i128 = 0xc0_0010_0000;

/// The most that escaping a string takes, with its buffers, for each of its bytes.
const ESCAPING_GROWTH: usize = 12;

/// From here on, it pays to print each of the 256 bytes once. A chart that prints `$` prints all its files.
const MANY_BYTES: usize = 512;

pub struct Printer<'a, 'h> {
    cx: &'a Context<'h>,
    out: &'a mut Vec<u8>,
    spec: Spec,
    /// `String` methods go unused inside a complaint about a verb, and in hidden fields.
    uses_methods: bool,
}

impl<'a, 'h> Printer<'a, 'h> {
    pub fn new(cx: &'a Context<'h>, out: &'a mut Vec<u8>, spec: Spec) -> Self {
        Printer { cx, out, spec, uses_methods: true }
    }

    pub fn operand(&mut self, value: Value<'h>) -> Result<()> {
        let spec = self.spec;
        match (spec.verb, value) {
            ('T' | 'v', Value::Nil | Value::Missing) => spec.pad(self.out, b"<nil>"),
            ('w', Value::Bytes(_)) => return self.value(value, true),
            (_, Value::Nil | Value::Missing) | ('w', _) => return self.wrong_verb(value),
            ('T', _) => spec.text(self.out, self.type_name(value).as_bytes()),
            ('p', Value::Map(_) | Value::List(_) | Value::Bytes(_)) => self.address(),
            ('p', Value::Struct(record)) if record.ty().is_pointer() => self.address(),
            ('p', _) => return self.wrong_verb(value),
            _ => return self.value(value, true),
        }
        Ok(())
    }

    /// Appends `type=value`.
    pub fn with_type(&mut self, value: Value<'h>) -> Result<()> {
        self.write(self.type_name(value));
        if value.is_nil() {
            return Ok(());
        }
        self.write("=");
        self.operand(value)
    }

    fn write(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
    }

    fn type_name(&self, value: Value<'h>) -> &'static str {
        value.type_name(self.cx.flavor)
    }

    fn wrong_verb(&mut self, value: Value<'h>) -> Result<()> {
        self.write(&format!("%!{}(", self.spec.verb));
        let spec = Spec { verb: 'v', ..self.spec };
        Printer { cx: self.cx, out: self.out, spec, uses_methods: false }.with_type(value)?;
        self.write(")");
        Ok(())
    }

    fn address(&mut self) {
        Spec { verb: 'x', sharp: !self.spec.sharp, ..self.spec }.integer(self.out, ADDRESS, false);
    }

    fn value(&mut self, value: Value<'h>, is_outermost: bool) -> Result<()> {
        let spec = self.spec;
        let len = if let Value::Str(bytes) | Value::Bytes(bytes) = value { bytes.len() } else { 0 };
        self.cx.heap.check_string(self.out.len() + spec.precision.map_or(len, |most| most.min(len)))?;
        if matches!(spec.verb, 'q' | 'x' | 'X') || spec.go_syntax {
            self.cx.heap.check_room(len * ESCAPING_GROWTH)?;
        }
        if self.uses_methods
            && matches!(value, Value::Struct(_) | Value::Integer(..))
            && matches!(spec.verb, 'v' | 's' | 'q' | 'x' | 'X')
            && let Some(text) = self.cx.call_method(value, if spec.go_syntax { "GoString" } else { "String" })
        {
            Spec { go_syntax: false, ..spec }.string(self.out, text?.as_str().unwrap_or_default());
            return Ok(());
        }
        let fits = match value {
            Value::Nil | Value::Missing => {
                self.write(if spec.go_syntax { "interface {}(nil)" } else { "<nil>" });
                true
            }
            Value::Bool(flag) => spec.boolean(self.out, flag),
            Value::Int(number) | Value::Int64(number) => spec.integer(self.out, number.into(), true),
            Value::Integer(ty, _) => spec.integer(self.out, value.as_integer().unwrap_or(0), ty.signed),
            Value::Float(number) => spec.float(self.out, number),
            Value::Complex(real, imaginary) => spec.complex(self.out, real, imaginary),
            Value::Str(text) => spec.string(self.out, text),
            Value::Bytes(bytes) => return self.bytes(bytes, if is_outermost { "[]byte" } else { "[]uint8" }),
            Value::List(list) => return self.cx.descend(|| self.list(list)),
            Value::Map(map) => return self.cx.descend(|| self.map(map)),
            Value::Struct(record) if is_outermost && !record.is_nil() || !record.ty().is_pointer() => {
                return self.cx.descend(|| self.record(record));
            }
            Value::Struct(record) => self.pointer(record),
        };
        if fits { Ok(()) } else { self.wrong_verb(value) }
    }

    /// Appends `items` between brackets, or in Go's syntax for the type `name`.
    fn sequence<T>(
        &mut self,
        (name, open, close): (&str, &str, &str),
        items: Option<impl Iterator<Item = T>>,
        mut each: impl FnMut(&mut Self, T) -> Result<()>,
    ) -> Result<()> {
        let (open, close) = match (self.spec.go_syntax, &items) {
            (false, _) => (open, close),
            (true, Some(_)) => ("{", "}"),
            (true, None) => ("(nil", ")"),
        };
        if self.spec.go_syntax {
            self.write(name);
        }
        self.write(open);
        for (position, item) in items.into_iter().flatten().enumerate() {
            if position > 0 {
                self.write(self.separator());
            }
            each(self, item)?;
        }
        self.write(close);
        Ok(())
    }

    fn bytes(&mut self, bytes: &[u8], name: &str) -> Result<()> {
        if self.spec.verb != 'v' && self.spec.string(self.out, bytes) {
            return Ok(());
        }
        if bytes.len() > MANY_BYTES
            && let Some(table) = self.byte_table()?
        {
            return self.sequence((name, "[", "]"), Some(bytes.chunks(4096)), |printer, chunk| {
                for &byte in chunk {
                    table.write(printer.out, byte);
                }
                printer.out.truncate(printer.out.len() - printer.separator().len());
                printer.cx.heap.check_string(printer.out.len())
            });
        }
        self.sequence((name, "[", "]"), Some(bytes.iter()), |printer, &byte| printer.byte(byte))
    }

    fn byte(&mut self, byte: u8) -> Result<()> {
        self.value(Value::Integer(&UINT8, byte.into()), false)
    }

    /// How each byte prints with its separator.
    fn byte_table(&self) -> Result<Option<ByteTable>> {
        let mut forms = Vec::new();
        for byte in 0..=u8::MAX {
            let mut form = Vec::new();
            Printer { out: &mut form, ..*self }.byte(byte)?;
            form.extend_from_slice(self.separator().as_bytes());
            forms.push(form);
        }
        Ok(ByteTable::new(forms))
    }

    fn separator(&self) -> &'static str {
        if self.spec.go_syntax { ", " } else { " " }
    }

    fn list(&mut self, list: List<'h>) -> Result<()> {
        let items = (!list.is_nil()).then(|| list.iter());
        self.sequence((list.ty().name(self.cx.flavor), "[", "]"), items, |printer, item| match item {
            // Long lists are mostly of numbers, which need little of what `value` does.
            Value::Int(number) if printer.spec.integer(printer.out, number.into(), true) => {
                printer.cx.heap.check_string(printer.out.len())
            }
            _ => printer.value(item, false),
        })
    }

    fn map(&mut self, map: Map<'h>) -> Result<()> {
        let entries = (!map.is_nil()).then(|| map.sorted().into_iter());
        self.sequence((map.ty().name(self.cx.flavor), "map[", "]"), entries, |printer, (key, value)| {
            printer.value(Value::Str(key), false)?;
            printer.write(":");
            printer.value(value, false)
        })
    }

    fn record(&mut self, record: Struct<'h>) -> Result<()> {
        if record.ty().is_pointer() {
            self.write("&");
        }
        let (name, uses_methods) = (record.ty().name.trim_start_matches('*'), self.uses_methods);
        self.sequence((name, "{", "}"), Some(record.fields()), |printer, (field, value)| {
            if printer.spec.field_names || printer.spec.go_syntax {
                printer.write(field.name);
                printer.write(":");
            }
            printer.uses_methods = uses_methods && field.is_exported();
            printer.value(value, false)
        })?;
        self.uses_methods = uses_methods;
        Ok(())
    }

    /// A pointer within another value. Returns whether the verb fits it.
    fn pointer(&mut self, record: Struct<'h>) -> bool {
        let address = if record.is_nil() { 0 } else { ADDRESS };
        match self.spec.verb {
            'v' if self.spec.go_syntax && record.is_nil() => {
                self.write(&format!("({})(nil)", record.ty().name))
            }
            'v' if self.spec.go_syntax => self.write(&format!("({})({ADDRESS:#x})", record.ty().name)),
            'v' if record.is_nil() => self.spec.pad(self.out, b"<nil>"),
            'v' => self.address(),
            'b' | 'o' | 'd' | 'x' | 'X' => return self.spec.integer(self.out, address, false),
            _ => return false,
        }
        true
    }
}
