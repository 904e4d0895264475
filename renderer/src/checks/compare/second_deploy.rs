//! What differs from the second deploy on, because Helm then renders an upgrade and the tool never does.

use std::sync::Arc;

use chartproof_template::{Fact, FactRead};

use crate::analysis::causes::explain;
use crate::analysis::deployed::Deployed;
use crate::analysis::object_diff::{diff_objects, drop_ignored};
use crate::analysis::{Analysis, Problem, Run};
use crate::base::mode::History;
use crate::manifest::Fate;
use crate::render::Plan;
use crate::report::FindingKind;

/// Helm's second deploy, and a render that differs from it only in being told that it is an install.
pub(super) struct SecondDeploy {
    as_install: Arc<Run>,
    upgrade: Arc<Run>,
}

impl SecondDeploy {
    /// There is one if a template of `install` asks which of the two it renders.
    pub fn after(analysis: &Analysis<'_>, install: &Arc<Run>) -> Option<Self> {
        let asks = |read: &FactRead| read.fact == Fact::Upgrade && !read.output.ends_with("NOTES.txt");
        let mut plan = install.plan().filter(|plan| !plan.world.is_upgrade)?.clone();
        if !install.trace.facts.iter().any(asks) {
            return None;
        }
        let upgrade_of = |mut plan: Plan| {
            plan.world.is_upgrade = true;
            plan.world.revision = plan.world.revision.saturating_add(1);
            Some(analysis.run_traced(&install.name, plan)).filter(|upgrade| upgrade.outcome.is_ok())
        };
        if let Some(upgrade) = upgrade_of(plan.clone()) {
            return Some(SecondDeploy { as_install: install.clone(), upgrade });
        }
        // Some charts refuse an upgrade that does not find their passwords.
        Deployed::show(install.outcome.as_ref().ok()?, &mut plan);
        let upgrade = upgrade_of(plan.clone())?;
        Some(SecondDeploy { as_install: analysis.run(&install.name, plan), upgrade })
    }
}

/// Whether the side's tool renders every deploy as an install.
pub(super) fn never_upgrades(side: &Run) -> bool {
    side.unit.behaviour().is_some_and(|it| it.history == History::AlwaysInstall)
}

/// What `side` lacks or has otherwise because it renders no upgrade. The number is of those that are ignored.
pub(super) fn problems(
    analysis: &Analysis<'_>,
    second: &SecondDeploy,
    side: &Arc<Run>,
) -> (Vec<Problem>, usize) {
    let SecondDeploy { as_install, upgrade } = second;
    let by_upgrade = diff_objects(analysis, as_install, upgrade).problems;
    if by_upgrade.is_empty() {
        return (Vec::new(), 0);
    }
    let mut found = diff_objects(analysis, upgrade, side);
    found.problems.retain_mut(|problem| {
        let Some(expected) = &problem.expected else { return false };
        let is_it = |it: &&Problem| it.actual.as_ref().is_some_and(|actual| actual.key == expected.key);
        let Some(change) = by_upgrade.iter().find(is_it) else { return false };
        match problem.finding.kind {
            // A hook runs anew each time, and what only an install renders does no harm by staying.
            FindingKind::Changed if expected.fate != Fate::Hook => {
                problem
                    .differences
                    .retain(|it| change.differences.iter().any(|own| own.path == it.expected_path));
                !problem.differences.is_empty()
            }
            FindingKind::Missing => change.finding.kind == FindingKind::Extra,
            _ => false,
        }
    });
    found.settle(analysis, true);
    let ignored = found.ignored + drop_ignored(analysis, &mut found.problems);
    explain(analysis, &mut found.problems);
    let tool = side.unit.tool().unwrap_or("the tool");
    for problem in &mut found.problems {
        problem.finding.message =
            format!("from the second deploy on, when Helm renders an upgrade and {tool} still an install");
    }
    (found.problems, ignored)
}
