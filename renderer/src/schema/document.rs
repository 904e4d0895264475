//! Reads a schema, and refuses it where Helm's meta-schemas do.

use std::fmt;

use chartproof_gocompat::{Data, Map, Text, json, regexp, yaml};
use foldhash::HashSet;

use super::compare::{all_differ, number};
use super::format::is_uri_reference;
use super::keyword::{Draft, Language, Operand};
use super::unusable;
use crate::base::input::refusal;
use crate::{Error, ErrorKind, Limits, Location, Result};

const TYPES: [&str; 7] = ["string", "object", "boolean", "array", "number", "integer", "null"];

/// A schema file that is well formed.
#[derive(Clone)]
pub(super) struct Document {
    pub root: Data,
    pub language: Language,
    /// Whether it has a reference, or a schema with a URL of its own below the root.
    pub needs_links: bool,
    pub patterns: HashSet<Text>,
}

impl Document {
    /// `language_at` is asked about a `$schema` that names no draft.
    pub fn read(
        text: &[u8],
        file: &str,
        limits: &Limits,
        language_at: &mut dyn FnMut(&str) -> Result<Language>,
    ) -> Result<Document> {
        let root = parse(text, file, limits)?;
        let url = root.get("$schema").and_then(Data::as_str).unwrap_or(Draft::V2020.url());
        let language = Draft::named(url).map_or_else(|| language_at(url), |draft| Ok(Language::of(draft)))?;
        let mut check = Check::default();
        check.schema(&root, language.draft, true).map_err(|flaw| flaw.error(text, file, limits))?;
        Ok(Document { root, language, needs_links: check.needs_links, patterns: check.patterns })
    }
}

pub(super) fn parse(text: &[u8], file: &str, limits: &Limits) -> Result<Data> {
    let options = yaml::Options { integers: true, ..limits.yaml() };
    json::read_with(text, &options).map_err(|fault| refusal(ErrorKind::Chart, file, text, fault))
}

/// The patterns of a schema, if it is well formed.
pub(super) fn check(schema: &Data, draft: Draft) -> Result<HashSet<Text>, Flaw> {
    let mut check = Check::default();
    check.schema(schema, draft, true).map(|()| check.patterns)
}

/// Whether the schema has a URL of its own, and so may be of another draft than those around it.
pub(super) fn is_resource(schema: &Map, draft: Draft) -> bool {
    let id = schema.get(draft.id_keyword()).and_then(Data::as_str).unwrap_or_default();
    !(id.is_empty() || id.starts_with('#') || draft.is_old() && schema.contains_key("$ref"))
}

#[derive(Default)]
struct Check {
    needs_links: bool,
    patterns: HashSet<Text>,
    /// The URLs and anchors seen, each behind the URLs of the schemas around it.
    names: HashSet<String>,
    base: String,
}

/// A place where a schema is not well formed.
pub(super) struct Flaw {
    /// The keys from that place up to the root.
    keys: Vec<String>,
    wanted: &'static str,
}

impl Flaw {
    fn unless(is_fine: bool, wanted: &'static str) -> Result<(), Flaw> {
        if is_fine { Ok(()) } else { Err(Flaw { keys: Vec::new(), wanted }) }
    }

    fn under(mut self, key: impl ToString) -> Flaw {
        self.keys.push(key.to_string());
        self
    }

    fn error(self, text: &[u8], file: &str, limits: &Limits) -> Error {
        // JSON is nearly always YAML too, and that reader keeps positions.
        let root = yaml::Node::read(text, &limits.yaml()).ok();
        let node = root.as_ref().and_then(|root| {
            self.keys.iter().rev().try_fold(root, |node, key| {
                node.get(key).or_else(|| node.as_list()?.get(key.parse::<usize>().ok()?))
            })
        });
        let place =
            node.map_or(Location::file(file), |node| Location::position(file, node.line, node.column));
        unusable(self).at(place)
    }
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let keys: Vec<&str> = self.keys.iter().rev().map(String::as_str).collect();
        write!(f, "`/{}` must be {}", keys.join("/"), self.wanted)
    }
}

impl Check {
    fn schema(&mut self, schema: &Data, mut draft: Draft, is_root: bool) -> Result<(), Flaw> {
        let Data::Map(keywords) = schema else {
            return Flaw::unless(schema.as_bool().is_some() && draft > Draft::V4, "a schema");
        };
        let outer = self.base.len();
        // Every keyword of this part starts with `$`, but for draft 4's `id`.
        if draft == Draft::V4 || keywords.iter().next().is_some_and(|(first, _)| **first < *"%") {
            let declared = schema.get("$schema").and_then(Data::as_str).map(Draft::named);
            Flaw::unless(is_root || declared != Some(None), "a known draft")
                .map_err(|it| it.under("$schema"))?;
            draft = declared.flatten().filter(|&own| is_resource(keywords, own)).unwrap_or(draft);
            self.identity(keywords, draft, is_root)?;
        }
        for (keyword, value) in keywords.iter() {
            if let Some(operand) = draft.operand(keyword) {
                self.keyword(operand, value, draft).map_err(|flaw| flaw.under(keyword))?;
            }
        }
        for (flag, bound) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
            let is_alone = draft == Draft::V4 && keywords.contains_key(flag) && !keywords.contains_key(bound);
            Flaw::unless(!is_alone, "beside the bound that it makes exclusive")
                .map_err(|flaw| flaw.under(flag))?;
        }
        self.base.truncate(outer);
        Ok(())
    }

    /// Notes the schema's `$ref`, and checks that its URL and anchors name nothing else.
    fn identity(&mut self, keywords: &Map, draft: Draft, is_root: bool) -> Result<(), Flaw> {
        let text = |keyword| {
            keywords.get(keyword).filter(|_| draft.operand(keyword).is_some()).and_then(Data::as_str)
        };
        self.needs_links |= text("$ref").or(text("$dynamicRef")).or(text("$recursiveRef")).is_some();
        let id = text(draft.id_keyword()).filter(|_| !draft.is_old() || text("$ref").is_none());
        let (url, fragment) = id.map_or(("", ""), |id| id.split_once('#').unwrap_or((id, "")));
        let at_id = |flaw: Flaw| flaw.under(draft.id_keyword());
        Flaw::unless(fragment.is_empty() || draft.is_old(), "a URL with nothing after `#`").map_err(at_id)?;
        if !url.is_empty() {
            self.needs_links |= !is_root;
            self.base.push_str(url);
            self.base.push(' ');
            Flaw::unless(self.names.insert(self.base.clone()), "unlike that of any other schema")
                .map_err(at_id)?;
        }
        let old_anchor = Some(fragment).filter(|name| !name.is_empty() && !name.starts_with('/'));
        let dynamic = text("$dynamicAnchor").filter(|&name| Some(name) != text("$anchor"));
        for anchor in [old_anchor, text("$anchor"), dynamic].into_iter().flatten() {
            let is_new = self.names.insert(format!("{}#{anchor}", self.base));
            Flaw::unless(is_new, "the only schema with its anchor")?;
        }
        Ok(())
    }

    fn keyword(&mut self, operand: Operand, value: &Data, draft: Draft) -> Result<(), Flaw> {
        let is_type = |name: &Data| name.as_str().is_some_and(|name| TYPES.contains(&name));
        let is_fine = match (operand, value) {
            (Operand::SchemaOrList | Operand::SchemaList, Data::List(items)) if !items.is_empty() => {
                return items.iter().enumerate().try_for_each(|(index, item)| {
                    self.schema(item, draft, false).map_err(|flaw| flaw.under(index))
                });
            }
            (Operand::SchemaOrFlag | Operand::Flag, Data::Bool(_)) => true,
            (Operand::Schema | Operand::SchemaOrFlag | Operand::SchemaOrList, _) => {
                return self.schema(value, draft, false);
            }
            (
                Operand::SchemaMap
                | Operand::PatternMap
                | Operand::DependencyMap
                | Operand::NamesMap
                | Operand::FlagMap,
                Data::Map(entries),
            ) => {
                for (key, entry) in entries.iter() {
                    let inner = match (operand, entry) {
                        (Operand::NamesMap, _) | (Operand::DependencyMap, Data::List(_)) => Operand::Names,
                        (Operand::FlagMap, _) => Operand::Flag,
                        _ => Operand::Schema,
                    };
                    self.keyword(inner, entry, draft).map_err(|flaw| flaw.under(key))?;
                }
                operand != Operand::PatternMap || entries.iter().all(|(pattern, _)| self.pattern(pattern))
            }
            (Operand::Names, Data::List(names)) => {
                (draft > Draft::V4 || !names.is_empty())
                    && names.iter().all(|name| name.as_str().is_some())
                    && all_differ(names)
            }
            (Operand::Types, Data::List(names)) => {
                !names.is_empty() && names.iter().all(is_type) && all_differ(names)
            }
            (Operand::Types, name) => is_type(name),
            (Operand::Choices, Data::List(choices)) => {
                !draft.is_old() || !choices.is_empty() && all_differ(choices)
            }
            (Operand::Count, _) => number(value).is_some_and(|count| count >= 0.0 && count.fract() == 0.0),
            (Operand::Number, _) => number(value).is_some(),
            (Operand::PositiveNumber, _) => number(value).is_some_and(|number| number > 0.0),
            (Operand::Pattern, Data::Str(pattern)) => self.pattern(pattern),
            (Operand::Reference, Data::Str(url)) => draft == Draft::V4 || is_uri_reference(url),
            (Operand::Anchor, Data::Str(name)) => {
                let (first, later) = if draft == Draft::V2019 { ("", "-._:") } else { ("_", "-._") };
                name.starts_with(|c: char| c.is_ascii_alphabetic() || first.contains(c))
                    && name.chars().all(|c| c.is_ascii_alphanumeric() || later.contains(c))
            }
            (Operand::List, Data::List(_)) | (Operand::Text, Data::Str(_)) | (Operand::Anything, _) => true,
            _ => false,
        };
        Flaw::unless(is_fine, operand.description())
    }

    fn pattern(&mut self, pattern: &Text) -> bool {
        !self.patterns.insert(pattern.clone()) || regexp::translate(pattern).is_ok()
    }
}
