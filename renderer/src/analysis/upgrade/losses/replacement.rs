//! A change that the tool does not apply as an upgrade: it deletes the old unit, and creates the new one.

use chartproof_admission::Refusal;

use foldhash::HashSet;

use super::held;
use crate::Mode;
use crate::analysis::admission::Locator;
use crate::analysis::unit::Removal;
use crate::analysis::upgrade::Upgrade;
use crate::analysis::upgrade::blocked::install_checks_ownership;
use crate::analysis::{Inventory, Problem, RenderedObject, note};
use crate::render::Plan;
use crate::render::settings::Deploy;
use crate::report::{FindingKind, Note};

impl Upgrade<'_> {
    /// Judges the objects that both sides have, if the old unit is deleted. It says whether that is so.
    pub(super) fn of_replacement(&mut self, before: &Inventory, after: &Inventory) -> bool {
        let old_unit = &self.old.unit;
        let Some(replacement) = old_unit.replacement_by(self.unit()) else { return false };
        let is_shared =
            |old: &&RenderedObject| self.is_managed(old) && after.counterpart(&old.key, before).is_some();
        let installs_first = self.unit().deploy() == Deploy::InstallFirst;
        let checks_ownership = self.plan().is_some_and(install_checks_ownership);
        let is_still_there = |old: &&RenderedObject| {
            installs_first && checks_ownership || old_unit.spares(&old.data, Removal::Deletion)
        };
        let (left, remade): (Vec<_>, Vec<_>) =
            before.entries.iter().filter(is_shared).partition(is_still_there);

        // What is created anew cannot be refused as a change.
        let resources: HashSet<_> = remade.iter().map(|it| it.resource()).collect();
        self.found.problems.retain(|Problem { finding, .. }| {
            finding.kind != FindingKind::Blocked
                || !finding.resource.as_ref().is_some_and(|it| resources.contains(it))
        });

        let locator = Locator::new(self.analysis, self.old);
        let mut others = Vec::new();
        for old in remade {
            let Some(holds) = held(old) else {
                others.push(old.resource());
                continue;
            };
            self.lose(old, holds, &replacement.reason, replacement.advice, &locator);
        }
        if !others.is_empty() {
            let message = format!("deleted and created again: {}", replacement.reason);
            self.found.notes.push(Note { resources: others, ..note("replaced", message) });
        }
        if checks_ownership && (installs_first || self.changes_owner()) {
            for old in left {
                let message = "it still belongs to the old release, so the install fails on it";
                let problem = Problem::new(FindingKind::Blocked, self.old, self.judge.run, message);
                self.push(
                    problem.about(Some(old), Some(old)),
                    "let the new release take ownership, or rename the object",
                );
            }
        }
        true
    }

    /// Judges the objects that both sides have, after an upgrade that the server refuses.
    pub(in crate::analysis::upgrade) fn of_failed_upgrade(&mut self, before: &Inventory, after: &Inventory) {
        let uninstalls =
            |plan: &Plan| plan.mode == Mode::Flux && plan.inputs.release.tool.flux.uninstalls_on_failure;
        if !self.plan().is_some_and(uninstalls) || self.old.unit.replacement_by(self.unit()).is_some() {
            return;
        }
        // Flux uninstalls the revision that failed, so it is the new side that must spare an object.
        let locator = Locator::new(self.analysis, self.old);
        for old in &before.entries {
            let new = after.counterpart(&old.key, before).filter(|_| self.is_managed(old));
            let is_deleted = new.is_some_and(|new| !self.unit().spares(&new.data, Removal::Deletion));
            if let Some(holds) = held(old).filter(|_| is_deleted) {
                let reason = "the upgrade fails, and Flux then uninstalls the release";
                self.lose(old, holds, reason, "set upgrade.remediation.strategy to rollback", &locator);
            }
        }
    }

    fn lose(&mut self, old: &RenderedObject, holds: &str, reason: &str, advice: &str, locator: &Locator<'_>) {
        let message = format!("it is deleted, with {holds}: {reason}");
        let mut problem = Problem::new(FindingKind::DataLoss, self.old, self.judge.run, message);
        problem.finding.causes = vec![
            locator.cause(old, &Refusal::at(&["metadata", "name"], "nothing tells the tool to keep it")),
        ];
        self.push(problem.about(Some(old), Some(old)), advice);
    }

    /// Whether the new release has another name or namespace than the old one.
    fn changes_owner(&self) -> bool {
        let Some((old, new)) = self.old.plan().zip(self.plan()) else { return false };
        let old = &old.inputs.release;
        let new = &new.inputs.release;
        old.name != new.name || old.namespace_or_default() != new.namespace_or_default()
    }
}
