//! One difference that matters.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Cause, Change, FindingKind, Fix};
use crate::Location;

/// One difference that matters.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Finding {
    /// What sort of difference it is.
    #[serde(rename = "type")]
    pub kind: FindingKind,
    /// The name of the side that it is about.
    #[serde(default)]
    pub side: String,
    /// The object. `source` and `render-failed` have none.
    pub resource: Option<Resource>,
    /// The template that prints the object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub template: Option<String>,
    /// What happens, in one sentence without a full stop, such as `the document is rendered without
    /// an apiVersion, and Chart drops it`. For `render-failed`, the error.
    #[serde(default)]
    pub message: String,
    /// The sides that create the object.
    #[serde(default)]
    pub present: Vec<String>,
    /// The sides that render, and do not create the object.
    #[serde(default)]
    pub absent: Vec<String>,
    /// The fields that differ, for `changed` and `unstable`.
    #[serde(default)]
    pub changes: Vec<Change>,
    /// Why. Where there are several, it takes all of them.
    #[serde(default)]
    pub causes: Vec<Cause>,
    /// Findings with the same number have the same causes. Those without a cause have none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<usize>,
    /// For `render-failed`, where it failed, then the calls that led there.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub locations: Vec<Location>,
    /// For `source`, the files that differ.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<FileDifference>,
    /// For `at-risk`, the APIs that the cluster would have to serve, all at once.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub apis: Vec<String>,
    /// In a sweep, the first Kubernetes version at which this holds, such as `1.25`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kube_version: Option<String>,
    /// For `unserved`, the `apiVersion` under which the cluster does serve the kind.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replacement: Option<String>,
    /// A way through, in one sentence. Unlike a fix, it was not tried.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub advice: Option<String>,
    /// What fixes it. It was tried.
    #[serde(flatten, with = "super::json::fix")]
    pub fix: Option<Fix>,
}

impl Finding {
    pub(crate) fn new(kind: FindingKind, side: impl Into<String>, message: impl Into<String>) -> Self {
        Finding {
            kind,
            side: side.into(),
            resource: None,
            template: None,
            message: message.into(),
            present: Vec::new(),
            absent: Vec::new(),
            changes: Vec::new(),
            causes: Vec::new(),
            group: None,
            locations: Vec::new(),
            files: Vec::new(),
            apis: Vec::new(),
            kube_version: None,
            replacement: None,
            advice: None,
            fix: None,
        }
    }
}

/// Names a Kubernetes object. It prints as `Ingress web/shop`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Resource {
    /// Such as `apps/v1`. Empty where the document has none.
    pub api_version: String,
    /// Such as `Deployment`. Empty where the document has none.
    pub kind: String,
    /// Where it is created. A kind without namespaces has none.
    pub namespace: Option<String>,
    /// Empty where the document has none.
    pub name: String,
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.kind.is_empty() { "(no kind)" } else { &self.kind })?;
        let name = if self.name.is_empty() { "(no name)" } else { &self.name };
        match &self.namespace {
            Some(namespace) => write!(f, " {namespace}/{name}"),
            None => write!(f, " {name}"),
        }
    }
}

/// A file that two sources do not share.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FileDifference {
    /// The path within the chart. A packed dependency's files are named as if it were unpacked.
    pub path: String,
    /// How it differs.
    pub state: FileState,
}

/// How a file of the second source differs from the first's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum FileState {
    /// Both have it, with other contents.
    Changed,
    /// Only the second has it.
    Added,
    /// Only the first has it.
    Removed,
    /// The first has it, and `.helmignore` hides it in the second.
    Hidden,
}

impl FileState {
    /// The stable name, such as `changed`.
    pub fn name(self) -> &'static str {
        match self {
            FileState::Changed => "changed",
            FileState::Added => "added",
            FileState::Removed => "removed",
            FileState::Hidden => "hidden",
        }
    }
}
