//! The reports of many releases and clusters, joined.

use super::{Finding, Note, Report};
use crate::Result;

/// The reports of many releases and clusters, some of which may not have been checked.
/// It prints as one report, and its JSON has one list of findings.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Suite {
    /// In the order in which they were added.
    pub checks: Vec<Check>,
    /// What belongs to no one check, such as what has changed and was not checked.
    pub notes: Vec<Note>,
}

/// One release on one cluster.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Check {
    /// The release's name. A lone report that was turned into a [`Suite`] has none.
    pub release: Option<String>,
    /// The release's namespace.
    pub namespace: Option<String>,
    /// The cluster, as the user named it.
    pub cluster: Option<String>,
    /// The environment that the release is in.
    pub environment: Option<String>,
    /// The scenario whose values it has.
    pub scenario: Option<String>,
    /// What was found, or why nothing could be.
    pub outcome: Result<Report>,
}

impl Check {
    fn of(outcome: Result<Report>) -> Self {
        Check { release: None, namespace: None, cluster: None, environment: None, scenario: None, outcome }
    }
}

impl Suite {
    /// A suite with no check.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds what came of checking one release on one cluster.
    pub fn push(
        &mut self,
        release: impl Into<String>,
        namespace: Option<&str>,
        cluster: Option<&str>,
        outcome: Result<Report>,
    ) {
        self.checks.push(Check {
            release: Some(release.into()),
            namespace: namespace.map(str::to_owned),
            cluster: cluster.map(str::to_owned),
            ..Check::of(outcome)
        });
    }

    /// Adds the checks of another suite, such as another shard's.
    pub fn join(&mut self, other: Suite) {
        self.checks.extend(other.checks);
        self.notes.extend(other.notes);
    }

    /// The findings of every check.
    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.checks.iter().flat_map(|check| &check.outcome).flat_map(|report| &report.findings)
    }

    /// Whether every check was done and found nothing.
    pub fn is_clean(&self) -> bool {
        self.checks.iter().all(|check| check.outcome.as_ref().is_ok_and(|report| report.findings.is_empty()))
    }

    /// The report, if this suite was made from a lone one.
    pub(crate) fn lone(&self) -> Option<&Report> {
        match &self.checks[..] {
            [Check { release: None, outcome: Ok(report), .. }] => Some(report),
            _ => None,
        }
    }
}

impl From<Report> for Suite {
    fn from(report: Report) -> Self {
        Suite { checks: vec![Check::of(Ok(report))], notes: Vec::new() }
    }
}
