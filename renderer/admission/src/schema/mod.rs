//! The fields of the built-in kinds, from the table that `scripts/record-mocks` writes.

mod decode;
pub mod defaults;
mod stored;
mod typing;

use std::ops::RangeInclusive;
use std::sync::{LazyLock, OnceLock};

use foldhash::HashMap;

pub use self::typing::Typing;
use crate::nearest::Outline;

const TABLE: &str = include_str!("types.txt");

/// The minor versions that the table covers, which are those of a type that every server has.
pub static MINORS: LazyLock<RangeInclusive<u32>> = LazyLock::new(|| {
    let span = TABLE.split_once("\ncore.v1.Pod ").and_then(|(_, rest)| span(rest.split(' ').next()?));
    span.expect("the table has pods")
});

/// The types of one minor version.
pub struct Schema {
    pub minor: u32,
    types: Vec<Type>,
    /// By package and name.
    positions: HashMap<(&'static str, &'static str), usize>,
    /// By `apiVersion` and `kind`.
    kinds: HashMap<(&'static str, &'static str), usize>,
}

/// A Go struct. Its rows of the table are read when it is first met.
pub struct Type {
    pub name: &'static str,
    package: &'static str,
    rows: &'static str,
    /// In the order of their names.
    fields: OnceLock<Vec<(&'static str, FieldType)>>,
}

/// What a field holds.
pub enum FieldType {
    Any,
    Bool,
    Bytes,
    Int32,
    Int64,
    IntOrString,
    Number,
    Quantity,
    String,
    Time,
    Struct(usize),
    Map(Box<FieldType>),
    List(Box<FieldType>, Keys),
}

/// What tells the items of a list apart, for server-side apply.
pub enum Keys {
    Position,
    Value,
    /// These fields, each with its default if it has one.
    Fields(Vec<(&'static str, Option<&'static str>)>),
}

impl FieldType {
    /// The key by which a strategic merge patch pairs the items of the field `name`, if it does.
    pub fn merge_key(&self, name: &str) -> Option<&'static str> {
        match self {
            // These have keys for server-side apply alone.
            _ if matches!(name, "claims" | "x-kubernetes-validations") => None,
            FieldType::List(_, Keys::Fields(keys)) => keys.first().map(|(key, _)| *key),
            _ => None,
        }
    }
}

impl Schema {
    pub fn of(minor: u32) -> &'static Schema {
        static SCHEMAS: LazyLock<Vec<OnceLock<Schema>>> =
            LazyLock::new(|| MINORS.clone().map(|_| OnceLock::new()).collect());
        SCHEMAS[(minor - MINORS.start()) as usize].get_or_init(|| Schema::index(minor))
    }

    pub fn newest() -> &'static Schema {
        Schema::of(*MINORS.end())
    }

    /// The newest one that has this kind. The others are only read for a group that Kubernetes has or had.
    fn last_with(api_version: &str, kind: &str) -> Option<&'static Schema> {
        let has_kind = |schema: &&Schema| schema.position_of(api_version, kind).is_some();
        if !has_kind(&Schema::newest()) && !TABLE.contains(&format!(" {api_version}\n")) {
            return None;
        }
        MINORS.clone().rev().map(Schema::of).find(has_kind)
    }

    fn index(minor: u32) -> Schema {
        let mut schema =
            Schema { minor, types: Vec::new(), positions: HashMap::default(), kinds: HashMap::default() };
        let mut offset = 0;
        for line in TABLE.split_inclusive('\n') {
            offset += line.len();
            if line.starts_with([' ', '#']) {
                continue;
            }
            let mut words = line.split_ascii_whitespace();
            if let Some((package, name)) = words.next().and_then(|word| word.rsplit_once('.'))
                && words.next().is_some_and(|spans| covers(spans, minor))
            {
                let position = schema.types.len();
                schema.positions.insert((package, name), position);
                schema.kinds.extend(words.next().map(|api_version| ((api_version, name), position)));
                schema.types.push(Type { name, package, rows: &TABLE[offset..], fields: OnceLock::new() });
            }
        }
        schema
    }

    pub fn kind(&self, api_version: &str, kind: &str) -> Option<FieldType> {
        self.position_of(api_version, kind).map(FieldType::Struct)
    }

    fn position_of(&self, api_version: &str, kind: &str) -> Option<usize> {
        let kinds: &HashMap<(&str, &str), usize> = &self.kinds;
        kinds.get(&(api_version, kind)).copied()
    }

    /// The shape of every object's `metadata`.
    pub fn metadata(&self) -> FieldType {
        self.shape("meta.v1", "ObjectMeta")
    }

    pub fn name_of(&self, position: usize) -> &'static str {
        self.types[position].name
    }

    pub fn field(&self, position: usize, key: &str) -> Option<&FieldType> {
        let fields = self.fields(position);
        // The first bytes mostly decide, which saves a call of `memcmp`.
        let order = |name: &str| name.bytes().next().cmp(&key.bytes().next()).then_with(|| name.cmp(key));
        fields.binary_search_by(|(name, _)| order(name)).ok().map(|found| &fields[found].1)
    }

    fn fields(&self, position: usize) -> &[(&'static str, FieldType)] {
        let owner = &self.types[position];
        owner.fields.get_or_init(|| {
            let rows = owner.rows.lines().take_while(|row| row.starts_with(' '));
            rows.filter_map(|row| {
                let mut words = row.split_ascii_whitespace();
                let (name, shape) = (words.next()?, words.next()?);
                let is_there = words.next().is_none_or(|spans| covers(spans, self.minor));
                is_there.then(|| (name, self.shape(owner.package, shape)))
            })
            .collect()
        })
    }

    fn shape(&self, package: &'static str, written: &'static str) -> FieldType {
        if let Some((item, keys)) = written.strip_prefix('[').and_then(|rest| rest.rsplit_once(']')) {
            let with_default =
                |key: &'static str| key.split_once('=').map_or((key, None), |(key, it)| (key, Some(it)));
            let keys = match keys {
                "" => Keys::Position,
                "*" => Keys::Value,
                _ => Keys::Fields(keys.split(',').map(with_default).collect()),
            };
            return FieldType::List(Box::new(self.shape(package, item)), keys);
        }
        if let Some(value) = written.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
            return FieldType::Map(Box::new(self.shape(package, value)));
        }
        match written {
            "bool" => FieldType::Bool,
            "bytes" => FieldType::Bytes,
            "int32" => FieldType::Int32,
            "int64" => FieldType::Int64,
            "int-or-string" => FieldType::IntOrString,
            "number" => FieldType::Number,
            "quantity" => FieldType::Quantity,
            "string" => FieldType::String,
            "time" => FieldType::Time,
            _ => {
                let name = written.rsplit_once('.').unwrap_or((package, written));
                self.positions.get(&name).map_or(FieldType::Any, |&position| FieldType::Struct(position))
            }
        }
    }
}

/// Whether spans such as `17-21,25` include `minor`.
fn covers(spans: &str, minor: u32) -> bool {
    spans.split(',').filter_map(span).any(|span| span.contains(&minor))
}

fn span(text: &str) -> Option<RangeInclusive<u32>> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    Some(first.parse().ok()?..=last.parse().ok()?)
}

impl<'s> Outline<'s> for (&'s Schema, &'s FieldType) {
    fn fields(self) -> Vec<(&'s str, Self)> {
        let FieldType::Struct(position) = self.1 else { return Vec::new() };
        self.0.fields(*position).iter().map(|(name, shape)| (*name, (self.0, shape))).collect()
    }

    fn item(self) -> Option<Self> {
        if let FieldType::List(item, _) = self.1 { Some((self.0, item)) } else { None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_are_in_order_and_none_is_there_twice() {
        for schema in MINORS.clone().map(Schema::of) {
            for position in 0..schema.types.len() {
                let in_order = schema.fields(position).is_sorted_by(|one, next| one.0 < next.0);
                assert!(in_order, "{} in 1.{}", schema.name_of(position), schema.minor);
            }
        }
    }
}
