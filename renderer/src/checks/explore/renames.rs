//! Settings that put another object in the place of one of the chart's, such as `existingSecret` or `fullnameOverride`.
//!
//! The chart's own object goes, so every place that names it has to follow. The one that is forgotten is mostly in a
//! side feature, such as a backup or an exporter, so each name is tried with all features on.

use std::sync::Arc;

use chartproof_gocompat::{Data, Step};
use foldhash::HashSet;
use rayon::prelude::*;

use super::samples::WORD;
use super::search::{Explorer, Progress, identity, smallest, with_settings};
use super::trial::{Setting, Source, Trial};
use crate::Result;
use crate::analysis::rules::{self, Relation};
use crate::analysis::{Problem, Run};

/// Where a chart has more names than this, several share a render.
const RENDERS: usize = 64;

pub(super) fn check(explorer: &Explorer<'_>, progress: &mut Progress) -> Result<()> {
    let mut namings: Vec<&Trial> = progress.rendering.iter().filter(|it| gives_one_name(it)).collect();
    // The first way to each has the fewest settings.
    let name_path = |trial: &Trial| trial.settings.iter().find(|it| is_name(it)).map(|it| it.path.clone());
    namings.sort_by_cached_key(|trial| name_path(trial).map(|path| (path.len(), path)));
    namings.dedup_by_key(|trial| name_path(trial));
    if namings.is_empty() {
        return Ok(());
    }

    let features = all_features(explorer, &progress.rendering);
    let with_features = unnamed(explorer, &features);
    let attempt = |group: &[&Trial]| {
        let mut trial = features.clone();
        for naming in group {
            trial.settings.retain(|it| {
                !naming.kept.contains(&it.path)
                    && naming.settings.iter().all(|own| own.path != it.path || own == it)
            });
            trial.join(naming);
        }
        let is_as_features = trial.only(|it| !is_part_of_name(it)).settings == features.settings;
        let before = if is_as_features { with_features.clone() } else { unnamed(explorer, &trial) };
        Ok((left_behind(explorer, &before, &trial)?, trial))
    };
    let groups = namings.par_chunks(namings.len().div_ceil(RENDERS));
    let outcomes: Vec<(Vec<Problem>, Trial)> = groups.map(attempt).collect::<Result<_>>()?;
    let problems_of = |trial: &Trial| left_behind(explorer, &unnamed(explorer, trial), trial);
    let mut messages = HashSet::default();
    for (problems, trial) in outcomes {
        for problem in problems {
            // An object that many still ask for is one finding.
            if progress.told.insert(identity(&problem.finding))
                && messages.insert(problem.finding.message.clone())
            {
                progress.problems.push(smallest(&trial, problem, problems_of)?.1);
            }
        }
    }
    Ok(())
}

fn last_key(setting: &Setting) -> &str {
    if let Some(Step::Key(name)) = setting.path.last() { name } else { "" }
}

fn is_in_existing(setting: &Setting) -> bool {
    setting.path.iter().any(|step| matches!(step, Step::Key(key) if key.to_lowercase().contains("existing")))
}

fn is_name(setting: &Setting) -> bool {
    let key = last_key(setting).to_lowercase();
    let is_called_so = is_in_existing(setting) && !key.ends_with("key")
        || key.ends_with("name")
        || key.ends_with("nameoverride");
    is_called_so && setting.source == Source::MadeUp && setting.value.as_str() == Some(WORD)
}

/// Whether it is the name, or a switch that goes with it, as `existingSecret.enabled` does.
fn is_part_of_name(setting: &Setting) -> bool {
    is_name(setting) || is_in_existing(setting)
}

fn gives_one_name(trial: &Trial) -> bool {
    let mut made_up = trial.settings.iter().filter(|it| it.source != Source::Offered);
    made_up.next().is_some_and(is_name) && made_up.next().is_none()
}

/// As many of the trials that only switch sections on as render together.
fn all_features(explorer: &Explorer<'_>, trials: &[Trial]) -> Trial {
    let is_on =
        |it: &Setting| it.value == Data::Bool(true) && last_key(it) == "enabled" && !is_in_existing(it);
    let switches: Vec<&Trial> = trials.iter().filter(|trial| trial.settings.iter().all(is_on)).collect();
    let mut all = Trial::default();
    let mut pending = vec![&switches[..]];
    while let Some(some) = pending.pop() {
        let mut more = all.clone();
        for trial in some {
            more.join(trial);
        }
        // What one needs to stay off does not matter here.
        more.kept.clear();
        if explorer.render_trial(&more).outcome.is_ok() {
            all = more;
        } else if some.len() > 1 {
            let (first, second) = some.split_at(some.len() / 2);
            pending.extend([second, first]);
        }
    }
    all
}

/// The render of `trial` without its name.
fn unnamed(explorer: &Explorer<'_>, trial: &Trial) -> Arc<Run> {
    let fewer = trial.only(|it| !is_part_of_name(it));
    let release = with_settings(&explorer.inputs, explorer.planner, &fewer);
    explorer.render("without that name, the chart", release, &fewer)
}

/// The objects of `trial` that still ask for what only `before` creates.
fn left_behind(explorer: &Explorer<'_>, before: &Arc<Run>, trial: &Trial) -> Result<Vec<Problem>> {
    if before.objects().is_none() || !trial.settings.iter().any(is_name) {
        return Ok(Vec::new());
    }
    let named = explorer.render_trial(trial);
    let analysis = explorer.base.analysis;
    let mut problems = rules::new_faults(analysis, before, &named, Relation::Reference)?.problems;
    // What has the name is the user's to create.
    problems.retain(|it| !it.finding.message.contains(WORD));
    if !problems.is_empty() {
        // An object that has another name now seems to have its old faults anew.
        let old = rules::faults(analysis, std::slice::from_ref(before))?.problems;
        let old: HashSet<_> = old.iter().map(|it| identity(&it.finding)).collect();
        problems.retain(|it| !old.contains(&identity(&it.finding)));
    }
    Ok(problems)
}
