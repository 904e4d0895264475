//! The kinds of object that rules ask for.

use std::borrow::Cow;

use crate::server::Key;

/// An API group and a kind within it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Kind {
    pub group: Cow<'static, str>,
    pub name: Cow<'static, str>,
}

impl Kind {
    pub const fn new(group: &'static str, name: &'static str) -> Kind {
        Kind { group: Cow::Borrowed(group), name: Cow::Borrowed(name) }
    }

    pub fn named(group: &str, name: &str) -> Kind {
        Kind { group: group.to_owned().into(), name: name.to_owned().into() }
    }

    pub fn is_of(&self, key: &Key) -> bool {
        *key.kind == *self.name && *key.group == *self.group
    }
}

const ADMISSION: &str = "admissionregistration.k8s.io";
const RBAC: &str = "rbac.authorization.k8s.io";

pub(crate) const ADMISSION_POLICY: Kind = Kind::new(ADMISSION, "ValidatingAdmissionPolicy");
pub(crate) const ADMISSION_POLICY_BINDING: Kind = Kind::new(ADMISSION, "ValidatingAdmissionPolicyBinding");
pub(crate) const CLAIM: Kind = Kind::new("", "PersistentVolumeClaim");
pub(crate) const CLUSTER_ROLE: Kind = Kind::new(RBAC, "ClusterRole");
pub(crate) const CLUSTER_ROLE_BINDING: Kind = Kind::new(RBAC, "ClusterRoleBinding");
pub(crate) const CONFIG_MAP: Kind = Kind::new("", "ConfigMap");
pub(crate) const LIMIT_RANGE: Kind = Kind::new("", "LimitRange");
pub(crate) const NAMESPACE: Kind = Kind::new("", "Namespace");
pub(crate) const PRIORITY_CLASS: Kind = Kind::new("scheduling.k8s.io", "PriorityClass");
pub(crate) const RESOURCE_QUOTA: Kind = Kind::new("", "ResourceQuota");
pub(crate) const ROLE: Kind = Kind::new(RBAC, "Role");
pub(crate) const ROLE_BINDING: Kind = Kind::new(RBAC, "RoleBinding");
pub(crate) const RUNTIME_CLASS: Kind = Kind::new("node.k8s.io", "RuntimeClass");
pub(crate) const SECRET: Kind = Kind::new("", "Secret");
pub(crate) const SERVICE: Kind = Kind::new("", "Service");
pub(crate) const SERVICE_ACCOUNT: Kind = Kind::new("", "ServiceAccount");
pub(crate) const SERVICE_MONITOR: Kind = Kind::new("monitoring.coreos.com", "ServiceMonitor");
pub(crate) const STATEFUL_SET: Kind = Kind::new("apps", "StatefulSet");

/// The kinds that every check asks for, since they decide which pods and objects the server takes.
pub(crate) static GOVERNING: [Kind; 5] =
    [NAMESPACE, LIMIT_RANGE, RESOURCE_QUOTA, ADMISSION_POLICY, ADMISSION_POLICY_BINDING];

/// What roles and policies call the objects of a kind, unless its definition says otherwise.
pub(crate) fn usual_plural(kind: &str) -> String {
    let singular = kind.to_lowercase();
    match singular.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{stem}ies"),
        _ if singular == "endpoints" => singular,
        _ if singular.ends_with(['s', 'x']) || singular.ends_with("sh") || singular.ends_with("ch") => {
            singular + "es"
        }
        _ => singular + "s",
    }
}
