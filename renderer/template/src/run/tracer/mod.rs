//! The observer that records what templates read, and runs experiments.
//!
//! Facts are known by their shape, not by where they came from, so they stay known through
//! variables, dicts and copies. Handing one on is no read; looking into it is.

mod uses;
mod values;

use std::collections::hash_map::Entry;

use chartproof_gocompat::Text;
use foldhash::{HashMap, HashSet};

use super::{Observer, Place, Spot, Template};
use crate::context::Context;
use crate::error::Result;
use crate::heap::{ListType, Map, Str, Value};
use crate::objects::{self, capabilities, release};
use crate::syntax::{Op, Span};
use crate::{Effects, Experiment, Fact, FactRead, Facts, Lookup, Part, Query, Site, Trace};
use uses::Use;
use values::{Certainty, ValueLog};

pub struct Tracer<'h> {
    experiment: Option<&'h Experiment<'h>>,
    /// The experiment's places, and its list of APIs once a place has been shown it.
    chosen: HashSet<&'h Site>,
    other_apis: Option<Value<'h>>,
    output: Text,
    sites: Vec<Site>,
    /// The position in `sites` of each span of a program in a file, by their addresses.
    site_numbers: HashMap<(usize, usize, Span), usize>,
    /// The reads for the present output: the fact, then its site and callers.
    seen: HashSet<(Fact, Vec<usize>)>,
    facts: Vec<FactRead>,
    parts: Vec<Part>,
    /// Where it has no root, it records nothing.
    values: ValueLog<'h>,
    reads_values: bool,
}

impl<'h> Tracer<'h> {
    pub fn new(experiment: Option<&'h Experiment<'h>>) -> Self {
        Tracer {
            experiment,
            chosen: experiment.iter().flat_map(|experiment| experiment.at).collect(),
            other_apis: None,
            output: "".into(),
            sites: Vec::new(),
            site_numbers: HashMap::default(),
            seen: HashSet::default(),
            facts: Vec::new(),
            parts: Vec::new(),
            values: ValueLog::new(),
            reads_values: false,
        }
    }

    pub fn with_values() -> Self {
        Tracer { reads_values: true, ..Tracer::new(None) }
    }

    pub fn finish(self) -> Trace {
        let values = self.reads_values.then(|| self.values.finish());
        Trace { facts: self.facts, values, parts: self.parts }
    }

    fn site_number(&mut self, cx: &Context<'h>, spot: &Spot<'h>) -> usize {
        let (program, file) =
            (std::ptr::from_ref(spot.template.program), std::ptr::from_ref(spot.template.file));
        match self.site_numbers.entry((program.addr(), file.addr(), spot.span)) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => {
                let site = spot.site();
                cx.heap.note(site.source_line.len());
                self.sites.push(site);
                *new.insert(self.sites.len() - 1)
            }
        }
    }

    /// Records a read. Returns the facts to show instead of the job's, if this place is to see others.
    fn read(&mut self, cx: &Context<'h>, place: Place<'_, 'h>, fact: Fact) -> Result<Option<&'h Facts<'h>>> {
        let spots = std::iter::once(&place.spot).chain(place.callers());
        let chain: Vec<usize> = spots.map(|spot| self.site_number(cx, spot)).collect();
        let site = &self.sites[chain[0]];
        let shown = self.experiment.filter(|_| self.chosen.contains(site));
        let key = (fact, chain);
        if !self.seen.contains(&key) {
            let asked = match &key.0 {
                Fact::ApiHas(api) => api.len(),
                Fact::Lookup(query) => {
                    query.api_version.len() + query.kind.len() + query.namespace.len() + query.name.len()
                }
                _ => 0,
            };
            cx.heap.charge(2 * (size_of::<FactRead>() + asked + key.1.len() * size_of::<Site>()))?;
            let callers = key.1[1..].iter().map(|&number| self.sites[number].clone()).collect();
            self.facts.push(FactRead {
                fact: key.0.clone(),
                site: site.clone(),
                callers,
                output: self.output.clone(),
            });
            self.seen.insert(key);
        }
        Ok(shown.map(|experiment| &experiment.facts))
    }

    /// Reads whether the list of APIs `apis` has `api`, and returns the list to ask.
    fn read_api(
        &mut self,
        cx: &Context<'h>,
        place: Place<'_, 'h>,
        apis: Value<'h>,
        api: Str<'h>,
    ) -> Result<Value<'h>> {
        match self.read(cx, place, Fact::ApiHas(String::from_utf8_lossy(api).into()))? {
            Some(facts) => {
                let other = self.other_apis.map_or_else(|| capabilities::api_versions(cx, facts), Ok)?;
                Ok(*self.other_apis.insert(other))
            }
            None => Ok(apis),
        }
    }

    /// Reads `value` if it is itself a fact, and returns the other one that this place is to see.
    fn read_itself(
        &mut self,
        cx: &Context<'h>,
        place: Place<'_, 'h>,
        value: Value<'h>,
    ) -> Result<Option<Value<'h>>> {
        match value {
            _ if is_api_list(value) => {
                self.read(cx, place, Fact::ApiList)?.map(|facts| capabilities::api_versions(cx, facts))
            }
            Value::Struct(record) if capabilities::is_kube_version(cx, record) => {
                let facts = self.read(cx, place, Fact::KubeVersion)?;
                facts.map(|facts| capabilities::kube_version(cx, record.ty(), facts).map(Value::Struct))
            }
            Value::Struct(record) if capabilities::is_build_info(cx, record) => {
                cx.note(|effects| effects.uses_minor = true);
                None
            }
            Value::Map(map) if release::is_release(map) => self
                .read(cx, place, Fact::Upgrade)?
                .map(|facts| release::with_history(map, facts).map(Value::Map)),
            _ => None,
        }
        .transpose()
    }

    /// Reads all that `value` holds: its values, and its facts too unless it is only copied. Returns
    /// a copy with other facts in it, if this place is to see them.
    fn read_within(
        &mut self,
        cx: &Context<'h>,
        walk: &mut Walk<'_, 'h>,
        value: Value<'h>,
    ) -> Result<Option<Value<'h>>> {
        self.values
            .read_whole(value, if walk.reads_facts { Certainty::Certain } else { Certainty::Possible });
        let identity = match value {
            Value::Map(map) => {
                if map.is_unread() {
                    return Ok(None);
                }
                if !walk.reads_facts {
                    note_if_release(cx, map);
                }
                (map.identity(), 0)
            }
            Value::List(list) => (list.cells().as_ptr().addr(), list.len()),
            Value::Struct(record) => (record.identity(), 0),
            _ => return Ok(None),
        };
        if let Some(&other) = walk.visited.get(&identity) {
            return Ok(other);
        }
        walk.visited.insert(identity, None);
        let mut other = if walk.reads_facts { self.read_itself(cx, walk.place, value)? } else { None };
        if other.is_none() {
            other = cx.with_stack(|| self.read_parts(cx, walk, value))?;
        }
        walk.visited.insert(identity, other);
        Ok(other)
    }

    fn read_parts(
        &mut self,
        cx: &Context<'h>,
        walk: &mut Walk<'_, 'h>,
        value: Value<'h>,
    ) -> Result<Option<Value<'h>>> {
        let mut parts: Vec<Value<'h>> = match value {
            Value::Map(map) => map.iter().map(|entry| entry.1).collect(),
            Value::List(list) if !is_api_list(value) => list.iter().collect(),
            Value::Struct(record) => record.values().to_vec(),
            _ => Vec::new(),
        };
        let mut has_changed = false;
        for part in &mut parts {
            if let Some(other) = self.read_within(cx, walk, *part)? {
                (*part, has_changed) = (other, true);
            }
        }
        Ok(match value {
            Value::Map(map) if has_changed => {
                let mut parts = parts.into_iter();
                Some(Value::Map(map.map_values(|old| Ok(parts.next().unwrap_or(old)))?))
            }
            Value::List(list) if has_changed => Some(Value::List(cx.heap.list(list.ty(), parts)?)),
            Value::Struct(record) if has_changed => Some(Value::Struct(cx.heap.record(record.ty(), &parts)?)),
            _ => None,
        })
    }

    fn read_all(
        &mut self,
        cx: &Context<'h>,
        place: Place<'_, 'h>,
        values: &mut [Value<'h>],
        reads_facts: bool,
    ) -> Result<()> {
        let mut walk = Walk { place, reads_facts, visited: HashMap::default() };
        for value in values {
            *value = self.read_within(cx, &mut walk, *value)?.unwrap_or(*value);
        }
        Ok(())
    }

    /// Reads what `keys` lead to from `start`, and returns it if it is another than `found`.
    fn follow(
        &mut self,
        cx: &Context<'h>,
        place: Place<'_, 'h>,
        mut at: Value<'h>,
        keys: &[Value<'h>],
        found: Value<'h>,
    ) -> Result<Value<'h>> {
        let mut is_other = false;
        for &key in keys {
            if let Some(other) = self.read_itself_if(is_api_list(at), cx, place, at)? {
                (at, is_other) = (other, true);
            }
            at = match (at, key) {
                (Value::Map(map), Value::Str(key)) => {
                    is_other |= release::is_history(map, key);
                    self.field(cx, place, at, key, map.get(key).unwrap_or(Value::Nil))?
                }
                (Value::List(list), _) => {
                    key.as_integer().and_then(|index| list.get(index.try_into().ok()?)).unwrap_or(Value::Nil)
                }
                _ => return Ok(found),
            };
        }
        Ok(if is_other { at } else { found })
    }

    fn read_itself_if(
        &mut self,
        condition: bool,
        cx: &Context<'h>,
        place: Place<'_, 'h>,
        value: Value<'h>,
    ) -> Result<Option<Value<'h>>> {
        if condition { self.read_itself(cx, place, value) } else { Ok(None) }
    }
}

/// One walk over values that may share parts, or hold themselves.
struct Walk<'a, 'h> {
    place: Place<'a, 'h>,
    reads_facts: bool,
    visited: HashMap<(usize, usize), Option<Value<'h>>>,
}

/// `map` is about to be changed or mixed with others. If it is `.Release`, it may not be known as that afterwards.
fn note_if_release(cx: &Context<'_>, map: Map<'_>) {
    if release::is_release(map) {
        cx.note(|effects| effects.uses_history = true);
    }
}

fn is_api_list(value: Value<'_>) -> bool {
    matches!(value, Value::List(list) if list.ty() == ListType::VersionSet)
}

impl<'h> Observer<'h> for Tracer<'h> {
    fn chart_values(&mut self, values: Map<'h>, path: &[&'h str]) {
        if self.reads_values {
            self.values.add_root(values, path);
        }
    }

    fn begin_output(&mut self, path: &'h Text) {
        self.output = path.clone();
        self.seen.clear();
    }

    fn end_output(&mut self, recalled: &[FactRead], effects: Effects) {
        self.facts.extend_from_slice(recalled);
        let start = self.parts.last().map_or(0, |part| part.facts.end);
        self.parts.push(Part { facts: start..self.facts.len(), effects });
    }

    fn field(
        &mut self,
        cx: &Context<'h>,
        place: Place<'_, 'h>,
        receiver: Value<'h>,
        name: Str<'h>,
        value: Value<'h>,
    ) -> Result<Value<'h>> {
        let is_fact = match receiver {
            Value::Map(map) => {
                self.values.read_key(cx.heap, map, name, value);
                release::is_history(map, name)
            }
            _ => true,
        };
        Ok(match self.read_itself_if(is_fact, cx, place, receiver)? {
            Some(Value::Map(other)) => other.get(name).unwrap_or(value),
            Some(Value::Struct(other)) => objects::field(cx, other, name)?.unwrap_or(value),
            _ => value,
        })
    }

    fn method(
        &mut self,
        cx: &Context<'h>,
        place: Place<'_, 'h>,
        name: &[u8],
        values: &mut [Value<'h>],
    ) -> Result<()> {
        match (name, &mut *values) {
            (b"Has", [apis, Value::Str(api)]) => *apis = self.read_api(cx, place, *apis, api)?,
            (b"Copy" | b"AsMap", _) => {}
            (b"Table" | b"PathValue", [Value::Map(map), Value::Str(path)]) => {
                let keys: Vec<_> = path.split(|&byte| byte == b'.').map(Value::Str).collect();
                self.follow(cx, place, Value::Map(*map), &keys, Value::Nil)?;
            }
            (_, [Value::Map(map), ..]) if map.ty() == crate::heap::MapType::Files => {}
            _ => self.read_all(cx, place, values, true)?,
        }
        Ok(())
    }

    fn function(
        &mut self,
        cx: &Context<'h>,
        place: Place<'_, 'h>,
        name: impl FnOnce() -> Str<'h>,
        values: &mut [Value<'h>],
        run: impl FnOnce(&Context<'h>, &[Value<'h>]) -> Result<Value<'h>>,
    ) -> Result<Value<'h>> {
        if !values.iter().any(|value| matches!(value, Value::Map(_) | Value::List(_) | Value::Struct(_))) {
            return run(cx, values);
        }
        match (Use::of(name()), &mut *values) {
            (Use::Changes, values) => {
                values
                    .iter()
                    .take(1)
                    .filter_map(|first| first.as_map())
                    .for_each(|map| note_if_release(cx, map));
                values.iter().for_each(|&value| self.test(value));
            }
            (Use::Carries, values) => values.iter().for_each(|&value| self.test(value)),
            (Use::Copies, values) => self.read_all(cx, place, values, false)?,
            (Use::Searches, [Value::Str(api), apis]) if is_api_list(*apis) => {
                *apis = self.read_api(cx, place, *apis, api)?;
            }
            (Use::Indexes, [start, keys @ ..]) => {
                let (start, keys) = (*start, keys.to_vec());
                return self.follow(cx, place, start, &keys, run(cx, values)?);
            }
            (Use::Digs, [keys @ .., _, start]) => {
                let (start, keys) = (*start, keys.to_vec());
                return self.follow(cx, place, start, &keys, run(cx, values)?);
            }
            (Use::Probes, [Value::Map(map), Value::Str(key)]) => {
                self.values.read_key(cx.heap, *map, key, map.get(key).unwrap_or(Value::Nil));
            }
            (Use::Rearranges, values) => {
                for value in values {
                    *value = self.range(cx, place, *value)?;
                }
            }
            (_, values) => self.read_all(cx, place, values, true)?,
        }
        run(cx, values)
    }

    fn test(&mut self, value: Value<'h>) {
        // Where a map has entries, its truth hangs on none of them in particular.
        if let Value::Map(map) = value
            && map.is_empty()
        {
            self.values.read_whole(value, Certainty::Certain);
        }
    }

    fn statement(&mut self, _template: Template<'h>, _node: usize) {
        self.values.forget_zero();
    }

    fn branch(&mut self, template: Template<'h>, node: usize, is_taken: bool) {
        if !is_taken && self.values.has_read_zero() {
            let program = template.program;
            let first =
                program.nodes.get(program.pipeline_end(node + 1)).filter(|first| first.op == Op::Text);
            self.values.skip_text(first.map_or(&[], |first| first.span.of(&program.source)));
        }
    }

    fn print(&mut self, cx: &Context<'h>, place: Place<'_, 'h>, value: Value<'h>) -> Result<Value<'h>> {
        let mut values = [value];
        self.read_all(cx, place, &mut values, true)?;
        Ok(values[0])
    }

    fn range(&mut self, cx: &Context<'h>, place: Place<'_, 'h>, subject: Value<'h>) -> Result<Value<'h>> {
        self.values.read_members(cx.heap, subject);
        let is_opened = !matches!(subject, Value::Struct(_));
        Ok(self.read_itself_if(is_opened, cx, place, subject)?.unwrap_or(subject))
    }

    fn lookup(
        &mut self,
        cx: &Context<'h>,
        place: Place<'_, 'h>,
        query: &Query,
        cluster: Option<&'h dyn Lookup>,
    ) -> Result<Option<&'h dyn Lookup>> {
        Ok(self.read(cx, place, Fact::Lookup(query.clone()))?.map_or(cluster, |facts| facts.lookup))
    }
}
