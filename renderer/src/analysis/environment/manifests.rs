//! The objects that a Kustomization or an Application applies, each with the user's files that it was made from.

use std::sync::Arc;

use bytes::Bytes;
use chartproof_gocompat::yaml::{Content, Node};
use chartproof_gocompat::{Data, Step, Text};
use foldhash::HashMap;

use crate::analysis::reader::ObjectReader;
use crate::analysis::{Applier, Inventory, RenderedObject};
use crate::manifest::{Events, Fate, Role, SyncHook};
use crate::{Location, Object};

/// A YAML document of the user's, with the lines that it has in its file.
#[derive(Clone, Debug)]
pub(crate) struct Document {
    pub file: Arc<str>,
    pub node: Arc<Node>,
}

#[derive(Clone, Debug)]
pub(crate) struct WrittenObject {
    pub data: Data,
    pub at: Location,
    /// Its own document, and then the patches that may be for it.
    pub documents: Vec<Document>,
    /// The kustomizations and JSON patches of its build, the outermost first. They may set any field.
    pub overlays: Arc<[Document]>,
    /// What Secrets gave to it.
    pub secrets: Vec<String>,
    /// The text of its file, if that loses an object for want of a `---`. One object of the file has it.
    pub joined_file: Option<Bytes>,
}

#[derive(Debug)]
pub(crate) struct Manifests {
    /// What applies them, such as `Kustomization/flux-system/apps`.
    pub name: String,
    pub applier: Applier,
    /// Of the objects that name none.
    pub namespace: String,
    objects: Vec<WrittenObject>,
    /// By kind, name and namespace. Each is also here without a namespace, since its kind may have none.
    places: HashMap<(Text, Text, Option<Text>), usize>,
}

impl Manifests {
    pub fn new(name: String, applier: Applier, namespace: String, objects: Vec<WrittenObject>) -> Self {
        let mut places = HashMap::default();
        for (place, object) in objects.iter().enumerate() {
            let text = |path: &[&str]| object.data.at(path).and_then(Data::scalar_text);
            let kind = text(&["kind"]).unwrap_or_default();
            let name =
                text(&["metadata", "name"]).or(text(&["metadata", "generateName"])).unwrap_or_default();
            let own = text(&["metadata", "namespace"]).filter(|it| !it.is_empty());
            places
                .insert((kind.clone(), name.clone(), Some(own.unwrap_or(namespace.as_str().into()))), place);
            places.insert((kind, name, None), place);
        }
        Manifests { name, applier, namespace, objects, places }
    }

    /// The same unit with other objects.
    pub fn with_objects(&self, objects: Vec<WrittenObject>) -> Self {
        Manifests::new(self.name.clone(), self.applier.clone(), self.namespace.clone(), objects)
    }

    pub fn objects(&self) -> &[WrittenObject] {
        &self.objects
    }

    pub fn find(&self, kind: &str, namespace: Option<&str>, name: &str) -> Option<&WrittenObject> {
        let place = self.places.get(&(kind.into(), name.into(), namespace.map(Text::from)))?;
        Some(&self.objects[*place])
    }

    /// Where the field at `path` of one of its objects is written.
    pub fn locate(&self, object: &RenderedObject, path: &[Step]) -> Option<Location> {
        let key = &object.key;
        Some(self.find(&key.kind, key.namespace.as_deref(), &key.name)?.locate(path))
    }

    /// The objects as their tool takes them.
    pub fn inventory(self: &Arc<Self>, reader: &ObjectReader<'_>) -> Inventory {
        let as_object =
            |it: &WrittenObject| Object { source: it.at.file.as_str().into(), data: it.data.clone() };
        let mut inventory = reader.of_objects(self.objects.iter().map(as_object).collect(), &self.namespace);
        for object in &mut inventory.entries {
            (object.role, object.fate) = self.treatment(object);
            object.counts = object.fate != Fate::Dropped;
        }
        inventory.secrets.extend(self.objects.iter().flat_map(|it| &it.secrets).cloned());
        inventory.manifests = Some(self.clone());
        inventory
    }

    /// Helm's hook annotation means nothing to Flux. Argo CD reads it beside its own.
    fn treatment(&self, object: &RenderedObject) -> (Role, Fate) {
        let hook = match self.applier {
            Applier::Application(_) => {
                SyncHook::of(object.annotation(SyncHook::ANNOTATION), object.annotation(Events::ANNOTATION))
            }
            _ => None,
        };
        match hook {
            Some(SyncHook::Runs(events)) => (Role::Hook(events), Fate::Hook),
            Some(SyncHook::Never) => (Role::Object, Fate::Dropped),
            None => (Role::Object, Fate::Applied),
        }
    }
}

impl WrittenObject {
    /// The line that gives the field its value, or else the nearest that its own document has.
    ///
    /// kustomize does not tell what set a field, so this goes by the value. It is a pointer for the reader, and no
    /// verdict depends on it.
    pub fn locate(&self, path: &[Step]) -> Location {
        let value = self.data.follow(path);
        let reached = self.documents.iter().map(|document| (document, self.reach(&document.node, path)));
        let reached: Vec<_> = reached.collect();
        let whole = || reached.iter().rev().filter(|(_, reach)| reach.depth == path.len());
        let sets_it =
            whole().find(|(_, reach)| value.is_some_and(|value| reach.node.to_data(true) == *value));
        if let Some((document, reach)) = sets_it {
            return line(document, reach.line);
        }
        if let Some(at) = self.in_overlays(path) {
            return at;
        }
        match whole().next().or(reached.first()) {
            // A generated object has no document of its own.
            Some((document, reach)) if reach.depth == path.len() || *document.file == self.at.file => {
                line(document, reach.line)
            }
            _ => self.at.clone(),
        }
    }

    /// How far `path` leads in `document`.
    fn reach<'a>(&self, document: &'a Node, path: &[Step]) -> Reach<'a> {
        let mut reach = Reach { node: document, line: document.line, depth: 0 };
        for (depth, step) in path.iter().enumerate() {
            let items = reach.node.as_list().unwrap_or_default();
            let item = |key: &str, value: &str| {
                items.iter().find(|it| it.get(key).and_then(Node::text) == Some(value))
            };
            let next = match step {
                Step::Key(key) => {
                    let mut entries = reach.node.as_map().unwrap_or_default().iter();
                    entries.rfind(|(it, _)| it.text() == Some(key)).map(|(key, value)| (key.line, value))
                }
                Step::Item { key, value } => item(key, value).map(|it| (it.line, it)),
                Step::Index(index) => {
                    // A patch lists only the items that it changes, and a merge may reorder them.
                    let name = self.data.follow(&path[..=depth]).and_then(|it| it.get("name")?.as_str());
                    let found = name.and_then(|name| item("name", name));
                    let is_other = |it: &&Node| name.is_some() && it.get("name").is_some();
                    found.or(items.get(*index).filter(|it| !is_other(it))).map(|it| (it.line, it))
                }
            };
            let Some((line, node)) = next else { break };
            reach = Reach { node, line, depth: depth + 1 };
        }
        reach
    }

    /// The line of a kustomization or a JSON patch that has the field's value.
    fn in_overlays(&self, path: &[Step]) -> Option<Location> {
        let value = self.data.follow(path)?;
        let Step::Key(field) = path.last()? else { return None };
        let text = value.scalar_text();
        let gives = |key: &str, node: &Node| match (key, node.text(), &text) {
            ("newTag" | "digest", Some(end), Some(image)) => &**field == "image" && image.ends_with(end),
            ("newName", Some(start), Some(image)) => &**field == "image" && image.starts_with(start),
            ("count", ..) => &**field == "replicas" && node.to_data(true) == *value,
            ("literals", Some(literal), Some(text)) => literal == format!("{field}={text}"),
            _ => (key == &**field || key == "value") && node.to_data(true) == *value,
        };
        let found = |document: &Document| Some(line(document, search(&document.node, "", &gives)?));
        self.overlays.iter().find_map(found)
    }
}

struct Reach<'a> {
    node: &'a Node,
    /// Of its key, if it has one.
    line: usize,
    depth: usize,
}

/// The line of the first value below `node` that `is_wanted`, given the key that it is under.
fn search(node: &Node, key: &str, is_wanted: &dyn Fn(&str, &Node) -> bool) -> Option<usize> {
    if is_wanted(key, node) {
        return Some(node.line);
    }
    match &node.content {
        Content::Scalar { .. } => None,
        Content::List(items) => items.iter().find_map(|item| search(item, key, is_wanted)),
        Content::Map(entries) => {
            // These say which objects are meant, and set nothing.
            let mut setting =
                entries.iter().filter(|(key, _)| !matches!(key.text(), Some("target" | "select")));
            setting.find_map(|(key, value)| search(value, key.text().unwrap_or_default(), is_wanted))
        }
    }
}

fn line(document: &Document, line: usize) -> Location {
    Location { line: Some(line), ..Location::file(&*document.file) }
}
