//! Whether an object that nothing here creates is really absent.
//!
//! The units are seldom the whole cluster, so an absence is a finding only with evidence. Without any, the object is
//! listed in a note as something that must exist beforehand.

use std::cell::OnceCell;

use foldhash::HashMap;

use super::makers::Makers;
use super::reference::{Pointing, Reference, Target};
use super::unused::Unused;
use super::{Fault, Faults, Scene, switch};
use crate::Result;
use crate::analysis::environment::{Kind, Member, Mention, kinds};
use crate::analysis::secrets::mask::for_each_scalar;
use crate::analysis::{RenderedObject, Run};
use crate::cluster::{Answer, ObjectQuery};
use crate::manifest::{Fate, Role};
use crate::report::Resource;

/// The references of one sort that lead to nothing in the environment.
pub(super) struct Absences<'s, 'a> {
    scene: &'s Scene<'a>,
    pointing: &'s Pointing,
    makers: Makers<'s, 'a>,
    unused: Unused<'s, 'a>,
    /// The objects that the tool leaves out, though `helm install` creates them.
    dropped: OnceCell<Vec<&'a RenderedObject>>,
}

impl<'s, 'a> Absences<'s, 'a> {
    pub fn new(scene: &'s Scene<'a>, pointing: &'s Pointing) -> Self {
        Absences {
            scene,
            pointing,
            makers: Makers::new(scene),
            unused: Unused::new(&scene.environment.own, pointing),
            dropped: OnceCell::new(),
        }
    }

    pub fn weigh(&self, mut absent: Vec<(Member<'a>, Reference)>, faults: &mut Faults<'a>) -> Result<()> {
        absent.retain(|(_, reference)| !self.makers.has_kubernetes(reference));
        let in_cluster = self.ask_cluster(&absent)?;
        for (subject, reference) in absent {
            let topic = reference.to_string();
            if faults.has(subject, &topic) {
                continue;
            }
            let fault = match self.removed(subject, &reference) {
                Some(fault) => Some(fault),
                None if self.makers.has_one_that_names_it(subject, &reference) => continue,
                None if self.scene.is_background() => None,
                None => match in_cluster.get(&reference.target()) {
                    Some(true) => continue,
                    is_there => self.evidence(subject, &reference, is_there == Some(&false)),
                },
            };
            match fault {
                Some(fault) => faults.add(fault.topic(topic)),
                None => faults.require(subject, &topic, self.resource(&reference)),
            }
        }
        Ok(())
    }

    fn fault(&self, subject: Member<'a>, reference: &Reference, why: &str) -> Fault<'a> {
        let message = format!("{}: {reference} {why}", self.pointing.outcome);
        let fault = Fault::new(self.pointing.finding, subject, message);
        fault.at(subject, &reference.path, format!("it asks for {}", reference.name))
    }

    /// The other side creates it, and this one does not.
    fn removed(&self, subject: Member<'a>, reference: &Reference) -> Option<Fault<'a>> {
        let Reference { kind, namespace, name, .. } = reference;
        let precedent = self.scene.precedent()?;
        let old = precedent.named(kind, namespace.as_ref(), name).into_iter().next()?;
        let is_upgrade = self.scene.deployed().is_some();
        if is_upgrade && self.survives(old) || self.makers.has_new_one(precedent, reference) {
            return None;
        }
        let (why, remark) = if is_upgrade {
            ("is removed", "the old side creates it".to_owned())
        } else {
            ("is not created", format!("{} creates it", old.run.name))
        };
        let fault = self.fault(subject, reference, why).at_name(old, remark);
        Some(match self.unused.like(subject, reference) {
            Some(like) => fault.advice(format!("nothing uses {}; was that meant?", like.resource())),
            None => fault,
        })
    }

    /// Whether an upgrade that no longer has `old` leaves what it created in the cluster.
    fn survives(&self, old: Member<'_>) -> bool {
        let new =
            self.scene.environment.own.runs().iter().map(|run| &run.unit).find(|unit| unit.tool().is_some());
        let unit = new.unwrap_or(&old.run.unit);
        // Helm deletes neither hooks nor `crds/`, and cert-manager leaves a Certificate's Secret behind.
        let is_unmanaged = !old.run.unit.is_manifests() && (old.fate == Fate::Hook || old.role == Role::Crd);
        unit.keeps(&old.data) || is_unmanaged && old.is_left_behind() || &*old.key.kind == "Certificate"
    }

    fn evidence(
        &self,
        subject: Member<'a>,
        reference: &Reference,
        is_absent_live: bool,
    ) -> Option<Fault<'a>> {
        if let Some(fault) = self.dropped_with_hooks(subject, reference) {
            return Some(fault);
        }
        let is_absent_live = is_absent_live && !self.makers.has_job(reference);
        let fault = self
            .in_another_namespace(subject, reference)
            .or_else(|| self.spelt_otherwise(subject, reference))
            .or_else(|| is_absent_live.then(|| self.absent_from_cluster(subject, reference)))?;
        // Programs create Secrets and ConfigMaps for themselves, and scripts in ConfigMaps create anything.
        let is_often_made = [kinds::SECRET, kinds::CONFIG_MAP].contains(&reference.kind);
        let mut mentions =
            self.scene.environment.mentions(reference.namespace.as_ref(), &reference.name, Mention::Passing);
        if is_often_made && mentions.next().is_some() {
            return None;
        }
        Some(fault)
    }

    /// It is a hook, or a hook creates it, and the tool drops hooks.
    fn dropped_with_hooks(&self, subject: Member<'a>, reference: &Reference) -> Option<Fault<'a>> {
        let is_hook_of_install =
            |it: &&RenderedObject| matches!(it.role, Role::Hook(events) if events.install);
        let dropped = self.dropped.get_or_init(|| {
            let runs = self.scene.environment.own.runs().iter();
            let objects = runs.filter_map(|run| run.objects()).flat_map(|objects| &objects.entries);
            objects.filter(|it| it.fate == Fate::Dropped).filter(is_hook_of_install).collect()
        });
        if dropped.is_empty() || !self.scene.is_own(subject) {
            return None;
        }
        let tool = subject.run.unit.tool()?;
        let in_namespace = || dropped.iter().copied().filter(|it| it.key.namespace == reference.namespace);
        let (hook, why) =
            match in_namespace().find(|it| reference.kind.is_of(&it.key) && it.key.name == reference.name) {
                Some(hook) => (hook, format!("is a hook, and {tool} drops it")),
                None if is_made_by_chart(subject.run, &reference.name) => {
                    let maker = in_namespace().find(|it| it.runs_once() && it.mentions(&reference.name))?;
                    (maker, format!("is left to a hook, and {tool} drops that"))
                }
                None => return None,
            };
        let fault = self
            .fault(subject, reference, &why)
            .at_name(Member { object: hook, ..subject }, "this is the hook");
        Some(fault.advice("create it yourself, or install the chart with a tool that runs hooks"))
    }

    fn in_another_namespace(&self, subject: Member<'a>, reference: &Reference) -> Option<Fault<'a>> {
        reference.namespace.as_ref()?;
        let other = self.unused.namesake(reference).filter(|_| self.scene.is_own(subject))?;
        let namespace = other.namespace()?;
        let fault =
            self.fault(subject, reference, &format!("is created in the namespace {namespace} instead"));
        Some(fault.at_name(other, format!("it is in {namespace}")))
    }

    fn spelt_otherwise(&self, subject: Member<'a>, reference: &Reference) -> Option<Fault<'a>> {
        // Only a release tells who chose a name.
        subject.run.plan()?;
        let like = self.unused.like(subject, reference)?;
        if !is_made_by_chart(subject.run, &reference.name) {
            return None;
        }
        let fault = self.fault(subject, reference, "is not created");
        Some(fault.at_name(like, format!("the chart creates {}, which nothing uses", like.key.name)))
    }

    fn absent_from_cluster(&self, subject: Member<'a>, reference: &Reference) -> Fault<'a> {
        let fault = self.fault(subject, reference, "is not in the cluster, and nothing here creates it");
        match switch::that_creates(self.scene.analysis, subject.run, reference) {
            Some(cause) => fault.cause(cause),
            None => fault,
        }
    }

    /// Whether a real cluster has each. What may not be read, or what a snapshot did not record, is left out.
    fn ask_cluster(&self, absent: &[(Member<'a>, Reference)]) -> Result<HashMap<Target, bool>> {
        let session = match self.scene.session() {
            Some(session) if !session.is_mock() && !absent.is_empty() && !self.scene.is_background() => {
                session
            }
            _ => return Ok(HashMap::default()),
        };
        let served = session.discovery()?;
        let mut queries = HashMap::default();
        for (_, reference) in absent {
            let Resource { api_version, kind, namespace, name } = self.resource(reference);
            let namespace = namespace.unwrap_or_default();
            let is_path_safe = |text: &str| !text.contains(['/', '%']) && !matches!(text, "." | "..");
            if served.serves(&api_version, &kind) && is_path_safe(&name) && is_path_safe(&namespace) {
                let query = ObjectQuery { api_version, kind, namespace, name, ..ObjectQuery::default() };
                queries.insert(reference.target(), query);
            }
        }
        let (targets, queries): (Vec<_>, Vec<_>) = queries.into_iter().unzip();
        let answers = targets.into_iter().zip(session.read_all(queries)?);
        let told = answers.filter_map(|(target, answer)| match answer {
            Answer::Found(_) => Some((target, true)),
            Answer::NotFound => Some((target, false)),
            Answer::Forbidden(_) | Answer::Unrecorded(_) => None,
        });
        Ok(told.collect())
    }

    fn resource(&self, reference: &Reference) -> Resource {
        let Kind { group, name: kind } = &reference.kind;
        let usual = if group.is_empty() { "v1".to_owned() } else { format!("{group}/v1") };
        let served =
            self.scene.analysis.objects.served.as_ref().filter(|served| !served.serves(&usual, kind));
        let other = served.and_then(|served| served.versions_serving(&usual, kind).max().map(str::to_owned));
        Resource {
            api_version: other.unwrap_or(usual),
            kind: kind.to_string(),
            namespace: reference.namespace.as_deref().map(Into::into),
            name: reference.name.to_string(),
        }
    }
}

/// Whether a template made the name up. One that stands in the values, as a default too, is the user's to create.
fn is_made_by_chart(run: &Run, name: &str) -> bool {
    let Some(plan) = run.plan() else { return false };
    let mut is_given = false;
    for_each_scalar(&plan.values.clone().into(), &mut |text| {
        let mut words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '.');
        // A value may be a template itself, such as `{{ .Release.Name }}-tls`.
        let is_its_end = |word: &str| {
            text.contains("{{") && word.starts_with('-') && word.len() > 1 && name.ends_with(word)
        };
        is_given |= words.any(|word| word == name || is_its_end(word));
    });
    !is_given
}
