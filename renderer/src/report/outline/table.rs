//! A suite at a glance: one row for each check.

use super::overview;
use super::risk::Risk;
use crate::report::Suite;

impl Suite {
    /// Each check's title, versions and verdict, the gravest first. A lone report has no rows.
    pub(crate) fn table(&self) -> Vec<[String; 3]> {
        if self.lone().is_some() {
            return Vec::new();
        }
        let mut rows = Vec::new();
        for check in &self.checks {
            let Ok(report) = &check.outcome else {
                rows.push((
                    Some(Risk::UNCHECKED),
                    [check.title(), String::new(), "could not be checked".into()],
                ));
                continue;
            };
            let sections = report.sections();
            let gravest = sections.iter().flat_map(|section| &section.entries).map(|entry| entry.risk).min();
            let verdict = match gravest {
                Some(_) => overview::outcome(&[report], &sections, 0),
                None => "no findings".into(),
            };
            rows.push((gravest, [check.title(), overview::versions(report), verdict]));
        }
        rows.sort_by_key(|(gravest, _)| (gravest.is_none(), *gravest));
        rows.into_iter().map(|(_, row)| row).collect()
    }
}
