//! The kinds that keep pods running.

use super::{metadata, pod, selector, storage};
use crate::field::Field;
use crate::syntax::Syntax;

pub fn deployment(object: Field) {
    let spec = object.at("spec");
    replica_set(object);
    spec.not_negative(&["revisionHistoryLimit", "progressDeadlineSeconds"]);
    let (deadline, ready) = (spec.at("progressDeadlineSeconds"), spec.at("minReadySeconds"));
    if deadline.int().unwrap_or(600) <= ready.int().unwrap_or(0) {
        let written = if deadline.is_set() { deadline } else { ready };
        written.refuse("progressDeadlineSeconds, 600 by default, must be more than minReadySeconds");
    }
    let (kind, rolling) = (spec.at("strategy.type"), spec.at("strategy.rollingUpdate"));
    kind.nonempty().one_of(&["RollingUpdate", "Recreate"]);
    if kind.text() == "Recreate" {
        return rolling.forbidden("when the strategy is Recreate");
    }
    let unavailable = share(rolling.at("maxUnavailable"));
    let stuck = (unavailable, count_or_percent(rolling.at("maxSurge"))) == (Some(0), Some(0));
    rolling.at("maxUnavailable").refuse_if(stuck, "maxUnavailable and maxSurge cannot both be zero");
}

pub fn replica_set(object: Field) {
    let spec = object.at("spec");
    spec.not_negative(&["replicas", "minReadySeconds"]);
    selects_template(spec);
    pod::template(spec.at("template"));
}

pub fn replication_controller(object: Field) {
    let spec = object.at("spec");
    spec.not_negative(&["replicas", "minReadySeconds"]);
    let labels = spec.at("template.metadata.labels");
    spec.at("selector")
        .refuse_if(spec.at("selector").is_empty() && labels.is_empty(), "this field is required");
    selector::must_have(spec.at("selector"), labels);
    runs_for_ever(spec.at("template.spec"));
    pod::template(spec.at("template"));
}

pub fn daemon_set(object: Field) {
    let spec = object.at("spec");
    replica_set(object);
    spec.not_negative(&["revisionHistoryLimit"]);
    let (kind, rolling) = (spec.at("updateStrategy.type"), spec.at("updateStrategy.rollingUpdate"));
    kind.nonempty().one_of(&["RollingUpdate", "OnDelete"]);
    if kind.text() != "OnDelete" {
        let unavailable = share(rolling.at("maxUnavailable")).unwrap_or(1);
        let surge = if spec.since(22) { share(rolling.at("maxSurge")).unwrap_or(0) } else { 0 };
        if (unavailable == 0) == (surge == 0) {
            rolling.refuse("exactly one of maxUnavailable, 1 by default, and maxSurge must be zero");
        }
    }
}

pub fn stateful_set(object: Field) {
    let spec = object.at("spec");
    spec.not_negative(&["replicas"]);
    spec.at("podManagementPolicy").nonempty().one_of(&["OrderedReady", "Parallel"]);
    let (kind, rolling) = (spec.at("updateStrategy.type"), spec.at("updateStrategy.rollingUpdate"));
    kind.nonempty().one_of(&["RollingUpdate", "OnDelete"]);
    rolling.not_negative(&["partition"]);
    if kind.text() == "OnDelete" {
        rolling.forbidden("when the strategy is OnDelete");
    }
    if spec.since(23) {
        spec.not_negative(&["minReadySeconds"]);
    }
    if spec.since(27) {
        spec.not_negative(&["ordinals.start"]);
        for (_, policy) in spec.at("persistentVolumeClaimRetentionPolicy").entries() {
            policy.nonempty().one_of(&["Retain", "Delete"]);
        }
    }
    if spec.since(33) {
        spec.at("serviceName").nonempty().is(Syntax::DnsLabel);
    }
    selects_template(spec);
    // An older server takes any pod and any claim here, and its controller then fails to make them.
    if spec.since(34) {
        stateful_templates(spec);
    } else {
        metadata::labels_and_annotations(spec.at("template.metadata"));
    }
}

pub fn stateful_templates(spec: Field) {
    let claims = spec.at("volumeClaimTemplates");
    let names: Vec<&str> = claims.items().map(|claim| claim.at("metadata.name").text()).collect();
    for claim in claims.items() {
        claim.at("metadata.name").required().is(Syntax::DnsLabel);
        storage::claim(claim);
    }
    pod::stateful_template(spec.at("template"), &names);
}

fn selects_template(spec: Field) {
    let wanted = spec.at("selector").required();
    wanted.refuse_if(wanted.is_set() && selector::is_empty(wanted), "the selector must not be empty");
    selector::compiled(wanted);
    selector::must_select(wanted, spec.at("template.metadata.labels"));
    runs_for_ever(spec.at("template.spec"));
}

fn runs_for_ever(pod: Field) {
    pod.at("restartPolicy").nonempty().one_of(&["Always"]);
    pod.at("activeDeadlineSeconds").forbidden("in pods that are kept running");
}

/// Checks a number of pods, or a percentage of them, and gives its figure.
fn count_or_percent(field: Field) -> Option<i64> {
    field.at_least(0);
    field.is(Syntax::Percent);
    field.int().or_else(|| field.text().strip_suffix('%')?.parse().ok())
}

/// The same, where it cannot be more than all of them.
pub fn share(field: Field) -> Option<i64> {
    let figure = count_or_percent(field);
    field.refuse_if(field.int().is_none() && figure > Some(100), "this cannot be more than 100%");
    figure
}
