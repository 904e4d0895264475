//! One side of a check.

use std::sync::{Arc, OnceLock};

use chartproof_template::{Entropy, Trace};

use super::generated::Generated;
use super::{Analysis, Inventory};
use crate::Result;
use crate::render::Plan;

/// Every side starts from this seed, so that all generate the same values.
pub(crate) const FIRST_SEED: Entropy = Entropy::Seeded(1);
pub(crate) const SECOND_SEED: Entropy = Entropy::Seeded(2);

pub(crate) type Outcome = Result<Arc<Inventory>>;

/// One render, or one manifest file.
pub(crate) struct Run {
    /// The side's name.
    pub name: String,
    pub plan: Option<Plan>,
    pub outcome: Outcome,
    /// Empty unless the run was traced.
    pub trace: Arc<Trace>,
    generated: OnceLock<Option<Generated>>,
}

impl Run {
    pub fn new(name: &str, plan: Option<Plan>, outcome: Outcome, trace: impl Into<Arc<Trace>>) -> Arc<Run> {
        Arc::new(Run { name: name.into(), plan, outcome, trace: trace.into(), generated: OnceLock::new() })
    }

    pub fn objects(&self) -> Option<&Inventory> {
        self.outcome.as_deref().ok()
    }

    /// What was generated in this render, if anything was. Where it fails under another seed, all counts as fixed.
    pub fn generated(&self, analysis: &Analysis<'_>) -> Option<&Generated> {
        let find = || {
            let plan = self.plan.as_ref().filter(|_| self.objects().is_some_and(|it| it.used_entropy))?;
            Generated::of(analysis, plan).ok()
        };
        self.generated.get_or_init(find).as_ref()
    }
}
