//! Go templates with Helm's function library and built-in objects.
//!
//! This crate is internal to `chartproof` and makes no promise of stability. [`render`] runs one
//! [`Job`]: every template of a chart tree, in Helm's order, on a heap that is freed at once.

#![allow(dead_code, unused_imports)]

mod cache;
mod call;
mod context;
mod entropy;
mod error;
mod format;
mod functions;
mod heap;
mod job;
mod stack;
mod trace;

pub use cache::Cache;
pub use error::{Error, ErrorKind, Limit};
pub use job::{
    Budget, ChartScope, Entropy, Experiment, Facts, File, Flavor, Job, KubeVersion, Lookup, Output, Query,
};
pub use trace::{Fact, FactRead, Site, Trace};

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
