//! Compares the live objects with what was deployed, or is about to be.
//!
//! `storage` reads Helm's record of a release, `target` what is desired, and `objects` reads the live objects. For each of them
//! `verdict` keeps the differences that the server did not make by itself, and says what the next deploy does to them.
//! `check` joins these, and hands the result to the masking that comparisons use.

mod check;
mod objects;
mod storage;
mod target;
mod values;
mod verdict;

use std::sync::Arc;

pub use self::values::StoredValues;
use crate::analysis::environment::Manifests;
use crate::cluster::Session;
use crate::report::{Report, Suite};
use crate::{Cluster, Comparison, Error, Helm, Limits, Release, Renderer, Result};

/// Where to look for drift, and what to leave out of the report.
///
/// ```no_run
/// use chartproof::{Cluster, Desired, Drift, Renderer};
///
/// fn check(cluster: Cluster) -> chartproof::Result<bool> {
///     let drift = Drift::new(cluster).namespace("web").ignore_manager("cert-manager-cainjector");
///     Ok(Renderer::new().drift(Desired::installed("shop"), &drift)?.findings.is_empty())
/// }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Drift {
    cluster: Cluster,
    namespace: Option<String>,
    helm: Option<Helm>,
    comparison: Comparison,
    ignored_managers: Vec<String>,
    stored_values: StoredValues,
    limits: Limits,
}

impl Drift {
    /// Looks in `cluster`, ignores nothing and masks secrets.
    pub fn new(cluster: Cluster) -> Self {
        Drift {
            cluster,
            namespace: None,
            helm: None,
            comparison: Comparison::new(),
            ignored_managers: Vec::new(),
            stored_values: StoredValues::default(),
            limits: Limits::default(),
        }
    }

    /// The namespace of the release, and of objects that name none. The default is `default`.
    pub fn namespace(self, namespace: impl Into<String>) -> Self {
        Drift { namespace: Some(namespace.into()).filter(|name| !name.is_empty()), ..self }
    }

    /// The Helm that will do the next upgrade. Without one, it is taken to apply as the last one did.
    pub fn helm(self, helm: Helm) -> Self {
        Drift { helm: Some(helm), ..self }
    }

    /// Takes the ignore rules of `comparison`, and whether it shows secrets.
    pub fn comparison(self, comparison: Comparison) -> Self {
        Drift { comparison, ..self }
    }

    /// Leaves out what this field manager wrote. `*` stands for any text.
    pub fn ignore_manager(mut self, manager: impl Into<String>) -> Self {
        self.ignored_managers.push(manager.into());
        self
    }

    /// What the upgrade to a [`Desired::release`] does with the values that are installed.
    pub fn stored_values(self, stored_values: StoredValues) -> Self {
        Drift { stored_values, ..self }
    }

    /// What the check may spend, and what cancels it.
    pub fn limits(self, limits: Limits) -> Self {
        Drift { limits, ..self }
    }

    fn session(&self) -> Result<Arc<Session>> {
        if self.cluster.is_mock() {
            let message = format!("{} holds no objects, so nothing can drift in it", self.cluster.label());
            return Err(Error::input(message).with_hint("drift needs a live cluster"));
        }
        // By an older discovery, the objects of a kind that was defined since would look deleted.
        self.cluster.refresh();
        Ok(self.cluster.session(&self.limits))
    }
}

/// What [`Renderer::drift`] compares the live objects with.
#[derive(Clone, Copy)]
pub struct Desired<'a>(Source<'a>);

#[derive(Clone, Copy)]
enum Source<'a> {
    Installed(&'a str),
    Release(&'a Release),
    Manifest { name: &'a str, text: &'a [u8] },
    Written(&'a Arc<Manifests>),
}

impl<'a> Desired<'a> {
    /// The manifest that Helm has stored for the release of this name.
    pub fn installed(name: &'a str) -> Self {
        Desired(Source::Installed(name))
    }

    /// A new render in the release's own mode, for the cluster of the [`Drift`]. The release's own
    /// namespace and Helm win, where it has them.
    pub fn release(release: &'a Release) -> Self {
        Desired(Source::Release(release))
    }

    /// YAML or JSON documents that are rendered already. Reports and errors call them `name`.
    pub fn manifest(name: &'a str, text: &'a [u8]) -> Self {
        Desired(Source::Manifest { name, text })
    }

    /// What a Kustomization or an Application applies.
    pub(crate) fn written(manifests: &'a Arc<Manifests>) -> Self {
        Desired(Source::Written(manifests))
    }
}

impl Renderer {
    /// Reports the objects that were deleted and the fields that were edited, added or removed, each
    /// with its manager and with what the next upgrade does to it. The sides are `desired` and `live`.
    ///
    /// The cluster is only read. An object that may not be read is an
    /// [`Unchecked`](crate::report::FindingKind::Unchecked) finding.
    pub fn drift(&self, desired: Desired<'_>, drift: &Drift) -> Result<Report> {
        check::check(self, desired.0, drift, &drift.session()?)
    }

    /// Does the same for every release that Helm has stored, in every namespace.
    pub fn drift_all(&self, drift: &Drift) -> Result<Suite> {
        let session = drift.session()?;
        let mut suite = Suite::new();
        for (namespace, name) in storage::installed(&session)? {
            drift.limits.check_cancelled()?;
            let drift = drift.clone().namespace(&namespace);
            let outcome = check::check(self, Source::Installed(&name), &drift, &session);
            suite.push(name, Some(&namespace), None, outcome);
        }
        Ok(suite)
    }
}
