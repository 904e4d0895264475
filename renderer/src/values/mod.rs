//! The user's values, and how they merge with a chart's own.
#![allow(unused, clippy::todo)]

use std::path::PathBuf;

use chartproof_gocompat::{Data, Map, Text};
use chartproof_template::{ChartScope, File};

use crate::dialect::Dialect;
use crate::{Chart, Limits, Result};

/// An ordered list of values in which the later entry wins. Nothing is read or parsed before a render.
///
/// Helm applies its flags by kind, whatever their order: `-f`, `--set-json`, `--set`, `--set-string`,
/// `--set-file`, `--set-literal`. Add entries in that order to get its result.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Values {}

impl Values {
    /// An empty list.
    pub fn new() -> Self {
        Self::default()
    }
    /// Adds a YAML file, as `-f` does.
    pub fn file(self, path: impl Into<PathBuf>) -> Self {
        todo!()
    }
    /// Adds YAML text. `label` names it in errors.
    pub fn yaml(self, label: impl Into<String>, text: impl Into<Vec<u8>>) -> Self {
        todo!()
    }
    /// Adds `a.b=1,c={x,y}`, as `--set` does.
    pub fn set(self, assignments: impl Into<String>) -> Self {
        todo!()
    }
    /// Adds assignments whose values stay strings, as `--set-string` does.
    pub fn set_string(self, assignments: impl Into<String>) -> Self {
        todo!()
    }
    /// Adds assignments whose values are JSON, as `--set-json` does.
    pub fn set_json(self, assignments: impl Into<String>) -> Self {
        todo!()
    }
    /// Adds assignments whose values are the contents of the named files, as `--set-file` does.
    pub fn set_file(self, assignments: impl Into<String>) -> Self {
        todo!()
    }
    /// Gives the contents of a file that `set_file` names, such as `-` or a URL, so that it is not read.
    pub fn with_file_contents(self, name: impl Into<String>, contents: impl Into<Vec<u8>>) -> Self {
        todo!()
    }
    /// The names of the files that the `set_file` entries would read.
    pub fn set_file_names(&self) -> Vec<String> {
        todo!()
    }
    /// Adds one assignment whose value is taken as it stands, as `--set-literal` does.
    pub fn set_literal(self, assignment: impl Into<String>) -> Self {
        todo!()
    }
    /// Sets one path, such as `a.b[0].c` or `a["x.y"]`, to `value`, typed as `--set` types it.
    pub fn set_path(self, path: impl Into<String>, value: impl Into<String>) -> Self {
        todo!()
    }
    /// Sets one path to a string.
    pub fn set_path_string(self, path: impl Into<String>, value: impl Into<String>) -> Self {
        todo!()
    }
    /// Sets one top-level key, dots and all, to the YAML `value`, typed as a values file types it.
    pub fn literal(self, key: impl Into<String>, value: impl Into<String>) -> Self {
        todo!()
    }
    /// Marks the last entry as coming from a Secret, so that reports mask what it sets.
    pub fn secret(self) -> Self {
        todo!()
    }
    /// Names the last entry in errors and explanations.
    pub fn labelled(self, label: impl Into<String>) -> Self {
        todo!()
    }
    /// Adds every entry of `later`.
    pub fn then(self, later: &Values) -> Self {
        todo!()
    }
    /// Whether there is no entry.
    pub fn is_empty(&self) -> bool {
        todo!()
    }

    /// Adds values that are parsed already.
    pub(crate) fn map(self, label: impl Into<String>, map: Map) -> Self {
        todo!()
    }
    /// Sets one path to a value that is typed already.
    pub(crate) fn set_path_data(self, path: impl Into<String>, value: Data) -> Self {
        todo!()
    }
    /// Reads and merges every entry.
    pub(crate) fn merge(&self, dialect: &Dialect, limits: &Limits) -> Result<Map> {
        todo!()
    }
    /// The last entry that set `path` or anything below it.
    pub(crate) fn origin(&self, path: &[Step], dialect: &Dialect, limits: &Limits) -> Result<Option<Origin>> {
        todo!()
    }
    /// The paths of the scalars in the merged values that a secret entry set.
    pub(crate) fn secret_paths(&self, dialect: &Dialect, limits: &Limits) -> Result<Vec<Vec<Step>>> {
        todo!()
    }
}

/// The entry that set a value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Origin {
    /// Its place in the list, from 0.
    pub index: usize,
    /// Such as `values/prod.yaml` or `--set`.
    pub label: String,
    pub is_secret: bool,
}

/// One step of a path into values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    Key(Text),
    Index(usize),
}

/// Reads a path such as `a.b[0]["x.y"]`.
pub(crate) fn parse_path(path: &str) -> Result<Vec<Step>> {
    todo!()
}

/// A chart and its values, ready to render.
#[derive(Debug)]
pub(crate) struct Prepared {
    pub scope: ChartScope,
    pub values: Map,
    /// The files of `crds/` in the enabled charts, named as Helm prints them, in its order.
    pub crds: Vec<File>,
    /// The root chart's `kubeVersion`.
    pub kube_version: Option<String>,
    pub warnings: Vec<String>,
    /// The schemas of the enabled charts.
    pub schemas: Schemas,
}

/// The `values.schema.json` files of a chart tree.
#[derive(Clone, Debug, Default)]
pub(crate) struct Schemas {}

impl Schemas {
    pub fn is_empty(&self) -> bool {
        todo!()
    }
    /// Checks [`Prepared::values`]. A caller that told [`prepare`] not to can run this beside the
    /// render; its error comes before any of the render's.
    pub fn validate(&self, values: &Map) -> Result<()> {
        todo!()
    }
}

/// Does all that Helm does between loading a chart and rendering it.
pub(crate) fn prepare(
    chart: &Chart,
    user: &Map,
    dialect: &'static Dialect,
    validate_schemas: bool,
    limits: &Limits,
) -> Result<Prepared> {
    todo!()
}
