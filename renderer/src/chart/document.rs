//! Typed reading of a chart's own YAML files, the way Go fills a struct from JSON.

use chartproof_gocompat::Data;
use chartproof_gocompat::yaml::{self, Content, Node};

use crate::base::input::refusal;
use crate::{Error, ErrorKind, Limits, Location, Result};

/// One parsed file, with the name that errors give it.
pub(super) struct Document {
    file: String,
    root: Node,
}

/// A value in a [`Document`], with the key that it stands under.
#[derive(Clone, Copy)]
pub(super) struct Field<'a> {
    file: &'a str,
    pub key: &'a str,
    pub node: &'a Node,
}

impl Document {
    pub fn read(text: &[u8], file: String, limits: &Limits) -> Result<Document> {
        match Node::read(text, &limits.yaml()) {
            Ok(root) => Ok(Document { file, root }),
            Err(fault) => Err(refusal(ErrorKind::Chart, &file, text, fault)),
        }
    }

    pub fn root(&self) -> Field<'_> {
        Field { file: &self.file, key: "", node: &self.root }
    }
}

impl<'a> Field<'a> {
    pub fn error(self, message: impl Into<String>) -> Error {
        let place = Location::position(self.file, self.node.line, self.node.column);
        Error::new(ErrorKind::Chart, message).at(place)
    }

    fn must_be(self, what: &str) -> Error {
        match self.key {
            "" => self.error(format!("the file must hold {what}")),
            key => self.error(format!("`{key}` needs {what} here")),
        }
    }

    /// The entries of a map that Go takes for one of `names`, whatever their case. They come in the
    /// order in which Go sets them, so the last wins.
    pub fn fields(self, names: &[&'static str]) -> Result<Vec<(&'static str, Field<'a>)>> {
        let mut fields: Vec<_> = self
            .entries()?
            .filter_map(|(key, node)| {
                let key = key.text()?;
                let name = names.iter().find(|name| yaml::names_field(key, name))?;
                Some((*name, Field { key, node, ..self }))
            })
            .collect();
        fields.sort_by_key(|(_, field)| field.key);
        Ok(fields)
    }

    /// The entries of a map of strings.
    pub fn pairs(self) -> Result<Vec<(String, String)>> {
        let text = |node| Field { node, ..self }.text();
        self.entries()?.map(|(key, value)| Ok((text(key)?, text(value)?))).collect()
    }

    fn entries(self) -> Result<std::slice::Iter<'a, (Node, Node)>> {
        match &self.node.content {
            Content::Map(entries) => Ok(entries.iter()),
            _ if self.node.is_null() => Ok([].iter()),
            _ => Err(self.must_be("a map")),
        }
    }

    /// The items of a list. Null has none.
    pub fn items(self) -> Result<impl Iterator<Item = Field<'a>>> {
        let items = self.node.as_list().or(self.node.is_null().then_some(&[]));
        Ok(items.ok_or_else(|| self.must_be("a list"))?.iter().map(move |node| Field { node, ..self }))
    }

    /// Any scalar as a string: `1.10` gives `1.1`.
    pub fn text(self) -> Result<String> {
        self.node.coerced().ok_or_else(|| self.must_be("a string"))
    }

    pub fn flag(self) -> Result<bool> {
        match self.node.content {
            Content::Scalar { value: Data::Bool(flag), .. } => Ok(flag),
            _ => Err(self.must_be("true or false")),
        }
    }
}
