//! The cluster as `lookup` finds it after a deploy.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chartproof_gocompat::{Data, Map};
use chartproof_template::{Lookup, Query};

use crate::analysis::{Inventory, RenderedObject};
use crate::base::names::group_of;
use crate::manifest::Role;
use crate::render::Plan;
use crate::server::{Key, is_secret};

/// The cluster after a first deploy.
pub(crate) struct Deployed {
    objects: Arc<Inventory>,
    /// The release's name and namespace.
    owner: [String; 2],
    cluster: Arc<dyn Lookup + Send>,
}

impl Lookup for Deployed {
    fn lookup(&self, query: &Query) -> Result<Option<Data>, String> {
        let group = group_of(&query.api_version);
        if !query.name.is_empty() {
            let key = |namespace| Key {
                group: group.into(),
                kind: query.kind.as_str().into(),
                namespace,
                name: query.name.as_str().into(),
                repeat: 0,
            };
            let entry = self
                .objects
                .get(&key(Some(query.namespace.as_str().into())))
                .or_else(|| self.objects.get(&key(None)));
            return match entry.filter(|entry| entry.is_left_behind()) {
                Some(entry) => Ok(Some(self.stored(entry))),
                None => self.cluster.lookup(query),
            };
        }
        let is_listed = |entry: &&RenderedObject| {
            let Key { namespace, kind, .. } = &entry.key;
            (&*entry.key.group, &**kind) == (group, &*query.kind)
                && (query.namespace.is_empty() || namespace.as_deref().is_none_or(|it| it == query.namespace))
                && entry.is_left_behind()
        };
        let mut items: Vec<Data> =
            self.objects.entries.iter().filter(is_listed).map(|entry| self.stored(entry)).collect();
        let others = self.cluster.lookup(query)?;
        if items.is_empty() {
            return Ok(others);
        }
        let identity = |item: &Data| {
            ["namespace", "name"].map(|key| item.at(&["metadata", key]).and_then(Data::scalar_text))
        };
        let own: foldhash::HashSet<_> = items.iter().map(identity).collect();
        let others = others.as_ref().and_then(|list| list.get("items")?.as_list()).unwrap_or_default();
        items.extend(others.iter().filter(|item| !own.contains(&identity(item))).cloned());
        items.sort_by_cached_key(identity);
        let kind = format!("{}List", query.kind);
        let list = [
            ("apiVersion", query.api_version.as_str().into()),
            ("kind", kind.into()),
            ("items", items.into()),
        ];
        Ok(Some(Data::Map(list.into_iter().collect())))
    }
}

impl Deployed {
    /// Lets `lookup` under `plan` find `objects`, where it finds anything.
    pub fn show(objects: &Arc<Inventory>, plan: &mut Plan) {
        if let Some(cluster) = plan.world.lookup.take() {
            let release = &plan.inputs.release;
            let owner = [release.name.clone(), release.namespace_or_default().into()];
            plan.world.lookup = Some(Arc::new(Deployed { objects: objects.clone(), owner, cluster }));
        }
    }

    /// The object as a `lookup` finds it.
    fn stored(&self, entry: &RenderedObject) -> Data {
        let table = |data: &Map, key: &str| data.get(key).and_then(Data::as_map).cloned().unwrap_or_default();
        let mut object = entry.data.as_map().cloned().unwrap_or_default();
        let mut metadata = table(&object, "metadata");
        if let Some(namespace) = &entry.key.namespace {
            metadata.insert("namespace", &**namespace);
        }
        if entry.role == Role::Object {
            let mut labels = table(&metadata, "labels");
            let mut annotations = table(&metadata, "annotations");
            labels.insert("app.kubernetes.io/managed-by", "Helm");
            annotations.insert("meta.helm.sh/release-name", self.owner[0].as_str());
            annotations.insert("meta.helm.sh/release-namespace", self.owner[1].as_str());
            metadata.insert("labels", labels);
            metadata.insert("annotations", annotations);
        }
        object.insert("metadata", metadata);
        if is_secret(&entry.data) && object.contains_key("stringData") {
            let mut data = table(&object, "data");
            for (key, value) in table(&object, "stringData").iter() {
                data.insert(key.clone(), BASE64_STANDARD.encode(&*value.scalar_text().unwrap_or_default()));
            }
            object.remove("stringData");
            object.insert("data", data);
        }
        object.into()
    }
}
