//! The long-lived owner of the caches.

use std::sync::Arc;

use chartproof_template::{Cache, Entropy, second_core};

use crate::render::{Inputs, Plan};
use crate::{Manifest, Release, Result};

const DEFAULT_CACHE_BYTES: usize = 64 << 20;
/// Less text than this is parsed sooner than a thread starts.
const WORTH_A_THREAD: usize = 96 << 10;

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
        let parsing = self.parse_ahead(release);
        let plan = plan(release)?;
        let output = plan.output(&self.cache)?;
        drop(parsing);
        let mut manifest = Manifest::of(&plan, output)?;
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

    /// The first render is often the only one, so there a second thread parses a large chart's schema and
    /// templates while this one is still reading its values. Nothing waits for it. It stops when the result is dropped.
    fn parse_ahead(&self, release: &Release) -> Option<Arc<()>> {
        if !self.cache.is_cold() {
            return None;
        }
        let schema = release.chart.root().schema.clone().filter(|_| !release.switches.skip_schema_validation);
        let mut templates = Vec::new();
        // The root comes first here and last in the render, so the two meet in the middle.
        release.chart.root().visit(&mut |package| templates.extend_from_slice(&package.templates));
        let bytes: usize = templates.iter().map(|template| template.bytes.len()).sum();
        if bytes + schema.as_ref().map_or(0, |schema| schema.size()) < WORTH_A_THREAD {
            return None;
        }
        let flavor = &release.helm_for(&[release.mode_or_default()]).dialect().flavor;
        let (cache, limits, wanted) = (self.cache.clone(), release.limits.clone(), Arc::new(()));
        let watch = Arc::downgrade(&wanted);
        second_core::spawn(move || {
            schema.inspect(|schema| schema.read_ahead(&limits));
            let budget = limits.budget();
            for template in templates.iter().take_while(|_| watch.strong_count() > 0) {
                cache.parse_ahead(template, flavor, &budget);
            }
        });
        Some(wanted)
    }
}

fn plan(release: &Release) -> Result<Plan> {
    let mode = release.mode_or_default();
    let inputs = Inputs::new(release.clone(), release.helm_for(&[mode]))?;
    Plan::new(Arc::new(inputs), mode, Entropy::Real)
}
