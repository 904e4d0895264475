//! PodDisruptionBudgets and PodSecurityPolicies.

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
    spec.at("seLinux.rule").required().one_of(&["MustRunAs", "RunAsAny"]);
    spec.at("runAsUser.rule").required().one_of(&["MustRunAs", "MustRunAsNonRoot", "RunAsAny"]);
    for key in ["fsGroup", "supplementalGroups", "runAsGroup"] {
        if key != "runAsGroup" || spec.has(key) {
            spec.at(key).at("rule").required().one_of(&["MustRunAs", "MayRunAs", "RunAsAny"]);
        }
    }
    let ids = ["runAsUser.ranges", "runAsGroup.ranges", "fsGroup.ranges", "supplementalGroups.ranges"];
    for (key, most) in ids.map(|key| (key, i64::MAX)).into_iter().chain([("hostPorts", 65535)]) {
        for range in spec.at(key).items() {
            range.at("min").within(0, range.at("max").int().unwrap_or(0));
            range.at("max").within(0, most);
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
