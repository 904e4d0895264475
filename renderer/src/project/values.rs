//! The `values` list of a release: what its entries say, and how they are read.

use std::path::Path;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chartproof_gocompat::{Data, Map};
use chartproof_template::{Lookup, Query};

use super::fields::Field;
use crate::base::digest::Digest;
use crate::base::input;
use crate::cluster::Session;
use crate::values::{Written, parse_path};
use crate::{ChartRef, Error, ErrorKind, Fetcher, Helm, Limits, Location, Result, Values};

pub(super) const KINDS: [&str; 6] = ["file", "inline", "set", "literal", "configMap", "secret"];
pub(super) const OBJECT_KEYS: [&str; 5] = ["name", "namespace", "key", "to", "optional"];

/// One entry, with its place in the file.
#[derive(Clone, Debug)]
pub(super) struct ValuesEntry {
    at: Location,
    source: Source,
    /// An entry that is written in place.
    written: Option<Arc<Written>>,
}

#[derive(Clone, Debug)]
enum Source {
    File(String),
    Yaml(String),
    Map(&'static str, Map),
    /// A path, and a plain scalar as it is written, which gets the type that `--set` would give it.
    SetText(String, String),
    SetData(String, Data),
    Object(ObjectKey),
    /// What a reader of `from` has put together.
    Read(Values),
    /// A file of a chart that is yet to be fetched, and whether it may be missing.
    InChart(Box<ChartRef>, String, bool),
}

#[derive(Clone, Debug)]
struct ObjectKey {
    kind: &'static str,
    name: String,
    namespace: Option<String>,
    key: String,
    to: Option<String>,
    is_optional: bool,
}

/// What entries are read from.
pub(super) struct Sources<'a> {
    pub folder: &'a Path,
    pub namespace: &'a str,
    pub fetcher: &'a Fetcher,
    pub session: Option<&'a Session>,
    pub limits: &'a Limits,
}

pub(super) fn parse(list: Field<'_>) -> Result<Vec<ValuesEntry>> {
    let mut entries = Vec::new();
    for item in list.list()? {
        let [field] = item.record(&KINDS)?.fields[..] else {
            return Err(item
                .error("an entry of `values` has exactly one key")
                .with_hint("start each with `- `"));
        };
        let mut add = |field: Field<'_>, source| {
            let trees = matches!(source, Source::Map(..)).then(|| (field.file.into(), field.node.clone()));
            let is_in_place = field.node.line > 0 && !matches!(source, Source::File(_) | Source::Object(_));
            let written =
                is_in_place.then(|| Arc::new(Written { at: field.location(), trees: Vec::from_iter(trees) }));
            entries.push(ValuesEntry { at: field.location(), source, written });
        };
        match field.key {
            "file" => add(field, Source::File(field.string()?)),
            "inline" => add(field, Source::Map("inline", map_of(field)?)),
            "literal" => add(field, Source::Map("literal", map_of(field)?)),
            "configMap" => add(field, Source::Object(ObjectKey::parse("ConfigMap", field)?)),
            "secret" => add(field, Source::Object(ObjectKey::parse("Secret", field)?)),
            _ => {
                for assignment in field.entries()? {
                    add(assignment, set(assignment)?);
                }
            }
        }
    }
    Ok(entries)
}

fn map_of(field: Field<'_>) -> Result<Map> {
    Ok(field.entries()?.into_iter().map(|entry| (entry.key, entry.node.to_data(false))).collect())
}

fn set(assignment: Field<'_>) -> Result<Source> {
    assignment.blame(parse_path(assignment.key))?;
    let path = assignment.key.to_owned();
    Ok(match assignment.node.to_data(true) {
        Data::Bool(_) | Data::Int(_) | Data::Float(_) => {
            Source::SetText(path, assignment.node.text().unwrap_or_default().to_owned())
        }
        data => Source::SetData(path, data),
    })
}

impl ValuesEntry {
    pub fn inline(field: Field<'_>) -> Result<Self> {
        Ok(ValuesEntry { at: field.location(), source: Source::Map("inline", map_of(field)?), written: None })
    }

    pub fn file(path: String, at: Location) -> Self {
        ValuesEntry { at, source: Source::File(path), written: None }
    }

    pub fn read(values: Values, at: Location) -> Self {
        ValuesEntry { at, source: Source::Read(values), written: None }
    }

    pub fn in_chart(chart: ChartRef, file: String, is_optional: bool, at: Location) -> Self {
        ValuesEntry { at, source: Source::InChart(chart.into(), file, is_optional), written: None }
    }

    /// Whether it names a file that `folder` lacks.
    pub fn is_absent(&self, folder: &Path) -> bool {
        matches!(&self.source, Source::File(path) if !Fetcher::is_url(path) && !folder.join(path).exists())
    }

    /// Adds what the user's files say of it to `digest`. A server or a cluster is not asked.
    pub fn add_to_digest(&self, digest: Digest, folder: &Path, limits: &Limits) -> Result<Digest> {
        Ok(match &self.source {
            // One that does not exist counts by its name, as a URL does.
            Source::File(path) if !Fetcher::is_url(path) && folder.join(path).exists() => {
                digest.bytes(input::read_file(&folder.join(path), limits)?)
            }
            Source::Map(_, map) => digest.data(&map.clone().into()),
            Source::Read(values) => digest.bytes(values.digest(limits)?.hex()),
            Source::InChart(_, file, _) => digest.bytes(file),
            other => digest.bytes(format!("{other:?}")),
        })
    }

    /// The text of a values file, which errors call `name`.
    pub fn yaml(name: String, text: String) -> Self {
        ValuesEntry { source: Source::Yaml(text), ..ValuesEntry::file(String::new(), Location::file(name)) }
    }

    /// Adds this entry to `values`.
    pub fn add_to(&self, values: Values, sources: &Sources<'_>) -> Result<Values> {
        let label = |kind: &str| format!("{kind} at {}", Location { column: None, ..self.at.clone() });
        let added = match &self.source {
            Source::File(url) if Fetcher::is_url(url) => {
                sources.fetcher.read_url(url, sources.limits).map(|text| values.yaml(label("file"), text))
            }
            Source::File(path) => Ok(values.file(sources.folder.join(path))),
            Source::Yaml(text) => Ok(values.yaml(&self.at.file, &**text)),
            Source::Map(kind, map) => Ok(values.map(label(kind), map.clone())),
            Source::SetText(path, text) => Ok(values.set_path(path, text).labelled(label("set"))),
            Source::SetData(path, data) => {
                Ok(values.set_path_data(path, data.clone()).labelled(label("set")))
            }
            Source::Object(object) => object.add_to(values, sources),
            Source::Read(read) => Ok(values.then(read)),
            Source::InChart(chart, file, is_optional) => sources
                .fetcher
                .chart(chart, Helm::default(), sources.limits)
                .and_then(|chart| match chart.file(file) {
                    Some(text) => Ok(values.yaml(format!("{}/{file}", chart.name()), text)),
                    None if *is_optional => Ok(values),
                    None => Err(Error::input(format!("the chart has no values file {file}"))),
                }),
        };
        let added = added.map(|values| self.written.iter().cloned().fold(values, Values::written));
        added.map_err(|error| error.at(self.at.clone()))
    }
}

impl ObjectKey {
    fn parse(kind: &'static str, field: Field<'_>) -> Result<Self> {
        let record = field.record(&OBJECT_KEYS)?;
        if let Some(to) = record.get("to") {
            to.blame(parse_path(to.text()?))?;
        }
        Ok(ObjectKey {
            kind,
            name: record.require("name")?.string()?,
            namespace: record.string("namespace")?,
            key: record.string("key")?.unwrap_or_else(|| "values.yaml".to_owned()),
            to: record.string("to")?,
            is_optional: record.switch("optional")?,
        })
    }

    fn add_to(&self, values: Values, sources: &Sources<'_>) -> Result<Values> {
        let namespace = self.namespace.as_deref().unwrap_or(sources.namespace);
        let label = format!("key {} of {} {namespace}/{}", self.key, self.kind, self.name);
        let refuse = |why: &str| Error::new(ErrorKind::Cluster, format!("cannot read {label}: {why}"));
        let session = sources.session.ok_or_else(|| refuse("the release names no cluster"))?;
        let kind = self.kind.to_owned();
        let name = self.name.clone();
        let query = Query { api_version: "v1".to_owned(), kind, namespace: namespace.to_owned(), name };
        let object = session.lookup(&query).map_err(|why| refuse(&why))?.unwrap_or_default();
        let is_secret = self.kind == "Secret";
        let field = |table: &str| object.at(&[table, &self.key]).and_then(Data::as_str);
        let (plain, encoded) = if is_secret { ("stringData", "data") } else { ("data", "binaryData") };
        let text = match (field(plain), field(encoded)) {
            (Some(text), _) => text.as_bytes().to_vec(),
            (_, Some(text)) => BASE64_STANDARD.decode(text).map_err(|_| refuse("it is not base64"))?,
            _ if self.is_optional => return Ok(values),
            _ if object.is_null() => {
                let hint = "a mock holds no objects, and a snapshot only those written into it; or say `optional: true`";
                return Err(refuse("the cluster has no such object").with_hint(hint));
            }
            _ => return Err(refuse("the object has no such key")),
        };
        let values = match &self.to {
            Some(path) => {
                values.set_path_string(path, String::from_utf8(text).map_err(|_| refuse("it is not text"))?)
            }
            None => values.yaml(&label, text),
        };
        Ok(if is_secret { values.secret() } else { values }.labelled(label))
    }
}
