//! A value as go-yaml v3 gives it to helm-unittest.
//!
//! [`Data`] will not do: here a key may be a number, a date is no string, and each value has its place.

use chartproof_gocompat::encode::{Encoder, Shape as Collection};
use chartproof_gocompat::yaml::{Style, Writer};
use chartproof_gocompat::{Data, Text, utf8};

/// Goes before a key that is no string while it is written, since the writer would put that in quotes.
const BARE_KEY: &str = "\u{F8FF}\u{F8FE}";

/// Two values are equal wherever they stand and however they are spelled, but only if of one type.
#[derive(Clone, Debug)]
pub(super) struct Value {
    /// From 1, or 0 for a value that no text holds.
    pub line: usize,
    pub column: usize,
    pub shape: Shape,
}

#[derive(Clone, Debug)]
pub(super) enum Shape {
    /// With its text as written, less any quotes.
    Scalar(Text, Meaning),
    List(Vec<Value>),
    /// Sorted by the text of the keys.
    Map(Vec<(Value, Value)>),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Meaning {
    Null,
    Bool(bool),
    Int(i128),
    Float(f64),
    Str,
    /// As RFC 3339 has it.
    Time(Text),
}

impl PartialEq for Value {
    fn eq(&self, other: &Value) -> bool {
        match (&self.shape, &other.shape) {
            (Shape::Scalar(left, Meaning::Str), Shape::Scalar(right, Meaning::Str)) => left == right,
            (Shape::Scalar(_, left), Shape::Scalar(_, right)) => left == right,
            (Shape::List(left), Shape::List(right)) => left == right,
            (Shape::Map(left), Shape::Map(right)) => left == right,
            _ => false,
        }
    }
}

impl Value {
    pub fn of(shape: Shape) -> Value {
        Value { line: 0, column: 0, shape }
    }

    pub fn null() -> Value {
        Value::of(Shape::Scalar("".into(), Meaning::Null))
    }

    pub fn string(text: &str) -> Value {
        Value::of(Shape::Scalar(text.into(), Meaning::Str))
    }

    pub fn meaning(&self) -> Option<&Meaning> {
        if let Shape::Scalar(_, meaning) = &self.shape { Some(meaning) } else { None }
    }

    pub fn is_null(&self) -> bool {
        self.meaning() == Some(&Meaning::Null)
    }

    /// The text of a scalar of any type.
    pub fn text(&self) -> Option<&str> {
        if let Shape::Scalar(text, _) = &self.shape { Some(text) } else { None }
    }

    /// The text of a key.
    pub fn name(&self) -> &str {
        self.text().unwrap_or_default()
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Shape::Scalar(text, Meaning::Str) = &self.shape { Some(text) } else { None }
    }

    pub fn as_number(&self) -> Option<f64> {
        match self.meaning()? {
            Meaning::Int(number) => Some(*number as f64),
            Meaning::Float(number) => Some(*number),
            _ => None,
        }
    }

    pub fn as_list(&self) -> Option<&[Value]> {
        if let Shape::List(items) = &self.shape { Some(items) } else { None }
    }

    pub fn as_map(&self) -> Option<&[(Value, Value)]> {
        if let Shape::Map(entries) = &self.shape { Some(entries) } else { None }
    }

    pub fn entry(&self, name: &str) -> Option<&(Value, Value)> {
        let entries = self.as_map()?;
        entries.binary_search_by(|(key, _)| key.name().cmp(name)).ok().map(|index| &entries[index])
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        self.entry(name).map(|(_, value)| value)
    }

    /// A map's entries in the order in which go-yaml writes them.
    pub fn written_entries(&self) -> Vec<&(Value, Value)> {
        let entries = self.as_map().unwrap_or_default().iter();
        let mut named: Vec<_> = entries.map(|entry| (entry.0.name().as_bytes(), entry)).collect();
        Writer::new(&mut Vec::new(), Style::V3).sort(&mut named);
        named.sort_by_key(|(_, (key, _))| key.as_str().is_some());
        named.into_iter().map(|(_, entry)| entry).collect()
    }

    /// The name of its type in Go, which is empty for null.
    pub fn go_type(&self) -> &'static str {
        match &self.shape {
            Shape::Scalar(_, Meaning::Null) => "",
            Shape::Scalar(_, Meaning::Bool(_)) => "bool",
            Shape::Scalar(_, Meaning::Int(number)) if *number > i64::MAX.into() => "uint64",
            Shape::Scalar(_, Meaning::Int(_)) => "int",
            Shape::Scalar(_, Meaning::Float(_)) => "float64",
            Shape::Scalar(_, Meaning::Str) => "string",
            Shape::Scalar(_, Meaning::Time(_)) => "time.Time",
            Shape::List(_) => "[]interface {}",
            Shape::Map(all) if all.iter().all(|(key, _)| key.as_str().is_some()) => "map[string]interface {}",
            Shape::Map(_) => "map[interface {}]interface {}",
        }
    }

    /// What templates get. Values reach them by way of JSON, which makes every number a float.
    pub fn to_data(&self) -> Data {
        match &self.shape {
            Shape::Scalar(_, Meaning::Null) => Data::Null,
            Shape::Scalar(_, Meaning::Bool(flag)) => Data::Bool(*flag),
            Shape::Scalar(_, Meaning::Int(number)) => Data::Float(*number as f64),
            Shape::Scalar(_, Meaning::Float(number)) => Data::Float(*number),
            Shape::Scalar(text, Meaning::Str) | Shape::Scalar(_, Meaning::Time(text)) => {
                Data::Str(text.clone())
            }
            Shape::List(items) => items.iter().map(Value::to_data).collect::<Vec<_>>().into(),
            Shape::Map(all) => {
                Data::Map(all.iter().map(|(key, value)| (key.name(), value.to_data())).collect())
            }
        }
    }

    /// The text that a snapshot holds. In it, no string starts with a line break.
    pub fn to_yaml(&self) -> String {
        let mut out = Vec::new();
        let mut writer = Writer::new(&mut out, Style::V3);
        self.write(&mut writer);
        writer.finish();
        utf8::lossy(&out).replace(BARE_KEY, "")
    }

    /// In this style the writer refuses no string and no number.
    fn write(&self, writer: &mut Writer<'_>) {
        match &self.shape {
            Shape::Scalar(_, Meaning::Null) => writer.null(),
            Shape::Scalar(_, Meaning::Bool(flag)) => writer.bool(*flag),
            Shape::Scalar(_, Meaning::Int(number)) => writer.integer(*number),
            Shape::Scalar(_, Meaning::Float(number)) => _ = writer.float(*number),
            Shape::Scalar(text, Meaning::Str) => _ = writer.string(text.trim_start_matches('\n').as_bytes()),
            Shape::Scalar(_, Meaning::Time(text)) => writer.word(text.as_bytes()),
            Shape::List(items) if items.is_empty() => writer.empty(Collection::List),
            Shape::Map(entries) if entries.is_empty() => writer.empty(Collection::Map),
            Shape::List(items) => {
                writer.open(Collection::List);
                for item in items {
                    writer.item();
                    item.write(writer);
                }
                writer.close(Collection::List);
            }
            Shape::Map(_) => {
                writer.open(Collection::Map);
                for (key, value) in self.written_entries() {
                    let mark = if key.as_str().is_some() { "" } else { BARE_KEY };
                    _ = writer.key([mark, key.name()].concat().as_bytes());
                    value.write(writer);
                }
                writer.close(Collection::Map);
            }
        }
    }
}
