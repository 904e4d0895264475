//! Finds the causes of findings by experiment, and the inputs that mend them.
//!
//! Two renders can differ in their sources (files and values) and in their worlds (what templates are
//! told about the cluster). A *bridge*, the side's sources in the reference's world, tells which of the
//! two a finding comes of. `facts` and `edits` then undo one difference at a time.

mod edits;
mod facts;
mod fix;
mod focus;
mod habits;
mod search;
mod trials;

use std::collections::BTreeMap;
use std::sync::Arc;

use chartproof_gocompat::Map;
use chartproof_template::ChartScope;

use self::edits::Edits;
pub(crate) use self::fix::Mender;
use crate::compare::issue::Issue;
use crate::compare::lab::{Lab, Run};
use crate::render::{Inputs, Plan, World};
use crate::report::{FindingKind, Seen};
use crate::{Chart, Location, Result, values};

/// Gives causes to issues that all hold the same two runs against each other.
pub(crate) fn explain(lab: &Lab<'_>, issues: &mut [Issue]) {
    let Some(Issue { reference, side, .. }) = issues.first().cloned() else { return };
    let (Some(expected), Some(plan)) = (&reference.plan, &side.plan) else { return };
    if reference.outcome.is_err() {
        return;
    }
    let mut open: Vec<&mut Issue> = Vec::new();
    for issue in issues.iter_mut().filter(|issue| issue.finding.kind != FindingKind::Invalid) {
        match habits::cause(issue) {
            Some(cause) => issue.finding.causes.push(cause),
            None => open.push(issue),
        }
    }
    if open.is_empty() {
        return;
    }

    let mut edits = Edits::between(lab, &reference, plan);
    if edits.is_empty() {
        return facts::explain(lab, &reference, plan, &mut open);
    }
    open.retain_mut(|issue| !edits.explain_crd(issue));
    if open.is_empty() {
        return;
    }
    let bridge_of =
        |plan: &Plan| lab.run_traced(&reference.name, Plan { world: expected.world.clone(), ..plan.clone() });
    let shares_world = is_same_world(&expected.world, &plan.world);
    if !shares_world {
        let bridge = bridge_of(plan);
        let (mut by_world, rest): (Vec<_>, Vec<_>) =
            open.into_iter().partition(|issue| issue.is_gone(&bridge.outcome));
        facts::explain(lab, &bridge, plan, &mut by_world);
        open = rest;
    }
    let mut by_edits: BTreeMap<Vec<usize>, Vec<&mut Issue>> = BTreeMap::new();
    for issue in open {
        if let Some(undone) = edits.explain(issue).filter(|_| !shares_world) {
            by_edits.entry(undone).or_default().push(issue);
        }
    }
    // With its edits undone, the side may still need to be told something.
    for (undone, mut issues) in by_edits {
        let Ok(patched) = edits.undo(&undone).map(|patched| Plan { world: plan.world.clone(), ..patched })
        else {
            continue;
        };
        let outcome = lab.render(&patched);
        issues.retain(|issue| !issue.is_gone(&outcome));
        if !issues.is_empty() {
            facts::explain(lab, &bridge_of(&patched), &patched, &mut issues);
            issues.iter_mut().for_each(|issue| issue.wants = None);
        }
    }
}

fn is_same_world(a: &World, b: &World) -> bool {
    let summary = |world: &World| (world.lookup.is_some(), world.is_upgrade, world.revision);
    a.api_versions == b.api_versions && a.kube_version == b.kube_version && summary(a) == summary(b)
}

/// `plan` with another chart, and perhaps other values, in the same world. Schemas are not checked: an
/// experiment is no input of the user's.
pub(crate) fn replan(plan: &Plan, chart: Chart, values: Option<Map>) -> Result<Plan> {
    let Inputs { release, dialect, .. } = &*plan.inputs;
    let given = values.unwrap_or_else(|| plan.inputs.given.clone());
    let prepared = Arc::new(values::prepare(&chart, &given, dialect, false, &release.limits)?);
    let inputs =
        Inputs { release: release.clone().chart(chart), given, prepared, ..Inputs::clone(&plan.inputs) };
    Ok(Plan { inputs: Arc::new(inputs), ..plan.clone() })
}

/// The text of a template, by its full path such as `shop/charts/db/templates/a.yaml`.
pub(crate) fn template_source<'a>(plan: &'a Plan, path: &str) -> Option<&'a str> {
    fn within<'a>(scope: &'a ChartScope, path: &str) -> Option<&'a [u8]> {
        let name = path.strip_prefix(&*scope.path).and_then(|rest| rest.strip_prefix('/'));
        let own = name.and_then(|name| scope.templates.iter().find(|file| &*file.name == name));
        own.map(|file| &*file.bytes)
            .or_else(|| scope.subcharts.iter().find_map(|subchart| within(subchart, path)))
    }
    std::str::from_utf8(within(&plan.inputs.prepared.scope, path)?).ok()
}

/// What the two sides of an issue saw, as a cause lists it.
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
