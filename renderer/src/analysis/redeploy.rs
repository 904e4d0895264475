//! A second deploy: which values a real install keeps, and a side makes anew.

use std::sync::Arc;

use crate::analysis::deployed::Deployed;
use crate::analysis::fields::{Difference, differences};
use crate::analysis::variance::varying_parts;
use crate::analysis::{Analysis, Problem, RenderedObject, Run, SECOND_SEED};
use crate::manifest::Role;
use crate::render::Plan;
use crate::report::FindingKind;
use crate::server::stored_value;

/// The upgrade that follows `first`, if it could keep anything that was generated.
pub(crate) fn upgrade(analysis: &Analysis<'_>, first: &Run) -> Option<Arc<Run>> {
    first.objects().filter(|objects| objects.used_lookup)?;
    let plan = next_deploy(first)?;
    let mut upgrade = plan.clone();
    (upgrade.world.is_upgrade, upgrade.world.revision) = (true, plan.world.revision.saturating_add(1));
    let upgrade = analysis.run_traced(&first.name, upgrade);
    // Some charts refuse every upgrade until one password is given, and keep the others all the same.
    Some(if upgrade.outcome.is_ok() { upgrade } else { analysis.run_traced(&first.name, plan) })
}

fn next_deploy(first: &Run) -> Option<Plan> {
    let mut plan = Plan { entropy: SECOND_SEED, ..first.plan.clone()? };
    Deployed::show(first.outcome.as_ref().ok()?, &mut plan);
    Some(plan)
}

/// The `unstable` problems of `side`, given both deploys of the real install. Each holds the two second
/// deploys against each other, so that the `lookup` behind it can be found.
pub(crate) fn unstable(
    analysis: &Analysis<'_>,
    [first, second]: [&Arc<Run>; 2],
    side: &Arc<Run>,
) -> Vec<Problem> {
    let (Some(installed), Some(upgraded), Some(objects)) =
        (first.objects(), second.objects(), side.objects())
    else {
        return Vec::new();
    };
    let Some(plan) = next_deploy(side).filter(|_| objects.used_entropy) else { return Vec::new() };
    let again = analysis.run(&side.name, plan);
    let Some(redeployed) = again.objects() else { return Vec::new() };

    let unstable = |expected: &RenderedObject| {
        let before = objects.counterpart(&expected.key, installed).filter(|entry| entry.counts)?;
        let after = redeployed.get(&before.key).filter(|after| !Arc::ptr_eq(&before.data, &after.data))?;
        // An object that the upgrade no longer prints stays as it is, if Helm does not delete it.
        let stays =
            expected.role != Role::Object || expected.annotation("helm.sh/resource-policy") == Some("keep");
        let kept = upgraded.get(&expected.key).or(stays.then_some(expected))?;
        let is_kept = |field: &Difference| {
            let [old, new, made, remade] =
                [expected, kept, before, after].map(|it| stored_value(&it.data, &field.path));
            old.zip(made).is_some_and(|(old, made)| {
                varying_parts(&old, new.as_ref()) < varying_parts(&made, remade.as_ref())
            })
        };
        let differences: Vec<_> =
            differences(&before.data, &after.data).into_iter().filter(is_kept).collect();
        let problem = Problem { differences, ..Problem::new(FindingKind::Unstable, second, &again, "") };
        (!problem.differences.is_empty()).then(|| problem.about(Some(expected), Some(after)))
    };
    installed.created().filter_map(unstable).collect()
}
