//! The pod that a controller makes of a template, as it reaches the plugins that judge it.

use std::sync::Arc;

use chartproof_gocompat::{Data, Map};

use super::limit_range;
use crate::field::{Field, Report};
use crate::quantity::Quantity;
use crate::{Apply, Server, identity};

const CONTAINER_LISTS: [&str; 3] = ["initContainers", "containers", "ephemeralContainers"];
const TOKEN_VOLUME: &str = "kube-api-access";
const TOKEN_FOLDER: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

/// A pod with its defaults, and with what the plugins before add. Its lists keep the indexes of the template.
pub struct Pod {
    data: Data,
    minor: u32,
}

impl Pod {
    /// The pod of `workload`, which may be a Pod itself, in a namespace with these LimitRanges. `None` if the template
    /// cannot be read.
    pub fn of(server: &Server, workload: &Data, template: &Data, ranges: &[&Data]) -> Option<Pod> {
        let mut written = template.as_map()?.clone();
        written.insert("apiVersion", "v1");
        written.insert("kind", "Pod");
        if identity(workload).1 != "Pod" {
            own(map_at(&mut written, "metadata"), workload);
        }
        let mut pod = server.stored(&written.into())?.as_map()?.clone();
        let spec = map_at(&mut pod, "spec");
        let is_on_host_network = spec.contains_key("hostNetwork");
        for container in containers_mut(spec) {
            let resources = map_at(container, "resources");
            add_missing(resources, "requests", resources.get("limits").cloned());
            for range in ranges {
                limit_range::add_defaults(server, range, resources);
            }
            if is_on_host_network {
                for port in maps_in(container.get_mut("ports")) {
                    port.insert("hostPort", port.get("containerPort").cloned().unwrap_or_default());
                }
            }
        }
        add_account(spec);
        add_scheduling(spec);
        Some(Pod { data: pod.into(), minor: server.minor() })
    }

    /// The whole object, for a policy.
    pub fn data(&self) -> &Data {
        &self.data
    }

    pub(super) fn report<'a>(&self) -> Report<'a> {
        Report::new(self.minor, Apply::Lenient)
    }
}

/// A controller names a pod after its workload, and is its owner.
fn own(metadata: &mut Map, workload: &Data) {
    let (api_version, kind) = match identity(workload) {
        (_, "Deployment" | "Rollout") => ("apps/v1", "ReplicaSet"),
        (_, "CronJob") => ("batch/v1", "Job"),
        own => own,
    };
    let name = workload.at(&["metadata", "name"]).and_then(Data::as_str).unwrap_or_default();
    let mut owner = texts(&[("apiVersion", api_version), ("kind", kind), ("name", name)]);
    owner.insert("controller", true);
    metadata.insert("ownerReferences", vec![Data::from(owner)]);
    metadata.insert("generateName", format!("{name}-"));
    metadata.insert("name", format!("{name}-0"));
    metadata.insert("namespace", workload.at(&["metadata", "namespace"]).cloned().unwrap_or_default());
}

/// Every pod has a ServiceAccount, and mounts its token unless it declines.
fn add_account(spec: &mut Map) {
    let account = spec.get("serviceAccountName").cloned().unwrap_or_else(|| "default".into());
    spec.insert("serviceAccount", account.clone());
    spec.insert("serviceAccountName", account);
    if spec.get("automountServiceAccountToken").and_then(Data::as_bool) == Some(false) {
        return;
    }
    let token = Map::from_iter([("serviceAccountToken", texts(&[("path", "token")]).into())]);
    let mut volume = texts(&[("name", TOKEN_VOLUME)]);
    map_at(&mut volume, "projected").insert("sources", vec![Data::from(token)]);
    append(spec, "volumes", volume);
    for container in containers_mut(spec) {
        let mut mount = texts(&[("name", TOKEN_VOLUME), ("mountPath", TOKEN_FOLDER)]);
        mount.insert("readOnly", true);
        append(container, "volumeMounts", mount);
    }
}

fn add_scheduling(spec: &mut Map) {
    if !spec.contains_key("enableServiceLinks") {
        spec.insert("enableServiceLinks", true);
    }
    if !spec.contains_key("priorityClassName") {
        spec.insert("priority", Data::Int(0));
    }
    for taint in ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"] {
        let mut toleration = texts(&[("key", taint), ("operator", "Exists"), ("effect", "NoExecute")]);
        toleration.insert("tolerationSeconds", Data::Int(300));
        append(spec, "tolerations", toleration);
    }
}

fn texts(entries: &[(&str, &str)]) -> Map {
    entries.iter().map(|&(key, text)| (key, Data::from(text))).collect()
}

fn append(owner: &mut Map, key: &str, item: Map) {
    let mut items = owner.get(key).and_then(Data::as_list).unwrap_or_default().to_vec();
    items.push(item.into());
    owner.insert(key, items);
}

/// The map under `key`, which is made if there is none.
fn map_at<'m>(owner: &'m mut Map, key: &str) -> &'m mut Map {
    if owner.get(key).and_then(Data::as_map).is_none() {
        owner.insert(key, Map::new());
    }
    owner.get_mut(key).and_then(Data::as_map_mut).expect("it was just made")
}

fn maps_in(list: Option<&mut Data>) -> impl Iterator<Item = &mut Map> {
    let items = if let Some(Data::List(items)) = list { &mut Arc::make_mut(items)[..] } else { &mut [] };
    items.iter_mut().filter_map(Data::as_map_mut)
}

fn containers_mut(spec: &mut Map) -> impl Iterator<Item = &mut Map> {
    let lists = spec.iter_mut().filter(|(key, _)| CONTAINER_LISTS.contains(&&***key));
    lists.flat_map(|(_, list)| maps_in(Some(list)))
}

/// Adds to the `limits` or the `requests` each of `amounts` that they lack.
pub(super) fn add_missing(resources: &mut Map, side: &str, amounts: Option<Data>) {
    for (name, amount) in amounts.iter().filter_map(Data::as_map).flat_map(Map::iter) {
        let listed = map_at(resources, side);
        if !listed.contains_key(name) {
            listed.insert(name.clone(), amount.clone());
        }
    }
}

pub(super) fn containers(spec: Field<'_>) -> impl Iterator<Item = Field<'_>> {
    CONTAINER_LISTS.into_iter().flat_map(move |list| spec.key(list).items())
}

/// What a container, a pod or a claim has of one resource among its `limits` or its `requests`.
pub(super) fn amount(owner: Field, side: &str, resource: &str) -> Option<Quantity> {
    Quantity::of(owner.data.at(&["resources", side, resource])?)
}

/// The most that the pod holds at one time, unless no container names the resource. Init containers run one after
/// the other, beside the sidecars that came before them.
pub(super) fn total(spec: Field, side: &str, resource: &str) -> Option<Quantity> {
    if let Some(of_pod) = amount(spec, side, resource) {
        return Some(of_pod);
    }
    containers(spec).find_map(|container| amount(container, side, resource))?;
    let of = |container| amount(container, side, resource).unwrap_or(Quantity::ZERO);
    let mut sidecars = Quantity::ZERO;
    let mut peak = Quantity::ZERO;
    for container in spec.key("initContainers").items() {
        peak = peak.max(sidecars + of(container));
        if container.key("restartPolicy").text() == "Always" {
            sidecars = sidecars + of(container);
        }
    }
    Some(peak.max(spec.key("containers").items().fold(sidecars, |sum, container| sum + of(container))))
}
