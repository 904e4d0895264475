//! Values that never reach the chart: a block whose key comes again, or a second document under Helm 3.

use std::sync::Arc;

use super::{Unread, add_as, wrapped_values};
use crate::Location;
use crate::analysis::{Analysis, ReportBuilder, Run};
use crate::values::slips::{self, Loss};

/// Adds what the values files of `run` lose, and those of `earlier` did not.
pub(super) fn report(
    analysis: &Analysis<'_>,
    builder: &mut ReportBuilder,
    earlier: Option<&Arc<Run>>,
    run: &Arc<Run>,
) {
    let mut losses = of(run);
    if let Some(earlier) = earlier
        && !losses.is_empty()
    {
        // Lines move and files are renamed, so a loss is known by its key.
        for old in of(earlier) {
            if let Some(same) = losses.iter().position(|it| it.path == old.path) {
                losses.remove(same);
            }
        }
    }
    for loss in losses {
        // Each mode reads the same files.
        if !builder.told_slips.insert(loss.warning()) {
            continue;
        }
        let Loss { file, line, path, reason } = loss;
        let location = Location { line: Some(line), ..Location::file(file) };
        let unread = Unread { path, location, message: reason, advice: Loss::ADVICE.into() };
        add_as(analysis, builder, [earlier.unwrap_or(run), run], unread, "Helm does not read this".into());
    }
}

fn of(run: &Run) -> Vec<Loss> {
    let Some(plan) = run.plan() else { return Vec::new() };
    let inputs = &plan.inputs;
    let release = &inputs.release;
    let mut losses = release.values.losses(inputs.dialect, &release.limits);
    // A wrapper's values.yaml is its user's. That of any other chart holds only defaults.
    if !wrapped_values(inputs).is_empty() {
        let own_file = format!("{}/values.yaml", release.chart.name());
        let of_chart = slips::of_chart(&release.chart, inputs.dialect, &release.limits);
        losses.extend(of_chart.into_iter().filter(|it| it.file == own_file));
    }
    losses
}
