//! The templates that one render can call by name.

use std::sync::Arc;

use bytes::Bytes;
use chartproof_gocompat::{Data, Text};
use foldhash::HashMap;
use typed_arena::Arena;

use super::Template;
use crate::context::Context;
use crate::error::{Fault, Result};
use crate::heap::Str;
use crate::spelling;
use crate::syntax::{Program, SyntaxError, defined_twice};

/// Owns what a render comes by as it runs, so that its values can borrow from it.
pub struct Storage {
    programs: Arena<Arc<Program>>,
    answers: Arena<Data>,
}

impl Storage {
    pub fn new() -> Self {
        Storage { programs: Arena::new(), answers: Arena::with_capacity(1) }
    }
}

struct Entry<'h> {
    /// `None` once the `tpl` call that defined it has ended.
    template: Option<Template<'h>>,
    /// How many `include`s of this name are running.
    includes: usize,
}

pub struct Library<'h> {
    storage: &'h Storage,
    by_name: HashMap<Str<'h>, usize>,
    entries: Vec<Entry<'h>>,
    /// What the definitions in the text of running `tpl` calls replaced.
    replaced: Vec<(usize, Option<Template<'h>>)>,
    /// The texts that `tpl` was given so far.
    texts: HashMap<Str<'h>, &'h Program>,
}

impl<'h> Library<'h> {
    pub fn new(storage: &'h Storage, files: usize) -> Self {
        Library {
            storage,
            by_name: HashMap::with_capacity_and_hasher(files * 2, Default::default()),
            entries: Vec::with_capacity(files * 2),
            replaced: Vec::new(),
            texts: HashMap::default(),
        }
    }

    /// Parses a file, and adds it and its definitions. They replace earlier ones of their names.
    pub fn add_file(&mut self, cx: &Context<'h>, file: &'h Text, source: &Bytes) -> Result<&'h Program> {
        let located = |error| syntax_fault(error, source, file, false);
        let program = self.program(cx, source).map_err(located)?;
        for definition in &program.definitions {
            let name = program.string(definition.name as usize);
            if name == file.as_bytes() && !definition.body.is_blank && !program.main.is_blank {
                return Err(located(defined_twice(name, program.nodes[definition.name as usize].span)));
            }
            self.define(name, Template { program, body: &definition.body, file, in_tpl: false });
        }
        self.define(file.as_bytes(), Template { program, body: &program.main, file, in_tpl: false });
        cx.heap.charge(program.definitions.len() * size_of::<Entry<'_>>())?;
        cx.spend(program.definitions.len() as u64 + 1).map(|()| program)
    }

    fn program(&self, cx: &Context<'h>, source: &Bytes) -> Result<&'h Program, SyntaxError> {
        let mut program = cx.cache.program(source, cx.flavor, &cx.budget, |size| cx.heap.note(size))?;
        if !program.holds_for(cx.flavor, cx.budget.nesting) {
            program = Arc::new(Program::parse(source.clone(), cx.flavor, &cx.budget)?);
        }
        Ok(self.storage.programs.alloc(program))
    }

    /// Returns the entry, and the template that it had.
    fn define(&mut self, name: Str<'h>, template: Template<'h>) -> (usize, Option<Template<'h>>) {
        let index = *self.by_name.entry(name).or_insert(self.entries.len());
        if index == self.entries.len() {
            self.entries.push(Entry { template: None, includes: 0 });
        }
        let earlier = self.entries[index].template;
        if earlier.is_none() || !template.body.is_blank {
            self.entries[index].template = Some(template);
        }
        (index, earlier)
    }

    /// The template called `name`, and its entry.
    #[inline]
    pub(super) fn find(&self, name: &[u8]) -> Result<(usize, Template<'h>)> {
        let found = self.by_name.get(name).and_then(|&index| Some((index, self.entries[index].template?)));
        found.ok_or_else(|| self.unknown(name))
    }

    #[cold]
    fn unknown(&self, name: &[u8]) -> Fault {
        let defined = self.by_name.iter().filter(|&(_, &index)| self.entries[index].template.is_some());
        let hint = spelling::hint(name, defined.map(|(&name, _)| name));
        Fault::new(format!("no template {:?} is defined{hint}", String::from_utf8_lossy(name)))
    }

    pub(super) fn includes(&mut self, entry: usize) -> &mut usize {
        &mut self.entries[entry].includes
    }

    /// Parses the text of a `tpl` call in `file`, and lays its definitions over the others until
    /// [`leave_text`](Self::leave_text) is given the mark that this returns.
    pub(super) fn enter_text(
        &mut self,
        cx: &Context<'h>,
        text: Str<'h>,
        file: &'h Text,
    ) -> Result<(Template<'h>, usize)> {
        let program = match self.texts.get(text) {
            Some(&program) => program,
            None => {
                // These stay out of the cache: they are short, and texts that never repeat would fill it.
                let parsed = Program::parse(Bytes::copy_from_slice(text), cx.flavor, &cx.budget);
                let program = parsed.map_err(|error| syntax_fault(error, text, file, true))?;
                let program: &'h Program = self.storage.programs.alloc(Arc::new(program));
                cx.heap.charge(text.len() + program.size())?;
                cx.spend(program.nodes.len() as u64)?;
                self.texts.insert(&program.source, program);
                program
            }
        };
        let mark = self.replaced.len();
        for definition in &program.definitions {
            let template = Template { program, body: &definition.body, file, in_tpl: true };
            let replaced = self.define(program.string(definition.name as usize), template);
            self.replaced.push(replaced);
        }
        cx.count(program.definitions.len() as u64);
        cx.heap.check_room(size_of_val(self.replaced.as_slice()))?;
        Ok((Template { program, body: &program.main, file, in_tpl: true }, mark))
    }

    pub(super) fn leave_text(&mut self, mark: usize) {
        for (index, template) in self.replaced.drain(mark..) {
            self.entries[index].template = template;
        }
    }

    pub(super) fn keep(&self, answer: Data) -> &'h Data {
        self.storage.answers.alloc(answer)
    }
}

fn syntax_fault(
    SyntaxError { mut fault, span }: SyntaxError,
    source: &[u8],
    file: &Text,
    in_tpl: bool,
) -> Fault {
    fault.0.sites.push(span.site(source, file, in_tpl));
    fault
}
