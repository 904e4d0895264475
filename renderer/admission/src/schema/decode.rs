//! Reads an object into its Go type, as the server does before it applies any rule.

use std::borrow::Cow;
use std::sync::Arc;

use chartproof_gocompat::{Data, Map};

use super::{FieldType, Keys, Schema};
use crate::field::{Field, quoted};
use crate::quantity::Quantity;
use crate::{Apply, nearest, syntax};

/// Only the schema inside a definition can nest without end.
const DEEPEST: usize = 128;

impl Schema {
    /// Reports wrong types and unknown fields. Gives the value as the server holds it, if that differs: without
    /// unknown fields, and with Go's zero value for each null.
    pub fn decode(&self, shape: &FieldType, field: Field) -> Option<Data> {
        let strict = field.apply() == Apply::ServerSide;
        let client_checks = field.apply() == Apply::Lenient && !field.since(25);
        Decoder { schema: self, strict, client_checks, owners: Vec::new() }.value(
            shape,
            field,
            field.path().len(),
        )
    }
}

struct Decoder<'s> {
    schema: &'s Schema,
    strict: bool,
    /// Helm 3 itself refuses an unknown field that has a value, where the server is too old to warn of it.
    client_checks: bool,
    owners: Vec<((&'s Schema, &'s FieldType), usize)>,
}

impl<'s> Decoder<'s> {
    fn value(&mut self, shape: &'s FieldType, field: Field, depth: usize) -> Option<Data> {
        match (shape, field.data) {
            _ if depth > DEEPEST => field.unchecked("it is nested too deeply".into()),
            (FieldType::Any, _) => {}
            (_, Data::Null) => return Some(zero(shape)),
            (FieldType::Struct(position), Data::Map(map)) => {
                self.owners.push(((self.schema, shape), depth));
                let read = self.structure(*position, map, field, depth);
                self.owners.pop();
                return read.map(Data::Map);
            }
            (FieldType::Map(values), Data::Map(map)) => {
                let mut read = Cow::Borrowed(map);
                for (key, entry) in field.entries() {
                    if let Some(value) = self.value(values, entry, depth + 1) {
                        read.to_mut().insert(key, value);
                    }
                }
                return changed(read).map(Data::Map);
            }
            (FieldType::List(shape, keys), Data::List(items)) => {
                let mut read = Cow::Borrowed(items);
                for (index, item) in field.items().enumerate() {
                    if let Some(value) = self.value(shape, item, depth + 1) {
                        Arc::make_mut(read.to_mut())[index] = value;
                    }
                }
                if self.strict {
                    list_keys(keys, field);
                }
                return changed(read).map(Data::List);
            }
            (FieldType::Struct(_) | FieldType::Map(_), _) => field.mistyped("a map"),
            (FieldType::List(..), _) => field.mistyped("a list"),
            _ => return self.scalar(shape, field),
        }
        None
    }

    fn structure(&mut self, position: usize, map: &Map, field: Field, depth: usize) -> Option<Map> {
        let mut read = Cow::Borrowed(map);
        for (key, entry) in field.entries() {
            match self.schema.field(position, key) {
                Some(shape) if entry.is_set() => {
                    let value = match self.inner_schema(position, key, entry) {
                        Some(shape) => self.leniently(shape, entry, depth + 1),
                        None => self.value(shape, entry, depth + 1),
                    };
                    if let Some(value) = value {
                        read.to_mut().insert(key, value);
                    }
                    continue;
                }
                Some(_) => {}
                None => {
                    let suggest = || nearest::suggest(entry, key, &self.owners);
                    let is_refused = self.strict || self.client_checks && entry.is_set();
                    entry.unknown(self.schema.name_of(position), is_refused, suggest);
                }
            }
            read.to_mut().remove(key);
        }
        changed(read)
    }

    /// In a definition, these two hold a schema or something else, so the table gives them no shape.
    fn inner_schema(&self, position: usize, key: &str, entry: Field) -> Option<&'s FieldType> {
        let is_one = matches!(key, "items" | "additionalProperties")
            && self.schema.name_of(position) == "JSONSchemaProps"
            && entry.data.as_map().is_some();
        self.owners.last().filter(|_| is_one).map(|((_, shape), _)| *shape)
    }

    /// Apply does not look into a field without a shape, so only Go's decoder reads it.
    fn leniently(&mut self, shape: &'s FieldType, field: Field, depth: usize) -> Option<Data> {
        let before = (self.strict, self.client_checks);
        (self.strict, self.client_checks) = (false, false);
        let value = self.value(shape, field, depth);
        (self.strict, self.client_checks) = before;
        value
    }

    fn scalar(&self, shape: &FieldType, field: Field) -> Option<Data> {
        let text = field.data.as_str();
        match (shape, field.int()) {
            (FieldType::Bool, _) if field.data.as_bool().is_none() => field.mistyped("true or false"),
            (FieldType::String | FieldType::Time, _) if text.is_none() => field.mistyped("a string"),
            (FieldType::Time, _) if !syntax::is_timestamp(field.text()) => {
                field.malformed(format!(
                    "{} is not a time such as 2006-01-02T15:04:05Z",
                    quoted(field.text())
                ));
            }
            // JSON may also give bytes one by one, but apply goes by the schema.
            (FieldType::Bytes, _) if !self.strict && is_list_of_bytes(field) => {}
            (FieldType::Bytes, _) if text.is_none() => field.mistyped("a string of base64"),
            (FieldType::Bytes, _) if syntax::base64_bytes(field.text()).is_none() => {
                field.malformed("this is not base64")
            }
            (FieldType::Int32 | FieldType::Int64, None) => field.mistyped("a whole number"),
            (FieldType::IntOrString, None) if text.is_none() => field.mistyped("a whole number or a string"),
            (FieldType::Int32 | FieldType::IntOrString, Some(number)) if i32::try_from(number).is_err() => {
                // Apply converts an integer without looking at its size.
                if self.strict && matches!(shape, FieldType::Int32) {
                    field.cut_number();
                    return Some(Data::Int((number as i32).into()));
                }
                field.malformed(format!("{number} does not fit in 32 bits"));
            }
            (FieldType::Number, None) if !matches!(field.data, Data::Float(_)) => field.mistyped("a number"),
            (FieldType::Quantity, _) if Quantity::of(field.data).is_none() => match text {
                Some(text) => {
                    field.malformed(format!("{} is not a quantity such as 500m or 2Gi", quoted(text)))
                }
                None => field.mistyped("a quantity"),
            },
            _ => {}
        }
        None
    }
}

fn changed<T: Clone>(read: Cow<T>) -> Option<T> {
    if let Cow::Owned(value) = read { Some(value) } else { None }
}

fn is_list_of_bytes(field: Field) -> bool {
    field.data.as_list().is_some() && field.items().all(|item| matches!(item.int(), Some(0..=255)))
}

fn zero(shape: &FieldType) -> Data {
    match shape {
        FieldType::Any | FieldType::Time => Data::Null,
        FieldType::Bool => Data::Bool(false),
        FieldType::Bytes | FieldType::String => "".into(),
        FieldType::Int32
        | FieldType::Int64
        | FieldType::IntOrString
        | FieldType::Number
        | FieldType::Quantity => Data::Int(0),
        FieldType::Struct(_) | FieldType::Map(_) => Map::new().into(),
        FieldType::List(..) => Vec::new().into(),
    }
}

/// Apply merges a list by its keys, so it must be able to tell the items apart.
fn list_keys(keys: &Keys, list: Field) {
    if matches!(keys, Keys::Position) {
        return;
    }
    list.items()
        .filter(|item| !item.is_set())
        .for_each(|item| item.malformed("an item of this list cannot be null"));
    let Keys::Fields(keys) = keys else { return list.unique_by("value", |item| item.data.scalar_text()) };
    for item in list.items().filter(|item| item.data.as_map().is_some()) {
        let lacking =
            || keys.iter().filter(|(key, default)| default.is_none() && item.data.get(key).is_none());
        if !list.since(33) || lacking().count() == keys.len() {
            lacking().for_each(|(key, _)| item.key(key).refuse("this field is required"));
        }
    }
    if list.len() > 1 {
        let names: Vec<&str> = keys.iter().map(|(key, _)| *key).collect();
        list.unique_by(&names.join(" and "), |item| {
            let map = item.data.as_map()?;
            let value = |(key, default): &(&str, Option<&str>)| match map.get(key) {
                Some(value) => value.scalar_text(),
                None => default.map(Into::into),
            };
            Some(keys.iter().map(value).collect::<Vec<_>>())
        });
    }
}
