//! Paths into values, such as `a.b[0]["x.y"]`.

use std::sync::Arc;

use chartproof_gocompat::{Data, Map, Step};

use crate::{Error, ErrorKind, Limit, Limits, Result};

/// The highest index that Helm's `--set` accepts. A path has the same bound.
pub(super) const LAST_INDEX: usize = 65_536;

/// Reads a path. A key is bare, with `\` before a `.` or `[` of its own, or quoted in brackets.
pub(crate) fn parse_path(path: &str) -> Result<Vec<Step>> {
    let refuse = |why: &str| Error::new(ErrorKind::Values, format!("`{path}` is not a path: {why}"));
    let mut steps = Vec::new();
    let mut rest = path;
    loop {
        if let Some(inside) = rest.strip_prefix('[') {
            let after = if let Some(quote @ ('"' | '\'')) = inside.chars().next() {
                let (key, after) = unescape_until(&inside[1..], &[quote]);
                steps.push(Step::Key(key.into()));
                after.strip_prefix(quote).ok_or_else(|| refuse("a quote is not closed"))?
            } else {
                let after = inside.trim_start_matches(|c: char| c.is_ascii_digit());
                let index = inside[..inside.len() - after.len()].parse().ok().filter(|&n| n <= LAST_INDEX);
                let index =
                    index.ok_or_else(|| refuse("brackets hold a quoted key, or an index up to 65536"))?;
                steps.push(Step::Index(index));
                after
            };
            rest = after.strip_prefix(']').ok_or_else(|| refuse("a `[` is not closed"))?;
        } else {
            if !steps.is_empty() {
                rest = rest.strip_prefix('.').ok_or_else(|| refuse("a `.` or `[` must follow `]`"))?;
            }
            let (key, after) = unescape_until(rest, &['.', '[']);
            if key.is_empty() {
                return Err(refuse("a key is empty"));
            }
            steps.push(Step::Key(key.into()));
            rest = after;
        }
        match steps[0] {
            Step::Key(_) if rest.is_empty() => return Ok(steps),
            Step::Key(_) => {}
            _ => return Err(refuse("it must start with a key")),
        }
    }
}

/// The text before the first of `stops` that has no backslash in front, and the rest from that stop.
pub(super) fn unescape_until<'a>(text: &'a str, stops: &[char]) -> (String, &'a str) {
    let mut plain = String::new();
    let mut chars = text.char_indices();
    while let Some((at, c)) = chars.next() {
        match c {
            '\\' => plain.extend(chars.next().map(|(_, escaped)| escaped)),
            _ if stops.contains(&c) => return (plain, &text[at..]),
            _ => plain.push(c),
        }
    }
    (plain, "")
}

/// Refuses a path that would build more nesting or more list items than `limits` allow.
pub(super) fn check_size(path: &[Step], limits: &Limits) -> Result<()> {
    let items: usize = path.iter().map(|step| if let Step::Index(index) = step { *index } else { 0 }).sum();
    if path.len() > limits.size(Limit::Nesting) {
        return Err(Error::limit(Limit::Nesting, "a path into the values is too deep"));
    }
    if items > limits.size(Limit::ListItems) {
        return Err(Error::limit(Limit::ListItems, "a path into the values makes too many list items"));
    }
    Ok(())
}

/// Sets `path`, replacing whatever stands in its way: unlike with `--set`, the later always wins.
pub(crate) fn place(root: &mut Map, path: &[Step], value: Data) {
    let mut whole = Data::Map(std::mem::take(root));
    *path.iter().fold(&mut whole, make_way) = value;
    if let Data::Map(map) = whole {
        *root = map;
    }
}

fn make_way<'a>(data: &'a mut Data, step: &Step) -> &'a mut Data {
    match (step, &*data) {
        (Step::Key(_), Data::Map(_)) | (Step::Index(_), Data::List(_)) => {}
        (Step::Key(_), _) => *data = Map::new().into(),
        _ => *data = Vec::new().into(),
    }
    match (step, data) {
        (Step::Key(key), Data::Map(map)) => {
            if !map.contains_key(key) {
                map.insert(key.clone(), Data::Null);
            }
            map.get_mut(key).expect("the key was just set")
        }
        (Step::Index(index), Data::List(items)) => item(Arc::make_mut(items), *index),
        (_, other) => other,
    }
}

/// The item at `index`, in a list that is padded with nulls to reach it.
pub(super) fn item(items: &mut Vec<Data>, index: usize) -> &mut Data {
    if items.len() <= index {
        items.resize(index + 1, Data::Null);
    }
    &mut items[index]
}
