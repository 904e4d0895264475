//! Finds the places at which templates decide something by a value that only stands in for an unknown one.

use foldhash::HashSet;
use memchr::memmem;

use super::{Observer, Place, Spot, Template};
use crate::Site;
use crate::context::Context;
use crate::error::Result;
use crate::heap::{Str, Value};

/// These ask for the type of a value or for the keys of a map, which a stand-in has in common with the real one.
const TYPE_TESTS: [&[u8]; 4] = [b"kindIs", b"typeIs", b"typeIsLike", b"hasKey"];
const TRUTH_TESTS: [&[u8]; 4] = [b"not", b"empty", b"all", b"any"];
/// How many items these give depends on what they are given.
const COUNTERS: [&[u8]; 8] =
    [b"until", b"untilStep", b"seq", b"split", b"splitn", b"splitList", b"regexSplit", b"regexFindAll"];

/// A shorter result is too common to be known again by its text.
const SHORTEST_FOLLOWED: usize = 4;

pub struct Decisions<'h> {
    /// The stand-ins as they print, and all that functions have made of them so far.
    unknown: HashSet<Vec<u8>>,
    stand_ins: &'h [String],
    statement: Option<Spot<'h>>,
    pub sites: Vec<Site>,
}

impl<'h> Decisions<'h> {
    pub fn new(stand_ins: &'h [String]) -> Self {
        let unknown = stand_ins.iter().map(|text| text.as_bytes().to_vec()).collect();
        Decisions { unknown, stand_ins, statement: None, sites: Vec::new() }
    }

    fn is_unknown(&self, value: Value<'_>) -> bool {
        printed(value).is_some_and(|text| self.unknown.contains(&text))
    }

    /// Whether some part of it is unknown. Such a text is still known not to be empty.
    fn holds_unknown(&self, value: Value<'_>) -> bool {
        match value {
            _ if self.is_unknown(value) => true,
            Value::Str(text) => self.stand_ins.iter().any(|it| memmem::find(text, it.as_bytes()).is_some()),
            Value::List(list) => list.iter().any(|item| self.is_unknown(item)),
            _ => false,
        }
    }

    fn record(&mut self, spot: Spot<'h>) {
        let site = spot.site();
        if !self.sites.contains(&site) {
            self.sites.push(site);
        }
    }

    /// Whether a call that is given something unknown settles what cannot be settled yet.
    fn decides(&mut self, name: &[u8], arguments: &[Value<'h>], result: Value<'h>) -> bool {
        let is_given_one_whole = arguments.iter().any(|&argument| self.is_unknown(argument));
        if let Value::Bool(_) = result {
            // Charts ask whether a value is a template before they hand it to `tpl`.
            let looks_for_template = arguments.iter().any(|it| it.as_str() == Some(b"{{"));
            let is_about_text = !TYPE_TESTS.contains(&name) && !looks_for_template;
            return is_about_text && (is_given_one_whole || !TRUTH_TESTS.contains(&name));
        }
        if !is_given_one_whole {
            return false;
        }
        if COUNTERS.contains(&name) {
            return true;
        }
        let Some(text) = printed(result) else { return false };
        let is_handed_on = arguments.iter().any(|&argument| printed(argument).as_ref() == Some(&text));
        if is_handed_on || self.holds_unknown(result) {
            return false;
        }
        // Such as the 0 that `int` makes of a text.
        let is_lost = text.len() < SHORTEST_FOLLOWED;
        if !is_lost {
            self.unknown.insert(text);
        }
        is_lost
    }
}

/// A string or a number as text.
fn printed(value: Value<'_>) -> Option<Vec<u8>> {
    match value {
        Value::Str(text) => Some(text.to_vec()),
        Value::Int(number) | Value::Int64(number) => Some(number.to_string().into_bytes()),
        Value::Float(number) => Some(number.to_string().into_bytes()),
        _ => None,
    }
}

impl<'h> Observer<'h> for Decisions<'h> {
    fn statement(&mut self, template: Template<'h>, node: usize) {
        self.statement = Some(Spot { template, span: template.program.nodes[node].span });
    }

    fn test(&mut self, value: Value<'h>) {
        if let Some(statement) = self.statement
            && self.is_unknown(value)
        {
            self.record(statement);
        }
    }

    fn function(
        &mut self,
        cx: &Context<'h>,
        place: Place<'_, 'h>,
        name: impl FnOnce() -> Str<'h>,
        values: &mut [Value<'h>],
        run: impl FnOnce(&Context<'h>, &[Value<'h>]) -> Result<Value<'h>>,
    ) -> Result<Value<'h>> {
        let result = run(cx, values)?;
        if values.iter().any(|&value| self.holds_unknown(value)) && self.decides(name(), values, result) {
            self.record(place.spot);
        }
        Ok(result)
    }
}
