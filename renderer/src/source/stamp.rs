//! Tells that files have not changed, without reading them.

use std::path::PathBuf;

/// A hash of what the file system records about some trees. It takes in each inode's change time,
/// which a program cannot set back as it can the modification time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Stamp(u128);

impl Stamp {
    /// `None` when only reading the files can tell: one is missing or has just changed, or the trees
    /// are huge.
    #[cfg(unix)]
    pub fn of(roots: &[PathBuf]) -> Option<Stamp> {
        use std::os::unix::fs::MetadataExt;
        use std::time::{Duration, SystemTime};

        /// Bounds the walk of a tree that is mostly ignored, or that links to itself.
        const MOST_ENTRIES: usize = 20_000;

        let now = SystemTime::UNIX_EPOCH.elapsed().ok()?;
        let mut hash = xxhash_rust::xxh3::Xxh3Default::new();
        let mut pending = roots.to_vec();
        for _ in 0..MOST_ENTRIES {
            let Some(path) = pending.pop() else { return Some(Stamp(hash.digest128())) };
            let mut found = path.symlink_metadata().ok()?;
            if found.is_symlink() {
                // The same file may have moved to where no link may lead.
                hash.update(path.canonicalize().ok()?.as_os_str().as_encoded_bytes());
                found = path.metadata().ok()?;
            }
            let changed = Duration::new(found.ctime().try_into().ok()?, found.ctime_nsec().try_into().ok()?);
            // A second write within one tick of the file system's clock would leave the same time.
            let tick = Duration::from_millis(if changed.subsec_nanos() == 0 { 2_000 } else { 50 });
            if changed + tick > now {
                return None;
            }
            hash.update(path.as_os_str().as_encoded_bytes());
            hash.update(&changed.as_nanos().to_le_bytes());
            for number in [found.dev(), found.ino(), found.size(), found.mtime().cast_unsigned()] {
                hash.update(&number.to_le_bytes());
            }
            if found.is_dir() {
                for entry in path.read_dir().ok()? {
                    pending.push(entry.ok()?.path());
                }
            } else if !found.is_file() {
                return None;
            }
        }
        None
    }

    /// Other systems record no change time.
    #[cfg(not(unix))]
    pub fn of(roots: &[PathBuf]) -> Option<Stamp> {
        roots.is_empty().then_some(Stamp(0))
    }
}
