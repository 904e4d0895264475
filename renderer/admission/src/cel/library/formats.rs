//! The named formats, which are the server's own forms of names and of a schema's strings.

use crate::cel::{Meter, Outcome, Value};
use crate::custom::formats;
use crate::syntax::Syntax;

const NAMES: [(&str, Syntax); 8] = [
    ("dns1035Label", Syntax::LetterLabel),
    ("dns1035LabelPrefix", Syntax::LetterLabel),
    ("dns1123Label", Syntax::DnsLabel),
    ("dns1123LabelPrefix", Syntax::DnsLabel),
    ("dns1123Subdomain", Syntax::Subdomain),
    ("dns1123SubdomainPrefix", Syntax::Subdomain),
    ("labelValue", Syntax::LabelValue),
    ("qualifiedName", Syntax::QualifiedName),
];
const OF_SCHEMAS: [&str; 5] = ["byte", "date", "datetime", "uri", "uuid"];

pub fn named(name: &str) -> Option<Value> {
    NAMES.iter().map(|row| row.0).chain(OF_SCHEMAS).find(|known| *known == name).map(Value::Format)
}

pub(super) fn call(name: &str, arguments: &[Value], _: &Meter) -> Outcome<Option<Value>> {
    Ok(match (name, arguments) {
        ("format.named", [Value::String(name)]) => Some(Value::optional(named(name))),
        ("validate", [Value::Format(format), Value::String(text)]) => {
            let faults = fault(format, text).map(|fault| Value::list(vec![fault.as_str().into()]));
            Some(Value::optional(faults))
        }
        (_, []) => name.strip_prefix("format.").and_then(named),
        _ => None,
    })
}

fn fault(format: &str, text: &str) -> Option<String> {
    let Some((_, syntax)) = NAMES.iter().find(|row| row.0 == format) else {
        let is_allowed = !text.is_empty() && formats::allows(format, text, u32::MAX);
        return (!is_allowed).then(|| format!("does not have the format {format}"));
    };
    // Something will follow a prefix, so it may end in a dash.
    match text.strip_suffix('-') {
        Some(start) if format.ends_with("Prefix") && !start.is_empty() => syntax.fault(&format!("{start}a")),
        _ => syntax.fault(text),
    }
}
