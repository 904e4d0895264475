//! Runs the renders of one comparison, and parses each distinct document once.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use bytes::Bytes;
use chartproof_gocompat::{Data, Text};
use chartproof_template::{Cache, Entropy, Experiment, Trace};
use foldhash::HashMap;

use super::Comparison;
use super::inventory::{Entry, Inventory, group_of};
use crate::cluster::{Discovery, Scope, is_kubernetes_group};
use crate::manifest::{Events, Fate, Role};
use crate::render::Plan;
use crate::report::{FieldPath, Resource};
use crate::{Cluster, Document, Error, Limits, Location, Manifest, Object, Renderer, Result, input};

/// Every side starts from this seed, so that all generate the same values.
pub(crate) const FIRST_SEED: Entropy = Entropy::Seeded(1);
pub(crate) const SECOND_SEED: Entropy = Entropy::Seeded(2);

/// The mocks that know the scope of Kubernetes' own kinds, the removed ones included.
const SCOPE_MOCKS: [&str; 2] = ["1.34", "1.21"];

pub(crate) type Outcome = Result<Arc<Inventory>>;

/// The objects of one document, with lists flattened.
type Parsed = Arc<[Arc<Data>]>;

/// An object before it is identified, which takes the CustomResourceDefinitions among the others.
struct Found<'a> {
    data: Arc<Data>,
    source: &'a Text,
    role: Role,
    fate: Fate,
    whole: Option<(Bytes, usize)>,
}

pub(crate) struct Lab<'a> {
    pub comparison: &'a Comparison,
    pub limits: &'a Limits,
    /// What the cluster serves, where all sides have the same one.
    pub served: Option<Arc<Discovery>>,
    /// Whether test hooks count as objects. No install runs them, but a diff shows them.
    pub counts_tests: bool,
    /// Whether `crds/` counts also where a mode leaves it to the user.
    pub counts_all_crds: bool,
    cache: &'a Cache,
    parsed: Mutex<HashMap<Box<[u8]>, Parsed>>,
    /// The files of `crds/` by address, since hashing megabytes for every render is slow. Each is kept
    /// alive here, so that its address is not used again.
    outlines: Mutex<HashMap<(usize, usize), (Bytes, Parsed)>>,
    mocks: [OnceLock<Option<Arc<Discovery>>>; 2],
}

/// One render, or one manifest file.
pub(crate) struct Run {
    /// The side's name.
    pub name: String,
    pub plan: Option<Plan>,
    pub outcome: Outcome,
    /// Empty unless the run was traced.
    pub trace: Trace,
    twin: OnceLock<Option<Arc<Inventory>>>,
}

impl Run {
    pub fn new(name: &str, plan: Option<Plan>, outcome: Outcome, trace: Trace) -> Arc<Run> {
        Arc::new(Run { name: name.into(), plan, outcome, trace, twin: OnceLock::new() })
    }

    pub fn objects(&self) -> Option<&Inventory> {
        self.outcome.as_deref().ok()
    }

    /// The same render with another seed, if anything in it was generated.
    pub fn twin(&self, lab: &Lab<'_>) -> Option<&Arc<Inventory>> {
        let render = || {
            let plan = self.plan.as_ref().filter(|_| self.objects().is_some_and(|it| it.used_entropy))?;
            lab.render(&Plan { entropy: SECOND_SEED, ..plan.clone() }).ok()
        };
        self.twin.get_or_init(render).as_ref()
    }
}

impl<'a> Lab<'a> {
    pub fn new(renderer: &'a Renderer, comparison: &'a Comparison, limits: &'a Limits) -> Self {
        Lab {
            comparison,
            limits,
            served: None,
            counts_tests: false,
            counts_all_crds: true,
            cache: &renderer.cache,
            parsed: Mutex::default(),
            outlines: Mutex::default(),
            mocks: Default::default(),
        }
    }

    pub fn render(&self, plan: &Plan) -> Outcome {
        self.inventory(&plan.run(self.cache)?)
    }

    pub fn experiment(&self, plan: &Plan, experiment: &Experiment<'_>) -> Outcome {
        self.inventory(&plan.trace(self.cache, Some(experiment)).0?)
    }

    pub fn run(&self, name: &str, plan: Plan) -> Arc<Run> {
        let outcome = self.render(&plan);
        Run::new(name, Some(plan), outcome, Trace::default())
    }

    pub fn run_traced(&self, name: &str, plan: Plan) -> Arc<Run> {
        let (manifest, trace) = plan.trace(self.cache, None);
        Run::new(name, Some(plan), manifest.and_then(|manifest| self.inventory(&manifest)), trace)
    }

    /// Whether a rule accepts the differences of this object, or of this field.
    pub fn ignores(&self, resource: &Resource, path: Option<&FieldPath>) -> bool {
        self.comparison.ignores.iter().any(|rule| rule.covers(resource, path))
    }

    /// The objects of a manifest file. Those without a namespace are taken to be in `namespace`.
    pub fn read(&self, name: &str, text: &[u8], namespace: &str) -> Outcome {
        let source = Text::from(name);
        let documents = input::documents(name, text, self.limits)?.into_iter().filter(|data| !data.is_null());
        let objects = flattened(documents.map(|data| Object { source: source.clone(), data }));
        // An error message that was saved in a manifest's place is often valid YAML.
        if !objects.is_empty() && objects.iter().all(|data| data.get("kind").is_none()) {
            return Err(Error::input("this is no manifest: none of its documents has a `kind`")
                .at(Location::file(name)));
        }
        let found = objects.iter().map(|data| {
            let hook = data.at(&["metadata", "annotations", Events::ANNOTATION]).and_then(Data::as_str);
            let (role, fate) = match hook.and_then(Events::parse) {
                Some(events) => (Role::Hook(events), Fate::Hook),
                None => (Role::Object, Fate::Applied),
            };
            Found { data: data.clone(), source: &source, role, fate, whole: None }
        });
        Ok(Arc::new(self.collect(&found.collect::<Vec<_>>(), namespace)))
    }

    /// `entry` with all its fields, where it had only an outline.
    pub fn complete(&self, entry: &Entry) -> Entry {
        let whole = entry.whole.as_ref().and_then(|(bytes, place)| {
            self.parse(&Document::crd_file(&entry.source, bytes.clone())).ok()?.get(*place).cloned()
        });
        whole.map_or_else(|| entry.clone(), |data| Entry { data, whole: None, ..entry.clone() })
    }

    fn inventory(&self, manifest: &Manifest) -> Outcome {
        let mut found = Vec::with_capacity(manifest.all.len());
        for document in &manifest.all {
            let &Document { ref source, ref bytes, role, fate, .. } = document;
            let objects = if role == Role::Crd { self.outline(document)? } else { self.parse(document)? };
            found.extend(objects.iter().enumerate().map(|(place, data)| {
                let whole = (role == Role::Crd).then(|| (bytes.clone(), place));
                Found { data: data.clone(), source, role, fate, whole }
            }));
        }
        let mut inventory = self.collect(&found, manifest.inputs.release.namespace_or_default());
        (inventory.used_entropy, inventory.used_lookup) = (manifest.used_entropy, manifest.used_lookup);
        Ok(Arc::new(inventory))
    }

    fn collect(&self, found: &[Found<'_>], namespace: &str) -> Inventory {
        let defined: HashMap<(&str, &str), Scope> =
            found.iter().filter_map(|it| defined_scope(&it.data)).collect();
        let (mut inventory, namespace) = (Inventory::default(), Text::from(namespace));
        for &Found { ref data, source, role, fate, ref whole } in found {
            let text = |key| data.get(key).and_then(Data::as_str).unwrap_or_default();
            let (api_version, kind) = (text("apiVersion"), text("kind"));
            let scope = self
                .scope(api_version, kind)
                .or_else(|| defined.get(&(group_of(api_version), kind)).copied());
            let counts = match role {
                Role::Crd if self.counts_all_crds => true,
                Role::Hook(events) if events.is_only_test() && !self.counts_tests => false,
                _ => fate != Fate::Dropped,
            };
            let key = Entry::identify(data, scope, &namespace);
            inventory.add(Entry {
                data: data.clone(),
                key,
                source: source.clone(),
                role,
                fate,
                counts,
                whole: whole.clone(),
            });
        }
        inventory
    }

    fn outline(&self, file: &Document) -> Result<Parsed> {
        let memory = || self.outlines.lock().unwrap_or_else(PoisonError::into_inner);
        let address = (file.bytes.as_ptr().addr(), file.bytes.len());
        if let Some((_, parsed)) = memory().get(&address) {
            return Ok(parsed.clone());
        }
        let parsed = self.parse(&file.outline()).or_else(|_| self.parse(file))?;
        memory().insert(address, (file.bytes.clone(), parsed.clone()));
        Ok(parsed)
    }

    fn scope(&self, api_version: &str, kind: &str) -> Option<Scope> {
        self.served.as_ref().and_then(|served| served.scope(api_version, kind)).or_else(|| {
            let mocks = self.mocks.iter().zip(SCOPE_MOCKS).filter(|_| is_kubernetes_group(api_version));
            mocks.into_iter().find_map(|(mock, version)| {
                let mock = mock.get_or_init(|| Cluster::mock(version).ok()?.discovery(self.limits).ok());
                mock.as_ref()?.scope(api_version, kind)
            })
        })
    }

    fn parse(&self, document: &Document) -> Result<Parsed> {
        let memory = || self.parsed.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(parsed) = memory().get(document.bytes()) {
            return Ok(parsed.clone());
        }
        let parsed = flattened(document.objects(self.limits)?.into_iter());
        Ok(memory().entry(document.bytes().into()).or_insert(parsed).clone())
    }
}

/// The objects with each `List` replaced by its items, and without empty ones.
fn flattened(objects: impl Iterator<Item = Object>) -> Parsed {
    let objects = objects.flat_map(Object::flatten).map(|object| object.data);
    objects.filter(|data| data.as_map().is_none_or(|map| !map.is_empty())).map(Arc::new).collect()
}

/// The group and kind that a CustomResourceDefinition defines, with its scope.
pub(crate) fn defined_scope(data: &Data) -> Option<((&str, &str), Scope)> {
    let spec = data
        .get("spec")
        .filter(|_| data.get("kind").and_then(Data::as_str) == Some("CustomResourceDefinition"))?;
    let scope = if spec.get("scope").and_then(Data::as_str) == Some("Cluster") {
        Scope::Cluster
    } else {
        Scope::Namespaced
    };
    Some(((spec.get("group")?.as_str()?, spec.at(&["names", "kind"])?.as_str()?), scope))
}
