//! Writes files so that a reader, or the next run after a kill, sees all of one or nothing.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use crate::{Error, ErrorKind, Result};

/// How long another process may hold a configuration file. Helm waits as long.
const LOCK_PATIENCE: Duration = Duration::from_secs(30);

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
    fs::create_dir_all(scratch)?;
    fs::create_dir_all(folder_of(path))?;
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(readers as u32));
    #[cfg(not(unix))]
    let _ = readers;
    // The name starts with a dot, so Helm would pass over one that a kill left in `charts/`.
    let mut file = builder.prefix(".chartproof-").tempfile_in(scratch)?;
    parts.iter().try_for_each(|part| file.write_all(part))?;
    file.persist(path).map(drop).map_err(|failure| failure.error)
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
