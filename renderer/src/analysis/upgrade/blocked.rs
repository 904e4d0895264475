//! Objects that could be created, and that an upgrade fails on.

use std::sync::Arc;

use chartproof_admission::{Apply, Refusal};
use chartproof_gocompat::Data;

use super::{Upgrade, is_lasting_hook, losses};
use crate::analysis::admission::{Judge, Locator};
use crate::analysis::{Inventory, Problem, RenderedObject, note};
use crate::cluster::{Answer, ObjectQuery, is_kubernetes_group};
use crate::manifest::{Fate, Role};
use crate::render::Plan;
use crate::report::{FindingKind, Note};
use crate::server::defined_scope;
use crate::{Mode, Result};

const TAKEN: &str = "the object exists in the cluster and is not the release's";

impl Upgrade<'_> {
    pub(super) fn block(&mut self, object: &RenderedObject, refusals: &[Refusal], advice: &str) {
        let problem = self.locator.problem(FindingKind::Blocked, self.old, object, refusals);
        self.push(problem, advice);
    }

    /// Judges what only the upgrade's render has, and no install's.
    pub(super) fn of_upgrade_only(&mut self, object: &RenderedObject, installed: &Inventory) {
        let twin = installed.get(&object.key);
        if twin.is_some_and(|twin| Arc::ptr_eq(&twin.data, &object.data)) {
            return;
        }
        let refusals = self.judge.verdict(object).refusals;
        if !refusals.is_empty() && twin.is_none_or(|twin| self.judge.verdict(twin).refusals.is_empty()) {
            self.block(object, &refusals, "fix what the template prints for an upgrade");
        }
    }

    /// Judges an object that the old side left in the cluster.
    pub fn of_pair(&mut self, old: &RenderedObject, new: &RenderedObject) {
        if new.fate == Fate::Hook {
            if old.fate == Fate::Hook {
                self.of_rerun_hook(new);
            }
            if !is_lasting_hook(new) {
                return;
            }
            let advice = "add before-hook-creation to its helm.sh/hook-delete-policy";
            if self.is_helm_release() && self.judge.apply == Apply::Lenient {
                let message = "the hook is still there from the install, and Helm 3 only creates hooks";
                return self.block(new, &[Refusal::at(&["metadata", "name"], message)], advice);
            }
            let refusals = self.judge.server.update(&old.data, &new.data, self.judge.apply);
            if !refusals.is_empty() {
                self.block(new, &refusals, advice);
            }
            return;
        }
        let origin = match (old.role, old.fate) {
            (Role::Crd, _) => Some("it was installed from crds/"),
            (_, Fate::Hook) => Some("it was a hook"),
            _ => None,
        };
        if !origin.is_some_and(|origin| self.of_adoption(&old.data, new, origin)) {
            self.of_update(&old.data, new);
        }
    }

    /// Judges the change from `existing` to `new`, and gives the fields that the server refuses.
    pub fn of_update(&mut self, existing: &Data, new: &RenderedObject) -> Vec<Refusal> {
        self.of_patch(existing, new);
        self.of_scaling(existing, new);
        let refusals = self.judge.server.update(existing, &new.data, self.judge.apply_of(new));
        if refusals.is_empty() {
            return refusals;
        }
        if !self.unit().replaces(existing, new) {
            self.block(new, &refusals, way_through(new));
            return refusals;
        }
        let tool = self.unit().tool().unwrap_or("the tool");
        let message =
            format!("a field that cannot change does, so {tool} deletes the object and creates it again");
        match losses::held(new) {
            Some(held) => {
                let mut problem = self.locator.problem(FindingKind::DataLoss, self.old, new, &refusals);
                problem.finding.message = format!("{message}, without {held}");
                self.push(problem.about(Some(new), Some(new)), "keep the old value");
            }
            None => {
                self.found.notes.push(Note { resources: vec![new.resource()], ..note("replaced", message) })
            }
        }
        Vec::new()
    }

    /// Judges the patch that the tool makes for `new`, which it does even where nothing changes.
    pub(super) fn of_patch(&mut self, existing: &Data, new: &RenderedObject) {
        let apply = self.judge.apply_of(new);
        // Any other tool that applies as Helm 3 does replaces the object.
        if apply == Apply::Lenient && !self.is_helm_release() {
            return;
        }
        let refusals = self.judge.server.unpatchable(existing, &new.data, apply);
        if !refusals.is_empty() {
            let advice =
                "name each item, and leave the list out for one upgrade if the existing one lacks a name";
            self.block(new, &refusals, advice);
        }
    }

    /// Whether Helm refuses to take over `existing`, which is not in the release's last manifest.
    pub fn of_adoption(&mut self, existing: &Data, new: &RenderedObject, origin: &str) -> bool {
        let is_refused = match self.plan() {
            Some(plan) => plan.checks_ownership() && is_foreign(plan, existing),
            None => {
                let owner = existing.at(&["metadata", "annotations", "meta.helm.sh/release-name"]);
                self.is_helm_release() && owner.is_none()
            }
        };
        if is_refused {
            let message = format!("the object exists and is not the release's: {origin}");
            self.block(new, &[Refusal::at(&["metadata", "name"], message)], &way_to_adopt(self.plan()));
        }
        is_refused
    }

    /// Asks a real cluster that has the release about the objects that the upgrade adds.
    pub(super) fn of_strangers(&mut self, added: &[&RenderedObject]) -> Result<()> {
        let Some(Plan { inputs, mode, .. }) = self.plan().filter(|plan| plan.checks_ownership()) else {
            return Ok(());
        };
        let Some(session) = &inputs.session else { return Ok(()) };
        if !added.is_empty()
            && session
                .stored_revision(inputs.release.storage_namespace(*mode), &inputs.release.name)?
                .is_some()
        {
            for object in foreign(&self.judge, added)? {
                self.block(object, &[Refusal::at(&["metadata", "name"], TAKEN)], &way_to_adopt(self.plan()));
            }
        }
        Ok(())
    }

    /// Helm reads the whole of its last manifest before it applies anything.
    pub fn of_stored_apis(&mut self, stored: &Inventory) {
        if !self.is_helm_release() {
            return;
        }
        let Some(served) = self.judge.served.clone() else { return };
        let is_mock = self.judge.is_mock;
        let is_gone = |object: &&RenderedObject| {
            let api = object.api_version();
            let kind = &*object.key.kind;
            let is_defined =
                || stored.entries.iter().any(|it| defined_scope(&it.data).is_some_and(|it| it.0.1 == kind));
            object.role != Role::Crd
                && object.fate == Fate::Applied
                && !served.serves(api, kind)
                && !served.lacks_kinds_of(api)
                && (is_kubernetes_group(api) || !is_mock && !is_defined())
        };
        let locator = Locator::new(self.analysis, self.old);
        for object in stored.entries.iter().filter(is_gone) {
            let message = format!(
                "the release's stored manifest has it as {}, which the cluster no longer serves",
                object.api_version()
            );
            let mut problem = Problem::new(FindingKind::Blocked, self.old, self.judge.run, &message);
            problem.finding.causes = vec![locator.cause(object, &Refusal::at(&["apiVersion"], message))];
            let advice =
                "upgrade the release before the cluster, or fix its record with the plugin helm-mapkubeapis";
            self.push(problem.about(Some(object), None), advice);
        }
    }
}

/// As [`Plan::checks_ownership`]. Flux has a switch of its own for an install.
pub(super) fn install_checks_ownership(plan: &Plan) -> bool {
    match plan.mode {
        Mode::Flux => plan.inputs.release.tool.flux.install_refuses_foreign_objects,
        _ => plan.checks_ownership(),
    }
}

fn way_to_adopt(plan: Option<&Plan>) -> String {
    let is_flux = plan.is_some_and(|plan| plan.mode == Mode::Flux);
    let switch = if is_flux { "turn disableTakeOwnership off" } else { "pass --take-ownership" };
    format!(
        "{switch}, or give the live object the label app.kubernetes.io/managed-by=Helm and the annotations \
         meta.helm.sh/release-name and meta.helm.sh/release-namespace"
    )
}

fn is_foreign(plan: &Plan, existing: &Data) -> bool {
    let release = &plan.inputs.release;
    let text = |table, key| existing.at(&["metadata", table, key])?.as_str();
    text("labels", "app.kubernetes.io/managed-by") != Some("Helm")
        || text("annotations", "meta.helm.sh/release-name") != Some(&release.name)
        || text("annotations", "meta.helm.sh/release-namespace") != Some(release.namespace_or_default())
}

/// What a first install fails on, because a real cluster holds it for someone else.
pub(crate) fn taken(judge: &Judge<'_>) -> Result<Vec<Problem>> {
    if judge.run.plan().is_none_or(|plan| plan.world.is_upgrade || !install_checks_ownership(plan)) {
        return Ok(Vec::new());
    }
    let locator = Locator::new(judge.analysis, judge.run);
    let problem = |object| {
        let mut problem = locator.problem(
            FindingKind::Rejected,
            judge.run,
            object,
            &[Refusal::at(&["metadata", "name"], TAKEN)],
        );
        problem.finding.advice = Some(way_to_adopt(judge.run.plan()));
        problem
    };
    Ok(foreign(judge, &judge.sent().collect::<Vec<_>>())?.into_iter().map(problem).collect())
}

/// Those of `objects` that a real cluster holds for someone else.
fn foreign<'a>(judge: &Judge<'_>, objects: &[&'a RenderedObject]) -> Result<Vec<&'a RenderedObject>> {
    let Some(plan) = judge.run.plan().filter(|_| !judge.is_mock) else {
        return Ok(Vec::new());
    };
    let Some((session, served)) = plan.inputs.session.as_ref().zip(judge.served.as_ref()) else {
        return Ok(Vec::new());
    };
    let is_asked = |object: &&RenderedObject| {
        (object.role, object.fate) == (Role::Object, Fate::Applied)
            && served.serves(object.api_version(), &object.key.kind)
            && object
                .data
                .at(&["metadata", "name"])
                .and_then(Data::as_str)
                .is_some_and(|it| !it.contains(['/', '%']))
    };
    let asked: Vec<_> = objects.iter().copied().filter(is_asked).collect();
    let query = |object: &&RenderedObject| ObjectQuery {
        api_version: object.api_version().into(),
        kind: object.key.kind.to_string(),
        namespace: object.key.namespace.as_deref().unwrap_or_default().into(),
        name: object.key.name.to_string(),
        ..ObjectQuery::default()
    };
    let answers = session.read_all(asked.iter().map(query).collect())?;
    let taken = asked.into_iter().zip(answers);
    let taken = taken.filter(|(_, answer)| matches!(answer, Answer::Found(live) if is_foreign(plan, live)));
    Ok(taken.map(|(object, _)| object).collect())
}

fn way_through(object: &RenderedObject) -> &'static str {
    match &*object.key.kind {
        _ if object.role == Role::Object && object.annotation("helm.sh/hook").is_some() => {
            "delete it before it is applied again; if Helm runs it as a hook, compare the charts and not their output"
        }
        "StatefulSet" => {
            "keep the old value, or run `kubectl delete statefulset --cascade=orphan` first, which leaves its pods and claims"
        }
        "Deployment" | "DaemonSet" | "ReplicaSet" => {
            "keep the old value, or delete the object first, which stops its pods until the upgrade ends"
        }
        "Job" | "Pod" => {
            "put the revision into its name, or make it a hook that is deleted before it is made again"
        }
        "PersistentVolumeClaim" | "PersistentVolume" => {
            "keep the old value, or copy the data to a volume of another name; deleting this one loses it"
        }
        "Secret" | "ConfigMap" => "give the new contents a new name, or save the object and delete it first",
        "CustomResourceDefinition" => {
            "keep the old value; deleting the definition deletes every object of its kind"
        }
        _ => "keep the old value, give the object a new name, or delete it before the upgrade",
    }
}
