//! The server's rules for changing an object of a built-in kind.

mod canonical;
pub mod patch;
mod pods;
mod service;
mod storage;

use chartproof_gocompat::{Data, Map};

use crate::field::{Field, Report};
use crate::schema::Schema;
use crate::{Apply, Refusal, identity, is_live, syntax};

const ALWAYS: u32 = u32::MAX;

/// A kind, a field that cannot change, and the last minor in which that is so.
const FIXED: &[(&str, &str, u32)] = &[
    ("CSIDriver", "spec.attachRequired", ALWAYS),
    ("CSIDriver", "spec.fsGroupPolicy", 29),
    ("CSIDriver", "spec.podInfoOnMount", 29),
    ("CSIDriver", "spec.storageCapacity", 22),
    ("ClusterRoleBinding", "roleRef", ALWAYS),
    ("ControllerRevision", "data", ALWAYS),
    ("CustomResourceDefinition", "spec.names.kind", ALWAYS),
    ("CustomResourceDefinition", "spec.scope", ALWAYS),
    ("DaemonSet", "spec.selector", ALWAYS),
    ("Deployment", "spec.selector", ALWAYS),
    ("EndpointSlice", "addressType", ALWAYS),
    ("IPAddress", "spec.parentRef", ALWAYS),
    ("IngressClass", "spec.controller", ALWAYS),
    ("Job", "spec.backoffLimitPerIndex", ALWAYS),
    ("Job", "spec.completionMode", ALWAYS),
    ("Job", "spec.managedBy", ALWAYS),
    ("Job", "spec.podFailurePolicy", ALWAYS),
    ("Job", "spec.successPolicy", ALWAYS),
    ("PersistentVolume", "spec.volumeMode", ALWAYS),
    ("PriorityClass", "preemptionPolicy", ALWAYS),
    ("PriorityClass", "value", ALWAYS),
    ("ReplicaSet", "spec.selector", ALWAYS),
    ("RoleBinding", "roleRef", ALWAYS),
    ("RuntimeClass", "handler", ALWAYS),
    ("Secret", "type", ALWAYS),
    ("StatefulSet", "spec.minReadySeconds", 22),
    ("StatefulSet", "spec.podManagementPolicy", ALWAYS),
    ("StatefulSet", "spec.revisionHistoryLimit", 32),
    ("StatefulSet", "spec.selector", ALWAYS),
    ("StatefulSet", "spec.serviceName", ALWAYS),
    ("StatefulSet", "spec.volumeClaimTemplates", ALWAYS),
    ("StorageClass", "parameters", ALWAYS),
    ("StorageClass", "provisioner", ALWAYS),
    ("StorageClass", "reclaimPolicy", ALWAYS),
    ("StorageClass", "volumeBindingMode", ALWAYS),
    ("VolumeAttachment", "spec", ALWAYS),
    ("VolumeAttributesClass", "driverName", ALWAYS),
    ("VolumeAttributesClass", "parameters", ALWAYS),
];

type Rule = fn(Change);

/// The rules that have conditions.
const RULES: &[(&str, Rule)] = &[
    ("CSIDriver", storage::driver),
    ("ConfigMap", sealed),
    ("CustomResourceDefinition", definition),
    ("Deployment", pods::deployment),
    ("Job", pods::job),
    ("PersistentVolume", storage::volume),
    ("PersistentVolumeClaim", storage::claim),
    ("Pod", pods::pod),
    ("ResourceQuota", quota),
    ("Secret", sealed),
    ("Service", service::service),
    ("StatefulSet", pods::stateful_set),
];

pub fn check(old: &Data, new: &Data, minor: u32, apply: Apply) -> Vec<Refusal> {
    let ((api_version, kind), schema) = (identity(new), Schema::of(minor));
    let fixed = || FIXED.iter().filter(|row| row.0 == kind && minor <= row.2);
    let rule = RULES.iter().find(|row| row.0 == kind);
    let Some(shape) = schema.kind(api_version, kind).filter(|_| rule.is_some() || fixed().next().is_some())
    else {
        return Vec::new();
    };
    let read = |object: &Data| {
        let reading = Report::new(minor, Apply::Lenient);
        let decoded = schema.decode(&shape, reading.root(object));
        (!reading.is_malformed())
            .then(|| canonical::canonical(schema, &shape, decoded.as_ref().unwrap_or(object), 0))
    };
    // An object that cannot be read was never stored, or is refused whatever came before it.
    let (Some(before), Some(after)) = (read(old), read(new)) else { return Vec::new() };
    let report = Report::new(minor, apply);
    let change = Change { old: report.root(&before), new: report.root(&after), kind, is_live: is_live(old) };
    fixed().for_each(|(_, path, _)| change.fixed(path));
    if let Some((_, rule)) = rule {
        rule(change);
    }
    report.verdict().refusals
}

/// The same place in the old object and the new, both without their defaults.
#[derive(Clone, Copy)]
struct Change<'a> {
    old: Field<'a>,
    new: Field<'a>,
    kind: &'a str,
    /// Whether `old` is from a server, and so may hold what no manifest gave it.
    is_live: bool,
}

impl<'a> Change<'a> {
    fn at(self, keys: &'a str) -> Self {
        Change { old: self.old.at(keys), new: self.new.at(keys), ..self }
    }

    fn key(self, key: &'a str) -> Self {
        Change { old: self.old.key(key), new: self.new.key(key), ..self }
    }

    fn differs(self) -> bool {
        self.old.data != self.new.data
    }

    fn fixed(self, keys: &'a str) {
        let name = keys.strip_prefix("spec.").unwrap_or(keys);
        self.at(keys)
            .refuse_any(&format!("the {name} of an existing {} cannot change", self.kind), &|_, _| false);
    }

    /// Refuses the first difference, at the deepest field that tells it. `may_change` is asked of each entry of
    /// a map, with the map and the entry's key.
    fn refuse_any(self, message: &str, may_change: &dyn Fn(Change<'a>, &str) -> bool) {
        if let Some(field) = self.first_difference(may_change) {
            field.refuse(message);
        }
    }

    fn first_difference(self, may_change: &dyn Fn(Change<'a>, &str) -> bool) -> Option<Field<'a>> {
        match (self.old.data, self.new.data) {
            (old, new) if old == new => None,
            (Data::List(old), Data::List(new)) if old.len() == new.len() => {
                (0..new.len()).find_map(|index| {
                    Change { old: self.old.item(index), new: self.new.item(index), ..self }
                        .first_difference(may_change)
                })
            }
            (Data::Map(_) | Data::Null, Data::Map(_) | Data::Null) if self.old.len() + self.new.len() > 0 => {
                let keys = self.new.entries().chain(self.old.entries().filter(|(key, _)| !self.new.has(key)));
                let mut keys = keys.map(|(key, _)| key).filter(|key| !may_change(self, key));
                keys.find_map(|key| self.key(key).first_difference(may_change))
            }
            _ => Some(self.new),
        }
    }
}

/// A ConfigMap or a Secret that is marked immutable.
fn sealed(change: Change) {
    if !change.old.at("immutable").is_true() || !change.new.since(19) {
        return;
    }
    let flag = change.new.at("immutable");
    flag.refuse_if(!flag.is_true(), "an object that is immutable must stay so");
    let message = format!("this {} is immutable, so its data cannot change", change.kind);
    let (plain, encoded) =
        if change.kind == "Secret" { ("stringData", "data") } else { ("data", "binaryData") };
    let (old, new) = (contents(change.old, plain, encoded), contents(change.new, plain, encoded));
    // What apply once wrote through `stringData` is not its own, so it stays when it is no longer given.
    let stays = |key: &str| change.kind == "Secret" && (change.is_live || change.old.at(plain).has(key));
    let removed = old.iter().filter(|(key, _)| !new.contains_key(key) && !stays(key));
    if let Some((key, _)) =
        new.iter().filter(|(key, value)| old.get(key) != Some(value)).chain(removed).next()
    {
        let is_plain = change.new.at(plain).has(key)
            || !change.new.at(encoded).has(key) && change.old.at(plain).has(key);
        change.new.at(if is_plain { plain } else { encoded }).refuse_below([&**key], message);
    }
}

/// The entries, each byte as one character so that text and binary data compare.
fn contents(object: Field, plain: &'static str, encoded: &'static str) -> Map {
    let spelt = |bytes: &[u8]| Data::from(bytes.iter().map(|&byte| char::from(byte)).collect::<String>());
    let decoded = |entry: Field| spelt(&syntax::base64_bytes(entry.text()).unwrap_or_default());
    let encoded = object.at(encoded).entries().map(|(key, entry)| (key, decoded(entry)));
    encoded
        .chain(object.at(plain).entries().map(|(key, entry)| (key, spelt(entry.text().as_bytes()))))
        .collect()
}

fn quota(change: Change) {
    let scopes = change.at("spec.scopes");
    let covers = |one: Field, other: Field| one.items().all(|scope| other.lists(scope.text()));
    let is_same = covers(scopes.old, scopes.new) && covers(scopes.new, scopes.old);
    scopes.new.refuse_if(!is_same, "the scopes of an existing ResourceQuota cannot change");
}

/// A version in which objects may be stored has to stay.
fn definition(change: Change) {
    let versions = change.at("spec.versions");
    let marked =
        versions.old.items().filter(|version| version.at("storage").is_true()).map(|it| it.at("name"));
    let kept: foldhash::HashSet<&str> = versions.new.items().map(|it| it.at("name").text()).collect();
    for stored in marked.chain(change.old.at("status.storedVersions").items()) {
        if !kept.contains(stored.text()) && versions.new.is_set() {
            let name = crate::field::quoted(stored.text());
            versions
                .new
                .refuse(format!("objects may be stored as the version {name}, so it cannot be removed"));
        }
    }
}
