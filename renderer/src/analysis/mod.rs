//! Renders as experiments.
//!
//! An [`Analysis`] runs plans, and `reader` turns each manifest into an [`Inventory`] of objects. `object_diff`
//! compares two of those and lists [`Problem`]s, `causes` explains them by rendering again with one thing
//! changed, and a [`ReportBuilder`] masks the secrets and makes the report.

pub(crate) mod admission;
pub(crate) mod causes;
pub(crate) mod deployed;
mod embedded;
pub(crate) mod environment;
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
mod reuse;
pub(crate) mod rules;
mod run;
pub(crate) mod secrets;
pub(crate) mod sources;
mod unit;
pub(crate) mod unread;
pub(crate) mod upgrade;
pub(crate) mod validity;
pub(crate) mod variance;
mod verdicts;

use std::sync::Arc;

use chartproof_template::{Cache, Call, Coverage, Output, Trace, Tracing, ValueReads};

pub(crate) use self::inventory::{Inventory, RenderedObject};
pub use self::options::Comparison;
pub(crate) use self::problem::{Problem, Wants};
use self::reader::ObjectReader;
pub(crate) use self::report_builder::{Finished, ReportBuilder, note};
use self::reuse::{ReadOutputs, Render, Renders, Replay, Shown};
pub(crate) use self::run::{FIRST_SEED, Outcome, Run, SECOND_SEED};
pub(crate) use self::unit::{Applier, Unit};
use self::verdicts::Verdicts;
use crate::cluster::Session;
use crate::manifest::Readings;
use crate::render::{Inputs, Mapped, Plan};
use crate::report::{FieldPath, Resource};
use crate::values::Reach;
use crate::{Cluster, Limits, Manifest, Renderer, Result};

/// Runs the renders of one check.
pub(crate) struct Analysis<'a> {
    pub comparison: &'a Comparison,
    pub limits: &'a Limits,
    pub objects: ObjectReader<'a>,
    /// The cluster that all sides are for, if they share one.
    pub session: Option<Arc<Session>>,
    cache: &'a Cache,
    readings: Readings,
    renders: Option<Renders>,
    read_outputs: Option<ReadOutputs>,
    verdicts: Option<Verdicts>,
}

impl<'a> Analysis<'a> {
    pub fn new(renderer: &'a Renderer, comparison: &'a Comparison, limits: &'a Limits) -> Self {
        Analysis {
            comparison,
            limits,
            objects: ObjectReader::new(limits),
            session: None,
            cache: &renderer.cache,
            readings: if comparison.repeats_work { Readings::default() } else { Readings::kept() },
            renders: None,
            read_outputs: None,
            verdicts: None,
        }
    }

    /// Traces every render, so that a later one can leave templates out. It pays where sides share their sources.
    pub fn reusing(self) -> Self {
        let reuses = !self.comparison.repeats_work;
        Analysis {
            renders: reuses.then(Renders::default),
            read_outputs: reuses.then(ReadOutputs::default),
            verdicts: reuses.then(Verdicts::default),
            ..self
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
        match self.renders {
            Some(_) => self.traced(plan, None).0,
            None => self.read(plan, &plan.output(self.cache)?),
        }
    }

    pub fn logged(&self, plan: &Plan, from_the_start: bool) -> Result<(Manifest, Vec<Call>)> {
        let earlier = if from_the_start { Vec::new() } else { self.earlier(plan) };
        let mut replay = Replay::new(&earlier, plan, None).generating_anew();
        let (output, log) = plan.logged(self.cache, from_the_start, Some(&mut replay))?;
        Ok((Manifest::of(plan, output, &self.readings)?, log))
    }

    /// The map of all templates.
    pub fn mapped(&self, plan: &Plan) -> Result<Mapped> {
        plan.mapped(self.cache, None)
    }

    /// The map of the template `source`, and of those that cannot be taken from an earlier render.
    pub fn mapped_for(&self, plan: &Plan, source: &str) -> Result<Mapped> {
        let earlier = self.earlier(plan);
        plan.mapped(self.cache, Some(&mut Replay::new(&earlier, plan, None).running(source)))
    }

    fn experiment(&self, plan: &Plan, shown: Shown) -> Outcome {
        self.traced(plan, Some(shown)).0
    }

    fn read(&self, plan: &Plan, output: &Output) -> Outcome {
        let read = || self.objects.inventory(&Manifest::of(plan, output.clone(), &self.readings)?);
        match &self.read_outputs {
            Some(known) => known.get(plan, output, read),
            None => read(),
        }
    }

    fn earlier(&self, plan: &Plan) -> Vec<Arc<Render>> {
        match &self.renders {
            Some(renders) if plan.check_kube_version().is_ok() => renders.with_sources_of(plan),
            _ => Vec::new(),
        }
    }

    fn traced(&self, plan: &Plan, shown: Option<Shown>) -> (Outcome, Arc<Trace>) {
        let earlier = self.earlier(plan);
        let mut replay = Replay::new(&earlier, plan, shown.as_ref());
        if let Some(same) = replay.whole() {
            return (self.read(plan, &same.output), same.trace.clone());
        }
        let experiment = shown.as_ref().map(Shown::experiment);
        let tracing = Tracing::Facts { experiment: experiment.as_ref(), earlier: Some(&mut replay) };
        let rendered = plan.trace(self.cache, tracing);
        self.keep(plan, shown, rendered)
    }

    fn keep(
        &self,
        plan: &Plan,
        shown: Option<Shown>,
        (output, trace): (Result<Output>, Trace),
    ) -> (Outcome, Arc<Trace>) {
        let trace = Arc::new(trace);
        if let (Some(renders), Ok(output)) = (&self.renders, &output) {
            renders.keep(Render { plan: plan.clone(), shown, output: output.clone(), trace: trace.clone() });
        }
        (output.and_then(|output| self.read(plan, &output)), trace)
    }

    pub fn run(&self, name: &str, plan: Plan) -> Arc<Run> {
        let outcome = self.render(&plan);
        Run::rendered(name, plan, outcome, Trace::default())
    }

    /// A run that knows which facts it read.
    pub fn run_traced(&self, name: &str, plan: Plan) -> Arc<Run> {
        let (outcome, trace) = self.traced(&plan, None);
        Run::rendered(name, plan, outcome, trace)
    }

    /// A run that also knows which values it read. It takes nothing from earlier ones.
    pub fn run_reading_values(&self, name: &str, plan: Plan) -> Arc<Run> {
        let (outcome, trace) = self.keep(&plan, None, plan.trace(self.cache, Tracing::FactsAndValues));
        Run::rendered(name, plan, outcome, trace)
    }

    /// A run that knows which values it read, if any are set. Where none are, it is a plain one.
    pub fn run_watching_values(&self, name: &str, plan: Plan) -> Arc<Run> {
        if unread::is_anything_set(&plan) {
            self.run_reading_values(name, plan)
        } else {
            self.run(name, plan)
        }
    }

    /// The values that `run` read, if it is a render that did not fail. One that did not record them is made again.
    pub fn value_reads(&self, run: &Run) -> Option<ValueReads> {
        let (Some(plan), Ok(_)) = (run.plan(), &run.outcome) else { return None };
        run.trace.values.clone().or_else(|| plan.trace(self.cache, Tracing::FactsAndValues).1.values)
    }

    /// What the chart's templates can read, whatever the switches.
    pub fn reach(&self, Inputs { release, given, dialect, .. }: &Inputs) -> Option<Reach> {
        Reach::of(&release.chart, given, dialect, &release.limits, self.cache)
    }

    pub fn covered(&self, plan: &Plan) -> Coverage {
        plan.covered(self.cache)
    }

    /// Whether a rule accepts the differences of this object, or of this field.
    pub fn ignores(&self, resource: &Resource, path: Option<&FieldPath>) -> bool {
        self.comparison.ignores.iter().any(|rule| rule.covers(resource, path))
    }
}
