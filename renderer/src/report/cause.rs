//! Why a finding came about, and what fixes it.

use serde::{Deserialize, Serialize};

use crate::Location;

/// One fact that decides a finding, and the place that read it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Cause {
    /// What sort of fact it is.
    pub kind: CauseKind,
    /// The fact, such as `APIVersions.Has "networking.k8s.io/v1/Ingress"`.
    pub fact: String,
    /// Where it was read: the file, the line, the span within it, and the line's text.
    #[serde(flatten)]
    pub location: Location,
    /// What each of the two sides saw, the expected one first.
    #[serde(default)]
    pub seen: Vec<Seen>,
    /// The way from there to the affected template: the `include`, `template` and `tpl` calls,
    /// innermost first. Each has a label.
    #[serde(default)]
    pub via: Vec<Location>,
    /// Whether a render with only the finding's causes changed made the finding go.
    pub confirmed: bool,
}

/// The sorts of [`Cause`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum CauseKind {
    /// `.Capabilities.APIVersions`.
    ApiVersions,
    /// `.Capabilities.KubeVersion`.
    KubeVersion,
    /// The answer of a `lookup`.
    Lookup,
    /// `.Release.IsUpgrade`, `.Release.IsInstall` or `.Release.Revision`.
    Upgrade,
    /// What the mode does with hooks.
    Hook,
    /// What the mode does with `crds/`.
    Crds,
    /// A file that differs between two charts.
    File,
    /// A value, or a default value, that differs.
    Value,
    /// A field that is refused. The fact is its path and the reason, and each such cause is enough by itself.
    Field,
    /// A field that comes of a random value, a generated key or the time.
    Generated,
}

impl CauseKind {
    /// The stable name, such as `api-versions`.
    pub fn name(self) -> &'static str {
        match self {
            CauseKind::ApiVersions => "api-versions",
            CauseKind::KubeVersion => "kube-version",
            CauseKind::Lookup => "lookup",
            CauseKind::Upgrade => "upgrade",
            CauseKind::Hook => "hook",
            CauseKind::Crds => "crds",
            CauseKind::File => "file",
            CauseKind::Value => "value",
            CauseKind::Field => "field",
            CauseKind::Generated => "generated",
        }
    }
}

/// What one side saw of a fact. `{value} for {side}` reads well: `false for chart`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Seen {
    /// The side's name.
    pub side: String,
    /// Such as `true`, `v1.20.0` or `nothing`.
    pub value: String,
}

/// A change to a tool's inputs. It was tried: it fixes what it says, and adds no finding.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Fix {
    /// The side whose inputs change.
    pub side: String,
    /// The change in that tool's own terms, such as `apiVersions: ["networking.k8s.io/v1/Ingress"]`.
    pub text: String,
    /// The API versions that were passed, those that the side already had included.
    #[serde(default)]
    pub api_versions: Vec<String>,
    /// The Kubernetes version that was passed.
    pub kube_version: Option<String>,
    /// How many of the report's findings it fixes.
    #[serde(default)]
    pub mends: usize,
}
