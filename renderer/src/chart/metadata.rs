//! Chart.yaml, requirements.yaml and the lock files, typed and checked as Helm does.

use chartproof_gocompat::{Data, Map};

/// Chart.yaml. A field that the file leaves out is empty.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Metadata {
    pub api_version: String,
    pub name: String,
    pub version: String,
    pub app_version: String,
    pub kube_version: String,
    /// `type`: empty, `application` or `library`.
    pub kind: String,
    pub deprecated: bool,
    /// Helm treats an absent list and an empty one differently.
    pub dependencies: Option<Vec<Dependency>>,
    /// Every field but `dependencies`, under the file's own keys, without the empty ones.
    pub fields: Map,
}

/// One entry of `dependencies`.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Dependency {
    pub name: String,
    pub version: String,
    pub repository: String,
    pub condition: String,
    pub tags: Vec<String>,
    pub enabled: bool,
    pub import_values: Vec<Data>,
    pub alias: String,
}

/// Chart.lock or requirements.lock.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Lock {
    pub digest: String,
    pub dependencies: Vec<Dependency>,
}

impl Metadata {
    /// The declared dependencies.
    pub fn dependencies(&self) -> &[Dependency] {
        self.dependencies.as_deref().unwrap_or_default()
    }

    /// The whole file, typed, under its own keys and without empty fields.
    pub fn to_map(&self) -> Map {
        todo!()
    }
}

impl Dependency {
    /// The entry under the file's own keys. Of the empty fields only `name` and `repository` stay.
    pub fn to_map(&self) -> Map {
        todo!()
    }
}
