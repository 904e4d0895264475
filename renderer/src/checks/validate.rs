//! Whether the cluster would take a release or a manifest.

use std::sync::Arc;

use super::Subject;
use crate::analysis::admission::{self, Judge};
use crate::analysis::object_diff::drop_ignored;
use crate::analysis::secrets::find::is_given_secrets;
use crate::analysis::validity::{Unserved, invalid, refused_by_tool};
use crate::analysis::{
    Analysis, FIRST_SEED, Finished, Problem, ReportBuilder, Run, note, rules, unread, upgrade,
};
use crate::render::{Inputs, Plan};
use crate::report::Report;
use crate::{Cluster, Comparison, Error, ErrorKind, Location, Mode, Release, Renderer, Result};

impl Renderer {
    /// Says what the cluster's API server, or the tool, would refuse in installing a release or applying manifests.
    ///
    /// A release is checked in each of the comparison's modes, or else its own, or else as [`Mode::Release`]. A
    /// manifest is taken to be applied as Helm 4 applies it. Without a cluster the newest mock is used, and a note
    /// says so. The subjects are one environment, so one may create what another needs.
    ///
    /// It is an error when a release does not render, unless that is for invalid YAML, and when the manifests hold no
    /// object at all.
    pub fn validate(&self, subjects: &[Subject<'_>], comparison: &Comparison) -> Result<Report> {
        Ok(self.validate_all(subjects, comparison)?.report)
    }

    pub(crate) fn validate_release(&self, release: &Release, comparison: &Comparison) -> Result<Finished> {
        self.validate_all(&[Subject::release(release)], comparison)
    }

    fn validate_all(&self, subjects: &[Subject<'_>], comparison: &Comparison) -> Result<Finished> {
        let mut builder = ReportBuilder::default();
        let named = subjects.iter().find_map(|subject| subject.cluster).cloned();
        let cluster = named.unwrap_or_else(|| builder.newest_mock());
        let limits = subjects.iter().find_map(|subject| subject.limits).cloned().unwrap_or_default();
        let mut analysis = Analysis::new(self, comparison, &limits);
        analysis.objects.counts_all_crds = false;
        analysis.use_cluster(&cluster)?;

        let mut runs = Vec::new();
        for subject in subjects {
            match subject.as_release() {
                Some(release) => runs.extend(render(&analysis, &mut builder, release, &cluster)?),
                None => {
                    let namespace = subject.namespace.unwrap_or("default");
                    runs.push(subject.read_into(&analysis, &mut builder, None, namespace)?);
                }
            }
        }
        refuse_blank_manifests(&runs)?;

        let mut problems = Vec::new();
        // One file may define the kinds that another uses.
        let files: Vec<&Run> = runs.iter().filter(|run| run.unit.is_manifests()).map(|run| &**run).collect();
        for run in &runs {
            let beside = if run.unit.is_manifests() { &files[..] } else { &[] };
            problems.extend(faults(&analysis, &mut builder, run, beside, cluster.is_mock())?);
            if !cluster.is_mock() {
                problems.extend(upgrade::taken(&Judge::new(&analysis, run, &[])?)?);
            }
        }
        for environment in environments(&runs, &comparison.modes) {
            let found = rules::faults(&analysis, &environment)?;
            problems.extend(found.problems);
            builder.notes.extend(found.notes);
        }
        builder.ignored += drop_ignored(&analysis, &mut problems);
        builder.problems.extend(problems);

        if runs.iter().all(|run| run.objects().is_some_and(|it| it.created().next().is_none())) {
            builder.notes.push(note("empty", "there is no object to check"));
        }
        let is_given_secrets =
            runs.iter().any(|run| run.plan().is_some_and(|it| is_given_secrets(&it.inputs, run.objects())));
        Ok(Finished { report: builder.finish(&analysis)?, is_given_secrets })
    }
}

/// Adds a side for the release in each mode that it is checked in.
fn render(
    analysis: &Analysis<'_>,
    builder: &mut ReportBuilder,
    release: &Release,
    cluster: &Cluster,
) -> Result<Vec<Arc<Run>>> {
    let own = [release.mode.unwrap_or(Mode::Release)];
    let modes = if analysis.comparison.modes.is_empty() { &own[..] } else { &analysis.comparison.modes };
    release.chart.measure_ahead(modes.iter().any(|mode| mode.stores_releases()));
    let mut runs = Vec::new();
    for &mode in modes {
        let inputs =
            Inputs::new(release.clone().mode(mode).cluster(cluster.clone()), release.helm_for(&[mode]))?;
        let plan = Plan::new(Arc::new(inputs), mode, FIRST_SEED)?;
        let run = analysis.run_watching_values(mode.name(), plan);
        // Output that is not YAML is a finding. Any other failure leaves nothing to check.
        let is_yaml_fault = run.outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Manifest);
        ReportBuilder::require(analysis, &run, !is_yaml_fault)?;
        builder.add_side(&run);
        unread::report(analysis, builder, &run);
        runs.push(run);
    }
    Ok(runs)
}

/// Manifests without any object are what a failed `helm template` leaves, and `kubectl apply` refuses them too.
fn refuse_blank_manifests(runs: &[Arc<Run>]) -> Result<()> {
    let is_blank = |run: &Arc<Run>| {
        run.unit.tool().is_none()
            && run.objects().is_some_and(|it| it.entries.is_empty() && it.broken.is_empty())
    };
    match runs.first() {
        Some(first) if runs.iter().all(is_blank) => Err(Error::input("there is no object to check")
            .at(Location::file(&*first.name))
            .with_hint("see whether the command that wrote it failed")),
        _ => Ok(()),
    }
}

/// The runs that are applied together: all of them, or with several modes the manifests and the releases of each.
fn environments(runs: &[Arc<Run>], modes: &[Mode]) -> Vec<Vec<Arc<Run>>> {
    if modes.len() < 2 || runs.iter().all(|run| run.unit.is_manifests()) {
        return vec![runs.to_vec()];
    }
    let in_mode = |mode: &Mode| {
        runs.iter().filter(|run| run.plan().is_none_or(|plan| plan.mode == *mode)).cloned().collect()
    };
    modes.iter().map(in_mode).collect()
}

/// All that keeps `run` from being installed.
pub(super) fn faults(
    analysis: &Analysis<'_>,
    builder: &mut ReportBuilder,
    run: &Arc<Run>,
    beside: &[&Run],
    is_mock: bool,
) -> Result<Vec<Problem>> {
    let mut problems = invalid(analysis, run, run);
    problems.extend(Problem::of_failure(run, run));
    problems.extend(refused_by_tool(analysis, run, run));
    let judge = Judge::new(analysis, run, beside)?;
    if let Some(served) = &analysis.objects.served {
        let unserved = Unserved::of((run, run), served, is_mock, |object| judge.knows(object));
        builder.notes.extend(unserved.note());
        problems.extend(unserved.problems);
    }
    let admission::Found { problems: rejected, notes } = judge.rejected(None);
    problems.extend(rejected);
    builder.notes.extend(notes);
    Ok(problems)
}
