//! Changes to a Service. What the server allocated stays when the new object does not name it.

use super::Change;
use crate::field::Field;

pub fn service(change: Change) {
    let spec = change.at("spec");
    let kinds = [spec.old, spec.new].map(|it| it.at("type").text_or("ClusterIP"));
    if kinds.contains(&"ExternalName") {
        return;
    }
    let (old, written) = (spec.old.at("clusterIP").nonempty(), spec.new.at("clusterIP"));
    let new = written.nonempty();
    if !new.since(22) && !new.is_set() && (written.is_set() || old.is_set() && !change.is_live) {
        new.refuse("before Kubernetes 1.22, an existing Service's clusterIP cannot be emptied");
    }
    // An address that the server chose is not known here, so a new one may be that very address.
    if new.is_set() && old.data != new.data && (old.is_set() || new.text() == "None") {
        new.refuse(
            "the clusterIP of an existing Service cannot change, nor can it become headless or cease to be",
        );
    }
    if old.text() == "None" && !new.is_set() && kinds[1] != "ClusterIP" {
        spec.new.at("type").refuse("a headless Service stays headless, which this type cannot be");
    }
    let family = |spec: Field<'_>| spec.at("ipFamilies").item(0).data.clone();
    let is_other_family =
        !family(spec.old).is_null() && !family(spec.new).is_null() && family(spec.old) != family(spec.new);
    if is_other_family && old.text() != "None" {
        spec.new.at("ipFamilies").item(0).refuse("the first family of an existing Service cannot change");
    }
    if kinds != ["LoadBalancer"; 2] {
        return;
    }
    // A webhook often sets the class.
    if spec.new.since(22) && (spec.new.has("loadBalancerClass") || !change.is_live) {
        change.fixed("spec.loadBalancerClass");
    }
    if spec.old.at("healthCheckNodePort").nonzero().is_set()
        && spec.new.at("healthCheckNodePort").nonzero().is_set()
    {
        change.fixed("spec.healthCheckNodePort");
    }
}
