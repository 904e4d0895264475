//! Finds the line of the user's files at which a value is set.

use std::sync::Arc;

use chartproof_gocompat::yaml::Node;
use chartproof_gocompat::{Data, Step, Text};
use foldhash::{HashMap, HashSet};

use super::{Origin, Values, slips};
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
    fn setting(&self, path: &[Step], value: Option<&Data>) -> Setting {
        let having =
            self.trees.iter().rev().filter_map(|(file, root)| Some((file, root, follow(root, path)?)));
        let exact = having.clone().find(|(_, _, (_, node))| Some(&node.to_data(false)) == value);
        match exact.or(having.clone().next_back()) {
            Some((file, root, (start, value))) => Setting {
                location: Location { line: Some(start.line), ..Location::file(&**file) },
                is_anchored: repeated_keys(root).contains(&position(start)) || may_hold_anchors(root, value),
            },
            None => Setting { location: self.at.clone(), is_anchored: false },
        }
    }
}

/// Where a value is set.
pub(crate) struct Setting {
    pub location: Location,
    /// Whether it holds an anchor, or comes of one. It may then be there for the sake of another key.
    pub is_anchored: bool,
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
        Some(self.settings(&[path], dialect, limits).pop()??.location)
    }

    /// Whether any entry sets `path` at this line, though a later one may set it again.
    pub(crate) fn sets_at(&self, path: &[Step], line: &Location, dialect: &Dialect, limits: &Limits) -> bool {
        (0..self.len()).any(|index| {
            if let Some(written) = self.written_of(index) {
                let own = written.trees.iter().filter(|(file, _)| **file == *line.file);
                return own
                    .filter_map(|(_, root)| follow(root, path))
                    .any(|(key, _)| Some(key.line) == line.line);
            }
            let Some((name, bytes)) = self.text_of(index, limits).filter(|(name, _)| *name == line.file)
            else {
                return false;
            };
            let file = decode(name, &bytes).map(|text| ValuesText::read(name, &text, dialect, limits));
            file.is_ok_and(|file| file.setting(path).is_some_and(|it| it.location.line == line.line))
        })
    }

    /// Where each of `paths` is set, for the cost of one.
    pub(crate) fn settings(
        &self,
        paths: &[impl AsRef<[Step]>],
        dialect: &Dialect,
        limits: &Limits,
    ) -> Vec<Option<Setting>> {
        let merged = Data::from(self.merge(dialect, limits).unwrap_or_default());
        let origins = self.origins(paths, dialect, limits).unwrap_or_default();
        let mut files: HashMap<usize, Option<ValuesText>> = HashMap::default();
        let setting = |(path, origin): (&[Step], Option<Origin>)| {
            let Origin { index, label, .. } = origin?;
            if let Some(written) = self.written_of(index) {
                return Some(written.setting(path, merged.follow(path)));
            }
            let file = files.entry(index).or_insert_with(|| {
                let (name, bytes) = self.text_of(index, limits)?;
                Some(ValuesText::read(name, &decode(name, &bytes).ok()?, dialect, limits))
            });
            let in_file = file.as_ref().and_then(|file| file.setting(path));
            Some(in_file.unwrap_or_else(|| Setting { location: Location::file(label), is_anchored: false }))
        };
        paths.iter().map(AsRef::as_ref).zip(origins).map(setting).collect()
    }
}

/// A file of values, parsed with its places.
pub(crate) struct ValuesText {
    name: String,
    lines: Vec<String>,
    /// Each document, with the number of lines before it and the places of the keys that aliases repeat.
    documents: Vec<(usize, Node, HashSet<Position>)>,
}

impl ValuesText {
    pub fn read(name: &str, text: &[u8], dialect: &Dialect, limits: &Limits) -> Self {
        let documents = slips::trees(text, dialect, limits).into_iter().map(|(before, root)| {
            let repeated = repeated_keys(&root);
            (before, root, repeated)
        });
        let lines = String::from_utf8_lossy(text).lines().map(Into::into).collect();
        ValuesText { name: name.into(), lines, documents: documents.collect() }
    }

    pub fn setting(&self, path: &[Step]) -> Option<Setting> {
        self.documents.iter().rev().find_map(|(before, root, repeated)| {
            let (start, value) = follow(root, path)?;
            let is_anchored = |node: &Node| {
                let line = self.lines.get(before + node.line - 1);
                let has_anchor = line.and_then(|line| line.chars().nth(node.column - 1)) == Some('&');
                has_anchor || repeated.contains(&position(node))
            };
            Some(Setting {
                location: Location::position(&*self.name, before + start.line, start.column),
                is_anchored: is_anchored(start) || within(value).any(is_anchored),
            })
        })
    }
}

/// A line and a column.
type Position = (usize, usize);

fn position(node: &Node) -> Position {
    (node.line, node.column)
}

/// `node`, and all keys and values in it.
fn within(node: &Node) -> impl Iterator<Item = &Node> {
    let mut pending = vec![node];
    std::iter::from_fn(move || {
        let node = pending.pop()?;
        pending.extend(node.as_list().unwrap_or_default());
        pending.extend(node.as_map().unwrap_or_default().iter().flat_map(|(key, value)| [key, value]));
        Some(node)
    })
}

/// The places of the keys that an alias brings in a second time. A tree has each where its anchor wrote it.
fn repeated_keys(root: &Node) -> HashSet<Position> {
    let mut seen = HashSet::default();
    let keys = within(root).filter_map(Node::as_map).flatten().map(|(key, _)| position(key));
    keys.filter(|place| !seen.insert(*place)).collect()
}

/// Whether `value` may hold anchors that the rest of `root` refers to, as far as a tree without its text shows.
fn may_hold_anchors(root: &Node, value: &Node) -> bool {
    let repeated = repeated_keys(root);
    if within(value).any(|node| repeated.contains(&position(node))) {
        return true;
    }
    // The alias of a scalar looks like any other scalar, and comes after its anchor.
    let end = within(value).map(position).max().unwrap_or_default();
    let later: HashSet<Text> = scalars(root).filter(|it| position(it.0) > end).map(|it| it.1).collect();
    let mut own = scalars(value).peekable();
    own.peek().is_some() && own.all(|(_, text)| later.contains(&text))
}

/// The strings and numbers in `node` that are no keys.
fn scalars(node: &Node) -> impl Iterator<Item = (&Node, Text)> {
    let entries = within(node).filter_map(Node::as_map).flatten().map(|(_, value)| value);
    let items = within(node).filter_map(Node::as_list).flatten();
    let values = [node].into_iter().chain(entries).chain(items).filter(|it| it.text().is_some());
    values.filter_map(|it| Some((it, it.to_data(false).scalar_text()?)))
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
