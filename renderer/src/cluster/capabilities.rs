//! The public view of a discovery.

use std::sync::Arc;

use super::Discovery;

/// What a cluster shows templates as `.Capabilities`, from [`Cluster::capabilities`](super::Cluster::capabilities).
#[derive(Clone, Debug)]
pub struct Capabilities(pub(super) Arc<Discovery>);

impl Capabilities {
    /// `.KubeVersion.Version`, such as `v1.30.4-eks-a737599`.
    pub fn kube_version(&self) -> &str {
        &self.0.kube_version.version
    }

    /// `.KubeVersion.Major`.
    pub fn major(&self) -> &str {
        &self.0.kube_version.major
    }

    /// `.KubeVersion.Minor`, such as `30` or `30+`.
    pub fn minor(&self) -> &str {
        &self.0.kube_version.minor
    }

    /// `.APIVersions`: each group/version and each group/version/Kind, sorted.
    pub fn api_versions(&self) -> impl Iterator<Item = &str> {
        self.0.api_versions().iter().map(|api| &**api)
    }

    /// `.APIVersions.Has`.
    pub fn has(&self, api: &str) -> bool {
        self.0.has(api)
    }

    /// Whether this is a mock that was derived from Kubernetes' published API, not recorded from a server.
    pub fn is_derived(&self) -> bool {
        self.0.is_derived
    }

    /// What a user should know, such as that an API group is broken.
    pub fn notes(&self) -> &[String] {
        &self.0.notes
    }
}
