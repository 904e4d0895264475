//! Causes that lie in what a mode does with a document after it is rendered.

use super::{line_where, seen};
use crate::Location;
use crate::analysis::{Problem, RenderedObject};
use crate::manifest::{Events, Fate, Role};
use crate::report::{Cause, CauseKind, FindingKind};

/// The cause of an object that both sides render alike, and treat differently. Nothing but that
/// treatment sets the two apart, which is all that an experiment could show.
pub(super) fn cause(problem: &Problem) -> Option<Cause> {
    let (expected, actual) = (problem.expected.as_ref()?, problem.actual.as_ref()?);
    let is_about_presence =
        matches!(problem.finding.kind, FindingKind::Missing | FindingKind::AtRisk | FindingKind::Extra);
    if !is_about_presence || expected.role != actual.role || expected.fate == actual.fate {
        return None;
    }
    let (kind, fact, location) = match actual.role {
        Role::Object => return None,
        Role::Crd => (CauseKind::Crds, "crds/".to_owned(), Location::file(&*actual.source)),
        Role::Hook(_) => {
            let events = actual.annotation(Events::ANNOTATION).unwrap_or_default();
            (
                CauseKind::Hook,
                format!("{}: {events}", Events::ANNOTATION),
                annotation(problem, actual, events),
            )
        }
    };
    let treatment = |entry: &RenderedObject| match entry.fate {
        Fate::Applied => "a plain object".to_owned(),
        Fate::Hook => "a hook".to_owned(),
        Fate::Dropped => "dropped".to_owned(),
    };
    let seen = seen([&problem.reference, &problem.side], [expected, actual].map(treatment));
    Some(Cause { kind, fact, location, seen, via: Vec::new(), confirmed: true })
}

/// The line that makes the object a hook, or else its annotations, into which a helper or a value wrote that.
fn annotation(problem: &Problem, entry: &RenderedObject, events: &str) -> Location {
    let text =
        problem.side.plan.as_ref().and_then(|plan| plan.template_source(&entry.source)).unwrap_or_default();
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
