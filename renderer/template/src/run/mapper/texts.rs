//! The pieces of strings, and how they move when a string is indented, quoted or put into another.

use std::borrow::Cow;
use std::ops::Range;

use chartproof_gocompat::strconv;

use super::{Allowance, Tag};
use crate::heap::Value;
use crate::source_map::Piece;

/// How many pieces all strings of a render may have.
const MOST_PIECES: usize = 4 << 20;

pub struct Texts {
    pieces: Vec<Piece>,
    strings: Vec<Range<usize>>,
    allowance: Allowance,
}

impl Texts {
    pub fn new() -> Self {
        Texts { pieces: Vec::new(), strings: Vec::new(), allowance: Allowance(MOST_PIECES) }
    }

    pub fn is_full(&mut self) -> bool {
        !self.allowance.take(0)
    }

    pub fn pieces(&self, tag: Tag) -> Cow<'_, [Piece]> {
        match tag {
            Tag::Unknown => Cow::Borrowed(&[]),
            Tag::Key(key) => vec![Piece { key: Some(key), ..Piece::default() }].into(),
            Tag::Pieces(number) => self.pieces[self.strings[number as usize].clone()].into(),
        }
    }

    /// The tag of a string of `pieces`, which are in order.
    pub fn add(&mut self, pieces: Vec<Piece>) -> Tag {
        if pieces.is_empty() || !self.allowance.take(pieces.len()) {
            return Tag::Unknown;
        }
        self.strings.push(self.pieces.len()..self.pieces.len() + pieces.len());
        self.pieces.extend(pieces);
        Tag::Pieces(self.strings.len() as u32 - 1)
    }

    /// The key that all of a value is from.
    pub fn sole_key(&self, tag: Tag) -> Option<u32> {
        let pieces = self.pieces(tag);
        pieces.first()?.key.filter(|&key| pieces.iter().all(|piece| piece.key == Some(key)))
    }

    pub fn part(&mut self, tag: Tag, range: Range<usize>) -> Tag {
        let Tag::Pieces(_) = tag else { return tag };
        self.add(Piece::moved(&self.pieces(tag), range, 0).collect())
    }

    /// `text` with `spaces` before each line, and `prefix` more bytes before it all.
    pub fn indented(&mut self, tag: Tag, text: &[u8], prefix: usize, spaces: usize) -> Tag {
        let Tag::Pieces(_) = tag else { return tag };
        let (pieces, mut indented, mut shift) = (self.pieces(tag), Vec::new(), prefix);
        for line in lines(text).take(MOST_PIECES) {
            indented.push(fixed(&pieces, line.start, line.start + shift));
            shift += spaces;
            indented.extend(Piece::moved(&pieces, line.clone(), line.start + shift));
        }
        self.add(indented)
    }

    /// `text` between quotes, with or without Go's escapes.
    pub fn quoted(&mut self, tag: Tag, text: &[u8], is_escaped: bool) -> Tag {
        let Tag::Pieces(_) = tag else { return tag };
        let pieces = self.pieces(tag);
        let (mut quoted, mut to, mut escaped) = (vec![fixed(&pieces, 0, 0)], 1, Vec::new());
        for line in lines(text).take(MOST_PIECES) {
            let mut parts = Piece::moved(&pieces, line.clone(), line.start).peekable();
            while let Some(piece) = parts.next() {
                let part = &text[piece.start..parts.peek().map_or(line.end, |next| next.start)];
                escaped.clear();
                strconv::quote(&mut escaped, part);
                let len = if is_escaped { escaped.len() - 2 } else { part.len() };
                quoted.push(Piece {
                    start: to,
                    is_verbatim: piece.is_verbatim && len == part.len(),
                    ..piece
                });
                to += len;
            }
        }
        quoted.push(fixed(&pieces, text.len().saturating_sub(1), to));
        self.add(quoted)
    }

    /// What `printf` made of `operands`, as far as `format` has only `%s`, `%v` and `%d` of strings and integers.
    pub fn formatted(&mut self, mut format: &[u8], operands: &[(Value<'_>, Tag)]) -> Tag {
        let (mut pieces, mut to) = (Vec::new(), 0);
        for &(operand, tag) in operands {
            let Some(percent) = memchr::memchr(b'%', format) else { break };
            let len = match (format.get(percent + 1), operand) {
                (Some(b's' | b'v'), Value::Str(text)) => text.len(),
                (Some(b'd' | b'v'), Value::Int(number) | Value::Int64(number)) => {
                    itoa::Buffer::new().format(number).len()
                }
                _ => break,
            };
            to += percent;
            pieces.extend(Piece::moved(&self.pieces(tag), 0..len, to));
            to += len;
            pieces.push(Piece { start: to, ..Piece::default() });
            format = &format[percent + 2..];
        }
        self.add(pieces)
    }

    /// Adds the pieces of `text` to `out`, for the scalar at `at` of the YAML or JSON `document`.
    pub fn push_scalar(&self, out: &mut Vec<Piece>, tag: Tag, text: &[u8], document: &[u8], at: usize) {
        let (pieces, written) = (self.pieces(tag), &document[at..]);
        out.push(Piece { key: self.sole_key(tag), ..fixed(&pieces, 0, at) });
        let quotes = usize::from(matches!(written.first(), Some(b'"' | b'\'')));
        if written.starts_with(b"|") {
            for (line, row) in lines(text).zip(lines(written).skip(1)).filter(|(line, _)| !line.is_empty()) {
                let own = text[line.clone()].strip_suffix(b"\n").unwrap_or(&text[line.clone()]);
                let whole = written[row.clone()].strip_suffix(b"\n").unwrap_or(&written[row.clone()]);
                let Some(indent) = whole.strip_suffix(own) else { return };
                out.push(fixed(&pieces, line.start, at + row.start));
                out.extend(Piece::moved(&pieces, line, at + row.start + indent.len()));
            }
        } else if written[quotes..].starts_with(text) {
            out.extend(Piece::moved(&pieces, 0..text.len(), at + quotes));
        } else {
            return;
        }
        // What follows the text is no part of its source.
        if let Some(&last) = out.last().filter(|last| last.is_verbatim) {
            out.push(Piece { is_verbatim: false, ..last });
        }
    }
}

/// Bytes from `start` on that were added to a string, and count as its byte at `offset`.
fn fixed(pieces: &[Piece], offset: usize, start: usize) -> Piece {
    Piece { start, is_verbatim: false, ..Piece::at(pieces, offset) }
}

/// Each line with its newline, and then what follows the last newline, even if that is nothing.
fn lines(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    let ends = memchr::memchr_iter(b'\n', text).map(|newline| newline + 1).chain([text.len()]);
    ends.map(move |end| std::mem::replace(&mut start, end)..end)
}
