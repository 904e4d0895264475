//! Values that a user set and that nothing read: usually typos.

use std::collections::BTreeSet;

use chartproof_gocompat::{Data, Map, Step, Text};

use crate::Chart;
use crate::base::names::path_text;

const GLOBAL: &str = "global";

/// The shortest paths of `given` below which nothing was read. `reads` is as a trace lists them.
pub(crate) fn unread(given: &Map, reads: &[Vec<Text>], chart: &Chart) -> Vec<String> {
    Reads::of(reads, chart).unread(given).iter().map(|path| text(path)).collect()
}

/// The same, each with the key of the chart's own that it may be a slip for. `merged` holds the defaults too.
pub(crate) fn unread_with_hints(
    given: &Map,
    merged: &Map,
    reads: &[Vec<Text>],
    chart: &Chart,
) -> Vec<String> {
    let hinted = |path: &Vec<Text>| {
        let (last, parents) = path.split_last()?;
        let [own, all] =
            [given, merged].map(|root| parents.iter().try_fold(root, |map, key| map.get(key)?.as_map()));
        let others =
            all?.iter().map(|(key, _)| key).filter(|key| own.is_none_or(|own| !own.contains_key(key)));
        let distance = |key: &&Text| strsim::osa_distance(&key.to_lowercase(), &last.to_lowercase());
        let nearest =
            others.min_by_key(distance).filter(|key| distance(key) <= (last.len() / 4).clamp(1, 3))?;
        Some(format!(
            "{} (did you mean {}?)",
            text(path),
            text(&[parents, std::slice::from_ref(nearest)].concat())
        ))
    };
    Reads::of(reads, chart)
        .unread(given)
        .iter()
        .map(|path| hinted(path).unwrap_or_else(|| text(path)))
        .collect()
}

fn text(path: &[Text]) -> String {
    path_text(&path.iter().cloned().map(Step::Key).collect::<Vec<_>>())
}

/// The values that a render read.
#[derive(Default)]
pub(crate) struct Reads<'a> {
    /// Each stands for all that lies below it.
    paths: BTreeSet<Vec<&'a str>>,
    /// The same, but from the values of whichever chart names them.
    endings: Vec<Vec<&'a str>>,
}

impl<'a> Reads<'a> {
    pub fn of(reads: &'a [Vec<Text>], chart: &'a Chart) -> Self {
        let mut known = Reads::default();
        for path in reads {
            let path: Vec<&str> = path.iter().map(|key| &**key).collect();
            // A subchart reads its own copy of what any chart above it has under `global`.
            if let Some(at) = path.iter().position(|key| *key == GLOBAL) {
                known.paths.extend((0..=at).map(|above| [&path[..above], &path[at..]].concat()));
            }
            known.paths.insert(path);
        }
        // Helm itself reads tags, conditions and what charts export.
        known.paths.insert(vec!["tags"]);
        chart.root().visit(&mut |package| {
            for dependency in package.metadata.dependencies() {
                let conditions = dependency.condition.split(',').map(|path| path.trim().split('.').collect());
                let imports = dependency.import_values.iter().map(|import| {
                    let child = import.get("child").and_then(Data::as_str).unwrap_or("exports");
                    [dependency.key()].into_iter().chain(child.split('.')).collect()
                });
                known.endings.extend(conditions.chain(imports));
            }
        });
        known
    }

    /// The shortest paths of `given` below which nothing was read.
    pub fn unread(&self, given: &'a Map) -> Vec<Vec<Text>> {
        let mut found = Vec::new();
        self.search(given, &mut Vec::new(), &mut found);
        found
    }

    /// Whether the value at `path` was read, or a part of it, or a map that holds it.
    pub fn touches(&self, path: &[Text]) -> bool {
        let path: Vec<&str> = path.iter().map(|key| &**key).collect();
        let paths: &BTreeSet<Vec<&str>> = &self.paths;
        (0..=path.len()).any(|length| self.covers(&path[..length]))
            || paths.range(path.clone()..).next().is_some_and(|read| read.starts_with(&path))
    }

    /// Whether anything in `map`, which lies at `path`, was read.
    fn search(&self, map: &'a Map, path: &mut Vec<&'a str>, found: &mut Vec<Vec<Text>>) -> bool {
        if self.covers(path) {
            return true;
        }
        let mut any_read = self.paths.range(path.clone()..).next().is_some_and(|read| read.starts_with(path));
        // A null takes a default away, which needs no reader.
        for (key, value) in map.iter().filter(|(_, value)| !value.is_null()) {
            path.push(key);
            let before = found.len();
            if self.search(value.as_map().unwrap_or(&EMPTY), path, found) {
                any_read = true;
            } else {
                found.truncate(before);
                found.push(path.iter().map(|key| Text::from(*key)).collect());
            }
            path.pop();
        }
        any_read
    }

    fn covers(&self, path: &[&str]) -> bool {
        let paths: &BTreeSet<Vec<&str>> = &self.paths;
        paths.contains(path) || self.endings.iter().any(|ending| path.ends_with(ending))
    }
}

static EMPTY: std::sync::LazyLock<Map> = std::sync::LazyLock::new(Map::new);
