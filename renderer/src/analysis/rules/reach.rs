//! Which objects of other units a change can break.

use chartproof_admission::Policy;
use foldhash::HashSet;

use crate::analysis::RenderedObject;
use crate::analysis::environment::{Environment, Index, Kind, Member, kinds};
use crate::base::names::group_of;

/// The objects of other units that name, select or are governed by something that differs between the two sides.
pub(super) fn neighbours<'a>(before: &Environment<'_>, after: &Environment<'a>) -> Vec<Member<'a>> {
    let Some(neighbours) = after.neighbours else { return Vec::new() };
    let everything = || neighbours.index().members().filter(|it| neighbours.is_other(*it)).collect();
    if has_changed_parameters(&before.own, after) {
        return everything();
    }
    let mut reached: Vec<Member<'a>> = Vec::new();
    let mut governed = HashSet::default();
    let mut selecting = HashSet::default();
    let mut has_changed_service = false;
    for (object, is_added) in differing(&before.own, &after.own) {
        let namespace = object.key.namespace.clone();
        match &*object.key.kind {
            "ValidatingAdmissionPolicy" | "ValidatingAdmissionPolicyBinding" => return everything(),
            "Namespace" => _ = governed.insert(object.key.name.clone()),
            "ResourceQuota" | "LimitRange" => governed.extend(namespace),
            // Nothing can have relied on an object that is new.
            _ if is_added => {}
            _ => {
                has_changed_service |= kinds::SERVICE.is_of(&object.key);
                if object.pods().is_some() {
                    selecting.extend(namespace);
                }
                reached.extend(neighbours.index().naming(&object.created_name()));
            }
        }
    }
    for namespace in &governed {
        reached.extend(neighbours.index().in_namespace(Some(namespace)));
    }
    for namespace in &selecting {
        reached.extend(neighbours.index().all(&kinds::SERVICE, Some(namespace)));
    }
    if has_changed_service {
        reached.extend(neighbours.index().everywhere(&kinds::SERVICE_MONITOR));
    }
    reached.retain(|it| neighbours.is_other(*it));
    reached.sort_unstable_by_key(|it| (it.unit, it.position));
    reached.dedup_by_key(|it| (it.unit, it.position));
    reached
}

/// Whether an object differs from which an admission policy takes its parameters.
fn has_changed_parameters(before: &Index, after: &Environment<'_>) -> bool {
    after.all(&kinds::ADMISSION_POLICY_BINDING, None).any(|binding| {
        let mut policies = after.all(&kinds::ADMISSION_POLICY, None);
        let policy = policies.find_map(|it| Policy::bound(&it.object.data, &binding.object.data));
        let Some(place) = policy.and_then(|it| it.parameters()) else { return false };
        let kind = Kind::named(group_of(place.api_version), place.kind);
        let parameters = |index: &Index| -> Vec<_> {
            let mut all = index.everywhere(&kind);
            all.retain(|it| place.name.is_none_or(|name| *name == *it.key.name));
            all.iter().map(|it| it.data.clone()).collect()
        };
        parameters(before) != parameters(&after.own)
    })
}

/// The objects that are removed or changed as they were, and those that are added, each with whether it is added.
fn differing<'a>(before: &'a Index, after: &'a Index) -> Vec<(&'a RenderedObject, bool)> {
    let counterpart = |index: &'a Index, object: &RenderedObject| {
        let mut runs = index.runs().iter();
        runs.find_map(|run| run.objects()?.get(&object.key).filter(|it| run.unit.creates(it)))
    };
    let gone =
        before.members().filter(|old| counterpart(after, old).is_none_or(|new| offers_other(old, new)));
    let added = after.members().filter(|new| counterpart(before, new).is_none());
    gone.map(|it| (it.object, false)).chain(added.map(|it| (it.object, true))).collect()
}

/// Whether the two versions differ in what other objects can rely on.
fn offers_other(old: &RenderedObject, new: &RenderedObject) -> bool {
    if let (Some(old), Some(new)) = (old.pods(), new.pods()) {
        let same_ports = old.ports().iter().map(|it| it.data).eq(new.ports().iter().map(|it| it.data));
        return old.labels() != new.labels() || !same_ports;
    }
    let offers_parts = matches!(
        &*old.key.kind,
        "ConfigMap"
            | "Secret"
            | "Service"
            | "Namespace"
            | "ResourceQuota"
            | "LimitRange"
            | "ValidatingAdmissionPolicy"
            | "ValidatingAdmissionPolicyBinding"
    );
    offers_parts && old.data != new.data || old.created_name() != new.created_name()
}
