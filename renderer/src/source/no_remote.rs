//! What takes the place of `remote` in a build without the `fetch` feature.

use super::mirrors::Mirrors;
use super::place::Address;
use super::{Access, Archive, Call, failure, without_secrets};
use crate::{Error, Result};

#[derive(Default)]
pub(super) struct State {}

fn absent(action: &str) -> Error {
    failure(format!("cannot {action}: chartproof was built without its `fetch` feature"))
}

pub(super) fn fetch(address: &Address, _: &Call<'_>) -> Result<Archive> {
    Err(absent(&format!("fetch {address}")))
}

pub(super) fn content(address: &Address, _: &Call<'_>) -> Result<String> {
    Err(absent(&format!("fetch {address}")))
}

pub(super) fn is_pinned(_: &Address) -> bool {
    false
}

pub(super) fn gives(_: &Address, _: &Archive, _: &Call<'_>) -> Result<bool> {
    Ok(true)
}

pub(super) fn read_url(url: &str, _: &Call<'_>) -> Result<Vec<u8>> {
    Err(absent(&format!("download {}", without_secrets(url))))
}

pub(super) fn read_index(url: &str, _: &Access, call: &Call<'_>) -> Result<bytes::Bytes> {
    read_url(url, call).map(Into::into)
}

pub(super) fn read_schema(url: &str, _: &[u8], _: &Mirrors, call: &Call<'_>) -> Result<bytes::Bytes> {
    read_url(url, call).map(Into::into)
}

pub(super) fn schema_digests(_: &[u8], _: &Mirrors, _: &Call<'_>) -> Vec<String> {
    Vec::new()
}
