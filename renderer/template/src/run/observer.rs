//! What the evaluator tells of the values that templates use.

use std::ops::Range;

use chartproof_gocompat::Text;

use super::{Place, Shadow, Tag, Template};
use crate::context::Context;
use crate::error::Result;
use crate::heap::{List, Map, Str, Value};
use crate::syntax::Program;
use crate::{Effects, FactRead, Lookup, Query};

/// Sees each use of a value, and may show the template another. By default it does neither.
pub trait Observer<'h> {
    /// `values` is the `.Values` of the chart whose own are under `path` in the job's.
    fn chart_values(&mut self, _values: Map<'h>, _path: &[&'h str]) {}

    fn parsed(&mut self, _path: &'h Text, _program: &'h Program) {}

    fn begin_output(&mut self, _path: &'h Text) {}

    /// An output template is done. Where it did not run, `recalled` is what it read in an earlier render.
    fn end_output(&mut self, _recalled: &[FactRead], _effects: Effects) {}

    /// The statement at `node` is about to run.
    #[inline(always)]
    fn statement(&mut self, _template: Template<'h>, _node: usize) {}

    /// The `if`, `with` or `range` at `node` is about to run its body, or is not going to.
    #[inline(always)]
    fn branch(&mut self, _template: Template<'h>, _node: usize, _is_taken: bool) {}

    /// `receiver.name` gave `value`.
    #[inline(always)]
    fn field(
        &mut self,
        _cx: &Context<'h>,
        _place: Place<'_, 'h>,
        _receiver: Value<'h>,
        _name: Str<'h>,
        value: Value<'h>,
    ) -> Result<Value<'h>> {
        Ok(value)
    }

    /// The method `name` is about to be called with `values`, the first of which is its receiver.
    #[inline(always)]
    fn method(
        &mut self,
        _cx: &Context<'h>,
        _place: Place<'_, 'h>,
        _name: &[u8],
        _values: &mut [Value<'h>],
    ) -> Result<()> {
        Ok(())
    }

    /// That method gave `result`.
    #[inline(always)]
    fn method_returned(
        &mut self,
        _cx: &Context<'h>,
        _name: &[u8],
        _values: &[Value<'h>],
        _result: Value<'h>,
    ) {
    }

    /// Calls the function `name` by way of `run`.
    #[inline(always)]
    fn function(
        &mut self,
        cx: &Context<'h>,
        _place: Place<'_, 'h>,
        _name: impl FnOnce() -> Str<'h>,
        values: &mut [Value<'h>],
        run: impl FnOnce(&Context<'h>, &[Value<'h>]) -> Result<Value<'h>>,
    ) -> Result<Value<'h>> {
        run(cx, values)
    }

    /// The truth of `value` is asked for.
    #[inline(always)]
    fn test(&mut self, _value: Value<'h>) {}

    #[inline(always)]
    fn print(&mut self, _cx: &Context<'h>, _place: Place<'_, 'h>, value: Value<'h>) -> Result<Value<'h>> {
        Ok(value)
    }

    #[inline(always)]
    fn range(&mut self, _cx: &Context<'h>, _place: Place<'_, 'h>, subject: Value<'h>) -> Result<Value<'h>> {
        Ok(subject)
    }

    /// Returns what is to answer `query` in place of the job's `cluster`.
    #[inline(always)]
    fn lookup(
        &mut self,
        _cx: &Context<'h>,
        _place: Place<'_, 'h>,
        _query: &Query,
        cluster: Option<&'h dyn Lookup>,
    ) -> Result<Option<&'h dyn Lookup>> {
        Ok(cluster)
    }

    /// Where the evaluator is to keep the tags of its values.
    #[inline(always)]
    fn shadow(&mut self) -> Option<&mut Shadow> {
        None
    }

    /// The tags of an entry's key and of its value.
    #[inline(always)]
    fn entry_tags(&mut self, _map: Map<'h>, _key: Str<'h>, _value: Value<'h>) -> (Tag, Tag) {
        (Tag::Unknown, Tag::Unknown)
    }

    #[inline(always)]
    fn item_tag(&mut self, _list: List<'h>, _index: usize) -> Tag {
        Tag::Unknown
    }

    #[inline(always)]
    fn function_begins(&mut self, _name: impl FnOnce() -> Str<'h>, _values: &[Value<'h>]) {}

    /// A function gave `result` for the values from a position of the stack on.
    #[inline(always)]
    fn function_returned(
        &mut self,
        _cx: &Context<'h>,
        _name: impl FnOnce() -> Str<'h>,
        _arguments: (usize, &[Value<'h>]),
        _result: Value<'h>,
    ) {
    }

    /// The `include`, `template` or `tpl` at `place` starts its template.
    #[inline(always)]
    fn enter_call(&mut self, _place: Place<'_, 'h>) {}

    #[inline(always)]
    fn leave_call(&mut self) {}

    /// `tpl` is about to run the source `text`, which came with `tag`.
    #[inline(always)]
    fn enter_text(&mut self, _text: Str<'h>, _tag: Tag) {}

    #[inline(always)]
    fn leave_text(&mut self) {}

    /// The literal text at `place` became this part of the output.
    #[inline(always)]
    fn wrote_text(&mut self, _place: Place<'_, 'h>, _output: Range<usize>) {}

    /// The last value became this part of the output.
    #[inline(always)]
    fn wrote_value(&mut self, _place: Place<'_, 'h>, _output: Range<usize>) {}

    /// The output from `start` on is taken back, and becomes the last value.
    #[inline(always)]
    fn take_output(&mut self, _start: usize) {}

    /// The output from `start` on, which is `text`, is about to lose each `<no value>`.
    #[inline(always)]
    fn drop_no_values(&mut self, _start: usize, _text: &[u8]) {}
}

/// The observer of a plain render, which compiles to nothing.
pub struct Unobserved;

impl Observer<'_> for Unobserved {}
