//! `.Files`.

use super::glob::Glob;
use crate::File;
use crate::call::{FromValue, functions};
use crate::context::Context;
use crate::error::{Fault, Result};
use crate::heap::{List, ListType, Map, MapType, Str, Value};

functions! {
    pub fn methods {
        "AsConfig" => as_config,
        "AsSecrets" => as_secrets,
        "Get" => get,
        "GetBytes" => get_bytes,
        "Glob" => glob,
        "Lines" => lines,
    }
}

pub fn files<'h>(cx: &Context<'h>, files: &'h [File]) -> Result<Value<'h>> {
    let map = cx.heap.map_with_capacity(MapType::Files, files.len());
    files.iter().try_for_each(|file| map.insert(file.name.as_bytes(), Value::Bytes(&file.bytes)))?;
    Ok(Value::Map(map))
}

#[derive(Clone, Copy)]
struct Files<'h>(Map<'h>);

impl<'h> FromValue<'h> for Files<'h> {
    const GO_TYPE: &'static str = "engine.files";

    fn from_value(_: &Context<'h>, value: Value<'h>, _: bool) -> Option<Self> {
        value.as_map().map(Files)
    }
}

fn get<'h>(files: Files<'h>, name: Str<'h>) -> Str<'h> {
    if let Some(Value::Bytes(bytes)) = files.0.get(name) { bytes } else { b"" }
}

fn get_bytes<'h>(files: Files<'h>, name: Str<'h>) -> Value<'h> {
    Value::Bytes(get(files, name))
}

fn glob<'h>(cx: &Context<'h>, files: Files<'h>, pattern: Str<'h>) -> Result<Map<'h>> {
    let (glob, chosen) = (Glob::parse(cx, pattern)?, cx.heap.map(MapType::Files));
    for (name, contents) in files.0.iter() {
        // Helm takes a malformed pattern for one that matches everything.
        if glob.as_ref().map_or(Ok(true), |glob| glob.matches(cx, name))? {
            chosen.insert(name, contents)?;
        }
    }
    Ok(chosen)
}

fn lines<'h>(cx: &Context<'h>, files: Files<'h>, name: Str<'h>) -> Result<List<'h>> {
    let text = get(files, name);
    if text.is_empty() {
        if files.0.contains(name) && !cx.minor().splits_empty_files {
            return Err(Fault::new("the file is empty, which Helm cannot split into lines"));
        }
        return cx.heap.list(ListType::Strings, []);
    }
    let text = text.strip_suffix(b"\n").unwrap_or(text);
    let mut lines = text.split(|&byte| byte == b'\n');
    let count = memchr::memchr_iter(b'\n', text).count() + 1;
    cx.heap.list(ListType::Strings, (0..count).map(|_| Value::Str(lines.next().unwrap_or_default())))
}

fn as_config<'h>(cx: &Context<'h>, files: Files<'h>) -> Result<Str<'h>> {
    by_base_name(cx, files, Ok)
}

fn as_secrets<'h>(cx: &Context<'h>, files: Files<'h>) -> Result<Str<'h>> {
    by_base_name(cx, files, |contents| super::apply(cx, "b64enc", Value::Str(contents)))
}

/// Of files with one base name, Helm keeps any one. We keep the last by path.
fn by_base_name<'h>(
    cx: &Context<'h>,
    files: Files<'h>,
    encode: impl Fn(Str<'h>) -> Result<Str<'h>>,
) -> Result<Str<'h>> {
    let map = cx.heap.map(MapType::Strings);
    for (name, _) in files.0.sorted() {
        let base = memchr::memrchr(b'/', name).map_or(name, |slash| &name[slash + 1..]);
        map.insert(base, Value::Str(encode(get(files, name))?))?;
    }
    super::apply(cx, "toYaml", Value::Map(map))
}
