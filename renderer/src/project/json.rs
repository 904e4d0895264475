//! JSON as a tree that keeps the order of keys, so that a request is read as a project file is.

use std::fmt;

use chartproof_gocompat::Data;
use chartproof_gocompat::yaml::{Content, Node};
use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};

use crate::{Error, Result};

/// The nodes have no place: their line is 0.
pub(super) fn read(json: &str) -> Result<Node> {
    let tree: Tree =
        serde_json::from_str(json).map_err(|cause| Error::input(format!("not JSON: {cause}")))?;
    Ok(tree.0)
}

struct Tree(Node);

impl Tree {
    fn of(content: Content) -> Tree {
        Tree(Node { line: 0, column: 0, content })
    }

    fn scalar<E>(text: impl ToString, value: Data) -> Result<Tree, E> {
        Ok(Tree::of(Content::Scalar { text: text.to_string().into(), value }))
    }
}

impl<'de> Deserialize<'de> for Tree {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Builder)
    }
}

struct Builder;

impl<'de> Visitor<'de> for Builder {
    type Value = Tree;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Tree, E> {
        Tree::scalar("null", Data::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Tree, E> {
        Tree::scalar(flag, Data::Bool(flag))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Tree, E> {
        Tree::scalar(number, Data::Int(number))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Tree, E> {
        Tree::scalar(number, i64::try_from(number).map_or(Data::Float(number as f64), Data::Int))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Tree, E> {
        Tree::scalar(number, Data::Float(number))
    }

    fn visit_str<E>(self, text: &str) -> Result<Tree, E> {
        Tree::scalar(text, text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Tree, A::Error> {
        let mut nodes = Vec::new();
        while let Some(Tree(node)) = items.next_element()? {
            nodes.push(node);
        }
        Ok(Tree::of(Content::List(nodes)))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Tree, A::Error> {
        let mut nodes = Vec::new();
        while let Some((Tree(key), Tree(value))) = entries.next_entry()? {
            nodes.push((key, value));
        }
        Ok(Tree::of(Content::Map(nodes)))
    }
}
