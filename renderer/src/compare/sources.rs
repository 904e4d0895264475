//! The files in which two copies of a chart differ.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use chartproof_gocompat::{Text, yaml};

use super::draft::{Draft, note};
use super::issue::Issue;
use super::lab::{Lab, Run};
use crate::explain::replan;
use crate::report::{FileDifference, FileState, FindingKind};
use crate::{Chart, Limits, Result};

/// One path with its contents in each chart.
pub(crate) struct FilePair {
    pub path: Text,
    pub old: Option<Bytes>,
    pub new: Option<Bytes>,
}

/// The files that differ, by path. `helm package` writes Chart.yaml and the lock files anew, so those
/// are compared as data.
pub(crate) fn differing_files(old: &Chart, new: &Chart, limits: &Limits) -> Vec<FilePair> {
    let mut pairs: BTreeMap<&Text, [Option<&Bytes>; 2]> = BTreeMap::new();
    for (side, chart) in [old, new].into_iter().enumerate() {
        chart.files().iter().for_each(|file| pairs.entry(&file.name).or_default()[side] = Some(&file.bytes));
    }
    let metadata = |bytes: &Bytes| {
        Chart::from_files([("Chart.yaml", bytes.to_vec())], limits)
            .ok()
            .map(|chart| chart.metadata().to_map().into())
    };
    let lock = |bytes: &Bytes| {
        let mut lock = yaml::read_with(bytes, &limits.yaml()).ok()?;
        lock.as_map_mut()?.remove("generated");
        Some(lock)
    };
    // Packaging may move the dependencies of requirements.yaml into Chart.yaml.
    let has_same_metadata = old.metadata().to_map() == new.metadata().to_map();
    let differs = |path: &str, [old, new]: &[Option<&Bytes>; 2]| {
        if has_same_metadata && matches!(path, "Chart.yaml" | "requirements.yaml") {
            return false;
        }
        let read: &dyn Fn(&Bytes) -> Option<chartproof_gocompat::Data> = match within_own_chart(path) {
            "Chart.yaml" => &metadata,
            "Chart.lock" | "requirements.lock" => &lock,
            _ => return old != new,
        };
        old != new && old.and_then(read).is_none_or(|old| Some(old) != new.and_then(read))
    };
    let pairs = pairs.into_iter().filter(|(path, pair)| differs(path, pair));
    pairs
        .map(|(path, [old, new])| FilePair { path: path.clone(), old: old.cloned(), new: new.cloned() })
        .collect()
}

/// A path without the `charts/NAME/` of the subcharts that it lies in.
pub(crate) fn within_own_chart(mut path: &str) -> &str {
    while let Some((_, rest)) = path.strip_prefix("charts/").and_then(|rest| rest.split_once('/')) {
        path = rest;
    }
    path
}

/// Reports it when `side` has the chart of `release` under the same version, but with other files.
pub(super) fn check(
    lab: &Lab<'_>,
    draft: &mut Draft,
    release: &Arc<Run>,
    side: &Arc<Run>,
    copy: &Chart,
) -> Result<()> {
    let Some(plan) = &release.plan else { return Ok(()) };
    let chart = &plan.inputs.release.chart;
    if chart.version() != copy.version() {
        let message =
            format!("the path holds version {}, and the chart is {}", copy.version(), chart.version());
        draft.notes.push(note("versions", message));
        return Ok(());
    }
    let pairs = differing_files(chart, copy, lab.limits);
    if pairs.is_empty() {
        return Ok(());
    }

    let is_always_read = |pair: &FilePair| {
        let path = within_own_chart(&pair.path);
        ["templates/", "crds/"].iter().any(|folder| path.starts_with(folder))
            || ["Chart.yaml", "requirements.yaml", "values.yaml", "values.schema.json"].contains(&path)
    };
    // Templates reach the other files through `.Files`, and only a render tells whether they do.
    let changes_the_render = || {
        let trial = replan(plan, copy.clone(), None).and_then(|plan| lab.render(&plan));
        let data = |objects: &super::inventory::Inventory| {
            objects.entries.iter().map(|it| it.data.clone()).collect::<Vec<_>>()
        };
        trial.ok().map(|it| data(&it)) != release.objects().map(data)
    };
    if !pairs.iter().any(is_always_read) && !changes_the_render() {
        let paths: Vec<&str> = pairs.iter().map(|pair| &*pair.path).collect();
        let message =
            format!("the two charts differ only in files that no render reads: {}", paths.join(", "));
        draft.notes.push(note("unread-files", message));
        return Ok(());
    }

    let hidden = if pairs.iter().any(|pair| pair.new.is_none()) {
        copy.ignored_files(lab.limits)?
    } else {
        Vec::new()
    };
    let hidden: foldhash::HashSet<&Text> = hidden.iter().map(|file| &file.name).collect();
    let files = pairs.iter().map(|pair| FileDifference {
        path: pair.path.to_string(),
        state: match (&pair.old, &pair.new) {
            (None, _) => FileState::Added,
            (_, None) if hidden.contains(&pair.path) => FileState::Hidden,
            (_, None) => FileState::Removed,
            _ => FileState::Changed,
        },
    });
    let count =
        if pairs.len() == 1 { "1 file differs".into() } else { format!("{} files differ", pairs.len()) };
    let mut issue = Issue::new(
        FindingKind::Source,
        release,
        side,
        format!("both charts say {}, but {count}", chart.version()),
    );
    issue.finding.files = files.collect();
    draft.issues.push(issue);
    Ok(())
}
