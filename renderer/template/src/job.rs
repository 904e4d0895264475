//! What one render is given, and what it gives back.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use bytes::Bytes;
use chartproof_gocompat::{Data, Map, Text};

use crate::Flavor;
use crate::error::Fault;
use crate::{Effects, ErrorKind, Limit, Site};

/// Everything that one render depends on.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    /// The chart, with its enabled subcharts under their aliases.
    pub chart: &'a ChartScope,
    /// The merged values of the whole tree. A subchart's are under its name.
    pub values: &'a Map,
    /// `.Release.Name`.
    pub release_name: &'a str,
    /// `.Release.Namespace`.
    pub namespace: &'a str,
    /// What templates are told about the cluster and the release's history.
    pub facts: Facts<'a>,
    /// The release of Helm to behave as.
    pub flavor: &'a Flavor,
    /// Where random values, keys and the time come from.
    pub entropy: Entropy,
    /// Whether `getHostByName` may ask the resolver.
    pub enable_dns: bool,
    /// The local time zone, as `TZ` would name it. With none, it is the machine's.
    pub time_zone: Option<&'a str>,
    /// What the render may spend.
    pub budget: Budget<'a>,
}

/// One chart of the tree, as its templates see it.
#[derive(Clone, Debug)]
pub struct ChartScope {
    /// The chart's name, or its alias: its key in the parent's values and in `.Subcharts`.
    pub name: Text,
    /// What the names of its templates start with, such as `shop/charts/db`. Below an alias, Helm may
    /// keep the original name here; of two templates with one full name, the later replaces the earlier.
    pub path: Text,
    /// Chart.yaml, typed and checked, under the file's own keys, without empty scalars.
    pub metadata: Map,
    /// Whether only the chart's partials count.
    pub is_library: bool,
    /// The files under `templates/`, named with that prefix.
    pub templates: Arc<[File]>,
    /// What `.Files` holds.
    pub files: Arc<[File]>,
    /// The enabled subcharts.
    pub subcharts: Vec<ChartScope>,
}

/// A file of a chart.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct File {
    /// The path within the chart, with forward slashes.
    pub name: Text,
    /// The contents.
    pub bytes: Bytes,
}

/// The answers that differ between clusters and between ways of installing.
#[derive(Clone, Copy)]
pub struct Facts<'a> {
    /// `.Capabilities.APIVersions`, in the order that templates see.
    pub api_versions: &'a [Text],
    /// `.Capabilities.KubeVersion`.
    pub kube_version: &'a KubeVersion,
    /// What answers `lookup`. With none, every `lookup` is empty.
    pub lookup: Option<&'a dyn Lookup>,
    /// `.Release.IsUpgrade`, and the opposite of `.Release.IsInstall`.
    pub is_upgrade: bool,
    /// `.Release.Revision`.
    pub revision: u32,
}

/// `.Capabilities.KubeVersion`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct KubeVersion {
    /// Such as `v1.30.4-eks-a737599`.
    pub version: String,
    /// Such as `1`.
    pub major: String,
    /// Such as `30` or `30+`.
    pub minor: String,
    /// What printing the whole value gives, where that is not `version`.
    pub printed: Option<String>,
}

/// The arguments of one `lookup`. An empty `name` asks for a list.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Query {
    /// Such as `apps/v1`.
    pub api_version: String,
    /// Such as `Deployment`.
    pub kind: String,
    /// Empty for every namespace, or for a kind that has none.
    pub namespace: String,
    /// Empty for a list.
    pub name: String,
}

/// What answers `lookup`.
pub trait Lookup: Sync {
    /// The object or list, `None` when there is none, or the reason that the cluster gave no answer.
    fn lookup(&self, query: &Query) -> Result<Option<Data>, String>;
}

/// Other facts, shown to some of the places that read them: it tells which read decides a result.
pub struct Experiment<'a> {
    /// What the chosen places see instead of the job's facts.
    pub facts: Facts<'a>,
    /// The chosen places, as a [`Trace`](crate::Trace) of the same chart names them.
    pub at: &'a [Site],
}

/// Where random values, keys and the time come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Entropy {
    /// The operating system and the clock. Every manifest that is handed out uses this.
    Real,
    /// A function of this seed, the output template's path, the function, its arguments and the
    /// ordinal of that call. Keys and certificates are stand-ins of the right shape that no program
    /// can use, and the time is fixed by the seed, in UTC.
    Seeded(u64),
}

/// What a render may spend before it fails.
#[derive(Clone, Copy, Debug)]
pub struct Budget<'a> {
    /// Nested `include`, `template` and `tpl` calls together.
    pub depth: usize,
    /// Nesting within one template, and within YAML or JSON.
    pub nesting: usize,
    /// Items of one list.
    pub list_items: usize,
    /// Bytes of one string.
    pub string_bytes: usize,
    /// Bytes of the render's heap and output. Large renders that run at once wait for each other, so that
    /// together they hold little more than this.
    pub render_bytes: usize,
    /// Evaluation steps.
    pub steps: u64,
    /// When to give up.
    pub deadline: Option<Instant>,
    /// Set by another thread to stop the render.
    pub cancelled: Option<&'a AtomicBool>,
    /// Who hears when the render waits.
    pub watcher: Option<&'a dyn Watcher>,
}

/// Hears what befalls one call, on any of its threads.
pub trait Watcher: Send + Sync {
    /// The call goes on, but its user should know this.
    fn warns(&self, message: &str);
    /// A render waits for memory that others hold. It says so again and again, under the lock of that memory.
    fn waits_for_memory(&self);
}

impl std::fmt::Debug for dyn Watcher + '_ {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Watcher")
    }
}

impl Budget<'_> {
    /// Fails if the render was cancelled, or is past its deadline.
    pub(crate) fn check_time(&self) -> Result<(), Fault> {
        if self.cancelled.is_some_and(|flag| flag.load(Ordering::Relaxed)) {
            return Err(Fault::of(ErrorKind::Cancelled, "the render was cancelled"));
        }
        if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            return Err(Fault::limit(Limit::Time, 0));
        }
        Ok(())
    }
}

impl Default for Budget<'_> {
    fn default() -> Self {
        Budget {
            depth: 10_000,
            nesting: 1000,
            list_items: 10_000_000,
            string_bytes: 128 << 20,
            render_bytes: 1 << 30,
            steps: 200_000_000,
            deadline: None,
            cancelled: None,
            watcher: None,
        }
    }
}

/// What the templates printed.
#[derive(Clone, Debug, Default)]
pub struct Output {
    /// The output of the files that ran, one after another. A source map's offsets count in this.
    pub text: Bytes,
    /// Each template that is no partial, by its full path such as `shop/charts/db/templates/a.yaml`, with its output.
    /// That is a slice of `text`, unless it was recalled.
    pub files: Vec<(Text, Bytes)>,
    /// Those of all templates together.
    pub effects: Effects,
}
