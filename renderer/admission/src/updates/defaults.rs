//! Brings an object into a form in which two are equal if the server holds the same for both.
//!
//! A field that has its default is removed, so a manifest and a live object come out alike. Lists keep their
//! indexes, so a path into this form is a path into the object as it was written.

use chartproof_gocompat::{Data, Map};

use crate::field::whole_number;
use crate::quantity::Quantity;
use crate::schema::{Schema, Shape};

const DEEPEST: usize = 64;

/// Type, field and default, for the fields that cannot change. `*` is any type. A default of `false` or `0` marks
/// a field that is no pointer; in any other field those values differ from a missing one.
const DEFAULTS: &[(&str, &str, &str)] = &[
    ("*", "defaultMode", "420"),
    ("*", "readOnly", "false"),
    ("*", "volumeMode", "Filesystem"),
    ("CSIDriverSpec", "attachRequired", "true"),
    ("CSIDriverSpec", "fsGroupPolicy", "ReadWriteOnceWithFSType"),
    ("CSIDriverSpec", "podInfoOnMount", "false"),
    ("CSIDriverSpec", "storageCapacity", "false"),
    ("Container", "stdin", "false"),
    ("Container", "stdinOnce", "false"),
    ("Container", "terminationMessagePath", "/dev/termination-log"),
    ("Container", "terminationMessagePolicy", "File"),
    ("Container", "tty", "false"),
    ("ContainerPort", "hostPort", "0"),
    ("ContainerPort", "protocol", "TCP"),
    ("HTTPGetAction", "path", "/"),
    ("HTTPGetAction", "scheme", "HTTP"),
    ("ISCSIPersistentVolumeSource", "iscsiInterface", "default"),
    ("ISCSIVolumeSource", "iscsiInterface", "default"),
    ("JobSpec", "completionMode", "NonIndexed"),
    ("ObjectFieldSelector", "apiVersion", "v1"),
    ("PodFailurePolicyOnPodConditionsPattern", "status", "True"),
    ("PodSpec", "dnsPolicy", "ClusterFirst"),
    ("PodSpec", "hostIPC", "false"),
    ("PodSpec", "hostNetwork", "false"),
    ("PodSpec", "hostPID", "false"),
    ("PodSpec", "restartPolicy", "Always"),
    ("PodSpec", "schedulerName", "default-scheduler"),
    ("PodSpec", "terminationGracePeriodSeconds", "30"),
    ("PriorityClass", "preemptionPolicy", "PreemptLowerPriority"),
    ("PriorityClass", "value", "0"),
    ("Probe", "failureThreshold", "0"),
    ("Probe", "failureThreshold", "3"),
    ("Probe", "initialDelaySeconds", "0"),
    ("Probe", "periodSeconds", "0"),
    ("Probe", "periodSeconds", "10"),
    ("Probe", "successThreshold", "0"),
    ("Probe", "successThreshold", "1"),
    ("Probe", "timeoutSeconds", "0"),
    ("Probe", "timeoutSeconds", "1"),
    ("ResourceFieldSelector", "divisor", "0"),
    ("RoleRef", "apiGroup", "rbac.authorization.k8s.io"),
    ("Secret", "type", "Opaque"),
    ("ServiceAccountTokenProjection", "expirationSeconds", "3600"),
    ("StatefulSetSpec", "minReadySeconds", "0"),
    ("StatefulSetSpec", "podManagementPolicy", "OrderedReady"),
    ("StatefulSetSpec", "revisionHistoryLimit", "10"),
    ("StorageClass", "reclaimPolicy", "Delete"),
    ("StorageClass", "volumeBindingMode", "Immediate"),
];
/// Type, field, and the first minor that stores it by default.
const GATED: &[(&str, &str, u32)] = &[
    ("JobSpec", "backoffLimitPerIndex", 29),
    ("JobSpec", "completionMode", 22),
    ("JobSpec", "managedBy", 32),
    ("JobSpec", "podFailurePolicy", 26),
    ("JobSpec", "successPolicy", 31),
];
/// The types whose empty value is the same as none.
const NEVER_MISSING: [&str; 5] = [
    "ObjectMeta",
    "PodSecurityContext",
    "ResourceRequirements",
    "VolumeResourceRequirements",
    "EmptyDirVolumeSource",
];

/// `data` must have been decoded.
pub fn canonical(schema: &Schema, shape: &Shape, data: &Data, depth: usize) -> Data {
    match (shape, data) {
        _ if depth > DEEPEST => data.clone(),
        (Shape::Struct(position), Data::Map(map)) => structure(schema, *position, map, depth).into(),
        (Shape::Map(values), Data::Map(map)) => {
            let entries =
                map.iter().map(|(key, value)| (key.clone(), canonical(schema, values, value, depth + 1)));
            entries.collect::<Map>().into()
        }
        (Shape::List(shape, _), Data::List(items)) => {
            items.iter().map(|item| canonical(schema, shape, item, depth + 1)).collect::<Vec<_>>().into()
        }
        (Shape::Quantity, _) => {
            Quantity::of(data).map_or(Data::Null, |it| format!("{}e-3", it.thousandths()).into())
        }
        _ => whole_number(data).map_or_else(|| data.clone(), Data::Int),
    }
}

fn structure(schema: &Schema, position: usize, map: &Map, depth: usize) -> Map {
    let owner = schema.name_of(position);
    let fields = map.iter().filter_map(|(key, written)| {
        let shape = schema.field(position, key).filter(|_| !is_default(owner, key, written))?;
        if GATED.iter().any(|row| row.0 == owner && row.1 == &**key && schema.minor < row.2) {
            return None;
        }
        let value = canonical(schema, shape, written, depth + 1);
        let is_nothing = match (shape, &value) {
            // An empty class is a claim's way to ask for none, where a missing one gets the cluster's default.
            // An empty address is one that an old server takes for a change.
            (_, Data::Str(text)) => text.is_empty() && !matches!(&**key, "storageClassName" | "clusterIP"),
            (_, Data::List(items)) => items.is_empty(),
            (Shape::Struct(inner), Data::Map(map)) => {
                map.is_empty() && NEVER_MISSING.contains(&schema.name_of(*inner))
            }
            (_, Data::Map(map)) => map.is_empty(),
            _ => false,
        };
        (!is_nothing).then(|| (key.clone(), value))
    });
    let mut map: Map = fields.collect();
    match owner {
        "Container" if !map.contains_key("imagePullPolicy") => {
            let policy = pull_policy(map.get("image").and_then(Data::as_str).unwrap_or_default());
            map.insert("imagePullPolicy", policy);
        }
        "PodSpec" => {
            if let Some(account) =
                map.remove("serviceAccount").filter(|_| !map.contains_key("serviceAccountName"))
            {
                map.insert("serviceAccountName", account);
            }
        }
        "PersistentVolumeClaim" if depth > 0 => {
            ["apiVersion", "kind", "status"].iter().for_each(|key| drop(map.remove(key)))
        }
        _ => {}
    }
    map
}

fn is_default(owner: &str, key: &str, value: &Data) -> bool {
    let mut defaults = DEFAULTS.iter().filter(|row| row.1 == key && (row.0 == owner || row.0 == "*"));
    defaults.any(|(_, _, default)| match value {
        Data::Bool(flag) => default.parse() == Ok(*flag),
        _ => value.scalar_text().as_deref() == Some(*default),
    })
}

fn pull_policy(image: &str) -> &'static str {
    let (name, digest) = image.split_once('@').unwrap_or((image, ""));
    let tag = name.rsplit('/').next().and_then(|last| last.split_once(':')).map(|(_, tag)| tag);
    if tag == Some("latest") || tag.is_none() && digest.is_empty() { "Always" } else { "IfNotPresent" }
}
