//! The clusters that entries name, each opened once.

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

    /// Files are read on every call, so that an edited snapshot is seen.
    pub fn open(&self, name: &str, spec: &Spec, runner: &Runner) -> Result<Opened> {
        let Runner { renderer, fetcher, limits, .. } = runner;
        let context = spec.kube_context.as_deref().filter(|_| name == LIVE);
        let mut digest = Digest::default().bytes(name).bytes(format!("{:?} {context:?}", spec.with_api));
        for file in
            [name].into_iter().filter(|name| *name != LIVE).chain(spec.with_crds.iter().map(String::as_str))
        {
            digest = match spec.folder.join(file) {
                path if path.is_file() => digest.bytes(input::read_file(&path, limits)?),
                path if path.join("Chart.yaml").is_file() => {
                    digest.bytes(fetcher.source_digest(&ChartRef::path(path), Helm::default(), limits)?)
                }
                path if path.is_dir() => (manifests_in(&path, limits)?.iter())
                    .fold(digest.bytes(file), |digest, (name, bytes)| digest.bytes(name).bytes(bytes)),
                _ => digest.bytes(file),
            };
        }
        let digest = digest.hex();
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
