//! `merge` and its kin, by the rules of mergo 1.0.1.
//!
//! Nothing is copied: a map that only the source has becomes a part of both.

use crate::context::Context;
use crate::error::{Fault, Result};
use crate::heap::{Kind, Map, MapType, Struct, Value};

/// From this many entries on, a source is shared instead of copied where that gives the same.
const LARGE_MAP: usize = 64;

/// Whether mergo got through, or returned its error for a map that meets a pointer.
#[derive(PartialEq)]
enum Outcome {
    Merged,
    Clashed,
}

/// Merges `sources` into `target`, in order. After mergo's error, only the `MUST` functions fail.
pub fn merge<'h, const OVERWRITE: bool, const MUST: bool>(
    cx: &Context<'h>,
    mut target: Map<'h>,
    sources: Vec<Map<'h>>,
) -> Result<Value<'h>> {
    for source in sources {
        if target.is_nil() && !source.is_nil() {
            target = cx.heap.map(MapType::Any);
        }
        if merge_maps(cx, target, source, OVERWRITE)? == Outcome::Clashed {
            return if MUST { Err(Fault::new("src and dst must be of same type")) } else { Ok(Value::EMPTY) };
        }
    }
    Ok(Value::Map(target))
}

fn merge_maps<'h>(cx: &Context<'h>, target: Map<'h>, source: Map<'h>, overwrite: bool) -> Result<Outcome> {
    if target.is_nil() || target.identity() == source.identity() {
        return Ok(Outcome::Merged);
    }
    cx.spend(source.len() as u64 / 4)?;
    if source.len() >= LARGE_MAP.max(target.len()) && is_plain_union(target, source, overwrite) {
        return target.extend_sharing(source).map(|()| Outcome::Merged);
    }
    for (key, new) in source.iter() {
        let old = target.get(key).unwrap_or(Value::Nil);
        let replaces = match (old, new) {
            (_, Value::Nil) => overwrite,
            (Value::Map(old), Value::Map(new)) => {
                if cx.descend(|| merge_maps(cx, old, new, overwrite))? == Outcome::Clashed {
                    return Ok(Outcome::Clashed);
                }
                old.is_empty()
            }
            (Value::Struct(_), Value::Map(new))
                if old.kind() == Kind::Pointer && !overwrite && !new.is_nil() =>
            {
                return Ok(Outcome::Clashed);
            }
            (Value::Struct(record), Value::Map(_))
                if old.kind() == Kind::Struct && record.fields().any(|(field, _)| field.is_exported()) =>
            {
                return Err(Fault::new(format!("a map cannot be merged into a {}", record.ty().name)));
            }
            (Value::Struct(old), Value::Struct(new)) if old.is(new.ty()) => {
                merge_fields(cx, old, new, overwrite)?;
                overwrite
            }
            // `false`, `0` and `""` give way even without overwriting.
            _ => overwrite || !old.is_true(),
        };
        if replaces {
            if !matches!(target.ty(), MapType::Any | MapType::Values) && target.ty() != source.ty() {
                let (source, target) = (source.ty().name(cx.flavor), target.ty().name(cx.flavor));
                return Err(Fault::new(format!("a {source} cannot be merged into a {target}")));
            }
            target.insert(key, new)?;
        }
    }
    Ok(Outcome::Merged)
}

/// mergo cannot set the fields of a struct in a map, but it does merge the maps among them.
fn merge_fields<'h>(cx: &Context<'h>, target: Struct<'h>, source: Struct<'h>, overwrite: bool) -> Result<()> {
    for (&old, &new) in target.values().iter().zip(source.values()) {
        match (old, new) {
            (Value::Map(old), Value::Map(new)) => _ = cx.descend(|| merge_maps(cx, old, new, overwrite))?,
            (Value::Struct(old), Value::Struct(new)) => merge_fields(cx, old, new, overwrite)?,
            _ => {}
        }
    }
    Ok(())
}

/// Whether merging only adds every entry of `source` as it is.
fn is_plain_union<'h>(target: Map<'h>, source: Map<'h>, overwrite: bool) -> bool {
    matches!(target.ty(), MapType::Any | MapType::Values)
        && target.iter().all(|(key, _)| !source.contains(key))
        && (overwrite || source.iter().all(|(_, value)| !matches!(value, Value::Nil)))
}
