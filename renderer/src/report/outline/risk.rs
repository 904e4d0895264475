//! The order in which a reviewer should meet findings.

use chartproof_gocompat::Step;

use crate::report::{Change, Finding, FindingKind};

/// The riskiest first. What could not be checked might hide anything, so it stands above all but failures.
const KINDS: [FindingKind; 15] = {
    use FindingKind::*;
    [
        RenderFailed,
        Rejected,
        Blocked,
        DataLoss,
        Unchecked,
        Invalid,
        Unserved,
        Missing,
        AtRisk,
        Unstable,
        Unread,
        Unapplied,
        Extra,
        Source,
        Changed,
    ]
};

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
        Risk { kind: KINDS.iter().position(|kind| *kind == finding.kind).unwrap_or(0), object }
    }

    pub fn is_minor(self) -> bool {
        KINDS[self.kind] == FindingKind::Changed && self.object >= Role::Settings
    }
}

pub(super) fn is_image(change: &Change) -> bool {
    matches!(change.path.0.last(), Some(Step::Key(key)) if &**key == "image")
}

impl FindingKind {
    /// Whether something fails or is lost, and does not only differ.
    #[doc(hidden)]
    pub fn is_grave(self) -> bool {
        KINDS.iter().take_while(|kind| **kind != FindingKind::AtRisk).any(|kind| *kind == self)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_kind_has_a_place() {
        assert!(super::FindingKind::ALL.iter().all(|kind| super::KINDS.contains(kind)));
    }
}
