//! A chart in memory: its files, its metadata and its subcharts.
//!
//! `folder` and `archive` give a flat list of files, and `package` sorts that list into a tree of charts.

mod allowance;
mod archive;
mod bounds;
mod document;
mod folder;
mod ignore;
mod location;
mod metadata;
mod package;
mod pool;
mod stored;
#[cfg(test)]
mod tests;
pub(crate) mod values_file;

use std::collections::BTreeMap;
use std::fmt::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use chartproof_gocompat::Text;
use chartproof_template::File;
use sha2::{Digest, Sha256};

use crate::base::input::without_bom;
use crate::schema::Retriever;
use crate::{Error, ErrorKind, Limits, Location, Result};
use allowance::Allowance;
pub(crate) use bounds::{Bounds, is_within, real};
use folder::Found;
pub(crate) use metadata::{Dependency, Lock, Metadata};
pub(crate) use package::Package;

/// A loaded chart with its subcharts. Clones are cheap, and share whatever has been parsed.
#[derive(Clone)]
pub struct Chart(Arc<Loaded>, Option<Retriever>);

struct Loaded {
    root: Package,
    folder: Option<PathBuf>,
    outward_links: Vec<String>,
    size: usize,
    unpacked: OnceLock<Vec<File>>,
    digest: OnceLock<String>,
    quickly_packed: OnceLock<usize>,
}

impl Chart {
    /// Loads a folder or an archive. `.helmignore` applies to a folder only, as in Helm. If its schema refers
    /// to a URL, load it with a [`Fetcher`](crate::Fetcher) instead.
    pub fn open(path: impl AsRef<Path>, limits: &Limits) -> Result<Chart> {
        let path = path.as_ref();
        let name = path.to_string_lossy();
        let mut allowance = Allowance::pooled(limits);
        let about = path.metadata().map_err(|cause| Error::io("open the chart", path, &cause))?;
        if about.is_dir() {
            let found = folder::read(path, &mut allowance)?;
            return Chart::assemble(found, &name, Some(path), allowance);
        }
        let packed = folder::read_file(path, &about, &mut Allowance::new(limits))?;
        let files = archive::unpack(&packed, &name, &mut allowance)?;
        Chart::assemble(files.into(), &name, None, allowance)
    }

    /// Loads the bytes of a `.tgz`.
    pub fn from_archive(archive: impl AsRef<[u8]>, limits: &Limits) -> Result<Chart> {
        let mut allowance = Allowance::pooled(limits);
        let files = archive::unpack(archive.as_ref(), "the chart archive", &mut allowance)?;
        Chart::assemble(files.into(), "", None, allowance)
    }

    /// Loads files named from the chart's root, such as `templates/a.yaml`. As in an archive,
    /// `.helmignore` hides none of them.
    pub fn from_files<P: AsRef<str>, B: Into<Vec<u8>>>(
        files: impl IntoIterator<Item = (P, B)>,
        limits: &Limits,
    ) -> Result<Chart> {
        let files = files.into_iter().map(|(path, bytes)| given_file(path.as_ref(), bytes.into().into()));
        Chart::of_files(archive::without_repeats(files.collect::<Result<_>>()?), None, limits)
    }

    /// The name in Chart.yaml.
    pub fn name(&self) -> &str {
        &self.metadata().name
    }

    /// The version in Chart.yaml.
    pub fn version(&self) -> &str {
        &self.metadata().version
    }

    /// The `appVersion` in Chart.yaml, if it has one.
    pub fn app_version(&self) -> Option<&str> {
        Some(&*self.metadata().app_version).filter(|version| !version.is_empty())
    }

    /// Whether Chart.yaml says `deprecated: true`.
    pub fn is_deprecated(&self) -> bool {
        self.metadata().deprecated
    }

    /// `sha256:…` of the names and contents of the files, subcharts unpacked. It does not depend on
    /// timestamps or compression, so it is not the digest of the archive.
    pub fn digest(&self) -> &str {
        self.0.digest.get_or_init(|| {
            let mut hash = Sha256::new();
            let mut add = |part: &[u8]| {
                hash.update((part.len() as u64).to_le_bytes());
                hash.update(part);
            };
            for file in self.files() {
                add(file.name.as_bytes());
                add(&file.bytes);
            }
            // CRDs are the only files whose order in an archive shows in a render.
            self.root().visit(&mut |package| package.crds().for_each(|file| add(file.name.as_bytes())));
            hash.finalize().iter().fold(String::from("sha256:"), |mut text, byte| {
                let _ = write!(text, "{byte:02x}");
                text
            })
        })
    }

    /// The contents of a file, by its path from the chart's root. A subchart's files are under
    /// `charts/NAME/`, also where it came as an archive.
    pub fn file(&self, path: &str) -> Option<&[u8]> {
        if let Some(file) = self.packed_files().iter().find(|file| *file.name == *path) {
            return Some(&file.bytes);
        }
        let files = path.starts_with("charts/").then(|| self.files())?;
        files.binary_search_by(|file| (*file.name).cmp(path)).ok().map(|index| &*files[index].bytes)
    }

    pub(crate) fn root(&self) -> &Package {
        &self.0.root
    }

    /// What downloads the schemas that the chart's own refer to.
    pub(crate) fn retriever(&self) -> Option<&Retriever> {
        self.1.as_ref()
    }

    pub(crate) fn with_retriever(self, retriever: Retriever) -> Chart {
        Chart(self.0, Some(retriever))
    }

    /// Chart.yaml, with requirements.yaml laid over it.
    pub(crate) fn metadata(&self) -> &Metadata {
        &self.root().metadata
    }

    /// Chart.lock or requirements.lock.
    pub(crate) fn lock(&self) -> Option<&Lock> {
        self.root().lock.as_ref()
    }

    /// The metadata of each chart directly under `charts/`.
    pub(crate) fn subcharts(&self) -> Vec<&Metadata> {
        self.root().subcharts.iter().map(|subchart| &subchart.package.metadata).collect()
    }

    /// The files as they were loaded: a nested archive is one file.
    pub(crate) fn packed_files(&self) -> &[File] {
        &self.root().packed
    }

    /// Every file, sorted by path. A subchart's are under `charts/NAME/` by the name in its Chart.yaml,
    /// whether it came as a folder or as an archive.
    pub(crate) fn files(&self) -> &[File] {
        self.0.unpacked.get_or_init(|| {
            let mut files = self.root().unpacked();
            files.sort_by(|a, b| a.name.cmp(&b.name));
            files
        })
    }

    /// The folder that the chart was read from.
    pub(crate) fn folder(&self) -> Option<&Path> {
        self.0.folder.as_deref()
    }

    /// The symbolic links by which files from outside the folder became the chart's.
    pub(crate) fn outward_links(&self) -> &[String] {
        &self.0.outward_links
    }

    /// Reads the files that `.helmignore` hid. An archive has none.
    pub(crate) fn ignored_files(&self, limits: &Limits) -> Result<Vec<File>> {
        self.folder().map_or(Ok(Vec::new()), |path| folder::read_ignored(path, &mut Allowance::new(limits)))
    }

    /// Roughly the memory that the chart holds.
    pub(crate) fn size(&self) -> usize {
        self.0.size
    }

    /// The chart with files replaced, added, or removed by `None`. A path is one of
    /// [`files`](Self::files), one of [`packed_files`](Self::packed_files), or new.
    pub(crate) fn with_files(
        &self,
        changes: impl IntoIterator<Item = (String, Option<Bytes>)>,
        limits: &Limits,
    ) -> Result<Chart> {
        let packed: foldhash::HashSet<&str> = self.packed_files().iter().map(|file| &*file.name).collect();
        let (direct, nested): (BTreeMap<_, _>, BTreeMap<_, _>) =
            changes.into_iter().partition(|(path, _)| {
                let subchart = path.strip_prefix("charts/").and_then(|rest| rest.split_once('/'));
                packed.contains(&**path)
                    || subchart
                        .is_none_or(|(name, _)| !self.subcharts().iter().any(|known| known.name == name))
            });
        let mut chart = self.clone();
        if !direct.is_empty() {
            chart = Chart::of_files(changed(self.packed_files().to_vec(), direct)?, self.folder(), limits)?;
        }
        if !nested.is_empty() {
            chart = Chart::of_files(changed(chart.root().unpacked(), nested)?, self.folder(), limits)?;
        }
        Ok(self.succeeded_by(chart))
    }

    /// The same chart with each subchart as a folder of its own, so that no two share a package.
    pub(crate) fn unpacked(&self, limits: &Limits) -> Result<Chart> {
        Ok(self.succeeded_by(Chart::of_files(self.root().unpacked(), self.folder(), limits)?))
    }

    /// `chart`, which is made of this one's files, with the values that this one has parsed and its retriever.
    fn succeeded_by(&self, chart: Chart) -> Chart {
        let mut known = Vec::new();
        self.root().visit(&mut |package| known.push(&package.defaults));
        let known: foldhash::HashMap<_, _> = known.into_iter().map(|it| (it.address(), it)).collect();
        chart.root().visit(&mut |Package { defaults, .. }| {
            known.get(&defaults.address()).inspect(|same| defaults.learn_from(same));
        });
        Chart(chart.0, self.1.clone())
    }

    /// The dependencies that the root declares and `charts/` lacks. Helm looks at their names only.
    pub(crate) fn missing_dependencies(&self) -> Vec<&Dependency> {
        let present: foldhash::HashSet<&str> = self.subcharts().iter().map(|found| &*found.name).collect();
        self.metadata().dependencies().iter().filter(|wanted| !present.contains(&*wanted.name)).collect()
    }

    /// Fails if there are [`missing_dependencies`](Self::missing_dependencies).
    pub(crate) fn check_dependencies(&self) -> Result<()> {
        let missing: Vec<&str> = self.missing_dependencies().iter().map(|wanted| &*wanted.name).collect();
        if missing.is_empty() {
            return Ok(());
        }
        let message = format!("declared as dependencies, but missing from charts/: {}", missing.join(", "));
        Err(Error::new(ErrorKind::Chart, message)
            .at(Location::file(format!("{}/Chart.yaml", self.name())))
            .with_hint("fetch them with `chartproof dependency build`, or pass --dependency-update"))
    }

    fn of_files(files: Vec<File>, folder: Option<&Path>, limits: &Limits) -> Result<Chart> {
        let mut allowance = Allowance::new(limits);
        files.iter().try_for_each(|file| allowance.spend_on_entry(file.bytes.len() as u64, &file.name))?;
        Chart::assemble(files.into(), "", folder, allowance)
    }

    /// `origin` names the chart in errors until its Chart.yaml has been read.
    fn assemble(
        Found { files, outward_links }: Found,
        origin: &str,
        folder: Option<&Path>,
        mut allowance: Allowance<'_>,
    ) -> Result<Chart> {
        let root = package::assemble(files, origin, &mut allowance)?;
        Ok(Chart(
            Arc::new(Loaded {
                root,
                folder: folder.map(Path::to_path_buf),
                outward_links,
                size: allowance.spent(),
                unpacked: OnceLock::new(),
                digest: OnceLock::new(),
                quickly_packed: OnceLock::new(),
            }),
            None,
        ))
    }
}

impl fmt::Debug for Chart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Chart").field("name", &self.name()).field("version", &self.version()).finish()
    }
}

/// A file as Helm keeps it, which is without a byte order mark.
fn chart_file(name: impl Into<Text>, bytes: Bytes) -> File {
    File { name: name.into(), bytes: bytes.slice_ref(without_bom(&bytes)) }
}

fn given_file(path: &str, bytes: Bytes) -> Result<File> {
    match archive::contained(path) {
        Ok(name) => Ok(chart_file(name, bytes)),
        Err(fault) => Err(Error::new(ErrorKind::Chart, format!("the chart's file {path:?} {fault}"))),
    }
}

fn changed(files: Vec<File>, mut changes: BTreeMap<String, Option<Bytes>>) -> Result<Vec<File>> {
    let mut result = Vec::with_capacity(files.len() + changes.len());
    for file in files {
        match changes.remove(&*file.name) {
            Some(change) => result.extend(change.map(|bytes| chart_file(file.name, bytes))),
            None => result.push(file),
        }
    }
    for (path, bytes) in changes {
        result.extend(bytes.map(|bytes| given_file(&path, bytes)).transpose()?);
    }
    Ok(result)
}
