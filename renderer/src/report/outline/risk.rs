//! The order in which a reviewer should meet findings.

use chartproof_gocompat::Step;

use crate::report::{Change, Finding, FindingKind};

const WORKLOADS: [&str; 8] = [
    "Deployment",
    "StatefulSet",
    "DaemonSet",
    "ReplicaSet",
    "ReplicationController",
    "Job",
    "CronJob",
    "Pod",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Risk {
    kind: usize,
    pub object: Role,
}

/// What an object is for, the riskiest to change first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    Workload,
    /// Any other kind of Kubernetes' own: access, traffic, storage, admission.
    Platform,
    Settings,
    Definition,
}

impl Risk {
    pub const UNCHECKED: Risk = Risk { kind: 0, object: Role::Workload };

    pub fn of(finding: &Finding) -> Self {
        let object = finding.resource.as_ref().map_or(Role::Workload, |resource| {
            let group = resource.api_version.rsplit_once('/').map_or("", |(group, _)| group);
            match &*resource.kind {
                "CustomResourceDefinition" => Role::Definition,
                "ConfigMap" => Role::Settings,
                // An operator's resource that names an image runs it.
                kind if WORKLOADS.contains(&kind) || finding.changes.iter().any(is_image) => Role::Workload,
                _ if !group.contains('.') || group.ends_with(".k8s.io") => Role::Platform,
                _ => Role::Settings,
            }
        });
        Risk { kind: finding.kind.rank(), object }
    }

    pub fn is_minor(self) -> bool {
        self.kind == FindingKind::Changed.rank() && self.object >= Role::Settings
    }
}

pub(super) fn is_image(change: &Change) -> bool {
    matches!(change.path.0.last(), Some(Step::Key(key)) if &**key == "image")
}
