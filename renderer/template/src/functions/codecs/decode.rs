//! `fromYaml`, `fromJson`, `fromToml` and their kin, which put Go's error message in their result.

use chartproof_gocompat::time::{Time, Zone};
use chartproof_gocompat::toml::{self, Toml};
use chartproof_gocompat::{Data, json, yaml};

use crate::call::IntoValue;
use crate::context::Context;
use crate::error::{Fault, Result};
use crate::functions::dates::{self, Moment};
use crate::heap::{ListType, MapType, Str, Value};
use crate::{Limit, stack};

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Yaml,
    Json,
}

#[derive(Clone, Copy, PartialEq)]
enum Wanted {
    Map,
    List,
}

pub fn from_yaml<'h>(cx: &Context<'h>, text: Str<'h>) -> Result<Value<'h>> {
    unmarshal(cx, text, Format::Yaml, Wanted::Map)
}

pub fn from_yaml_array<'h>(cx: &Context<'h>, text: Str<'h>) -> Result<Value<'h>> {
    unmarshal(cx, text, Format::Yaml, Wanted::List)
}

pub fn from_json<'h>(cx: &Context<'h>, text: Str<'h>) -> Result<Value<'h>> {
    unmarshal(cx, text, Format::Json, Wanted::Map)
}

pub fn from_json_array<'h>(cx: &Context<'h>, text: Str<'h>) -> Result<Value<'h>> {
    unmarshal(cx, text, Format::Json, Wanted::List)
}

/// Sprig's, which takes any value. Helm's own `fromJson` takes only an object.
pub fn must_from_json<'h>(cx: &Context<'h>, text: Str<'h>) -> Result<Value<'h>> {
    match parse(cx, text, Format::Json) {
        Ok((data, None)) => cx.heap.import(&data),
        Ok((_, Some(error))) | Err(error) => {
            go_text(cx, &error).and_then(|_| Err(Fault::new(format!("invalid JSON at {error}"))))
        }
    }
}

/// The value, with any error that Go reads on after.
fn parse(cx: &Context<'_>, text: &[u8], format: Format) -> Result<(Data, Option<yaml::Error>), yaml::Error> {
    // What aliases expand to is bounded as if it had been written out.
    let options = yaml::Options {
        max_depth: cx.budget.nesting,
        max_alias_bytes: cx.budget.string_bytes,
        ..Default::default()
    };
    match format {
        Format::Yaml => yaml::read_with(text, &options).map(|data| (data, None)),
        Format::Json => json::read_past_overflow(text, &options),
    }
}

/// Go's message, or the end of the render where Go has none because it has no such limit.
fn go_text<'e>(cx: &Context<'_>, error: &'e yaml::Error) -> Result<&'e str> {
    error.go_text().ok_or_else(|| match error.limit {
        Some(yaml::Limit::AliasBytes) => Fault::limit(Limit::StringBytes, cx.budget.string_bytes as u64),
        _ => Fault::limit(Limit::Nesting, cx.budget.nesting as u64),
    })
}

fn unmarshal<'h>(cx: &Context<'h>, text: Str<'h>, format: Format, wanted: Wanted) -> Result<Value<'h>> {
    let heap = cx.heap;
    cx.spend(text.len() as u64 / 32)?;
    let (unreadable, mistyped) = match format {
        Format::Yaml => ("error converting YAML to JSON: ", "error unmarshaling JSON: while decoding JSON: "),
        Format::Json => ("", ""),
    };
    let data = match parse(cx, text, format) {
        Ok((Data::Map(mut map), Some(error))) if wanted == Wanted::Map => {
            map.insert("Error", go_text(cx, &error)?);
            Data::Map(map)
        }
        Ok((Data::List(_), Some(error))) if wanted == Wanted::List => {
            return failure(cx, go_text(cx, &error)?, wanted);
        }
        Ok((Data::Null, Some(_))) => Data::Float(f64::INFINITY),
        Ok((data, _)) => data,
        Err(error) => return failure(cx, &format!("{unreadable}{}", go_text(cx, &error)?), wanted),
    };
    let found = match (&data, wanted, format) {
        (Data::Map(_), Wanted::Map, _) | (Data::List(_), Wanted::List, _) => return heap.import(&data),
        (Data::Null, Wanted::Map, Format::Yaml) => return Ok(Value::Map(heap.map(MapType::Any))),
        (Data::Null, Wanted::Map, Format::Json) => return Ok(Value::Map(heap.nil_map(MapType::Any))),
        (Data::Null, Wanted::List, Format::Yaml) => return heap.list(ListType::Any, []).map(Value::List),
        (Data::Null, Wanted::List, Format::Json) => return Ok(Value::List(heap.nil_list(ListType::Any))),
        (Data::Bool(_), ..) => "bool",
        (Data::Int(_) | Data::Float(_), ..) => "number",
        (Data::Str(_) | Data::RawStr(_), ..) => "string",
        (Data::List(_), ..) => "array",
        (Data::Map(_), ..) => "object",
    };
    let go_type = if wanted == Wanted::Map { "map[string]interface {}" } else { "[]interface {}" };
    failure(cx, &format!("{mistyped}json: cannot unmarshal {found} into Go value of type {go_type}"), wanted)
}

fn failure<'h>(cx: &Context<'h>, message: &str, wanted: Wanted) -> Result<Value<'h>> {
    let message = Value::Str(cx.heap.string(message)?);
    match wanted {
        Wanted::Map => cx.heap.map_of(MapType::Any, &[("Error", message)]).map(Value::Map),
        Wanted::List => cx.heap.list(ListType::Any, [message]).map(Value::List),
    }
}

pub fn from_toml<'h>(cx: &Context<'h>, text: Str<'h>) -> Result<Value<'h>> {
    cx.spend(text.len() as u64 / 8)?;
    let version = cx.minor().toml_version;
    match stack::ensure(|| toml::read(text, version)) {
        Ok(table) => import_toml(cx, &table),
        Err(error) => failure(cx, go_text(cx, &error)?, Wanted::Map),
    }
}

fn import_toml<'h>(cx: &Context<'h>, value: &Toml) -> Result<Value<'h>> {
    let heap = cx.heap;
    let list =
        |ty, items: &[Toml]| cx.descend(|| heap.try_list(ty, items.iter().map(|item| import_toml(cx, item))));
    Ok(match value {
        Toml::Bool(flag) => Value::Bool(*flag),
        Toml::Int(number) => Value::Int64(*number),
        Toml::Float(number) => Value::Float(*number),
        Toml::Str(text) => Value::Str(heap.string(text)?),
        Toml::Time(text) => {
            dates::must_to_date(cx, b"2006-01-02T15:04:05Z07:00", text.as_bytes())?.into_value(cx)?
        }
        Toml::LocalTime(text, kind) => {
            let zone = Zone::Fixed(kind.zone_name().to_owned(), dates::local_offset(cx)?);
            let time = Time::parse(toml::Local::DateTime.layout(), text.as_bytes(), &zone);
            Moment::from(time.map_err(|error| Fault::new(error.to_string()))?).into_value(cx)?
        }
        Toml::Array(items) => Value::List(list(ListType::Any, items)?),
        Toml::Tables(items) => Value::List(list(ListType::Maps, items)?),
        Toml::Table(entries) => {
            let map = heap.map_with_capacity(MapType::Any, entries.len());
            cx.descend(|| {
                entries
                    .iter()
                    .try_for_each(|(key, value)| map.insert(heap.string(key)?, import_toml(cx, value)?))
            })?;
            Value::Map(map)
        }
    })
}
