//! `crds/` under a tool that installs it once: what stays as it was, and what needs it not to.

use chartproof_admission::Refusal;

use super::{Upgrade, is_sent_in_upgrade};
use crate::analysis::admission::Judge;
use crate::analysis::{Inventory, RenderedObject};
use crate::manifest::Role;
use crate::render::Plan;
use crate::report::FindingKind;
use crate::server::defined_scope;
use crate::{Cluster, Result};

const APPLY_FIRST: &str =
    "apply the chart's crds/ before the upgrade: `kubectl apply --server-side -f crds/`";

impl Upgrade<'_> {
    /// Whether the upgrade creates the definitions that are new, and whether it updates the others. Those that the
    /// user skips are the user's to apply.
    pub fn applies_crd_files(&self) -> (bool, bool) {
        match self.plan() {
            Some(plan) if plan.inputs.release.switches.skip_crds => (true, true),
            plan => plan.map_or((false, false), Plan::upgrades_crds),
        }
    }

    pub(super) fn of_crd_files(&mut self, before: &Inventory, after: &Inventory) {
        // A manifest file does not say what `crds/` held.
        if !self.analysis.objects.counts_all_crds {
            return;
        }
        let (creates, updates) = self.applies_crd_files();
        let mut changed = Vec::new();
        for file in after.entries.iter().filter(|it| it.role == Role::Crd && it.key.repeat == 0) {
            match before.counterpart(&file.key, after) {
                Some(old) if is_same_file(old, file) => {}
                Some(old) => changed.extend([old, file]),
                None if creates => {}
                None => self.unapplied(file, "it is new"),
            }
        }
        let wholes = self.analysis.objects.complete_all(&changed);
        for ([_, file], [old, new]) in changed.as_chunks().0.iter().zip(wholes.as_chunks().0) {
            // Labels and annotations that only name a version are no reason to apply it by hand.
            if updates {
                self.of_update(&old.data, new);
            } else if old.role == Role::Crd && old.data.get("spec") != new.data.get("spec") {
                self.unapplied(file, "it changes");
            }
        }
    }

    pub fn unapplied(&mut self, file: &RenderedObject, what: &str) {
        let tool = self
            .plan()
            .filter(|plan| plan.mode != crate::Mode::Template)
            .map_or("Helm", |plan| plan.mode.behaviour().tool);
        let message = format!("{what}, and {tool} applies crds/ only when it installs");
        let mut problem =
            self.locator.problem(FindingKind::Unapplied, self.old, file, &[Refusal::at(&["spec"], &message)]);
        problem.finding.message = message;
        self.push(problem, APPLY_FIRST);
    }

    /// Finds the custom resources that the new `crds/` admits, and the definitions in the cluster do not.
    pub fn of_custom_resources(&mut self, before: &Inventory, after: &Inventory) -> Result<()> {
        let analysis = self.analysis;
        let (creates, updates) = self.applies_crd_files();
        let kind_of = |file: &RenderedObject| {
            defined_scope(&file.data).map(|((group, kind), _)| (group.to_owned(), kind.to_owned()))
        };
        let files: foldhash::HashMap<_, _> = after
            .entries
            .iter()
            .filter(|it| it.role == Role::Crd)
            .filter_map(|it| Some((kind_of(it)?, it)))
            .collect();
        let file_of = |object: &RenderedObject| {
            files.get(&(object.key.group.to_string(), object.key.kind.to_string())).copied()
        };
        let users = after.entries.iter().filter(|it| it.role != Role::Crd && is_sent_in_upgrade(it));
        let is_unchanged = |file: &RenderedObject| {
            self.judge.is_mock
                && before.counterpart(&file.key, after).is_some_and(|old| is_same_file(old, file))
        };
        let users: Vec<_> = users
            .filter_map(|object| Some((object, file_of(object).filter(|it| !is_unchanged(it))?)))
            .collect();
        let knows_old_files = analysis.objects.counts_all_crds || !self.judge.is_mock;
        if updates || users.is_empty() || !knows_old_files {
            return Ok(());
        }
        let cluster = match &self.judge.served {
            Some(served) => served.clone(),
            None => Cluster::newest_mock().discovery(analysis.limits)?,
        };
        let served =
            cluster.with_crds(before.created().map(|it| &*it.data).filter(|it| defined_scope(it).is_some()));
        let run = self.judge.run;
        let mut stale = Judge::new(analysis, run, &[])?;
        let fresh = Judge::new(analysis, run, &[])?.with_own_crds();
        let mut defined = foldhash::HashSet::default();
        for (object, file) in users {
            let api = object.api_version();
            let kind = &*object.key.kind;
            let old = before.counterpart(&file.key, after);
            if let Some(old) = old
                && !cluster.serves(api, kind)
                && defined.insert(&file.key)
            {
                stale.define(&analysis.objects.complete(old).data);
            }
            if !served.serves(api, kind) {
                if !creates || old.is_some() || served.versions_serving(api, kind).next().is_some() {
                    let message = format!(
                        "only the new crds/ defines {kind} in {api}, and the upgrade does not apply it"
                    );
                    self.block(object, &[Refusal::at(&["apiVersion"], message)], APPLY_FIRST);
                }
                continue;
            }
            let now = stale.verdict(object);
            let then = fresh.verdict(object);
            let only_now = |now: Vec<Refusal>, then: &[Refusal]| -> Vec<Refusal> {
                let explained = |it: Refusal| Refusal {
                    message: format!("{}, under the CRD that the cluster still has", it.message),
                    nearest: None,
                    ..it
                };
                now.into_iter()
                    .filter(|it| !then.iter().any(|other| other.path == it.path))
                    .map(explained)
                    .collect()
            };
            let refusals = only_now(now.refusals, &then.refusals);
            if !refusals.is_empty() {
                self.block(object, &refusals, APPLY_FIRST);
            }
            let mut dropped = only_now(now.dropped, &then.dropped);
            if let Some(problem) = self.judge.dropped_fields(&self.locator, object, &mut dropped) {
                self.push(problem, APPLY_FIRST);
            }
        }
        Ok(())
    }
}

fn is_same_file(a: &RenderedObject, b: &RenderedObject) -> bool {
    let [here, there] = [a, b].map(|it| it.whole.as_ref().map(|(file, place)| (&file.text, place)));
    a.data == b.data && here == there
}
