//! What an entry stands for: a Helm release, or a set of manifests.

use std::fmt;
use std::sync::{Arc, LazyLock};

use chartproof_gocompat::Data;

use crate::analysis::environment::{Manifests, kinds};
use crate::base::digest::Digest;
use crate::{ChartRef, Result};

#[derive(Clone, Debug)]
pub(in crate::project) enum Unit {
    Release(Box<ChartRef>),
    /// What one Kustomization or Application applies from plain files or kustomize.
    Manifests(Arc<Plain>),
    /// It is not resolved: it has a fault, it is excluded, or its reader is still at work.
    Unknown,
}

impl Unit {
    pub fn release(chart: ChartRef) -> Self {
        Unit::Release(Box::new(chart))
    }
}

type Make = Box<dyn FnOnce() -> Result<Arc<Manifests>> + Send>;

/// Manifests that may not have been built yet.
pub(in crate::project) struct Plain {
    /// Two with the same digest have the same objects.
    pub digest: String,
    /// Whether a Namespace, a quota or a policy may be among them.
    pub may_govern: bool,
    manifests: LazyLock<Result<Arc<Manifests>>, Make>,
}

impl Plain {
    pub fn built(manifests: Manifests) -> Self {
        let objects = manifests.objects().iter().map(|it| &it.data);
        let start = Digest::default().bytes(format!("{:?} {}", manifests.applier, manifests.namespace));
        let is_governing = |object: &Data| {
            kinds::GOVERNING.iter().any(|it| object.get("kind").and_then(Data::as_str) == Some(&it.name))
        };
        let may_govern = objects.clone().any(is_governing);
        Plain::later(objects.fold(start, Digest::data).hex(), may_govern, || Ok(manifests))
    }

    /// `digest` covers all that `build` reads.
    pub fn later(
        digest: String,
        may_govern: bool,
        build: impl FnOnce() -> Result<Manifests> + Send + 'static,
    ) -> Self {
        Plain { digest, may_govern, manifests: LazyLock::new(Box::new(|| build().map(Arc::new))) }
    }

    pub fn manifests(&self) -> Result<&Arc<Manifests>> {
        LazyLock::force(&self.manifests).as_ref().map_err(Clone::clone)
    }
}

impl fmt::Debug for Plain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Plain").field("digest", &self.digest).finish_non_exhaustive()
    }
}
