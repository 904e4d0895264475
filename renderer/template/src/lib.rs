//! Go templates with Helm's function library and built-in objects.
//!
//! This crate is internal to `chartproof` and makes no promise of stability. [`render`] runs one
//! [`Job`]: every template of a chart tree, in Helm's order, on a heap that is freed at once.

mod cache;
mod call;
mod context;
mod coverage;
mod entropy;
mod error;
mod flavor;
mod format;
mod functions;
mod heap;
mod job;
mod objects;
mod run;
mod source_map;
mod spelling;
mod stack;
mod syntax;
#[cfg(test)]
mod tests;
mod trace;

pub use cache::Cache;
pub use coverage::{Branch, BranchKind, Coverage, FileCoverage, Line};
pub use error::{Error, ErrorKind, Limit};
pub use flavor::Flavor;
pub use functions::crypto::CertificateNames;
pub use job::{
    Budget, ChartScope, Entropy, Experiment, Facts, File, Job, KubeVersion, Lookup, Output, Query, Watcher,
};
pub use source_map::{Origin, SourceMap};
pub use trace::{Call, Fact, FactRead, Site, Trace};

use context::Context;
use error::Fault;
use heap::{Heap, Value};
use objects::scopes;
use run::{CallLog, Counter, Library, Machine, Mapper, Observer, Storage, Tracer, Unobserved};

/// Runs every template of the job's chart.
pub fn render(job: &Job<'_>, cache: &Cache) -> Result<Output, Error> {
    let (sources, storage, heap) = (scopes::sources(job.chart), Storage::new(), Heap::new(&job.budget));
    run_job(job, &sources, &storage, &heap, cache, &mut Unobserved)
}

/// Runs the job as [`render`] does, and records what its templates read, up to any error.
pub fn render_traced(
    job: &Job<'_>,
    experiment: Option<&Experiment<'_>>,
    cache: &Cache,
) -> (Result<Output, Error>, Trace) {
    let (sources, storage, heap) = (scopes::sources(job.chart), Storage::new(), Heap::new(&job.budget));
    let mut tracer = Tracer::new(experiment);
    let output = run_job(job, &sources, &storage, &heap, cache, &mut tracer);
    (output, tracer.finish())
}

/// Runs the job as [`render`] does, and records its calls from the first that generates something on, or
/// else `from_the_start`.
pub fn render_logged(
    job: &Job<'_>,
    from_the_start: bool,
    cache: &Cache,
) -> Result<(Output, Vec<Call>), Error> {
    let (sources, storage, heap) = (scopes::sources(job.chart), Storage::new(), Heap::new(&job.budget));
    let mut log = CallLog::new(from_the_start);
    let output = run_job(job, &sources, &storage, &heap, cache, &mut log)?;
    Ok((output, log.calls))
}

/// Runs the job as [`render`] does, and records where each byte of the output came from.
pub fn render_mapped(job: &Job<'_>, cache: &Cache) -> Result<(Output, SourceMap), Error> {
    let (sources, storage, heap) = (scopes::sources(job.chart), Storage::new(), Heap::new(&job.budget));
    let mut mapper = Mapper::new(job);
    let output = run_job(job, &sources, &storage, &heap, cache, &mut mapper)?;
    let map = mapper.finish(output.text.len());
    Ok((output, map))
}

/// Runs the job as [`render`] does, and counts the lines and branches that ran, up to any error.
pub fn render_covered(job: &Job<'_>, cache: &Cache) -> (Result<Output, Error>, Coverage) {
    let (sources, storage, heap) = (scopes::sources(job.chart), Storage::new(), Heap::new(&job.budget));
    let mut counter = Counter::default();
    let output = run_job(job, &sources, &storage, &heap, cache, &mut counter);
    let mut coverage = counter.finish();
    // Parsing stops at the first file that fails.
    if coverage.files().len() < sources.len() {
        coverage.add(&Coverage::empty(job.chart, job.flavor, &job.budget, cache));
    }
    (output, coverage)
}

fn run_job<'h>(
    job: &Job<'h>,
    sources: &'h [scopes::Source<'_>],
    storage: &'h Storage,
    heap: &'h Heap<'h>,
    cache: &'h Cache,
    observer: &mut impl Observer<'h>,
) -> Result<Output, Error> {
    cache.begin_render();
    let mut cx = Context::new(heap, job.flavor, job.budget, job.entropy, cache);
    cx.time_zone = job.time_zone;
    let rendered = stack::ensure(|| {
        // Every file is parsed before any runs, so a syntax error counts even where nothing would reach it.
        let mut library = Library::new(storage, sources.len());
        for source in sources {
            observer.parsed(&source.path, library.add_file(&cx, &source.path, source.bytes)?);
        }
        let roots = scopes::roots(&cx, job, observer)?;
        let mut machine = Machine::new(&cx, observer, library, job.facts.lookup, job.enable_dns);
        let mut files = Vec::with_capacity(sources.len());
        for source in sources.iter().filter(|source| !source.is_partial()) {
            let dot = scopes::dot(&cx, roots[source.chart], source);
            let part = dot.and_then(|dot| machine.run_file(&source.path, dot)).map_err(|mut fault| {
                fault.0.output = Some(source.path.clone());
                fault
            })?;
            files.push((source.path.clone(), machine.clean_file(part)));
        }
        let (text, used_lookup) = machine.finish();
        Ok(Output {
            text,
            files,
            used_entropy: cx.draws.used(),
            used_lookup,
            used_minor: cx.used_minor.get(),
        })
    });
    rendered.map_err(Fault::into_error)
}

/// Runs a lone template with no data, as `--name-template` does.
pub fn render_text(name: &str, source: &str, flavor: &Flavor) -> Result<String, Error> {
    let (name, source, budget) = (name.into(), source.to_owned().into(), Budget::default());
    let (cache, storage, heap) = (Cache::new(1 << 20), Storage::new(), Heap::new(&budget));
    let cx = Context::new(&heap, flavor, budget, Entropy::Real, &cache);
    let rendered = stack::ensure(|| {
        let (mut library, mut observer) = (Library::new(&storage, 1), Unobserved);
        library.add_file(&cx, &name, &source)?;
        let mut machine = Machine::new(&cx, &mut observer, library, None, false);
        machine.run_file(&name, Value::Missing)?;
        Ok(String::from_utf8_lossy(&machine.finish().0).into_owned())
    });
    rendered.map_err(Fault::into_error)
}
