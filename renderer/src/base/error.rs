//! The library's one error type.

use serde::{Deserialize, Serialize};
use std::fmt;
use std::path::Path;

use chartproof_template as template;

use crate::Limit;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed, and where. It never holds a credential or a Secret's value.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    message: String,
    locations: Vec<Location>,
    hint: Option<String>,
}

/// What sort of failure an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An argument or a file of the caller's makes no sense.
    Input,
    /// A file could not be read or written.
    Io,
    /// The chart is malformed, incomplete, or not for this Kubernetes version.
    Chart,
    /// Values do not parse, or break a chart's schema.
    Values,
    /// A template does not parse, or fails as it runs.
    Template,
    /// The chart called `fail` or `required`. The message is the chart's own words.
    Refused,
    /// What a template printed is not a manifest.
    Manifest,
    /// The cluster could not be reached, or refused.
    Cluster,
    /// A chart could not be found, downloaded or verified.
    Fetch,
    /// The call ran into one of its [`Limits`](crate::Limits).
    Limit(Limit),
    /// The call was cancelled.
    Cancelled,
    /// A post-renderer could not be found or run, failed, or printed no manifest.
    PostRenderer,
}

/// A place in a file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Location {
    /// The file. A chart's files are named from the chart's name down.
    pub file: String,
    /// The line, from 1.
    pub line: Option<usize>,
    /// The byte within the line, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<usize>,
    /// How many bytes from the column on are meant.
    #[serde(default)]
    pub length: usize,
    /// The text of the line, unless it might hold a secret.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_line: Option<String>,
    /// What the place has to do with the matter, such as `included from here`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
}

impl ErrorKind {
    /// A stable name in lower case, such as `cancelled`.
    pub fn name(self) -> &'static str {
        match self {
            ErrorKind::Input => "input",
            ErrorKind::Io => "io",
            ErrorKind::Chart => "chart",
            ErrorKind::Values => "values",
            ErrorKind::Template => "template",
            ErrorKind::Refused => "refused",
            ErrorKind::Manifest => "manifest",
            ErrorKind::Cluster => "cluster",
            ErrorKind::Fetch => "fetch",
            ErrorKind::Limit(_) => "limit",
            ErrorKind::Cancelled => "cancelled",
            ErrorKind::PostRenderer => "post-renderer",
        }
    }
}

impl Error {
    /// An error of the host's own, such as one that its cluster returns.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Error(Box::new(Details { kind, message: message.into(), locations: Vec::new(), hint: None }))
    }

    /// What sort of failure this is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cause, without any location.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Where it happened, then the calls that led there.
    pub fn locations(&self) -> &[Location] {
        &self.0.locations
    }

    /// What to do about it.
    pub fn hint(&self) -> Option<&str> {
        self.0.hint.as_deref()
    }

    pub(crate) fn input(message: impl Into<String>) -> Self {
        Error::new(ErrorKind::Input, message)
    }

    /// `action` completes "cannot …", as `read` does.
    pub(crate) fn io(action: &str, path: &Path, cause: &std::io::Error) -> Self {
        Error::new(ErrorKind::Io, format!("cannot {action} {}: {cause}", path.display()))
    }

    pub(crate) fn limit(limit: Limit, message: impl Into<String>) -> Self {
        let name = limit.name();
        Error::new(ErrorKind::Limit(limit), message)
            .with_hint(format!("this is the limit `{name}`; raise it with --limit {name}=N, or Limits::with"))
    }

    pub(crate) fn cancelled() -> Self {
        Error::new(ErrorKind::Cancelled, "the call was cancelled")
    }

    pub(crate) fn at(mut self, location: Location) -> Self {
        self.0.locations.push(location);
        self
    }

    pub(crate) fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.0.hint = Some(hint.into());
        self
    }

    pub(crate) fn with_hint_of(self, other: &Error) -> Self {
        other.hint().into_iter().fold(self, Error::with_hint)
    }

    pub(crate) fn of_template(failure: template::Error) -> Self {
        let mut error = match failure.kind {
            template::ErrorKind::Syntax | template::ErrorKind::Execution => {
                Error::new(ErrorKind::Template, failure.message)
            }
            template::ErrorKind::Refused => Error::new(ErrorKind::Refused, failure.message),
            template::ErrorKind::Lookup => Error::new(ErrorKind::Cluster, failure.message),
            template::ErrorKind::Limit(limit) => Error::limit(Limit::of_template(limit), failure.message),
            template::ErrorKind::Cancelled => return Error::cancelled(),
        };
        for (depth, site) in failure.sites.iter().enumerate() {
            let place = Location::of_site(site);
            let is_caller = depth > 0 && place.label.is_none();
            error = error.at(if is_caller { place.labelled("called from here") } else { place });
        }
        match failure.output {
            Some(output) if !failure.sites.iter().any(|site| site.file == output) => {
                error.at(Location::file(&*output).labelled("while rendering this template"))
            }
            _ => error,
        }
    }
}

impl Location {
    pub(crate) fn file(file: impl Into<String>) -> Self {
        Location { file: file.into(), ..Location::default() }
    }

    pub(crate) fn position(file: impl Into<String>, line: usize, column: usize) -> Self {
        Location { line: Some(line), column: Some(column), length: 1, ..Location::file(file) }
    }

    pub(crate) fn labelled(self, label: impl Into<String>) -> Self {
        Location { label: Some(label.into()), ..self }
    }

    pub(crate) fn of_site(site: &template::Site) -> Self {
        let place = Location::position(&*site.file, site.line as usize, site.column as usize + 1);
        if site.in_tpl {
            // Text given to `tpl` usually comes from values, so it is not shown.
            let label = format!("in the text given to tpl, at its line {}", site.line);
            return Location::file(place.file).labelled(label);
        }
        Location { length: site.length as usize, source_line: Some(site.source_line.to_string()), ..place }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)?;
        [self.line, self.column].into_iter().map_while(|part| part).try_for_each(|part| write!(f, ":{part}"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(location) =
            self.locations().iter().find(|at| at.line.is_some()).or(self.locations().first())
        {
            write!(f, "{location}: ")?;
        }
        f.write_str(self.message())?;
        self.hint().map_or(Ok(()), |hint| write!(f, " ({hint})"))
    }
}

impl std::error::Error for Error {}
