//! Why a template did not render.

use chartproof_gocompat::Text;

use crate::Site;

/// A failed parse or render.
#[derive(Clone, Debug)]
pub struct Error {
    /// What sort of failure this is.
    pub kind: ErrorKind,
    /// The cause, without any location.
    pub message: String,
    /// Where it happened, then the `include`, `template` and `tpl` calls that led there.
    pub sites: Vec<Site>,
    /// The template whose output was being written.
    pub output: Option<Text>,
}

/// What sort of failure an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The template does not parse.
    Syntax,
    /// An expression or a function failed.
    Execution,
    /// The chart called `fail`, or `required` on nothing. The message is the chart's own words.
    Refused,
    /// The cluster gave no answer to a `lookup`.
    Lookup,
    /// The render used up a part of its budget.
    Limit(Limit),
    /// The render was cancelled.
    Cancelled,
}

/// A part of the [`Budget`](crate::Budget).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// Nested calls.
    Depth,
    /// Nesting within a template, YAML or JSON.
    Nesting,
    /// Items of one list.
    ListItems,
    /// Bytes of one string.
    StringBytes,
    /// Bytes of the whole render.
    RenderBytes,
    /// Evaluation steps.
    Steps,
    /// The deadline.
    Time,
}

/// The result of anything that runs inside a render.
pub(crate) type Result<T, E = Fault> = std::result::Result<T, E>;

/// An [`Error`] on its way out of the evaluator, which adds the function's name and the sites.
#[derive(Debug)]
pub(crate) struct Fault(pub(crate) Box<Error>);

impl Fault {
    /// A function's error or panic. The message names types, never data, which may be secret.
    #[cold]
    pub fn new(message: impl Into<String>) -> Self {
        Fault::of(ErrorKind::Execution, message)
    }

    #[cold]
    pub fn of(kind: ErrorKind, message: impl Into<String>) -> Self {
        Fault(Box::new(Error { kind, message: message.into(), sites: Vec::new(), output: None }))
    }

    /// The render would go over `limit`, which is set to `allowed`.
    #[cold]
    pub fn limit(limit: Limit, allowed: u64) -> Self {
        let message = match limit {
            Limit::Depth => format!("include, template and tpl calls nest more than {allowed} deep"),
            Limit::Nesting => format!("more than {allowed} levels of nesting, or a value that holds itself"),
            Limit::ListItems => format!("a list or map would have more than {allowed} items"),
            Limit::StringBytes => format!("a string would have more than {allowed} bytes"),
            Limit::RenderBytes => format!("the render would take more than {allowed} bytes"),
            Limit::Steps => format!("the render takes more than {allowed} steps"),
            Limit::Time => "the render ran out of time".to_owned(),
        };
        Fault::of(ErrorKind::Limit(limit), message)
    }

    /// Whether the render must end, even in a function that hides its errors, as `toYaml` does.
    pub fn is_fatal(&self) -> bool {
        matches!(self.0.kind, ErrorKind::Limit(_) | ErrorKind::Cancelled)
    }

    pub fn into_error(self) -> Error {
        *self.0
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }
}
