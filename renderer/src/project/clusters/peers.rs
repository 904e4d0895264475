//! The units that share a cluster, for the rules that follow a name from one object to another.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use chartproof_gocompat::json;
use foldhash::HashMap;
use memchr::memmem;

use crate::analysis::environment::{Index, Neighbours, Units, kinds};
use crate::analysis::{Analysis, Applier, FIRST_SEED, Run};
use crate::base::digest::Digest;
use crate::base::gate::lock;
use crate::project::checks::DEFAULT_CLUSTER;
use crate::project::entry::Spec;
use crate::project::{Entry, Runner, programs};
use crate::render::{Inputs, Plan};
use crate::{ChartRef, Comparison, Mode, Result};

/// Nothing is fetched, rendered or built before a rule asks, and no unit twice.
pub(in crate::project) struct Peers {
    members: Vec<Entry>,
    /// For each member, whether `diff --base` checks it.
    has_changed: Vec<AtomicBool>,
    runs: Vec<OnceLock<Arc<Run>>>,
    index: OnceLock<Index>,
    /// With a digest of the governing objects.
    governors: OnceLock<(Index, String)>,
}

/// A unit's place among its peers. One that was removed has none.
#[derive(Clone)]
pub(in crate::project) struct Membership {
    pub peers: Arc<Peers>,
    pub own: Option<usize>,
}

/// What tells one cluster of a project from another.
pub(in crate::project) fn cluster_of(spec: &Spec) -> (Option<String>, String, Option<String>) {
    (spec.origin.environment.clone(), spec.origin.destination.clone(), spec.kube_context.clone())
}

/// Gives each unit its peers.
pub(in crate::project) fn introduce(specs: &mut [Spec]) {
    let mut clusters = BTreeMap::<_, Vec<&mut Spec>>::new();
    for spec in specs.iter_mut().filter(|spec| !spec.origin.is_excluded) {
        clusters.entry(cluster_of(spec)).or_default().push(spec);
    }
    for specs in clusters.into_values() {
        // A list of releases that names no environment need not be meant for one cluster.
        if specs.iter().all(|spec| spec.origin.environment.is_none() && spec.origin.lineage.is_empty()) {
            continue;
        }
        let mut members: Vec<Entry> = Vec::new();
        let mut places = Vec::new();
        for spec in &specs {
            // The scenarios of a release follow each other, and a cluster holds one of them.
            let is_same =
                |last: &Entry| spec.scenario.is_some() && last.spec.at == spec.at && last.name() == spec.name;
            if !members.last().is_some_and(is_same) {
                members.extend((**spec).clone().entries().into_iter().next());
            }
            places.push(members.len() - 1);
        }
        let has_changed = members.iter().map(|_| AtomicBool::new(false)).collect();
        let runs = members.iter().map(|_| OnceLock::new()).collect();
        let peers = Arc::new(Peers {
            members,
            has_changed,
            runs,
            index: OnceLock::new(),
            governors: OnceLock::new(),
        });
        for (spec, place) in specs.into_iter().zip(places) {
            spec.origin.peers = Some(Membership { peers: peers.clone(), own: Some(place) });
        }
    }
}

impl Membership {
    /// Says that the unit has a check of its own, so that no other need tell what a change does to it.
    pub fn mark_changed(&self) {
        if let Some(own) = self.own {
            self.peers.has_changed[own].store(true, Ordering::Relaxed);
        }
    }
}

impl fmt::Debug for Membership {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Membership").field("own", &self.own).finish_non_exhaustive()
    }
}

/// One check's way to its peers.
pub(in crate::project) struct View {
    peers: Arc<Peers>,
    runner: Runner,
    was_asked: AtomicBool,
}

impl View {
    /// Whether the check's result depends on more of the other units than [`digest`](Self::digest) covers.
    pub fn was_asked(&self) -> bool {
        self.was_asked.load(Ordering::Relaxed)
    }

    /// That of the objects that every check asks for. They hold no secret.
    pub fn digest(&self) -> &str {
        &self.find_governors().1
    }

    fn run(&self, place: usize) -> Arc<Run> {
        let member = &self.peers.members[place];
        // A unit that cannot be had says so in its own check.
        let make = || self.runner.run_of(member).unwrap_or_else(|error| Run::unplanned(member.name(), error));
        self.peers.runs[place].get_or_init(make).clone()
    }

    fn places(&self) -> Vec<usize> {
        (0..self.peers.members.len()).collect()
    }

    fn find_governors(&self) -> &(Index, String) {
        self.peers.governors.get_or_init(|| {
            let nothing = Run::manifests("", Applier::Unknown, Arc::default());
            let charts = Mutex::default();
            let run = |&place: &usize| {
                let may_govern = self.runner.may_govern(&self.peers.members[place], &charts).unwrap_or(true);
                if may_govern { self.run(place) } else { nothing.clone() }
            };
            let index = Index::new(programs::each(&self.places(), run));
            let governing = kinds::GOVERNING.iter().flat_map(|kind| index.everywhere(kind));
            let digest = governing
                .fold(Digest::default(), |digest, it| digest.bytes(format!("{:?}", it.key)).data(&it.data));
            (index, digest.hex())
        })
    }
}

impl Units for View {
    fn index(&self) -> &Index {
        self.was_asked.store(true, Ordering::Relaxed);
        self.peers.index.get_or_init(|| Index::new(programs::each(&self.places(), |&place| self.run(place))))
    }

    fn governors(&self) -> &Index {
        &self.find_governors().0
    }

    fn has_changed(&self, unit: usize) -> bool {
        self.peers.has_changed[unit].load(Ordering::Relaxed)
    }
}

impl Runner {
    /// Lets the rules of `comparison` see the entry's peers, if it has any.
    pub(in crate::project) fn show_peers(
        &self,
        entry: &Entry,
        comparison: &mut Comparison,
    ) -> Option<Arc<View>> {
        let Membership { peers, own } = entry.spec.origin.peers.clone()?;
        if peers.members.len() == own.iter().len() {
            return None;
        }
        let view = Arc::new(View { peers, runner: self.clone(), was_asked: AtomicBool::new(false) });
        comparison.neighbours = Some(Neighbours { units: view.clone(), own });
        Some(view)
    }

    /// Whether the entry's files name a governing kind. `charts` remembers that of each chart.
    fn may_govern(&self, entry: &Entry, charts: &Mutex<HashMap<ChartRef, bool>>) -> Result<bool> {
        if let Some(plain) = entry.spec.plain() {
            return Ok(plain.may_govern);
        }
        let Ok(reference) = entry.spec.chart() else { return Ok(false) };
        let helm = entry.spec.helm.or(self.helm).unwrap_or_default();
        let known = lock(charts).get(reference).copied();
        let in_chart = known.unwrap_or_else(|| {
            let chart = self.fetcher.chart(reference, helm, &self.limits);
            chart.is_ok_and(|chart| chart.files().iter().any(|file| names_governing_kind(&file.bytes)))
        });
        lock(charts).insert(reference.clone(), in_chart);
        // Many charts print whatever objects their values list.
        let values = self.resolve_on(entry, None)?.values.merge(helm.dialect(), &self.limits)?;
        Ok(in_chart || names_governing_kind(json::write(&values.into()).as_bytes()))
    }

    /// The entry's objects, as a fresh install creates them.
    fn run_of(&self, entry: &Entry) -> Result<Arc<Run>> {
        let entry = &entry.clone().on_cluster(entry.cluster().unwrap_or(DEFAULT_CLUSTER));
        let resolved = self.resolve(entry)?;
        let comparison = Comparison::new();
        let mut analysis = Analysis::new(&self.renderer, &comparison, &self.limits);
        analysis.objects.counts_all_crds = false;
        if let Some(opened) = &resolved.cluster {
            analysis.use_cluster(&opened.cluster)?;
        }
        if let Some(manifests) = entry.manifests()? {
            let objects = Arc::new(manifests.inventory(&analysis.objects));
            return Ok(Run::manifests(&manifests.name, manifests.applier.clone(), objects));
        }
        let mode = entry.modes.first().copied().unwrap_or(Mode::Release);
        let release = self.load(entry, &resolved)?.mode(mode);
        let helm = release.helm_for(&[mode]);
        let plan = Plan::new(Arc::new(Inputs::new(release, helm)?), mode, FIRST_SEED)?;
        Ok(analysis.run(&entry.unit_name(), plan))
    }
}

/// Whether YAML, JSON or a template has `kind:` with a governing kind behind it.
pub(in crate::project) fn names_governing_kind(text: &[u8]) -> bool {
    memmem::find_iter(text, b"kind").any(|start| {
        let rest = &text[start + "kind".len()..];
        let gap = rest.iter().take_while(|byte| b"\\\"': \t".contains(byte)).count();
        kinds::GOVERNING.iter().any(|kind| rest[gap..].starts_with(kind.name.as_bytes()))
    })
}
