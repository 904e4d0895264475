//! Turns manifests into inventories of objects, and parses each distinct document once.

use std::sync::{Arc, Mutex, OnceLock};

use bytes::Bytes;
use chartproof_gocompat::{Data, Map, Text};
use foldhash::HashMap;
use rayon::prelude::*;

use super::{Inventory, Outcome, RenderedObject};
use crate::base::digest::Address;
use crate::base::gate::lock;
use crate::base::input;
use crate::base::mode::Crds;
use crate::base::names::{group_of, within_own_chart};
use crate::base::parallel::{self, WORTH_THREADS_BYTES};
use crate::cluster::{Discovery, Scope, is_kubernetes_group};
use crate::manifest::{Aside, Events, Fate, Role};
use crate::report::Resource;
use crate::server::{Key, defined_scope};
use crate::{Cluster, Document, Error, Limits, Location, Manifest, Object, Result};

/// The mocks that know the scope of Kubernetes' own kinds, the removed ones included.
const SCOPE_MOCKS: [&str; 2] = ["1.34", "1.21"];

/// The objects of one document, with lists flattened.
type Parsed = Arc<[Arc<Data>]>;

/// An object before it is identified, which takes the CustomResourceDefinitions among the others.
struct Found<'a> {
    data: Arc<Data>,
    source: &'a Text,
    role: Role,
    fate: Fate,
    aside: Option<Aside>,
    is_rewritten: bool,
    is_printed: bool,
    whole: Option<(Arc<CrdFile>, usize)>,
}

/// A file of `crds/`. Most checks need only its outline.
#[derive(Debug)]
pub(crate) struct CrdFile {
    pub text: Bytes,
    /// The text without its schemas. The other lines keep their numbers.
    pub outline: Bytes,
    outlined: Parsed,
    whole: OnceLock<Result<Parsed>>,
}

impl CrdFile {
    /// What is wrong within its schemas, once it has been read whole.
    pub fn fault(&self) -> Option<&Error> {
        self.whole.get()?.as_ref().err()
    }
}

pub(crate) struct ObjectReader<'a> {
    limits: &'a Limits,
    /// What the cluster serves, where all sides have the same one.
    pub served: Option<Arc<Discovery>>,
    /// Whether test hooks count as objects. No install runs them, but a diff shows them.
    pub counts_tests: bool,
    /// Whether `crds/` counts also where a mode leaves it to the user.
    pub counts_all_crds: bool,
    parsed: Mutex<HashMap<Bytes, Parsed>>,
    /// By address, since hashing megabytes for every render is slow.
    crd_files: Mutex<HashMap<Address, Arc<CrdFile>>>,
    mocks: [OnceLock<Option<Arc<Discovery>>>; 2],
}

impl<'a> ObjectReader<'a> {
    pub fn new(limits: &'a Limits) -> Self {
        ObjectReader {
            limits,
            served: None,
            counts_tests: false,
            counts_all_crds: true,
            parsed: Mutex::default(),
            crd_files: Mutex::default(),
            mocks: Default::default(),
        }
    }

    /// The objects of a manifest file. Those without a namespace are taken to be in `namespace`.
    pub fn read(&self, name: &str, text: &[u8], namespace: &str) -> Outcome {
        let source = Text::from(name);
        let documents = input::documents(name, text, self.limits)?.into_iter().filter(|data| !data.is_null());
        let objects: Vec<_> = documents.map(|data| Object { source: source.clone(), data }).collect();
        // An error message that was saved in a manifest's place is often valid YAML.
        if objects.iter().any(|it| it.data != Map::new().into())
            && objects.iter().all(|it| it.data.get("kind").is_none())
        {
            return Err(Error::input("this is no manifest: none of its documents has a `kind`")
                .at(Location::file(name)));
        }
        let mut inventory = self.of_objects(objects, namespace);
        inventory.text = Some(input::decode(name, text)?.into_owned().into());
        Ok(Arc::new(inventory))
    }

    /// Objects that were rendered elsewhere.
    pub fn of_objects(&self, objects: Vec<Object>, namespace: &str) -> Inventory {
        let objects: Vec<_> =
            objects.into_iter().flat_map(Object::flatten).filter(|it| is_something(&it.data)).collect();
        let found = objects.iter().map(|Object { source, data }| {
            let hook = data.at(&["metadata", "annotations", Events::ANNOTATION]).and_then(Data::as_str);
            let is_crd_file =
                source.split_once('/').is_some_and(|(_, path)| within_own_chart(path).starts_with("crds/"));
            let (role, fate) = match hook.and_then(Events::parse) {
                _ if is_crd_file && self.counts_all_crds => (Role::Crd, Fate::Applied),
                Some(events) => (Role::Hook(events), Fate::Hook),
                None => (Role::Object, Fate::Applied),
            };
            Found {
                data: Arc::new(data.clone()),
                source,
                role,
                fate,
                aside: None,
                is_rewritten: false,
                is_printed: true,
                whole: None,
            }
        });
        self.collect(&found.collect::<Vec<_>>(), namespace)
    }

    /// What reports call an object that is in no inventory.
    pub fn resource(&self, data: &Data, namespace: &str) -> Resource {
        let text = |key| data.get(key).and_then(Data::as_str).unwrap_or_default();
        let key = Key::of(data, self.scope(text("apiVersion"), text("kind")), &namespace.into());
        Resource {
            api_version: text("apiVersion").into(),
            kind: key.kind.to_string(),
            namespace: key.namespace.as_deref().map(Into::into),
            name: key.name.to_string(),
        }
    }

    /// `entry` with all its fields, where it had only an outline. It stays one if its file has a fault.
    pub fn complete(&self, entry: &RenderedObject) -> RenderedObject {
        let whole = entry.whole.as_ref().and_then(|(file, place)| {
            let parse = || self.parse(&Document::crd_file(&entry.source, file.text.clone()));
            file.whole.get_or_init(parse).as_ref().ok()?.get(*place).cloned()
        });
        whole.map_or_else(|| entry.clone(), |data| RenderedObject { data, whole: None, ..entry.clone() })
    }

    /// The same for many. Files that are still to be read are read side by side.
    pub fn complete_all(&self, entries: &[&RenderedObject]) -> Vec<RenderedObject> {
        let unread =
            entries.iter().filter_map(|it| it.whole.as_ref()).filter(|(file, _)| file.whole.get().is_none());
        let is_large = unread.map(|(file, _)| file.text.len()).sum::<usize>() >= WORTH_THREADS_BYTES;
        parallel::map(entries.to_vec(), is_large, |entry| self.complete(entry))
    }

    pub fn inventory(&self, manifest: &Manifest) -> Outcome {
        let mut found = Vec::with_capacity(manifest.all.len());
        let takes_only_definitions = manifest.mode.behaviour().crds == Crds::ByPolicy;
        for document in &manifest.all {
            let &Document { ref source, role, fate, is_printed, .. } = document;
            let file = (role == Role::Crd).then(|| self.crd_file(manifest, document)).transpose()?;
            let objects = file.as_ref().map_or_else(|| self.parse(document), |it| Ok(it.outlined.clone()))?;
            found.extend(objects.iter().enumerate().map(|(place, data)| {
                let whole = file.clone().map(|file| (file, place));
                let is_stray = role == Role::Crd && takes_only_definitions && defined_scope(data).is_none();
                let (fate, aside) = if is_stray {
                    (Fate::Dropped, Some(Aside::NoDefinition))
                } else {
                    (fate, document.aside.clone())
                };
                Found {
                    data: data.clone(),
                    source,
                    role,
                    fate,
                    aside,
                    is_rewritten: document.rewritten.is_some(),
                    is_printed,
                    whole,
                }
            }));
        }
        let mut inventory = self.collect(&found, manifest.inputs.release.namespace_or_default());
        inventory.used_entropy = manifest.used_entropy;
        inventory.used_lookup = manifest.used_lookup;
        inventory.printed =
            manifest.all.iter().filter(|it| it.role != Role::Crd).map(|it| it.bytes.clone()).collect();
        inventory.nameless = manifest.nameless_warnings().collect();
        Ok(Arc::new(inventory))
    }

    /// Lets go of the documents that no run holds any more, but for those of `crds/`.
    pub fn forget(&self) {
        let is_wanted = |object: &Arc<Data>| Arc::strong_count(object) > 1 || defined_scope(object).is_some();
        lock(&self.parsed).retain(|_, objects| objects.iter().any(is_wanted));
    }

    fn collect(&self, found: &[Found<'_>], namespace: &str) -> Inventory {
        let defined: HashMap<(&str, &str), Scope> =
            found.iter().filter_map(|it| defined_scope(&it.data)).collect();
        let mut inventory = Inventory::default();
        let namespace = Text::from(namespace);
        for &Found { ref data, source, role, fate, ref aside, is_rewritten, is_printed, ref whole } in found {
            let text = |key| data.get(key).and_then(Data::as_str).unwrap_or_default();
            let api_version = text("apiVersion");
            let kind = text("kind");
            let scope = self
                .scope(api_version, kind)
                .or_else(|| defined.get(&(group_of(api_version), kind)).copied());
            let counts = match role {
                Role::Crd if self.counts_all_crds => aside.is_none(),
                Role::Hook(events) if events.is_only_test() && !self.counts_tests => false,
                _ => fate != Fate::Dropped,
            };
            let key = Key::of(data, scope, &namespace);
            inventory.add(RenderedObject {
                data: data.clone(),
                key,
                source: source.clone(),
                role,
                fate,
                aside: aside.clone(),
                counts,
                is_rewritten,
                is_printed,
                whole: whole.clone(),
            });
        }
        inventory
    }

    fn crd_file(&self, manifest: &Manifest, document: &Document) -> Result<Arc<CrdFile>> {
        let address = Address::of(&document.bytes);
        if let Some(file) = lock(&self.crd_files).get(&address) {
            return Ok(file.clone());
        }
        let outline =
            manifest.inputs.outline(&Document::crd_file(&document.source, document.bytes.clone()))?;
        let file = Arc::new(CrdFile {
            text: document.bytes.clone(),
            outline: outline.text.clone(),
            outlined: self.shared(outline.text.clone(), outline.objects.iter().cloned()),
            whole: OnceLock::new(),
        });
        Ok(lock(&self.crd_files).entry(address).or_insert(file).clone())
    }

    fn scope(&self, api_version: &str, kind: &str) -> Option<Scope> {
        let served = self.served.as_ref().and_then(|served| served.scope(api_version, kind));
        if served.is_some() || !is_kubernetes_group(api_version) {
            return served;
        }
        self.mocks.iter().zip(SCOPE_MOCKS).find_map(|(mock, version)| {
            let mock = mock.get_or_init(|| Cluster::mock(version).ok()?.discovery(self.limits).ok());
            mock.as_ref()?.scope(api_version, kind)
        })
    }

    /// The objects of `text`, or those that an equal text has given before.
    fn shared(&self, text: Bytes, objects: impl Iterator<Item = Object>) -> Parsed {
        let parsed = flattened(objects);
        lock(&self.parsed).entry(text).or_insert(parsed).clone()
    }

    fn parse(&self, document: &Document) -> Result<Parsed> {
        if let Some(objects) = &document.rewritten {
            return Ok(objects.iter().cloned().map(Arc::new).collect());
        }
        if let Some(parsed) = lock(&self.parsed).get(document.bytes()) {
            return Ok(parsed.clone());
        }
        let objects = document.objects(self.limits)?;
        // A printed document would keep the text of its whole render alive.
        let text =
            if document.is_crd_file() { document.bytes.clone() } else { document.bytes.to_vec().into() };
        Ok(self.shared(text, objects.into_iter()))
    }
}

/// Large definitions take milliseconds to free, so that is done side by side too.
impl Drop for ObjectReader<'_> {
    fn drop(&mut self) {
        let files = std::mem::take(&mut *lock(&self.crd_files));
        let read = files.values().filter(|file| file.whole.get().is_some());
        if read.map(|file| file.text.len()).sum::<usize>() >= WORTH_THREADS_BYTES {
            lock(&self.parsed).clear();
            files.into_par_iter().for_each(drop);
        }
    }
}

/// The objects with each `List` replaced by its items, and without empty ones.
fn flattened(objects: impl Iterator<Item = Object>) -> Parsed {
    let objects = objects.flat_map(Object::flatten).map(|object| object.data);
    objects.filter(is_something).map(Arc::new).collect()
}

fn is_something(data: &Data) -> bool {
    data.as_map().is_none_or(|map| !map.is_empty())
}
