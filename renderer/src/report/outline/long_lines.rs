//! Long lines of a diff, cut down to what differs.

use similar::{Algorithm, DiffOp};

use crate::report::{DiffLine, LineKind};

/// A line of up to this many characters stays whole.
const WHOLE: usize = 160;
/// The characters that are kept on each side of a difference.
const CONTEXT: usize = 40;
/// Aligning more words than this may take too long, and all between the equal ends counts as changed.
const MOST_ALIGNED: usize = 4000;

/// Leaves out, as `…`, the long stretches that a removed line shares with the added one in its place.
pub(super) fn shorten(lines: &mut [DiffLine]) {
    let differs = |line: &DiffLine| matches!(line.kind, LineKind::Removed | LineKind::Added);
    for run in lines.chunk_by_mut(|a, b| differs(a) && differs(b)) {
        if let [line @ DiffLine { kind: LineKind::Same, .. }] = run
            && let Some((end, _)) = line.text.char_indices().nth(WHOLE)
        {
            line.text.replace_range(end.., "…");
        }
        let removed = run.iter().take_while(|line| line.kind == LineKind::Removed).count();
        let (old, new) = run.split_at_mut(removed);
        for (old, new) in old.iter_mut().zip(new) {
            if [&old.text, &new.text].iter().any(|text| text.chars().nth(WHOLE).is_some()) {
                [old.text, new.text] = around_differences(&old.text, &new.text);
            }
        }
    }
}

fn around_differences(old: &str, new: &str) -> [String; 2] {
    let start: usize =
        old.chars().zip(new.chars()).take_while(|(a, b)| a == b).map(|it| it.0.len_utf8()).sum();
    let ends = old[start..].chars().rev().zip(new[start..].chars().rev());
    let end: usize = ends.take_while(|(a, b)| a == b).map(|it| it.0.len_utf8()).sum();
    let words = [old, new].map(|text| {
        Vec::from_iter(text[start..text.len() - end].split_inclusive(|c: char| !c.is_alphanumeric()))
    });
    let edits = match words.each_ref().map(Vec::len) {
        [old_len, new_len] if old_len + new_len > MOST_ALIGNED => {
            vec![DiffOp::Replace { old_index: 0, old_len, new_index: 0, new_len }]
        }
        _ => similar::capture_diff_slices(Algorithm::Myers, &words[0], &words[1]),
    };
    let (head, tail) = (elided(&old[..start], 0, CONTEXT), elided(&old[old.len() - end..], CONTEXT, 0));
    [0, 1].map(|side| {
        let middle = edits.iter().map(|edit| {
            let text = words[side][if side == 0 { edit.old_range() } else { edit.new_range() }].concat();
            if matches!(edit, DiffOp::Equal { .. }) { elided(&text, CONTEXT, CONTEXT) } else { text }
        });
        format!("{head}{}{tail}", middle.collect::<String>())
    })
}

/// The first and the last characters of `text`.
fn elided(text: &str, first: usize, last: usize) -> String {
    let length = text.chars().count();
    if length <= first + last + 1 {
        return text.into();
    }
    let (head, tail): (String, String) =
        (text.chars().take(first).collect(), text.chars().skip(length - last).collect());
    // A word is left out whole, unless it is most of what there is room for.
    let whole = |part: &str, trimmed: &str| match trimmed.len() * 2 > part.len() {
        true => trimmed.to_owned(),
        false => part.to_owned(),
    };
    let head = whole(&head, head.trim_end_matches(char::is_alphanumeric));
    format!("{head}…{}", whole(&tail, tail.trim_start_matches(char::is_alphanumeric)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_difference_of_a_long_line_stays() {
        let line = |a, b| format!("{0}{a} {0}{b} {0}", "größe ".repeat(100));
        let [old, new] = around_differences(&line("one", "two"), &line("1", "2"));
        assert!(old.contains(" one ") && old.contains(" two ") && new.contains(" 1 ") && new.contains(" 2 "));
        assert!(old.chars().count() < 180 && old.matches('…').count() == 3, "{old}");
    }

    #[test]
    fn a_line_may_be_the_start_of_the_other() {
        let [old, new] = around_differences(&"a".repeat(200), &"a".repeat(201));
        assert_eq!([old, new], [40, 41].map(|length| format!("…{}", "a".repeat(length))));
    }
}
