//! The chart under test, with all that is worked out once for its tests.

use std::collections::BTreeMap;
use std::sync::Mutex;

use chartproof_gocompat::{Data, Map, Text, utf8, yaml};
use chartproof_template::{self as template, Entropy, Facts, Job, KubeVersion, Output};

use super::setup::Setup;
use super::{HELM, Options, entropy, templates};
use crate::values::{self, Prepared};
use crate::{Chart, Error, Location, Renderer, Result};

/// What Helm's library tells templates unless its build says otherwise, and helm-unittest's does not.
pub(super) const KUBE_VERSION: (&str, &str) = ("1", "20");

/// A chart, with what all its tests share.
pub(super) struct Subject<'a> {
    pub renderer: &'a Renderer,
    pub options: &'a Options,
    pub chart: Chart,
    /// The chart as Helm would install it.
    installable: Chart,
    pub entropy: Entropy,
    pub counts: Mutex<template::Coverage>,
}

impl<'a> Subject<'a> {
    pub fn new(chart: Chart, renderer: &'a Renderer, options: &'a Options) -> Result<Self> {
        let installable = installable(&chart, options)?;
        let entropy = entropy::choose(&chart);
        Ok(Subject { renderer, options, chart, installable, entropy, counts: Mutex::default() })
    }

    pub fn prepare(&self, values: &Map) -> Result<Prepared> {
        let Options { helm, limits, .. } = self.options;
        let mut prepared =
            values::prepare(&self.installable, values, helm.unwrap_or(HELM).dialect(), false, limits)?;
        prepared.scope.is_library = self.chart.metadata().kind == "library";
        Ok(prepared)
    }

    pub fn job<'j>(
        &'j self,
        prepared: &'j Prepared,
        setup: &'j Setup,
        kube_version: &'j KubeVersion,
    ) -> Job<'j> {
        let or = |own: &'j str, default| if own.is_empty() { default } else { own };
        let Setup { api_versions, provider, .. } = setup;
        let is_upgrade = setup.is_upgrade;
        let revision = setup.revision;
        Job {
            chart: &prepared.scope,
            values: &prepared.values,
            release_name: or(&setup.name, "RELEASE-NAME"),
            namespace: or(&setup.namespace, "NAMESPACE"),
            facts: Facts { api_versions, kube_version, lookup: provider.as_lookup(), is_upgrade, revision },
            flavor: &self.options.helm.unwrap_or(HELM).dialect().flavor,
            entropy: self.entropy,
            enable_dns: false,
            time_zone: None,
            budget: self.options.limits.budget(),
        }
    }

    /// A place in a template, under the path of its file.
    pub fn on_disk(&self, place: Location) -> Location {
        let file = templates::file_of(&self.chart, &place.file);
        Location { file: file.map_or(place.file, |file| file.display().to_string()), ..place }
    }

    pub fn failure(&self, cause: template::Error) -> Error {
        let error = Error::of_template(cause);
        let bare = Error::new(error.kind(), error.message());
        let bare = error.hint().into_iter().fold(bare, Error::with_hint);
        error.locations().iter().map(|place| self.on_disk(place.clone())).fold(bare, Error::at)
    }
}

/// helm-unittest also renders a library, and a chart whose dependencies have not been fetched.
fn installable(chart: &Chart, options: &Options) -> Result<Chart> {
    let metadata = chart.metadata();
    let missing = chart.missing_dependencies();
    if metadata.kind != "library" && missing.is_empty() {
        return Ok(chart.clone());
    }
    let mut fields = metadata.to_map();
    fields.remove("type");
    let present = metadata.dependencies().iter().filter(|entry| !missing.contains(entry));
    fields.insert("dependencies", present.map(|entry| entry.to_map().into()).collect::<Vec<Data>>());
    let text = yaml::write(&fields.into());
    chart.with_files(
        [("Chart.yaml".into(), Some(text.into())), ("requirements.yaml".into(), None)],
        &options.limits,
    )
}

pub(super) fn kube_version(major: &str, minor: &str) -> KubeVersion {
    KubeVersion {
        version: format!("v{major}.{minor}.0"),
        major: major.into(),
        minor: minor.into(),
        printed: None,
    }
}

/// What each template of a chart of suites prints, by its full name.
pub(super) fn print_suites(
    renderer: &Renderer,
    chart: &Chart,
    options: &Options,
) -> Result<BTreeMap<String, String>> {
    let subject = Subject::new(chart.clone(), renderer, options)?;
    let api_versions = options.helm.unwrap_or(HELM).dialect().builtin_apis.split_ascii_whitespace();
    let api_versions = api_versions.map(Text::from).collect();
    let setup = Setup { name: "TEST-SUITE-RELEASE".into(), revision: 1, api_versions, ..Setup::default() };
    let prepared = subject.prepare(&Map::new())?;
    let version = kube_version(KUBE_VERSION.0, KUBE_VERSION.1);
    let output = template::render(&subject.job(&prepared, &setup, &version), &renderer.cache);
    Ok(texts(&output.map_err(|cause| subject.failure(cause))?))
}

pub(super) fn texts(output: &Output) -> BTreeMap<String, String> {
    output.files.iter().map(|(name, text)| (name.to_string(), utf8::lossy(text).into_owned())).collect()
}
