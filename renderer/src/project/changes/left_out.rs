//! What `diff --base` does not check: units that are excluded or cannot be resolved, and what cannot be read.

use std::collections::BTreeSet;
use std::path::PathBuf;

use foldhash::{HashMap, HashSet};

use crate::analysis::note;
use crate::base::names::fits;
use crate::project::changes::Change;
use crate::project::entry::Spec;
use crate::project::entry::Unit;
use crate::project::from::Footprints;
use crate::project::inputs::{Known, Reach};
use crate::project::origin::{Opacity, Unread};
use crate::project::{Entry, Runner};
use crate::report::{Finding, FindingKind, Note, Report, Suite};

impl Runner {
    /// Marks the unresolved `entries` that the change does not touch, and adds the excluded units that it does.
    /// `now` and `then` are all entries of the work tree and of the base.
    pub(in crate::project) fn leave_out(
        &self,
        entries: &mut Vec<Entry>,
        now: &[Entry],
        then: &[Entry],
        ignored: &[PathBuf],
    ) {
        let known = Known::default();
        let states = |all: &[Entry]| {
            let footprints = Footprints::new(all, ignored, &self.limits);
            let state = |entry: &Entry| match entry.spec.unit {
                Unit::Release(_) if entry.fault().is_none() => {
                    self.inputs(entry, Reach::Files(&known)).ok().map(|it| format!("{:?}", it.made_from))
                }
                _ => footprints.of(&entry.spec),
            };
            let unchecked = all.iter().filter(|it| it.fault().is_some() || it.spec.origin.is_excluded);
            // Units of one name count as touched together.
            let mut states = HashMap::<_, BTreeSet<_>>::default();
            for entry in unchecked {
                states.entry(identity(&entry.spec)).or_default().insert(state(entry));
            }
            states
        };
        let states_now = states(now);
        let states_then = states(then);
        let is_untouched = |entry: &Entry| {
            let key = identity(&entry.spec);
            let state = states_now.get(&key);
            state.is_some_and(|it| !it.contains(&None)) && state == states_then.get(&key)
        };
        for entry in entries.iter_mut().filter(|it| it.fault().is_some() && is_untouched(it)) {
            entry.change = Change::Untouched;
        }
        // What is no longer excluded is checked, and so is not gone.
        let present: HashSet<&String> = now.iter().flat_map(|it| &it.spec.origin.lineage).collect();
        let is_gone =
            |entry: &&Entry| entry.spec.origin.lineage.last().is_some_and(|it| !present.contains(it));
        for entry in now.iter().chain(then.iter().filter(is_gone)) {
            if entry.spec.origin.is_excluded && !is_untouched(entry) {
                entries.push(Entry { change: Change::Excluded, ..entry.clone() });
            }
        }
    }
}

fn identity(spec: &Spec) -> String {
    let origin = &spec.origin;
    format!("{:?}", (&origin.environment, &origin.destination, origin.lineage.last(), &origin.part))
}

/// The last notes of a report on a change. `checked` are the entries of the suite's checks, in their order.
pub(in crate::project) fn notes(left_out: &[Entry], checked: &[Entry], suite: &Suite) -> Vec<Note> {
    let name = |entry: &Entry| match entry.environment() {
        Some(environment) => format!("{} in {environment}", entry.unit_name()),
        None => entry.unit_name(),
    };
    let mut untouched = Vec::new();
    let mut changed = Vec::new();
    for entry in left_out {
        match entry.change {
            Change::Untouched => untouched.push(name(entry)),
            _ => changed.push(format!("{} (excluded)", name(entry))),
        }
    }
    for (entry, check) in checked.iter().zip(&suite.checks) {
        let is_accepted = |report: &Report| report.notes.iter().any(|it| it.topic == ACCEPTED);
        match &check.outcome {
            Err(_) => changed.push(name(entry)),
            Ok(report) if is_accepted(report) || report.findings.iter().any(is_unchecked) => {
                changed.push(format!("{} (in part)", name(entry)));
            }
            Ok(_) => {}
        }
    }
    let rows = [
        ("unresolved", "untouched by this change, and not resolved (`validate` says why)", untouched),
        ("not-checked", "changed and not checked", changed),
    ];
    let mut notes = Vec::new();
    for (topic, words, mut names) in rows {
        names.dedup();
        if !names.is_empty() {
            notes.push(note(topic, format!("{words}: {}", names.join(", "))));
        }
    }
    notes
}

fn is_unchecked(finding: &Finding) -> bool {
    finding.kind == FindingKind::Unchecked
}

/// What is to be said of the inputs that cannot be read, for a unit that has changed. It is new without `old`.
pub(in crate::project) fn unread_changes(old: Option<&Spec>, new: &Spec) -> Vec<Finding> {
    let has_changed = |unread: &Unread| {
        let before = old.iter().flat_map(|old| &old.origin.unread).filter(|it| it.what == unread.what);
        let before: Vec<_> = before.collect();
        !before.is_empty() && before.iter().all(|it| it.state != unread.state)
    };
    let mut findings: Vec<Finding> = Vec::new();
    for unread in &new.origin.unread {
        let what = &unread.what;
        let (kind, message) = match unread.opacity {
            Opacity::Values => (
                FindingKind::Unchecked,
                format!("{what} cannot be read, so the release was rendered without those values"),
            ),
            _ if !has_changed(unread) => continue,
            Opacity::StandIn => (FindingKind::Changed, format!("{what} has changed")),
            Opacity::Source => (
                FindingKind::Unchecked,
                format!("{what} has changed, and what that does cannot be seen from here"),
            ),
        };
        if findings.iter().all(|known| known.message != message) {
            let mut finding = Finding::new(kind, "new", message);
            finding.locations.push(new.at.clone());
            if kind == FindingKind::Unchecked {
                finding.advice =
                    Some(format!("`acceptUnchecked: [{what:?}]` in the project file makes this a note"));
            }
            findings.push(finding);
        }
    }
    findings
}

const ACCEPTED: &str = "accepted-unchecked";

/// Makes a note of each `unchecked` finding whose message holds one of the `patterns`.
pub(in crate::project) fn accept(report: &mut Report, patterns: &[String]) {
    let is_accepted = |finding: &mut Finding| {
        is_unchecked(finding)
            && patterns.iter().any(|pattern| fits(&format!("*{pattern}*"), &finding.message))
    };
    for finding in report.findings.extract_if(.., is_accepted) {
        let message = format!("accepted as unchecked: {}", finding.message);
        report.notes.push(Note { resources: Vec::from_iter(finding.resource), ..note(ACCEPTED, message) });
    }
}
