//! The strategic merge patch of Helm 3 and `kubectl apply`, which cannot be made if a list's item lacks its key.
//!
//! The client pairs the items of each list that both sides have, before it looks whether anything changed.

use chartproof_gocompat::Data;

use crate::field::Field;
use crate::schema::{FieldType, Schema};

pub fn check(schema: &Schema, shape: &FieldType, old: &Data, new: Field) {
    let FieldType::Struct(position) = shape else { return };
    for (key, entry) in new.entries() {
        let Some((shape, old)) = schema.field(*position, key).zip(old.get(key)) else { continue };
        match (shape, shape.merge_key(key), old, entry.data) {
            (FieldType::List(items, _), Some(merge_key), Data::List(old), Data::List(_))
                if !old.is_empty() =>
            {
                check_list(schema, items, merge_key, old, entry);
            }
            _ => check(schema, shape, old, entry),
        }
    }
}

fn check_list(schema: &Schema, items: &FieldType, key: &str, old: &[Data], new: Field) {
    // The server does not store an empty name, so the live object lacks what the old manifest left empty.
    let is_named =
        |item: &Data| item.get(key).is_some_and(|name| !name.is_null() && name.as_str() != Some(""));
    if !old.iter().all(is_named) {
        return new
            .refuse(format!("no patch can be made, because an item of the existing list has no {key}"));
    }
    let name = |item: &Data| item.get(key).and_then(Data::scalar_text);
    let before: foldhash::HashMap<_, _> = old.iter().map(|item| (name(item), item)).collect();
    for item in new.items() {
        if item.data.get(key).is_none() {
            item.refuse(format!("no patch can be made, because this item has no {key}"));
        } else if let Some(old) = before.get(&name(item.data)) {
            check(schema, items, old, item);
        }
    }
}
