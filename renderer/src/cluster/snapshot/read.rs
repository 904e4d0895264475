//! Reads a snapshot, as JSON or YAML. People edit these, so every mistake is refused with its line.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use chartproof_gocompat::yaml::{self, Node};
use chartproof_gocompat::{Data, Map, json};
use chartproof_template::KubeVersion;

use super::{Contents, FORMAT, Key};
use crate::base::input;
use crate::cluster::definitions::defined_by;
use crate::cluster::discovery::{Apis, Discovery, Scope, Serving};
use crate::cluster::kubeconfig;
use crate::{Error, ErrorKind, Limits, Location, Result};

const SECTIONS: [&str; 10] = [
    "version",
    "kubeVersion",
    "apis",
    "broken",
    "releases",
    "complete",
    "absent",
    "objects",
    "crds",
    "policies",
];

/// A value, with the keys and indexes that lead to it.
struct At<'a> {
    path: Vec<String>,
    data: &'a Data,
}

struct Mistake {
    path: Vec<String>,
    cause: String,
}

type Checked<T> = Result<T, Mistake>;

impl<'a> At<'a> {
    fn wrong<T>(&self, cause: impl Into<String>) -> Checked<T> {
        Err(Mistake { path: self.path.clone(), cause: cause.into() })
    }

    fn child(&self, step: impl ToString, data: &'a Data) -> At<'a> {
        At { path: [&self.path[..], &[step.to_string()]].concat(), data }
    }

    /// A field that is missing reads as null.
    fn field(&self, key: &str) -> At<'a> {
        self.child(key, self.data.get(key).unwrap_or(&Data::Null))
    }

    fn entries(&self) -> Checked<Vec<(&'a str, At<'a>)>> {
        match self.data {
            Data::Null => Ok(Vec::new()),
            Data::Map(map) => Ok(map.iter().map(|(key, value)| (&**key, self.child(key, value))).collect()),
            _ => self.wrong("must be a map"),
        }
    }

    fn items(&self) -> Checked<Vec<At<'a>>> {
        match self.data {
            Data::Null => Ok(Vec::new()),
            Data::List(items) => {
                Ok(items.iter().enumerate().map(|(at, item)| self.child(at, item)).collect())
            }
            _ => self.wrong("must be a list"),
        }
    }

    fn only(&self, keys: &[&str]) -> Checked<()> {
        let unknown = self.entries()?.into_iter().find(|(key, _)| !keys.contains(key));
        unknown
            .map_or(Ok(()), |(_, at)| at.wrong(format!("is not a known key; there are {}", keys.join(", "))))
    }

    fn text_or_empty(&self) -> Checked<String> {
        match self.data {
            Data::Null | Data::Str(_) | Data::Int(_) => {
                Ok(kubeconfig::text(Some(self.data)).unwrap_or_default())
            }
            _ => self.wrong("must be a string"),
        }
    }

    fn text(&self) -> Checked<String> {
        let text = self.text_or_empty()?;
        if text.is_empty() { self.wrong("is missing") } else { Ok(text) }
    }
}

pub(super) fn parse(name: &str, bytes: &[u8], limits: &Limits) -> Result<(Discovery, Contents)> {
    let text = input::decode(name, bytes)?;
    let options = yaml::Options { unique_keys: true, ..input::object_options(limits) };
    // JSON allows characters and escapes that YAML 1.1 does not.
    let data = json::read_with(&text, &options).or_else(|as_json| {
        let documents = yaml::read_all(&text, &options).map_err(|as_yaml| {
            let is_json = input::is_json(&text) && as_yaml.limit.is_none();
            input::refusal(ErrorKind::Input, name, &text, if is_json { as_json } else { as_yaml })
        })?;
        let mut documents = documents.into_iter().filter(|document| !document.is_null());
        match (documents.next(), documents.next()) {
            (only, None) => Ok(only.unwrap_or(Data::Null)),
            _ => Err(Error::input("a snapshot is one YAML document, and the file has several")
                .at(Location::file(name))
                .with_hint("list objects under `objects`")),
        }
    })?;
    check(&At { path: Vec::new(), data: &data }).map_err(|Mistake { path, cause }| {
        let subject = if path.is_empty() { "the file".into() } else { format!("`{}`", path.join(".")) };
        let place = Node::read(&text, &options).map_or(Location::file(name), |root| {
            let node = nearest(&root, &path);
            Location::position(name, node.line, node.column)
        });
        Error::input(format!("{subject} {cause}")).at(place)
    })
}

fn nearest<'a>(node: &'a Node, path: &[String]) -> &'a Node {
    let Some((step, rest)) = path.split_first() else { return node };
    let child = node.get(step).or_else(|| node.as_list()?.get(step.parse::<usize>().ok()?));
    child.map_or(node, |child| nearest(child, rest))
}

fn check(root: &At<'_>) -> Checked<(Discovery, Contents)> {
    match root.data.get("version") {
        Some(Data::Int(FORMAT)) => {}
        Some(Data::Int(other)) => {
            return root
                .field("version")
                .wrong(format!("is {other}, and this chartproof reads snapshots of version {FORMAT}"));
        }
        Some(_) => return root.field("version").wrong(format!("must be the plain number {FORMAT}")),
        None => return root.wrong(format!("is not a cluster snapshot: it lacks `version: {FORMAT}`")),
    }
    root.only(&SECTIONS)?;
    let mut discovery = discovery(root)?;
    let mut contents = Contents::default();
    for (release, at) in root.field("releases").entries()? {
        let revision = if let Data::Int(revision) = at.data { u32::try_from(*revision).ok() } else { None };
        match revision.filter(|_| release.contains('/')) {
            Some(revision) => contents.releases.insert(release.into(), revision),
            None => return at.wrong("must be NAMESPACE/NAME with a revision, or with 0 for none"),
        };
    }
    for (section, keys, fields) in [
        ("complete", &mut contents.complete, &["apiVersion", "kind", "namespace"][..]),
        ("absent", &mut contents.absent, &["apiVersion", "kind", "namespace", "name"]),
    ] {
        for at in root.field(section).items()? {
            at.only(fields)?;
            keys.insert(key(&discovery, &at, &at)?);
        }
    }
    for at in root.field("objects").items()? {
        let metadata = at.field("metadata");
        let key = Key { name: metadata.field("name").text()?, ..key(&discovery, &at, &metadata)? };
        if key.namespace.is_empty() && discovery.scope(&key.api_version, &key.kind) == Some(Scope::Namespaced)
        {
            return metadata.field("namespace").wrong(format!("is missing, and a {} has one", key.kind));
        }
        let object = if (&*key.api_version, &*key.kind) == ("v1", "Secret") {
            stored_secret(&at)?
        } else {
            at.data.clone()
        };
        if contents.objects.insert(key, object).is_some() {
            return at.wrong("repeats an earlier object");
        }
    }
    for at in root.field("crds").items()? {
        let Some(kind) = defined_by(at.data) else {
            return at.wrong("must be a CustomResourceDefinition with spec.group and spec.names.kind");
        };
        if contents.crds.insert(kind, at.data.clone()).is_some() {
            return at.wrong("defines the same kind as an earlier one");
        }
    }
    for at in root.field("policies").items()? {
        let metadata = at.field("metadata");
        key(&discovery, &at, &metadata)?;
        metadata.field("name").text()?;
        contents.policies.get_or_insert_default().push(at.data.clone());
    }
    let looked_up =
        contents.objects.values().filter_map(|object| Some((defined_by(object)?, object.clone())));
    discovery.recorded_crds = looked_up.chain(contents.crds.clone()).collect();
    Ok((discovery, contents))
}

fn discovery(root: &At<'_>) -> Checked<Discovery> {
    let at = root.field("kubeVersion");
    at.only(&["gitVersion", "major", "minor"])?;
    let (major, minor) = (at.field("major").text_or_empty()?, at.field("minor").text_or_empty()?);
    let version = KubeVersion { version: at.field("gitVersion").text()?, major, minor, printed: None };

    let mut apis = Apis::new();
    for (api_version, kinds) in root.field("apis").entries()? {
        let served = apis.entry(api_version.into()).or_default();
        for (kind, at) in kinds.entries()? {
            match at.data.as_str().and_then(Serving::named) {
                Some(serving) => served.insert(kind.into(), serving.into()),
                None => return at.wrong(format!("must be one of {}", Serving::words())),
            };
        }
    }
    if apis.is_empty() {
        return root.field("apis").wrong("is missing");
    }
    let mut discovery = Discovery::new(version, apis);
    for (api_version, reason) in root.field("broken").entries()? {
        discovery.mark_broken(api_version, reason.text()?);
    }
    Ok(discovery)
}

fn key(discovery: &Discovery, typed: &At<'_>, named: &At<'_>) -> Checked<Key> {
    typed.entries()?;
    let (api_version, kind) = (typed.field("apiVersion").text()?, typed.field("kind").text()?);
    if !discovery.serves(&api_version, &kind) {
        return typed.wrong(format!("is a {api_version} {kind}, which `apis` does not list"));
    }
    let is_global = discovery.scope(&api_version, &kind) == Some(Scope::Cluster);
    let namespace = if is_global { String::new() } else { named.field("namespace").text_or_empty()? };
    Ok(Key { api_version, kind, namespace, name: named.field("name").text_or_empty()? })
}

/// A server keeps `stringData` as `data`, and that is where charts look.
fn stored_secret(at: &At<'_>) -> Checked<Data> {
    let mut secret = at.data.as_map().cloned().unwrap_or_default();
    if secret.remove("stringData").is_some() {
        let mut data = secret.get("data").and_then(Data::as_map).cloned().unwrap_or_else(Map::new);
        for (key, value) in at.field("stringData").entries()? {
            data.insert(key, STANDARD.encode(value.text_or_empty()?));
        }
        secret.insert("data", data);
    }
    Ok(secret.into())
}
