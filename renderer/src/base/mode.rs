//! The ways of installing a chart: one row for each.
//!
//! docs/modes.md names the version of each tool that its row follows.

use std::fmt;
use std::str::FromStr;

use chartproof_admission::Apply;

use super::builtin_apis::CLIENT_GO_0_36;
use super::dialect::Dialect;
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

    /// Whether Helm installs a release in this mode, and keeps a record of it.
    pub(crate) fn stores_releases(self) -> bool {
        self.behaviour().history == History::Stored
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
        if let Some(mode) = Mode::all().find(|mode| mode.name() == name) {
            return Ok(mode);
        }
        let advice = match name.to_lowercase().replace('-', "_").as_str() {
            "pulumi" => {
                "Pulumi's Release is `release`, its helm.v4.Chart is `chart-v4`, and its helm.v3.Chart is \
                `chart`, or `chart-live` with a cluster. `diff --plan` checks a whole preview"
                    .to_owned()
            }
            "helm_release" | "tofu" | "opentofu" => {
                "the resource helm_release is `release`, and the data source \
                helm_template is `terraform`. `diff --plan` checks a whole plan"
                    .to_owned()
            }
            _ => format!("there are {}", Mode::all().map(Mode::name).collect::<Vec<_>>().join(", ")),
        };
        Err(Error::input(format!("no mode is named {name:?}; {advice}")))
    }
}

/// What one way of installing shows templates, and what it does with their output.
#[derive(Clone, Debug)]
pub(crate) struct Behaviour {
    pub mode: Mode,
    pub name: &'static str,
    /// The tool, as a sentence names it.
    pub tool: &'static str,
    /// The Helm that the tool ships, where its user has no choice.
    pub helm: Option<Helm>,
    /// Whether that is a library within the tool, and no program.
    pub embeds_helm: bool,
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
    pub kustomizes: Option<Kustomizes>,
    /// Whether of two objects with one identity, only the later is applied.
    pub last_wins: bool,
    /// Whether the chart's own values.yaml is also passed as the first values file.
    pub passes_defaults: bool,
    pub validate: Validate,
    /// The tool's word for a run that renders and applies although nothing changed, if it has such runs.
    pub rerun: Option<&'static str>,
    /// How the tool sends objects to the server, unless that is as its Helm does or as its settings say.
    pub apply: Option<Apply>,
    pub immutable: Immutable,
    pub keeps: Keeps,
    /// Whether it takes over an object that exists and is not the release's.
    pub adopts: bool,
    /// Whether the tool writes the release's namespace into objects that have none.
    pub fills_namespace: bool,
    pub way_out: WayOut,
}

/// What to do about a finding that no input of the tool fixes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct WayOut {
    /// Where templates are told something else than by an install.
    pub fact: &'static str,
    /// Where a hook or a file of `crds/` is treated otherwise.
    pub treatment: &'static str,
    /// Where a value is made anew.
    pub unstable: &'static str,
}

impl WayOut {
    const fn always(advice: &'static str) -> Self {
        WayOut { fact: advice, treatment: advice, unstable: advice }
    }
}

impl Behaviour {
    pub fn shipped_helm(&self) -> Option<&'static Dialect> {
        self.helm.map(if self.embeds_helm { Helm::embedded } else { Helm::dialect })
    }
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
    /// As Flux's `install.crds` and `upgrade.crds` say, before the render. Other kinds than definitions are dropped.
    ByPolicy,
    OnRequest,
    Included,
}

/// How a render goes through kustomize, which reads YAML otherwise than Helm does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kustomizes {
    /// As the input of `kustomize build`.
    AsBuild,
    /// Through its library, which adds Flux's labels.
    AsPostRenderer,
}

/// What the tool's own `validate` setting brings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Validate {
    Nothing,
    Discovery,
    /// What `--validate` and `--dry-run=server` bring in its Helm.
    AsHelm,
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
    /// The same, but only for an object with the sync option `Force=true`.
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
    embeds_helm: false,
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
    kustomizes: None,
    last_wins: false,
    passes_defaults: false,
    validate: Validate::Nothing,
    rerun: None,
    fills_namespace: false,
    apply: None,
    immutable: Immutable::Fails,
    keeps: Keeps::ByResourcePolicy,
    adopts: false,
    way_out: WayOut::always("change the chart"),
};

const TEMPLATE: Behaviour = Behaviour {
    mode: Mode::Template,
    name: "template",
    tool: "helm template",
    helm: None,
    embeds_helm: false,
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
    kustomizes: None,
    last_wins: false,
    passes_defaults: false,
    validate: Validate::AsHelm,
    rerun: None,
    fills_namespace: false,
    apply: None,
    immutable: Immutable::Fails,
    keeps: Keeps::ByResourcePolicy,
    adopts: false,
    way_out: WayOut {
        treatment: "use helm upgrade --install",
        ..WayOut::always("render with --dry-run=server")
    },
};

const CHART: Behaviour = Behaviour {
    mode: Mode::Chart,
    name: "chart",
    tool: "Chart",
    helm: Some(Helm::V3_20),
    embeds_helm: true,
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
    kustomizes: None,
    last_wins: false,
    passes_defaults: false,
    validate: Validate::Nothing,
    rerun: Some("update"),
    apply: Some(Apply::ServerSide),
    fills_namespace: true,
    immutable: Immutable::Replaces,
    keeps: Keeps::Nothing,
    adopts: true,
    way_out: WayOut {
        unstable: "set the value, or use helm.v3.Release",
        ..WayOut::always("use helm.v3.Release")
    },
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
        helm: Some(Helm::V4_2_4),
        embeds_helm: false,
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
        kustomizes: None,
        last_wins: true,
        passes_defaults: false,
        validate: Validate::Nothing,
        rerun: Some("sync"),
        fills_namespace: false,
        apply: None,
        immutable: Immutable::ReplacesIfForced,
        keeps: Keeps::BySyncOption,
        adopts: true,
        way_out: WayOut {
            fact: "if the chart has a value for what it detects, set that in spec.source.helm.valuesObject",
            treatment: "give the object a name of its own or another argocd.argoproj.io/hook, or switch it off in the values",
            unstable: "set the value in spec.source.helm.valuesObject, or list the field in spec.ignoreDifferences \
                and sync with RespectIgnoreDifferences=true",
        },
    },
    Behaviour {
        mode: Mode::Flux,
        name: "flux",
        tool: "Flux",
        helm: Some(Helm::V4_2_4),
        embeds_helm: true,
        crds: Crds::ByPolicy,
        kustomizes: Some(Kustomizes::AsPostRenderer),
        adopts: true,
        way_out: WayOut::always("change the chart, or patch the object in spec.postRenderers"),
        ..RELEASE
    },
    Behaviour {
        mode: Mode::Kustomize,
        name: "kustomize",
        tool: "kustomize",
        api_input: Some(Setting::Key("apiVersions")),
        version_input: Some(Setting::Key("kubeVersion")),
        history: History::AlwaysInstall,
        kustomizes: Some(Kustomizes::AsBuild),
        passes_defaults: true,
        validate: Validate::Nothing,
        way_out: WayOut::always("set the value in valuesInline, or patch the object"),
        ..TEMPLATE
    },
    Behaviour {
        mode: Mode::Terraform,
        name: "terraform",
        tool: "helm_template",
        helm: Some(Helm::V3_18),
        embeds_helm: true,
        api_input: Some(Setting::Key("api_versions")),
        kube_version: VersionSource::Fixed("v1.20.0"),
        version_input: Some(Setting::Key("kube_version")),
        history: History::AlwaysInstall,
        validate: Validate::Discovery,
        rerun: Some("plan"),
        way_out: WayOut {
            unstable: "set the value, or use the resource helm_release",
            ..WayOut::always("use the resource helm_release")
        },
        ..TEMPLATE
    },
];
