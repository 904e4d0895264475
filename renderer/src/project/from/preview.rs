//! Rendering a release while its project is still being read.

use crate::project::Runner;
use crate::project::checks::DEFAULT_CLUSTER;
use crate::project::clusters::LIVE;
use crate::project::entry::Spec;
use crate::{Cluster, Manifest, Mode, Result};

pub(super) fn render(spec: &Spec, mode: Mode, runner: &Runner) -> Result<Manifest> {
    let mut spec = spec.clone();
    // Reading a project must not need its cluster.
    let is_at_hand =
        |name: &&String| *name != LIVE && (spec.folder.join(name).is_file() || Cluster::mock(name).is_ok());
    let cluster = spec.clusters.iter().find(is_at_hand).cloned();
    spec.clusters = vec![cluster.unwrap_or(DEFAULT_CLUSTER.into())];
    let entry = spec.only_entry()?.in_modes([mode]);
    runner.renderer.render(&runner.release(&entry)?)
}
