//! Who creates a name, and whose pods have a label.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use chartproof_gocompat::{Map, Text};
use foldhash::HashMap;

use super::Field;
use super::kinds::{self, Kind};
use super::mentions::{self, Mention};
use super::pods::{has_labels, label_value, written_labels};
use crate::analysis::{RenderedObject, Run};

/// An object, with the unit that has it.
#[derive(Clone, Copy)]
pub(crate) struct Member<'a> {
    pub run: &'a Arc<Run>,
    pub object: &'a RenderedObject,
    /// The unit's place in its index.
    pub unit: usize,
    /// The object's place in its unit, which is the order in which Helm applies them.
    pub position: usize,
}

impl<'a> Member<'a> {
    pub fn root(self) -> Field<'a> {
        Field::root(&self.object.data)
    }

    pub fn namespace(self) -> Option<&'a Text> {
        self.object.key.namespace.as_ref()
    }

    pub fn is(self, other: Member<'_>) -> bool {
        std::ptr::eq(self.object, other.object)
    }

    pub fn is_beside(self, other: Member<'_>) -> bool {
        Arc::ptr_eq(self.run, other.run)
    }
}

impl Deref for Member<'_> {
    type Target = RenderedObject;

    fn deref(&self) -> &RenderedObject {
        self.object
    }
}

/// A unit's place among the runs, and an object's among its entries.
type Place = (usize, usize);
type Table<K> = HashMap<K, Vec<Place>>;
type Namespace = Option<Text>;
/// A namespace, and a label's key and value.
type Label = (Text, Text, Text);

/// The objects that some units create. The tables that few checks need are made when they are first asked.
#[derive(Default)]
pub(crate) struct Index {
    runs: Vec<Arc<Run>>,
    places: Vec<Place>,
    by_name: Table<(Namespace, Text)>,
    /// By the kind's name alone, whatever its group.
    by_kind: Table<(Namespace, Text)>,
    by_pod_label: OnceLock<Table<Label>>,
    by_service_label: OnceLock<Table<Label>>,
    by_kind_alone: OnceLock<Table<Text>>,
    by_namespace: OnceLock<Table<Namespace>>,
    by_text: OnceLock<Table<Text>>,
    namesakes: OnceLock<Table<(Text, Text)>>,
    operated: OnceLock<Table<Namespace>>,
    mentions: [OnceLock<Table<(Namespace, Text)>>; 2],
}

impl Index {
    pub fn new(runs: Vec<Arc<Run>>) -> Index {
        let mut index = Index::default();
        for (unit, run) in runs.iter().enumerate() {
            let entries = run.objects().map_or(&[][..], |objects| &objects.entries);
            for (position, object) in entries.iter().enumerate() {
                if !run.unit.creates(object) {
                    continue;
                }
                let place = (unit, position);
                let namespace = &object.key.namespace;
                index.places.push(place);
                index.by_kind.entry((namespace.clone(), object.key.kind.clone())).or_default().push(place);
                index.by_name.entry((namespace.clone(), object.created_name())).or_default().push(place);
            }
        }
        Index { runs, ..index }
    }

    pub fn runs(&self) -> &[Arc<Run>] {
        &self.runs
    }

    fn member(&self, (unit, position): Place) -> Member<'_> {
        let run = &self.runs[unit];
        let objects = run.objects().expect("only runs with objects are indexed");
        Member { run, object: &objects.entries[position], unit, position }
    }

    pub fn members(&self) -> impl Iterator<Item = Member<'_>> {
        self.places.iter().map(|place| self.member(*place))
    }

    fn look_up<K: Eq + std::hash::Hash>(&self, table: &Table<K>, key: &K) -> Vec<Member<'_>> {
        table.get(key).into_iter().flatten().map(|place| self.member(*place)).collect()
    }

    /// A table of the members under each key that `keys` gives for them.
    fn table<'s, K: Eq + std::hash::Hash>(
        &'s self,
        keys: impl Fn(Member<'s>, &mut dyn FnMut(K)),
    ) -> Table<K> {
        let mut table = Table::default();
        for member in self.members() {
            let place = (member.unit, member.position);
            keys(member, &mut |key| {
                let places: &mut Vec<Place> = table.entry(key).or_default();
                if places.last() != Some(&place) {
                    places.push(place);
                }
            });
        }
        table
    }

    /// The object of this name, or the custom resource that says that it becomes that object.
    pub fn named(&self, kind: &Kind, namespace: Option<&Text>, name: &Text) -> Vec<Member<'_>> {
        let mut members = self.called(namespace, name);
        members.retain(|it| kind.is_of(&it.key) || *kind == kinds::SECRET && secret_made_by(it).is_some());
        members
    }

    /// The objects of this kind and name, in whatever namespace.
    pub fn namesakes(&self, kind: &Kind, name: &Text) -> Vec<Member<'_>> {
        let table = self
            .namesakes
            .get_or_init(|| self.table(|it, add| add((it.key.kind.clone(), it.key.name.clone()))));
        let mut members = self.look_up(table, &(Text::from(&*kind.name), name.clone()));
        members.retain(|it| kind.is_of(&it.key));
        members
    }

    pub fn all(&self, kind: &Kind, namespace: Option<&Text>) -> Vec<Member<'_>> {
        let mut members = self.look_up(&self.by_kind, &(namespace.cloned(), Text::from(&*kind.name)));
        members.retain(|it| kind.is_of(&it.key));
        members
    }

    /// The objects of a kind in all namespaces.
    pub fn everywhere(&self, kind: &Kind) -> Vec<Member<'_>> {
        let table = self.by_kind_alone.get_or_init(|| self.table(|it, add| add(it.key.kind.clone())));
        let mut members = self.look_up(table, &Text::from(&*kind.name));
        members.retain(|it| kind.is_of(&it.key));
        members
    }

    pub fn in_namespace(&self, namespace: Option<&Text>) -> Vec<Member<'_>> {
        let table = self.by_namespace.get_or_init(|| self.table(|it, add| add(it.key.namespace.clone())));
        self.look_up(table, &namespace.cloned())
    }

    /// The objects of this name, of whatever kind.
    pub fn called(&self, namespace: Option<&Text>, name: &str) -> Vec<Member<'_>> {
        self.look_up(&self.by_name, &(namespace.cloned(), name.into()))
    }

    pub fn operated(&self, namespace: &Text) -> Vec<Member<'_>> {
        let table = self.operated.get_or_init(|| {
            self.table(|member, add| {
                if member.is_operated() {
                    add(member.key.namespace.clone());
                }
            })
        });
        self.look_up(table, &Some(namespace.clone()))
    }

    /// The workloads whose pods have all these labels.
    pub fn selected(&self, namespace: &Text, selector: &Map) -> Vec<Member<'_>> {
        self.with_labels(&self.by_pod_label, namespace, selector, |object| Some(object.pods()?.labels()))
    }

    /// The Services that have all these labels.
    pub fn services(&self, namespace: &Text, selector: &Map) -> Vec<Member<'_>> {
        self.with_labels(&self.by_service_label, namespace, selector, |object| {
            let labels = || object.data.at(&["metadata", "labels"])?.as_map();
            kinds::SERVICE.is_of(&object.key).then(labels)
        })
    }

    /// `labels_of` gives nothing for an object that cannot be selected in this way.
    fn with_labels(
        &self,
        table: &OnceLock<Table<Label>>,
        namespace: &Text,
        selector: &Map,
        labels_of: fn(&RenderedObject) -> Option<Option<&Map>>,
    ) -> Vec<Member<'_>> {
        let table = table.get_or_init(|| {
            self.table(|member, add| {
                let Some((namespace, labels)) = member.namespace().zip(labels_of(member.object).flatten())
                else {
                    return;
                };
                for (key, value) in labels.iter() {
                    add((namespace.clone(), key.clone(), label_value(value)));
                }
            })
        });
        let keys = written_labels(selector).map(|(key, value)| (namespace.clone(), key.clone(), value));
        let mut members = match keys.min_by_key(|key| table.get(key).map_or(0, Vec::len)) {
            Some(rarest) => self.look_up(table, &rarest),
            None => self.in_namespace(Some(namespace)),
        };
        members.retain(|it| labels_of(it).is_some_and(|labels| has_labels(labels, selector)));
        members
    }

    /// The objects that hold this very text in some field.
    pub fn naming(&self, text: &Text) -> Vec<Member<'_>> {
        let table = self.by_text.get_or_init(|| self.table(|it, add| mentions::each_name(&it, add)));
        self.look_up(table, text)
    }

    pub fn mentions(&self, namespace: Option<&Text>, name: &Text, least: Mention) -> Vec<Member<'_>> {
        let table = self.mentions[least as usize].get_or_init(|| {
            self.table(|member, add| {
                mentions::each(&member, least, &mut |word| add((member.key.namespace.clone(), word.into())));
            })
        });
        // An object without a namespace, such as a ClusterExternalSecret, can create in any.
        let mut members = self.look_up(table, &(None, name.clone()));
        if namespace.is_some() {
            members.extend(self.look_up(table, &(namespace.cloned(), name.clone())));
        }
        members
    }
}

impl RenderedObject {
    /// The name by which others ask for it: its own, or that of the Secret that it becomes.
    pub fn created_name(&self) -> Text {
        secret_made_by(self).unwrap_or_else(|| self.key.name.clone())
    }
}

/// The name of the Secret that a well-known operator makes of `object`.
fn secret_made_by(object: &RenderedObject) -> Option<Text> {
    let root = Field::root(&object.data);
    let own_name = || Some(object.key.name.clone());
    match (&*object.key.group, &*object.key.kind) {
        ("cert-manager.io", "Certificate") => root.text("spec.secretName"),
        ("external-secrets.io", "ExternalSecret") => root.text("spec.target.name").or_else(own_name),
        ("bitnami.com", "SealedSecret") => own_name(),
        _ => None,
    }
}
