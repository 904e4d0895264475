//! `unapplied`: a Secret or a ConfigMap changes that pods read as their environment, and nothing restarts them.
//!
//! A container reads its variables once, when it starts. A mounted file is another matter, since the kubelet updates it.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chartproof_gocompat::{Data, Map, Text};

use super::reference::{Part, Reference};
use super::{Fault, Faults, Scene, pod_needs};
use crate::Result;
use crate::analysis::environment::{Index, Member};
use crate::analysis::{Inventory, RenderedObject};
use crate::report::FindingKind;

/// The words in the annotations of the controllers that restart pods for such a change.
const RELOADER_WORDS: [&str; 3] = ["reloader", "update-on-config-change", "update-on-change"];

pub(super) fn check<'a>(scene: &Scene<'a>, faults: &mut Faults<'a>) -> Result<()> {
    let Some((before, after)) = scene.deployed().zip(scene.comparable().and_then(|run| run.objects())) else {
        return Ok(());
    };
    for (workload, pods) in scene.workloads() {
        let keeps_running =
            matches!(&*workload.key.kind, "Deployment" | "StatefulSet" | "DaemonSet" | "Rollout");
        if !keeps_running || may_restart(scene, workload, before, after) {
            continue;
        }
        for read in pod_needs::variables(workload.namespace(), &pods) {
            let Some(source) =
                scene.environment.own.named(&read.kind, read.namespace.as_ref(), &read.name).pop()
            else {
                continue;
            };
            let old = before.named(&read.kind, read.namespace.as_ref(), &read.name).pop();
            let Some((old, new)) = old.zip(after.get(&source.key)) else { continue };
            let Some(key) = changed_key(&read, &old, new) else { continue };
            if names_reloader(&source.data) {
                continue;
            }
            let message =
                format!("its pods keep their old environment: {read} changes, and nothing restarts them");
            let fault = Fault::new(FindingKind::Unapplied, workload, message)
                .at(workload, &read.path, "it is read once, when a container starts")
                .at_name(source, format!("its key {key} changes"))
                .advice("put a checksum of it into the pod template's annotations, or run `kubectl rollout restart`");
            faults.add(fault);
        }
    }
    Ok(())
}

fn may_restart(scene: &Scene<'_>, workload: Member<'_>, before: &Index, after: &Inventory) -> bool {
    if names_reloader(&workload.data) || workload.pods().is_some_and(|pods| names_reloader(pods.root.data)) {
        return true;
    }
    if !scene.is_own(workload) {
        return scene.environment.neighbours.is_some_and(|others| others.units.has_changed(workload.unit));
    }
    let template = |objects: &Inventory| Some(objects.get(&workload.key)?.pods()?.root.data.clone());
    let old = before.runs().iter().find_map(|run| template(run.objects()?));
    old.is_none() || old != template(after)
}

fn names_reloader(object: &Data) -> bool {
    let annotations = object.at(&["metadata", "annotations"]).and_then(Data::as_map);
    let mut entries = annotations.into_iter().flat_map(Map::iter);
    entries.any(|(name, value)| {
        RELOADER_WORDS.iter().any(|word| name.contains(word)) && value.as_str() != Some("false")
    })
}

/// The first key that `read` takes and whose value differs.
fn changed_key(read: &Reference, old: &RenderedObject, new: &RenderedObject) -> Option<Text> {
    // What an operator makes of a custom resource cannot be seen from here.
    if old.data == new.data || !read.kind.is_of(&old.key) || !read.kind.is_of(&new.key) {
        return None;
    }
    let old = contents(old);
    let new = contents(new);
    let differs = |key: &&Text| old.get(*key) != new.get(*key);
    match &read.part {
        Some((Part::Key(key), _)) => Some(key).filter(differs).cloned(),
        _ => old.keys().chain(new.keys()).find(differs).cloned(),
    }
}

/// The values by their keys, those of a Secret as the server stores them.
fn contents(object: &RenderedObject) -> BTreeMap<Text, Text> {
    let entries = |table| object.data.get(table).and_then(Data::as_map).into_iter().flat_map(Map::iter);
    let text = |value: &Data| value.scalar_text().unwrap_or_default();
    let stored = entries("data").map(|(key, value)| (key.clone(), text(value)));
    let written =
        entries("stringData").map(|(key, value)| (key.clone(), BASE64_STANDARD.encode(&*text(value)).into()));
    stored.chain(written).collect()
}
