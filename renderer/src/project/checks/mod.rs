//! Comparing an entry, and reusing the stored result of a check where that is sound.

pub(super) mod plain;

use super::changes::left_out;
use super::clusters::peers::View;
use super::inputs::{Inputs, Reach};
use super::runner::{Resolved, blame};
use super::store::Key;
use super::{Entry, Runner};
use crate::analysis::Finished;
use crate::base::digest::Digest;
use crate::report::{Finding, FindingKind, Note, Report};
use crate::{Comparison, Release, Result};

/// Version 1 of the project file compares on this mock when it names no cluster, whatever is newest.
pub(super) const DEFAULT_CLUSTER: &str = "1.37";

/// The result of a check, and whether it took any work.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Checked {
    /// What was found.
    pub report: Report,
    /// Why the check was run. `None` if a stored result was reused.
    pub reason: Option<String>,
}

/// A check, and what it depends on beside the entry itself.
pub(super) struct Job<'a> {
    pub name: &'static str,
    pub entry: &'a Entry,
    pub comparison: Comparison,
    pub extra: Vec<(&'static str, String)>,
}

impl Runner {
    /// Compares the entry's modes, and its `path`, with `release`. Of `options`, the ignore rules and
    /// whether to show secrets count.
    pub fn compare(&self, entry: &Entry, options: &Comparison) -> Result<Checked> {
        let is_defaulted = entry.cluster.is_none();
        let entry = &if is_defaulted { entry.clone().on_cluster(DEFAULT_CLUSTER) } else { entry.clone() };
        let spec = &*entry.spec;
        let mut extra = Vec::new();
        let comparison = with_rules(entry, options).modes(entry.modes.iter().copied());
        let mut comparison =
            spec.origin.ignored_when_live.iter().cloned().fold(comparison, Comparison::ignore);
        if let Some(path) = &spec.path {
            let chart = self.fetcher.chart(path, spec.helm.unwrap_or_default(), &self.limits);
            let chart = chart.map_err(|error| blame(entry, error))?;
            let hidden = chart.ignored_files(&self.limits)?;
            let start = Digest::default().bytes(chart.digest());
            let digest =
                hidden.iter().fold(start, |digest, file| digest.bytes(&*file.name).bytes(&file.bytes));
            extra.push(("path", digest.hex()));
            comparison = comparison.path(chart);
        }
        let job = Job { name: "compare", entry, comparison, extra };
        let mut checked =
            self.check(&job, |release| self.renderer.compare_modes(release, &job.comparison))?;
        if is_defaulted {
            let message =
                format!("the release names no cluster, so it was compared on the mock of {DEFAULT_CLUSTER}");
            checked.report.notes.push(Note { topic: "default-cluster".into(), message, ..Note::default() });
        }
        Ok(checked)
    }

    /// Says whether the cluster would take the entry: its manifests, or its release in each of its modes.
    /// Of `options`, the ignore rules count.
    pub fn validate(&self, entry: &Entry, options: &Comparison) -> Result<Checked> {
        let entry =
            &if entry.cluster.is_none() { entry.clone().on_cluster(DEFAULT_CLUSTER) } else { entry.clone() };
        let mut comparison = with_rules(entry, options).modes(entry.modes.iter().copied());
        let peers = self.show_peers(entry, &mut comparison);
        let mut checked = match entry.manifests()? {
            Some(manifests) => Checked {
                report: self.validate_manifests(entry, manifests, &comparison)?,
                reason: Some("the results of manifests are not stored".into()),
            },
            None => {
                let extra =
                    vec![("environment", peers.as_deref().map(View::digest).unwrap_or_default().to_owned())];
                let job = Job { name: "validate", entry, comparison, extra };
                let validate = |release: &Release| self.renderer.validate_release(release, &job.comparison);
                self.check_among(&job, peers.as_deref(), validate)?
            }
        };
        entry.add_faults(&mut checked.report);
        left_out::accept(&mut checked.report, &entry.spec.accepted_unchecked);
        Ok(checked)
    }

    pub(super) fn check(&self, job: &Job<'_>, run: impl Fn(&Release) -> Result<Finished>) -> Result<Checked> {
        self.check_among(job, None, run)
    }

    /// The same for a check that may look at the entry's `peers`.
    fn check_among(
        &self,
        job: &Job<'_>,
        peers: Option<&View>,
        run: impl Fn(&Release) -> Result<Finished>,
    ) -> Result<Checked> {
        let mut checked = self.stored_or_run(job, peers, run)?;
        // This hangs on other releases, so it is no part of what is stored.
        self.forgive_shared_values(job.entry, &mut checked.report);
        Ok(checked)
    }

    fn stored_or_run(
        &self,
        job: &Job<'_>,
        peers: Option<&View>,
        run: impl Fn(&Release) -> Result<Finished>,
    ) -> Result<Checked> {
        let resolved = self.resolve(job.entry)?;
        let run = |reason: String| {
            let Finished { mut report, is_given_secrets } = run(&self.load(job.entry, &resolved)?)?;
            let unanswered = resolved.warnings.iter().cloned();
            report.notes.extend(unanswered.map(|message| Note {
                topic: "unanswered-lookup".into(),
                message,
                ..Note::default()
            }));
            report.notes.extend(job.entry.spec.origin.notes.iter().cloned());
            Ok((Checked { report, reason: Some(reason) }, is_given_secrets))
        };
        let unstored = |reason: &str| run(reason.into()).map(|(checked, _)| checked);
        // Checks draw on a seeded clock and seeded randomness, so only the outside world can move a result.
        let store = match &self.store {
            None => return unstored("stored results are off"),
            Some(_) if job.comparison.shows_secrets => return unstored("it shows secrets"),
            Some(_) if resolved.cluster.as_ref().is_some_and(|opened| opened.digest.is_none()) => {
                return unstored("it reads a live cluster");
            }
            Some(store) => store,
        };
        let key = self.key(job, &resolved)?;
        match store.get(&key) {
            Ok(report) => Ok(Checked { report, reason: None }),
            Err(reason) => {
                let (checked, is_given_secrets) = run(reason)?;
                if is_given_secrets {
                    return Ok(Checked {
                        reason: Some("it is given secrets, so its result is not stored".into()),
                        ..checked
                    });
                }
                // A digest of the other units would cover their secrets too.
                if peers.is_some_and(View::was_asked) {
                    let reason = "it depends on other units, so its result is not stored";
                    return Ok(Checked { reason: Some(reason.into()), ..checked });
                }
                // What ran out of time here may not on another day.
                if checked.report.findings.iter().any(|it| it.kind == FindingKind::Unchecked) {
                    let reason = "not all could be checked, so its result is not stored";
                    return Ok(Checked { reason: Some(reason.into()), ..checked });
                }
                // A file that was edited meanwhile must not leave its result under its old digest.
                let after = self.resolve(job.entry).and_then(|resolved| self.key(job, &resolved));
                if after.is_ok_and(|after| after.parts == key.parts) {
                    store.put(&key, &checked.report);
                }
                Ok(checked)
            }
        }
    }

    fn key(&self, job: &Job<'_>, resolved: &Resolved) -> Result<Key> {
        let Inputs { made_from, judged_by } = self.inputs(job.entry, Reach::Servers(resolved))?;
        let build = self.store.as_ref().map(|store| store.build.clone()).unwrap_or_default();
        let options =
            format!("{:?}", (&job.comparison.ignores, job.comparison.pod_security, self.limits.amounts()));
        let mut parts = vec![("chartproof", build), ("options", Digest::default().bytes(options).hex())];
        parts.extend(made_from);
        parts.extend(judged_by);
        parts.extend(job.extra.iter().cloned());
        Ok(Key { subject: format!("{} {}", job.name, job.entry), parts })
    }
}

/// A comparison with the entry's ignore rules, and the caller's rules and choice of masking.
pub(super) fn with_rules(entry: &Entry, options: &Comparison) -> Comparison {
    let rules = options.ignores.iter().chain(&entry.spec.ignore).cloned();
    rules.fold(
        Comparison::new().show_secrets(options.shows_secrets).pod_security(options.pod_security),
        Comparison::ignore,
    )
}

impl Entry {
    /// Adds what its reader has found to keep the tool from applying it.
    pub(super) fn add_faults(&self, report: &mut Report) {
        let side = report.sides.last().map(|side| side.name.clone()).unwrap_or_default();
        for fault in &self.spec.origin.faults {
            let mut rules = self.spec.ignore.iter();
            if rules.any(|rule| fault.resource.as_ref().is_some_and(|it| rule.covers(it, None))) {
                report.ignored += 1;
            } else {
                report.findings.push(Finding { side: side.clone(), ..fault.clone() });
            }
        }
    }
}
