//! How releases of Helm differ outside templates: one row for each.

use std::str::FromStr;
use std::sync::LazyLock;

use chartproof_template::Flavor;

use super::builtin_apis::{CLIENT_GO_0_33, CLIENT_GO_0_34, CLIENT_GO_0_35, CLIENT_GO_0_36};
use crate::{Error, Result};

/// The release of Helm to behave as.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Helm {
    /// Helm 3, as of 3.19.0.
    V3,
    /// Helm 4, as of 4.2.0.
    #[default]
    V4,
    /// Helm 3.18.5.
    V3_18,
    /// Helm 3.20.2.
    V3_20,
    /// Helm 3.21.4.
    V3_21,
    /// Helm 4.2.4.
    V4_2_4,
    /// Helm 4.3.0.
    V4_3,
}

impl Helm {
    /// The exact release, such as `4.2.0`.
    pub fn version(self) -> &'static str {
        self.dialect().flavor.helm_version().trim_start_matches('v')
    }

    /// 3 or 4.
    pub fn major(self) -> u8 {
        self.dialect().flavor.major
    }

    pub(crate) fn dialect(self) -> &'static Dialect {
        &TABLE[self as usize]
    }

    /// This release as a library within another program.
    pub(crate) fn embedded(self) -> &'static Dialect {
        static EMBEDDED: LazyLock<Vec<Dialect>> = LazyLock::new(|| {
            TABLE.iter().map(|row| Dialect { flavor: row.flavor.embedded(), ..*row }).collect()
        });
        &EMBEDDED[self as usize]
    }
}

impl FromStr for Helm {
    type Err = Error;

    /// Reads a version, or its start: `3.18.5`, `3.18` or `3`.
    fn from_str(text: &str) -> Result<Self> {
        let (start, all) = (text.strip_prefix('v').unwrap_or(text), || TABLE.iter().map(|row| row.helm));
        let is_meant = |helm: &Helm| {
            helm.version().strip_prefix(start).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        all().find(is_meant).ok_or_else(|| {
            let mut versions: Vec<_> = all().map(Helm::version).collect();
            versions.sort_unstable();
            Error::input(format!(
                "the Helm release is 3 or 4, or one of {}, not {text:?}",
                versions.join(", ")
            ))
        })
    }
}

#[derive(Debug)]
pub(crate) struct Dialect {
    pub helm: Helm,
    /// The differences inside templates.
    pub flavor: Flavor,
    /// What `helm template` says when it is told no version.
    pub default_kube_version: &'static str,
    pub kube_versions: KubeVersions,
    /// The API versions compiled into Helm, separated by spaces, in the order that templates see.
    pub builtin_apis: &'static str,
    pub splitting: Splitting,
    /// Whether an upgrade uses server-side apply where the last deploy did.
    pub applies_server_side: bool,
    /// Kinds that are installed first, in order. Others follow by name.
    pub install_order: &'static [&'static str],
    /// Whether `--validate` and `--dry-run=server` each bring both discovery and `lookup`.
    pub has_one_server_mode: bool,
    /// Whether a path of the chart's name wins over `--repo`.
    pub folder_outranks_repo: bool,
    /// Whether `show crds` starts each file with `---`.
    pub divides_shown_crds: bool,
    /// Whether a values file is all its documents merged, not only the first.
    pub merges_values_documents: bool,
    /// Whether a `null` among a chart's own defaults is removed.
    pub drops_default_nulls: bool,
    /// Whether a nested `null` stays where its default is `null` too.
    pub keeps_null_over_null: bool,
    /// Whether `--set-json` also takes a whole object.
    pub set_json_takes_object: bool,
    /// Whether `--set` passes over a last key whose `[` is not closed.
    pub set_ignores_open_index: bool,
    /// Whether an unknown `apiVersion` in the root's Chart.yaml is refused.
    pub checks_chart_api_version: bool,
    /// Whether a chart named `.` or `..` is refused.
    pub refuses_dots_as_name: bool,
    /// Whether each alias of a subchart has its own copy of that subchart's dependencies.
    pub aliases_own_their_dependencies: bool,
    /// Whether a schema's `$ref` to a URN that nothing defines accepts any value, instead of failing.
    pub schemas_ignore_urns: bool,
    /// Whether a schema's `$ref` may be an HTTP address.
    pub schemas_fetch: bool,
    /// What a post-renderer is given.
    pub post_renders: Stage,
    /// Whether a post-renderer's bare name is that of a plugin, and not of a program on the `PATH`.
    pub post_renderers_are_plugins: bool,
}

/// What a post-renderer is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    /// What the templates printed, hooks included, before it is sorted.
    Files,
    /// The finished manifest without its hooks.
    Manifest,
}

/// How `--kube-version` is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum KubeVersions {
    /// As a semantic version, which is completed to three numbers and keeps its suffix.
    Semantic,
    /// For its numbers alone.
    Numbers,
    /// As it is written, `-eks-a737599` included.
    Verbatim,
}

/// Which documents of a file keep the white space at their ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Splitting {
    TrimsAll,
    KeepsLast,
    KeepsAll,
}

/// In the order of [`Helm`]'s variants. Of the rows that start with a version, the first is meant.
static TABLE: [Dialect; 7] = [
    HELM_3,
    HELM_4,
    Dialect {
        helm: Helm::V3_18,
        flavor: Flavor::HELM_3_18,
        default_kube_version: "v1.33.0",
        kube_versions: KubeVersions::Semantic,
        builtin_apis: CLIENT_GO_0_33,
        schemas_fetch: false,
        ..HELM_3
    },
    HELM_3_20,
    Dialect {
        helm: Helm::V3_21,
        flavor: Flavor::HELM_3_21,
        default_kube_version: "v1.36.0",
        builtin_apis: CLIENT_GO_0_36,
        ..HELM_3_20
    },
    Dialect { helm: Helm::V4_2_4, flavor: Flavor::HELM_4_2_4, splitting: Splitting::KeepsAll, ..HELM_4 },
    Dialect { helm: Helm::V4_3, flavor: Flavor::HELM_4_3, splitting: Splitting::KeepsAll, ..HELM_4 },
];

const HELM_3_20: Dialect = Dialect {
    helm: Helm::V3_20,
    flavor: Flavor::HELM_3_20,
    default_kube_version: "v1.35.0",
    builtin_apis: CLIENT_GO_0_35,
    keeps_null_over_null: true,
    refuses_dots_as_name: true,
    schemas_ignore_urns: true,
    ..HELM_3
};

const HELM_3: Dialect = Dialect {
    helm: Helm::V3,
    flavor: Flavor::HELM_3,
    default_kube_version: "v1.34.0",
    kube_versions: KubeVersions::Numbers,
    builtin_apis: CLIENT_GO_0_34,
    splitting: Splitting::TrimsAll,
    applies_server_side: false,
    install_order: INSTALL_ORDER.split_at(INSTALL_ORDER.len() - WEBHOOK_KINDS).0,
    has_one_server_mode: false,
    folder_outranks_repo: true,
    divides_shown_crds: false,
    merges_values_documents: false,
    drops_default_nulls: false,
    keeps_null_over_null: false,
    set_json_takes_object: false,
    set_ignores_open_index: false,
    checks_chart_api_version: false,
    refuses_dots_as_name: false,
    aliases_own_their_dependencies: false,
    schemas_ignore_urns: false,
    schemas_fetch: true,
    post_renders: Stage::Manifest,
    post_renderers_are_plugins: false,
};

const HELM_4: Dialect = Dialect {
    helm: Helm::V4,
    flavor: Flavor::HELM_4,
    default_kube_version: "v1.36.0",
    kube_versions: KubeVersions::Verbatim,
    builtin_apis: CLIENT_GO_0_36,
    splitting: Splitting::KeepsLast,
    applies_server_side: true,
    install_order: INSTALL_ORDER,
    has_one_server_mode: true,
    folder_outranks_repo: false,
    divides_shown_crds: true,
    merges_values_documents: true,
    drops_default_nulls: true,
    keeps_null_over_null: true,
    set_json_takes_object: true,
    set_ignores_open_index: true,
    checks_chart_api_version: true,
    refuses_dots_as_name: true,
    aliases_own_their_dependencies: true,
    schemas_ignore_urns: true,
    schemas_fetch: true,
    post_renders: Stage::Files,
    post_renderers_are_plugins: true,
};

/// How many kinds at the end of [`INSTALL_ORDER`] Helm 3 does not know.
const WEBHOOK_KINDS: usize = 2;

#[rustfmt::skip]
const INSTALL_ORDER: &[&str] = &[
    "PriorityClass", "Namespace", "NetworkPolicy", "ResourceQuota", "LimitRange", "PodSecurityPolicy",
    "PodDisruptionBudget", "ServiceAccount", "Secret", "SecretList", "ConfigMap", "StorageClass",
    "PersistentVolume", "PersistentVolumeClaim", "CustomResourceDefinition", "ClusterRole",
    "ClusterRoleList", "ClusterRoleBinding", "ClusterRoleBindingList", "Role", "RoleList", "RoleBinding",
    "RoleBindingList", "Service", "DaemonSet", "Pod", "ReplicationController", "ReplicaSet", "Deployment",
    "HorizontalPodAutoscaler", "StatefulSet", "Job", "CronJob", "IngressClass", "Ingress", "APIService",
    "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration",
];
