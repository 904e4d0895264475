//! Makes of a custom resource what the server stores: without unknown fields, and with defaults.

use std::sync::Arc;

use chartproof_gocompat::{Data, Map};

use super::{DEEPEST, Node, Version, keywords};
use crate::field::Field;
use crate::nearest::{self, Outline};
use crate::schema::Schema;
use crate::syntax::Syntax;
use crate::{Apply, rules};

const PRESERVE: &str = "x-kubernetes-preserve-unknown-fields";

pub fn stored(version: &Version, object: Field) -> Data {
    let mut pruner = Pruner { version, strict: object.apply() == Apply::ServerSide, owners: Vec::new() };
    let mut stored = pruner.value(version.schema, object, 0, false);
    if let (Some(map), Some(_)) = (stored.as_map_mut(), version.subresources.child("status")) {
        map.remove("status");
        // Apply has read it by then.
        if pruner.strict {
            keywords::check_types(version.schema.get("properties").get("status"), object.key("status"), 0);
        }
    }
    stored
}

struct Pruner<'d> {
    version: &'d Version<'d>,
    strict: bool,
    owners: Vec<(Node<'d>, usize)>,
}

impl<'d> Pruner<'d> {
    /// `open` is whether a schema further up preserves unknown fields. Below one, apply refuses none.
    fn value(&mut self, schema: Node<'d>, field: Field, depth: usize, open: bool) -> Data {
        let open = open || schema.flag(PRESERVE);
        match (field.data, schema.item()) {
            _ if depth > DEEPEST => field.data.clone(),
            (Data::Map(map), _) if matches!(schema.text("type"), "object" | "") => {
                self.owners.push((schema, depth));
                let mut map = self.entries(schema, map.clone(), field, depth, open);
                self.owners.pop();
                add_defaults(schema, &mut map, depth);
                map.into()
            }
            (Data::List(_), Some(items)) => {
                let value = |item: Field| match default_for_null(items, item.data) {
                    Some(default) => default,
                    None => self.value(items, item, depth + 1, open),
                };
                field.items().map(value).collect::<Vec<_>>().into()
            }
            _ => field.data.clone(),
        }
    }

    fn entries(&mut self, schema: Node<'d>, mut map: Map, field: Field, depth: usize, open: bool) -> Map {
        let is_resource = depth == 0 || schema.flag("x-kubernetes-embedded-resource");
        let keeps_unknown = self.version.keeps_unknown
            || schema.flag(PRESERVE)
            || schema.flag("additionalProperties")
            || !matches!(schema.0, Data::Map(_));
        for (key, entry) in field.entries() {
            let value = match (key, schema.entry(key)) {
                ("apiVersion" | "kind", _) if is_resource => continue,
                ("metadata", _) if is_resource => {
                    let built_in = Schema::of(field.minor());
                    built_in.decode(&built_in.metadata(), entry).or_else(|| Some(entry.data.clone()))
                }
                // Only a request that is decoded loses its nulls. Apply merges them in, and they are then refused.
                (_, Some(child)) if !entry.is_set() && !child.flag("nullable") => {
                    default_for_null(child, entry.data).or(self.strict.then_some(Data::Null))
                }
                (_, Some(child)) => Some(self.value(child, entry, depth + 1, open)),
                (_, None) if keeps_unknown => continue,
                (_, None) => {
                    // Apply takes a map that declares no field to hold anything.
                    let declares_fields = schema.child("properties").is_some() || is_resource;
                    let owner = format!("the schema of {}", self.version.kind);
                    let suggest = || nearest::suggest(entry, key, &self.owners);
                    entry.unknown(&owner, self.strict && declares_fields && !open, suggest);
                    None
                }
            };
            match value {
                Some(value) => map.insert(key, value),
                None => map.remove(key),
            };
        }
        if is_resource && depth > 0 {
            field.require(&["apiVersion", "kind"]);
            field.at("metadata.name").is(Syntax::PathSegment);
            rules::labels_and_annotations(field.key("metadata"));
        }
        map
    }
}

fn default_for_null(schema: Node, value: &Data) -> Option<Data> {
    let default = schema.get("default").0;
    (value.is_null() && !schema.flag("nullable") && !default.is_null()).then(|| completed(schema, default, 0))
}

fn add_defaults(schema: Node, map: &mut Map, depth: usize) {
    let properties = schema.get("properties").0.as_map().into_iter().flat_map(Map::iter);
    for (key, child) in properties {
        if let Some(default) = child.get("default").filter(|it| !it.is_null() && !map.contains_key(key)) {
            map.insert(key.clone(), completed(Node(child), default, depth + 1));
        }
    }
}

/// A default takes the defaults of its own fields. The items of a list do not, if it lies within another
/// default: lists of defaults that hold such lists would multiply without bound.
fn completed(schema: Node, default: &Data, depth: usize) -> Data {
    let mut value = default.clone();
    match (&mut value, schema.item()) {
        (Data::List(items), Some(item_schema)) if depth <= DEEPEST => {
            for item in Arc::make_mut(items) {
                *item = completed_map(item_schema, item, depth + 1);
            }
            value
        }
        _ => completed_map(schema, default, depth),
    }
}

fn completed_map(schema: Node, value: &Data, depth: usize) -> Data {
    let Some(mut map) = value.as_map().filter(|_| depth <= DEEPEST).cloned() else { return value.clone() };
    for (key, child) in schema.fields() {
        let given = map.get(key).unwrap_or(child.get("default").0);
        if !given.is_null() {
            map.insert(key, completed_map(child, given, depth + 1));
        }
    }
    map.into()
}
