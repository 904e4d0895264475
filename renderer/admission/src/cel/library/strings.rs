//! The functions of strings. An index counts characters.

use std::sync::Arc;

use chartproof_gocompat::regexp::Regexp;

use super::{count, printing};
use crate::cel::{Meter, Outcome, Stop, Value, failed, mismatch};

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
        ("indexOf" | "lastIndexOf", [Value::String(part), Value::Int(start)]) if part.is_empty() => {
            Value::Int(*start)
        }
        ("indexOf" | "lastIndexOf", [_, Value::Int(..0)]) => return Err(failed("an index is negative")),
        ("indexOf", [Value::String(part)]) => index_of(text, part, 0),
        ("indexOf", [Value::String(part), Value::Int(start)]) => index_of(text, part, *start),
        ("lastIndexOf", [Value::String(part)]) => index_at(text, text.rfind(&**part)),
        ("lastIndexOf", [Value::String(part), Value::Int(start)]) => last_index_of(text, part, *start),
        ("charAt", [Value::Int(index)]) => {
            let rest = &text[offset(text, *index).ok_or_else(out_of_range)?..];
            rest[..rest.ceil_char_boundary(1)].into()
        }
        ("substring", [Value::Int(start)]) => {
            made(part_of(text, offset(text, *start), Some(text.len()))?, meter)?
        }
        ("substring", [Value::Int(start), Value::Int(end)]) => {
            made(part_of(text, offset(text, *start), offset(text, *end))?, meter)?
        }
        ("trim", []) => made(text.trim(), meter)?,
        ("lowerAscii", []) => made(&text.to_ascii_lowercase(), meter)?,
        ("upperAscii", []) => made(&text.to_ascii_uppercase(), meter)?,
        ("reverse", []) => made(&String::from_iter(text.chars().rev()), meter)?,
        ("strings.quote", []) => made(&quoted(text), meter)?,
        ("jsonpatch.escapeKey", []) => made(&text.replace('~', "~0").replace('/', "~1"), meter)?,
        ("format", [Value::List(arguments)]) => printing::format(text, &arguments.items, meter)?,
        ("split", [Value::String(separator), most @ ..]) => split(text, separator, at_most(most)?, meter)?,
        _ => return Ok(None),
    }))
}

/// A result that is at most twice as long as its argument.
fn made(text: &str, meter: &Meter) -> Outcome {
    meter.make_text(text.len())?;
    Ok(text.into())
}

fn out_of_range() -> Stop {
    failed("an index is outside the text")
}

/// Where the character at `index` starts. The end of the text has an index too.
fn offset(text: &str, index: i64) -> Option<usize> {
    text.char_indices().map(|(offset, _)| offset).chain([text.len()]).nth(usize::try_from(index).ok()?)
}

fn part_of(text: &str, start: Option<usize>, end: Option<usize>) -> Outcome<&str> {
    start.zip(end).and_then(|(start, end)| text.get(start..end)).ok_or_else(out_of_range)
}

fn index_at(text: &str, offset: Option<usize>) -> Value {
    offset.map_or(Value::Int(-1), |offset| count(text[..offset].chars().count()))
}

/// The first place of `part` from `start` on.
fn index_of(text: &str, part: &str, start: i64) -> Value {
    index_at(text, offset(text, start).and_then(|from| Some(from + text[from..].find(part)?)))
}

/// The last place of `part` up to `start`. From beyond the last character nothing is found.
fn last_index_of(text: &str, part: &str, start: i64) -> Value {
    let latest = offset(text, start).filter(|latest| *latest < text.len());
    index_at(
        text,
        latest.and_then(|latest| text[..text.floor_char_boundary(latest + part.len())].rfind(part)),
    )
}

fn quoted(text: &str) -> String {
    const ESCAPED: &str = "\"\\\x07\x08\t\n\x0b\x0c\r";
    const LETTERS: &[u8] = b"\"\\abtnvfr";
    let mut quoted = String::from('"');
    for c in text.chars() {
        match ESCAPED.find(c) {
            Some(place) => quoted.extend(['\\', LETTERS[place].into()]),
            None => quoted.push(c),
        }
    }
    quoted + "\""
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
