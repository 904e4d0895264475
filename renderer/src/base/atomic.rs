//! Writes files so that a reader, or the next run after a kill, sees all of one or nothing.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::gate::lock;
use super::scratch::Writing;
use crate::{Error, ErrorKind, Result};

/// How long another process may hold a configuration file. Helm waits as long.
const LOCK_PATIENCE: Duration = Duration::from_secs(30);

/// It starts with a dot, so Helm passes over a draft in `charts/`.
const DRAFT_PREFIX: &str = ".chartproof-";
const DRAFT_LETTERS: usize = 6;

/// Who may read a new file.
#[derive(Clone, Copy)]
pub(crate) enum Readers {
    Owner = 0o600,
    /// As the umask allows.
    All = 0o666,
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Replaces `path`, making its folder if need be.
pub(crate) fn write(path: &Path, contents: &[u8], readers: Readers) -> Result<()> {
    write_by_way_of(folder_of(path), path, &[contents], readers)
        .map_err(|cause| Error::io("write", path, &cause))
}

/// Replaces a file that anyone may read, making its folder if need be.
pub fn write_file(path: &Path, contents: &[u8]) -> Result<()> {
    write(path, contents, Readers::All)
}

/// Replaces a file of settings. It is often a link into a repository of dotfiles, and stays one.
pub(crate) fn write_settings(path: &Path, contents: &[u8]) -> Result<()> {
    write(&path.canonicalize().unwrap_or_else(|_| path.to_owned()), contents, Readers::Owner)
}

pub(crate) fn write_by_way_of(
    scratch: &Path,
    path: &Path,
    parts: &[&[u8]],
    readers: Readers,
) -> io::Result<()> {
    let _writing = Writing::begin();
    fs::create_dir_all(scratch)?;
    fs::create_dir_all(folder_of(path))?;
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(readers as u32));
    #[cfg(not(unix))]
    let _ = readers;
    clear_leftovers(scratch);
    builder.prefix(DRAFT_PREFIX).rand_bytes(DRAFT_LETTERS);
    let attempt = || {
        let mut file = builder.tempfile_in(scratch)?;
        // The lock tells a draft from a leftover. Where there are no locks, no leftover is removed either.
        let _ = file.as_file().lock();
        parts.iter().try_for_each(|part| file.write_all(part))?;
        file.persist(path).map(drop).map_err(|failure| failure.error)
    };
    match attempt() {
        // Another process took the draft for a leftover before it was locked.
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => attempt(),
        outcome => outcome,
    }
}

/// Removes the drafts that a killed process left in `folder`. One process looks once.
pub(crate) fn clear_leftovers(folder: &Path) {
    static SEEN: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
    // A long-lived host writes to few folders, but they are not bounded.
    const MOST_REMEMBERED: usize = 4096;
    let mut seen = lock(&SEEN);
    if seen.len() > MOST_REMEMBERED {
        seen.clear();
    }
    if !seen.insert(folder.to_owned()) {
        return;
    }
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let is_draft = |name: &str| {
            name.strip_prefix(DRAFT_PREFIX).is_some_and(|rest| {
                rest.len() == DRAFT_LETTERS && rest.bytes().all(|it| it.is_ascii_alphanumeric())
            })
        };
        if entry.file_name().to_str().is_some_and(is_draft)
            && entry.file_type().is_ok_and(|kind| kind.is_file())
            && let Ok(draft) = File::open(entry.path())
            && draft.try_lock().is_ok()
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// The contents of a file that need not exist.
pub(crate) fn read_if_there(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Ok(contents) => Ok(Some(contents)),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(cause) => Err(Error::io("read", path, &cause)),
    }
}

/// Takes the lock that Helm takes to change `path`, until the result is dropped.
pub(crate) fn lock_settings(path: &Path) -> Result<File> {
    let path = path.with_extension("lock");
    let file = fs::create_dir_all(folder_of(&path))
        .and_then(|()| File::options().create(true).append(true).open(&path))
        .map_err(|cause| Error::io("open", &path, &cause))?;
    let began = Instant::now();
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::Error(cause)) => return Err(Error::io("lock", &path, &cause)),
            Err(TryLockError::WouldBlock) if began.elapsed() > LOCK_PATIENCE => {
                let message = format!("another process keeps {} locked", path.display());
                return Err(Error::new(ErrorKind::Io, message));
            }
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(10)),
        }
    }
}
