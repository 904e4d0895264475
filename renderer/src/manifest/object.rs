//! Kubernetes objects, parsed from documents.

use chartproof_gocompat::{Data, Text, json, yaml};

use super::Document;
use super::document::not_yaml;
use super::document::unreadable;
use crate::{Limits, Location, Result};

/// A Kubernetes object.
#[derive(Clone, Debug, PartialEq)]
pub struct Object {
    pub(crate) source: Text,
    pub(crate) data: Data,
}

impl Object {
    /// The template or file that it came from.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// `apiVersion`, or the empty string.
    pub fn api_version(&self) -> &str {
        self.text(&["apiVersion"])
    }

    /// `kind`, or the empty string.
    pub fn kind(&self) -> &str {
        self.text(&["kind"])
    }

    /// `metadata.name`, or the empty string.
    pub fn name(&self) -> &str {
        self.text(&["metadata", "name"])
    }

    /// `metadata.namespace`, if it has one.
    pub fn namespace(&self) -> Option<&str> {
        Some(self.text(&["metadata", "namespace"])).filter(|namespace| !namespace.is_empty())
    }

    /// The whole object as JSON on one line, with its keys sorted.
    pub fn to_json(&self) -> String {
        json::write_with(&self.data, json::Style { escape_html: false, indent: false })
    }

    fn text(&self, keys: &[&str]) -> &str {
        self.data.at(keys).and_then(Data::as_str).unwrap_or_default()
    }

    pub(crate) fn set_namespace(&mut self, namespace: &str) {
        let Some(object) = self.data.as_map_mut() else { return };
        let mut metadata = object.get("metadata").and_then(Data::as_map).cloned().unwrap_or_default();
        metadata.insert("namespace", namespace);
        object.insert("metadata", metadata);
    }

    /// The items of a `List` at any depth, or else the object itself.
    pub(crate) fn flatten(self) -> Vec<Object> {
        let (mut flat, mut pending) = (Vec::new(), vec![self]);
        while let Some(object) = pending.pop() {
            match object.data.get("items").filter(|_| object.kind().ends_with("List")) {
                Some(Data::List(items)) => pending.extend(
                    items
                        .iter()
                        .rev()
                        .map(|data| Object { source: object.source.clone(), data: data.clone() }),
                ),
                Some(Data::Null) => {}
                _ => flat.push(object),
            }
        }
        flat
    }
}

impl Document {
    /// The document's objects, with lists left whole. Comments alone make none.
    pub(crate) fn objects(&self, limits: &Limits) -> Result<Vec<Object>> {
        if let Some(objects) = &self.rewritten {
            return Ok(objects
                .iter()
                .map(|data| Object { source: self.source.clone(), data: data.clone() })
                .collect());
        }
        self.objects_in(&self.terminated(), limits)
    }

    /// The objects of `text`, as if this document's template had printed it.
    pub(crate) fn objects_in(&self, text: &[u8], limits: &Limits) -> Result<Vec<Object>> {
        let options = yaml::Options { integers: true, ..limits.yaml() };
        let parsed = yaml::read_all(text, &options).map_err(|error| match self.is_crd_file() {
            true => {
                not_yaml(&self.source, &error).at(Location::position(&*self.source, error.line, error.column))
            }
            false => unreadable(&self.source, text, &error),
        })?;
        let objects = parsed.into_iter().filter(|data| !data.is_null());
        Ok(objects.map(|data| Object { source: self.source.clone(), data }).collect())
    }
}

/// The options that the object's annotation gives Argo CD, with commas between them.
pub(crate) fn sync_options(object: &Data) -> Option<&str> {
    object.at(&["metadata", "annotations", "argocd.argoproj.io/sync-options"])?.as_str()
}

/// Whether they hold this one, such as `Prune=false`.
pub(crate) fn has_sync_option(object: &Data, option: &str) -> bool {
    sync_options(object).is_some_and(|it| it.split(',').any(|it| it.trim() == option))
}
