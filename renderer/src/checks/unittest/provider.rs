//! `kubernetesProvider`: the objects that `lookup` finds, as client-go's fake client serves them.

use std::collections::BTreeMap;

use chartproof_gocompat::{Data, Map};
use chartproof_template::{Lookup, Query};

use super::document::Field;
use crate::Result;

#[derive(Clone, Default)]
pub(super) struct Provider {
    /// By API version and kind, such as `apps/v1/Deployment`.
    scheme: BTreeMap<String, Resource>,
    objects: Vec<Data>,
}

#[derive(Clone)]
struct Resource {
    api_version: String,
    plural: String,
    is_namespaced: bool,
}

impl Provider {
    /// Of two entries for one kind, the suite's wins.
    pub fn read(field: Field<'_>, suite: &Provider) -> Result<Provider> {
        let field = field.map()?;
        let mut provider = suite.clone();
        for entry in field.get("scheme").entries()? {
            let entry = entry.map()?;
            let gvr = entry.get("gvr").map()?;
            let api_version = format!("{}/{}", gvr.get("group").text()?, gvr.get("version").text()?);
            provider.scheme.entry(entry.key.into()).or_insert(Resource {
                api_version: api_version.trim_start_matches('/').into(),
                plural: gvr.get("resource").text()?,
                is_namespaced: entry.get("namespaced").flag()?,
            });
        }
        for object in field.get("objects").items()? {
            let map = object.value().filter(|value| value.as_map().is_some());
            provider.objects.push(map.ok_or_else(|| object.expected("a list of maps"))?.to_data());
        }
        Ok(provider)
    }

    /// Without objects there is no client, and every `lookup` is empty.
    pub fn as_lookup(&self) -> Option<&dyn Lookup> {
        (!self.objects.is_empty()).then_some(self)
    }
}

impl Lookup for Provider {
    fn lookup(&self, query: &Query) -> Result<Option<Data>, String> {
        let kind = format!("{}/{}", query.api_version, query.kind);
        let resource = self.scheme.get(&kind);
        let namespace = if resource.is_some_and(|it| it.is_namespaced) { &query.namespace } else { "" };
        let mut served =
            self.objects.iter().filter(|object| resource.is_some_and(|it| it.serves(object))).peekable();
        if !query.name.is_empty() {
            return Ok(served.find(|object| identity(object) == (namespace, &query.name)).cloned());
        }
        let first = served.peek().ok_or_else(|| {
            format!(
                "to list {kind}, kubernetesProvider needs it in `scheme`, and one such object in `objects`"
            )
        })?;
        let mut list = Map::new();
        list.insert("apiVersion", text(first, &["apiVersion"]));
        list.insert("kind", format!("{}List", text(first, &["kind"])));
        list.insert("metadata", Map::from_iter([("continue", "".into()), ("resourceVersion", "".into())]));
        let mut items: Vec<_> =
            served.filter(|it| namespace.is_empty() || identity(it).0 == namespace).collect();
        items.sort_by_key(|object| identity(object));
        list.insert("items", items.into_iter().cloned().collect::<Vec<_>>());
        Ok(Some(list.into()))
    }
}

impl Resource {
    /// The fake client guesses an object's resource from its kind, whatever the scheme says.
    fn serves(&self, object: &Data) -> bool {
        let kind = text(object, &["kind"]).to_lowercase();
        let plural = match kind.strip_suffix('y') {
            Some(stem) => format!("{stem}ies"),
            None if kind.ends_with("endpoints") => kind,
            None if kind.ends_with('s') => kind + "es",
            None => kind + "s",
        };
        plural == self.plural && text(object, &["apiVersion"]) == self.api_version
    }
}

fn text<'a>(object: &'a Data, keys: &[&str]) -> &'a str {
    object.at(keys).and_then(Data::as_str).unwrap_or_default()
}

fn identity(object: &Data) -> (&str, &str) {
    (text(object, &["metadata", "namespace"]), text(object, &["metadata", "name"]))
}
