//! Finds the causes of findings by experiment, and the inputs that fix them.
//!
//! Two renders can differ in their sources (files and values) and in their worlds (what templates are
//! told about the cluster). A *bridge*, the side's sources in the reference's world, tells which of the
//! two a finding comes of. `facts` and `edits` then undo one difference at a time.

mod edits;
mod facts;
mod fix;
mod focus;
mod search;
mod treatment;
mod trials;

use std::collections::BTreeMap;

use self::edits::Edits;
pub(crate) use self::fix::Fixer;
use crate::Location;
use crate::analysis::{Analysis, Problem, Run};
use crate::render::{Plan, World};
use crate::report::{FindingKind, Seen};

/// Gives causes to problems that all compare the same two runs.
pub(crate) fn explain(analysis: &Analysis<'_>, problems: &mut [Problem]) {
    by_experiment(analysis, problems);
    if let Some(side) = problems.first().map(|problem| problem.side.clone()) {
        treatment::of_kustomize(analysis, &side, problems);
    }
}

fn by_experiment(analysis: &Analysis<'_>, problems: &mut [Problem]) {
    let Some(Problem { reference, side, .. }) = problems.first().cloned() else { return };
    let (Some(expected), Some(plan)) = (reference.plan(), side.plan()) else { return };
    if reference.outcome.is_err() {
        return;
    }
    let mut open: Vec<&mut Problem> = Vec::new();
    for problem in problems.iter_mut().filter(|problem| problem.finding.kind != FindingKind::Invalid) {
        match treatment::cause(problem) {
            Some(cause) => problem.finding.causes.push(cause),
            None => open.push(problem),
        }
    }
    if open.is_empty() {
        return;
    }

    let mut edits = Edits::between(analysis, &reference, plan);
    if edits.is_empty() {
        return facts::explain(analysis, &reference, plan, &mut open);
    }
    let mut open = edits.explain_crds(open);
    if open.is_empty() {
        return;
    }
    let bridge_of = |plan: &Plan| {
        analysis.run_traced(&reference.name, Plan { world: expected.world.clone(), ..plan.clone() })
    };
    let shares_world = is_same_world(&expected.world, &plan.world);
    if !shares_world {
        let bridge = bridge_of(plan);
        let (mut by_world, rest): (Vec<_>, Vec<_>) =
            open.into_iter().partition(|problem| problem.is_gone(&bridge.outcome));
        facts::explain(analysis, &bridge, plan, &mut by_world);
        open = rest;
    }
    let mut by_edits: BTreeMap<Vec<usize>, Vec<&mut Problem>> = BTreeMap::new();
    let named = edits.name_values(&open);
    edits.run_ahead(
        open.iter().zip(&named).filter(|(_, named)| named.is_none()).map(|(problem, _)| &**problem),
    );
    for (problem, named) in open.into_iter().zip(named) {
        if let Some(undone) = edits.explain(problem, named)
            && !shares_world
        {
            by_edits.entry(undone).or_default().push(problem);
        }
    }
    // With its edits undone, the side may still need to be told something.
    for (undone, mut problems) in by_edits {
        let Ok(patched) = edits.undo(&undone).map(|patched| Plan { world: plan.world.clone(), ..patched })
        else {
            continue;
        };
        let outcome = analysis.render(&patched);
        problems.retain(|problem| !problem.is_gone(&outcome));
        if !problems.is_empty() {
            facts::explain(analysis, &bridge_of(&patched), &patched, &mut problems);
            problems.iter_mut().for_each(|problem| problem.wants = None);
        }
    }
}

fn is_same_world(a: &World, b: &World) -> bool {
    let summary = |world: &World| (world.lookup.is_some(), world.is_upgrade, world.revision);
    a.api_versions == b.api_versions && a.kube_version == b.kube_version && summary(a) == summary(b)
}

/// What the two sides of a problem saw, as a cause lists it.
fn seen([reference, side]: [&Run; 2], values: [String; 2]) -> Vec<Seen> {
    let sides = [&reference.name, &side.name].into_iter().zip(values);
    sides.map(|(side, value)| Seen { side: side.clone(), value }).collect()
}

/// The first line of `text` that `is_wanted`, as a place in `file`.
fn line_where(file: &str, text: &str, is_wanted: impl Fn(&str) -> bool) -> Location {
    let found = text.lines().enumerate().find(|(_, line)| is_wanted(line));
    let (line, source_line) = found.map(|(index, line)| (index + 1, line.to_owned())).unzip();
    Location { line, source_line, ..Location::file(file) }
}
