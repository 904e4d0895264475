//! A file of values that several releases share. A key that one of them can read is no mistake in the others.

use std::sync::Arc;

use chartproof_gocompat::{Data, Step};

use crate::analysis::unread::path_of;
use crate::project::{Entry, Runner};
use crate::report::{FindingKind, Report};
use crate::values::{Reach, Reads};
use crate::{Location, Result};

impl Runner {
    /// Takes out each `unread` whose line is there for another release of the project.
    pub(in crate::project) fn forgive_shared_values(&self, entry: &Entry, report: &mut Report) {
        report.findings.retain(|finding| {
            let (FindingKind::Unread, Some(cause)) = (finding.kind, finding.causes.first()) else {
                return true;
            };
            !path_of(cause).is_some_and(|path| self.is_read_by_another(entry, &path, &cause.location))
        });
    }

    fn is_read_by_another(&self, entry: &Entry, path: &[Step], line: &Location) -> bool {
        let mut charts = vec![format!("{:?}", entry.spec.chart().ok())];
        for spec in entry.spec.neighbours.releases() {
            let chart = format!("{:?}", spec.chart().ok());
            if Arc::ptr_eq(&spec, &entry.spec) || charts.contains(&chart) {
                continue;
            }
            match self.reads_line(&Entry { spec, ..entry.clone() }, path, line) {
                Ok(None) => {}
                Ok(Some(false)) => charts.push(chart),
                // A release whose chart is not at hand may read it.
                Ok(Some(true)) | Err(_) => return true,
            }
        }
        false
    }

    /// Whether the chart of `other` can read the value at `path`. It is `None` unless `other` has that from `line`.
    fn reads_line(&self, other: &Entry, path: &[Step], line: &Location) -> Result<Option<bool>> {
        let Ok(resolved) = self.resolve_on(other, None) else { return Ok(None) };
        let dialect = resolved.helm.unwrap_or_default().dialect();
        let limits = &self.limits;
        if !resolved.values.sets_at(path, line, dialect, limits) {
            return Ok(None);
        }
        let chart = self.load(other, &resolved)?.chart;
        let given = resolved.values.merge(dialect, limits)?;
        let Some(reach) = Reach::of(&chart, &given, dialect, limits, &self.renderer.cache) else {
            return Ok(Some(true));
        };
        let unread = reach.beyond(&given, &Data::Null, &Reads::of(&[], &chart));
        Ok(Some(!unread.iter().any(|unread| path.starts_with(unread))))
    }
}
