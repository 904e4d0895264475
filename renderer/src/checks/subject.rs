//! What a check is given: a release, or manifests.

use std::sync::Arc;

use sha2::{Digest, Sha256};

use crate::analysis::environment::Manifests;
use crate::analysis::{Analysis, Applier, ReportBuilder, Run};
use crate::{Cluster, Limits, Release, Result};

/// One side of [`Renderer::diff`](crate::Renderer::diff), or what [`Renderer::validate`](crate::Renderer::validate) checks.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    source: Source<'a>,
    pub(super) limits: Option<&'a Limits>,
    pub(super) cluster: Option<&'a Cluster>,
    pub(super) namespace: Option<&'a str>,
}

#[derive(Clone, Copy)]
enum Source<'a> {
    Release(&'a Release),
    Manifest { name: &'a str, text: &'a [u8] },
    Written(&'a Arc<Manifests>),
}

impl<'a> Subject<'a> {
    /// A release, rendered in its own mode.
    pub fn release(release: &'a Release) -> Self {
        let limits = Some(&release.limits);
        let namespace = Some(release.namespace_or_default());
        Subject { source: Source::Release(release), limits, cluster: release.cluster.as_ref(), namespace }
    }

    /// YAML or JSON documents that are rendered already. Reports and errors call them `name`.
    pub fn manifest(name: &'a str, text: &'a [u8]) -> Self {
        Subject { source: Source::Manifest { name, text }, limits: None, cluster: None, namespace: None }
    }

    /// What a Kustomization or an Application applies.
    pub(crate) fn written(manifests: &'a Arc<Manifests>) -> Self {
        Subject { source: Source::Written(manifests), limits: None, cluster: None, namespace: None }
    }

    /// The limits within which both sides' documents are read. By default they are a release's own.
    #[must_use]
    pub fn limits(self, limits: &'a Limits) -> Self {
        Subject { limits: Some(limits), ..self }
    }

    /// The cluster that a manifest is applied to. A release has its own.
    #[must_use]
    pub fn cluster(self, cluster: &'a Cluster) -> Self {
        Subject { cluster: self.cluster.or(Some(cluster)), ..self }
    }

    /// The namespace of a manifest's objects that name none. A release has its own.
    #[must_use]
    pub fn namespace(self, namespace: &'a str) -> Self {
        Subject { namespace: self.namespace.or(Some(namespace)), ..self }
    }

    pub(super) fn as_release(&self) -> Option<&'a Release> {
        if let Source::Release(release) = self.source { Some(release) } else { None }
    }

    /// Adds this manifest as a side of a report, under its own name unless `side` gives another.
    pub(super) fn read_into(
        &self,
        analysis: &Analysis<'_>,
        builder: &mut ReportBuilder,
        side: Option<&str>,
        namespace: &str,
    ) -> Result<Arc<Run>> {
        let (name, applier, objects, digest) = match self.source {
            Source::Release(_) => unreachable!("a release is rendered, not read"),
            Source::Manifest { name, text } => {
                let digest: String = Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect();
                let objects = analysis.objects.read(name, text, namespace)?;
                (name, Applier::Unknown, objects, Some(format!("sha256:{digest}")))
            }
            Source::Written(manifests) => {
                let objects = Arc::new(manifests.inventory(&analysis.objects));
                (&*manifests.name, manifests.applier.clone(), objects, None)
            }
        };
        let run = Run::manifests(side.unwrap_or(name), applier, objects);
        let side = builder.add_side(&run);
        side.source = name.into();
        side.digest = digest;
        Ok(run)
    }
}
