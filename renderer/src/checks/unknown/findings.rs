//! Which findings hold whatever the unknown values turn out to be.

use std::collections::BTreeMap;

use super::reach::Reach;
use crate::analysis::note;
use crate::report::{Finding, FindingKind, Note, Report, Resource};

/// The same diff with other values in place of the stand-ins.
#[derive(Default)]
pub(super) struct Alternatives {
    /// With what the old side has, as far as it has anything.
    pub as_before: Option<Report>,
    pub is_all_as_before: bool,
    /// With values that take the other way through an `if`.
    pub when_empty: Option<Report>,
}

/// The finding that the new side does not render, if there is one.
pub(super) fn failure(report: &Report) -> Option<&Finding> {
    report.findings.iter().find(|finding| finding.kind == FindingKind::RenderFailed)
}

/// Takes out of `report`, which was made with stand-ins, what hangs on those, and says what is left open.
pub(super) fn keep_certain(report: &mut Report, alternatives: Alternatives, reach: &Reach) {
    let Alternatives { as_before, is_all_as_before, when_empty } = alternatives;
    let mut open = Vec::new();
    if let Some(refusal) = failure(report).cloned() {
        let fails_alike = |other: &Report| failure(other).is_some_and(|it| it.message == refusal.message);
        if reach.decisions.is_empty() && as_before.iter().chain(&when_empty).all(fails_alike) {
            return;
        }
        let message = format!("the chart does not render before a value is known: {}", refusal.message);
        open.push(Finding { kind: FindingKind::Unchecked, message, ..refusal });
        match as_before.as_ref().filter(|other| failure(other).is_none()) {
            Some(other) => report.clone_from(other),
            None => report.findings.clear(),
        }
    }
    let others: Vec<&Report> =
        as_before.iter().chain(&when_empty).filter(|it| failure(it).is_none()).collect();
    let mut unknown_fields = BTreeMap::new();
    for mut finding in std::mem::take(&mut report.findings) {
        let had_changes = !finding.changes.is_empty();
        move_unknown_changes(&mut finding, &others, &mut unknown_fields);
        let is_found_anyway = others.iter().all(|other| counterparts(other, &finding).next().is_some());
        match finding.kind {
            FindingKind::Changed if had_changes && finding.changes.is_empty() => {}
            FindingKind::Blocked | FindingKind::DataLoss | FindingKind::Missing if !is_found_anyway => {
                let message = format!(
                    "it may be `{}`, which depends on a value that is known after apply",
                    finding.kind
                );
                open.push(Finding { kind: FindingKind::Unchecked, message, advice: None, ..finding });
            }
            _ if !is_found_anyway => {}
            // The branch that is taken in the end may read it.
            FindingKind::Unread if !reach.decisions.is_empty() => {}
            FindingKind::Rejected | FindingKind::Stuck | FindingKind::Dangling => {
                report.findings.extend(without_unknown_causes(finding, reach));
            }
            _ => report.findings.push(finding),
        }
    }
    if reach.decisions.is_empty() {
        // The server looks no further at an object in which a stand-in has the wrong type.
        if is_all_as_before && let Some(as_before) = &as_before {
            let is_refusal = |it: &&Finding| matches!(it.kind, FindingKind::Rejected | FindingKind::Blocked);
            let refusals = as_before.findings.iter().filter(is_refusal);
            let hidden: Vec<_> =
                refusals.filter(|it| counterparts(report, it).next().is_none()).cloned().collect();
            report.findings.splice(..0, hidden);
        }
    } else {
        let message =
            "the chart branches on a value that is known after apply, so more may change than is shown";
        let locations = reach.decisions.iter().take(3).cloned().collect();
        open.push(Finding { locations, ..Finding::new(FindingKind::Unchecked, "new", message) });
        report.notes.retain(|note| note.topic != "unread-values");
    }
    report.findings.extend(open);
    for (field, resources) in unknown_fields {
        report
            .notes
            .push(Note { resources, ..note("unknown-values", format!("{field} is known after apply")) });
    }
}

/// What `report` says of the same object, in findings of the same type.
fn counterparts<'a>(report: &'a Report, finding: &'a Finding) -> impl Iterator<Item = &'a Finding> {
    report.findings.iter().filter(|other| other.kind == finding.kind && other.resource == finding.resource)
}

/// Leaves in `finding` the fields that change in the `others` too. The rest may well stay as they are.
fn move_unknown_changes(
    finding: &mut Finding,
    others: &[&Report],
    unknown: &mut BTreeMap<String, Vec<Resource>>,
) {
    for change in std::mem::take(&mut finding.changes) {
        let changes_in = |other: &&Report| {
            counterparts(other, finding).flat_map(|it| &it.changes).any(|it| it.path == change.path)
        };
        if others.iter().all(changes_in) {
            finding.changes.push(change);
        } else {
            let resources = unknown.entry(change.path.to_string()).or_default();
            resources.extend(finding.resource.clone());
            resources.dedup();
        }
    }
}

/// The finding, unless it is only about stand-ins.
fn without_unknown_causes(mut finding: Finding, reach: &Reach) -> Option<Finding> {
    if finding.causes.is_empty() {
        return (!reach.is_in(&finding.message)).then_some(finding);
    }
    finding.causes.retain(|cause| !reach.explains(finding.resource.as_ref(), cause));
    (!finding.causes.is_empty()).then_some(finding)
}
