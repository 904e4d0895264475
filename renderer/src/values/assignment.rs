//! The grammar of `--set` and its kin.
//!
//! Errors give a position and never the text there: with `password=a,b`, the key `b` that lacks a
//! value is part of a secret.

use std::sync::Arc;

use chartproof_gocompat::{Data, Map, Step, json};

use super::path::{self, LAST_INDEX};
use crate::base::dialect::Dialect;
use crate::base::input::refusal;
use crate::base::names::path_text;
use crate::base::path_syntax::unescape_until;
use crate::chart::values_file::overlay;
use crate::{Error, ErrorKind, Limits, Result};

/// The most dots that Helm accepts in one key.
const MOST_DOTS: usize = 30;

/// What stands after the `=`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Syntax {
    Typed,
    String,
    Json,
    File,
    Literal,
}

impl Syntax {
    pub fn flag(self) -> &'static str {
        match self {
            Syntax::Typed => "--set",
            Syntax::String => "--set-string",
            Syntax::Json => "--set-json",
            Syntax::File => "--set-file",
            Syntax::Literal => "--set-literal",
        }
    }
}

/// What `--set` makes of a value. A number with a leading zero or a fraction stays text.
pub(super) fn typed(text: &str) -> Data {
    // Go folds the long s onto `s`.
    let is = |word: &str| text.len() <= 6 && text.replace('ſ', "s").eq_ignore_ascii_case(word);
    match text.parse() {
        Ok(number) if text == "0" || !text.starts_with('0') => Data::Int(number),
        _ if is("true") => true.into(),
        _ if is("false") => false.into(),
        _ if is("null") => Data::Null,
        _ => text.into(),
    }
}

/// The argument of one flag, being read from left to right.
pub(super) struct Assignments<'a> {
    pub syntax: Syntax,
    pub text: &'a str,
    pub dialect: &'a Dialect,
    pub limits: &'a Limits,
    /// Gives the contents of a file that `--set-file` names.
    pub read_file: &'a mut dyn FnMut(&str) -> Result<Data>,
}

/// One `path=value`.
struct Assignment {
    path: Vec<Step>,
    /// None where the text ends within the path, which Helm lets pass.
    value: Option<Data>,
    /// Whether the text ended before a value began. Helm then makes no new item in any list on the way.
    is_cut: bool,
}

impl<'a> Assignments<'a> {
    pub fn apply(mut self, values: &mut Map) -> Result<()> {
        let mut rest = self.text;
        if self.syntax == Syntax::Json && self.dialect.set_json_takes_object && rest.trim().starts_with('{') {
            let object = json::read_with(rest.trim().as_bytes(), &self.limits.yaml())
                .map_err(|fault| refusal(ErrorKind::Values, self.syntax.flag(), &[], fault))?;
            overlay(values, &object.as_map().cloned().unwrap_or_default());
            return Ok(());
        }
        while !rest.is_empty() {
            let start = rest;
            let (path, has_value) = self.path(&mut rest)?;
            path::check_size(&path, self.limits)?;
            let is_bare = rest.is_empty() && !matches!(self.syntax, Syntax::Json | Syntax::Literal);
            let is_cut = !has_value || is_bare && matches!(path.last(), Some(Step::Key(_)));
            let value = has_value.then(|| self.value(&mut rest)).transpose()?;
            Assignment { path, value, is_cut }
                .set_in_map(values, 0)
                .map_err(|why| self.error(start, &why))?;
        }
        Ok(())
    }

    /// Reads up to and including the `=`, and tells whether there was one.
    fn path(&self, rest: &mut &'a str) -> Result<(Vec<Step>, bool)> {
        let start = *rest;
        let key_stops: &[char] =
            if self.syntax == Syntax::Literal { &['=', '[', '.'] } else { &['=', '[', '.', ','] };
        let mut path = Vec::new();
        let mut dots = 0;
        loop {
            let (key, mut stop) = self.until(rest, key_stops);
            if stop == Some(',') || stop.is_none() && !key.is_empty() {
                let error = self.error(start, "a key has no `=` and value");
                let follows_value = start.len() < self.text.len();
                return Err(if follows_value {
                    error.with_hint("a comma in a value needs `\\`")
                } else {
                    error
                });
            }
            path.push(Step::Key(key.into()));
            dots += usize::from(stop == Some('.'));
            if dots > MOST_DOTS {
                return Err(self.error(start, &format!("a key has more than {MOST_DOTS} dots")));
            }
            while stop == Some('[') {
                let index = match self.until(rest, &[']']) {
                    (_, None) if self.dialect.set_ignores_open_index => return Ok((path, false)),
                    (_, None) => return Err(self.error(start, "a `[` is not closed")),
                    (digits, Some(_)) => digits.parse::<i64>().ok().and_then(|n| usize::try_from(n).ok()),
                };
                path.push(Step::Index(index.filter(|&index| index <= LAST_INDEX).ok_or_else(|| {
                    self.error(start, &format!("an index must be a number from 0 to {LAST_INDEX}"))
                })?));
                let stray;
                (stray, stop) = self.until(rest, &['=', '[', '.']);
                if !stray.is_empty() {
                    return Err(self.error(start, "a `.`, `[` or `=` must follow `]`"));
                }
            }
            if stop != Some('.') {
                return Ok((path, stop.is_some()));
            }
        }
    }

    /// Reads a value and the comma after it.
    fn value(&mut self, rest: &mut &'a str) -> Result<Data> {
        let start = *rest;
        match self.syntax {
            Syntax::Literal => Ok(std::mem::take(rest).into()),
            Syntax::Json => self.json(rest),
            _ if rest.is_empty() => Ok("".into()),
            _ if rest.starts_with('{') => {
                *rest = &rest[1..];
                let mut items = Vec::new();
                loop {
                    let (text, stop) = self.until(rest, &[',', '}']);
                    let stop = stop.ok_or_else(|| self.error(start, "a `{` is not closed"))?;
                    items.push(self.scalar(&text)?);
                    if stop == '}' {
                        *rest = rest.strip_prefix(',').unwrap_or(rest);
                        return Ok(items.into());
                    }
                }
            }
            _ => {
                let (text, _) = self.until(rest, &[',']);
                self.scalar(&text)
            }
        }
    }

    fn scalar(&mut self, text: &str) -> Result<Data> {
        match self.syntax {
            Syntax::Typed => Ok(typed(text)),
            Syntax::File => (self.read_file)(text),
            _ => Ok(text.into()),
        }
    }

    fn json(&self, rest: &mut &'a str) -> Result<Data> {
        *rest = rest.trim_start();
        let mut value = Data::Null;
        if !rest.is_empty() && !rest.starts_with(',') {
            let length;
            (value, length) = json::read_prefix(rest.as_bytes()).map_err(|fault| match fault.limit {
                Some(_) => refusal(ErrorKind::Values, self.syntax.flag(), &[], fault),
                None => self.error(rest, &format!("the value is not JSON: {}", fault.cause)),
            })?;
            *rest = rest[length..].trim_start();
        }
        *rest = rest.strip_prefix(',').unwrap_or(rest);
        Ok(value)
    }

    /// Reads up to and including the first of `stops`.
    fn until(&self, rest: &mut &'a str, stops: &[char]) -> (String, Option<char>) {
        let (text, after) = match self.syntax {
            Syntax::Literal => {
                let (text, after) = rest.split_at(rest.find(stops).unwrap_or(rest.len()));
                (text.to_owned(), after)
            }
            _ => unescape_until(rest, stops),
        };
        let mut after = after.chars();
        let stop = after.next();
        *rest = after.as_str();
        (text, stop)
    }

    fn error(&self, rest: &str, why: &str) -> Error {
        let character = self.text[..self.text.len() - rest.len()].chars().count() + 1;
        Error::new(ErrorKind::Values, format!("{why}, from character {character} on"))
    }
}

impl Assignment {
    /// Applies the path from its step `at`, which is a key. An empty key is never added.
    fn set_in_map(&self, map: &mut Map, at: usize) -> Result<(), String> {
        let Step::Key(key) = &self.path[at] else { return Ok(()) };
        let Some(next) = self.path.get(at + 1) else {
            if let Some(value) = self.value.clone().filter(|_| !key.is_empty()) {
                map.insert(key.clone(), value);
            }
            return Ok(());
        };
        let earlier = map.remove(key);
        let existed = earlier.is_some();
        let (value, is_worth_adding) = match next {
            Step::Index(_) => (self.list(earlier, at + 1)?, true),
            _ => {
                let mut inner = match earlier {
                    None => Map::new(),
                    Some(Data::Map(inner)) => inner,
                    Some(_) => return Err(self.conflict(at + 1, "map")),
                };
                self.set_in_map(&mut inner, at + 1)?;
                let is_empty = inner.is_empty();
                if is_empty && !self.is_cut {
                    return Err("a key is empty".into());
                }
                (inner.into(), !is_empty)
            }
        };
        if existed || is_worth_adding && !key.is_empty() {
            map.insert(key.clone(), value);
        }
        Ok(())
    }

    /// The `earlier` list with the path applied from its step `at`, which is an index.
    fn list(&self, earlier: Option<Data>, at: usize) -> Result<Data, String> {
        let mut items = match earlier {
            None => Vec::new(),
            Some(Data::List(items)) => Arc::unwrap_or_clone(items),
            Some(_) => return Err(self.conflict(at, "list")),
        };
        let Step::Index(index) = self.path[at] else { return Ok(items.into()) };
        let mut take = || items.get_mut(index).map(std::mem::take);
        let value = match self.path.get(at + 1) {
            None => self.value.clone(),
            Some(Step::Index(_)) => {
                let earlier = take().filter(|item| !item.is_null());
                let keeps = earlier.is_some() || !self.is_cut;
                Some(self.list(earlier, at + 1)?).filter(|_| keeps)
            }
            Some(_) => {
                // Within a list, a key replaces an item that is no map.
                let earlier = take();
                let keeps = earlier.is_some() || !self.is_cut;
                let mut inner = if let Some(Data::Map(inner)) = earlier { inner } else { Map::new() };
                self.set_in_map(&mut inner, at + 1)?;
                keeps.then(|| inner.into())
            }
        };
        if let Some(value) = value {
            *path::item(&mut items, index) = value;
        }
        Ok(items.into())
    }

    fn conflict(&self, steps: usize, wanted: &str) -> String {
        format!("`{}` is set already, and is not a {wanted}", path_text(&self.path[..steps]))
    }
}
