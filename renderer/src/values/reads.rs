//! The values that one render read, and those that Helm itself reads.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use chartproof_gocompat::{Data, Map, Step, Text};

use crate::Chart;

pub(super) const GLOBAL: &str = "global";

/// The values that a render read.
#[derive(Default)]
pub(crate) struct Reads<'a> {
    /// Each stands for all that lies below it.
    paths: BTreeSet<Vec<&'a str>>,
    /// The same, but from the values of whichever chart names them.
    endings: Vec<Vec<&'a str>>,
}

/// A path as a trace has it, where an empty key stands for the items of a list.
pub(super) fn traced(path: &[Step]) -> Vec<&str> {
    path.iter().map(|step| if let Step::Key(key) = step { &**key } else { "" }).collect()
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
                known
                    .endings
                    .extend(conditions.chain(imports).filter(|ending: &Vec<&str>| ending[..] != [""]));
                if !dependency.tags.is_empty() {
                    known.endings.push(vec!["tags"]);
                }
            }
        });
        known
    }

    /// The shortest paths of `given` below which nothing was read.
    pub fn unread(&self, given: &Map) -> Vec<Vec<Step>> {
        let mut found = Vec::new();
        self.search(given, &mut Vec::new(), &mut found);
        found
    }

    /// Whether the value at `path` was read, or a part of it, or a map that holds it.
    pub fn touches(&self, path: &[Step]) -> bool {
        let path = traced(path);
        (0..=path.len()).any(|length| self.covers(&path[..length])) || self.reaches(&path)
    }

    /// Whether every scalar in `value`, which lies at `path`, was read.
    pub fn covers_all<'v>(&self, value: &'v Data, path: &mut Vec<&'v str>) -> bool {
        if value.is_null() || self.covers(path) {
            return true;
        }
        let members: Vec<(&str, &Data)> = match value {
            Data::Map(map) => map.iter().map(|(key, value)| (&**key, value)).collect(),
            Data::List(items) => items.iter().map(|item| ("", item)).collect(),
            _ => Vec::new(),
        };
        if members.is_empty() {
            return self.reaches(path);
        }
        members.into_iter().all(|(key, member)| {
            path.push(key);
            let is_covered = self.covers_all(member, path);
            path.pop();
            is_covered
        })
    }

    /// Whether anything in `map`, which lies at `path`, was read.
    fn search(&self, map: &Map, path: &mut Vec<Step>, found: &mut Vec<Vec<Step>>) -> bool {
        if self.covers(&traced(path)) {
            return true;
        }
        let mut any_read = self.reaches(&traced(path));
        // A null takes a default away, which needs no reader.
        for (key, value) in map.iter().filter(|(_, value)| !value.is_null()) {
            path.push(Step::Key(key.clone()));
            let before = found.len();
            if self.search(value.as_map().unwrap_or(&EMPTY), path, found) {
                any_read = true;
            } else {
                found.truncate(before);
                found.push(path.clone());
            }
            path.pop();
        }
        any_read
    }

    /// Whether all at this very path was read.
    pub(super) fn covers(&self, path: &[&str]) -> bool {
        let paths: &BTreeSet<Vec<&str>> = &self.paths;
        paths.contains(path) || self.endings.iter().any(|ending| path.ends_with(ending))
    }

    /// Whether something at or below `path` was read.
    fn reaches(&self, path: &[&str]) -> bool {
        let paths: &BTreeSet<Vec<&str>> = &self.paths;
        paths.range(path.to_vec()..).next().is_some_and(|read| read.starts_with(path))
    }
}

static EMPTY: LazyLock<Map> = LazyLock::new(Map::new);
