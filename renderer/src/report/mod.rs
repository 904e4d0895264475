//! What a comparison found. Secret values are masked before any of these types is built.

mod cause;
mod change;
mod finding;
mod ignore;
mod json;
mod kind;
pub(crate) mod outline;
mod printable;
mod suite;
mod text;

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

pub use cause::{Cause, CauseKind, Fix, Seen};
pub use change::{Change, DiffLine, FieldPath, FieldValue, LineKind};
pub use finding::{FileDifference, FileState, Finding, Resource};
pub use ignore::Ignore;
pub use kind::FindingKind;
pub use printable::printable;
pub use suite::{Check, Suite};

/// The result of a comparison, a diff or a sweep.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Report {
    /// What was compared. The first is the one that the others are compared with.
    pub sides: Vec<Side>,
    /// What differs, the gravest first. Findings that share a cause are next to each other.
    pub findings: Vec<Finding>,
    /// What is worth knowing, but loses nothing.
    pub notes: Vec<Note>,
    /// For each side that can be fixed, the smallest change that fixes all that can be.
    pub fixes: Vec<Fix>,
    /// Every object of any side, with the sides that have it.
    pub objects: Vec<Presence>,
    /// How many findings and changes the ignore rules took out.
    pub ignored: usize,
}

/// One render, or one manifest file, of a [`Report`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Side {
    /// What findings call it, such as `release`, `path:chart`, `old` or `1.25`.
    pub name: String,
    /// The way of installing. A manifest file has none.
    pub mode: Option<String>,
    /// The release of Helm that was followed, such as `3.19.0`.
    pub helm: Option<String>,
    /// The cluster that it was rendered for, such as `mock 1.34`.
    pub cluster: Option<String>,
    /// The digest of the chart or of the manifest file, such as `sha256:…`.
    pub digest: Option<String>,
    /// The chart's name and version, or the name of the manifest file.
    #[serde(default)]
    pub source: String,
    /// The chart's `appVersion`.
    #[serde(rename = "appVersion", skip_serializing_if = "Option::is_none")]
    pub app_version: Option<String>,
    /// How many objects it creates. A side that does not render has no count.
    pub objects: Option<usize>,
}

/// One object, and who has it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Presence {
    /// The object, as the first side that has it names it.
    pub resource: Resource,
    /// The names of the sides that create it.
    pub sides: Vec<String>,
}

/// A difference that loses nothing, or a limit of the check.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Note {
    /// A stable name for the subject, such as `test-hooks` or `unanswered-lookup`.
    pub topic: Cow<'static, str>,
    /// One sentence, without a full stop.
    pub message: String,
    /// The sides that it is about. Empty when it is about the whole report.
    #[serde(default)]
    pub sides: Vec<String>,
    /// The objects that it is about.
    #[serde(default)]
    pub resources: Vec<Resource>,
}
