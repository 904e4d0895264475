//! Whether a local copy of a chart is the published one.

use std::sync::Arc;

use chartproof_gocompat::Text;

use crate::analysis::sources::{FilePair, differing_files};
use crate::analysis::{Analysis, Inventory, Problem, ReportBuilder, Run, note};
use crate::base::names::within_own_chart;
use crate::report::{FileDifference, FileState, FindingKind};
use crate::{Chart, Result};

/// Reports it when `side` has the chart of `release` under the same version, but with other files.
pub(super) fn check(
    analysis: &Analysis<'_>,
    builder: &mut ReportBuilder,
    release: &Arc<Run>,
    side: &Arc<Run>,
    copy: &Chart,
) -> Result<()> {
    let Some(plan) = release.plan() else { return Ok(()) };
    let chart = &plan.inputs.release.chart;
    if chart.version() != copy.version() {
        let message =
            format!("the path holds version {}, and the chart is {}", copy.version(), chart.version());
        builder.notes.push(note("versions", message));
        return Ok(());
    }
    let pairs = differing_files(chart, copy, analysis.limits);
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
        let trial = plan.with_sources(copy.clone(), None).and_then(|plan| analysis.render(&plan));
        let data = |objects: &Inventory| objects.entries.iter().map(|it| it.data.clone()).collect::<Vec<_>>();
        trial.ok().map(|it| data(&it)) != release.objects().map(data)
    };
    if !pairs.iter().any(is_always_read) && !changes_the_render() {
        let paths: Vec<&str> = pairs.iter().map(|pair| &*pair.path).collect();
        let message =
            format!("the two charts differ only in files that no render reads: {}", paths.join(", "));
        builder.notes.push(note("unread-files", message));
        return Ok(());
    }

    let hidden = if pairs.iter().any(|pair| pair.new.is_none()) {
        copy.ignored_files(analysis.limits)?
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
    let mut problem = Problem::new(
        FindingKind::Source,
        release,
        side,
        format!("both charts say {}, but {count}", chart.version()),
    );
    problem.finding.files = files.collect();
    builder.problems.push(problem);
    Ok(())
}
