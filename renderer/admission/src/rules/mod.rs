//! The server's own rules for creating an object, beyond the types of its fields.
//!
//! A rule that changed asks for the version with `since`. One whose answer depends on the cluster's set-up is
//! left out, and a field behind a feature gate is checked only from the version that turns the gate on.

mod autoscaling;
mod batch;
mod config;
mod definition;
mod flow_control;
mod ingress;
mod metadata;
mod namespace;
mod network_policy;
mod pod;
mod policy;
mod quota;
mod rbac;
mod schedule;
mod scheduling;
mod selector;
mod service;
mod storage;
mod structural;
mod webhooks;
mod workloads;

pub use metadata::{check_last_applied, labels_and_annotations};
pub use selector::selects;
pub use storage::NOT_SOURCES;
pub use workloads::stateful_templates;

use crate::field::Field;
use crate::syntax::Syntax::{self, DnsLabel, LetterLabel, PathSegment, Subdomain};

/// A kind, the form of its name, and its rules. No two built-in groups use a kind's name for different things.
type Kind = (&'static str, Syntax, fn(Field));

const KINDS: &[Kind] = &[
    ("APIService", PathSegment, definition::api_service),
    ("CSIDriver", Subdomain, storage::driver),
    ("ClusterRole", PathSegment, rbac::role),
    ("ClusterRoleBinding", PathSegment, rbac::binding),
    ("ConfigMap", Subdomain, config::config_map),
    ("CronJob", Subdomain, batch::cron_job),
    ("CustomResourceDefinition", Subdomain, definition::definition),
    ("DaemonSet", Subdomain, workloads::daemon_set),
    ("Deployment", Subdomain, workloads::deployment),
    ("DeviceClass", Subdomain, |_| {}),
    ("EndpointSlice", Subdomain, service::endpoint_slice),
    ("Endpoints", Subdomain, service::endpoints),
    ("FlowSchema", Subdomain, flow_control::flow_schema),
    ("HorizontalPodAutoscaler", Subdomain, autoscaling::autoscaler),
    ("Ingress", Subdomain, ingress::ingress),
    ("IngressClass", Subdomain, ingress::class),
    ("Job", Subdomain, batch::job),
    ("Lease", Subdomain, scheduling::lease),
    ("LimitRange", Subdomain, quota::limit_range),
    ("MutatingWebhookConfiguration", Subdomain, webhooks::configuration),
    ("Namespace", DnsLabel, namespace::namespace),
    ("NetworkPolicy", Subdomain, network_policy::policy),
    ("PersistentVolume", Subdomain, storage::volume),
    ("PersistentVolumeClaim", Subdomain, storage::claim),
    ("Pod", Subdomain, pod::pod),
    ("PodDisruptionBudget", PathSegment, policy::disruption_budget),
    ("PodSecurityPolicy", Subdomain, policy::security_policy),
    ("PodTemplate", Subdomain, |object| pod::template(object.at("template"))),
    ("PriorityClass", Subdomain, scheduling::priority_class),
    ("PriorityLevelConfiguration", Subdomain, flow_control::priority_level),
    ("ReplicaSet", Subdomain, workloads::replica_set),
    ("ReplicationController", Subdomain, workloads::replication_controller),
    ("ResourceClaim", Subdomain, |_| {}),
    ("ResourceClaimTemplate", Subdomain, |_| {}),
    ("ResourceQuota", Subdomain, quota::resource_quota),
    ("Role", PathSegment, rbac::role),
    ("RoleBinding", PathSegment, rbac::binding),
    ("RuntimeClass", Subdomain, scheduling::runtime_class),
    ("Secret", Subdomain, config::secret),
    ("Service", LetterLabel, service::service),
    ("ServiceAccount", Subdomain, |_| {}),
    ("StatefulSet", DnsLabel, workloads::stateful_set),
    ("StorageClass", Subdomain, storage::class),
    ("ValidatingAdmissionPolicy", Subdomain, webhooks::policy),
    ("ValidatingAdmissionPolicyBinding", Subdomain, webhooks::policy_binding),
    ("ValidatingWebhookConfiguration", Subdomain, webhooks::configuration),
    ("VolumeAttributesClass", Subdomain, storage::attributes_class),
];

/// Checks an object that has been read as its kind.
pub fn check(object: Field, built_in: bool) {
    let kind = object.key("kind").text();
    let row = KINDS.iter().find(|row| built_in && row.0 == kind);
    let name = match row {
        Some(("StatefulSet", ..)) if !object.since(27) => Subdomain,
        Some(("Service", ..)) if object.since(36) => DnsLabel,
        Some((_, name, _)) => *name,
        None if built_in => PathSegment,
        None => Subdomain,
    };
    metadata::check(object, name);
    if let Some((_, _, rules)) = row {
        rules(object);
    }
}

/// Whether the object is of a beta API, whose rules and defaults may differ from those of its successor.
fn is_beta(object: Field) -> bool {
    object.key("apiVersion").text().contains("beta")
}
