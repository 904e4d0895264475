//! Character classes, and searches that look at eight bytes at a time.
//!
//! They work on a [`Source`](super::source::Source), in which no control character is left but the
//! tab and three line breaks. That frees the byte 0 to stand for the end of the text.

/// Stands for U+2028, a line break that scalars keep as it is.
pub(super) const LINE_SEPARATOR: u8 = 0x0B;
/// Stands for U+2029.
pub(super) const PARAGRAPH_SEPARATOR: u8 = 0x0C;

const ONES: u64 = u64::from_le_bytes([1; 8]);
const HIGH_BITS: u64 = ONES << 7;

/// The byte at `offset`, or 0 past the end.
#[inline(always)]
pub(super) fn at(text: &[u8], offset: usize) -> u8 {
    text.get(offset).copied().unwrap_or(0)
}

#[inline(always)]
pub(super) fn is_blank(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}

#[inline(always)]
pub(super) fn is_break(byte: u8) -> bool {
    matches!(byte, b'\n'..=PARAGRAPH_SEPARATOR)
}

/// Whether `byte` is a blank, a break or the end.
#[inline(always)]
pub(super) fn is_gap(byte: u8) -> bool {
    byte <= b' '
}

/// Whether `byte` may be part of the name of an anchor, a directive or a tag handle.
pub(super) fn is_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

pub(super) fn count_characters(text: &[u8]) -> usize {
    text.iter().filter(|&&byte| byte & 0xC0 != 0x80).count()
}

/// Whether `---` or `...` stands alone at `offset`.
#[inline]
pub(super) fn is_document_marker(text: &[u8], offset: usize) -> bool {
    matches!(text.get(offset..offset + 3), Some(b"---" | b"...")) && is_gap(at(text, offset + 3))
}

/// The first offset from `offset` on whose byte `wanted` refuses.
#[inline]
pub(super) fn skip_while(text: &[u8], mut offset: usize, wanted: impl Fn(u8) -> bool) -> usize {
    while offset < text.len() && wanted(text[offset]) {
        offset += 1;
    }
    offset
}

#[inline(always)]
fn word(text: &[u8], offset: usize) -> Option<u64> {
    Some(u64::from_le_bytes(*text.get(offset..)?.first_chunk()?))
}

#[inline(always)]
pub(super) fn skip_spaces(text: &[u8], mut offset: usize) -> usize {
    while let Some(word) = word(text, offset) {
        let others = word ^ (ONES * u64::from(b' '));
        if others != 0 {
            return offset + others.trailing_zeros() as usize / 8;
        }
        offset += 8;
    }
    skip_while(text, offset, |byte| byte == b' ')
}

/// The offset of the next `first`, `second`, tab or break, or else the end.
#[inline(always)]
pub(super) fn find_either(text: &[u8], mut offset: usize, first: u8, second: u8) -> usize {
    // Borrows may flag bytes after the first match, but never one before it.
    let below = |word: u64, bound: u8| word.wrapping_sub(ONES * u64::from(bound)) & !word;
    while let Some(word) = word(text, offset) {
        let equal = |byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
        let found = (equal(first) | equal(second) | below(word, b' ')) & HIGH_BITS;
        if found != 0 {
            return offset + found.trailing_zeros() as usize / 8;
        }
        offset += 8;
    }
    skip_while(text, offset, |byte| byte != first && byte != second && byte >= b' ')
}

/// The offset of the next break, or else the end.
#[inline]
pub(super) fn line_end(text: &[u8], offset: usize) -> usize {
    memchr::memchr3(b'\n', LINE_SEPARATOR, PARAGRAPH_SEPARATOR, &text[offset..])
        .map_or(text.len(), |found| offset + found)
}
