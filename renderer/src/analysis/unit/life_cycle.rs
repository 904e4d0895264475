//! What each tool deletes, what it spares, and when it starts afresh instead of upgrading.

use chartproof_admission::Apply;
use chartproof_gocompat::Data;

use super::{Applier, Unit};
use crate::Mode;
use crate::analysis::RenderedObject;
use crate::base::mode::{Immutable, Keeps};
use crate::cluster::is_kubernetes_group;
use crate::manifest::{has_sync_option, sync_options};
use crate::render::settings::{ArgoCdSettings, Definition, Deploy, Ending};
use crate::server::defined_scope;

/// Why a tool would delete an object. Argo CD and Flux have other rules for each.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Removal {
    /// The unit goes on without it.
    Prune,
    /// The whole unit goes.
    Deletion,
}

/// A change that makes the tool delete a unit and create it anew.
pub(crate) struct Replacement {
    /// Such as `the chart gets another name, so Flux uninstalls the release and installs it anew`.
    pub reason: String,
    pub advice: &'static str,
}

impl Unit {
    /// Whether its tool deletes `new` and creates it again when a field of `existing` changes that cannot.
    pub fn replaces(&self, existing: &Data, new: &RenderedObject) -> bool {
        if let Some(settings) = self.argo_cd() {
            // A server-side apply cannot be forced in this way.
            let apply = settings.apply_chosen_by(&new.data).unwrap_or(settings.apply());
            let is_forced =
                has_sync_option(&new.data, "Force=true") || has_sync_option(existing, "Force=true");
            return is_forced && apply != Apply::ServerSide;
        }
        if let Unit::Manifests(Applier::Kustomization { forces, .. }) = self {
            return *forces || has_flux_setting(&new.data, "force", "enabled");
        }
        self.behaviour().is_some_and(|it| it.immutable == Immutable::Replaces)
            && is_kubernetes_group(new.api_version())
    }

    /// Whether its tool leaves `object` in the cluster once the unit no longer has it.
    pub fn keeps(&self, object: &Data) -> bool {
        self.spares(object, Removal::Prune)
    }

    /// How its objects go when it is taken out of the repository.
    pub fn removal(&self) -> Removal {
        let is_pruned = self.definition().is_some_and(|it| it.ending == Ending::Pruned);
        if is_pruned { Removal::Prune } else { Removal::Deletion }
    }

    pub fn spares(&self, object: &Data, removal: Removal) -> bool {
        if removal == Removal::Deletion && self.definition().is_some_and(|it| it.ending == Ending::Orphaned) {
            return true;
        }
        if let Some(settings) = self.argo_cd() {
            return argo_cd_spares(settings, object, removal);
        }
        if let Unit::Manifests(Applier::Kustomization { prunes, deletes, .. }) = self {
            let collects = if removal == Removal::Prune { prunes } else { deletes };
            return !collects
                || has_flux_setting(object, "prune", "disabled")
                || has_flux_setting(object, "reconcile", "disabled");
        }
        // Helm's uninstall deletes only the objects that have no policy at all, whatever a policy says.
        if removal == Removal::Deletion && self.plan().is_some_and(|plan| plan.is_helm_release()) {
            return object.at(&["metadata", "annotations", "helm.sh/resource-policy"]).is_some();
        }
        self.behaviour().is_none_or(|it| it.keeps == Keeps::ByResourcePolicy) && has_keep_policy(object)
    }

    /// What makes its tool spare an object, if anything does. The tools read it from the live object.
    pub fn mark_that_spares(&self, removal: Removal) -> Option<&'static str> {
        match (self, removal) {
            (_, Removal::Prune) if self.argo_cd().is_some() => {
                Some("argocd.argoproj.io/sync-options: Prune=false")
            }
            (_, Removal::Deletion) if self.argo_cd().is_some() => {
                Some("argocd.argoproj.io/sync-options: Delete=false")
            }
            (Unit::Manifests(Applier::Kustomization { .. }), _) => {
                Some("kustomize.toolkit.fluxcd.io/prune: disabled")
            }
            _ if self.behaviour().is_some_and(|it| it.keeps == Keeps::Nothing) => None,
            _ => Some("helm.sh/resource-policy: keep"),
        }
    }

    /// Why the tool does not upgrade this unit to `new`, if it does not.
    pub fn replacement_by(&self, new: &Unit) -> Option<Replacement> {
        if new.deploy() != Deploy::Upgrade {
            return Some(Replacement {
                reason: "the plan replaces the release, which uninstalls it".into(),
                advice: "keep the release's name and namespace, or first annotate the object \
                    `helm.sh/resource-policy: keep`",
            });
        }
        self.under_another_definition(new).or_else(|| self.reinstallation_as(new))
    }

    /// How a plan deploys it.
    pub fn deploy(&self) -> Deploy {
        self.plan().map_or(Deploy::Upgrade, |plan| plan.inputs.release.tool.deploy)
    }

    fn under_another_definition(&self, new: &Unit) -> Option<Replacement> {
        let old = self.definition().filter(|it| it.ending != Ending::Orphaned)?;
        let new = new.definition()?;
        let name = &old.name;
        let cause = if *name != new.name {
            format!("{name} gives way to {}", new.name)
        } else if old.is_pruned && old.owner != new.owner {
            format!("{name} leaves {}, which may prune it first", old.owner)
        } else {
            return None;
        };
        Some(match self.argo_cd() {
            Some(_) => Replacement {
                reason: format!("{cause}, and Argo CD deletes an Application with its objects"),
                advice: "in a change of its own, first take the Application's finalizer off, or give its set \
                    preserveResourcesOnDeletion",
            },
            None => Replacement {
                reason: format!("{cause}, and Flux uninstalls the release of a HelmRelease that is deleted"),
                advice: "in a change of its own, first suspend the HelmRelease, or turn pruning off for it",
            },
        })
    }

    fn reinstallation_as(&self, new: &Unit) -> Option<Replacement> {
        let old = &self.plan().filter(|plan| plan.mode == Mode::Flux)?.inputs.release;
        let new = &new.plan().filter(|plan| plan.mode == Mode::Flux)?.inputs.release;
        let (cause, advice) = if old.storage_namespace(Mode::Flux) != new.storage_namespace(Mode::Flux) {
            ("its storage namespace changes", "keep the old storageNamespace")
        } else if old.chart.name() != new.chart.name() && !new.tool.flux.upgrades_to_other_charts {
            ("its chart gets another name", "set upgrade.chartNameChangeStrategy to InPlaceUpdate")
        } else {
            return None;
        };
        Some(Replacement {
            reason: format!("{cause}, so Flux uninstalls the release and installs it anew"),
            advice,
        })
    }

    fn definition(&self) -> Option<&Definition> {
        match self.argo_cd() {
            Some(settings) => settings.definition.as_ref(),
            None => self.plan()?.inputs.release.tool.flux.definition.as_ref(),
        }
    }
}

fn argo_cd_spares(settings: &ArgoCdSettings, object: &Data, removal: Removal) -> bool {
    // The object's own option outranks the Application's.
    let is_off = |option: &str, by_default: bool| {
        let mut options = sync_options(object).unwrap_or_default().split(',');
        options.find_map(|it| it.trim().strip_prefix(option)).map_or(by_default, |value| value == "false")
    };
    match removal {
        Removal::Prune => is_off("Prune=", settings.never_prunes),
        Removal::Deletion => {
            is_off("Delete=", settings.never_deletes)
                || has_keep_policy(object)
                || defined_scope(object).is_some()
        }
    }
}

fn has_keep_policy(object: &Data) -> bool {
    object.at(&["metadata", "annotations", "helm.sh/resource-policy"]).and_then(Data::as_str) == Some("keep")
}

/// Flux takes its settings for one object from a label or from an annotation.
fn has_flux_setting(object: &Data, name: &str, value: &str) -> bool {
    let key = format!("kustomize.toolkit.fluxcd.io/{name}");
    let given = |table| object.at(&["metadata", table, &key])?.as_str();
    ["labels", "annotations"].into_iter().filter_map(given).any(|it| it.eq_ignore_ascii_case(value))
}
