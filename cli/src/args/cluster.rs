//! Which cluster to render for.

use chartproof::Cluster;

use super::Global;
use crate::failure::Result;

/// How to reach a live cluster. Every command takes these.
#[derive(Debug, clap::Args)]
pub struct KubeArgs {}

impl Global {
    /// `-n`, or else the namespace of the kubeconfig's context.
    pub fn release_namespace(&self) -> Option<String> {
        self.namespace.clone()
    }
}

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Cluster")]
pub struct ClusterArgs {
    /// A mock such as 1.34, a snapshot file, or live
    #[arg(long, value_name = "VERSION|FILE|live")]
    pub cluster: Option<String>,
}

impl ClusterArgs {
    /// The cluster with its add-ons. `default` is spelled as `--cluster` is.
    pub fn cluster(&self, default: Option<&str>, _global: &Global) -> Result<Option<Cluster>> {
        Ok(self.cluster.as_deref().or(default).map(Cluster::mock).transpose()?)
    }
}
