//! Findings that are told together.

use std::collections::HashMap;
use std::hash::Hash;

use super::Excerpt;
use super::wording::{
    baseline, clauses, count, list, prediction, remark, shown, shown_line, shown_lines, subject, verdict,
};
use crate::report::{
    CauseKind, Change, DiffLine, FieldValue, Finding, FindingKind, LineKind, Report, Resource,
};
use crate::{Error, Location};

/// Two values that are together no longer than this are shown on one line.
const INLINE_WIDTH: usize = 64;

/// Between two versions of a chart it can take dozens of files together to make a difference.
const MOST_CAUSES: usize = 4;

/// Findings that share their causes, in words.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Section {
    /// What is wrong.
    pub entries: Vec<Entry>,
    /// Where in the chart.
    pub excerpts: Vec<Excerpt>,
    /// What else there is to say, a line each.
    pub remarks: Vec<String>,
    /// The fixes that were tried: a caption such as `fix, checked`, and the lines to write.
    pub fixes: Vec<(String, Vec<String>)>,
}

/// One finding, or the same one on several sides.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Entry {
    /// What sort of finding it is.
    pub kind: FindingKind,
    /// The object, or what happened where there is none.
    pub title: String,
    /// The object as the report names it, unescaped.
    pub resource: Option<Resource>,
    /// Who has the object, or who differs.
    pub verdict: Option<String>,
    /// Who has the removed lines of `fields`, and who the added ones.
    pub legend: [String; 2],
    /// The fields that differ.
    pub fields: Vec<FieldDiff>,
    /// The files that differ: how, and which.
    pub files: Vec<(&'static str, String)>,
}

/// A [`Change`] in words.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FieldDiff {
    /// The field.
    pub path: String,
    /// The change as lines of a diff.
    pub lines: Vec<DiffLine>,
    /// The two values, where they are short enough to share a line.
    pub brief: Option<[String; 2]>,
    /// In drift, who wrote the value and what becomes of it.
    pub remark: Option<String>,
}

impl Section {
    /// `findings` is not empty, and all have the same causes.
    pub(super) fn of(report: &Report, findings: &[&Finding]) -> Self {
        let first = findings[0];
        let twins = gather(findings.iter().map(|finding| {
            let Finding { kind, resource, changes, files, apis, .. } = finding;
            (format!("{:?}", (kind, resource, changes, files, apis)), *finding)
        }));
        let says_no_more = |at: &Location| {
            at.line.is_none() && first.causes.iter().any(|cause| cause.location.file == at.file)
        };
        let failure =
            Excerpt::of_failure(&first.locations).filter(|_| !first.locations.iter().all(says_no_more));
        let mut excerpts = Vec::from_iter(failure);
        excerpts.extend(cause_excerpts(findings));
        if excerpts.is_empty() {
            excerpts.extend(first.template.iter().map(|file| Excerpt::new(&Location::file(file), "", &[])));
        }
        Section {
            entries: twins.iter().map(|(_, twins)| Entry::of(report, twins)).collect(),
            excerpts,
            remarks: remarks(findings),
            fixes: fixes(findings),
        }
    }

    pub(super) fn of_error(title: String, error: &Error) -> Self {
        let entry = Entry {
            kind: FindingKind::Unchecked,
            title,
            resource: None,
            verdict: Some("the check could not be done".into()),
            legend: Default::default(),
            fields: Vec::new(),
            files: Vec::new(),
        };
        Section {
            entries: vec![entry],
            excerpts: Excerpt::of_failure(error.locations()).into_iter().collect(),
            remarks: shown_lines(error.message()).chain(error.hint().map(shown)).collect(),
            fixes: Vec::new(),
        }
    }
}

/// The distinct values of each distinct key, both in the order of their first appearance.
pub(super) fn gather<K: Clone + Eq + Hash, V: PartialEq>(
    pairs: impl Iterator<Item = (K, V)>,
) -> Vec<(K, Vec<V>)> {
    let (mut gathered, mut places) = (Vec::<(K, Vec<V>)>::new(), HashMap::new());
    for (key, value) in pairs {
        let place = *places.entry(key.clone()).or_insert(gathered.len());
        match gathered.get_mut(place) {
            Some((_, values)) if values.contains(&value) => {}
            Some((_, values)) => values.push(value),
            None => gathered.push((key, vec![value])),
        }
    }
    gathered
}

fn sides<'a>(findings: &[&'a Finding]) -> Vec<&'a str> {
    gather(findings.iter().map(|finding| (&*finding.side, ()))).into_iter().map(|(side, _)| side).collect()
}

fn cause_excerpts(findings: &[&Finding]) -> impl Iterator<Item = Excerpt> {
    let mut causes: Vec<_> = findings[0].causes.iter().enumerate().collect();
    if causes.len() > MOST_CAUSES {
        // The object's own template says most.
        causes.sort_by_key(|(_, cause)| findings[0].template.as_ref() != Some(&cause.location.file));
    }
    causes.into_iter().take(MOST_CAUSES).map(|(position, cause)| {
        let seen = findings.iter().flat_map(|finding| &finding.causes[position].seen);
        let seen = gather(seen.map(|seen| (&*seen.value, &*seen.side)));
        let label = match &seen[..] {
            [] => cause.fact.clone(),
            // Sides can seem to agree: on the number of a line that differs, or on a mask.
            [(_, sides)] if sides.len() > 1 => {
                let subject = if cause.kind == CauseKind::File { "this" } else { &cause.fact };
                format!("{subject} differs between {}", list(sides))
            }
            _ => {
                let seen = seen.iter().map(|(value, sides)| format!("{value} for {}", list(sides)));
                let seen = clauses(&seen.collect::<Vec<_>>());
                // The fact is named unless the place spells it out.
                match &cause.location.source_line {
                    _ if cause.kind == CauseKind::File => seen,
                    Some(line) if line.contains(&cause.fact) => seen,
                    _ => format!("{}: {seen}", cause.fact),
                }
            }
        };
        // The findings of several templates are reached by several ways; only the shared part is told.
        let shared = findings.iter().map(|finding| {
            cause.via.iter().zip(&finding.causes[position].via).take_while(|(a, b)| a == b).count()
        });
        let mut excerpt = Excerpt::new(&cause.location, &label, &cause.via[..shared.min().unwrap_or(0)]);
        excerpt.trail.splice(..0, cause.location.label.iter().map(shown));
        excerpt
    })
}

fn remarks(findings: &[&Finding]) -> Vec<String> {
    let (first, all_sides) = (findings[0], sides(findings));
    let mut remarks = Vec::new();
    if let left @ 1.. = first.causes.len().saturating_sub(MOST_CAUSES) {
        remarks.push(format!("and {}, which -o json lists", count(left, "more cause")));
    }
    if first.causes.iter().any(|cause| !cause.confirmed) {
        remarks.push("this cause is likely, but no render confirmed it".into());
    } else if first.causes.len() == 2 {
        remarks.push("it takes both causes together".into());
    } else if first.causes.len() > 2 {
        remarks.push(format!("it takes all {} causes together", first.causes.len()));
    }
    let messages = findings.iter().map(|finding| (remark(finding), &*finding.side));
    for (message, sides) in gather(messages.filter(|(message, _)| !message.is_empty())) {
        if sides.len() == all_sides.len() {
            remarks.extend(shown_lines(message));
        } else {
            remarks.extend(shown_lines(&format!("{}: {message}", list(&sides))));
        }
    }
    remarks
}

fn fixes(findings: &[&Finding]) -> Vec<(String, Vec<String>)> {
    let tried = findings.iter().filter_map(|finding| finding.fix.as_ref());
    let all_sides = sides(findings);
    let fixes = gather(tried.map(|fix| (&*fix.text, &*fix.side))).into_iter().map(|(text, sides)| {
        let scope = if sides == all_sides { String::new() } else { format!(" for {}", list(&sides)) };
        (shown(format!("fix{scope}, checked")), shown_lines(text).collect())
    });
    fixes.collect()
}

impl Entry {
    fn of(report: &Report, twins: &[&Finding]) -> Self {
        let (finding, sides) = (twins[0], sides(twins));
        let baseline = baseline(report, finding);
        Entry {
            kind: finding.kind,
            title: finding.resource.as_ref().map_or_else(|| shown(subject(finding, &sides)), shown),
            resource: finding.resource.clone(),
            verdict: verdict(finding, baseline, &sides).map(shown),
            legend: [shown(baseline), shown(list(&sides))],
            fields: finding.changes.iter().map(|change| FieldDiff::of(change, finding.kind)).collect(),
            files: finding.files.iter().map(|file| (file.state.name(), shown(&file.path))).collect(),
        }
    }
}

impl FieldDiff {
    fn of(change: &Change, kind: FindingKind) -> Self {
        let values = [&change.expected, &change.actual].map(Option::as_ref);
        let brief = values.map(|value| value.map_or("(none)".into(), scalar));
        let is_brief = change.lines.is_empty()
            && !values.iter().flatten().any(|value| value.is_collection())
            && brief[0].len() + brief[1].len() <= INLINE_WIDTH;
        let mut lines: Vec<_> = change.lines.iter().map(diff_line).collect();
        if lines.is_empty() {
            for (value, kind) in values.into_iter().zip([LineKind::Removed, LineKind::Added]) {
                lines.extend(value.into_iter().flat_map(block).map(|text| DiffLine { kind, text }));
            }
        }
        let author = change.manager.as_ref().map(|manager| match &change.time {
            Some(time) => format!("written by {manager} at {time}"),
            None => format!("written by {manager}"),
        });
        let remark: Vec<_> = author.into_iter().chain(change.prediction.as_deref().map(prediction)).collect();
        // Values that are made anew are random, and say nothing.
        let is_random = kind == FindingKind::Unstable;
        FieldDiff {
            path: shown(&change.path),
            lines: if is_random { Vec::new() } else { lines },
            brief: (is_brief && !is_random).then_some(brief),
            remark: (!remark.is_empty()).then(|| shown(remark.join("; "))),
        }
    }
}

/// Blanks at the end of a line may be all that differs, so there they are drawn.
fn diff_line(line: &DiffLine) -> DiffLine {
    let words = line.text.trim_end_matches(' ');
    let blanks = if line.kind == LineKind::Same { 0 } else { line.text.len() - words.len() };
    DiffLine { kind: line.kind, text: shown_line(words) + &"·".repeat(blanks) }
}

/// Strings keep their quotes, so that `"1"` differs from `1`.
fn scalar(value: &FieldValue) -> String {
    if value.as_str() == Some(FieldValue::MASK) { FieldValue::MASK.into() } else { shown(value) }
}

fn block(value: &FieldValue) -> Vec<String> {
    match value.as_str() {
        Some(text) if text.trim_end().contains('\n') => shown_lines(text).collect(),
        _ if value.is_collection() => shown_lines(&value.to_yaml()).collect(),
        _ => vec![scalar(value)],
    }
}
