//! The renders of one check, kept so that later ones can leave templates out.
//!
//! What a template prints is a function of the sources, the seed, the answers that it gets, and what the templates
//! before it changed. Where all four are as in an earlier render, it is taken from there.

mod read;
#[cfg(test)]
mod tests;

use std::sync::{Arc, Mutex};

use chartproof_template::{
    ChartScope, Earlier, Effects, Experiment, Fact, FactRead, Output, Recalled, Site, Trace,
};
use foldhash::HashSet;

pub(super) use self::read::ReadOutputs;
use crate::base::gate::lock;
use crate::render::{Answers, Inputs, Plan, World};

/// Each new plan is tried against all that are kept.
const MOST_KEPT: usize = 64;
/// A render counts only what it printed itself.
const MOST_BYTES: usize = 32 << 20;

/// Other facts for some of the places that read them.
#[derive(Clone)]
pub(crate) struct Shown {
    pub world: World,
    pub at: Vec<Site>,
}

impl Shown {
    pub fn experiment(&self) -> Experiment<'_> {
        Experiment { facts: self.world.facts(), at: &self.at }
    }
}

pub(super) struct Render {
    pub plan: Plan,
    pub shown: Option<Shown>,
    pub output: Output,
    pub trace: Arc<Trace>,
}

/// In groups with the same sources, so that a plan's merged values are compared once for each group.
#[derive(Default)]
pub(super) struct Renders(Mutex<Vec<Vec<Arc<Render>>>>);

impl Renders {
    /// Those with the chart, the values and the settings of `plan`.
    pub fn with_sources_of(&self, plan: &Plan) -> Vec<Arc<Render>> {
        let groups = lock(&self.0).clone();
        groups.into_iter().find(|group| have_same_sources(&group[0].plan, plan)).unwrap_or_default()
    }

    pub fn keep(&self, render: Render) {
        let mut groups = lock(&self.0);
        let sizes = || groups.iter().flatten().map(|it| it.output.text.len());
        if sizes().count() >= MOST_KEPT || sizes().sum::<usize>() + render.output.text.len() > MOST_BYTES {
            return;
        }
        match groups.iter_mut().find(|group| have_same_sources(&group[0].plan, &render.plan)) {
            Some(group) => group.push(Arc::new(render)),
            None => groups.push(vec![Arc::new(render)]),
        }
    }
}

/// Follows a new render template by template, and knows which earlier ones it is still in step with.
///
/// A template's reads are compared in order and only up to the first other answer, so nothing is looked up that the
/// new render would not look up itself.
pub(super) struct Replay<'a> {
    new: View<'a>,
    /// Those in which the templates so far changed what they did in the new one.
    in_step: Vec<Candidate<'a>>,
    /// A template that runs in any case.
    wanted: Option<&'a str>,
}

struct Candidate<'a> {
    render: &'a Render,
    view: View<'a>,
    has_seed: bool,
    has_minor: bool,
    has_history: bool,
}

impl<'a> Replay<'a> {
    /// All of `earlier` must have the sources of `plan`.
    pub fn new(earlier: &'a [Arc<Render>], plan: &'a Plan, shown: Option<&'a Shown>) -> Self {
        let history = |plan: &Plan| (plan.world.is_upgrade, plan.world.revision);
        let candidate = |render: &'a Arc<Render>| Candidate {
            render,
            view: View::of(&render.plan, render.shown.as_ref()),
            has_seed: render.plan.entropy == plan.entropy,
            has_minor: std::ptr::eq(render.plan.inputs.dialect, plan.inputs.dialect),
            has_history: history(&render.plan) == history(plan),
        };
        Replay { new: View::of(plan, shown), in_step: earlier.iter().map(candidate).collect(), wanted: None }
    }

    /// Runs the template `source`, whatever is known of it.
    pub fn running(self, source: &'a str) -> Self {
        Replay { wanted: Some(source), ..self }
    }

    /// Runs every template that generates something or may see what another generated, whatever the seed.
    pub fn generating_anew(mut self) -> Self {
        self.in_step.iter_mut().for_each(|candidate| candidate.has_seed = false);
        self
    }

    /// An earlier render that the new one would repeat from start to end.
    pub fn whole(&self) -> Option<&'a Render> {
        let repeats =
            |it: &&Candidate<'_>| it.repeats(it.render.output.effects, &it.render.trace.facts, &self.new);
        self.in_step.iter().find(repeats).map(|candidate| candidate.render)
    }
}

impl Earlier for Replay<'_> {
    fn recall(&mut self, position: usize) -> Option<Recalled<'_>> {
        let fits = |it: &&Candidate<'_>| {
            let (source, _) = &it.render.output.files[position];
            self.wanted != Some(source)
                && !it.part(position).effects.changes_shared
                && it.repeats_at(position, &self.new)
        };
        self.in_step.iter().find(fits).map(|candidate| candidate.part(position))
    }

    fn passed(&mut self, position: usize, effects: Effects) {
        self.in_step.retain(|it| {
            !(effects | it.part(position).effects).changes_shared || it.repeats_at(position, &self.new)
        });
    }
}

impl<'a> Candidate<'a> {
    fn part(&self, position: usize) -> Recalled<'a> {
        let Render { output, trace, .. } = self.render;
        let part = &trace.parts[position];
        let (_, text) = &output.files[position];
        Recalled { text, facts: &trace.facts[part.facts.clone()], effects: part.effects }
    }

    fn repeats_at(&self, position: usize, new: &View<'_>) -> bool {
        let Recalled { facts, effects, .. } = self.part(position);
        self.repeats(effects, facts, new)
    }

    /// Whether what had these effects and reads here would run alike under `new`.
    fn repeats(&self, effects: Effects, reads: &[FactRead], new: &View<'_>) -> bool {
        let is_answered_alike = |read: &FactRead| {
            let is_shown = || self.view.sites.contains(&read.site) || new.sites.contains(&read.site);
            // One place may be shown the whole list, and hand it on to others.
            (read.fact != Fact::ApiList || !is_shown())
                && self.view.at(&read.site).agrees_with(new.at(&read.site), &read.fact)
        };
        (self.has_seed || !effects.uses_entropy)
            && (self.has_minor || !effects.uses_minor)
            && (self.has_history || !effects.uses_history)
            && reads.iter().all(is_answered_alike)
    }
}

/// What each place of one render is told.
struct View<'a> {
    usual: Answers<'a>,
    other: Option<Answers<'a>>,
    sites: HashSet<&'a Site>,
}

impl<'a> View<'a> {
    fn of(plan: &'a Plan, shown: Option<&'a Shown>) -> Self {
        let sites = shown.iter().flat_map(|shown| &shown.at).collect();
        View { usual: plan.world.answers(), other: shown.map(|shown| shown.world.answers()), sites }
    }

    fn at(&self, site: &Site) -> &Answers<'a> {
        match &self.other {
            Some(other) if self.sites.contains(site) => other,
            _ => &self.usual,
        }
    }
}

fn have_same_sources(a: &Plan, b: &Plan) -> bool {
    fn settings(Inputs { release, dialect, .. }: &Inputs) -> impl PartialEq {
        let names = (&release.name, release.namespace_or_default());
        (names, dialect.flavor.functions, release.switches.enable_dns, &release.time_zone)
    }
    settings(&a.inputs) == settings(&b.inputs)
        && is_same_chart(&a.inputs.prepared.scope, &b.inputs.prepared.scope)
        && a.values == b.values
}

fn is_same_chart(a: &ChartScope, b: &ChartScope) -> bool {
    std::ptr::eq(a, b)
        || Arc::ptr_eq(&a.templates, &b.templates)
            && Arc::ptr_eq(&a.files, &b.files)
            && (&a.name, &a.path, &a.metadata, a.is_library) == (&b.name, &b.path, &b.metadata, b.is_library)
            && a.subcharts.len() == b.subcharts.len()
            && a.subcharts.iter().zip(&b.subcharts).all(|(a, b)| is_same_chart(a, b))
}
