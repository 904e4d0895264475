//! Applies a schema to values as it stands, within the limits. The keywords that hold other schemas are in
//! `logic` and `children`.

use std::thread;

use chartproof_gocompat::{Data, Map, Step, utf8};
use foldhash::HashSet;

use super::graph::{Graph, identity};
use super::keyword::Language;
use super::meter::Meter;
use super::{Arrangement, Breach, Fault, assertion, format, unusable};
use crate::{Error, ErrorKind, Limit, Limits, Result};

/// Deeper than this, the walk could outgrow the caller's stack, and starts again on one of its own.
const SHALLOW: usize = 64;
const DEEPEST: usize = 20_000;
const STACK_BYTES: usize = 256 << 20;

/// Visiting one schema takes about as long as this many steps of a template.
const STEPS_PER_SCHEMA: usize = 10;
/// Enough that the faults of one check cannot fill the memory.
const STEPS_PER_FAULT: usize = 2_000;

pub(super) fn faults(
    graph: &Graph,
    values: &Data,
    arrangement: Arrangement,
    limits: &Limits,
) -> Result<Vec<Fault>> {
    let run = |deepest: usize| {
        let (open, path, faults, known) = Default::default();
        let mut walk =
            Walk { graph, meter: Meter::new(limits), arrangement, deepest, open, path, faults, known };
        let at = At { value: values, resource: 0, keyword: "", explains: true };
        walk.apply_in_place(&graph.resources[0].root, at, None).map(|_| walk.faults)
    };
    let deepest = match arrangement {
        Arrangement::List => limits.size(Limit::Depth).min(DEEPEST),
        // Its caller walks a tree on its own stack.
        Arrangement::Tree => limits.size(Limit::Depth).min(SHALLOW),
    };
    match run(deepest.min(SHALLOW)) {
        Err(error) if error.kind() == ErrorKind::Limit(Limit::Depth) && deepest > SHALLOW => {
            thread::scope(|scope| {
                let spawned =
                    thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, || run(deepest));
                let worker = spawned
                    .map_err(|cause| Error::new(ErrorKind::Io, format!("cannot start a thread: {cause}")))?;
                worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
        }
        outcome => outcome,
    }
}

pub(super) struct Walk<'a> {
    pub graph: &'a Graph,
    pub meter: Meter<'a>,
    pub arrangement: Arrangement,
    deepest: usize,
    /// The schemas that are being applied, outermost first.
    pub open: Vec<Open>,
    pub path: Vec<Step>,
    pub faults: Vec<Fault>,
    /// The path and the words of each fault in a list.
    known: HashSet<(Vec<Step>, String)>,
}

pub(super) struct Open {
    schema: usize,
    value: *const Data,
    pub resource: usize,
}

/// Where a schema is applied.
#[derive(Clone, Copy)]
pub(super) struct At<'v> {
    pub value: &'v Data,
    pub resource: usize,
    /// The keyword that is being applied.
    pub keyword: &'v str,
    /// Whether a failure is the user's to see. Within `anyOf`, `not` or `if` it is only an answer.
    pub explains: bool,
}

/// Which of a value's entries or items some schema has looked at. It is kept only where
/// `unevaluatedProperties` or `unevaluatedItems` will ask.
pub(super) type Marks = Option<Vec<bool>>;

/// What a keyword holds, and the schema that it stands in.
#[derive(Clone, Copy)]
pub(super) struct Rule<'a> {
    pub holds: &'a Data,
    pub beside: &'a Map,
}

impl At<'_> {
    pub fn quietly(self) -> Self {
        At { explains: false, ..self }
    }
}

impl<'a> Walk<'a> {
    /// Whether the value meets the schema. If it does, what the schema looked at is added to `outer`.
    pub fn apply(&mut self, schema: &'a Data, at: At<'_>, outer: Option<&mut Vec<bool>>) -> Result<bool> {
        let known = self.faults.len();
        let is_valid = self.apply_in_place(schema, at, outer)?;
        if self.arrangement == Arrangement::Tree && self.faults.len() > known {
            let own = self.faults.split_off(known);
            self.fail(at, Breach::Subschema(own))?;
        }
        Ok(is_valid)
    }

    /// The same, but its faults are not gathered under one.
    fn apply_in_place(
        &mut self,
        schema: &'a Data,
        mut at: At<'_>,
        outer: Option<&mut Vec<bool>>,
    ) -> Result<bool> {
        if let Data::RawStr(bytes) = at.value {
            // Go counts and matches each stray byte as one replacement character.
            self.meter.spend(bytes.len() / 8)?;
            return self.apply_in_place(schema, At { value: &Data::from(&*utf8::lossy(bytes)), ..at }, outer);
        }
        self.meter.spend(STEPS_PER_SCHEMA)?;
        if *schema == Data::Bool(false) {
            return self.fail(At { keyword: "false", ..at }, Breach::FalseSchema);
        }
        let Some((keywords, schema)) = schema.as_map().and_then(|it| Some((it, identity(it)?))) else {
            return Ok(true);
        };
        let value = std::ptr::from_ref(at.value);
        let in_place = self.open.iter().rev().take_while(|open| open.value == value);
        let (length, is_cycle) =
            in_place.fold((0, false), |(n, found), open| (n + 1, found || open.schema == schema));
        self.meter.spend(length / 8)?;
        if is_cycle {
            // For Helm only this one application fails, so a `not` or an `anyOf` around it can still pass.
            return self.fail(At { keyword: "$ref", ..at }, Breach::Circle);
        }
        if self.open.len() >= self.deepest {
            let message = format!("schemas apply within each other more than {} deep", self.deepest);
            return Err(Error::limit(Limit::Depth, message));
        }
        at.resource = self.graph.starts.get(&schema).copied().unwrap_or(at.resource);
        self.open.push(Open { schema, value, resource: at.resource });
        let is_valid = self.keywords(keywords, at, outer)?;
        self.open.pop();
        Ok(is_valid)
    }

    fn keywords(&mut self, keywords: &'a Map, at: At<'_>, outer: Option<&mut Vec<bool>>) -> Result<bool> {
        let language = self.language(at);
        let (last, width) = match at.value {
            Data::Map(map) => ("unevaluatedProperties", map.len()),
            Data::List(items) => ("unevaluatedItems", items.len()),
            _ => ("", 0),
        };
        let leftovers = if width > 0 && language.has_unevaluated { keywords.get(last) } else { None };
        let mut marks: Marks = (leftovers.is_some() || outer.is_some()).then(|| vec![false; width]);
        self.meter.spend(keywords.len() + marks.as_ref().map_or(0, Vec::len))?;
        let is_only_reference = language.draft.is_old() && keywords.contains_key("$ref");
        let mut is_valid = true;
        for (keyword, holds) in keywords.iter() {
            // Helm's validator forgets to drop `const` beside a `$ref`.
            let is_dropped = is_only_reference && !matches!(&**keyword, "$ref" | "const");
            if !is_dropped && language.draft.operand(keyword).is_some() {
                is_valid &=
                    self.keyword(Rule { holds, beside: keywords }, At { keyword, ..at }, &mut marks)?;
            }
            if !is_valid && !at.explains {
                return Ok(false);
            }
        }
        if let Some(holds) = leftovers {
            is_valid &=
                self.children(Rule { holds, beside: keywords }, At { keyword: last, ..at }, &mut marks)?;
        }
        if let (Some(outer), Some(marks), true) = (outer, marks, is_valid) {
            outer.iter_mut().zip(marks).for_each(|(outer, mark)| *outer |= mark);
        }
        Ok(is_valid)
    }

    fn keyword(&mut self, rule: Rule<'a>, at: At<'_>, marks: &mut Marks) -> Result<bool> {
        let Rule { holds, beside } = rule;
        let keyword = at.keyword;
        let language = self.language(at);
        match (keyword, holds, at.value) {
            ("description" | "title" | "default", ..) => Ok(true),
            ("$ref" | "$dynamicRef" | "$recursiveRef", Data::Str(reference), _) => {
                self.reference(reference, at, marks)
            }
            ("allOf" | "anyOf" | "oneOf" | "not" | "if" | "dependencies" | "dependentSchemas", ..) => {
                Ok(!language.has_applicators || self.logic(rule, at, marks)?)
            }
            ("properties" | "patternProperties" | "additionalProperties" | "propertyNames", ..)
            | ("items" | "prefixItems" | "additionalItems" | "contains", ..) => {
                Ok(!language.has_applicators || self.children(rule, at, marks)?)
            }
            ("format", Data::Str(name), Data::Str(text)) if language.checks_formats => {
                self.meter.spend(text.len() / 8)?;
                let is_met =
                    format::ALL.iter().find(|it| *it.0 == **name).is_none_or(|format| format.1(text));
                Ok(is_met || self.fail_assertion(at, holds)?)
            }
            _ if !language.has_assertions => Ok(true),
            ("pattern", Data::Str(pattern), Data::Str(text)) => {
                Ok(self.matches(pattern, text)? || self.fail_assertion(at, holds)?)
            }
            _ => {
                self.meter.spend_on(keyword, holds, at.value)?;
                Ok(assertion::holds(keyword, holds, beside, at.value) || self.fail_assertion(at, holds)?)
            }
        }
    }

    pub fn language(&self, at: At<'_>) -> Language {
        self.graph.resources[at.resource].language
    }

    pub fn matches(&mut self, pattern: &str, text: &str) -> Result<bool> {
        self.meter.spend(STEPS_PER_SCHEMA + text.len() / 8)?;
        self.graph.matches(pattern, text).ok_or_else(|| unusable(format!("the pattern {pattern} is too big")))
    }

    /// Notes a fault if it is to be seen, and gives `false`.
    pub fn fail(&mut self, at: At<'_>, breach: Breach) -> Result<bool> {
        if at.explains {
            let fault = Fault { path: self.path.clone(), keyword: at.keyword.into(), breach };
            let words = fault.to_string();
            self.meter.spend(STEPS_PER_FAULT + words.len() + 64 * fault.path.len())?;
            if self.arrangement == Arrangement::Tree || self.known.insert((fault.path.clone(), words)) {
                self.faults.push(fault);
            }
        }
        Ok(false)
    }

    pub fn fail_assertion(&mut self, at: At<'_>, rule: &Data) -> Result<bool> {
        self.fail(at, Breach::Assertion { rule: rule.clone(), value: at.value.clone() })
    }
}
