//! What tells one object from another.

use chartproof_gocompat::{Data, Text};

use crate::base::names::group_of;
use crate::cluster::Scope;

/// Tells objects apart. The version of the API is no part of it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Key {
    pub group: Text,
    pub kind: Text,
    pub namespace: Option<Text>,
    pub name: Text,
    /// How many earlier objects have the same identity. Hooks may share one with each other, and
    /// with a plain object.
    pub repeat: usize,
}

impl Key {
    /// `scope` is that of the object's kind, where it is known.
    pub fn of(data: &Data, scope: Option<Scope>, default_namespace: &Text) -> Key {
        let text = |keys: &[&str]| text_at(data, keys).unwrap_or_default();
        let (kind, namespace) = (text(&["kind"]), text_at(data, &["metadata", "namespace"]));
        let namespace = match scope {
            Some(Scope::Cluster) => None,
            // Add-ons name their kinds without namespaces in this way. A plain `Cluster` is a database's.
            None if namespace.is_none() && kind.starts_with("Cluster") && &*kind != "Cluster" => None,
            _ => Some(namespace.unwrap_or_else(|| default_namespace.clone())),
        };
        let name =
            text_at(data, &["metadata", "name"]).unwrap_or_else(|| text(&["metadata", "generateName"]));
        Key { group: group_of(&text(&["apiVersion"])).into(), kind, namespace, name, repeat: 0 }
    }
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

/// A string or a number, unless it is empty. YAML reads the name `123` as a number.
fn text_at(data: &Data, keys: &[&str]) -> Option<Text> {
    data.at(keys)?.scalar_text().filter(|text| !text.is_empty())
}
