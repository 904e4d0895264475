//! What the server puts into a field that is missing, and what it does not store. Each row starts with a type, and
//! `*` is any type that has the field.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chartproof_gocompat::{Data, Map};

use super::FieldType;

/// The fields that get this value whenever they are missing.
const ALWAYS: &[(&str, &str, &str)] = &[
    ("*", "defaultMode", "420"),
    ("*", "volumeMode", "Filesystem"),
    ("CSIDriverSpec", "attachRequired", "true"),
    ("CSIDriverSpec", "fsGroupPolicy", "ReadWriteOnceWithFSType"),
    ("CSIDriverSpec", "podInfoOnMount", "false"),
    ("CSIDriverSpec", "storageCapacity", "false"),
    ("Container", "terminationMessagePath", "/dev/termination-log"),
    ("Container", "terminationMessagePolicy", "File"),
    ("ContainerPort", "protocol", "TCP"),
    ("CronJobSpec", "concurrencyPolicy", "Allow"),
    ("CronJobSpec", "failedJobsHistoryLimit", "1"),
    ("CronJobSpec", "successfulJobsHistoryLimit", "3"),
    ("CronJobSpec", "suspend", "false"),
    ("CustomResourceConversion", "strategy", "None"),
    ("DaemonSetSpec", "revisionHistoryLimit", "10"),
    ("DaemonSetUpdateStrategy", "type", "RollingUpdate"),
    ("DeploymentSpec", "progressDeadlineSeconds", "600"),
    ("DeploymentSpec", "replicas", "1"),
    ("DeploymentSpec", "revisionHistoryLimit", "10"),
    ("DeploymentStrategy", "type", "RollingUpdate"),
    ("EndpointPort", "protocol", "TCP"),
    ("EphemeralContainer", "terminationMessagePath", "/dev/termination-log"),
    ("EphemeralContainer", "terminationMessagePolicy", "File"),
    ("HPAScalingRules", "selectPolicy", "Max"),
    ("HTTPGetAction", "path", "/"),
    ("HTTPGetAction", "scheme", "HTTP"),
    ("HorizontalPodAutoscalerSpec", "minReplicas", "1"),
    ("ISCSIPersistentVolumeSource", "iscsiInterface", "default"),
    ("ISCSIVolumeSource", "iscsiInterface", "default"),
    ("JobSpec", "completionMode", "NonIndexed"),
    ("MutatingWebhook", "failurePolicy", "Fail"),
    ("MutatingWebhook", "matchPolicy", "Equivalent"),
    ("MutatingWebhook", "reinvocationPolicy", "Never"),
    ("MutatingWebhook", "timeoutSeconds", "10"),
    ("NetworkPolicyPort", "protocol", "TCP"),
    ("ObjectFieldSelector", "apiVersion", "v1"),
    ("PodFailurePolicyOnPodConditionsPattern", "status", "True"),
    ("PodSpec", "dnsPolicy", "ClusterFirst"),
    ("PodSpec", "restartPolicy", "Always"),
    ("PodSpec", "schedulerName", "default-scheduler"),
    ("PodSpec", "terminationGracePeriodSeconds", "30"),
    ("PriorityClass", "preemptionPolicy", "PreemptLowerPriority"),
    ("Probe", "failureThreshold", "3"),
    ("Probe", "periodSeconds", "10"),
    ("Probe", "successThreshold", "1"),
    ("Probe", "timeoutSeconds", "1"),
    ("ReplicaSetSpec", "replicas", "1"),
    ("ReplicationControllerSpec", "replicas", "1"),
    ("ResourceFieldSelector", "divisor", "0"),
    ("RoleRef", "apiGroup", "rbac.authorization.k8s.io"),
    ("RollingUpdateDaemonSet", "maxSurge", "0"),
    ("RollingUpdateDaemonSet", "maxUnavailable", "1"),
    ("RollingUpdateDeployment", "maxSurge", "25%"),
    ("RollingUpdateDeployment", "maxUnavailable", "25%"),
    ("RollingUpdateStatefulSetStrategy", "partition", "0"),
    ("RuleWithOperations", "scope", "*"),
    ("Secret", "type", "Opaque"),
    ("ServiceAccountTokenProjection", "expirationSeconds", "3600"),
    ("ServicePort", "protocol", "TCP"),
    ("ServiceReference", "port", "443"),
    ("ServiceSpec", "sessionAffinity", "None"),
    ("ServiceSpec", "type", "ClusterIP"),
    ("StatefulSetPersistentVolumeClaimRetentionPolicy", "whenDeleted", "Retain"),
    ("StatefulSetPersistentVolumeClaimRetentionPolicy", "whenScaled", "Retain"),
    ("StatefulSetSpec", "podManagementPolicy", "OrderedReady"),
    ("StatefulSetSpec", "replicas", "1"),
    ("StatefulSetSpec", "revisionHistoryLimit", "10"),
    ("StorageClass", "reclaimPolicy", "Delete"),
    ("StorageClass", "volumeBindingMode", "Immediate"),
    ("ValidatingWebhook", "failurePolicy", "Fail"),
    ("ValidatingWebhook", "matchPolicy", "Equivalent"),
    ("ValidatingWebhook", "timeoutSeconds", "10"),
];

/// The fields that get this value or none, depending on the kind and on other fields.
const SOMETIMES: &[(&str, &str, &str)] = &[
    ("JobSpec", "backoffLimit", "6"),
    ("JobSpec", "completions", "1"),
    ("JobSpec", "manualSelector", "false"),
    ("JobSpec", "parallelism", "1"),
    ("JobSpec", "podReplacementPolicy", "TerminatingOrFailed"),
    ("JobSpec", "suspend", "false"),
    ("NamedRuleWithOperations", "scope", "*"),
    ("PersistentVolumeClaim", "apiVersion", "v1"),
    ("PersistentVolumeClaim", "kind", "PersistentVolumeClaim"),
    ("PersistentVolumeClaimStatus", "phase", "Pending"),
    ("PodSpec", "enableServiceLinks", "true"),
    ("PodSpec", "preemptionPolicy", "PreemptLowerPriority"),
    ("ServiceSpec", "allocateLoadBalancerNodePorts", "true"),
    ("ServiceSpec", "externalTrafficPolicy", "Cluster"),
    ("ServiceSpec", "internalTrafficPolicy", "Cluster"),
    ("ServiceSpec", "ipFamilyPolicy", "SingleStack"),
    ("StatefulSetUpdateStrategy", "type", "RollingUpdate"),
    ("Subject", "apiGroup", "rbac.authorization.k8s.io"),
];

/// The fields whose value the server works out from others, or allocates.
const ASSIGNED: &[(&str, &[&str])] = &[
    ("*", &["imagePullPolicy"]),
    ("CustomResourceDefinitionNames", &["listKind", "singular"]),
    ("NetworkPolicySpec", &["policyTypes"]),
    ("PersistentVolumeClaimSpec", &["volumeName"]),
    ("ServicePort", &["nodePort", "targetPort"]),
    ("ServiceSpec", &["clusterIP", "clusterIPs", "healthCheckNodePort", "ipFamilies"]),
];

/// The booleans and numbers that are no pointers in Go, so that their zero is the same as none.
const WITHOUT_ZERO: &[(&str, &[&str])] = &[
    ("*", &["minReadySeconds", "readOnly", "stdin", "stdinOnce", "tty"]),
    ("APIServiceSpec", &["insecureSkipTLSVerify"]),
    ("ContainerPort", &["hostPort"]),
    ("CustomResourceDefinitionSpec", &["preserveUnknownFields"]),
    ("CustomResourceDefinitionVersion", &["deprecated"]),
    ("DeploymentSpec", &["paused"]),
    ("JSONSchemaProps", &["exclusiveMaximum", "exclusiveMinimum", "nullable", "uniqueItems"]),
    ("JSONSchemaProps", &["x-kubernetes-embedded-resource", "x-kubernetes-int-or-string"]),
    ("PodSpec", &["hostIPC", "hostNetwork", "hostPID"]),
    ("PriorityClass", &["globalDefault", "value"]),
    ("Probe", &["failureThreshold", "initialDelaySeconds", "periodSeconds", "successThreshold"]),
    ("Probe", &["timeoutSeconds"]),
    ("ServicePort", &["nodePort", "targetPort"]),
    ("ServiceSpec", &["healthCheckNodePort", "publishNotReadyAddresses"]),
];

/// The fields that say something by being there, even if they are empty. An empty class is a claim's way to ask for
/// none, where a missing one gets the cluster's default, and an empty selector selects everything.
const MEANINGFUL_WHEN_EMPTY: [&str; 5] =
    ["emptyDir", "labelSelector", "namespaceSelector", "podSelector", "storageClassName"];

/// The structs that are there even when nothing is in them.
const NEVER_MISSING: &[(&str, &[&str])] = &[
    ("*", &["jobTemplate", "metadata", "spec", "status", "strategy", "template", "updateStrategy"]),
    ("Container", &["resources"]),
    ("PersistentVolumeClaimSpec", &["resources"]),
    ("PodSpec", &["securityContext"]),
    ("StatefulSetSpec", &["persistentVolumeClaimRetentionPolicy"]),
];

/// What the server keeps in every object's metadata.
const RECORDED: [&str; 5] = ["creationTimestamp", "generation", "managedFields", "resourceVersion", "uid"];

fn rows_of(
    table: &'static [(&str, &str, &str)],
    owner: &str,
) -> impl Iterator<Item = (&'static str, &'static str)> {
    table.iter().filter(move |row| row.0 == owner || row.0 == "*").map(|row| (row.1, row.2))
}

fn is_listed(table: &[(&str, &[&str])], owner: &str, key: &str) -> bool {
    table.iter().any(|(listed, keys)| (*listed == owner || *listed == "*") && keys.contains(&key))
}

fn is_spelt(value: &Data, text: &str) -> bool {
    match value {
        Data::Bool(flag) => text.parse() == Ok(*flag),
        _ => value.scalar_text().as_deref() == Some(text),
    }
}

/// Whether writing `value` is the same as leaving the field out.
pub fn is_always_default(owner: &str, key: &str, value: &Data) -> bool {
    rows_of(ALWAYS, owner).any(|(field, default)| field == key && is_spelt(value, default))
}

pub fn is_sometimes_default(owner: &str, key: &str, value: &Data) -> bool {
    rows_of(SOMETIMES, owner).any(|(field, default)| field == key && is_spelt(value, default))
}

pub fn is_assigned(owner: &str, key: &str) -> bool {
    is_listed(ASSIGNED, owner, key)
}

pub fn is_unstored_zero(owner: &str, key: &str, value: &Data) -> bool {
    (is_spelt(value, "false") || is_spelt(value, "0")) && is_listed(WITHOUT_ZERO, owner, key)
}

pub fn is_meaningful_when_empty(key: &str) -> bool {
    MEANINGFUL_WHEN_EMPTY.contains(&key)
}

/// Whether a field of this name may be there on a server, and not in what [`fill`] makes.
pub fn may_be_filled(key: &str) -> bool {
    RECORDED.contains(&key)
        || SOMETIMES.iter().any(|row| row.1 == key)
        || ASSIGNED.iter().any(|row| row.1.contains(&key))
}

/// Gives a struct its defaults. `shape_of` knows the fields of its type.
pub fn fill<'s>(owner: &str, fields: &mut Map, shape_of: impl Fn(&str) -> Option<&'s FieldType>) {
    for (key, default) in rows_of(ALWAYS, owner) {
        let value = match (shape_of(key), default.parse()) {
            (None, _) => continue,
            (Some(FieldType::Bool), _) => Data::Bool(default == "true"),
            (_, Ok(number)) => Data::Int(number),
            _ => default.into(),
        };
        supply(fields, key, value);
    }
    for key in NEVER_MISSING.iter().filter(|row| row.0 == owner || row.0 == "*").flat_map(|row| row.1) {
        if matches!(shape_of(key), Some(FieldType::Struct(_))) {
            supply(fields, key, Map::new());
        }
    }
    fill_from_others(owner, fields);
}

fn supply(fields: &mut Map, key: &str, value: impl Into<Data>) {
    if !fields.contains_key(key) {
        fields.insert(key, value);
    }
}

fn fill_from_others(owner: &str, fields: &mut Map) {
    let given = fields.clone();
    let text = |key| given.get(key).and_then(Data::as_str).unwrap_or_default();
    match owner {
        "Container" => supply(fields, "imagePullPolicy", pull_policy(text("image"))),
        "DaemonSetUpdateStrategy" | "DeploymentStrategy" if text("type") == "RollingUpdate" => {
            supply(fields, "rollingUpdate", Map::new());
        }
        "StatefulSetUpdateStrategy" if text("type").is_empty() => {
            fields.insert("type", "RollingUpdate");
            supply(fields, "rollingUpdate", Map::new());
        }
        "Job" => {
            let Some(spec) = fields.get_mut("spec").and_then(Data::as_map_mut) else { return };
            if !spec.contains_key("parallelism") {
                supply(spec, "completions", Data::Int(1));
            }
            supply(spec, "parallelism", Data::Int(1));
            supply(spec, "backoffLimit", Data::Int(6));
            supply(spec, "suspend", false);
        }
        "PodSpec" => {
            if let Some(account) = given.get("serviceAccountName").or(given.get("serviceAccount")) {
                fields.insert("serviceAccount", account.clone());
                fields.insert("serviceAccountName", account.clone());
            }
        }
        "Secret" => {
            let Some(Data::Map(plain)) = fields.remove("stringData") else { return };
            let mut data = given.get("data").and_then(Data::as_map).cloned().unwrap_or_default();
            for (key, value) in plain.iter() {
                data.insert(key.clone(), BASE64_STANDARD.encode(value.as_str().unwrap_or_default()));
            }
            fields.insert("data", data);
        }
        "Volume" if given.iter().all(|(key, _)| &**key == "name") => supply(fields, "emptyDir", Map::new()),
        "ServicePort" => supply(fields, "targetPort", given.get("port").cloned().unwrap_or_default()),
        "Subject" if matches!(text("kind"), "User" | "Group") => {
            supply(fields, "apiGroup", "rbac.authorization.k8s.io")
        }
        _ => {}
    }
}

pub fn pull_policy(image: &str) -> &'static str {
    let (name, digest) = image.split_once('@').unwrap_or((image, ""));
    let tag = name.rsplit('/').next().and_then(|last| last.split_once(':')).map(|(_, tag)| tag);
    if tag == Some("latest") || tag.is_none() && digest.is_empty() { "Always" } else { "IfNotPresent" }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schema::Schema;

    #[test]
    fn every_row_names_a_field_that_its_type_has() {
        let schema = Schema::newest();
        let valued = ALWAYS.iter().chain(SOMETIMES).map(|row| (row.0, row.1));
        let listed = ASSIGNED
            .iter()
            .chain(WITHOUT_ZERO)
            .chain(NEVER_MISSING)
            .flat_map(|row| row.1.iter().map(|key| (row.0, *key)));
        for (owner, key) in valued.chain(listed) {
            let mut types = (0..schema.types.len()).filter(|&it| owner == "*" || schema.name_of(it) == owner);
            assert!(types.any(|position| schema.field(position, key).is_some()), "{owner}.{key}");
        }
    }
}
