//! Where a pod may run: selectors, affinities, tolerations and spreading.

use crate::field::Field;
use crate::rules::{metadata, selector};
use crate::syntax::Syntax;

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

pub fn check(spec: Field) {
    metadata::labels(spec.at("nodeSelector"));
    spec.at("affinity").if_set(affinity);
    spec.at("tolerations").items().for_each(toleration);
    if spec.since(19) {
        spec.at("preemptionPolicy").one_of(&["PreemptLowerPriority", "Never"]);
    }
    if spec.since(18) {
        let constraints = spec.at("topologySpreadConstraints");
        constraints.items().for_each(spread);
        constraints.unique_by("topologyKey and whenUnsatisfiable", |it| {
            Some((it.at("topologyKey").text(), it.at("whenUnsatisfiable").text()))
        });
    }
    if spec.since(27) {
        spec.at("schedulingGates").unique("name");
        spec.at("schedulingGates")
            .items()
            .for_each(|gate| gate.at("name").required().is(Syntax::QualifiedName));
    }
}

fn affinity(affinity: Field) {
    let nodes = affinity.at("nodeAffinity");
    nodes.at(REQUIRED).if_set(selector::nodes);
    for preferred in nodes.at(PREFERRED).items() {
        preferred.at("weight").required().within(1, 100);
        selector::node_term(preferred.at("preference"));
    }
    for pods in ["podAffinity", "podAntiAffinity"].map(|key| affinity.at(key)) {
        pods.at(REQUIRED).items().for_each(pod_term);
        for preferred in pods.at(PREFERRED).items() {
            preferred.at("weight").required().within(1, 100);
            pod_term(preferred.at("podAffinityTerm"));
        }
    }
}

fn pod_term(term: Field) {
    selector::check(term.at("labelSelector"));
    if term.since(22) {
        selector::check(term.at("namespaceSelector"));
    }
    term.at("namespaces").each_is(Syntax::DnsLabel);
    term.at("topologyKey").required().is(Syntax::QualifiedName);
    if term.since(31) {
        label_keys(term, "matchLabelKeys");
        label_keys(term, "mismatchLabelKeys");
    }
}

fn label_keys(owner: Field, key: &'static str) {
    owner.at(key).each_is(Syntax::QualifiedName);
    if !owner.has("labelSelector") {
        owner.at(key).forbidden("without a labelSelector");
    }
}

pub fn toleration(toleration: Field) {
    let (key, operator, effect) = (toleration.at("key"), toleration.at("operator"), toleration.at("effect"));
    key.nonempty().is(Syntax::QualifiedName);
    effect.nonempty().one_of(&["NoSchedule", "PreferNoSchedule", "NoExecute"]);
    match operator.text_or("Equal") {
        "Exists" => toleration.at("value").nonempty().forbidden("when the operator is Exists"),
        "Equal" if key.is_empty() => operator.refuse("without a key, the operator must be Exists"),
        "Equal" => toleration.at("value").is(Syntax::LabelValue),
        "Gt" | "Lt" if toleration.since(35) => {}
        _ => operator.one_of(&["Equal", "Exists"]),
    }
    if effect.text() != "NoExecute" {
        toleration.at("tolerationSeconds").forbidden("unless the effect is NoExecute");
    }
}

fn spread(constraint: Field) {
    let otherwise = constraint.at("whenUnsatisfiable");
    constraint.at("maxSkew").required().at_least(1);
    constraint.at("topologyKey").required();
    otherwise.required().one_of(&["DoNotSchedule", "ScheduleAnyway"]);
    if constraint.since(27) {
        constraint.at("minDomains").at_least(1);
        if otherwise.text() != "DoNotSchedule" {
            constraint.at("minDomains").forbidden("unless whenUnsatisfiable is DoNotSchedule");
        }
        label_keys(constraint, "matchLabelKeys");
        selector::check(constraint.at("labelSelector"));
    }
    if constraint.since(26) {
        constraint.at("nodeAffinityPolicy").one_of(&["Honor", "Ignore"]);
        constraint.at("nodeTaintsPolicy").one_of(&["Honor", "Ignore"]);
    }
}
