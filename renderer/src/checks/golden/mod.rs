//! Goldens: a render as plain YAML that is the same on every machine and holds no secret.

mod file;
mod objects;
mod version_1;
mod versions;

use std::sync::Arc;

pub(crate) use self::file::Header;
use super::diff::{add_changes, new_faults};
use crate::analysis::secrets::find::is_given_secrets;
use crate::analysis::upgrade;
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
    pub name: &'a str,
    pub without_versions: bool,
}

impl Golden<'_> {
    /// What the golden should hold.
    pub fn text(&self) -> Result<String> {
        let comparison = Comparison::new();
        let analysis = Analysis::new(self.renderer, &comparison, &self.release.limits);
        let (objects, _) = self.objects(&analysis, &*self.run(&analysis)?, file::VERSION)?;
        Ok(file::write(self.name, self.release.namespace_or_default(), &objects))
    }

    /// Compares the render with what is stored in `file`.
    pub fn check(&self, file: &str, stored: Option<&[u8]>, comparison: &Comparison) -> Result<Finished> {
        let (release, header) = (self.release, stored.and_then(Header::read));
        header.iter().try_for_each(|header| header.check_version(file))?;
        let mut analysis = Analysis::new(self.renderer, comparison, &release.limits);
        analysis.objects.counts_tests = true;
        release.cluster.as_ref().map(|cluster| analysis.use_cluster(cluster)).transpose()?;
        let real = self.run(&analysis)?;
        let (objects, notes) =
            self.objects(&analysis, &real, header.map_or(file::VERSION, |it| it.version))?;
        let namespace = release.namespace_or_default();
        let mut builder =
            ReportBuilder { notes, also_masked: vec![real.clone()], ..ReportBuilder::default() };
        let mut whole = None;
        match stored {
            None => {
                whole = Some(Finding::new(
                    FindingKind::Missing,
                    "golden",
                    format!("there is no {file}; `chartproof test --update` writes it"),
                ))
            }
            Some(text) if text == file::write(self.name, namespace, &objects).as_bytes() => {}
            Some(text) => {
                // An editor or git may have changed the line ends, which changes no object.
                let old = file::read(file, text, &release.limits)?;
                if !old.iter().map(|it| &it.data).eq(objects.iter().map(|it| &it.data)) {
                    let old = add_side(&analysis, &mut builder, ("old", file), old, namespace);
                    let new = add_side(&analysis, &mut builder, ("new", "the render"), objects, namespace);
                    let mut verdict = upgrade::verdict_by(&analysis, [&old, &new], &real)?;
                    let mut faults = new_faults(&analysis, &old, &real)?;
                    faults
                        .problems
                        .retain(|fault| fault.actual.as_ref().is_some_and(|it| differs([&*old, &*new], it)));
                    verdict.extend(faults);
                    let spans_versions = add_changes(&analysis, &mut builder, [&old, &new], verdict);
                    if builder.problems.is_empty() && builder.ignored == 0 {
                        whole = Some(Finding::new(
                            FindingKind::Changed,
                            "new",
                            stale_message(file, spans_versions),
                        ));
                    }
                }
            }
        }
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
        let run = if plan.inputs.given.is_empty() {
            analysis.run("new", plan)
        } else {
            analysis.run_reading_values("new", plan)
        };
        ReportBuilder::require(analysis, &run, true)?;
        Ok(run)
    }

    /// The objects of `run` as a golden of `version` shows them, and what there is to say of the render.
    fn objects(&self, analysis: &Analysis<'_>, run: &Run, version: u32) -> Result<(Vec<Object>, Vec<Note>)> {
        let (Some(plan), Some(real)) = (run.plan(), run.objects()) else { return Ok(Default::default()) };
        let (mut objects, remark) = match version {
            1 => {
                let message = "version 1 of goldens can hide a change and show a password; `chartproof test --update` migrates it";
                (version_1::objects(self.renderer, plan)?, Some(note("old-golden", message)))
            }
            _ => objects::shown(analysis, plan, real)?,
        };
        for object in objects.iter_mut().filter(|_| self.without_versions) {
            versions::remove(&mut object.data, &plan.inputs.prepared.scope, version == 1);
        }
        let unanswered = plan.inputs.session.iter().flat_map(|session| session.unanswered());
        let mut notes: Vec<_> = unanswered.map(|message| note("unanswered-lookup", message)).collect();
        notes.extend(real.nameless.iter().map(|message| note("no-api-version", message)));
        notes.extend(plan.inputs.unread_note(&run.trace.values).into_iter().chain(remark));
        Ok((objects, notes))
    }
}

/// Whether the render's object differs from the golden. One that does not has no new fault, though the labels in a
/// golden may hide its old ones.
fn differs(sides: [&Run; 2], object: &RenderedObject) -> bool {
    let [old, new] = sides.map(|side| side.objects().and_then(|it| it.get(&object.key)).map(|it| &it.data));
    old != new
}

/// What is a mere note between two manifests still makes a golden stale.
fn stale_message(file: &str, spans_versions: bool) -> String {
    match spans_versions {
        true => format!(
            "only version labels and checksums differ from {file}; `chartproof test --update` takes them, and \
             `ignoreChartVersion: true` keeps the chart's version out of goldens"
        ),
        false => format!("{file} differs in the order or the form of its documents, or as the notes say"),
    }
}

fn add_side(
    analysis: &Analysis<'_>,
    builder: &mut ReportBuilder,
    (side, source): (&str, &str),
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
    let old = add_side(&analysis, &mut builder, ("old", file), file::read(file, text, limits)?, namespace);
    let new = add_side(&analysis, &mut builder, ("new", "no release"), Vec::new(), namespace);
    add_changes(&analysis, &mut builder, [&old, &new], upgrade::verdict(&analysis, &old, &new)?);
    let mut report = builder.finish(&analysis)?;
    let message =
        format!("no release calls for {file}; if that is meant, `chartproof test --update` removes it");
    match report.findings.is_empty() && report.ignored == 0 {
        true => report.findings.push(Finding::new(FindingKind::Missing, "new", message)),
        false => report.notes.push(note("release-gone", message)),
    }
    Ok(report)
}
