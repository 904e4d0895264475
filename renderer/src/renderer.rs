//! The long-lived owner of the caches.

use std::sync::Arc;

use chartproof_template::{Cache, Entropy};

use crate::render::{Inputs, Plan};
use crate::{Manifest, Release, Result};

const DEFAULT_CACHE_BYTES: usize = 64 << 20;

/// Renders and compares releases. Make one and keep it: it shares parsed templates between all its
/// calls, from any thread. Clones share the caches.
#[derive(Clone)]
pub struct Renderer {
    pub(crate) cache: Arc<Cache>,
}

impl Default for Renderer {
    fn default() -> Self {
        Renderer::new()
    }
}

impl Renderer {
    /// A renderer whose caches hold about 64 MiB at most.
    pub fn new() -> Self {
        Renderer::with_cache_bytes(DEFAULT_CACHE_BYTES)
    }

    /// A renderer whose caches hold about `bytes` at most.
    pub fn with_cache_bytes(bytes: usize) -> Self {
        Renderer { cache: Arc::new(Cache::new(bytes)) }
    }

    /// Renders a release in its mode, with real randomness and the real time.
    pub fn render(&self, release: &Release) -> Result<Manifest> {
        let plan = plan(release)?;
        let mut manifest = plan.run(&self.cache)?;
        let nameless: Vec<_> = manifest.nameless_warnings().collect();
        let unanswered = plan.inputs.session.iter().flat_map(|session| session.unanswered());
        let others = release
            .warnings
            .iter()
            .chain(&plan.inputs.prepared.warnings)
            .cloned()
            .chain(plan.notes)
            .chain(unanswered);
        manifest.warnings.extend(others.chain(nameless));
        Ok(manifest)
    }

    /// What each template prints, by path, whether or not it is YAML. For finding out why
    /// [`render`](Self::render) failed with [`ErrorKind::Manifest`](crate::ErrorKind).
    pub fn render_unchecked(&self, release: &Release) -> Result<Vec<(String, Vec<u8>)>> {
        let output = plan(release)?.output(&self.cache)?;
        let mut files: Vec<_> = output
            .files
            .iter()
            .map(|(name, range)| (name.to_string(), output.text[range.clone()].to_vec()))
            .collect();
        files.sort();
        Ok(files)
    }
}

fn plan(release: &Release) -> Result<Plan> {
    let mode = release.mode_or_default();
    let inputs = Inputs::new(release.clone(), release.helm_for(&[mode]))?;
    Plan::new(Arc::new(inputs), mode, Entropy::Real)
}
