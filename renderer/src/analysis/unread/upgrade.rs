//! The values that do nothing after a change, and did something or were not set before it.

use std::cmp::Reverse;
use std::sync::Arc;

use chartproof_gocompat::{Data, Map, Step, Text, json, spelling};
use foldhash::HashSet;

use super::{Examined, Unread, add, lost, switches, zeros};
use crate::analysis::{Analysis, ReportBuilder, Run, note};
use crate::base::names::{listed, path_text};
use crate::values::{Reads, is_alike};

/// Adds what going from `old` to `new` brings to a report.
pub(crate) fn brought(analysis: &Analysis<'_>, builder: &mut ReportBuilder, old: &Arc<Run>, new: &Arc<Run>) {
    lost::report(analysis, builder, Some(old), new);
    let Some((earlier, after)) = old.plan().zip(Examined::of(analysis, new)) else { return };
    let before = Examined::of(analysis, old);
    let was = Data::from(before.as_ref().map(|it| it.set.clone()).unwrap_or_default());
    let is = Data::from(after.set.clone());
    let has_changed = |path: &[Step]| was.follow(path) != is.follow(path);
    let is_same_chart = earlier.inputs.release.chart.digest() == after.chart().digest();
    if is_same_chart && was == is {
        return;
    }

    let mut unread = match &before {
        Some(before) if !is_same_chart => no_longer_read(before, &after),
        _ => Vec::new(),
    };
    let mut idle = after.beyond_reach();
    idle.extend(zeros::dropped(&after));
    let told: Vec<_> = idle.iter().chain(&unread).map(|it| it.path.clone()).collect();
    let overlap =
        |one: &Unread, other: &Unread| one.path.starts_with(&other.path) || other.path.starts_with(&one.path);
    idle.retain(|it| !unread.iter().any(|other| overlap(it, other)));
    if let Some(before) = &before
        && !idle.is_empty()
    {
        let earlier = Idle::of(before);
        idle.retain(|it| !earlier.has(&it.path, is.follow(&it.path)));
    }
    unread.extend(idle);
    add(analysis, builder, [old, new], unread);

    if let Some(switched_off) = switches::note(&after, &told, has_changed) {
        builder.notes.push(switched_off);
    } else if is_same_chart && prints_the_same(old, new) {
        let mut changed = Vec::new();
        leaves(&after.set, &mut Vec::new(), &mut changed);
        changed.retain(|path| has_changed(path) && !told.iter().any(|told| path.starts_with(told)));
        if !changed.is_empty() {
            let paths = listed(changed.iter().map(|path| path_text(path)));
            builder.notes.push(note("unread-values", format!("changed, and no object changes: {paths}")));
        }
    }
}

/// The settings that did nothing before the change: the names in each path, and its value as JSON. An item that is
/// put into a list moves the others, so their numbers do not count.
struct Idle(HashSet<(Vec<Text>, String)>);

impl Idle {
    fn of(before: &Examined<'_>) -> Self {
        let set = Data::from(before.set.clone());
        let mut paths = before.paths_beyond_reach();
        paths.extend(zeros::dropped(before).into_iter().map(|it| it.path));
        // Where the old chart cannot be surveyed, any of its values may have done nothing.
        if before.reach.get().is_some_and(Option::is_none) {
            paths.push(Vec::new());
        }
        Idle(paths.iter().flat_map(|path| settings(path, set.follow(path))).collect())
    }

    fn has(&self, path: &[Step], value: Option<&Data>) -> bool {
        settings(path, value).iter().all(|setting| self.0.contains(setting))
    }
}

/// Each scalar in `value`, which lies at `path`, in the form that [`Idle`] keeps.
fn settings(path: &[Step], value: Option<&Data>) -> Vec<(Vec<Text>, String)> {
    let mut found = Vec::new();
    let mut pending = Vec::from_iter(value.map(|value| (names(path), value)));
    while let Some((path, value)) = pending.pop() {
        match value {
            Data::Map(map) if !map.is_empty() => {
                pending.extend(
                    map.iter().map(|(key, value)| ([&path[..], std::slice::from_ref(key)].concat(), value)),
                );
            }
            Data::List(items) if !items.is_empty() => {
                pending.extend(items.iter().map(|item| (path.clone(), item)))
            }
            _ => found.push((path, json::write(value))),
        }
    }
    found
}

fn names(path: &[Step]) -> Vec<Text> {
    path.iter()
        .filter_map(|step| if let Step::Key(name) = step { Some(name.clone()) } else { None })
        .collect()
}

fn prints_the_same(old: &Run, new: &Run) -> bool {
    old.objects().zip(new.objects()).is_some_and(|(old, new)| old.printed == new.printed)
}

/// The user's values that the old chart read and the new one does not, though it may with other values.
fn no_longer_read(before: &Examined<'_>, after: &Examined<'_>) -> Vec<Unread> {
    let earlier = before.plan;
    let inputs = &after.plan.inputs;
    let now = Reads::of(&after.reads.possibly, after.chart());
    let suspects = now.unread(&inputs.given);
    if suspects.is_empty() {
        return Vec::new();
    }
    // A value that the user has switched off on the new side is none that the chart has dropped.
    let mut with_new_values = None;
    if earlier.inputs.given != inputs.given
        && let Ok(plan) = earlier.with_sources(before.chart().clone(), Some(inputs.given.clone()))
    {
        with_new_values =
            before.analysis.value_reads(&before.analysis.run_reading_values(&before.run.name, plan));
    }
    let then = Reads::of(&before.reads.possibly, before.chart());
    let otherwise = with_new_values.as_ref().map(|reads| Reads::of(&reads.possibly, before.chart()));
    let was_given = Data::from(earlier.inputs.given.clone());
    let was_read = |leaf: &[Step]| {
        was_given.follow(leaf).is_some()
            && then.touches(leaf)
            && otherwise.as_ref().is_none_or(|it| it.touches(leaf))
    };

    let old_values = Data::from(earlier.values.clone());
    let mut offered = Vec::new();
    leaves(&after.plan.values, &mut Vec::new(), &mut offered);
    let with_parents = offered.iter().flat_map(|leaf| (1..=leaf.len()).map(|length| &leaf[..length]));
    let offered: Vec<&[Step]> =
        with_parents.filter(|path| old_values.follow(path).is_none() && now.touches(path)).collect();

    let given = Data::from(inputs.given.clone());
    let unread = |suspect: Vec<Step>| {
        let mut lost = Vec::new();
        match given.follow(&suspect)?.as_map().filter(|map| !map.is_empty()) {
            Some(map) => leaves(map, &mut suspect.clone(), &mut lost),
            None => lost.push(suspect),
        }
        lost.retain(|leaf| was_read(leaf));
        let first = lost.first()?;
        let shared =
            (0..first.len()).take_while(|&at| lost.iter().all(|it| it.get(at) == first.get(at))).count();
        let path = first[..shared].to_vec();
        let limits = &inputs.release.limits;
        let own =
            inputs.release.values.location(&path, inputs.dialect, limits).filter(|it| it.line.is_some());
        Some(Unread {
            location: own.unwrap_or_else(|| before.chart().default_location(&path, limits)),
            message: format!("{} is set, and the new chart no longer reads it", path_text(&path)),
            advice: match successor(&path, &offered) {
                Some(key) => format!("the new key is likely {}", path_text(key)),
                None => "look for its new name in the chart's values.yaml, or remove it".into(),
            },
            path,
        })
    };
    suspects.into_iter().filter_map(unread).collect()
}

/// Of the keys that only the new chart has, the one that ends most like `path`.
fn successor<'a>(path: &[Step], offered: &[&'a [Step]]) -> Option<&'a [Step]> {
    let words = |keys: &[Step]| names(keys).concat().to_lowercase();
    let last_word = |keys: &[Step]| words(&keys[keys.len() - 1..]);
    let is_like = |key: &&[Step]| {
        let old = last_word(path);
        let new = last_word(key);
        // `image.tag` for `imageTag`, and `auth.password` for `postgresqlPassword`.
        let is_regrouped = words(path).ends_with(&new) && new.len() > 2;
        is_regrouped || old == new || is_alike(&old, &new) || spelling::nearest(&old, [&*new]).is_some()
    };
    let distance = |key: &&[Step]| {
        let shared = path.iter().rev().zip(key.iter().rev()).take_while(|(a, b)| a == b).count();
        (Reverse(shared), spelling::slips(&words(path), &words(key)))
    };
    offered.iter().copied().filter(is_like).min_by_key(distance)
}

/// Gathers the paths of the keys that have no keys below them.
fn leaves(map: &Map, path: &mut Vec<Step>, found: &mut Vec<Vec<Step>>) {
    for (key, value) in map.iter() {
        path.push(Step::Key(key.clone()));
        match value.as_map().filter(|map| !map.is_empty()) {
            Some(inner) => leaves(inner, path, found),
            None => found.push(path.clone()),
        }
        path.pop();
    }
}
