//! One run's view of a cluster's objects: Helm's rules for `lookup`, and a memory of the answers.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use chartproof_gocompat::Data;
use chartproof_template::{Lookup, Query};

use super::definitions::{self, GroupKind};
use super::discovery::{Discovery, Scope};
use super::{Answer, Cluster, ObjectQuery, Policies, policies, releases, wire};
use crate::base::gate::{Gates, lock};
use crate::base::shared::Shared;
use crate::{Error, ErrorKind, Limits, Result};

/// Every render of one run sees the same cluster, and each distinct read is made once.
pub(crate) struct Session {
    cluster: Cluster,
    limits: Limits,
    discovery: Shared<Arc<Discovery>>,
    answers: Mutex<BTreeMap<ObjectQuery, Arc<Shared<Answer>>>>,
    /// Apart from `answers`, which tell what templates looked up.
    definitions: Mutex<BTreeMap<GroupKind, Answer>>,
    reading_definitions: Gates<()>,
    policies: Mutex<BTreeMap<Namespaces, Arc<Shared<Arc<Policies>>>>>,
}

/// `None` is all of them.
type Namespaces = Option<BTreeSet<String>>;

/// A session as a first install sees it, after it has applied the chart's own `crds/`.
pub(crate) struct Installed {
    session: Arc<Session>,
    discovery: Arc<Discovery>,
}

/// What discovery alone says about a read.
enum Route {
    Ask(ObjectQuery),
    Known(Answer),
}

impl Session {
    pub(super) fn new(cluster: Cluster, limits: Limits) -> Self {
        Session {
            cluster,
            limits,
            discovery: Shared::default(),
            answers: Mutex::default(),
            definitions: Mutex::default(),
            reading_definitions: Gates::default(),
            policies: Mutex::default(),
        }
    }

    /// The cluster's discovery, which stays the same for the whole session.
    pub fn discovery(&self) -> Result<Arc<Discovery>> {
        self.discovery.get(Duration::MAX, &self.limits, || self.cluster.current_discovery(&self.limits))
    }

    /// Answers `lookup` as this session does, but by a discovery that has further CRDs. Their kinds
    /// are then empty, where otherwise they are an error.
    pub fn with_discovery(self: &Arc<Self>, discovery: Arc<Discovery>) -> Installed {
        Installed { session: self.clone(), discovery }
    }

    /// The latest revision of a release that Helm has stored, which makes the next deploy an upgrade.
    pub fn stored_revision(&self, namespace: &str, name: &str) -> Result<Option<u32>> {
        Ok(match self.stored_releases(namespace, name, true)? {
            Answer::Found(list) => releases::latest_revision(&list, name),
            _ => None,
        })
    }

    pub fn is_mock(&self) -> bool {
        self.cluster.is_mock()
    }

    /// The kind of the objects that Helm stores its releases in.
    pub fn release_kind(&self) -> Result<&'static str> {
        self.cluster.origin.backend.release_kind()
    }

    /// The list of the objects in which Helm stores the revisions of a release.
    pub fn stored_releases(&self, namespace: &str, name: &str, metadata_only: bool) -> Result<Answer> {
        if self.cluster.is_mock() {
            return Ok(Answer::NotFound);
        }
        let query = ObjectQuery {
            api_version: "v1".into(),
            kind: self.release_kind()?.into(),
            namespace: namespace.into(),
            label_selector: releases::selector(name),
            metadata_only,
            ..ObjectQuery::default()
        };
        match self.answer(&*self.discovery()?, query)? {
            Answer::Forbidden(reason) => {
                Err(failure(format!("cannot tell whether {name} is installed: {reason}")))
            }
            Answer::Unrecorded(Some(list)) => Ok(Answer::Found(list)),
            answer => Ok(answer),
        }
    }

    /// Reads many objects or lists, several at a time and past the session's memory. `resource` is
    /// filled in here. A kind that is not served is not found.
    pub fn read_all(&self, queries: Vec<ObjectQuery>) -> Result<Vec<Answer>> {
        let discovery = self.discovery()?;
        let (mut asked, mut known) = (Vec::new(), Vec::new());
        for query in queries {
            let is_gone = !discovery.has(&query.api_version) && !discovery.lacks_kinds_of(&query.api_version);
            known.push(
                match if is_gone { Route::Known(Answer::NotFound) } else { self.route(&discovery, query)? } {
                    Route::Known(answer) => Some(answer),
                    Route::Ask(query) => {
                        asked.push(query);
                        None
                    }
                },
            );
        }
        let mut answers = self.cluster.origin.backend.read(&asked, &self.limits)?.into_iter();
        Ok(known.into_iter().filter_map(|answer| answer.or_else(|| answers.next())).collect())
    }

    /// The CustomResourceDefinitions that the cluster has for these groups and kinds. One that may not be
    /// read is left out.
    pub fn definitions(&self, kinds: &BTreeSet<(String, String)>) -> Result<Vec<Data>> {
        let found = |answer| if let Answer::Found(crd) = answer { Some(crd) } else { None };
        Ok(self.answers_about(kinds)?.into_iter().filter_map(found).collect())
    }

    /// What the cluster says when it is asked for the definition of each kind.
    pub(super) fn answers_about(&self, kinds: &BTreeSet<GroupKind>) -> Result<Vec<Answer>> {
        let discovery = self.discovery()?;
        let _pass = self.reading_definitions.enter(&(), &self.limits)?;
        let new = kinds.iter().filter(|kind| !lock(&self.definitions).contains_key(kind)).collect();
        let found = definitions::find(new, &discovery, &*self.cluster.origin.backend, &self.limits)?;
        let mut known = lock(&self.definitions);
        known.extend(found);
        Ok(kinds.iter().filter_map(|kind| known.get(kind).cloned()).collect())
    }

    /// The objects by which the cluster judges those in `namespaces`.
    pub fn policies(&self, namespaces: Namespaces) -> Result<Arc<Policies>> {
        if let Some(recorded) = self.cluster.origin.backend.recorded_policies() {
            return Ok(recorded);
        }
        let slot = lock(&self.policies).entry(namespaces.clone()).or_default().clone();
        slot.get(Duration::MAX, &self.limits, || match policies::read(self, namespaces.as_ref()) {
            // A host's own source has no other way to say that it may not read them.
            Err(error) if error.kind() == ErrorKind::Cluster && !self.cluster.origin.backend.is_live() => {
                Ok(Arc::new(Policies { denied: Some(error.message().to_owned()), ..Policies::default() }))
            }
            read => read.map(Arc::new),
        })
    }

    /// Each read that went to the cluster so far, in sorted order, with its answer.
    pub fn asked(&self) -> Vec<(ObjectQuery, Answer)> {
        let answers = lock(&self.answers);
        answers.iter().filter_map(|(query, answer)| Some((query.clone(), answer.peek()?))).collect()
    }

    /// A sentence for each `lookup` that a snapshot could not answer. The user must be shown these.
    pub fn unanswered(&self) -> Vec<String> {
        let describe = |(query, answer): (ObjectQuery, Answer)| {
            let got = match answer {
                _ if !query.label_selector.is_empty() => return None,
                Answer::Unrecorded(Some(_)) => "only the objects that it holds",
                Answer::Unrecorded(None) => "nothing",
                _ => return None,
            };
            Some(format!(
                "{} does not record {query}, so lookup found {got}; record it with `chartproof cluster snapshot CHART`",
                self.cluster.label()
            ))
        };
        self.asked().into_iter().filter_map(describe).collect()
    }

    fn look_up(&self, discovery: Option<&Discovery>, query: &Query) -> Result<Option<Data>> {
        if self.cluster.is_mock() {
            return Ok(None);
        }
        let own = self.discovery()?;
        let discovery = discovery.unwrap_or(&own);
        let Query { api_version, kind, namespace, name } = query.clone();
        match self
            .answer(discovery, ObjectQuery { api_version, kind, namespace, name, ..ObjectQuery::default() })?
        {
            Answer::Found(data) | Answer::Unrecorded(Some(data)) => Ok(Some(data)),
            Answer::Forbidden(reason) => Err(failure(reason)),
            Answer::NotFound
                if query.name.is_empty() && !discovery.serves(&query.api_version, &query.kind) =>
            {
                Ok(Some(wire::list_of_unknown_kind()))
            }
            Answer::NotFound | Answer::Unrecorded(None) => {
                let is_crd = query.kind == "CustomResourceDefinition";
                Ok(discovery.added_crds.get(query.name.as_str()).filter(|_| is_crd).cloned())
            }
        }
    }

    fn answer(&self, discovery: &Discovery, query: ObjectQuery) -> Result<Answer> {
        let query = match self.route(discovery, query)? {
            Route::Ask(query) => query,
            Route::Known(answer) => return Ok(answer),
        };
        let slot = lock(&self.answers).entry(query.clone()).or_default().clone();
        slot.get(Duration::MAX, &self.limits, || {
            let mut answers = self.cluster.origin.backend.read(&[query], &self.limits)?;
            Ok(answers.pop().unwrap_or(Answer::NotFound))
        })
    }

    fn route(&self, discovery: &Discovery, mut query: ObjectQuery) -> Result<Route> {
        let api_version = query.api_version.as_str();
        let Some(resource) = discovery.resource(api_version, &query.kind) else {
            let cause = match discovery.broken.get(api_version) {
                Some(reason) => format!("has a broken API {api_version} ({reason})"),
                None if discovery.apis.contains_key(api_version) => {
                    return Ok(Route::Known(Answer::NotFound));
                }

                None => format!("does not serve {api_version:?}"),
            };
            return Err(failure(format!("cannot look up {query}: {} {cause}", self.cluster.label())));
        };
        if resource.serving.scope() == Some(Scope::Cluster) {
            query.namespace.clear();
        }
        for (what, text) in [("namespace", &query.namespace), ("name", &query.name)] {
            if matches!(text.as_str(), "." | "..") || text.contains(['/', '%']) {
                return Err(failure(format!(
                    "cannot look up a {}: {text:?} is not a valid {what}",
                    query.kind
                )));
            }
        }
        let lacks_namespace =
            resource.serving.scope() == Some(Scope::Namespaced) && query.namespace.is_empty();
        Ok(match query.name.is_empty() {
            true if resource.is_added => Route::Known(Answer::Found(wire::list_of(&query, Vec::new()))),
            false if resource.is_added || lacks_namespace => Route::Known(Answer::NotFound),
            _ => Route::Ask(ObjectQuery {
                resource: resource.plural.as_deref().unwrap_or_default().into(),
                ..query
            }),
        })
    }
}

impl Lookup for Session {
    fn lookup(&self, query: &Query) -> Result<Option<Data>, String> {
        self.look_up(None, query).map_err(|error| error.to_string())
    }
}

impl Lookup for Installed {
    fn lookup(&self, query: &Query) -> Result<Option<Data>, String> {
        self.session.look_up(Some(&self.discovery), query).map_err(|error| error.to_string())
    }
}

fn failure(message: String) -> Error {
    Error::new(ErrorKind::Cluster, message)
}
