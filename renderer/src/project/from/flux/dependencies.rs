//! `dependsOn`. Flux waits for ever for an object that does not exist or that waits in turn, and applies nothing meanwhile.

use std::hash::Hash;

use chartproof_gocompat::spelling;
use foldhash::{HashMap, HashSet};

use super::{BOOTSTRAP, HELM_GROUP, KUSTOMIZE_GROUP};
use crate::project::entry::Spec;
use crate::project::from::Reader;
use crate::project::from::objects::{Fields, Object, steps};
use crate::project::origin::Origin;
use crate::report::{Finding, FindingKind};

/// An item of `dependsOn`.
#[derive(Clone, Debug)]
pub(in crate::project) struct Dependency {
    /// `KIND/NAMESPACE/NAME`.
    id: String,
    /// What to report if there is no such object.
    finding: Finding,
}

/// Those of a HelmRelease or a Kustomization, but for what the cluster is known to have.
pub(super) fn of(object: &Object, reader: &Reader<'_>) -> Vec<Dependency> {
    if !object.is(HELM_GROUP, "HelmRelease") && !object.is(KUSTOMIZE_GROUP, "Kustomization") {
        return Vec::new();
    }
    let kind = object.text("kind");
    let mut dependencies = Vec::new();
    for (index, item) in object.items("spec.dependsOn").unwrap_or_default().iter().enumerate() {
        let name = format!(
            "{}/{}",
            item.given("namespace").unwrap_or_else(|| object.namespace()),
            item.text("name")
        );
        let id = format!("{kind}/{name}");
        if id == format!("Kustomization/{BOOTSTRAP}/{BOOTSTRAP}")
            || reader.supplied.iter().any(|it| it.id() == id)
        {
            continue;
        }
        let path = steps(&format!("spec.dependsOn.{index}"));
        let at = object.written(&path, &reader.runner.limits).at.clone();
        let message =
            format!("Flux never applies it: it waits for {kind} {name}, which nothing here creates");
        let finding = object.finding(FindingKind::Dangling, message, format!("it depends on {name}"), at);
        dependencies.push(Dependency { id, finding });
    }
    dependencies
}

/// Gives each of the units a finding for each dependency that its environment lacks, or that is never ready.
pub(in crate::project::from) fn check(specs: &mut [Spec], excluded: &[Spec]) {
    check_circles(specs);
    let mut known = HashMap::<_, HashSet<String>>::default();
    let mut partly_unread = HashSet::default();
    for spec in specs.iter().chain(excluded) {
        let origin = &spec.origin;
        known.entry(origin.environment.clone()).or_default().extend(origin.lineage.last().cloned());
        let is_release = origin.name().starts_with("HelmRelease/");
        if origin.hides_releases || (origin.is_excluded && !is_release) {
            partly_unread.insert(origin.environment.clone());
        }
    }
    for origin in specs.iter_mut().map(|spec| &mut spec.origin) {
        let ids = &known[&origin.environment];
        if partly_unread.contains(&origin.environment) {
            continue;
        }
        for Dependency { id, mut finding } in std::mem::take(&mut origin.dependencies) {
            if !ids.contains(&id) {
                finding.advice = Some(advice(&id, ids));
                origin.faults.push(finding);
            }
        }
    }
}

fn check_circles(specs: &mut [Spec]) {
    // Two entries of `from` may be two clusters.
    let node =
        |origin: &Origin, id: &str| (origin.environment.clone(), origin.lineage[0].clone(), id.to_owned());
    let mut edges = Vec::new();
    for (unit, Spec { origin, .. }) in specs.iter().enumerate() {
        let Some(own) = origin.lineage.last() else { continue };
        for (place, dependency) in origin.dependencies.iter().enumerate() {
            edges.push(([node(origin, own), node(origin, &dependency.id)], (unit, place)));
        }
    }
    // What is left leads to a circle and comes from one.
    for (from, to) in [(0, 1), (1, 0)] {
        let ends: Vec<_> = edges.iter().map(|(ends, _)| (&ends[from], &ends[to])).collect();
        let mut is_endless = endless(&ends).into_iter();
        edges.retain(|_| is_endless.next() == Some(true));
    }
    for (_, (unit, place)) in edges {
        let origin = &mut specs[unit].origin;
        let Dependency { id, finding } = origin.dependencies[place].clone();
        let message = format!(
            "Flux never applies it: it waits for {}, in a circle of `dependsOn`",
            id.replacen('/', " ", 1)
        );
        origin.faults.push(Finding {
            message,
            advice: Some("take one step out of the circle".into()),
            ..finding
        });
    }
}

/// For each edge of a graph, whether a walk can go on for ever after it.
fn endless<N: Eq + Hash>(edges: &[(&N, &N)]) -> Vec<bool> {
    let mut exits = HashMap::<&N, usize>::default();
    let mut entrances = HashMap::<&N, Vec<&N>>::default();
    for &(from, to) in edges {
        *exits.entry(from).or_default() += 1;
        entrances.entry(to).or_default().push(from);
    }
    let mut dead_ends: Vec<&N> = entrances.keys().copied().filter(|it| !exits.contains_key(it)).collect();
    while let Some(end) = dead_ends.pop() {
        for from in entrances.remove(end).unwrap_or_default() {
            let left = exits.entry(from).or_default();
            *left -= 1;
            dead_ends.extend((*left == 0).then_some(from));
        }
    }
    edges.iter().map(|(_, to)| entrances.contains_key(to)).collect()
}

fn advice(id: &str, known: &HashSet<String>) -> String {
    let (kind, _) = id.split_once('/').unwrap_or_default();
    let (place, name) = id.rsplit_once('/').unwrap_or_default();
    let mut of_its_kind: Vec<&str> =
        known.iter().map(String::as_str).filter(|it| it.starts_with(kind)).collect();
    of_its_kind.sort_unstable();
    let elsewhere = of_its_kind.iter().find(|it| it.rsplit('/').next() == Some(name));
    let beside = of_its_kind.iter().filter_map(|it| it.strip_prefix(place)?.strip_prefix('/'));
    match (elsewhere, spelling::nearest(name, beside)) {
        (Some(other), _) => format!("name its namespace, if {other} is meant"),
        (None, Some(near)) => format!("was {near} meant?"),
        (None, None) => "if only the cluster has it, name a file of it under `withObjects`".into(),
    }
}
