//! YAML as go-yaml v3 reads it into Go's values, which helm-unittest does.
//!
//! It agrees with v2 on syntax, and differs in meaning: `yes` and `on` are strings, a plain date is a time, a key
//! keeps its type and comes once, and a map's own keys win over `<<`.

mod value;

pub use self::value::{Content, Resolved, Value};
use super::build::{Builder, Factory};
use super::error::{Checked, Cursor, Fault};
use super::meaning::{Meaning, in_rfc_3339};
use super::parser::Parser;
use super::read::{NONFINITE, visit};
use super::source::Source;
use super::{Error, Options};

/// The first document of `text`, which has `lines_before` lines above it in its file.
pub fn read(text: &str, lines_before: usize, options: &Options) -> Result<Value, Error> {
    let source = Source::new(text.as_bytes());
    first_document(&source, lines_before, options).map_err(|fault| {
        let mut error = fault.locate(source.text.as_bytes());
        error.line += lines_before;
        error
    })
}

fn first_document(source: &Source<'_>, lines_before: usize, options: &Options) -> Checked<Value> {
    let factory = ValueFactory { text: source.text.as_bytes(), cursor: Cursor::default(), lines_before };
    let mut builder = Builder::new(factory, &Options { unique_keys: true, ..*options });
    visit(source, &mut Parser::new(&source.text, options.max_depth), &mut builder)?;
    let nonfinite = builder.first_nonfinite;
    let value = builder.finish()?;
    match nonfinite {
        Some(offset) => Err(Fault::unplaced(offset, NONFINITE)),
        None => Ok(value),
    }
}

struct ValueFactory<'a> {
    text: &'a [u8],
    cursor: Cursor,
    lines_before: usize,
}

impl Factory for ValueFactory<'_> {
    const IS_V3: bool = true;

    type Tree = Value;
    type Key = Value;
    type Place = (usize, usize);

    fn place(&mut self, offset: usize) -> (usize, usize) {
        let (line, column) = self.cursor.advance(self.text, offset);
        (line + self.lines_before, column)
    }

    fn scalar(&self, place: (usize, usize), meaning: Meaning, text: &str) -> Value {
        Self::key(place, meaning, text)
    }

    fn key((line, column): (usize, usize), meaning: Meaning, text: &str) -> Value {
        let resolved = match meaning {
            Meaning::Null => Resolved::Null,
            Meaning::Bool(flag) => Resolved::Bool(flag),
            Meaning::Int(number) => Resolved::Int(number.into()),
            Meaning::Uint(number) => Resolved::Int(number.into()),
            Meaning::Float(number) => Resolved::Float(number),
            Meaning::Str => Resolved::Str,
            Meaning::Time => Resolved::Time(in_rfc_3339(text).into()),
        };
        Value { line, column, content: Content::Scalar(text.into(), resolved) }
    }

    fn key_text(key: &Value) -> &str {
        key.name()
    }

    fn list((line, column): (usize, usize), items: Vec<Value>) -> Value {
        Value { line, column, content: Content::List(items) }
    }

    fn map((line, column): (usize, usize), entries: std::vec::Drain<'_, (Value, Value)>) -> Value {
        // Reversed, since the later of two entries wins and `dedup_by` keeps the first.
        let mut entries: Vec<_> = entries.rev().collect();
        entries.sort_by(|left, right| left.0.name().cmp(right.0.name()));
        entries.dedup_by(|one, other| one.0.name() == other.0.name());
        Value { line, column, content: Content::Map(entries) }
    }

    fn items(tree: &Value) -> Option<&[Value]> {
        tree.as_list()
    }

    fn holds_key(tree: &Value, key: &str) -> bool {
        match &tree.content {
            Content::Scalar(..) => false,
            Content::List(items) => items.iter().any(|item| Self::holds_key(item, key)),
            Content::Map(entries) => {
                entries.iter().any(|(name, value)| name.name() == key || Self::holds_key(value, key))
            }
        }
    }

    fn copy_entries(tree: &Value, out: &mut Vec<(Value, Value)>) -> bool {
        let Some(entries) = tree.as_map() else { return false };
        out.extend_from_slice(entries);
        true
    }
}
