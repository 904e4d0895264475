//! Follows `include`, `template` and `tpl`.

use std::sync::Arc;

use chartproof_gocompat::Text;
use foldhash::HashMap;

use super::known::{Atom, Known};
use super::memory::{ObjectId, Slot};
use super::texts::TextId;
use super::walk::{Frame, Guard, State};
use super::{Form, Lost, Surveyed, Surveyor};
use crate::syntax::{Body, Program};

/// More calls within each other than this lose the survey.
const DEEPEST_CALL: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct TemplateId(usize);

#[derive(Clone)]
struct Template {
    program: Arc<Program>,
    body: Body,
    file: Option<Text>,
}

/// What a text for `tpl` turned out to be.
#[derive(Clone, Copy)]
enum Parsed {
    Template(TemplateId),
    /// It is meant for another program, as Prometheus' rules are, and `tpl` would fail on it.
    Foreign,
    /// It may be a piece of a template.
    Fragment,
}

#[derive(Default)]
pub struct Library {
    templates: Vec<Template>,
    /// Which definition of a name counts hangs on the subcharts that are on, so all do.
    by_name: HashMap<Text, Vec<TemplateId>>,
    texts: HashMap<TextId, Parsed>,
    /// For a template that calls itself, one dict that stands for the arguments of all inner calls.
    inner_arguments: HashMap<TemplateId, ObjectId>,
}

impl Library {
    pub fn add_file(&mut self, path: &Text, program: &Arc<Program>) -> TemplateId {
        let main = self.add_program(Some(path), program);
        self.by_name.entry(path.clone()).or_default().push(main);
        main
    }

    fn add_program(&mut self, file: Option<&Text>, program: &Arc<Program>) -> TemplateId {
        let template = |body| Template { program: program.clone(), body, file: file.cloned() };
        for definition in &program.definitions {
            let name = String::from_utf8_lossy(program.string(definition.name as usize));
            let namesakes = self.by_name.entry(name.into()).or_default();
            // Many subcharts bring the same library.
            if namesakes.iter().all(|id| self.templates[id.0].program.source != program.source) {
                namesakes.push(TemplateId(self.templates.len()));
                self.templates.push(template(definition.body));
            }
        }
        self.templates.push(template(program.main));
        TemplateId(self.templates.len() - 1)
    }
}

/// A call that this pass has made.
pub struct Called {
    /// There is none while the call runs.
    output: Option<Known>,
    /// That of the guard under which it was made.
    distance: usize,
}

impl Surveyor<'_> {
    pub(super) fn include(&mut self, name: &Known, dot: &Known, guard: &Guard) -> Surveyed<Known> {
        let texts = &self.memory.texts;
        let mut templates: Vec<TemplateId> = Vec::new();
        for atom in name.atoms() {
            match atom {
                Atom::Nil => {}
                Atom::Str(name) => {
                    templates.extend(self.library.by_name.get(&texts.get(name)).into_iter().flatten())
                }
                Atom::Around(..) => {
                    self.memory.steps += self.library.by_name.len() / 16;
                    let fitting = self.library.by_name.iter().filter(|(name, _)| texts.may_be(atom, name));
                    templates.extend(fitting.flat_map(|(_, ids)| ids));
                }
                _ => {
                    self.memory.read(name);
                    return Ok(self.memory.give_away(dot));
                }
            }
        }
        templates.sort_unstable_by_key(|id| id.0);
        let mut outputs = Vec::new();
        for template in templates {
            outputs.push(self.call(template, dot, guard)?);
        }
        let Some(first) = outputs.first() else { return Ok(Known::unknown()) };
        Ok(Known::any_of(&outputs).true_when(self.truth(first)))
    }

    pub(super) fn tpl(&mut self, frame: &Frame, text: &Known, dot: &Known) -> Surveyed<Known> {
        let truth = self.truth(text);
        let mut text = self.as_text(frame, text);
        if text.has(Atom::Unknown) {
            text = text.or(&self.memory.stray_code);
        }
        let mut outputs = Vec::new();
        for atom in text.atoms() {
            let output = match atom {
                Atom::Code(code) => match self.parse(code) {
                    Parsed::Template(template) => self.call(template, dot, &frame.guard)?,
                    Parsed::Foreign => Known::unknown(),
                    Parsed::Fragment => self.memory.give_away(dot),
                },
                Atom::UnseenCode => self.memory.give_away(dot),
                _ => atom.into(),
            };
            // There may be more text around the code.
            outputs.push(if atom.is_code() { output.or(&Known::unknown()) } else { output });
        }
        Ok(Known::any_of(&outputs).true_when(truth))
    }

    fn parse(&mut self, code: TextId) -> Parsed {
        if let Some(&parsed) = self.library.texts.get(&code) {
            return parsed;
        }
        let text = self.memory.texts.get(code);
        let parsed = match Program::parse(text.as_bytes().to_vec().into(), self.flavor, self.budget) {
            Ok(program) => {
                self.memory.has_changed |= !program.definitions.is_empty();
                Parsed::Template(self.library.add_program(None, &Arc::new(program)))
            }
            Err(error) => {
                let message = &error.fault.0.message;
                // Another piece may declare a variable, but none can add a function.
                let may_read =
                    ["Values", "include", "template", "tpl"].iter().any(|word| text.contains(word));
                if message.starts_with("function ") || message.starts_with("undefined variable") && !may_read
                {
                    Parsed::Foreign
                } else {
                    Parsed::Fragment
                }
            }
        };
        *self.library.texts.entry(code).or_insert(parsed)
    }

    /// Walks `template` with `dot`, and returns what it prints.
    pub(super) fn call(&mut self, template: TemplateId, dot: &Known, guard: &Guard) -> Surveyed<Known> {
        let dot =
            if self.running.contains(&template) { self.for_recursion(template, dot) } else { dot.clone() };
        let call = (template, dot.clone());
        match self.called.get(&call) {
            Some(Called { output: None, .. }) => {
                return Ok([Atom::Unknown, Atom::UnseenCode].into_iter().collect());
            }
            // A caller that is nearer to running gives the better conditions.
            Some(Called { output: Some(output), distance }) if *distance <= guard.distance => {
                return Ok(output.clone());
            }
            _ => {}
        }
        if self.running.len() >= DEEPEST_CALL || self.budget.check_time().is_err() {
            return Err(Lost);
        }
        self.called.insert(call.clone(), Called { output: None, distance: guard.distance });

        let Template { program, body, file } = self.library.templates[template.0].clone();
        let mut variables = vec![Known::default(); body.slots as usize];
        variables[0] = dot.clone();
        let mut frame = Frame {
            program,
            file,
            argument: dot.clone(),
            state: State { variables, output: self.memory.texts.known("") },
            guard: guard.of_callee(),
            prints: None,
            jumps: None,
        };
        self.running.push(template);
        crate::stack::ensure(|| self.statements(&mut frame, body.start as usize..body.end as usize, &dot))?;
        self.running.pop();

        let prints = frame.prints.unwrap_or_else(|| Form::Constant("".into()).into());
        let output = frame.state.output.true_when(prints);
        self.called.insert(call, Called { output: Some(output.clone()), distance: guard.distance });
        Ok(output)
    }

    /// A dot that stands for `dot` in a call of `template` within itself. There are few such, so the descent ends.
    fn for_recursion(&mut self, template: TemplateId, dot: &Known) -> Known {
        let mut atoms = Vec::new();
        for atom in dot.atoms() {
            let own = match atom {
                Atom::Object(own) if !self.memory.is_root(own) => own,
                _ => {
                    atoms.extend(self.settled(&atom.into()).atoms());
                    continue;
                }
            };
            let shared =
                *self.library.inner_arguments.entry(template).or_insert_with(|| self.memory.new_object([]));
            atoms.push(Atom::Object(shared));
            if own == shared {
                continue;
            }
            let holder = Known::from(Atom::Object(shared));
            for (name, value) in self.memory.fields_of(own) {
                let value = self.settled(&value);
                self.memory.store(&holder, Slot::Field(&name), &value);
            }
            let (elsewhere, merged) = self.memory.rest_of(own);
            for (slot, value) in [(Slot::Elsewhere, elsewhere), (Slot::Merged, merged)] {
                let value = self.settled(&value);
                self.memory.store(&holder, slot, &value);
            }
            // The caller sees what the inner call stores in its argument.
            self.memory.store(&atom.into(), Slot::Merged, &holder);
        }
        atoms.into_iter().collect()
    }

    /// `value` without what differs from one level of a recursion to the next. The keys in it are read whole.
    fn settled(&mut self, value: &Known) -> Known {
        let mut atoms = Vec::new();
        for atom in value.blurred().atoms() {
            match atom {
                Atom::Key(_) => atoms.extend(self.memory.read(&atom.into()).atoms()),
                Atom::List(_) | Atom::Bag(_) => {
                    let items = self.memory.field(&atom.into(), None);
                    let items = crate::stack::ensure(|| self.settled(&items));
                    atoms.extend(self.memory.bag(items).atoms());
                }
                _ => atoms.push(atom),
            }
        }
        atoms.into_iter().collect()
    }
}
