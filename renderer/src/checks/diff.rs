//! Two releases or manifest files, object by object.

use std::sync::Arc;

use chartproof_template::Trace;
use sha2::{Digest, Sha256};

use crate::analysis::causes::explain;
use crate::analysis::object_diff::{ObjectDiff, diff_objects, drop_ignored};
use crate::analysis::validity::invalid;
use crate::analysis::{Analysis, Comparison, FIRST_SEED, Problem, ReportBuilder, Run};
use crate::render::{Inputs, Plan};
use crate::report::Report;
use crate::{Limits, Release, Renderer, Result};

/// One side of [`Renderer::diff`].
#[derive(Clone, Copy)]
pub struct Subject<'a>(Source<'a>, Option<&'a Limits>);

#[derive(Clone, Copy)]
enum Source<'a> {
    Release(&'a Release),
    Manifest { name: &'a str, text: &'a [u8] },
}

impl<'a> Subject<'a> {
    /// A release, rendered in its own mode.
    pub fn release(release: &'a Release) -> Self {
        Subject(Source::Release(release), Some(&release.limits))
    }

    /// YAML or JSON documents that are rendered already. Reports and errors call them `name`.
    pub fn manifest(name: &'a str, text: &'a [u8]) -> Self {
        Subject(Source::Manifest { name, text }, None)
    }

    /// The limits within which both sides' documents are read. By default they are a release's own.
    #[must_use]
    pub fn limits(self, limits: &'a Limits) -> Self {
        Subject(self.0, Some(limits))
    }
}

impl Renderer {
    /// Compares two releases or manifests object by object, as the sides `old` and `new`.
    ///
    /// It is an error when `old` does not render.
    pub fn diff(&self, old: Subject<'_>, new: Subject<'_>, comparison: &Comparison) -> Result<Report> {
        let releases = [old.0, new.0]
            .map(|source| if let Source::Release(release) = source { Some(release) } else { None });
        let releases: Vec<&Release> = releases.into_iter().flatten().collect();
        let modes: Vec<_> = releases.iter().map(|release| release.mode_or_default()).collect();
        let limits = old.1.or(new.1).cloned().unwrap_or_default();
        let namespace = releases.first().map_or("default", |release| release.namespace_or_default());
        let mut analysis = Analysis::new(self, comparison, &limits);
        // A file holds `crds/` only if it was printed with them.
        (analysis.objects.counts_tests, analysis.objects.counts_all_crds) = (true, releases.len() == 2);
        let cluster = releases.iter().find_map(|release| release.cluster.as_ref());
        analysis.objects.served = cluster.map(|cluster| cluster.discovery(&limits)).transpose()?;

        let mut builder = ReportBuilder::default();
        let mut add = |side: &str, source: Source<'_>, is_needed: bool| -> Result<Arc<Run>> {
            let run = match source {
                Source::Release(release) => {
                    let inputs = Arc::new(Inputs::new(release.clone(), release.helm_for(&modes))?);
                    analysis.run_traced(side, Plan::new(inputs, release.mode_or_default(), FIRST_SEED)?)
                }
                Source::Manifest { name, text } => {
                    Run::new(side, None, Ok(analysis.objects.read(name, text, namespace)?), Trace::default())
                }
            };
            ReportBuilder::require(&analysis, &run, is_needed)?;
            let side = builder.add_side(&run);
            if let Source::Manifest { name, text } = source {
                let digest: String = Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect();
                (side.source, side.digest) = (name.into(), Some(format!("sha256:{digest}")));
            }
            Ok(run)
        };
        let (old, new) = (add("old", old.0, true)?, add("new", new.0, false)?);

        builder.add(&new.name, changes(&analysis, &old, &new));
        builder.finish(&analysis)
    }
}

/// What differs between two sides, with the causes.
pub(super) fn changes(analysis: &Analysis<'_>, old: &Arc<Run>, new: &Arc<Run>) -> ObjectDiff {
    let mut found = diff_objects(analysis, old, new);
    found.settle(analysis, false);
    let mut faults = invalid(old, new);
    found.ignored += drop_ignored(analysis, &mut faults);
    found.problems.extend(faults.into_iter().chain(Problem::of_failure(old, new)));
    explain(analysis, &mut found.problems);
    found
}
