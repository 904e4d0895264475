//! What the server does to single fields, for whoever compares a manifest with a live object.

use chartproof_gocompat::{Data, Step};

use super::{FieldType, Schema, defaults};
use crate::quantity::Quantity;
use crate::{identity, syntax};

/// The types of one object's fields. Of a custom resource, only the metadata has any.
#[derive(Clone, Copy)]
pub struct Typing {
    schema: &'static Schema,
    /// The position of its kind's type.
    kind: Option<usize>,
}

/// A field, an entry of a map, or an item of a list.
struct Typed<'p> {
    /// The type that has this field, and the field's name. An entry or an item has neither.
    field: Option<(&'static str, &'p str)>,
    shape: &'static FieldType,
}

impl Typing {
    /// By the newest server that has the object's kind.
    pub fn of(object: &Data) -> Typing {
        let (api_version, kind) = identity(object);
        let schema = Schema::last_with(api_version, kind).unwrap_or_else(Schema::newest);
        Typing { schema, kind: schema.position_of(api_version, kind) }
    }

    fn at<'p>(&self, path: &'p [Step]) -> Option<Typed<'p>> {
        let (Step::Key(first), rest) = path.split_first()? else { return None };
        // Every kind has the same metadata.
        let root = if &**first == "metadata" { self.schema.position_of("v1", "Pod") } else { self.kind };
        let mut typed = self.field(root?, first)?;
        let mut last_struct = None;
        for step in rest {
            typed = match (typed.shape, step) {
                (FieldType::Struct(position), Step::Key(key)) => {
                    last_struct = Some(*position);
                    self.field(*position, key)?
                }
                // In a definition, `items` and `additionalProperties` have no shape, and hold another schema.
                (FieldType::Any, Step::Key(key))
                    if matches!(typed.field, Some((_, "items" | "additionalProperties"))) =>
                {
                    self.field(last_struct?, key)?
                }
                (FieldType::Map(shape) | FieldType::List(shape, _), _) => Typed { field: None, shape },
                _ => return None,
            };
        }
        Some(typed)
    }

    fn field<'p>(&self, position: usize, key: &'p str) -> Option<Typed<'p>> {
        let shape = self.schema.field(position, key)?;
        Some(Typed { field: Some((self.schema.name_of(position), key)), shape })
    }

    fn owner_and_key<'p>(&self, path: &'p [Step]) -> Option<(&'static str, &'p str)> {
        self.at(path)?.field
    }

    /// The key by which a patch merges the list at `path`. It replaces a list that has none.
    pub fn merge_key(&self, path: &[Step]) -> Option<&'static str> {
        self.kind?;
        let typed = self.at(path)?;
        typed.shape.merge_key(typed.field?.1)
    }

    /// Whether the server stores nothing for this value, or nothing that has a meaning.
    pub fn is_dropped(&self, path: &[Step], value: &Data) -> bool {
        let (owner, key) = match (self.at(path), path.last()) {
            (Some(Typed { field: Some(field), .. }), _) => field,
            // A server that is newer than our table treats a new field as it does the others.
            (None, Some(Step::Key(key))) if self.kind.is_some() => ("", &**key),
            (Some(Typed { shape: FieldType::Struct(_), .. }), Some(Step::Key(key))) => ("", &**key),
            (typed, _) => return value.is_null() && (typed.is_some() || self.kind.is_some()),
        };
        match value {
            Data::Null => true,
            Data::Str(text) => text.is_empty() && !defaults::is_meaningful_when_empty(key),
            Data::List(items) => items.is_empty(),
            Data::Map(map) => map.is_empty() && !defaults::is_meaningful_when_empty(key),
            _ => defaults::is_unstored_zero(owner, key, value),
        }
    }

    /// Whether the server may put this value into the field when it is given none.
    pub fn is_default(&self, path: &[Step], value: &Data) -> bool {
        self.owner_and_key(path).is_some_and(|(owner, key)| {
            // The old name of `serviceAccountName`, which the server keeps equal to it.
            (owner, key) == ("PodSpec", "serviceAccount")
                || defaults::is_always_default(owner, key, value)
                || defaults::is_sometimes_default(owner, key, value)
        })
    }

    /// Whether the server fills the field with a value that depends on others.
    pub fn is_assigned(&self, path: &[Step]) -> bool {
        self.owner_and_key(path).is_some_and(|(owner, key)| defaults::is_assigned(owner, key))
    }

    /// Whether the server stores the same for both, as for `1000m` and `1`.
    pub fn is_same(&self, path: &[Step], one: &Data, other: &Data) -> bool {
        let bytes = |value: &Data| syntax::base64_bytes(value.as_str()?);
        match self.at(path) {
            Some(Typed { shape: FieldType::Bytes, .. }) => bytes(one).is_some() && bytes(one) == bytes(other),
            Some(Typed { shape: FieldType::Quantity, field: None }) => Quantity::is_same_resource(one, other),
            Some(Typed { shape: FieldType::Quantity, .. }) => {
                Quantity::of(one).is_some() && Quantity::of(one) == Quantity::of(other)
            }
            _ => false,
        }
    }
}
