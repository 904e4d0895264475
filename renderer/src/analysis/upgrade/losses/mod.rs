//! Stored data that an upgrade deletes.

mod replacement;

use std::ops::Range;

use chartproof_admission::Refusal;
use chartproof_gocompat::Data;
use foldhash::HashSet;

use super::volumes::Volumes;
use super::{Upgrade, render};
use crate::analysis::admission::Locator;
use crate::analysis::environment::{Field, kinds};
use crate::analysis::unit::Removal;
use crate::analysis::{Inventory, Problem, RenderedObject, note};
use crate::manifest::Fate;
use crate::report::{Cause, FindingKind, Note};
use crate::server::{defined_scope, is_secret};

/// What goes with an object of this kind.
pub(super) fn held(object: &RenderedObject) -> Option<&'static str> {
    match (&*object.key.group, &*object.key.kind) {
        ("", "PersistentVolumeClaim") => Some("the data on its volume"),
        ("", "PersistentVolume") => Some("the way to its data"),
        ("", "Namespace") => Some("all that is in it"),
        ("apiextensions.k8s.io", "CustomResourceDefinition") => Some("every object of its kind"),
        ("apps", "StatefulSet") => {
            let policy = object.data.at(&["spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted"]);
            (policy.and_then(Data::as_str) == Some("Delete") && object.claim_prefixes().next().is_some())
                .then_some("the claims of its pods")
        }
        _ => None,
    }
}

impl Upgrade<'_> {
    /// Judges a hook that an earlier deploy left in the cluster, and that this one runs again.
    pub(super) fn of_rerun_hook(&mut self, hook: &RenderedObject) {
        if !self.deletes_hook(hook) {
            return;
        }
        let Some(holds) = held(hook) else { return };
        let message =
            format!("it is a hook, so the upgrade deletes it and creates it again, without {holds}");
        let mut problem = Problem::new(FindingKind::DataLoss, self.old, self.judge.run, message);
        let cause = Refusal::at(&["metadata", "annotations"], "a hook is deleted before it runs again");
        problem.finding.causes = vec![self.locator.cause(hook, &cause)];
        let advice = match self.unit().argo_cd() {
            Some(_) => "make it a plain object with an earlier sync wave",
            None => "make it a hook of the install alone",
        };
        self.push(problem.about(Some(hook), Some(hook)), advice);
    }

    fn deletes_hook(&self, hook: &RenderedObject) -> bool {
        let own_policy = hook.annotation("argocd.argoproj.io/hook-delete-policy");
        if let Some(policy) = own_policy
            && self.unit().argo_cd().is_some()
        {
            return policy.contains("BeforeHookCreation") || policy.contains("HookSucceeded");
        }
        // Helm spares a CRD, since every object of its kind would go with it.
        let is_spared = self.is_helm_release() && defined_scope(&hook.data).is_some();
        !is_spared
            && (hook.has_delete_policy("before-hook-creation") || hook.has_delete_policy("hook-succeeded"))
    }

    /// Judges a StatefulSet that has fewer pods than before, and is told to delete the claims of those that go.
    pub(super) fn of_scaling(&mut self, existing: &Data, new: &RenderedObject) {
        let root = Field::root(&new.data);
        let policy = root.text("spec.persistentVolumeClaimRetentionPolicy.whenScaled");
        if policy.as_deref() != Some("Delete") || new.claim_prefixes().next().is_none() {
            return;
        }
        // Without `replicas` the number goes back to 1, unless somebody else has set it, as an autoscaler does.
        let is_set_by_another = existing.at(&["metadata", "uid"]).is_some() || self.has_autoscaler(new);
        if root.at("spec.replicas").is_none() && is_set_by_another {
            return;
        }
        let (Some(before), Some(after)) = (ordinals(existing), ordinals(&new.data)) else { return };
        let staying = (before.end.min(after.end) - before.start.max(after.start)).max(0);
        let lost = before.end - before.start - staying;
        if lost <= 0 {
            return;
        }
        let pods =
            if lost == 1 { "the pod that goes".to_owned() } else { format!("the {lost} pods that go") };
        let message = format!("it is scaled down, which deletes the claims of {pods}");
        let mut problem = Problem::new(FindingKind::DataLoss, self.old, self.judge.run, message);
        let causes = [
            Refusal::at(&["spec", "replicas"], format!("there were {}", before.end - before.start)),
            Refusal::at(
                &["spec", "persistentVolumeClaimRetentionPolicy", "whenScaled"],
                "this deletes their claims",
            ),
        ];
        problem.finding.causes = causes.iter().map(|cause| self.locator.cause(new, cause)).collect();
        self.push(
            problem.about(Some(new), Some(new)),
            "keep the number of replicas, or set whenScaled to Retain first",
        );
    }

    fn has_autoscaler(&self, workload: &RenderedObject) -> bool {
        let mut objects = self.judge.run.objects().into_iter().flat_map(Inventory::created);
        objects.any(|it| {
            Field::root(&it.data).text("spec.scaleTargetRef.name").as_ref() == Some(&workload.key.name)
        })
    }

    /// Judges the objects that the release no longer has. The inventories are as in `judged`.
    pub fn of_deleted(&mut self, gone: &[&RenderedObject], [before, after, installed]: [&Inventory; 3]) {
        // A unit that is removed has no objects on the new side, and no tool either.
        let is_removed = after.entries.is_empty() && self.judge.run.unit.tool().is_none();
        let (unit, removal) = if is_removed || self.of_replacement(before, after) {
            (&self.old.unit, self.old.unit.removal())
        } else {
            (self.unit(), Removal::Prune)
        };
        let mark = unit.mark_that_spares(removal);
        let reason = if is_removed {
            self.old.plan().map(|_| "the release is removed".to_owned())
        } else {
            self.old.unit.replacement_by(self.unit()).map(|it| it.reason)
        };
        let locator = Locator::new(self.analysis, self.old);
        let volumes = Volumes::of(before, after);
        let added = after
            .entries
            .iter()
            .filter(|it| it.fate == Fate::Applied && before.counterpart(&it.key, after).is_none());
        let added_by_template: HashSet<_> = added.map(|it| (&*it.source, &*it.key.kind)).collect();
        let mut kept = Vec::new();
        let mut deleted = Vec::new();
        let mut lost_claims = HashSet::default();
        for &old in gone {
            // An install of the new side has it, so no change of the chart shows this.
            let is_hidden = installed
                .counterpart(&old.key, before)
                .is_some_and(|it| it.fate == Fate::Applied && it.role == old.role);
            let is_kept = unit.spares(&old.data, removal);
            // With a generated name, another one takes its place.
            let is_remade = || added_by_template.contains(&(&*old.source, &*old.key.kind));
            let holds = held(old)
                .or((is_hidden && is_secret(&old.data) && !is_remade()).then_some("the secrets in it"));
            let lost = if is_kept { None } else { holds };
            let (message, advice) = match (lost, volumes.successor(old)) {
                (Some(holds), _) if is_hidden => (
                    format!("only an install renders it, so the upgrade deletes it, with {holds}"),
                    or_annotate("render it on every deploy, from what `lookup` finds", "annotate it", mark),
                ),
                (Some(holds), _) => (
                    match &reason {
                        Some(reason) => format!("it is deleted, with {holds}: {reason}"),
                        None => format!("the upgrade deletes it, with {holds}"),
                    },
                    or_annotate("keep it", "first give the live object the annotation", mark),
                ),
                (None, Some(successor)) => (
                    format!("its data stays behind, and {} starts on an empty volume", successor.resource()),
                    "keep the old name, or copy the data to the new claims before the pods start".to_owned(),
                ),
                (None, None) => {
                    kept.extend(is_kept.then(|| old.resource()));
                    deleted.extend((is_hidden && !is_kept && !is_remade()).then(|| old.resource()));
                    continue;
                }
            };
            if kinds::CLAIM.is_of(&old.key) {
                lost_claims.insert((old.key.namespace.clone(), old.key.name.to_string()));
            }
            let mut causes: Vec<Cause> =
                if is_hidden { render::causes(self.judge.run, &old.source) } else { Vec::new() };
            if causes.is_empty() {
                causes.push(
                    locator
                        .cause(old, &Refusal::at(&["metadata", "name"], "the new side has no such object")),
                );
            }
            let mut problem = Problem::new(FindingKind::DataLoss, self.old, self.judge.run, message);
            problem.finding.causes = causes;
            self.push(problem.about(Some(old), None), advice);
        }
        self.of_traded_claims(&volumes, &lost_claims);
        let notes = [
            ("kept", "no longer in the release, and left in the cluster", kept),
            ("deleted-on-upgrade", "only an install renders it, so the first upgrade deletes it", deleted),
        ];
        let notes = notes.into_iter().filter(|(_, _, resources)| !resources.is_empty());
        self.found
            .notes
            .extend(notes.map(|(topic, message, resources)| Note { resources, ..note(topic, message) }));
    }
}

/// `advice`, and the annotation that would do instead, if the tool has one.
fn or_annotate(advice: &str, how: &str, mark: Option<&str>) -> String {
    match mark {
        Some(mark) => format!("{advice}, or {how} `{mark}`"),
        None => advice.to_owned(),
    }
}

/// The numbers of a StatefulSet's pods, unless they are no numbers.
fn ordinals(set: &Data) -> Option<Range<i64>> {
    let number =
        |keys, default| Field::root(set).text(keys).map_or(Some(default), |text| text.parse::<u32>().ok());
    let start = i64::from(number("spec.ordinals.start", 0)?);
    Some(start..start + i64::from(number("spec.replicas", 1)?))
}
