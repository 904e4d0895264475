//! What the API server and the deploy tools add to a whole object by themselves. The admission crate's `Typing` knows
//! what the server does to each field.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chartproof_admission::{Quantity, Typing};
use chartproof_gocompat::{Data, Map, Step};

use super::is_secret;

/// The labels and annotations by which tools know their own objects, and the server its revisions.
const BOOKKEEPING: &[&str] = &[
    "app.kubernetes.io/managed-by",
    "meta.helm.sh/",
    "helm.toolkit.fluxcd.io/",
    "argocd.argoproj.io/instance",
    "argocd.argoproj.io/tracking-id",
    "argocd.argoproj.io/installation-id",
    "pulumi.com/autonamed",
    "deployment.kubernetes.io/revision",
    "deprecated.daemonset.template.generation",
    "kubernetes.io/metadata.name",
    LAST_APPLIED,
];

pub(crate) const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

fn has(words: &str, word: &str) -> bool {
    words.split(' ').any(|it| it == word)
}

/// The key `up` steps before the end of `path`. An item of a list has none.
pub(crate) fn key_at(path: &[Step], up: usize) -> &str {
    if let Some(Step::Key(key)) = path.iter().rev().nth(up) { key } else { "" }
}

/// Whether `path` is made of just these keys.
pub(crate) fn is_path(path: &[Step], keys: &[&str]) -> bool {
    path.len() == keys.len() && keys.iter().rev().enumerate().all(|(up, key)| key_at(path, up) == *key)
}

/// Whether this is an entry of a map of the user's own strings, which has no defaults and keeps `""`.
pub(crate) fn is_table_entry(path: &[Step], value: &Data) -> bool {
    let table = key_at(path, 1);
    value.as_str().is_some()
        && (has("labels annotations matchLabels nodeSelector selector", table)
            || (path.len() == 2 && has("data binaryData", table)))
}

pub(crate) fn is_zero(value: &Data) -> bool {
    match value {
        Data::Str(text) => text.is_empty(),
        Data::List(items) => items.is_empty(),
        Data::Map(map) => map.is_empty(),
        other => matches!(other, Data::Null | Data::Bool(false) | Data::Int(0)),
    }
}

/// Whether a tool or the server keeps its own books in this field, which the chart does not have.
pub(crate) fn is_bookkeeping(path: &[Step]) -> bool {
    let is_in = |field| path.len() > 1 && is_path(&path[..2], &["metadata", field]);
    let key = key_at(path, 0);
    let is_known = |known: &&str| if known.ends_with('/') { key.starts_with(known) } else { key == *known };
    is_in("finalizers")
        || is_path(path, &["spec", "finalizers"])
        || ((is_in("labels") || is_in("annotations")) && BOOKKEEPING.iter().any(is_known))
}

/// Whether `live` is how the server writes `desired`.
pub(crate) fn is_respelled(typing: Typing, path: &[Step], desired: &Data, live: &Data) -> bool {
    match (desired, live) {
        (Data::Int(whole), Data::Float(float)) | (Data::Float(float), Data::Int(whole)) => {
            *whole as f64 == *float
        }
        // An operator that writes its resource back rewrites these as the server would.
        _ if has("limits requests", key_at(path, 1)) => Quantity::is_same_resource(desired, live),
        _ => typing.is_same(path, desired, live),
    }
}

/// What of `object` a deploy decides, in the form in which it is stored.
pub(crate) fn comparable(object: &Data) -> Data {
    let Some(mut fields) = object.as_map().cloned() else { return object.clone() };
    for key in ["apiVersion", "kind", "status"] {
        fields.remove(key);
    }
    if let Some(metadata) = fields.get("metadata").and_then(Data::as_map) {
        let kept =
            metadata.iter().filter(|(key, _)| has("labels annotations finalizers ownerReferences", key));
        // Helm merges its own labels and annotations into these, so a null there deletes nothing.
        let kept = kept.filter(|(_, value)| !value.is_null());
        let kept: Map = kept.map(|(key, value)| (key.clone(), value.clone())).collect();
        fields.insert("metadata", kept);
    }
    if fields.get("aggregationRule").is_some_and(|rule| !rule.is_null()) {
        fields.remove("rules");
    }
    if is_secret(object) && object.get("apiVersion").and_then(Data::as_str) == Some("v1") {
        let entries = |field| object.get(field).and_then(Data::as_map).into_iter().flat_map(Map::iter);
        let unwrapped =
            |value: &Data| value.as_str().map_or(value.clone(), |it| it.replace(['\r', '\n'], "").into());
        let encoded =
            |value: &Data| Data::from(BASE64_STANDARD.encode(&*value.scalar_text().unwrap_or_default()));
        let data = entries("data").map(|(key, value)| (key.clone(), unwrapped(value)));
        let data: Map =
            data.chain(entries("stringData").map(|(key, it)| (key.clone(), encoded(it)))).collect();
        fields.remove("stringData");
        fields.insert("data", data);
    }
    fields.into()
}
