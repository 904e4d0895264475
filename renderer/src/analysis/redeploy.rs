//! A second deploy: which values a side makes anew, though a real install keeps them or does not run again.

use std::sync::Arc;

use chartproof_admission::Refusal;
use foldhash::HashMap;

use crate::analysis::admission::Locator;
use crate::analysis::deployed::Deployed;
use crate::analysis::fields::{Difference, differences};
use crate::analysis::variance::varying_parts;
use crate::analysis::{Analysis, Inventory, Problem, RenderedObject, Run, SECOND_SEED};
use crate::base::mode::History;
use crate::manifest::{Fate, Role};
use crate::render::Plan;
use crate::report::{Cause, CauseKind, FindingKind};
use crate::server::{Key, stored_value};

/// The upgrade that follows `first`, if it could keep anything that was generated.
pub(crate) fn upgrade(analysis: &Analysis<'_>, first: &Run) -> Option<Arc<Run>> {
    first.objects().filter(|objects| objects.used_lookup)?;
    let plan = next_deploy(first)?;
    let mut upgrade = plan.clone();
    upgrade.world.is_upgrade = true;
    upgrade.world.revision = plan.world.revision.saturating_add(1);
    let upgrade = analysis.run_traced(&first.name, upgrade);
    // Some charts refuse every upgrade until one password is given, and keep the others all the same.
    Some(if upgrade.outcome.is_ok() { upgrade } else { analysis.run_traced(&first.name, plan) })
}

fn next_deploy(first: &Run) -> Option<Plan> {
    let mut plan = Plan { entropy: SECOND_SEED, ..first.plan()?.clone() };
    Deployed::show(first.outcome.as_ref().ok()?, &mut plan);
    Some(plan)
}

/// What a side's second deploy makes anew.
#[derive(Default)]
pub(crate) struct Remade {
    /// Fields that the real install keeps. Each compares the two second deploys, so that the
    /// `lookup` behind it can be found.
    pub kept: Vec<Problem>,
    /// Fields that nothing keeps. Helm changes them only when it is run, and some tools run all the time.
    pub unkept: Vec<Problem>,
}

/// `second` is the real install's second deploy, if that could keep anything.
pub(crate) fn remade(
    analysis: &Analysis<'_>,
    first: &Arc<Run>,
    second: Option<&Arc<Run>>,
    side: &Arc<Run>,
) -> Remade {
    let mut found = Remade::default();
    let (Some(installed), Some(objects), Some(plan)) = (first.objects(), side.objects(), next_deploy(side))
    else {
        return found;
    };
    let is_install = plan.mode.behaviour().history == History::Stored;
    let second = second.filter(|it| it.outcome.is_ok());
    if !objects.used_entropy || is_install && second.is_none() {
        return found;
    }
    let again = is_install
        .then(|| upgrade(analysis, side))
        .flatten()
        .unwrap_or_else(|| analysis.run(&side.name, plan));
    let Some(redeployed) = again.objects() else { return found };
    let renamed = renamed(objects, redeployed);

    for expected in installed.created() {
        let Some(before) = objects.counterpart(&expected.key, installed).filter(|entry| entry.counts) else {
            continue;
        };
        let same = redeployed.get(&before.key);
        let Some(after) =
            same.or(renamed.get(&before.key).copied()).filter(|it| !Arc::ptr_eq(&before.data, &it.data))
        else {
            continue;
        };
        // An object that the upgrade no longer prints stays as it is, if Helm does not delete it.
        let stays =
            expected.role != Role::Object || expected.annotation("helm.sh/resource-policy") == Some("keep");
        let upgraded = second.and_then(|run| run.objects()?.get(&expected.key).or(stays.then_some(expected)));
        let is_kept = |field: &Difference| {
            let (Some(kept), Some(_)) = (upgraded, same) else { return false };
            let [old, new, made, remade] =
                [expected, kept, before, after].map(|it| stored_value(&it.data, &field.path));
            old.zip(made).is_some_and(|(old, made)| {
                varying_parts(&old, new.as_ref()) < varying_parts(&made, remade.as_ref())
            })
        };
        let (kept, unkept): (Vec<_>, Vec<_>) =
            differences(&before.data, &after.data).into_iter().partition(is_kept);
        if let Some(second) = second
            && !kept.is_empty()
        {
            let problem =
                Problem { differences: kept, ..Problem::new(FindingKind::Unstable, second, &again, "") };
            found.kept.push(problem.about(Some(expected), Some(after)));
        }
        // A hook is made anew whenever it runs. That matters where Helm runs it once, and it stays for others to read.
        let is_once = matches!(expected.role, Role::Hook(events) if events.install && !events.upgrade)
            && matches!(&*expected.key.kind, "Secret" | "ConfigMap")
            && expected.is_left_behind();
        if !unkept.is_empty() && !is_install && (before.fate == Fate::Applied || is_once) {
            let problem =
                Problem { differences: unkept, ..Problem::new(FindingKind::Unstable, first, &again, "") };
            found.unkept.push(problem.about(Some(expected), Some(after)));
        }
    }
    found
}

/// The objects whose very name is generated, each with what stands in its place the next time.
fn renamed<'a>(first: &'a Inventory, second: &'a Inventory) -> HashMap<&'a Key, &'a RenderedObject> {
    if first.entries.len() != second.entries.len() {
        return HashMap::default();
    }
    let pairs = first.entries.iter().zip(&second.entries);
    let pairs = pairs.filter(|(old, new)| (&old.source, &old.key.kind) == (&new.source, &new.key.kind));
    pairs.filter(|(old, new)| old.key != new.key).map(|(old, new)| (&old.key, new)).collect()
}

/// Gives problems of [`Remade::unkept`] the lines that print their first few fields.
pub(crate) fn blame_unkept(analysis: &Analysis<'_>, problems: &mut [Problem]) {
    const MOST_PLACES: usize = 4;
    let Some(side) = problems.first().map(|problem| problem.side.clone()) else { return };
    let locator = Locator::new(analysis, &side);
    for Problem { finding, actual, differences, .. } in problems {
        for (object, field) in
            actual.iter().flat_map(|it| differences.iter().take(MOST_PLACES).map(move |field| (it, field)))
        {
            let message = "it is random, or depends on the time";
            let cause = locator.cause(object, &Refusal::new(field.path.0.clone(), message));
            finding.causes.push(Cause { kind: CauseKind::Generated, ..cause });
        }
    }
}
