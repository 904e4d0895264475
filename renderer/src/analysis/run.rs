//! One side of a check.

use std::sync::{Arc, OnceLock};

use chartproof_template::{Entropy, Trace};

use super::generated::Generated;
use super::{Analysis, Applier, Inventory, Unit};
use crate::render::Plan;
use crate::{Error, Result};

/// Every side starts from this seed, so that all generate the same values.
pub(crate) const FIRST_SEED: Entropy = Entropy::Seeded(1);
pub(crate) const SECOND_SEED: Entropy = Entropy::Seeded(2);

pub(crate) type Outcome = Result<Arc<Inventory>>;

/// A unit with its objects: one render of a release, or manifests as they were read.
pub(crate) struct Run {
    /// The side's name.
    pub name: String,
    pub unit: Unit,
    pub outcome: Outcome,
    /// Empty unless the run was traced.
    pub trace: Arc<Trace>,
    generated: OnceLock<Option<Generated>>,
}

impl Run {
    pub fn new(name: &str, unit: Unit, outcome: Outcome, trace: impl Into<Arc<Trace>>) -> Arc<Run> {
        Arc::new(Run { name: name.into(), unit, outcome, trace: trace.into(), generated: OnceLock::new() })
    }

    pub fn rendered(name: &str, plan: Plan, outcome: Outcome, trace: impl Into<Arc<Trace>>) -> Arc<Run> {
        Run::new(name, Unit::Release(Box::new(plan)), outcome, trace)
    }

    pub fn manifests(name: &str, applier: Applier, objects: Arc<Inventory>) -> Arc<Run> {
        Run::new(name, Unit::Manifests(applier), Ok(objects), Trace::default())
    }

    /// A release that fails before it is rendered.
    pub fn unplanned(name: &str, error: Error) -> Arc<Run> {
        Run::new(name, Unit::Unplanned, Err(error), Trace::default())
    }

    /// How it was rendered, for whoever wants to render it again in another way.
    pub fn plan(&self) -> Option<&Plan> {
        self.unit.plan()
    }

    pub fn objects(&self) -> Option<&Inventory> {
        self.outcome.as_deref().ok()
    }

    /// What was generated in this render, if anything was. Where it fails under another seed, all counts as fixed.
    pub fn generated(&self, analysis: &Analysis<'_>) -> Option<&Generated> {
        let find = || {
            if !self.objects()?.used_entropy {
                return None;
            }
            Generated::of(analysis, self.plan()?).ok()
        };
        self.generated.get_or_init(find).as_ref()
    }
}
