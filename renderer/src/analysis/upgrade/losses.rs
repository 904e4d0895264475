//! Stored data that an upgrade deletes, or leaves behind for an empty volume.

use chartproof_gocompat::Data;
use foldhash::{HashMap, HashSet};

use super::blocked::refusal;
use super::{Upgrade, render};
use crate::analysis::admission::Locator;
use crate::analysis::{Inventory, Problem, RenderedObject, note};
use crate::manifest::Fate;
use crate::report::{Cause, FindingKind, Note};
use crate::server::is_secret;

const KEEP: &str =
    "keep it in the chart, or first give the live object the annotation helm.sh/resource-policy=keep";

/// What goes with an object of this kind.
pub(super) fn held(object: &RenderedObject) -> Option<&'static str> {
    match (&*object.key.group, &*object.key.kind) {
        ("", "PersistentVolumeClaim") => Some("the data on its volume"),
        ("", "PersistentVolume") => Some("the way to its data"),
        ("", "Namespace") => Some("all that is in it"),
        ("apiextensions.k8s.io", "CustomResourceDefinition") => Some("every object of its kind"),
        ("apps", "StatefulSet") => {
            let policy = object.data.at(&["spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted"]);
            (policy.and_then(Data::as_str) == Some("Delete") && claim_prefixes(object).next().is_some())
                .then_some("the claims of its pods")
        }
        _ => None,
    }
}

impl Upgrade<'_> {
    /// Judges the objects that the release no longer has. The inventories are as in `of_objects`.
    pub fn of_deleted(&mut self, gone: &[&RenderedObject], [before, after, installed]: [&Inventory; 3]) {
        let locator = Locator::new(self.analysis, self.old);
        let added = Added::of(before, after);
        let (mut kept, mut deleted) = (Vec::new(), Vec::new());
        for &old in gone {
            // An install of the new side has it, so no change of the chart shows this.
            let is_hidden = installed
                .counterpart(&old.key, before)
                .is_some_and(|it| it.fate == Fate::Applied && it.role == old.role);
            let is_kept = self.unit().keeps(&old.data);
            // With a generated name, another one takes its place.
            let is_remade = || added.sources.contains(&(&*old.source, &*old.key.kind));
            let holds = held(old)
                .or((is_hidden && is_secret(&old.data) && !is_remade()).then_some("the secrets in it"));
            let (message, advice) = match (holds.filter(|_| !is_kept), added.successor(old, before)) {
                (Some(holds), _) if is_hidden => (
                    format!("only an install renders it, so the upgrade deletes it, with {holds}"),
                    "render it on every deploy, from what `lookup` finds, or annotate it helm.sh/resource-policy: keep",
                ),
                (Some(holds), _) => (format!("the upgrade deletes it, with {holds}"), KEEP),
                (None, Some(successor)) => (
                    format!("its data stays behind, and {} starts on an empty volume", successor.resource()),
                    "keep the old name, or copy the data to the new claims before the pods start",
                ),
                (None, None) => {
                    kept.extend(is_kept.then(|| old.resource()));
                    deleted.extend((is_hidden && !is_kept && !is_remade()).then(|| old.resource()));
                    continue;
                }
            };
            let mut causes: Vec<Cause> =
                if is_hidden { render::causes(self.judge.run, &old.source) } else { Vec::new() };
            if causes.is_empty() {
                causes.push(
                    locator.cause(old, &refusal(&["metadata", "name"], "the new side has no such object")),
                );
            }
            let mut problem = Problem::new(FindingKind::DataLoss, self.old, self.judge.run, message);
            problem.finding.causes = causes;
            self.push(problem.about(Some(old), None), advice);
        }
        let notes = [
            ("kept", "no longer in the release, and left in the cluster as its annotation asks", kept),
            ("deleted-on-upgrade", "only an install renders it, so the first upgrade deletes it", deleted),
        ];
        let notes = notes.into_iter().filter(|(_, _, resources)| !resources.is_empty());
        self.found
            .notes
            .extend(notes.map(|(topic, message, resources)| Note { resources, ..note(topic, message) }));
    }
}

/// The objects that only the new side has.
struct Added<'a> {
    after: &'a Inventory,
    /// Each template with a kind that it prints.
    sources: HashSet<(&'a str, &'a str)>,
    claims: HashSet<&'a str>,
    /// The workloads, by the name of each container and of its image.
    workloads: HashMap<&'a str, &'a RenderedObject>,
    /// The claims that the new side's pods mount, and how the names of those of its StatefulSets start.
    mounted: Vec<String>,
}

impl<'a> Added<'a> {
    fn of(before: &Inventory, after: &'a Inventory) -> Self {
        let applied = || after.entries.iter().filter(|it| it.fate == Fate::Applied);
        let added = || applied().filter(|it| before.counterpart(&it.key, after).is_none());
        let is_long_running = |it: &&RenderedObject| matches!(&*it.key.kind, "StatefulSet" | "Deployment");
        let mut mounted: Vec<_> =
            applied().flat_map(|it| mounts(it).map(str::to_owned).chain(claim_prefixes(it))).collect();
        mounted.sort_unstable();
        Added {
            after,
            sources: added().map(|it| (&*it.source, &*it.key.kind)).collect(),
            claims: added()
                .filter(|it| &*it.key.kind == "PersistentVolumeClaim")
                .map(|it| &*it.key.name)
                .collect(),
            workloads: added()
                .filter(is_long_running)
                .flat_map(|it| marks(it).map(move |mark| (mark, it)))
                .collect(),
            mounted,
        }
    }

    /// The workload that goes on without the data of `old`, which stays in the cluster.
    fn successor(&self, old: &RenderedObject, before: &Inventory) -> Option<&'a RenderedObject> {
        let is_mounted = |prefix: &str| {
            self.mounted
                .get(self.mounted.partition_point(|it| &**it < prefix))
                .is_some_and(|it| it.starts_with(prefix))
        };
        if &*old.key.kind == "PersistentVolumeClaim" {
            let users = before.created().filter(|it| mounts(it).any(|claim| claim == &*old.key.name));
            let mut users =
                users.filter_map(|it| self.after.counterpart(&it.key, before).or_else(|| self.heir(it)));
            let starts_empty = |it: &&RenderedObject| mounts(it).any(|claim| self.claims.contains(claim));
            return users
                .find(starts_empty)
                .filter(|_| self.mounted.binary_search(&old.key.name.to_string()).is_err());
        }
        claim_prefixes(old).find(|prefix| !is_mounted(prefix)).and_then(|_| self.heir(old))
    }

    fn heir(&self, old: &RenderedObject) -> Option<&'a RenderedObject> {
        marks(old).find_map(|mark| self.workloads.get(mark).copied())
    }
}

fn list<'a>(object: &'a RenderedObject, path: &[&str]) -> impl Iterator<Item = &'a Data> + use<'a> {
    object.data.at(path).and_then(Data::as_list).unwrap_or_default().iter()
}

/// How the names of a StatefulSet's claims start.
fn claim_prefixes(object: &RenderedObject) -> impl Iterator<Item = String> {
    let templates =
        list(object, &["spec", "volumeClaimTemplates"]).filter(|_| &*object.key.kind == "StatefulSet");
    templates
        .filter_map(|it| Some(format!("{}-{}-", it.at(&["metadata", "name"])?.as_str()?, object.key.name)))
}

fn mounts(object: &RenderedObject) -> impl Iterator<Item = &str> {
    list(object, &["spec", "template", "spec", "volumes"])
        .filter_map(|it| it.at(&["persistentVolumeClaim", "claimName"])?.as_str())
}

/// What a workload keeps under a new name: the name of its first container, and of that one's image.
fn marks(object: &RenderedObject) -> impl Iterator<Item = &str> {
    let first = list(object, &["spec", "template", "spec", "containers"]).next();
    let text = move |key| first?.get(key)?.as_str();
    let image = text("image").and_then(|image| image.rsplit('/').next()?.split([':', '@']).next());
    image.into_iter().chain(text("name"))
}
