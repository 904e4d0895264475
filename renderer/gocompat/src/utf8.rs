//! Go's view of arbitrary bytes as text: an invalid byte is one U+FFFD of width 1.

use unicode_general_category::{GeneralCategory as Category, get_general_category};

use crate::ByteTable;

/// What an invalid byte decodes to.
pub const REPLACEMENT: char = '\u{FFFD}';

/// The first rune and its width: `(REPLACEMENT, 1)` for an invalid byte, `(REPLACEMENT, 0)` for no input.
#[inline]
pub fn decode(text: &[u8]) -> (char, usize) {
    match text.first() {
        None => (REPLACEMENT, 0),
        Some(&byte) if byte.is_ascii() => (char::from(byte), 1),
        Some(_) => decode_wide(text),
    }
}

#[inline(never)]
fn decode_wide(text: &[u8]) -> (char, usize) {
    let head = text.get(..text[0].leading_ones() as usize).filter(|_| starts_sequence(text));
    let rune = head.and_then(|head| str::from_utf8(head).ok()?.chars().next());
    rune.map_or((REPLACEMENT, 1), |rune| (rune, rune.len_utf8()))
}

/// Whether the first two bytes could begin a rune of several.
#[inline]
fn starts_sequence(text: &[u8]) -> bool {
    // No short cut: on binary input, the processor could not foresee it.
    matches!(text, &[first, second, ..] if (first >= 0xC2) & (second & 0xC0 == 0x80))
}

/// Appends what `escape` appends for each rune and its bytes, and stops soon after `out` is longer than `most`.
///
/// In a long text, each rune of one byte is looked up in a table of what `escape` makes of it.
pub fn write_escaped(
    out: &mut Vec<u8>,
    mut text: &[u8],
    most: usize,
    escape: impl Fn(&mut Vec<u8>, char, &[u8]),
) {
    const WORTH_A_TABLE: usize = 1024;
    let escaped_alone = |byte: u8| {
        let mut form = Vec::new();
        escape(&mut form, decode(&[byte]).0, &[byte]);
        form
    };
    let table =
        if text.len() < WORTH_A_TABLE { None } else { ByteTable::new((0..=u8::MAX).map(escaped_alone)) };
    while !text.is_empty() && out.len() <= most {
        if let Some(table) = &table
            && !starts_sequence(text)
        {
            table.write(out, text[0]);
            text = &text[1..];
        } else {
            let (rune, width) = decode(text);
            escape(out, rune, &text[..width]);
            text = &text[width..];
        }
    }
}

/// The last rune and its width, as [`decode`] gives the first.
pub fn decode_last(text: &[u8]) -> (char, usize) {
    let tail = &text[text.len().saturating_sub(4)..];
    let start = tail.iter().rposition(|byte| byte & 0xC0 != 0x80).unwrap_or(0);
    match decode(&tail[start..]) {
        (rune, width) if start + width == tail.len() => (rune, width),
        _ => (REPLACEMENT, 1),
    }
}

/// Each rune with the bytes that it came from.
#[inline]
pub fn runes(mut text: &[u8]) -> impl Iterator<Item = (char, &[u8])> + Clone {
    std::iter::from_fn(move || {
        let (rune, width) = decode(text);
        let (bytes, rest) = text.split_at(width);
        text = rest;
        (width > 0).then_some((rune, bytes))
    })
}

/// The number of runes.
pub fn count(text: &[u8]) -> usize {
    if text.is_ascii() { text.len() } else { runes(text).count() }
}

/// Appends a rune.
#[inline]
pub fn push(out: &mut Vec<u8>, rune: char) {
    if rune.is_ascii() {
        out.push(rune as u8);
    } else {
        out.extend_from_slice(rune.encode_utf8(&mut [0; 4]).as_bytes());
    }
}

/// The text with one U+FFFD for each invalid byte, which is not how [`String::from_utf8_lossy`] counts.
pub fn lossy(text: &[u8]) -> std::borrow::Cow<'_, str> {
    match str::from_utf8(text) {
        Ok(valid) => valid.into(),
        Err(_) => runes(text).map(|(rune, _)| rune).collect::<String>().into(),
    }
}

/// The first offset from `offset` on that has `quote`, a backslash, a control character or a byte outside ASCII.
/// It may stop short in the last eight bytes, which it takes at a time.
#[inline]
pub fn skip_printable_ascii(text: &[u8], mut offset: usize, quote: u8) -> usize {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    while let Some(&word) = text.get(offset..).and_then(<[u8]>::first_chunk) {
        // Borrows may flag bytes after the first match, but never one before it.
        let word = u64::from_le_bytes(word);
        let equal = |byte: u8| (word ^ (ONES * u64::from(byte))).wrapping_sub(ONES);
        let found = (equal(quote) | equal(b'\\') | word.wrapping_sub(ONES * 0x20) | word) & (ONES << 7);
        if found != 0 {
            return offset + found.trailing_zeros() as usize / 8;
        }
        offset += 8;
    }
    offset
}

/// `strings.TrimSpace`.
pub fn trim_space(text: &[u8]) -> &[u8] {
    trim_right_by(trim_left_space(text), is_space)
}

/// The text without its leading white space.
pub fn trim_left_space(text: &[u8]) -> &[u8] {
    trim_left_by(text, is_space)
}

/// `strings.TrimLeftFunc`.
#[inline]
pub fn trim_left_by(mut text: &[u8], drop: impl Fn(char) -> bool) -> &[u8] {
    loop {
        match decode(text) {
            (rune, width) if width > 0 && drop(rune) => text = &text[width..],
            _ => return text,
        }
    }
}

/// `strings.TrimRightFunc`.
#[inline]
pub fn trim_right_by(mut text: &[u8], drop: impl Fn(char) -> bool) -> &[u8] {
    while let Some(&last) = text.last() {
        let (rune, width) = if last.is_ascii() { (char::from(last), 1) } else { decode_last(text) };
        if !drop(rune) {
            break;
        }
        text = &text[..text.len() - width];
    }
    text
}

/// `unicode.IsSpace`.
#[inline]
pub fn is_space(rune: char) -> bool {
    rune.is_whitespace()
}

pub(crate) fn category(rune: char) -> Category {
    if crate::unicode_age::is_added(rune) { Category::Unassigned } else { get_general_category(rune) }
}

fn major_category(rune: char) -> u8 {
    category(rune).abbreviation().as_bytes()[0]
}

/// `unicode.IsLetter`.
#[inline]
pub fn is_letter(rune: char) -> bool {
    if rune.is_ascii() { rune.is_ascii_alphabetic() } else { major_category(rune) == b'L' }
}

/// `unicode.IsDigit`.
#[inline]
pub fn is_digit(rune: char) -> bool {
    if rune.is_ascii() { rune.is_ascii_digit() } else { category(rune) == Category::DecimalNumber }
}

/// `unicode.IsNumber`.
pub fn is_number(rune: char) -> bool {
    major_category(rune) == b'N'
}

/// `unicode.IsPunct`.
pub fn is_punct(rune: char) -> bool {
    major_category(rune) == b'P'
}

/// `unicode.IsUpper`.
#[inline]
pub fn is_upper(rune: char) -> bool {
    if rune.is_ascii() { rune.is_ascii_uppercase() } else { category(rune) == Category::UppercaseLetter }
}

/// `unicode.IsLower`.
#[inline]
pub fn is_lower(rune: char) -> bool {
    if rune.is_ascii() { rune.is_ascii_lowercase() } else { category(rune) == Category::LowercaseLetter }
}

/// `unicode.IsTitle`.
#[inline]
pub fn is_title(rune: char) -> bool {
    !rune.is_ascii() && category(rune) == Category::TitlecaseLetter
}

/// `unicode.IsPrint`: letters, marks, numbers, punctuation, symbols and the ASCII space.
#[inline]
pub fn is_print(rune: char) -> bool {
    if rune.is_ascii() { (' '..='~').contains(&rune) } else { !matches!(major_category(rune), b'C' | b'Z') }
}

/// Go maps one rune to one. Rust's mappings are the full ones, which may give several.
fn simple_mapping(rune: char, mut full: impl Iterator<Item = char>) -> char {
    let known = |rune| category(rune) != Category::Unassigned;
    match (full.next(), full.next()) {
        (Some(mapped), None) if known(rune) && known(mapped) => mapped,
        _ => rune,
    }
}

/// `unicode.ToUpper`.
#[inline]
pub fn to_upper(rune: char) -> char {
    let shifted = |by| char::from_u32(rune as u32 + by).unwrap_or(rune);
    match rune as u32 {
        0..0x80 => rune.to_ascii_uppercase(),
        // Greek with a subscript iota has a one-rune mapping beside the full one.
        0x1F80..=0x1F87 | 0x1F90..=0x1F97 | 0x1FA0..=0x1FA7 => shifted(8),
        0x1FB3 | 0x1FC3 | 0x1FF3 => shifted(9),
        _ => simple_mapping(rune, rune.to_uppercase()),
    }
}

/// `unicode.ToLower`.
#[inline]
pub fn to_lower(rune: char) -> char {
    match rune {
        '\0'..='\x7F' => rune.to_ascii_lowercase(),
        'İ' => 'i',
        _ => simple_mapping(rune, rune.to_lowercase()),
    }
}

/// `unicode.ToTitle`. It differs from upper case for four digraphs and for Georgian.
#[inline]
pub fn to_title(rune: char) -> char {
    match rune {
        '\0'..='\x7F' => rune.to_ascii_uppercase(),
        'Ǆ'..='ǆ' => 'ǅ',
        'Ǉ'..='ǉ' => 'ǈ',
        'Ǌ'..='ǌ' => 'ǋ',
        'Ǳ'..='ǳ' => 'ǲ',
        '\u{10D0}'..='\u{10FF}' => rune,
        _ => to_upper(rune),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_invalid_byte_is_one_rune() {
        assert_eq!(
            lossy(b"a\xE2\x82b\xF0\x9F\x98\x80\xED\xA0\x80"),
            "a\u{FFFD}\u{FFFD}b😀\u{FFFD}\u{FFFD}\u{FFFD}"
        );
        assert_eq!(decode_last(b"a\xE2\x82"), (REPLACEMENT, 1));
        assert_eq!(decode_last("a€".as_bytes()), ('€', 3));
        assert_eq!(decode_last(b""), (REPLACEMENT, 0));
    }

    #[test]
    fn a_long_text_is_escaped_as_each_of_its_runes_is() {
        let pairs = (0..=u16::MAX).flat_map(u16::to_be_bytes);
        let text: Vec<u8> = pairs.chain("é€😀".bytes()).chain([0xE2, 0x82]).collect();
        let escape = |out: &mut Vec<u8>, rune: char, bytes: &[u8]| {
            out.extend(format!("{rune}{}", bytes.len()).bytes())
        };
        let (mut whole, mut singly, mut cut) = (Vec::new(), Vec::new(), Vec::new());
        write_escaped(&mut whole, &text, usize::MAX, escape);
        runes(&text).for_each(|(rune, bytes)| escape(&mut singly, rune, bytes));
        assert!(whole == singly);
        write_escaped(&mut cut, &text, 9, escape);
        assert!(singly.starts_with(&cut) && (10..300).contains(&cut.len()));
    }

    #[test]
    fn trimming_knows_unicode_spaces_but_not_their_bytes() {
        assert_eq!(trim_space("\u{85}\x0B a\u{3000}".as_bytes()), b"a");
        assert_eq!(trim_space(b"\x85a\xA0"), b"\x85a\xA0");
    }
}
