//! `validate` for each way through a chart's templates.
//!
//! `switches` lists the trials, `trial` and `samples` find values for them, `search` runs them, and `blame` tells the
//! chart's faults from those of a value that was made up. `names`, `renames`, `versions` and `zeros` each ask one more
//! question, with renders of their own.

mod blame;
mod blanks;
mod garbled;
mod names;
mod renames;
mod samples;
mod search;
mod switches;
mod trial;
mod versions;
mod zeros;

use std::sync::{Arc, Mutex};

use chartproof_gocompat::Data;

use self::blame::repeated_keys;
use self::search::{Explorer, Progress, identities, satisfy, with_settings};
use self::trial::{Planner, Trial};
use crate::analysis::admission::Judge;
use crate::analysis::object_diff::drop_ignored;
use crate::analysis::{Analysis, FIRST_SEED, Problem, ReportBuilder, Run, note, rules, unread};
use crate::base::gate::lock;
use crate::base::names::listed;
use crate::checks::unittest::Coverage;
use crate::render::{Inputs, Plan};
use crate::report::{FindingKind, Report};
use crate::{Comparison, ErrorKind, Mode, Release, Renderer, Result};

/// The most settings that are tried.
const MOST_TRIALS: usize = 20_000;

impl Renderer {
    /// Does what [`validate`](Self::validate) does, and then again with each setting that leads to another part of the
    /// templates. A finding's side is the smallest `--set` that shows it.
    ///
    /// `progress` is told how many trials are done, and how many there are.
    pub fn explore(
        &self,
        release: &Release,
        comparison: &Comparison,
        progress: &(dyn Fn(usize, usize) + Sync),
    ) -> Result<Report> {
        self.explore_covering(release, comparison, progress, None)
    }

    /// The same, and it adds the lines and branches that ran to `coverage`, if there is one.
    pub fn explore_covering(
        &self,
        release: &Release,
        comparison: &Comparison,
        show: &(dyn Fn(usize, usize) + Sync),
        coverage: Option<&mut Coverage>,
    ) -> Result<Report> {
        let mut builder = ReportBuilder::default();
        let cluster = release.cluster.clone().unwrap_or_else(|| builder.newest_mock());
        let mode = comparison.modes.first().copied().or(release.mode).unwrap_or(Mode::Release);
        let mut analysis = Analysis::new(self, comparison, &release.limits);
        analysis.objects.counts_all_crds = false;
        let given =
            Inputs::new(release.clone().mode(mode).cluster(cluster.clone()), release.helm_for(&[mode]))?;
        analysis.use_session(given.cluster(mode)?.clone())?;
        let schema =
            release.chart.file("values.schema.json").and_then(|text| serde_json::from_slice(text).ok());
        let (inputs, base) = start(&analysis, &mut builder, given, mode, schema.as_ref())?;
        builder.add_side(&base);

        let reach = analysis.reach(&inputs);
        let planner = reach.as_ref().map(|reach| Planner::new(reach, schema.as_ref()));
        unread::report(&analysis, &mut builder, &base);
        match &reach {
            Some(reach) => unread::of_declared(&analysis, &mut builder, &base, reach),
            None => builder.notes.push(note("unsurveyed", "the templates are too intricate to follow, so only booleans and the schema's choices were tried")),
        }
        let mut progress = Progress::default();
        progress.problems = super::validate::faults(&analysis, &mut builder, &base, &[], cluster.is_mock())?;
        let of_rules = rules::faults(&analysis, std::slice::from_ref(&base))?;
        progress.problems.extend(of_rules.problems);
        builder.notes.extend(of_rules.notes);
        progress.problems.extend(repeated_keys(&analysis, &base));
        progress.problems.extend(garbled::problems(&analysis, &base, |_| false));
        progress.told = progress.problems.iter().flat_map(|it| identities(&it.finding)).collect();

        let values = reach.as_ref().and_then(|it| it.values.as_map()).unwrap_or(&inputs.prepared.values);
        let mut trials = switches::trials(&release.chart, values, schema.as_ref(), planner.as_ref());
        if trials.len() > MOST_TRIALS {
            let message = format!("only {MOST_TRIALS} of {} settings were tried", trials.len());
            progress.problems.push(Problem::new(FindingKind::Unchecked, &base, &base, message));
            trials.truncate(MOST_TRIALS);
        }
        let explorer = Explorer {
            base: Judge::new(&analysis, &base, &[])?,
            inputs: inputs.clone(),
            mode,
            planner: planner.as_ref(),
            coverage: coverage.is_some().then(Mutex::default),
        };
        if let Some(plan) = base.plan() {
            explorer.cover(plan);
        }
        let longest_name = names::longest(&explorer, &mut progress)?;
        progress.problems.extend(versions::blocked(&explorer.base)?);
        zeros::report(&explorer, &mut builder);
        explorer.run(&trials, &mut progress, show)?;
        renames::check(&explorer, &mut progress)?;
        if let Some((coverage, counts)) = coverage.zip(explorer.coverage.as_ref()) {
            coverage.add(&release.chart, &lock(counts), inputs.dialect.helm, &release.limits, &self.cache);
        }

        builder
            .notes
            .push(note("explored", format!("settings tried: {}, on {}", trials.len(), cluster.label())));
        builder.notes.push(longest_name);
        if !progress.wanting.is_empty() {
            let settings = listed(progress.wanting.iter().filter_map(Trial::last_assignment));
            let message =
                format!("these need more values from the user, so were not checked in full: {settings}");
            builder.notes.push(note("needs-values", message));
        }
        builder.ignored += drop_ignored(&analysis, &mut progress.problems);
        builder.problems.extend(progress.problems);
        builder.finish(&analysis)
    }
}

/// The render that trials start from: that of the given values, with what the chart's `required` ask for.
fn start(
    analysis: &Analysis<'_>,
    builder: &mut ReportBuilder,
    given: Inputs,
    mode: Mode,
    schema: Option<&Data>,
) -> Result<(Arc<Inputs>, Arc<Run>)> {
    let render = |inputs: &Arc<Inputs>| -> Result<Arc<Run>> {
        Ok(analysis.run_reading_values(mode.name(), Plan::new(inputs.clone(), mode, FIRST_SEED)?))
    };
    let given = Arc::new(given);
    let run = render(&given)?;
    let is_refused = run.outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Refused);
    if is_refused && let Some(reach) = analysis.reach(&given) {
        let planner = Planner::new(&reach, schema);
        let mut asked = Trial::default();
        satisfy(&planner, &mut asked, true);
        if let Ok(inputs) = Inputs::new(with_settings(&given, Some(&planner), &asked), given.dialect) {
            let inputs = Arc::new(Inputs { session: given.session.clone(), ..inputs });
            let filled = render(&inputs)?;
            // What the server refuses of a value that was made up is no fault of the chart's.
            let is_taken =
                |judge: Judge<'_>| judge.new_verdicts(None).iter().all(|it| it.1.refusals.is_empty());
            if filled.outcome.is_ok() && is_taken(Judge::new(analysis, &filled, &[])?) {
                builder.notes.push(note(
                    "required-values",
                    format!("the chart requires values, so all was tried with {}", asked.flags()),
                ));
                return Ok((inputs, filled));
            }
        }
    }
    ReportBuilder::require(analysis, &run, true)?;
    Ok((given, run))
}
