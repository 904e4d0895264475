//! A chart in git that changes without a new version.
//!
//! Flux packages such a chart again only when its name, its version or the HelmRelease's `chart` changes, unless that
//! has `reconcileStrategy: Revision`. Until then, new values meet the old chart.

use std::collections::BTreeMap;

use crate::project::Runner;
use crate::project::entry::Spec;
use crate::report::{Finding, FindingKind};
use crate::{Comparison, Release, Result, Subject};

/// Whether Flux packages the charts of both sides by their version, from the same settings.
pub(super) fn is_packaged_alike(old: &Spec, new: &Spec) -> bool {
    new.origin.packaging.is_some() && old.origin.packaging == new.origin.packaging
}

/// `new` with the chart that Flux then gives it, if that is not its own.
pub(super) fn with_kept_chart(old: &Release, new: &Release) -> Option<Release> {
    let is_kept = old.chart.name() == new.chart.name() && old.chart.version() == new.chart.version();
    (is_kept && old.chart.digest() != new.chart.digest()).then(|| new.clone().chart(old.chart.clone()))
}

impl Runner {
    /// One finding for each object that `written` has otherwise than `applied`.
    pub(super) fn unapplied(
        &self,
        applied: &Release,
        written: &Release,
        comparison: &Comparison,
    ) -> Result<Vec<Finding>> {
        // If the old chart fails on the new values, the diff with the base says so.
        if self.renderer.render(applied).is_err() {
            return Ok(Vec::new());
        }
        let report = self.renderer.diff(Subject::release(applied), Subject::release(written), comparison)?;
        let mut gravest = BTreeMap::new();
        for finding in report.findings.into_iter().filter(|it| it.kind != FindingKind::Unread) {
            let known = gravest.entry(finding.resource.clone()).or_insert_with(|| finding.clone());
            if finding.kind < known.kind {
                *known = finding;
            }
        }
        Ok(gravest.into_values().map(as_unapplied).collect())
    }
}

fn as_unapplied(finding: Finding) -> Finding {
    // The change that brings the version will not show this, since its base has the new files already.
    let later = match finding.kind {
        FindingKind::Changed | FindingKind::Extra | FindingKind::Missing => String::new(),
        kind if finding.message.is_empty() => format!("; with a new version it is {}", kind.name()),
        _ => format!("; with a new version, {}", finding.message),
    };
    Finding {
        kind: FindingKind::Unapplied,
        message: format!("the chart changes and its version does not, so Flux keeps the old chart{later}"),
        advice: Some("raise the chart's version, or set reconcileStrategy: Revision".into()),
        group: None,
        fix: None,
        ..finding
    }
}
