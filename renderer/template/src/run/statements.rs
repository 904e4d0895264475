//! Runs text, actions and control structures.

use std::ops::Range;

use super::{Frame, Machine, Observer, Tag};
use crate::error::{Fault, Result};
use crate::heap::Value;
use crate::objects;
use crate::syntax::{Node, Op, Special};

/// How a run of statements ended.
#[derive(Clone, Copy, PartialEq)]
pub enum Flow {
    Done,
    Break,
    Continue,
}

/// A `range` that is running.
struct Loop<'h> {
    node: usize,
    subject: Value<'h>,
    body: Range<usize>,
    key_slot: Option<usize>,
    item_slot: Option<usize>,
}

impl<'h, O: Observer<'h>> Machine<'_, 'h, O> {
    pub(super) fn statements(
        &mut self,
        frame: &Frame<'h>,
        range: Range<usize>,
        dot: Value<'h>,
    ) -> Result<Flow> {
        let nodes = frame.template.program.nodes.as_slice();
        let mut at = range.start;
        while at < range.end {
            let node = &nodes[at];
            match self.statement(frame, node, &mut at, dot) {
                Ok(Flow::Done) => {}
                Ok(flow) => return Ok(flow),
                Err(fault) => return Err(self.locate(fault, frame, node.span)),
            }
        }
        Ok(Flow::Done)
    }

    /// Runs `node`, which is at `at`, and moves `at` to the node that runs next.
    #[inline(always)]
    fn statement(&mut self, frame: &Frame<'h>, node: &Node, at: &mut usize, dot: Value<'h>) -> Result<Flow> {
        let program = frame.template.program;
        let child = *at + 1;
        *at = node.end();
        self.cx.spend(1)?;
        if node.op != Op::Skip {
            self.observer.statement(frame.template, child - 1);
        }
        match node.op {
            Op::Text => {
                let start = self.sink.len();
                self.sink.write(node.span.of(&program.source))?;
                self.observer.wrote_text(frame.place(node.span, &self.calls), start..self.sink.len());
            }
            Op::Print => {
                let first = &program.nodes[child];
                if first.op == Op::Special(Special::Include) && !first.pipes() {
                    // What it prints is where it belongs already.
                    self.include(frame, child, dot, None).map_err(|fault| self.blame(fault, frame, first))?;
                } else {
                    let value = self.pipeline(frame, child, dot)?;
                    let start = self.sink.len();
                    self.print(frame, node, value)?;
                    self.observer.wrote_value(frame.place(node.span, &self.calls), start..self.sink.len());
                }
            }
            Op::Discard => _ = self.pipeline(frame, child, dot)?,
            Op::If => {
                let condition = self.pipeline(frame, child, dot)?;
                if self.branch(frame, child - 1, condition) {
                    *at = program.pipeline_end(child);
                }
            }
            Op::With { otherwise } => {
                let value = self.pipeline(frame, child, dot)?;
                if self.branch(frame, child - 1, value) {
                    let body = program.pipeline_end(child)..otherwise as usize;
                    let outer = self.shadow(|shadow| shadow.enter());
                    let flow = self.cx.with_stack(|| self.statements(frame, body, value));
                    self.shadow(|shadow| shadow.dot = outer);
                    return flow;
                }
                *at = otherwise as usize;
            }
            Op::Range { otherwise } => {
                return self.cx.with_stack(|| self.range(frame, child - 1, otherwise as usize, dot));
            }
            Op::Template => self.template(frame, child - 1, dot)?,
            Op::Break => return Ok(Flow::Break),
            Op::Continue => return Ok(Flow::Continue),
            _ => debug_assert_eq!(node.op, Op::Skip),
        }
        Ok(Flow::Done)
    }

    /// Whether the `if` or `with` at `at` runs its body.
    #[inline]
    fn branch(&mut self, frame: &Frame<'h>, at: usize, condition: Value<'h>) -> bool {
        let is_taken = self.test(condition);
        self.observer.branch(frame.template, at, is_taken);
        is_taken
    }

    #[inline]
    pub(super) fn test(&mut self, value: Value<'h>) -> bool {
        self.observer.test(value);
        value.is_true()
    }

    #[inline]
    fn print(&mut self, frame: &Frame<'h>, node: &Node, value: Value<'h>) -> Result<()> {
        if let Value::Str(text) = value {
            return self.sink.write(text);
        }
        match self.observer.print(self.cx, frame.place(node.span, &self.calls), value)? {
            Value::Missing | Value::Nil => self.sink.write(b"<no value>"),
            Value::Bool(flag) => self.sink.write(if flag { b"true" } else { b"false" }),
            Value::Int(number) | Value::Int64(number) => {
                self.sink.write(itoa::Buffer::new().format(number).as_bytes())
            }
            value => self.sink.write(objects::printed(self.cx, value)?),
        }
    }

    #[inline(never)]
    fn range(&mut self, frame: &Frame<'h>, index: usize, otherwise: usize, dot: Value<'h>) -> Result<Flow> {
        let program = frame.template.program;
        let node = &program.nodes[index];
        let subject = self.pipeline(frame, index + 1, dot)?;
        let subject = self.observer.range(self.cx, frame.place(node.span, &self.calls), subject)?;
        let slot = |child: usize| match program.nodes[index + child].op {
            Op::Store(slot) => self.variable(frame, &program.nodes[index + child], slot).ok(),
            _ => None,
        };
        let (key_slot, item_slot) = match slot(1).and_then(|_| slot(2)) {
            Some(second) => (slot(1), Some(second)),
            None => (None, slot(1)),
        };
        let each = Loop {
            node: index,
            subject,
            body: program.pipeline_end(index + 1)..otherwise,
            key_slot,
            item_slot,
        };
        // A loop that breaks at once has still sorted all the keys.
        self.cx.count(subject.as_map().map_or(0, |map| map.len() as u64));
        let has_run = match subject {
            Value::Missing | Value::Nil => false,
            Value::Map(map) => self.iterate(
                frame,
                &each,
                map.sorted().into_iter().map(|(key, item)| (Value::Str(key), item)),
            )?,
            _ if let Some(list) = subject.as_list(self.cx.heap)? => {
                self.iterate(frame, &each, (0..).map(Value::Int).zip(list.iter()))?
            }
            _ if let Some(count) = subject.as_integer() => {
                if key_slot.is_some() {
                    return Err(Fault::new("range over an integer takes one variable, not two"));
                }
                let numbers = (0..count.min(i64::MAX.into()) as i64).map(|number| match subject {
                    Value::Int64(_) => Value::Int64(number),
                    Value::Integer(ty, _) => Value::Integer(ty, number),
                    _ => Value::Int(number),
                });
                self.iterate(frame, &each, numbers.map(|number| (Value::Missing, number)))?
            }
            _ => {
                let name = subject.type_name(self.cx.flavor);
                return Err(Fault::new(format!("range can't iterate over a value of type {name}")));
            }
        };
        if has_run {
            return Ok(Flow::Done);
        }
        self.observer.branch(frame.template, index, false);
        // Go lets this range catch a `break` in its `else`, though only an outer range allows one there.
        let flow = self.statements(frame, otherwise..node.end(), dot)?;
        Ok(if flow == Flow::Break { Flow::Done } else { flow })
    }

    /// Returns whether there was any item.
    fn iterate(
        &mut self,
        frame: &Frame<'h>,
        each: &Loop<'h>,
        items: impl Iterator<Item = (Value<'h>, Value<'h>)>,
    ) -> Result<bool> {
        let (mut has_run, outer) = (false, self.shadow(|shadow| shadow.dot));
        for (key, item) in items {
            if !has_run {
                self.observer.branch(frame.template, each.node, true);
            }
            has_run = true;
            self.cx.spend(1)?;
            let (key_tag, item_tag) = match (each.subject, key) {
                (Value::Map(map), Value::Str(key)) => self.observer.entry_tags(map, key, item),
                (Value::List(list), Value::Int(index)) => {
                    (Tag::Unknown, self.observer.item_tag(list, index as usize))
                }
                _ => (Tag::Unknown, Tag::Unknown),
            };
            if let Some(slot) = each.key_slot {
                self.stack[slot] = key;
                self.shadow(|shadow| shadow.set(slot, key_tag));
            }
            if let Some(slot) = each.item_slot {
                self.stack[slot] = item;
                self.shadow(|shadow| shadow.set(slot, item_tag));
            }
            self.shadow(|shadow| shadow.dot = item_tag);
            if self.statements(frame, each.body.clone(), item)? == Flow::Break {
                break;
            }
        }
        self.shadow(|shadow| shadow.dot = outer);
        Ok(has_run)
    }
}
