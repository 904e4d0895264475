//! Temporary folders, which go even when the process is told to end.
//!
//! A signal runs no destructor. So each folder is listed here, and a host that catches the signal calls
//! [`abandon`] before it ends.

use std::path::{Path, PathBuf};
use std::sync::{Condvar, Mutex, MutexGuard, Once, OnceLock, PoisonError};
use std::time::Duration;

use super::gate::lock;
use crate::{Error, Result};

/// How long [`abandon`] waits for a write to finish, or for a program to die.
const PATIENCE: Duration = Duration::from_secs(2);

struct State {
    folders: Vec<PathBuf>,
    writers: usize,
    is_abandoned: bool,
}

static STATE: Mutex<State> = Mutex::new(State { folders: Vec::new(), writers: 0, is_abandoned: false });
static WRITER_LEFT: Condvar = Condvar::new();
static PREPARE: OnceLock<fn()> = OnceLock::new();

/// A temporary folder that only its owner can read. It is deleted when dropped.
#[derive(Debug)]
pub(crate) struct Scratch(PathBuf);

impl Scratch {
    pub fn new() -> Result<Self> {
        let _writing = Writing::begin();
        let failed = |cause| Error::io("create a folder in", &std::env::temp_dir(), &cause);
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let parent = std::env::temp_dir().canonicalize().map_err(failed)?;
        let path = builder.prefix("chartproof-").tempdir_in(parent).map_err(failed)?.keep();
        lock(&STATE).folders.push(path.clone());
        Ok(Scratch(path))
    }

    /// It is absolute, and has no link in it.
    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir_all(&self.0);
        unless_abandoned().folders.retain(|folder| *folder != self.0);
    }
}

/// Held while a draft exists, or while something could make a deleted folder anew. [`abandon`] waits for it.
pub(crate) struct Writing(());

impl Writing {
    pub fn begin() -> Self {
        static PREPARED: Once = Once::new();
        if let Some(prepare) = PREPARE.get() {
            PREPARED.call_once(prepare);
        }
        unless_abandoned().writers += 1;
        Writing(())
    }
}

impl Drop for Writing {
    fn drop(&mut self) {
        lock(&STATE).writers -= 1;
        WRITER_LEFT.notify_all();
        // The work was cut short, and its failure is nothing to tell the user.
        drop(unless_abandoned());
    }
}

/// Once the process is ending, a thread that comes here stays here.
fn unless_abandoned() -> MutexGuard<'static, State> {
    WRITER_LEFT.wait_while(lock(&STATE), |state| state.is_abandoned).unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn is_abandoned() -> bool {
    lock(&STATE).is_abandoned
}

/// Has `prepare` called before the first temporary file is made. Most runs make none, and need catch no signal.
pub fn before_first_use(prepare: fn()) {
    let _ = PREPARE.set(prepare);
}

/// Stops the programs that are running, and deletes all temporary folders. The process must end after this.
pub fn abandon() {
    let mut state = lock(&STATE);
    state.is_abandoned = true;
    let waited = WRITER_LEFT.wait_timeout_while(state, PATIENCE, |state| state.writers > 0);
    let (state, _) = waited.unwrap_or_else(PoisonError::into_inner);
    for folder in &state.folders {
        // Another thread may still be adding files, which makes a pass fail.
        for _ in 0..10 {
            if std::fs::remove_dir_all(folder).is_ok() {
                break;
            }
        }
    }
}
