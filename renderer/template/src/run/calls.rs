//! Runs one template from another: `template`, `include` and `tpl`.

use std::ops::Range;

use chartproof_gocompat::Text;

use super::output::find_no_value;
use super::{Frame, Machine, Observer, Spot, Tag, Template};
use crate::call::{Args, Parameter, wrong_count};
use crate::error::{Fault, Result};
use crate::heap::{Str, Value};
use crate::syntax::Span;
use crate::{Effects, ErrorKind, Limit, Recalled};

/// Helm refuses an `include` when this many of the same name are running.
const INCLUDES_OF_A_NAME: usize = 1001;

impl<'h, O: Observer<'h>> Machine<'_, 'h, O> {
    /// Runs the file `path`. Returns its part of the output, and its effects, which begin as `effects`.
    pub fn run_file(
        &mut self,
        path: &'h Text,
        dot: Value<'h>,
        effects: Effects,
    ) -> Result<(Range<usize>, Effects)> {
        self.cx.effects.set(effects);
        self.cx.heap.begin_turn();
        let start = self.sink.len();
        self.run_named(path, dot)?;
        self.drop_no_values(start);
        let effects = Effects { changes_shared: self.cx.heap.has_changed_older(), ..self.cx.effects.get() };
        self.observer.end_output(&[], effects);
        Ok((start..self.sink.len(), effects))
    }

    /// Tells the observer of a file that need not run.
    pub fn recall_file(&mut self, recalled: &Recalled<'_>) {
        self.observer.end_output(recalled.facts, recalled.effects);
    }

    /// Prints the template `name` as a file of its own.
    pub fn run_named(&mut self, name: &'h Text, dot: Value<'h>) -> Result<()> {
        self.cx.draws.begin_output(name);
        self.observer.begin_output(name);
        self.sink.begin_file();
        let (_, template) = self.library.find(name.as_bytes())?;
        self.set_tag(Tag::Unknown);
        self.run(template, dot)
    }

    fn drop_no_values(&mut self, start: usize) {
        self.observer.drop_no_values(start, self.sink.since(start));
        self.sink.drop_no_values(start);
    }

    /// Takes back what was printed from `start` on.
    pub(super) fn take_output(&mut self, start: usize) -> Result<Str<'h>> {
        self.observer.take_output(start);
        self.sink.take(start)
    }

    /// `dot` is the value that was evaluated last.
    fn run(&mut self, template: Template<'h>, dot: Value<'h>) -> Result<()> {
        let (frame, body) = (Frame { template, base: self.stack.len() }, template.body);
        let top = frame.base + body.slots as usize;
        self.cx.heap.check_room(2 * top * size_of::<Value<'_>>())?;
        self.cx.count(u64::from(body.slots) / 16);
        self.stack.push(dot);
        self.stack.resize(top, Value::Missing);
        self.shadow(|shadow| shadow.store(frame.base));
        let outer = self.shadow(|shadow| shadow.enter());
        self.cx.with_stack(|| self.statements(&frame, body.start as usize..body.end as usize, dot))?;
        self.shadow(|shadow| shadow.dot = outer);
        self.stack.truncate(frame.base);
        Ok(())
    }

    /// Runs `template` for the call at `span`.
    #[inline]
    fn enter(&mut self, frame: &Frame<'h>, span: Span, template: Template<'h>, dot: Value<'h>) -> Result<()> {
        if self.calls.len() >= self.cx.budget.depth {
            return Err(self.locate(Fault::limit(Limit::Depth, self.cx.budget.depth as u64), frame, span));
        }
        self.observer.enter_call(frame.place(span, &self.calls));
        self.calls.push(Spot { template: frame.template, span });
        let result = self.run(template, dot);
        self.calls.pop();
        self.observer.leave_call();
        result
    }

    #[inline(never)]
    pub(super) fn template(&mut self, frame: &Frame<'h>, at: usize, dot: Value<'h>) -> Result<()> {
        let program = frame.template.program;
        let node = &program.nodes[at];
        let (_, template) = self.library.find(program.string(at + 1))?;
        self.set_tag(Tag::Unknown);
        let dot = if at + 2 < node.end() { self.pipeline(frame, at + 2, dot)? } else { Value::Missing };
        self.enter(frame, node.span, template, dot)
    }

    /// Evaluates the arguments of the call at `at`, which must be `N`.
    #[inline]
    pub(super) fn arguments<const N: usize>(
        &mut self,
        frame: &Frame<'h>,
        at: usize,
        dot: Value<'h>,
        piped: Option<Value<'h>>,
    ) -> Result<[Value<'h>; N]> {
        let (base, call) = (self.stack.len(), &frame.template.program.nodes[at]);
        self.push_arguments(frame, call, base, at + 1..call.end(), dot, piped)?;
        let values =
            self.stack[base..].try_into().map_err(|_| wrong_count(N, false, self.stack.len() - base));
        self.stack.truncate(base);
        values
    }

    /// The string and the data that `include` and `tpl` take.
    #[inline]
    fn text_and_data(
        &mut self,
        frame: &Frame<'h>,
        at: usize,
        dot: Value<'h>,
        piped: Option<Value<'h>>,
    ) -> Result<(Str<'h>, Value<'h>)> {
        let [text, data] = self.arguments(frame, at, dot, piped)?;
        let text = Str::take(self.cx, &mut Args::new(&[text], 0))?;
        Ok((text, if data.is_nil() { Value::Missing } else { data }))
    }

    /// Prints the template, and returns where in the output it starts.
    #[inline(never)]
    pub(super) fn include(
        &mut self,
        frame: &Frame<'h>,
        at: usize,
        dot: Value<'h>,
        piped: Option<Value<'h>>,
    ) -> Result<usize> {
        let span = frame.template.program.nodes[at].span;
        let (name, data) = self.text_and_data(frame, at, dot, piped)?;
        let (entry, template) = self.library.find(name)?;
        if *self.library.includes(entry) >= INCLUDES_OF_A_NAME {
            let name = String::from_utf8_lossy(name);
            let message =
                format!("{name:?} includes itself more than {INCLUDES_OF_A_NAME} deep, which Helm refuses");
            return Err(self.locate(Fault::of(ErrorKind::Execution, message), frame, span));
        }
        let start = self.sink.len();
        *self.library.includes(entry) += 1;
        self.enter(frame, span, template, data)?;
        *self.library.includes(entry) -= 1;
        Ok(start)
    }

    #[inline(never)]
    pub(super) fn tpl(
        &mut self,
        frame: &Frame<'h>,
        at: usize,
        dot: Value<'h>,
        piped: Option<Value<'h>>,
    ) -> Result<Str<'h>> {
        let span = frame.template.program.nodes[at].span;
        let (text, data) = self.text_and_data(frame, at, dot, piped)?;
        let (start, base) = (self.sink.len(), self.stack.len());
        let tag = self.shadow(|shadow| shadow.get(base));
        if memchr::memchr_iter(b'{', text).any(|brace| text.get(brace + 1) == Some(&b'{')) {
            let entered = self.library.enter_text(self.cx, text, frame.template.file);
            let (template, mark) = entered.map_err(|mut fault| {
                let within_text = std::mem::take(&mut fault.0.sites);
                let mut fault = self.locate(fault, frame, span);
                fault.0.sites.splice(0..0, within_text);
                fault
            })?;
            self.observer.enter_text(&template.program.source, tag);
            self.enter(frame, span, template, data)?;
            self.observer.leave_text();
            self.library.leave_text(mark);
        } else {
            self.set_tag(tag);
            if find_no_value(text).is_none() {
                return Ok(text);
            }
            self.sink.write(text)?;
            self.observer.wrote_value(frame.place(span, &self.calls), start..self.sink.len());
        }
        self.cx.count_bytes(self.sink.len() - start);
        self.drop_no_values(start);
        self.take_output(start)
    }
}
