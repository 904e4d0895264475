//! YAML as Helm reads and writes it: go-yaml v2's YAML 1.1, by way of JSON.
#![allow(unused_variables, clippy::todo)]

mod error;

pub use error::{Error, Limit};

use crate::Data;

/// How a text is read.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Keep whole numbers as [`Data::Int`], as Kubernetes does. Helm makes every number a float.
    pub integers: bool,
    /// Refuse a map that has one key twice, as `UnmarshalStrict` does.
    pub unique_keys: bool,
    /// The deepest nesting of lists and maps.
    pub max_depth: usize,
    /// The most bytes that all aliases of a document may expand to.
    pub max_alias_bytes: usize,
}

impl Default for Options {
    fn default() -> Self {
        Options { integers: false, unique_keys: false, max_depth: 1000, max_alias_bytes: 64 << 20 }
    }
}

impl Options {
    /// The defaults, with whole numbers kept as [`Data::Int`].
    pub fn integers() -> Self {
        Options { integers: true, ..Options::default() }
    }
}

/// The first document, with every number a float. A text with no document is [`Data::Null`].
pub fn read(input: &[u8]) -> Result<Data, Error> {
    read_with(input, &Options::default())
}

/// The first document.
pub fn read_with(input: &[u8], options: &Options) -> Result<Data, Error> {
    todo!()
}

/// Every document of a stream; an empty one is [`Data::Null`].
pub fn read_all(input: &[u8], options: &Options) -> Result<Vec<Data>, Error> {
    todo!()
}

/// What Helm reads of each rendered document, to sort it and to find hooks.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Head {
    /// `apiVersion`, or empty.
    pub api_version: String,
    /// `kind`, or empty.
    pub kind: String,
    /// Whether `metadata` is there and not null.
    pub has_metadata: bool,
    /// `metadata.name`, or empty.
    pub name: String,
    /// `metadata.annotations`, in key order.
    pub annotations: Vec<(String, String)>,
}

impl Head {
    /// The value of one annotation.
    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations.iter().find(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }
}

/// The head of the first document. Fails exactly where Helm fails to read it.
pub fn head(input: &[u8]) -> Result<Head, Error> {
    todo!()
}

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
        /// The text without quotes or escapes: `1.30` stays `1.30`.
        text: crate::Text,
        /// What the text means, with whole numbers as [`Data::Int`].
        value: Data,
    },
    /// A list.
    List(Vec<Node>),
    /// The keys and values of a map, in written order. Keys are scalars, and each comes once.
    Map(Vec<(Node, Node)>),
}

impl Node {
    /// The first document. A text with no document is a null scalar.
    pub fn read(input: &[u8], options: &Options) -> Result<Node, Error> {
        todo!()
    }

    /// The first document, without the map entries whose path of keys `keep` refuses. Those are
    /// checked but never built, so one chart can be picked from a huge repository index.
    pub fn read_where(
        input: &[u8],
        options: &Options,
        keep: &mut dyn FnMut(&[&str]) -> bool,
    ) -> Result<Node, Error> {
        todo!()
    }

    /// The value of `key`, if this is a map that has it.
    pub fn get(&self, key: &str) -> Option<&Node> {
        todo!()
    }

    /// The text as written, if this is a scalar.
    pub fn text(&self) -> Option<&str> {
        todo!()
    }

    /// The string that Helm makes of a scalar for a struct's string field: `1.30` gives `1.3`,
    /// `yes` gives `true` and null gives the empty string.
    pub fn coerced(&self) -> Option<String> {
        todo!()
    }

    /// Whether this is null.
    pub fn is_null(&self) -> bool {
        todo!()
    }

    /// The items, if this is a list.
    pub fn as_list(&self) -> Option<&[Node]> {
        todo!()
    }

    /// The entries, if this is a map.
    pub fn as_map(&self) -> Option<&[(Node, Node)]> {
        todo!()
    }

    /// The same value as a tree, with whole numbers as floats unless `integers` is set.
    pub fn to_data(&self, integers: bool) -> Data {
        todo!()
    }
}

/// The text that Helm's `toYaml` gives, but with its final newline.
pub fn write(data: &Data) -> String {
    todo!()
}
