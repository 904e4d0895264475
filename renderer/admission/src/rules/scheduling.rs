//! PriorityClasses, RuntimeClasses and Leases.

use super::metadata;
use super::pod::{placement, resources};
use crate::field::Field;
use crate::syntax::Syntax;

const SYSTEM_CLASSES: [(&str, i64); 2] =
    [("system-cluster-critical", 2_000_000_000), ("system-node-critical", 2_000_001_000)];

pub fn priority_class(object: Field) {
    let (name, value) = (object.at("metadata.name"), object.at("value"));
    match SYSTEM_CLASSES.iter().find(|(known, _)| *known == name.text()) {
        Some(&(_, fixed)) => value.required().within(fixed, fixed),
        None if name.text().starts_with("system-") => {
            name.refuse("names that start with system- are reserved")
        }
        None => value.within(i32::MIN.into(), 1_000_000_000),
    }
    if object.since(19) {
        object.at("preemptionPolicy").one_of(&["PreemptLowerPriority", "Never"]);
    }
}

pub fn runtime_class(object: Field) {
    object.at("handler").required().is(Syntax::DnsLabel);
    for (name, entry) in object.at("overhead.podFixed").entries() {
        resources::container_resource(name, entry);
        resources::amount(name, entry);
    }
    metadata::labels(object.at("scheduling.nodeSelector"));
    object.at("scheduling.tolerations").items().for_each(placement::toleration);
}

pub fn lease(object: Field) {
    object.at("spec.leaseDurationSeconds").at_least(1);
    object.at("spec.leaseTransitions").at_least(0);
}
