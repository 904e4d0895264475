//! Pods that go on without their data: it stays on its volume, and they start on an empty one.

use chartproof_gocompat::Text;
use foldhash::{HashMap, HashSet};

use super::Upgrade;
use crate::analysis::environment::{Field, kinds};
use crate::analysis::{Inventory, Problem, RenderedObject};
use crate::manifest::Fate;
use crate::report::FindingKind;

/// A claim's namespace, and its name or how its name starts.
type Claim = (Option<Text>, String);

/// What the new side does with the old side's claims.
pub(super) struct Volumes<'a> {
    before: &'a Inventory,
    after: &'a Inventory,
    /// The claims that only the new side has, and that are filled from nothing.
    empty: HashSet<Claim>,
    /// The workloads that only the new side has, by the name of their first container and of its image.
    added: HashMap<&'a str, &'a RenderedObject>,
    /// The claims that the new side's pods mount, and those of its StatefulSets, sorted.
    mounted: Vec<Claim>,
}

impl<'a> Volumes<'a> {
    pub fn of(before: &'a Inventory, after: &'a Inventory) -> Self {
        let mut volumes = Volumes {
            before,
            after,
            empty: HashSet::default(),
            added: HashMap::default(),
            mounted: Vec::new(),
        };
        for object in after.entries.iter().filter(|it| it.fate == Fate::Applied) {
            let namespace = &object.key.namespace;
            volumes.mounted.extend(claims(object).into_iter().map(|(claim, _)| claim));
            volumes.mounted.extend(object.claim_prefixes().map(|prefix| (namespace.clone(), prefix)));
            if before.counterpart(&object.key, after).is_some() {
                continue;
            }
            if kinds::CLAIM.is_of(&object.key) && !is_prefilled(object) {
                volumes.empty.insert((namespace.clone(), object.key.name.to_string()));
            }
            if is_long_running(object) {
                volumes.added.extend(marks(object).map(|mark| (mark, object)));
            }
        }
        volumes.mounted.sort_unstable();
        volumes
    }

    /// The workload that goes on without the data of `old`, a claim or a StatefulSet that the new side lacks.
    pub fn successor(&self, old: &RenderedObject) -> Option<&'a RenderedObject> {
        let namespace = &old.key.namespace;
        if !kinds::CLAIM.is_of(&old.key) {
            let mut prefixes = old.claim_prefixes().map(|prefix| (namespace.clone(), prefix));
            return prefixes.find(|prefix| !self.has_mounted_one_of(prefix)).and_then(|_| self.heir(old));
        }
        let claim = (namespace.clone(), old.key.name.to_string());
        if self.mounted.binary_search(&claim).is_ok() {
            return None;
        }
        let users = self.before.created().filter(|it| claims(it).iter().any(|(own, _)| *own == claim));
        let mut users = users.filter_map(|user| self.continuation(user));
        users.find(|user| claims(user).iter().any(|(claim, _)| self.empty.contains(claim)))
    }

    fn has_mounted_one_of(&self, prefix: &Claim) -> bool {
        let first = self.mounted.get(self.mounted.partition_point(|claim| claim < prefix));
        first.is_some_and(|(namespace, name)| *namespace == prefix.0 && name.starts_with(&prefix.1))
    }

    /// The same workload on the new side, under whatever name.
    fn continuation(&self, old: &RenderedObject) -> Option<&'a RenderedObject> {
        self.after.counterpart(&old.key, self.before).or_else(|| self.heir(old))
    }

    fn heir(&self, old: &RenderedObject) -> Option<&'a RenderedObject> {
        marks(old).find_map(|mark| self.added.get(mark).copied())
    }

    /// The empty volume that `new` has in the place of the volume `name` of `old`.
    fn empty_in_place_of(
        &self,
        name: &Text,
        old: &RenderedObject,
        new: &'a RenderedObject,
    ) -> Option<Field<'a>> {
        let folders: Vec<_> =
            mounts(old).into_iter().filter(|(volume, _)| volume == name).map(|(_, folder)| folder).collect();
        let in_folder = mounts(new).into_iter().find(|(_, folder)| folders.contains(folder));
        let name = in_folder.map_or_else(|| name.clone(), |(volume, _)| volume);
        let root = Field::root(&new.data);
        let mut templates = root.items("spec.volumeClaimTemplates").into_iter();
        if let Some(template) = templates.find(|it| it.text("metadata.name").as_ref() == Some(&name)) {
            let is_new = !old.claim_prefixes().any(|prefix| prefix == format!("{name}-{}-", new.key.name));
            return (is_new && template.at("spec.dataSource").is_none()).then_some(template);
        }
        let mut volumes = new.pods()?.root.items("spec.volumes").into_iter();
        let volume = volumes.find(|volume| volume.text("name").as_ref() == Some(&name))?;
        let is_empty =
            match volume.text("persistentVolumeClaim.claimName") {
                Some(claim) => self.empty.contains(&(new.key.namespace.clone(), claim.to_string())),
                // A volume that names no source is an `emptyDir` too.
                None => volume.data.as_map()?.iter().all(|(key, source)| {
                    matches!(&**key, "name" | "emptyDir" | "ephemeral") || source.is_null()
                }),
            };
        is_empty.then_some(volume)
    }
}

impl Upgrade<'_> {
    /// Finds the workloads that trade a claim for an empty volume. The loss of each claim in `told` is reported already.
    pub(super) fn of_traded_claims(&mut self, volumes: &Volumes<'_>, told: &HashSet<Claim>) {
        for old in volumes.before.created().filter(|old| old.fate == Fate::Applied && is_long_running(old)) {
            let Some(new) = volumes.continuation(old) else { continue };
            for (claim, name) in claims(old) {
                if told.contains(&claim) || volumes.mounted.binary_search(&claim).is_ok() {
                    continue;
                }
                let Some(volume) = volumes.empty_in_place_of(&name, old, new) else { continue };
                let message = format!(
                    "its pods start on an empty volume, and their data stays behind in the claim {}",
                    claim.1
                );
                let mut problem = Problem::new(FindingKind::DataLoss, self.old, self.judge.run, message);
                let fact = format!("this takes the place of the claim {}", claim.1);
                problem.finding.causes = vec![self.locator.cause_at(new, &volume.path, fact)];
                let advice = "keep mounting that claim, or copy the data before the pods start";
                self.push(problem.about(Some(new), Some(new)), advice);
            }
        }
    }
}

fn is_long_running(object: &RenderedObject) -> bool {
    matches!(&*object.key.kind, "StatefulSet" | "Deployment" | "DaemonSet" | "Rollout")
}

fn is_prefilled(claim: &RenderedObject) -> bool {
    let root = Field::root(&claim.data);
    ["spec.volumeName", "spec.dataSource.name", "spec.dataSourceRef.name"]
        .iter()
        .any(|it| root.text(it).is_some())
}

/// The claims that a workload mounts by name, each with the name of its volume.
fn claims(workload: &RenderedObject) -> Vec<(Claim, Text)> {
    let volumes = workload.pods().map(|pods| pods.root.items("spec.volumes")).unwrap_or_default();
    let claim = |volume: &Field<'_>| {
        let name = volume.text("persistentVolumeClaim.claimName")?;
        Some(((workload.key.namespace.clone(), name.to_string()), volume.text("name")?))
    };
    volumes.iter().filter_map(claim).collect()
}

/// Each volume with a folder that a container has it in.
fn mounts(workload: &RenderedObject) -> Vec<(Text, Text)> {
    let containers = workload.pods().map(|pods| pods.root.items("spec.containers")).unwrap_or_default();
    let mounts = containers.iter().flat_map(|container| container.items("volumeMounts"));
    mounts.filter_map(|mount| mount.text("name").zip(mount.text("mountPath"))).collect()
}

/// What a workload keeps under a new name: the name of its first container, and of that one's image.
fn marks(workload: &RenderedObject) -> impl Iterator<Item = &str> {
    let first = workload.pods().and_then(|pods| Some(pods.root.items("spec.containers").first()?.data));
    let text = move |key| first?.get(key)?.as_str();
    let image = text("image").and_then(|image| image.rsplit('/').next()?.split([':', '@']).next());
    image.into_iter().chain(text("name"))
}
