//! The real install that modes are compared with. There is one for each Helm that takes part.

use std::slice;
use std::sync::Arc;

use foldhash::HashSet;

use super::add_ons::{self, AddOnTrials};
use super::second_deploy::{SecondDeploy, never_upgrades};
use super::{Side, notes};
use crate::analysis::fields::differences;
use crate::analysis::object_diff::drop_ignored;
use crate::analysis::{
    Analysis, FIRST_SEED, Problem, RenderedObject, ReportBuilder, Run, note, redeploy, rules, unread, upgrade,
};
use crate::checks::validate::faults;
use crate::render::{Inputs, Plan};
use crate::{Mode, Result};

pub(super) struct Install {
    pub inputs: Arc<Inputs>,
    pub run: Arc<Run>,
    /// Its second deploy, where that could keep what was generated.
    pub upgrade: Option<Arc<Run>>,
    pub trials: AddOnTrials,
    /// Its second deploy, where templates ask whether they render an upgrade.
    pub second_deploy: Option<SecondDeploy>,
}

/// The install that the report calls `release`.
pub(super) fn run(analysis: &Analysis<'_>, inputs: &Arc<Inputs>) -> Result<Arc<Run>> {
    let run = analysis.run_reading_values(Mode::Release.name(), plan(inputs)?);
    ReportBuilder::require(analysis, &run, false)?;
    Ok(run)
}

/// The installs that `sides` are compared with, but for that of `first`.
pub(super) fn under_other_helms(
    analysis: &Analysis<'_>,
    first: &Arc<Inputs>,
    sides: &[Side],
) -> Result<Vec<(Arc<Inputs>, Arc<Run>)>> {
    let mut seen = HashSet::from_iter([Arc::as_ptr(first)]);
    let all = sides.iter().filter_map(|(_, inputs)| inputs.as_ref());
    let install = |inputs: &Arc<Inputs>| {
        let version = inputs.dialect.flavor.helm_version().trim_start_matches('v');
        let run = analysis.run_traced(&format!("{}@{version}", Mode::Release), plan(inputs)?);
        ReportBuilder::require(analysis, &run, false)?;
        Ok((inputs.clone(), run))
    };
    all.filter(|inputs| seen.insert(Arc::as_ptr(inputs))).map(install).collect()
}

fn plan(inputs: &Arc<Inputs>) -> Result<Plan> {
    Plan::new(inputs.clone(), Mode::Release, FIRST_SEED)
}

impl Install {
    fn new(inputs: Arc<Inputs>, run: Arc<Run>) -> Self {
        Install { inputs, run, upgrade: None, trials: AddOnTrials::default(), second_deploy: None }
    }

    /// Adds `run` to the report, with what is wrong with it.
    pub fn first(
        analysis: &Analysis<'_>,
        builder: &mut ReportBuilder,
        inputs: Arc<Inputs>,
        run: Arc<Run>,
    ) -> Result<Self> {
        builder.add_side(&run);
        let mut problems = own_faults(analysis, builder, &run)?;
        builder.ignored += drop_ignored(analysis, &mut problems);
        builder.problems.extend(problems);
        unread::report(analysis, builder, &run);
        builder.notes.extend(notes::of_install(analysis, &run, inputs.is_on_mock()));
        Ok(Install::new(inputs, run))
    }

    /// The install under another Helm. It is a side of its own, such as `release@3.18`, only where it has other
    /// objects or faults than every `earlier` one.
    pub fn later(
        analysis: &Analysis<'_>,
        builder: &mut ReportBuilder,
        inputs: Arc<Inputs>,
        mut run: Arc<Run>,
        earlier: &[Install],
    ) -> Result<Self> {
        let twins: Vec<_> = earlier.iter().filter(|it| has_same_outcome(&it.run, &run)).collect();
        let is_judged = twins
            .iter()
            .any(|it| it.inputs.dialect.applies_server_side == inputs.dialect.applies_server_side);
        let mut aside = ReportBuilder::default();
        let mut problems = if is_judged && !analysis.comparison.repeats_work {
            Vec::new()
        } else {
            own_faults(analysis, &mut aside, &run)?
        };
        let identity =
            |it: &Problem| (it.finding.kind, it.finding.resource.clone(), it.finding.message.clone());
        let told: HashSet<_> = builder.problems.iter().map(identity).collect();
        problems.retain(|problem| !told.contains(&identity(problem)));
        drop_ignored(analysis, &mut problems);
        match twins.first() {
            Some(twin) if problems.is_empty() => {
                run = Run::new(&twin.run.name, run.unit.clone(), run.outcome.clone(), run.trace.clone())
            }
            _ => {
                builder.add_side(&run);
                builder.problems.extend(problems);
            }
        }
        Ok(Install::new(inputs, run))
    }

    /// Whether it is the one that `side` is compared with.
    pub fn is_for(&self, (_, inputs): &Side) -> bool {
        inputs.as_ref().is_some_and(|inputs| Arc::ptr_eq(inputs, &self.inputs))
    }

    /// Runs what its share of `sides` will be compared with beside the install itself.
    pub fn prepare(&mut self, analysis: &Analysis<'_>, sides: &[Side]) {
        if sides.iter().any(|(side, _)| side.objects().is_some_and(|it| it.used_entropy)) {
            self.upgrade = redeploy::upgrade(analysis, &self.run);
        }
        if self.inputs.is_on_mock() {
            self.trials = add_ons::suppose(analysis, &self.run);
        }
        if self.run.outcome.is_ok() && sides.iter().any(|side| self.is_for(side) && never_upgrades(&side.0)) {
            self.second_deploy = SecondDeploy::after(analysis, &self.run);
        }
    }

    /// Says what could not be prepared.
    pub fn note_gaps(&self, builder: &mut ReportBuilder) {
        let is_told = builder.noted_failures.iter().any(|(_, run)| run.outcome.is_err());
        if let Some(upgrade) = self.upgrade.as_ref()
            && !is_told
        {
            let setback = note(
                "second-deploy",
                "values that an install keeps were not looked for, since a second deploy fails",
            );
            builder.noted_failures.push((setback, upgrade.clone()));
        }
        let message =
            "the chart asks about more combinations of add-ons than were tried; name yours with --with-api";
        builder.notes.extend(self.trials.is_partial.then(|| note("add-ons-untried", message)));
    }
}

/// What is wrong with an install and its second deploy.
fn own_faults(analysis: &Analysis<'_>, builder: &mut ReportBuilder, run: &Arc<Run>) -> Result<Vec<Problem>> {
    let is_mock = run.plan().is_some_and(|plan| plan.inputs.is_on_mock());
    let mut problems = faults(analysis, builder, run, &[], is_mock)?;
    let mut found = upgrade::of_second_deploy(analysis, run)?;
    found.extend(rules::faults(analysis, slice::from_ref(run))?);
    problems.extend(found.problems);
    builder.notes.extend(found.notes.into_iter().filter(|note| note.topic != "kept"));
    Ok(problems)
}

fn has_same_outcome(a: &Run, b: &Run) -> bool {
    match (&a.outcome, &b.outcome) {
        (Ok(a), Ok(b)) => {
            let agree = |a: &RenderedObject, b: &RenderedObject| differences(&a.data, &b.data).is_empty();
            // Each Helm has its own order of kinds.
            (a.entries.len(), a.broken.len()) == (b.entries.len(), b.broken.len())
                && a.entries.iter().all(|own| b.get(&own.key).is_some_and(|other| agree(own, other)))
                && a.broken.iter().zip(&b.broken).all(|(own, other)| agree(own, other))
        }
        (Err(a), Err(b)) => a.message() == b.message(),
        _ => false,
    }
}
