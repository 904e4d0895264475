//! Renders as experiments.
//!
//! An [`Analysis`] runs plans, and `reader` turns each manifest into an [`Inventory`] of objects. `object_diff`
//! compares two of those and lists [`Problem`]s, `causes` explains them by rendering again with one thing
//! changed, and a [`ReportBuilder`] masks the secrets and makes the report.

pub(crate) mod admission;
pub(crate) mod causes;
pub(crate) mod deployed;
pub(crate) mod fields;
pub(crate) mod generated;
mod inventory;
mod lines;
pub(crate) mod object_diff;
mod options;
mod problem;
mod reader;
pub(crate) mod redeploy;
mod report_builder;
mod run;
pub(crate) mod secrets;
pub(crate) mod sources;
pub(crate) mod upgrade;
pub(crate) mod validity;
pub(crate) mod variance;

use std::sync::Arc;

use chartproof_template::{Cache, Call, Experiment, Trace};

pub(crate) use self::inventory::{Inventory, RenderedObject};
pub use self::options::Comparison;
pub(crate) use self::problem::{Problem, Wants};
use self::reader::ObjectReader;
pub(crate) use self::report_builder::{ReportBuilder, Verdict, note};
pub(crate) use self::run::{FIRST_SEED, Outcome, Run, SECOND_SEED};
use crate::cluster::Session;
use crate::render::{Mapped, Plan};
use crate::report::{FieldPath, Resource};
use crate::{Cluster, Limits, Manifest, Renderer, Result};

/// Runs the renders of one check.
pub(crate) struct Analysis<'a> {
    pub comparison: &'a Comparison,
    pub limits: &'a Limits,
    pub objects: ObjectReader<'a>,
    /// The cluster that all sides are for, if they share one.
    pub session: Option<Arc<Session>>,
    cache: &'a Cache,
}

impl<'a> Analysis<'a> {
    pub fn new(renderer: &'a Renderer, comparison: &'a Comparison, limits: &'a Limits) -> Self {
        Analysis {
            comparison,
            limits,
            objects: ObjectReader::new(limits),
            session: None,
            cache: &renderer.cache,
        }
    }

    pub fn use_cluster(&mut self, cluster: &Cluster) -> Result<()> {
        self.use_session(cluster.session(self.limits))
    }

    pub fn use_session(&mut self, session: Arc<Session>) -> Result<()> {
        self.objects.served = Some(session.discovery()?);
        self.session = Some(session);
        Ok(())
    }

    pub fn render(&self, plan: &Plan) -> Outcome {
        self.objects.inventory(&plan.run(self.cache)?)
    }

    pub fn logged(&self, plan: &Plan, from_the_start: bool) -> Result<(Manifest, Vec<Call>)> {
        plan.logged(self.cache, from_the_start)
    }

    pub fn mapped(&self, plan: &Plan) -> Result<Mapped> {
        plan.mapped(self.cache)
    }

    pub fn experiment(&self, plan: &Plan, experiment: &Experiment<'_>) -> Outcome {
        self.objects.inventory(&plan.trace(self.cache, Some(experiment)).0?)
    }

    pub fn run(&self, name: &str, plan: Plan) -> Arc<Run> {
        let outcome = self.render(&plan);
        Run::new(name, Some(plan), outcome, Trace::default())
    }

    pub fn run_traced(&self, name: &str, plan: Plan) -> Arc<Run> {
        let (manifest, trace) = plan.trace(self.cache, None);
        Run::new(name, Some(plan), manifest.and_then(|manifest| self.objects.inventory(&manifest)), trace)
    }

    /// Whether a rule accepts the differences of this object, or of this field.
    pub fn ignores(&self, resource: &Resource, path: Option<&FieldPath>) -> bool {
        self.comparison.ignores.iter().any(|rule| rule.covers(resource, path))
    }
}
