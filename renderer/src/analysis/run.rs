//! One side of a check.

use std::sync::{Arc, OnceLock};

use chartproof_template::{Entropy, Trace};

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
    pub trace: Trace,
    twin: OnceLock<Option<Arc<Inventory>>>,
}

impl Run {
    pub fn new(name: &str, plan: Option<Plan>, outcome: Outcome, trace: Trace) -> Arc<Run> {
        Arc::new(Run { name: name.into(), plan, outcome, trace, twin: OnceLock::new() })
    }

    pub fn objects(&self) -> Option<&Inventory> {
        self.outcome.as_deref().ok()
    }

    /// The same render with another seed, if anything in it was generated.
    pub fn twin(&self, analysis: &Analysis<'_>) -> Option<&Arc<Inventory>> {
        let render = || {
            let plan = self.plan.as_ref().filter(|_| self.objects().is_some_and(|it| it.used_entropy))?;
            analysis.render(&Plan { entropy: SECOND_SEED, ..plan.clone() }).ok()
        };
        self.twin.get_or_init(render).as_ref()
    }
}
