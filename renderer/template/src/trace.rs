//! What a render's templates read, and where.

use chartproof_gocompat::{Data, Text};

use crate::{Earlier, Experiment, Part, Query};

/// A place in a template.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Site {
    /// The template's full path. Text given to `tpl` has the path of the file that called `tpl`.
    pub file: Text,
    /// The line, from 1.
    pub line: u32,
    /// The byte offset within the line, from 0.
    pub column: u32,
    /// The length of the expression in bytes, within that line.
    pub length: u32,
    /// The text of the line.
    pub source_line: Text,
    /// Whether the place is in text given to `tpl`. Line and column then count within that text, and
    /// the next place of the call chain is the `tpl` call.
    pub in_tpl: bool,
}

/// Something that a template asked about the cluster or the release's history.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Fact {
    /// `.Capabilities.APIVersions.Has`, or `has` on that list, with its argument.
    ApiHas(Text),
    /// Any other use of `.Capabilities.APIVersions`: a `range`, printing, a function's argument.
    ApiList,
    /// Any part of `.Capabilities.KubeVersion`.
    KubeVersion,
    /// A call of `lookup`.
    Lookup(Query),
    /// `.Release.IsUpgrade`, `.Release.IsInstall` or `.Release.Revision`.
    Upgrade,
}

/// One fact, read at one place, on behalf of one output template.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FactRead {
    /// What was asked.
    pub fact: Fact,
    /// Where.
    pub site: Site,
    /// The `include`, `template` and `tpl` calls that led there, innermost first.
    pub callers: Vec<Site>,
    /// The template whose output was being written.
    pub output: Text,
}

/// What a traced render records.
pub enum Tracing<'a> {
    /// All of a [`Trace`], for which every template runs.
    FactsAndValues,
    /// A trace without its values.
    Facts {
        /// Other facts for some places.
        experiment: Option<&'a Experiment<'a>>,
        /// Renders from which templates may be recalled.
        earlier: Option<&'a mut dyn Earlier>,
    },
}

/// What a render read.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    /// Each distinct read, in the order of first occurrence.
    pub facts: Vec<FactRead>,
    /// Only [`Tracing::FactsAndValues`] records them.
    pub values: Option<ValueReads>,
    /// One for each of [`Output::files`](crate::Output).
    pub parts: Vec<Part>,
}

/// The values that a render read. A path is of map keys from the root of the job's values, and stands for all that
/// lies below it.
#[derive(Clone, Debug, Default)]
pub struct ValueReads {
    /// What may have been read: a map or a list counts whole once it is copied or ranged over.
    pub possibly: Vec<Vec<Text>>,
    /// What was read for sure. An empty key stands for the items of a list.
    pub certainly: Vec<Vec<Text>>,
    /// Each `0` or `false` for which an `if` or a `with` left a field out, with that field's name.
    pub dropped: Vec<(Vec<Text>, Text)>,
}

/// One call of a function or a method that took and gave plain values.
#[derive(Clone, Debug)]
pub struct Call {
    /// The template whose output was being written.
    pub output: Text,
    /// The function's name, or a method's with a dot in front. A method's first argument is its receiver.
    pub function: Text,
    /// Scalars, and lists of them. A time is as it prints, and a certificate is its PEM.
    pub arguments: Vec<Data>,
    /// The result as it prints. A certificate gives two: its own PEM, and its key's.
    pub results: Vec<Text>,
}
