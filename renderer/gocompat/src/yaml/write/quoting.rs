//! Chooses how a string is written.

use crate::yaml::meaning::{Meaning, is_timestamp};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Quoting {
    Plain,
    Single,
    Double,
    Literal,
}

/// Which kinds of byte a string holds. Most hold none of them, and need no closer look.
#[derive(Clone, Copy)]
pub(super) struct Contents(u8);

const SPACE: u8 = 1;
const COLON: u8 = 2;
const HASH: u8 = 4;
const NEWLINE: u8 = 8;
const TAB: u8 = 16;
const CONTROL: u8 = 32;
/// DEL, or a part of a character outside ASCII.
const HIGH: u8 = 64;

static CLASSES: [u8; 256] = {
    let mut table = [0; 256];
    let mut byte = 0;
    while byte < 256 {
        table[byte] = match byte as u8 {
            b' ' => SPACE,
            b':' => COLON,
            b'#' => HASH,
            b'\n' => NEWLINE,
            b'\t' => TAB,
            0..0x20 => CONTROL,
            0x7F.. => HIGH,
            _ => 0,
        };
        byte += 1;
    }
    table
};

impl Contents {
    #[inline]
    pub fn of(text: &[u8]) -> Contents {
        Contents(text.iter().fold(0, |all, &byte| all | CLASSES[usize::from(byte)]))
    }

    fn has(self, classes: u8) -> bool {
        self.0 & classes != 0
    }

    pub fn has_space(self) -> bool {
        self.has(SPACE)
    }

    pub fn has_high_bytes(self) -> bool {
        self.has(HIGH)
    }

    pub fn has_break(self, text: &str) -> bool {
        self.has(NEWLINE) || (self.has(CONTROL | HIGH) && text.contains(is_break))
    }

    /// The style of `text`. Only go-yaml v3 allows `tabs_in_blocks`.
    #[inline]
    pub fn quoting(self, text: &str, tabs_in_blocks: bool) -> Quoting {
        if self.has(NEWLINE | TAB | CONTROL | HIGH)
            && let Some(quoting) = self.quoting_of_unusual(text, tabs_in_blocks)
        {
            return quoting;
        }
        if Meaning::of(text) != Meaning::Str
            || is_timestamp(text)
            || (self.has(COLON) && is_sexagesimal(text))
        {
            return Quoting::Double;
        }
        let bytes = text.as_bytes();
        let starts_like_syntax = match bytes {
            [b'-' | b'?'] | [b'-' | b'?', b' ', ..] | [b'-', b'-', b'-', ..] | [b'.', b'.', b'.', ..] => true,
            _ => {
                matches!(bytes[0], b' '..=b'#' | b'%'..=b'\'' | b'*' | b',' | b'>' | b'@' | b'[' | b']' | b'`' | b'{'..=b'}')
            }
        };
        let holds_syntax = self.has(SPACE)
            && ((self.has(COLON) && text.contains(": ")) || (self.has(HASH) && text.contains(" #")));
        if starts_like_syntax || holds_syntax || matches!(bytes, [.., b' ' | b':']) {
            Quoting::Single
        } else {
            Quoting::Plain
        }
    }

    /// The style that line breaks or unprintable characters force on `text`, if any do.
    fn quoting_of_unusual(self, text: &str, tabs_in_blocks: bool) -> Option<Quoting> {
        let is_unprintable = self.has(CONTROL)
            || (self.has(HIGH) && text.contains(|character| character > '~' && !is_printable(character)));
        let has_separator = self.has(HIGH) && text.contains(['\u{2028}', '\u{2029}']);
        let has_any = |pairs: [&str; 2]| has_separator && pairs.iter().any(|pair| text.contains(pair));
        if is_unprintable
            || (self.has(NEWLINE) && text.contains(" \n"))
            || has_any([" \u{2028}", " \u{2029}"])
        {
            Some(Quoting::Double)
        } else if self.has(NEWLINE) && !text.ends_with(' ') && (tabs_in_blocks || !self.has(TAB)) {
            Some(Quoting::Literal)
        } else if self.has(NEWLINE | TAB) || has_any(["\u{2028} ", "\u{2029} "]) {
            Some(Quoting::Double)
        } else {
            has_separator.then_some(Quoting::Single)
        }
    }
}

pub(in crate::yaml) fn is_break(character: char) -> bool {
    matches!(character, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

/// go-yaml escapes every character beyond U+FFFF, emoji among them.
pub(in crate::yaml) fn is_printable(character: char) -> bool {
    matches!(character, ' '..='~' | '\u{A0}'..='\u{FEFE}' | '\u{FF00}'..='\u{FFFD}')
}

/// Whether `text` is a number in base 60, such as `1:30`. go-yaml reads none, but other readers do.
fn is_sexagesimal(text: &str) -> bool {
    let is_numeral = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit() || byte == b'_');
    let text = text.strip_prefix(['+', '-']).unwrap_or(text);
    if !text.starts_with(|first: char| first.is_ascii_digit()) {
        return false;
    }
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let Some((first, places)) = whole.split_once(':') else { return false };
    is_numeral(first)
        && is_numeral(fraction)
        && places
            .split(':')
            .all(|place| matches!(place.as_bytes(), [b'0'..=b'9'] | [b'0'..=b'5', b'0'..=b'9']))
}
