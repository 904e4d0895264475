//! Takes typed fields from the maps of a suite, and says where one is wrong.

use chartproof_gocompat::yaml::v3::{Resolved, Value};

use crate::{Error, Location, Result};

/// A value of a suite. One that is absent or null gives the empty value of any type.
#[derive(Clone, Copy)]
pub(super) struct Field<'a> {
    file: &'a str,
    is_strict: bool,
    name: &'a str,
    /// The value, or the map that lacks it.
    place: &'a Value,
    pub value: Option<&'a Value>,
}

impl<'a> Field<'a> {
    pub fn root(file: &'a str, value: &'a Value, is_strict: bool) -> Self {
        Field { file, is_strict, name: "", place: value, value: None }.child("suite", value)
    }

    pub fn child(self, name: &'a str, value: &'a Value) -> Self {
        Field { name, place: value, value: Some(value).filter(|value| !value.is_null()), ..self }
    }

    pub fn get(self, name: &'a str) -> Self {
        match self.value.and_then(|map| map.get(name)) {
            Some(value) => self.child(name, value),
            None => Field { name, value: None, ..self },
        }
    }

    pub fn line(self) -> usize {
        self.place.line
    }

    pub fn location(self) -> Location {
        Location::position(self.file, self.place.line, self.place.column)
    }

    pub fn error(self, message: impl Into<String>) -> Error {
        Error::input(message).at(self.location())
    }

    pub fn wrong(self, wanted: &str) -> Error {
        self.error(format!("`{}` must be {wanted}", self.name))
    }

    /// The keys and values of a map, in written order.
    pub fn entries(self) -> Result<Vec<(&'a str, Field<'a>)>> {
        let Some(value) = self.value else { return Ok(Vec::new()) };
        let mut entries: Vec<_> = value.as_map().ok_or_else(|| self.wrong("a map"))?.iter().collect();
        entries.sort_by_key(|(key, _)| (key.line, key.column));
        Ok(entries.into_iter().map(|(key, value)| (key.name(), self.child(key.name(), value))).collect())
    }

    /// Checks that this is a map and, if reading is strict, that it has only `known` keys.
    pub fn with_keys(self, known: &[&str]) -> Result<Self> {
        let Some(value) = self.value else { return Ok(self) };
        let mut keys = value.as_map().ok_or_else(|| self.wrong("a map"))?.iter().map(|(key, _)| key);
        match keys.find(|key| self.is_strict && !known.contains(&key.name())) {
            Some(key) => Err(self.unknown("key", key, known.iter().copied())),
            None => Ok(self),
        }
    }

    pub fn unknown<'k>(self, what: &str, key: &'a Value, known: impl Iterator<Item = &'k str>) -> Error {
        let name = key.name();
        let error = self.child(name, key).error(format!("unknown {what} `{name}`"));
        let near = known
            .filter(|it| it.len().abs_diff(name.len()) <= 3)
            .map(|it| (strsim::osa_distance(it, name), it));
        match near.min().filter(|&(distance, _)| distance <= 3) {
            Some((_, meant)) => error.with_hint(format!("did you mean `{meant}`?")),
            None => error,
        }
    }

    /// The items of a list that are not null.
    pub fn items(self) -> Result<Vec<Field<'a>>> {
        let Some(value) = self.value else { return Ok(Vec::new()) };
        let items = value.as_list().ok_or_else(|| self.wrong("a list"))?.iter();
        Ok(items.filter(|item| !item.is_null()).map(|item| self.child(self.name, item)).collect())
    }

    /// Any scalar, as it is written.
    pub fn text(self) -> Result<String> {
        self.value.map_or(Some(""), Value::text).map(str::to_owned).ok_or_else(|| self.wrong("a string"))
    }

    /// The text, or `otherwise` if that is empty.
    pub fn text_or(self, otherwise: &str) -> Result<String> {
        self.text().map(|text| if text.is_empty() { otherwise.to_owned() } else { text })
    }

    pub fn texts(self) -> Result<Vec<String>> {
        self.items()?.into_iter().map(Field::text).collect()
    }

    /// Where go-yaml v3 knows that it wants a boolean, it takes the words of YAML 1.1.
    pub fn flag(self) -> Result<bool> {
        match &*self.text().unwrap_or_else(|_| "?".into()).to_ascii_lowercase() {
            "true" | "yes" | "y" | "on" => Ok(true),
            "" | "false" | "no" | "n" | "off" => Ok(false),
            _ => Err(self.wrong("true or false")),
        }
    }

    pub fn number<T: TryFrom<i128>>(self) -> Result<Option<T>> {
        let whole = |value: &Value| match *value.meaning()? {
            Resolved::Int(number) => number.try_into().ok(),
            Resolved::Float(number) if number.fract() == 0.0 => (number as i128).try_into().ok(),
            _ => None,
        };
        self.value
            .map(|value| whole(value).ok_or_else(|| self.wrong("a whole number, 0 or more")))
            .transpose()
    }
}
