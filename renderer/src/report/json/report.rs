//! The JSON of what surrounds the findings: checks, sides, notes, objects and places.

use serde::{Deserialize, Serialize};

use super::{Malformed, each_from, each_into, named};
use crate::report::{Check, Note, Presence, Report, Resource, Side};
use crate::{Error, ErrorKind, Location};

#[derive(Serialize, Deserialize)]
pub(super) struct CheckJson {
    release: Option<String>,
    namespace: Option<String>,
    cluster: Option<String>,
    #[serde(default)]
    findings: usize,
    #[serde(default)]
    ignored: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<ErrorJson>,
}

impl From<&Check> for CheckJson {
    fn from(Check { release, namespace, cluster, outcome }: &Check) -> Self {
        CheckJson {
            release: release.clone(),
            namespace: namespace.clone(),
            cluster: cluster.clone(),
            findings: outcome.as_ref().map_or(0, |report| report.findings.len()),
            ignored: outcome.as_ref().map_or(0, |report| report.ignored),
            error: outcome.as_ref().err().map(ErrorJson::from),
        }
    }
}

impl TryFrom<CheckJson> for Check {
    type Error = Malformed;

    fn try_from(
        CheckJson { release, namespace, cluster, ignored, error, .. }: CheckJson,
    ) -> Result<Self, Malformed> {
        let outcome = match error {
            Some(error) => Err(error.into_error()?),
            None => Ok(Report { ignored, ..Report::default() }),
        };
        Ok(Check { release, namespace, cluster, outcome })
    }
}

#[derive(Serialize, Deserialize)]
struct ErrorJson {
    kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    limit: Option<String>,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    hint: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    locations: Vec<LocationJson>,
}

impl From<&Error> for ErrorJson {
    fn from(error: &Error) -> Self {
        ErrorJson {
            kind: error.kind().name().into(),
            limit: if let ErrorKind::Limit(limit) = error.kind() { Some(limit.name().into()) } else { None },
            message: error.message().into(),
            hint: error.hint().map(str::to_owned),
            locations: each_from(error.locations()),
        }
    }
}

impl ErrorJson {
    fn into_error(self) -> Result<Error, Malformed> {
        use ErrorKind::{Cancelled, Chart, Cluster, Fetch, Input, Io, Manifest, Refused, Template, Values};
        let plain = [Input, Io, Chart, Values, Template, Refused, Manifest, Cluster, Fetch, Cancelled];
        let kind = match &self.limit {
            Some(limit) => {
                ErrorKind::Limit(limit.parse().map_err(|_| Malformed(format!("{limit:?} is no limit")))?)
            }
            None => named(&plain, ErrorKind::name, &self.kind)?,
        };
        let error = each_into(self.locations).into_iter().fold(Error::new(kind, self.message), Error::at);
        Ok(self.hint.into_iter().fold(error, Error::with_hint))
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct SideJson {
    name: String,
    mode: Option<String>,
    helm: Option<String>,
    cluster: Option<String>,
    digest: Option<String>,
    #[serde(default)]
    source: String,
    objects: Option<usize>,
}

impl From<&Side> for SideJson {
    fn from(side: &Side) -> Self {
        let Side { name, mode, helm, cluster, source, digest, objects } = side.clone();
        SideJson { name, mode, helm, cluster, digest, source, objects }
    }
}

impl From<SideJson> for Side {
    fn from(SideJson { name, mode, helm, cluster, digest, source, objects }: SideJson) -> Self {
        Side { name, mode, helm, cluster, source, digest, objects }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct NoteJson {
    topic: String,
    message: String,
    #[serde(default)]
    sides: Vec<String>,
    #[serde(default)]
    resources: Vec<ResourceJson>,
}

impl From<&Note> for NoteJson {
    fn from(note: &Note) -> Self {
        let Note { topic, sides, message, resources } = note.clone();
        NoteJson { topic: topic.into(), message, sides, resources: each_from(&resources) }
    }
}

impl From<NoteJson> for Note {
    fn from(NoteJson { topic, message, sides, resources }: NoteJson) -> Self {
        Note { topic: topic.into(), sides, message, resources: each_into(resources) }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct PresenceJson {
    resource: ResourceJson,
    sides: Vec<String>,
}

impl From<&Presence> for PresenceJson {
    fn from(Presence { resource, sides }: &Presence) -> Self {
        PresenceJson { resource: resource.into(), sides: sides.clone() }
    }
}

impl From<PresenceJson> for Presence {
    fn from(PresenceJson { resource, sides }: PresenceJson) -> Self {
        Presence { resource: resource.into(), sides }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ResourceJson {
    api_version: String,
    kind: String,
    namespace: Option<String>,
    name: String,
}

impl From<&Resource> for ResourceJson {
    fn from(resource: &Resource) -> Self {
        let Resource { api_version, kind, namespace, name } = resource.clone();
        ResourceJson { api_version, kind, namespace, name }
    }
}

impl From<ResourceJson> for Resource {
    fn from(ResourceJson { api_version, kind, namespace, name }: ResourceJson) -> Self {
        Resource { api_version, kind, namespace, name }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct LocationJson {
    file: String,
    line: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    column: Option<usize>,
    #[serde(default)]
    length: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    source_line: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    label: Option<String>,
}

impl From<&Location> for LocationJson {
    fn from(location: &Location) -> Self {
        let Location { file, line, column, length, source_line, label } = location.clone();
        LocationJson { file, line, column, length, source_line, label }
    }
}

impl From<LocationJson> for Location {
    fn from(LocationJson { file, line, column, length, source_line, label }: LocationJson) -> Self {
        Location { file, line, column, length, source_line, label }
    }
}
