//! What a [`Fetcher`] is told once: where its files are, and how it uses the network.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::Fetcher;

/// Something that a [`Fetcher`] tells its host as it works.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Progress<'a> {
    /// A download has begun or advanced.
    #[non_exhaustive]
    Downloading {
        /// What is downloaded, without credentials.
        url: &'a str,
        /// The bytes so far.
        received: u64,
        /// The bytes in all, if the server told.
        total: Option<u64>,
    },
    /// A server has not begun to answer for some seconds.
    #[non_exhaustive]
    Waiting {
        /// Its scheme, host and port.
        server: &'a str,
        /// How long it is waited for in all.
        patience: Duration,
    },
    /// A download has ended, well or not.
    #[non_exhaustive]
    Ended {
        /// What was downloaded.
        url: &'a str,
    },
    /// Something that the user should know, though the call goes on.
    Warning(&'a str),
}

type Listener = Arc<dyn Fn(Progress<'_>) + Send + Sync>;

/// The settings of a [`Fetcher`]. Nothing is read or set up until a chart needs it.
#[derive(Clone)]
#[must_use]
pub struct FetcherBuilder {
    pub(super) reads_env: bool,
    pub(super) cache_dir: Option<PathBuf>,
    pub(super) repository_config: Option<PathBuf>,
    pub(super) repository_cache: Option<PathBuf>,
    pub(super) registry_config: Option<PathBuf>,
    pub(super) revalidate_after: Option<Duration>,
    pub(super) offline: bool,
    pub(super) refresh: bool,
    pub(super) timeout: Duration,
    pub(super) memory_bytes: usize,
    listener: Option<Listener>,
}

impl Default for FetcherBuilder {
    fn default() -> Self {
        FetcherBuilder {
            reads_env: false,
            cache_dir: None,
            repository_config: None,
            repository_cache: None,
            registry_config: None,
            revalidate_after: None,
            offline: false,
            refresh: false,
            timeout: Duration::from_secs(120),
            memory_bytes: 256 << 20,
            listener: None,
        }
    }
}

impl FetcherBuilder {
    /// Takes whatever is not set here from the environment, as Helm does: `HELM_*`, `XDG_*`, `HOME`,
    /// `DOCKER_CONFIG`, the proxy variables, and `CHARTPROOF_CACHE` for the cache folder.
    pub fn with_env(self) -> Self {
        FetcherBuilder { reads_env: true, ..self }
    }

    /// The folder that keeps downloads. With none, only loaded charts are kept, in memory.
    pub fn cache_dir(self, folder: impl Into<PathBuf>) -> Self {
        FetcherBuilder { cache_dir: Some(folder.into()), ..self }
    }

    /// Helm's `repositories.yaml`.
    pub fn repository_config(self, file: impl Into<PathBuf>) -> Self {
        FetcherBuilder { repository_config: Some(file.into()), ..self }
    }

    /// Helm's folder of repository indexes. Adding or updating a repository leaves its index there too.
    pub fn repository_cache(self, folder: impl Into<PathBuf>) -> Self {
        FetcherBuilder { repository_cache: Some(folder.into()), ..self }
    }

    /// Helm's file of registry logins, in Docker's format.
    pub fn registry_config(self, file: impl Into<PathBuf>) -> Self {
        FetcherBuilder { registry_config: Some(file.into()), ..self }
    }

    /// Whether only the cache is used. What it lacks is then an error.
    pub fn offline(self, offline: bool) -> Self {
        FetcherBuilder { offline, ..self }
    }

    /// Whether the server must answer for every chart. Otherwise one that is named by its digest is taken
    /// from the cache, and so is any other, with a [warning](Progress::Warning), if its server is out of reach.
    pub fn refresh(self, refresh: bool) -> Self {
        FetcherBuilder { refresh, ..self }
    }

    /// How long a server's answer about a version, a tag or a range is reused, its refusals and its
    /// silence included. By default every call asks again, but for a loaded chart whose
    /// [`version`](super::ChartRef::version) is a whole one, which stands for a minute. A run over many
    /// releases wants one answer.
    pub fn revalidate_after(self, age: Duration) -> Self {
        FetcherBuilder { revalidate_after: Some(age), ..self }
    }

    /// How long one request may take. The default is Helm's, two minutes.
    pub fn timeout(self, timeout: Duration) -> Self {
        FetcherBuilder { timeout, ..self }
    }

    /// How many bytes of loaded charts stay in memory; 256 MiB by default.
    pub fn memory_bytes(self, bytes: usize) -> Self {
        FetcherBuilder { memory_bytes: bytes, ..self }
    }

    /// Calls `listener` as downloads advance. It may be called from any thread.
    pub fn on_progress(self, listener: impl Fn(Progress<'_>) + Send + Sync + 'static) -> Self {
        FetcherBuilder { listener: Some(Arc::new(listener)), ..self }
    }

    /// The fetcher.
    pub fn build(self) -> Fetcher {
        Fetcher::with_settings(self)
    }

    pub(super) fn report(&self, progress: Progress<'_>) {
        if let Some(listener) = &self.listener {
            listener(progress);
        }
    }

    fn variable(&self, name: &str) -> Option<PathBuf> {
        self.reads_env.then(|| std::env::var_os(name))?.filter(|value| !value.is_empty()).map(PathBuf::from)
    }

    fn home(&self) -> Option<PathBuf> {
        self.variable("HOME").or_else(|| self.variable("USERPROFILE"))
    }

    /// The XDG folder that `variable` names, or the platform's own.
    fn user_dir(&self, variable: &str, [unix, mac, windows]: [&str; 3]) -> Option<PathBuf> {
        self.variable(variable).or_else(|| match std::env::consts::OS {
            "windows" => self.variable(windows),
            "macos" => Some(self.home()?.join(mac)),
            _ => Some(self.home()?.join(unix)),
        })
    }

    fn user_cache(&self) -> Option<PathBuf> {
        self.user_dir("XDG_CACHE_HOME", [".cache", "Library/Caches", "TEMP"])
    }

    fn helm_config(&self) -> Option<PathBuf> {
        self.variable("HELM_CONFIG_HOME").or_else(|| {
            Some(
                self.user_dir("XDG_CONFIG_HOME", [".config", "Library/Preferences", "APPDATA"])?.join("helm"),
            )
        })
    }

    pub(super) fn cache_path(&self) -> Option<PathBuf> {
        (self.cache_dir.clone()).or_else(|| self.variable("CHARTPROOF_CACHE")).or_else(|| {
            Some(self.variable("HELM_CACHE_HOME").or_else(|| self.user_cache())?.join("chartproof"))
        })
    }

    pub(super) fn repositories_path(&self) -> Option<PathBuf> {
        (self.repository_config.clone())
            .or_else(|| self.variable("HELM_REPOSITORY_CONFIG"))
            .or_else(|| Some(self.helm_config()?.join("repositories.yaml")))
    }

    pub(super) fn helm_indexes_path(&self) -> Option<PathBuf> {
        (self.repository_cache.clone()).or_else(|| self.variable("HELM_REPOSITORY_CACHE")).or_else(|| {
            let home = self.variable("HELM_CACHE_HOME").or_else(|| Some(self.user_cache()?.join("helm")));
            Some(home?.join("repository"))
        })
    }

    pub(super) fn logins_path(&self) -> Option<PathBuf> {
        (self.registry_config.clone())
            .or_else(|| self.variable("HELM_REGISTRY_CONFIG"))
            .or_else(|| Some(self.helm_config()?.join("registry/config.json")))
    }

    /// Docker's own logins, which Helm falls back to.
    pub(super) fn docker_logins_path(&self) -> Option<PathBuf> {
        Some(
            self.variable("DOCKER_CONFIG")
                .or_else(|| Some(self.home()?.join(".docker")))?
                .join("config.json"),
        )
    }
}

impl fmt::Debug for FetcherBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FetcherBuilder")
            .field("cache_dir", &self.cache_dir)
            .field("offline", &self.offline)
            .field("refresh", &self.refresh)
            .finish_non_exhaustive()
    }
}
