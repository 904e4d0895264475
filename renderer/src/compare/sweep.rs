//! One release across Kubernetes versions.

use std::sync::Arc;

use foldhash::HashSet;
use rayon::prelude::*;

use super::Comparison;
use super::assess::{assess, drop_ignored};
use super::draft::{Draft, note};
use super::inventory::Entry;
use super::issue::Issue;
use super::lab::{FIRST_SEED, Lab, Run};
use super::validity::{Unserved, invalid};
use crate::cluster::Discovery;
use crate::explain::explain;
use crate::render::{Inputs, Plan};
use crate::report::{FindingKind, Note, Report};
use crate::{Cluster, Error, Mode, Release, Renderer, Result};

struct Stop {
    run: Arc<Run>,
    served: Arc<Discovery>,
    is_mock: bool,
}

pub(super) fn sweep(
    renderer: &Renderer,
    release: &Release,
    clusters: &[Cluster],
    comparison: &Comparison,
) -> Result<Report> {
    let Some(last) = clusters.last() else { return Err(Error::input("a sweep needs at least one cluster")) };
    let mode = release.mode.unwrap_or(Mode::Release);
    let inputs = Inputs::new(release.clone(), release.helm_for(&[mode]))?;
    let mut lab = Lab::new(renderer, comparison, &release.limits);
    lab.served = Some(last.discovery(&release.limits)?);

    let visit = |cluster: &Cluster| {
        let session = cluster.session(&release.limits);
        let served = session.discovery()?;
        let version = &served.kube_version;
        // The sweep's version is the one that a mode without a cluster is told.
        let release = release.clone().cluster(cluster.clone());
        let is_told = mode.habits().discovery == crate::mode::Discovered::Nothing;
        let release = Release { kube_version: is_told.then(|| version.version.clone()), ..release };
        let plan = Plan::new(
            Arc::new(Inputs { release, session: Some(session), ..inputs.clone() }),
            mode,
            FIRST_SEED,
        )?;
        let run = lab.run_traced(&format!("{}.{}", version.major, version.minor), plan);
        Draft::require(&lab, &run, false)?;
        Ok(Stop { run, served, is_mock: cluster.is_mock() })
    };
    let stops: Vec<Stop> = clusters.par_iter().map(visit).collect::<Result<_>>()?;
    if let Some(stop) = stops.last() {
        Draft::require(&lab, &stop.run, stops.iter().all(|stop| stop.run.outcome.is_err()))?;
    }

    let steps: Vec<Draft> =
        (0..stops.len()).into_par_iter().map(|at| step(&lab, &stops[..at], &stops[at..])).collect();
    let mut draft = Draft::default();
    for (stop, step) in stops.iter().zip(steps) {
        draft.add_side(&stop.run);
        draft.issues.extend(step.issues);
        draft.notes.extend(step.notes);
        draft.ignored += step.ignored;
    }
    let derived = stops.iter().filter(|stop| !stop.served.notes.is_empty());
    let (mocks, real): (Vec<&Stop>, Vec<&Stop>) = derived.partition(|stop| stop.is_mock);
    draft.notes.extend(real.iter().flat_map(|stop| &stop.served.notes).map(|text| note("cluster", text)));
    if !mocks.is_empty() {
        let sides = mocks.iter().map(|stop| stop.run.name.clone()).collect();
        draft.notes.push(Note {
            sides,
            ..note(
                "cluster",
                "the mock is derived from Kubernetes' published API, not recorded from a server",
            )
        });
    }
    draft.finish(&lab)
}

/// What is new at the first of `onward`.
fn step(lab: &Lab<'_>, earlier: &[Stop], onward: &[Stop]) -> Draft {
    let (mut draft, Stop { run, served, is_mock }) = (Draft::default(), &onward[0]);
    let renders = |stop: &&Stop| stop.run.outcome.is_ok();
    let before = earlier.iter().rev().find(renders);
    let reference = before.map_or(run, |stop| &stop.run);
    let mut issues = Vec::new();
    if let Err(error) = &run.outcome {
        // A stretch of versions that fail in one place is told once.
        let previous = earlier.last().and_then(|stop| stop.run.outcome.as_ref().err());
        if previous.is_none_or(|previous| previous.locations() != error.locations()) {
            let next = onward.iter().find(renders);
            let mut failure = Issue::of_failure(before.or(next).map_or(run, |stop| &stop.run), run);
            if let Some((failure, next)) = failure.as_mut().zip(next) {
                failure.finding.message += &format!(" (it renders on {})", next.run.name);
            }
            issues.extend(failure);
        }
    }

    let identity = |entry: &Entry| (entry.key.clone(), entry.api_version().to_owned());
    let told = before
        .map(|stop| Unserved::of((reference, reference), &stop.served, stop.is_mock, |_| false))
        .unwrap_or_default();
    let told: HashSet<_> =
        told.issues.iter().filter_map(Issue::subject).chain(&told.unknown).map(identity).collect();
    let unserved = Unserved::of((reference, run), served, *is_mock, |entry| told.contains(&identity(entry)));
    draft.notes.extend(unserved.note());
    let (moved, others): (Vec<_>, Vec<_>) = assess(lab, reference, run)
        .issues
        .into_iter()
        .partition(|issue| issue.finding.kind == FindingKind::Changed);
    issues.extend(others.into_iter().chain(unserved.issues).chain(invalid(reference, run)));
    draft.ignored = drop_ignored(lab, &mut issues);
    explain(lab, &mut issues);
    issues.iter_mut().for_each(|issue| issue.finding.kube_version = Some(run.name.clone()));
    draft.issues = issues;

    // A chart that follows the cluster to a newer API does just what it should.
    for (old, new) in moved.iter().filter_map(|issue| issue.expected.as_ref().zip(issue.actual.as_ref())) {
        if old.api_version() != new.api_version() && !lab.ignores(&new.resource(), None) {
            let message = format!(
                "at {} the chart moves from {} to {}",
                run.name,
                old.api_version(),
                new.api_version()
            );
            match draft.notes.iter_mut().find(|note| note.message == message) {
                Some(note) => note.resources.push(new.resource()),
                None => draft.notes.push(Note {
                    sides: vec![run.name.clone()],
                    resources: vec![new.resource()],
                    ..note("api-move", message)
                }),
            }
        }
    }
    draft
}
