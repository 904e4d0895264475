//! What the API server and the deploy tools do to an object by themselves.
//!
//! A field is known by its name and its parent's. Where a table lacks a name, the field is reported.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chartproof_gocompat::{Data, Map, Step};

use super::is_secret;
use super::quantity::amount;

/// The lists that a patch merges item by item, with the key that it goes by. It replaces all others.
#[rustfmt::skip]
const MERGED_LISTS: &[(&str, &str)] = &[
    ("containers", "name"), ("initContainers", "name"), ("ephemeralContainers", "name"), ("env", "name"),
    ("volumes", "name"), ("volumeMounts", "mountPath"), ("volumeDevices", "devicePath"), ("hostAliases", "ip"),
    ("imagePullSecrets", "name"), ("topologySpreadConstraints", "topologyKey"), ("resourceClaims", "name"),
    ("schedulingGates", "name"), ("secrets", "name"), ("webhooks", "name"), ("matchConditions", "name"),
    ("variables", "name"), ("ownerReferences", "uid"),
];

/// The booleans and numbers whose zero is not stored. Newer fields are pointers, and keep it.
const DROPPED_ZEROS: &str = "hostNetwork hostPID hostIPC readOnly stdin stdinOnce tty paused globalDefault \
    publishNotReadyAddresses preserveUnknownFields deprecated nullable uniqueItems exclusiveMinimum \
    exclusiveMaximum x-kubernetes-embedded-resource x-kubernetes-int-or-string insecureSkipTLSVerify \
    initialDelaySeconds timeoutSeconds periodSeconds successThreshold failureThreshold minReadySeconds \
    hostPort nodePort healthCheckNodePort targetPort";

/// The texts and maps that mean something when they are empty.
const KEPT_EMPTY: &str = "storageClassName emptyDir namespaceSelector podSelector labelSelector";

/// Defaults with one value, each row for a kind, for a parent field that ends so, or for any.
const DEFAULTS: &[(&str, &str)] = &[
    ("", "protocol=TCP terminationMessagePath=/dev/termination-log terminationMessagePolicy=File"),
    ("", "defaultMode=420 expirationSeconds=3600 divisor=0 volumeMode=Filesystem phase=Pending"),
    ("", "apiGroup=rbac.authorization.k8s.io preemptionPolicy=PreemptLowerPriority"),
    ("spec", "dnsPolicy=ClusterFirst restartPolicy=Always schedulerName=default-scheduler"),
    ("spec", "terminationGracePeriodSeconds=30 enableServiceLinks=true"),
    ("fieldRef", "apiVersion=v1"),
    ("httpGet", "scheme=HTTP path=/"),
    ("Probe", "timeoutSeconds=1 periodSeconds=10 successThreshold=1 failureThreshold=3"),
    ("Deployment", "replicas=1 revisionHistoryLimit=10 progressDeadlineSeconds=600"),
    ("Deployment", "type=RollingUpdate maxSurge=25% maxUnavailable=25%"),
    ("ReplicaSet", "replicas=1"),
    ("ReplicationController", "replicas=1"),
    ("DaemonSet", "revisionHistoryLimit=10 type=RollingUpdate maxSurge=0 maxUnavailable=1"),
    ("StatefulSet", "replicas=1 revisionHistoryLimit=10 type=RollingUpdate partition=0"),
    ("StatefulSet", "podManagementPolicy=OrderedReady whenDeleted=Retain whenScaled=Retain"),
    ("StatefulSet", "apiVersion=v1 kind=PersistentVolumeClaim"),
    ("Job", "backoffLimit=6 completions=1 parallelism=1 completionMode=NonIndexed suspend=false"),
    ("Job", "manualSelector=false podReplacementPolicy=TerminatingOrFailed"),
    ("CronJob", "concurrencyPolicy=Allow suspend=false successfulJobsHistoryLimit=3"),
    ("CronJob", "failedJobsHistoryLimit=1"),
    ("Service", "type=ClusterIP sessionAffinity=None ipFamilyPolicy=SingleStack"),
    ("Service", "internalTrafficPolicy=Cluster externalTrafficPolicy=Cluster"),
    ("Service", "allocateLoadBalancerNodePorts=true"),
    ("Secret", "type=Opaque"),
    ("HorizontalPodAutoscaler", "minReplicas=1 selectPolicy=Max"),
    ("StorageClass", "reclaimPolicy=Delete volumeBindingMode=Immediate"),
    ("MutatingWebhookConfiguration", WEBHOOK_DEFAULTS),
    ("ValidatingWebhookConfiguration", WEBHOOK_DEFAULTS),
    ("service", "port=443"),
    ("conversion", "strategy=None"),
];
const WEBHOOK_DEFAULTS: &str =
    "matchPolicy=Equivalent failurePolicy=Fail reinvocationPolicy=Never scope=* timeoutSeconds=10";

/// Fields that the server fills with a value that depends on others.
const ASSIGNED: &str = "clusterIP clusterIPs ipFamilies nodePort healthCheckNodePort targetPort imagePullPolicy \
    policyTypes listKind singular volumeName";

/// Maps of resource names to quantities, and single quantities.
const RESOURCE_LISTS: &str = "limits requests hard capacity overhead podFixed default defaultRequest max min \
    maxLimitRequestRatio";
const QUANTITIES: &str = "sizeLimit divisor averageValue targetValue targetAverageValue";

/// The labels and annotations by which tools know their own objects, and the server its revisions.
const BOOKKEEPING: &[&str] = &[
    "app.kubernetes.io/managed-by",
    "meta.helm.sh/",
    "helm.toolkit.fluxcd.io/",
    "argocd.argoproj.io/instance",
    "argocd.argoproj.io/tracking-id",
    "argocd.argoproj.io/installation-id",
    "pulumi.com/autonamed",
    "deployment.kubernetes.io/revision",
    "deprecated.daemonset.template.generation",
    "kubernetes.io/metadata.name",
    LAST_APPLIED,
];

pub(crate) const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

fn has(words: &str, word: &str) -> bool {
    words.split(' ').any(|it| it == word)
}

/// The key `up` steps before the end of `path`. An item of a list has none.
pub(crate) fn key_at(path: &[Step], up: usize) -> &str {
    if let Some(Step::Key(key)) = path.iter().rev().nth(up) { key } else { "" }
}

/// Whether `path` is made of just these keys.
pub(crate) fn is_path(path: &[Step], keys: &[&str]) -> bool {
    path.len() == keys.len() && keys.iter().rev().enumerate().all(|(up, key)| key_at(path, up) == *key)
}

/// The key by which a patch merges the list at `path` of a built-in kind, if it does.
pub(crate) fn merge_key(kind: &str, path: &[Step]) -> Option<&'static str> {
    match (kind, key_at(path, 0)) {
        ("ServiceAccount", "imagePullSecrets") => None,
        ("Service", "ports") => Some("port"),
        (_, "ports") => key_at(path, 2).ends_with("ontainers").then_some("containerPort"),
        (_, field) => MERGED_LISTS.iter().find(|(list, _)| *list == field).map(|(_, key)| *key),
    }
}

/// Whether this is an entry of a map of the user's own strings, which has no defaults and keeps `""`.
pub(crate) fn is_table_entry(path: &[Step], value: &Data) -> bool {
    let table = key_at(path, 1);
    value.as_str().is_some()
        && (has("labels annotations matchLabels nodeSelector selector", table)
            || (path.len() == 2 && has("data binaryData", table)))
}

/// Whether a built-in kind stores nothing for this value.
pub(crate) fn is_dropped(path: &[Step], value: &Data) -> bool {
    let field = key_at(path, 0);
    match value {
        Data::Null => true,
        _ if field.is_empty() || is_table_entry(path, value) => false,
        Data::Bool(false) | Data::Int(0) => has(DROPPED_ZEROS, field),
        Data::Str(text) => text.is_empty() && !has(KEPT_EMPTY, field),
        Data::List(items) => items.is_empty(),
        Data::Map(map) => map.is_empty() && !has(KEPT_EMPTY, field),
        _ => false,
    }
}

pub(crate) fn is_zero(value: &Data) -> bool {
    match value {
        Data::Str(text) => text.is_empty(),
        Data::List(items) => items.is_empty(),
        Data::Map(map) => map.is_empty(),
        other => matches!(other, Data::Null | Data::Bool(false) | Data::Int(0)),
    }
}

/// Whether a built-in kind has this value when it is given none.
pub(crate) fn is_default(kind: &str, path: &[Step], value: &Data) -> bool {
    let field = key_at(path, 0);
    let text = value.as_bool().map(|flag| flag.to_string().into()).or_else(|| value.scalar_text());
    let rows = DEFAULTS.iter().filter(|(place, _)| *place == kind || key_at(path, 1).ends_with(place));
    let mut defaults = rows.flat_map(|(_, row)| row.split(' '));
    match field {
        _ if is_table_entry(path, value) => false,
        // The old name of `serviceAccountName`, which the server keeps equal to it.
        "serviceAccount" => true,
        _ => text.is_some_and(|text| defaults.any(|it| it.split_once('=') == Some((field, &text)))),
    }
}

pub(crate) fn is_assigned(path: &[Step], value: &Data) -> bool {
    has(ASSIGNED, key_at(path, 0)) && !is_table_entry(path, value)
}

/// Whether a tool or the server keeps its own books in this field, which the chart does not have.
pub(crate) fn is_bookkeeping(path: &[Step]) -> bool {
    let is_in = |field| path.len() > 1 && is_path(&path[..2], &["metadata", field]);
    let key = key_at(path, 0);
    let is_known = |known: &&str| if known.ends_with('/') { key.starts_with(known) } else { key == *known };
    is_in("finalizers")
        || is_path(path, &["spec", "finalizers"])
        || ((is_in("labels") || is_in("annotations")) && BOOKKEEPING.iter().any(is_known))
}

/// Whether `live` is how the server writes `desired`.
pub(crate) fn is_respelled(path: &[Step], desired: &Data, live: &Data, is_builtin: bool) -> bool {
    let (field, parent) = (key_at(path, 0), key_at(path, 1));
    let amounts = |places| [desired, live].map(|value| amount(&value.scalar_text()?, places));
    let bytes = |value: &Data| BASE64_STANDARD.decode(value.as_str()?.replace(['\r', '\n'], "")).ok();
    match (desired, live) {
        (Data::Int(whole), Data::Float(float)) | (Data::Float(float), Data::Int(whole)) => {
            *whole as f64 == *float
        }
        // An operator that writes its resource back rewrites these as the server would.
        _ if has(if is_builtin { RESOURCE_LISTS } else { "limits requests" }, parent) => {
            matches!(amounts(3), [Some(a), Some(b)] if a == b)
        }
        _ if !is_builtin => false,
        _ if field == "caBundle" || parent == "binaryData" => {
            bytes(desired).is_some_and(|it| Some(it) == bytes(live))
        }
        _ if is_table_entry(path, live) => false,
        _ if has(QUANTITIES, field) || (parent, field) == ("target", "value") => {
            matches!(amounts(9), [Some(a), Some(b)] if a == b)
        }
        _ => false,
    }
}

/// What of `object` a deploy decides, in the form in which it is stored.
pub(crate) fn comparable(object: &Data) -> Data {
    let Some(mut fields) = object.as_map().cloned() else { return object.clone() };
    for key in ["apiVersion", "kind", "status"] {
        fields.remove(key);
    }
    if let Some(metadata) = fields.get("metadata").and_then(Data::as_map) {
        let kept =
            metadata.iter().filter(|(key, _)| has("labels annotations finalizers ownerReferences", key));
        // Helm merges its own labels and annotations into these, so a null there deletes nothing.
        let kept = kept.filter(|(_, value)| !value.is_null());
        let kept: Map = kept.map(|(key, value)| (key.clone(), value.clone())).collect();
        fields.insert("metadata", kept);
    }
    if fields.get("aggregationRule").is_some_and(|rule| !rule.is_null()) {
        fields.remove("rules");
    }
    if is_secret(object) && object.get("apiVersion").and_then(Data::as_str) == Some("v1") {
        let entries = |field| object.get(field).and_then(Data::as_map).into_iter().flat_map(Map::iter);
        let unwrapped =
            |value: &Data| value.as_str().map_or(value.clone(), |it| it.replace(['\r', '\n'], "").into());
        let encoded =
            |value: &Data| Data::from(BASE64_STANDARD.encode(&*value.scalar_text().unwrap_or_default()));
        let data = entries("data").map(|(key, value)| (key.clone(), unwrapped(value)));
        let data: Map =
            data.chain(entries("stringData").map(|(key, it)| (key.clone(), encoded(it)))).collect();
        fields.remove("stringData");
        fields.insert("data", data);
    }
    fields.into()
}
