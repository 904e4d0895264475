//! The CustomResourceDefinitions behind a cluster's kinds, with their schemas.

use std::collections::BTreeMap;

use chartproof_gocompat::Data;

use super::discovery::{Discovery, is_kubernetes_group};
use super::{Answer, Backend, ObjectQuery};
use crate::base::names::group_of;
use crate::{Limits, Result};

const KIND: &str = "CustomResourceDefinition";
const API_VERSIONS: [&str; 2] = ["apiextensions.k8s.io/v1", "apiextensions.k8s.io/v1beta1"];

/// A group, and a kind in it.
pub(super) type GroupKind = (String, String);

/// What a document defines, if it is a CustomResourceDefinition.
pub(super) fn defined_by(crd: &Data) -> Option<GroupKind> {
    let text = |keys: &[&str]| crd.at(keys)?.as_str().map(str::to_owned);
    text(&["kind"]).filter(|kind| kind == KIND)?;
    text(&["spec", "group"]).zip(text(&["spec", "names", "kind"]))
}

/// The definition of each kind. An add-on's outranks the cluster's, since the user gave it to be used.
pub(super) fn find(
    kinds: Vec<&GroupKind>,
    discovery: &Discovery,
    backend: &dyn Backend,
    limits: &Limits,
) -> Result<BTreeMap<GroupKind, Answer>> {
    let added: BTreeMap<_, _> =
        discovery.added_crds.values().filter_map(|crd| Some((defined_by(crd)?, crd))).collect();
    let (mut answers, mut asked, mut queries) = (BTreeMap::new(), Vec::new(), Vec::new());
    for kind in kinds {
        let known = added.get(kind).copied().or_else(|| discovery.recorded_crds.get(kind));
        answers.insert(kind.clone(), known.cloned().map_or(Answer::NotFound, Answer::Found));
        if let Some(query) = query_for(kind, discovery).filter(|_| known.is_none()) {
            asked.push(kind.clone());
            queries.push(query);
        }
    }
    if !queries.is_empty() {
        answers.extend(asked.into_iter().zip(backend.read(&queries, limits)?));
    }
    Ok(answers)
}

/// A definition is always named by its plural and its group, so no list is needed to find it.
fn query_for((group, kind): &GroupKind, discovery: &Discovery) -> Option<ObjectQuery> {
    let mut versions = discovery.apis.keys().filter(|api_version| group_of(api_version) == group);
    let plural = versions.find_map(|api_version| {
        discovery.resource(api_version, kind).filter(|_| !is_kubernetes_group(api_version))?.plural.as_ref()
    })?;
    API_VERSIONS.into_iter().find_map(|api_version| {
        Some(ObjectQuery {
            api_version: api_version.into(),
            kind: KIND.into(),
            resource: discovery.resource(api_version, KIND)?.plural.as_deref()?.into(),
            name: format!("{plural}.{group}"),
            ..ObjectQuery::default()
        })
    })
}

#[cfg(test)]
mod tests {
    use std::sync::{Arc, Mutex};

    use serde_json::json;

    use super::*;
    use crate::{Cluster, ClusterSource, Recorder};

    fn crd(most: u8) -> String {
        let size = json!({"description": "How big.", "maximum": most});
        let schema = json!({"description": "A widget.", "default": {"description": "none"},
            "properties": {"description": {"type": "string"}, "sizes": {"items": {"allOf": [size]}}}});
        let version = json!({"name": "v1", "served": true, "schema": {"openAPIV3Schema": schema}});
        let spec = json!({"group": "example.com", "names": {"kind": "Widget"}, "versions": [version]});
        json!({"apiVersion": API_VERSIONS[0], "kind": KIND, "metadata": {"name": "widgets.example.com"}, "spec": spec})
            .to_string()
    }

    struct Host(Arc<Mutex<Vec<String>>>);

    impl ClusterSource for Host {
        fn version(&self) -> Result<String> {
            Ok(r#"{"gitVersion": "v1.34.0"}"#.into())
        }

        fn resources(&self) -> Result<Vec<String>> {
            let list =
                |(api, name, kind)| json!({"groupVersion": api, "resources": [{"name": name, "kind": kind}]});
            let kinds = [
                (API_VERSIONS[0], "customresourcedefinitions", KIND),
                ("apps/v1", "deployments", "Deployment"),
                ("example.com/v1", "widgets", "Widget"),
            ];
            Ok(kinds.map(|kind| list(kind).to_string()).into())
        }

        fn lookup(&self, query: &ObjectQuery) -> Result<Option<String>> {
            self.0.lock().unwrap().push(query.path());
            Ok(Some(crd(1)))
        }
    }

    fn schemas(session: &crate::cluster::Session) -> String {
        let kinds = [("apps", "Deployment"), ("example.com", "Widget"), ("example.com", "Absent")];
        let found =
            session.definitions(&kinds.map(|(group, kind)| (group.into(), kind.into())).into()).unwrap();
        assert_eq!(found.len(), 1);
        let version = &found[0].at(&["spec", "versions"]).unwrap().as_list().unwrap()[0];
        chartproof_gocompat::json::write(version.at(&["schema", "openAPIV3Schema"]).unwrap())
    }

    #[test]
    fn a_served_custom_kind_is_read_once_and_an_add_on_outranks_it() {
        let (reads, limits) = (Arc::default(), &Limits::default());
        let cluster = Cluster::custom(Host(Arc::clone(&reads)));
        let session = cluster.session(limits);
        assert!([(); 2].iter().all(|()| schemas(&session).contains(r#""maximum":1"#)));
        let with = |most| cluster.clone().with_crd_documents("crd", crd(most).as_bytes(), limits).unwrap();
        assert!(schemas(&with(2).session(limits)).contains(r#""maximum":2"#));
        let path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.example.com";
        assert_eq!(*reads.lock().unwrap(), [path]);
        assert_ne!(with(2).discovery(limits).unwrap().digest(), with(3).discovery(limits).unwrap().digest());
    }

    #[test]
    fn a_snapshot_keeps_schemas_without_their_descriptions_also_through_an_update() {
        let (folder, limits) = (tempfile::tempdir().unwrap(), &Limits::default());
        let (file, cluster) = (folder.path().join("prod.yaml"), Cluster::custom(Host(Arc::default())));
        let recorder = Recorder::new(&cluster);
        assert_eq!(recorder.record_crds([("example.com/v1", "Widget")], limits).unwrap(), None);
        recorder.write(&file, limits).unwrap();
        Recorder::new(&cluster).updating(&file, limits).unwrap().write(&file, limits).unwrap();
        assert_eq!(
            schemas(&Cluster::snapshot(&file, limits).unwrap().session(limits)),
            r#"{"default":{"description":"none"},"properties":{"description":{"type":"string"},"sizes":{"items":{"allOf":[{"maximum":1}]}}}}"#
        );
    }
}
