//! A cluster in a file: its version and discovery, and the objects that charts look up.

mod crds;
mod read;
mod record;
mod secrets;
mod write;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use chartproof_gocompat::{Data, Map};

pub use self::record::Recorder;
use super::definitions::GroupKind;
use super::discovery::Discovery;
use super::{Answer, Backend, ObjectQuery, Policies, releases, wire};
use crate::base::input;
use crate::{Limits, Result};

/// The version of the file's format.
const FORMAT: i64 = 1;

/// An object, or with an empty name a list.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    api_version: String,
    kind: String,
    namespace: String,
    name: String,
}

impl Key {
    fn of_query(query: &ObjectQuery) -> Self {
        let ObjectQuery { api_version, kind, namespace, name, .. } = query.clone();
        Key { api_version, kind, namespace, name }
    }

    /// The key of an object that was the answer, or a part of the answer, to this.
    fn of_member(&self, object: &Data) -> Self {
        let field = |name, otherwise: &str| {
            object.at(&["metadata", name]).and_then(Data::as_str).unwrap_or(otherwise).to_owned()
        };
        Key {
            namespace: field("namespace", &self.namespace),
            name: field("name", &self.name),
            ..self.clone()
        }
    }
}

/// What a snapshot knows of a cluster's objects.
#[derive(Clone, Default)]
struct Contents {
    objects: BTreeMap<Key, Data>,
    /// Lists of which `objects` holds every item.
    complete: BTreeSet<Key>,
    /// What the cluster did not have.
    absent: BTreeSet<Key>,
    /// The latest revision by `NAMESPACE/NAME`, or 0 for a release that is not installed.
    releases: BTreeMap<String, u32>,
    /// Kept for their schemas. They are not whole, so `lookup` does not see them.
    crds: BTreeMap<GroupKind, Data>,
    /// The objects that govern others, which are not whole either. `None` if they were not read.
    policies: Option<Vec<Data>>,
}

impl Contents {
    /// Whether a complete list takes in this object or list.
    fn is_complete(&self, key: &Key) -> bool {
        let list = Key { name: String::new(), ..key.clone() };
        self.complete.contains(&list) || self.complete.contains(&Key { namespace: String::new(), ..list })
    }

    fn knows(&self, key: &Key) -> bool {
        self.objects.contains_key(key) || self.absent.contains(key) || self.is_complete(key)
    }

    fn answer(&self, query: &ObjectQuery) -> Answer {
        let key = Key::of_query(query);
        if !key.name.is_empty() {
            return match self.objects.get(&key) {
                Some(object) => Answer::Found(object.clone()),
                None if self.knows(&key) => Answer::NotFound,
                None => Answer::Unrecorded(None),
            };
        }
        if let Some(list) = self.stored_release(query) {
            return Answer::Found(list);
        }
        let in_list = |other: &Key| {
            (&other.api_version, &other.kind) == (&key.api_version, &key.kind)
                && (key.namespace.is_empty() || other.namespace == key.namespace)
        };
        let mut members: Vec<_> =
            self.objects.range(&key..).take_while(|(other, _)| in_list(other)).collect();
        // A server lists in the order of its storage keys, where `a-b/x` comes before `a/x`.
        members.sort_by_cached_key(|(key, _)| format!("{}/{}", key.namespace, key.name));
        let items = members.into_iter().map(|(_, object)| object);
        let items: Vec<Data> =
            items.filter(|object| matches(object, &query.label_selector)).cloned().collect();
        match items.is_empty() {
            _ if self.is_complete(&key) => Answer::Found(wire::list_of(query, items)),
            true if self.absent.contains(&key) => Answer::NotFound,
            true => Answer::Unrecorded(None),
            false => Answer::Unrecorded(Some(wire::list_of(query, items))),
        }
    }

    /// The `policies`, and those of the `objects` that they lack, since people write such objects there too.
    fn governing(&self) -> Policies {
        let mut objects = self.policies.clone().unwrap_or_default();
        let identity = |it: &Data| {
            [&["kind"][..], &["metadata", "namespace"], &["metadata", "name"]]
                .map(|keys| it.at(keys)?.scalar_text())
        };
        let known: BTreeSet<_> = objects.iter().map(identity).collect();
        objects.extend(self.objects.values().filter(|it| !known.contains(&identity(it))).cloned());
        Policies { objects, ..Policies::default() }
    }

    /// What the question for a release's revision would find, made up from the revision alone.
    fn stored_release(&self, query: &ObjectQuery) -> Option<Data> {
        let name = releases::named_by(query).filter(|_| query.metadata_only)?;
        let revision = *self.releases.get(&format!("{}/{name}", query.namespace))?;
        let labels =
            [("owner", "helm".into()), ("name", name.into()), ("version", revision.to_string().into())];
        let metadata = Map::from_iter([("labels", Map::from_iter(labels).into())]);
        let record = Map::from_iter([("metadata", metadata.into())]);
        Some(wire::list_of(query, if revision == 0 { Vec::new() } else { vec![record.into()] }))
    }
}

/// Our own selectors are all of the form `key=value,key=value`.
fn matches(object: &Data, selector: &str) -> bool {
    let mut terms = selector.split(',').filter_map(|term| term.split_once('='));
    terms.all(|(key, value)| releases::label(object, key) == Some(value))
}

pub(super) struct Snapshot {
    /// The file's name without its folder, so that reports read the same on every machine.
    name: String,
    discovery: Discovery,
    contents: Contents,
    policies: Arc<Policies>,
}

impl Snapshot {
    pub fn open(path: &Path, limits: &Limits) -> Result<Self> {
        let (discovery, contents) =
            read::parse(&path.display().to_string(), &input::read_file(path, limits)?, limits)?;
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let policies = Arc::new(contents.governing());
        Ok(Snapshot { name, discovery, contents, policies })
    }
}

impl Backend for Snapshot {
    fn label(&self) -> String {
        format!("snapshot {}", self.name)
    }

    fn discover(&self, _: &Limits) -> Result<Discovery> {
        Ok(self.discovery.copy())
    }

    fn recorded_policies(&self) -> Option<Arc<Policies>> {
        Some(self.policies.clone())
    }

    fn read(&self, queries: &[ObjectQuery], _: &Limits) -> Result<Vec<Answer>> {
        Ok(queries.iter().map(|query| self.contents.answer(query)).collect())
    }
}
