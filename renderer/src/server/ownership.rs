//! Who wrote a field, by the live object's `managedFields`.

use chartproof_gocompat::{Data, Map, Step, json};

use super::defaults::{LAST_APPLIED, key_at};

/// Kubernetes' own controllers. k3s runs them all under its own name.
const CONTROL_PLANE: &[&str] = &[
    "kube-apiserver",
    "kube-controller-manager",
    "kube-scheduler",
    "kubelet",
    "clusterrole-aggregation-controller",
    "k3s",
];

/// One entry of `managedFields`.
pub(crate) struct Manager<'a> {
    pub name: &'a str,
    pub time: Option<&'a str>,
    /// Whether it wrote by server-side apply. Only then are the server's defaults not counted as its own.
    pub applies: bool,
    subresource: &'a str,
    fields: &'a Data,
}

impl Manager<'_> {
    pub fn is_control_plane(&self) -> bool {
        CONTROL_PLANE.contains(&self.name) || self.subresource == "status"
    }

    /// Whether it wrote a whole object that may have been anybody's, edits and defaults alike.
    pub fn is_anonymous(&self) -> bool {
        matches!(self.name, "kubectl-create" | "kubectl-replace" | "before-first-apply")
    }

    fn can_deploy(&self, is_helms: bool) -> bool {
        let applies_files = matches!(self.name, "kubectl" | "kubectl-client-side-apply");
        let edits = self.name.starts_with("kubectl") && (is_helms || !applies_files);
        self.subresource.is_empty() && !self.is_control_plane() && (!edits || self.is_anonymous())
    }
}

/// One manager's hold on a field.
pub(crate) struct Claim<'a> {
    pub manager: &'a Manager<'a>,
    /// The length of the path to the list or map that it owns as one piece, if it is not the field itself.
    pub whole: Option<usize>,
    pub is_deployer: bool,
}

pub(crate) struct Ownership<'a> {
    live: &'a Data,
    managers: Vec<Manager<'a>>,
    deployer: Option<usize>,
}

impl<'a> Ownership<'a> {
    /// `is_helms` says that the object belongs to a stored release.
    pub fn of(live: &'a Data, desired: &Data, is_helms: bool) -> Self {
        let entries = live.at(&["metadata", "managedFields"]).and_then(Data::as_list).unwrap_or_default();
        let managers = entries.iter().filter_map(|entry| {
            let text = |key| entry.get(key).and_then(Data::as_str);
            Some(Manager {
                name: text("manager").unwrap_or("unknown"),
                time: text("time"),
                applies: text("operation") == Some("Apply"),
                subresource: text("subresource").unwrap_or_default(),
                fields: entry.get("fieldsV1")?,
            })
        });
        let managers: Vec<_> = managers.collect();
        let rank = |manager: &Manager<'_>| {
            let (name, shared) = (manager.name, shared_fields(manager.fields, desired));
            // Helm takes the name of any program that embeds it, but leaves an annotation, as kubectl does.
            let signature = if is_helms { "meta.helm.sh/release-name" } else { LAST_APPLIED };
            let signature = ["f:metadata", "f:annotations", &format!("f:{signature}")];
            let is_signed = manager.fields.at(&signature).is_some();
            let is_tool = matches!(name, "helm" | "helm-controller" | "argocd-controller")
                || name.starts_with("pulumi");
            let is_likely = if is_helms { is_signed } else { is_tool };
            let is_possible =
                manager.can_deploy(is_helms) && (is_signed || shared > 0 && (is_tool || !is_helms));
            is_possible.then_some((is_likely && is_tool, is_likely, shared, manager.applies))
        };
        let best = managers.iter().enumerate().filter_map(|(at, it)| Some((rank(it)?, at))).max();
        Ownership { live, deployer: best.map(|(_, at)| at), managers }
    }

    /// Whether the object records its managers at all.
    pub fn is_tracked(&self) -> bool {
        !self.managers.is_empty()
    }

    /// The manager that deployed the object.
    pub fn deployer(&self) -> Option<&Manager<'a>> {
        self.deployer.map(|at| &self.managers[at])
    }

    /// Who holds the field that `trail` leads to in the live object.
    pub fn claims(&self, trail: &[Step]) -> Vec<Claim<'_>> {
        let reaches: Vec<_> = self.managers.iter().map(|manager| self.reach(manager, trail)).collect();
        let deepest = reaches.iter().map(|&(depth, is_leaf)| depth + usize::from(!is_leaf)).max();
        let claims = self.managers.iter().zip(reaches).filter_map(|(manager, (depth, is_leaf))| {
            // `{}` stands for an atomic value, and also for a map of which nothing but its presence is owned.
            let is_atomic = is_leaf
                && Some(depth) == deepest
                && !matches!(key_at(&trail[..depth], 0), "" | "labels" | "annotations" | "data");
            let is_deployer = self.deployer().is_some_and(|deployer| {
                // A tool may have both patched and applied. Under kubectl's name, that may be anybody.
                let is_namesake = deployer.name == manager.name && manager.subresource.is_empty();
                std::ptr::eq(deployer, manager) || (is_namesake && manager.name != "kubectl")
            });
            let whole = (depth < trail.len()).then_some(depth);
            (whole.is_none() || is_atomic).then_some(Claim { manager, whole, is_deployer })
        });
        claims.collect()
    }

    /// How many steps of `trail` the manager's fields follow, and whether they end there.
    fn reach(&self, manager: &Manager<'_>, trail: &[Step]) -> (usize, bool) {
        let (mut node, mut value, mut depth) = (manager.fields, Some(self.live), 0);
        for step in trail {
            let child = if let Step::Key(key) = step {
                value = value.and_then(|value| value.get(key));
                node.get(&format!("f:{key}"))
            } else {
                let Step::Index(index) = step else { break };
                value = value.and_then(|value| value.as_list()?.get(*index));
                value.and_then(|item| item_node(node, item))
            };
            let Some(child) = child else { break };
            (node, depth) = (child, depth + 1);
        }
        (depth, node.as_map().is_none_or(Map::is_empty))
    }
}

/// A list's items are named `k:{"port":80,"protocol":"TCP"}` by their keys, or `v:"text"` by their value.
fn item_node<'a>(list: &'a Data, item: &Data) -> Option<&'a Data> {
    let (sample, _) = list.as_map()?.iter().next_back()?;
    let (prefix, identity) = match sample.strip_prefix("k:") {
        Some(keys) => {
            let keys = json::read(keys.as_bytes()).ok()?;
            let keys =
                keys.as_map()?.iter().filter_map(|(key, _)| Some((key.clone(), item.get(key)?.clone())));
            ("k:", Data::Map(keys.collect()))
        }
        None => ("v:", item.clone()),
    };
    [true, false].into_iter().find_map(|escape_html| {
        list.get(&format!(
            "{prefix}{}",
            json::write_with(&identity, json::Style { escape_html, indent: false })
        ))
    })
}

/// How many of the desired fields a manager holds, not counting those within lists.
fn shared_fields(node: &Data, desired: &Data) -> usize {
    let children = node.as_map().into_iter().flat_map(Map::iter);
    let shared = children.filter_map(|(key, child)| Some((child, desired.get(key.strip_prefix("f:")?)?)));
    shared.map(|(child, value)| if value.as_map().is_some() { shared_fields(child, value) } else { 1 }).sum()
}
