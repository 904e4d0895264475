//! Causes that lie in what a mode does with a document after it is rendered.

use super::{line_where, seen, template_source};
use crate::Location;
use crate::compare::inventory::Entry;
use crate::compare::issue::Issue;
use crate::manifest::{Events, Fate, Role};
use crate::report::{Cause, CauseKind, FindingKind};

/// The cause of an object that both sides render alike, and treat differently. Nothing but that
/// treatment sets the two apart, which is all that an experiment could show.
pub(super) fn cause(issue: &Issue) -> Option<Cause> {
    let (expected, actual) = (issue.expected.as_ref()?, issue.actual.as_ref()?);
    let is_about_presence =
        matches!(issue.finding.kind, FindingKind::Missing | FindingKind::AtRisk | FindingKind::Extra);
    if !is_about_presence || expected.role != actual.role || expected.fate == actual.fate {
        return None;
    }
    let (kind, fact, location) = match actual.role {
        Role::Object => return None,
        Role::Crd => (CauseKind::Crds, "crds/".to_owned(), Location::file(&*actual.source)),
        Role::Hook(_) => {
            let events = actual.annotation(Events::ANNOTATION).unwrap_or_default();
            (CauseKind::Hook, format!("{}: {events}", Events::ANNOTATION), annotation(issue, actual, events))
        }
    };
    let treatment = |entry: &Entry| match entry.fate {
        Fate::Applied => "a plain object".to_owned(),
        Fate::Hook => "a hook".to_owned(),
        Fate::Dropped => "dropped".to_owned(),
    };
    let seen = seen([&issue.reference, &issue.side], [expected, actual].map(treatment));
    Some(Cause { kind, fact, location, seen, via: Vec::new(), confirmed: true })
}

/// The line that makes the object a hook, or else its annotations, into which a helper or a value wrote that.
fn annotation(issue: &Issue, entry: &Entry, events: &str) -> Location {
    let text =
        issue.side.plan.as_ref().and_then(|plan| template_source(plan, &entry.source)).unwrap_or_default();
    let is_annotation = |line: &str| line.contains(Events::ANNOTATION) && !line.contains("helm.sh/hook-");
    let tests: [&dyn Fn(&str) -> bool; 4] = [
        &|line| is_annotation(line) && line.contains(events),
        &is_annotation,
        &|line| line.trim_start().starts_with("annotations:"),
        &|_| true,
    ];
    let mut places = tests.iter().map(|test| line_where(&entry.source, text, test));
    places.find(|place| place.line.is_some()).unwrap_or_else(|| Location::file(&*entry.source))
}
