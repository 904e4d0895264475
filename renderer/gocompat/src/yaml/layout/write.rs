//! Writes documents as kyaml has go-yaml do: two spaces a level, dashes under their key, no folding.

use std::mem::take;

use super::{Body, Document, Quoting, Value, scalars};
use crate::stack::nested;
use crate::yaml::write::page::{Margins, Page};
use crate::yaml::write::quoting::is_break;

/// A longer key is written after a `?`.
const LONGEST_KEY: usize = 128;

/// The documents as one stream, with `---` between them.
pub fn write<'a>(documents: impl IntoIterator<Item = &'a Document>) -> Vec<u8> {
    let mut writer = Writer { is_spaced: true, is_margin: true, ..Writer::default() };
    for (index, document) in documents.into_iter().enumerate() {
        if index > 0 {
            writer.word("---");
            writer.start_line(0);
        }
        if writer.comment_lines(&document.head, 0) {
            writer.end_line("\n");
        }
        writer.meet(&document.root);
        writer.above(0);
        writer.value(&document.root, 0, Place::Root);
        writer.beside_and_below(0);
        writer.blank_before = Some(0);
        writer.comment_lines(&document.foot, 0);
        writer.blank_before = None;
        writer.start_line(0);
    }
    writer.out
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Root,
    Key,
    AfterKey,
    /// After `-`, `?` or a `:` of its own.
    AfterIndicator,
}

/// A comment that has no place where its value stands waits for the next such place, as in go-yaml.
#[derive(Default)]
struct Writer<'a> {
    out: Vec<u8>,
    line_start: usize,
    /// Whether a word may follow without a space.
    is_spaced: bool,
    /// Whether the line holds only indentation and indicators.
    is_margin: bool,
    /// A foot comment is set off by a blank line from a next entry in this column.
    blank_before: Option<usize>,
    in_flow: bool,
    depth: usize,
    head: &'a str,
    line: &'a str,
    key_line: &'a str,
    foot: &'a str,
}

impl<'a> Writer<'a> {
    fn column(&self) -> usize {
        self.out.len() - self.line_start
    }

    fn push(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
        (self.is_spaced, self.is_margin) = (false, false);
    }

    fn word(&mut self, text: &str) {
        if !self.is_spaced {
            self.out.push(b' ');
        }
        self.push(text);
    }

    fn end_line(&mut self, line_break: &str) {
        self.out.extend_from_slice(line_break.as_bytes());
        (self.line_start, self.is_margin, self.is_spaced) = (self.out.len(), true, true);
    }

    fn start_line(&mut self, indent: usize) {
        if !self.is_margin || self.column() + usize::from(!self.is_spaced) > indent {
            self.end_line("\n");
        }
        if self.blank_before.take() == Some(indent) {
            self.end_line("\n");
        }
        self.out.resize(self.line_start + indent, b' ');
        self.is_spaced = true;
    }

    fn indicator(&mut self, indicator: &str, indent: usize) {
        self.start_line(indent);
        self.push(indicator);
        self.is_margin = true;
    }

    fn comment(&mut self, text: &str, indent: usize) {
        for (index, line) in text.lines().enumerate() {
            if !line.is_empty() {
                if index > 0 {
                    self.start_line(indent);
                }
                self.word(line);
            }
            self.end_line("\n");
        }
    }

    fn comment_lines(&mut self, text: &str, indent: usize) -> bool {
        if !text.is_empty() {
            self.start_line(indent);
            self.comment(text, indent);
        }
        !text.is_empty()
    }

    fn foot_lines(&mut self, text: &str, indent: usize) {
        if self.comment_lines(text, indent) {
            self.blank_before = Some(indent);
        }
    }

    fn above(&mut self, indent: usize) {
        let head = take(&mut self.head);
        self.comment_lines(head, indent);
    }

    fn beside_and_below(&mut self, indent: usize) {
        let (line, foot) = (take(&mut self.line), take(&mut self.foot));
        self.comment(line, indent);
        self.foot_lines(foot, indent);
    }

    /// Takes up a value's comments. Those beside and below a collection come at its end.
    fn meet(&mut self, value: &'a Value) {
        replace(&mut self.head, &value.notes.head);
        if matches!(value.body, Body::Scalar(..) | Body::Alias(_)) {
            self.leave(value);
        }
    }

    fn leave(&mut self, value: &'a Value) {
        replace(&mut self.line, &value.notes.line);
        replace(&mut self.foot, &value.notes.foot);
    }

    /// A key's foot is written after its value, by the map.
    fn meet_key(&mut self, key: &'a Value) {
        let foot = self.foot;
        self.meet(key);
        self.foot = foot;
    }

    /// Writes a value of the collection whose entries are in the column `outer`.
    fn value(&mut self, value: &'a Value, outer: usize, place: Place) {
        if !value.anchor.is_empty() {
            self.word("&");
            self.push(&value.anchor);
        }
        if !value.tag.is_empty() {
            self.word(&value.tag);
        } else if matches!(&value.body, Body::Scalar(text, Quoting::Plain) if text == "<<") {
            // go-yaml tags a merge key as it reads it, and then does not see that the tag is needless.
            self.word("!!merge");
        }
        let inner = if place == Place::Root { 0 } else { outer + 2 };
        self.depth += 1;
        nested(self.depth, || match &value.body {
            Body::Scalar(text, wanted) => self.scalar(
                text,
                scalars::quoting(text, *wanted, self.in_flow, place == Place::Key),
                outer + 2,
            ),
            Body::Alias(name) => {
                self.word("*");
                self.push(name);
            }
            Body::List { items, is_flow: false } if !self.in_flow && !items.is_empty() => {
                self.block_list(items, if place == Place::AfterKey { outer } else { inner })
            }
            Body::Map { fields, is_flow: false } if !self.in_flow && !fields.is_empty() => {
                self.block_map(fields, inner);
                self.leave(value);
            }
            _ => self.flow(value, outer),
        });
        self.depth -= 1;
    }

    fn block_list(&mut self, items: &'a [Value], indent: usize) {
        for item in items {
            self.meet(item);
            self.above(indent);
            self.indicator("-", indent);
            self.entry(item, indent, Place::AfterIndicator);
        }
    }

    /// A value with the comments after it. Those of a block have been written within it.
    fn entry(&mut self, value: &'a Value, indent: usize, place: Place) {
        self.value(value, indent, place);
        if !is_block(value) {
            self.beside_and_below(indent);
        }
    }

    fn block_map(&mut self, fields: &'a [(Value, Value)], indent: usize) {
        for (key, value) in fields {
            self.meet_key(key);
            self.above(indent);
            let line = take(&mut self.line);
            replace(&mut self.key_line, line);
            let place = if is_simple(key) {
                self.start_line(indent);
                self.value(key, indent, Place::Key);
                self.push(":");
                Place::AfterKey
            } else {
                self.indicator("?", indent);
                self.value(key, indent, Place::AfterIndicator);
                self.indicator(":", indent);
                Place::AfterIndicator
            };
            self.meet(value);
            if is_block(value) {
                let line = take(&mut self.key_line);
                self.comment(line, indent);
            } else if value.text().is_some() && self.line.is_empty() {
                self.line = take(&mut self.key_line);
            }
            self.entry(value, indent, place);
            self.foot_lines(&key.notes.foot, indent);
        }
        self.above(indent);
    }

    fn flow(&mut self, collection: &'a Value, outer: usize) {
        let (indent, was_in_flow) = (outer + 2, std::mem::replace(&mut self.in_flow, true));
        let (brackets, entries): (_, Vec<_>) = match &collection.body {
            Body::Map { fields, .. } => {
                (["{", "}"], fields.iter().map(|(key, it)| (Some(key), it)).collect())
            }
            Body::List { items, .. } => (["[", "]"], items.iter().map(|it| (None, it)).collect()),
            _ => return,
        };
        self.word(brackets[0]);
        self.is_spaced = true;
        let mut needs_comma = false;
        for (key, value) in entries {
            if needs_comma {
                self.push(",");
            }
            match key {
                Some(key) => self.meet_key(key),
                None => self.meet(value),
            }
            self.above(indent);
            if self.column() == 0 {
                self.start_line(indent);
            }
            if let Some(key) = key {
                if is_simple(key) {
                    self.value(key, indent, Place::Key);
                    self.push(":");
                } else {
                    self.word("?");
                    self.value(key, indent, Place::AfterIndicator);
                    self.word(":");
                }
                self.meet(value);
            }
            // Only a scalar gets its comma before its comment.
            let trails = value.text().is_some() && !(self.line.is_empty() && self.foot.is_empty());
            self.value(value, indent, Place::AfterIndicator);
            if trails {
                self.push(",");
                self.beside_and_below(indent);
            }
            needs_comma = !trails;
            if let Some(key) = key.filter(|key| !key.notes.foot.is_empty()) {
                self.push(if take(&mut needs_comma) { "," } else { "" });
                self.foot_lines(&key.notes.foot, indent);
            }
        }
        self.in_flow = was_in_flow;
        if collection.is_map() {
            if needs_comma && !(self.head.is_empty() && collection.notes.foot.is_empty()) {
                self.push(",");
            }
            self.above(indent);
        } else if self.column() == 0 {
            self.start_line(outer);
        }
        self.push(brackets[1]);
        self.leave(collection);
        self.beside_and_below(outer);
    }

    fn scalar(&mut self, text: &str, quoting: Quoting, indent: usize) {
        match quoting {
            Quoting::Plain if text.is_empty() => {}
            Quoting::Plain => self.word(text),
            Quoting::Double => {
                self.word("");
                Page::new(&mut self.out).double_quoted(text, Margins { left: indent, right: usize::MAX });
            }
            Quoting::Single => {
                self.word("'");
                self.lines(&text.replace('\'', "''"), indent, |_| true);
                self.push("'");
            }
            Quoting::Literal | Quoting::Folded => {
                self.word(if quoting == Quoting::Literal { "|" } else { ">" });
                self.push(if text.starts_with(|first| first == ' ' || is_break(first)) { "2" } else { "" });
                self.push(match text.strip_suffix(is_break) {
                    None => "-",
                    Some(rest) if rest.is_empty() || rest.ends_with(is_break) => "+",
                    Some(_) => "",
                });
                match take(&mut self.line) {
                    "" => self.end_line("\n"),
                    line => self.comment(line, indent),
                }
                // Where it should look at the next line, go-yaml looks at the first.
                let is_indented = |line: &str| line.starts_with([' ', '\t']);
                let folds = quoting == Quoting::Folded && !is_indented(text.trim_start_matches(is_break));
                self.lines(text, indent, |line| folds && !is_indented(line));
            }
        }
    }

    /// Writes a scalar's lines, with a second break after each whose own would be read as a space.
    fn lines(&mut self, text: &str, indent: usize, is_folded: impl Fn(&str) -> bool) {
        for piece in text.split_inclusive(is_break) {
            let (line, line_break) = piece.split_at(piece.strip_suffix(is_break).unwrap_or(piece).len());
            if !line.is_empty() {
                if self.column() == 0 {
                    self.start_line(indent);
                }
                self.push(line);
            }
            if line_break == "\n" && self.column() > 0 && is_folded(line) {
                self.end_line("\n");
            }
            if !line_break.is_empty() {
                self.end_line(line_break);
            }
        }
    }
}

fn replace<'a>(waiting: &mut &'a str, comment: &'a str) {
    if !comment.is_empty() {
        *waiting = comment;
    }
}

fn is_block(value: &Value) -> bool {
    matches!(value.body, Body::List { is_flow: false, .. } | Body::Map { is_flow: false, .. })
        && value.has_children()
}

fn is_simple(key: &Value) -> bool {
    let text = key.text().unwrap_or_default();
    !key.has_children() && !text.contains(is_break) && text.len() + key.anchor.len() <= LONGEST_KEY
}
