//! Where charts come from: folders, archives, repositories and registries.
#![allow(dead_code)]

mod reference;
mod settings;

use std::path::PathBuf;
use std::sync::Arc;

pub use reference::{Access, ChartRef};
pub use settings::{FetcherBuilder, Progress};

use crate::{Chart, Error, ErrorKind, Helm, Limits, Result};

/// Finds, downloads and loads charts. Clones share their caches and connections.
#[derive(Clone, Debug)]
pub struct Fetcher(Arc<FetcherBuilder>);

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
        Fetcher(Arc::new(settings))
    }

    /// The folder that keeps downloads, which need not exist yet.
    pub fn cache_dir(&self) -> Option<PathBuf> {
        self.0.cache_path()
    }

    /// The chart that `reference` names.
    pub fn chart(&self, reference: &ChartRef, _helm: Helm, limits: &Limits) -> Result<Chart> {
        Chart::open(reference.local_path(), limits)
    }

    /// Whether Helm would download `name` if it were given as a values file.
    pub fn is_url(name: &str) -> bool {
        name.split_once("://").is_some_and(|(scheme, _)| {
            ["http", "https", "oci"].iter().any(|known| scheme.eq_ignore_ascii_case(known))
        })
    }

    /// The contents of a URL, such as a values file.
    pub fn read_url(&self, url: &str, _limits: &Limits) -> Result<Vec<u8>> {
        Err(Error::new(ErrorKind::Fetch, format!("cannot download {}", reference::without_secrets(url))))
    }
}
