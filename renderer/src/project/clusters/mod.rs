//! The clusters that entries name, each opened once.

pub(super) mod peers;

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use super::Runner;
use super::entry::Spec;
use crate::base::digest::Digest;
use crate::base::input;
use crate::render::manifests_in;
use crate::{ChartRef, Cluster, Helm, KubeSettings, Limits, Result};

pub(super) const LIVE: &str = "live";

/// More than a project has. A server that is sent ever new ones starts afresh here.
const MOST_KEPT: usize = 64;

pub(super) struct Clusters {
    settings: KubeSettings,
    /// By kube context. Kept apart, so that entries with different add-ons still share a discovery.
    live: Mutex<HashMap<Option<String>, Result<Cluster>>>,
    by_digest: Mutex<HashMap<String, Cluster>>,
}

/// A cluster, and the digest of all that it can answer. A live one has none.
#[derive(Clone)]
pub(super) struct Opened {
    pub cluster: Cluster,
    pub digest: Option<String>,
}

impl Clusters {
    pub fn new(settings: KubeSettings) -> Self {
        Clusters { settings, live: Mutex::default(), by_digest: Mutex::default() }
    }

    /// A cluster without add-ons: the live one, unless another is named.
    pub fn plain(&self, name: Option<&str>, folder: &Path, limits: &Limits) -> Result<Cluster> {
        self.in_context(name.unwrap_or(LIVE), None, folder, limits)
    }

    pub fn in_context(
        &self,
        name: &str,
        context: Option<&str>,
        folder: &Path,
        limits: &Limits,
    ) -> Result<Cluster> {
        if name != LIVE {
            return Cluster::open(name, folder, &self.settings, limits);
        }
        let open = || {
            let settings = context.into_iter().fold(self.settings.clone(), KubeSettings::context);
            Cluster::open(name, folder, &settings, limits)
        };
        let mut live = self.live.lock().unwrap_or_else(PoisonError::into_inner);
        live.entry(context.map(str::to_owned)).or_insert_with(open).clone()
    }

    /// A digest of all that the cluster `name` can answer, which is the same for a copy of its files.
    pub fn digest(&self, name: &str, spec: &Spec, runner: &Runner) -> Result<String> {
        let Runner { fetcher, limits, .. } = runner;
        let mut digest = Digest::default().bytes(format!("{:?}", spec.with_api));
        let mut files: Vec<&str> = spec.with_crds.iter().map(String::as_str).collect();
        if name == LIVE {
            digest = digest.bytes(format!("{LIVE} {:?}", spec.kube_context));
        } else {
            files.push(name);
        }
        for file in files {
            let path = spec.folder.join(file);
            if path.is_file() {
                digest = digest.bytes(input::read_file(&path, limits)?);
            } else if path.join("Chart.yaml").is_file() {
                digest =
                    digest.bytes(fetcher.source_digest(&ChartRef::path(path), Helm::default(), limits)?);
            } else if path.is_dir() {
                for (_, bytes) in manifests_in(&path, limits)? {
                    digest = digest.bytes(bytes);
                }
            } else {
                digest = digest.bytes(file);
            }
        }
        Ok(digest.hex())
    }

    /// Files are read on every call, so that an edited snapshot is seen.
    pub fn open(&self, name: &str, spec: &Spec, runner: &Runner) -> Result<Opened> {
        let Runner { renderer, limits, .. } = runner;
        let context = spec.kube_context.as_deref();
        // Reports call a cluster and its add-ons by their names.
        let names = format!("{name} {:?}", spec.with_crds);
        let digest = Digest::default().bytes(names).bytes(self.digest(name, spec, runner)?).hex();
        let mut kept = self.by_digest.lock().unwrap_or_else(PoisonError::into_inner);
        if !kept.contains_key(&digest) {
            if kept.len() >= MOST_KEPT {
                kept.clear();
            }
            let mut cluster = self.in_context(name, context, &spec.folder, limits)?;
            cluster = spec.with_api.iter().try_fold(cluster, |cluster, api| cluster.with_api(api))?;
            for file in &spec.with_crds {
                cluster = renderer.add_crds(cluster, &spec.folder.join(file), limits)?;
            }
            kept.insert(digest.clone(), cluster);
        }
        Ok(Opened { cluster: kept[&digest].clone(), digest: (name != LIVE).then_some(digest) })
    }
}
