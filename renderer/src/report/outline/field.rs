//! A changed field in words.

use chartproof_gocompat::Step;

use super::wording::{count, gather, prediction, shown, shown_line};
use super::{definition, long_lines};
use crate::report::{Change, DiffLine, FieldPath, FieldValue, Finding, FindingKind, LineKind};

/// Two values that are together no longer than this are shown on one line.
const INLINE_WIDTH: usize = 64;
/// So many changes in one map are told under its path.
const FEWEST_SHARING: usize = 3;

/// A [`Change`] in words.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct FieldDiff {
    /// The field. One within a string of JSON or YAML follows the string's own, after ` › `.
    pub path: String,
    /// The change as lines of a diff.
    pub lines: Vec<DiffLine>,
    /// The two values, where they are short enough to share a line.
    pub brief: Option<[String; 2]>,
    /// What else there is to say, such as who wrote the value in drift, and what becomes of it.
    pub remark: Option<String>,
    /// Whether `remark` sums the lines up, so that the first few of them are enough.
    pub is_folded: bool,
}

impl FieldDiff {
    pub(super) fn all_of(finding: &Finding) -> Vec<Self> {
        if finding.kind == FindingKind::Unstable {
            // Values that are made anew are random, and say nothing.
            let named = |change: &Change| FieldDiff { path: shown(&change.path), ..FieldDiff::default() };
            return finding.changes.iter().map(named).collect();
        }
        if finding.resource.as_ref().is_some_and(|resource| resource.kind == "CustomResourceDefinition") {
            return definition::fields(&finding.changes);
        }
        let are_siblings = |one: &Change, next: &Change| {
            in_a_map(one).zip(in_a_map(next)).is_some_and(|((map, _), (other, _))| map == other)
        };
        let mut fields = Vec::new();
        for siblings in finding.changes.chunk_by(are_siblings) {
            if siblings.len() >= FEWEST_SHARING {
                fields.push(FieldDiff::of_map(siblings));
            } else {
                fields.extend(siblings.iter().flat_map(FieldDiff::with_parts));
            }
        }
        fields
    }

    /// Changes to the entries of one map, under that map's path.
    fn of_map(siblings: &[Change]) -> Self {
        let mut field = FieldDiff::default();
        for change in siblings {
            let Some((map, key)) = in_a_map(change) else { continue };
            field.path = shown(FieldPath(map.to_vec()));
            for (value, kind) in [(&change.expected, LineKind::Removed), (&change.actual, LineKind::Added)] {
                if let Some(value) = value {
                    field.lines.push(DiffLine { kind, text: format!("{key}: {}", scalar(value)) });
                }
            }
        }
        FieldDiff { lines: ready(field.lines), ..field }
    }

    /// The parts of a string that holds data. Those that change alike are told once.
    fn with_parts(change: &Change) -> Vec<Self> {
        let alike = gather(change.parts.iter().enumerate().map(|(position, part)| {
            let steps = part.path.0.iter().filter(|step| !matches!(step, Step::Index(_)));
            (format!("{:?}", (Vec::from_iter(steps), &part.expected, &part.actual)), position)
        }));
        let parts = alike.iter().map(|(_, places)| {
            let part = &change.parts[places[0]];
            FieldDiff {
                path: shown(format!("{} › {}", change.path, part.path)),
                remark: (places.len() > 1)
                    .then(|| format!("and the same in {}", count(places.len() - 1, "more item"))),
                ..FieldDiff::of(part)
            }
        });
        let mut fields: Vec<_> = parts.collect();
        if fields.is_empty() {
            return vec![FieldDiff::of(change)];
        }
        let path = shown(&change.path);
        fields.extend(history(change).map(|it| FieldDiff { path, remark: Some(it), ..FieldDiff::default() }));
        fields
    }

    pub(super) fn of(change: &Change) -> Self {
        let values = [&change.expected, &change.actual].map(Option::as_ref);
        let brief = values.map(|value| value.map_or("(none)".into(), scalar));
        let is_brief = change.lines.is_empty()
            && !values.iter().flatten().any(|value| value.is_collection())
            && brief[0].len() + brief[1].len() <= INLINE_WIDTH;
        let mut lines: Vec<_> = change.lines.iter().map(with_blanks_drawn).collect();
        if lines.is_empty() {
            for (value, kind) in values.into_iter().zip([LineKind::Removed, LineKind::Added]) {
                lines.extend(value.into_iter().flat_map(block).map(|text| DiffLine { kind, text }));
            }
        }
        FieldDiff {
            path: shown(&change.path),
            lines: ready(lines),
            brief: is_brief.then(|| brief.map(shown)),
            remark: history(change),
            is_folded: false,
        }
    }
}

/// The path of a map and a key in it, if the change is to a plain value there and has no more to tell.
fn in_a_map(change: &Change) -> Option<(&[Step], &str)> {
    let (Step::Key(key), map) = change.path.0.split_last()? else { return None };
    let has_collection =
        [&change.expected, &change.actual].into_iter().flatten().any(FieldValue::is_collection);
    let is_plain = change.lines.is_empty() && change.parts.is_empty() && !has_collection;
    (is_plain && !map.is_empty() && history(change).is_none()).then_some((map, key))
}

/// Shortened, and printable.
pub(super) fn ready(mut lines: Vec<DiffLine>) -> Vec<DiffLine> {
    long_lines::shorten(&mut lines);
    lines.iter().map(|line| DiffLine { kind: line.kind, text: shown_line(&line.text) }).collect()
}

/// In drift, who wrote the value and what becomes of it.
pub(super) fn history(change: &Change) -> Option<String> {
    let author = change.manager.as_ref().map(|manager| match &change.time {
        Some(time) => format!("written by {manager} at {time}"),
        None => format!("written by {manager}"),
    });
    let parts: Vec<_> = author.into_iter().chain(change.prediction.as_deref().map(prediction)).collect();
    (!parts.is_empty()).then(|| shown(parts.join("; ")))
}

/// Blanks at the end of a line may be all that differs.
fn with_blanks_drawn(line: &DiffLine) -> DiffLine {
    let words = line.text.trim_end_matches(' ');
    let blanks = if line.kind == LineKind::Same { 0 } else { line.text.len() - words.len() };
    DiffLine { kind: line.kind, text: words.to_owned() + &"·".repeat(blanks) }
}

/// Strings keep their quotes, so that `"1"` differs from `1`.
fn scalar(value: &FieldValue) -> String {
    if value.as_str() == Some(FieldValue::MASK) { FieldValue::MASK.into() } else { value.to_string() }
}

fn block(value: &FieldValue) -> Vec<String> {
    match value.as_str() {
        Some(text) if text.trim_end().contains('\n') => text.lines().map(Into::into).collect(),
        _ if value.is_collection() => value.to_yaml().lines().map(Into::into).collect(),
        _ => vec![scalar(value)],
    }
}
