//! The pods that an object stands for.

use chartproof_gocompat::{Data, Map, Text};

use super::Field;
use crate::analysis::RenderedObject;
use crate::cluster::is_kubernetes_group;

/// Where operators' kinds keep a pod template, as Argo's Rollout and KEDA's ScaledJob do.
const CUSTOM_PLACES: [&str; 4] =
    ["spec.template", "spec.podTemplate", "spec.jobTemplate.spec.template", "spec.jobTargetRef.template"];

/// The labels that Kubernetes' controllers add to the pods that they create.
const ADDED_LABELS: [&str; 11] = [
    "apps.kubernetes.io/pod-index",
    "batch.kubernetes.io/controller-uid",
    "batch.kubernetes.io/job-completion-index",
    "batch.kubernetes.io/job-name",
    "controller-revision-hash",
    "controller-uid",
    "job-name",
    "pod-template-generation",
    "pod-template-hash",
    "rollouts-pod-template-hash",
    "statefulset.kubernetes.io/pod-name",
];

/// The `metadata` and `spec` of a workload's pods, or of a Pod itself.
#[derive(Clone)]
pub(crate) struct PodTemplate<'a> {
    pub root: Field<'a>,
    /// Whether an operator makes the pods. It may add to the template what it likes.
    pub is_custom: bool,
}

impl RenderedObject {
    /// The template of its pods, if it is a workload of any kind.
    pub fn pods(&self) -> Option<PodTemplate<'_>> {
        let object = Field::root(&self.data);
        let is_built_in = matches!(&*self.key.group, "" | "apps" | "batch" | "extensions");
        let root = match &*self.key.kind {
            _ if !is_built_in && is_kubernetes_group(self.api_version()) => return None,
            _ if !is_built_in => {
                let mut templates = CUSTOM_PLACES.iter().filter_map(|place| object.at(place));
                templates.find(|template| template.data.at(&["spec", "containers"]).is_some())?
            }
            "Pod" => object,
            "CronJob" => object.at("spec.jobTemplate.spec.template")?,
            "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet" | "ReplicationController" | "Job" => {
                object.at("spec.template")?
            }
            _ => return None,
        };
        Some(PodTemplate { root, is_custom: !is_built_in })
    }

    /// The same, unless it is scaled to zero or suspended, and so starts no pod.
    pub fn running_pods(&self) -> Option<PodTemplate<'_>> {
        let object = Field::root(&self.data);
        if object.text("spec.replicas").as_deref() == Some("0") || object.is_true("spec.suspend") {
            return None;
        }
        self.pods()
    }

    /// How the names of a StatefulSet's claims start.
    pub fn claim_prefixes(&self) -> impl Iterator<Item = String> {
        let is_set = &*self.key.kind == "StatefulSet";
        let templates =
            if is_set { Field::root(&self.data).items("spec.volumeClaimTemplates") } else { Vec::new() };
        templates
            .into_iter()
            .filter_map(|it| Some(format!("{}-{}-", it.text("metadata.name")?, self.key.name)))
    }

    /// Whether its pods run to an end, as a Job's do.
    pub fn runs_once(&self) -> bool {
        matches!((&*self.key.group, &*self.key.kind), ("batch", "Job") | ("", "Pod"))
    }
}

impl<'a> PodTemplate<'a> {
    pub fn labels(&self) -> Option<&'a Map> {
        self.root.data.at(&["metadata", "labels"])?.as_map()
    }

    /// The init containers, and then the others.
    pub fn containers(&self) -> Vec<Field<'a>> {
        [self.root.items("spec.initContainers"), self.root.items("spec.containers")].concat()
    }

    /// The ports of the containers that keep running.
    pub fn ports(&self) -> Vec<Field<'a>> {
        let mut containers = self.root.items("spec.initContainers");
        containers.retain(|container| container.text("restartPolicy").as_deref() == Some("Always"));
        containers.extend(self.root.items("spec.containers"));
        containers.iter().flat_map(|container| container.items("ports")).collect()
    }

    pub fn service_account(&self) -> Option<Field<'a>> {
        let mut names = ["spec.serviceAccountName", "spec.serviceAccount"].into_iter();
        names.find(|name| self.root.text(name).is_some()).and_then(|name| self.root.at(name))
    }

    /// Whether a webhook is asked to add containers, as Istio's and Linkerd's are.
    pub fn asks_for_sidecars(&self) -> bool {
        let tables = ["labels", "annotations"].map(|table| self.root.data.at(&["metadata", table]));
        let mut entries = tables.into_iter().flatten().filter_map(Data::as_map).flat_map(Map::iter);
        entries.any(|(key, value)| {
            key.contains("inject") && !matches!(value.as_str(), Some("false" | "disabled"))
        })
    }
}

/// The entries of a selector that a pod template must have. A controller adds the others to each pod.
pub(super) fn written_labels(selector: &Map) -> impl Iterator<Item = (&Text, Text)> {
    let written = selector.iter().filter(|(key, _)| !ADDED_LABELS.contains(&&***key));
    written.map(|(key, value)| (key, label_value(value)))
}

/// Whether `labels` has all that `selector` asks for.
pub(crate) fn has_labels(labels: Option<&Map>, selector: &Map) -> bool {
    written_labels(selector)
        .all(|(key, wanted)| labels.and_then(|it| it.get(key)).map(label_value) == Some(wanted))
}

pub(super) fn label_value(value: &Data) -> Text {
    value.scalar_text().unwrap_or_default()
}
