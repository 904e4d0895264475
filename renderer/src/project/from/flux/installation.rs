//! Flux's own version and feature gates, where the repository installs Flux itself.

use chartproof_gocompat::json;

use super::HELM_GROUP;
use crate::Helm;
use crate::project::from::objects::{Fields, Object};

/// What the repository does not say is taken to be as in the newest Flux.
#[derive(Default)]
pub(super) struct Installation {
    /// The 6 of 2.6.4.
    pub minor: Option<u32>,
    /// The objects that may set a controller's `--feature-gates`, as text.
    settings: String,
}

impl Installation {
    /// Takes in what `object` says, if it is a part of what `flux bootstrap` or the Flux Operator installs.
    pub fn learn(&mut self, object: &Object) {
        let is_controller = object.is("apps", "Deployment")
            && matches!(&*object.name(), "kustomize-controller" | "helm-controller");
        let version = if !object.destination.is_empty() {
            return;
        } else if is_controller {
            object.mark("app.kubernetes.io/version").unwrap_or_default().to_owned()
        } else if object.is("fluxcd.controlplane.io", "FluxInstance") {
            object.text("spec.distribution.version")
        } else if object.is(HELM_GROUP, "HelmRelease") && object.has("spec.values.instance.distribution") {
            object.text("spec.values.instance.distribution.version")
        } else {
            return;
        };
        // A range such as `2.x` follows the newest.
        let minor =
            version.trim_start_matches(['v', '~']).strip_prefix("2.").and_then(|it| it.split('.').next());
        self.minor = minor.and_then(|it| it.parse().ok()).or(self.minor);
        self.settings += &json::write(object.field("spec"));
    }

    fn is_at_least(&self, minor: u32) -> bool {
        self.minor.is_none_or(|own| own >= minor)
    }

    fn gate(&self, name: &str) -> Option<bool> {
        let (_, after) = self.settings.rsplit_once(&format!("{name}="))?;
        Some(after.starts_with("true"))
    }

    /// The Helm that it is built with, if that is not the newest Flux's.
    pub fn helm(&self) -> Option<Helm> {
        match self.minor? {
            ..=6 => Some(Helm::V3_18),
            7 => Some(Helm::V3),
            8 => Some(Helm::V4),
            _ => None,
        }
    }

    /// Whether a release that says nothing is applied client-side, with its hooks left out of post-rendering.
    pub fn has_helm_3_defaults(&self) -> bool {
        !self.is_at_least(8) || self.gate("UseHelm3Defaults") == Some(true)
    }

    pub fn refuses_unset_variables(&self) -> bool {
        self.gate("StrictPostBuildSubstitutions").unwrap_or(self.is_at_least(9))
    }

    pub fn tracks_chart_digests(&self) -> bool {
        self.gate("DisableChartDigestTracking") != Some(true)
    }
}
