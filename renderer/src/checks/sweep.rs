//! One release across Kubernetes versions.

use std::sync::Arc;

use chartproof_gocompat::semver::{Range, Version};
use foldhash::HashSet;
use rayon::prelude::*;

use crate::analysis::Comparison;
use crate::analysis::Problem;
use crate::analysis::RenderedObject;
use crate::analysis::admission::Judge;
use crate::analysis::causes::explain;
use crate::analysis::object_diff::{diff_objects, drop_ignored};
use crate::analysis::rules::{self, Relation};
use crate::analysis::validity::{Unserved, invalid};
use crate::analysis::{Analysis, FIRST_SEED, Run};
use crate::analysis::{ReportBuilder, note};
use crate::cluster::Discovery;
use crate::render::{Inputs, Plan};
use crate::report::{FindingKind, Note, Report};
use crate::{Cluster, Error, Mode, Release, Renderer, Result};

struct Stop {
    run: Arc<Run>,
    served: Arc<Discovery>,
    is_mock: bool,
}

impl Renderer {
    /// Renders a release for each cluster, given oldest first, and reports the Kubernetes version at
    /// which each object appears, vanishes or stops being served.
    ///
    /// It is an error when the release renders for none of them.
    pub fn sweep(&self, release: &Release, clusters: &[Cluster], comparison: &Comparison) -> Result<Report> {
        let Some(last) = clusters.last() else {
            return Err(Error::input("a sweep needs at least one cluster"));
        };
        let mode = release.mode.unwrap_or(Mode::Release);
        let inputs = Inputs::new(release.clone(), release.helm_for(&[mode]))?;
        let mut analysis = Analysis::new(self, comparison, &release.limits);
        analysis.objects.served = Some(last.discovery(&release.limits)?);

        let visit = |cluster: &Cluster| {
            let session = cluster.session(&release.limits);
            let served = session.discovery()?;
            let version = &served.kube_version;
            // The sweep's version is the one that a mode without a cluster is told.
            let release = release.clone().cluster(cluster.clone());
            let is_told = mode.behaviour().discovery == crate::base::mode::Discovered::Nothing;
            let release = Release { kube_version: is_told.then(|| version.version.clone()), ..release };
            let plan = Plan::new(
                Arc::new(Inputs { release, session: Some(session), ..inputs.clone() }),
                mode,
                FIRST_SEED,
            )?;
            let run = analysis.run_traced(&format!("{}.{}", version.major, version.minor), plan);
            ReportBuilder::require(&analysis, &run, false)?;
            Ok(Stop { run, served, is_mock: cluster.is_mock() })
        };
        let stops: Vec<Stop> = clusters.par_iter().map(visit).collect::<Result<_>>()?;
        if let Some(stop) = stops.last() {
            ReportBuilder::require(&analysis, &stop.run, stops.iter().all(|stop| stop.run.outcome.is_err()))?;
        }

        let steps = (0..stops.len()).into_par_iter().map(|at| step(&analysis, &stops[..at], &stops[at..]));
        let steps: Vec<ReportBuilder> = steps.collect::<Result<_>>()?;
        let mut builder = ReportBuilder::default();
        for (stop, step) in stops.iter().zip(steps) {
            builder.add_side(&stop.run);
            builder.problems.extend(step.problems);
            builder.notes.extend(step.notes);
            builder.ignored += step.ignored;
        }
        let derived = stops.iter().filter(|stop| !stop.served.notes.is_empty());
        let (mocks, real): (Vec<&Stop>, Vec<&Stop>) = derived.partition(|stop| stop.is_mock);
        builder
            .notes
            .extend(real.iter().flat_map(|stop| &stop.served.notes).map(|text| note("cluster", text)));
        if !mocks.is_empty() {
            let sides = mocks.iter().map(|stop| stop.run.name.clone()).collect();
            builder.notes.push(Note {
                sides,
                ..note(
                    "cluster",
                    "the mock is derived from Kubernetes' published API, not recorded from a server",
                )
            });
        }
        builder.finish(&analysis)
    }

    /// As [`sweep`](Self::sweep), from the first cluster that the chart's `kubeVersion` admits.
    pub(crate) fn sweep_admitted(
        &self,
        release: &Release,
        clusters: &[Cluster],
        comparison: &Comparison,
    ) -> Result<Report> {
        let wanted = &release.chart.metadata().kube_version;
        let range = if wanted.is_empty() { None } else { Range::parse(wanted).ok() };
        let admits = |cluster: &Cluster| {
            let version = cluster
                .discovery(&release.limits)
                .ok()
                .and_then(|it| Version::parse(&it.kube_version.version).ok());
            range.as_ref().zip(version).is_none_or(|(range, version)| range.contains(&version))
        };
        let first = clusters.iter().position(admits).unwrap_or(0);
        let mut report = self.sweep(release, &clusters[first..], comparison)?;
        if first > 0 {
            report.notes.push(note(
                "kube-version",
                format!("the sweep starts where the chart's kubeVersion, {wanted}, does"),
            ));
        }
        Ok(report)
    }
}

/// What is new at the first of `onward`.
fn step(analysis: &Analysis<'_>, earlier: &[Stop], onward: &[Stop]) -> Result<ReportBuilder> {
    let mut builder = ReportBuilder::default();
    let Stop { run, served, is_mock } = &onward[0];
    let renders = |stop: &&Stop| stop.run.outcome.is_ok();
    let before = earlier.iter().rev().find(renders);
    let reference = before.map_or(run, |stop| &stop.run);
    let mut problems = Vec::new();
    if let Err(error) = &run.outcome {
        // A stretch of versions that fail in one place is told once.
        let previous = earlier.last().and_then(|stop| stop.run.outcome.as_ref().err());
        if previous.is_none_or(|previous| previous.locations() != error.locations()) {
            let next = onward.iter().find(renders);
            let mut failure = Problem::of_failure(before.or(next).map_or(run, |stop| &stop.run), run);
            if let Some((failure, next)) = failure.as_mut().zip(next) {
                failure.finding.message += &format!(" (it renders on {})", next.run.name);
            }
            problems.extend(failure);
        }
    }

    let identity = |entry: &RenderedObject| (entry.key.clone(), entry.api_version().to_owned());
    let told = before
        .map(|stop| Unserved::of((reference, reference), &stop.served, stop.is_mock, |_| false))
        .unwrap_or_default();
    let told: HashSet<_> =
        told.problems.iter().filter_map(Problem::subject).chain(&told.unknown).map(identity).collect();
    let unserved = Unserved::of((reference, run), served, *is_mock, |entry| told.contains(&identity(entry)));
    builder.notes.extend(unserved.note());
    let (moved, others): (Vec<_>, Vec<_>) = diff_objects(analysis, reference, run)
        .problems
        .into_iter()
        .partition(|problem| problem.finding.kind == FindingKind::Changed);
    problems.extend(others.into_iter().chain(unserved.problems).chain(invalid(analysis, reference, run)));
    builder.ignored = drop_ignored(analysis, &mut problems);
    explain(analysis, &mut problems);
    let earlier = before.map(|stop| Judge::new(analysis, &stop.run, &[])).transpose()?;
    let mut rejected = Judge::new(analysis, run, &[])?.rejected(earlier.as_ref());
    rejected.extend(match before {
        Some(stop) => rules::new_faults(analysis, &stop.run, run, Relation::Reference)?,
        None => rules::faults(analysis, std::slice::from_ref(run))?,
    });
    builder.ignored += drop_ignored(analysis, &mut rejected.problems);
    problems.extend(rejected.problems);
    builder.notes.extend(rejected.notes);
    problems.iter_mut().for_each(|problem| problem.finding.kube_version = Some(run.name.clone()));
    builder.problems = problems;

    // A chart that follows the cluster to a newer API does just what it should.
    for (old, new) in
        moved.iter().filter_map(|problem| problem.expected.as_ref().zip(problem.actual.as_ref()))
    {
        if old.api_version() != new.api_version() && !analysis.ignores(&new.resource(), None) {
            let message = format!(
                "at {} the chart moves from {} to {}",
                run.name,
                old.api_version(),
                new.api_version()
            );
            match builder.notes.iter_mut().find(|note| note.message == message) {
                Some(note) => note.resources.push(new.resource()),
                None => builder.notes.push(Note {
                    sides: vec![run.name.clone()],
                    resources: vec![new.resource()],
                    ..note("api-move", message)
                }),
            }
        }
    }
    Ok(builder)
}
