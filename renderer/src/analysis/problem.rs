//! A finding while it is still being explained, with nothing masked.

use std::collections::BTreeSet;
use std::sync::Arc;

use chartproof_gocompat::{Data, Text};

use crate::analysis::fields::{Difference, differences};
use crate::analysis::{Analysis, Inventory, Outcome, RenderedObject, Run};
use crate::report::{Finding, FindingKind};
use crate::server::stored_value;

#[derive(Clone)]
pub(crate) struct Problem {
    pub finding: Finding,
    /// The render that `side` is compared with.
    pub reference: Arc<Run>,
    pub side: Arc<Run>,
    /// The object in each of the two, also where the mode drops it.
    pub expected: Option<RenderedObject>,
    pub actual: Option<RenderedObject>,
    pub differences: Vec<Difference>,
    /// What a tool's inputs would have to say, where they can undo all the causes.
    pub wants: Option<Wants>,
    /// Whether a fix was found. A long one is given once for the report, and not with each finding.
    pub has_fix: bool,
    /// The values that its causes show.
    pub shown_values: Vec<Data>,
}

/// What a side must be told about the cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Wants {
    pub apis: BTreeSet<Text>,
    pub version: bool,
}

impl Wants {
    pub fn add(&mut self, other: &Wants) {
        self.apis.extend(other.apis.iter().cloned());
        self.version |= other.version;
    }
}

impl Problem {
    pub fn new(kind: FindingKind, reference: &Arc<Run>, side: &Arc<Run>, message: impl Into<String>) -> Self {
        Problem {
            finding: Finding::new(kind, &side.name, message),
            reference: reference.clone(),
            side: side.clone(),
            expected: None,
            actual: None,
            differences: Vec::new(),
            wants: None,
            has_fix: false,
            shown_values: Vec::new(),
        }
    }

    /// The `render-failed` of a side that has an error.
    pub fn of_failure(reference: &Arc<Run>, side: &Arc<Run>) -> Option<Self> {
        let error = side.outcome.as_ref().err()?;
        let mut problem = Problem::new(FindingKind::RenderFailed, reference, side, error.message());
        problem.finding.locations = error.locations().to_vec();
        Some(problem)
    }

    /// Broken YAML names only its file at first. This finds the template's line, which takes another render.
    pub fn located(mut self, analysis: &Analysis<'_>) -> Self {
        if let (Some(plan), Err(error)) = (self.side.plan(), &self.side.outcome) {
            self.finding.locations = plan.located(error.clone(), analysis.cache).locations().to_vec();
        }
        self
    }

    pub fn about(mut self, expected: Option<&RenderedObject>, actual: Option<&RenderedObject>) -> Self {
        self.expected = expected.cloned();
        self.actual = actual.cloned();
        let named = self.subject().map(|entry| (entry.resource(), entry.source.to_string()));
        (self.finding.resource, self.finding.template) = named.unzip();
        self
    }

    /// The object that the finding names.
    pub fn subject(&self) -> Option<&RenderedObject> {
        match self.finding.kind {
            FindingKind::Extra | FindingKind::Unserved | FindingKind::Invalid | FindingKind::Rejected => {
                self.actual.as_ref()
            }
            FindingKind::Blocked | FindingKind::Unapplied => self.actual.as_ref().or(self.expected.as_ref()),
            _ => self.expected.as_ref(),
        }
    }

    /// The templates whose output it is about.
    pub fn templates(&self) -> Vec<&str> {
        let failed_in = self.finding.locations.last().map(|location| &*location.file);
        let mut templates: Vec<&str> =
            self.actual.iter().chain(&self.expected).map(|entry| &*entry.source).collect();
        templates.dedup();
        templates.extend(failed_in);
        templates
    }

    /// Whether a render that stands in for the side no longer has this problem.
    pub fn is_gone(&self, trial: &Outcome) -> bool {
        let Ok(trial) = trial else { return false };
        let home = self.reference.objects();
        let counterpart = || trial.counterpart(&self.expected.as_ref()?.key, home?);
        let same_as_actual = || trial.get(&self.actual.as_ref()?.key).filter(|entry| entry.counts);
        match self.finding.kind {
            FindingKind::RenderFailed => true,
            FindingKind::Missing | FindingKind::AtRisk => counterpart().is_some(),
            FindingKind::Extra => same_as_actual().is_none(),
            FindingKind::Unserved => {
                same_as_actual().map(RenderedObject::api_version)
                    != self.actual.as_ref().map(RenderedObject::api_version)
            }
            FindingKind::Changed => counterpart().is_some_and(|entry| self.fields_agree(entry)),
            FindingKind::Unstable => home.is_some_and(|home| self.keeps_as(home, trial)),
            _ => false,
        }
    }

    /// [`is_gone`](Self::is_gone) for each field of a changed object, or else for the whole.
    pub fn parts_gone(&self, trial: &Outcome) -> Vec<bool> {
        if self.finding.kind != FindingKind::Changed || self.differences.is_empty() {
            return vec![self.is_gone(trial)];
        }
        let entry =
            || trial.as_ref().ok()?.counterpart(&self.expected.as_ref()?.key, self.reference.objects()?);
        entry().and_then(|entry| self.agreeing(entry)).unwrap_or_else(|| vec![false; self.differences.len()])
    }

    fn fields_agree(&self, trial: &RenderedObject) -> bool {
        self.agreeing(trial).is_some_and(|fields| !fields.contains(&false))
    }

    /// For each field, whether `trial` has it as expected. `None` where it is the side's own object.
    fn agreeing(&self, trial: &RenderedObject) -> Option<Vec<bool>> {
        if self.actual.as_ref().is_some_and(|actual| Arc::ptr_eq(&actual.data, &trial.data)) {
            return None;
        }
        let left = differences(&self.expected.as_ref()?.data, &trial.data);
        let left: BTreeSet<_> = left.iter().map(|it| it.expected_path.0.as_slice()).collect();
        let agrees = |field: &Difference| {
            let path = field.expected_path.0.as_slice();
            let is_below = (0..=path.len()).any(|length| left.contains(&path[..length]));
            let is_above = left.range(path..).next().is_some_and(|next| next.starts_with(path));
            !is_below && !is_above
        };
        Some(self.differences.iter().map(agrees).collect())
    }

    fn keeps_as(&self, second_deploy: &Inventory, trial: &Inventory) -> bool {
        let Some(RenderedObject { key, .. }) = &self.expected else { return false };
        let value =
            |objects: &Inventory, field: &Difference| stored_value(&objects.get(key)?.data, &field.path);
        self.differences.iter().all(|field| value(second_deploy, field) == value(trial, field))
    }
}
