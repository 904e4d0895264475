//! Reading typed fields from a YAML tree, with errors that give the line.

use chartproof_gocompat::Data;
use chartproof_gocompat::yaml::Node;

use crate::{Error, Location, Result};

/// A value of the file, with what errors call it.
#[derive(Clone, Copy)]
pub(super) struct Field<'a> {
    pub file: &'a str,
    pub key: &'a str,
    pub node: &'a Node,
}

impl<'a> Field<'a> {
    pub fn location(self) -> Location {
        match self.node.line {
            0 => Location::file(self.file),
            line => Location::position(self.file, line, self.node.column),
        }
    }

    pub fn error(self, message: impl Into<String>) -> Error {
        Error::input(message).at(self.location())
    }

    /// Gives this field's place to an error about its value.
    pub fn blame<T>(self, result: Result<T>) -> Result<T> {
        result.map_err(|error| error.at(self.location()))
    }

    fn expected(self, what: &str) -> Error {
        self.error(format!("`{}` must be {what}", self.key))
    }

    /// The scalar as it is written, so that an unquoted `1.30` keeps its zero.
    pub fn text(self) -> Result<&'a str> {
        // JSON's numbers are not kept as written.
        if self.node.line == 0 && matches!(self.node.to_data(true), Data::Float(_)) {
            return Err(self.expected("a string, since as a number 1.30 is 1.3"));
        }
        self.node.text().filter(|_| !self.node.is_null()).ok_or_else(|| self.expected("text"))
    }

    pub fn string(self) -> Result<String> {
        self.text().map(str::to_owned)
    }

    pub fn switch(self) -> Result<bool> {
        self.node.to_data(true).as_bool().ok_or_else(|| self.expected("true or false"))
    }

    /// The items of a list. Nothing at all is an empty list.
    pub fn list(self) -> Result<Vec<Field<'a>>> {
        let items = if self.node.is_null() { Some(&[][..]) } else { self.node.as_list() };
        Ok(items.ok_or_else(|| self.expected("a list"))?.iter().map(|node| Field { node, ..self }).collect())
    }

    /// The items of a list, or the one value that stands in its place.
    pub fn one_or_more(self) -> Vec<Field<'a>> {
        self.list().unwrap_or_else(|_| vec![self])
    }

    /// The entries of a map, each named by its key. Nothing at all is an empty map.
    pub fn entries(self) -> Result<Vec<Field<'a>>> {
        let entries = if self.node.is_null() { Some(&[][..]) } else { self.node.as_map() };
        let entries = entries.ok_or_else(|| self.expected("a map"))?.iter();
        Ok(entries.map(|(key, node)| Field { key: key.text().unwrap_or_default(), node, ..self }).collect())
    }

    /// A map that may have only the `known` keys.
    pub fn record(self, known: &[&str]) -> Result<Record<'a>> {
        for (node, _) in self.node.as_map().unwrap_or_default() {
            let key = node.text().unwrap_or_default();
            if !known.contains(&key) {
                let distance =
                    |name: &&&str| strsim::damerau_levenshtein(&name.to_lowercase(), &key.to_lowercase());
                let nearest = known.iter().min_by_key(distance).unwrap_or(&"");
                let hint = format!("the nearest known key is `{nearest}`; all are {}", known.join(", "));
                return Err(Field { node, ..self }.error(format!("unknown key `{key}`")).with_hint(hint));
            }
        }
        Ok(Record { whole: self, fields: self.entries()? })
    }
}

/// A map whose keys were checked.
#[derive(Clone)]
pub(super) struct Record<'a> {
    pub whole: Field<'a>,
    pub fields: Vec<Field<'a>>,
}

impl<'a> Record<'a> {
    /// This record, with the keys that it lacks taken from `defaults`.
    pub fn over(mut self, defaults: &Record<'a>) -> Self {
        self.fields.extend(&defaults.fields);
        self
    }

    /// A null counts as absent, and so takes back a default.
    pub fn get(&self, key: &str) -> Option<Field<'a>> {
        self.fields.iter().find(|field| field.key == key).filter(|field| !field.node.is_null()).copied()
    }

    pub fn require(&self, key: &str) -> Result<Field<'a>> {
        self.get(key).ok_or_else(|| self.whole.error(format!("`{key}` is missing")))
    }

    pub fn string(&self, key: &str) -> Result<Option<String>> {
        self.get(key).map(Field::string).transpose()
    }

    pub fn switch(&self, key: &str) -> Result<bool> {
        self.get(key).map_or(Ok(false), Field::switch)
    }

    /// Each item of a key that takes one value or a list.
    pub fn each<T>(&self, key: &str, read: impl FnMut(Field<'a>) -> Result<T>) -> Result<Vec<T>> {
        self.get(key).map(Field::one_or_more).unwrap_or_default().into_iter().map(read).collect()
    }
}
