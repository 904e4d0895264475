//! Follows `.a.b.c` through maps, structs and methods.

use std::ops::Range;

use super::{Frame, Machine, Observer, Tag};
use crate::call::{Args, Native};
use crate::error::{Fault, Result};
use crate::heap::{Struct, Value};
use crate::syntax::{Node, name_end};
use crate::{objects, spelling};

impl<'h, O: Observer<'h>> Machine<'_, 'h, O> {
    /// Follows the fields at offset `path` of the source. Only the last can take arguments.
    #[allow(clippy::too_many_arguments)]
    #[inline]
    pub(super) fn fields(
        &mut self,
        frame: &Frame<'h>,
        node: &Node,
        mut receiver: Value<'h>,
        mut path: usize,
        arguments: Range<usize>,
        dot: Value<'h>,
        piped: Option<Value<'h>>,
    ) -> Result<Value<'h>> {
        let source: &'h [u8] = &frame.template.program.source;
        let (first_receiver, first_path) = (receiver, path);
        loop {
            let end = name_end(source, path + 1);
            let (name, is_last) = (&source[path + 1..end], source.get(end) != Some(&b'.'));
            let (own, piped) = if is_last { (arguments.clone(), piped) } else { (0..0, None) };
            self.set_tag(Tag::Unknown);
            receiver = match (objects::method(receiver, name), receiver) {
                (Some(method), _) => self.method(frame, node, (receiver, name, method), own, dot, piped)?,
                (None, Value::Missing) => {
                    self.skip(frame, arguments);
                    return Ok(Value::Missing);
                }
                (None, _) => {
                    let value = self
                        .field(receiver, name)
                        .map_err(|fault| with_near_key(fault, first_receiver, &source[first_path..path]))?;
                    if !own.is_empty() || piped.is_some() {
                        let (hint, name) = (member_hint(receiver, name), String::from_utf8_lossy(name));
                        return Err(Fault::new(format!("{name} is not a method but has arguments{hint}")));
                    }
                    if let Value::Map(map) = receiver {
                        let (_, tag) = self.observer.entry_tags(map, name, value);
                        self.set_tag(tag);
                    }
                    self.observer.field(
                        self.cx,
                        frame.place(node.span, &self.calls),
                        receiver,
                        name,
                        value,
                    )?
                }
            };
            if is_last {
                return Ok(receiver);
            }
            path = end;
        }
    }

    #[inline]
    fn field(&self, receiver: Value<'h>, name: &[u8]) -> Result<Value<'h>> {
        match receiver {
            Value::Map(map) => Ok(map.get(name).unwrap_or(map.ty().zero())),
            Value::Struct(record) => {
                objects::field(self.cx, record, name)?.ok_or_else(|| self.no_field(receiver, name))
            }
            _ => Err(self.no_field(receiver, name)),
        }
    }

    #[cold]
    fn no_field(&self, receiver: Value<'h>, name: &[u8]) -> Fault {
        let (hint, name) = (member_hint(receiver, name), String::from_utf8_lossy(name));
        Fault::new(match receiver {
            Value::Nil => format!("nil pointer evaluating .{name}: the value before it is missing or null"),
            _ => format!("can't evaluate field {name} in type {}{hint}", receiver.type_name(self.cx.flavor)),
        })
    }

    #[inline(never)]
    fn method(
        &mut self,
        frame: &Frame<'h>,
        node: &Node,
        (receiver, name, method): (Value<'h>, &[u8], Native),
        arguments: Range<usize>,
        dot: Value<'h>,
        piped: Option<Value<'h>>,
    ) -> Result<Value<'h>> {
        let base = self.stack.len();
        self.stack.push(receiver);
        let untyped = self.push_arguments(frame, node, base, arguments, dot, piped)?;
        self.observer.method(self.cx, frame.place(node.span, &self.calls), name, &mut self.stack[base..])?;
        let result = method(self.cx, Args::of_method(&self.stack[base..], untyped));
        if let Ok(value) = result {
            self.observer.method_returned(self.cx, name, &self.stack[base..], value);
        }
        self.stack.truncate(base);
        self.set_tag(Tag::Unknown);
        result.map_err(|mut fault| {
            fault.0.message = format!("{}: {}", String::from_utf8_lossy(name), fault.0.message);
            fault
        })
    }
}

/// Names the field or method of `receiver` that `name` is near to.
#[cold]
fn member_hint(receiver: Value<'_>, name: &[u8]) -> String {
    let mut capitalised = name.to_vec();
    capitalised.iter_mut().take(1).for_each(u8::make_ascii_uppercase);
    let mut known = Vec::from_iter(objects::method(receiver, &capitalised).map(|_| &capitalised[..]));
    if let Value::Struct(record) = receiver {
        push_field_names(record, &mut known);
    }
    spelling::hint(name, known)
}

fn push_field_names(record: Struct<'_>, names: &mut Vec<&[u8]>) {
    for (field, value) in record.fields().filter(|(field, _)| field.is_exported()) {
        names.push(field.name.as_bytes());
        if let (true, Value::Struct(inner)) = (field.embedded, value) {
            push_field_names(inner, names);
        }
    }
}

/// If one of the keys in `path`, such as `.a.b`, is missing from its map, names the key that is near to it.
#[cold]
fn with_near_key(mut fault: Fault, mut receiver: Value<'_>, path: &[u8]) -> Fault {
    for key in path.split(|&byte| byte == b'.').skip(1) {
        let Value::Map(map) = receiver else { break };
        let Some(value) = map.get(key) else {
            if let Some(near) = spelling::nearest(key, map.iter().map(|entry| entry.0)) {
                let key = String::from_utf8_lossy(key);
                fault.0.message += &format!("; did you mean {near:?} instead of {key:?}?");
            }
            break;
        };
        receiver = value;
    }
    fault
}
