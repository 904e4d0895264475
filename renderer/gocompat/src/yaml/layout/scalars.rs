//! Whether a scalar can keep the quoting that it was read with.

use super::Quoting;
use crate::yaml::write::quoting::{is_break, is_printable};

/// The quoting that `text` is written with: the `wanted` one, or the next that can hold it.
pub(super) fn quoting(text: &str, wanted: Quoting, in_flow: bool, is_key: bool) -> Quoting {
    let is_special = text.contains(|it| !is_printable(it) && it != '\n' && it != '\t');
    let has_break = text.contains(is_break);
    let pairs = || text.chars().zip(text.chars().skip(1));
    let is_awkward = is_special || has_break && pairs().any(|(a, b)| a == ' ' && is_break(b));
    let fits_quotes =
        !(is_awkward || text.contains('\t') || has_break && pairs().any(|(a, b)| is_break(a) && b == ' '));
    let fits_block = !is_awkward && !text.is_empty() && !text.ends_with(' ') && !in_flow && !is_key;
    let wanted = if wanted == Quoting::Plain && text.contains('\n') { Quoting::Literal } else { wanted };
    match wanted {
        Quoting::Plain if text.is_empty() && !in_flow && !is_key => Quoting::Plain,
        Quoting::Plain if fits_quotes && !has_break && is_bare(text, in_flow) => Quoting::Plain,
        Quoting::Plain | Quoting::Single if fits_quotes => Quoting::Single,
        Quoting::Literal | Quoting::Folded if fits_block => wanted,
        _ => Quoting::Double,
    }
}

/// Whether go-yaml writes without quotes what it has read without. It is stricter in writing.
fn is_bare(text: &str, in_flow: bool) -> bool {
    let looks_like_syntax = text.starts_with("---")
        || text.starts_with("...")
        || text.ends_with(':')
        || matches!(text, "" | "-" | "?");
    !(looks_like_syntax || in_flow && text.contains([':', '?', ',', '[', ']', '{', '}']))
}
