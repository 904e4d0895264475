//! Evaluates pipelines, operands and calls of functions.

use std::ops::Range;

use super::variables::undefined;
use super::{Frame, Machine, Observer, Tag};
use crate::ErrorKind;
use crate::call::{Args, Native, wrong_count};
use crate::error::{Fault, Result};
use crate::functions::crypto::SIGNING_FUNCTION;
use crate::heap::{Struct, Value};
use crate::objects;
use crate::syntax::{Constant, Mistake, Node, Op, Special, name_end};

impl<'h, O: Observer<'h>> Machine<'_, 'h, O> {
    #[inline]
    pub(super) fn pipeline(&mut self, frame: &Frame<'h>, mut at: usize, dot: Value<'h>) -> Result<Value<'h>> {
        let nodes = frame.template.program.nodes.as_slice();
        let mut piped = None;
        loop {
            // A nil that comes out of a command is no value at all: `(.absent).key` is fine, while
            // `.absent.key` is an error.
            let value = match self.evaluate(frame, at, dot, piped)? {
                Value::Nil => Value::Missing,
                value => value,
            };
            if !nodes[at].pipes() {
                return Ok(value);
            }
            (at, piped) = (nodes[at].end(), Some(value));
        }
    }

    /// Evaluates the node at `at`, with `piped` as its last argument.
    fn evaluate(
        &mut self,
        frame: &Frame<'h>,
        at: usize,
        dot: Value<'h>,
        piped: Option<Value<'h>>,
    ) -> Result<Value<'h>> {
        let program = frame.template.program;
        let node = &program.nodes[at];
        let (start, arguments) = (node.span.start as usize, at + 1..node.end());
        self.cx.count(1);
        self.shadow(|shadow| match node.op {
            Op::Dot => shadow.last = shadow.dot,
            op if op.is_constant() => shadow.last = Tag::Unknown,
            _ => {}
        });
        let result = match node.op {
            Op::Dot => return Ok(dot),
            Op::Variable(slot) => {
                let variable = self.variable(frame, node, slot)?;
                self.shadow(|shadow| shadow.load(variable));
                return Ok(self.stack[variable]);
            }
            Op::Nil => return Ok(Value::Missing),
            Op::Bool(flag) => return Ok(Value::Bool(flag)),
            Op::Int(number) => return Ok(Value::Int(number.into())),
            Op::Str => return Ok(Value::Str(&program.source[start + 1..node.span.end as usize - 1])),
            Op::Constant(index) => return Ok(constant(&program.constants[index as usize])),
            Op::Group => return self.cx.with_stack(|| self.pipeline(frame, at + 1, dot)),
            Op::Store(slot) => {
                let value = self.pipeline(frame, at + 1, dot)?;
                let variable = self.variable(frame, node, slot)?;
                self.stack[variable] = value;
                self.shadow(|shadow| shadow.store(variable));
                return Ok(value);
            }
            Op::Call(function) => {
                let function = program.functions[function as usize];
                let result = self.call(frame, node, function, arguments, dot, piped);
                return result.map_err(|fault| self.blame(fault, frame, node));
            }
            Op::Special(special) => {
                return self
                    .special(frame, special, at, dot, piped)
                    .map_err(|fault| self.blame(fault, frame, node));
            }
            Op::Field => self.fields(frame, node, dot, start, arguments, dot, piped),
            Op::VariableField(slot) => {
                let (receiver, path) =
                    (self.stack[self.variable(frame, node, slot)?], name_end(&program.source, start + 1));
                self.fields(frame, node, receiver, path, arguments, dot, piped)
            }
            Op::Chain(path) => self.cx.with_stack(|| {
                let receiver = self.pipeline(frame, at + 1, dot)?;
                let arguments = program.pipeline_end(at + 1)..node.end();
                self.fields(frame, node, receiver, path as usize, arguments, dot, piped)
            }),
            Op::Mistake(mistake) => Err(mistake_fault(mistake, node.span.of(&program.source))),
            _ => Err(mistake_fault(Mistake::UndefinedVariable, node.span.of(&program.source))),
        };
        result.map_err(|fault| self.locate(fault, frame, node.span))
    }

    /// Locates a fault of the function that `node` calls, and names that function.
    #[cold]
    pub(super) fn blame(&self, mut fault: Fault, frame: &Frame<'h>, node: &Node) -> Fault {
        if fault.0.sites.is_empty() && matches!(fault.0.kind, ErrorKind::Execution | ErrorKind::Limit(_)) {
            let name = String::from_utf8_lossy(function_name(frame, node));
            fault.0.message = format!("{name}: {}", fault.0.message);
        }
        self.locate(fault, frame, node.span)
    }

    #[inline(never)]
    fn call(
        &mut self,
        frame: &Frame<'h>,
        node: &Node,
        function: Native,
        arguments: Range<usize>,
        dot: Value<'h>,
        piped: Option<Value<'h>>,
    ) -> Result<Value<'h>> {
        let base = self.stack.len();
        let untyped = self.push_arguments(frame, node, base, arguments, dot, piped)?;
        let run = |cx: &_, values: &[Value<'h>]| function(cx, Args::new(values, untyped));
        let (place, values) = (frame.place(node.span, &self.calls), &mut self.stack[base..]);
        let name = || function_name(frame, node);
        self.observer.function_begins(name, values);
        let result = self.observer.function(self.cx, place, name, values, run);
        if let Ok(value) = result {
            self.observer.function_returned(self.cx, name, (base, values), value);
        }
        self.stack.truncate(base);
        if let Ok(Value::Str(text)) = result {
            self.cx.count_bytes(text.len());
        }
        self.cx.spend(0).and(result)
    }

    /// Evaluates the nodes `arguments` onto the stack, then pushes `piped`. Returns a bit for each
    /// value from `base` on that is [untyped](crate::call::FromValue::from_value).
    #[inline]
    pub(super) fn push_arguments(
        &mut self,
        frame: &Frame<'h>,
        call: &Node,
        base: usize,
        arguments: Range<usize>,
        dot: Value<'h>,
        piped: Option<Value<'h>>,
    ) -> Result<u64> {
        let nodes = frame.template.program.nodes.as_slice();
        let (mut untyped, mut at) = (0, arguments.start);
        let piped_tag = self.shadow(|shadow| shadow.last);
        while at < arguments.end {
            let value = self.evaluate(frame, at, dot, None)?;
            untyped |= self.push_argument((frame, call), base, value, nodes[at].op.is_constant())?;
            at = nodes[at].end();
        }
        if let Some(value) = piped {
            self.set_tag(piped_tag);
            untyped |= self.push_argument((frame, call), base, value, false)?;
        }
        Ok(untyped)
    }

    #[inline(always)]
    fn push_argument(
        &mut self,
        (frame, call): (&Frame<'h>, &Node),
        base: usize,
        value: Value<'h>,
        is_constant: bool,
    ) -> Result<u64> {
        let (value, is_untyped) = match value {
            Value::Missing => (Value::Nil, true),
            Value::Struct(record) => (Value::Struct(self.struct_argument(frame, call, record)?), false),
            Value::Str(text) => {
                self.cx.count_bytes(text.len());
                (value, is_constant)
            }
            _ => (value, is_constant),
        };
        let top = self.stack.len();
        let bit = u64::from(is_untyped) << (top - base).min(63);
        self.shadow(|shadow| shadow.store(top));
        self.stack.push(value);
        Ok(bit)
    }

    #[inline(never)]
    fn struct_argument(&self, frame: &Frame<'h>, call: &Node, record: Struct<'h>) -> Result<Struct<'h>> {
        if function_name(frame, call) == SIGNING_FUNCTION {
            return objects::detached(self.cx, record);
        }
        objects::detached(self.cx, self.cx.orders.filled(self.cx, record)?)
    }

    #[inline(never)]
    fn special(
        &mut self,
        frame: &Frame<'h>,
        special: Special,
        at: usize,
        dot: Value<'h>,
        piped: Option<Value<'h>>,
    ) -> Result<Value<'h>> {
        match special {
            Special::And => self.first_with_truth(false, frame, at, dot, piped),
            Special::Or => self.first_with_truth(true, frame, at, dot, piped),
            Special::Include => {
                let start = self.include(frame, at, dot, piped)?;
                self.cx.count_bytes(self.sink.len() - start);
                self.take_output(start).map(Value::Str)
            }
            Special::Tpl => self.tpl(frame, at, dot, piped).map(Value::Str),
            Special::Lookup => self.lookup(frame, at, dot, piped).inspect(|_| self.set_tag(Tag::Unknown)),
            Special::GetHostByName => {
                self.host_by_name(frame, at, dot, piped).inspect(|_| self.set_tag(Tag::Unknown))
            }
        }
    }

    /// `and` and `or`: the first argument whose truth is `wanted`, or else the last.
    fn first_with_truth(
        &mut self,
        wanted: bool,
        frame: &Frame<'h>,
        at: usize,
        dot: Value<'h>,
        piped: Option<Value<'h>>,
    ) -> Result<Value<'h>> {
        let nodes = frame.template.program.nodes.as_slice();
        let (mut last, mut argument) = (None, at + 1);
        let piped_tag = self.shadow(|shadow| shadow.last);
        while argument < nodes[at].end() {
            let value = self.evaluate(frame, argument, dot, None)?;
            if self.test(value) == wanted {
                self.skip(frame, nodes[argument].end()..nodes[at].end());
                return Ok(value);
            }
            (last, argument) = (Some(value), nodes[argument].end());
        }
        if piped.is_some() {
            self.set_tag(piped_tag);
        }
        piped.or(last).ok_or_else(|| wrong_count(1, true, 0))
    }
}

fn function_name<'h>(frame: &Frame<'h>, node: &Node) -> &'h [u8] {
    let (source, start) = (&frame.template.program.source, node.span.start as usize);
    &source[start..name_end(source, start)]
}

fn constant(constant: &Constant) -> Value<'_> {
    match *constant {
        Constant::Str(ref text) => Value::Str(text),
        Constant::Int(number) => Value::Int(number),
        Constant::Float(number) => Value::Float(number),
        Constant::Complex(real, imaginary) => Value::Complex(real, imaginary),
    }
}

#[cold]
fn mistake_fault(mistake: Mistake, text: &[u8]) -> Fault {
    Fault::new(match mistake {
        Mistake::NotAFunction => "can't give an argument to something that is not a function".to_owned(),
        Mistake::NilCommand => "nil is not a command".to_owned(),
        Mistake::IntOverflow => "the number overflows int".to_owned(),
        Mistake::UndefinedVariable => return undefined(text),
    })
}
