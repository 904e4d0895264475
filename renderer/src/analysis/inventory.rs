//! The objects of one render, and how to find an object's counterpart in another.

use std::sync::Arc;

use bytes::Bytes;
use chartproof_gocompat::{Data, Text};
use foldhash::HashMap;

use super::environment::Manifests;
use super::reader::CrdFile;
use crate::manifest::{Aside, Fate, Role};
use crate::report::Resource;
use crate::server::Key;

/// One object of a render.
#[derive(Clone, Debug)]
pub(crate) struct RenderedObject {
    /// Documents with equal bytes share this, so that most comparisons end at the pointer.
    pub data: Arc<Data>,
    pub key: Key,
    pub source: Text,
    pub role: Role,
    pub fate: Fate,
    pub aside: Option<Aside>,
    /// Whether the comparison takes it as created.
    pub counts: bool,
    /// Whether the tool makes another object of the text than Helm does.
    pub is_rewritten: bool,
    /// Whether `render` prints it.
    pub is_printed: bool,
    /// Where `data` is only an outline, the file of `crds/` and the object's place in it.
    pub whole: Option<(Arc<CrdFile>, usize)>,
}

impl RenderedObject {
    pub fn api_version(&self) -> &str {
        self.data.get("apiVersion").and_then(Data::as_str).unwrap_or_default()
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.data.at(&["metadata", "annotations", key])?.as_str()
    }

    pub fn resource(&self) -> Resource {
        Resource {
            api_version: self.api_version().into(),
            kind: self.key.kind.to_string(),
            namespace: self.key.namespace.as_deref().map(Into::into),
            name: self.key.name.to_string(),
        }
    }

    /// What the document lacks to be applied, such as `an apiVersion`.
    pub fn lack(&self) -> Option<&'static str> {
        let parts =
            [(self.api_version(), "an apiVersion"), (&self.key.kind, "a kind"), (&self.key.name, "a name")];
        parts.iter().find(|(text, _)| text.is_empty()).map(|(_, what)| *what)
    }

    /// Whether an install leaves it in the cluster.
    pub fn is_left_behind(&self) -> bool {
        match (self.role, self.fate) {
            (Role::Hook(events), Fate::Hook) => events.install && !self.has_delete_policy("hook-succeeded"),
            (Role::Crd, _) => self.counts,
            (_, fate) => fate == Fate::Applied,
        }
    }

    pub fn has_delete_policy(&self, policy: &str) -> bool {
        let policies = self.annotation("helm.sh/hook-delete-policy").unwrap_or("before-hook-creation");
        policies.split(',').any(|it| it.trim().eq_ignore_ascii_case(policy))
    }

    pub fn is_only_test(&self) -> bool {
        matches!(self.role, Role::Hook(events) if events.is_only_test())
    }
}

/// The objects of one render, those that its mode drops included.
#[derive(Debug, Default)]
pub(crate) struct Inventory {
    pub entries: Vec<RenderedObject>,
    /// Documents that nothing can apply.
    pub broken: Vec<RenderedObject>,
    /// A warning for each document that has a kind and no `apiVersion`.
    pub nameless: Vec<String>,
    /// The documents that the templates printed.
    pub printed: Vec<Bytes>,
    /// The text, if this is a manifest file.
    pub text: Option<Bytes>,
    /// Texts that are known to be secret, where no render can tell.
    pub secrets: Vec<String>,
    /// Where the objects are written, if a Kustomization or an Application applies them.
    pub manifests: Option<Arc<Manifests>>,
    pub used_entropy: bool,
    pub used_lookup: bool,
    by_key: HashMap<Key, usize>,
    by_kind_and_name: HashMap<(Text, Text), Vec<usize>>,
    broken_by_name: HashMap<Text, Vec<usize>>,
}

impl Inventory {
    pub fn add(&mut self, mut entry: RenderedObject) {
        if entry.lack().is_some() {
            self.broken_by_name.entry(entry.key.name.clone()).or_default().push(self.broken.len());
            return self.broken.push(entry);
        }
        let Key { kind, name, group, namespace, .. } = &entry.key;
        let namesakes = self.by_kind_and_name.entry((kind.clone(), name.clone())).or_default();
        if self.by_key.contains_key(&entry.key) {
            let mut earlier = namesakes.iter().rev().map(|&at| &self.entries[at].key);
            let last = earlier.find(|key| key.group == *group && key.namespace == *namespace);
            entry.key.repeat = last.map_or(0, |key| key.repeat + 1);
        }
        namesakes.push(self.entries.len());
        self.by_key.insert(entry.key.clone(), self.entries.len());
        self.entries.push(entry);
    }

    pub fn get(&self, key: &Key) -> Option<&RenderedObject> {
        self.by_key.get(key).map(|&at| &self.entries[at])
    }

    /// What stands here for the object `key` of `home`: the same object, or else one of its kind and
    /// name that has moved to another group, or whose scope only one side knows.
    pub fn counterpart(&self, key: &Key, home: &Inventory) -> Option<&RenderedObject> {
        self.get(key).or_else(|| {
            let namesakes = self.by_kind_and_name.get(&(key.kind.clone(), key.name.clone()))?;
            namesakes.iter().map(|&at| &self.entries[at]).find(|other| {
                let here = &other.key.namespace;
                let there = &key.namespace;
                (here == there || here.is_none() || there.is_none())
                    && other.key.repeat == key.repeat
                    && home.get(&other.key).is_none()
            })
        })
    }

    /// The last of the objects that have the identity of `key`.
    pub fn last_of(&self, key: &Key) -> Option<&RenderedObject> {
        let namesakes = self.by_kind_and_name.get(&(key.kind.clone(), key.name.clone()))?.iter().rev();
        namesakes
            .map(|&at| &self.entries[at])
            .find(|it| it.key.group == key.group && it.key.namespace == key.namespace)
    }

    /// The broken document that was meant to be the object `key`.
    pub fn remains_of(&self, key: &Key) -> Option<&RenderedObject> {
        let mut namesakes = self.broken_by_name.get(&key.name)?.iter().map(|&at| &self.broken[at]);
        namesakes.find(|entry| entry.key.kind == key.kind || entry.key.kind.is_empty())
    }

    pub fn created(&self) -> impl Iterator<Item = &RenderedObject> {
        self.entries.iter().filter(|entry| entry.counts)
    }
}
