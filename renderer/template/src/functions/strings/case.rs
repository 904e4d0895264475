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
    if words.is_empty() {
        // Helm's library repeats the last of a string of connectors.
        text.chars().last().inspect(|&last| utf8::push(&mut out, last));
    }
    let (mut follows_connector, mut previous_width, mut in_capitals) = (true, 0, false);
    // Here and below, `&` and `|` spare the processor branches that it could not foresee.
    for rune in words.chars() {
        let kind = Kind::of(rune);
        let starts_word = follows_connector & (kind != Kind::Connector);
        out.truncate(out.len() - previous_width * usize::from(starts_word));
        in_capitals = (starts_word | in_capitals) & (kind == Kind::Upper);
        let forms = [rune, utf8::to_lower(rune), utf8::to_upper(rune), utf8::to_upper(rune)];
        utf8::push(&mut out, forms[2 * usize::from(starts_word) + usize::from(in_capitals)]);
        (follows_connector, previous_width) = (kind == Kind::Connector, rune.len_utf8());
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
        (self == Kind::Connector) | (self == Kind::Punctuation)
    }
}

/// The runes that decide where words part, each with its bytes. Invalid bytes go with the next rune; at the end they
/// count as one more of the last.
fn deciding_runes(text: &[u8]) -> impl Iterator<Item = (char, &[u8])> + Clone {
    let (mut start, mut end, mut last) = (0, 0, utf8::REPLACEMENT);
    utf8::runes(text).filter_map(move |(rune, bytes)| {
        end += bytes.len();
        if rune != utf8::REPLACEMENT {
            last = rune;
        }
        let decides = rune != utf8::REPLACEMENT || end == text.len();
        decides.then(|| (last, &text[std::mem::replace(&mut start, end)..end]))
    })
}

/// Each rune's kind, and whether lower case comes next. After a digit, the further digits do not count.
fn kinds(runes: impl Iterator<Item = char>) -> Vec<(Kind, bool)> {
    let mut kinds: Vec<_> = runes.map(|rune| (Kind::of(rune), false)).collect();
    let (mut next, mut is_before_lower) = (Kind::Other, false);
    for (kind, mark) in kinds.iter_mut().rev() {
        is_before_lower =
            (next == Kind::Lower) | is_before_lower & (next == Kind::Number) & (*kind == Kind::Number);
        (*mark, next) = (is_before_lower, *kind);
    }
    kinds
}

fn connected(text: &[u8], connector: u8) -> Vec<u8> {
    match text.is_ascii() {
        true => connect(text.iter().map(|byte| (char::from(*byte), std::slice::from_ref(byte))), connector),
        false => connect(deciding_runes(text), connector),
    }
}

/// A word is a run of one kind. Lower case goes with a capital before it, so the last capital of `HTTPServer` starts
/// a word. A number clings to the word before it (`Int64`), unless lower case follows: then it starts a word, which
/// takes in all further numbers and lower case (`Duration2m3s`).
fn connect<'t>(runes: impl Iterator<Item = (char, &'t [u8])> + Clone, connector: u8) -> Vec<u8> {
    let kinds = kinds(runes.clone().map(|(rune, _)| rune));
    let mut out = Vec::with_capacity(2 * kinds.len());
    let (mut previous, mut word, mut in_number_word) = (Kind::Connector, Kind::Connector, false);
    for ((rune, bytes), (kind, is_before_lower)) in runes.zip(kinds) {
        let is_punctuation = (previous == Kind::Punctuation) & ((rune == '-') | (rune == '_'));
        let kind = [kind, Kind::Punctuation][usize::from(is_punctuation)];
        let (is_lower, is_number) = (kind == Kind::Lower, kind == Kind::Number);
        let goes_on = (kind == previous) & !((kind == Kind::Upper) & is_before_lower)
            | is_lower & (previous == Kind::Upper);
        let joins_number = in_number_word & (is_lower | is_number);
        let clings = is_number & !previous.separates() & !is_before_lower;
        out.push(connector);
        out.truncate(
            out.len()
                - usize::from(goes_on | previous.separates() | kind.separates() | joins_number | clings),
        );
        in_number_word = goes_on & in_number_word | !goes_on & (joins_number | is_number & !clings);
        (word, previous) = ([kind, word][usize::from(goes_on)], kind);
        match *bytes {
            [byte] if byte.is_ascii() => {
                out.push([byte.to_ascii_lowercase(), connector][usize::from(kind == Kind::Connector)])
            }
            _ if matches!(word, Kind::Upper | Kind::Connector) => {
                for (rune, _) in utf8::runes(bytes) {
                    let lower = if utf8::is_upper(rune) { utf8::to_lower(rune) } else { rune };
                    utf8::push(&mut out, if is_connector(rune) { connector.into() } else { lower });
                }
            }
            _ => out.extend_from_slice(bytes),
        }
    }
    out
}
