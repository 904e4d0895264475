//! URLs as Go reads them, which is not as browsers do.

use std::collections::BTreeMap;
use std::sync::Arc;

use chartproof_gocompat::url::Url;

use crate::cel::{Key, Meter, Outcome, Value, failed};
use crate::syntax;

#[derive(PartialEq)]
pub struct Address {
    url: Url,
    escaped_path: String,
}

pub fn call(name: &str, arguments: &[Value], meter: &Meter) -> Outcome<Option<Value>> {
    let text = |bytes: &[u8]| {
        meter.make_text(bytes.len())?;
        Ok(Value::from(&*String::from_utf8_lossy(bytes)))
    };
    Ok(Some(match (name, arguments) {
        ("isURL", [Value::String(written)]) => Value::Bool(syntax::is_request_uri(written)),
        ("url", [Value::String(written)]) => {
            Value::Url(Arc::new(address(written).ok_or_else(|| failed("a text is no URL"))?))
        }
        ("getScheme", [Value::Url(it)]) => text(&it.url.scheme)?,
        ("getHost", [Value::Url(it)]) => text(&it.url.host)?,
        ("getHostname", [Value::Url(it)]) => text(it.url.hostname())?,
        ("getPort", [Value::Url(it)]) => text(port(&it.url.host))?,
        ("getEscapedPath", [Value::Url(it)]) => text(it.escaped_path.as_bytes())?,
        ("getQuery", [Value::Url(it)]) => {
            meter.spend(it.url.query.len())?;
            query(&String::from_utf8_lossy(&it.url.query))
        }
        _ => return Ok(None),
    }))
}

fn address(written: &str) -> Option<Address> {
    if !syntax::is_request_uri(written) {
        return None;
    }
    let url = Url::parse(written.as_bytes(), false).ok()?;
    Some(Address { escaped_path: escaped_path(written, &url), url })
}

/// The path as it was written, if that needs no more escapes.
fn escaped_path(written: &str, url: &Url) -> String {
    let before_query = written.split(['?', '#']).next().unwrap_or_default();
    let path_start = before_query
        .match_indices('/')
        .map(|(start, _)| start)
        .take(3)
        .find(|&start| percent_decoded(&before_query[start..]).is_some_and(|path| path == url.path));
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.~!$&'()*+,;=:@[]%/".contains(&byte);
    match path_start.map(|start| &before_query[start..]) {
        Some(path) if path.bytes().all(is_plain) => path.into(),
        _ => {
            let mut escaped = Vec::new();
            Url { path: url.path.clone(), ..Url::default() }.write(&mut escaped);
            String::from_utf8_lossy(&escaped).into_owned()
        }
    }
}

fn port(host: &[u8]) -> &[u8] {
    let digits = host.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    let (name, port) = host.split_at(host.len() - digits);
    if name.ends_with(b":") { port } else { b"" }
}

/// Go leaves out each pair that it cannot read.
fn query(text: &str) -> Value {
    let decoded =
        |part: &str| Some(String::from_utf8_lossy(&percent_decoded(&part.replace('+', " "))?).into_owned());
    let mut values: BTreeMap<Key, Vec<Value>> = BTreeMap::new();
    for pair in text.split('&').filter(|pair| !pair.is_empty() && !pair.contains(';')) {
        let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
        if let Some((key, value)) = decoded(key).zip(decoded(value)) {
            values.entry(Key::String(key.into())).or_default().push(value.as_str().into());
        }
    }
    Value::Map(Arc::new(values.into_iter().map(|(key, values)| (key, Value::list(values))).collect()))
}

/// A fragment is the part of a URL that may hold anything.
fn percent_decoded(text: &str) -> Option<Vec<u8>> {
    Url::parse(format!("#{text}").as_bytes(), false).ok().map(|url| url.fragment)
}
