//! URLs, taken apart and put together.

use chartproof_gocompat::url::Url;

use crate::call::functions;
use crate::context::Context;
use crate::error::{Fault, Result};
use crate::heap::{Map, MapType, Str, Value};

functions! {
    pub fn lookup {
        "urlParse" => url_parse,
        "urlJoin" => url_join,
    }
}

fn parse(cx: &Context<'_>, what: &str, text: &[u8]) -> Result<Url> {
    Url::parse(text, cx.minor().strict_url_hosts)
        .map_err(|error| Fault::new(format!("unable to parse {what}: {error}")))
}

fn url_parse<'h>(cx: &Context<'h>, text: Str<'h>) -> Result<Map<'h>> {
    let url = parse(cx, "url", text)?;
    let map = cx.heap.map_with_capacity(MapType::Any, 8);
    for (key, part) in [
        ("scheme", &*url.scheme),
        ("userinfo", url.userinfo.as_deref().unwrap_or_default()),
        ("host", &url.host),
        ("hostname", url.hostname()),
        ("path", &url.path),
        ("query", &url.query),
        ("opaque", &url.opaque),
        ("fragment", &url.fragment),
    ] {
        map.insert_new(key.as_bytes(), Value::Str(cx.heap.string(part)?))?;
    }
    Ok(map)
}

fn url_join<'h>(cx: &Context<'h>, parts: Map<'h>) -> Result<Vec<u8>> {
    let part = |key: &str| match parts.get(key.as_bytes()).unwrap_or(Value::EMPTY) {
        Value::Str(text) => Ok(text.to_vec()),
        other => Err(Fault::new(format!("the key {key} must hold a string, not {}", other.kind_name()))),
    };
    let userinfo = match &*part("userinfo")? {
        [] => None,
        userinfo => parse(cx, "userinfo", &[b"any://", userinfo, b"@host"].concat())?.userinfo,
    };
    let url = Url {
        scheme: part("scheme")?,
        opaque: part("opaque")?,
        userinfo,
        host: part("host")?,
        path: part("path")?,
        query: part("query")?,
        fragment: part("fragment")?,
    };
    let mut text = Vec::new();
    url.write(&mut text);
    Ok(text)
}
