//! Entries on other clusters than the one that they are checked on: each mock in turn, or the live one.

use std::path::PathBuf;

use super::changes::left_out;
use super::checks::{plain, with_rules};
use super::clusters::{LIVE, Opened};
use super::{Entry, Runner};
use crate::report::Report;
use crate::{Cluster, Comparison, Desired, Drift, Mode, Release, Result};

impl Entry {
    /// The context of the kubeconfig that `live` means for it.
    pub(crate) fn kube_context(&self) -> Option<&str> {
        self.spec.kube_context.as_deref()
    }

    /// Whether it comes from `from`.
    pub(crate) fn is_from_a_tool(&self) -> bool {
        !self.spec.origin.lineage.is_empty()
    }

    /// The file that its cluster is a snapshot in, which need not exist yet.
    pub(crate) fn snapshot_file(&self) -> Option<PathBuf> {
        let is_file = |name: &&str| *name != LIVE && !name.trim_start_matches('v').starts_with("1.");
        self.cluster().filter(is_file).map(|name| self.spec.folder.join(name))
    }
}

impl Runner {
    /// Sweeps the entry over these mocks, from the first that its chart admits if `skips_refused`.
    pub(crate) fn sweep(
        &self,
        entry: &Entry,
        mocks: &[String],
        skips_refused: bool,
        options: &Comparison,
    ) -> Result<Report> {
        let release = self.load(entry, &self.resolve(entry)?)?;
        let open = |mock: &String| {
            Ok(entry.spec.origin.serve_crds(self.clusters.open(mock, &entry.spec, self)?, self).cluster)
        };
        let clusters = mocks.iter().map(open).collect::<Result<Vec<_>>>()?;
        let sweep = if skips_refused { crate::Renderer::sweep_admitted } else { crate::Renderer::sweep };
        let mut report = sweep(&self.renderer, &release, &clusters, &with_rules(entry, options))?;
        report.notes.extend(entry.spec.origin.notes.iter().cloned());
        Ok(report)
    }

    /// Compares the entry's cluster with its manifests, or with a new render of it.
    pub(crate) fn drift_of_entry(
        &self,
        entry: &Entry,
        ignored_managers: &[String],
        options: &Comparison,
    ) -> Result<Report> {
        let origin = &entry.spec.origin;
        let resolved = self.resolve(entry)?;
        let named = resolved.cluster.as_ref().map(|opened| opened.cluster.clone());
        let cluster = named.map_or_else(|| self.live_cluster(entry), Ok)?;
        let comparison =
            origin.ignored_when_live.iter().cloned().fold(with_rules(entry, options), Comparison::ignore);
        let drift = Drift::new(cluster).comparison(comparison).limits(self.limits.clone());
        // A project says all the values, also when it says none.
        let drift = drift.stored_values(crate::StoredValues::Reset);
        let drift =
            ignored_managers.iter().chain(&origin.ignored_managers).fold(drift, Drift::ignore_manager);
        let mut report = match entry.manifests()? {
            Some(manifests) => {
                let mut report = self.renderer.drift(Desired::written(manifests), &drift)?;
                plain::without_unknown_drift(&mut report, manifests);
                plain::finish(&mut report, None, Some(manifests));
                report
            }
            None => {
                let release =
                    self.load(entry, &resolved)?.mode(entry.modes.first().copied().unwrap_or(Mode::Release));
                self.renderer.drift(Desired::release(&release), &drift)?
            }
        };
        left_out::accept(&mut report, &entry.spec.accepted_unchecked);
        report.notes.extend(origin.notes.iter().cloned());
        Ok(report)
    }

    /// The live cluster in the entry's kube context.
    pub(crate) fn live_cluster(&self, entry: &Entry) -> Result<Cluster> {
        self.clusters.in_context(LIVE, entry.kube_context(), &entry.spec.folder, &self.limits)
    }

    /// The entry's release on `cluster`, from which its ConfigMaps and Secrets are read too.
    pub(crate) fn release_on(&self, entry: &Entry, cluster: Cluster) -> Result<Release> {
        entry.spec.origin.check()?;
        self.load(entry, &self.resolve_on(entry, Some(Opened { cluster, digest: None }))?)
    }
}
