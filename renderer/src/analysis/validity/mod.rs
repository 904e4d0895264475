//! Documents that cannot be applied: broken ones, repeated ones, and those of APIs that are not served.

mod swallowed;

use std::sync::Arc;

use chartproof_admission::Refusal;
use foldhash::{HashMap, HashSet};

pub(crate) use self::swallowed::swallowed;
use super::note;
use crate::analysis::admission::Locator;
use crate::analysis::{Analysis, Inventory, Problem, RenderedObject, Run};
use crate::base::names::group_of;
use crate::cluster::{Discovery, is_kubernetes_group};
use crate::manifest::{Aside, Fate, Role};
use crate::report::{FindingKind, Note};
use crate::server::{Key, defined_scope};
use crate::values::AbsentDependency;

/// What is invalid in `side`. Where that is not `reference` itself, only what is not told already: as
/// invalid there too, or as a missing object.
pub(crate) fn invalid(analysis: &Analysis<'_>, reference: &Arc<Run>, side: &Arc<Run>) -> Vec<Problem> {
    let mut problems = unusable(reference, side);
    problems.extend(swallowed(analysis, reference, side));
    problems
}

/// Those of the same that lack what names an object, or that repeat another.
pub(crate) fn unusable(reference: &Arc<Run>, side: &Arc<Run>) -> Vec<Problem> {
    let Some(objects) = side.objects() else { return Vec::new() };
    let home = if Arc::ptr_eq(reference, side) { None } else { reference.objects() };
    let mut known: HashSet<&Key> = HashSet::default();
    if let Some(home) = home {
        known.extend(
            home.broken.iter().chain(repeats(home).into_iter().map(|it| it.1)).map(|entry| &entry.key),
        );
        let lost = home.created().filter(|entry| objects.counterpart(&entry.key, home).is_none());
        known.extend(lost.filter_map(|entry| objects.remains_of(&entry.key)).map(|entry| &entry.key));
    }
    let broken = objects.broken.iter().filter(|entry| !entry.is_only_test());
    let broken = broken.map(|entry| {
        (entry, format!("the document is rendered without {}", entry.lack().unwrap_or_default()))
    });
    let repeated = repeats(objects).into_iter().map(|(first, again)| {
        let message = if first.source == again.source {
            format!("{} defines it twice", first.source)
        } else {
            format!("{} and {} both define it", first.source, again.source)
        };
        (again, message)
    });
    let problems = broken.chain(repeated).filter(|(entry, _)| !known.contains(&entry.key));
    problems
        .map(|(entry, message)| {
            Problem::new(FindingKind::Invalid, reference, side, message).about(None, Some(entry))
        })
        .chain(absent_dependencies(reference, side))
        .collect()
}

/// The dependencies that the subcharts of `side` lack, unless those of `reference` do too.
fn absent_dependencies(reference: &Arc<Run>, side: &Arc<Run>) -> Vec<Problem> {
    fn absent(run: &Run) -> &[AbsentDependency] {
        run.plan().map_or(&[], |plan| &plan.inputs.prepared.absent)
    }
    let known = if Arc::ptr_eq(reference, side) { &[] } else { absent(reference) };
    let mut problems = Vec::new();
    for dependency in absent(side).iter().filter(|it| !known.contains(it)) {
        let mut problem = Problem::new(FindingKind::Invalid, reference, side, dependency.message());
        problem.finding.advice = Some(format!(
            "run `dependency build` in that subchart first and ship its charts/ with it, or switch {} off",
            dependency.name
        ));
        problems.push(problem);
    }
    problems
}

/// What the tool of `side` fails on before the server sees it, unless it does in `reference` too.
pub(crate) fn refused_by_tool(
    analysis: &Analysis<'_>,
    reference: &Arc<Run>,
    side: &Arc<Run>,
) -> Vec<Problem> {
    fn refused(run: &Run) -> impl Iterator<Item = (&RenderedObject, &Refusal)> {
        let all = run.objects().into_iter().flat_map(|it| it.entries.iter().chain(&it.broken));
        all.filter_map(|it| if let Some(Aside::Refused(why)) = &it.aside { Some((it, &**why)) } else { None })
    }
    let mut known = HashSet::default();
    if !Arc::ptr_eq(reference, side) {
        known.extend(refused(reference).map(|(object, refusal)| (&object.key, &refusal.message)));
    }
    let locator = Locator::new(analysis, side);
    refused(side)
        .filter(|(object, refusal)| !known.contains(&(&object.key, &refusal.message)))
        .map(|(object, refusal)| {
            locator.problem(FindingKind::Rejected, reference, object, std::slice::from_ref(refusal))
        })
        .collect()
}

/// Each object that is applied twice, with its first definition. Helm passes over a repeat in `crds/`.
fn repeats(objects: &Inventory) -> Vec<(&RenderedObject, &RenderedObject)> {
    let mut first: HashMap<Key, &RenderedObject> = HashMap::default();
    if objects.entries.iter().all(|entry| entry.key.repeat == 0) {
        return Vec::new();
    }
    let applied = objects.created().filter(|entry| entry.fate == Fate::Applied && entry.role != Role::Crd);
    let named = applied.filter(|entry| entry.data.at(&["metadata", "name"]).is_some());
    named
        .filter_map(|entry| Some((first.insert(Key { repeat: 0, ..entry.key.clone() }, entry)?, entry)))
        .collect()
}

/// The objects of one side whose kinds the cluster does not serve.
#[derive(Default)]
pub(crate) struct Unserved {
    pub problems: Vec<Problem>,
    /// On a mock, the objects of add-ons, which it cannot judge.
    pub unknown: Vec<RenderedObject>,
}

impl Unserved {
    /// `is_told` says whether an object of this key and API version has been reported already.
    pub fn of(
        (reference, side): (&Arc<Run>, &Arc<Run>),
        served: &Discovery,
        is_mock: bool,
        is_told: impl Fn(&RenderedObject) -> bool,
    ) -> Self {
        let mut found = Unserved::default();
        let Some(objects) = side.objects() else { return found };
        let lacks = |served: &Discovery, entry: &RenderedObject| {
            !served.serves(entry.api_version(), &entry.key.kind)
                && !served.lacks_kinds_of(entry.api_version())
        };
        let mut suspects: Vec<&RenderedObject> =
            objects.created().filter(|entry| lacks(served, entry) && !is_told(entry)).collect();
        if suspects.is_empty() {
            return found;
        }
        let definitions =
            objects.entries.iter().map(|entry| &*entry.data).filter(|data| defined_scope(data).is_some());
        let served = &served.with_crds(definitions);
        suspects.retain(|entry| lacks(served, entry));
        for entry in suspects {
            let api_version = entry.api_version();
            let kind = &entry.key.kind;
            let replacement = replacement(served, api_version, kind);
            if is_mock && !is_kubernetes_group(api_version) && replacement.is_none() {
                found.unknown.push(entry.clone());
                continue;
            }
            let expected = reference.objects().and_then(|home| home.counterpart(&entry.key, objects));
            let mut problem =
                Problem::new(FindingKind::Unserved, reference, side, "").about(expected, Some(entry));
            problem.finding.replacement = replacement;
            found.problems.push(problem);
        }
        found
    }

    pub fn note(&self) -> Option<Note> {
        let mut apis: Vec<&str> = self.unknown.iter().map(RenderedObject::api_version).collect();
        apis.sort_unstable();
        apis.dedup();
        let message = format!("a mock cannot tell whether your cluster serves {}", apis.join(", "));
        let resources = self.unknown.iter().map(RenderedObject::resource).collect();
        (!apis.is_empty()).then(|| Note { resources, ..note("add-ons", message) })
    }
}

/// The most mature API version under which the cluster serves `kind`.
fn replacement(served: &Discovery, api_version: &str, kind: &str) -> Option<String> {
    // Every kind of the group `extensions` has moved to one of these.
    let homes = match group_of(api_version) {
        "extensions" => vec!["apps/v1", "networking.k8s.io/v1", "policy/v1"],
        _ => vec![api_version],
    };
    let versions = homes.into_iter().flat_map(|home| served.versions_serving(home, kind));
    versions
        .max_by_key(|version| (!version.contains("alpha"), !version.contains("beta"), *version))
        .map(Into::into)
}
