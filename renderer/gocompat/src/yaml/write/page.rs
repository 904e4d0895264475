//! The output, line by line, and the four ways of putting a string on it.

use super::quoting::{is_break, is_printable};
use crate::yaml::bytes::count_characters;

pub(in crate::yaml) struct Page<'o> {
    pub out: &'o mut Vec<u8>,
    line_start: usize,
}

/// Where a scalar's lines after the first begin, and past which column a line is folded.
#[derive(Clone, Copy)]
pub(in crate::yaml) struct Margins {
    pub left: usize,
    pub right: usize,
}

impl<'o> Page<'o> {
    pub fn new(out: &'o mut Vec<u8>) -> Self {
        Page { line_start: out.len(), out }
    }

    #[inline]
    pub fn push(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
    }

    /// Ends the line unless it is empty, and indents the next.
    #[inline]
    pub fn start_line(&mut self, indent: usize) {
        if self.out.len() > self.line_start {
            self.push_break("\n");
        }
        self.out.resize(self.out.len() + indent, b' ');
    }

    #[inline]
    fn push_break(&mut self, line_break: &str) {
        self.push(line_break);
        self.line_start = self.out.len();
    }

    /// Whether `more` bytes certainly fit on the line.
    #[inline]
    pub fn has_room(&self, more: usize, margins: Margins) -> bool {
        self.out.len() - self.line_start + more <= margins.right
    }

    fn is_past(&self, margins: Margins) -> bool {
        let line = &self.out[self.line_start..];
        line.len() > margins.right
            && (line.len() / 4 > margins.right || count_characters(line) > margins.right)
    }

    /// Writes `text`, and starts a new line at each lone space inside it that is past the margin.
    pub fn folded(&mut self, text: &str, margins: Margins) {
        let bytes = text.as_bytes();
        let mut done: usize = 0;
        loop {
            // No space before this one can be past the margin.
            let room = margins.right.saturating_sub(self.out.len() - self.line_start);
            let from = done.saturating_add(room.max(1)).min(bytes.len());
            let is_lone_space = |&index: &usize| matches!(bytes[index - 1..], [before, b' ', after, ..] if before != b' ' && after != b' ');
            let Some(space) = (from..bytes.len()).find(is_lone_space) else {
                return self.push(&text[done..]);
            };
            self.push(&text[done..space]);
            if self.is_past(margins) {
                self.start_line(margins.left);
            } else {
                self.push(" ");
            }
            done = space + 1;
        }
    }

    /// The only breaks that get here are U+2028 and U+2029, and never beside a space.
    pub fn single_quoted(&mut self, text: &str, margins: Margins) {
        self.push("'");
        let doubled = text.contains('\'').then(|| text.replace('\'', "''"));
        for (line, line_break) in lines(doubled.as_deref().unwrap_or(text)) {
            if !line.is_empty() && self.out.len() == self.line_start {
                self.start_line(margins.left);
            }
            self.folded(line, margins);
            if !line_break.is_empty() {
                self.push_break(line_break);
            }
        }
        self.push("'");
    }

    pub fn double_quoted(&mut self, text: &str, margins: Margins) {
        // go-yaml looks for a byte order mark at the start of the string, whichever character it is at.
        let escapes_all = text.starts_with('\u{FEFF}');
        let bytes = text.as_bytes();
        self.push("\"");
        let mut done = 0;
        for (index, character) in text.char_indices() {
            if matches!(character, '!' | '#'..='[' | ']'..='~') && !escapes_all {
                continue;
            }
            self.push(&text[done..index]);
            done = index + character.len_utf8();
            if escapes_all
                || matches!(character, '"' | '\\')
                || is_break(character)
                || !is_printable(character)
            {
                self.escape(character);
            } else if character == ' '
                && index > 0
                && done < bytes.len()
                && bytes[index - 1] != b' '
                && self.is_past(margins)
            {
                self.start_line(margins.left);
                if bytes[done] == b' ' {
                    self.push("\\");
                }
            } else {
                done = index;
            }
        }
        self.push(&text[done..]);
        self.push("\"");
    }

    fn escape(&mut self, character: char) {
        let (letter, digits) = match character {
            '"' | '\\' => (character as u8, 0),
            '\0' => (b'0', 0),
            '\x07'..='\r' => (b"abtnvfr"[character as usize - 7], 0),
            '\x1B' => (b'e', 0),
            '\u{85}' => (b'N', 0),
            '\u{A0}' => (b'_', 0),
            '\u{2028}' => (b'L', 0),
            '\u{2029}' => (b'P', 0),
            ..='\u{FF}' => (b'x', 2),
            '\u{100}'..='\u{FFFF}' => (b'u', 4),
            _ => (b'U', 8),
        };
        self.out.extend_from_slice(&[b'\\', letter]);
        self.out.extend(
            (0..digits).rev().map(|place| b"0123456789ABCDEF"[character as usize >> (4 * place) & 15]),
        );
    }

    pub fn literal(&mut self, text: &str, indent: usize) {
        self.push(if text.starts_with(|first| first == ' ' || is_break(first)) { "|2" } else { "|" });
        self.push(match text.strip_suffix(is_break) {
            None => "-",
            Some(rest) if rest.is_empty() || rest.ends_with(is_break) => "+",
            Some(_) => "",
        });
        self.push_break("\n");
        for (line, line_break) in lines(text) {
            if !line.is_empty() {
                self.start_line(indent);
                self.push(line);
            }
            if !line_break.is_empty() {
                self.push_break(line_break);
            }
        }
    }
}

/// Each line of a printable text, with the break that ends it, if any.
fn lines(mut text: &str) -> impl Iterator<Item = (&str, &str)> {
    std::iter::from_fn(move || {
        let bytes = text.as_bytes();
        let found = memchr::memchr2_iter(b'\n', 0xE2, bytes).find_map(|index| match bytes[index..] {
            [b'\n', ..] => Some((index, index + 1)),
            [_, 0x80, 0xA8 | 0xA9, ..] => Some((index, index + 3)),
            _ => None,
        });
        let (end, next) = found.unwrap_or((text.len(), text.len()));
        let line = (!text.is_empty()).then(|| (&text[..end], &text[end..next]));
        text = &text[next..];
        line
    })
}
