//! What a check is given: a release, or manifests.

use std::sync::Arc;

use sha2::{Digest, Sha256};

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
    Manifest { name: &'a str, text: &'a [u8], applier: &'a Applier },
}

impl<'a> Subject<'a> {
    /// A release, rendered in its own mode.
    pub fn release(release: &'a Release) -> Self {
        let (limits, namespace) = (Some(&release.limits), Some(release.namespace_or_default()));
        Subject { source: Source::Release(release), limits, cluster: release.cluster.as_ref(), namespace }
    }

    /// YAML or JSON documents that are rendered already. Reports and errors call them `name`.
    pub fn manifest(name: &'a str, text: &'a [u8]) -> Self {
        Subject::applied_by(&Applier::Unknown, name, text)
    }

    /// The same where it is known what applies them.
    pub(crate) fn applied_by(applier: &'a Applier, name: &'a str, text: &'a [u8]) -> Self {
        let source = Source::Manifest { name, text, applier };
        Subject { source, limits: None, cluster: None, namespace: None }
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
        let Source::Manifest { name, text, applier } = self.source else {
            unreachable!("a release is rendered, not read")
        };
        let objects = analysis.objects.read(name, text, namespace)?;
        let run = Run::manifests(side.unwrap_or(name), applier.clone(), objects);
        let digest: String = Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect();
        let side = builder.add_side(&run);
        (side.source, side.digest) = (name.into(), Some(format!("sha256:{digest}")));
        Ok(run)
    }
}
