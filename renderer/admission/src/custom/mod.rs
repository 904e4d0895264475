//! Custom resources, against the schemas in their definitions.
//!
//! A schema is walked as the data that it is. Only patterns and CEL rules are compiled, each when it is first
//! met, so a large definition costs no more than the part of it that an object uses.

mod cel;
mod emptied;
pub mod formats;
mod keywords;
mod prune;

use std::sync::Arc;

use chartproof_gocompat::{Data, Text};
use foldhash::HashMap;

use self::cel::{Checker, Rules};
use crate::Apply;
use crate::cel::Meter;
use crate::compiled::Compiled;
use crate::field::{Field, Report, whole_number};
use crate::nearest::Outline;

/// How deep into a schema an object is followed.
const DEEPEST: usize = 100;
const FIRST_TO_RATCHET: u32 = 30;

#[derive(Clone, Default)]
pub struct Definitions {
    /// The `spec` of each definition, by group and then by name.
    groups: HashMap<Text, Vec<(Text, Data)>>,
    compiled: Arc<Compiled>,
}

/// One served version of a custom kind.
pub struct Version<'d> {
    kind: &'d str,
    pub plural: &'d str,
    schema: Node<'d>,
    subresources: Node<'d>,
    /// A definition of v1beta1 prunes nothing unless it says so.
    keeps_unknown: bool,
    compiled: &'d Compiled,
}

impl Definitions {
    pub fn compiled(&self) -> &Compiled {
        &self.compiled
    }

    pub fn add(&mut self, crd: &Data) {
        let (Some(Data::Str(name)), Some(Data::Map(spec))) = (crd.at(&["metadata", "name"]), crd.get("spec"))
        else {
            return;
        };
        let mut spec = spec.clone();
        if crate::identity(crd).0.ends_with("/v1beta1") && !spec.contains_key("preserveUnknownFields") {
            spec.insert("preserveUnknownFields", true);
        }
        if let Some(Data::Str(group)) = spec.get("group") {
            let members = self.groups.entry(group.clone()).or_default();
            members.retain(|(known, _)| known != name);
            members.push((name.clone(), spec.into()));
        }
    }

    pub fn version(&self, api_version: &str, kind: &str) -> Option<Version<'_>> {
        let (group, name) = api_version.split_once('/')?;
        let mut specs = self.groups.get(group)?.iter().map(|(_, spec)| Node(spec));
        let spec = specs.find(|spec| spec.get("names").text("kind") == kind)?;
        let version = match spec.list("versions") {
            [] => (spec.text("version") == name).then_some(spec)?,
            listed => listed.iter().map(Node).find(|it| it.text("name") == name && it.flag("served"))?,
        };
        // In v1beta1 these may stand once for all versions.
        let own_or_shared = |own, shared| version.child(own).unwrap_or(spec.get(shared));
        Some(Version {
            kind: spec.get("names").text("kind"),
            plural: spec.get("names").text("plural"),
            schema: own_or_shared("schema", "validation").get("openAPIV3Schema"),
            subresources: own_or_shared("subresources", "subresources"),
            keeps_unknown: spec.flag("preserveUnknownFields"),
            compiled: &self.compiled,
        })
    }
}

impl Version<'_> {
    /// The object as the server would hold it.
    pub fn stored(&self, object: Field) -> Data {
        prune::stored(self, object)
    }

    /// Reports what the schema refuses, and gives the object as the server would hold it. `old` is what it replaces.
    pub fn admit(&self, object: Field, old: Option<&Data>, meter: &Meter) -> Data {
        let stored = prune::stored(self, object);
        let old = old.map(|old| self.stored_before(old, &stored, object.minor()));
        let checking = Report::new(object.minor(), object.apply());
        let root = checking.root(&stored);
        keywords::check(self.compiled, self.schema, root, old.as_ref(), 0);
        let replicas = self.subresources.get("scale").text("specReplicasPath");
        if let Some(path) = replicas.strip_prefix('.') {
            root.at(path).within(0, i32::MAX.into());
        }
        // A rule may rely on all that the schema promises.
        if root.is_sound() && root.since(25) {
            let checker = Checker { compiled: self.compiled, meter, rules: Rules::OfValues };
            checker.check(self.schema, root, old.as_ref());
        }
        object.adopt(&checking);
        stored.clone()
    }

    /// What the transition rules refuse, and what applying makes of the change.
    pub fn update(&self, old: &Data, new: Field, meter: &Meter) {
        let reading = Report::new(new.minor(), Apply::Lenient);
        let stored_new = prune::stored(self, reading.root(new.data));
        let stored_old = self.stored_before(old, &stored_new, new.minor());
        if new.since(25) {
            let checking = Report::new(new.minor(), new.apply());
            let checker = Checker { compiled: self.compiled, meter, rules: Rules::OfChanges };
            checker.check(self.schema, checking.root(&stored_new), Some(&stored_old));
            new.adopt(&checking);
        }
        // In an object that a server holds, what the map had may belong to someone else, and stay.
        if new.apply() == Apply::ServerSide && new.minor() <= emptied::LAST_MINOR && !crate::is_live(old) {
            emptied::check(self.schema, old, new, 0);
        }
    }

    /// `old` as the server reads it under this schema, for comparing it with `stored_new`.
    fn stored_before(&self, old: &Data, stored_new: &Data, minor: u32) -> Data {
        let reading = Report::new(minor, Apply::Lenient);
        let mut stored = prune::stored(self, reading.root(old));
        // A rule sees only the name in the metadata, which is the same.
        if let (Some(map), Some(metadata)) = (stored.as_map_mut(), stored_new.get("metadata")) {
            map.insert("metadata", metadata.clone());
        }
        stored
    }
}

/// A part of a definition. One that is missing is a schema that allows anything.
#[derive(Clone, Copy)]
struct Node<'d>(&'d Data);

impl<'d> Node<'d> {
    fn get(self, key: &str) -> Node<'d> {
        static MISSING: Data = Data::Null;
        Node(self.0.get(key).unwrap_or(&MISSING))
    }

    fn child(self, key: &str) -> Option<Node<'d>> {
        self.0.get(key).filter(|child| child.as_map().is_some()).map(Node)
    }

    fn text(self, key: &str) -> &'d str {
        self.get(key).0.as_str().unwrap_or_default()
    }

    fn flag(self, key: &str) -> bool {
        self.get(key).0.as_bool() == Some(true)
    }

    fn list(self, key: &str) -> &'d [Data] {
        self.get(key).0.as_list().unwrap_or_default()
    }

    /// The schema of a map's entry.
    fn entry(self, key: &str) -> Option<Node<'d>> {
        self.get("properties").child(key).or_else(|| self.child("additionalProperties"))
    }

    /// What tells an item of this list from the others, as text. An atomic list has nothing of the kind.
    fn identity(self, item: &Data) -> Option<String> {
        let write = chartproof_gocompat::json::write;
        match self.text("x-kubernetes-list-type") {
            "set" => Some(write(item)),
            "map" => {
                let keys = self.list("x-kubernetes-list-map-keys").iter().filter_map(Data::as_str);
                Some(keys.map(|key| write(Node(item).get(key).0) + ",").collect())
            }
            _ => None,
        }
    }

    /// Each item of a list, with the one that it was before. Only keys tell the server which that is.
    fn paired_items<'a, 'o>(
        self,
        list: Field<'a>,
        old: Option<&'o Data>,
    ) -> Vec<(Field<'a>, Option<&'o Data>)> {
        let old_items = old.and_then(Data::as_list).unwrap_or_default();
        if old_items.is_empty() || self.text("x-kubernetes-list-type") != "map" {
            return list.items().map(|item| (item, None)).collect();
        }
        let before: HashMap<_, _> = old_items.iter().map(|item| (self.identity(item), item)).collect();
        list.items().map(|item| (item, before.get(&self.identity(item.data)).copied())).collect()
    }

    /// Whether the server lets the faults of this value pass, because an update leaves it as it was.
    fn is_ratcheted(self, field: Field, old: Option<&Data>) -> bool {
        field.since(FIRST_TO_RATCHET) && old.is_some_and(|old| self.is_unchanged(field, old))
    }

    fn is_unchanged(self, field: Field, old: &Data) -> bool {
        match (field.data, old) {
            _ if field.data == old => true,
            (Data::Map(new), Data::Map(old)) if new.len() == old.len() => {
                field.entries().all(|(key, entry)| {
                    let child = self.entry(key).unwrap_or(self.get("additionalProperties"));
                    old.get(key).is_some_and(|old| child.is_unchanged(entry, old))
                })
            }
            // The items of a keyed list may have moved.
            (Data::List(new), Data::List(before)) if new.len() == before.len() => {
                let mut pairs = self.paired_items(field, Some(old)).into_iter();
                pairs.all(|(item, old)| old.is_some_and(|old| self.get("items").is_unchanged(item, old)))
            }
            _ => field.int().is_some() && field.int() == whole_number(old),
        }
    }
}

impl<'d> Outline<'d> for Node<'d> {
    fn fields(self) -> Vec<(&'d str, Self)> {
        let properties = self.get("properties").0.as_map().into_iter().flat_map(|map| map.iter());
        properties.map(|(name, schema)| (&**name, Node(schema))).collect()
    }

    fn item(self) -> Option<Self> {
        self.child("items")
    }
}
