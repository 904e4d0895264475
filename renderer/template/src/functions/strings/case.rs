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
pub fn camelcase(text: Str<'_>) -> Vec<u8> {
    let text = utf8::lossy(text);
    let words = text.trim_start_matches(is_connector);
    let mut out = text.as_bytes()[..text.len() - words.len()].to_vec();
    // Helm's library repeats the last of a string of connectors.
    if words.is_empty()
        && let Some(last) = text.chars().last()
    {
        utf8::push(&mut out, last);
    }
    let mut starts_word = true;
    let mut in_capitals = false;
    let mut runes = words.chars().peekable();
    while let Some(rune) = runes.next() {
        let kind = Kind::of(rune);
        if kind == Kind::Connector {
            let is_before_word = runes.peek().is_some_and(|&next| Kind::of(next) != Kind::Connector);
            if !is_before_word {
                utf8::push(&mut out, rune);
            }
        } else if starts_word {
            in_capitals = kind == Kind::Upper;
            utf8::push(&mut out, utf8::to_upper(rune));
        } else {
            in_capitals = in_capitals && kind == Kind::Upper;
            utf8::push(&mut out, if in_capitals { utf8::to_lower(rune) } else { rune });
        }
        starts_word = kind == Kind::Connector;
    }
    out
}

pub fn snakecase(text: Str<'_>) -> Vec<u8> {
    connected(text, b'_')
}

pub fn kebabcase(text: Str<'_>) -> Vec<u8> {
    connected(text, b'-')
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Connector,
    Punctuation,
    Upper,
    Lower,
    Number,
    Other,
}

impl Kind {
    #[inline]
    fn of(rune: char) -> Kind {
        static OF_ASCII: LazyLock<[Kind; 128]> =
            LazyLock::new(|| std::array::from_fn(|code| Kind::by_category(char::from(code as u8))));
        OF_ASCII.get(rune as usize).copied().unwrap_or_else(|| Kind::by_category(rune))
    }

    fn by_category(rune: char) -> Kind {
        let is_ideograph = matches!(rune as u32, 0x3400..=0x4D85 | 0x4E00..=0x9FCC | 0x20000..=0x2B81D);
        match rune {
            _ if is_connector(rune) => Kind::Connector,
            _ if utf8::is_punct(rune) => Kind::Punctuation,
            _ if utf8::is_upper(rune) => Kind::Upper,
            _ if utf8::is_letter(rune) && !is_ideograph => Kind::Lower,
            _ if utf8::is_number(rune) => Kind::Number,
            _ => Kind::Other,
        }
    }

    fn separates(self) -> bool {
        matches!(self, Kind::Connector | Kind::Punctuation)
    }
}

/// A rune that decides where words part.
struct Letter<'t> {
    rune: char,
    bytes: &'t [u8],
    kind: Kind,
    /// Whether lower case comes next. After a digit, the further digits do not count.
    is_before_lower: bool,
}

/// Invalid bytes go with the next rune; at the end they count as one more of the last.
fn letters(text: &[u8]) -> Vec<Letter<'_>> {
    let mut letters = Vec::with_capacity(text.len());
    let mut start = 0;
    let mut end = 0;
    let mut rune = utf8::REPLACEMENT;
    for (next, bytes) in utf8::runes(text) {
        end += bytes.len();
        if next != utf8::REPLACEMENT {
            rune = next;
        } else if end < text.len() {
            continue;
        }
        letters.push(Letter { rune, bytes: &text[start..end], kind: Kind::of(rune), is_before_lower: false });
        start = end;
    }
    for at in (1..letters.len()).rev() {
        let next = &letters[at];
        let is_one_number = letters[at - 1].kind == Kind::Number && next.kind == Kind::Number;
        let is_before_lower = next.kind == Kind::Lower || is_one_number && next.is_before_lower;
        letters[at - 1].is_before_lower = is_before_lower;
    }
    letters
}

/// A word is a run of one kind. Lower case goes with a capital before it, so the last capital of `HTTPServer` starts
/// a word. A number clings to the word before it (`Int64`), unless lower case follows: then it starts a word, which
/// takes in all further numbers and lower case (`Duration2m3s`).
fn connected(text: &[u8], connector: u8) -> Vec<u8> {
    let mut out = Vec::with_capacity(2 * text.len());
    let mut previous = Kind::Connector;
    let mut word = Kind::Connector;
    let mut in_number_word = false;
    for Letter { rune, bytes, mut kind, is_before_lower } in letters(text) {
        if previous == Kind::Punctuation && matches!(rune, '-' | '_') {
            kind = Kind::Punctuation;
        }
        let goes_on = match (previous, kind) {
            (Kind::Upper, Kind::Upper) => !is_before_lower,
            (Kind::Upper, Kind::Lower) => true,
            _ => previous == kind,
        };
        if !goes_on {
            let joins_number = in_number_word && matches!(kind, Kind::Lower | Kind::Number);
            let clings = kind == Kind::Number && !previous.separates() && !is_before_lower;
            if !(previous.separates() || kind.separates() || joins_number || clings) {
                out.push(connector);
            }
            in_number_word = joins_number || kind == Kind::Number && !clings;
            word = kind;
        }
        previous = kind;
        if matches!(word, Kind::Upper | Kind::Connector) {
            push_lowered(&mut out, bytes, connector);
        } else {
            out.extend_from_slice(bytes);
        }
    }
    out
}

fn push_lowered(out: &mut Vec<u8>, bytes: &[u8], connector: u8) {
    for (rune, _) in utf8::runes(bytes) {
        match Kind::of(rune) {
            Kind::Connector => out.push(connector),
            Kind::Upper => utf8::push(out, utf8::to_lower(rune)),
            _ => utf8::push(out, rune),
        }
    }
}
