//! Functions that write and read YAML, JSON and TOML.
//!
//! Most hide their errors: a writer gives the empty string, and a reader puts Go's message in its result.

mod decode;
mod marshal;
mod pretty;
mod toml;

use chartproof_gocompat::{json, yaml};

use crate::call::functions;
use crate::context::Context;
use crate::error::Result;
use crate::heap::{Str, Value};

functions! {
    pub fn lookup {
        "toYaml" => to_yaml_or_empty,
        "mustToYaml" => to_yaml,
        "toYamlPretty" => to_yaml_pretty,
        "toJson" => to_json_or_empty,
        "mustToJson" => to_json,
        "toPrettyJson" => to_pretty_json_or_empty,
        "mustToPrettyJson" => to_pretty_json,
        "toRawJson" | "mustToRawJson" => to_raw_json,
        "toToml" => toml::to_toml,
        "mustToToml" => toml::must_to_toml,
        "fromYaml" => decode::from_yaml,
        "fromYamlArray" => decode::from_yaml_array,
        "fromJson" => decode::from_json,
        "fromJsonArray" => decode::from_json_array,
        "mustFromJson" => decode::must_from_json,
        "fromToml" => decode::from_toml,
    }
}

fn or_empty(written: Result<Str<'_>>) -> Result<Str<'_>> {
    written.or_else(|fault| if fault.is_fatal() { Err(fault) } else { Ok(b"") })
}

/// A document without its last newline.
fn yaml_document<'h>(
    cx: &Context<'h>,
    style: yaml::Style,
    write: impl FnOnce(&mut yaml::Writer<'_>) -> Result<()>,
) -> Result<Str<'h>> {
    let text = cx.heap.build(|out| write(&mut yaml::Writer::new(out, style)))?;
    Ok(text.strip_suffix(b"\n").unwrap_or(text))
}

fn to_yaml<'h>(cx: &Context<'h>, value: Value<'h>) -> Result<Str<'h>> {
    yaml_document(cx, yaml::Style::V2, |writer| marshal::write(cx, writer, value, marshal::Fields::Sorted))
}

fn to_yaml_or_empty<'h>(cx: &Context<'h>, value: Value<'h>) -> Result<Str<'h>> {
    or_empty(to_yaml(cx, value))
}

fn to_yaml_pretty<'h>(cx: &Context<'h>, value: Value<'h>) -> Result<Str<'h>> {
    yaml_document(cx, yaml::Style::V3, |writer| pretty::write(cx, writer, value))
}

fn json_text<'h>(cx: &Context<'h>, value: Value<'h>, style: json::Style) -> Result<Str<'h>> {
    cx.heap
        .build(|out| marshal::write(cx, &mut json::Writer::new(out, style), value, marshal::Fields::Declared))
}

fn to_json<'h>(cx: &Context<'h>, value: Value<'h>) -> Result<Str<'h>> {
    json_text(cx, value, json::Style::MARSHAL)
}

fn to_json_or_empty<'h>(cx: &Context<'h>, value: Value<'h>) -> Result<Str<'h>> {
    or_empty(to_json(cx, value))
}

fn to_pretty_json<'h>(cx: &Context<'h>, value: Value<'h>) -> Result<Str<'h>> {
    json_text(cx, value, json::Style { escape_html: true, indent: true })
}

fn to_pretty_json_or_empty<'h>(cx: &Context<'h>, value: Value<'h>) -> Result<Str<'h>> {
    or_empty(to_pretty_json(cx, value))
}

fn to_raw_json<'h>(cx: &Context<'h>, value: Value<'h>) -> Result<Str<'h>> {
    json_text(cx, value, json::Style { escape_html: false, indent: false })
}
