//! Go's string and rune literals.

use crate::utf8;

/// `strconv.Quote`.
pub fn quote(out: &mut Vec<u8>, text: &[u8]) {
    quote_text(out, text, false);
}

/// `strconv.QuoteToASCII`.
pub fn quote_ascii(out: &mut Vec<u8>, text: &[u8]) {
    quote_text(out, text, true);
}

/// `strconv.QuoteRune`.
pub fn quote_rune(out: &mut Vec<u8>, rune: char) {
    out.push(b'\'');
    escape(out, rune, '\'', false);
    out.push(b'\'');
}

/// `strconv.QuoteRuneToASCII`.
pub fn quote_rune_ascii(out: &mut Vec<u8>, rune: char) {
    out.push(b'\'');
    escape(out, rune, '\'', true);
    out.push(b'\'');
}

fn quote_text(out: &mut Vec<u8>, text: &[u8], ascii_only: bool) {
    let plain = text.iter().position(|byte| matches!(byte, ..b' ' | b'"' | b'\\' | 0x7F..));
    let (plain, rest) = text.split_at(plain.unwrap_or(text.len()));
    out.reserve(text.len() + 2);
    out.push(b'"');
    out.extend_from_slice(plain);
    utf8::write_escaped(out, rest, usize::MAX, |out, rune, bytes| match bytes {
        &[byte] if rune == utf8::REPLACEMENT => escape_code(out, b'x', byte.into(), 2),
        _ => escape(out, rune, '"', ascii_only),
    });
    out.push(b'"');
}

/// The letters that stand for the control characters 7 to 13.
const CONTROL_LETTERS: &[u8; 7] = b"abtnvfr";

#[inline]
fn escape(out: &mut Vec<u8>, rune: char, delimiter: char, ascii_only: bool) {
    let code = rune as u32;
    if rune == delimiter || rune == '\\' {
        out.extend_from_slice(&[b'\\', rune as u8]);
    } else if utf8::is_print(rune) && (rune.is_ascii() || !ascii_only) {
        utf8::push(out, rune);
    } else {
        match code {
            7..=13 => out.extend_from_slice(&[b'\\', CONTROL_LETTERS[code as usize - 7]]),
            0..0x80 => escape_code(out, b'x', code, 2),
            0x80..0x10000 => escape_code(out, b'u', code, 4),
            _ => escape_code(out, b'U', code, 8),
        }
    }
}

fn escape_code(out: &mut Vec<u8>, letter: u8, code: u32, digits: u32) {
    out.extend_from_slice(&[b'\\', letter]);
    out.extend((0..digits).rev().map(|digit| b"0123456789abcdef"[(code >> (4 * digit) & 15) as usize]));
}

/// `strconv.CanBackquote`.
pub fn can_backquote(text: &[u8]) -> bool {
    let fits = |rune: char| rune == '\t' || !(rune.is_ascii_control() || rune == '`' || rune == '\u{FEFF}');
    str::from_utf8(text).is_ok_and(|text| text.chars().all(fits))
}

/// One character of a literal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unquoted {
    /// The rune, or the byte.
    pub value: char,
    /// Whether a string holds `value` as UTF-8; `\xff` and `\377` are single bytes.
    pub multibyte: bool,
    /// How many bytes of the literal it took.
    pub width: usize,
}

/// `strconv.UnquoteChar`: the first character of the inside of a literal delimited by `delimiter`.
pub fn unquote_char(text: &[u8], delimiter: u8) -> Option<Unquoted> {
    let single = |byte: u8, width| Some(Unquoted { value: byte.into(), multibyte: false, width });
    let number = |range, radix| {
        u32::try_from(super::parse_uint(text.get::<std::ops::Range<usize>>(range)?, radix).ok()?).ok()
    };
    match *text {
        [] | [b'\\'] => None,
        [b'\\', b'x', ..] => single(number(2..4, 16)? as u8, 4),
        [b'\\', b'0'..=b'7', ..] => single(number(1..4, 8)?.try_into().ok()?, 4),
        [b'\\', letter @ (b'u' | b'U'), ..] => {
            let width = if letter == b'u' { 6 } else { 10 };
            Some(Unquoted { value: char::from_u32(number(2..width, 16)?)?, multibyte: true, width })
        }
        [b'\\', byte, ..] if byte == b'\\' || byte == delimiter => single(byte, 2),
        [b'\\', letter, ..] => {
            single(7 + CONTROL_LETTERS.iter().position(|&known| known == letter)? as u8, 2)
        }
        [byte, ..] if byte == delimiter => None,
        [byte, ..] => {
            let (value, width) = utf8::decode(text);
            Some(Unquoted { value, multibyte: !byte.is_ascii(), width })
        }
    }
}

/// `strconv.Unquote`: appends the value of a `"…"`, `'…'` or `` `…` `` literal. `None` if it is malformed.
pub fn unquote(out: &mut Vec<u8>, literal: &[u8]) -> Option<()> {
    let (delimiter, mut inside) = match literal {
        [first @ (b'"' | b'\'' | b'`'), inside @ .., last] if first == last => (*first, inside),
        _ => return None,
    };
    if delimiter == b'`' {
        return (!inside.contains(&b'`')).then(|| out.extend(inside.iter().filter(|&&byte| byte != b'\r')));
    }
    while let Some(&first) = inside.first() {
        let next = unquote_char(inside, delimiter).filter(|_| first != b'\n')?;
        if next.multibyte {
            utf8::push(out, next.value);
        } else {
            out.push(next.value as u8);
        }
        inside = &inside[next.width..];
        if delimiter == b'\'' && !inside.is_empty() {
            return None;
        }
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoting_escapes_what_does_not_print() {
        let mut out = Vec::new();
        quote(&mut out, b"a\"\\\x07\n\x7F\xFF\xC2\xA0\xC3\xA9");
        assert_eq!(String::from_utf8_lossy(&out), r#""a\"\\\a\n\x7f\xff\u00a0é""#);
    }

    #[test]
    fn malformed_literals_are_refused() {
        for literal in [r#""\'""#, r#""\400""#, r#""\ud800""#, r#""\x+1""#, "\"\n\"", "'ab'", "\"", "`a`b`"] {
            assert_eq!(unquote(&mut Vec::new(), literal.as_bytes()), None, "{literal}");
        }
    }
}
