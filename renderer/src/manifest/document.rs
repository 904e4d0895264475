//! One document of a manifest.

use std::borrow::Cow;
use std::sync::Arc;

use bytes::Bytes;
use chartproof_admission::Refusal;
use chartproof_gocompat::{Data, Text, yaml};

use super::{Events, SyncHook};
use crate::{Error, ErrorKind, Location, Result};

/// One YAML document that a template printed, or one file of `crds/`.
#[derive(Clone, Debug)]
pub struct Document {
    pub(crate) source: Text,
    pub(crate) bytes: Bytes,
    /// Empty for a file of `crds/`, which Helm prints unread.
    pub(crate) api_version: String,
    pub(crate) kind: String,
    pub(crate) name: String,
    pub(crate) role: Role,
    /// What it is to Argo CD, if an annotation says so.
    pub(crate) sync_hook: Option<SyncHook>,
    pub(crate) fate: Fate,
    pub(crate) aside: Option<Aside>,
    /// Its objects, where the tool makes other ones of the text than Helm does.
    pub(crate) rewritten: Option<Arc<[Data]>>,
    /// Whether `render` prints it.
    pub(crate) is_printed: bool,
}

/// What a document is to the chart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Crd,
    Object,
    Hook(Events),
}

/// What the mode does with a document.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fate {
    /// Applied, or printed to be applied, as a plain object.
    Applied,
    /// Kept as a hook, or printed as one.
    Hook,
    Dropped,
}

/// Why a tool does not apply an object, apart from what it does with hooks.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Aside {
    /// A later object has its identity.
    Superseded,
    /// It is marked as kustomize's own configuration.
    LocalConfig,
    /// It is in `crds/`, and is no definition.
    NoDefinition,
    /// The tool fails on it.
    Refused(Box<Refusal>),
}

impl Document {
    /// The path after `# Source:`, such as `shop/templates/service.yaml`.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// The text, as the template printed it.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Whether it has a `helm.sh/hook` annotation.
    pub fn is_hook(&self) -> bool {
        matches!(self.role, Role::Hook(_))
    }

    /// Whether it is a file of `crds/`.
    pub fn is_crd_file(&self) -> bool {
        self.role == Role::Crd
    }

    /// Reads the head of a template's document, and keeps none of its bytes. `None` for a hook that Helm does not know.
    pub(super) fn head(source: &Text, bytes: &[u8], options: &yaml::Options) -> Result<Option<Document>> {
        let head = yaml::head(bytes, options).map_err(|error| unreadable(source, bytes, &error))?;
        let role = match head.annotation(Events::ANNOTATION).map(Events::parse) {
            None => Role::Object,
            Some(Some(events)) => Role::Hook(events),
            Some(None) => return Ok(None),
        };
        let sync_hook =
            SyncHook::of(head.annotation(SyncHook::ANNOTATION), head.annotation(Events::ANNOTATION));
        let yaml::Head { api_version, kind, name, .. } = head;
        Ok(Some(Document {
            api_version,
            kind,
            name,
            role,
            sync_hook,
            ..Document::crd_file(source, Bytes::new())
        }))
    }

    pub(crate) fn crd_file(source: &Text, bytes: Bytes) -> Document {
        Document {
            source: source.clone(),
            bytes,
            api_version: String::new(),
            kind: String::new(),
            name: String::new(),
            role: Role::Crd,
            sync_hook: None,
            fate: Fate::Applied,
            aside: None,
            rewritten: None,
            is_printed: true,
        }
    }

    /// The text with the line end that it is printed with, which a block scalar at its end takes in.
    pub(super) fn terminated(&self) -> Cow<'_, [u8]> {
        if self.is_crd_file() && self.bytes.ends_with(b"\n") {
            return Cow::Borrowed(&self.bytes);
        }
        [&self.bytes[..], b"\n"].concat().into()
    }

    /// Takes it out of what the tool applies and `render` prints.
    pub(crate) fn set_aside(&mut self, aside: Aside) {
        (self.fate, self.is_printed, self.aside) = (Fate::Dropped, false, Some(aside));
    }

    /// Whether it says what kind it is but not of which API, so that nothing can apply it.
    pub(crate) fn lacks_api_version(&self) -> bool {
        self.api_version.is_empty() && !self.kind.is_empty()
    }
}

/// The error for output that is not YAML. It shows the line's key and never its value, which may be secret.
pub(crate) fn unreadable(source: &str, text: &[u8], error: &yaml::Error) -> Error {
    let line = text.split(|&byte| byte == b'\n').nth(error.line.saturating_sub(1)).unwrap_or_default();
    let line = String::from_utf8_lossy(line);
    let key = line.split_once(": ").map(|(key, _)| key).or(line.strip_suffix(':'));
    let near =
        key.map(|key| format!(", at the key `{}`", key.trim_start_matches([' ', '-']))).unwrap_or_default();
    let label = format!("line {}, column {} of the document that it prints{near}", error.line, error.column);
    let fault = not_yaml(source, error).at(Location::file(source).labelled(label));
    if error.limit.is_some() { fault } else { fault.with_hint("--debug prints what the templates printed") }
}

pub(super) fn not_yaml(source: &str, error: &yaml::Error) -> Error {
    let message = format!("YAML parse error on {source}: {}", error.cause);
    match error.limit {
        Some(limit) => Error::limit(crate::Limit::of_yaml(limit), message),
        None => Error::new(ErrorKind::Manifest, message),
    }
}
