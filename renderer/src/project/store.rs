//! Stored results: masked reports and [builds](super::from::builds), each under a digest of all that it depends on.
//!
//! The store only saves time, so whatever goes wrong with it is a miss, and never an error.

use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use crate::base::atomic::{self, Readers};
use crate::base::digest::Digest;
use crate::report::Report;

const FORMAT: &str = "chartproof result 1";
const MOST_BYTES: u64 = 64 << 20;

/// What a small file takes up on a disk.
const BLOCK: u64 = 4096;

/// The inputs of one result, each with its digest.
pub(super) struct Key {
    /// What stays the same when the inputs change: the job and the release.
    pub subject: String,
    pub parts: Vec<(&'static str, String)>,
}

impl Key {
    fn listing(&self) -> String {
        self.parts.iter().map(|(name, digest)| format!("{name}={digest}\n")).collect()
    }

    fn result_file(&self) -> String {
        Digest::default().bytes(&self.subject).bytes(self.listing()).hex() + ".result"
    }

    fn last_inputs_file(&self) -> String {
        Digest::default().bytes(&self.subject).hex() + ".inputs"
    }
}

#[derive(Debug)]
pub(super) struct Store {
    folder: PathBuf,
    /// A digest of the program that makes the results.
    pub build: String,
    most_bytes: u64,
    written: AtomicU64,
}

impl Store {
    pub fn new(folder: PathBuf, build: &str) -> Self {
        let build = Digest::default().bytes(env!("CARGO_PKG_VERSION")).bytes(build).hex();
        Store { folder, build, most_bytes: MOST_BYTES, written: AtomicU64::new(0) }
    }

    /// The stored report, or why there is none.
    pub fn get(&self, key: &Key) -> Result<Report, String> {
        if let Some(report) =
            self.read_text(&key.result_file()).and_then(|json| Report::from_json(&json).ok())
        {
            return Ok(report);
        }
        let last = self.read_text(&key.last_inputs_file()).ok_or("no result is stored")?;
        let is_new =
            |(name, digest): &&(&str, String)| !last.lines().any(|line| line == format!("{name}={digest}"));
        let changed: Vec<_> = key.parts.iter().filter(is_new).map(|(name, _)| *name).collect();
        Err(if changed.is_empty() {
            "its stored result is gone or damaged".into()
        } else {
            format!("changed: {}", changed.join(", "))
        })
    }

    pub fn put(&self, key: &Key, report: &Report) {
        self.write_text(&key.result_file(), &report.to_json());
        self.write_text(&key.last_inputs_file(), &key.listing());
    }

    fn read_text(&self, name: &str) -> Option<String> {
        let text = String::from_utf8(self.read(name)?).ok()?;
        let (first_line, body) = text.split_once('\n')?;
        (first_line == seal(name, body)).then(|| body.to_owned())
    }

    fn write_text(&self, name: &str, body: &str) {
        self.write(name, format!("{}\n{body}", seal(name, body)).as_bytes());
    }

    /// The bytes of a file, which may be damaged.
    pub fn read(&self, name: &str) -> Option<Vec<u8>> {
        fs::read(self.folder.join(name)).ok()
    }

    pub fn write(&self, name: &str, bytes: &[u8]) {
        let _ = atomic::write(&self.folder.join(name), bytes, Readers::Owner);
        // Looked at on a process's first write, and then whenever an eighth of the room has been used.
        let size = bytes.len() as u64 + BLOCK;
        let step = self.most_bytes / 8;
        let before = self.written.fetch_add(size, Ordering::Relaxed);
        if before == 0 || before / step != (before + size) / step {
            self.prune(self.most_bytes - step);
        }
    }

    /// Removes the oldest files until the rest fit into `room`.
    fn prune(&self, room: u64) {
        let describe = |file: fs::DirEntry| {
            let metadata = file.metadata().ok()?;
            Some((
                metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH),
                metadata.len().max(BLOCK),
                file.path(),
            ))
        };
        let mut files: Vec<_> =
            fs::read_dir(&self.folder).into_iter().flatten().flatten().filter_map(describe).collect();
        files.sort_unstable_by(|a, b| b.cmp(a));
        let mut used = 0;
        for (_, size, path) in files {
            used += size;
            if used > room {
                let _ = fs::remove_file(path);
            }
        }
    }
}

fn seal(name: &str, body: &str) -> String {
    format!("{FORMAT} {}", Digest::default().bytes(name).bytes(body).hex())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(values: usize) -> Key {
        Key {
            subject: "test shop".into(),
            parts: vec![("chart", "a".into()), ("values", values.to_string())],
        }
    }

    #[test]
    fn a_miss_says_why() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::new(folder.path().into(), "");
        assert_eq!(store.get(&key(1)).unwrap_err(), "no result is stored");
        let report = Report { ignored: 7, ..Report::default() };
        store.put(&key(1), &report);
        assert_eq!(store.get(&key(1)), Ok(report));
        assert_eq!(store.get(&key(2)).unwrap_err(), "changed: values");

        let file = folder.path().join(key(1).result_file());
        let (first_line, body) = fs::read_to_string(&file)
            .unwrap()
            .split_once('\n')
            .map(|(a, b)| (a.to_owned(), b.to_owned()))
            .unwrap();
        fs::write(&file, format!("{first_line}\n{}", body.replace('7', "8"))).unwrap();
        assert_eq!(store.get(&key(1)).unwrap_err(), "its stored result is gone or damaged");
    }

    #[test]
    fn the_store_stays_within_its_room() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store { most_bytes: 64 * BLOCK, ..Store::new(folder.path().into(), "") };
        (0..300).for_each(|values| store.put(&key(values), &Report::default()));
        assert!((32..=64).contains(&fs::read_dir(folder.path()).unwrap().count()));
    }
}
