//! Custom resources, against the schemas in their definitions.
//!
//! A schema is walked as the data that it is. Only patterns and CEL rules are compiled, each when it is first
//! met, so a large definition costs no more than the part of it that an object uses.

mod cel;
mod emptied;
mod formats;
mod keywords;
mod prune;

use std::sync::{Arc, PoisonError, RwLock};

use chartproof_gocompat::regexp::Regexp;
use chartproof_gocompat::{Data, Text};
use foldhash::HashMap;

use crate::field::{Field, Report};
use crate::nearest::Outline;
use crate::{Apply, Refusal};

/// How deep into a schema an object is followed.
const DEEPEST: usize = 100;

#[derive(Clone, Default)]
pub struct Definitions {
    /// The `spec` of each definition, by group and then by name.
    groups: HashMap<Text, Vec<(Text, Data)>>,
    compiled: Arc<Compiled>,
}

#[derive(Default)]
struct Compiled {
    patterns: Cache<Regexp>,
    programs: Cache<cel::Program>,
}

/// What sources compile to, or `None` for those that do not.
struct Cache<T>(RwLock<HashMap<Text, Option<Arc<T>>>>);

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Cache(RwLock::default())
    }
}

impl<T> Cache<T> {
    fn get(&self, source: &str, compile: impl FnOnce(&str) -> Option<T>) -> Option<Arc<T>> {
        if let Some(known) = self.0.read().unwrap_or_else(PoisonError::into_inner).get(source) {
            return known.clone();
        }
        let made = compile(source).map(Arc::new);
        self.0.write().unwrap_or_else(PoisonError::into_inner).insert(source.into(), made.clone());
        made
    }
}

/// One served version of a custom kind.
pub struct Version<'d> {
    kind: &'d str,
    schema: Node<'d>,
    subresources: Node<'d>,
    /// A definition of v1beta1 prunes nothing unless it says so.
    keeps_unknown: bool,
    compiled: &'d Compiled,
}

impl Definitions {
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
            schema: own_or_shared("schema", "validation").get("openAPIV3Schema"),
            subresources: own_or_shared("subresources", "subresources"),
            keeps_unknown: spec.flag("preserveUnknownFields"),
            compiled: &self.compiled,
        })
    }
}

impl Version<'_> {
    /// Reports what the schema refuses, and gives the object as the server would hold it.
    pub fn create(&self, object: Field) -> Option<Data> {
        let stored = prune::stored(self, object);
        let checking = Report::new(object.minor(), object.apply());
        let root = checking.root(&stored);
        keywords::check(self.compiled, self.schema, root, 0);
        let replicas = self.subresources.get("scale").text("specReplicasPath");
        if let Some(path) = replicas.strip_prefix('.') {
            root.at(path).within(0, i32::MAX.into());
        }
        // A rule may rely on all that the schema promises.
        if root.is_sound() && root.since(25) {
            cel::check(self.compiled, self.schema, root, None);
        }
        object.adopt(&checking);
        Some(stored.clone())
    }

    /// What the transition rules refuse, and what applying makes of the change.
    pub fn update(&self, old: &Data, new: &Data, minor: u32, apply: Apply) -> Vec<Refusal> {
        let reading = Report::new(minor, Apply::Lenient);
        let mut stored_old = prune::stored(self, reading.root(old));
        let stored_new = prune::stored(self, reading.root(new));
        // A rule sees only the name in the metadata, which is the same.
        if let (Some(map), Some(metadata)) = (stored_old.as_map_mut(), stored_new.get("metadata")) {
            map.insert("metadata", metadata.clone());
        }
        let checking = Report::new(minor, apply);
        if minor >= 25 {
            cel::check(self.compiled, self.schema, checking.root(&stored_new), Some(&stored_old));
        }
        // In an object that a server holds, what the map had may belong to someone else, and stay.
        if apply == Apply::ServerSide && minor <= emptied::LAST_MINOR && !crate::is_live(old) {
            emptied::check(self.schema, old, checking.root(new), 0);
        }
        checking.verdict().refusals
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

    fn by_identity(self, list: &Data) -> HashMap<String, &Data> {
        list.as_list()
            .unwrap_or_default()
            .iter()
            .filter_map(|item| Some((self.identity(item)?, item)))
            .collect()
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
