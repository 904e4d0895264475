//! Where in a text each field of its document stands.

use super::Options;
use super::build::{Builder, Factory};
use super::bytes::{at, is_break, is_gap};
use super::error::Error;
use super::meaning::Meaning;
use super::parser::Parser;
use super::read::visit;
use super::source::{InputOffsets, Source};
use crate::{Step, Text};

/// The byte offsets of a value, and of all that it holds. Read a document once, and ask it for many paths.
///
/// What an alias or a merge key brings in stands where its anchor wrote it. Of a repeated key, the last counts.
#[derive(Clone, Debug)]
pub struct Outline {
    key: usize,
    value: usize,
    members: Members,
}

#[derive(Clone, Debug)]
enum Members {
    None,
    Items(Vec<Outline>),
    /// Sorted by key.
    Entries(Vec<(Text, Outline)>),
}

/// Where a field stands, or else the deepest of its ancestors that exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    /// The offset of the key, or of an item's dash. With neither, it is that of the value.
    pub key: usize,
    /// The offset of the value, with any quote, tag or anchor. A value that is left out has its key's.
    pub value: usize,
    /// How many steps of the path exist.
    pub depth: usize,
}

impl Outline {
    /// The outline of the first document.
    pub fn read(input: &[u8], options: &Options) -> Result<Outline, Error> {
        let source = Source::new(input);
        let factory = OutlineFactory { text: source.text.as_bytes(), offsets: source.input_offsets(input) };
        let mut builder = Builder::new(factory, options);
        visit(&source, &mut Parser::new(&source.text, options.max_depth), &mut builder)
            .and_then(|_| builder.finish())
            .map_err(|fault| fault.locate(source.text.as_bytes()))
    }

    /// Follows `path` as far as it exists. A [`Step::Item`] is never found, since no values are kept.
    pub fn find(&self, path: &[Step]) -> Position {
        let (mut found, mut depth) = (self, 0);
        while let Some(member) = path.get(depth).and_then(|step| match step {
            Step::Key(key) => found.entry(key),
            Step::Index(index) => found.item(*index),
            Step::Item { .. } => None,
        }) {
            (found, depth) = (member, depth + 1);
        }
        Position { key: found.key, value: found.value, depth }
    }

    /// The entry of `key`, if this is a map that has it.
    pub fn entry(&self, key: &str) -> Option<&Outline> {
        let Members::Entries(entries) = &self.members else { return None };
        entries.binary_search_by_key(&key, |entry| &entry.0).ok().map(|index| &entries[index].1)
    }

    /// The item at `index`, if this is a list that has it.
    pub fn item(&self, index: usize) -> Option<&Outline> {
        if let Members::Items(items) = &self.members { items.get(index) } else { None }
    }
}

impl Error {
    /// The byte offset of the error's line and column in `input`, the text that was refused.
    pub fn offset(&self, input: &[u8]) -> usize {
        let source = Source::new(input);
        let mut lines = source.text.as_bytes().split_inclusive(|&byte| is_break(byte));
        let start: usize = lines.by_ref().take(self.line.saturating_sub(1)).map(<[u8]>::len).sum();
        let line = &source.text[start..start + lines.next().map_or(0, <[u8]>::len)];
        let within = line.char_indices().nth(self.column.saturating_sub(1)).map_or(line.len(), |(at, _)| at);
        source.input_offsets(input).advance(start + within)
    }
}

struct OutlineFactory<'a> {
    text: &'a [u8],
    offsets: InputOffsets<'a>,
}

/// The start of a value.
#[derive(Clone, Copy)]
struct Start {
    offset: usize,
    /// A dash that stands before it with only white space between.
    dash: Option<usize>,
    /// Whether it is a dash itself, as the start of an item that is left out is.
    is_dash: bool,
}

impl Start {
    fn outline(self, members: Members) -> Outline {
        Outline { key: self.dash.unwrap_or(self.offset), value: self.offset, members }
    }
}

impl Factory for OutlineFactory<'_> {
    type Tree = Outline;
    type Key = (Text, usize);
    type Place = Start;

    fn place(&mut self, offset: usize) -> Start {
        let before = &self.text[..offset.min(self.text.len())];
        let mut solid = before.iter().enumerate().rev().skip_while(|(_, byte)| is_gap(**byte));
        let dash = match (solid.next(), solid.next()) {
            (Some((dash, b'-')), previous) if previous.is_none_or(|(_, &byte)| is_gap(byte)) => {
                Some(self.offsets.advance(dash))
            }
            _ => None,
        };
        let is_dash = at(self.text, offset) == b'-' && is_gap(at(self.text, offset + 1));
        Start { offset: self.offsets.advance(offset), dash, is_dash }
    }

    fn scalar(&self, start: Start, _: Meaning, _: &str) -> Outline {
        Start { dash: start.dash.filter(|_| !start.is_dash), ..start }.outline(Members::None)
    }

    fn key(start: Start, _: Meaning, text: &str) -> (Text, usize) {
        (text.into(), start.offset)
    }

    fn key_text(key: &(Text, usize)) -> &str {
        &key.0
    }

    fn list(start: Start, items: Vec<Outline>) -> Outline {
        start.outline(Members::Items(items))
    }

    fn map(start: Start, entries: std::vec::Drain<'_, ((Text, usize), Outline)>) -> Outline {
        let mut entries: Vec<_> =
            entries.rev().map(|((name, key), value)| (name, Outline { key, ..value })).collect();
        entries.sort_by(|one, other| one.0.cmp(&other.0));
        entries.dedup_by(|one, other| one.0 == other.0);
        start.outline(Members::Entries(entries))
    }

    fn items(tree: &Outline) -> Option<&[Outline]> {
        if let Members::Items(items) = &tree.members { Some(items) } else { None }
    }

    fn holds_key(tree: &Outline, key: &str) -> bool {
        match &tree.members {
            Members::None => false,
            Members::Items(items) => items.iter().any(|item| Self::holds_key(item, key)),
            Members::Entries(entries) => {
                entries.iter().any(|(name, value)| &**name == key || Self::holds_key(value, key))
            }
        }
    }

    fn copy_entries(tree: &Outline, out: &mut Vec<((Text, usize), Outline)>) -> bool {
        let Members::Entries(entries) = &tree.members else { return false };
        out.extend(entries.iter().map(|(name, value)| ((name.clone(), value.key), value.clone())));
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DOCUMENT: &str = "é: &base\n  a: 1\n  a: 2\nlist:\n- name: x\n  port: \"80\"\n-\n-\n- - deep\n\
                            flow: {k: [u, v]}\nempty:\nmerged:\n  <<: *base\n";

    fn path(text: &str) -> Vec<Step> {
        text.split('.')
            .map(|step| step.parse().map_or_else(|_| Step::Key(step.into()), Step::Index))
            .collect()
    }

    #[test]
    fn fields_and_their_ancestors_are_found_under_any_line_ends() {
        for text in [DOCUMENT.to_owned(), format!("\u{feff}{}", DOCUMENT.replace('\n', "\r\n"))] {
            let outline = Outline::read(text.as_bytes(), &Options::default()).unwrap();
            let line = |offset: usize| text[offset..].lines().next().unwrap();
            for (field, key, value, depth) in [
                ("é.a", "a: 2", "2", 2),
                ("list.0", "- name: x", "name: x", 2),
                ("list.0.port", "port: \"80\"", "\"80\"", 3),
                ("list.0.absent.more", "- name: x", "name: x", 2),
                ("list.3", "- - deep", "- deep", 2),
                ("list.3.0", "- deep", "deep", 3),
                ("list.9", "list:", "- name: x", 1),
                ("flow.k.1", "v]}", "v]}", 3),
                ("empty", "empty:", "empty:", 1),
                ("merged.a", "a: 2", "2", 2),
            ] {
                let found = outline.find(&path(field));
                assert_eq!((line(found.key), line(found.value), found.depth), (key, value, depth), "{field}");
            }
            let second_null = outline.find(&path("list.2")).key;
            assert_eq!(text[..second_null].lines().count(), 7);
        }
    }

    #[test]
    fn an_error_has_its_offset() {
        let utf8 = "a: 1\r\né: é: 2\r\n";
        let utf16: Vec<u8> = format!("\u{feff}{utf8}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        for (input, offset) in [(utf8.as_bytes(), 12), (&utf16, 22), (b"a: [", 4)] {
            assert_eq!(crate::yaml::read(input).unwrap_err().offset(input), offset);
        }
    }
}
