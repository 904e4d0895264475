//! What a unit from `from` has beyond the keys of the project file.

use std::path::Path;
use std::sync::Arc;

use chartproof_gocompat::{Data, yaml};

use super::Runner;
use super::clusters::Opened;
use super::clusters::peers::Membership;
use super::crds::Crds;
use super::from::flux::Dependency;
use super::from::helm_charts::Inflater;
use super::from::kustomize;
use super::tree::Checkout;
use crate::base::digest::Digest;
use crate::chart::values_file::{overlay, read_saved};
use crate::render::settings::ToolSettings;
use crate::report::{Finding, Ignore, Note};
use crate::{ChartRef, Error, ErrorKind, Fetcher, Helm, Release, Result, Values};

/// The field of an Application that gives its Namespace labels, and the [`part`](Origin::part) of the unit for that.
pub(super) const MANAGED_NAMESPACE: &str = "managedNamespaceMetadata";

#[derive(Clone, Debug, Default)]
pub(super) struct Origin {
    /// Keeps the temporary files that the release is read from.
    pub checkout: Option<Arc<Checkout>>,
    /// The objects that lead to it, such as `Kustomization/flux-system/apps`. Its own is the last.
    pub lineage: Vec<String>,
    /// The environment as it is written, before releases of one name were set apart.
    pub environment: Option<String>,
    /// The cluster that the tool sends it to, unless that is the tool's own.
    pub destination: String,
    /// The chart's name or path, which tells apart the sources of one Application.
    pub part: String,
    /// Why it could not be resolved.
    pub fault: Option<Error>,
    pub hides_releases: bool,
    /// Whether the project file leaves it out.
    pub is_excluded: bool,
    /// What the tool's files say of it, such as its Application.
    pub definition: Option<Data>,
    /// What keeps the tool from applying it, though it can be read.
    pub faults: Vec<Finding>,
    /// What it waits for. Those that lead nowhere become faults, once all units are read.
    pub dependencies: Vec<Dependency>,
    /// The 6 of Flux 2.6, where the repository says so.
    pub flux_minor: Option<u32>,
    /// A digest of how its chart is packaged, if Flux does that only for a new version.
    pub packaging: Option<String>,
    pub notes: Vec<Note>,
    pub unread: Vec<Unread>,
    /// What the tool does not count as a difference from the live objects.
    pub ignored_when_live: Vec<Ignore>,
    /// Those that the tool also leaves alone when it applies a change.
    pub ignored_when_applied: Vec<Ignore>,
    pub ignored_managers: Vec<String>,
    /// Why the tool may leave its objects in the cluster once it is removed.
    pub survival: Option<String>,
    pub tool: ToolSettings,
    /// Kustomizations that its manifest goes through.
    pub post_renderers: Vec<Data>,
    /// The kustomization that inflates its chart and changes the output, with the chart's number in it.
    pub inflater: Option<(Arc<Inflater>, usize)>,
    /// Whether the tool tells Helm the cluster's version and APIs, in a mode that does not by itself.
    pub passes_capabilities: bool,
    /// What replaces the chart's `values.yaml`.
    pub defaults: Vec<Defaults>,
    /// The files of its chart that the tool does not get.
    pub left_out_files: Vec<String>,
    /// Whether the digest of the chart's artifact goes into its version.
    pub tracks_digest: bool,
    /// The CRDs of its environment, and its own place among the releases that give them.
    pub crds: Option<(Arc<Crds>, usize)>,
    pub peers: Option<Membership>,
}

/// An input that cannot be read here.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Unread {
    /// Such as `the encrypted key host of Secret web/shop`.
    pub what: String,
    /// Something that changes when the input does.
    pub state: String,
    pub opacity: Opacity,
}

/// How much a check cannot see of an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Opacity {
    /// Only its text: it is known where it goes, and a stand-in goes there.
    StandIn,
    /// It says where something comes from, and that was not fetched.
    Source,
    /// It holds values of which not even the keys are known, and any template may depend on them.
    Values,
}

impl Unread {
    pub fn new(opacity: Opacity, what: String, state: impl Into<String>) -> Self {
        Unread { what, state: state.into(), opacity }
    }
}

#[derive(Clone, Debug)]
pub(super) enum Defaults {
    InChart { file: String, is_optional: bool },
    Given(Values),
}

impl Origin {
    pub fn check(&self) -> Result<()> {
        self.fault.clone().map_or(Ok(()), Err)
    }

    /// That of the object that defines the unit, as `exclude` takes it.
    pub fn name(&self) -> String {
        self.lineage.last().map(|name| name.replace("//", "/")).unwrap_or_default()
    }

    /// Whether it is the unit of an Application that holds its Namespace, and none of its sources.
    pub fn is_managed_namespace(&self) -> bool {
        self.part == MANAGED_NAMESPACE
    }

    /// An entry of `from` that fails as a whole has not even told its environments.
    pub fn hides_environments(&self) -> bool {
        self.hides_releases && self.lineage.len() == 1 && self.environment.is_none()
    }

    pub fn note(&mut self, topic: &'static str, message: String) {
        if !self.notes.iter().any(|note| note.message == message) {
            self.notes.push(Note { topic: topic.into(), message, ..Note::default() });
        }
    }

    pub fn is_temporary(&self, path: &Path) -> bool {
        self.checkout.as_ref().and_then(|it| it.scratch()).is_some_and(|scratch| path.starts_with(scratch))
    }

    /// Says which key gets round a chart that cannot be fetched.
    pub fn advise(&self, error: Error) -> Error {
        const ADVICE: &str =
            "`mirrors` can name a folder or another address for it, and `exclude` leaves the release out";
        match error.hint().map(str::to_owned) {
            _ if self.lineage.is_empty() || error.kind() != ErrorKind::Fetch => error,
            Some(hint) => error.with_hint(format!("{hint}; {ADVICE}")),
            None => error.with_hint(ADVICE),
        }
    }

    /// A digest of all in here that a render depends on.
    pub fn settings(&self) -> String {
        let settings =
            (&self.tool, self.tracks_digest, &self.inflater, self.passes_capabilities, &self.left_out_files);
        let start = Digest::default().bytes(format!("{settings:?}"));
        let digest = self.defaults.iter().fold(start, |digest, defaults| match defaults {
            Defaults::InChart { file, .. } => digest.bytes(file),
            Defaults::Given(values) => {
                digest.bytes(values.digest(&Default::default()).unwrap_or_default().hex())
            }
        });
        self.post_renderers.iter().fold(digest, Digest::data).hex()
    }

    /// A live cluster tells for itself what is installed.
    pub fn serve_crds(&self, opened: Opened, runner: &Runner) -> Opened {
        match &self.crds {
            Some((crds, own)) if opened.digest.is_some() => crds.serve(opened, *own, runner),
            _ => opened,
        }
    }

    /// The cluster with stand-ins for those of the tools' own definitions that it lacks.
    pub fn serve_tool_types(&self, opened: Opened, runner: &Runner) -> Result<Opened> {
        match &self.crds {
            Some((crds, _)) if opened.digest.is_some() => crds.fill_in(opened, self.flux_minor, runner),
            _ => Ok(opened),
        }
    }

    pub fn complete(&self, mut release: Release, reference: &ChartRef, fetcher: &Fetcher) -> Result<Release> {
        let limits = release.limits.clone();
        release.tool = self.tool.clone();
        if self.tracks_digest && reference.is_in_registry(&limits) {
            let archive = fetcher.pull(reference, false, &limits)?;
            release.tool.flux.chart_digest = archive.manifest().map(|(_, digest)| digest.to_owned());
        }
        if !self.left_out_files.is_empty() {
            let gone = self.left_out_files.iter().map(|name| (name.clone(), None));
            release.chart = release.chart.with_files(gone, &limits)?;
        }
        if !self.defaults.is_empty() {
            let mut merged = Default::default();
            let dialect = Helm::V3.dialect();
            for defaults in &self.defaults {
                let values = match defaults {
                    Defaults::Given(values) => values.merge(dialect, &limits)?,
                    Defaults::InChart { file, is_optional } => match release.chart.file(file) {
                        Some(text) => read_saved(text, file, dialect, &limits)?,
                        None if *is_optional => continue,
                        None => return Err(Error::input(format!("the chart has no values file {file}"))),
                    },
                };
                overlay(&mut merged, &values);
            }
            let text = yaml::write(&merged.into());
            release.chart =
                release.chart.with_files([("values.yaml".to_owned(), Some(text.into()))], &limits)?;
        }
        if self.passes_capabilities
            && let Some(cluster) = &release.cluster
        {
            let served = cluster.capabilities(&limits)?;
            release = release.kube_version(served.kube_version()).api_versions(served.api_versions());
        }
        if let Some((inflater, number)) = self.inflater.clone() {
            return Ok(release.post_renderer(move |manifest| inflater.transform(number, manifest, &limits)));
        }
        if self.post_renderers.is_empty() {
            return Ok(release);
        }
        let steps = self.post_renderers.clone();
        Ok(release.post_renderer(move |manifest| {
            steps
                .iter()
                .try_fold(manifest.to_vec(), |manifest, step| kustomize::filter(&manifest, step, &limits))
        }))
    }
}
