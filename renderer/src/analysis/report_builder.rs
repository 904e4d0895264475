//! Gathers what a comparison finds, and turns it into a report.

use std::sync::Arc;

use foldhash::HashMap;

use crate::analysis::object_diff::ObjectDiff;
use crate::analysis::secrets::Masking;
use crate::analysis::{Analysis, Inventory, Problem, RenderedObject, Run, embedded};
use crate::report::{Finding, FindingKind, Fix, Note, Presence, Report, Side};
use crate::{Cluster, Error, ErrorKind, Result};

#[derive(Default)]
pub(crate) struct ReportBuilder {
    pub sides: Vec<(Side, Arc<Run>)>,
    pub problems: Vec<Problem>,
    pub notes: Vec<Note>,
    pub fixes: Vec<Fix>,
    pub ignored: usize,
    /// Failed renders that are only worth a note: the note, to which the error is added, and the run.
    pub noted_failures: Vec<(Note, Arc<Run>)>,
    /// Runs that are no side, but whose secrets are masked too.
    pub also_masked: Vec<Arc<Run>>,
    /// The warnings about values files that are findings, and so need no note.
    pub told_slips: foldhash::HashSet<String>,
}

/// A report, and whether it may be stored.
pub(crate) struct Finished {
    pub report: Report,
    /// A digest of inputs that hold a secret would let a guess at it be confirmed.
    pub is_given_secrets: bool,
}

pub(crate) fn note(topic: &'static str, message: impl Into<String>) -> Note {
    Note { topic: topic.into(), message: message.into(), ..Note::default() }
}

impl ReportBuilder {
    pub fn add_side(&mut self, run: &Arc<Run>) -> &mut Side {
        let mut side = Side { name: run.name.clone(), ..Side::default() };
        side.objects = run.objects().map(|objects| objects.created().count());
        if let Some(plan) = run.plan() {
            let release = &plan.inputs.release;
            side.mode = Some(plan.mode.name().into());
            side.helm = Some(plan.inputs.dialect.helm.version().into());
            side.cluster = release.cluster.as_ref().map(|cluster| cluster.label());
            side.source = format!("{} {}", release.chart.name(), release.chart.version());
            side.app_version = release.chart.app_version().map(Into::into);
            side.digest = Some(release.chart.digest().into());
        }
        &mut self.sides.push_mut((side, run.clone())).0
    }

    /// The cluster for a check that names none, with a note that says so.
    pub fn newest_mock(&mut self) -> Cluster {
        let mock = Cluster::newest_mock();
        self.notes
            .push(note("cluster", format!("no cluster was named, so {} stands in for yours", mock.label())));
        mock
    }

    pub fn add(&mut self, side: &str, found: ObjectDiff) {
        self.notes.extend(found.notes(side));
        self.ignored += found.ignored;
        self.problems.extend(found.problems);
    }

    /// Takes over what another has gathered, as if it had come here.
    pub fn append(&mut self, other: ReportBuilder) {
        let ReportBuilder { sides, problems, notes, fixes, ignored, noted_failures, also_masked, told_slips } =
            other;
        self.sides.extend(sides);
        self.problems.extend(problems);
        self.notes.extend(notes);
        self.fixes.extend(fixes);
        self.ignored += ignored;
        self.noted_failures.extend(noted_failures);
        self.also_masked.extend(also_masked);
        self.told_slips.extend(told_slips);
    }

    /// Fails with the error of `run`, masked, if the check cannot be done without it: because
    /// `is_needed`, or because it says nothing about the chart.
    pub fn require(analysis: &Analysis<'_>, run: &Run, is_needed: bool) -> Result<()> {
        let is_external = |error: &Error| matches!(error.kind(), ErrorKind::Cancelled | ErrorKind::Cluster);
        match &run.outcome {
            Err(error) if is_needed || is_external(error) => {
                Err(Masking::of(analysis, &[run], &[]).error(run, error))
            }
            _ => Ok(()),
        }
    }

    pub fn finish(mut self, analysis: &Analysis<'_>) -> Result<Report> {
        // An experiment that was cancelled looks like one that did not help.
        analysis.limits.check_cancelled()?;
        self.note_warnings();
        let mut runs: Vec<&Run> = self.sides.iter().map(|(_, run)| &**run).collect();
        runs.extend(self.problems.iter().flat_map(|problem| [&*problem.reference, &*problem.side]));
        runs.extend(self.noted_failures.iter().map(|(_, run)| &**run));
        runs.extend(self.also_masked.iter().map(|run| &**run));
        runs.sort_by_key(|run| std::ptr::from_ref(*run));
        runs.dedup_by_key(|run| std::ptr::from_ref(*run));
        let masking = Masking::of(analysis, &runs, &self.problems);

        let findings = self.problems.iter().map(|problem| {
            let mut finding = masking.finding(problem);
            if is_about_presence(problem)
                && let Some(entry) = problem.subject()
            {
                let home =
                    if finding.kind == FindingKind::Extra { &problem.side } else { &problem.reference };
                (finding.present, finding.absent) = self.who_has(entry, home.objects());
            }
            finding
        });
        let mut findings = self.in_order(findings.collect());
        embedded::add_parts(findings.iter_mut().flat_map(|finding| &mut finding.changes).collect());
        let mut objects = self.objects();
        objects.iter_mut().for_each(|presence| masking.resource(&mut presence.resource));
        let mut notes = merged(self.notes);
        for note in &mut notes {
            note.message = masking.text(&note.message);
            note.resources.iter_mut().for_each(|resource| masking.resource(resource));
        }
        for (note, run) in &self.noted_failures {
            let Err(error) = &run.outcome else { continue };
            let error = masking.error(run, error);
            let words = error.message().split_whitespace().take(30).collect::<Vec<_>>().join(" ");
            notes.push(Note { message: format!("{}: {words}", note.message), ..note.clone() });
        }
        let sides = self.sides.iter().map(|(side, _)| side.clone()).collect();
        Ok(Report { sides, findings, notes, fixes: self.fixes, objects, ignored: self.ignored })
    }

    /// What the sides' clusters and charts had to say, above all the lookups that a snapshot lacks.
    fn note_warnings(&mut self) {
        let mut seen = foldhash::HashSet::default();
        for run in self.sides.iter().map(|(_, run)| run).chain(&self.also_masked) {
            let Some(plan) = run.plan().filter(|plan| seen.insert(Arc::as_ptr(&plan.inputs.prepared))) else {
                continue;
            };
            let printed: Vec<&[u8]> =
                run.objects().iter().flat_map(|it| &it.printed).map(|it| &**it).collect();
            let slips = plan.inputs.slips(&printed).into_iter().filter(|it| !self.told_slips.contains(it));
            self.notes.extend(slips.map(|text| note("values-slip", text)));
        }
        for plan in self.sides.iter().filter_map(|(_, run)| run.plan()) {
            let Some(session) = &plan.inputs.session else { continue };
            self.notes.extend(session.unanswered().into_iter().map(|text| note("unanswered-lookup", text)));
        }
    }

    fn who_has(&self, entry: &RenderedObject, home: Option<&Inventory>) -> (Vec<String>, Vec<String>) {
        let mut present = Vec::new();
        let mut absent = Vec::new();
        for (side, run) in &self.sides {
            let Some((objects, home)) = run.objects().zip(home) else { continue };
            let has = objects.counterpart(&entry.key, home).is_some_and(|entry| entry.counts);
            if has { &mut present } else { &mut absent }.push(side.name.clone());
        }
        (present, absent)
    }

    fn objects(&self) -> Vec<Presence> {
        let inventories: Vec<&Inventory> = self.sides.iter().filter_map(|(_, run)| run.objects()).collect();
        let mut all = Vec::new();
        for (position, &home) in inventories.iter().enumerate() {
            for entry in home.created().filter(|entry| entry.key.repeat == 0) {
                let has =
                    |other: &&Inventory| other.counterpart(&entry.key, home).is_some_and(|it| it.counts);
                if !inventories[..position].iter().any(has) {
                    all.push(Presence {
                        resource: entry.resource(),
                        sides: self.who_has(entry, Some(home)).0,
                    });
                }
            }
        }
        all
    }

    /// The gravest first, with those that share their causes numbered and moved up beside each other.
    fn in_order(&self, mut findings: Vec<Finding>) -> Vec<Finding> {
        let side = |finding: &Finding| self.sides.iter().position(|(side, _)| side.name == finding.side);
        findings.sort_by_cached_key(|it| {
            (it.kube_version.as_ref().and(side(it)), it.kind, it.resource.clone(), side(it))
        });
        let mut groups = HashMap::default();
        let mut placed: Vec<(usize, Finding)> = Vec::with_capacity(findings.len());
        for (position, mut finding) in findings.into_iter().enumerate() {
            let causes = finding.causes.iter().map(|it| (it.fact.clone(), it.location.to_string()));
            let key = (finding.kube_version.clone(), causes.collect::<Vec<_>>());
            let next = groups.len() + 1;
            let group = (!finding.causes.is_empty()).then(|| *groups.entry(key).or_insert((position, next)));
            finding.group = group.map(|(_, number)| number);
            placed.push((group.map_or(position, |(first, _)| first), finding));
        }
        placed.sort_by_key(|(place, _)| *place);
        placed.into_iter().map(|(_, finding)| finding).collect()
    }
}

/// A hook that is `extra` exists on both sides, at different times.
fn is_about_presence(problem: &Problem) -> bool {
    match problem.finding.kind {
        FindingKind::Missing => true,
        FindingKind::Extra => !problem.expected.as_ref().is_some_and(|entry| entry.counts),
        _ => false,
    }
}

/// One note for all the sides that have the same.
fn merged(notes: Vec<Note>) -> Vec<Note> {
    let mut all: Vec<Note> = Vec::new();
    let mut places = HashMap::default();
    for note in notes {
        match *places.entry((note.message.clone(), note.resources.clone())).or_insert(all.len()) {
            place if place < all.len() => all[place].sides.extend(note.sides),
            _ => all.push(note),
        }
    }
    all
}
