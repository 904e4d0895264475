//! One document of a manifest.

use bytes::Bytes;
use chartproof_gocompat::{Text, yaml};

use super::Events;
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
    pub(crate) fate: Fate,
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

    /// Reads the head of a template's document. `None` for a hook that Helm does not know.
    pub(super) fn read(source: &Text, bytes: Bytes, options: &yaml::Options) -> Result<Option<Document>> {
        let head = yaml::head(&bytes, options).map_err(|error| unreadable(source, &bytes, &error))?;
        let role = match head.annotation(Events::ANNOTATION).map(Events::parse) {
            None => Role::Object,
            Some(Some(events)) => Role::Hook(events),
            Some(None) => return Ok(None),
        };
        let yaml::Head { api_version, kind, name, .. } = head;
        Ok(Some(Document { api_version, kind, name, role, ..Document::crd_file(source, bytes) }))
    }

    pub(crate) fn crd_file(source: &Text, bytes: Bytes) -> Document {
        Document {
            source: source.clone(),
            bytes,
            api_version: String::new(),
            kind: String::new(),
            name: String::new(),
            role: Role::Crd,
            fate: Fate::Applied,
            is_printed: true,
        }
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
    let message = format!("YAML parse error on {source}: {}", error.cause);
    match error.limit {
        Some(limit) => Error::limit(crate::Limit::of_yaml(limit), message),
        None => {
            Error::new(ErrorKind::Manifest, message).with_hint("--debug prints what the templates printed")
        }
    }
    .at(Location::file(source).labelled(label))
}
