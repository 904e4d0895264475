//! What an upgrade from one run to another does beyond its changes: where it fails, and what it destroys.
//!
//! `render` makes the render that the upgrade applies. `blocked`, `crds` and `losses` each judge one object at a
//! time, so that `drift` can feed them the live objects as they arrive.

mod blocked;
mod crds;
mod losses;
mod render;
mod volumes;

use std::sync::Arc;

use chartproof_admission::Apply;
use foldhash::HashSet;

pub(crate) use self::blocked::taken;
pub(crate) use self::render::failure;
use super::admission::{Found, Judge, Locator};
use super::{Analysis, Inventory, Problem, RenderedObject, Run, Unit};
use crate::Result;
use crate::manifest::{Fate, Role};
use crate::render::Plan;
use crate::report::FindingKind;
use crate::server::Key;

pub(crate) struct Upgrade<'a> {
    analysis: &'a Analysis<'a>,
    old: &'a Arc<Run>,
    /// The server, and the render that is sent to it.
    judge: Judge<'a>,
    locator: Locator<'a>,
    pub found: Found,
}

/// What the upgrade from `old` refuses and destroys. `judge` is for the new side, with the definitions of both.
pub(crate) fn verdict(old: &Arc<Run>, judge: &Judge<'_>) -> Result<Found> {
    let Judge { analysis, run: new, .. } = *judge;
    let (Ok(before), Some(installed)) = (&old.outcome, new.objects()) else { return Ok(Found::default()) };
    if before.text.is_some() && installed.text.is_some() {
        let after = without_hooks(installed);
        return Upgrade::new(old, judge.clone()).judged(&without_hooks(before), &after, &after);
    }
    let applied = render::as_upgrade(analysis, before, new)?;
    of_render(old, &applied, judge)
}

/// What deploying `run` once more refuses and destroys.
pub(crate) fn of_second_deploy(analysis: &Analysis<'_>, run: &Arc<Run>) -> Result<Found> {
    let Ok(objects) = &run.outcome else { return Ok(Found::default()) };
    let applied = render::as_upgrade(analysis, objects, run)?;
    if Arc::ptr_eq(run, &applied) {
        return unchanged(analysis, run, objects);
    }
    of_render(run, &applied, &Judge::new(analysis, run, &[run])?)
}

/// `applied` is the upgrade's own render of what `judge` has as an install.
fn of_render(old: &Arc<Run>, applied: &Arc<Run>, judge: &Judge<'_>) -> Result<Found> {
    let (Some(before), Some(installed)) = (old.objects(), judge.run.objects()) else {
        return Ok(Found::default());
    };
    match applied.objects() {
        Some(after) if !Arc::ptr_eq(applied, judge.run) => {
            Upgrade::new(old, Judge::new(judge.analysis, applied, &[old])?).judged(before, after, installed)
        }
        _ => {
            let mut upgrade = Upgrade::new(old, judge.clone());
            upgrade.found.problems.extend(failure(old, applied, installed));
            upgrade.judged(before, installed, installed)
        }
    }
}

/// An upgrade that applies just what the install did can only fail in making its patches, or meet its own hooks.
fn unchanged(analysis: &Analysis<'_>, run: &Arc<Run>, objects: &Inventory) -> Result<Found> {
    let sent = objects.entries.iter().filter(|it| it.role != Role::Crd && is_sent_in_upgrade(it));
    let (hooks, plain): (Vec<_>, Vec<_>) = sent.partition(|it| it.fate == Fate::Hook);
    let hooks: Vec<_> =
        hooks.into_iter().filter(|hook| hook.is_left_behind() && is_judged_hook(hook)).collect();
    if run.unit.apply() == Apply::ServerSide && hooks.is_empty() {
        return Ok(Found::default());
    }
    let mut upgrade = Upgrade::new(run, Judge::new(analysis, run, &[run])?);
    for object in plain {
        upgrade.of_patch(&object.data, object);
    }
    for hook in hooks {
        upgrade.of_pair(hook, hook);
    }
    Ok(upgrade.found)
}

/// The same as [`verdict`] for two sides that stand for renders, as goldens do. `judge` has the render behind `new`.
pub(crate) fn verdict_by(old: &Arc<Run>, new: &Run, judge: &Judge<'_>) -> Result<Found> {
    let (Some(before), Some(after)) = (old.objects(), new.objects()) else { return Ok(Found::default()) };
    Upgrade::new(old, judge.clone()).judged(before, after, after)
}

impl<'a> Upgrade<'a> {
    pub fn new(old: &'a Arc<Run>, judge: Judge<'a>) -> Self {
        let locator = Locator::new(judge.analysis, judge.run);
        Upgrade { analysis: judge.analysis, old, judge, locator, found: Found::default() }
    }

    /// For a release that was last applied otherwise than its Helm would install it.
    pub fn applying(mut self, apply: Option<Apply>) -> Self {
        self.judge.apply = apply.unwrap_or(self.judge.apply);
        self
    }

    /// What tells how the upgrade is applied. Manifests that do not say go the way of the old side.
    pub fn unit(&self) -> &'a Unit {
        let new = &self.judge.run.unit;
        if new.tool().is_some() { new } else { &self.old.unit }
    }

    fn plan(&self) -> Option<&'a Plan> {
        self.unit().plan()
    }

    fn is_helm_release(&self) -> bool {
        self.unit().is_helm_release()
    }

    /// `installed` is what an install of the new side makes, and `after` what the upgrade to it does.
    fn judged(mut self, before: &Inventory, after: &Inventory, installed: &Inventory) -> Result<Found> {
        // Where nothing changes there is no upgrade to judge.
        if !before.entries.iter().map(|it| &it.data).eq(installed.entries.iter().map(|it| &it.data)) {
            self.of_stored_apis(before);
        }
        self.of_crd_files(before, after);
        self.of_custom_resources(before, after)?;
        let mut added = Vec::new();
        let earlier = self.found.problems.len();
        for object in after.entries.iter().filter(|it| it.role != Role::Crd && is_sent_in_upgrade(it)) {
            self.of_upgrade_only(object, installed);
            match before.counterpart(&object.key, after).filter(|old| old.is_left_behind()) {
                Some(old) => self.of_pair(&self.analysis.objects.complete(old), object),
                None => added.push(object),
            }
        }
        // What fails before Helm sends anything leaves no failed revision.
        if self.found.problems[earlier..].iter().any(|it| it.finding.kind == FindingKind::Blocked) {
            self.of_failed_upgrade(before, after);
        }
        self.of_strangers(&added)?;
        let is_gone = |old: &&RenderedObject| {
            let is_kept_up = |new: &RenderedObject| match new.role {
                Role::Crd => self.manages_crd_files(),
                _ => new.fate == Fate::Applied,
            };
            self.is_managed(old) && !after.counterpart(&old.key, before).is_some_and(is_kept_up)
        };
        let mut seen = HashSet::default();
        let gone = before.entries.iter().filter(is_gone);
        let gone: Vec<_> = gone.filter(|old| seen.insert(Key { repeat: 0, ..old.key.clone() })).collect();
        self.of_deleted(&gone, [before, after, installed]);
        Ok(self.found)
    }

    /// Whether the tool keeps `object` up to date, and deletes it once the chart no longer has it.
    fn is_managed(&self, object: &RenderedObject) -> bool {
        object.fate == Fate::Applied && (object.role != Role::Crd || self.manages_crd_files())
    }

    fn manages_crd_files(&self) -> bool {
        self.plan().is_some_and(|plan| !plan.is_helm_release() && plan.upgrades_crds().1)
    }

    fn push(&mut self, mut problem: Problem, advice: impl Into<String>) {
        problem.finding.advice = Some(advice.into());
        self.found.problems.push(problem);
    }
}

/// What applies one file over another sends each object as it stands, whatever its annotations say to Helm.
fn without_hooks(file: &Inventory) -> Inventory {
    let mut plain = Inventory::default();
    for object in &file.entries {
        let key = Key { repeat: 0, ..object.key.clone() };
        plain.add(RenderedObject { key, role: Role::Object, fate: Fate::Applied, ..object.clone() });
    }
    plain
}

fn is_sent_in_upgrade(object: &RenderedObject) -> bool {
    match (object.role, object.fate) {
        (Role::Hook(events), Fate::Hook) => events.upgrade,
        (_, fate) => fate == Fate::Applied,
    }
}

/// Whether it is a hook that an upgrade can fail on, or lose data in, where an earlier deploy has left it.
pub(crate) fn is_judged_hook(object: &RenderedObject) -> bool {
    let holds_data =
        object.fate == Fate::Hook && is_sent_in_upgrade(object) && losses::held(object).is_some();
    holds_data || is_lasting_hook(object)
}

/// Whether it is a hook that an upgrade applies over what an earlier deploy left of it.
fn is_lasting_hook(object: &RenderedObject) -> bool {
    object.fate == Fate::Hook
        && is_sent_in_upgrade(object)
        && !object.has_delete_policy("before-hook-creation")
}
