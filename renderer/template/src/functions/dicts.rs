//! Functions on maps.

use crate::call::functions;
use crate::context::Context;
use crate::error::{Fault, Result};
use crate::heap::{List, ListType, Map, MapType, Str, Value};

functions! {
    pub fn lookup {
        "dict" => dict,
        "get" => get,
        "set" => set,
        "unset" => unset,
        "hasKey" => has_key,
        "pluck" => pluck,
        "dig" => dig,
        "keys" => keys,
        "values" => values,
        "pick" => pick,
        "omit" => omit,
        "deepCopy" | "mustDeepCopy" => deep_copy,
        "merge" => super::merge::merge::<false, false>,
        "mustMerge" => super::merge::merge::<false, true>,
        "mergeOverwrite" => super::merge::merge::<true, false>,
        "mustMergeOverwrite" => super::merge::merge::<true, true>,
    }
}

/// Any value serves as a key, by its text. A last key without a value gets the empty string.
fn dict<'h>(cx: &Context<'h>, arguments: &[Value<'h>]) -> Result<Map<'h>> {
    let map = cx.heap.map_with_capacity(MapType::Any, arguments.len().div_ceil(2));
    for pair in arguments.chunks(2) {
        let key = if let Value::Str(key) | Value::Bytes(key) = pair[0] { key } else { cx.to_text(pair[0])? };
        map.insert(key, pair.get(1).copied().unwrap_or(Value::EMPTY))?;
    }
    Ok(map)
}

fn get<'h>(map: Map<'h>, key: Str<'h>) -> Value<'h> {
    map.get(key).unwrap_or(Value::EMPTY)
}

fn set<'h>(map: Map<'h>, key: Str<'h>, value: Value<'h>) -> Result<Map<'h>> {
    map.insert(key, value).map(|()| map)
}

fn unset<'h>(map: Map<'h>, key: Str<'h>) -> Map<'h> {
    map.remove(key);
    map
}

fn has_key<'h>(map: Map<'h>, key: Str<'h>) -> bool {
    map.contains(key)
}

fn pluck<'h>(cx: &Context<'h>, key: Str<'h>, maps: Vec<Map<'h>>) -> Result<List<'h>> {
    cx.heap.list(ListType::Any, maps.iter().filter_map(|map| map.get(key)).collect::<Vec<_>>())
}

/// Sprig asserts the exact type of each map on the way, so `.Values` itself will not do.
fn dig<'h>(cx: &Context<'h>, arguments: &[Value<'h>]) -> Result<Value<'h>> {
    let [keys @ .., fallback, root] = arguments else { return Err(too_few_to_dig()) };
    if keys.is_empty() {
        return Err(too_few_to_dig());
    }
    let mistyped = |value: Value<'h>, wanted| {
        Fault::new(format!(
            "interface conversion: interface {{}} is {}, not {wanted}",
            value.type_name(cx.flavor)
        ))
    };
    if let Some(&key) = keys.iter().find(|key| key.as_str().is_none()) {
        return Err(mistyped(key, "string"));
    }
    let mut found = *root;
    for key in keys.iter().filter_map(|key| key.as_str()) {
        let map = found
            .as_map()
            .filter(|map| map.ty() == MapType::Any)
            .ok_or_else(|| mistyped(found, "map[string]interface {}"))?;
        let Some(next) = map.get(key) else { return Ok(*fallback) };
        found = next;
    }
    Ok(found)
}

fn too_few_to_dig() -> Fault {
    Fault::new("dig needs at least three arguments")
}

/// Each map's keys come sorted, where Helm has them in a random order.
fn keys<'h>(cx: &Context<'h>, maps: Vec<Map<'h>>) -> Result<List<'h>> {
    cx.heap.check_list(maps.iter().map(|map| map.len()).sum())?;
    let keys: Vec<_> = maps.iter().flat_map(|map| map.sorted()).map(|(key, _)| Value::Str(key)).collect();
    cx.heap.list(ListType::Strings, keys)
}

fn values<'h>(cx: &Context<'h>, map: Map<'h>) -> Result<List<'h>> {
    cx.heap.list(ListType::Any, map.sorted().into_iter().map(|(_, value)| value))
}

fn pick<'h>(cx: &Context<'h>, map: Map<'h>, keys: Vec<Str<'h>>) -> Result<Map<'h>> {
    let picked = cx.heap.map_with_capacity(MapType::Any, keys.len());
    for key in keys {
        if let Some(value) = map.get(key) {
            picked.insert(key, value)?;
        }
    }
    Ok(picked)
}

fn omit<'h>(cx: &Context<'h>, map: Map<'h>, keys: Vec<Str<'h>>) -> Result<Map<'h>> {
    let rest = if map.is_nil() { cx.heap.map(MapType::Any) } else { map.map_values(Ok)? };
    for key in keys {
        rest.remove(key);
    }
    Ok(rest)
}

fn deep_copy<'h>(cx: &Context<'h>, value: Value<'h>) -> Result<Value<'h>> {
    if value.is_nil() {
        return Err(Fault::new("nil cannot be copied"));
    }
    copy(cx, value)
}

/// Templates cannot change strings, so those are shared.
fn copy<'h>(cx: &Context<'h>, value: Value<'h>) -> Result<Value<'h>> {
    match value {
        Value::Map(map) => match map.copy_if_unread() {
            Some(unread) => Ok(unread),
            None => cx.descend(|| map.map_values(|item| copy(cx, item))),
        }
        .map(Value::Map),
        Value::List(list) if !list.is_empty() => cx
            .descend(|| cx.heap.try_list(list.ty(), list.iter().map(|item| copy(cx, item))))
            .map(Value::List),
        // Only a time keeps its hidden fields. A copied version is 0.0.0.
        Value::Struct(record) if record.ty().name != "time.Time" => {
            let values = record.fields().map(|(field, value)| match value {
                _ if field.is_exported() => copy(cx, value),
                Value::Str(_) => Ok(Value::EMPTY),
                Value::Integer(ty, _) => Ok(Value::Integer(ty, 0)),
                _ => Ok(value),
            });
            cx.heap.record(record.ty(), &values.collect::<Result<Vec<_>>>()?).map(Value::Struct)
        }
        _ => Ok(value),
    }
}
