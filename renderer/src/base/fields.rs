//! Reading typed fields from a YAML tree, with errors that give the line.

use std::sync::LazyLock;

use chartproof_gocompat::yaml::{Node, v3};
use chartproof_gocompat::{Data, spelling};

use crate::{Error, Location, Result};

/// YAML with the place of each value: a [`Node`] as Helm reads it, or a [`v3::Value`] as helm-unittest does.
pub(crate) trait Tree: Sized {
    /// The line and the column, which are 0 where there is no text.
    fn position(&self) -> (usize, usize);
    fn is_null(&self) -> bool;
    fn text(&self) -> Option<&str>;
    fn as_list(&self) -> Option<&[Self]>;
    fn as_map(&self) -> Option<&[(Self, Self)]>;
}

macro_rules! is_a_tree {
    ($type:ty) => {
        impl Tree for $type {
            fn position(&self) -> (usize, usize) {
                (self.line, self.column)
            }
            fn is_null(&self) -> bool {
                <$type>::is_null(self)
            }
            fn text(&self) -> Option<&str> {
                <$type>::text(self)
            }
            fn as_list(&self) -> Option<&[Self]> {
                <$type>::as_list(self)
            }
            fn as_map(&self) -> Option<&[(Self, Self)]> {
                <$type>::as_map(self)
            }
        }
    };
}
is_a_tree!(Node);
is_a_tree!(v3::Value);

/// A value of the file, with what errors call it.
pub(crate) struct Field<'a, T = Node> {
    pub file: &'a str,
    pub key: &'a str,
    pub node: &'a T,
}

// Derived, these would ask the same of `T`.
impl<T> Copy for Field<'_, T> {}

impl<T> Clone for Field<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<'a, T: Tree> Field<'a, T> {
    pub fn location(self) -> Location {
        match self.node.position() {
            (0, _) => Location::file(self.file),
            (line, column) => Location::position(self.file, line, column),
        }
    }

    pub fn error(self, message: impl Into<String>) -> Error {
        Error::input(message).at(self.location())
    }

    /// Gives this field's place to an error about its value.
    pub fn blame<R>(self, result: Result<R>) -> Result<R> {
        result.map_err(|error| error.at(self.location()))
    }

    pub fn expected(self, what: &str) -> Error {
        self.error(format!("`{}` must be {what}", self.key))
    }

    /// The items of a list. Nothing at all is an empty list.
    pub fn list(self) -> Result<Vec<Self>> {
        let items = if self.node.is_null() { Some(&[][..]) } else { self.node.as_list() };
        Ok(items.ok_or_else(|| self.expected("a list"))?.iter().map(|node| Field { node, ..self }).collect())
    }

    /// The items of a list, or the one value that stands in its place.
    pub fn one_or_more(self) -> Vec<Self> {
        self.list().unwrap_or_else(|_| vec![self])
    }

    /// The entries of a map, each named by its key. Nothing at all is an empty map.
    pub fn entries(self) -> Result<Vec<Self>> {
        let entries = if self.node.is_null() { Some(&[][..]) } else { self.node.as_map() };
        let entries = entries.ok_or_else(|| self.expected("a map"))?.iter();
        Ok(entries.map(|(key, node)| Field { key: key.text().unwrap_or_default(), node, ..self }).collect())
    }

    /// Refuses a key of this map that is not `known`.
    pub fn check_keys(self, known: &[&str]) -> Result<()> {
        for (key, _) in self.node.as_map().unwrap_or_default() {
            if !known.contains(&key.text().unwrap_or_default()) {
                return Err(self.unknown("key", key, known));
            }
        }
        Ok(())
    }

    /// The error for a key of this map that should name one of the `known`, each of which is a `what`.
    pub fn unknown(self, what: &str, key: &'a T, known: &[&str]) -> Error {
        let name = key.text().unwrap_or_default();
        let hint = match spelling::nearest(name, known.iter().copied()) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None => {
                format!("the known ones are {}", spelling::ranked(name, known.iter().copied()).join(", "))
            }
        };
        Field { node: key, ..self }.error(format!("unknown {what} `{name}`")).with_hint(hint)
    }
}

impl<'a> Field<'a> {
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

    /// A map that may have only the `known` keys.
    pub fn record(self, known: &[&str]) -> Result<Record<'a>> {
        self.check_keys(known)?;
        Ok(Record { whole: self, fields: self.entries()? })
    }
}

/// As go-yaml v3 fills a struct: what is absent or null is the empty value of any type.
impl<'a> Field<'a, v3::Value> {
    pub fn get(self, key: &'a str) -> Self {
        static ABSENT: LazyLock<v3::Value> = LazyLock::new(v3::Value::null);
        Field { key, node: self.node.get(key).unwrap_or(&ABSENT), ..self }
    }

    /// The value, unless it is absent or null.
    pub fn value(self) -> Option<&'a v3::Value> {
        Some(self.node).filter(|node| !node.is_null())
    }

    /// This field, once it is known to be a map.
    pub fn map(self) -> Result<Self> {
        self.entries().map(|_| self)
    }

    /// The items of a list that are not null.
    pub fn items(self) -> Result<Vec<Self>> {
        Ok(self.list()?.into_iter().filter(|item| !item.node.is_null()).collect())
    }

    /// Any scalar, as it is written.
    pub fn text(self) -> Result<String> {
        let text = self.value().map_or(Some(""), v3::Value::text);
        text.map(str::to_owned).ok_or_else(|| self.expected("a string"))
    }

    /// The text, or `otherwise` if that is empty.
    pub fn text_or(self, otherwise: &str) -> Result<String> {
        self.text().map(|text| if text.is_empty() { otherwise.to_owned() } else { text })
    }

    pub fn texts(self) -> Result<Vec<String>> {
        self.items()?.into_iter().map(Self::text).collect()
    }

    /// Where go-yaml v3 knows that it wants a boolean, it takes the words of YAML 1.1.
    pub fn flag(self) -> Result<bool> {
        match self.text().map(|text| text.to_ascii_lowercase()).as_deref() {
            Ok("true" | "yes" | "y" | "on") => Ok(true),
            Ok("" | "false" | "no" | "n" | "off") => Ok(false),
            _ => Err(self.expected("true or false")),
        }
    }

    pub fn number<N: TryFrom<i128>>(self) -> Result<Option<N>> {
        let Some(value) = self.value() else { return Ok(None) };
        let whole = value.as_number().filter(|number| number.fract() == 0.0);
        let number = whole.and_then(|number| N::try_from(number as i128).ok());
        number.map(Some).ok_or_else(|| self.expected("a whole number, 0 or more"))
    }
}

/// A map whose keys were checked.
#[derive(Clone)]
pub(crate) struct Record<'a> {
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
