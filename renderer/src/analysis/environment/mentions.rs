//! Which objects mention a name. They count because others create objects too: an operator from a custom resource,
//! and a hook from its arguments.

use chartproof_gocompat::{Data, Text};

use super::{Field, kinds};
use crate::analysis::RenderedObject;
use crate::cluster::is_kubernetes_group;
use crate::server::defined_scope;

/// No name is longer.
const LONGEST_NAME: usize = 253;

/// The groups whose objects only point at others, so that nothing is created for them.
const POINTING_GROUPS: [&str; 12] = [
    "autoscaling.k8s.io",
    "cilium.io",
    "helm.toolkit.fluxcd.io",
    "keda.sh",
    "kustomize.toolkit.fluxcd.io",
    "networking.istio.io",
    "route.openshift.io",
    "security.istio.io",
    "security.openshift.io",
    "source.toolkit.fluxcd.io",
    "traefik.containo.us",
    "traefik.io",
];

/// The same for some kinds of groups that have others too.
const POINTING_KINDS: [&str; 12] = [
    "AlertmanagerConfig",
    "GRPCRoute",
    "HTTPRoute",
    "PodMonitor",
    "Probe",
    "PrometheusRule",
    "ReferenceGrant",
    "ScrapeConfig",
    "ServiceMonitor",
    "TCPRoute",
    "TLSRoute",
    "UDPRoute",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mention {
    /// In an annotation, a ConfigMap or any container's arguments, or as below.
    Passing,
    /// By something that is made to create objects: a custom resource, a Job, or a Role that may write this name.
    Strong,
}

/// Visits each word that `object` mentions at least so strongly.
pub(super) fn each(object: &RenderedObject, least: Mention, visit: &mut dyn FnMut(&str)) {
    let root = Field::root(&object.data);
    let mut visit_all = |field: Option<Field<'_>>| {
        if let Some(field) = field {
            each_text(field.data, &mut |text| each_word(text, visit));
        }
    };
    if object.is_operated() {
        visit_all(root.at("metadata.name"));
        visit_all(root.at("spec"));
    }
    if kinds::ROLE.is_of(&object.key) || kinds::CLUSTER_ROLE.is_of(&object.key) {
        for rule in
            root.items("rules").iter().filter(|rule| lists(rule, "verbs", &["create", "update", "patch"]))
        {
            visit_all(rule.at("resourceNames"));
        }
    }
    let is_job = object.runs_once() || &*object.key.kind == "CronJob";
    if is_job || least == Mention::Passing {
        for container in object.pods().iter().flat_map(|pods| pods.containers()) {
            visit_all(container.at("command"));
            visit_all(container.at("args"));
            for variable in container.items("env") {
                visit_all(variable.at("value"));
            }
        }
    }
    if least == Mention::Passing {
        visit_all(root.at("metadata.annotations"));
        if kinds::CONFIG_MAP.is_of(&object.key) {
            visit_all(root.at("data"));
        }
    }
}

/// Visits each string of `object` that could be the name of another.
pub(super) fn each_name(object: &RenderedObject, visit: &mut dyn FnMut(Text)) {
    if defined_scope(&object.data).is_none() {
        each_text(&object.data, &mut |text| {
            if text.len() <= LONGEST_NAME {
                visit(text.clone());
            }
        });
    }
}

impl RenderedObject {
    /// Whether it is a custom resource for which an operator may create objects, under names of its own choice.
    pub fn is_operated(&self) -> bool {
        !is_kubernetes_group(self.api_version())
            && !POINTING_GROUPS.contains(&&*self.key.group)
            && !POINTING_KINDS.contains(&&*self.key.kind)
            && self.pods().is_none()
    }

    /// Whether this Role or ClusterRole allows one of the verbs on a resource such as `pods`.
    pub fn grants(&self, resource: &str, verbs: &[&str]) -> bool {
        let rules = Field::root(&self.data).items("rules");
        rules.iter().any(|rule| lists(rule, "resources", &[resource]) && lists(rule, "verbs", verbs))
    }

    /// Whether it mentions the name strongly.
    pub fn mentions(&self, name: &str) -> bool {
        let mut is_mentioned = false;
        each(self, Mention::Strong, &mut |word| is_mentioned |= word == name);
        is_mentioned
    }
}

/// Whether a list in a rule of a Role has one of the names, or stands for all.
fn lists(rule: &Field<'_>, list: &str, names: &[&str]) -> bool {
    rule.items(list).iter().filter_map(|item| item.data.as_str()).any(|it| it == "*" || names.contains(&it))
}

/// Labels and selectors often hold the release's name, and create nothing.
fn each_text(data: &Data, visit: &mut dyn FnMut(&Text)) {
    match data {
        Data::Map(map) => {
            for (key, value) in map.iter() {
                if !matches!(&**key, "labels" | "matchLabels") {
                    each_text(value, visit);
                }
            }
        }
        Data::List(items) => items.iter().for_each(|item| each_text(item, visit)),
        Data::Str(text) => visit(text),
        _ => {}
    }
}

/// Visits each run of the characters that names are made of.
fn each_word(text: &str, visit: &mut dyn FnMut(&str)) {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '.');
    for word in words.map(|word| word.trim_matches(['-', '.'])) {
        if !word.is_empty() && word.len() <= LONGEST_NAME {
            visit(word);
        }
    }
}
