//! Turns an address into an archive, asking a server only for what the cache cannot vouch for.

mod cache;
mod challenge;
mod http;
mod index;
mod logins;
mod oci;
#[cfg(feature = "verify")]
mod provenance;
mod registry;
mod repository;
mod tls;
mod versions;

use bytes::Bytes;

#[cfg(feature = "verify")]
pub(super) use provenance::verify;
pub(super) use repository::{read_index, read_url};

use super::archive::{digest_of, file_name_of, is_file_name};
use super::place::{Address, Server, is_exact};
use super::{Archive, Call, failure};
use crate::base::gate::Gates;
use crate::{Chart, Error, ErrorKind, Result};
use cache::{Cache, Record};

/// What the calls of one fetcher share.
#[derive(Default)]
pub(super) struct State {
    clients: http::Clients,
    indexes: repository::Indexes,
    downloads: Gates<String>,
}

/// An archive that has not been loaded yet.
struct Download {
    record: Record,
    bytes: Bytes,
    provenance: Option<Bytes>,
}

/// Names a request in the cache. Logins are left out: they change, and the chart does not.
fn key_of(address: &Address, version: Option<&str>) -> Result<String> {
    let version = version.unwrap_or_default();
    Ok(match &address.server {
        Server::Repository { url, name } => format!("{}\n{name}\n{version}", repository::index_url(url)?.0),
        Server::File { url } => http::parse_url(url)?.0.into(),
        Server::Registry { reference } => oci::Reference::parse(reference, Some(version))?.to_string(),
    })
}

/// Whether the address means the same archive for good, short of a version being published again.
fn is_pinned(address: &Address, record: &Record) -> bool {
    let version = address.version.as_deref();
    match &address.server {
        Server::Repository { .. } => version.is_some_and(is_exact),
        // A URL that does not spell out the version, such as `latest.tgz`, is meant to move.
        Server::File { url } => {
            is_exact(&record.chart_version)
                && http::parse_url(url).is_ok_and(|(url, _)| url.path().contains(&record.chart_version))
        }
        Server::Registry { reference } => {
            oci::Reference::parse(reference, version).is_ok_and(|it| it.is_pinned())
        }
    }
}

/// What the cache knows of the address, if no server needs asking.
fn trusted_record(address: &Address, key: &str, call: &Call<'_>) -> Option<Record> {
    (Cache::of(call).record(key))
        .filter(|record| call.settings.offline || (!call.refresh && is_pinned(address, record)))
        .filter(|record| !repository::is_superseded(address, key, record, call))
}

/// The digest of the chart that [`fetch`] would take from the cache.
pub(super) fn cached_content(address: &Address, call: &Call<'_>) -> Option<String> {
    let key = key_of(address, address.version.as_deref()).ok()?;
    trusted_record(address, &key, call).map(|record| record.content)
}

pub(super) fn fetch(address: &Address, call: &Call<'_>) -> Result<Archive> {
    let key = key_of(address, address.version.as_deref())?;
    let _pass = call.remote.downloads.enter(&key, call.limits)?;
    let cache = Cache::of(call);
    let cached = trusted_record(address, &key, call).and_then(|record| cache.download(record));
    let is_cached = cached.is_some();
    let download = match (cached, &address.server) {
        (Some(download), _) => download,
        (None, Server::Repository { url, name }) => repository::download_listed(url, name, address, call)?,
        (None, _) if call.settings.offline => return Err(not_cached(address, call)),
        (None, Server::File { url }) => repository::download_file(url, &address.access, call)?,
        (None, Server::Registry { reference }) => oci::download(reference, address, call)?,
    };
    let (mut archive, mut record) = load(download, address, call)?;
    archive.is_pinned = is_pinned(address, &record);
    match call.keyring {
        Some(keyring) => archive.signer = Some(verify(&archive, keyring)?),
        None if call.wants_provenance && archive.provenance.is_none() => {
            call.warn(&format!("{address} has no provenance file"));
        }
        None => {}
    }
    // Only now is the download known to be good.
    if !is_cached {
        // A lock file or a later run will ask for the version that a range led to.
        let exact = key_of(address, Some(&record.chart_version)).ok().filter(|exact| *exact != key);
        record.content = archive.chart.digest().to_owned();
        cache.keep(&archive, &record, std::iter::once(key).chain(exact));
    }
    Ok(archive)
}

fn load(download: Download, address: &Address, call: &Call<'_>) -> Result<(Archive, Record)> {
    let Download { mut record, bytes, provenance } = download;
    if http::is_web_page(&bytes) {
        return Err(http::web_page(address, "a chart"));
    }
    let chart = Chart::from_archive(&bytes, call.limits).map_err(|error| match error.kind() {
        ErrorKind::Limit(_) | ErrorKind::Cancelled => error,
        kind => Error::new(kind, format!("{address} is not a valid chart: {error}")),
    })?;
    if !is_file_name(&record.file_name) {
        record.file_name = file_name_of(&chart)?;
    }
    if record.chart_version.is_empty() {
        record.chart_version = chart.version().to_owned();
    }
    record.provenance = provenance.as_deref().map(digest_of);
    let archive = Archive {
        version: record.chart_version.clone(),
        manifest: record.manifest.clone(),
        provenance,
        ..Archive::new(record.file_name.clone(), bytes, chart)
    };
    Ok((archive, record))
}

/// Whether the cache shows that `archive` is not what `address` gives: it has other bytes for the
/// address, or it has these bytes for some other address only.
pub(super) fn is_from_elsewhere(address: &Address, archive: &[u8], call: &Call<'_>) -> bool {
    let (cache, digest) = (Cache::of(call), digest_of(archive));
    match key_of(address, address.version.as_deref()).ok().and_then(|key| cache.record(&key)) {
        Some(record) => record.digest != digest,
        None => !call.settings.offline && cache.blob(&digest).is_some(),
    }
}

fn not_cached(what: impl std::fmt::Display, call: &Call<'_>) -> Error {
    let provenance = if call.wants_provenance { " with its provenance file" } else { "" };
    failure(format!("{what} is not in the cache{provenance}")).with_hint("run once without --offline")
}

fn wrong_digest(what: impl std::fmt::Display, promiser: &str, promised: &str, found: &str) -> Error {
    failure(format!("{what} has the wrong digest: {promiser} says {promised}, but the download is {found}"))
}
