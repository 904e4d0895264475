//! Why a command stopped.

use std::io;
use std::path::Path;

/// The result of a step of a command.
pub type Result<T> = std::result::Result<T, Failure>;

/// Why a command could not do its job.
#[derive(Debug)]
pub enum Failure {
    Library(chartproof::Error),
    /// A fault in the arguments or the surroundings, in words for the user.
    Message(String),
    /// Whoever read standard output has gone, which needs no message.
    ClosedPipe,
}

impl From<chartproof::Error> for Failure {
    fn from(error: chartproof::Error) -> Self {
        Failure::Library(error)
    }
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Failure::Message(message.into())
    }

    /// `action` completes "cannot …", as `write` does.
    pub fn io(action: &str, path: &Path, cause: &io::Error) -> Self {
        Failure::new(format!("cannot {action} {}: {cause}", path.display()))
    }
}
