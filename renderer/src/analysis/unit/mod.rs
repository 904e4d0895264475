//! What one tool applies and prunes as a whole, and how it does so.

mod life_cycle;

use std::sync::Arc;

use chartproof_admission::Apply;
use chartproof_gocompat::Data;

pub(crate) use self::life_cycle::Removal;
use super::RenderedObject;
use crate::Mode;
use crate::base::mode::{Behaviour, Hooks};
use crate::cluster::Session;
use crate::manifest::{Fate, Role};
use crate::render::Plan;
use crate::render::settings::ArgoCdSettings;

/// A Helm release, or the manifests of one Kustomization, Application or file.
#[derive(Clone)]
pub(crate) enum Unit {
    Release(Box<Plan>),
    Manifests(Applier),
    /// A release whose chart or values Helm refuses before it renders anything.
    Unplanned,
}

/// What applies a set of manifests.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Applier {
    /// Nothing says: a file, a golden, or live objects. Helm 4 is taken to apply them.
    #[default]
    Unknown,
    /// Flux's `Kustomization`, with its `spec.prune` and `spec.force`, and whether its objects go when it does.
    Kustomization { prunes: bool, forces: bool, deletes: bool },
    /// Argo CD's `Application`.
    Application(ArgoCdSettings),
    /// Pulumi, for the objects of a `Chart`.
    Pulumi,
}

impl Unit {
    /// How a release is rendered.
    pub fn plan(&self) -> Option<&Plan> {
        match self {
            Unit::Release(plan) => Some(plan),
            Unit::Manifests(_) | Unit::Unplanned => None,
        }
    }

    /// Whether its objects were written down, so that they cannot be rendered again in another way.
    pub fn is_manifests(&self) -> bool {
        matches!(self, Unit::Manifests(_))
    }

    /// The row of a release's mode, or of the mode that printed its objects.
    pub fn behaviour(&self) -> Option<&'static Behaviour> {
        match self {
            Unit::Manifests(Applier::Pulumi) => Some(Mode::Chart.behaviour()),
            _ => Some(self.plan()?.mode.behaviour()),
        }
    }

    /// The cluster that a release was rendered for.
    pub fn session(&self) -> Option<&Arc<Session>> {
        self.plan()?.inputs.session.as_ref()
    }

    /// The tool, as a sentence names it, if it is known.
    pub fn tool(&self) -> Option<&'static str> {
        match self {
            Unit::Release(plan) => Some(plan.mode.behaviour().tool),
            Unit::Manifests(Applier::Kustomization { .. }) => Some(Mode::Flux.behaviour().tool),
            Unit::Manifests(Applier::Application(_)) => Some(Mode::ArgoCd.behaviour().tool),
            Unit::Manifests(Applier::Pulumi) => Some("Pulumi"),
            Unit::Manifests(Applier::Unknown) | Unit::Unplanned => None,
        }
    }

    /// Whether Helm itself installs it and keeps a record of it.
    pub fn is_helm_release(&self) -> bool {
        match self {
            Unit::Release(plan) => plan.is_helm_release(),
            Unit::Manifests(applier) => *applier == Applier::Unknown,
            Unit::Unplanned => true,
        }
    }

    /// What its tool does with hooks.
    pub fn hooks(&self) -> Hooks {
        match self {
            Unit::Release(plan) => plan.mode.behaviour().hooks,
            Unit::Manifests(Applier::Kustomization { .. } | Applier::Pulumi) => Hooks::PlainObjects,
            Unit::Manifests(Applier::Application(_)) => Hooks::SyncPhases,
            Unit::Manifests(Applier::Unknown) | Unit::Unplanned => Hooks::Printed,
        }
    }

    /// Whether deploying it sends `object` to the server.
    pub fn sends(&self, object: &RenderedObject) -> bool {
        match (object.role, object.fate) {
            _ if self.is_manifests() => true,
            (_, Fate::Dropped) => false,
            (Role::Hook(events), Fate::Hook) => !events.is_only_test(),
            _ => true,
        }
    }

    /// Whether installing or upgrading it creates `object`, if only for a while.
    pub fn creates(&self, object: &RenderedObject) -> bool {
        self.sends(object) && (!object.is_only_test() || self.hooks() == Hooks::PlainObjects)
    }

    /// How its tool sends objects to the server.
    pub fn apply(&self) -> Apply {
        match self {
            _ if let Some(settings) = self.argo_cd() => settings.apply(),
            Unit::Release(plan) => plan.apply(),
            Unit::Manifests(_) | Unit::Unplanned => Apply::ServerSide,
        }
    }

    /// How its tool sends `object`, where the object's own annotations say so.
    pub fn apply_chosen_by(&self, object: &Data) -> Option<Apply> {
        self.argo_cd()?.apply_chosen_by(object)
    }

    /// The settings of the `Application`, if Argo CD applies it.
    pub fn argo_cd(&self) -> Option<&ArgoCdSettings> {
        match self {
            Unit::Release(plan) => {
                // Argo CD also applies the charts that a kustomization of its own inflates.
                let settings = &plan.inputs.release.tool.argocd;
                let is_inflated = plan.mode == Mode::Kustomize && settings.definition.is_some();
                (plan.mode == Mode::ArgoCd || is_inflated).then_some(settings)
            }
            Unit::Manifests(Applier::Application(settings)) => Some(settings),
            _ => None,
        }
    }
}
