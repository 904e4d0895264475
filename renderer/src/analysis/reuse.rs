//! The renders and the server's verdicts of one check, kept so that others can be left out.
//!
//! A render is a function of its sources, its seed, and the answers that its templates get. So where a plan has the
//! sources and seed of an earlier one, and answers all that the earlier one asked alike, it prints the same.

use std::sync::{Arc, Mutex};

use bytes::Bytes;
use chartproof_admission::{Apply, Verdict};
use chartproof_gocompat::Data;
use chartproof_template::{ChartScope, Experiment, Fact, Output, Site, Trace};
use foldhash::{HashMap, HashSet};

use super::RenderedObject;
use crate::Chart;
use crate::base::gate::lock;
use crate::render::{Answers, Inputs, Plan, World};

/// Each new plan is tried against all that are kept.
const MOST_KEPT: usize = 64;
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

#[derive(Default)]
pub(super) struct Renders(Mutex<Vec<Arc<Render>>>);

impl Renders {
    pub fn find(&self, plan: &Plan, shown: Option<&Shown>) -> Option<Arc<Render>> {
        let (kept, new) = (lock(&self.0).clone(), View::of(plan, shown));
        kept.into_iter().find(|render| render.has_sources_of(plan) && render.is_answered_alike(&new))
    }

    pub fn keep(&self, render: Render) {
        let mut kept = lock(&self.0);
        let bytes = kept.iter().map(|it| it.output.text.len()).sum::<usize>() + render.output.text.len();
        if kept.len() < MOST_KEPT && bytes <= MOST_BYTES {
            kept.push(Arc::new(render));
        }
    }
}

impl Render {
    fn has_sources_of(&self, plan: &Plan) -> bool {
        fn settings(Inputs { release, dialect, .. }: &Inputs) -> impl PartialEq {
            let names = (&release.name, release.namespace_or_default());
            (names, dialect.flavor.major, release.switches.enable_dns, &release.time_zone)
        }
        let (own, other) = (&*self.plan.inputs, &*plan.inputs);
        // A template can copy `.Release` into a map where the tracer no longer knows it.
        let history = |world: &World| (world.is_upgrade, world.revision);
        (self.plan.entropy == plan.entropy || !self.output.used_entropy)
            && history(&self.plan.world) == history(&plan.world)
            && settings(own) == settings(other)
            && (std::ptr::eq(own.dialect, other.dialect) || !self.output.used_minor)
            && is_same_chart(&own.prepared.scope, &other.prepared.scope)
            && self.plan.values == plan.values
    }

    /// It stops at the first other answer, so it looks up nothing that the new render would not.
    fn is_answered_alike(&self, new: &View<'_>) -> bool {
        let old = View::of(&self.plan, self.shown.as_ref());
        self.trace.facts.iter().all(|read| {
            let is_shown = || old.sites.contains(&read.site) || new.sites.contains(&read.site);
            // One place may be shown the whole list, and hand it on to others.
            (read.fact != Fact::ApiList || !is_shown())
                && old.at(&read.site).agrees_with(new.at(&read.site), &read.fact)
        })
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
        self.other.as_ref().filter(|_| self.sites.contains(site)).unwrap_or(&self.usual)
    }
}

fn is_same_chart(a: &ChartScope, b: &ChartScope) -> bool {
    std::ptr::eq(a, b)
        || Arc::ptr_eq(&a.templates, &b.templates)
            && Arc::ptr_eq(&a.files, &b.files)
            && (&a.name, &a.path, &a.metadata, a.is_library) == (&b.name, &b.path, &b.metadata, b.is_library)
            && a.subcharts.len() == b.subcharts.len()
            && a.subcharts.iter().zip(&b.subcharts).all(|(a, b)| is_same_chart(a, b))
}

/// The address of an object, how it is sent, and the server's minor version.
type Question = (usize, Apply, u32);

/// Each object is kept alive here, so that its address is not used again.
#[derive(Default)]
pub(super) struct Verdicts {
    objects: Mutex<HashMap<Question, (Arc<Data>, Verdict)>>,
    /// The releases that fit into Helm's Secret: each chart's digest, and what it printed.
    fitting: Mutex<Vec<(String, Vec<Bytes>)>>,
}

impl Verdicts {
    /// What `ask` says of a release's size, unless one of the same chart and documents was found to fit.
    pub fn oversize<T>(
        &self,
        chart: &Chart,
        printed: &[Bytes],
        ask: impl FnOnce() -> Option<T>,
    ) -> Option<T> {
        let is_same = |(digest, known): &(String, Vec<Bytes>)| {
            digest == chart.digest()
                && known.iter().map(|it| it.trim_ascii_end()).eq(printed.iter().map(|it| it.trim_ascii_end()))
        };
        if lock(&self.fitting).iter().any(is_same) {
            return None;
        }
        let answer = ask();
        lock(&self.fitting).extend(answer.is_none().then(|| (chart.digest().to_owned(), printed.to_vec())));
        answer
    }

    pub fn get(
        &self,
        object: &RenderedObject,
        apply: Apply,
        minor: u32,
        ask: impl FnOnce() -> Verdict,
    ) -> Verdict {
        let question = (Arc::as_ptr(&object.data).addr(), apply, minor);
        if let Some((_, verdict)) = lock(&self.objects).get(&question) {
            return verdict.clone();
        }
        let verdict = ask();
        lock(&self.objects).insert(question, (object.data.clone(), verdict.clone()));
        verdict
    }
}
