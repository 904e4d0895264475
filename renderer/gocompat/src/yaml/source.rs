//! From a file's bytes to checked UTF-8 in which every line break is one byte.

use std::borrow::Cow;

use super::bytes::{LINE_SEPARATOR, PARAGRAPH_SEPARATOR};
use super::error::{Checked, Fault};

/// go-yaml checks characters this many bytes at a time, as it gets to them.
const GO_BLOCK: usize = 512;

/// The text of an input, up to its first forbidden character.
pub(super) struct Source<'a> {
    pub text: Cow<'a, str>,
    /// Why the text stops short of the input's end.
    flaw: Option<&'static str>,
}

impl<'a> Source<'a> {
    pub fn new(input: &'a [u8]) -> Self {
        if u32::try_from(input.len().saturating_mul(2)).is_err() {
            return Source { text: "".into(), flaw: Some("the text is larger than 2 GiB") };
        }
        let source = match input {
            [0xFF, 0xFE, rest @ ..] => from_utf16(rest, u16::from_le_bytes),
            [0xFE, 0xFF, rest @ ..] => from_utf16(rest, u16::from_be_bytes),
            [0xEF, 0xBB, 0xBF, rest @ ..] => from_utf8(rest),
            _ => from_utf8(input),
        };
        if needs_no_rewriting(&source.text) { source } else { source.rewritten() }
    }

    /// Fails if go-yaml, having read up to `offset`, would have met a forbidden character. One far
    /// behind the first document goes unseen.
    pub fn check_up_to(&self, offset: usize) -> Checked {
        match self.flaw {
            Some(cause) if offset.saturating_add(4) > self.text.len() / GO_BLOCK * GO_BLOCK => {
                Err(Fault::unplaced(self.text.len(), cause))
            }
            _ => Ok(()),
        }
    }

    /// Leads from this text back to `input`, which it was made from.
    pub fn input_offsets<'s>(&'s self, input: &'s [u8]) -> InputOffsets<'s> {
        let (mark, crlf): (usize, &[u8]) = match input {
            [0xFF, 0xFE, ..] => (2, b"\r\0\n\0"),
            [0xFE, 0xFF, ..] => (2, b"\0\r\0\n"),
            [0xEF, 0xBB, 0xBF, ..] => (3, b"\r\n"),
            _ => (0, b"\r\n"),
        };
        InputOffsets { source: self, input, crlf, in_text: 0, in_input: mark }
    }

    fn rewritten(self) -> Self {
        let mut text = String::with_capacity(self.text.len());
        let mut rest = &*self.text;
        let flaw = loop {
            let Some((index, found)) = rest.char_indices().find(|&(_, character)| !is_ordinary(character))
            else {
                text.push_str(rest);
                break self.flaw;
            };
            text.push_str(&rest[..index]);
            rest = &rest[index + found.len_utf8()..];
            match found {
                '\r' if rest.starts_with('\n') => {}
                '\r' | '\u{85}' => text.push('\n'),
                '\u{2028}' => text.push(LINE_SEPARATOR.into()),
                '\u{2029}' => text.push(PARAGRAPH_SEPARATOR.into()),
                _ => break Some("control characters are not allowed"),
            }
        };
        Source { text: text.into(), flaw }
    }
}

/// Turns rising offsets in a [`Source`] into offsets in its input, reading each byte once.
pub(super) struct InputOffsets<'a> {
    source: &'a Source<'a>,
    input: &'a [u8],
    /// As the input's encoding has it.
    crlf: &'static [u8],
    in_text: usize,
    in_input: usize,
}

impl InputOffsets<'_> {
    pub fn advance(&mut self, offset: usize) -> usize {
        let text = &self.source.text;
        let offset = text.floor_char_boundary(offset).max(self.in_text);
        if let Cow::Borrowed(_) = text {
            self.in_input += offset - self.in_text;
        } else {
            for character in text[self.in_text..offset].chars() {
                let rest = &self.input[self.in_input..];
                self.in_input += match character {
                    _ if rest.starts_with(self.crlf) => self.crlf.len(),
                    _ if self.crlf.len() == 4 => 2 * character.len_utf16(),
                    // The first byte of a character tells its length.
                    _ => rest.first().map_or(0, |first| first.leading_ones().max(1) as usize),
                };
            }
        }
        self.in_text = offset;
        self.in_input
    }
}

fn is_ordinary(character: char) -> bool {
    matches!(character, '\t' | '\n' | ' '..='~' | '\u{A0}'..='\u{2027}' | '\u{202A}'..='\u{FFFD}' | '\u{10000}'..)
}

fn needs_no_rewriting(text: &str) -> bool {
    const STEP: usize = 128;
    // Without an early exit the test compiles to vector instructions.
    let is_ascii_text = |chunk: &[u8]| {
        chunk.iter().fold(0, |odd, &byte| {
            odd | u8::from((byte.wrapping_sub(b' ') > 0x5E) & (byte.wrapping_sub(b'\t') > 1))
        }) == 0
    };
    text.as_bytes().chunks(STEP).enumerate().all(|(index, chunk)| {
        let start = index * STEP;
        is_ascii_text(chunk)
            || text[text.floor_char_boundary(start)..text.floor_char_boundary(start + STEP)]
                .chars()
                .all(is_ordinary)
    })
}

fn from_utf8(input: &[u8]) -> Source<'_> {
    if let Ok(text) = str::from_utf8(input) {
        return Source { text: text.into(), flaw: None };
    }
    let text = input.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    let rest = &input[text.len()..];
    let width = rest[0].leading_ones() as usize;
    let flaw = match rest.get(..width) {
        _ if !(2..=4).contains(&width) => "invalid leading UTF-8 octet",
        None => "incomplete UTF-8 octet sequence",
        Some(sequence) if sequence[1..].iter().any(|byte| byte & 0xC0 != 0x80) => {
            "invalid trailing UTF-8 octet"
        }
        Some([0xC0 | 0xC1 | 0xE0 | 0xF0, ..]) => "invalid length of a UTF-8 sequence",
        Some(_) => "invalid Unicode character",
    };
    Source { text: text.into(), flaw: Some(flaw) }
}

fn from_utf16(input: &[u8], unit: fn([u8; 2]) -> u16) -> Source<'static> {
    let (pairs, odd_byte) = input.as_chunks();
    let mut text = String::with_capacity(pairs.len());
    for decoded in char::decode_utf16(pairs.iter().copied().map(unit)) {
        match decoded {
            Ok(character) => text.push(character),
            Err(error) => {
                let is_low = error.unpaired_surrogate() >= 0xDC00;
                let flaw =
                    if is_low { "unexpected low surrogate area" } else { "invalid low surrogate area" };
                return Source { text: text.into(), flaw: Some(flaw) };
            }
        }
    }
    Source { text: text.into(), flaw: (!odd_byte.is_empty()).then_some("incomplete UTF-16 character") }
}
