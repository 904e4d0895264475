//! Versions and version ranges, in the grammar of Masterminds/semver, which Helm uses.

mod range;
mod version;

pub use range::{Prereleases, Range};
pub use version::Version;

/// Why a text is not a version or a range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// It does not have the shape of a version.
    Version,
    /// A number has a leading zero where none may stand.
    LeadingZero,
    /// A number does not fit in 64 bits.
    Overflow,
    /// It does not have the shape of a range.
    Range,
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Error::Version => "invalid semantic version",
            Error::LeadingZero => "version segment starts with 0",
            Error::Overflow => "version segment is too large",
            Error::Range => "improper constraint",
        })
    }
}

impl std::error::Error for Error {}
