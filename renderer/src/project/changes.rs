//! A project against itself at another commit.

use std::path::Path;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::checks::with_rules;
use super::entry::Spec;
use super::file::ProjectFile;
use super::git::Git;
use super::inputs::{Known, Reach};
use super::runner::Resolved;
use super::tree::Checkout;
use super::{Entry, Runner, base, pairs};
use crate::report::{Finding, FindingKind, Note, Report, Resource};
use crate::source::mirrors::Mirrors;
use crate::{Comparison, Error, Release, Result, Subject};

/// What an entry is against the base.
#[derive(Clone, Debug)]
pub(super) enum Change {
    Added,
    /// The entry is the base's.
    Removed,
    Kept {
        old: Arc<Spec>,
        /// Whether its objects are made from other inputs than at the base.
        is_made_anew: bool,
        /// Whether they meet another cluster, other CRDs or other rules.
        is_judged_anew: bool,
    },
    /// The base could not be read where the release would be.
    Unknown(Error),
}

impl Change {
    /// Until its inputs are compared, everything may have changed.
    pub fn kept(old: Arc<Spec>) -> Self {
        Change::Kept { old, is_made_anew: true, is_judged_anew: false }
    }
}

impl Runner {
    /// The entries of a project file, each paired with its release at the merge base of `revision` and `HEAD`,
    /// and then those that only the base has.
    #[doc(hidden)]
    pub fn against_base(&self, path: &Path, revision: &str) -> Result<Vec<Entry>> {
        let file = ProjectFile::read(path, path.display().to_string(), &self.limits)?;
        let work = Arc::new(Checkout::around(file.folder())?);
        let ignored = Git { root: &work.root, limits: &self.limits }.ignored()?;
        let mirrors = Mirrors::new(&file.mirrors()?, |path| file.folder().join(path))
            .rebuilding(ignored.iter().map(|path| work.root.join(path)));
        let (now, then) = rayon::join(
            || file.project(&work, &mirrors, &file.exclusions()?, self),
            || base::open(&file, &work, revision, &ignored, self),
        );
        Ok(pairs::pair(&now?.entries, &then?.entries))
    }

    /// Those of the entries whose inputs are not the base's, or cannot be read. Only a release that has changed is
    /// fetched, to see whether it gives other CRDs to its environment.
    #[doc(hidden)]
    pub fn changed(&self, entries: Vec<Entry>) -> Vec<Entry> {
        let known = Known::default();
        let mut has_other_crds = HashMap::default();
        let mut crds_differ = |entry: &Entry| {
            let Change::Kept { old, .. } = &entry.change else { return false };
            let Some(((then, _), (now, _))) = old.origin.crds.as_ref().zip(entry.spec.origin.crds.as_ref())
            else {
                return false;
            };
            let both = (Arc::as_ptr(then), Arc::as_ptr(now));
            *has_other_crds.entry(both).or_insert_with(|| now.differ_from(then, self, &known))
        };
        let crds_differ: Vec<bool> = entries.iter().map(&mut crds_differ).collect();
        let compare = |(entry, crds_differ): (Entry, bool)| {
            let Change::Kept { old, .. } = &entry.change else { return Some(entry) };
            let then = self.inputs(&entry.at_base(old), Reach::Files(&known));
            let now = self.inputs(&entry, Reach::Files(&known));
            let (is_made_anew, is_judged_anew) = match (then, now) {
                (Ok(then), Ok(now)) => {
                    (then.made_from != now.made_from, then.judged_by != now.judged_by || crds_differ)
                }
                _ => (true, true),
            };
            let change = Change::Kept { old: old.clone(), is_made_anew, is_judged_anew };
            (is_made_anew || is_judged_anew).then_some(Entry { change, ..entry })
        };
        entries.into_par_iter().zip(crds_differ).filter_map(compare).collect()
    }

    /// What going from the base to the work tree does to one of those entries.
    #[doc(hidden)]
    pub fn diff(&self, entry: &Entry, options: &Comparison) -> Result<Report> {
        let (comparison, origin) = (with_rules(entry, options), &entry.spec.origin);
        let kept = origin
            .ignored_when_live
            .iter()
            .filter(|_| origin.keeps_ignored && matches!(entry.change, Change::Kept { .. }));
        let comparison = kept.cloned().fold(comparison, Comparison::ignore);
        let reword =
            |error: Error| origin.checkout.iter().fold(error, |error, checkout| checkout.reword(&error));
        let at_base = |error: Error| {
            let worded = Error::new(error.kind(), format!("at the base, {}", error.message()));
            reword(error.locations().iter().cloned().fold(worded.with_hint_of(&error), Error::at))
        };
        let is_removed = matches!(entry.change, Change::Removed);
        let blame = |error| if is_removed { at_base(error) } else { reword(error) };
        let resolved = self.resolve(entry).map_err(blame)?;
        let own = self.load(entry, &entry.spec.chart, &resolved).map_err(blame)?;
        let diff = |old, new| self.renderer.diff(old, new, &comparison);
        let note = |topic: &'static str, message: &str| Note {
            topic: topic.into(),
            message: message.into(),
            ..Note::default()
        };
        let mut report = match &entry.change {
            Change::Unknown(error) => return Err(at_base(error.clone())),
            Change::Added => {
                let mut report = diff(Subject::manifest("not in the base", b""), Subject::release(&own))
                    .map_err(reword)?;
                report.notes.push(note("added-release", "the release is new"));
                report
            }
            Change::Removed => {
                let mut report =
                    diff(Subject::release(&own), Subject::manifest("removed", b"")).map_err(at_base)?;
                report.notes.push(note("removed-release", "the release is removed"));
                report.notes.extend(origin.survival.iter().map(|why| note("removed-release", why)));
                report
            }
            Change::Kept { is_made_anew: false, .. } => Report::default(),
            Change::Kept { old, .. } => {
                let before = self.release_before(entry, old, &resolved).map_err(at_base)?;
                let blame = |error| {
                    if self.renderer.render(&before).is_ok() { reword(error) } else { at_base(error) }
                };
                let mut report = diff(Subject::release(&before), Subject::release(&own)).map_err(blame)?;
                report.findings.extend(unread_changes(old, &entry.spec));
                report
            }
        };
        if let Change::Kept { old, is_judged_anew: true, .. } = &entry.change {
            self.add_new_faults(&mut report, entry, old, options).map_err(reword)?;
        }
        report.notes.extend(resolved.warnings.iter().map(|message| note("unanswered-lookup", message)));
        report.notes.extend(origin.notes.iter().cloned());
        if let Some(checkout) = &origin.checkout {
            let places = report.findings.iter_mut().flat_map(|finding| {
                finding.locations.iter_mut().chain(finding.causes.iter_mut().map(|it| &mut it.location))
            });
            let texts =
                places.map(|at| &mut at.file).chain(report.notes.iter_mut().map(|it| &mut it.message));
            texts.for_each(|text| *text = checkout.plain(text));
        }
        Ok(report)
    }

    /// Adds what `validate` says of the entry and does not say at the base. A diff cannot show that, since it has both
    /// sides on one cluster, with one set of CRDs.
    fn add_new_faults(
        &self,
        report: &mut Report,
        entry: &Entry,
        old: &Arc<Spec>,
        options: &Comparison,
    ) -> Result<()> {
        let now = self.validate(entry, options)?.report;
        // What the base cannot tell excuses nothing.
        let then = self.validate(&entry.at_base(old), options).map(|it| it.report).unwrap_or_default();
        let told: HashSet<_> = then.findings.iter().chain(&report.findings).flat_map(faults).collect();
        let is_new = |finding: &Finding| faults(finding).iter().any(|fault| !told.contains(fault));
        for finding in now.findings.into_iter().filter(is_new) {
            report.findings.push(Finding { side: "new".into(), group: None, ..finding });
        }
        Ok(())
    }

    /// The base's release, on the cluster that the work tree names: that is where the upgrade happens.
    fn release_before(&self, entry: &Entry, old: &Spec, now: &Resolved) -> Result<Release> {
        let secret_values = [&old.secret_values[..], &entry.spec.secret_values].concat();
        let before = entry.at_base(&Arc::new(Spec { secret_values, ..old.clone() }));
        old.origin.check()?;
        self.load(&before, &old.chart, &self.resolve_on(&before, now.cluster.clone())?)
    }
}

impl Entry {
    /// The base's entry for this one: on the same cluster and in the same modes, where it had those.
    fn at_base(&self, old: &Arc<Spec>) -> Entry {
        let has_mode = self.modes.first().is_some_and(|mode| old.modes.contains(mode));
        let modes = if has_mode || old.modes == self.spec.modes {
            &self.modes[..]
        } else {
            &old.modes[..old.modes.len().min(1)]
        };
        // A cluster that the work tree does not name either comes from the command line, and counts for both.
        let is_for_both = |name: &String| old.clusters.contains(name) || !self.spec.clusters.contains(name);
        let cluster = self.cluster.clone().filter(is_for_both).or_else(|| old.clusters.first().cloned());
        Entry { spec: old.clone(), cluster, modes: modes.to_vec(), change: Change::Added }
    }
}

/// What tells the faults in a finding from others, on any cluster.
fn faults(finding: &Finding) -> Vec<(FindingKind, Option<Resource>, String)> {
    let fault = |fact: &str| (finding.kind, finding.resource.clone(), fact.to_owned());
    if finding.kind == FindingKind::Rejected && !finding.causes.is_empty() {
        return finding.causes.iter().map(|cause| fault(&cause.fact)).collect();
    }
    vec![fault("")]
}

/// A finding for each input that has changed and cannot be read.
fn unread_changes<'a>(old: &'a Spec, new: &'a Spec) -> impl Iterator<Item = Finding> + 'a {
    let has_changed = |(what, state): &&(String, String)| {
        let mut before = old.origin.unread.iter().filter(|(other, _)| other == what).peekable();
        before.peek().is_some() && before.all(|(_, before)| before != state)
    };
    new.origin.unread.iter().filter(has_changed).map(|(what, _)| Finding {
        locations: vec![new.at.clone()],
        ..Finding::new(
            FindingKind::Unchecked,
            "new",
            format!("{what} has changed, and what that does cannot be seen from here"),
        )
    })
}
