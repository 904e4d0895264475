//! YAML as Helm reads and writes it: go-yaml v2's YAML 1.1, by way of JSON.
//!
//! Reading goes `source` (encoding), `lexer`, `parser`, and then to a visitor: `build` makes a tree,
//! and `skim` lets only a part of the document through to it.

mod build;
mod bytes;
mod error;
mod go_syntax;
mod head;
pub mod layout;
mod lexer;
mod meaning;
mod node;
mod number;
mod outline;
mod parser;
mod read;
mod scalar;
mod skim;
mod source;
mod tag;
#[cfg(test)]
mod tests;
pub mod v3;
mod write;

pub(crate) use error::{Checked, Fault};
pub use error::{Error, Limit};
pub use head::{Head, head, names_field};
pub use node::{Content, Node};
pub use outline::{Outline, Position};
pub use read::{read, read_all, read_with};
pub use write::{Style, Writer, write};

/// How a text is read.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Keep whole numbers as [`Data::Int`](crate::Data::Int), as Kubernetes does. Helm makes every number a float.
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
    /// The defaults, with whole numbers kept as [`Data::Int`](crate::Data::Int).
    pub fn integers() -> Self {
        Options { integers: true, ..Options::default() }
    }
}
