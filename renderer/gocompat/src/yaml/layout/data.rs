//! What a document means to kustomize, which reads it with go-yaml v3 and hands it on as JSON.
//!
//! Unlike in Helm, `yes` and `on` are words, a date is a time, and a key must be a string that comes once.

use foldhash::{HashMap, HashSet};

use super::{Body, Quoting, Value};
use crate::stack::nested;
use crate::yaml::meaning::Meaning;
use crate::yaml::read::scalar_data;
use crate::{Data, Map, Step};

/// A key that kustomize fails on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unreadable {
    /// The way to the key, itself included.
    pub path: Vec<Step>,
    /// What is wrong with it.
    pub cause: &'static str,
}

impl Value {
    /// The value, with the first key that kustomize fails on. Aliases share what they name, so the caller must
    /// have read the text within its limits before it walks the result.
    pub fn to_data(&self) -> (Data, Option<Unreadable>) {
        let mut reader = Reader::default();
        (reader.value(self, false), reader.fault)
    }

    /// Does to an object's annotations what `kustomize build` does: it joins them where the key comes twice,
    /// keeps the last of each name, and makes a string of each value as it is written.
    pub fn settle_annotations(&mut self) {
        let Some(metadata) = self.field("metadata") else { return };
        let is_written_out = |value: &Value| value.is_map() && value.anchor.is_empty() || value.is_null();
        let mut all = Vec::new();
        while let Some(annotations) = metadata.remove("annotations", is_written_out) {
            if let Body::Map { fields, .. } = annotations.body {
                all.extend(fields);
            }
        }
        let mut seen = HashSet::default();
        all.reverse();
        all.retain(|(key, _)| seen.insert(key.text().map(str::to_owned)));
        all.reverse();
        for (_, value) in &mut all {
            if let Body::Scalar(_, quoting) = &mut value.body {
                *quoting = Quoting::Double;
            }
        }
        if !all.is_empty() {
            metadata.field_or("annotations", Value::of(Body::Map { fields: all, is_flow: false }));
        }
    }
}

#[derive(Default)]
struct Reader<'a> {
    anchors: HashMap<&'a str, (&'a Value, Data)>,
    depth: usize,
    fault: Option<Unreadable>,
}

impl<'a> Reader<'a> {
    fn value(&mut self, value: &'a Value, in_flow: bool) -> Data {
        self.depth += 1;
        let data = nested(self.depth, || match &value.body {
            // kyaml writes the document once more, and there an empty value in braces gets quotes.
            Body::Scalar(text, Quoting::Plain) if text.is_empty() && in_flow => "".into(),
            Body::Scalar(text, quoting) => scalar(text, *quoting, &value.tag),
            Body::Alias(name) => {
                self.anchors.get(name.as_str()).map(|(_, data)| data.clone()).unwrap_or_default()
            }
            Body::List { items, is_flow } => {
                let read = |(at, item)| self.below(|| Step::Index(at), item, *is_flow);
                items.iter().enumerate().map(read).collect::<Vec<_>>().into()
            }
            Body::Map { fields, is_flow } => self.map(fields, *is_flow).into(),
        });
        self.depth -= 1;
        if !value.anchor.is_empty() {
            self.anchors.insert(&value.anchor, (value, data.clone()));
        }
        data
    }

    fn below(&mut self, step: impl FnOnce() -> Step, value: &'a Value, in_flow: bool) -> Data {
        let was_sound = self.fault.is_none();
        let data = self.value(value, in_flow);
        if let Some(fault) = self.fault.as_mut().filter(|_| was_sound) {
            fault.path.insert(0, step());
        }
        data
    }

    /// The keys without a value in the map that `alias` names.
    fn empty_keys(&self, alias: &Value) -> impl Iterator<Item = &'a str> + use<'a> {
        let named = if let Body::Alias(name) = &alias.body { self.anchors.get(name.as_str()) } else { None };
        let fields: &'a [(Value, Value)] = match named.map(|&(value, _)| &value.body) {
            Some(Body::Map { fields, .. }) => fields,
            _ => &[],
        };
        fields
            .iter()
            .filter(|(_, value)| value.is_null() && value.text() == Some(""))
            .filter_map(|(key, _)| key.text())
    }

    fn map(&mut self, fields: &'a [(Value, Value)], is_flow: bool) -> Map {
        let (mut merged, mut own, mut seen) = (Vec::new(), Vec::new(), HashSet::default());
        for (key, value) in fields {
            if matches!(&key.body, Body::Scalar(text, Quoting::Plain) if text == "<<") {
                let source = self.value(value, is_flow);
                let maps = source.as_list().unwrap_or(std::slice::from_ref(&source)).iter().rev();
                merged.extend(
                    maps.filter_map(Data::as_map).flat_map(Map::iter).map(|(k, v)| (k.clone(), v.clone())),
                );
                // An empty value is written with quotes or without by the map that it ends up in.
                let empty = if is_flow { Data::from("") } else { Data::Null };
                merged.extend(self.empty_keys(value).map(|key| (key.into(), empty.clone())));
                continue;
            }
            let meant = self.value(key, false);
            let name = meant.scalar_text().unwrap_or_default();
            let cause = match meant {
                Data::Str(_) if seen.insert(name.clone()) => None,
                Data::Str(_) => Some("the key is written twice"),
                _ => Some("the key is no string unless it is quoted"),
            };
            if let Some(cause) = cause.filter(|_| self.fault.is_none()) {
                self.fault = Some(Unreadable { path: vec![Step::Key(name.clone())], cause });
            }
            let data = self.below(|| Step::Key(name.clone()), value, is_flow);
            own.push((name, data));
        }
        merged.into_iter().chain(own).collect()
    }
}

fn scalar(text: &str, quoting: Quoting, tag: &str) -> Data {
    let is_resolved = match tag {
        "!!int" | "!!float" | "!!bool" | "!!null" | "!!timestamp" => true,
        _ => tag.is_empty() && quoting == Quoting::Plain,
    };
    if is_resolved { scalar_data(Meaning::of_v3(text), text, true) } else { text.into() }
}
