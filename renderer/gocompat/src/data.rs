//! The tree that YAML and JSON are read into: values, chart metadata and Kubernetes objects.
//!
//! Clones share their contents and copy on write, so merging values costs only what it changes.

use std::sync::Arc;

use crate::Sorted;

/// Shared, immutable text.
pub type Text = Arc<str>;

/// A JSON-like value. Whole numbers and floats stay apart, because templates can tell them apart.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Data {
    /// `null`.
    #[default]
    Null,
    /// `true` or `false`.
    Bool(bool),
    /// Go's `int64`, which is what `--set` makes of a number.
    Int(i64),
    /// Go's `float64`, which is what a values file makes of every number.
    Float(f64),
    /// A string.
    Str(Text),
    /// A string that is not UTF-8, which only `--set-file` makes. Templates see its bytes unchanged.
    RawStr(Arc<[u8]>),
    /// A list.
    List(Arc<Vec<Data>>),
    /// A map with string keys.
    Map(Map),
}

impl Data {
    /// A string of any bytes. It is a [`Data::Str`] whenever they are UTF-8.
    pub fn from_bytes(bytes: &[u8]) -> Data {
        str::from_utf8(bytes).map_or_else(|_| Data::RawStr(bytes.into()), Data::from)
    }

    /// The value of `key`, if this is a map that has it.
    pub fn get(&self, key: &str) -> Option<&Data> {
        self.as_map()?.get(key)
    }

    /// The value reached by following `keys` through nested maps.
    pub fn at(&self, keys: &[&str]) -> Option<&Data> {
        keys.iter().try_fold(self, |data, key| data.get(key))
    }

    /// Whether this is `null`.
    pub fn is_null(&self) -> bool {
        matches!(self, Data::Null)
    }

    /// The boolean, if this is one.
    pub fn as_bool(&self) -> Option<bool> {
        if let Data::Bool(flag) = self { Some(*flag) } else { None }
    }

    /// The string, if this is one.
    pub fn as_str(&self) -> Option<&str> {
        if let Data::Str(text) = self { Some(text) } else { None }
    }

    /// The items, if this is a list.
    pub fn as_list(&self) -> Option<&[Data]> {
        if let Data::List(items) = self { Some(items) } else { None }
    }

    /// The map, if this is one.
    pub fn as_map(&self) -> Option<&Map> {
        if let Data::Map(map) = self { Some(map) } else { None }
    }

    /// The map for changing, if this is one.
    pub fn as_map_mut(&mut self) -> Option<&mut Map> {
        if let Data::Map(map) = self { Some(map) } else { None }
    }
}

impl From<bool> for Data {
    fn from(flag: bool) -> Self {
        Data::Bool(flag)
    }
}

impl From<&str> for Data {
    fn from(text: &str) -> Self {
        Data::Str(text.into())
    }
}

impl From<String> for Data {
    fn from(text: String) -> Self {
        Data::Str(text.into())
    }
}

impl From<Vec<Data>> for Data {
    fn from(items: Vec<Data>) -> Self {
        Data::List(Arc::new(items))
    }
}

impl From<Map> for Data {
    fn from(map: Map) -> Self {
        Data::Map(map)
    }
}

/// A map that iterates in the byte order of its keys, as Go's templates and JSON encoder do.
#[derive(Clone, Debug, Default)]
pub struct Map(Arc<Sorted<Data>>);

impl PartialEq for Map {
    fn eq(&self, other: &Map) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.0 == other.0
    }
}

impl Map {
    /// An empty map.
    pub fn new() -> Self {
        Self::default()
    }

    /// The number of entries.
    #[inline]
    pub fn len(&self) -> usize {
        self.0.iter().len()
    }

    /// Whether there is no entry.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The value of `key`.
    pub fn get(&self, key: &str) -> Option<&Data> {
        self.0.get(key)
    }

    /// The value of `key`, for changing.
    pub fn get_mut(&mut self, key: &str) -> Option<&mut Data> {
        if self.contains_key(key) { Arc::make_mut(&mut self.0).get_mut(key) } else { None }
    }

    /// Whether `key` is present, even with a `null` value.
    pub fn contains_key(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    /// Sets `key`, and returns the value that it had.
    pub fn insert(&mut self, key: impl Into<Text>, value: impl Into<Data>) -> Option<Data> {
        Arc::make_mut(&mut self.0).insert(key.into(), value.into())
    }

    /// Removes `key`, and returns the value that it had.
    pub fn remove(&mut self, key: &str) -> Option<Data> {
        if self.contains_key(key) { Arc::make_mut(&mut self.0).remove(key) } else { None }
    }

    /// The entries, in key order.
    #[inline]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&Text, &Data)> + ExactSizeIterator {
        self.0.iter()
    }

    /// The entries, in key order, with values for changing.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&Text, &mut Data)> {
        Arc::make_mut(&mut self.0).iter_mut()
    }
}

/// Of two entries with one key, the later wins.
impl<K: Into<Text>> FromIterator<(K, Data)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, Data)>>(entries: I) -> Self {
        Map(Arc::new(entries.into_iter().map(|(key, value)| (key.into(), value)).collect()))
    }
}

impl serde::Serialize for Data {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Data::Null => serializer.serialize_unit(),
            Data::Bool(flag) => serializer.serialize_bool(*flag),
            Data::Int(number) => serializer.serialize_i64(*number),
            // Go writes a whole float without a fraction, and so must a report of ours.
            Data::Float(number) if number.fract() == 0.0 && number.abs() < 9e15 => {
                serializer.serialize_i64(*number as i64)
            }
            Data::Float(number) => serializer.serialize_f64(*number),
            Data::Str(text) => serializer.serialize_str(text),
            Data::RawStr(bytes) => serializer.serialize_str(&crate::utf8::lossy(bytes)),
            Data::List(items) => serializer.collect_seq(items.iter()),
            Data::Map(map) => map.serialize(serializer),
        }
    }
}

impl serde::Serialize for Map {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter().map(|(key, value)| (&**key, value)))
    }
}

/// Whole numbers become [`Data::Int`] where they fit.
impl<'de> serde::Deserialize<'de> for Data {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyData)
    }
}

struct AnyData;

impl<'de> serde::de::Visitor<'de> for AnyData {
    type Value = Data;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a JSON-like value")
    }

    fn visit_unit<E>(self) -> Result<Data, E> {
        Ok(Data::Null)
    }

    fn visit_none<E>(self) -> Result<Data, E> {
        Ok(Data::Null)
    }

    fn visit_some<D: serde::Deserializer<'de>>(self, deserializer: D) -> Result<Data, D::Error> {
        deserializer.deserialize_any(self)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Data, E> {
        Ok(Data::Bool(flag))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Data, E> {
        Ok(Data::Int(number))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Data, E> {
        Ok(i64::try_from(number).map_or(Data::Float(number as f64), Data::Int))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Data, E> {
        Ok(Data::Float(number))
    }

    fn visit_str<E>(self, text: &str) -> Result<Data, E> {
        Ok(text.into())
    }

    fn visit_seq<A: serde::de::SeqAccess<'de>>(self, mut access: A) -> Result<Data, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = access.next_element::<Data>()? {
            items.push(item);
        }
        Ok(items.into())
    }

    fn visit_map<A: serde::de::MapAccess<'de>>(self, mut access: A) -> Result<Data, A::Error> {
        let mut map = Map::new();
        while let Some((key, value)) = access.next_entry::<String, Data>()? {
            map.insert(key, value);
        }
        Ok(map.into())
    }
}
