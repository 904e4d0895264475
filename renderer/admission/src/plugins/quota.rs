//! What a ResourceQuota demands of each pod, whatever else runs in its namespace.

use chartproof_gocompat::Data;

use super::pod::{amount, containers, total};
use super::{Denial, Pod};
use crate::field::Field;
use crate::quantity::Quantity;

/// Where a quota counts one of these, every container has to name it.
const COMPULSORY: [&str; 2] = ["cpu", "memory"];

impl Pod {
    /// What the pod leaves unsaid, or needs more of than the whole of `quota`.
    pub fn beyond(&self, quota: &Data) -> Vec<Denial> {
        let report = self.report();
        let spec = report.root(self.data()).key("spec");
        let quota = report.root(quota).key("spec");
        let mut denials = Vec::new();
        if !is_in_scope(spec, quota) {
            return denials;
        }
        let has_own_resources = spec.since(34) && !spec.key("resources").is_empty();
        for (name, hard) in quota.key("hard").entries() {
            let (side, resource) = match name.split_once('.') {
                Some((side @ ("limits" | "requests"), resource)) => (side, resource),
                _ => ("requests", name),
            };
            if COMPULSORY.contains(&resource) && !has_own_resources {
                for container in containers(spec).filter(|it| amount(*it, side, resource).is_none()) {
                    let reason = format!("every container must specify {side}.{resource}");
                    let fault = format!("{side}.{resource} is not set");
                    denials.push(Denial::new(reason, container.key("resources"), fault).demanded_by(hard));
                }
            }
            let needed = match name {
                "pods" | "count/pods" => Some(Quantity::from(1)),
                // An extended resource is counted only by its requests.
                _ if resource.contains('/') && !name.starts_with("requests.") => None,
                _ => total(spec, side, resource),
            };
            if let Some((needed, most)) = needed.zip(Quantity::of(hard.data))
                && needed > most
            {
                let reason = format!("the whole namespace may have {most} of {name}");
                let fault = format!("one pod needs {needed}");
                denials.push(Denial::new(reason, spec.key("containers"), fault).demanded_by(hard));
            }
        }
        denials
    }
}

fn is_in_scope(spec: Field, quota: Field) -> bool {
    let class = spec.key("priorityClassName").text();
    let is_met = |expression: Field| {
        let scope = expression.key("scopeName").text();
        match expression.key("operator").text() {
            "In" => has_scope(spec, scope) && expression.key("values").lists(class),
            "NotIn" => scope == "PriorityClass" && !expression.key("values").lists(class),
            "DoesNotExist" => scope == "PriorityClass" && class.is_empty(),
            _ => has_scope(spec, scope),
        }
    };
    quota.key("scopes").items().all(|scope| has_scope(spec, scope.text()))
        && quota.at("scopeSelector.matchExpressions").items().all(is_met)
}

fn has_scope(spec: Field, scope: &str) -> bool {
    match scope {
        "Terminating" => spec.has("activeDeadlineSeconds"),
        "NotTerminating" => !spec.has("activeDeadlineSeconds"),
        "BestEffort" => is_best_effort(spec),
        "NotBestEffort" => !is_best_effort(spec),
        "PriorityClass" => spec.has("priorityClassName"),
        "CrossNamespacePodAffinity" => has_foreign_affinity(spec.key("affinity")),
        _ => false,
    }
}

fn is_best_effort(spec: Field) -> bool {
    let is_claimed =
        |side, resource| total(spec, side, resource).is_some_and(|amount| amount > Quantity::ZERO);
    !COMPULSORY.into_iter().any(|resource| is_claimed("requests", resource) || is_claimed("limits", resource))
}

fn has_foreign_affinity(affinity: Field) -> bool {
    ["podAffinity", "podAntiAffinity"].into_iter().any(|kind| {
        let required = affinity.key(kind).key("requiredDuringSchedulingIgnoredDuringExecution").items();
        let preferred = affinity.key(kind).key("preferredDuringSchedulingIgnoredDuringExecution").items();
        let mut terms = required.chain(preferred.map(|weighted| weighted.key("podAffinityTerm")));
        terms.any(|term| term.has("namespaces") || term.has("namespaceSelector"))
    })
}
