//! The keywords that apply other schemas to a map's entries or a list's items.

use chartproof_gocompat::{Data, Map, Step, Text};

use super::Breach;
use super::compare::number;
use super::keyword::Draft;
use super::walk::{At, Marks, Rule, Walk};
use crate::Result;

impl<'a> Walk<'a> {
    pub(super) fn children(&mut self, rule: Rule<'a>, at: At<'_>, marks: &mut Marks) -> Result<bool> {
        match (at.keyword, at.value) {
            ("contains", Data::List(items)) => self.contains(rule, items, at, marks),
            ("items" | "prefixItems" | "additionalItems" | "unevaluatedItems", Data::List(items)) => {
                self.items(rule, items, at, marks)
            }
            ("contains" | "items" | "prefixItems" | "additionalItems", _) => Ok(true),
            (_, Data::Map(map)) => self.entries(rule, map, at, marks),
            _ => Ok(true),
        }
    }

    fn entries(&mut self, rule: Rule<'a>, map: &Map, at: At<'_>, marks: &mut Marks) -> Result<bool> {
        let Rule { holds, beside } = rule;
        let keyword = at.keyword;
        self.meter.spend(map.len())?;
        let mut is_valid = true;
        for (index, (key, value)) in map.iter().enumerate() {
            let mut schemas = Vec::new();
            let only = match keyword {
                "properties" => holds.get(key),
                "patternProperties" => {
                    schemas = self.matching(Some(holds), key)?;
                    None
                }
                "additionalProperties" => {
                    let is_named = beside.get("properties").is_some_and(|named| named.get(key).is_some());
                    let is_left =
                        !is_named && self.matching(beside.get("patternProperties"), key)?.is_empty();
                    is_left.then_some(holds)
                }
                "unevaluatedProperties" => (!is_marked(marks, index)).then_some(holds),
                _ => {
                    let name = Data::Str(key.clone());
                    is_valid &= self.apply(holds, At { value: &name, ..at.quietly() }, None)?
                        || self.fail(at, Breach::Name(key.clone()))?;
                    None
                }
            };
            for schema in only.into_iter().chain(schemas) {
                mark(marks, index);
                is_valid &= match schema {
                    Data::Bool(false) => self.fail(at, Breach::Property(key.clone()))?,
                    _ => self.descend(schema, || Step::Key(key.clone()), At { value, ..at })?,
                };
            }
            if !is_valid && !at.explains {
                break;
            }
        }
        Ok(is_valid)
    }

    /// The schemas of `patternProperties` whose patterns match a key.
    fn matching(&mut self, schemas: Option<&'a Data>, key: &Text) -> Result<Vec<&'a Data>> {
        let mut found = Vec::new();
        for (pattern, schema) in schemas.and_then(Data::as_map).into_iter().flat_map(Map::iter) {
            found.extend(self.matches(pattern, key)?.then_some(schema));
        }
        Ok(found)
    }

    fn items(&mut self, rule: Rule<'a>, items: &[Data], at: At<'_>, marks: &mut Marks) -> Result<bool> {
        let Rule { holds, beside } = rule;
        let keyword = at.keyword;
        let listed = |other| beside.get(other).and_then(Data::as_list).map(<[Data]>::len);
        let first = match keyword {
            "additionalItems" => listed("items").unwrap_or(usize::MAX),
            "items" if self.language(at).draft == Draft::V2020 => listed("prefixItems").unwrap_or(0),
            _ => 0,
        };
        let mut is_valid = true;
        for (index, value) in items.iter().enumerate().skip(first) {
            let schema = match holds {
                _ if keyword == "unevaluatedItems" && is_marked(marks, index) => continue,
                Data::Bool(false) => {
                    return self.fail(at, Breach::Items);
                }
                Data::List(schemas) if index >= schemas.len() => break,
                Data::List(schemas) => &schemas[index],
                _ => holds,
            };
            mark(marks, index);
            is_valid &= self.descend(schema, || Step::Index(index), At { value, ..at })?;
            if !is_valid && !at.explains {
                break;
            }
        }
        Ok(is_valid)
    }

    fn contains(&mut self, rule: Rule<'a>, items: &[Data], at: At<'_>, marks: &mut Marks) -> Result<bool> {
        let language = self.language(at);
        let mut count = 0.0;
        for (index, value) in items.iter().enumerate() {
            if self.apply(rule.holds, At { value, ..at.quietly() }, None)? {
                count += 1.0;
                if language.draft == Draft::V2020 {
                    mark(marks, index);
                }
            }
        }
        let has_bounds = !language.draft.is_old() && language.has_assertions;
        let bound = |keyword| rule.beside.get(keyword).filter(|_| has_bounds).and_then(number);
        let (keyword, breach) = match (bound("minContains"), bound("maxContains")) {
            (least, _) if count < least.unwrap_or(1.0) => {
                (least.map_or("contains", |_| "minContains"), Breach::TooFewContained)
            }
            (_, Some(most)) if count > most => ("maxContains", Breach::TooManyContained),
            _ => return Ok(true),
        };
        self.fail(At { keyword, ..at }, breach)
    }

    fn descend(&mut self, schema: &'a Data, step: impl FnOnce() -> Step, at: At<'_>) -> Result<bool> {
        let depth = self.path.len();
        self.path.extend(at.explains.then(step));
        let is_valid = self.apply(schema, at, None)?;
        self.path.truncate(depth);
        Ok(is_valid)
    }
}

fn mark(marks: &mut Marks, index: usize) {
    if let Some(marks) = marks {
        marks[index] = true;
    }
}

fn is_marked(marks: &Marks, index: usize) -> bool {
    marks.as_ref().is_some_and(|marks| marks[index])
}
