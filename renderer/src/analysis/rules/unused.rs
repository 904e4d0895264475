//! The objects that nothing points at. One of them may be what a reference that leads nowhere meant.

use std::cell::{OnceCell, RefCell};
use std::cmp::Ordering;

use chartproof_gocompat::{Data, Text, spelling};
use foldhash::{HashMap, HashSet};

use super::reference::{Pointing, Reference, Target};
use crate::analysis::environment::{Index, Kind, Member};

/// A name is compared with this many on either side of it in each order, so that renaming all costs no square.
const MOST_COMPARED: usize = 50;

/// By their starts and by their ends, since a slip in a name leaves one of those as it was.
const ORDERS: [fn(&str, &str) -> Ordering; 2] = [str::cmp, |a, b| a.bytes().rev().cmp(b.bytes().rev())];

/// The words in the annotations that ask a controller to copy an object into other namespaces.
const COPYING_WORDS: [&str; 3] = ["reflect", "replicat", "kubed"];

/// A kind, and a namespace.
type Shelf = (Kind, Option<Text>);

pub(super) struct Unused<'s, 'a> {
    own: &'a Index,
    pointing: &'s Pointing,
    used: OnceCell<HashSet<Target>>,
    /// By their units, and then in each of the [`ORDERS`].
    by_namespace: RefCell<HashMap<Shelf, [Vec<Member<'a>>; 2]>>,
    by_name: RefCell<HashMap<(Kind, Text), Option<Member<'a>>>>,
}

impl<'s, 'a> Unused<'s, 'a> {
    /// Those among `own` at which none of them points in this way.
    pub fn new(own: &'a Index, pointing: &'s Pointing) -> Self {
        Unused {
            own,
            pointing,
            used: OnceCell::new(),
            by_namespace: RefCell::default(),
            by_name: RefCell::default(),
        }
    }

    /// One in the unit of `subject` whose name is like the one that is asked for.
    pub fn like(&self, subject: Member<'a>, reference: &Reference) -> Option<Member<'a>> {
        let Reference { kind, namespace, name, .. } = reference;
        let mut by_namespace = self.by_namespace.borrow_mut();
        let sorted = by_namespace.entry((kind.clone(), namespace.clone())).or_insert_with(|| {
            let mut all = self.own.all(kind, namespace.as_ref());
            all.retain(|it| !self.is_used(kind, *it));
            ORDERS.map(|order| {
                all.sort_by(|a, b| a.unit.cmp(&b.unit).then_with(|| order(&a.key.name, &b.key.name)));
                all.clone()
            })
        });
        let near = sorted.iter().zip(ORDERS).flat_map(|(all, order)| {
            let is_before =
                |it: &Member<'_>| it.unit.cmp(&subject.unit).then_with(|| order(&it.key.name, name)).is_lt();
            all[all.partition_point(is_before).saturating_sub(MOST_COMPARED)..].iter().take(2 * MOST_COMPARED)
        });
        let like = near.filter(|it| it.is_beside(subject) && is_like(name, &it.key.name));
        like.min_by_key(|it| (spelling::slips(name, &it.key.name), it.position)).copied()
    }

    /// One of that very name in another namespace, unless a controller may copy it from there.
    pub fn namesake(&self, reference: &Reference) -> Option<Member<'a>> {
        let Reference { kind, name, .. } = reference;
        *self.by_name.borrow_mut().entry((kind.clone(), name.clone())).or_insert_with(|| {
            let namesakes = self.own.namesakes(kind, name);
            if namesakes.iter().any(|it| is_copied(&it.data)) {
                return None;
            }
            namesakes.into_iter().find(|it| !self.is_used(kind, *it))
        })
    }

    fn is_used(&self, kind: &Kind, member: Member<'_>) -> bool {
        let used = self.used.get_or_init(|| {
            let references = self.own.members().flat_map(self.pointing.references);
            references.map(|reference| reference.target()).collect()
        });
        used.contains(&(kind.clone(), member.key.namespace.clone(), member.key.name.clone()))
    }
}

fn is_copied(object: &Data) -> bool {
    let annotations = object.at(&["metadata", "annotations"]).and_then(Data::as_map);
    annotations
        .is_some_and(|all| all.iter().any(|(name, _)| COPYING_WORDS.iter().any(|word| name.contains(word))))
}

/// Whether a chart that asks for `wanted` could have meant `existing`, as `shop-app-scripts` for `shop-scripts`.
fn is_like(wanted: &str, existing: &str) -> bool {
    let has_all_words = |name: &str, of: &str| of.split('-').all(|word| name.split('-').any(|it| it == word));
    let ends_alike = wanted.rsplit('-').next() == existing.rsplit('-').next();
    has_all_words(existing, wanted)
        || ends_alike && has_all_words(wanted, existing)
        || spelling::slips(wanted, existing) <= 2 && wanted.len() > 8
}
