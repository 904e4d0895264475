//! PodDisruptionBudgets and PodSecurityPolicies.

use super::pod::volumes;
use super::{selector, workloads};
use crate::field::Field;

pub fn disruption_budget(object: Field) {
    let spec = object.at("spec");
    spec.at_most_one_of(&["minAvailable", "maxUnavailable"]);
    workloads::share(spec.at("minAvailable"));
    workloads::share(spec.at("maxUnavailable"));
    selector::check(spec.at("selector"));
    if spec.since(27) {
        spec.at("unhealthyPodEvictionPolicy").one_of(&["IfHealthyBudget", "AlwaysAllow"]);
    }
}

pub fn security_policy(object: Field) {
    let spec = object.at("spec");
    for kind in spec.at("volumes").items() {
        kind.refuse_if(kind.text() != "*" && !volumes::is_source(kind.text()), "this is no kind of volume");
    }
    spec.at("seLinux.rule").required().one_of(&["MustRunAs", "RunAsAny"]);
    spec.at("runAsUser.rule").required().one_of(&["MustRunAs", "MustRunAsNonRoot", "RunAsAny"]);
    for key in ["fsGroup", "supplementalGroups", "runAsGroup"] {
        if key != "runAsGroup" || spec.has(key) {
            spec.at(key).at("rule").required().one_of(&["MustRunAs", "MayRunAs", "RunAsAny"]);
        }
    }
    for key in ["runAsUser.ranges", "runAsGroup.ranges", "fsGroup.ranges", "supplementalGroups.ranges"] {
        for range in spec.at(key).items() {
            range.at("min").within(0, range.at("max").int().unwrap_or(0));
            range.at("max").at_least(0);
        }
    }
    for key in ["defaultAddCapabilities", "allowedCapabilities"] {
        for capability in spec.at(key).items() {
            let is_dropped = spec.at("requiredDropCapabilities").lists(capability.text());
            capability.refuse_if(is_dropped, "this capability is also in requiredDropCapabilities");
        }
    }
    spec.at("allowedHostPaths").items().for_each(|path| path.require(&["pathPrefix"]));
    if spec.at("allowPrivilegeEscalation").data.as_bool() == Some(false) {
        let default = spec.at("defaultAllowPrivilegeEscalation");
        default.refuse_if(default.is_true(), "this cannot be true when allowPrivilegeEscalation is false");
    }
}
