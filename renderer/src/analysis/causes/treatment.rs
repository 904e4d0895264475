//! Causes that lie in what a mode does with a document after it is rendered.

use std::cell::LazyCell;
use std::sync::Arc;

use chartproof_admission::Refusal;

use super::{line_where, seen};
use crate::Location;
use crate::analysis::admission::Locator;
use crate::analysis::fields::Difference;
use crate::analysis::{Analysis, Problem, RenderedObject, Run};
use crate::base::mode::Hooks;
use crate::manifest::{Aside, Events, Fate, LOCAL_CONFIG, Role, SyncHook};
use crate::render::Plan;
use crate::report::{Cause, CauseKind, FindingKind};

/// The cause of an object that both sides render alike, and treat differently. Nothing but that
/// treatment sets the two apart, which is all that an experiment could show.
pub(super) fn cause(problem: &Problem) -> Option<Cause> {
    let expected = problem.expected.as_ref()?;
    let actual = problem.actual.as_ref()?;
    let is_about_presence =
        matches!(problem.finding.kind, FindingKind::Missing | FindingKind::AtRisk | FindingKind::Extra);
    let marks = |it: &RenderedObject| {
        let annotations =
            [Events::ANNOTATION, SyncHook::ANNOTATION].map(|key| it.annotation(key).map(str::to_owned));
        (it.role == Role::Crd, annotations)
    };
    let is_treated_alike = (expected.role, expected.fate) == (actual.role, actual.fate);
    if !is_about_presence || marks(expected) != marks(actual) || is_treated_alike {
        return None;
    }
    let syncs = problem.side.unit.hooks() == Hooks::SyncPhases;
    let annotated = |kind, entry: &RenderedObject, key: &str| {
        let value = entry.annotation(key)?;
        Some((kind, format!("{key}: {value}"), annotation(problem, entry, key, value)))
    };
    let hook = |entry| {
        let own = if syncs { annotated(CauseKind::Hook, entry, SyncHook::ANNOTATION) } else { None };
        own.or_else(|| annotated(CauseKind::Hook, entry, Events::ANNOTATION))
    };
    let (kind, fact, location) = match (actual.role, &actual.aside) {
        (Role::Crd, _) => (CauseKind::Crds, "crds/".to_owned(), Location::file(&*actual.source)),
        (_, Some(Aside::LocalConfig)) => annotated(CauseKind::Field, actual, LOCAL_CONFIG)?,
        (_, Some(Aside::Superseded)) => {
            let (kind, fact, location) =
                hook(problem.side.objects()?.last_of(&actual.key)?).or_else(|| hook(actual))?;
            (kind, format!("a later document of this name, with {fact}"), location)
        }
        _ => hook(actual)?,
    };
    let treatment = |entry: &RenderedObject| match (entry.fate, entry.role) {
        (Fate::Applied, _) => "a plain object",
        (Fate::Hook, Role::Hook(events)) if syncs && std::ptr::eq(entry, actual) && events.install => {
            "run on every sync"
        }
        (Fate::Hook, _) => "a hook",
        (Fate::Dropped, _) => "dropped",
    };
    let seen =
        seen([&problem.reference, &problem.side], [expected, actual].map(|it| treatment(it).to_owned()));
    Some(Cause { kind, fact, location, seen, via: Vec::new(), confirmed: true })
}

/// The causes that lie in kustomize's ways, for problems that have no other.
pub(super) fn of_kustomize(analysis: &Analysis<'_>, side: &Arc<Run>, problems: &mut [Problem]) {
    let Some(plan) = side.plan().filter(|plan| plan.mode.behaviour().kustomizes.is_some()) else {
        return;
    };
    let locator = Locator::new(analysis, side);
    let helms = &plan.inputs.prepared.values;
    let unpassed = LazyCell::new(|| analysis.render(&Plan { values: helms.clone(), ..plan.clone() }));
    for problem in problems.iter_mut().filter(|it| it.finding.causes.is_empty()) {
        if problem.reference.plan().is_none_or(|other| other.mode == plan.mode) {
            continue;
        }
        if plan.values != *helms && problem.is_gone(&unpassed) {
            problem.finding.causes.push(Cause {
                kind: CauseKind::Value,
                fact: "values.yaml".into(),
                location: Location::file(format!("{}/values.yaml", plan.inputs.release.chart.name())),
                seen: seen(
                    [&problem.reference, side],
                    ["the defaults", "also a values file"].map(str::to_owned),
                ),
                via: Vec::new(),
                confirmed: true,
            });
            problem.finding.advice =
                Some("name a valuesFile of your own, or else the chart's nulls count as yours".into());
        } else if let Some(actual) = problem.actual.as_ref().filter(|it| it.is_rewritten) {
            let message = "kustomize reads it otherwise than Helm";
            let is_retyped = |it: &&Difference| it.actual.as_ref().is_some_and(|it| it.as_str().is_some());
            let fields = problem.differences.iter().filter(is_retyped);
            let fields = fields.map(|it| Refusal::new(it.path.0.clone(), message));
            problem.finding.causes.extend(fields.map(|field| locator.cause(actual, &field)));
            if !problem.finding.causes.is_empty() {
                problem.finding.advice = Some("write true or false, or put the value in quotes".into());
            }
        }
    }
}

/// The line that gives the object this annotation, or else its annotations, into which a helper or a value wrote it.
fn annotation(problem: &Problem, entry: &RenderedObject, key: &str, value: &str) -> Location {
    let text = problem.side.plan().and_then(|plan| plan.template_source(&entry.source)).unwrap_or_default();
    let is_annotation = |line: &str| line.split_once(key).is_some_and(|(_, rest)| !rest.starts_with('-'));
    let tests: [&dyn Fn(&str) -> bool; 4] = [
        &|line| is_annotation(line) && line.contains(value),
        &is_annotation,
        &|line| line.trim_start().starts_with("annotations:"),
        &|_| true,
    ];
    let mut places = tests.iter().map(|test| line_where(&entry.source, text, test));
    places.find(|place| place.line.is_some()).unwrap_or_else(|| Location::file(&*entry.source))
}
