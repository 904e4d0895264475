//! What becomes of a removed unit's objects, where that depends on what else the change removes.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::analysis::Applier;
use crate::analysis::environment::Manifests;
use crate::project::Entry;
use crate::project::entry::{Plain, Spec, Unit};
use crate::render::settings::Ending;

/// Corrects the `removed` entries that are not simply deleted with the object that defines them.
pub(super) fn settle(removed: &mut [Entry], now: &[Entry]) {
    let staying: HashSet<_> = now.iter().map(|entry| defining_object(&entry.spec)).collect();
    let mut orphaning = HashMap::default();
    for Entry { spec, .. } in removed.iter().filter(|it| !staying.contains(&defining_object(&it.spec))) {
        if let Some((name, why)) = spec.origin.lineage.last().zip(spec.origin.survival.as_ref()) {
            orphaning.insert((spec.origin.environment.clone(), name.clone()), why.clone());
        }
    }
    for entry in removed {
        let origin = &entry.spec.origin;
        let Some((_, owners @ [_, ..])) = origin.lineage.split_last() else { continue };
        let orphaned =
            owners.iter().find_map(|name| orphaning.get(&(origin.environment.clone(), name.clone())));
        let has_definition = origin.tool.flux.definition.is_some() || origin.tool.argocd.definition.is_some();
        if has_definition && staying.contains(&defining_object(&entry.spec)) {
            // An Application prunes what one of its sources no longer gives, and Flux uninstalls a renamed release.
            let spec = Arc::make_mut(&mut entry.spec);
            spec.origin.survival = None;
            end(spec, Ending::Pruned);
        } else if let Some(why) = orphaned {
            let spec = Arc::make_mut(&mut entry.spec);
            spec.origin.survival = Some(why.clone());
            end(spec, Ending::Orphaned);
        }
    }
}

fn defining_object(spec: &Spec) -> (Option<String>, String, String) {
    (spec.origin.environment.clone(), spec.origin.destination.clone(), spec.origin.name())
}

fn end(spec: &mut Spec, ending: Ending) {
    let tool = &mut spec.origin.tool;
    for definition in [&mut tool.flux.definition, &mut tool.argocd.definition].into_iter().flatten() {
        definition.ending = ending;
    }
    let Unit::Manifests(plain) = &spec.unit else { return };
    let settings = tool.argocd.clone();
    let before = plain.clone();
    let rebuild = move || {
        let manifests = before.manifests()?;
        let applier = match manifests.applier {
            Applier::Application(_) => Applier::Application(settings),
            Applier::Kustomization { prunes, forces, .. } => {
                Applier::Kustomization { prunes, forces, deletes: false }
            }
            ref other => other.clone(),
        };
        let objects = manifests.objects().to_vec();
        Ok(Manifests::new(manifests.name.clone(), applier, manifests.namespace.clone(), objects))
    };
    spec.unit = Unit::Manifests(Arc::new(Plain::later(plain.digest.clone(), plain.may_govern, rebuild)));
}
