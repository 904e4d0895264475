//! Why a YAML text was refused, and where.

use std::borrow::Cow;
use std::fmt;

/// A limit of ours that a text went past.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// [`Options::max_depth`](super::Options::max_depth).
    Depth,
    /// [`Options::max_alias_bytes`](super::Options::max_alias_bytes).
    AliasBytes,
}

/// A refusal. Its text never quotes a value of the input, which may be a secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// The line, from 1.
    pub line: usize,
    /// The column in characters, from 1.
    pub column: usize,
    /// What is wrong, without the position.
    pub cause: Cow<'static, str>,
    /// The limit that was the cause, if one was.
    pub limit: Option<Limit>,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}, column {}: {}", self.line, self.column, self.cause)
    }
}

impl std::error::Error for Error {}
