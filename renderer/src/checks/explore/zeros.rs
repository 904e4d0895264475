//! Tries `0` and `false` where a template may take them for "not set".

use chartproof_gocompat::{Data, Step};
use chartproof_template::{Mention, Use};
use foldhash::HashSet;

use super::search::Explorer;
use super::switches::trial_for;
use super::trial::{Planner, Setting, Trial};
use crate::Location;
use crate::analysis::{ReportBuilder, unread};
use crate::values::Reads;

pub(super) fn report(explorer: &Explorer<'_>, builder: &mut ReportBuilder) {
    let Some(planner) = explorer.planner else { return };
    let analysis = explorer.base.analysis;
    let reach = planner.reach;
    let mut tried = HashSet::default();

    for (key, call) in &reach.survey.true_by_default {
        let path = reach.path_of(*key);
        // Text is not empty when it says "false".
        let is_flag = matches!(reach.values.follow(&path), None | Some(Data::Bool(_) | Data::Null));
        if !is_flag || !tried.insert(path.clone()) {
            continue;
        }
        let Some((way, place)) = way_to(planner, call, &path) else { continue };
        let [off, on] = [false, true].map(|flag| explorer.render_trial(&with(&way, &path, flag.into())));
        let is_alike = off.objects().zip(on.objects()).is_some_and(|(off, on)| off.printed == on.printed);
        let chart = &explorer.inputs.release.chart;
        if is_alike
            && analysis.value_reads(&off).is_some_and(|it| Reads::of(&it.certainly, chart).touches(&path))
        {
            unread::of_true_by_default(analysis, builder, &off, &path, place);
        }
    }

    for id in reach.keys().ids() {
        let key = &reach.keys()[id];
        if !key.is(Use::Tested) || !key.name.as_deref().is_some_and(unread::is_for_defaulted_field) {
            continue;
        }
        let path = reach.path_of(id);
        // A key that the chart leaves empty may well be meant for other values only.
        let zero = match reach.values.follow(&path) {
            Some(Data::Bool(true)) => Data::Bool(false),
            Some(Data::Float(number)) if *number > 0.0 => Data::Int(0),
            _ => continue,
        };
        if let Some((way, place)) = key.mention.as_ref().and_then(|it| way_to(planner, it, &path)) {
            let run = explorer.render_trial(&with(&way, &path, zero));
            unread::of_tried_zero(analysis, builder, &run, &path, place);
        }
    }
}

/// The trial that leads to `mention`, and its place, if that is in the chart's own templates and `path` in no list.
fn way_to(planner: &Planner<'_>, mention: &Mention, path: &[Step]) -> Option<(Trial, Location)> {
    let site = mention.site().filter(|site| planner.reach.is_own(site))?;
    if path.iter().any(|step| matches!(step, Step::Index(_))) {
        return None;
    }
    Some((trial_for(planner, &mention.condition)?, Location::of_site(&site)))
}

fn with(way: &Trial, path: &[Step], value: Data) -> Trial {
    let mut trial = way.clone();
    trial.settings.retain(|it| it.path != path);
    trial.push(Setting::offered(path.to_vec(), value));
    trial
}
