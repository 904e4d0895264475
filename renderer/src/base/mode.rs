//! The ways of installing a chart: one row for each.
//!
//! The Pulumi rows follow pulumi-kubernetes 4.32, and the Argo CD row follows Argo CD 3.6.

use std::fmt;
use std::str::FromStr;

use chartproof_admission::Apply;

use crate::base::dialect::CLIENT_GO_0_36;
use crate::{Error, Helm, Result};

/// A way of installing a chart. Each shows templates its own idea of the cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Mode {
    /// `helm upgrade --install`, Pulumi's `Release`, and Terraform's `helm_release`.
    Release,
    /// `helm template` and `helmfile template`.
    Template,
    /// Pulumi's `helm.v3.Chart` with no cluster known.
    Chart,
    /// Pulumi's `helm.v3.Chart` with a cluster.
    ChartLive,
    /// Pulumi's `helm.v4.Chart`.
    ChartV4,
    /// Argo CD.
    ArgoCd,
    /// Flux's `HelmRelease`.
    Flux,
    /// kustomize's `helmCharts`.
    Kustomize,
    /// Terraform's data source `helm_template`.
    Terraform,
}

impl Mode {
    /// Every mode.
    pub fn all() -> impl Iterator<Item = Mode> {
        TABLE.iter().map(|row| row.mode)
    }

    /// The name that `--as` takes, such as `chart-live`.
    pub fn name(self) -> &'static str {
        self.behaviour().name
    }

    pub(crate) fn behaviour(self) -> &'static Behaviour {
        &TABLE[self as usize]
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Mode {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Mode::all().find(|mode| mode.name() == name).ok_or_else(|| {
            let names: Vec<_> = Mode::all().map(Mode::name).collect();
            Error::input(format!("no mode is named {name:?}; there are {}", names.join(", ")))
        })
    }
}

/// What one way of installing shows templates, and what it does with their output.
#[derive(Clone, Debug)]
pub(crate) struct Behaviour {
    pub mode: Mode,
    pub name: &'static str,
    /// The tool, as a sentence names it.
    pub tool: &'static str,
    /// The Helm that the tool is built on, where its user has no choice.
    pub helm: Option<Helm>,
    pub builtin: Builtin,
    pub discovery: Discovered,
    /// The tool's name for a list of API versions. One that it takes replaces what it discovers.
    pub api_input: Option<Setting>,
    pub kube_version: VersionSource,
    /// The tool's name for a Kubernetes version. One that it takes overrides `kube_version`.
    pub version_input: Option<Setting>,
    pub has_lookup: bool,
    pub history: History,
    pub hooks: Hooks,
    pub crds: Crds,
    pub nameless: Nameless,
    /// How the tool sends objects to the server, unless that is as its Helm does.
    pub apply: Option<Apply>,
    pub immutable: Immutable,
    pub keeps: Keeps,
    /// Whether it takes over an object that exists and is not the release's.
    pub adopts: bool,
    /// Whether the tool writes the release's namespace into objects that have none.
    pub fills_namespace: bool,
    /// What to use instead, for a loss that no input of the tool can mend.
    pub way_out: &'static str,
}

/// How a tool's user writes an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Setting {
    /// `--flag value`
    Flag(&'static str),
    /// `key: "value"`
    Key(&'static str),
}

impl Setting {
    pub fn spell(self, value: &str) -> String {
        match self {
            Setting::Flag(flag) => format!("{flag} {value}"),
            Setting::Key(key) => format!("{key}: {value:?}"),
        }
    }

    pub fn spell_list<T: AsRef<str>>(self, values: &[T]) -> String {
        let values: Vec<&str> = values.iter().map(AsRef::as_ref).collect();
        match self {
            Setting::Flag(flag) => format!("{flag} {}", values.join(",")),
            Setting::Key(key) => format!("{key}: {values:?}"),
        }
    }
}

/// The API versions that a tool claims whatever the cluster serves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Builtin {
    None,
    /// Those compiled into the dialect's Helm.
    Helms,
    /// Those of the Kubernetes client that the tool is built with.
    Own(&'static str),
}

/// What a tool passes on from discovery.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Discovered {
    Nothing,
    Everything,
    /// Only kinds that can be listed and watched.
    Watchable,
}

/// Where `.Capabilities.KubeVersion` comes from when no input gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum VersionSource {
    Cluster,
    /// The cluster's, or the input, cut down to its numbers.
    ClusterNumbers,
    HelmsDefault,
    Fixed(&'static str),
}

/// Whether a render knows that the release exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum History {
    /// An upgrade to the next revision when Helm has the release stored.
    Stored,
    /// An upgrade, at revision 1, only with `--is-upgrade`.
    Told,
    AlwaysInstall,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Hooks {
    /// Run at their events; tests only on request.
    Run,
    /// Printed with their annotations, tests too.
    Printed,
    /// Applied like any object. A hook that names a test event among others is dropped.
    PlainObjects,
    Dropped,
    /// Run as sync or delete phases; those with no such phase are skipped.
    SyncPhases,
}

/// What becomes of `crds/`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Crds {
    /// Applied before the first render, which then sees their kinds.
    InstalledFirst,
    OnRequest,
    Included,
}

/// What a tool does with a document that lacks an `apiVersion` or a `kind`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Nameless {
    Printed,
    Dropped,
    Fails,
}

/// What an upgrade does when a field changes that the server holds fixed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Immutable {
    Fails,
    /// It deletes the object and creates it again.
    Replaces,
    /// The same, but only for an object with the sync options `Force=true,Replace=true`.
    ReplacesIfForced,
}

/// What keeps an object in the cluster once the chart no longer has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Keeps {
    /// `helm.sh/resource-policy: keep`.
    ByResourcePolicy,
    /// The sync option `Prune=false`.
    BySyncOption,
    Nothing,
}

const RELEASE: Behaviour = Behaviour {
    mode: Mode::Release,
    name: "release",
    tool: "Helm",
    helm: None,
    builtin: Builtin::None,
    discovery: Discovered::Everything,
    api_input: None,
    kube_version: VersionSource::Cluster,
    version_input: None,
    has_lookup: true,
    history: History::Stored,
    hooks: Hooks::Run,
    crds: Crds::InstalledFirst,
    nameless: Nameless::Fails,
    fills_namespace: false,
    apply: None,
    immutable: Immutable::Fails,
    keeps: Keeps::ByResourcePolicy,
    adopts: false,
    way_out: "change the chart",
};

const TEMPLATE: Behaviour = Behaviour {
    mode: Mode::Template,
    name: "template",
    tool: "helm template",
    helm: None,
    builtin: Builtin::Helms,
    discovery: Discovered::Nothing,
    api_input: Some(Setting::Flag("--api-versions")),
    kube_version: VersionSource::HelmsDefault,
    version_input: Some(Setting::Flag("--kube-version")),
    has_lookup: false,
    history: History::Told,
    hooks: Hooks::Printed,
    crds: Crds::OnRequest,
    nameless: Nameless::Printed,
    fills_namespace: false,
    apply: None,
    immutable: Immutable::Fails,
    keeps: Keeps::ByResourcePolicy,
    adopts: false,
    way_out: "render with --dry-run=server",
};

const CHART: Behaviour = Behaviour {
    mode: Mode::Chart,
    name: "chart",
    tool: "Chart",
    helm: Some(Helm::V3),
    builtin: Builtin::Own(CLIENT_GO_0_36),
    discovery: Discovered::Nothing,
    api_input: Some(Setting::Key("apiVersions")),
    kube_version: VersionSource::Fixed("v1.20.0"),
    version_input: Some(Setting::Key("kubeVersion")),
    has_lookup: false,
    history: History::AlwaysInstall,
    hooks: Hooks::PlainObjects,
    crds: Crds::Included,
    nameless: Nameless::Dropped,
    apply: Some(Apply::ServerSide),
    fills_namespace: true,
    immutable: Immutable::Replaces,
    keeps: Keeps::Nothing,
    adopts: true,
    way_out: "use helm.v3.Release",
};

/// In the order of [`Mode`]'s variants.
static TABLE: [Behaviour; 9] = [
    RELEASE,
    TEMPLATE,
    CHART,
    Behaviour {
        mode: Mode::ChartLive,
        name: "chart-live",
        discovery: Discovered::Everything,
        kube_version: VersionSource::Cluster,
        ..CHART
    },
    Behaviour {
        mode: Mode::ChartV4,
        keeps: Keeps::ByResourcePolicy,
        name: "chart-v4",
        tool: "helm.v4.Chart",
        discovery: Discovered::Everything,
        api_input: None,
        kube_version: VersionSource::Cluster,
        version_input: None,
        has_lookup: true,
        hooks: Hooks::Dropped,
        nameless: Nameless::Fails,
        ..CHART
    },
    Behaviour {
        mode: Mode::ArgoCd,
        name: "argocd",
        tool: "Argo CD",
        helm: None,
        builtin: Builtin::Helms,
        discovery: Discovered::Watchable,
        api_input: Some(Setting::Key("spec.source.helm.apiVersions")),
        kube_version: VersionSource::ClusterNumbers,
        version_input: Some(Setting::Key("spec.source.helm.kubeVersion")),
        has_lookup: false,
        history: History::AlwaysInstall,
        hooks: Hooks::SyncPhases,
        crds: Crds::Included,
        nameless: Nameless::Fails,
        fills_namespace: false,
        apply: Some(Apply::ClientSide),
        immutable: Immutable::ReplacesIfForced,
        keeps: Keeps::BySyncOption,
        adopts: true,
        way_out: "set the value in spec.source.helm.valuesObject, or list the field in spec.ignoreDifferences",
    },
    Behaviour { mode: Mode::Flux, name: "flux", tool: "Flux", adopts: true, ..RELEASE },
    Behaviour {
        mode: Mode::Kustomize,
        name: "kustomize",
        tool: "kustomize",
        api_input: Some(Setting::Key("apiVersions")),
        version_input: Some(Setting::Key("kubeVersion")),
        history: History::AlwaysInstall,
        way_out: "set the value in valuesInline",
        ..TEMPLATE
    },
    Behaviour {
        mode: Mode::Terraform,
        name: "terraform",
        tool: "helm_template",
        helm: Some(Helm::V3),
        api_input: Some(Setting::Key("api_versions")),
        kube_version: VersionSource::Fixed("v1.20.0"),
        version_input: Some(Setting::Key("kube_version")),
        history: History::AlwaysInstall,
        way_out: "use the resource helm_release",
        ..TEMPLATE
    },
];
