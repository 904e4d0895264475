//! Tells whether a chart has changed, where possible without unpacking it.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use sha2::{Digest, Sha256};

use super::dependencies::{local_folder, mismatch};
use super::mirrors::{Mirror, Mirrors};
use super::place::Place;
use super::stamp::Stamp;
use super::{ChartRef, Fetcher, remote};
use crate::base::gate::lock;
use crate::base::input;
use crate::chart::Dependency;
use crate::schema::Retriever;
use crate::{Chart, Helm, Limits, Result};

const MOST_REMEMBERED: usize = 4096;

/// The digests of archives on disk.
#[derive(Default)]
pub(super) struct Fingerprints(Mutex<HashMap<PathBuf, (Stamp, [u8; 32])>>);

impl Fingerprints {
    fn of(&self, archive: &Path, limits: &Limits) -> Result<[u8; 32]> {
        let stamp = Stamp::of(&[archive.to_owned()]);
        if let Some((_, digest)) = lock(&self.0).get(archive).filter(|(known, _)| Some(*known) == stamp) {
            return Ok(*digest);
        }
        let digest = Sha256::digest(input::read_file(archive, limits)?).into();
        let mut known = lock(&self.0);
        if known.len() >= MOST_REMEMBERED {
            known.clear();
        }
        known.extend(stamp.map(|stamp| (archive.to_owned(), (stamp, digest))));
        Ok(digest)
    }
}

/// Adds all that is at `path`, which is no chart. No link is followed.
fn add_files(digest: &mut Sha256, path: &Path, limits: &Limits) -> Result<()> {
    let mut walk = ignore::WalkBuilder::new(path);
    walk.standard_filters(false).sort_by_file_name(Ord::cmp).filter_entry(|it| it.file_name() != ".git");
    for entry in walk.build().flatten().filter(|it| !it.path().is_dir() || it.path_is_symlink()) {
        limits.check_cancelled()?;
        let file = entry.path();
        let contents = match file.read_link() {
            Ok(target) => target.into_os_string().into_encoded_bytes(),
            Err(_) => input::read_file(file, limits)?,
        };
        digest.update(file.strip_prefix(path).unwrap_or(file).as_os_str().as_encoded_bytes());
        digest.update(Sha256::digest(contents));
    }
    Ok(())
}

impl Fetcher {
    /// A digest that changes whenever [`chart`](Self::chart) would give other files, or a schema that
    /// validating them has downloaded is no longer the same.
    pub(crate) fn source_digest(
        &self,
        reference: &ChartRef,
        helm: Helm,
        limits: &Limits,
    ) -> Result<[u8; 32]> {
        let call = self.call_for(reference, limits);
        let files = match Place::of(reference, helm, &call)? {
            Place::Disk(path) if path.is_file() => {
                // The signature may have changed though the archive has not.
                call.keyring.map(|_| self.chart(reference, helm, limits)).transpose()?;
                self.0.fingerprints.of(&path, limits)?
            }
            Place::Remote(address) if call.keyring.is_none() => {
                Sha256::digest(remote::content(&address, &call)?).into()
            }
            _ => Sha256::digest(self.chart(reference, helm, limits)?.digest()).into(),
        };
        let schemas = remote::schema_digests(&files, &reference.mirrors, &self.call(limits));
        Ok(Sha256::new().chain_update(files).chain_update(schemas.join("\n")).finalize().into())
    }

    /// A digest of the chart as the user's files give it. It asks no server: what is remote counts by its address. A
    /// chart that cannot be had has one too, since it must not fail a change that leaves it alone.
    pub(crate) fn written_digest(
        &self,
        reference: &ChartRef,
        helm: Helm,
        limits: &Limits,
    ) -> Result<[u8; 32]> {
        let mut digest = Sha256::new();
        let mut pending = match Place::of(reference, helm, &self.call_for(reference, limits)) {
            Ok(Place::Disk(path)) if path.is_file() => return self.0.fingerprints.of(&path, limits),
            Ok(Place::Disk(path)) => vec![path],
            Ok(Place::Remote(address)) => return Ok(Sha256::digest(address.to_string()).into()),
            Err(_) => return Ok(Sha256::digest(format!("no {reference} {:?}", reference.tag_filter)).into()),
        };
        let mut seen = HashSet::new();
        while let Some(path) = pending.pop() {
            if !seen.insert(path.canonicalize().ok()) {
                continue;
            }
            let Ok(chart) = reference.mirrors.open(&path, limits) else {
                add_files(&mut digest, &path, limits)?;
                continue;
            };
            digest.update(chart.digest());
            let locked = chart.lock().map_or(&[][..], |lock| &lock.dependencies);
            for declared in chart.missing_dependencies() {
                let is_pin = |pin: &&Dependency| {
                    pin.name == declared.name && mismatch(&declared.version, &pin.version).is_none()
                };
                let dependency = locked.iter().find(is_pin).unwrap_or(declared);
                if let Some(way) = dependency.repository.strip_prefix("file://") {
                    pending.extend(local_folder(&path, way, limits));
                }
                match reference.mirrors.of_dependency(dependency, chart.metadata().dependencies(), limits) {
                    Ok(Some(Mirror::Folder(folder))) => pending.push(folder),
                    Ok(Some(Mirror::Address(address))) => digest.update(address),
                    Ok(None) => {}
                    Err(_) => digest.update("not in its mirror"),
                }
            }
        }
        Ok(digest.finalize().into())
    }

    /// `chart`, with the schemas that its own refers to downloaded through this fetcher.
    pub(crate) fn with_schemas(&self, chart: Chart) -> Chart {
        self.with_retriever(chart, None, &Mirrors::default())
    }

    /// Lets the chart's schemas refer to URLs. What they read is noted under the digest of the chart's files
    /// that [`source_digest`](Self::source_digest) starts from.
    pub(super) fn with_retriever(&self, chart: Chart, place: Option<Place>, mirrors: &Mirrors) -> Chart {
        let mirrors = mirrors.clone();
        let (fetcher, plain) = (self.clone(), chart.clone());
        chart.with_retriever(Retriever(Arc::new(move |url, limits| {
            let files = match &place {
                Some(Place::Disk(path)) if path.is_file() => fetcher.0.fingerprints.of(path, limits)?,
                _ => Sha256::digest(plain.digest()).into(),
            };
            remote::read_schema(url, &files, &mirrors, &fetcher.call(limits))
        })))
    }
}
