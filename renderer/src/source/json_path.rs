//! The part of kubectl's JSONPath templates that picks values out of a tree.

use chartproof_gocompat::{Data, json};

use crate::{Error, Result};

pub(super) fn fill(template: &str, root: &Data) -> Result<String> {
    let mut out = String::new();
    let mut rest = template;
    while let Some((text, after)) = rest.split_once('{') {
        let (expression, after) = after.split_once('}').ok_or_else(|| unsupported(after))?;
        let found = match json::read(expression.as_bytes()) {
            Ok(Data::Str(literal)) => literal.to_string(),
            _ => match select(expression.trim(), root)? {
                // Helm prints nothing at all once a path leads nowhere, and succeeds.
                found if found.is_empty() && !expression.contains('*') => return Ok(String::new()),
                found => found.into_iter().map(print).collect::<Vec<_>>().join(" "),
            },
        };
        out.extend([text, &found]);
        rest = after;
    }
    Ok(out + rest)
}

fn unsupported(expression: &str) -> Error {
    Error::input(format!("cannot follow the JSONPath {expression:?}"))
        .with_hint("fields, indexes and * are supported, as in {.hosts[0].name}")
}

fn print(value: &Data) -> String {
    match value {
        Data::Str(text) => text.to_string(),
        // Go's `%v` turns to an exponent sooner than its JSON does.
        Data::Float(number) if *number != 0.0 && !(1e-4..1e6).contains(&number.abs()) => {
            let text = format!("{number:e}");
            let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
            format!("{digits}e{:+03}", exponent.parse::<i32>().unwrap_or_default())
        }
        other => json::write(other),
    }
}

fn select<'a>(expression: &str, root: &'a Data) -> Result<Vec<&'a Data>> {
    let mut rest = expression.strip_prefix('$').unwrap_or(expression);
    let mut found = vec![root];
    while !rest.is_empty() && rest != "." {
        let (step, after) = next_step(rest).ok_or_else(|| unsupported(expression))?;
        let children = |parent: &'a Data| match (parent, step.as_str()) {
            (Data::List(items), "*") => items.iter().collect(),
            (Data::Map(map), "*") => map.iter().map(|(_, value)| value).collect(),
            (Data::List(items), index) => {
                let index = index.parse::<isize>().ok();
                let at = index.and_then(|it| if it < 0 { items.len() } else { 0 }.checked_add_signed(it));
                Vec::from_iter(at.and_then(|at| items.get(at)))
            }
            (_, key) => Vec::from_iter(parent.get(key)),
        };
        found = found.into_iter().flat_map(children).collect();
        rest = after;
    }
    Ok(found)
}

/// A key, an index or `*`, and what follows it.
fn next_step(path: &str) -> Option<(String, &str)> {
    if let Some(bracketed) = path.strip_prefix('[') {
        let (inner, after) = bracketed.split_once(']')?;
        let quoted = inner.strip_prefix('\'').and_then(|inner| inner.strip_suffix('\''));
        let step = quoted.or_else(|| Some(inner).filter(|it| *it == "*" || it.parse::<isize>().is_ok()))?;
        return Some((step.replace('\\', ""), after));
    }
    let field = path.strip_prefix('.')?;
    let ends_field = |&(at, c): &(usize, char)| ".[ ".contains(c) && !field[..at].ends_with('\\');
    let (key, after) =
        field.split_at(field.char_indices().find(ends_field).map_or(field.len(), |(at, _)| at));
    (!key.is_empty()).then(|| (key.replace('\\', ""), after))
}
