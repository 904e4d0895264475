//! A tree that remembers how and where its values were written.

use foldhash::HashSet;

use super::Options;
use super::build::{Builder, Factory};
use super::error::{Checked, Cursor, Error};
use super::meaning::Meaning;
use super::parser::Parser;
use super::read::{NONFINITE, scalar_data, visit};
use super::skim::{Filter, Skimmer};
use super::source::Source;
use crate::{Data, Text};

/// A value with its place in the text, its keys in written order and its scalars as written.
/// Aliases and merge keys are already expanded.
#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    /// The line where the value starts, from 1.
    pub line: usize,
    /// The column where the value starts, from 1.
    pub column: usize,
    /// What it holds.
    pub content: Content,
}

/// What a [`Node`] holds.
#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    /// A scalar.
    Scalar {
        /// The text without quotes or escapes: `1.30` stays `1.30`. A key has the text that it has in JSON.
        text: Text,
        /// What the text means, with whole numbers as [`Data::Int`].
        value: Data,
    },
    /// A list.
    List(Vec<Node>),
    /// The keys and values of a map, in written order. Keys are strings, and each comes once.
    Map(Vec<(Node, Node)>),
}

impl Node {
    /// The first document. A text with no document is a null scalar.
    pub fn read(input: &[u8], options: &Options) -> Result<Node, Error> {
        let source = Source::new(input);
        let node = build_all(&source, options).map_err(|fault| fault.locate(source.text.as_bytes()))?;
        node.check_finite()?;
        Ok(node)
    }

    /// Every document of a stream.
    pub fn read_all(input: &[u8], options: &Options) -> Result<Vec<Node>, Error> {
        let source = Source::new(input);
        let mut parser = Parser::new(&source.text, options.max_depth);
        let next = || {
            let mut builder = builder(&source, options);
            visit(&source, &mut parser, &mut builder)
                .and_then(|found| found.then(|| builder.finish()).transpose())
                .transpose()
        };
        let nodes: Vec<Node> = std::iter::from_fn(next)
            .collect::<Checked<_>>()
            .map_err(|fault| fault.locate(source.text.as_bytes()))?;
        nodes.iter().try_for_each(Node::check_finite)?;
        Ok(nodes)
    }

    /// The first document, without the map entries whose path of keys `keep` refuses. Those are
    /// checked but not built, so one chart can be picked from a huge repository index.
    pub fn read_where(
        input: &[u8],
        options: &Options,
        keep: &mut dyn FnMut(&[&str]) -> bool,
    ) -> Result<Node, Error> {
        let (mut node, is_whole) = skim(input, options, keep)?;
        if is_whole {
            node.check_finite()?;
            node.prune(&mut Vec::new(), keep);
        }
        Ok(node)
    }

    /// The value of `key`, if this is a map that has it.
    pub fn get(&self, key: &str) -> Option<&Node> {
        self.as_map()?.iter().find(|(name, _)| name.text() == Some(key)).map(|(_, value)| value)
    }

    /// The text as written, if this is a scalar.
    pub fn text(&self) -> Option<&str> {
        if let Content::Scalar { text, .. } = &self.content { Some(text) } else { None }
    }

    /// The string that Helm makes of a scalar for a struct's string field: `1.30` gives `1.3`,
    /// `yes` gives `true` and null gives the empty string.
    pub fn coerced(&self) -> Option<String> {
        let Content::Scalar { text, value } = &self.content else { return None };
        Some(meaning(text, value).coerce(text).into_owned())
    }

    /// Whether this is null.
    pub fn is_null(&self) -> bool {
        matches!(self.content, Content::Scalar { value: Data::Null, .. })
    }

    /// The items, if this is a list.
    pub fn as_list(&self) -> Option<&[Node]> {
        if let Content::List(items) = &self.content { Some(items) } else { None }
    }

    /// The entries, if this is a map.
    pub fn as_map(&self) -> Option<&[(Node, Node)]> {
        if let Content::Map(entries) = &self.content { Some(entries) } else { None }
    }

    /// The same value as a tree, with whole numbers as floats unless `integers` is set.
    pub fn to_data(&self, integers: bool) -> Data {
        match &self.content {
            Content::Scalar { value: value @ Data::Str(_), .. } => value.clone(),
            Content::Scalar { text, value } => scalar_data(meaning(text, value), text, integers),
            Content::List(items) => {
                items.iter().map(|item| item.to_data(integers)).collect::<Vec<_>>().into()
            }
            Content::Map(entries) => Data::Map(
                entries
                    .iter()
                    .map(|(key, value)| (NodeFactory::key_text(key), value.to_data(integers)))
                    .collect(),
            ),
        }
    }

    pub(super) fn check_finite(&self) -> Result<(), Error> {
        match &self.content {
            Content::Scalar { value: Data::Float(number), .. } if !number.is_finite() => {
                Err(Error::at(self.line, self.column, NONFINITE))
            }
            Content::Scalar { .. } => Ok(()),
            Content::List(items) => items.iter().try_for_each(Node::check_finite),
            Content::Map(entries) => entries.iter().try_for_each(|(_, value)| value.check_finite()),
        }
    }

    fn prune<'n>(&'n mut self, path: &mut Vec<&'n str>, keep: Filter<'_>) {
        match &mut self.content {
            Content::Scalar { .. } => {}
            Content::List(items) => items.iter_mut().for_each(|item| item.prune(path, keep)),
            Content::Map(entries) => {
                entries.retain(|(key, _)| keep(&[path.as_slice(), &[NodeFactory::key_text(key)]].concat()));
                for (key, value) in entries {
                    path.push(NodeFactory::key_text(key));
                    value.prune(path, keep);
                    path.pop();
                }
            }
        }
    }
}

fn meaning(text: &str, value: &Data) -> Meaning {
    match *value {
        Data::Null => Meaning::Null,
        Data::Bool(flag) => Meaning::Bool(flag),
        Data::Int(number) => Meaning::Int(number),
        Data::Float(number) => match Meaning::of(text) {
            large @ Meaning::Uint(_) => large,
            _ => Meaning::Float(number),
        },
        _ => Meaning::Str,
    }
}

fn builder<'a>(source: &'a Source<'_>, options: &Options) -> Builder<'a, NodeFactory<'a>> {
    Builder::new(NodeFactory { text: source.text.as_bytes(), cursor: Cursor::default() }, options)
}

fn build_all(source: &Source<'_>, options: &Options) -> Checked<Node> {
    let mut builder = builder(source, options);
    visit(source, &mut Parser::new(&source.text, options.max_depth), &mut builder)?;
    builder.finish()
}

/// The first document with at least the entries that `keep` wants, and whether it had to be built whole.
/// Only a whole one can hold `.inf` or `.nan`.
pub(super) fn skim(input: &[u8], options: &Options, keep: Filter<'_>) -> Result<(Node, bool), Error> {
    let source = Source::new(input);
    let mut skimmer = Skimmer::new(builder(&source, options), keep);
    let outcome = visit(&source, &mut Parser::new(&source.text, options.max_depth), &mut skimmer);
    let is_whole = skimmer.gave_up;
    let node =
        if is_whole { build_all(&source, options) } else { outcome.and_then(|_| skimmer.builder.finish()) };
    node.map(|node| (node, is_whole)).map_err(|fault| fault.locate(source.text.as_bytes()))
}

struct NodeFactory<'a> {
    text: &'a [u8],
    cursor: Cursor,
}

impl Factory for NodeFactory<'_> {
    type Tree = Node;
    type Key = Node;
    type Place = (usize, usize);

    fn place(&mut self, offset: usize) -> (usize, usize) {
        self.cursor.advance(self.text, offset)
    }

    fn scalar(&self, (line, column): (usize, usize), meaning: Meaning, text: &str) -> Node {
        let value = match meaning {
            Meaning::Str => return Self::key((line, column), meaning, text),
            Meaning::Float(number) => Data::Float(number),
            _ => scalar_data(meaning, text, true),
        };
        Node { line, column, content: Content::Scalar { text: text.into(), value } }
    }

    fn key((line, column): (usize, usize), _: Meaning, text: &str) -> Node {
        let text = Text::from(text);
        Node { line, column, content: Content::Scalar { value: Data::Str(text.clone()), text } }
    }

    fn key_text(key: &Node) -> &str {
        key.text().unwrap_or_default()
    }

    fn list((line, column): (usize, usize), items: Vec<Node>) -> Node {
        Node { line, column, content: Content::List(items) }
    }

    fn map((line, column): (usize, usize), entries: std::vec::Drain<'_, (Node, Node)>) -> Node {
        let all = entries.as_slice();
        let has_twin = |index: usize| all[..index].iter().any(|(key, _)| key.text() == all[index].0.text());
        let entries = if all.len() <= 16 && !(1..all.len()).any(has_twin) {
            entries.collect()
        } else {
            let mut seen = HashSet::default();
            let is_last: Vec<bool> = all.iter().rev().map(|(key, _)| seen.insert(key.text())).collect();
            entries
                .zip(is_last.into_iter().rev())
                .filter_map(|(entry, is_last)| is_last.then_some(entry))
                .collect()
        };
        Node { line, column, content: Content::Map(entries) }
    }

    fn items(tree: &Node) -> Option<&[Node]> {
        tree.as_list()
    }

    fn holds_key(tree: &Node, key: &str) -> bool {
        match &tree.content {
            Content::Scalar { .. } => false,
            Content::List(items) => items.iter().any(|item| Self::holds_key(item, key)),
            Content::Map(entries) => {
                entries.iter().any(|(name, value)| name.text() == Some(key) || Self::holds_key(value, key))
            }
        }
    }

    fn copy_entries(tree: &Node, out: &mut Vec<(Node, Node)>) -> bool {
        tree.as_map().map(|entries| out.extend_from_slice(entries)).is_some()
    }
}
