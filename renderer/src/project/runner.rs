//! Turning entries into releases.

use std::path::PathBuf;
use std::sync::Arc;

use super::Entry;
use super::clusters::{Clusters, Opened};
use super::crds::Parsed;
use super::from::builds::Builds;
use super::store::Store;
use super::values::Sources;
use crate::render::PostRenderer;
use crate::{Error, Fetcher, Helm, KubeSettings, Limits, Release, Renderer, Result, Values};

/// Renders, compares and tests entries. Clones share charts, clusters and parsed templates.
#[derive(Clone)]
#[must_use]
pub struct Runner {
    pub(super) renderer: Renderer,
    pub(super) fetcher: Fetcher,
    pub(super) clusters: Arc<Clusters>,
    pub(super) post_renderer: Option<super::request::Filter>,
    pub(super) limits: Limits,
    pub(super) helm: Option<Helm>,
    time_zone: Option<String>,
    pub(super) store: Option<Arc<Store>>,
    pub(super) builds: Option<Arc<Builds>>,
    pub(super) parsed_crds: Arc<Parsed>,
}

/// All that an entry stands for, but its chart, which is the costly part.
pub(super) struct Resolved {
    pub helm: Option<Helm>,
    pub cluster: Option<Opened>,
    pub values: Values,
    /// Reads of values that a snapshot could not answer.
    pub warnings: Vec<String>,
}

impl Runner {
    /// A runner that stores no results. `kube` says which cluster `live` is.
    pub fn new(renderer: Renderer, fetcher: Fetcher, kube: KubeSettings) -> Self {
        let clusters = Arc::new(Clusters::new(kube));
        Runner {
            renderer,
            fetcher,
            clusters,
            post_renderer: None,
            limits: Limits::default(),
            helm: None,
            time_zone: None,
            store: None,
            builds: None,
            parsed_crds: Arc::default(),
        }
    }

    /// What each call may spend, and what cancels it.
    pub fn limits(self, limits: Limits) -> Self {
        Runner { limits, ..self }
    }

    /// The dialect of the entries that name none.
    pub fn helm(self, helm: Helm) -> Self {
        Runner { helm: Some(helm), ..self }
    }

    /// The [time zone](Release::time_zone) of the releases that it hands out. Checks never depend on it.
    pub fn time_zone(self, name: impl Into<String>) -> Self {
        Runner { time_zone: Some(name.into()), ..self }
    }

    /// Keeps masked reports in `folder`, 64 MiB at most, and reuses each while none of its inputs changes.
    /// `build` tells apart builds of the calling program that have the same version of this crate.
    pub fn store_results(self, folder: impl Into<PathBuf>, build: &str) -> Self {
        Runner { store: Some(Arc::new(Store::new(folder.into(), build))), ..self }
    }

    /// Keeps what kustomize prints in `folder`. kustomize is asked for its version once, so this is for one run.
    pub(crate) fn store_builds(self, folder: PathBuf) -> Self {
        Runner { builds: Some(Arc::new(Builds::new(folder))), ..self }
    }

    /// The entry's release, with its chart fetched and its values read, in its first mode.
    pub fn release(&self, entry: &Entry) -> Result<Release> {
        let release = self.load(entry, &self.resolve(entry)?)?;
        let notes = entry.spec.origin.notes.iter().map(|note| note.message.clone());
        let warnings = release.warnings.iter().cloned().chain(notes).collect();
        Ok(Release { time_zone: self.time_zone.clone(), warnings, ..release })
    }

    pub(super) fn resolve(&self, entry: &Entry) -> Result<Resolved> {
        let spec = &*entry.spec;
        spec.origin.check()?;
        let open = |name| {
            let opened = spec.origin.serve_crds(self.clusters.open(name, spec, self)?, self);
            // A chart's templates must not see APIs that only our table has.
            if spec.plain().is_some() { spec.origin.serve_tool_types(opened, self) } else { Ok(opened) }
        };
        let cluster = entry.cluster().map(open).transpose().map_err(|error| blame(entry, error))?;
        if cluster.is_none() && !(spec.with_api.is_empty() && spec.with_crds.is_empty()) {
            return Err(blame(
                entry,
                Error::input("`withApi` and `withCrds` add to a cluster, and none is named"),
            ));
        }
        self.resolve_on(entry, cluster)
    }

    pub(super) fn resolve_on(&self, entry: &Entry, cluster: Option<Opened>) -> Result<Resolved> {
        let spec = &*entry.spec;
        let Runner { fetcher, limits, .. } = self;
        let session = cluster.as_ref().map(|opened| opened.cluster.session(limits));
        let namespace = entry.namespace().unwrap_or("default");
        let sources =
            Sources { folder: &spec.folder, namespace, fetcher, session: session.as_deref(), limits };
        let values =
            spec.values.iter().try_fold(Values::new(), |values, added| added.add_to(values, &sources))?;
        let warnings = session.iter().flat_map(|session| session.unanswered()).collect();
        Ok(Resolved { helm: spec.helm.or(self.helm), cluster, values, warnings })
    }

    pub(super) fn load(&self, entry: &Entry, resolved: &Resolved) -> Result<Release> {
        let spec = &*entry.spec;
        let chart = spec.chart()?;
        let fetched = self.fetcher.chart(chart, resolved.helm.unwrap_or_default(), &self.limits);
        let fetched = fetched.map_err(|error| blame(entry, spec.origin.advise(error)))?;
        let release = Release {
            namespace: spec.namespace.clone(),
            values: resolved.values.clone(),
            mode: entry.modes.first().copied(),
            helm: resolved.helm,
            cluster: resolved.cluster.as_ref().map(|opened| opened.cluster.clone()),
            kube_version: spec.kube_version.clone(),
            switches: spec.switches,
            post_renderer: self.post_renderer.clone().map(PostRenderer::new),
            limits: self.limits.clone(),
            secret_values: spec.secret_values.clone(),
            public_values: spec.public_values.clone(),
            warnings: resolved.warnings.clone(),
            ..Release::new(&spec.name, fetched).api_versions(&spec.api_versions)
        };
        spec.origin.complete(release, chart, &self.fetcher).map_err(|error| blame(entry, error))
    }
}

pub(super) fn blame(entry: &Entry, error: Error) -> Error {
    let label = if entry.is_release() { "for this release" } else { "for the manifests of this" };
    error.at(entry.spec.at.clone().labelled(label))
}
