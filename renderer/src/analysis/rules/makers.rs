//! Who may create an object that no unit has: Kubernetes itself, an operator, or a Job.

use std::cell::OnceCell;

use chartproof_gocompat::Text;
use foldhash::HashSet;

use super::Scene;
use super::reference::Reference;
use crate::analysis::environment::{Index, Member, Mention, kinds};
use crate::manifest::Fate;

/// The roles that Kubernetes has for people, as opposed to its own components.
const USERS_ROLES: [&str; 4] = ["cluster-admin", "admin", "edit", "view"];

pub(super) struct Makers<'s, 'a> {
    scene: &'s Scene<'a>,
    /// The bindings that give a role to the account of one of the check's own Jobs.
    bindings_of_jobs: OnceCell<Vec<Member<'a>>>,
}

impl<'s, 'a> Makers<'s, 'a> {
    pub fn new(scene: &'s Scene<'a>) -> Self {
        Makers { scene, bindings_of_jobs: OnceCell::new() }
    }

    /// Whether every cluster has it, or a controller of Kubernetes creates it.
    pub fn has_kubernetes(&self, reference: &Reference) -> bool {
        let name = &*reference.name;
        match &*reference.kind.name {
            "ServiceAccount" => name == "default",
            "ConfigMap" => matches!(name, "kube-root-ca.crt" | "openshift-service-ca.crt"),
            "PriorityClass" => matches!(name, "system-cluster-critical" | "system-node-critical"),
            "ClusterRole" => USERS_ROLES.contains(&name) || name.starts_with("system:"),
            "Role" => name == "extension-apiserver-authentication-reader" || name.starts_with("system:"),
            "Service" => name == "kubernetes" && reference.namespace.as_deref() == Some("default"),
            // The claims of a StatefulSet end in the number of their pod.
            "PersistentVolumeClaim" if name.ends_with(|c: char| c.is_ascii_digit()) => {
                let mut sets = self.scene.environment.all(&kinds::STATEFUL_SET, reference.namespace.as_ref());
                sets.any(|set| set.claim_prefixes().any(|prefix| name.starts_with(&prefix)))
            }
            _ => false,
        }
    }

    /// Whether an operator or a hook, other than `subject`, is likely to create it.
    pub fn has_one_that_names_it(&self, subject: Member<'_>, reference: &Reference) -> bool {
        let environment = self.scene.environment;
        let mut makers = environment.mentions(reference.namespace.as_ref(), &reference.name, Mention::Strong);
        if makers.any(|maker| !maker.is(subject)) {
            return true;
        }
        // Operators name what they create after their custom resource, such as `db-app` or `prometheus-main`.
        let name = &*reference.name;
        let mut parts = name.match_indices('-').flat_map(|(dash, _)| [&name[..dash], &name[dash + 1..]]);
        parts.any(|part| environment.called(reference.namespace.as_ref(), part).any(|it| it.is_operated()))
    }

    /// Whether something that the other side lacked may create it now, as when a hook takes over from a template.
    pub fn has_new_one(&self, precedent: &Index, reference: &Reference) -> bool {
        let namespace = reference.namespace.as_ref();
        let known = precedent.mentions(namespace, &reference.name, Mention::Strong);
        let mut makers = self.scene.environment.mentions(namespace, &reference.name, Mention::Strong);
        makers.any(|maker| {
            // A plain Job that names it is more likely to read it.
            let is_reader = maker.pods().is_some() && maker.fate != Fate::Hook;
            let is_new = !self.scene.is_own(maker) || known.iter().all(|old| old.key != maker.key);
            is_new && !is_reader
        })
    }

    /// Whether a Job here is allowed to create objects of its kind in its namespace. It need not be told their names.
    pub fn has_job(&self, reference: &Reference) -> bool {
        let own = &self.scene.environment.own;
        let resource = kinds::usual_plural(&reference.kind.name);
        let bindings = self.bindings_of_jobs.get_or_init(|| bindings_of_jobs(own));
        let applies = |binding: &&Member<'_>| {
            binding.namespace().is_none_or(|it| Some(it) == reference.namespace.as_ref())
        };
        bindings.iter().filter(applies).any(|binding| {
            let name = binding.root().text("roleRef.name").unwrap_or_default();
            let roles = match binding.root().text("roleRef.kind").as_deref() {
                Some("Role") => own.named(&kinds::ROLE, binding.namespace(), &name),
                _ if is_allowed_by_built_in(&name, reference) => return true,
                _ => own.named(&kinds::CLUSTER_ROLE, None, &name),
            };
            roles.iter().any(|role| role.grants(&resource, &["create"]))
        })
    }
}

/// Whether `role` is one of Kubernetes' own, and allows creating what `reference` names.
fn is_allowed_by_built_in(role: &str, reference: &Reference) -> bool {
    match role {
        "cluster-admin" => true,
        "admin" => reference.namespace.is_some(),
        "edit" => reference.namespace.is_some() && reference.kind != kinds::ROLE,
        _ => false,
    }
}

fn bindings_of_jobs(own: &Index) -> Vec<Member<'_>> {
    let account_of = |job: Member<'_>| {
        let name = job.pods()?.service_account().and_then(|it| it.data.scalar_text());
        Some((job.namespace()?.clone(), name.unwrap_or_else(|| "default".into())))
    };
    let accounts: HashSet<(Text, Text)> =
        own.members().filter(|it| it.runs_once()).filter_map(account_of).collect();
    let mut bindings = own.everywhere(&kinds::ROLE_BINDING);
    bindings.extend(own.everywhere(&kinds::CLUSTER_ROLE_BINDING));
    bindings.retain(|binding| {
        binding.root().items("subjects").iter().any(|subject| {
            let namespace = subject.text("namespace").or_else(|| binding.namespace().cloned());
            subject.text("kind").as_deref() == Some("ServiceAccount")
                && namespace.zip(subject.text("name")).is_some_and(|account| accounts.contains(&account))
        })
    });
    bindings
}
