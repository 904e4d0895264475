//! A chart in memory: its files, its metadata and its subcharts.
#![allow(unused, clippy::todo)]

mod metadata;

use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use chartproof_template::File;

pub(crate) use metadata::{Dependency, Lock, Metadata};

use crate::{Limits, Result};

/// A loaded chart with its subcharts. Clones are cheap, and share whatever has been parsed.
#[derive(Clone, Debug)]
pub struct Chart(Arc<()>);

impl Chart {
    /// Loads a folder or an archive. `.helmignore` applies to a folder only, as in Helm.
    pub fn open(path: impl AsRef<Path>, limits: &Limits) -> Result<Chart> {
        todo!()
    }
    /// Loads the bytes of a `.tgz`.
    pub fn from_archive(archive: impl AsRef<[u8]>, limits: &Limits) -> Result<Chart> {
        todo!()
    }
    /// Loads files named from the chart's root, such as `templates/a.yaml`.
    pub fn from_files<P: AsRef<str>, B: Into<Vec<u8>>>(
        files: impl IntoIterator<Item = (P, B)>,
        limits: &Limits,
    ) -> Result<Chart> {
        todo!()
    }
    /// The name in Chart.yaml.
    pub fn name(&self) -> &str {
        todo!()
    }
    /// The version in Chart.yaml.
    pub fn version(&self) -> &str {
        todo!()
    }
    /// `sha256:…` of the names and contents of the files.
    pub fn digest(&self) -> &str {
        todo!()
    }
    /// The contents of a file, by its path from the chart's root.
    pub fn file(&self, path: &str) -> Option<&[u8]> {
        todo!()
    }
    /// Chart.yaml, with requirements.yaml laid over it.
    pub(crate) fn metadata(&self) -> &Metadata {
        todo!()
    }
    /// Chart.lock or requirements.lock.
    pub(crate) fn lock(&self) -> Option<&Lock> {
        todo!()
    }
    /// The metadata of each chart directly under `charts/`.
    pub(crate) fn subcharts(&self) -> Vec<&Metadata> {
        todo!()
    }
    /// The files as they were loaded: a nested archive is one file.
    pub(crate) fn packed_files(&self) -> &[File] {
        todo!()
    }
    /// Every file, sorted by path. A subchart's are under `charts/NAME/` by the name in its Chart.yaml,
    /// whether it came as a folder or as an archive.
    pub(crate) fn files(&self) -> &[File] {
        todo!()
    }
    /// The folder that the chart was read from.
    pub(crate) fn folder(&self) -> Option<&Path> {
        todo!()
    }
    /// Reads the files that `.helmignore` hid. An archive has none.
    pub(crate) fn ignored_files(&self, limits: &Limits) -> Result<Vec<File>> {
        todo!()
    }
    /// Roughly the memory that the chart holds.
    pub(crate) fn size(&self) -> usize {
        todo!()
    }
    /// The chart with files replaced, added, or removed by `None`. A path is one of
    /// [`files`](Self::files), one of [`packed_files`](Self::packed_files), or new.
    pub(crate) fn with_files(
        &self,
        changes: impl IntoIterator<Item = (String, Option<Bytes>)>,
        limits: &Limits,
    ) -> Result<Chart> {
        todo!()
    }
    /// The dependencies that the root declares and `charts/` lacks.
    pub(crate) fn missing_dependencies(&self) -> Vec<&Dependency> {
        todo!()
    }
    /// Fails if there are [`missing_dependencies`](Self::missing_dependencies).
    pub(crate) fn check_dependencies(&self) -> Result<()> {
        todo!()
    }
}
