//! Values that the user sets, that the old chart read and the new one does not.

use std::sync::Arc;

use chartproof_gocompat::{Data, Map, Step, Text};

use crate::analysis::{Analysis, Problem, Run};
use crate::base::names::path_text;
use crate::report::{Cause, CauseKind, FindingKind};
use crate::values::Reads;

/// How alike two keys must be for one to be taken for the other's new name.
const LEAST_LIKENESS: f64 = 0.85;

pub(crate) fn unread(analysis: &Analysis<'_>, old: &Arc<Run>, new: &Arc<Run>) -> Vec<Problem> {
    let (Some(before), Some(after)) = (old.plan(), new.plan()) else { return Vec::new() };
    let (old_chart, release) = (&before.inputs.release.chart, &after.inputs.release);
    if old.outcome.is_err() || new.outcome.is_err() || old_chart.digest() == release.chart.digest() {
        return Vec::new();
    }
    let now = Reads::of(&new.trace.values, &release.chart);
    let suspects = now.unread(&after.inputs.given);
    if suspects.is_empty() {
        return Vec::new();
    }
    // A value that the user has switched off on the new side is none that the chart has dropped.
    let with_new_values = (before.inputs.given != after.inputs.given)
        .then(|| before.with_sources(old_chart.clone(), Some(after.inputs.given.clone())).ok())
        .flatten()
        .map(|plan| analysis.run_reading_values(&old.name, plan))
        .filter(|run| run.outcome.is_ok());
    let then = Reads::of(&old.trace.values, old_chart);
    let otherwise = with_new_values.as_ref().map(|run| Reads::of(&run.trace.values, old_chart));
    let was_read = |leaf: &[Text]| {
        at(&before.inputs.given, leaf).is_some()
            && then.touches(leaf)
            && otherwise.as_ref().is_none_or(|it| it.touches(leaf))
    };
    let mut offered = Vec::new();
    walk(&after.values, &mut Vec::new(), &mut |path, _| {
        offered.extend((at(&before.values, path).is_none() && now.touches(path)).then(|| path.to_vec()));
    });

    let problem = |mut path: Vec<Text>| {
        let mut leaves = Vec::new();
        match at(&after.inputs.given, &path)?.as_map().filter(|map| !map.is_empty()) {
            Some(map) => walk(map, &mut path.clone(), &mut |leaf, is_leaf| {
                leaves.extend(is_leaf.then(|| leaf.to_vec()))
            }),
            None => leaves.push(path.clone()),
        }
        leaves.retain(|leaf| was_read(leaf));
        let first = leaves.first()?;
        let shared =
            (0..first.len()).take_while(|&at| leaves.iter().all(|it| it.get(at) == first.get(at))).count();
        path = first[..shared].to_vec();
        let steps = steps(&path);
        let own = release.values.location(&steps, after.inputs.dialect, &release.limits);
        let location = own
            .filter(|it| it.line.is_some())
            .unwrap_or_else(|| old_chart.default_location(&steps, &release.limits));
        let name = path_text(&steps);
        let mut problem = Problem::new(
            FindingKind::Unread,
            old,
            new,
            format!("{name} is set, and the new chart no longer reads it"),
        );
        let fact = format!("the value {name}");
        problem.finding.causes = vec![Cause {
            kind: CauseKind::Value,
            fact,
            location,
            seen: Vec::new(),
            via: Vec::new(),
            confirmed: true,
        }];
        problem.finding.advice = Some(match successor(&path, &offered) {
            Some(key) => format!("the new key is likely {}", path_text(&self::steps(key))),
            None => "look for its new name in the chart's values.yaml, or remove it".into(),
        });
        Some(problem)
    };
    suspects.into_iter().filter_map(problem).collect()
}

/// Of the keys that only the new chart has, the one that ends most like `path`.
fn successor<'a>(path: &[Text], offered: &'a [Vec<Text>]) -> Option<&'a [Text]> {
    let words = |keys: &[Text]| keys.concat().to_lowercase();
    let score = |key: &[Text]| {
        let shared = path.iter().rev().zip(key.iter().rev()).take_while(|(a, b)| a == b).count();
        let last = strsim::jaro_winkler(&words(&path[path.len() - 1..]), &words(&key[key.len() - 1..]));
        let whole = strsim::normalized_levenshtein(&words(path), &words(key));
        // `image.tag` for `imageTag`, and `auth.password` for `postgresqlPassword`.
        let is_regrouped =
            words(path).ends_with(&words(&key[key.len() - 1..])) && key[key.len() - 1].len() > 2;
        (last >= LEAST_LIKENESS || is_regrouped).then_some(shared as f64 + last + whole)
    };
    let scored = offered.iter().filter_map(|key| Some((score(key)?, &**key)));
    scored.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, key)| key)
}

fn steps(path: &[Text]) -> Vec<Step> {
    path.iter().cloned().map(Step::Key).collect()
}

fn at<'a>(map: &'a Map, path: &[Text]) -> Option<&'a Data> {
    let (first, rest) = path.split_first()?;
    rest.iter().try_fold(map.get(first)?, |value, key| value.get(key))
}

/// Visits every key, and says whether nothing is below it.
fn walk(map: &Map, path: &mut Vec<Text>, visit: &mut dyn FnMut(&[Text], bool)) {
    for (key, value) in map.iter() {
        path.push(key.clone());
        let below = value.as_map().filter(|map| !map.is_empty());
        visit(path, below.is_none());
        below.into_iter().for_each(|map| walk(map, path, visit));
        path.pop();
    }
}
