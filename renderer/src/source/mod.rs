//! Where charts come from: folders, archives, repositories and registries.
//!
//! A [`ChartRef`] is located as a `Place`. A place on disk is opened; any other is an `Address` that
//! `remote` turns into an [`Archive`], through the cache on disk. `memory` keeps what was loaded.
#![cfg_attr(not(feature = "fetch"), allow(dead_code))]

mod archive;
mod dependencies;
mod fingerprint;
mod json_path;
mod lock;
mod memory;
pub(crate) mod mirrors;
mod place;
pub(crate) mod plugin;
mod reference;
#[cfg_attr(not(feature = "fetch"), path = "no_remote.rs")]
mod remote;
mod repositories;
mod settings;
mod show;
mod stamp;
mod status;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::base::program::Terms;
use crate::{Chart, Error, ErrorKind, Helm, Limits, Result};
pub use archive::{Archive, Signer};
use memory::{Key, Loaded, Memory};
use place::Place;
use reference::Missing;
pub use reference::{Access, ChartRef};
pub(crate) use reference::{StaleLock, without_secrets};
pub use repositories::Repository;
pub use settings::{FetcherBuilder, Progress};
pub use show::ChartPart;
pub use status::DependencyStatus;

/// The folders of the cache. Nothing else in it is ours to delete.
const CACHE_FOLDERS: [&str; 7] = ["refs", "indexes", "blobs", "git", "tmp", "results", "builds"];

/// The types of the layer that holds a chart in a registry: today's, and an older one.
pub(crate) const CHART_LAYERS: [&str; 2] =
    ["application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip"];

/// A host that asks for one version in a loop should not send a request on each turn.
const WHOLE_VERSION_LIFETIME: Duration = Duration::from_secs(60);

/// Finds, downloads and loads charts. Clones share their caches and connections.
///
/// ```no_run
/// use chartproof::{ChartRef, Fetcher, Helm, Limits};
///
/// let shop = ChartRef::new("shop").repo("https://charts.example.com").version("1.2.3");
/// let chart = Fetcher::from_env().chart(&shop, Helm::V4, &Limits::default())?;
/// # Ok::<(), chartproof::Error>(())
/// ```
#[derive(Clone)]
pub struct Fetcher(Arc<Shared>);

struct Shared {
    settings: FetcherBuilder,
    memory: Memory,
    fingerprints: fingerprint::Fingerprints,
    remote: remote::State,
}

/// One call of the public API.
#[derive(Clone, Copy)]
struct Call<'a> {
    settings: &'a FetcherBuilder,
    remote: &'a remote::State,
    limits: &'a Limits,
    began: Instant,
    /// Whether only a server's own answer will do, even for a digest.
    refresh: bool,
    /// Whether the cache stands in if the request at hand gets no answer.
    has_fallback: bool,
    keyring: Option<&'a Path>,
    wants_provenance: bool,
    /// Where warnings are kept for the calls that get the same chart from memory.
    warned: Option<&'a Mutex<Vec<String>>>,
}

impl Call<'_> {
    /// Whether an answer that a server gave at `time` will do for this call.
    fn is_recent(&self, time: Instant) -> bool {
        self.began.saturating_duration_since(time) <= self.settings.revalidate_after.unwrap_or_default()
    }

    /// How long a loaded chart stands for its address.
    fn trusts(&self, address: &place::Address) -> Duration {
        match self.settings.revalidate_after {
            _ if self.refresh => Duration::ZERO,
            _ if remote::is_pinned(address) => Duration::MAX,
            None if address.version.as_deref().is_some_and(place::is_exact) => WHOLE_VERSION_LIFETIME,
            _ => Duration::ZERO,
        }
    }

    fn terms(&self, most_bytes: u64) -> Terms<'_> {
        Terms { most_bytes, timeout: self.settings.timeout, limits: self.limits, kind: ErrorKind::Fetch }
    }

    fn warn(&self, message: &str) {
        self.settings.report(Progress::Warning(message));
        self.limits.warn(message);
        self.warned
            .inspect(|warned| warned.lock().unwrap_or_else(PoisonError::into_inner).push(message.into()));
    }
}

fn may_be_stale(cause: &Error) -> String {
    format!("{}; what is cached from there is used, and may be stale", cause.message())
}

fn failure(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Fetch, message)
}

impl Default for Fetcher {
    fn default() -> Self {
        Fetcher::builder().build()
    }
}

impl Fetcher {
    /// Settings that start from nothing: no cache folder, no Helm configuration and no proxy.
    pub fn builder() -> FetcherBuilder {
        FetcherBuilder::default()
    }

    /// A fetcher that finds its cache, Helm's configuration and proxies through the environment.
    pub fn from_env() -> Self {
        Fetcher::builder().with_env().build()
    }

    fn with_settings(settings: FetcherBuilder) -> Self {
        let memory = Memory::new(settings.memory_bytes);
        Fetcher(Arc::new(Shared {
            settings,
            memory,
            fingerprints: Default::default(),
            remote: Default::default(),
        }))
    }

    fn call<'a>(&'a self, limits: &'a Limits) -> Call<'a> {
        let Shared { settings, remote, .. } = &*self.0;
        let refresh = settings.refresh && !settings.offline;
        Call {
            settings,
            remote,
            limits,
            began: Instant::now(),
            refresh,
            has_fallback: false,
            keyring: None,
            wants_provenance: false,
            warned: None,
        }
    }

    fn call_for<'a>(&'a self, reference: &'a ChartRef, limits: &'a Limits) -> Call<'a> {
        let call = self.call(limits);
        Call {
            refresh: call.refresh || (reference.refresh && !call.settings.offline),
            keyring: reference.keyring.as_deref(),
            wants_provenance: reference.keyring.is_some(),
            ..call
        }
    }

    /// The chart that `reference` names. It comes from memory while its files, or what its server has,
    /// stay the same, and calls that ask for it at once share one download.
    pub fn chart(&self, reference: &ChartRef, helm: Helm, limits: &Limits) -> Result<Chart> {
        limits.check_cancelled()?;
        let warned = Mutex::default();
        let call = Call { warned: Some(&warned), ..self.call_for(reference, limits) };
        let place = Place::of(reference, helm, &call)?;
        let chart =
            self.0.memory.get(Key::new(&place, reference, &call), &call, |previous| match &place {
                Place::Disk(path) => load_from_disk(path, reference, &call),
                Place::Remote(address) => {
                    let chart = match previous.filter(|_| call.keyring.is_none()) {
                        Some(chart) if chart.digest() == remote::content(address, &call)? => chart.clone(),
                        _ => remote::fetch(address, &call)?.chart,
                    };
                    let watched = call.keyring.into_iter().map(Path::to_owned).collect();
                    Ok(Loaded { chart, good_for: call.trusts(address), watched })
                }
            })?;
        Ok(self.with_retriever(chart, Some(place), &reference.mirrors))
    }

    /// The archive that `reference` names in a repository or a registry, whatever is on disk under that
    /// name. With `provenance`, its provenance file comes along if it has one.
    pub fn pull(&self, reference: &ChartRef, provenance: bool, limits: &Limits) -> Result<Archive> {
        let mut call = self.call_for(reference, limits);
        call.wants_provenance |= provenance;
        let archive = remote::fetch(&place::Address::of(reference, &call)?, &call)?;
        Ok(Archive { chart: self.with_retriever(archive.chart, None, &reference.mirrors), ..archive })
    }

    /// Whether Helm would download `name` if it were given as a values file.
    pub(crate) fn is_url(name: &str) -> bool {
        place::has_scheme(name, "http") || place::has_scheme(name, "https")
    }

    /// The contents of a URL, such as a values file. They may be secret, so they are never cached.
    pub fn read_url(&self, url: &str, limits: &Limits) -> Result<Vec<u8>> {
        remote::read_url(url, &self.call(limits))
    }

    pub(crate) fn is_offline(&self) -> bool {
        self.0.settings.offline
    }

    /// Shows `work`, which another program does, as a download of `url`.
    pub(crate) fn while_downloading<T>(&self, url: &str, work: impl FnOnce() -> T) -> T {
        self.0.settings.report(Progress::Downloading { url, received: 0, total: None });
        let outcome = work();
        self.0.settings.report(Progress::Ended { url });
        outcome
    }

    /// Warns that the cache stands in for a server that failed, or fails too if only the server's answer will do.
    pub(crate) fn fall_back_on_cache(&self, failure: Error, limits: &Limits) -> Result<()> {
        let call = self.call(limits);
        if call.refresh {
            return Err(failure);
        }
        call.warn(&may_be_stale(&failure));
        Ok(())
    }

    /// The folder that keeps downloads, which need not exist yet.
    pub fn cache_dir(&self) -> Option<PathBuf> {
        self.0.settings.cache_path()
    }

    /// Deletes all that is cached, in memory and on disk, stored results included.
    pub fn clean_cache(&self) -> Result<()> {
        self.0.memory.clear();
        let Some(root) = self.cache_dir() else { return Ok(()) };
        for folder in CACHE_FOLDERS.map(|name| root.join(name)) {
            match std::fs::remove_dir_all(&folder) {
                Err(cause) if cause.kind() != std::io::ErrorKind::NotFound => {
                    return Err(Error::io("delete", &folder, &cause));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

fn load_from_disk(path: &Path, reference: &ChartRef, call: &Call<'_>) -> Result<Loaded> {
    let mut watched = vec![path.to_owned()];
    if let Some(keyring) = call.keyring {
        let chart = Archive::open_verified(path, keyring, call)?.chart;
        watched.extend([archive::provenance_path(path), keyring.to_owned()]);
        return Ok(Loaded { chart, good_for: Duration::MAX, watched });
    }
    let chart = reference.mirrors.open(path, call.limits)?;
    if reference.missing == Missing::Left || chart.missing_dependencies().is_empty() || !path.is_dir() {
        return Ok(Loaded { chart, good_for: Duration::MAX, watched });
    }
    let dependencies = dependencies::Dependencies::of(&chart, path, &reference.access, call)?;
    if let Missing::Resolved(stale_lock) = reference.missing {
        return dependencies.add_missing(&reference.mirrors, stale_lock, 0);
    }
    dependencies.update()?;
    Ok(Loaded { chart: Chart::open(path, call.limits)?, good_for: Duration::MAX, watched })
}

impl fmt::Debug for Fetcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Fetcher").field(&self.0.settings).finish()
    }
}
