//! The line diff of two blocks of text.

use similar::DiffOp;

use crate::report::{DiffLine, LineKind};
use crate::server::lists::edits;

/// Equal lines shown on each side of a changed one.
const CONTEXT: usize = 2;

/// A text as it is, and as a report may show it. Both have the same number of lines.
#[derive(Clone, Copy)]
pub(crate) struct Block<'a> {
    pub real: &'a str,
    pub shown: &'a str,
}

/// Compares the real lines, so that a changed secret counts, and prints the shown ones. Texts of one
/// line have no line diff.
pub(crate) fn line_diff(expected: Block<'_>, actual: Block<'_>) -> Vec<DiffLine> {
    let [old, new, old_shown, new_shown] = [expected.real, actual.real, expected.shown, actual.shown]
        .map(|text| text.lines().collect::<Vec<_>>());
    let mut lines = Vec::new();
    if old.len().max(new.len()) < 2 {
        return lines;
    }
    for hunk in similar::group_diff_ops(edits(&old, &new), CONTEXT) {
        if !lines.is_empty() {
            lines.push(DiffLine { kind: LineKind::Gap, text: String::new() });
        }
        let mut add = |kind, shown: &[&str], range: std::ops::Range<usize>| {
            let texts = range.map(|at| shown.get(at).copied().unwrap_or_default().to_owned());
            lines.extend(texts.map(|text| DiffLine { kind, text }));
        };
        for edit in hunk {
            if matches!(edit, DiffOp::Equal { .. }) {
                add(LineKind::Same, &new_shown, edit.new_range());
            } else {
                add(LineKind::Removed, &old_shown, edit.old_range());
                add(LineKind::Added, &new_shown, edit.new_range());
            }
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_changed_secret_shows_as_a_changed_line() {
        let shown = "1\n2\n3\nkey: *\n";
        let lines =
            line_diff(Block { real: "1\n2\n3\nkey: a\n", shown }, Block { real: "1\n2\n3\nkey: b\n", shown });
        let lines: Vec<_> = lines.iter().map(|line| (line.kind, line.text.as_str())).collect();
        use LineKind::*;
        assert_eq!(lines, [(Same, "2"), (Same, "3"), (Removed, "key: *"), (Added, "key: *")]);
    }
}
