//! What the API server and the tool refuse of a render: when it is installed.

mod locate;
mod release;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use chartproof_admission::{Apply, Refusal, Server, Verdict};
use chartproof_gocompat::{Data, Step};
use foldhash::{HashMap, HashSet};

pub(crate) use self::locate::Locator;
use super::unread::is_blank;
use super::{Analysis, Problem, RenderedObject, Run, Unit, note};
use crate::base::parallel;
use crate::cluster::{Discovery, is_kubernetes_group};
use crate::manifest::{Fate, Role};
use crate::report::{FieldPath, FindingKind, Note, Resource};
use crate::server::defined_scope;
use crate::{Error, ErrorKind, Limits, Result};

/// Fewer objects than this are checked sooner than threads start.
const WORTH_THREADS: usize = 8;

/// The server that one run's objects are sent to, with the definitions of their kinds.
#[derive(Clone)]
pub(crate) struct Judge<'a> {
    pub analysis: &'a Analysis<'a>,
    pub run: &'a Arc<Run>,
    pub server: Server,
    pub apply: Apply,
    pub served: Option<Arc<Discovery>>,
    /// Whether there is no real cluster to ask.
    pub is_mock: bool,
    /// Whether the objects of the run that this one is compared with are in the cluster.
    is_upgrade: bool,
    /// The group and kind of each definition that the server was given.
    defined: HashSet<(String, String)>,
    definitions: Vec<Data>,
}

#[derive(Default)]
pub(crate) struct Found {
    pub problems: Vec<Problem>,
    pub notes: Vec<Note>,
}

impl Found {
    pub fn extend(&mut self, other: Found) {
        self.problems.extend(other.problems);
        self.notes.extend(other.notes);
    }
}

/// The field and the reason, as a cause states them.
pub(crate) fn fact(Refusal { path, message, nearest, .. }: &Refusal) -> String {
    let nearest = nearest.as_ref().map(|name| format!("; did you mean {name}?")).unwrap_or_default();
    if path.is_empty() {
        format!("{message}{nearest}")
    } else {
        format!("{}: {message}{nearest}", FieldPath(path.clone()))
    }
}

impl<'a> Judge<'a> {
    /// `beside` are applied with `run`, and their definitions count too.
    pub fn new(analysis: &'a Analysis<'a>, run: &'a Arc<Run>, beside: &[&Run]) -> Result<Self> {
        // In a sweep, each run has a cluster of its own.
        let session = run.unit.session().or(analysis.session.as_ref());
        let served = session.map(|session| session.discovery()).transpose()?;
        let apply = run.unit.apply();
        let mut judge = Judge {
            analysis,
            run,
            server: server_of(analysis, &run.unit)?,
            apply,
            served,
            is_mock: session.is_none_or(|session| session.is_mock()),
            is_upgrade: false,
            defined: HashSet::default(),
            definitions: Vec::new(),
        };

        let custom = judge.sent().filter(|object| !is_kubernetes_group(object.api_version()));
        let kinds: BTreeSet<_> =
            custom.map(|object| (object.key.group.to_string(), object.key.kind.to_string())).collect();
        let is_used = |object: &&RenderedObject| {
            defined_scope(&object.data)
                .is_some_and(|((group, kind), _)| kinds.contains(&(group.into(), kind.into())))
        };
        let own = beside
            .iter()
            .copied()
            .chain([&**run])
            .filter_map(Run::objects)
            .flat_map(|it| &it.entries)
            .filter(is_used);
        // Helm leaves a definition of `crds/` alone where the cluster has one already.
        let keeps_existing = run.plan().is_some_and(|plan| !plan.upgrades_crds().1);
        let (yielding, winning): (Vec<_>, Vec<_>) =
            own.partition(|object| object.role == Role::Crd && keeps_existing);
        let in_cluster = match session {
            Some(session) if !kinds.is_empty() => session.definitions(&kinds)?,
            _ => Vec::new(),
        };
        // Each takes the place of an earlier definition of its name.
        for object in analysis.objects.complete_all(&yielding) {
            judge.define(&object.data);
        }
        for definition in &in_cluster {
            judge.define(definition);
        }
        for object in analysis.objects.complete_all(&winning) {
            judge.define(&object.data);
        }
        Ok(judge)
    }

    /// The objects and the CRDs of `earlier` are already installed.
    pub fn after(mut self, earlier: &Run) -> Self {
        self.is_upgrade = true;
        let objects = earlier.objects().into_iter().flat_map(|objects| objects.created());
        let definitions: Vec<_> =
            objects.map(|it| &*it.data).filter(|data| defined_scope(data).is_some()).collect();
        if !definitions.is_empty() {
            self.served = self.served.map(|served| Arc::new(served.with_crds(definitions)));
        }
        self
    }

    /// Takes the definitions in the run's `crds/` over those that the cluster has.
    pub fn with_own_crds(mut self) -> Self {
        let analysis = self.analysis;
        let objects = self.run.objects();
        for file in objects
            .iter()
            .flat_map(|it| &it.entries)
            .filter(|it| it.role == Role::Crd && !self.is_mock)
            .collect::<Vec<_>>()
        {
            if defined_scope(&file.data)
                .is_some_and(|((group, kind), _)| self.defined.contains(&(group.into(), kind.into())))
            {
                self.define(&analysis.objects.complete(file).data);
            }
        }
        self
    }

    pub fn define(&mut self, definition: &Data) {
        self.defined.extend(defined_scope(definition).map(|((group, kind), _)| (group.into(), kind.into())));
        self.server.define(definition);
        self.definitions.push(definition.clone());
    }

    /// Whether one of the definitions gives this object's kind a schema.
    pub fn knows(&self, object: &RenderedObject) -> bool {
        self.defined.contains(&(object.key.group.to_string(), object.key.kind.to_string()))
            && self.server.has_schema(&object.data)
    }

    /// The objects that reach the server when the run is deployed.
    pub fn sent(&self) -> impl Iterator<Item = &'a RenderedObject> + use<'a> {
        let objects = self.run.objects().into_iter().flat_map(|objects| &objects.entries);
        let unit = &self.run.unit;
        objects.filter(move |object| unit.sends(object))
    }

    /// How `object` is sent.
    pub fn apply_of(&self, object: &RenderedObject) -> Apply {
        self.run.unit.apply_chosen_by(&object.data).unwrap_or(self.apply)
    }

    pub fn verdict(&self, object: &RenderedObject) -> Verdict {
        let apply = self.apply_of(object);
        let whole = self.analysis.objects.complete(object).data;
        if let Some(fault) = object.whole.as_ref().and_then(|(file, _)| file.fault()) {
            return unreadable(fault);
        }
        let Some(known) = &self.analysis.verdicts else { return self.server.create(&whole, apply) };
        let is_of_group =
            |it: &&Data| it.at(&["spec", "group"]).and_then(Data::as_str) == Some(&object.key.group);
        known.get(
            (&self.server, self.definitions.iter().filter(is_of_group).cloned().collect()),
            object,
            apply,
            &whole,
        )
    }

    /// What stands for `object` in the run of `other`.
    fn counterpart<'b>(
        &self,
        object: &RenderedObject,
        other: Option<&Judge<'b>>,
    ) -> Option<&'b RenderedObject> {
        other?.run.objects()?.counterpart(&object.key, self.run.objects()?).filter(|it| it.counts)
    }

    /// The verdict on each object, less what is also said of `other` on its own server.
    pub fn new_verdicts(&self, other: Option<&Judge<'_>>) -> Vec<(&'a RenderedObject, Verdict)> {
        let counterpart = |object: &RenderedObject| self.counterpart(object, other);
        let is_judged_alike = other
            .is_some_and(|other| other.apply == self.apply && other.server.minor() == self.server.minor());
        let is_defined_alike = other.is_some_and(|other| other.definitions == self.definitions);
        let is_new = |object: &&RenderedObject| {
            let is_unchanged = counterpart(object).is_some_and(|old| old.data == object.data);
            !(is_unchanged
                && is_judged_alike
                && (is_defined_alike || is_kubernetes_group(object.api_version())))
        };
        let judged = |object: &'a RenderedObject| {
            let mut verdict = self.verdict(object);
            let Some((other, old)) = other.zip(counterpart(object)) else { return (object, verdict) };
            // An object that does not change is not updated, so only a new install would meet its faults.
            if self.is_upgrade && old.data != object.data && old.fate == Fate::Applied {
                verdict = self.server.replace(&old.data, &object.data, self.apply_of(object), verdict);
            }
            if !verdict.refusals.is_empty() || !verdict.dropped.is_empty() || !verdict.kept.is_empty() {
                let old = other.verdict(old);
                verdict.kept.retain(|refusal| !old.refusals.iter().any(|it| is_same_fault(it, refusal)));
                verdict.refusals.retain(|refusal| !old.refusals.iter().any(|it| is_same_fault(it, refusal)));
                verdict.dropped.retain(|refusal| !old.dropped.iter().any(|it| is_same_fault(it, refusal)));
            }
            (object, verdict)
        };
        let sent: Vec<_> = self.sent().filter(is_new).collect();
        let is_many = sent.len() >= WORTH_THREADS;
        parallel::map(sent, is_many, judged)
    }

    /// The finding for the fields that the server drops, which it takes out of `dropped`. An empty or ignored field
    /// stays there, for a note.
    pub fn dropped_fields(
        &self,
        locator: &Locator<'_>,
        object: &RenderedObject,
        dropped: &mut Vec<Refusal>,
    ) -> Option<Problem> {
        if dropped.is_empty() {
            return None;
        }
        // Argo CD compares each object but a hook with its manifest, and so keeps missing the field.
        let application = if object.fate == Fate::Hook { None } else { self.run.unit.argo_cd() };
        let resource = object.resource();
        let matters = |field: &mut Refusal| {
            let path = FieldPath(field.path.clone());
            let value = object.data.follow(&field.path).unwrap_or(&Data::Null);
            let is_harmless = match &application {
                Some(application) => value.is_null() || application.ignores(&resource, &path),
                None => is_blank(value),
            };
            !is_harmless && !self.analysis.ignores(&resource, Some(&path))
        };
        let lost: Vec<Refusal> = dropped.extract_if(.., matters).collect();
        if lost.is_empty() {
            return None;
        }
        let kind = if application.is_some() { FindingKind::Unstable } else { FindingKind::Unapplied };
        let mut problem = locator.problem(kind, self.run, object, &lost);
        let finding = &mut problem.finding;
        if application.is_some() {
            finding.message = "it is never in sync, since the server drops a field of it".into();
            finding.advice = Some("fix the field or remove it, or list it in spec.ignoreDifferences".into());
        } else {
            finding.message = format!("the server drops {}", finding.message);
            finding.advice = Some("fix the field's name or indentation, or remove it".into());
        }
        Some(problem.about(Some(object), Some(object)))
    }

    /// What is refused in installing the run, and not in installing `other`.
    pub fn rejected(&self, other: Option<&Judge<'_>>) -> Found {
        let verdicts = self.new_verdicts(other);
        let counterpart = |object| self.counterpart(object, other);
        let locator = Locator::new(self.analysis, self.run);
        let mut found = Found::default();
        let mut early: HashMap<_, _> = release::used_before_defined(self).into_iter().collect();
        if let Some(other) = other {
            release::used_before_defined(other).iter().for_each(|(key, _)| _ = early.remove(key));
        }
        let mut unchecked = BTreeSet::<Resource>::new();
        let mut dropped = BTreeMap::<String, Vec<Resource>>::new();
        for (object, mut verdict) in verdicts {
            let too_early = early.remove(&object.key);
            let advice = too_early.is_some().then(|| release::MOVE_DEFINITION.to_owned());
            verdict.refusals.extend(too_early);
            found.problems.extend(self.dropped_fields(&locator, object, &mut verdict.dropped));
            for field in &verdict.dropped {
                let place = locator.cause(object, field).location;
                let place = place.line.map(|line| format!(" ({}:{line})", place.file)).unwrap_or_default();
                dropped
                    .entry(format!("the server drops {}{place}", fact(field)))
                    .or_default()
                    .push(object.resource());
            }
            for field in &verdict.kept {
                let message = format!(
                    "the existing object may keep this, though a new one is refused: {}",
                    fact(field)
                );
                found.notes.push(Note { resources: vec![object.resource()], ..note("ratcheted", message) });
            }
            let reference = other.map_or(self.run, |other| other.run);
            let is_served =
                self.served.as_ref().is_none_or(|it| it.serves(object.api_version(), &object.key.kind));
            if let Some(part) = verdict.unchecked {
                if self.server.has_schema(&object.data) {
                    found.problems.push(locator.problem(FindingKind::Unchecked, reference, object, &[part]));
                } else if (is_served || !is_kubernetes_group(object.api_version()))
                    && counterpart(object).is_none_or(|old| old.data != object.data)
                {
                    unchecked.insert(object.resource());
                }
            }
            if !verdict.refusals.is_empty() {
                let mut problem =
                    locator.problem(FindingKind::Rejected, reference, object, &verdict.refusals);
                problem.finding.advice = advice;
                found.problems.push(problem);
            }
        }
        let is_new = |_: &Problem| other.is_none_or(|other| release::too_large(other).is_none());
        found.problems.extend(release::too_large(self).filter(is_new));
        let sides = vec![self.run.name.clone()];
        let about = |note: Note, resources| Note { sides: sides.clone(), resources, ..note };
        found.notes.extend(
            dropped.into_iter().map(|(message, objects)| about(note("dropped-field", message), objects)),
        );
        let kinds: BTreeSet<&str> = unchecked.iter().map(|object| &*object.kind).collect();
        if !kinds.is_empty() {
            let message = format!(
                "not checked against a schema: {}; --with-crds gives the definition of a kind",
                Vec::from_iter(kinds).join(", ")
            );
            found.notes.push(about(note("unchecked-kinds", message), unchecked.into_iter().collect()));
        }
        found
    }
}

/// The verdict on an object of `crds/` whose file cannot be read.
fn unreadable(fault: &Error) -> Verdict {
    let refusal = Refusal::at(&[], fault.message());
    match fault.kind() {
        ErrorKind::Manifest => Verdict { refusals: vec![refusal], ..Verdict::default() },
        _ => Verdict { unchecked: Some(refusal), ..Verdict::default() },
    }
}

/// A server of the version that `unit` is applied to, without any definition.
pub(crate) fn server_of(analysis: &Analysis<'_>, unit: &Unit) -> Result<Server> {
    let told = unit.plan().filter(|plan| plan.inputs.release.kube_version.is_some());
    let minor = match (unit.session().or(analysis.session.as_ref()), told) {
        (Some(session), _) => session.discovery()?.kube_version.minor.clone(),
        (None, Some(plan)) => plan.world.kube_version.minor.clone(),
        (None, None) => String::new(),
    };
    // Without a number it is the newest.
    let minor = minor.trim_end_matches(|c: char| !c.is_ascii_digit()).parse().unwrap_or(u32::MAX);
    Ok(Server::new(minor).within(cel_limits(analysis.limits)))
}

/// The CEL rules of one run may spend what its render may.
fn cel_limits(limits: &Limits) -> chartproof_admission::Limits {
    let budget = limits.budget();
    chartproof_admission::Limits {
        steps: budget.steps,
        list_items: budget.list_items,
        string_bytes: budget.string_bytes,
        bytes: budget.render_bytes,
        deadline: budget.deadline,
    }
}

/// An item that was put in before it moves a fault, and makes it no new one.
fn is_same_fault(a: &Refusal, b: &Refusal) -> bool {
    let keys = |refusal: &Refusal| {
        refusal.path.iter().filter(|step| matches!(step, Step::Key(_))).cloned().collect::<Vec<_>>()
    };
    a.message == b.message && keys(a) == keys(b)
}
