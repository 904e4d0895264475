//! One version, and the order of versions.

use std::cmp::Ordering;
use std::fmt;

use super::Error;

/// A semantic version. Equality and order ignore `metadata`.
#[derive(Clone, Debug, Default)]
pub struct Version {
    /// The first number.
    pub major: u64,
    /// The second number.
    pub minor: u64,
    /// The third number.
    pub patch: u64,
    /// What follows `-`, or nothing.
    pub prerelease: String,
    /// What follows `+`, or nothing.
    pub metadata: String,
}

impl Version {
    /// The most bytes that Helm 4 takes for a version.
    pub const LONGEST: usize = 256;

    /// Reads a loose version, as `NewVersion` does: a `v`, missing numbers and leading zeros are fine.
    pub fn parse(text: &str) -> Result<Version, Error> {
        Self::read(text.strip_prefix('v').unwrap_or(text), false)
    }

    /// Reads a version as `StrictNewVersion` does: three numbers, no `v`, no leading zeros.
    pub fn parse_strict(text: &str) -> Result<Version, Error> {
        Self::read(text, true)
    }

    fn read(text: &str, strict: bool) -> Result<Version, Error> {
        let mut version = Version::default();
        let mut core = text;
        if let Some((before, metadata)) = core.split_once('+') {
            Self::check_metadata(metadata)?;
            (core, version.metadata) = (before, metadata.into());
        }
        if let Some((before, prerelease)) = core.split_once('-') {
            Self::check_prerelease(prerelease)?;
            (core, version.prerelease) = (before, prerelease.into());
        }
        let mut parts = core.split('.');
        for slot in [&mut version.major, &mut version.minor, &mut version.patch] {
            *slot = match parts.next() {
                None if !strict => 0,
                Some(part) if strict && has_leading_zero(part) => return Err(Error::LeadingZero),
                Some(part) if is_number(part) => part.parse().map_err(|_| Error::Overflow)?,
                _ => return Err(Error::Version),
            };
        }
        if parts.next().is_some() { Err(Error::Version) } else { Ok(version) }
    }

    /// Whether this may follow a version's `+`.
    pub fn check_metadata(text: &str) -> Result<(), Error> {
        let valid = text.split('.').all(|part| !part.is_empty() && part.bytes().all(is_identifier_byte));
        if valid { Ok(()) } else { Err(Error::Version) }
    }

    /// Whether this may follow a version's `-`.
    pub fn check_prerelease(text: &str) -> Result<(), Error> {
        Self::check_metadata(text)?;
        if text.split('.').any(has_leading_zero) { Err(Error::LeadingZero) } else { Ok(()) }
    }
}

pub(super) fn is_identifier_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'-'
}

pub(super) fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn has_leading_zero(text: &str) -> bool {
    text.len() > 1 && text.starts_with('0') && is_number(text)
}

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        /// Numbers come before words. One too large for 64 bits counts as a word.
        fn identifiers(version: &Version) -> impl Iterator<Item = Result<u64, &str>> {
            version.prerelease.split('.').map(|part| part.parse().map_err(|_| part))
        }
        let key =
            |version: &Self| (version.major, version.minor, version.patch, version.prerelease.is_empty());
        key(self).cmp(&key(other)).then_with(|| identifiers(self).cmp(identifiers(other)))
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Version {}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.patch)?;
        for (mark, part) in [('-', &self.prerelease), ('+', &self.metadata)] {
            if !part.is_empty() {
                write!(f, "{mark}{part}")?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loose_versions_are_completed() {
        assert_eq!(Version::parse("v01.2-a.1+b-c").unwrap().to_string(), "1.2.0-a.1+b-c");
        for text in ["", "V1", "1.", "1.2.3.4", "1-", "1.0.0-01", "1+a+b", " 1"] {
            assert!(Version::parse(text).is_err(), "{text}");
        }
        for text in ["v1.2.3", "1.2", "01.2.3"] {
            assert!(Version::parse_strict(text).is_err(), "{text}");
        }
    }

    #[test]
    fn prereleases_come_first() {
        let order =
            ["1-2", "1-11", "1-a", "1-a.1", "1-a.b", "1-b", "1", "1.0.1"].map(|v| Version::parse(v).unwrap());
        assert!(order.windows(2).all(|pair| pair[0] < pair[1]));
    }
}
