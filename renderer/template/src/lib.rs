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
mod foreign;
mod format;
mod functions;
mod heap;
mod job;
mod objects;
mod reuse;
mod run;
mod source_map;
mod spelling;
mod stack;
mod survey;
mod syntax;
#[cfg(test)]
mod tests;
mod trace;

pub use cache::Cache;
pub use coverage::{Branch, BranchKind, Coverage, FileCoverage, Line};
pub use error::{Error, ErrorKind, Limit};
pub use flavor::{Flavor, FunctionSet};
pub use foreign::{ForeignTemplate, MissingKey};
pub use functions::crypto::CertificateNames;
pub use job::{
    Budget, ChartScope, Entropy, Experiment, Facts, File, Job, KubeVersion, Lookup, Output, Query, Watcher,
};
pub use reuse::{Earlier, Effects, Part, Recalled};
pub use source_map::{Origin, SourceMap};
pub use survey::{Condition, Form, Key, KeyId, Keys, Mention, Misspelling, Survey, Use, survey};
pub use trace::{Call, Fact, FactRead, Site, Trace, Tracing, ValueReads};

use bytes::Bytes;
use context::Context;
use error::Fault;
use heap::{Heap, Map, Value};
use objects::scopes;
use run::{CallLog, Counter, Decisions, Library, Machine, Mapper, Observer, Storage, Tracer, Unobserved};

/// Runs every template of the job's chart.
pub fn render(job: &Job<'_>, cache: &Cache) -> Result<Output, Error> {
    let (sources, storage, heap) = (scopes::sources(job.chart), Storage::new(), Heap::new(&job.budget));
    run_job(job, &sources, &storage, &heap, cache, &mut Unobserved, None)
}

/// Runs the job as [`render`] does, and records what its templates read, up to any error.
pub fn render_traced(job: &Job<'_>, tracing: Tracing<'_>, cache: &Cache) -> (Result<Output, Error>, Trace) {
    let (sources, storage, heap) = (scopes::sources(job.chart), Storage::new(), Heap::new(&job.budget));
    let (mut tracer, earlier) = match tracing {
        Tracing::FactsAndValues => (Tracer::with_values(), None),
        Tracing::Facts { experiment, earlier } => (Tracer::new(experiment), earlier),
    };
    let output = run_job(job, &sources, &storage, &heap, cache, &mut tracer, earlier);
    (output, tracer.finish())
}

/// Runs the job as [`render`] does, and records its calls from the first that generates something on, or
/// else `from_the_start`. A template that is recalled from `earlier` makes no calls.
pub fn render_logged(
    job: &Job<'_>,
    from_the_start: bool,
    earlier: Option<&mut dyn Earlier>,
    cache: &Cache,
) -> Result<(Output, Vec<Call>), Error> {
    let (sources, storage, heap) = (scopes::sources(job.chart), Storage::new(), Heap::new(&job.budget));
    let mut log = CallLog::new(from_the_start);
    let output = run_job(job, &sources, &storage, &heap, cache, &mut log, earlier)?;
    Ok((output, log.calls))
}

/// Runs the job as [`render`] does, and records where each byte of [`Output::text`] came from. A template that is
/// recalled from `earlier` has no part in that.
pub fn render_mapped(
    job: &Job<'_>,
    earlier: Option<&mut dyn Earlier>,
    cache: &Cache,
) -> Result<(Output, SourceMap), Error> {
    let (sources, storage, heap) = (scopes::sources(job.chart), Storage::new(), Heap::new(&job.budget));
    let mut mapper = Mapper::new(job);
    let output = run_job(job, &sources, &storage, &heap, cache, &mut mapper, earlier)?;
    let map = mapper.finish(output.text.len());
    Ok((output, map))
}

/// Runs the job as [`render`] does, and counts the lines and branches that ran, up to any error.
pub fn render_covered(job: &Job<'_>, cache: &Cache) -> (Result<Output, Error>, Coverage) {
    let (sources, storage, heap) = (scopes::sources(job.chart), Storage::new(), Heap::new(&job.budget));
    let mut counter = Counter::default();
    let output = run_job(job, &sources, &storage, &heap, cache, &mut counter, None);
    let mut coverage = counter.finish();
    // Parsing stops at the first file that fails.
    if coverage.files().len() < sources.len() {
        coverage.add(&Coverage::empty(job.chart, job.flavor, &job.budget, cache));
    }
    (output, coverage)
}

/// Runs the job, and gives the places that decide something by one of `stand_ins`, up to any error.
pub fn decisions(job: &Job<'_>, stand_ins: &[String], cache: &Cache) -> Vec<Site> {
    let (sources, storage, heap) = (scopes::sources(job.chart), Storage::new(), Heap::new(&job.budget));
    let mut decisions = Decisions::new(stand_ins);
    // Whoever asks this renders the job too, and gets its error then.
    let _ = run_job(job, &sources, &storage, &heap, cache, &mut decisions, None);
    decisions.sites
}

fn run_job<'h>(
    job: &Job<'h>,
    sources: &'h [scopes::Source<'_>],
    storage: &'h Storage,
    heap: &'h Heap<'h>,
    cache: &'h Cache,
    observer: &mut impl Observer<'h>,
    earlier: Option<&mut dyn Earlier>,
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
        let machine = Machine::new(&cx, observer, library, job.facts.lookup, job.enable_dns);
        run_files(&cx, machine, sources, &roots, earlier)
    });
    rendered.map_err(Fault::into_error)
}

/// Runs or recalls each file that is no partial.
fn run_files<'h>(
    cx: &Context<'h>,
    mut machine: Machine<'_, 'h, impl Observer<'h>>,
    sources: &'h [scopes::Source<'_>],
    roots: &[Map<'h>],
    mut earlier: Option<&mut dyn Earlier>,
) -> Result<Output, Fault> {
    let of_setup = cx.effects.get();
    let (mut output, mut parts) = (Output { effects: of_setup, ..Output::default() }, Vec::new());
    for (position, source) in sources.iter().filter(|source| !source.is_partial()).enumerate() {
        let blame = |mut fault: Fault| {
            fault.0.output = Some(source.path.clone());
            fault
        };
        let dot = scopes::dot(cx, roots[source.chart], source).map_err(blame)?;
        let (text, effects) = match earlier.as_mut().and_then(|earlier| earlier.recall(position)) {
            Some(recalled) => {
                machine.recall_file(&recalled);
                (recalled.text.clone(), recalled.effects)
            }
            None => {
                let (part, effects) = machine.run_file(&source.path, dot, of_setup).map_err(blame)?;
                parts.push((position, part));
                (Bytes::new(), effects)
            }
        };
        earlier.iter_mut().for_each(|earlier| earlier.passed(position, effects));
        output.files.push((source.path.clone(), text));
        output.effects = output.effects | effects;
    }
    output.text = machine.finish().into();
    parts.into_iter().for_each(|(position, part)| output.files[position].1 = output.text.slice(part));
    Ok(output)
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
        machine.run_named(&name, Value::Missing)?;
        Ok(String::from_utf8_lossy(&machine.finish()).into_owned())
    });
    rendered.map_err(Fault::into_error)
}
