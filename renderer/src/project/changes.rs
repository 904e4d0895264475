//! A project against itself at another commit.

use std::path::Path;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::checks::with_rules;
use super::entry::Spec;
use super::file::ProjectFile;
use super::runner::Resolved;
use super::tree::Checkout;
use super::{Entry, Runner, base};
use crate::base::digest::Digest;
use crate::report::{Finding, FindingKind, Note, Report};
use crate::source::mirrors::Mirrors;
use crate::{ChartRef, Comparison, Error, Release, Result, Subject};

/// What an entry is against the base.
#[derive(Clone, Debug)]
pub(super) enum Change {
    Added,
    /// The entry is the base's.
    Removed,
    Kept(Arc<Spec>),
    /// The base could not be read where the release would be.
    Unknown(Error),
}

/// Ways to tell that two releases are one, the strictest first. The last is for a release that was renamed.
const IDENTITIES: [fn(&Spec) -> Option<String>; 3] = [
    |spec| Some(format!("{} {:?} {}", installation(spec), spec.origin.lineage, spec.origin.part)),
    |spec| Some(installation(spec)),
    |spec| {
        // Helm would uninstall a renamed release. Argo CD tracks objects by their Application.
        let application = spec.origin.lineage.last().filter(|name| name.starts_with("Application/"))?;
        Some(format!("{application} {:?} {}", spec.origin.environment, spec.origin.destination))
    },
];

fn installation(spec: &Spec) -> String {
    let namespace = spec.namespace.as_deref().unwrap_or("default");
    format!(
        "{:?}",
        (&spec.origin.environment, &spec.origin.destination, namespace, &spec.name, &spec.scenario)
    )
}

impl Runner {
    /// The entries of a project file, each paired with its release at the merge base of `revision` and `HEAD`,
    /// and then those that only the base has.
    #[doc(hidden)]
    pub fn against_base(&self, path: &Path, revision: &str) -> Result<Vec<Entry>> {
        let file = ProjectFile::read(path, path.display().to_string(), &self.limits)?;
        let work = Arc::new(Checkout::around(file.folder())?);
        let mirrors = Mirrors::new(&file.mirrors()?, |path| file.folder().join(path));
        let (now, then) = rayon::join(
            || file.project(&work, &mirrors, &file.exclusions()?, self),
            || base::open(&file, &work, revision, self),
        );
        Ok(pair(&now?.entries, &then?.entries))
    }

    /// Those of the entries whose inputs are not the base's, or cannot be read. Nothing is rendered or fetched.
    #[doc(hidden)]
    pub fn changed(&self, mut entries: Vec<Entry>) -> Vec<Entry> {
        let sides = |entry: &'_ Entry| match &entry.change {
            Change::Kept(old) => Some([old.clone(), entry.spec.clone()]),
            _ => None,
        };
        let helm = |spec: &Spec| spec.helm.or(self.helm).unwrap_or_default();
        let specs = entries.iter().filter_map(sides).flatten();
        let charts: HashSet<_> = specs.map(|spec| (spec.chart.clone(), helm(&spec))).collect();
        let digest = |key: (ChartRef, _)| {
            Some((key.clone(), self.fetcher.written_digest(&key.0, key.1, &self.limits).ok()?))
        };
        let charts: HashMap<_, _> = Vec::from_iter(charts).into_par_iter().filter_map(digest).collect();
        let inputs = |spec: Arc<Spec>| {
            spec.origin.check().ok()?;
            let settings = (
                &spec.name,
                &spec.namespace,
                &spec.modes,
                spec.helm,
                spec.switches,
                &spec.api_versions,
                &spec.kube_version,
            );
            let start = Digest::default().bytes(charts.get(&(spec.chart.clone(), helm(&spec)))?);
            let start =
                start.bytes(format!("{settings:?} {:?}", spec.origin.unread)).bytes(spec.origin.settings());
            let all = spec
                .values
                .iter()
                .try_fold(start, |digest, it| it.add_to_digest(digest, &spec.folder, &self.limits));
            all.ok().map(Digest::hex)
        };
        let is_same = |entry: &Entry| {
            sides(entry).map(|sides| sides.map(inputs)).is_some_and(|[old, new]| old.is_some() && old == new)
        };
        let mut same = entries.par_iter().map(is_same).collect::<Vec<_>>().into_iter();
        entries.retain(|_| same.next() == Some(false));
        entries
    }

    /// What going from the base to the work tree does to one of those entries.
    #[doc(hidden)]
    pub fn diff(&self, entry: &Entry, options: &Comparison) -> Result<Report> {
        let (comparison, origin) = (with_rules(entry, options), &entry.spec.origin);
        let kept = origin
            .ignored_when_live
            .iter()
            .filter(|_| origin.keeps_ignored && matches!(entry.change, Change::Kept(_)));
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
            Change::Kept(old) => {
                let before = self.release_before(entry, old, &resolved).map_err(at_base)?;
                let blame = |error| {
                    if self.renderer.render(&before).is_ok() { reword(error) } else { at_base(error) }
                };
                let mut report = diff(Subject::release(&before), Subject::release(&own)).map_err(blame)?;
                report.findings.extend(unread_changes(old, &entry.spec));
                report
            }
        };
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

    /// The base's release, on the cluster that the work tree names: that is where the upgrade happens.
    fn release_before(&self, entry: &Entry, old: &Spec, now: &Resolved) -> Result<Release> {
        let modes =
            if old.modes == entry.spec.modes || old.modes.len() > 1 { &entry.modes } else { &old.modes };
        let secret_values = [&old.secret_values[..], &entry.spec.secret_values].concat();
        let before = Entry {
            spec: Arc::new(Spec { secret_values, ..old.clone() }),
            modes: modes.clone(),
            ..entry.clone()
        };
        old.origin.check()?;
        self.load(&before, &old.chart, &self.resolve_on(&before, now.cluster.clone())?)
    }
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

fn pair(now: &[Entry], then: &[Entry]) -> Vec<Entry> {
    let mut releases: Vec<&[Entry]> = now.chunk_by(Entry::is_same_release).collect();
    let mut left: Vec<Option<&Entry>> = then.iter().map(Some).collect();
    let mut partners: Vec<Option<&Entry>> = vec![None; releases.len()];
    for identity in IDENTITIES {
        let key = |entry: &Entry| identity(&entry.spec).filter(|_| !entry.hides_releases());
        let mut waiting: HashMap<String, Vec<usize>> = HashMap::default();
        for (at, key) in left.iter().enumerate().rev().filter_map(|(at, old)| Some((at, key((*old)?)?))) {
            waiting.entry(key).or_default().push(at);
        }
        for (release, partner) in releases.iter().zip(&mut partners).filter(|(_, partner)| partner.is_none())
        {
            *partner = key(&release[0]).and_then(|key| left[waiting.get_mut(&key)?.pop()?].take());
        }
    }
    let faulty = |entries: &'_ [Entry]| {
        entries.iter().filter(|it| it.spec.origin.fault.is_some()).cloned().collect::<Vec<_>>()
    };
    let (broken_now, broken_then) = (faulty(now), faulty(then));
    let mut paired = Vec::new();
    for (release, partner) in releases.drain(..).zip(partners) {
        let change = match (partner, broken_then.iter().find(|broken| covers(broken, &release[0]))) {
            (Some(old), _) => Change::Kept(old.spec.clone()),
            (None, Some(broken)) => broken.spec.origin.fault.clone().map_or(Change::Added, Change::Unknown),
            (None, None) => Change::Added,
        };
        paired.extend(release.iter().map(|entry| Entry { change: change.clone(), ..entry.clone() }));
    }
    let is_scenario_only = |old: &Entry| {
        let key = |entry: &Entry| {
            (entry.spec.origin.environment.clone(), entry.spec.namespace.clone(), entry.spec.name.clone())
        };
        now.iter().any(|new| old.spec.scenario != new.spec.scenario && key(old) == key(new))
    };
    // What lies below something that cannot be read now is not known to be gone, and that error is told already.
    let is_hidden = |old: &Entry| broken_now.iter().any(|broken| covers(broken, old));
    // What could not be read then and can now is told with each release that is in it.
    let is_mended = |old: &Entry| old.spec.origin.fault.is_some() && now.iter().any(|new| covers(old, new));
    for old in
        left.into_iter().flatten().filter(|old| !is_hidden(old) && !is_mended(old) && !is_scenario_only(old))
    {
        let mut old = Entry { change: Change::Removed, ..old.clone() };
        if let Some(broken) = broken_now
            .iter()
            .find(|it| it.hides_releases() && it.spec.origin.environment == old.spec.origin.environment)
        {
            Arc::make_mut(&mut old.spec).origin.note(
                "removed-release",
                format!("it may have moved into {}, which cannot be read", broken.name()),
            );
        }
        paired.push(old);
    }
    paired
}

/// Whether `entry` is, or came through, the object that `broken` stands for.
fn covers(broken: &Entry, entry: &Entry) -> bool {
    let (broken, origin) = (&broken.spec.origin, &entry.spec.origin);
    (broken.hides_environments() || broken.environment == origin.environment)
        && broken.lineage.last().is_some_and(|name| origin.lineage.contains(name))
}
