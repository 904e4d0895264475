//! The objects by which a cluster judges others: Namespaces for their labels, LimitRanges, ResourceQuotas, and
//! admission policies with their bindings and parameters.

use std::collections::BTreeSet;

use chartproof_admission::Policy;
use chartproof_gocompat::{Data, Map, json};

use super::discovery::Scope;
use super::{Answer, ObjectQuery, Session, wire};
use crate::Result;

const ADMISSION: &str = "admissionregistration.k8s.io/v1";

/// A level of Kubernetes' Pod Security Standards.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum PodSecurity {
    /// Allows anything.
    #[default]
    Privileged,
    /// Allows no known way to gain privileges.
    Baseline,
    /// Also demands hardening, such as a user that is not root.
    Restricted,
}

#[derive(Default)]
pub(crate) struct Policies {
    /// Each without its status, and without the metadata that the server keeps.
    pub objects: Vec<Data>,
    /// Whether what is not among them does not exist.
    pub is_complete: bool,
    /// Why some could not be read.
    pub denied: Option<String>,
}

/// Those that govern `namespaces`, or with `None` the whole cluster.
pub(super) fn read(session: &Session, namespaces: Option<&BTreeSet<String>>) -> Result<Policies> {
    let found = Policies { is_complete: true, ..Policies::default() };
    let mut reader = Reader { session, found, keeps_annotations: false };
    let kinds = ["ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"];
    let mut objects = reader.read(kinds.map(|kind| query(ADMISSION, kind, "", "")).into())?;
    reader.keeps_annotations = objects
        .iter()
        .map(json::write)
        .any(|policy| policy.contains("namespaceObject") && policy.contains("annotations"));
    let mut queries = Vec::new();
    for namespace in namespaces.unwrap_or(&BTreeSet::from([String::new()])) {
        queries.push(query("v1", "Namespace", "", namespace));
        queries.push(query("v1", "LimitRange", namespace, ""));
        queries.push(query("v1", "ResourceQuota", namespace, ""));
    }
    objects.extend(reader.read(queries)?);
    let parameters = reader.parameters(&objects, namespaces)?;
    Ok(Policies { objects: [objects, parameters].concat(), ..reader.found })
}

fn query(api_version: &str, kind: &str, namespace: &str, name: &str) -> ObjectQuery {
    ObjectQuery {
        api_version: api_version.into(),
        kind: kind.into(),
        namespace: namespace.into(),
        name: name.into(),
        ..ObjectQuery::default()
    }
}

struct Reader<'a> {
    session: &'a Session,
    found: Policies,
    /// Annotations may hold anything, so they reach a snapshot only if a policy may read a Namespace's.
    keeps_annotations: bool,
}

impl Reader<'_> {
    fn read(&mut self, mut queries: Vec<ObjectQuery>) -> Result<Vec<Data>> {
        let served = self.session.discovery()?;
        let is_path_safe = |text: &str| !text.contains(['/', '%']) && !matches!(text, "." | "..");
        queries.retain(|it| {
            served.serves(&it.api_version, &it.kind) && is_path_safe(&it.namespace) && is_path_safe(&it.name)
        });
        let mut objects = Vec::new();
        for (query, answer) in queries.iter().zip(self.session.read_all(queries.clone())?) {
            match answer {
                Answer::Found(list) if query.name.is_empty() => {
                    objects.extend(wire::items(&list).iter().map(|item| self.essentials(query, item)));
                }
                Answer::Found(object) => objects.push(self.essentials(query, &object)),
                Answer::NotFound => {}
                Answer::Forbidden(reason) => {
                    self.found.denied.get_or_insert(reason);
                    self.found.is_complete = false;
                }
                Answer::Unrecorded(_) => self.found.is_complete = false,
            }
        }
        Ok(objects)
    }

    fn parameters(&mut self, objects: &[Data], namespaces: Option<&BTreeSet<String>>) -> Result<Vec<Data>> {
        let served = self.session.discovery()?;
        let of_kind =
            |kind| objects.iter().filter(move |it| it.get("kind").and_then(Data::as_str) == Some(kind));
        let namespaces: Vec<&str> = match namespaces {
            Some(given) => given.iter().map(String::as_str).collect(),
            None => of_kind("Namespace").filter_map(|it| it.at(&["metadata", "name"])?.as_str()).collect(),
        };
        let mut found = Vec::new();
        for binding in of_kind("ValidatingAdmissionPolicyBinding") {
            let Some(policy) = of_kind("ValidatingAdmissionPolicy").find_map(|it| Policy::bound(it, binding))
            else {
                continue;
            };
            let Some(place) = policy.parameters() else { continue };
            // No Secret is read for this, so that none can reach a snapshot.
            if place.kind == "Secret" {
                self.found.is_complete = false;
                continue;
            }
            let is_global = served.scope(place.api_version, place.kind) == Some(Scope::Cluster);
            let homes = match place.namespace {
                _ if is_global => vec![""],
                Some(namespace) => vec![namespace],
                None => namespaces.clone(),
            };
            let name = place.name.unwrap_or_default();
            let queries = homes.into_iter().map(|home| query(place.api_version, place.kind, home, name));
            for object in self.read(queries.collect())? {
                if policy.takes(&object) && !found.contains(&object) {
                    found.push(object);
                }
            }
        }
        Ok(found)
    }

    fn essentials(&self, query: &ObjectQuery, object: &Data) -> Data {
        let mut parts = vec!["name", "namespace", "labels"];
        if self.keeps_annotations && query.kind == "Namespace" {
            parts.push("annotations");
        }
        let part = |key| Some((key, object.at(&["metadata", key])?.clone()));
        let metadata: Map = parts.into_iter().filter_map(part).collect();
        let mut kept = object.as_map().cloned().unwrap_or_default();
        kept.remove("status");
        kept.insert("apiVersion", query.api_version.as_str());
        kept.insert("kind", query.kind.as_str());
        kept.insert("metadata", metadata);
        kept.into()
    }
}
