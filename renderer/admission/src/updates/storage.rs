//! Changes to claims, volumes and drivers.

use super::Change;
use crate::quantity::Quantity;
use crate::rules::NOT_SOURCES;

/// Whether a claim may grow depends on its class, and on its being bound, so that is not judged.
pub fn claim(change: Change) {
    let spec = change.at("spec");
    spec.refuse_any(
        "an existing claim can only grow, and nothing else in its spec can change",
        &|owner, key| match key {
            "requests" | "volumeAttributesClassName" => true,
            // The cluster fills these in, perhaps with the very value that the new claim names.
            "volumeName" | "storageClassName" => !owner.old.has(key) || owner.is_live && !owner.new.has(key),
            // Each of the two is filled in from the other.
            "dataSource" | "dataSourceRef" => owner.is_live && !owner.new.has(key),
            _ => false,
        },
    );
    let size = spec.at("resources.requests.storage");
    let (old, new) = (Quantity::of(size.old.data), Quantity::of(size.new.data));
    // A request to grow can be taken back while the volume is still smaller than the new one.
    let capacity = Quantity::of(change.old.at("status.capacity.storage").data);
    let is_taken_back = size.new.since(32) && capacity.is_some() && new > capacity;
    size.new.refuse_if(new.is_some() && new < old && !is_taken_back, "an existing claim cannot shrink");
}

pub fn volume(change: Change) {
    let spec = change.at("spec");
    let message = "the source of an existing PersistentVolume cannot change";
    spec.refuse_any(message, &|owner, key| {
        NOT_SOURCES.contains(&key) && owner.new.has("accessModes")
            || key == "controllerExpandSecretRef" && !owner.old.has(key)
    });
    // From 1.35 on a feature gate decides.
    if spec.old.has("nodeAffinity")
        && !spec.new.since(35)
        && (spec.new.has("nodeAffinity") || !change.is_live)
    {
        change.fixed("spec.nodeAffinity");
    }
}

pub fn driver(change: Change) {
    let modes = change.at("spec.volumeLifecycleModes");
    let is_default = |modes: crate::field::Field| modes.items().all(|mode| mode.text() == "Persistent");
    if !is_default(modes.old) || !is_default(modes.new) {
        change.fixed("spec.volumeLifecycleModes");
    }
}
