//! `.Release`.

use crate::context::Context;
use crate::error::Result;
use crate::heap::{Map, MapType, Value};
use crate::{Facts, Job};

pub fn release<'h>(cx: &Context<'h>, job: &Job<'h>) -> Result<Value<'h>> {
    let names = [("Name", job.release_name), ("Namespace", job.namespace), ("Service", "Helm")];
    let map = cx.heap.map_with_capacity(MapType::Any, 6);
    for (key, value) in
        names.map(|(key, text)| (key, Value::text(text))).into_iter().chain(history(&job.facts))
    {
        map.insert(key.as_bytes(), value)?;
    }
    Ok(Value::Map(map))
}

fn history<'h>(facts: &Facts<'_>) -> [(&'static str, Value<'h>); 3] {
    [
        ("IsInstall", Value::Bool(!facts.is_upgrade)),
        ("IsUpgrade", Value::Bool(facts.is_upgrade)),
        ("Revision", Value::Int(facts.revision.into())),
    ]
}

/// Whether `map` is `.Release`, or a copy of it.
pub fn is_release(map: Map<'_>) -> bool {
    !map.is_unread() && map.contains(b"IsUpgrade") && map.contains(b"IsInstall") && map.contains(b"Service")
}

/// Whether `key` of `map` tells of the release's history.
pub fn is_history(map: Map<'_>, key: &[u8]) -> bool {
    matches!(key, b"IsInstall" | b"IsUpgrade" | b"Revision") && is_release(map)
}

/// A copy of `release` with the history of `facts`.
pub fn with_history<'h>(release: Map<'h>, facts: &Facts<'_>) -> Result<Map<'h>> {
    let copy = release.map_values(Ok)?;
    history(facts).into_iter().try_for_each(|(key, value)| copy.insert(key.as_bytes(), value))?;
    Ok(copy)
}
