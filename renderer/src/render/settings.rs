//! What a tool's own object, such as a `HelmRelease` or an `Application`, says beyond chart and values.

use std::collections::BTreeMap;

use chartproof_admission::Apply;
use chartproof_gocompat::Data;

use crate::manifest::{has_sync_option, sync_options};
use crate::report::{FieldPath, Ignore, Resource};

/// The defaults are those of an object that says nothing. Each mode reads only its own tool's part.
///
/// What Helm has a flag for is a setting of [`Release`](crate::Release) itself: Argo CD's `skipCrds`, `skipTests`,
/// `skipSchemaValidation`, `kubeVersion` and `apiVersions`, and Flux's `disableSchemaValidation`.
/// Flux's `postRenderers` are the release's post-renderer.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct ToolSettings {
    pub flux: FluxSettings,
    pub argocd: ArgoCdSettings,
    /// Whether `helmCharts` gives values in place of the chart's `values.yaml`, which kustomize passes otherwise.
    pub kustomize_skips_defaults: bool,
    pub deploy: Deploy,
}

/// How a plan of Terraform or Pulumi gets from the release that there is to the new one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Deploy {
    #[default]
    Upgrade,
    /// It uninstalls the old one, if there is any, and then installs.
    Install,
    /// It installs, and then uninstalls the old one.
    InstallFirst,
}

/// The `HelmRelease` or `Application` itself, which can be deleted, renamed and moved.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Definition {
    /// Such as `Application/argocd/shop`.
    pub name: String,
    /// What applies or generates it.
    pub owner: String,
    /// Whether that deletes it as soon as it no longer has it.
    pub is_pruned: bool,
    pub ending: Ending,
}

/// What becomes of a unit's objects when it is taken out of the repository.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Ending {
    /// They go with the object that defines the unit.
    #[default]
    Deleted,
    /// That object stays, and prunes them.
    Pruned,
    /// They stay in the cluster.
    Orphaned,
}

/// From a `HelmRelease`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct FluxSettings {
    /// Its `metadata.name`, with which every object is labelled. By default the release's name.
    pub name: Option<String>,
    /// Its `metadata.namespace`, likewise. By default the release's namespace.
    pub namespace: Option<String>,
    /// `spec.storageNamespace`: where Helm's record is kept. By default [`namespace`](Self::namespace).
    pub storage_namespace: Option<String>,
    /// `spec.install.crds`.
    pub install_crds: CrdPolicy,
    /// `spec.upgrade.crds`.
    pub upgrade_crds: CrdPolicy,
    /// The digest of an `OCIRepository`'s artifact, as `sha256:…`. Its start goes into `.Chart.Version` in
    /// every mode, so that a comparison has one chart on all sides.
    pub chart_digest: Option<String>,
    /// `spec.commonMetadata.labels`.
    pub common_labels: BTreeMap<String, String>,
    /// `spec.commonMetadata.annotations`.
    pub common_annotations: BTreeMap<String, String>,
    /// `spec.postRenderStrategy`.
    pub post_render_strategy: PostRenderStrategy,
    /// Whether `serverSideApply` is off, or Flux is one that lacks it.
    pub applies_client_side: bool,
    /// `spec.upgrade.disableTakeOwnership`.
    pub refuses_foreign_objects: bool,
    /// `spec.install.disableTakeOwnership`.
    pub install_refuses_foreign_objects: bool,
    /// `disableHooks`.
    pub skips_hooks: Actions,
    /// Whether `spec.upgrade.remediation` answers a failed upgrade with an uninstall.
    pub uninstalls_on_failure: bool,
    /// Whether `spec.upgrade.chartNameChangeStrategy` is `InPlaceUpdate`.
    pub upgrades_to_other_charts: bool,
    pub definition: Option<Definition>,
    /// Leaves off all the labels and annotations above, for a comparison with tools that add none.
    pub is_unlabelled: bool,
}

/// Which of `spec.install` and `spec.upgrade` have a setting.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Actions {
    pub install: bool,
    pub upgrade: bool,
}

/// What Flux does with the definitions in `crds/`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum CrdPolicy {
    Skip,
    /// Creates those that are missing.
    #[default]
    Create,
    /// Also updates those that exist.
    CreateReplace,
}

/// How hooks go through Flux's post-rendering.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum PostRenderStrategy {
    /// In one stream with the objects.
    #[default]
    Combined,
    /// In a stream of their own.
    Separate,
    /// Not at all.
    NoHooks,
}

/// From an `Application`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct ArgoCdSettings {
    /// `ServerSideApply=true`.
    pub applies_server_side: bool,
    /// `Replace=true`.
    pub replaces: bool,
    /// `Prune=false`.
    pub never_prunes: bool,
    /// `Delete=false`.
    pub never_deletes: bool,
    pub definition: Option<Definition>,
    /// The fields that `ignoreDifferences` names.
    pub ignored: Vec<Ignore>,
    /// The replicas that it ignores by naming the manager that autoscalers write as.
    pub ignored_from_controllers: Vec<Ignore>,
}

impl ArgoCdSettings {
    /// How the Application sends objects to the server.
    pub fn apply(&self) -> Apply {
        if self.replaces {
            Apply::Lenient
        } else if self.applies_server_side {
            Apply::ServerSide
        } else {
            Apply::ClientSide
        }
    }

    /// Whether the Application stays in sync when a controller of Kubernetes, such as an autoscaler, sets this field.
    pub fn ignores(&self, resource: &Resource, field: &FieldPath) -> bool {
        self.ignored
            .iter()
            .chain(&self.ignored_from_controllers)
            .any(|rule| rule.covers(resource, Some(field)))
    }

    /// How it sends `object`, where the object's own sync options say so.
    pub fn apply_chosen_by(&self, object: &Data) -> Option<Apply> {
        sync_options(object)?;
        if self.replaces || has_sync_option(object, "Replace=true") {
            Some(Apply::Lenient)
        } else if has_sync_option(object, "ServerSideApply=false") {
            Some(Apply::ClientSide)
        } else if has_sync_option(object, "ServerSideApply=true") {
            Some(Apply::ServerSide)
        } else {
            None
        }
    }
}
