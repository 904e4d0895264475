//! Goldens: a render as plain YAML that is the same on every machine and holds no secret.

mod digests;
mod file;
mod idle;
mod objects;
mod version_1;
mod version_2;
mod versions;

use std::collections::BTreeSet;
use std::sync::Arc;

use self::digests::Outside;
pub(crate) use self::digests::Repository;
pub(crate) use self::file::Header;
use self::version_2::Version2;
use super::diff::{add_changes, new_faults};
use crate::analysis::admission::Judge;
use crate::analysis::object_diff::drop_ignored;
use crate::analysis::rules::{self, Relation};
use crate::analysis::secrets::embedded_in;
use crate::analysis::secrets::find::{self, is_given_secrets};
use crate::analysis::secrets::guess::{Current, Guess};
use crate::analysis::upgrade;
use crate::analysis::validity::swallowed;
use crate::analysis::{
    Analysis, Applier, FIRST_SEED, Finished, Inventory, RenderedObject, ReportBuilder, Run, note,
};
use crate::render::{Inputs, Plan};
use crate::report::{Finding, FindingKind, Note, Report};
use crate::{Comparison, Limits, Object, Release, Renderer, Result};

/// One release's golden.
pub(crate) struct Golden<'a> {
    pub renderer: &'a Renderer,
    pub release: &'a Release,
    /// Its path within `golden/`, without `.yaml`.
    pub name: String,
    pub without_versions: bool,
    pub repository: &'a dyn Repository,
}

/// A render as a golden shows it.
#[derive(Default)]
struct Shown {
    objects: Vec<Object>,
    /// See [`Header::outside`].
    outside: BTreeSet<String>,
    /// See [`Header::unread`].
    unread: BTreeSet<String>,
    notes: Vec<Note>,
}

impl Golden<'_> {
    /// What the golden should hold. `old` is the header of the one that it replaces.
    pub fn text(&self, old: Option<&Header>) -> Result<String> {
        let comparison = Comparison::new();
        let analysis = Analysis::new(self.renderer, &comparison, &self.release.limits);
        // In a copy without git, only the old golden still knows all that git ignored.
        let listed = if self.repository.has_git() { None } else { old.map(|header| &header.outside) };
        let outside = Outside { listed, asks_repository: true };
        let run = self.run(&analysis)?;
        let mut shown = self.show(&analysis, &run, file::VERSION, outside)?;
        shown.unread = idle::names(&analysis, &run);
        Ok(self.write(&shown))
    }

    fn write(&self, shown: &Shown) -> String {
        file::write(&self.name, self.release.namespace_or_default(), shown)
    }

    /// Compares the render with what is stored in `file`.
    pub fn check(&self, file: &str, stored: Option<&[u8]>, comparison: &Comparison) -> Result<Finished> {
        let header = stored.and_then(Header::read);
        if let Some(header) = &header {
            header.check_version(file)?;
        }
        let mut analysis = Analysis::new(self.renderer, comparison, &self.release.limits);
        analysis.objects.counts_tests = true;
        if let Some(cluster) = &self.release.cluster {
            analysis.use_cluster(cluster)?;
        }
        let real = self.run(&analysis)?;
        let version = header.as_ref().map_or(file::VERSION, |header| header.version);
        let listed = header.as_ref().map(|header| &header.outside);
        // The verdict goes by the golden's own list, so that it is the same with git and without.
        let mut shown = self.show(&analysis, &real, version, Outside { listed, asks_repository: false })?;
        shown.unread.extend(header.iter().flat_map(|header| header.unread.clone()));
        let mut builder = ReportBuilder { also_masked: vec![real.clone()], ..ReportBuilder::default() };
        builder.notes.clone_from(&shown.notes);

        let mut whole = None;
        match stored {
            None => {
                let message = format!("there is no {file}; `chartproof test --update` writes it");
                whole = Some(Finding::new(FindingKind::Missing, "golden", message));
            }
            Some(text) if text == self.write(&shown).as_bytes() => {}
            Some(text) => {
                // An editor or git may have changed the line ends, which changes no object.
                let old = file::read(file, text, &self.release.limits)?;
                if !old.iter().map(|it| &it.data).eq(shown.objects.iter().map(|it| &it.data)) {
                    // The report must not show the digest of a secret that has left the repository since.
                    let new =
                        self.show(&analysis, &real, version, Outside { listed, asks_repository: true })?;
                    let namespace = self.release.namespace_or_default();
                    let old = add_side(&analysis, &mut builder, "old", file, old, namespace);
                    let new = add_side(&analysis, &mut builder, "new", "the render", new.objects, namespace);
                    let spans_versions =
                        add_differences(&analysis, &mut builder, &old, &new, &real, self.without_versions)?;
                    if builder.problems.is_empty() && builder.ignored == 0 {
                        let message = stale_message(file, spans_versions);
                        whole = Some(Finding::new(FindingKind::Changed, "new", message));
                    }
                }
            }
        }
        // A golden does not show whether these were there before.
        let mut lost = swallowed(&analysis, &real, &real);
        builder.ignored += drop_ignored(&analysis, &mut lost);
        builder.problems.extend(lost);
        idle::report(&analysis, &mut builder, &real, |name| {
            header.as_ref().is_some_and(|it| it.may_have_unread(name))
        });
        let mut report = builder.finish(&analysis)?;
        report.findings.extend(whole);
        Ok(Finished {
            report,
            is_given_secrets: real.plan().is_some_and(|plan| is_given_secrets(&plan.inputs, real.objects())),
        })
    }

    fn run(&self, analysis: &Analysis<'_>) -> Result<Arc<Run>> {
        let mode = self.release.mode_or_default();
        let inputs = Arc::new(Inputs::new(self.release.clone(), self.release.helm_for(&[mode]))?);
        let plan = Plan::new(inputs, mode, FIRST_SEED)?;
        let run = analysis.run_watching_values("new", plan);
        ReportBuilder::require(analysis, &run, true)?;
        Ok(run)
    }

    /// `run` as a golden of `version` shows it.
    fn show(&self, analysis: &Analysis<'_>, run: &Run, version: u32, outside: Outside<'_>) -> Result<Shown> {
        let mut shown = Shown::default();
        let (Some(plan), Some(real)) = (run.plan(), run.objects()) else { return Ok(shown) };
        let mut remark = None;
        match version {
            1 => shown.objects = version_1::objects(self.renderer, plan)?,
            2 => {
                let secrets = find::secrets(analysis, plan, Some(real), &Version2);
                (shown.objects, remark) = objects::shown(analysis, plan, real, &secrets, &[])?;
            }
            _ => {
                let mut secrets = find::secrets(analysis, plan, Some(real), &Current);
                shown.outside = digests::add(&mut secrets, &plan.inputs, self.repository, outside)?;
                // What a Secret holds shows as a digest, which must not be made of a value from elsewhere.
                let mut parts = embedded_in(real, plan, &secrets);
                shown.outside.extend(digests::add(&mut parts, &plan.inputs, self.repository, outside)?);
                secrets.extend(parts.into_iter().filter(|part| part.digest.is_none()));
                let filled_in = Current.filled_in(&plan.inputs);
                (shown.objects, remark) = objects::shown(analysis, plan, real, &secrets, &filled_in)?;
                digests::replace_credentials(&mut shown.objects, &find::exempt(&plan.inputs));
            }
        }
        if self.without_versions {
            for object in &mut shown.objects {
                versions::remove(&mut object.data, &plan.inputs.prepared.scope, version == 1);
            }
        }
        let notes = &mut shown.notes;
        let unanswered = plan.inputs.session.iter().flat_map(|session| session.unanswered());
        notes.extend(unanswered.map(|message| note("unanswered-lookup", message)));
        notes.extend(real.nameless.iter().map(|message| note("no-api-version", message)));
        notes.extend(remark);
        if version < file::VERSION {
            let message = format!(
                "version {version} of goldens can hide a change and show a password; `chartproof test --update` migrates it"
            );
            notes.push(note("old-golden", message));
        }
        Ok(shown)
    }
}

/// Adds what differs between the golden `old` and `new`, which shows the render `real`, and the verdict on that
/// upgrade. It says whether version labels were folded into a note.
fn add_differences(
    analysis: &Analysis<'_>,
    builder: &mut ReportBuilder,
    old: &Arc<Run>,
    new: &Arc<Run>,
    real: &Arc<Run>,
    without_versions: bool,
) -> Result<bool> {
    let judge = Judge::new(analysis, real, &[old])?;
    let mut verdict = upgrade::verdict_by(old, new, &judge)?;
    let mut faults = new_faults(old, judge)?;
    faults.problems.retain(|fault| fault.actual.as_ref().is_some_and(|object| differs(old, new, object)));
    verdict.extend(faults);
    // A pod template that has lost its version labels may seem unchanged, though its pods restart.
    let comparable = if without_versions { None } else { Some(new) };
    verdict.extend(rules::new_faults(analysis, old, real, Relation::Upgrade { comparable })?);
    Ok(add_changes(analysis, builder, [old, new], verdict))
}

/// Whether the render's object differs from the golden. One that does not has no new fault, though the labels in a
/// golden may hide its old ones.
fn differs(old: &Run, new: &Run, object: &RenderedObject) -> bool {
    let data_in = |side: &Run| Some(side.objects()?.get(&object.key)?.data.clone());
    data_in(old) != data_in(new)
}

/// What is a mere note between two manifests still makes a golden stale.
fn stale_message(file: &str, spans_versions: bool) -> String {
    if spans_versions {
        format!(
            "only version labels and checksums differ from {file}; `chartproof test --update` takes them, and \
             `ignoreChartVersion: true` keeps the chart's version out of goldens"
        )
    } else {
        format!("{file} differs in the order or the form of its documents, or as the notes say")
    }
}

fn add_side(
    analysis: &Analysis<'_>,
    builder: &mut ReportBuilder,
    side: &str,
    source: &str,
    objects: Vec<Object>,
    namespace: &str,
) -> Arc<Run> {
    let objects: Inventory = analysis.objects.of_objects(objects, namespace);
    let run = Run::manifests(side, Applier::Unknown, Arc::new(objects));
    builder.add_side(&run).source = source.into();
    run
}

/// The report on a golden whose release is gone: all its objects are lost.
pub(crate) fn lost(
    renderer: &Renderer,
    file: &str,
    text: &[u8],
    namespace: &str,
    comparison: &Comparison,
    limits: &Limits,
) -> Result<Report> {
    let mut analysis = Analysis::new(renderer, comparison, limits);
    analysis.objects.counts_tests = true;
    let mut builder = ReportBuilder::default();
    let old = add_side(&analysis, &mut builder, "old", file, file::read(file, text, limits)?, namespace);
    let new = add_side(&analysis, &mut builder, "new", "no release", Vec::new(), namespace);
    let verdict = upgrade::verdict(&old, &Judge::new(&analysis, &new, &[&old])?)?;
    add_changes(&analysis, &mut builder, [&old, &new], verdict);
    let mut report = builder.finish(&analysis)?;
    let message =
        format!("{file} belongs to no release; if that is intended, `chartproof test --update` removes it");
    if report.findings.is_empty() && report.ignored == 0 {
        report.findings.push(Finding::new(FindingKind::Missing, "new", message));
    } else {
        report.notes.push(note("release-gone", message));
    }
    Ok(report)
}
