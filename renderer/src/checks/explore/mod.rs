//! `validate` for each switch in a chart's values.

mod faults;
mod switches;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use chartproof_gocompat::Data;
use foldhash::HashSet;
use rayon::prelude::*;

use self::faults::{Faults, faults, repeated_keys};
use self::switches::Setting;
use crate::analysis::admission::Judge;
use crate::analysis::object_diff::drop_ignored;
use crate::analysis::{Analysis, FIRST_SEED, Problem, ReportBuilder, Run, note};
use crate::render::{Inputs, Plan};
use crate::report::{Finding, FindingKind, Report};
use crate::values::Reads;
use crate::{Comparison, Mode, Release, Renderer, Result};

/// The most settings that are tried.
const MOST_TRIALS: usize = 5000;
/// Trials run this many at a time, so that few renders are held at once.
const BATCH: usize = 64;
/// A note lists this many settings.
const MOST_LISTED: usize = 12;

impl Renderer {
    /// Does what [`validate`](Self::validate) does, and then again with each boolean of the chart's values flipped
    /// and each choice of its schema's enums. A finding's side is the smallest `--set` that shows it.
    ///
    /// `progress` is told how many trials are done, and how many there are.
    pub fn explore(
        &self,
        release: &Release,
        comparison: &Comparison,
        progress: &(dyn Fn(usize, usize) + Sync),
    ) -> Result<Report> {
        let mut builder = ReportBuilder::default();
        let cluster = release.cluster.clone().unwrap_or_else(|| builder.newest_mock());
        let mode = comparison.modes.first().copied().or(release.mode).unwrap_or(Mode::Release);
        let mut analysis = Analysis::new(self, comparison, &release.limits);
        analysis.objects.counts_all_crds = false;
        let inputs = Arc::new(Inputs::new(
            release.clone().mode(mode).cluster(cluster.clone()),
            release.helm_for(&[mode]),
        )?);
        analysis.use_session(inputs.cluster(mode)?.clone())?;
        let base = analysis.run_reading_values(mode.name(), Plan::new(inputs.clone(), mode, FIRST_SEED)?);
        ReportBuilder::require(&analysis, &base, true)?;
        builder.add_side(&base);
        let mut problems = super::validate::faults(&analysis, &mut builder, &base, &[], cluster.is_mock())?;
        problems.extend(repeated_keys(&analysis, &base));

        let schema = release
            .chart
            .file("values.schema.json")
            .and_then(|text| serde_json::from_slice::<Data>(text).ok());
        let reads = Reads::of(&base.trace.values, &release.chart);
        let mut trials = switches::trials(&inputs.prepared.values, schema.as_ref());
        // What nothing read changes nothing.
        trials.retain(|settings| settings.iter().any(|setting| reads.touches(&setting.path)));
        if trials.len() > MOST_TRIALS {
            let message = format!("only {MOST_TRIALS} of {} settings were tried", trials.len());
            problems.push(Problem::new(FindingKind::Unchecked, &base, &base, message));
            trials.truncate(MOST_TRIALS);
        }
        let explorer = Explorer { base: Judge::new(&analysis, &base, &[])?, inputs, mode };
        let (mut told, mut wanting): (HashSet<_>, _) =
            (problems.iter().map(|it| cause(&it.finding)).collect(), Vec::new());
        let done = AtomicUsize::new(0);
        for batch in trials.chunks(BATCH) {
            let attempt = |settings: &Vec<Setting>| {
                let faults = explorer.attempt(settings);
                progress(done.fetch_add(1, Ordering::Relaxed) + 1, trials.len());
                faults
            };
            for (settings, faults) in
                batch.iter().zip(batch.par_iter().map(attempt).collect::<Result<Vec<_>>>()?)
            {
                // What a section asks for, it asks for under each of its switches.
                if faults.wants_values
                    && !wanting.iter().any(|known: &&[Setting]| settings.starts_with(known))
                {
                    wanting.push(settings);
                }
                for problem in faults.problems.into_iter().filter(|it| told.insert(cause(&it.finding))) {
                    problems.push(explorer.smallest(settings, problem)?);
                }
            }
            analysis.objects.forget();
        }
        builder.notes.push(note("explored", format!("settings tried: {}", trials.len())));
        if !wanting.is_empty() {
            let listed: Vec<_> =
                wanting.iter().take(MOST_LISTED).filter_map(|it| Some(it.last()?.assignment())).collect();
            let more = if wanting.len() > MOST_LISTED {
                format!(" and {} more", wanting.len() - MOST_LISTED)
            } else {
                String::new()
            };
            let message = format!(
                "these need more values from the user, so were not checked in full: {}{more}",
                listed.join(", ")
            );
            builder.notes.push(note("needs-values", message));
        }
        builder.ignored += drop_ignored(&analysis, &mut problems);
        builder.problems = problems;
        builder.finish(&analysis)
    }
}

/// What makes two findings one: the line, and what is said of it without numbers, such as a list's index.
fn cause(finding: &Finding) -> (FindingKind, Option<(String, Option<usize>)>, String) {
    let first = finding.causes.first();
    let place =
        first.map(|it| &it.location).or(finding.locations.first()).map(|it| (it.file.clone(), it.line));
    let words = first.map_or(&finding.message, |it| &it.fact).replace(|c: char| c.is_ascii_digit(), "");
    (finding.kind, place, words)
}

struct Explorer<'a> {
    base: Judge<'a>,
    inputs: Arc<Inputs>,
    mode: Mode,
}

impl Explorer<'_> {
    fn attempt(&self, settings: &[Setting]) -> Result<Faults> {
        let Some(own) = settings.last() else { return Ok(Faults::default()) };
        let assignments = settings.iter().map(Setting::assignment).collect::<Vec<_>>().join(",");
        let (name, release) = (format!("--set {assignments}"), &self.inputs.release);
        let release = release.clone().values(release.values.clone().set(assignments));
        let plan = Inputs::new(release, self.inputs.dialect).and_then(|inputs| {
            Plan::new(
                Arc::new(Inputs { session: self.inputs.session.clone(), ..inputs }),
                self.mode,
                FIRST_SEED,
            )
        });
        let run = match plan {
            Ok(plan) => self.base.analysis.run(&name, plan),
            Err(error) => Run::unplanned(&name, error),
        };
        faults(&self.base, &run, own)
    }

    /// The same problem, without the settings that it does not need.
    fn smallest(&self, settings: &[Setting], mut problem: Problem) -> Result<Problem> {
        let (mut needed, wanted) = (settings.to_vec(), cause(&problem.finding));
        for spare in &settings[..settings.len() - 1] {
            let fewer: Vec<_> = needed.iter().filter(|it| *it != spare).cloned().collect();
            if let Some(same) =
                self.attempt(&fewer)?.problems.into_iter().find(|it| cause(&it.finding) == wanted)
            {
                (needed, problem) = (fewer, same);
            }
        }
        Ok(problem)
    }
}
