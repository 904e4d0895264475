//! Compares each way of installing with a real install.

mod add_ons;
mod install;
mod notes;
mod path;
mod second_deploy;
#[cfg(test)]
mod settings_tests;
mod side;
#[cfg(test)]
mod tests;

use std::ptr;
use std::sync::Arc;

pub(super) use self::add_ons::with_add_ons;
use self::install::Install;
use self::side::SideCheck;
use crate::analysis::admission::Judge;
use crate::analysis::secrets::find::is_given_secrets;
use crate::analysis::{Analysis, Comparison, FIRST_SEED, Finished, Problem, ReportBuilder, Run, note};
use crate::base::dialect::Dialect;
use crate::base::parallel::{self, WORTH_THREADS_BYTES};
use crate::render::{Inputs, Plan};
use crate::report::Report;
use crate::{Error, ErrorKind, Mode, Release, Renderer, Result};

impl Renderer {
    /// Renders a release in several modes, and reports what each loses against a real install, and why.
    ///
    /// Each mode is compared with an install by the same Helm: the release's, or else the one that its tool ships.
    /// Without a cluster the newest mock is used, and a note says so. It is an error when no side renders.
    pub fn compare(&self, release: &Release, comparison: &Comparison) -> Result<Report> {
        Ok(self.compare_modes(release, comparison)?.report)
    }

    pub(crate) fn compare_modes(&self, release: &Release, comparison: &Comparison) -> Result<Finished> {
        let mut builder = ReportBuilder::default();
        let wanted = wanted(release, comparison)?;
        release.chart.measure_ahead(true);
        let mut analysis = Analysis::new(self, comparison, &release.limits).reusing();
        let (inputs, run) = first_install(&mut analysis, &mut builder, release, &wanted)?;
        let analysis = &analysis;
        let is_mock = inputs.is_on_mock();

        let sides = rayon::in_place_scope(|scope| {
            // Large definitions keep the server busy for as long as the sides take to render. It keeps its verdicts.
            if !inputs.prepared.crds.is_empty() && !comparison.repeats_work {
                scope.spawn(|_| _ = Judge::new(analysis, &run, &[]).map(|judge| judge.new_verdicts(None)));
            }
            render_sides(analysis, &inputs, &wanted)
        })?;
        ReportBuilder::require(analysis, &run, sides.iter().all(|(side, _)| side.outcome.is_err()))?;

        let is_worth_threads = is_worth_threads(comparison, &run);
        let (first, later) = parallel::join(
            is_worth_threads,
            || Install::first(analysis, &mut builder, inputs.clone(), run.clone()),
            || install::under_other_helms(analysis, &inputs, &sides),
        );
        let mut installs = vec![first?];
        for (inputs, run) in later? {
            installs.push(Install::later(analysis, &mut builder, inputs, run, &installs)?);
        }
        parallel::map(installs.iter_mut().collect(), is_worth_threads, |it| it.prepare(analysis, &sides));
        installs.iter().for_each(|install| install.note_gaps(&mut builder));
        let examine = |side: &Side| -> Result<ReportBuilder> {
            let mut builder = ReportBuilder::default();
            match installs.iter().find(|install| install.is_for(side)) {
                Some(install) => {
                    SideCheck { analysis, builder: &mut builder, install, is_mock }.examine(side.0.clone())?
                }
                None => {
                    builder.add_side(&side.0);
                    builder.problems.extend(Problem::of_failure(&run, &side.0));
                }
            }
            Ok(builder)
        };
        for found in parallel::map(sides.iter().collect(), is_worth_threads, examine) {
            builder.append(found?);
        }
        let of_path = sides.iter().zip(&wanted).find(|(_, wanted)| wanted.is_path);
        if let Some((copy, ((side, _), _))) = comparison.path.as_ref().zip(of_path) {
            path::check(analysis, &mut builder, &run, side, copy)?;
        }
        let runs = sides.iter().map(|(side, _)| side).chain([&run]);
        let is_given_secrets = is_given_secrets(&inputs, runs.filter_map(|run| run.objects()));
        Ok(Finished { report: builder.finish(analysis)?, is_given_secrets })
    }
}

/// Whether to examine the sides side by side. Where the release is one of many, the cores are busy as it is.
fn is_worth_threads(comparison: &Comparison, install: &Run) -> bool {
    let is_alone = comparison.neighbours.is_none() && rayon::current_thread_index().is_none();
    let printed = install.objects().into_iter().flat_map(|objects| &objects.printed);
    is_alone && !comparison.repeats_work && printed.map(|it| it.len()).sum::<usize>() >= WORTH_THREADS_BYTES
}

/// One side.
#[derive(Clone, Copy)]
struct Wanted {
    mode: Mode,
    dialect: &'static Dialect,
    /// Whether it has the chart of the comparison's path.
    is_path: bool,
}

fn wanted(release: &Release, comparison: &Comparison) -> Result<Vec<Wanted>> {
    let mut modes = Vec::new();
    for &mode in &comparison.modes {
        if !modes.contains(&mode) {
            modes.push(mode);
        }
    }
    if modes.is_empty() {
        modes.push(release.mode.filter(|mode| *mode != Mode::Release).unwrap_or(Mode::Template));
    }
    if modes == [Mode::Release] && comparison.path.is_none() {
        return Err(Error::input("there is nothing to compare with release")
            .with_hint("name another mode, or a path"));
    }
    let side = |is_path| move |&mode: &Mode| Wanted { mode, dialect: release.helm_for(&[mode]), is_path };
    let own = modes.iter().filter(|mode| **mode != Mode::Release).map(side(false));
    let mut sides: Vec<Wanted> = own.collect();
    if comparison.path.is_some() {
        sides.extend(modes.iter().map(side(true)));
    }
    Ok(sides)
}

/// A side, and the inputs of the install that it is compared with, unless its Helm refuses those.
type Side = (Arc<Run>, Option<Arc<Inputs>>);

fn render_sides(analysis: &Analysis<'_>, inputs: &Arc<Inputs>, wanted: &[Wanted]) -> Result<Vec<Side>> {
    // Each Helm reads the chart and the values in its own way, and may refuse them.
    let mut prepared = vec![(inputs.dialect, false, Ok(inputs.clone()))];
    let mut sides = Vec::new();
    for &Wanted { mode, dialect, is_path } in wanted {
        let copy = analysis
            .comparison
            .path
            .as_ref()
            .filter(|copy| is_path && copy.digest() != inputs.release.chart.digest());
        let mut inputs_of = |is_copy: bool| {
            let known = prepared.iter().position(|it| ptr::eq(it.0, dialect) && it.1 == is_copy);
            let place = known.unwrap_or_else(|| {
                let release = inputs
                    .release
                    .clone()
                    .chart(copy.filter(|_| is_copy).unwrap_or(&inputs.release.chart).clone());
                let own = Inputs::new(release, dialect).map(|own| Inputs {
                    session: inputs.session.clone(),
                    outlines: inputs.outlines.clone(),
                    ..own
                });
                prepared.push((dialect, is_copy, own.map(Arc::new)));
                prepared.len() - 1
            });
            prepared[place].2.clone()
        };
        let name = if is_path { format!("path:{mode}") } else { mode.to_string() };
        let side = match inputs_of(copy.is_some()).and_then(|inputs| Plan::new(inputs, mode, FIRST_SEED)) {
            Ok(plan) => analysis.run(&name, plan),
            Err(error) if error.kind() == ErrorKind::Input && !is_path => return Err(error),
            Err(error) => Run::unplanned(&name, error),
        };
        ReportBuilder::require(analysis, &side, false)?;
        sides.push((side, inputs_of(false).ok()));
    }
    Ok(sides)
}

/// The install under the first Helm that takes the chart and the values. It settles what the cluster serves.
fn first_install(
    analysis: &mut Analysis<'_>,
    builder: &mut ReportBuilder,
    release: &Release,
    wanted: &[Wanted],
) -> Result<(Arc<Inputs>, Arc<Run>)> {
    let mut compared =
        release.clone().cluster(release.cluster.clone().unwrap_or_else(|| builder.newest_mock()));
    compared.tool.flux.is_unlabelled = true;
    let inputs_of = |side: &Wanted| Inputs::new(compared.clone(), side.dialect).map(Arc::new);
    let inputs = inputs_of(&wanted[0]).or_else(|error| {
        let mut others = wanted.iter().filter(|side| !ptr::eq(side.dialect, wanted[0].dialect));
        others.find_map(|side| inputs_of(side).ok()).ok_or(error)
    })?;
    let discovery = |inputs: &Inputs| inputs.session.as_ref().map(|session| session.discovery()).transpose();
    analysis.objects.served = discovery(&inputs)?;
    if release.cluster.is_some()
        && let Some(served) = &analysis.objects.served
    {
        builder.notes.extend(served.notes.iter().map(|text| note("cluster", text)));
    }

    let run = install::run(analysis, &inputs)?;
    let trials = if run.outcome.is_err() && inputs.is_on_mock() {
        add_ons::suppose(analysis, &run).all
    } else {
        Vec::new()
    };
    let Some(needed) = trials.iter().find(|it| it.release.outcome.is_ok()) else { return Ok((inputs, run)) };
    let message = format!(
        "the chart renders only where the cluster serves {}, so that is assumed",
        add_ons::listed(&needed.apis)
    );
    builder.notes.push(note("assumed-apis", message));
    let inputs = with_add_ons(&inputs, &needed.apis)?;
    analysis.objects.served = discovery(&inputs)?;
    let run = install::run(analysis, &inputs)?;
    Ok((inputs, run))
}
