//! Tests of what no recorded case can show: errors, limits, traces and the cache.

mod coverage;
mod durations;
mod errors;
mod limits;
mod memory;
mod properties;
mod sharing;
mod source_maps;
mod traces;

use chartproof_gocompat::{Data, Map, Text};

use crate::{
    Budget, Cache, ChartScope, Entropy, Error, Experiment, Facts, File, Flavor, Job, KubeVersion, Lookup,
    Output, Site, Trace,
};

/// What a cluster tells templates.
struct World {
    api_versions: Vec<Text>,
    kube_version: KubeVersion,
    lookup: Option<Box<dyn Lookup>>,
    is_upgrade: bool,
}

impl World {
    fn new(minor: &str, api_versions: &[&str]) -> Self {
        let version = format!("v1.{minor}.0");
        World {
            api_versions: api_versions.iter().map(|&api| api.into()).collect(),
            kube_version: KubeVersion { version, major: "1".into(), minor: minor.into(), printed: None },
            lookup: None,
            is_upgrade: false,
        }
    }

    fn facts(&self) -> Facts<'_> {
        Facts {
            api_versions: &self.api_versions,
            kube_version: &self.kube_version,
            lookup: self.lookup.as_deref(),
            is_upgrade: self.is_upgrade,
            revision: 1 + u32::from(self.is_upgrade),
        }
    }
}

/// A job, with all that it borrows.
struct Setup<'a> {
    chart: ChartScope,
    values: Map,
    world: World,
    flavor: &'static Flavor,
    entropy: Entropy,
    budget: Budget<'a>,
}

fn chart(name: &str, templates: &[(&str, &str)]) -> ChartScope {
    let file = |&(name, text): &(&str, &str)| File {
        name: format!("templates/{name}").into(),
        bytes: text.to_owned().into(),
    };
    ChartScope {
        name: name.into(),
        metadata: map([("name", name.into())]),
        path: if name == "c" { name.into() } else { format!("c/charts/{name}").into() },
        is_library: false,
        templates: templates.iter().map(file).collect(),
        files: [].into(),
        subcharts: Vec::new(),
    }
}

fn map<const N: usize>(entries: [(&str, Data); N]) -> Map {
    entries.into_iter().collect()
}

impl Setup<'_> {
    /// The chart `c`, whose one template is `a`.
    fn new(template: &str) -> Self {
        Self::of_files(&[("a", template)])
    }

    fn of_files(templates: &[(&str, &str)]) -> Self {
        Setup {
            chart: chart("c", templates),
            values: Map::new(),
            world: World::new("30", &["v1", "apps/v1"]),
            flavor: &Flavor::HELM_4,
            entropy: Entropy::Real,
            budget: Budget::default(),
        }
    }

    fn job(&self) -> Job<'_> {
        Job {
            chart: &self.chart,
            values: &self.values,
            release_name: "rel",
            namespace: "default",
            facts: self.world.facts(),
            flavor: self.flavor,
            entropy: self.entropy,
            enable_dns: false,
            time_zone: None,
            budget: self.budget,
        }
    }

    fn render_with(&self, cache: &Cache) -> Result<Output, Error> {
        crate::render(&self.job(), cache)
    }

    fn text(&self) -> String {
        text_of(self.render_with(&Cache::new(1 << 20)))
    }

    fn error(&self) -> Error {
        self.render_with(&Cache::new(1 << 20)).map(|output| output.text.len()).unwrap_err()
    }

    fn trace(&self) -> Trace {
        let (output, trace) =
            crate::render_traced(&self.job(), crate::Tracing::FactsAndValues, &Cache::new(1 << 20));
        assert_eq!(text_of(output), self.text(), "tracing changed the output");
        trace
    }

    /// The output where the places `at` see `other`.
    fn experiment(&self, other: &World, at: &[Site]) -> String {
        let experiment = Experiment { facts: other.facts(), at };
        let tracing = crate::Tracing::Facts { experiment: Some(&experiment), earlier: None };
        text_of(crate::render_traced(&self.job(), tracing, &Cache::new(1 << 20)).0)
    }
}

fn text_of(output: Result<Output, Error>) -> String {
    String::from_utf8(output.unwrap().text.into()).unwrap()
}

/// Such as `a:3 .Values.x`: the file's base name, the line and the text that the site spans.
fn describe(site: &Site) -> String {
    let text = &site.source_line[site.column as usize..][..site.length as usize];
    let within = if site.in_tpl { " (tpl)" } else { "" };
    format!("{}:{}{within} {text}", site.file.rsplit('/').next().unwrap(), site.line)
}
