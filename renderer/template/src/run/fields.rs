//! Follows `.a.b.c` through maps, structs and methods.

use std::ops::Range;

use super::{Frame, Machine, Observer, Tag};
use crate::call::{Args, Native};
use crate::error::{Fault, Result};
use crate::heap::Value;
use crate::objects;
use crate::syntax::{Node, name_end};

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
        loop {
            let end = name_end(source, path + 1);
            let (name, is_last) = (&source[path + 1..end], source.get(end) != Some(&b'.'));
            let (arguments, piped) = if is_last { (arguments.clone(), piped) } else { (0..0, None) };
            self.set_tag(Tag::Unknown);
            receiver = match (objects::method(receiver, name), receiver) {
                (Some(method), _) => {
                    self.method(frame, node, (receiver, name, method), arguments, dot, piped)?
                }
                (None, Value::Missing) => return Ok(Value::Missing),
                (None, _) => {
                    let value = self.field(receiver, name)?;
                    if !arguments.is_empty() || piped.is_some() {
                        let name = String::from_utf8_lossy(name);
                        return Err(Fault::new(format!("{name} is not a method but has arguments")));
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
        let name = String::from_utf8_lossy(name);
        Fault::new(match receiver {
            Value::Nil => format!("nil pointer evaluating .{name}: the value before it is missing or null"),
            _ => format!("can't evaluate field {name} in type {}", receiver.type_name(self.cx.flavor)),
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
