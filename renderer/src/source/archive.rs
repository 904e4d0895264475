//! A packaged chart: its bytes, the chart in them, and who signed it.

use std::fmt::{self, Write};
use std::fs;
use std::path::{Component, Path, PathBuf};

use bytes::Bytes;
use flate2::{Compression, write::GzEncoder};
use sha2::{Digest, Sha256};

#[cfg(feature = "verify")]
use super::remote::verify;
use super::{Call, failure};
use crate::base::atomic::{self, Readers};
use crate::base::input;
use crate::base::scratch::Writing;
use crate::{Chart, Error, ErrorKind, Limits, Result};

/// A chart's `.tgz` as its server holds it.
#[derive(Clone)]
pub struct Archive {
    pub(super) file_name: String,
    pub(super) bytes: Bytes,
    pub(super) chart: Chart,
    /// The version as the index or the tag spells it.
    pub(super) version: String,
    pub(super) manifest: Option<(String, String)>,
    pub(super) provenance: Option<Bytes>,
    pub(super) signer: Option<Signer>,
}

/// The key that signed a chart.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Signer {
    /// The key's user IDs.
    pub identities: Vec<String>,
    /// The primary key's fingerprint, in upper-case hexadecimal.
    pub fingerprint: String,
}

/// `sha256:…` of some bytes.
pub(super) fn digest_of(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().fold("sha256:".to_owned(), |mut text, byte| {
        let _ = write!(text, "{byte:02x}");
        text
    })
}

pub(super) fn provenance_path(archive: &Path) -> PathBuf {
    archive.with_added_extension("prov")
}

/// Whether a name from a server or a chart stays inside the folder that it is joined to.
pub(super) fn is_file_name(name: &str) -> bool {
    let mut parts = Path::new(name).components();
    matches!((parts.next(), parts.next()), (Some(Component::Normal(_)), None))
        && !name.contains(|c: char| c == '/' || c == '\\' || c.is_control())
}

/// The name that `helm package` gives the chart's archive.
pub(super) fn file_name_of(chart: &Chart) -> Result<String> {
    Some(format!("{}-{}.tgz", chart.name(), chart.version())).filter(|name| is_file_name(name)).ok_or_else(
        || Error::new(ErrorKind::Chart, format!("the chart's name {:?} cannot name a file", chart.name())),
    )
}

impl Archive {
    pub(super) fn new(file_name: String, bytes: Bytes, chart: Chart) -> Self {
        let version = chart.version().to_owned();
        Archive { file_name, bytes, chart, version, manifest: None, provenance: None, signer: None }
    }

    pub(super) fn open(path: &Path, limits: &Limits) -> Result<Self> {
        let bytes = Bytes::from(input::read_file(path, limits)?);
        let chart = Chart::from_archive(&bytes, limits)?;
        Ok(Archive::new(path.file_name().unwrap_or_default().to_string_lossy().into_owned(), bytes, chart))
    }

    pub(super) fn open_verified(path: &Path, keyring: &Path, call: &Call<'_>) -> Result<Self> {
        if path.is_dir() {
            return Err(failure(format!(
                "{} is a folder, and only an archive can be verified",
                path.display()
            )));
        }
        let mut archive = Archive::open(path, call.limits)?;
        archive.provenance = Some(input::read_file(&provenance_path(path), call.limits)?.into());
        archive.signer = Some(verify(&archive, keyring)?);
        Ok(archive)
    }

    /// Packages a chart. The same files always give the same bytes.
    pub(super) fn pack(chart: Chart) -> Result<Self> {
        let file_name = file_name_of(&chart)?;
        let packed = || {
            let mut tar = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
            for file in chart.packed_files() {
                let mut header = tar::Header::new_gnu();
                header.set_entry_type(tar::EntryType::Regular);
                header.set_size(file.bytes.len() as u64);
                header.set_mode(0o644);
                tar.append_data(&mut header, format!("{}/{}", chart.name(), file.name), &*file.bytes)?;
            }
            tar.into_inner()?.finish()
        };
        let bytes = packed().map_err(|cause| Error::io("package", Path::new(&file_name), &cause))?;
        Ok(Archive::new(file_name, bytes.into(), chart))
    }

    /// The chart in the archive.
    pub fn chart(&self) -> &Chart {
        &self.chart
    }

    /// The `.tgz` itself.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// `sha256:…` of the bytes.
    pub fn digest(&self) -> String {
        digest_of(&self.bytes)
    }

    /// For a chart from a registry: the reference that was pulled, and the digest of its manifest.
    pub fn manifest(&self) -> Option<(&str, &str)> {
        self.manifest.as_ref().map(|(reference, digest)| (reference.as_str(), digest.as_str()))
    }

    /// Who signed the chart, if it was [verified](super::ChartRef::verify).
    pub fn signer(&self) -> Option<&Signer> {
        self.signer.as_ref()
    }

    /// Writes the archive into `folder` under Helm's name for it, beside its provenance file if that was
    /// fetched. Returns the archive's path.
    pub fn save(&self, folder: impl AsRef<Path>) -> Result<PathBuf> {
        let path = folder.as_ref().join(&self.file_name);
        atomic::write(&path, &self.bytes, Readers::All)?;
        if let Some(provenance) = &self.provenance {
            atomic::write(&provenance_path(&path), provenance, Readers::All)?;
        }
        Ok(path)
    }

    /// Writes the chart's files into a new folder of the chart's name in `folder`, and returns its path.
    pub fn unpack(&self, folder: impl AsRef<Path>) -> Result<PathBuf> {
        // `create_dir_all` cannot make a path that ends in a dot.
        let folder: PathBuf = Path::new(".").join(folder).components().collect();
        let (folder, name) = (folder.as_path(), self.chart.name());
        if !is_file_name(name) {
            return Err(Error::new(
                ErrorKind::Chart,
                format!("the chart's name {name:?} cannot name a folder"),
            ));
        }
        let target = folder.join(name);
        if target.symlink_metadata().is_ok() {
            let message = format!("cannot unpack the chart: {} already exists", target.display());
            return Err(Error::new(ErrorKind::Io, message));
        }
        // Callers take a folder that exists for a finished one, so it appears all at once.
        let unpacked = || {
            let _writing = Writing::begin();
            fs::create_dir_all(folder)?;
            let scratch = tempfile::Builder::new().prefix(".chartproof-").tempdir_in(folder)?;
            let root = scratch.path().join(name);
            for file in self.chart.packed_files() {
                if !Path::new(&*file.name).components().all(|part| matches!(part, Component::Normal(_))) {
                    return Err(std::io::Error::other(format!("{:?} leads out of the chart", file.name)));
                }
                let path = root.join(&*file.name);
                fs::create_dir_all(path.parent().unwrap_or(&root))?;
                fs::write(path, &file.bytes)?;
            }
            fs::rename(root, &target)
        };
        unpacked().map_err(|cause| Error::io("unpack the chart into", &target, &cause))?;
        Ok(target)
    }
}

impl fmt::Debug for Archive {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Archive").field("file_name", &self.file_name).finish_non_exhaustive()
    }
}

#[cfg(not(feature = "verify"))]
fn verify(archive: &Archive, _: &Path) -> Result<Signer> {
    Err(failure(format!(
        "cannot verify {}: chartproof was built without its `verify` feature",
        archive.file_name
    )))
}
