//! What a rule finds, and how that becomes a finding with a line for each of its ends.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use chartproof_gocompat::Step;
use foldhash::{HashMap, HashSet};

use super::Scene;
use crate::Location;
use crate::analysis::admission::{Found, Locator};
use crate::analysis::environment::Member;
use crate::analysis::{Problem, Run, note};
use crate::report::{Cause, FieldPath, FindingKind, Note, Resource};
use crate::server::Key;

pub(super) struct Fault<'a> {
    kind: FindingKind,
    subject: Member<'a>,
    /// What it is about within its object, such as the Secret's name. It is a new fault if one of these is new.
    topics: Vec<String>,
    message: String,
    ends: Vec<End<'a>>,
    advice: Option<String>,
}

enum End<'a> {
    /// A field of an object, and what there is to say of it.
    Field(Member<'a>, Vec<Step>, String),
    Placed(Box<Cause>),
}

impl<'a> Fault<'a> {
    /// `message` stands beside the object's name, and says what happens. Unless there is a `topic`, it also tells
    /// this fault from others.
    pub fn new(kind: FindingKind, subject: Member<'a>, message: impl Into<String>) -> Self {
        let message = message.into();
        Fault { kind, subject, topics: vec![message.clone()], message, ends: Vec::new(), advice: None }
    }

    pub fn topic(self, topic: impl Into<String>) -> Self {
        self.topics([topic])
    }

    /// For one finding that tells several faults, each of which may come or go alone.
    pub fn topics(self, topics: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Fault { topics: topics.into_iter().map(Into::into).collect(), ..self }
    }

    /// Points at a field of any object. The first is where the fix goes.
    pub fn at(mut self, member: Member<'a>, path: &[Step], remark: impl Into<String>) -> Self {
        self.ends.push(End::Field(member, path.to_vec(), remark.into()));
        self
    }

    /// Points at the name of an object.
    pub fn at_name(self, member: Member<'a>, remark: impl Into<String>) -> Self {
        self.at(member, &[Step::Key("metadata".into()), Step::Key("name".into())], remark)
    }

    /// Points at something that is no field, such as a value.
    pub fn cause(mut self, cause: Cause) -> Self {
        self.ends.push(End::Placed(Box::new(cause)));
        self
    }

    pub fn advice(self, advice: impl Into<String>) -> Self {
        Fault { advice: Some(advice.into()), ..self }
    }
}

/// What makes the faults of two sides the same: the object, and the topic.
type Identity = (Key, String);

fn identity(subject: Member<'_>, topic: &str) -> Identity {
    (Key { repeat: 0, ..subject.key.clone() }, topic.to_owned())
}

#[derive(Default)]
pub(super) struct Faults<'a> {
    faults: Vec<Fault<'a>>,
    /// What is asked for and not created here, without evidence that it is absent from the cluster.
    prerequisites: Vec<(Identity, Resource)>,
    /// Each reason for which a rule could not be applied, with the objects that it is about.
    open: BTreeMap<String, BTreeSet<Resource>>,
    seen: HashSet<Identity>,
}

impl<'a> Faults<'a> {
    pub fn add(&mut self, fault: Fault<'a>) {
        let known = self.seen.len();
        self.seen.extend(fault.topics.iter().map(|topic| identity(fault.subject, topic)));
        if self.seen.len() > known {
            self.faults.push(fault);
        }
    }

    /// Notes that a rule of the cluster's could not be applied, to `subject` or to anything.
    pub fn leave_open(&mut self, subject: Option<Member<'_>>, message: String) {
        self.open.entry(message).or_default().extend(subject.map(|it| it.resource()));
    }

    /// Notes that `subject` works only if something else has created `resource`.
    pub fn require(&mut self, subject: Member<'_>, topic: &str, resource: Resource) {
        let identity = identity(subject, topic);
        if self.seen.insert(identity.clone()) {
            self.prerequisites.push((identity, resource));
        }
    }

    pub fn has(&self, subject: Member<'_>, topic: &str) -> bool {
        self.seen.contains(&identity(subject, topic))
    }

    pub fn is_empty(&self) -> bool {
        self.seen.is_empty()
    }

    /// Takes out what the other side has too.
    pub fn remove(&mut self, known: &Faults<'_>) {
        self.faults.retain(|fault| !fault.topics.iter().all(|topic| known.has(fault.subject, topic)));
        self.prerequisites.retain(|(identity, _)| !known.seen.contains(identity));
    }

    /// `side` is the side that all findings are about, also those in other units.
    pub fn into_found(self, scene: &Scene<'a>, side: Option<&Arc<Run>>) -> Found {
        let mut found = Found::default();
        let mut locators = HashMap::default();
        for Fault { kind, subject, message, ends, advice, .. } in self.faults {
            let mut problem = Problem::new(kind, side.unwrap_or(subject.run), subject.run, message)
                .about(Some(subject.object), Some(subject.object));
            problem.finding.side.clone_from(&side.unwrap_or(subject.run).name);
            problem.finding.advice = advice;
            for end in ends {
                problem.finding.causes.push(match end {
                    End::Placed(cause) => *cause,
                    End::Field(member, path, remark) => {
                        let locator = locators
                            .entry(Arc::as_ptr(member.run))
                            .or_insert_with(|| Locator::new(scene.analysis, member.run));
                        at_the_key(
                            locator.cause_at(
                                member.object,
                                &path,
                                format!("{}: {remark}", FieldPath(path.clone())),
                            ),
                            &path,
                        )
                    }
                });
            }
            found.problems.push(problem);
        }
        for (message, resources) in self.open {
            found.notes.push(Note {
                resources: resources.into_iter().collect(),
                ..note("unjudged-policy", message)
            });
        }
        let resources: BTreeSet<Resource> =
            self.prerequisites.into_iter().map(|(_, resource)| resource).collect();
        if !resources.is_empty() {
            let message = "nothing here creates these, so they must exist beforehand";
            let sides = side.iter().map(|side| side.name.clone()).collect();
            let resources = resources.into_iter().collect();
            found.notes.push(Note { sides, resources, ..note("prerequisites", message) });
        }
        found
    }
}

/// A name mostly comes from a helper that all objects share. The line that calls it, beside the key, says more.
fn at_the_key(mut cause: Cause, path: &[Step]) -> Cause {
    let Some(Step::Key(key)) = path.last() else { return cause };
    let key = format!("{key}:");
    let has_key = |place: &Location| place.source_line.as_ref().is_some_and(|line| line.contains(&key));
    if !has_key(&cause.location)
        && let Some(call) = cause.via.iter().position(has_key)
    {
        cause.location = Location { label: None, ..cause.via[call].clone() };
        cause.via.drain(..=call);
    }
    cause
}
