//! The methods of Helm's type `Values`, which `.`, `.Values` and `.Template` have.

use crate::call::functions;
use crate::context::Context;
use crate::error::{Fault, Result};
use crate::heap::{Map, MapType, Str, Value};

functions! {
    pub fn methods {
        "AsMap" => as_map,
        "Encode" => encode,
        "PathValue" => path_value,
        "Table" => table,
        "YAML" => yaml,
    }
}

/// A quick test that most keys fail.
#[inline]
pub fn may_be_method(name: &[u8]) -> bool {
    matches!(name, [b'A' | b'E' | b'P' | b'Y', ..] | [b'T', b'a', ..])
}

fn as_map<'h>(cx: &Context<'h>, values: Map<'h>) -> Map<'h> {
    if values.is_empty() { cx.heap.map(MapType::Any) } else { values }
}

fn encode<'h>(_values: Map<'h>, _writer: Value<'h>) -> Result<Value<'h>> {
    Err(Fault::new("it needs an io.Writer, which no template can have"))
}

/// The map at a path of keys that dots separate.
pub fn table<'h>(values: Map<'h>, path: Str<'h>) -> Result<Map<'h>> {
    path.split(|&byte| byte == b'.').try_fold(values, |map, key| match map.get(key) {
        Some(Value::Map(inner)) if matches!(inner.ty(), MapType::Any | MapType::Values) => {
            Ok(inner.retyped(MapType::Values))
        }
        _ => Err(Fault::new(format!("{:?} is not a table", String::from_utf8_lossy(key)))),
    })
}

fn path_value<'h>(values: Map<'h>, path: Str<'h>) -> Result<Value<'h>> {
    let (parent, key) = match memchr::memrchr(b'.', path) {
        Some(dot) => (table(values, &path[..dot]).ok(), &path[dot + 1..]),
        None => (Some(values).filter(|_| !path.is_empty()), path),
    };
    let is_table = |value: &Value<'_>| matches!(value, Value::Map(map) if map.ty() == MapType::Any);
    let found = parent.and_then(|parent| parent.get(key)).filter(|value| !is_table(value));
    found.ok_or_else(|| Fault::new(format!("{:?} is not a value", String::from_utf8_lossy(key))))
}

fn yaml<'h>(cx: &Context<'h>, values: Map<'h>) -> Result<Str<'h>> {
    let text = super::apply(cx, "mustToYaml", Value::Map(values))?;
    cx.heap.string([text, b"\n"].concat())
}
