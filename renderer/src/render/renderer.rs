//! The long-lived owner of the caches.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use chartproof_template::{Cache, Entropy};

use crate::manifest::Readings;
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
        let (plan, output) = self.while_parsing_ahead(release, || {
            let plan = plan(release)?;
            plan.output(&self.cache).map(|output| (plan, output))
        })?;
        let slips = plan.inputs.slips(&[&output.text]);
        let manifest = Manifest::of(&plan, output, &Readings::default());
        let mut manifest = manifest.map_err(|error| plan.located(error, &self.cache))?.handed_on(&plan)?;
        let nameless: Vec<_> = manifest.nameless_warnings().collect();
        let unanswered = plan.inputs.session.iter().flat_map(|session| session.unanswered());
        let others = release
            .warnings
            .iter()
            .chain(&plan.inputs.prepared.warnings)
            .cloned()
            .chain(plan.notes)
            .chain(unanswered);
        manifest.warnings.extend(others.chain(slips).chain(nameless));
        Ok(manifest)
    }

    /// What each template prints, by path, whether or not it is YAML. For finding out why
    /// [`render`](Self::render) failed with [`ErrorKind::Manifest`](crate::ErrorKind).
    pub(crate) fn render_unchecked(&self, release: &Release) -> Result<Vec<(String, Vec<u8>)>> {
        let output = plan(release)?.output(&self.cache)?;
        let mut files: Vec<_> =
            output.files.iter().map(|(name, text)| (name.to_string(), text.to_vec())).collect();
        files.sort();
        Ok(files)
    }

    /// Does `work`. The first render is often the only one, so there a second thread parses a large chart's
    /// schema and templates while `work` is still reading its values.
    fn while_parsing_ahead<T>(&self, release: &Release, work: impl FnOnce() -> T) -> T {
        let (root, limits) = (release.chart.root(), &release.limits);
        let schema = root.schema.as_ref().filter(|_| !release.switches.skip_schema_validation);
        let mut bytes = schema.map_or(0, |schema| schema.size());
        root.visit(&mut |package| bytes += package.templates.iter().map(|it| it.bytes.len()).sum::<usize>());
        if self.cache.renders() > 0 || bytes < WORTH_A_THREAD {
            return work();
        }
        let flavor = &release.helm_for(&[release.mode_or_default()]).flavor;
        let is_done = AtomicBool::new(false);
        let parse = || {
            schema.inspect(|schema| schema.read_ahead(limits));
            let budget = limits.budget();
            // The root comes first here and last in the render, so the two meet in the middle.
            root.visit(&mut |package| {
                for template in package.templates.iter().take_while(|_| !is_done.load(Ordering::Relaxed)) {
                    self.cache.parse_ahead(template, flavor, &budget);
                }
            });
        };
        thread::scope(|scope| {
            // Where no thread is to be had, the render parses everything itself.
            let _ = thread::Builder::new().spawn_scoped(scope, parse);
            let result = work();
            is_done.store(true, Ordering::Relaxed);
            result
        })
    }
}

fn plan(release: &Release) -> Result<Plan> {
    let mode = release.mode_or_default();
    let inputs = Inputs::new(release.clone(), release.helm_for(&[mode]))?;
    Plan::new(Arc::new(inputs), mode, Entropy::Real)
}
