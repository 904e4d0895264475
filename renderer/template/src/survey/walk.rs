//! Walks the statements of one template, both ways through each branch.

use std::ops::Range;
use std::sync::Arc;

use chartproof_gocompat::{Data, Text};

use super::known::{Atom, Known};
use super::{Condition, Form, Lost, Mention, Surveyed, Surveyor, Use};
use crate::syntax::{FIRST_SKIPPABLE, Op, Program, Span};

/// A `range` over lists of at most this many items in all is walked item by item.
const MOST_UNROLLED: usize = 128;
/// A loop whose variables still change after this many turns loses the survey.
const MOST_TURNS: usize = 40;
/// So do more conditions around one place than this.
const DEEPEST_GUARD: usize = 400;

/// What the values must be like for a place to run.
#[derive(Clone)]
pub struct Guard {
    /// The conditions of the template's callers, and its own.
    pub whole: Condition,
    /// The conditions within the template.
    own: Condition,
    /// How many of them do not hold for the merged values.
    pub distance: usize,
    depth: usize,
}

impl Guard {
    pub fn open() -> Self {
        Guard { whole: Condition::always(), own: Condition::always(), distance: 0, depth: 0 }
    }

    pub fn of_callee(&self) -> Self {
        Guard { own: Condition::always(), ..self.clone() }
    }
}

/// What a template has done so far, on one way through it.
#[derive(Clone)]
pub struct State {
    pub variables: Vec<Known>,
    pub output: Known,
}

impl State {
    fn or(&self, other: &State) -> State {
        let either = |(one, other): (&Known, &Known)| if one == other { one.clone() } else { one.or(other) };
        let variables = self.variables.iter().zip(&other.variables).map(either).collect();
        State { variables, output: self.output.or(&other.output) }
    }
}

/// One template that is being walked.
pub struct Frame {
    pub program: Arc<Program>,
    /// A text for `tpl` has none.
    pub file: Option<Text>,
    /// The dot that it was called with.
    pub argument: Known,
    pub state: State,
    pub guard: Guard,
    /// When it prints something.
    pub prints: Option<Condition>,
    /// The states at the `break`s and `continue`s of the innermost loop.
    pub jumps: Option<State>,
}

impl Frame {
    /// The variable in `slot`. One whose declaration may be skipped is too rare to follow.
    pub fn variable(&mut self, slot: u32) -> Surveyed<&mut Known> {
        if slot >= FIRST_SKIPPABLE {
            return Err(Lost);
        }
        self.state.variables.get_mut(slot as usize).ok_or(Lost)
    }

    /// The place at `span`, under the present conditions.
    pub fn mention(&self, span: Span) -> Mention {
        Mention {
            condition: self.guard.whole.clone(),
            distance: self.guard.distance,
            file: self.file.clone(),
            source: self.program.source.clone(),
            span,
        }
    }

    fn note_print(&mut self, condition: &Condition) {
        let here = self.guard.own.and(condition);
        self.prints = Some(match &self.prints {
            Some(earlier) if !earlier.is_small() => return,
            Some(earlier) => earlier.or(&here),
            None => here,
        });
    }
}

/// The parts of a `range`.
struct Loop {
    body: Range<usize>,
    key_slot: Option<u32>,
    item_slot: Option<u32>,
}

impl Surveyor<'_> {
    pub(super) fn statements(&mut self, frame: &mut Frame, nodes: Range<usize>, dot: &Known) -> Surveyed<()> {
        let program = frame.program.clone();
        let mut at = nodes.start;
        while at < nodes.end {
            self.spend()?;
            let node = program.nodes[at];
            let mut next = node.end();
            match node.op {
                Op::Text => self.text(frame, node.span.of(&program.source)),
                Op::Print => {
                    let value = self.head(frame, at + 1, dot)?;
                    self.print(frame, &value);
                }
                Op::Discard => _ = self.head(frame, at + 1, dot)?,
                Op::If => {
                    // An `else` is the children of a `Skip` that is the body's last node.
                    let body = program.pipeline_end(at + 1)..node.end();
                    let last = &program.nodes[node.end() - 1];
                    if last.op == Op::Skip {
                        next = last.end();
                    }
                    let tested = self.head(frame, at + 1, dot)?;
                    self.branches(frame, &tested, (body, dot), (node.end()..next, dot))?;
                }
                Op::With { otherwise } => {
                    let body = program.pipeline_end(at + 1)..otherwise as usize;
                    let tested = self.head(frame, at + 1, dot)?;
                    self.branches(frame, &tested, (body, &tested), (otherwise as usize..next, dot))?;
                }
                Op::Range { otherwise } => self.range(frame, at, otherwise as usize, dot)?,
                Op::Template => {
                    let name = self.memory.texts.known(&String::from_utf8_lossy(program.string(at + 1)));
                    let argument =
                        if at + 2 < next { self.head(frame, at + 2, dot)? } else { Atom::Nil.into() };
                    let printed = self.include(&name, &argument, &frame.guard)?;
                    self.print(frame, &printed);
                }
                Op::Break | Op::Continue => {
                    frame.jumps = Some(frame.jumps.as_ref().unwrap_or(&frame.state).or(&frame.state));
                }
                _ => {}
            }
            at = next;
        }
        Ok(())
    }

    /// The pipeline of an action. It is sure to run, so a variable that it sets is nothing else afterwards.
    fn head(&mut self, frame: &mut Frame, at: usize, dot: &Known) -> Surveyed<Known> {
        let Op::Store(slot) = frame.program.nodes[at].op else { return self.pipeline(frame, at, dot) };
        let value = self.head(frame, at + 1, dot)?;
        *frame.variable(slot)? = value.clone();
        Ok(value)
    }

    fn text(&mut self, frame: &mut Frame, text: &[u8]) {
        let is_long = frame.prints.as_ref().is_some_and(|it| !it.is_small());
        if is_long && frame.state.output.has(Atom::Unknown) {
            return;
        }
        let text = String::from_utf8_lossy(text);
        if !text.trim().is_empty() {
            frame.note_print(&Form::Constant(text.trim().into()).into());
        }
        if !frame.state.output.has(Atom::Unknown) {
            let text = self.memory.texts.known(&text);
            frame.state.output = self.memory.texts.join(&frame.state.output, &text);
        }
    }

    fn print(&mut self, frame: &mut Frame, value: &Known) {
        self.memory.note(value, Use::Printed);
        frame.note_print(&self.truth(value));
        let text = self.as_text(frame, value);
        let output = &frame.state.output;
        frame.state.output =
            if output.has(Atom::Unknown) { output.or(&text) } else { self.memory.texts.join(output, &text) };
    }

    /// When `value` is true.
    pub(super) fn truth(&self, value: &Known) -> Condition {
        let constant = || Some(Form::Constant(self.constant(value)?).into());
        let known = value.condition.clone().or_else(|| value.some_key_is_set()).or_else(constant);
        known.unwrap_or_else(Condition::unknown)
    }

    pub(super) fn constant(&self, value: &Known) -> Option<Data> {
        match value.only()? {
            Atom::Nil => Some(Data::Null),
            Atom::Bool(flag) => Some(flag.into()),
            Atom::Int(number) => Some(Data::Int(number)),
            Atom::Str(id) => Some(Data::Str(self.memory.texts.get(id))),
            _ => None,
        }
    }

    /// Whether no values can make it true, as when it is an argument that a helper's caller left out.
    pub(super) fn is_never_true(&self, value: &Known) -> bool {
        value.atoms().all(|atom| match atom {
            Atom::Str(id) => self.memory.texts.get(id).is_empty(),
            _ => matches!(atom, Atom::Nil | Atom::Bool(false) | Atom::Int(0)),
        })
    }

    /// Walks what runs only where `condition` holds.
    fn guarded(
        &mut self,
        frame: &mut Frame,
        condition: &Condition,
        walk: impl FnOnce(&mut Self, &mut Frame) -> Surveyed<()>,
    ) -> Surveyed<()> {
        let outer = frame.guard.clone();
        if outer.depth >= DEEPEST_GUARD {
            return Err(Lost);
        }
        let fails = condition.holds(&self.memory.keys, &self.memory.values) == Some(false);
        frame.guard = Guard {
            whole: outer.whole.and(condition),
            own: outer.own.and(condition),
            distance: outer.distance + usize::from(fails),
            depth: outer.depth + 1,
        };
        self.ways.push(frame.guard.whole.clone());
        crate::stack::ensure(|| walk(self, frame))?;
        frame.guard = outer;
        Ok(())
    }

    /// An `if` or a `with`. Each branch comes with its dot.
    fn branches(
        &mut self,
        frame: &mut Frame,
        tested: &Known,
        (body, inner): (Range<usize>, &Known),
        (otherwise, outer): (Range<usize>, &Known),
    ) -> Surveyed<()> {
        self.memory.note(tested, Use::Tested);
        if self.is_never_true(tested) {
            return crate::stack::ensure(|| self.statements(frame, otherwise, outer));
        }
        let condition = self.truth(tested);
        let before = frame.state.clone();
        self.memory.steps += before.variables.len() / 4;
        self.guarded(frame, &condition, |this, frame| this.statements(frame, body, inner))?;
        let taken = std::mem::replace(&mut frame.state, before);
        if !otherwise.is_empty() {
            self.guarded(frame, &condition.negated(), |this, frame| {
                this.statements(frame, otherwise, outer)
            })?;
        }
        let passed = frame.state.clone();
        frame.state = taken.or(&passed);
        for (slot, (one, other)) in taken.variables.iter().zip(&passed.variables).enumerate() {
            let has_same_condition = match (&one.condition, &other.condition) {
                (Some(one), Some(other)) => one.is_same(other),
                (one, other) => one.is_none() && other.is_none(),
            };
            if one != other || !has_same_condition {
                let truth = condition.and(&self.truth(one)).or(&condition.negated().and(&self.truth(other)));
                frame.state.variables[slot] = frame.state.variables[slot].clone().true_when(truth);
            }
        }
        Ok(())
    }

    fn range(&mut self, frame: &mut Frame, at: usize, otherwise: usize, dot: &Known) -> Surveyed<()> {
        let program = frame.program.clone();
        let subject = self.head(frame, at + 1, dot)?;
        let slot = |at: usize| if let Op::Store(slot) = program.nodes[at].op { Some(slot) } else { None };
        let (key_slot, item_slot) = match slot(at + 1).and_then(|_| slot(at + 2)) {
            Some(second) => (slot(at + 1), Some(second)),
            None => (None, slot(at + 1)),
        };
        let each = Loop { body: program.pipeline_end(at + 1)..otherwise, key_slot, item_slot };
        self.memory.note(&subject, Use::Tested);
        if key_slot.is_some() {
            self.memory.note(&subject, Use::Keyed);
        }

        let condition = self.truth(&subject);
        let before = frame.state.clone();
        let outer_jumps = frame.jumps.take();
        match self.short_lists(&subject) {
            Some(lists) => self.unroll(frame, &each, &lists)?,
            None => self.guarded(frame, &condition, |this, frame| this.repeat(frame, &each, &subject))?,
        }
        frame.jumps = outer_jumps;
        // A `break` may cut the output short anywhere.
        if frame.state.output != before.output {
            frame.state.output = frame.state.output.or(&Known::unknown());
        }

        let otherwise = otherwise..program.nodes[at].end();
        if !otherwise.is_empty() {
            let looped = std::mem::replace(&mut frame.state, before);
            self.guarded(frame, &condition.negated(), |this, frame| this.statements(frame, otherwise, dot))?;
            frame.state = frame.state.or(&looped).or(frame.jumps.as_ref().unwrap_or(&looped));
        }
        Ok(())
    }

    /// The items of each list that `subject` may be, if it can only be a short one.
    fn short_lists(&self, subject: &Known) -> Option<Vec<Vec<Known>>> {
        let items = |atom| match atom {
            Atom::List(id) => Some(self.memory.items_of(id).to_vec()),
            Atom::Nil => Some(Vec::new()),
            _ => None,
        };
        let lists: Vec<_> = subject.atoms().map(items).collect::<Option<_>>()?;
        (lists.iter().map(Vec::len).sum::<usize>() <= MOST_UNROLLED).then_some(lists)
    }

    /// Helpers follow a path such as `a.b` by a loop over its keys, which only this can tell from any other path.
    fn unroll(&mut self, frame: &mut Frame, each: &Loop, lists: &[Vec<Known>]) -> Surveyed<()> {
        let before = frame.state.clone();
        let mut ends = Vec::new();
        for items in lists {
            frame.state = before.clone();
            for item in items {
                let has_jumped = self.turn(frame, each, &Known::unknown(), item)?;
                if has_jumped {
                    ends.push(frame.state.clone());
                }
            }
            ends.push(frame.state.clone());
        }
        frame.state = ends.into_iter().reduce(|one, other| one.or(&other)).unwrap_or(before);
        Ok(())
    }

    /// Walks a loop's body until another turn could change no variable.
    fn repeat(&mut self, frame: &mut Frame, each: &Loop, subject: &Known) -> Surveyed<()> {
        let key = self.memory.names(subject);
        let item = self.items(subject);
        if item.len() == 0 {
            return Ok(());
        }
        let assigned = assigned_slots(&frame.program, each.body.clone());
        for turn in 0..MOST_TURNS {
            let before = frame.state.clone();
            self.turn(frame, each, &key, &item)?;
            frame.state = frame.state.or(&before);
            let mut has_changed = false;
            for &slot in &assigned {
                let variable = frame.variable(slot)?;
                if *variable != before.variables[slot as usize] {
                    has_changed = true;
                    if turn > 1 {
                        *variable = variable.blurred();
                    }
                }
            }
            if !has_changed {
                return Ok(());
            }
        }
        Err(Lost)
    }

    /// Walks a loop's body once, and returns whether it has a `break` or a `continue`.
    fn turn(&mut self, frame: &mut Frame, each: &Loop, key: &Known, item: &Known) -> Surveyed<bool> {
        for (slot, value) in [(each.key_slot, key), (each.item_slot, item)] {
            if let Some(slot) = slot {
                *frame.variable(slot)? = value.clone();
            }
        }
        crate::stack::ensure(|| self.statements(frame, each.body.clone(), item))?;
        let Some(jumped) = frame.jumps.take() else { return Ok(false) };
        frame.state = frame.state.or(&jumped);
        Ok(true)
    }
}

/// The variables that `=` changes within `nodes`. One that `:=` sets starts anew in each turn of a loop.
fn assigned_slots(program: &Program, nodes: Range<usize>) -> Vec<u32> {
    let assigned = program.nodes[nodes].iter().filter_map(|node| {
        let Op::Store(slot) = node.op else { return None };
        let sign = node.span.of(&program.source).iter().find(|byte| matches!(byte, b':' | b'='));
        (sign == Some(&b'=')).then_some(slot)
    });
    assigned.collect()
}
