//! Runs trials, and narrows a fault down to the fewest settings that show it.
//!
//! Each render of a large chart costs as much as the chart is large. So beyond a fixed number of renders, several
//! trials share one, and are parted only if it shows something.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use chartproof_gocompat::{Data, Step};
use chartproof_template::{Coverage, Form};
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::blame::{Faults, faults};
use super::samples::{Sample, by_name, form_of};
use super::trial::{Planner, Setting, Source, Trial};
use crate::analysis::admission::Judge;
use crate::analysis::{FIRST_SEED, Problem, Run};
use crate::base::gate::lock;
use crate::checks::compare::with_add_ons;
use crate::render::{Inputs, Plan};
use crate::report::{Cause, Finding, FindingKind};
use crate::values::{Need, Needs, Want};
use crate::{ErrorKind, Mode, Release, Result};

/// About this many renders try everything once.
const RENDERS: usize = 256;
/// Renders run this many at a time, so that few are held at once.
const BATCH: usize = 32;
/// How often in a row a chart may ask for one more value.
const MOST_REQUESTS: usize = 8;

/// What makes two findings one: the line, and what is said of it without numbers, such as a list's index.
pub(super) type Identity = (FindingKind, Option<(String, Option<usize>)>, String);

pub(super) fn identity(finding: &Finding) -> Identity {
    identity_by(finding, finding.causes.first())
}

/// A trial tells each refusal of an object apart, so a finding that has several stands for each.
pub(super) fn identities(finding: &Finding) -> impl Iterator<Item = Identity> {
    finding.causes.iter().map(|cause| identity_by(finding, Some(cause))).chain([identity(finding)])
}

fn identity_by(finding: &Finding, cause: Option<&Cause>) -> Identity {
    let location = cause.map(|it| &it.location).or(finding.locations.first());
    let place = location.map(|it| (it.file.clone(), it.line));
    let words = cause.map_or(&finding.message, |it| &it.fact).replace(|c: char| c.is_ascii_digit(), "");
    // A line that does not render is one fault, whatever the words.
    (finding.kind, place, if finding.kind == FindingKind::RenderFailed { String::new() } else { words })
}

pub(super) struct Explorer<'a> {
    pub base: Judge<'a>,
    pub inputs: Arc<Inputs>,
    pub mode: Mode,
    pub planner: Option<&'a Planner<'a>>,
    /// The lines that ran, if anyone asks.
    pub coverage: Option<Mutex<Coverage>>,
}

/// What the trials so far have shown.
#[derive(Default)]
pub(super) struct Progress {
    pub problems: Vec<Problem>,
    pub told: HashSet<Identity>,
    /// The trials that need more of the user than could be made up.
    pub wanting: Vec<Trial>,
    /// The trials that did not fail, alone or in a group.
    pub rendering: Vec<Trial>,
    /// The trials that do not render. No trial with all their settings will.
    dead: Vec<Trial>,
    /// The sample that does better than the first, for each path that has one.
    better: HashMap<Vec<Step>, Sample>,
    /// Trials, each with what the chart asked for then.
    requests: Vec<(Trial, Trial)>,
}

/// What came of one trial.
struct Outcome {
    asked: Trial,
    /// With the samples that did best, and with what the chart asked for.
    made: Trial,
    faults: Faults,
}

impl Explorer<'_> {
    /// `trials` has those with the fewest settings first, and what they show spares later ones the same.
    pub fn run(
        &self,
        trials: &[Trial],
        progress: &mut Progress,
        show: &(dyn Fn(usize, usize) + Sync),
    ) -> Result<()> {
        let group_size = trials.len().div_ceil(RENDERS);
        let done = AtomicUsize::new(0);
        for wave in trials.chunk_by(|one, next| one.settings.len().min(5) == next.settings.len().min(5)) {
            let ready: Vec<Trial> = wave.iter().filter_map(|trial| progress.prepared(trial)).collect();
            done.fetch_add(wave.len() - ready.len(), Ordering::Relaxed);
            for batch in groups(&ready, group_size).chunks(BATCH) {
                let examine = |group: &Vec<&Trial>| {
                    let outcomes = self.examine(group, progress);
                    show(done.fetch_add(group.len(), Ordering::Relaxed) + group.len(), trials.len());
                    outcomes
                };
                let outcomes: Vec<Vec<Outcome>> = batch.par_iter().map(examine).collect::<Result<_>>()?;
                for outcome in outcomes.into_iter().flatten() {
                    self.take(outcome, progress)?;
                }
                self.base.analysis.objects.forget();
            }
            let dead: HashSet<String> = progress.dead.iter().map(Trial::flags).collect();
            progress.rendering.extend(ready.into_iter().filter(|trial| !dead.contains(&trial.flags())));
        }
        Ok(())
    }

    /// The outcomes of those of `group` that show anything.
    fn examine(&self, group: &[&Trial], progress: &Progress) -> Result<Vec<Outcome>> {
        if let [trial] = group {
            return Ok(vec![self.settle(trial, progress)?]);
        }
        let mut joined = Trial::default();
        for trial in group {
            joined.join(trial);
        }
        let faults = self.attempt(&joined)?;
        if faults.failure.is_none() && !progress.is_news(&faults) {
            return Ok(Vec::new());
        }
        let (first, second) = group.split_at(group.len() / 2);
        let mut outcomes = self.examine(first, progress)?;
        outcomes.extend(self.examine(second, progress)?);
        Ok(outcomes)
    }

    /// Runs one trial. If that fails, the other samples for the last key that it fills get their turn.
    fn settle(&self, trial: &Trial, progress: &Progress) -> Result<Outcome> {
        let (made, mut faults) = self.attempt_as_asked(trial.clone())?;
        let is_open = |it: &Setting| it.filled.is_some() && !progress.better.contains_key(&it.path);
        let is_in_doubt = !faults.is_settled && (faults.failure.is_some() || progress.is_news(&faults));
        let last = if is_in_doubt { trial.settings.iter().rposition(is_open) } else { None };
        let Some(last) = last else {
            // With no other sample to compare with, broken YAML may come of what was made up.
            let is_right = |it: &Setting| !it.source.is_made_up();
            if faults.failure == Some(ErrorKind::Manifest) && !made.settings.iter().all(is_right) {
                faults.suspicions.clear();
            }
            return Ok(Outcome { asked: trial.clone(), made, faults });
        };
        let mut rendering = None;
        for Sample { value, source } in self.other_samples(&trial.settings[last], &faults) {
            let mut other = trial.clone();
            other.settings[last] = Setting { value, source, ..other.settings[last].clone() };
            let (made, other_faults) = self.attempt_as_asked(other)?;
            if other_faults.is_accepted() || other_faults.is_settled {
                return Ok(Outcome { asked: trial.clone(), made, faults: other_faults });
            }
            if other_faults.failure.is_none() && rendering.is_none() {
                rendering = Some((made, other_faults));
            }
        }
        // A sample that is valid for its field must not break the YAML. Another only counts if all do.
        let is_trusted = !trial.settings[last].source.is_made_up();
        match rendering {
            Some((made, mut other))
                if faults.failure.is_some() && (!is_trusted || faults.suspicions.is_empty()) =>
            {
                other.suspicions.clear();
                Ok(Outcome { asked: trial.clone(), made, faults: other })
            }
            _ => Ok(Outcome { asked: trial.clone(), made, faults }),
        }
    }

    /// The samples for the fields in which the first was refused, and then the key's own.
    fn other_samples(&self, setting: &Setting, faults: &Faults) -> Vec<Sample> {
        let Some((planner, key)) = self.planner.zip(setting.filled) else { return Vec::new() };
        let landed = faults.refused_fields.iter().filter_map(|field| by_name(field)).take(2);
        let landed = landed.map(|(_, value)| {
            let is_alike = setting.source != Source::Doubtful && form_of(&value) == form_of(&setting.value);
            Sample { value, source: if is_alike { Source::MadeUp } else { Source::Doubtful } }
        });
        let own = planner.samples(key, &setting.path, planner.reach.values.follow(&setting.path));
        landed.chain(own).filter(|it| it.value != setting.value).collect()
    }

    /// Runs a trial, and again with each value that a `required` or a `fail` asks for.
    fn attempt_as_asked(&self, mut trial: Trial) -> Result<(Trial, Faults)> {
        let mut faults = self.attempt(&trial)?;
        for _ in 0..MOST_REQUESTS {
            let Some(planner) = self.planner.filter(|_| faults.failure == Some(ErrorKind::Refused)) else {
                break;
            };
            if !satisfy(planner, &mut trial, false) {
                break;
            }
            faults = self.attempt(&trial)?;
        }
        Ok((trial, faults))
    }

    fn attempt(&self, trial: &Trial) -> Result<Faults> {
        faults(&self.base, &self.render_trial(trial), trial)
    }

    pub fn render_trial(&self, trial: &Trial) -> Arc<Run> {
        self.render(&trial.flags(), with_settings(&self.inputs, self.planner, trial), trial)
    }

    /// Renders `release` on the cluster of the base, with the add-ons of `trial`.
    pub fn render(&self, name: &str, release: Release, trial: &Trial) -> Arc<Run> {
        let plan = Inputs::new(release, self.inputs.dialect).and_then(|inputs| {
            let shared = Inputs {
                session: self.inputs.session.clone(),
                outlines: self.inputs.outlines.clone(),
                ..inputs
            };
            let is_supposed = !trial.apis.is_empty() && shared.is_on_mock();
            let inputs = if is_supposed { with_add_ons(&shared, &trial.apis)? } else { Arc::new(shared) };
            Plan::new(inputs, self.mode, FIRST_SEED)
        });
        match plan {
            Ok(plan) => {
                self.cover(&plan);
                self.base.analysis.run(name, plan)
            }
            Err(error) => Run::unplanned(name, error),
        }
    }

    pub fn cover(&self, plan: &Plan) {
        if let Some(coverage) = &self.coverage {
            let counts = self.base.analysis.covered(plan);
            lock(coverage).add(&counts);
        }
    }

    fn take(&self, Outcome { asked, made, faults }: Outcome, progress: &mut Progress) -> Result<()> {
        let own_settings = asked.settings.len();
        if faults.wants_values && !progress.wanting.iter().any(|known| asked.has_all_of(known)) {
            progress.wanting.push(asked.clone());
        }
        if faults.failure.is_some() {
            progress.dead.push(asked);
        } else {
            for (before, after) in
                asked.settings.iter().zip(&made.settings).filter(|(before, after)| before != after)
            {
                progress.better.insert(
                    before.path.clone(),
                    Sample { value: after.value.clone(), source: after.source.clone() },
                );
            }
            if made.settings.len() > asked.settings.len() {
                let (own, more) = made.settings.split_at(asked.settings.len());
                let part = |settings: &[Setting]| Trial { settings: settings.to_vec(), ..Trial::default() };
                progress.requests.push((part(own), part(more)));
            }
        }
        for problem in faults.problems.into_iter().map(|it| it.located(self.base.analysis)) {
            if progress.told.insert(identity(&problem.finding)) {
                progress.problems.push(self.smallest(&made, problem)?.1);
            }
        }
        // Only one sample was compared with others. If the fault needs another guess, that proves nothing.
        let is_sample = |it: &&Setting| it.filled.is_some() || it.source == Source::Digits;
        let compared = made.settings[..own_settings].iter().rfind(is_sample);
        for problem in faults.suspicions.into_iter().map(|it| it.located(self.base.analysis)) {
            if progress.told.contains(&identity(&problem.finding)) {
                continue;
            }
            let (needed, problem) = self.smallest(&made, problem)?;
            let is_only_guess = |it: &Setting| !it.source.is_made_up() || Some(it) == compared;
            if faults.failure == Some(ErrorKind::Template) || needed.settings.iter().all(is_only_guess) {
                progress.told.insert(identity(&problem.finding));
                progress.problems.push(problem);
            }
        }
        Ok(())
    }

    /// The same problem, without the settings that it does not need.
    fn smallest(&self, trial: &Trial, problem: Problem) -> Result<(Trial, Problem)> {
        smallest(trial, problem, |fewer| {
            let Faults { problems, suspicions, .. } = self.attempt(fewer)?;
            Ok(problems.into_iter().chain(suspicions).map(|it| it.located(self.base.analysis)).collect())
        })
    }
}

/// Takes settings out of `trial` for as long as `problems_of` still finds `problem`: first many at a time, then each.
pub(super) fn smallest(
    trial: &Trial,
    mut problem: Problem,
    problems_of: impl Fn(&Trial) -> Result<Vec<Problem>>,
) -> Result<(Trial, Problem)> {
    let mut needed = trial.clone();
    let wanted = identity(&problem.finding);
    let same_in = |fewer: &Trial| -> Result<Option<Problem>> {
        Ok(problems_of(fewer)?.into_iter().find(|it| identity(&it.finding) == wanted))
    };
    let mut size = trial.settings.len();
    while size > 1 {
        size = size.div_ceil(4);
        for spare in needed.settings.clone().chunks(size) {
            let fewer = needed.only(|it| !spare.contains(it));
            if fewer.settings.is_empty() {
                continue;
            }
            if let Some(same) = same_in(&fewer)? {
                needed = fewer;
                problem = same;
            }
        }
    }
    for api in &trial.apis {
        let mut fewer = needed.clone();
        fewer.apis.remove(api);
        if fewer.settings.is_empty() && fewer.apis.is_empty() {
            continue;
        }
        if let Some(same) = same_in(&fewer)? {
            needed = fewer;
            problem = same;
        }
    }
    Ok((needed, problem))
}

/// The release of `inputs`, with the settings of `trial` on top.
pub(super) fn with_settings(inputs: &Inputs, planner: Option<&Planner<'_>>, trial: &Trial) -> Release {
    let values = planner.map_or(&Data::Null, |planner| &planner.reach.values);
    let release = inputs.release.clone();
    let values = release.values.clone().map("--set", trial.overlay(values));
    release.values(values)
}

/// Adds what keeps each `required` and `fail` from ending the render of `trial`, and returns whether there was
/// anything. Unless `is_base`, the values without the trial are known to render.
pub(super) fn satisfy(planner: &Planner<'_>, trial: &mut Trial, is_base: bool) -> bool {
    let reach = planner.reach;
    let before = trial.settings.len();
    let mut values = trial.applied_to(&reach.values);
    for refusal in &reach.survey.refusals {
        let holds = |values: &Data| refusal.holds(reach.keys(), values);
        let is_new = if is_base {
            holds(&values) == Some(true)
        } else {
            holds(&values) != Some(false) && holds(&reach.values) == Some(false)
        };
        if !is_new {
            continue;
        }
        // The innermost condition is what the chart asks for. Undoing the trial itself would try nothing.
        let Form::Both(_, innermost) = refusal.form() else { continue };
        let mut longer = trial.clone();
        let mut needs = Needs::default();
        let is_own = |path: &[Step]| trial.settings.iter().any(|it| it.path == path);
        for setting in &trial.settings {
            let want = if Want::Set.is_met_by(Some(&setting.value)) { Want::Set } else { Want::Empty };
            let held = reach.keys_at(&setting.path).into_iter();
            needs.values.extend(held.map(|key| Need { key, want: want.clone(), is_met: true }));
        }
        let held = needs.values.len();
        if !needs.add(reach, &values, innermost, false) {
            continue;
        }
        needs.values.drain(..held);
        if planner.meet(&mut longer, &needs).is_some()
            && longer.settings[trial.settings.len()..].iter().all(|it| !is_own(&it.path))
        {
            *trial = longer;
            values = trial.applied_to(&reach.values);
        }
    }
    trial.settings.len() > before
}

impl Progress {
    /// `trial` with what earlier ones have taught, unless it is sure not to render.
    fn prepared(&self, trial: &Trial) -> Option<Trial> {
        if self.dead.iter().any(|dead| trial.has_all_of(dead)) {
            return None;
        }
        let mut trial = trial.clone();
        for setting in trial.settings.iter_mut().filter(|it| it.filled.is_some()) {
            if let Some(Sample { value, source }) = self.better.get(&setting.path).cloned() {
                *setting = Setting { value, source, ..setting.clone() };
            }
        }
        for (cause, asked) in &self.requests {
            if trial.has_all_of(cause) && trial.goes_with(asked) {
                // The setting that is tried stays the last.
                let own = std::mem::replace(&mut trial, asked.clone());
                trial.join(&own);
            }
        }
        Some(trial)
    }

    fn is_news(&self, faults: &Faults) -> bool {
        faults.problems.iter().chain(&faults.suspicions).any(|it| !self.told.contains(&identity(&it.finding)))
    }
}

/// Groups of at most `size` trials that go with each other. Neighbours are about one section, so they are kept apart.
fn groups(trials: &[Trial], size: usize) -> Vec<Vec<&Trial>> {
    let count = trials.len().div_ceil(size.max(1));
    let mut groups: Vec<Vec<&Trial>> = vec![Vec::new(); count];
    for (index, trial) in trials.iter().enumerate() {
        let fits =
            |group: &Vec<&Trial>| group.len() < size && group.iter().all(|other| trial.goes_with(other));
        let mut nearby = (index..index + 8).map(|at| at % count).chain(count..groups.len());
        match nearby.find(|&at| fits(&groups[at])) {
            Some(at) => groups[at].push(trial),
            None => groups.push(vec![trial]),
        }
    }
    groups.retain(|group| !group.is_empty());
    groups
}
