//! Upper and lower case, and the styles of identifiers.

use std::sync::LazyLock;

use chartproof_gocompat::utf8;

use crate::context::Context;
use crate::error::Result;
use crate::heap::Str;

/// Changes each rune, in the light of the one before it; the first follows a space.
fn mapped<'h>(cx: &Context<'h>, text: &[u8], change: impl Fn(char, char) -> char) -> Result<Str<'h>> {
    cx.heap.build(|out| {
        let mut previous = ' ';
        for (rune, _) in utf8::runes(text) {
            utf8::push(out, change(previous, rune));
            previous = rune;
        }
        Ok(())
    })
}

fn ascii<'h>(cx: &Context<'h>, text: &[u8], change: impl Fn(&u8) -> u8) -> Result<Str<'h>> {
    cx.heap.build(|out| {
        out.extend(text.iter().map(change));
        Ok(())
    })
}

pub fn upper<'h>(cx: &Context<'h>, text: Str<'h>) -> Result<Str<'h>> {
    if text.is_ascii() {
        return ascii(cx, text, u8::to_ascii_uppercase);
    }
    mapped(cx, text, |_, rune| utf8::to_upper(rune))
}

pub fn lower<'h>(cx: &Context<'h>, text: Str<'h>) -> Result<Str<'h>> {
    if text.is_ascii() {
        return ascii(cx, text, u8::to_ascii_lowercase);
    }
    mapped(cx, text, |_, rune| utf8::to_lower(rune))
}

pub fn title<'h>(cx: &Context<'h>, text: Str<'h>) -> Result<Str<'h>> {
    let ends_word =
        |rune: char| utf8::is_space(rune) || rune.is_ascii() && rune != '_' && !rune.is_ascii_alphanumeric();
    mapped(cx, text, |previous, rune| if ends_word(previous) { utf8::to_title(rune) } else { rune })
}

pub fn untitle<'h>(cx: &Context<'h>, text: Str<'h>) -> Result<Str<'h>> {
    mapped(cx, text, |previous, rune| if utf8::is_space(previous) { utf8::to_lower(rune) } else { rune })
}

pub fn swapcase<'h>(cx: &Context<'h>, text: Str<'h>) -> Result<Str<'h>> {
    mapped(cx, text, |previous, rune| match rune {
        _ if utf8::is_upper(rune) || utf8::is_title(rune) => utf8::to_lower(rune),
        _ if !utf8::is_lower(rune) => rune,
        _ if utf8::is_space(previous) => utf8::to_title(rune),
        _ => utf8::to_upper(rune),
    })
}

fn is_connector(rune: char) -> bool {
    rune == '-' || rune == '_' || utf8::is_space(rune)
}

/// Drops the last connector before each later word. A word's leading capitals shrink to one.
pub fn camelcase(text: Str<'_>) -> String {
    let text = utf8::lossy(text);
    let words = text.trim_start_matches(is_connector);
    let mut out = text[..text.len() - words.len()].to_owned();
    if words.is_empty() {
        // Helm's library repeats the last of a string of connectors.
        out.extend(text.chars().last());
    }
    let (mut previous, mut in_capitals) = (None, false);
    for rune in words.chars() {
        if !is_connector(rune) && previous.is_none_or(is_connector) {
            if previous.is_some() {
                out.pop();
            }
            in_capitals = utf8::is_upper(rune);
            out.push(utf8::to_upper(rune));
        } else {
            in_capitals &= utf8::is_upper(rune);
            out.push(if in_capitals { utf8::to_lower(rune) } else { rune });
        }
        previous = Some(rune);
    }
    out
}

pub fn snakecase(text: Str<'_>) -> Vec<u8> {
    connected(text, '_')
}

pub fn kebabcase(text: Str<'_>) -> Vec<u8> {
    connected(text, '-')
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Word {
    Connectors,
    Punctuation,
    Capitalised,
    Lower,
    Number,
    Other,
}

impl Word {
    #[inline]
    fn starting_with(rune: char) -> Word {
        static OF_ASCII: LazyLock<[Word; 128]> =
            LazyLock::new(|| std::array::from_fn(|code| Word::by_category(char::from(code as u8))));
        OF_ASCII.get(rune as usize).copied().unwrap_or_else(|| Word::by_category(rune))
    }

    fn by_category(rune: char) -> Word {
        let is_ideograph = matches!(rune as u32, 0x3400..=0x4D85 | 0x4E00..=0x9FCC | 0x20000..=0x2B81D);
        match rune {
            _ if is_connector(rune) => Word::Connectors,
            _ if utf8::is_punct(rune) => Word::Punctuation,
            _ if utf8::is_upper(rune) => Word::Capitalised,
            _ if utf8::is_letter(rune) && !is_ideograph => Word::Lower,
            _ if utf8::is_number(rune) => Word::Number,
            _ => Word::Other,
        }
    }

    fn separates(self) -> bool {
        matches!(self, Word::Connectors | Word::Punctuation)
    }
}

/// The runes that decide where words part, each with the offset after it. Invalid bytes go with the
/// next rune; at the end they count as one more of the last.
fn deciding_runes(text: &[u8]) -> impl Iterator<Item = (char, usize)> + Clone {
    let (mut end, mut last) = (0, utf8::REPLACEMENT);
    utf8::runes(text).filter_map(move |(rune, bytes)| {
        end += bytes.len();
        if rune != utf8::REPLACEMENT {
            last = rune;
        }
        (rune != utf8::REPLACEMENT || end == text.len()).then_some((last, end))
    })
}

/// The kind and the length of the first word.
fn first_word(text: &[u8]) -> Option<(Word, usize)> {
    let mut runes = deciding_runes(text).map(|(rune, end)| (Word::starting_with(rune), rune, end)).peekable();
    let (word, _, mut end) = runes.next()?;
    let body = match runes.peek() {
        Some((Word::Lower, ..)) if word == Word::Capitalised => Word::Lower,
        _ => word,
    };
    let mut before_last = end;
    while let Some((.., next)) =
        runes.next_if(|&(kind, rune, _)| kind == body || body == Word::Punctuation && utf8::is_punct(rune))
    {
        (before_last, end) = (end, next);
    }
    // The last capital of `HTTPServer` starts the next word.
    let lends_capital = body == Word::Capitalised && matches!(runes.peek(), Some((Word::Lower, ..)));
    Some((word, if lends_capital { before_last } else { end }))
}

/// A number clings to the word before it (`Int64`), unless lower case follows: then it starts a word,
/// which takes in all further numbers and lower case (`Duration2m3s`).
fn connected(mut text: &[u8], connector: char) -> Vec<u8> {
    let mut out = Vec::with_capacity(text.len() + 8);
    let (mut previous, mut in_number_word) = (Word::Connectors, false);
    while let Some((word, len)) = first_word(text) {
        let (bytes, rest) = text.split_at(len);
        let joins_number = in_number_word && matches!(word, Word::Lower | Word::Number);
        let clings = word == Word::Number
            && !previous.separates()
            && !matches!(first_word(rest), Some((Word::Lower, _)));
        if !(previous.separates() || word.separates() || joins_number || clings) {
            utf8::push(&mut out, connector);
        }
        in_number_word = joins_number || word == Word::Number && !clings;
        if matches!(word, Word::Capitalised | Word::Connectors) {
            for (rune, _) in utf8::runes(bytes) {
                let lower = if utf8::is_upper(rune) { utf8::to_lower(rune) } else { rune };
                utf8::push(&mut out, if is_connector(rune) { connector } else { lower });
            }
        } else {
            out.extend_from_slice(bytes);
        }
        (previous, text) = (word, rest);
    }
    out
}
