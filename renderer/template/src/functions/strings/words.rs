//! Shortening and wrapping. These take each byte for a character, as Helm's do.

use chartproof_gocompat::utf8;

use crate::context::Context;
use crate::error::Result;
use crate::heap::Str;

const ELLIPSIS: &[u8] = b"...";

pub fn abbrev<'h>(cx: &Context<'h>, width: isize, text: Str<'h>) -> Result<Str<'h>> {
    abbrevboth(cx, 0, width, text)
}

/// At most `width` bytes, from about `offset` on. An offset up to 4 is not worth an ellipsis.
pub fn abbrevboth<'h>(cx: &Context<'h>, offset: isize, width: isize, text: Str<'h>) -> Result<Str<'h>> {
    if width < if offset > 0 { 7 } else { 4 } || text.len() <= width.unsigned_abs() {
        return Ok(text);
    }
    let room = width.unsigned_abs() - ELLIPSIS.len();
    let last_start = text.len() - room;
    let parts: [&[u8]; 3] = match offset.max(0).unsigned_abs().min(last_start) {
        0..=4 => [b"", &text[..room], ELLIPSIS],
        start if start == last_start => [ELLIPSIS, &text[start..], b""],
        start => [ELLIPSIS, &text[start..][..room - ELLIPSIS.len()], ELLIPSIS],
    };
    cx.heap.string(parts.concat())
}

fn is_latin1_space(byte: &u8) -> bool {
    utf8::is_space(char::from(*byte))
}

pub fn initials(text: Str<'_>) -> String {
    text.split(is_latin1_space).filter_map(|word| word.first().copied().map(char::from)).collect()
}

/// Once there is a space to remove, the other bytes are taken for Latin-1, which garbles UTF-8.
pub fn nospace<'h>(cx: &Context<'h>, text: Str<'h>) -> Result<Str<'h>> {
    if !text.iter().any(is_latin1_space) {
        return Ok(text);
    }
    cx.heap.string(
        text.iter().filter(|byte| !is_latin1_space(byte)).map(|&byte| char::from(byte)).collect::<String>(),
    )
}

pub fn wrap<'h>(cx: &Context<'h>, width: isize, text: Str<'h>) -> Result<Str<'h>> {
    wrapped(cx, width, b"\n", text, false)
}

pub fn wrap_with<'h>(cx: &Context<'h>, width: isize, newline: Str<'h>, text: Str<'h>) -> Result<Str<'h>> {
    wrapped(cx, width, if newline.is_empty() { b"\n" } else { newline }, text, true)
}

fn wrapped<'h>(
    cx: &Context<'h>,
    width: isize,
    newline: &[u8],
    mut rest: &[u8],
    cut_words: bool,
) -> Result<Str<'h>> {
    let width = width.max(1).unsigned_abs();
    cx.heap.build(|out| {
        while rest.len() > width {
            let (end, skipped) = match memchr::memrchr(b' ', &rest[..=width]) {
                _ if rest[0] == b' ' => {
                    rest = &rest[1..];
                    continue;
                }
                Some(space) => (space, 1),
                None if cut_words => (width, 0),
                None => match memchr::memchr(b' ', rest) {
                    Some(space) => (space, 1),
                    None => break,
                },
            };
            out.extend_from_slice(&rest[..end]);
            out.extend_from_slice(newline);
            cx.heap.check_string(out.len())?;
            rest = &rest[end + skipped..];
        }
        out.extend_from_slice(rest);
        Ok(())
    })
}
