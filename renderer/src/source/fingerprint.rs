//! Tells whether a chart has changed, where possible without unpacking it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use sha2::{Digest, Sha256};

use super::place::Place;
use super::stamp::Stamp;
use super::{ChartRef, Fetcher, remote};
use crate::base::gate::lock;
use crate::base::input;
use crate::{Helm, Limits, Result};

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

impl Fetcher {
    /// A digest that changes whenever [`chart`](Self::chart) would give other files.
    pub(crate) fn source_digest(
        &self,
        reference: &ChartRef,
        helm: Helm,
        limits: &Limits,
    ) -> Result<[u8; 32]> {
        let call = self.call_for(reference, limits);
        let recorded = match Place::of(reference, helm, &call)? {
            _ if call.keyring.is_some() => None,
            Place::Disk(path) if path.is_file() => return self.0.fingerprints.of(&path, limits),
            Place::Disk(_) => None,
            Place::Remote(address) => Some(remote::content(&address, &call)?),
        };
        Ok(match recorded {
            Some(content) => Sha256::digest(content).into(),
            None => Sha256::digest(self.chart(reference, helm, limits)?.digest()).into(),
        })
    }
}
