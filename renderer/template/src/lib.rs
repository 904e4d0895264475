//! Go templates with Helm's function library and built-in objects.
//!
//! This crate is internal to `chartproof` and makes no promise of stability. [`render`] runs one
//! [`Job`]: every template of a chart tree, in Helm's order, on a heap that is freed at once.

mod error;
mod job;
mod trace;

pub use error::{Error, ErrorKind, Limit};
pub use job::{
    Budget, ChartScope, Entropy, Experiment, Facts, File, Flavor, Job, KubeVersion, Lookup, Output, Query,
};
pub use trace::{Fact, FactRead, Site, Trace};

/// Parsed templates, compiled regular expressions and the like, shared between renders.
pub struct Cache {}

impl Cache {
    /// A cache that holds about `bytes` at most.
    pub fn new(_bytes: usize) -> Self {
        Cache {}
    }
}

/// Runs every template of the job's chart.
pub fn render(_job: &Job<'_>, _cache: &Cache) -> Result<Output, Error> {
    todo!()
}

/// Runs the job as [`render`] does, and records what its templates read, up to any error.
pub fn render_traced(
    _job: &Job<'_>,
    _experiment: Option<&Experiment<'_>>,
    _cache: &Cache,
) -> (Result<Output, Error>, Trace) {
    todo!()
}

/// Runs a lone template with no data, as `--name-template` does.
pub fn render_text(_name: &str, _source: &str, _flavor: &Flavor) -> Result<String, Error> {
    todo!()
}
