//! Whether the cluster would take a release or a manifest.

use std::sync::Arc;

use super::diff::Subject;
use crate::analysis::admission::{self, Judge};
use crate::analysis::object_diff::drop_ignored;
use crate::analysis::secrets::find::is_given_secrets;
use crate::analysis::validity::{Unserved, invalid, refused_by_tool};
use crate::analysis::{
    Analysis, FIRST_SEED, Finished, Inventory, Problem, ReportBuilder, Run, note, upgrade,
};
use crate::render::{Inputs, Plan};
use crate::report::Report;
use crate::{Comparison, Error, Location, Mode, Release, Renderer, Result};

impl Renderer {
    /// Says what the cluster's API server, or the tool, would refuse in installing a release or applying manifests.
    ///
    /// A release is checked in each of the comparison's modes, or else its own, or else as [`Mode::Release`]. A
    /// manifest is taken to be applied as Helm 4 applies it. Without a cluster the newest mock is used, and a note
    /// says so. It is an error when a release does not render, unless that is for invalid YAML, and when the manifests hold no object at all.
    pub fn validate(&self, subjects: &[Subject<'_>], comparison: &Comparison) -> Result<Report> {
        Ok(self.validate_all(subjects, comparison)?.report)
    }

    pub(crate) fn validate_release(&self, release: &Release, comparison: &Comparison) -> Result<Finished> {
        self.validate_all(&[Subject::release(release)], comparison)
    }

    fn validate_all(&self, subjects: &[Subject<'_>], comparison: &Comparison) -> Result<Finished> {
        let mut builder = ReportBuilder::default();
        let cluster = subjects
            .iter()
            .find_map(|subject| subject.cluster)
            .cloned()
            .unwrap_or_else(|| builder.newest_mock());
        let limits = subjects.iter().find_map(|subject| subject.limits).cloned().unwrap_or_default();
        let mut analysis = Analysis::new(self, comparison, &limits);
        analysis.objects.counts_all_crds = false;
        analysis.use_cluster(&cluster)?;

        let mut runs = Vec::new();
        for subject in subjects {
            let Some(release) = subject.as_release() else {
                runs.push(subject.read_into(
                    &analysis,
                    &mut builder,
                    None,
                    subject.namespace.unwrap_or("default"),
                )?);
                continue;
            };
            release.chart.measure_ahead(true);
            let own = [release.mode.unwrap_or(Mode::Release)];
            for &mode in if comparison.modes.is_empty() { &own[..] } else { &comparison.modes } {
                let inputs = Inputs::new(
                    release.clone().mode(mode).cluster(cluster.clone()),
                    release.helm_for(&[mode]),
                )?;
                let plan = Plan::new(Arc::new(inputs), mode, FIRST_SEED)?;
                let run = match plan.inputs.given.is_empty() {
                    true => analysis.run(mode.name(), plan),
                    false => analysis.run_reading_values(mode.name(), plan),
                };
                let is_yaml_fault =
                    run.outcome.as_ref().is_err_and(|error| error.kind() == crate::ErrorKind::Manifest);
                ReportBuilder::require(&analysis, &run, !is_yaml_fault)?;
                builder.add_side(&run);
                builder.notes.extend(
                    run.plan()
                        .into_iter()
                        .filter(|_| run.outcome.is_ok())
                        .filter_map(|it| it.inputs.unread_note(&run.trace.values)),
                );
                runs.push(run);
            }
        }
        // One file may define the kinds that another uses.
        let files: Vec<&Run> = runs.iter().filter(|run| run.unit.is_manifests()).map(|run| &**run).collect();
        let is_blank = |it: &Inventory| it.entries.is_empty() && it.broken.is_empty();
        if let Some(first) = runs.first().filter(|_| files.len() == runs.len())
            && files.iter().filter_map(|run| run.objects()).all(is_blank)
        {
            // It is what a failed `helm template` leaves, and `kubectl apply` refuses it too.
            return Err(Error::input("there is no object to check")
                .at(Location::file(&*first.name))
                .with_hint("see whether the command that wrote it failed"));
        }
        for run in &runs {
            let beside = if run.unit.is_manifests() { &files[..] } else { &[] };
            let mut found = faults(&analysis, &mut builder, run, beside, cluster.is_mock())?;
            if !cluster.is_mock() {
                found.extend(upgrade::taken(&Judge::new(&analysis, run, &[])?)?);
            }
            builder.ignored += drop_ignored(&analysis, &mut found);
            builder.problems.extend(found);
        }
        if runs.iter().all(|run| run.objects().is_some_and(|it| it.created().next().is_none())) {
            builder.notes.push(note("empty", "there is no object to check"));
        }
        let is_given_secrets =
            runs.iter().any(|run| run.plan().is_some_and(|it| is_given_secrets(&it.inputs, run.objects())));
        Ok(Finished { report: builder.finish(&analysis)?, is_given_secrets })
    }
}

/// All that keeps `run` from being installed.
pub(super) fn faults(
    analysis: &Analysis<'_>,
    builder: &mut ReportBuilder,
    run: &Arc<Run>,
    beside: &[&Run],
    is_mock: bool,
) -> Result<Vec<Problem>> {
    let mut problems = invalid(run, run);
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
