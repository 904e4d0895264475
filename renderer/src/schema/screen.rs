//! Checks values against a schema as it stands, without compiling it. It has no opinion on the rarer
//! keywords, and gives no reasons.

use std::cmp::Ordering;

use chartproof_gocompat::{Data, Map, json};
use foldhash::HashSet;

use super::document::Document;
use super::format;
use super::keyword::Draft;
use crate::{Error, Limit, Limits, Result};

/// Deeper than this, the walk could outgrow the caller's stack.
const DEEPEST: usize = 100;
/// Visiting one schema takes about as long as this many steps of a template.
const STEPS_PER_SCHEMA: u64 = 10;

/// Ordered so that "and" is the least of two, and "or" the greatest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Verdict {
    Invalid,
    Unknown,
    Valid,
}

impl From<bool> for Verdict {
    fn from(is_valid: bool) -> Self {
        if is_valid { Verdict::Valid } else { Verdict::Invalid }
    }
}

pub(super) fn judge(document: &Document, values: &Data, limits: &Limits) -> Result<Verdict> {
    if !document.is_plain {
        return Ok(Verdict::Unknown);
    }
    let steps_left = limits.get(Limit::Steps) / STEPS_PER_SCHEMA;
    let mut screen = Screen { document, limits, steps_left, open: Vec::new() };
    let verdict = screen.schema(&document.root, values);
    limits.check_cancelled()?;
    if screen.steps_left == 0 {
        return Err(Error::limit(
            Limit::Steps,
            "checking the values against the schema takes too many steps",
        ));
    }
    Ok(verdict)
}

struct Screen<'a> {
    document: &'a Document,
    limits: &'a Limits,
    steps_left: u64,
    /// The schemas being applied, each with its value, by address.
    open: Vec<(*const Data, *const Data)>,
}

impl<'a> Screen<'a> {
    fn schema(&mut self, schema: &'a Data, value: &Data) -> Verdict {
        let Data::Map(keywords) = schema else { return (*schema == Data::Bool(true)).into() };
        self.steps_left =
            if self.limits.check_cancelled().is_ok() { self.steps_left.saturating_sub(1) } else { 0 };
        if self.steps_left == 0 || self.open.len() > DEEPEST {
            return Verdict::Unknown;
        }
        let here = (std::ptr::from_ref(schema), std::ptr::from_ref(value));
        if self.open.iter().rev().take_while(|open| open.1 == here.1).any(|open| open.0 == here.0) {
            return Verdict::Invalid;
        }
        self.open.push(here);
        let draft = self.document.draft;
        let is_only_reference = draft.is_old() && keywords.contains_key("$ref");
        let verdict = self.all(keywords.iter(), |screen, (keyword, rule)| {
            // Helm's validator forgets to drop `const` beside a `$ref`.
            let counts = draft.shape(keyword).is_some()
                && (!is_only_reference || matches!(&**keyword, "$ref" | "const"));
            if counts { screen.keyword(keyword, rule, keywords, value) } else { Verdict::Valid }
        });
        self.open.pop();
        verdict
    }

    fn all<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut each: impl FnMut(&mut Self, T) -> Verdict,
    ) -> Verdict {
        let mut verdict = Verdict::Valid;
        for item in items {
            verdict = verdict.min(each(self, item));
            if verdict == Verdict::Invalid {
                break;
            }
        }
        verdict
    }

    fn keyword(&mut self, keyword: &str, rule: &'a Data, beside: &'a Map, value: &Data) -> Verdict {
        let document = self.document;
        let count = |length: usize| {
            let (length, bound) = (length as f64, number(rule).unwrap_or_default());
            Verdict::from(if keyword.starts_with("min") { length >= bound } else { length <= bound })
        };
        match (keyword, rule, value) {
            (_, _, Data::RawStr(_)) => Verdict::Unknown,
            ("type", Data::List(names), _) => names.iter().any(|name| has_type(value, name)).into(),
            ("type", name, _) => has_type(value, name).into(),
            ("properties", Data::Map(schemas), Data::Map(map)) => {
                self.all(map.iter(), |screen, (key, value)| {
                    schemas.get(key).map_or(Verdict::Valid, |schema| screen.schema(schema, value))
                })
            }
            ("patternProperties", Data::Map(schemas), Data::Map(map)) => {
                let pairs = schemas.iter().flat_map(|rule| map.iter().map(move |entry| (rule, entry)));
                self.all(pairs, |screen, ((pattern, schema), (key, value))| {
                    match document.matches(pattern, key) {
                        Some(true) => screen.schema(schema, value),
                        Some(false) => Verdict::Valid,
                        None => Verdict::Unknown,
                    }
                })
            }
            ("additionalProperties", _, Data::Map(map)) => {
                let [named, patterns] =
                    ["properties", "patternProperties"].map(|key| beside.get(key).and_then(Data::as_map));
                let is_covered = |key: &str| {
                    named.is_some_and(|named| named.contains_key(key))
                        || patterns.is_some_and(|all| {
                            all.iter().any(|(one, _)| document.matches(one, key) != Some(false))
                        })
                };
                self.all(map.iter().filter(|(key, _)| !is_covered(key)), |screen, (_, value)| {
                    screen.schema(rule, value)
                })
            }
            ("required", Data::List(names), Data::Map(map)) => {
                names.iter().filter_map(Data::as_str).all(|name| map.contains_key(name)).into()
            }
            ("items", Data::Map(_) | Data::Bool(_), Data::List(items))
                if document.draft < Draft::V2020 || !beside.contains_key("prefixItems") =>
            {
                self.all(items.iter(), |screen, item| screen.schema(rule, item))
            }
            ("enum", Data::List(choices), _) => choices.iter().any(|choice| equal(choice, value)).into(),
            ("const", _, _) => equal(rule, value).into(),
            ("$ref", Data::Str(reference), _) => {
                document.targets.get(reference).map_or(Verdict::Unknown, |target| self.schema(target, value))
            }
            ("allOf", Data::List(schemas), _) => {
                self.all(schemas.iter(), |screen, one| screen.schema(one, value))
            }
            ("anyOf", Data::List(schemas), _) => {
                opposite(self.all(schemas.iter(), |screen, one| opposite(screen.schema(one, value))))
            }
            ("oneOf", Data::List(schemas), _) => {
                let mut passes =
                    schemas.iter().map(|one| self.schema(one, value)).filter(|&one| one != Verdict::Invalid);
                match (passes.next(), passes.next()) {
                    (Some(only), None) => only,
                    (None, _) | (Some(Verdict::Valid), Some(Verdict::Valid)) => Verdict::Invalid,
                    _ => Verdict::Unknown,
                }
            }
            ("not", _, _) => opposite(self.schema(rule, value)),
            ("if", _, _) => match self.schema(rule, value) {
                Verdict::Unknown => Verdict::Unknown,
                met => beside
                    .get(if met == Verdict::Valid { "then" } else { "else" })
                    .map_or(Verdict::Valid, |branch| self.schema(branch, value)),
            },
            ("minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum", _, _) => {
                within_bound(keyword, rule, beside, value).into()
            }
            ("minLength" | "maxLength", _, Data::Str(text)) => count(text.chars().count()),
            ("minItems" | "maxItems", _, Data::List(items)) => count(items.len()),
            ("minProperties" | "maxProperties", _, Data::Map(map)) => count(map.len()),
            ("uniqueItems", Data::Bool(true), Data::List(items)) => all_differ(items).into(),
            ("pattern", Data::Str(pattern), Data::Str(text)) => {
                document.matches(pattern, text).map_or(Verdict::Unknown, Verdict::from)
            }
            ("format", Data::Str(name), Data::Str(text)) if document.draft.is_old() => format::ALL
                .iter()
                .find(|format| *format.0 == **name)
                .is_none_or(|format| format.1(text))
                .into(),
            ("items" | "prefixItems" | "contains" | "unevaluatedItems", _, Data::List(_))
            | ("dependencies" | "dependentRequired" | "dependentSchemas", _, Data::Map(_))
            | ("propertyNames" | "unevaluatedProperties", _, Data::Map(_))
            | ("multipleOf", _, Data::Int(_) | Data::Float(_)) => Verdict::Unknown,
            _ => Verdict::Valid,
        }
    }
}

fn opposite(verdict: Verdict) -> Verdict {
    if verdict == Verdict::Unknown { verdict } else { (verdict == Verdict::Invalid).into() }
}

fn has_type(value: &Data, name: &Data) -> bool {
    match (name.as_str().unwrap_or_default(), value) {
        ("integer", Data::Float(number)) => number.fract() == 0.0,
        ("integer" | "number", Data::Int(_))
        | ("number", Data::Float(_))
        | ("string", Data::Str(_))
        | ("object", Data::Map(_))
        | ("array", Data::List(_))
        | ("boolean", Data::Bool(_))
        | ("null", Data::Null) => true,
        _ => false,
    }
}

fn within_bound(keyword: &str, bound: &Data, beside: &Map, value: &Data) -> bool {
    let Some(order) = compare(value, bound) else { return true };
    // Draft 4 makes a bound exclusive by a flag beside it.
    let admits_equal = |flag| order.is_eq() && beside.get(flag) != Some(&Data::Bool(true));
    match keyword {
        "minimum" => order.is_gt() || admits_equal("exclusiveMinimum"),
        "maximum" => order.is_lt() || admits_equal("exclusiveMaximum"),
        "exclusiveMinimum" => order.is_gt(),
        _ => order.is_lt(),
    }
}

pub(super) fn number(value: &Data) -> Option<f64> {
    match *value {
        Data::Int(number) => Some(number as f64),
        Data::Float(number) => Some(number),
        _ => None,
    }
}

/// None unless both are numbers.
fn compare(a: &Data, b: &Data) -> Option<Ordering> {
    match (a, b) {
        (Data::Int(a), Data::Int(b)) => Some(a.cmp(b)),
        _ => number(a)?.partial_cmp(&number(b)?),
    }
}

/// Equality in which `1` is `1.0`.
fn equal(a: &Data, b: &Data) -> bool {
    match (a, b) {
        (Data::List(a), Data::List(b)) => {
            a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| equal(a, b))
        }
        (Data::Map(a), Data::Map(b)) => {
            a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| a.0 == b.0 && equal(a.1, b.1))
        }
        _ => compare(a, b).map_or_else(|| a == b, Ordering::is_eq),
    }
}

pub(super) fn all_differ(items: &[Data]) -> bool {
    if items.len() <= 16 {
        return items
            .iter()
            .enumerate()
            .all(|(index, item)| !items[..index].iter().any(|earlier| equal(earlier, item)));
    }
    items.iter().map(json::write).collect::<HashSet<_>>().len() == items.len()
}
