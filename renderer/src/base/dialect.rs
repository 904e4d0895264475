//! How Helm 3 and Helm 4 differ outside templates: one row for each.

use std::str::FromStr;

use chartproof_template::Flavor;

use crate::{Error, Result};

/// The major version of Helm to behave as.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Helm {
    /// Helm 3, as of 3.19.0.
    V3,
    /// Helm 4, as of 4.2.0.
    #[default]
    V4,
}

impl Helm {
    /// The exact release that this dialect follows, such as `4.2.0`.
    pub fn version(self) -> &'static str {
        self.dialect().flavor.helm_version.trim_start_matches('v')
    }

    pub(crate) fn dialect(self) -> &'static Dialect {
        match self {
            Helm::V3 => &HELM_3,
            Helm::V4 => &HELM_4,
        }
    }
}

impl FromStr for Helm {
    type Err = Error;

    fn from_str(major: &str) -> Result<Self> {
        match major {
            "3" => Ok(Helm::V3),
            "4" => Ok(Helm::V4),
            _ => Err(Error::input(format!("the Helm dialect is 3 or 4, not {major:?}"))),
        }
    }
}

#[derive(Debug)]
pub(crate) struct Dialect {
    pub helm: Helm,
    /// The differences inside templates.
    pub flavor: Flavor,
    /// What `helm template` says when it is told no version.
    pub default_kube_version: &'static str,
    /// Whether `-eks-a737599` in `--kube-version` reaches templates.
    pub keeps_kube_version_suffix: bool,
    /// The API versions compiled into Helm, separated by spaces, in the order that templates see.
    pub builtin_apis: &'static str,
    /// Whether a file's last document keeps the white space at its end.
    pub keeps_trailing_space: bool,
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
    /// Whether a `null` among a chart's own defaults is removed, and one that meets no default stays.
    pub drops_default_nulls: bool,
    /// Whether `--set-json` also takes a whole object.
    pub set_json_takes_object: bool,
    /// Whether `--set` passes over a last key whose `[` is not closed.
    pub set_ignores_open_index: bool,
    /// Whether an unknown `apiVersion` in the root's Chart.yaml, and a name of dots, are refused.
    pub checks_chart_identity: bool,
    /// Whether each alias of a subchart has its own copy of that subchart's dependencies.
    pub aliases_own_their_dependencies: bool,
    /// Whether a schema's `$ref` to a URN that nothing defines accepts any value, instead of failing.
    pub schemas_ignore_urns: bool,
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

static HELM_3: Dialect = Dialect {
    helm: Helm::V3,
    flavor: Flavor::HELM_3,
    default_kube_version: "v1.34.0",
    keeps_kube_version_suffix: false,
    builtin_apis: CLIENT_GO_0_34,
    keeps_trailing_space: false,
    applies_server_side: false,
    install_order: INSTALL_ORDER.split_at(INSTALL_ORDER.len() - WEBHOOK_KINDS).0,
    has_one_server_mode: false,
    folder_outranks_repo: true,
    divides_shown_crds: false,
    merges_values_documents: false,
    drops_default_nulls: false,
    set_json_takes_object: false,
    set_ignores_open_index: false,
    checks_chart_identity: false,
    aliases_own_their_dependencies: false,
    schemas_ignore_urns: false,
    post_renders: Stage::Manifest,
    post_renderers_are_plugins: false,
};

static HELM_4: Dialect = Dialect {
    helm: Helm::V4,
    flavor: Flavor::HELM_4,
    default_kube_version: "v1.36.0",
    keeps_kube_version_suffix: true,
    builtin_apis: CLIENT_GO_0_36,
    keeps_trailing_space: true,
    applies_server_side: true,
    install_order: INSTALL_ORDER,
    has_one_server_mode: true,
    folder_outranks_repo: false,
    divides_shown_crds: true,
    merges_values_documents: true,
    drops_default_nulls: true,
    set_json_takes_object: true,
    set_ignores_open_index: true,
    checks_chart_identity: true,
    aliases_own_their_dependencies: true,
    schemas_ignore_urns: true,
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

const CLIENT_GO_0_34: &str = "\
    v1 admissionregistration.k8s.io/v1 admissionregistration.k8s.io/v1alpha1 \
    admissionregistration.k8s.io/v1beta1 internal.apiserver.k8s.io/v1alpha1 apps/v1 apps/v1beta1 \
    apps/v1beta2 authentication.k8s.io/v1 authentication.k8s.io/v1alpha1 authentication.k8s.io/v1beta1 \
    authorization.k8s.io/v1 authorization.k8s.io/v1beta1 autoscaling/v1 autoscaling/v2 autoscaling/v2beta1 \
    autoscaling/v2beta2 batch/v1 batch/v1beta1 certificates.k8s.io/v1 certificates.k8s.io/v1beta1 \
    certificates.k8s.io/v1alpha1 coordination.k8s.io/v1alpha2 coordination.k8s.io/v1beta1 \
    coordination.k8s.io/v1 discovery.k8s.io/v1 discovery.k8s.io/v1beta1 events.k8s.io/v1 \
    events.k8s.io/v1beta1 extensions/v1beta1 flowcontrol.apiserver.k8s.io/v1 \
    flowcontrol.apiserver.k8s.io/v1beta1 flowcontrol.apiserver.k8s.io/v1beta2 \
    flowcontrol.apiserver.k8s.io/v1beta3 networking.k8s.io/v1 networking.k8s.io/v1beta1 node.k8s.io/v1 \
    node.k8s.io/v1alpha1 node.k8s.io/v1beta1 policy/v1 policy/v1beta1 rbac.authorization.k8s.io/v1 \
    rbac.authorization.k8s.io/v1beta1 rbac.authorization.k8s.io/v1alpha1 resource.k8s.io/v1 \
    resource.k8s.io/v1beta2 resource.k8s.io/v1beta1 resource.k8s.io/v1alpha3 scheduling.k8s.io/v1alpha1 \
    scheduling.k8s.io/v1beta1 scheduling.k8s.io/v1 storage.k8s.io/v1beta1 storage.k8s.io/v1 \
    storage.k8s.io/v1alpha1 storagemigration.k8s.io/v1alpha1 apiextensions.k8s.io/v1beta1 \
    apiextensions.k8s.io/v1";

pub(crate) const CLIENT_GO_0_36: &str = "\
    v1 admissionregistration.k8s.io/v1 admissionregistration.k8s.io/v1alpha1 \
    admissionregistration.k8s.io/v1beta1 internal.apiserver.k8s.io/v1alpha1 apps/v1 apps/v1beta1 \
    apps/v1beta2 authentication.k8s.io/v1 authentication.k8s.io/v1alpha1 authentication.k8s.io/v1beta1 \
    authorization.k8s.io/v1 authorization.k8s.io/v1beta1 autoscaling/v1 autoscaling/v2 batch/v1 \
    batch/v1beta1 certificates.k8s.io/v1 certificates.k8s.io/v1beta1 certificates.k8s.io/v1alpha1 \
    coordination.k8s.io/v1alpha2 coordination.k8s.io/v1beta1 coordination.k8s.io/v1 discovery.k8s.io/v1 \
    discovery.k8s.io/v1beta1 events.k8s.io/v1 events.k8s.io/v1beta1 extensions/v1beta1 \
    flowcontrol.apiserver.k8s.io/v1 flowcontrol.apiserver.k8s.io/v1beta1 \
    flowcontrol.apiserver.k8s.io/v1beta2 flowcontrol.apiserver.k8s.io/v1beta3 networking.k8s.io/v1 \
    networking.k8s.io/v1beta1 node.k8s.io/v1 node.k8s.io/v1alpha1 node.k8s.io/v1beta1 policy/v1 \
    policy/v1beta1 rbac.authorization.k8s.io/v1 rbac.authorization.k8s.io/v1beta1 \
    rbac.authorization.k8s.io/v1alpha1 resource.k8s.io/v1 resource.k8s.io/v1beta2 resource.k8s.io/v1beta1 \
    resource.k8s.io/v1alpha3 scheduling.k8s.io/v1alpha2 scheduling.k8s.io/v1beta1 scheduling.k8s.io/v1 \
    storage.k8s.io/v1beta1 storage.k8s.io/v1 storage.k8s.io/v1alpha1 storagemigration.k8s.io/v1beta1 \
    apiextensions.k8s.io/v1beta1 apiextensions.k8s.io/v1";
