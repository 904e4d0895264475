//! The CRDs that the releases and plain manifests of one environment install, served for each other.

use std::collections::BTreeSet;
use std::sync::{Mutex, OnceLock};

use chartproof_gocompat::Data;
use foldhash::HashMap;
use memchr::memmem;
use rayon::prelude::*;

use super::clusters::Opened;
use super::entry::Spec;
use super::from::tool_types;
use super::inputs::{Known, Part, Reach};
use super::{Entry, Runner, programs};
use crate::base::digest::Digest;
use crate::base::gate::lock;
use crate::base::input;
use crate::base::names::within_own_chart;
use crate::render::settings::CrdPolicy;
use crate::{Chart, ChartRef, Mode, Result};

pub(super) const KIND: &str = "CustomResourceDefinition";
const MOST_PARSED: usize = 4096;

/// What a release is made from, if that can be read.
type MadeFrom = Option<Vec<Part>>;

/// Nothing is fetched or rendered before a release of the environment is.
#[derive(Debug)]
pub(super) struct Crds {
    plain: Vec<Data>,
    releases: Vec<Entry>,
    found: OnceLock<Found>,
    clusters: Mutex<HashMap<String, crate::Cluster>>,
}

#[derive(Debug)]
struct Found {
    /// Those of each release.
    installed: Vec<Vec<Data>>,
    digest: String,
}

/// The CRDs in each text that has been parsed, by its digest. Environments mostly install the same ones.
#[derive(Debug, Default)]
pub(super) struct Parsed(Mutex<HashMap<String, Vec<Data>>>);

impl Crds {
    pub fn new(plain: Vec<Data>, releases: impl Iterator<Item = Spec>) -> Self {
        let releases = releases.filter_map(|spec| spec.entries().into_iter().next()).collect();
        Crds { plain, releases, found: OnceLock::new(), clusters: Mutex::default() }
    }

    /// The cluster with all but the CRDs of the release at `own`: Helm cannot use what it is yet to install.
    pub fn serve(&self, opened: Opened, own: usize, runner: &Runner) -> Opened {
        let Found { installed, digest } = self.found.get_or_init(|| self.find(runner));
        let others = installed.iter().enumerate().filter(|(at, _)| *at != own).flat_map(|(_, crds)| crds);
        let mut crds = self.plain.iter().chain(others).cloned().peekable();
        if crds.peek().is_none() {
            return opened;
        }
        let left_out = installed.get(own).filter(|crds| !crds.is_empty()).map(|_| own);
        let digest = format!("{} {digest} {left_out:?}", opened.digest.unwrap_or_default());
        let serve = || opened.cluster.with_parsed_crds(crds);
        let cluster = lock(&self.clusters).entry(digest.clone()).or_insert_with(serve).clone();
        Opened { cluster, digest: Some(Digest::default().bytes(digest).hex()) }
    }

    /// The cluster with definitions from our table for the kinds of Flux and Argo CD that it has none for.
    pub fn fill_in(&self, opened: Opened, flux_minor: Option<u32>, runner: &Runner) -> Result<Opened> {
        let digest = format!("{} with Flux {flux_minor:?}", opened.digest.unwrap_or_default());
        let known = lock(&self.clusters).get(&digest).cloned();
        let cluster = match known {
            Some(cluster) => cluster,
            None => {
                let served = opened.cluster.discovery(&runner.limits)?;
                let is_mock = opened.cluster.is_mock();
                let lacking = tool_types::definitions(flux_minor, &served, is_mock);
                let cluster = opened.cluster.with_parsed_crds(lacking);
                lock(&self.clusters).entry(digest.clone()).or_insert(cluster).clone()
            }
        };
        Ok(Opened { cluster, digest: Some(Digest::default().bytes(digest).hex()) })
    }

    /// Whether they are others than those of the `base`. A release that both make from the same inputs is not fetched.
    pub fn differ_from(&self, base: &Crds, runner: &Runner, known: &Known) -> bool {
        let made_from = |side: &Crds| -> Vec<_> {
            let inputs = side.releases.par_iter().map(|entry| runner.inputs(entry, Reach::Files(known)));
            inputs.map(|inputs| inputs.ok().map(|it| it.made_from)).collect()
        };
        let now = made_from(self);
        let then = made_from(base);
        self.digests(&now, &then, runner) != base.digests(&then, &now, runner)
    }

    /// Those of the plain CRDs, and of what the releases install whose `inputs` are not among the `others`.
    fn digests(&self, inputs: &[MadeFrom], others: &[MadeFrom], runner: &Runner) -> BTreeSet<String> {
        let others: foldhash::HashSet<_> = others.iter().collect();
        let changed = self.releases.iter().zip(inputs).filter(|(_, inputs)| !others.contains(inputs));
        let changed: Vec<Entry> = changed.map(|(entry, _)| entry.clone()).collect();
        let installed = installed_by_each(&changed, runner).into_iter().flatten();
        self.plain.iter().cloned().chain(installed).map(|crd| served_digest(&crd)).collect()
    }

    fn find(&self, runner: &Runner) -> Found {
        let installed = installed_by_each(&self.releases, runner);
        let all = self.plain.iter().chain(installed.iter().flatten());
        let digest = all.fold(Digest::default(), |digest, crd| digest.bytes(served_digest(crd))).hex();
        Found { installed, digest }
    }
}

/// A webhook's certificate in a CRD is new in every render, and is no part of what is served.
fn served_digest(crd: &Data) -> String {
    let served = ["group", "names", "scope", "versions"].map(|key| crd.at(&["spec", key]));
    served.into_iter().flatten().fold(Digest::default(), Digest::data).hex()
}

/// A release that cannot be had gives none. Its own check says so, and the kinds stay unknown to the others.
fn installed_by_each(releases: &[Entry], runner: &Runner) -> Vec<Vec<Data>> {
    let charts: foldhash::HashSet<&ChartRef> =
        releases.iter().filter_map(|entry| entry.spec.chart().ok()).collect();
    let charts = Vec::from_iter(charts);
    let defines = |chart: &&ChartRef| {
        let chart = runner.fetcher.chart(chart, runner.helm.unwrap_or_default(), &runner.limits);
        chart.is_ok_and(|chart| may_define(&chart))
    };
    let defining: HashMap<_, _> = charts.iter().copied().zip(programs::each(&charts, defines)).collect();
    programs::each(releases, |entry| match entry.spec.chart().ok().and_then(|chart| defining.get(&chart)) {
        Some(true) => installed_by(entry, runner).unwrap_or_default(),
        _ => Vec::new(),
    })
}

fn may_define(chart: &Chart) -> bool {
    let kind = memmem::Finder::new(KIND);
    chart
        .files()
        .iter()
        .any(|file| !within_own_chart(&file.name).ends_with(".md") && kind.find(&file.bytes).is_some())
}

/// The CRDs of a release.
fn installed_by(entry: &Entry, runner: &Runner) -> Result<Vec<Data>> {
    let spec = &entry.spec;
    let mut crds = Vec::new();
    let mut release = runner.release(entry)?;
    let skips = spec.switches.skip_crds || spec.origin.tool.flux.install_crds == CrdPolicy::Skip;
    if let Some(cluster) = release.cluster.take() {
        let served = cluster.capabilities(&runner.limits)?;
        release = release.kube_version(served.kube_version()).api_versions(served.api_versions());
    }
    release.post_renderer = None;
    let release = release.mode(Mode::Template).include_crds(!skips).skip_schema_validation(true);
    for document in runner.renderer.render(&release)?.documents() {
        if memmem::find(document.bytes(), KIND.as_bytes()).is_none() {
            continue;
        }
        let key = Digest::default().bytes(document.bytes()).hex();
        let known = lock(&runner.parsed_crds.0).get(&key).cloned();
        let mut found = known
            .map_or_else(|| input::documents(document.source(), document.bytes(), &runner.limits), Ok)?;
        found.retain(|object| object.get("kind").and_then(Data::as_str) == Some(KIND));
        crds.extend(found.iter().cloned());
        let mut parsed = lock(&runner.parsed_crds.0);
        if parsed.len() >= MOST_PARSED {
            parsed.clear();
        }
        parsed.insert(key, found);
    }
    Ok(crds)
}
