//! What a rule is shown.

use std::sync::Arc;

use super::Relation;
use crate::analysis::environment::{Environment, Index, Member, PodTemplate};
use crate::analysis::{Analysis, Run, Unit};
use crate::cluster::Session;

pub(super) struct Scene<'a> {
    pub analysis: &'a Analysis<'a>,
    pub environment: &'a Environment<'a>,
    /// The objects of other units that the change may break.
    reached: &'a [Member<'a>],
    /// The check's own units on its other side.
    other: Option<(&'a Index, Relation<'a>)>,
    /// The side that is judged, where this is only the other one.
    judged: Option<&'a Arc<Run>>,
}

impl<'a> Scene<'a> {
    pub fn new(
        analysis: &'a Analysis<'a>,
        environment: &'a Environment<'a>,
        reached: &'a [Member<'a>],
    ) -> Self {
        Scene { analysis, environment, reached, other: None, judged: None }
    }

    pub fn after(self, before: &'a Environment<'a>, relation: Relation<'a>) -> Self {
        Scene { other: Some((&before.own, relation)), ..self }
    }

    pub fn behind(self, judged: &'a Arc<Run>) -> Self {
        Scene { judged: Some(judged), ..self }
    }

    /// Whether its faults are only looked for so as not to be reported again. Then no evidence is needed.
    pub fn is_background(&self) -> bool {
        self.judged.is_some()
    }

    /// The objects to judge.
    pub fn subjects(&self) -> impl Iterator<Item = Member<'a>> + use<'a> {
        self.environment.own.members().chain(self.reached.iter().copied())
    }

    /// Those that start pods, each with their template.
    pub fn workloads(&self) -> impl Iterator<Item = (Member<'a>, PodTemplate<'a>)> + use<'a> {
        self.subjects().filter_map(|member| Some((member, member.object.running_pods()?)))
    }

    pub fn is_own(&self, member: Member<'_>) -> bool {
        self.environment.own.runs().get(member.unit).is_some_and(|run| Arc::ptr_eq(run, member.run))
    }

    /// What is deployed, if this is an upgrade.
    pub fn deployed(&self) -> Option<&'a Index> {
        match self.other? {
            (index, Relation::Upgrade { .. }) if index.members().next().is_some() => Some(index),
            _ => None,
        }
    }

    /// The judged side, written as the deployed one is.
    pub fn comparable(&self) -> Option<&'a Arc<Run>> {
        match self.other? {
            (_, Relation::Upgrade { comparable }) => comparable,
            _ => None,
        }
    }

    /// The other side, where what it creates shows that this side should create it too.
    pub fn precedent(&self) -> Option<&'a Index> {
        match self.other? {
            (_, Relation::Variant) => None,
            (index, _) => Some(index),
        }
    }

    /// What says how `member` is applied. A golden does not, and stands for the release that it is compared with.
    pub fn unit_of(&self, member: Member<'a>) -> &'a Unit {
        match self.judged {
            Some(judged) if member.run.unit.tool().is_none() && self.is_own(member) => &judged.unit,
            _ => &member.run.unit,
        }
    }

    /// The cluster that the units are applied to, if the check has one.
    pub fn session(&self) -> Option<&'a Arc<Session>> {
        let own = self.environment.own.runs().iter().find_map(|run| run.unit.session());
        own.or(self.analysis.session.as_ref())
    }
}
