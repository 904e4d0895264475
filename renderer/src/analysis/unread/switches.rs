//! The note on values that this render did not read, though another could: each with the switch in its way.

use chartproof_gocompat::{Data, Step};
use chartproof_template::{KeyId, Mention};

use super::Examined;
use crate::base::names::{listed, path_text};
use crate::report::Note;
use crate::values::{Need, Needs, Reach, Reads, Want};

/// `told` are the paths that have a finding. Of the others, only those that `is_wanted` are named.
pub(super) fn note(
    examined: &Examined<'_>,
    told: &[Vec<Step>],
    is_wanted: impl Fn(&[Step]) -> bool,
) -> Option<Note> {
    let inputs = &examined.plan.inputs;
    let mut paths = Reads::of(&examined.reads.possibly, examined.chart()).unread(&inputs.given);
    let told: foldhash::HashSet<&[Step]> = told.iter().map(|path| &path[..]).collect();
    paths.retain(|path| is_wanted(path) && !(1..=path.len()).any(|length| told.contains(&path[..length])));
    let settings = (!paths.is_empty())
        .then(|| inputs.release.values.settings(&paths, inputs.dialect, &inputs.release.limits))?;
    let paths =
        paths.iter().zip(settings).filter(|(_, setting)| !setting.as_ref().is_some_and(|it| it.is_anchored));
    let paths: Vec<_> = paths.map(|(path, _)| path).collect();
    if paths.is_empty() {
        return None;
    }
    let describe = |path: &&Vec<Step>| match examined.reach().and_then(|reach| switch(reach, path)) {
        Some(switch) => format!("{} ({switch})", path_text(path)),
        None => path_text(path),
    };
    let message = format!("set, but not read with these values: {}", listed(paths.iter().map(describe)));
    Some(crate::analysis::note("unread-values", message))
}

/// What keeps `path` from being read, such as `ingress.enabled is off`.
fn switch(reach: &Reach, path: &[Step]) -> Option<String> {
    if let Some(switch) = reach.subchart_switches(path, &reach.values).first() {
        return Some(format!("{} is off", path_text(switch)));
    }
    // A part of a value that is printed whole has no key of its own.
    let key = (1..=path.len()).rev().find_map(|length| reach.keys_at(&path[..length]).first().copied())?;
    let mut needs = Needs::default();
    needs.add(reach, &reach.values, &nearest_mention(reach, key)?.condition, true);
    let Need { key, want, .. } = needs.values.iter().find(|need| !need.is_met)?;
    let name = path_text(&reach.path_of(*key));
    let is_flag = matches!(reach.keys().value(*key, &reach.values), Some(Data::Bool(_)));
    let text = |value: &Data| value.scalar_text().or(value.as_bool().map(|flag| flag.to_string().into()));
    Some(match want {
        Want::Set if is_flag => format!("{name} is off"),
        Want::Empty if is_flag => format!("{name} is on"),
        Want::Set => format!("{name} is not set"),
        Want::Empty => format!("{name} is set"),
        Want::Equal(value) => format!("{name} is not {}", text(value)?),
        Want::Other(value) => format!("{name} is {}", text(value)?),
        Want::Kind(_) => return None,
    })
}

fn nearest_mention(reach: &Reach, key: KeyId) -> Option<&Mention> {
    let keys = reach.keys();
    keys.path(key).into_iter().rev().find_map(|id| keys[id].mention.as_ref())
}
