//! Brings an object into a form in which two are equal if the server holds the same for both.
//!
//! A field that has its default is removed, so a manifest and a live object come out alike. Lists keep their
//! indexes, so a path into this form is a path into the object as it was written.

use chartproof_gocompat::{Data, Map};

use crate::field::whole_number;
use crate::quantity::Quantity;
use crate::schema::{FieldType, Schema, defaults};

const DEEPEST: usize = 64;

/// Type, field, and the first minor that stores it by default.
const GATED: &[(&str, &str, u32)] = &[
    ("JobSpec", "backoffLimitPerIndex", 29),
    ("JobSpec", "completionMode", 22),
    ("JobSpec", "managedBy", 32),
    ("JobSpec", "podFailurePolicy", 26),
    ("JobSpec", "successPolicy", 31),
];
/// The types whose empty value is the same as none.
const NEVER_MISSING: [&str; 5] = [
    "ObjectMeta",
    "PodSecurityContext",
    "ResourceRequirements",
    "VolumeResourceRequirements",
    "EmptyDirVolumeSource",
];

/// `data` must have been decoded.
pub fn canonical(schema: &Schema, shape: &FieldType, data: &Data, depth: usize) -> Data {
    match (shape, data) {
        _ if depth > DEEPEST => data.clone(),
        (FieldType::Struct(position), Data::Map(map)) => structure(schema, *position, map, depth).into(),
        (FieldType::Map(values), Data::Map(map)) => {
            let entries =
                map.iter().map(|(key, value)| (key.clone(), canonical(schema, values, value, depth + 1)));
            entries.collect::<Map>().into()
        }
        (FieldType::List(shape, _), Data::List(items)) => {
            items.iter().map(|item| canonical(schema, shape, item, depth + 1)).collect::<Vec<_>>().into()
        }
        (FieldType::Quantity, _) => {
            Quantity::of(data).map_or(Data::Null, |it| format!("{}e-3", it.thousandths()).into())
        }
        _ => whole_number(data).map_or_else(|| data.clone(), Data::Int),
    }
}

fn structure(schema: &Schema, position: usize, map: &Map, depth: usize) -> Map {
    let owner = schema.name_of(position);
    let fields = map.iter().filter_map(|(key, written)| {
        let shape = schema.field(position, key)?;
        if defaults::is_always_default(owner, key, written) || defaults::is_unstored_zero(owner, key, written)
        {
            return None;
        }
        if GATED.iter().any(|row| row.0 == owner && row.1 == &**key && schema.minor < row.2) {
            return None;
        }
        let value = canonical(schema, shape, written, depth + 1);
        let is_nothing = match (shape, &value) {
            // An empty address is one that an old server takes for a change.
            (_, Data::Str(text)) => {
                text.is_empty() && !defaults::is_meaningful_when_empty(key) && &**key != "clusterIP"
            }
            (_, Data::List(items)) => items.is_empty(),
            (FieldType::Struct(inner), Data::Map(map)) => {
                map.is_empty() && NEVER_MISSING.contains(&schema.name_of(*inner))
            }
            (_, Data::Map(map)) => map.is_empty(),
            _ => false,
        };
        (!is_nothing).then(|| (key.clone(), value))
    });
    let mut map: Map = fields.collect();
    match owner {
        "Container" if !map.contains_key("imagePullPolicy") => {
            let policy = defaults::pull_policy(map.get("image").and_then(Data::as_str).unwrap_or_default());
            map.insert("imagePullPolicy", policy);
        }
        "PodSpec" => {
            if let Some(account) =
                map.remove("serviceAccount").filter(|_| !map.contains_key("serviceAccountName"))
            {
                map.insert("serviceAccountName", account);
            }
        }
        "PersistentVolumeClaim" if depth > 0 => {
            ["apiVersion", "kind", "status"].iter().for_each(|key| drop(map.remove(key)))
        }
        _ => {}
    }
    map
}
