//! The units of one cluster, with an index of their objects.
//!
//! A check has a few units of its own. The other units of its environment are [`Neighbours`], which are read only
//! when a question cannot be answered without them.

mod field;
mod index;
pub(crate) mod kinds;
mod manifests;
mod mentions;
mod neighbours;
mod pods;

use std::sync::Arc;

use chartproof_gocompat::{Map, Text};

pub(crate) use self::field::Field;
pub(crate) use self::index::{Index, Member};
pub(crate) use self::kinds::Kind;
pub(crate) use self::manifests::{Document, Manifests, WrittenObject};
pub(crate) use self::mentions::Mention;
pub(crate) use self::neighbours::{Neighbours, Units};
pub(crate) use self::pods::{PodTemplate, has_labels};
use super::{Analysis, Run};

pub(crate) struct Environment<'a> {
    /// The units that the check is about.
    pub own: Index,
    pub neighbours: Option<&'a Neighbours>,
}

impl<'a> Environment<'a> {
    pub fn new(analysis: &Analysis<'a>, own: &[Arc<Run>]) -> Self {
        Environment { own: Index::new(own.to_vec()), neighbours: analysis.comparison.neighbours.as_ref() }
    }

    /// The answer of the check's own units, and then that of the others, which are not read until it is needed.
    fn ask<'s, Q: Fn(&'s Index) -> Vec<Member<'s>> + 's>(
        &'s self,
        about: Option<&Kind>,
        question: Q,
    ) -> impl Iterator<Item = Member<'s>> + use<'s, 'a, Q> {
        let own = question(&self.own);
        let is_governing = about.is_some_and(|kind| kinds::GOVERNING.contains(kind));
        let others = self.neighbours.into_iter().flat_map(move |neighbours| {
            let index = if is_governing { neighbours.units.governors() } else { neighbours.index() };
            let mut answer = question(index);
            answer.retain(|it| neighbours.is_other(*it));
            answer
        });
        own.into_iter().chain(others)
    }

    /// What creates the object of this name: mostly the object itself, once.
    pub fn named<'s>(
        &'s self,
        kind: &Kind,
        namespace: Option<&Text>,
        name: &Text,
    ) -> impl Iterator<Item = Member<'s>> + use<'s, 'a> {
        let wanted = (kind.clone(), namespace.cloned(), name.clone());
        self.ask(Some(kind), move |index| index.named(&wanted.0, wanted.1.as_ref(), &wanted.2))
    }

    /// The objects of a kind in a namespace. `None` is for kinds that have no namespaces.
    pub fn all<'s>(
        &'s self,
        kind: &Kind,
        namespace: Option<&Text>,
    ) -> impl Iterator<Item = Member<'s>> + use<'s, 'a> {
        let wanted = kind.clone();
        let namespace = namespace.cloned();
        self.ask(Some(kind), move |index| index.all(&wanted, namespace.as_ref()))
    }

    /// The workloads in a namespace whose pods have all these labels.
    pub fn selected<'s>(
        &'s self,
        namespace: &Text,
        labels: &Map,
    ) -> impl Iterator<Item = Member<'s>> + use<'s, 'a> {
        let namespace = namespace.clone();
        let labels = labels.clone();
        self.ask(None, move |index| index.selected(&namespace, &labels))
    }

    /// The Services in a namespace that have all these labels.
    pub fn services<'s>(
        &'s self,
        namespace: &Text,
        labels: &Map,
    ) -> impl Iterator<Item = Member<'s>> + use<'s, 'a> {
        let namespace = namespace.clone();
        let labels = labels.clone();
        self.ask(None, move |index| index.services(&namespace, &labels))
    }

    /// The objects of this name, of whatever kind.
    pub fn called<'s>(
        &'s self,
        namespace: Option<&Text>,
        name: &str,
    ) -> impl Iterator<Item = Member<'s>> + use<'s, 'a> {
        let namespace = namespace.cloned();
        let name = name.to_owned();
        self.ask(None, move |index| index.called(namespace.as_ref(), &name))
    }

    /// The objects that mention a name at least so strongly, and might therefore create what has it.
    pub fn mentions<'s>(
        &'s self,
        namespace: Option<&Text>,
        name: &Text,
        least: Mention,
    ) -> impl Iterator<Item = Member<'s>> + use<'s, 'a> {
        let namespace = namespace.cloned();
        let name = name.clone();
        self.ask(None, move |index| index.mentions(namespace.as_ref(), &name, least))
    }

    /// The custom resources in a namespace for which an operator may create objects.
    pub fn operated<'s>(&'s self, namespace: &Text) -> impl Iterator<Item = Member<'s>> + use<'s, 'a> {
        let namespace = namespace.clone();
        self.ask(None, move |index| index.operated(&namespace))
    }
}
