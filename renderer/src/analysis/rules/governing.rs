//! The objects by which the cluster judges others, from the environment and from a real cluster, and the pods that
//! they judge.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use chartproof_admission::{Denial, Pod, Server};
use chartproof_gocompat::{Data, Map, Step, Text};
use foldhash::HashMap;

use super::{Fault, Faults, Scene};
use crate::Result;
use crate::analysis::admission::server_of;
use crate::analysis::environment::{Kind, Member, kinds};
use crate::base::names::group_of;
use crate::cluster::Policies;
use crate::report::FindingKind;

/// An object that governs others. One that only the cluster has is no member.
#[derive(Clone)]
pub(super) struct Governor<'a> {
    pub data: Data,
    pub name: Text,
    pub member: Option<Member<'a>>,
}

type Place = (Kind, Option<Text>);

pub(super) struct Governing<'s, 'a> {
    scene: &'s Scene<'a>,
    pub server: Server,
    pub cluster: Arc<Policies>,
    in_cluster: HashMap<Place, Vec<Governor<'a>>>,
    known: RefCell<HashMap<Place, Rc<[Governor<'a>]>>>,
}

impl<'s, 'a> Governing<'s, 'a> {
    /// `None` if there is nothing to judge.
    pub fn of(scene: &'s Scene<'a>) -> Result<Option<Self>> {
        let Some(first) = scene.subjects().next() else { return Ok(None) };
        let cluster = match scene.session().filter(|session| !session.is_mock()) {
            Some(session) => {
                let namespaces = scene.subjects().filter_map(|it| it.namespace().map(ToString::to_string));
                session.policies(Some(namespaces.collect()))?
            }
            None => Arc::default(),
        };
        let mut in_cluster: HashMap<Place, Vec<Governor<'a>>> = HashMap::default();
        for data in &cluster.objects {
            let text = |keys: &[&str]| data.at(keys).and_then(Data::scalar_text);
            let api_version = text(&["apiVersion"]).unwrap_or_default();
            let kind = Kind::named(group_of(&api_version), &text(&["kind"]).unwrap_or_default());
            let name = text(&["metadata", "name"]).unwrap_or_default();
            let governors = in_cluster.entry((kind, text(&["metadata", "namespace"]))).or_default();
            governors.push(Governor { data: data.clone(), name, member: None });
        }
        let server = server_of(scene.analysis, scene.unit_of(first))?;
        Ok(Some(Governing { scene, server, cluster, in_cluster, known: RefCell::default() }))
    }

    /// What the environment creates, and what else the cluster has and this change does not remove.
    pub fn all(&self, kind: &Kind, namespace: Option<&Text>) -> Rc<[Governor<'a>]> {
        let place = (kind.clone(), namespace.cloned());
        let find = || {
            let members = self.scene.environment.all(kind, namespace);
            let mut all: Vec<_> = members.map(Governor::of).collect();
            for live in self.in_cluster.get(&place).into_iter().flatten() {
                let is_ours = self.scene.environment.named(kind, namespace, &live.name).next().is_some()
                    || self
                        .scene
                        .deployed()
                        .is_some_and(|old| !old.named(kind, namespace, &live.name).is_empty());
                if !is_ours {
                    all.push(live.clone());
                }
            }
            all.into()
        };
        self.known.borrow_mut().entry(place.clone()).or_insert_with(find).clone()
    }

    /// The Namespace. Where the environment creates it, it keeps the labels that others gave it in the cluster.
    pub fn namespace(&self, name: &Text) -> Option<Governor<'a>> {
        let live =
            self.in_cluster.get(&(kinds::NAMESPACE, None)).into_iter().flatten().find(|it| it.name == *name);
        let Some(member) = self.scene.environment.named(&kinds::NAMESPACE, None, name).next() else {
            return live.cloned();
        };
        let mut labels = live.map(|it| labels_of(&it.data)).unwrap_or_default();
        for old in self.scene.deployed().into_iter().flat_map(|old| old.named(&kinds::NAMESPACE, None, name))
        {
            for (key, _) in labels_of(&old.data).iter() {
                labels.remove(key);
            }
        }
        let mut namespace = Governor::of(member);
        for (key, value) in labels_of(&member.data).iter() {
            labels.insert(key.clone(), value.clone());
        }
        labels.insert("kubernetes.io/metadata.name", Data::Str(name.clone()));
        set_metadata(&mut namespace.data, "labels", labels.into());
        Some(namespace)
    }

    /// The pod that the server is asked to create for `workload`. An operator may change a template as it likes, but
    /// Argo Rollouts does not.
    pub fn pod(&self, workload: Member<'a>) -> Option<Pod> {
        let pods =
            workload.object.running_pods().filter(|it| !it.is_custom || &*workload.key.kind == "Rollout")?;
        let ranges = self.all(&kinds::LIMIT_RANGE, workload.namespace());
        let ranges: Vec<&Data> = ranges.iter().map(|range| &range.data).collect();
        let sent = self.as_sent(workload);
        Pod::of(&self.server, &sent, sent.follow(&pods.root.path)?, &ranges)
    }

    /// With its namespace, and with the marks by which Helm knows its own.
    pub fn as_sent(&self, member: Member<'a>) -> Data {
        let mut object = (*member.data).clone();
        set_metadata(&mut object, "namespace", member.namespace().cloned().map_or(Data::Null, Data::Str));
        if let Some(plan) = member.run.plan().filter(|plan| plan.is_helm_release())
            && member.annotation("helm.sh/hook").is_none()
        {
            let release = &plan.inputs.release;
            let mut labels = labels_of(&object);
            labels.insert("app.kubernetes.io/managed-by", "Helm");
            let written = object.at(&["metadata", "annotations"]).and_then(Data::as_map);
            let mut annotations = written.cloned().unwrap_or_default();
            annotations.insert("meta.helm.sh/release-name", &*release.name);
            annotations.insert("meta.helm.sh/release-namespace", release.namespace_or_default());
            set_metadata(&mut object, "labels", labels.into());
            set_metadata(&mut object, "annotations", annotations.into());
        }
        object
    }
}

impl<'a> Governor<'a> {
    fn of(member: Member<'a>) -> Self {
        Governor { data: (*member.data).clone(), name: member.key.name.clone(), member: Some(member) }
    }

    /// Such as `the LimitRange small`.
    pub fn title(&self) -> String {
        let kind = self.data.get("kind").and_then(Data::as_str).unwrap_or_default();
        let owner = if self.member.is_some() { "the" } else { "the cluster's" };
        format!("{owner} {kind} {}", self.name)
    }

    /// Adds the end of a fault that makes the demand, if that is in a file.
    pub fn point(&self, fault: Fault<'a>, path: &[Step]) -> Fault<'a> {
        match self.member {
            Some(member) => fault.at(member, path, "this is the demand"),
            None => fault,
        }
    }

    /// Reports each of its demands that the pods of `workload` do not meet.
    pub fn refuses_pods(&self, workload: Member<'a>, denials: &[Denial], faults: &mut Faults<'a>) {
        for denial in denials {
            let topic = format!("{}: {}", self.name, denial.reason);
            if faults.has(workload, &topic) {
                continue;
            }
            let alike = denials.iter().filter(|other| other.reason == denial.reason);
            let fault =
                refused_pods(workload, &format!("{} says that {}", self.title(), denial.reason), alike);
            faults.add(self.point(fault.topic(topic), &denial.demand));
        }
    }
}

/// A Pod is refused itself. Any other workload is taken, and its controller is refused.
pub(super) fn refused_pods<'a, 'd>(
    workload: Member<'a>,
    why: &str,
    denials: impl IntoIterator<Item = &'d Denial>,
) -> Fault<'a> {
    let template = workload.pods().map(|pods| pods.root.path).unwrap_or_default();
    let mut fault = if template.is_empty() {
        Fault::new(FindingKind::Rejected, workload, why)
    } else {
        Fault::new(FindingKind::Stuck, workload, format!("its pods are not created: {why}"))
    };
    for denial in denials {
        fault = fault.at(workload, &[&template[..], &denial.path].concat(), &denial.message);
    }
    fault
}

fn labels_of(object: &Data) -> Map {
    object.at(&["metadata", "labels"]).and_then(Data::as_map).cloned().unwrap_or_default()
}

fn set_metadata(object: &mut Data, key: &str, value: Data) {
    if let Some(metadata) = object.as_map_mut().and_then(|it| it.get_mut("metadata")?.as_map_mut()) {
        metadata.insert(key, value);
    }
}
