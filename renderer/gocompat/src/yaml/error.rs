//! Why a YAML or JSON text was refused, and where.

use std::borrow::Cow;
use std::fmt;

use super::bytes::{LINE_SEPARATOR, PARAGRAPH_SEPARATOR, count_characters, is_break};

/// A limit of ours that a text went past.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// [`Options::max_depth`](super::Options::max_depth).
    Depth,
    /// [`Options::max_alias_bytes`](super::Options::max_alias_bytes).
    AliasBytes,
}

/// A refusal. Its text never quotes a value of the input, which may be a secret.
#[derive(Clone, PartialEq, Eq)]
pub struct Error {
    /// The line, from 1.
    pub line: usize,
    /// The column in characters, from 1.
    pub column: usize,
    /// What is wrong, without the position.
    pub cause: Cow<'static, str>,
    /// The limit that was the cause, if one was.
    pub limit: Option<Limit>,
    go_text: Option<String>,
}

impl Error {
    /// Go's own words, which `fromYaml` and `fromJson` hand to templates. They may quote the input.
    /// There are none where only a limit of ours refused the text.
    pub fn go_text(&self) -> Option<&str> {
        self.go_text.as_deref()
    }

    pub(super) fn worded(self, go_text: Option<String>) -> Error {
        Error { go_text: go_text.or(self.go_text), ..self }
    }

    pub(crate) fn at(line: usize, column: usize, cause: impl Into<Cow<'static, str>>) -> Error {
        let cause = cause.into();
        Error { line, column, go_text: Some(cause.to_string()), cause, limit: None }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}, column {}: {}", self.line, self.column, self.cause)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

/// An [`Error`] whose place is still a byte offset, because counting lines can wait for a failure.
#[derive(Clone, Debug)]
pub(crate) struct Fault {
    offset: usize,
    cause: Cow<'static, str>,
    limit: Option<Limit>,
    wording: Wording,
}

/// How Go words a fault.
#[derive(Clone, Debug)]
enum Wording {
    /// With the line on which go-yaml noticed it, unless that is the first.
    Token {
        noticed: usize,
    },
    /// The same, but go-yaml counts these lines from 0.
    Grammar,
    Verbatim(String),
    /// Go would have gone on.
    Accepted,
}

/// Boxed, so that the results of the hot functions stay in registers.
pub(crate) type Checked<T = ()> = Result<T, Box<Fault>>;

impl Fault {
    /// Characters that form no token.
    #[cold]
    pub fn token(offset: usize, cause: &'static str) -> Box<Fault> {
        Fault::token_since(offset, offset, cause)
    }

    /// A token at `offset` that turned out to be wrong at `noticed`.
    #[cold]
    pub fn token_since(offset: usize, noticed: usize, cause: &'static str) -> Box<Fault> {
        Box::new(Fault { offset, cause: cause.into(), limit: None, wording: Wording::Token { noticed } })
    }

    /// A token in the wrong place.
    #[cold]
    pub fn grammar(offset: usize, cause: &'static str) -> Box<Fault> {
        Box::new(Fault { offset, cause: cause.into(), limit: None, wording: Wording::Grammar })
    }

    /// A fault that Go words as `go_text`.
    #[cold]
    pub fn worded(offset: usize, cause: impl Into<Cow<'static, str>>, go_text: String) -> Box<Fault> {
        Box::new(Fault { offset, cause: cause.into(), limit: None, wording: Wording::Verbatim(go_text) })
    }

    /// A fault that go-yaml reports in the same words, but with no line.
    #[cold]
    pub fn unplaced(offset: usize, cause: impl Into<Cow<'static, str>>) -> Box<Fault> {
        let cause = cause.into();
        let go_text = format!("yaml: {cause}");
        Fault::worded(offset, cause, go_text)
    }

    #[cold]
    pub fn past_limit(offset: usize, limit: Limit, allowed: usize) -> Box<Fault> {
        let cause = match limit {
            Limit::Depth => format!("lists and maps nest deeper than the limit of {allowed} levels"),
            Limit::AliasBytes => format!("aliases expand to more than the limit of {allowed} bytes"),
        };
        Box::new(Fault { offset, cause: cause.into(), limit: Some(limit), wording: Wording::Accepted })
    }

    /// Notes that Go would have stopped before this fault, at `earlier`.
    pub fn follow(&mut self, earlier: &Fault) {
        self.wording = earlier.wording.clone();
    }

    /// The offset up to which the text had been read.
    pub fn noticed(&self) -> usize {
        if let Wording::Token { noticed } = self.wording { noticed } else { self.offset }
    }

    /// Finds the fault's line and column in `text`.
    #[cold]
    pub fn locate(self, text: &[u8]) -> Error {
        // An offset past the end stands for the line that a final newline would have begun.
        let breaks_before =
            |offset: usize| Cursor::default().advance(text, offset).0 - 1 + usize::from(offset > text.len());
        let with_line = |breaks: usize, first: usize| match breaks {
            0 => format!("yaml: {}", self.cause),
            _ => format!("yaml: line {}: {}", breaks + first, self.cause),
        };
        let go_text = match self.wording {
            Wording::Token { noticed } => Some(with_line(breaks_before(noticed), 1)),
            Wording::Grammar => Some(with_line(breaks_before(self.offset), 0)),
            Wording::Verbatim(text) => Some(text),
            Wording::Accepted => None,
        };
        let (line, column) = Cursor::default().advance(text, self.offset);
        Error { line, column, cause: self.cause, limit: self.limit, go_text }
    }
}

/// Turns rising byte offsets into lines and columns, reading each byte once.
#[derive(Default)]
pub(crate) struct Cursor {
    offset: usize,
    line: usize,
    column: usize,
}

impl Cursor {
    /// The line and column of `offset`, both from 1.
    pub fn advance(&mut self, text: &[u8], offset: usize) -> (usize, usize) {
        let offset = offset.clamp(self.offset, text.len());
        let mut passed = &text[self.offset..offset];
        if let Some(last) = passed.iter().rposition(|&byte| is_break(byte)) {
            self.line += memchr::memchr_iter(b'\n', passed).count();
            self.line += memchr::memchr2_iter(LINE_SEPARATOR, PARAGRAPH_SEPARATOR, passed).count();
            self.column = 0;
            passed = &passed[last + 1..];
        }
        self.column += count_characters(passed);
        self.offset = offset;
        (self.line + 1, self.column + 1)
    }
}
