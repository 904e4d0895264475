//! Semantic versions. Their build metadata has no say in their order.

use std::sync::Arc;

use chartproof_gocompat::semver::Version;

use crate::cel::{Meter, Outcome, Value, failed};

pub fn call(name: &str, arguments: &[Value], _: &Meter) -> Outcome<Option<Value>> {
    Ok(Some(match (name, arguments) {
        ("isSemver", [Value::String(text), flag @ ..]) => Value::Bool(read(text, flag).is_some()),
        ("semver", [Value::String(text), flag @ ..]) => {
            Value::Version(Arc::new(read(text, flag).ok_or_else(|| failed("a text is no version"))?))
        }
        ("major", [Value::Version(version)]) => Value::Int(version.major as i64),
        ("minor", [Value::Version(version)]) => Value::Int(version.minor as i64),
        ("patch", [Value::Version(version)]) => Value::Int(version.patch as i64),
        ("isGreaterThan", [Value::Version(left), Value::Version(right)]) => Value::Bool(left > right),
        ("isLessThan", [Value::Version(left), Value::Version(right)]) => Value::Bool(left < right),
        ("compareTo", [Value::Version(left), Value::Version(right)]) => Value::Int(left.cmp(right) as i64),
        _ => return Ok(None),
    }))
}

/// With the flag, a `v`, leading zeros and missing numbers are fine, unless something follows the missing ones.
fn read(text: &str, flag: &[Value]) -> Option<Version> {
    if !matches!(flag, [Value::Bool(true)]) {
        return Version::parse_strict(text).ok();
    }
    let has_suffix_too_soon = text.find(['-', '+']).is_some_and(|end| text[..end].matches('.').count() < 2);
    if has_suffix_too_soon { None } else { Version::parse(text).ok() }
}
