//! What a cluster shows a template: its version, its APIs and, through `lookup`, its objects.
//!
//! A [`Cluster`] has one of four backends: an embedded mock, a snapshot file, an API server, or the
//! host's own source. Each gives a [`Discovery`] and answers reads. A [`Session`] puts Helm's rules
//! for `lookup` on top, and remembers the answers for one run.

mod addons;
mod capabilities;
mod custom;
mod definitions;
mod discovery;
mod kubeconfig;
#[cfg(feature = "cluster")]
mod live;
mod mock;
mod policies;
mod releases;
mod session;
mod settings;
mod snapshot;
mod wire;

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use chartproof_gocompat::Data;

use self::addons::AddOns;
pub use self::capabilities::Capabilities;
pub use self::custom::{ClusterSource, ObjectQuery};
pub(crate) use self::discovery::{Discovery, Scope, is_kubernetes_group};
pub use self::policies::PodSecurity;
pub(crate) use self::policies::Policies;
pub(crate) use self::session::Session;
pub use self::settings::KubeSettings;
pub use self::snapshot::Recorder;
use crate::base::shared::Shared;
use crate::{Error, Limits, Result};

/// How long a discovery stands without being read again in full: as long as kubectl once trusted its own cache of discovery.
const DEFAULT_LIFETIME: Duration = Duration::from_secs(600);

/// A Kubernetes cluster, real or imagined, for charts to be rendered against. It is only ever read.
///
/// Clones are cheap, and share one connection and one discovery.
///
/// ```
/// let cluster = chartproof::Cluster::mock("1.34")?.with_api("monitoring.coreos.com/v1/ServiceMonitor")?;
/// assert_eq!(cluster.label(), "mock 1.34");
/// # Ok::<(), chartproof::Error>(())
/// ```
#[derive(Clone)]
pub struct Cluster {
    origin: Arc<Origin>,
    addons: Option<Arc<AddOns>>,
    /// How long a discovery stands for a new render, if the host has said.
    lifetime: Option<Duration>,
}

struct Origin {
    backend: Box<dyn Backend>,
    discovery: Shared<Arc<Discovery>>,
}

/// Where a cluster's answers come from.
trait Backend: Send + Sync {
    /// Such as `mock 1.34`.
    fn label(&self) -> String;

    fn discover(&self, limits: &Limits) -> Result<Discovery>;

    /// Whether each render asks if the discovery still stands.
    fn is_live(&self) -> bool {
        false
    }

    /// Whether one cheap question shows that `known` still stands.
    fn confirms(&self, _known: &Discovery, _: &Limits) -> Result<bool> {
        Ok(false)
    }

    /// One answer for each query, in order. An error means that the cluster as a whole failed.
    fn read(&self, queries: &[ObjectQuery], limits: &Limits) -> Result<Vec<Answer>>;

    /// The objects that govern others, where they are at hand without being read.
    fn recorded_policies(&self) -> Option<Arc<Policies>> {
        None
    }

    /// The kind of the objects that Helm stores its releases in.
    fn release_kind(&self) -> Result<&'static str> {
        Ok("Secret")
    }

    fn is_mock(&self) -> bool {
        false
    }
}

/// What a cluster said to one read.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Answer {
    /// The object, or the list with its `items`.
    Found(Data),
    NotFound,
    /// Access was denied. The text names the context and gives the server's reason.
    #[cfg_attr(not(feature = "cluster"), expect(dead_code, reason = "only a live cluster denies access"))]
    Forbidden(String),
    /// A snapshot has no record of this read. For a list, this holds the objects that it does have.
    Unrecorded(Option<Data>),
}

impl Cluster {
    fn new(backend: impl Backend + 'static) -> Self {
        let origin = Origin { backend: Box::new(backend), discovery: Shared::default() };
        Cluster { origin: Arc::new(origin), addons: None, lifetime: None }
    }

    /// A fresh cluster of one Kubernetes version, with no add-ons and no objects.
    ///
    /// `1.34` is v1.34.0. A full version such as `v1.30.4-eks-a737599` keeps its suffix, and a `+` at
    /// the end makes `Minor` read `30+`, as it does on some vendors' clusters.
    pub fn mock(version: &str) -> Result<Self> {
        mock::Mock::of(version).map(Cluster::new)
    }

    /// The mock of the latest Kubernetes version that this release knows.
    pub fn newest_mock() -> Self {
        Cluster::new(mock::Mock::newest())
    }

    /// The versions that there are mocks of, such as `1.34`, oldest first.
    pub fn mock_versions() -> Vec<String> {
        mock::names()
    }

    /// The cluster that a snapshot file records. The file is read now, and only now.
    pub fn snapshot(path: impl AsRef<Path>, limits: &Limits) -> Result<Self> {
        snapshot::Snapshot::open(path.as_ref(), limits).map(Cluster::new)
    }

    /// The API server that `settings` lead to. Nothing is read or contacted until a call needs it.
    #[cfg(feature = "cluster")]
    pub fn live(settings: KubeSettings) -> Self {
        Cluster { lifetime: settings.discovery_lifetime, ..Cluster::new(live::Live::new(settings)) }
    }

    /// A cluster whose discovery and objects the host supplies.
    pub fn custom(source: impl ClusterSource + 'static) -> Self {
        Cluster::new(custom::Custom(source))
    }

    /// The cluster that `--cluster` names: `live`, a Kubernetes version, or else the path of a
    /// snapshot, relative to the folder `base`.
    pub fn open(
        name: &str,
        base: impl AsRef<Path>,
        settings: &KubeSettings,
        limits: &Limits,
    ) -> Result<Self> {
        match name {
            "" => Err(Error::input("the cluster's name is empty; give a version, a snapshot file or `live`")),
            #[cfg(feature = "cluster")]
            "live" => Ok(Cluster::live(settings.clone())),
            #[cfg(not(feature = "cluster"))]
            "live" => {
                let _ = settings;
                Err(Error::input("a live cluster needs the feature `cluster`, which this build lacks"))
            }
            _ if mock::looks_like_version(name) => Cluster::mock(name),
            _ => Cluster::snapshot(base.as_ref().join(name), limits),
        }
    }

    /// The same cluster, also serving `GROUP/VERSION` or `GROUP/VERSION/Kind`.
    pub fn with_api(self, api: &str) -> Result<Self> {
        self.with_apis([api])
    }

    pub(crate) fn with_apis<'a>(self, apis: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        let addons = apis.into_iter().try_fold(AddOns::after(self.addons.as_deref()), AddOns::and_api)?;
        Ok(Cluster { addons: Some(Arc::new(addons)), ..self })
    }

    /// The same cluster, also serving what the CustomResourceDefinitions among these YAML or JSON
    /// documents define. Errors call the text `name`. A text that defines nothing is an error.
    pub fn with_crd_documents(self, name: &str, documents: &[u8], limits: &Limits) -> Result<Self> {
        self.with_crd_files(name, [(name, documents)], limits)
    }

    /// `name` is that of the folder or chart that holds the files.
    pub(crate) fn with_crd_files<'a>(
        self,
        name: &str,
        files: impl IntoIterator<Item = (&'a str, &'a [u8])>,
        limits: &Limits,
    ) -> Result<Self> {
        let addons = AddOns::after(self.addons.as_deref()).and_crds(name, files, limits)?;
        Ok(Cluster { addons: Some(Arc::new(addons)), ..self })
    }

    /// The same cluster, also serving those of the objects that are sound CustomResourceDefinitions.
    pub(crate) fn with_parsed_crds(self, crds: impl IntoIterator<Item = Data>) -> Self {
        Cluster { addons: Some(Arc::new(AddOns::after(self.addons.as_deref()).and_parsed(crds))), ..self }
    }

    /// Sets how long a discovery is trusted before a call asks again. By default a live cluster is asked
    /// before each render whether it still stands, and a [custom](Self::custom) one after ten minutes.
    #[must_use]
    pub fn with_discovery_lifetime(self, lifetime: Duration) -> Self {
        Cluster { lifetime: Some(lifetime), ..self }
    }

    /// Forgets the discovery, for this cluster and its clones.
    pub fn refresh(&self) {
        self.origin.discovery.forget();
    }

    /// What reports call this cluster: `mock 1.34`, `snapshot prod.json` or `live CONTEXT`.
    pub fn label(&self) -> String {
        self.origin.backend.label()
    }

    /// The version and the APIs that templates are shown, add-ons included.
    pub fn capabilities(&self, limits: &Limits) -> Result<Capabilities> {
        self.current_discovery(limits).map(Capabilities)
    }

    pub(crate) fn is_mock(&self) -> bool {
        self.origin.backend.is_mock()
    }

    /// The version and the APIs, add-ons included, as the last render saw them. However many threads ask, the
    /// cluster is asked once.
    pub(crate) fn discovery(&self, limits: &Limits) -> Result<Arc<Discovery>> {
        self.discovery_within(self.lifetime.unwrap_or(DEFAULT_LIFETIME), limits)
    }

    /// The same, as a render that starts now must see them: a CRD may have been installed a moment ago.
    pub(crate) fn current_discovery(&self, limits: &Limits) -> Result<Arc<Discovery>> {
        let usual = if self.origin.backend.is_live() { Duration::ZERO } else { DEFAULT_LIFETIME };
        self.discovery_within(self.lifetime.unwrap_or(usual), limits)
    }

    fn discovery_within(&self, lifetime: Duration, limits: &Limits) -> Result<Arc<Discovery>> {
        let Origin { backend, discovery } = &*self.origin;
        let own = discovery.get(lifetime, limits, || match discovery.peek() {
            Some(known) if backend.confirms(&known, limits)? => Ok(known),
            _ => backend.discover(limits).map(Arc::new),
        })?;
        Ok(match &self.addons {
            Some(addons) => addons.applied_to(own),
            None => own,
        })
    }

    /// A view of the cluster's objects for one run. It costs nothing until it is asked.
    pub(crate) fn session(&self, limits: &Limits) -> Arc<Session> {
        Arc::new(Session::new(self.clone(), limits.clone()))
    }
}

impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Cluster").field(&self.label()).finish()
    }
}
