//! A project against itself at another commit.

pub(super) mod left_out;
pub(super) mod moves;
mod unpackaged;
mod untouched;

use std::path::Path;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::checks::{plain, with_rules};
use super::entry::Spec;
use super::file::ProjectFile;
use super::git::Git;
use super::inputs::{Known, Reach};
use super::runner::Resolved;
use super::tree::Checkout;
use super::{Entry, Runner, base, pairs};
use crate::analysis::Applier;
use crate::analysis::environment::Manifests;
use crate::analysis::note;
use crate::report::{Finding, FindingKind, Report, Resource, Suite};
use crate::source::mirrors::Mirrors;
use crate::{Comparison, Error, ErrorKind, Release, Result, Subject};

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
        /// Whether only another unit has changed, by giving it other CRDs.
        is_bystander: bool,
    },
    /// The base could not be read where the unit would be.
    Unknown(Error),
    /// It cannot be resolved on either side, and the change does not touch it.
    Untouched,
    /// It has changed, and the project file leaves it out.
    Excluded,
}

impl Change {
    /// Until its inputs are compared, everything may have changed.
    pub fn kept(old: Arc<Spec>) -> Self {
        Change::Kept { old, is_made_anew: true, is_judged_anew: false, is_bystander: false }
    }
}

/// What a change reaches.
pub struct Changes {
    /// Those to check.
    pub entries: Vec<Entry>,
    left_out: Vec<Entry>,
}

impl Changes {
    /// How many units have changed, those that are excluded too.
    pub fn count(&self) -> usize {
        self.entries.len() + self.left_out.iter().filter(|it| matches!(it.change, Change::Excluded)).count()
    }

    /// Ends the suite of the entries' checks with what was not checked.
    pub fn conclude(&self, suite: &mut Suite) {
        suite.notes = left_out::notes(&self.left_out, &self.entries, suite);
    }
}

/// One side of a diff.
enum Side {
    Release(Box<Release>),
    Manifests(Arc<Manifests>),
    /// A release that this side lacks, with what reports call that.
    Absent(&'static str),
}

impl Side {
    fn manifests(&self) -> Option<&Manifests> {
        if let Side::Manifests(manifests) = self { Some(manifests) } else { None }
    }

    /// The side that lacks this unit.
    fn absent(&self, name: &'static str) -> Side {
        match self {
            Side::Manifests(manifests) => Side::Manifests(Arc::new(manifests.with_objects(Vec::new()))),
            _ => Side::Absent(name),
        }
    }
}

impl Runner {
    /// The units of a project file, each paired with itself at the merge base of `revision` and `HEAD`, and then
    /// those that only the base has.
    pub(crate) fn against_base(&self, path: &Path, revision: &str) -> Result<Vec<Entry>> {
        let file = ProjectFile::read(path, path.display().to_string(), &self.limits)?;
        let work = Arc::new(Checkout::around(file.folder())?);
        let ignored = Git { root: &work.root, limits: &self.limits }.ignored()?;
        let mirrors = Mirrors::new(&file.mirrors()?, |path| file.folder().join(path))
            .rebuilding(ignored.iter().map(|path| work.root.join(path)));
        let (now, then) = rayon::join(
            || file.project(&work, &mirrors, &file.exclusions()?, self),
            || base::open(&file, &work, revision, &ignored, self),
        );
        let now = now?;
        let then = then?;
        let mut entries = pairs::pair(&now.units(), &then.units());
        self.leave_out(&mut entries, &now.all, &then.all, &ignored);
        moves::find(&mut entries);
        Ok(entries)
    }

    /// Those of the entries whose inputs are not the base's, or cannot be read. Only a release that has changed is
    /// fetched, to see whether it gives other CRDs to its environment.
    pub(crate) fn changed(&self, entries: Vec<Entry>) -> Changes {
        let is_left_out = |entry: &Entry| matches!(entry.change, Change::Untouched | Change::Excluded);
        let (left_out, entries): (Vec<_>, Vec<_>) = entries.into_iter().partition(is_left_out);
        let known = Known::default();
        let meet_other_crds = self.meet_other_crds(&entries, &known);
        let compare = |(entry, meets_other_crds): (Entry, bool)| {
            let Change::Kept { old, .. } = &entry.change else { return Some(entry) };
            let then = self.inputs(&entry.at_base(old), Reach::Files(&known));
            let now = self.inputs(&entry, Reach::Files(&known));
            let both = then.ok().zip(now.ok());
            let is_made_anew = both.as_ref().is_none_or(|(then, now)| then.made_from != now.made_from);
            let has_other_judge = both.is_none_or(|(then, now)| then.judged_by != now.judged_by);
            let is_judged_anew = meets_other_crds || has_other_judge;
            let is_bystander = !is_made_anew && !has_other_judge;
            let change = Change::Kept { old: old.clone(), is_made_anew, is_judged_anew, is_bystander };
            (is_made_anew || is_judged_anew).then_some(Entry { change, ..entry })
        };
        let entries: Vec<Entry> = entries.into_par_iter().zip(meet_other_crds).filter_map(compare).collect();
        let made_anew =
            entries.iter().filter(|it| !matches!(it.change, Change::Kept { is_made_anew: false, .. }));
        for membership in made_anew.filter_map(|entry| entry.spec.origin.peers.as_ref()) {
            membership.mark_changed();
        }
        Changes { entries, left_out }
    }

    /// For each entry, whether its environment has other CRDs than at the base.
    fn meet_other_crds(&self, entries: &[Entry], known: &Known) -> Vec<bool> {
        let mut by_environment = HashMap::default();
        let mut differ = |entry: &Entry| {
            let Change::Kept { old, .. } = &entry.change else { return None };
            let (then, _) = old.origin.crds.as_ref()?;
            let (now, _) = entry.spec.origin.crds.as_ref()?;
            let both = (Arc::as_ptr(then), Arc::as_ptr(now));
            Some(*by_environment.entry(both).or_insert_with(|| now.differ_from(then, self, known)))
        };
        entries.iter().map(|entry| differ(entry).unwrap_or(false)).collect()
    }

    /// What going from the base to the work tree does to one of those entries.
    pub(crate) fn diff(&self, entry: &Entry, options: &Comparison) -> Result<Report> {
        let origin = &entry.spec.origin;
        let reword =
            |error: Error| origin.checkout.iter().fold(error, |error, checkout| checkout.reword(&error));
        let mut report = match &entry.change {
            Change::Kept { is_made_anew: false, .. } => Report::default(),
            _ => self.diff_objects(entry, options).map_err(reword)?,
        };
        if let Change::Kept { old, is_judged_anew: true, is_bystander, .. } = &entry.change {
            match self.add_new_faults(&mut report, entry, old, options) {
                // The change must not fail for a unit that it does not touch, and that was broken before.
                Err(error) if *is_bystander && error.kind() != ErrorKind::Cancelled => {
                    let message =
                        "it cannot be fetched or rendered, so it was not checked against the changed CRDs";
                    report.notes.push(note("unresolved", message));
                }
                outcome => outcome.map_err(reword)?,
            }
        }
        left_out::accept(&mut report, &entry.spec.accepted_unchecked);
        self.forgive_shared_values(entry, &mut report);
        if let Some(checkout) = &origin.checkout {
            checkout.reword_report(&mut report);
        }
        Ok(report)
    }

    fn diff_objects(&self, entry: &Entry, options: &Comparison) -> Result<Report> {
        let origin = &entry.spec.origin;
        let mut comparison = with_rules(entry, options);
        if matches!(entry.change, Change::Kept { .. }) {
            comparison = origin.ignored_when_applied.iter().cloned().fold(comparison, Comparison::ignore);
        }
        self.show_peers(entry, &mut comparison);
        let is_removed = matches!(entry.change, Change::Removed);
        let blame = |error| if is_removed { at_base(error) } else { error };
        let resolved = self.resolve(entry).map_err(blame)?;
        let own = self.side(entry, &resolved).map_err(blame)?;
        let (old, mut new) = match &entry.change {
            Change::Unknown(error) => return Err(at_base(error.clone())),
            Change::Kept { old, .. } => (self.side_before(entry, old, &resolved).map_err(at_base)?, own),
            Change::Removed => {
                let mut gone = own.absent("removed");
                if let Side::Manifests(manifests) = &mut gone {
                    // No tool prunes its objects. They go, if they do, with the unit itself.
                    let none = Manifests::new(
                        manifests.name.clone(),
                        Applier::Unknown,
                        manifests.namespace.clone(),
                        Vec::new(),
                    );
                    *manifests = Arc::new(none);
                }
                (own, gone)
            }
            _ => (own.absent("not in the base"), own),
        };
        let old = with_arrivals(old, entry);
        let mut unapplied = Vec::new();
        if let (Change::Kept { old: base, .. }, Side::Release(before), Side::Release(after)) =
            (&entry.change, &old, &mut new)
            && unpackaged::is_packaged_alike(base, &entry.spec)
            && let Some(applied) = unpackaged::with_kept_chart(before, after)
        {
            unapplied = self.unapplied(&applied, after, &comparison)?;
            **after = applied;
        }

        let [before, after] = [&old, &new].map(|side| match side {
            Side::Release(release) => Subject::release(release),
            Side::Manifests(manifests) => self.subject(manifests, &resolved),
            Side::Absent(name) => Subject::manifest(name, b""),
        });
        let mut report = self.renderer.diff(before, after, &comparison).map_err(|error| match &old {
            Side::Release(release) if is_removed || self.renderer.render(release).is_err() => at_base(error),
            _ => error,
        })?;

        report.findings.extend(unapplied);
        plain::finish(&mut report, old.manifests(), new.manifests());
        if let Some((moves, old)) = entry.moves.as_ref().zip(old.manifests()) {
            moves.reword(&mut report, old);
        }
        let what = if entry.is_release() { "the release".to_owned() } else { origin.name() };
        match &entry.change {
            Change::Kept { old, .. } => {
                report.findings.extend(left_out::unread_changes(Some(old), &entry.spec))
            }
            Change::Removed => {
                report.notes.push(note("removed-release", format!("{what} is removed")));
                report.notes.extend(origin.survival.iter().map(|why| note("removed-release", why)));
            }
            _ => {
                report.notes.push(note("added-release", format!("{what} is new")));
                report.findings.extend(left_out::unread_changes(None, &entry.spec));
                entry.add_faults(&mut report);
            }
        }
        report.notes.extend(resolved.warnings.iter().map(|message| note("unanswered-lookup", message)));
        report.notes.extend(origin.notes.iter().cloned());
        Ok(report)
    }

    fn side(&self, entry: &Entry, resolved: &Resolved) -> Result<Side> {
        Ok(match entry.manifests()? {
            Some(manifests) => Side::Manifests(manifests.clone()),
            None => Side::Release(Box::new(self.load(entry, resolved)?)),
        })
    }

    /// The base's side, on the cluster that the work tree names: that is where the upgrade happens.
    fn side_before(&self, entry: &Entry, old: &Spec, now: &Resolved) -> Result<Side> {
        old.origin.check()?;
        let secret_values = [&old.secret_values[..], &entry.spec.secret_values].concat();
        let before = entry.at_base(&Arc::new(Spec { secret_values, ..old.clone() }));
        self.side(&before, &self.resolve_on(&before, now.cluster.clone())?)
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
}

fn at_base(error: Error) -> Error {
    let worded = Error::new(error.kind(), format!("at the base, {}", error.message()));
    error.locations().iter().cloned().fold(worded.with_hint_of(&error), Error::at)
}

/// An object that comes from another unit is in the cluster already, so it is changed, and not created.
fn with_arrivals(old: Side, entry: &Entry) -> Side {
    match (&old, &entry.moves) {
        (Side::Manifests(own), Some(moves)) => {
            Side::Manifests(Arc::new(own.with_objects([own.objects(), &moves.arrived].concat())))
        }
        _ => old,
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
        Entry { spec: old.clone(), cluster, modes: modes.to_vec(), change: Change::Added, moves: None }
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
