//! The values that do nothing. No object shows them, so a golden lists them, and only the others are findings.

use std::collections::BTreeSet;
use std::sync::Arc;

use chartproof_gocompat::Step;

use crate::analysis::{Analysis, Problem, ReportBuilder, Run, note, unread};
use crate::base::names::{listed, path_text};
use crate::report::{FindingKind, printable};

/// What a golden of `run` lists.
pub(super) fn names(analysis: &Analysis<'_>, run: &Arc<Run>) -> BTreeSet<String> {
    let mut builder = ReportBuilder::default();
    unread::report(analysis, &mut builder, run);
    builder.problems.iter().map(name).collect()
}

/// Adds the values of `run` that do nothing to a report. Those that `is_known` names are only a note.
pub(super) fn report(
    analysis: &Analysis<'_>,
    builder: &mut ReportBuilder,
    run: &Arc<Run>,
    is_known: impl Fn(&str) -> bool,
) {
    unread::report(analysis, builder, run);
    let is_old = |it: &mut Problem| it.finding.kind == FindingKind::Unread && is_known(&name(it));
    let old: BTreeSet<String> = builder.problems.extract_if(.., is_old).map(|it| name(&it)).collect();
    if !old.is_empty() {
        let message = format!("these do nothing, and `validate` tells why: {}", listed(old));
        builder.notes.push(note("unread-values", message));
    }
}

/// It has no line and no index in it, so that it stays the same when the value moves within its file or its list.
fn name(problem: &Problem) -> String {
    let name = match problem.finding.causes.first().and_then(unread::path_of) {
        Some(mut path) => {
            path.retain(|step| matches!(step, Step::Key(_)));
            path_text(&path)
        }
        None => problem.finding.message.replace(|c: char| c.is_ascii_digit(), ""),
    };
    printable(name.trim_end()).into_owned()
}
