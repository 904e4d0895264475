//! Values that a user set and that nothing read: usually typos.

use std::collections::BTreeSet;

use chartproof_gocompat::{Data, Map, Step, Text};

use crate::Chart;
use crate::base::names::path_text;

const GLOBAL: &str = "global";

/// The shortest paths of `given` below which nothing was read. `reads` is as a trace lists them.
pub(crate) fn unread(given: &Map, reads: &[Vec<Text>], chart: &Chart) -> Vec<String> {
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
    let mut found = Vec::new();
    known.search(given, &mut Vec::new(), &mut found);
    found
}

#[derive(Default)]
struct Reads<'a> {
    /// Each stands for all that lies below it.
    paths: BTreeSet<Vec<&'a str>>,
    /// The same, but from the values of whichever chart names them.
    endings: Vec<Vec<&'a str>>,
}

impl<'a> Reads<'a> {
    /// Whether anything in `map`, which lies at `path`, was read.
    fn search(&self, map: &'a Map, path: &mut Vec<&'a str>, found: &mut Vec<String>) -> bool {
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
                found.push(path_text(&path.iter().map(|key| Step::Key((*key).into())).collect::<Vec<_>>()));
            }
            path.pop();
        }
        any_read
    }

    fn covers(&self, path: &[&'a str]) -> bool {
        self.paths.contains(path) || self.endings.iter().any(|ending| path.ends_with(ending))
    }
}

static EMPTY: std::sync::LazyLock<Map> = std::sync::LazyLock::new(Map::new);
