//! Finds the line of the user's files at which a value is set.

use std::sync::Arc;

use chartproof_gocompat::yaml::Node;
use chartproof_gocompat::{Data, Step};

use super::{Values, slips};
use crate::base::dialect::Dialect;
use crate::base::input::decode;
use crate::{Limits, Location};

/// Where an entry that is no file of its own comes from.
#[derive(Debug, Default)]
pub(crate) struct Written {
    /// The entry as a whole.
    pub at: Location,
    /// The maps of values that were merged into it, each with its file: a base, and then its patches.
    pub trees: Vec<(Arc<str>, Node)>,
}

impl Written {
    /// A patch may be for another object, so a tree that has the very value goes before a later one.
    fn location(&self, path: &[Step], value: Option<&Data>) -> Location {
        let having = self.trees.iter().rev().filter_map(|(file, root)| Some((file, follow(root, path)?)));
        let exact = having.clone().find(|(_, (_, node))| Some(&node.to_data(false)) == value);
        match exact.or(having.clone().next_back()) {
            Some((file, (start, _))) => Location { line: Some(start.line), ..Location::file(&**file) },
            None => self.at.clone(),
        }
    }
}

fn follow<'a>(root: &'a Node, path: &[Step]) -> Option<(&'a Node, &'a Node)> {
    path.iter().try_fold((root, root), |(_, node), step| child(node, step))
}

impl Values {
    /// Changes when an entry that is written within another file moves in it.
    pub(crate) fn places(&self) -> String {
        format!("{:?}", (0..self.len()).filter_map(|index| self.written_of(index)).collect::<Vec<_>>())
    }

    /// Where the last entry that set `path` did so. A flag has only its name for a place.
    pub(crate) fn location(&self, path: &[Step], dialect: &Dialect, limits: &Limits) -> Option<Location> {
        let origin = self.origin(path, dialect, limits).ok()??;
        if let Some(written) = self.written_of(origin.index) {
            return Some(written.location(path, Data::from(self.merge(dialect, limits).ok()?).follow(path)));
        }
        let position = || {
            let (file, bytes) = self.text_of(origin.index, limits)?;
            let trees = slips::trees(&decode(file, &bytes).ok()?, dialect, limits);
            let (line, column) = trees.iter().rev().find_map(|(before, root)| {
                let (start, _) = follow(root, path)?;
                Some((before + start.line, start.column))
            })?;
            Some(Location::position(file, line, column))
        };
        Some(position().unwrap_or_else(|| Location::file(&origin.label)))
    }
}

/// What an entry or an item starts with, and its value.
fn child<'a>(node: &'a Node, step: &Step) -> Option<(&'a Node, &'a Node)> {
    let item = match step {
        Step::Key(name) => {
            return node
                .as_map()?
                .iter()
                .find(|(key, _)| key.text() == Some(name))
                .map(|(key, value)| (key, value));
        }
        Step::Index(index) => node.as_list()?.get(*index),
        Step::Item { key, value } => {
            node.as_list()?.iter().find(|item| item.get(key).and_then(Node::text) == Some(value))
        }
    };
    item.map(|item| (item, item))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Helm;
    use crate::values::parse_path;

    #[test]
    fn a_value_is_found_in_the_entry_and_the_document_that_set_it_last() {
        let values = Values::new()
            .yaml("base.yaml", "a: 1\nb:\n  c: 1\n  list:\n  - x\n  - y\nd: 1\n")
            .yaml("prod.yaml", "# first\nb:\n  c: 2\n---\nb: {c: 3}\n")
            .set("d=2");
        for (helm, path, place) in [
            (Helm::V4, "a", Some("base.yaml:1:1")),
            (Helm::V4, "b.list[1]", Some("base.yaml:6:5")),
            (Helm::V4, "b.c", Some("prod.yaml:5:5")),
            (Helm::V3, "b.c", Some("prod.yaml:3:3")),
            (Helm::V4, "d", Some("--set")),
            (Helm::V4, "e", None),
        ] {
            let found = values.location(&parse_path(path).unwrap(), helm.dialect(), &Limits::default());
            assert_eq!(found.map(|at| at.to_string()).as_deref(), place, "{path}");
        }
    }
}
