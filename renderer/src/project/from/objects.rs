//! Kubernetes objects as the readers hold them: the data, and where in the user's files it is written.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use chartproof_gocompat::yaml::{Content, Node};
use chartproof_gocompat::{Data, Map, Step, spelling};

use super::Reader;
use super::stand_ins::Caveats;
pub(super) use crate::analysis::environment::Document;
use crate::base::input;
use crate::manifest::joined;
use crate::project::tree::{self, Checkout};
use crate::render::settings::{Definition, Ending};
use crate::report::{Cause, CauseKind, Finding, FindingKind, Resource};
use crate::values::Written;
use crate::{Error, ErrorKind, Limits, Location, Result};

#[derive(Clone, Debug, Default)]
pub(super) struct Object {
    pub data: Data,
    pub at: Location,
    /// The documents that it was made from: its own, and then patches that may be for it.
    pub documents: Vec<Document>,
    /// See [`WrittenObject::overlays`](crate::analysis::environment::WrittenObject::overlays).
    pub overlays: Arc<[Document]>,
    /// See [`WrittenObject::joined_file`](crate::analysis::environment::WrittenObject::joined_file).
    pub joined_file: Option<Bytes>,
    /// For a generated ConfigMap or Secret: the file that each key holds.
    pub files: BTreeMap<String, String>,
    /// The objects that it came through.
    pub lineage: Vec<String>,
    /// The cluster that it is applied to, unless that is the tool's own.
    pub destination: String,
    /// Why it stays in the cluster when it is taken out of the repository.
    pub survival: Option<String>,
    /// Whether what applies or generates it deletes it unasked, once it no longer has it.
    pub is_pruned: bool,
    pub caveats: Caveats,
    /// What the tool itself refuses in it.
    pub faults: Vec<Finding>,
    /// How it spelled its kind, if that was wrong.
    pub misspelt: Option<String>,
}

/// Fields by a path with dots. What is absent is empty.
pub(super) trait Fields {
    fn field(&self, path: &str) -> &Data;

    fn text(&self, path: &str) -> String {
        match self.field(path) {
            Data::Bool(flag) => flag.to_string(),
            other => other.scalar_text().map(|text| text.to_string()).unwrap_or_default(),
        }
    }

    fn given(&self, path: &str) -> Option<String> {
        Some(self.text(path)).filter(|text| !text.is_empty())
    }

    fn required(&self, path: &str) -> Result<String> {
        self.given(path).ok_or_else(|| Error::input(format!("`{path}` is missing")))
    }

    fn flag(&self, path: &str) -> bool {
        self.field(path).as_bool() == Some(true)
    }

    fn has(&self, path: &str) -> bool {
        !self.field(path).is_null()
    }

    fn items(&self, path: &str) -> Result<&[Data]> {
        let list = if self.has(path) { self.field(path).as_list() } else { Some(&[][..]) };
        list.ok_or_else(|| Error::input(format!("`{path}` must be a list")))
    }

    fn texts(&self, path: &str) -> Result<Vec<String>> {
        let text = |item: &Data| {
            item.given("").ok_or_else(|| Error::input(format!("`{path}` must be a list of texts")))
        };
        self.items(path)?.iter().map(text).collect()
    }

    fn table(&self, path: &str) -> Result<Map> {
        let map = if self.has(path) { self.field(path).as_map().cloned() } else { Some(Map::new()) };
        map.ok_or_else(|| Error::input(format!("`{path}` must be a map")))
    }

    fn text_table(&self, path: &str) -> Result<BTreeMap<String, String>> {
        Ok(self.table(path)?.iter().map(|(key, value)| (key.to_string(), value.text(""))).collect())
    }
}

impl Fields for Data {
    fn field(&self, path: &str) -> &Data {
        path.split_terminator('.').try_fold(self, Data::get).unwrap_or(&Data::Null)
    }
}

impl Fields for Object {
    fn field(&self, path: &str) -> &Data {
        self.data.field(path)
    }
}

/// The objects that define releases, by group and kind.
const DEFINING: [(&str, &str); 4] = [
    (super::flux::HELM_GROUP, "HelmRelease"),
    (super::flux::KUSTOMIZE_GROUP, "Kustomization"),
    (super::argocd::GROUP, "Application"),
    (super::argocd::GROUP, "ApplicationSet"),
];

impl Object {
    /// A slip in its kind must not make a release look deleted. So it gets the kind that was meant, and
    /// [`check`](Self::check) fails.
    pub fn corrected(mut self) -> Self {
        let api_version = self.text("apiVersion");
        let kind = self.text("kind");
        let is_near = |text: &str, meant: &str| spelling::slips(text, meant) <= 2;
        let is_meant = |(group, meant): &&(&str, &str)| {
            is_near(api_version.split('/').next().unwrap_or_default(), group)
                && (is_near(&kind, meant) || !kind.is_ascii())
        };
        if !DEFINING.iter().any(|(group, kind)| self.is(group, kind))
            && let Some(((group, meant), map)) = DEFINING.iter().find(is_meant).zip(self.data.as_map_mut())
        {
            map.insert("apiVersion", format!("{group}/"));
            map.insert("kind", *meant);
            self.misspelt = Some(format!("its kind is {kind} of {api_version}, and not {meant} of {group}"));
        }
        self
    }

    pub fn check(&self) -> Result<()> {
        self.misspelt.as_ref().map_or(Ok(()), |why| Err(Error::input(why)))
    }

    pub fn is(&self, group: &str, kind: &str) -> bool {
        let api_version = self.field("apiVersion").as_str().unwrap_or_default();
        self.field("kind").as_str() == Some(kind) && crate::base::names::group_of(api_version) == group
    }

    pub fn is_crd(&self) -> bool {
        self.is("apiextensions.k8s.io", crate::project::crds::KIND)
    }

    pub fn name(&self) -> String {
        self.text("metadata.name")
    }

    pub fn namespace(&self) -> String {
        self.text("metadata.namespace")
    }

    /// `KIND/NAMESPACE/NAME`.
    pub fn id(&self) -> String {
        format!("{}/{}/{}", self.text("kind"), self.namespace(), self.name())
    }

    /// A label or an annotation.
    pub fn mark(&self, key: &str) -> Option<&str> {
        ["labels", "annotations"]
            .into_iter()
            .find_map(|table| self.data.at(&["metadata", table, key])?.as_str())
    }

    /// The lineage of what comes out of it.
    pub fn lineage_below(&self, reader: &Reader<'_>) -> Vec<String> {
        let above = if self.lineage.is_empty() { &reader.template.origin.lineage } else { &self.lineage };
        above.iter().cloned().chain([self.id()]).collect()
    }

    /// A HelmRelease or an Application, as the life cycle of its objects depends on it.
    pub fn definition(&self, leaves_objects: bool) -> Definition {
        Definition {
            // An Application that names no namespace is in Argo CD's.
            name: if self.is(super::argocd::GROUP, "Application") {
                format!("Application/{}", self.name())
            } else {
                self.id()
            },
            owner: self.lineage.last().filter(|_| self.lineage.len() > 1).cloned().unwrap_or_default(),
            is_pruned: self.is_pruned,
            ending: if leaves_objects { Ending::Orphaned } else { Ending::Deleted },
        }
    }

    /// A finding about it, whose cause is `fact`, written at `location`.
    pub fn finding(&self, kind: FindingKind, message: String, fact: String, location: Location) -> Finding {
        let resource = Resource {
            api_version: self.text("apiVersion"),
            kind: self.text("kind"),
            namespace: self.given("metadata.namespace"),
            name: self.name(),
        };
        let cause = Cause {
            kind: CauseKind::Field,
            fact,
            location,
            seen: Vec::new(),
            via: Vec::new(),
            confirmed: false,
        };
        Finding { resource: Some(resource), causes: vec![cause], ..Finding::new(kind, "", message) }
    }

    /// The line of the last of its documents that holds `text`, or else its own.
    pub fn line_with(&self, text: &str) -> Location {
        fn find<'a>(node: &'a Node, text: &str) -> Option<&'a Node> {
            match &node.content {
                Content::Scalar { .. } => node.text()?.contains(text).then_some(node),
                Content::List(items) => items.iter().find_map(|item| find(item, text)),
                Content::Map(entries) => entries.iter().find_map(|(_, value)| find(value, text)),
            }
        }
        let found = self.documents.iter().rev().find_map(|it| Some(line_of(&it.file, find(&it.node, text)?)));
        found.unwrap_or_else(|| self.at.clone())
    }

    /// Where the values at `path` are written, as a map or as the text of one.
    pub fn written(&self, path: &[Step], limits: &Limits) -> Arc<Written> {
        let found = self.documents.iter().filter_map(|Document { file, node }| {
            let child = |node, step: &Step| match step {
                Step::Key(key) => Node::get(node, key),
                Step::Index(index) => Node::as_list(node)?.get(*index),
                Step::Item { .. } => None,
            };
            Some((file, path.iter().try_fold(&**node, child)?))
        });
        let at = found.clone().next_back().map(|(file, node)| line_of(file, node));
        let trees =
            found.map(|(file, node)| (file.clone(), embedded(node, limits).unwrap_or_else(|| node.clone())));
        Arc::new(Written { at: at.unwrap_or_else(|| self.at.clone()), trees: trees.collect() })
    }
}

pub(super) fn steps(path: &str) -> Vec<Step> {
    path.split('.').map(|key| key.parse().map_or_else(|_| Step::Key(key.into()), Step::Index)).collect()
}

pub(super) fn line_of(file: &str, node: &Node) -> Location {
    Location { line: Some(node.line), ..Location::file(file) }
}

/// The YAML in a block of text, with the lines that it has in the file around it.
pub(super) fn embedded(node: &Node, limits: &Limits) -> Option<Node> {
    fn shift(node: &mut Node, by: usize) {
        node.line += by;
        match &mut node.content {
            Content::Scalar { .. } => {}
            Content::List(items) => items.iter_mut().for_each(|item| shift(item, by)),
            Content::Map(entries) => {
                entries.iter_mut().flat_map(|(key, value)| [key, value]).for_each(|it| shift(it, by))
            }
        }
    }
    let text = node.text().filter(|text| text.contains('\n'))?;
    let mut inner = Node::read(text.as_bytes(), &limits.yaml()).ok()?;
    shift(&mut inner, node.line);
    Some(inner)
}

/// Whether a label selector takes an object with these labels.
pub(super) fn selects(selector: &Data, labels: &Map) -> bool {
    let label = |key: &str| labels.get(key).map(|value| value.text(""));
    let holds = |rule: &Data| {
        let value = label(&rule.text("key"));
        let is_among =
            value.as_ref().is_some_and(|value| rule.texts("values").unwrap_or_default().contains(value));
        match &*rule.text("operator") {
            "In" => is_among,
            "NotIn" => !is_among,
            "Exists" => value.is_some(),
            _ => value.is_none(),
        }
    };
    selector
        .text_table("matchLabels")
        .unwrap_or_default()
        .into_iter()
        .all(|(key, wanted)| label(&key) == Some(wanted))
        && selector.items("matchExpressions").unwrap_or_default().iter().all(holds)
}

/// As in RFC 7386: maps merge, a null removes, and anything else replaces.
pub(super) fn merge_patch(data: &Data, patch: &Data) -> Data {
    let Some(patch) = patch.as_map() else { return patch.clone() };
    let mut merged = data.as_map().cloned().unwrap_or_default();
    for (key, value) in patch.iter() {
        let old = merged.remove(key).unwrap_or_default();
        if !value.is_null() {
            merged.insert(key.clone(), merge_patch(&old, value));
        }
    }
    merged.into()
}

/// Values as they come out of JSON in Go: every number is a float.
pub(super) fn floats(data: &Data) -> Data {
    match data {
        Data::Int(number) => Data::Float(*number as f64),
        Data::List(items) => items.iter().map(floats).collect::<Vec<_>>().into(),
        Data::Map(map) => map.iter().map(|(key, value)| (key.clone(), floats(value))).collect::<Map>().into(),
        other => other.clone(),
    }
}

/// Each document of a file that reports call `name`, with a `List` taken apart.
pub(super) fn parse(name: &str, bytes: &[u8], limits: &Limits) -> Result<Vec<Object>> {
    let text = input::decode(name, bytes)?;
    let file = Arc::<str>::from(name);
    let nodes = Node::read_all(&text, &input::object_options(limits));
    let mut objects = Vec::new();
    for node in nodes.map_err(|fault| input::refusal(ErrorKind::Input, name, &text, fault))? {
        let is_list = node.get("kind").and_then(Node::text).is_some_and(|kind| kind.ends_with("List"));
        let items = node.get("items").and_then(Node::as_list).filter(|_| is_list).map(<[Node]>::to_vec);
        for node in items.unwrap_or_else(|| vec![node]).into_iter().filter(|node| !node.is_null()) {
            let mut object =
                Object { data: node.to_data(true), at: line_of(name, &node), ..Object::default() };
            if !object.is_crd() {
                object.documents.push(Document { file: file.clone(), node: Arc::new(node) });
            }
            objects.push(object.corrected());
        }
    }
    if let Some(first) = objects.first_mut()
        && !joined::swallowed(&text, &input::object_options(limits)).is_empty()
    {
        first.joined_file = Some(text.into_owned().into());
    }
    Ok(objects)
}

pub(super) fn read_file(path: &Path, checkout: &Checkout, limits: &Limits) -> Result<Vec<Object>> {
    parse(&checkout.show(path), &input::read_file(path, limits)?, limits)
}

pub(super) fn has_ending(path: &Path, endings: &[&str]) -> bool {
    path.extension().is_some_and(|ending| endings.iter().any(|it| ending == *it)) && path.is_file()
}

/// The objects of a file, or of all files below a folder.
pub(super) fn read_below(path: &Path, checkout: &Checkout, limits: &Limits) -> Result<Vec<Object>> {
    if !path.is_dir() {
        return read_file(path, checkout, limits);
    }
    let files = tree::walk(path).filter(|file| has_ending(file, &["yaml", "yml", "json"]));
    Ok(files.map(|file| read_file(&file, checkout, limits)).collect::<Result<Vec<_>>>()?.concat())
}
