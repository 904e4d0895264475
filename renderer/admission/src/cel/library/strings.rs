//! The functions of strings in which kube-cel differs from the server, or could make more than the limits allow.

use std::sync::Arc;

use chartproof_gocompat::regexp::Regexp;

use super::{count, printing};
use crate::cel::{Meter, Outcome, Value, failed, mismatch};

/// What it costs to compile a pattern that does not stand in the source.
const STEPS_OF_A_PATTERN: usize = 1_000;

pub fn call(name: &str, arguments: &[Value], meter: &Meter) -> Outcome<Option<Value>> {
    let [Value::String(text), rest @ ..] = arguments else { return Ok(None) };
    Ok(Some(match (name, rest) {
        ("size", []) => count(text.chars().count()),
        ("contains", [Value::String(part)]) => Value::Bool(text.contains(&**part)),
        ("startsWith", [Value::String(part)]) => Value::Bool(text.starts_with(&**part)),
        ("endsWith", [Value::String(part)]) => Value::Bool(text.ends_with(&**part)),
        ("matches", [pattern]) => Value::Bool(!found(text, pattern, 1, meter)?.is_empty()),
        ("find", [pattern]) => found(text, pattern, 1, meter)?.pop().unwrap_or_else(|| "".into()),
        ("findAll", [pattern, most @ ..]) => Value::list(found(text, pattern, at_most(most)?, meter)?),
        ("replace", [Value::String(old), Value::String(new), most @ ..]) => {
            let times = text.matches(&**old).take(at_most(most)?).count();
            meter.make_text(
                (text.len() - times * old.len()).saturating_add(times.saturating_mul(new.len())),
            )?;
            Value::String(text.replacen(&**old, new, times).into())
        }
        ("indexOf" | "lastIndexOf", [_, Value::Int(..0)]) => return Err(failed("an index is negative")),
        ("lastIndexOf", [Value::String(part), Value::Int(start)])
            if !part.is_empty() && *start as usize >= text.chars().count() =>
        {
            Value::Int(-1)
        }
        ("isCIDR", []) if has_padded_prefix(text) => Value::Bool(false),
        ("cidr", []) if has_padded_prefix(text) => return Err(failed("a text is no range of addresses")),
        ("format", [Value::List(arguments)]) => printing::format(text, &arguments.items, meter)?,
        ("split", [Value::String(separator), most @ ..]) => split(text, separator, at_most(most)?, meter)?,
        _ => return Ok(None),
    }))
}

fn has_padded_prefix(range: &str) -> bool {
    range.split_once("/0").is_some_and(|(_, more)| !more.is_empty())
}

/// An optional last argument that limits a number of results. A negative one does not.
fn at_most(argument: &[Value]) -> Outcome<usize> {
    match argument {
        [] => Ok(usize::MAX),
        [Value::Int(most)] => Ok(usize::try_from(*most).unwrap_or(usize::MAX)),
        _ => Err(mismatch()),
    }
}

fn found(text: &str, pattern: &Value, most: usize, meter: &Meter) -> Outcome<Vec<Value>> {
    let invalid = |_| failed("a regular expression is not valid");
    let regexp = match pattern {
        Value::Pattern(compiled) => compiled.clone(),
        Value::String(source) => {
            meter.spend(STEPS_OF_A_PATTERN)?;
            Arc::new(Regexp::new(source.as_bytes()).map_err(invalid)?)
        }
        _ => return Err(mismatch()),
    };
    let mut parts = Vec::new();
    for range in regexp.matches(text.as_bytes()).map_err(invalid)?.take(most) {
        meter.make_list(1)?;
        parts.push(text[range].into());
    }
    Ok(parts)
}

fn split(text: &str, separator: &str, most: usize, meter: &Meter) -> Outcome {
    if !separator.is_empty() {
        meter.make_list(text.splitn(most, separator).count())?;
        return Ok(Value::list(text.splitn(most, separator).map(Value::from).collect()));
    }
    // Go makes a part of each character, and none before the first or after the last.
    let parts = text.chars().count().min(most);
    meter.make_list(parts)?;
    let starts = text.char_indices().map(|(start, _)| start).take(parts);
    let ends = starts.clone().skip(1).chain([text.len()]);
    Ok(Value::list(starts.zip(ends).map(|(start, end)| text[start..end].into()).collect()))
}
