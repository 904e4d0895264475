//! Keeps text from charts and values from acting on whatever shows it.

use std::borrow::Cow;

/// `text` as one line that does nothing but show.
///
/// Control characters, line breaks and marks that reorder text become escapes such as `\u{1b}`. What a
/// CI runner would take for a command in its log, `::error` or `##[error]`, gets a backslash.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_command =
        text.trim_start().strip_prefix("::").is_some_and(|rest| rest.starts_with(char::is_alphabetic));
    if !is_command && !text.contains(acts) && !text.contains("##[") {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if acts(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    if is_command {
        shown = shown.replacen("::", "\\::", 1);
    }
    Cow::Owned(shown.replace("##[", "##\\["))
}

/// The last two are no characters in XML.
pub(super) fn acts(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

#[cfg(test)]
mod tests {
    use super::printable;

    #[test]
    fn only_what_would_act_is_escaped() {
        assert_eq!(printable("a\u{1b}[2J\r\n\u{9b}\u{202e}"), r"a\u{1b}[2J\r\n\u{9b}\u{202e}");
        assert_eq!(printable("  ::error::x ##[group]"), r"  \::error::x ##\[group]");
        for text in ["::1 localhost", "std::fmt", "größe <b> \"x\" \\d"] {
            assert_eq!(printable(text), text);
        }
    }
}
