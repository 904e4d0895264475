//! One way of installing, against the real install under the same Helm.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;

use super::add_ons::{self, Apis};
use super::install::Install;
use super::notes;
use super::second_deploy;
use crate::Result;
use crate::analysis::admission::Judge;
use crate::analysis::causes::{Fixer, explain};
use crate::analysis::object_diff::{diff_objects, drop_ignored};
use crate::analysis::redeploy::{self, Remade};
use crate::analysis::rules::{self, Relation};
use crate::analysis::validity::{Unserved, invalid, refused_by_tool};
use crate::analysis::{Analysis, Problem, RenderedObject, ReportBuilder, Run, note};
use crate::report::{FindingKind, Fix, Note};

pub(super) struct SideCheck<'a> {
    pub analysis: &'a Analysis<'a>,
    pub builder: &'a mut ReportBuilder,
    pub install: &'a Install,
    pub is_mock: bool,
}

impl SideCheck<'_> {
    pub fn examine(&mut self, mut side: Arc<Run>) -> Result<()> {
        let analysis = self.analysis;
        let reference = self.install.run.clone();
        let mut fixed = None;
        if let Some(mut failure) = Problem::of_failure(&reference, &side) {
            let failures = std::slice::from_mut(&mut failure);
            explain(analysis, failures);
            if let Some((fix, run)) = Fixer::new(analysis, &reference, &side).fix_each(failures) {
                let message = format!("the comparison goes on with {}", fix.text.replace('\n', ", "));
                self.builder
                    .notes
                    .push(Note { sides: vec![side.name.clone()], ..note("fix-applied", message) });
                side = run;
                fixed = Some(fix);
            }
            self.builder.problems.push(failure);
        }
        self.builder.add_side(&side);
        if reference.outcome.is_err() || side.outcome.is_err() {
            return Ok(());
        }

        let mut found = diff_objects(analysis, &reference, &side);
        let Remade { kept, mut unkept } =
            redeploy::remade(analysis, &reference, self.install.upgrade.as_ref(), &side);
        without_unstable_fields(&mut found.problems, &kept);
        match side.unit.behaviour().and_then(|it| it.rerun) {
            Some(run) => unkept
                .iter_mut()
                .for_each(|it| it.finding.message = format!("it is regenerated on every {run}")),
            None if unkept.is_empty() => {}
            None => self.builder.notes.push(Note {
                sides: vec![side.name.clone()],
                resources: unkept.drain(..).filter_map(|it| it.finding.resource).collect(),
                ..note("made-anew", "these hold values that every render regenerates")
            }),
        }
        found.problems.extend(kept.into_iter().chain(unkept));
        found.settle(analysis, true);
        let mut faults = invalid(analysis, &reference, &side);
        if let Some((served, home)) = analysis.objects.served.as_ref().zip(reference.objects()) {
            let is_told = |entry: &RenderedObject| {
                home.get(&entry.key).is_some_and(|it| it.api_version() == entry.api_version())
            };
            faults.extend(Unserved::of((&reference, &side), served, self.is_mock, is_told).problems);
        }
        found.ignored += drop_ignored(analysis, &mut faults);
        let (unstable, mut problems): (Vec<_>, Vec<_>) = found
            .problems
            .drain(..)
            .chain(faults)
            .partition(|problem| problem.finding.kind == FindingKind::Unstable);
        explain(analysis, &mut problems);
        let (mut kept, mut unkept): (Vec<_>, Vec<_>) =
            unstable.into_iter().partition(|it| it.finding.message.is_empty());
        explain(analysis, &mut kept);
        redeploy::blame_unkept(analysis, &mut unkept);

        let fix = Fixer::new(analysis, &reference, &side).fix_each(&mut problems).map(|(fix, _)| fix);
        let fix = match (fix, fixed) {
            (Some(fix), Some(_)) => Some(Fix { mends: fix.mends + 1, ..fix }),
            (fix, fixed) => fix.or(fixed),
        };
        self.builder.fixes.extend(fix);
        self.examine_risks(&side, &problems);
        found.problems = problems.into_iter().chain(kept).chain(unkept).collect();
        if second_deploy::never_upgrades(&side)
            && let Some(second) = &self.install.second_deploy
        {
            let (problems, ignored) = second_deploy::problems(analysis, second, &side);
            found.problems.extend(problems);
            found.ignored += ignored;
        }
        self.builder.notes.extend(notes::ways_out(&side, &found.problems, self.is_mock));
        self.builder.notes.extend(notes::split_namespaces(&side));
        let mut rejected =
            Judge::new(analysis, &side, &[])?.rejected(Some(&Judge::new(analysis, &reference, &[])?));
        rejected.problems.extend(refused_by_tool(analysis, &reference, &side));
        rejected.extend(rules::new_faults(analysis, &reference, &side, Relation::Reference)?);
        found.ignored += drop_ignored(analysis, &mut rejected.problems);
        found.problems.extend(rejected.problems);
        self.builder.notes.extend(rejected.notes);
        self.builder.add(&side.name, found);
        Ok(())
    }

    fn examine_risks(&mut self, side: &Arc<Run>, certain: &[Problem]) {
        let analysis = self.analysis;
        let mut risks = Vec::new();
        let mut apis = Apis::new();
        for mut problems in add_ons::at_risk(analysis, &self.install.run, side, &self.install.trials.all) {
            self.builder.ignored += drop_ignored(analysis, &mut problems);
            explain(analysis, &mut problems);
            let Some(Problem { reference, side, .. }) = problems.first().cloned() else { continue };
            Fixer::new(analysis, &reference, &side).fix_each(&mut problems);
            for Problem { finding, wants, .. } in &mut problems {
                let is_wanted =
                    |api: &String| wants.as_ref().is_some_and(|wants| wants.apis.contains(&**api));
                if finding.apis.iter().any(is_wanted) {
                    finding.apis.retain(is_wanted);
                }
                apis.extend(finding.apis.iter().map(|api| api.as_str().into()));
            }
            risks.extend(problems);
        }
        if risks.iter().any(|problem| problem.has_fix) {
            let known =
                self.install.trials.all.iter().find(|it| it.apis == apis).map(|it| it.release.clone());
            let reference = known.or_else(|| add_ons::serve(analysis, &self.install.run, &apis));
            if let Some((reference, side)) = reference.zip(add_ons::side_with(analysis, side, &apis)) {
                let all: Vec<&Problem> = certain.iter().chain(&risks).filter(|it| it.has_fix).collect();
                let fix = Fixer::new(analysis, &reference, &side).fix_together(&all).map(|(fix, _)| fix);
                let condition = format!("\n# if the cluster serves {}", add_ons::listed(&apis));
                self.builder.fixes.extend(fix.map(|fix| Fix { text: fix.text + &condition, ..fix }));
            }
        }
        self.builder.problems.extend(risks);
    }
}

/// Where the release is installed already, a kept value also differs on the first render.
fn without_unstable_fields(problems: &mut Vec<Problem>, unstable: &[Problem]) {
    let unstable: HashMap<_, _> =
        unstable.iter().filter_map(|problem| Some((&problem.expected.as_ref()?.key, problem))).collect();
    problems.retain_mut(|problem| {
        let twin = problem.expected.as_ref().and_then(|entry| unstable.get(&entry.key));
        let (Some(twin), FindingKind::Changed) = (twin, problem.finding.kind) else { return true };
        let paths: BTreeSet<_> = twin.differences.iter().map(|difference| &difference.path).collect();
        problem.differences.retain(|difference| !paths.contains(&difference.path));
        !problem.differences.is_empty()
    });
}
