//! The JSON of one check of a suite, with its error.

use serde::{Deserialize, Serialize};

use super::malformed;
use crate::report::{Check, Report};
use crate::{Error, ErrorKind, Location, Result};

#[derive(Serialize, Deserialize)]
pub(super) struct CheckJson {
    release: Option<String>,
    namespace: Option<String>,
    cluster: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    environment: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    scenario: Option<String>,
    #[serde(default)]
    findings: usize,
    #[serde(default)]
    ignored: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<ErrorJson>,
}

impl From<&Check> for CheckJson {
    fn from(Check { release, namespace, cluster, environment, scenario, outcome }: &Check) -> Self {
        CheckJson {
            release: release.clone(),
            namespace: namespace.clone(),
            cluster: cluster.clone(),
            environment: environment.clone(),
            scenario: scenario.clone(),
            findings: outcome.as_ref().map_or(0, |report| report.findings.len()),
            ignored: outcome.as_ref().map_or(0, |report| report.ignored),
            error: outcome.as_ref().err().map(ErrorJson::from),
        }
    }
}

impl TryFrom<CheckJson> for Check {
    type Error = Error;

    fn try_from(
        CheckJson { release, namespace, cluster, environment, scenario, ignored, error, .. }: CheckJson,
    ) -> Result<Self> {
        let outcome = match error {
            Some(error) => Err(error.into_error()?),
            None => Ok(Report { ignored, ..Report::default() }),
        };
        Ok(Check { release, namespace, cluster, environment, scenario, outcome })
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
    locations: Vec<Location>,
}

impl From<&Error> for ErrorJson {
    fn from(error: &Error) -> Self {
        ErrorJson {
            kind: error.kind().name().into(),
            limit: if let ErrorKind::Limit(limit) = error.kind() { Some(limit.name().into()) } else { None },
            message: error.message().into(),
            hint: error.hint().map(str::to_owned),
            locations: error.locations().to_vec(),
        }
    }
}

impl ErrorJson {
    fn into_error(self) -> Result<Error> {
        use ErrorKind::{Cancelled, Chart, Cluster, Fetch, Input, Io, Manifest, Refused, Template, Values};
        let plain = [Input, Io, Chart, Values, Template, Refused, Manifest, Cluster, Fetch, Cancelled];
        let kind = match &self.limit {
            Some(limit) => {
                ErrorKind::Limit(limit.parse().map_err(|_| malformed(format!("{limit:?} is no limit")))?)
            }
            None => plain
                .into_iter()
                .chain([ErrorKind::PostRenderer])
                .find(|kind| kind.name() == self.kind)
                .ok_or_else(|| malformed(format!("{:?} is no kind of error", self.kind)))?,
        };
        let error = self.locations.into_iter().fold(Error::new(kind, self.message), Error::at);
        Ok(self.hint.into_iter().fold(error, Error::with_hint))
    }
}
