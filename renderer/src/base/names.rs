//! The small grammars of names: API versions, paths into charts and values, and patterns with `*`.

use std::fmt::Write;

use chartproof_gocompat::Step;

/// The group of `apps/v1` is `apps`, and that of `v1` is empty.
pub(crate) fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

/// A path without the `charts/NAME/` of the subcharts that it lies in.
pub(crate) fn within_own_chart(mut path: &str) -> &str {
    while let Some((_, rest)) = path.strip_prefix("charts/").and_then(|rest| rest.split_once('/')) {
        path = rest;
    }
    path
}

/// The first few of `items` with commas between them, and how many more there are.
pub(crate) fn listed(items: impl IntoIterator<Item = String>) -> String {
    const MOST: usize = 12;
    let mut items = items.into_iter();
    let first: Vec<String> = items.by_ref().take(MOST).collect();
    match items.count() {
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}

/// A path into values as users write it, such as `a.b[0]["x.y"]`.
pub(crate) fn path_text(path: &[Step]) -> String {
    let mut text = String::new();
    for step in path {
        let _ = match step {
            Step::Index(index) => write!(text, "[{index}]"),
            Step::Item { key, value } => write!(text, "[{key}={value}]"),
            Step::Key(key) if key.is_empty() || key.contains(['.', '[', ']', '\\', '"', ' ']) => {
                write!(text, "[\"{}\"]", key.replace('\\', "\\\\").replace('"', "\\\""))
            }
            Step::Key(key) if text.is_empty() => write!(text, "{key}"),
            Step::Key(key) => write!(text, ".{key}"),
        };
    }
    text
}

/// Whether `text` is `pattern`, with any text in place of each `*`.
pub fn fits(pattern: &str, text: &str) -> bool {
    let Some((head, pattern)) = pattern.split_once('*') else { return pattern == text };
    let (middle, tail) = pattern.rsplit_once('*').unwrap_or(("", pattern));
    let between = text.strip_prefix(head).and_then(|rest| rest.strip_suffix(tail));
    between.is_some_and(|between| {
        middle.split('*').try_fold(between, |rest, part| Some(rest.split_once(part)?.1)).is_some()
    })
}
