//! What pipelines, fields and methods may give.

use std::ops::Range;

use super::known::{Atom, Known};
use super::texts::has_actions;
use super::walk::Frame;
use super::{Form, Surveyed, Surveyor, Use};
use crate::syntax::{Constant, Op, Span, Special, name_end};

impl Surveyor<'_> {
    pub(super) fn pipeline(&mut self, frame: &mut Frame, mut at: usize, dot: &Known) -> Surveyed<Known> {
        let mut piped = None;
        loop {
            let value = self.evaluate(frame, at, dot, piped)?;
            let node = frame.program.nodes[at];
            if !node.pipes() {
                return Ok(value);
            }
            at = node.end();
            piped = Some(value);
        }
    }

    fn evaluate(
        &mut self,
        frame: &mut Frame,
        at: usize,
        dot: &Known,
        piped: Option<Known>,
    ) -> Surveyed<Known> {
        self.spend()?;
        let program = frame.program.clone();
        let node = program.nodes[at];
        let start = node.span.start as usize;
        let (receiver, path, arguments) = match node.op {
            Op::Field => (dot.clone(), start, at + 1),
            Op::VariableField(slot) => {
                (frame.variable(slot)?.clone(), name_end(&program.source, start + 1), at + 1)
            }
            Op::Chain(path) => {
                let receiver = crate::stack::ensure(|| self.pipeline(frame, at + 1, dot))?;
                (receiver, path as usize, program.pipeline_end(at + 1))
            }
            Op::Call(_) | Op::Special(_) => {
                let arguments = self.arguments(frame, at + 1..node.end(), dot, piped)?;
                let name = String::from_utf8_lossy(&program.source[start..name_end(&program.source, start)]);
                return match (node.op, &arguments[..]) {
                    (Op::Special(Special::Include), [name, dot]) => self.include(name, dot, &frame.guard),
                    (Op::Special(Special::Tpl), [text, dot]) => self.tpl(frame, text, dot),
                    _ => Ok(self.function(frame, at, &name, &arguments)),
                };
            }
            _ => return self.operand(frame, at, dot),
        };
        let arguments = self.arguments(frame, arguments..node.end(), dot, piped)?;
        Ok(self.fields(frame, node.span, receiver, path, &arguments))
    }

    /// A node that takes no arguments.
    fn operand(&mut self, frame: &mut Frame, at: usize, dot: &Known) -> Surveyed<Known> {
        let program = frame.program.clone();
        let mut string = || self.memory.texts.known(&String::from_utf8_lossy(program.string(at)));
        Ok(match program.nodes[at].op {
            Op::Dot => dot.clone(),
            Op::Nil => Atom::Nil.into(),
            Op::Bool(flag) => Atom::Bool(flag).into(),
            Op::Int(number) => Atom::Int(number.into()).into(),
            Op::Str => string(),
            Op::Constant(index) if matches!(program.constants[index as usize], Constant::Str(_)) => string(),
            Op::Variable(slot) => frame.variable(slot)?.clone(),
            Op::Group => crate::stack::ensure(|| self.pipeline(frame, at + 1, dot))?,
            Op::Store(slot) => {
                // Within an argument, it may be skipped.
                let value = self.pipeline(frame, at + 1, dot)?;
                let variable = frame.variable(slot)?;
                *variable = variable.or(&value);
                value
            }
            _ => Known::unknown(),
        })
    }

    fn arguments(
        &mut self,
        frame: &mut Frame,
        nodes: Range<usize>,
        dot: &Known,
        piped: Option<Known>,
    ) -> Surveyed<Vec<Known>> {
        let mut arguments = Vec::new();
        let mut at = nodes.start;
        while at < nodes.end {
            arguments.push(self.evaluate(frame, at, dot, None)?);
            at = frame.program.nodes[at].end();
        }
        arguments.extend(piped);
        Ok(arguments)
    }

    /// Follows the fields at offset `path` of the source. The last is a method if there are arguments.
    fn fields(
        &mut self,
        frame: &Frame,
        span: Span,
        mut value: Known,
        mut path: usize,
        arguments: &[Known],
    ) -> Known {
        let source = &frame.program.source;
        while source.get(path) == Some(&b'.') {
            let end = name_end(source, path + 1);
            let name = String::from_utf8_lossy(&source[path + 1..end]);
            let is_method = source.get(end) != Some(&b'.') && !arguments.is_empty();
            self.check_spelling(frame, span, &value, &source[path..]);
            value = match &*name {
                _ if is_method => self.method(&value, &name, arguments),
                "AsMap" => self.memory.field(&value, Some(&name)).or(&value),
                "AsConfig" if value.atoms().all(|atom| matches!(atom, Atom::Files { .. })) => {
                    self.items(&value)
                }
                "YAML" => self.memory.field(&value, Some(&name)).or(&self.memory.read(&value)),
                _ => self.memory.field(&value, Some(&name)),
            };
            self.mention(frame, span, &value);
            path = end;
        }
        value
    }

    /// Notes that the place at `span` names the key that `value` is, if it can be no other.
    pub(super) fn mention(&mut self, frame: &Frame, span: Span, value: &Known) {
        let keys = &mut self.memory.keys;
        let is_global =
            |&key: &_| keys.path(key).iter().any(|&it| keys[it].name.as_deref() == Some("global"));
        let key = match value.only() {
            Some(Atom::Key(key)) => key,
            _ => match value.keys().next() {
                Some(first) if value.keys().all(|key| is_global(&key)) => first,
                _ => return,
            },
        };
        let distance = frame.guard.distance;
        if keys[key].mention.as_ref().is_none_or(|known| distance < known.distance) {
            keys.set_mention(key, frame.mention(span));
        }
    }

    fn method(&mut self, receiver: &Known, name: &str, arguments: &[Known]) -> Known {
        let argument = Known::any_of(arguments);
        let mut results = Vec::new();
        for atom in receiver.atoms() {
            results.push(match (atom, name) {
                (Atom::Files { chart, .. }, "Glob") => self.glob(chart, &argument),
                (Atom::Files { chart, .. }, _) => self.contents(chart, &argument),
                // `Table` and `PathValue` hand out a part of the values.
                _ => self.memory.read(&atom.into()),
            });
        }
        results.push(self.memory.read(&argument).atoms().filter(|atom| atom.is_code()).collect());
        let result = Known::any_of(&results);
        match argument.only() {
            Some(Atom::Str(api)) if name == "Has" => {
                result.true_when(Form::Serves(self.memory.texts.get(api)))
            }
            _ => result,
        }
    }

    fn glob(&mut self, chart: usize, pattern: &Known) -> Known {
        let texts = &mut self.memory.texts;
        let files = pattern.atoms().map(|atom| {
            let start = match atom {
                Atom::Str(start) | Atom::Around(start, _) => texts.get(start),
                _ => "".into(),
            };
            let plain = start.split(['*', '?', '[', '{', '\\']).next().unwrap_or_default();
            Atom::Files { chart, prefix: texts.id(plain) }
        });
        files.collect()
    }

    /// What the chart's files of this name hold.
    fn contents(&mut self, chart: usize, name: &Known) -> Known {
        let mut found = vec![Atom::Unknown];
        for file in self.files[chart].iter() {
            self.memory.steps += 1;
            if name.atoms().any(|atom| self.memory.texts.may_be(atom, &file.name)) {
                let texts = &mut self.memory.texts;
                let code = self.file_code.entry((chart, file.name.clone())).or_insert_with(|| {
                    let text = String::from_utf8_lossy(&file.bytes);
                    has_actions(&text).then(|| texts.atom(&text))
                });
                found.extend(*code);
            }
        }
        found.into_iter().collect()
    }

    /// Any item of `holder`, as a `range` takes it.
    pub(super) fn items(&mut self, holder: &Known) -> Known {
        let mut items = Vec::new();
        for atom in holder.atoms() {
            items.push(match atom {
                Atom::Files { chart, prefix } => {
                    let name = Atom::Around(prefix, self.memory.texts.id(""));
                    self.contents(chart, &name.into())
                }
                _ => self.memory.field(&atom.into(), None),
            });
        }
        Known::any_of(&items)
    }

    /// Reads all of `value`, and notes that it is worth a try to set it.
    pub(super) fn read(&mut self, frame: &Frame, value: &Known) -> Known {
        if let Some(is_set) = value.some_key_is_set() {
            self.ways.push(frame.guard.whole.and(&is_set));
        }
        self.memory.read(value)
    }

    /// What printing `value` gives.
    pub(super) fn as_text(&mut self, frame: &Frame, value: &Known) -> Known {
        if value.atoms().all(|atom| matches!(atom, Atom::Str(_) | Atom::Around(..))) {
            return value.clone();
        }
        self.read(frame, value)
    }

    /// The entry of `holder` that `name` picks.
    pub(super) fn entry(&mut self, holder: &Known, name: &Known) -> Known {
        self.memory.note(name, Use::Tested);
        if let (Some(Atom::List(id)), Some(Atom::Int(index))) = (holder.only(), name.only())
            && let Some(item) = self.memory.items_of(id).get(index as usize)
        {
            return item.clone();
        }
        let Some(names) = self.memory.texts.strings(name) else {
            let item = self.items(holder);
            // A key of the values may be nil as it is.
            return if item.keys().next().is_some() { item } else { item.or(&Atom::Nil.into()) };
        };
        let entries: Vec<_> = names.iter().map(|name| self.memory.field(holder, Some(name))).collect();
        if entries.is_empty() { Atom::Nil.into() } else { Known::any_of(&entries) }
    }
}
