//! Reads the files that describe a cluster: snapshots, CRDs and kubeconfigs.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use chartproof_gocompat::Data;
use chartproof_gocompat::yaml::{self, Options};

use crate::{Error, Limit, Limits, Location, Result};

pub(crate) fn read_file(path: &Path, limits: &Limits) -> Result<Vec<u8>> {
    let most = limits.get(Limit::InputBytes);
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(most.saturating_add(1)).read_to_end(&mut bytes))
        .map_err(|cause| Error::io("read", path, &cause))?;
    if bytes.len() as u64 > most {
        return Err(Error::limit(Limit::InputBytes, format!("{} is over {most} bytes", path.display())));
    }
    Ok(bytes)
}

/// The text as UTF-8 without a byte order mark. PowerShell's `>` writes UTF-16.
pub(crate) fn decode<'a>(name: &str, bytes: &'a [u8]) -> Result<Cow<'a, [u8]>> {
    let (rest, unit): (_, fn([u8; 2]) -> u16) = match bytes {
        [0xEF, 0xBB, 0xBF, rest @ ..] => return Ok(rest.into()),
        [0xFF, 0xFE, rest @ ..] => (rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => (rest, u16::from_be_bytes),
        [1..=255, 0, ..] => (bytes, u16::from_le_bytes),
        [0, 1..=255, ..] => (bytes, u16::from_be_bytes),
        _ => return Ok(bytes.into()),
    };
    let (pairs, odd) = rest.as_chunks::<2>();
    match char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<String, _>>() {
        Ok(text) if odd.is_empty() => Ok(text.into_bytes().into()),
        _ => Err(Error::input("the text starts as UTF-16, but is not").at(Location::file(name))),
    }
}

/// Kubernetes keeps whole numbers whole.
pub(crate) fn options(limits: &Limits) -> Options {
    Options { integers: true, ..limits.yaml() }
}

pub(crate) fn read_all(name: &str, bytes: &[u8], limits: &Limits) -> Result<Vec<Data>> {
    yaml::read_all(&decode(name, bytes)?, &options(limits)).map_err(|cause| malformed(name, cause))
}

pub(crate) fn malformed(name: &str, failure: yaml::Error) -> Error {
    let error = match failure.limit {
        Some(limit) => Error::limit(Limit::of_yaml(limit), failure.cause),
        None => Error::input(failure.cause),
    };
    error.at(Location::position(name, failure.line, failure.column))
}
