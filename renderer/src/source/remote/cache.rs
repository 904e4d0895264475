//! The cache on disk. Every file appears by a rename, so processes share it without locks.
//!
//! `blobs/` holds archives, provenance files and schemas under their digests, which are checked on each read.
//! `refs/` says which blob a request led to, and which schemas a chart refers to.
//! `indexes/` holds each repository's index after a line of
//! JSON. Whatever is damaged or of another format counts as absent.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::Download;
use crate::Limit;
use crate::base::atomic::{self, Readers};
use crate::source::Call;
use crate::source::archive::digest_of;

const FORMAT: u32 = 1;

/// A scratch file of this age was left by a killed process.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    content: T,
}

/// What a request led to.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Record {
    pub digest: String,
    /// The digest of the unpacked chart.
    pub content: String,
    pub file_name: String,
    pub chart_version: String,
    pub provenance: Option<String>,
    /// A registry's reference, and the digest of its manifest.
    pub manifest: Option<(String, String)>,
    /// Whether that registry names a manifest's digest in a header.
    #[serde(default)]
    pub tells_digest: bool,
    /// The checksum of an index that promises this digest.
    pub index: Option<u64>,
    /// The digest of the URL that was downloaded, and the validators of its reply.
    pub download: Option<(String, Validators)>,
}

/// What lets a server say that a file has not changed.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Validators {
    pub etag: Option<String>,
    pub last_modified: Option<String>,
}

/// One state of an index.
#[derive(Clone)]
pub(super) struct Edition {
    pub validators: Validators,
    pub checksum: u64,
}

#[derive(Serialize, Deserialize)]
struct IndexHeader {
    validators: Validators,
    length: usize,
    checksum: u64,
}

/// An index whose header has been read. The open file keeps it whole while others replace it.
pub(super) struct StoredIndex {
    header: IndexHeader,
    rest: BufReader<File>,
}

impl StoredIndex {
    pub fn edition(&self) -> Edition {
        Edition { validators: self.header.validators.clone(), checksum: self.header.checksum }
    }

    pub fn read(mut self) -> Option<Bytes> {
        let mut text = Vec::with_capacity(self.header.length);
        self.rest.read_to_end(&mut text).ok()?;
        (xxhash_rust::xxh3::xxh3_64(&text) == self.header.checksum).then(|| text.into())
    }
}

/// The hexadecimal part of a SHA-256 digest, if it is one.
pub(super) fn hex_of(digest: &str) -> Option<&str> {
    digest.strip_prefix("sha256:").filter(|hex| hex.len() == 64 && hex.bytes().all(|b| b.is_ascii_hexdigit()))
}

fn to_line<T: Serialize>(content: T) -> Vec<u8> {
    let mut line = serde_json::to_vec(&Versioned { version: FORMAT, content }).unwrap_or_default();
    line.push(b'\n');
    line
}

fn from_line<T: for<'de> Deserialize<'de>>(line: &[u8]) -> Option<T> {
    serde_json::from_slice::<Versioned<T>>(line).ok().filter(|it| it.version == FORMAT).map(|it| it.content)
}

pub(super) struct Cache<'a> {
    root: Option<PathBuf>,
    call: &'a Call<'a>,
}

impl<'a> Cache<'a> {
    pub fn of(call: &'a Call<'a>) -> Self {
        Cache { root: call.settings.cache_path(), call }
    }

    fn blob_path(&self, digest: &str) -> Option<PathBuf> {
        Some(self.root.as_ref()?.join("blobs/sha256").join(hex_of(digest)?))
    }

    /// A key may hold a token in its query, so only its hash is written down.
    fn keyed_path(&self, folder: &str, key: &str) -> Option<PathBuf> {
        Some(self.root.as_ref()?.join(folder).join(hex_of(&digest_of(key.as_bytes()))?))
    }

    pub fn blob(&self, digest: &str) -> Option<Bytes> {
        fs::read(self.blob_path(digest)?).ok().filter(|bytes| digest_of(bytes) == digest).map(Bytes::from)
    }

    pub fn record(&self, key: &str) -> Option<Record> {
        from_line(&fs::read(self.keyed_path("refs", key)?).ok()?)
    }

    /// All that the call wants of a record, if it is here.
    pub fn download(&self, record: Record) -> Option<Download> {
        let provenance = match self.call.wants_provenance {
            true => Some(self.blob(record.provenance.as_ref()?)?),
            false => None,
        };
        Some(Download { bytes: self.blob(&record.digest)?, provenance, record })
    }

    /// Stores the blobs, and then the records that lead to them.
    pub fn keep(
        &self,
        bytes: &Bytes,
        provenance: Option<&Bytes>,
        record: &Record,
        keys: impl Iterator<Item = String>,
    ) {
        let provenance = record.provenance.as_ref().zip(provenance);
        let is_stored = [(&record.digest, bytes)].into_iter().chain(provenance).all(|(digest, bytes)| {
            self.blob(digest).is_some() || self.write(self.blob_path(digest), &[bytes])
        });
        for key in keys.filter(|_| is_stored) {
            let known =
                self.record(&key).filter(|old| old.digest == record.digest).and_then(|old| old.provenance);
            self.keep_record(
                &key,
                &Record { provenance: record.provenance.clone().or(known), ..record.clone() },
            );
        }
    }

    pub fn keep_record(&self, key: &str, record: &Record) {
        self.write(self.keyed_path("refs", key), &[&to_line(record)]);
    }

    /// One file for each URL, so that processes that add different ones lose none.
    fn schemas_path(&self, chart: &[u8]) -> Option<PathBuf> {
        Some(self.keyed_path("refs", &digest_of(chart))?.with_extension("schemas"))
    }

    pub fn note_schema(&self, chart: &[u8], url: &str) {
        let name = digest_of(url.as_bytes());
        let path = self.schemas_path(chart).zip(hex_of(&name)).map(|(folder, name)| folder.join(name));
        self.write(path.filter(|path| !path.exists()), &[url.as_bytes()]);
    }

    pub fn schemas_of(&self, chart: &[u8]) -> Vec<String> {
        let files = self.schemas_path(chart).and_then(|folder| folder.read_dir().ok()).into_iter().flatten();
        let mut urls: Vec<_> = files.filter_map(|file| fs::read_to_string(file.ok()?.path()).ok()).collect();
        urls.sort();
        urls
    }

    pub fn index(&self, url: &str) -> Option<StoredIndex> {
        let mut rest = BufReader::new(File::open(self.keyed_path("indexes", url)?).ok()?);
        let mut line = Vec::new();
        rest.by_ref().take(1 << 16).read_until(b'\n', &mut line).ok()?;
        let header = from_line::<IndexHeader>(&line)?;
        (header.length <= self.call.limits.size(Limit::InputBytes)).then_some(StoredIndex { header, rest })
    }

    /// Returns whether the index is now stored.
    pub fn keep_index(&self, url: &str, edition: Edition, text: &[u8]) -> bool {
        let header =
            IndexHeader { validators: edition.validators, length: text.len(), checksum: edition.checksum };
        self.write(self.keyed_path("indexes", url), &[&to_line(header), text])
    }

    /// A cache that cannot be written slows later runs, which is no reason to fail this one.
    fn write(&self, path: Option<PathBuf>, parts: &[&[u8]]) -> bool {
        let (Some(root), Some(path)) = (&self.root, path) else { return false };
        let scratch = root.join("tmp");
        for entry in scratch.read_dir().into_iter().flatten().flatten() {
            let written = entry.metadata().and_then(|found| found.modified());
            if written.is_ok_and(|time| time + ABANDONED_AFTER < SystemTime::now()) {
                let _ = fs::remove_file(entry.path());
            }
        }
        // A private chart is as secret as the login that fetched it.
        atomic::write_by_way_of(&scratch, &path, parts, Readers::Owner)
            .inspect_err(|cause| {
                self.call.warn(&format!("cannot write to the cache {}: {cause}", root.display()))
            })
            .is_ok()
    }
}
