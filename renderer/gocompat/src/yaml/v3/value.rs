//! A value as go-yaml v3 gives it to Go.
//!
//! [`Data`] will not do: here a key may be a number, a date is no string, and each value has its place.

use crate::encode::{Collection, Encoder};
use crate::yaml::{Style, Writer};
use crate::{Data, Text, utf8};

/// Goes before a key that is no string while it is written, since the writer would put that in quotes.
const BARE_KEY: &str = "\u{F8FF}\u{F8FE}";

/// Two values are equal wherever they stand and however they are spelled, but only if of one type.
#[derive(Clone, Debug)]
pub struct Value {
    /// From 1, or 0 for a value that no text holds.
    pub line: usize,
    pub column: usize,
    pub content: Content,
}

#[derive(Clone, Debug)]
pub enum Content {
    /// With its text as written, less any quotes.
    Scalar(Text, Resolved),
    List(Vec<Value>),
    /// Sorted by the text of the keys.
    Map(Vec<(Value, Value)>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Resolved {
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
        match (&self.content, &other.content) {
            (Content::Scalar(left, Resolved::Str), Content::Scalar(right, Resolved::Str)) => left == right,
            (Content::Scalar(_, left), Content::Scalar(_, right)) => left == right,
            (Content::List(left), Content::List(right)) => left == right,
            (Content::Map(left), Content::Map(right)) => left == right,
            _ => false,
        }
    }
}

impl Value {
    pub fn of(content: Content) -> Value {
        Value { line: 0, column: 0, content }
    }

    pub fn null() -> Value {
        Value::of(Content::Scalar("".into(), Resolved::Null))
    }

    pub fn string(text: &str) -> Value {
        Value::of(Content::Scalar(text.into(), Resolved::Str))
    }

    pub fn meaning(&self) -> Option<&Resolved> {
        if let Content::Scalar(_, meaning) = &self.content { Some(meaning) } else { None }
    }

    pub fn is_null(&self) -> bool {
        self.meaning() == Some(&Resolved::Null)
    }

    /// The text of a scalar of any type.
    pub fn text(&self) -> Option<&str> {
        if let Content::Scalar(text, _) = &self.content { Some(text) } else { None }
    }

    /// The text of a key.
    pub fn name(&self) -> &str {
        self.text().unwrap_or_default()
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Content::Scalar(text, Resolved::Str) = &self.content { Some(text) } else { None }
    }

    pub fn as_number(&self) -> Option<f64> {
        match self.meaning()? {
            Resolved::Int(number) => Some(*number as f64),
            Resolved::Float(number) => Some(*number),
            _ => None,
        }
    }

    pub fn as_list(&self) -> Option<&[Value]> {
        if let Content::List(items) = &self.content { Some(items) } else { None }
    }

    pub fn as_map(&self) -> Option<&[(Value, Value)]> {
        if let Content::Map(entries) = &self.content { Some(entries) } else { None }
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
        match &self.content {
            Content::Scalar(_, Resolved::Null) => "",
            Content::Scalar(_, Resolved::Bool(_)) => "bool",
            Content::Scalar(_, Resolved::Int(number)) if *number > i64::MAX.into() => "uint64",
            Content::Scalar(_, Resolved::Int(_)) => "int",
            Content::Scalar(_, Resolved::Float(_)) => "float64",
            Content::Scalar(_, Resolved::Str) => "string",
            Content::Scalar(_, Resolved::Time(_)) => "time.Time",
            Content::List(_) => "[]interface {}",
            Content::Map(all) if all.iter().all(|(key, _)| key.as_str().is_some()) => {
                "map[string]interface {}"
            }
            Content::Map(_) => "map[interface {}]interface {}",
        }
    }

    /// What templates get. Values reach them by way of JSON, which makes every number a float.
    pub fn to_data(&self) -> Data {
        match &self.content {
            Content::Scalar(_, Resolved::Null) => Data::Null,
            Content::Scalar(_, Resolved::Bool(flag)) => Data::Bool(*flag),
            Content::Scalar(_, Resolved::Int(number)) => Data::Float(*number as f64),
            Content::Scalar(_, Resolved::Float(number)) => Data::Float(*number),
            Content::Scalar(text, Resolved::Str) | Content::Scalar(_, Resolved::Time(text)) => {
                Data::Str(text.clone())
            }
            Content::List(items) => items.iter().map(Value::to_data).collect::<Vec<_>>().into(),
            Content::Map(all) => {
                Data::Map(all.iter().map(|(key, value)| (key.name(), value.to_data())).collect())
            }
        }
    }

    /// The text that a snapshot of helm-unittest holds. In it, no string starts with a line break.
    pub fn to_yaml(&self) -> String {
        let mut out = Vec::new();
        let mut writer = Writer::new(&mut out, Style::V3);
        self.write(&mut writer);
        writer.finish();
        utf8::lossy(&out).replace(BARE_KEY, "")
    }

    /// In this style the writer refuses no string and no number.
    fn write(&self, writer: &mut Writer<'_>) {
        match &self.content {
            Content::Scalar(_, Resolved::Null) => writer.null(),
            Content::Scalar(_, Resolved::Bool(flag)) => writer.bool(*flag),
            Content::Scalar(_, Resolved::Int(number)) => writer.integer(*number),
            Content::Scalar(_, Resolved::Float(number)) => _ = writer.float(*number),
            Content::Scalar(text, Resolved::Str) => {
                _ = writer.string(text.trim_start_matches('\n').as_bytes())
            }
            Content::Scalar(_, Resolved::Time(text)) => writer.word(text.as_bytes()),
            Content::List(items) if items.is_empty() => writer.empty(Collection::List),
            Content::Map(entries) if entries.is_empty() => writer.empty(Collection::Map),
            Content::List(items) => {
                writer.open(Collection::List);
                for item in items {
                    writer.item();
                    item.write(writer);
                }
                writer.close(Collection::List);
            }
            Content::Map(_) => {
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
