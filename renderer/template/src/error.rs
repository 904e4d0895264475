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
