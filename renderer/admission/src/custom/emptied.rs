//! An oddity of server-side apply. When it removes all that a map held, it leaves null in place of `{}`, and a
//! map that is left with nothing but empty keyed lists goes altogether. A custom resource's schema refuses both.

use chartproof_gocompat::Data;

use super::{DEEPEST, Node};
use crate::field::Field;
use crate::nearest::Outline;

/// The newest server on which this was seen.
pub const LAST_MINOR: u32 = 34;

/// Both sides are as they were written, without defaults.
pub fn check(schema: Node, old: &Data, new: Field, depth: usize) {
    if depth > DEEPEST || old == new.data || schema.text("x-kubernetes-map-type") == "atomic" {
        return;
    }
    for (key, entry) in new.entries().filter(|(key, _)| depth > 0 || !matches!(*key, "metadata" | "status")) {
        let (Some(child), Some(before)) = (schema.entry(key), old.get(key)) else { continue };
        if is_emptied(child, before, entry) && child.get("default").0.is_null() {
            let is_required = schema.list("required").iter().any(|name| name.as_str() == Some(key));
            if entry.is_empty() && !child.flag("nullable") {
                entry.refuse(
                    "server-side apply turns a map that is emptied into null, which the schema refuses",
                );
            } else if !entry.is_empty() && is_required {
                entry.refuse(
                    "server-side apply removes a map whose lists are all emptied, and the schema needs it",
                );
            }
        }
        check(child, before, entry, depth + 1);
    }
    for (item, old) in schema.paired_items(new, Some(old)) {
        if let Some(old) = old {
            check(schema.get("items"), old, item, depth + 1);
        }
    }
}

fn is_emptied(schema: Node, old: &Data, new: Field) -> bool {
    let is_empty_keyed_list = |(key, entry): (&str, Field)| {
        let list_type = schema.entry(key).map(|list| list.text("x-kubernetes-list-type"));
        entry.data.as_list().is_some_and(<[Data]>::is_empty) && matches!(list_type, Some("map" | "set"))
    };
    new.data.as_map().is_some()
        && old != new.data
        && old.as_map().is_some_and(|old| !old.is_empty())
        && schema.text("type") == "object"
        && schema.text("x-kubernetes-map-type") != "atomic"
        && new.entries().all(is_empty_keyed_list)
        // A default belongs to no one, so it stays, and keeps an empty map from becoming null.
        && (!new.is_empty() || schema.fields().iter().all(|(_, field)| field.get("default").0.is_null()))
}
