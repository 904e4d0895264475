//! Claims, volumes, and the classes and drivers behind them.

use super::pod::{resources, volumes};
use super::selector;
use crate::field::Field;
use crate::syntax::Syntax;

/// The fields of a PersistentVolume's `spec` that are not a source.
pub const NOT_SOURCES: [&str; 9] = [
    "accessModes",
    "capacity",
    "claimRef",
    "mountOptions",
    "nodeAffinity",
    "persistentVolumeReclaimPolicy",
    "storageClassName",
    "volumeAttributesClassName",
    "volumeMode",
];

/// A claim, or the template of one.
pub fn claim(object: Field) {
    let spec = object.at("spec");
    access(spec);
    size(spec.at("resources.requests.storage"));
    selector::check(spec.at("selector"));
    // The server drops a `dataSource` that it does not know, but not a `dataSourceRef`.
    if matches!(spec.at("dataSource.kind").text(), "PersistentVolumeClaim" | "VolumeSnapshot") {
        spec.at("dataSource.name").required();
    }
    let source = spec.at("dataSourceRef");
    if spec.since(24) && source.is_set() {
        source.require(&["kind", "name"]);
        source.at("apiGroup").nonempty().is(Syntax::Subdomain);
        if source.at("apiGroup").is_empty() {
            source.at("kind").nonempty().one_of(&["PersistentVolumeClaim"]);
        }
    }
}

/// What a claim and a volume have in common.
fn access(spec: Field) {
    let all = ["ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod"];
    let modes = spec.at("accessModes").required();
    modes.items().for_each(|mode| mode.one_of(if spec.since(27) { &all } else { &all[..3] }));
    let is_mixed = modes.lists(all[3]) && all[..3].iter().any(|mode| modes.lists(mode));
    modes.refuse_if(is_mixed, "ReadWriteOncePod cannot stand beside another mode");
    spec.at("storageClassName").nonempty().is(Syntax::Subdomain);
    spec.at("volumeMode").one_of(&["Filesystem", "Block"]);
    if spec.since(34) {
        spec.at("volumeAttributesClassName").nonempty().is(Syntax::Subdomain);
    }
}

fn size(size: Field) {
    size.required();
    size.refuse_if(
        resources::thousandths(size).is_some_and(|size| size <= 0),
        "the size must be more than zero",
    );
}

pub fn volume(object: Field) {
    let spec = object.at("spec");
    access(spec);
    size(spec.at("capacity.storage"));
    for (_, other) in spec.at("capacity").entries().filter(|(name, _)| *name != "storage") {
        other.refuse("a volume's only capacity is storage");
    }
    spec.at("persistentVolumeReclaimPolicy").nonempty().one_of(&["Retain", "Delete", "Recycle"]);
    let sources: Vec<&str> =
        spec.entries().map(|(key, _)| key).filter(|key| !NOT_SOURCES.contains(key)).collect();
    spec.refuse_if(sources.is_empty(), "a volume needs a source, such as csi, nfs or hostPath");
    spec.at_most_one_of(&sources);
    sources.iter().for_each(|kind| volumes::source(kind, spec.key(kind)));
    spec.at("csi").if_set(|csi| {
        csi.at("volumeHandle").required();
        for key in ["controllerPublishSecretRef", "controllerExpandSecretRef", "nodePublishSecretRef"] {
            csi.at(key).if_set(|secret| secret.require(&["name", "namespace"]));
        }
    });
    if spec.has("local") || spec.has("nodeAffinity") {
        spec.at("nodeAffinity.required").required().if_set(selector::nodes);
    }
}

pub fn class(object: Field) {
    let provisioner = object.at("provisioner").required();
    provisioner.if_set(|it| it.check_text(&it.text().to_lowercase(), Syntax::QualifiedName));
    object.at("reclaimPolicy").nonempty().one_of(&["Delete", "Retain"]);
    object.at("volumeBindingMode").one_of(&["Immediate", "WaitForFirstConsumer"]);
    parameters(object.at("parameters"));
    for term in object.at("allowedTopologies").items() {
        term.at("matchLabelExpressions").unique("key");
        for expression in term.at("matchLabelExpressions").items() {
            expression.at("key").required().is(Syntax::QualifiedName);
            crate::field::distinct(expression.at("values").required().items());
        }
    }
}

pub fn attributes_class(object: Field) {
    object.require(&["driverName", "parameters"]);
    parameters(object.at("parameters"));
}

fn parameters(parameters: Field) {
    parameters.at_most(512);
    parameters.refuse_if(parameters.has(""), "a parameter needs a name");
}

pub fn driver(object: Field) {
    let spec = object.at("spec");
    spec.at("volumeLifecycleModes").items().for_each(|mode| mode.one_of(&["Persistent", "Ephemeral"]));
    if spec.since(20) {
        spec.at("fsGroupPolicy").one_of(&["ReadWriteOnceWithFSType", "File", "None"]);
    }
    if spec.since(21) {
        spec.at("tokenRequests").unique_by("audience", |request| Some(request.at("audience").text()));
        spec.at("tokenRequests").items().for_each(|it| it.at("expirationSeconds").within(600, 1 << 32));
    }
}

pub fn driver_name(name: Field) {
    name.at_most(63);
    name.if_set(|name| name.check_text(&name.text().to_lowercase(), Syntax::Subdomain));
}
