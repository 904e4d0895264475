//! The keywords that apply other schemas to the same value: references, combinations and conditions.

use chartproof_gocompat::Data;

use super::graph::{Resource, Target};
use super::walk::{At, Marks, Rule, Walk};
use super::{Arrangement, Breach, assertion, document};
use crate::Result;

impl<'a> Walk<'a> {
    pub(super) fn reference(&mut self, reference: &str, at: At<'_>, marks: &mut Marks) -> Result<bool> {
        let keyword = at.keyword;
        let resources = &self.graph.resources;
        let (schema, resource) = match resources[at.resource].links.get(reference) {
            Some(Target::Schema(schema, resource)) => (schema, *resource),
            Some(Target::Draft(draft)) => {
                self.meter.spend_on_all_of(at.value)?;
                return Ok(document::check(at.value, *draft).is_ok() || self.fail(at, Breach::NoSchema)?);
            }
            None => return Ok(true),
        };
        if keyword == "$ref" {
            return self.apply(schema, At { resource, ..at }, marks.as_mut());
        }
        // If its target is marked for it, a dynamic reference leads to the outermost schema with the same mark.
        let is_recursive = |schema: &Data| schema.get("$recursiveAnchor") == Some(&Data::Bool(true));
        let name = schema.get("$dynamicAnchor").and_then(Data::as_str);
        let name = name.filter(|name| reference.split_once('#').is_some_and(|(_, anchor)| anchor == *name));
        let marked = |outer: &'a Resource| match keyword {
            "$dynamicRef" => outer.dynamic_anchors.get(name?),
            _ => Some(&outer.root).filter(|root| is_recursive(root) && is_recursive(schema)),
        };
        self.meter.spend(self.open.len())?;
        let outermost =
            self.open.iter().find_map(|open| Some((marked(&resources[open.resource])?, open.resource)));
        let (schema, resource) = outermost.unwrap_or((schema, resource));
        self.apply(schema, At { resource, ..at }, marks.as_mut())
    }

    pub(super) fn logic(&mut self, rule: Rule<'a>, at: At<'_>, marks: &mut Marks) -> Result<bool> {
        let Rule { holds, beside } = rule;
        match (at.keyword, holds, at.value) {
            ("allOf", Data::List(schemas), _) => self.all(schemas.iter(), at, marks),
            ("anyOf" | "oneOf", Data::List(schemas), _) => self.alternatives(schemas, at, marks),
            ("not", ..) => Ok(!self.apply(holds, at.quietly(), None)? || self.fail(at, Breach::Forbidden)?),
            ("if", ..) => {
                let branch = if self.apply(holds, at.quietly(), marks.as_mut())? { "then" } else { "else" };
                self.all(beside.get(branch), at, marks)
            }
            (_, Data::Map(rules), Data::Map(map)) => {
                self.meter
                    .spend(rules.iter().map(|(_, rule)| rule.as_list().map_or(1, <[Data]>::len)).sum())?;
                let has_names =
                    assertion::unmet(rules, map).next().is_none() || self.fail_assertion(at, holds)?;
                let schemas =
                    rules.iter().filter(|(key, rule)| map.contains_key(key) && rule.as_list().is_none());
                Ok(self.all(schemas.map(|(_, schema)| schema), at, marks)? && has_names)
            }
            _ => Ok(true),
        }
    }

    fn alternatives(&mut self, schemas: &'a [Data], at: At<'_>, marks: &mut Marks) -> Result<bool> {
        let mut first_fit = None;
        for (position, schema) in schemas.iter().enumerate() {
            if !self.apply(schema, at.quietly(), marks.as_mut())? {
                continue;
            }
            match (at.keyword, first_fit) {
                ("oneOf", Some(first)) => return self.fail(at, Breach::TwoAlternatives(first, position)),
                // The others matter only for what they would look at.
                ("anyOf", _) if marks.is_none() => return Ok(true),
                _ => first_fit = Some(position),
            }
        }
        if first_fit.is_some() {
            return Ok(true);
        }
        let known = self.faults.len();
        if at.explains && self.arrangement == Arrangement::Tree {
            self.all(schemas, at, &mut None)?;
        }
        let reasons = self.faults.split_off(known);
        self.fail(at, Breach::NoAlternative(reasons))
    }

    fn all(
        &mut self,
        schemas: impl IntoIterator<Item = &'a Data>,
        at: At<'_>,
        marks: &mut Marks,
    ) -> Result<bool> {
        let mut is_valid = true;
        for schema in schemas {
            is_valid &= self.apply(schema, at, marks.as_mut())?;
            if !is_valid && !at.explains {
                break;
            }
        }
        Ok(is_valid)
    }
}
