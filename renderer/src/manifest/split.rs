//! Cutting a template's output into documents.

use std::ops::Range;

use chartproof_gocompat::utf8;
use memchr::memmem;

use crate::base::dialect::Splitting;

/// The documents of `text`, without blank ones.
///
/// Helm cuts at every line that starts with `---`, whatever follows on it and even inside a block scalar.
pub(crate) fn documents(text: &[u8], splitting: Splitting) -> Vec<Range<usize>> {
    match splitting {
        Splitting::KeepsAll => between_lines(text),
        _ => between_spaces(text, splitting == Splitting::KeepsLast),
    }
}

/// A cut takes nothing from the document before it.
fn between_lines(text: &[u8]) -> Vec<Range<usize>> {
    let first = text.len() - utf8::trim_left_space(text).len();
    let later = memmem::find_iter(&text[first..], b"\n---").map(|offset| first + offset + 1);
    let cuts = text[first..].starts_with(b"---").then_some(first).into_iter().chain(later);
    let mut start = first;
    let pieces = cuts.chain([text.len()]).map(|end| {
        let body = utf8::trim_left_space(&text[std::mem::replace(&mut start, end + 3)..end]);
        end - body.len()..end
    });
    pieces.filter(|piece| !piece.is_empty()).collect()
}

/// A cut takes the white space on both sides with it, so of two in a row the second starts the next document.
fn between_spaces(text: &[u8], keep_trailing_space: bool) -> Vec<Range<usize>> {
    let text = if keep_trailing_space { text } else { trim_end(text) };
    let first = text.len() - utf8::trim_left_space(text).len();
    let skip_space = |from: usize| from + text[from..].iter().take_while(|byte| is_space(byte)).count();
    let mut start = if text[first..].starts_with(b"---") { skip_space(first + 3) } else { first };
    let mut found = Vec::new();
    loop {
        let cut = memmem::find(&text[start..], b"\n---").map(|offset| start + offset);
        let end = cut.map_or(text.len(), |cut| {
            cut - text[start..cut].iter().rev().take_while(|b| is_space(b)).count()
        });
        let body = utf8::trim_left_space(&text[start..end]);
        if !body.is_empty() {
            let kept = if keep_trailing_space { body } else { trim_end(body) };
            found.push(end - body.len()..end - body.len() + kept.len());
        }
        match cut {
            Some(cut) => start = skip_space(cut + 4),
            None => return found,
        }
    }
}

/// Go's `\s`, which is narrower than the white space that it trims.
fn is_space(byte: &u8) -> bool {
    byte.is_ascii_whitespace()
}

pub(super) fn trim_end(text: &[u8]) -> &[u8] {
    utf8::trim_right_by(text, utf8::is_space)
}
