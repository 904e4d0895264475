//! Turns an address into an archive, downloading only what the cache does not hold as it is now.

mod cache;
mod challenge;
mod downloader;
mod http;
mod index;
mod logins;
mod oci;
#[cfg(feature = "verify")]
mod provenance;
mod registry;
mod repository;
mod revalidate;
mod schemas;
mod tls;
mod versions;

use bytes::Bytes;

#[cfg(feature = "verify")]
pub(super) use provenance::verify;
pub(super) use repository::{read_index, read_url};
pub(super) use schemas::{read_schema, schema_digests};

use super::archive::{digest_of, file_name_of, is_file_name};
use super::place::{Address, Server, is_exact};
use super::{Archive, Call, failure};
use crate::base::gate::Gates;
use crate::{Chart, Error, ErrorKind, Result};
use cache::{Cache, Record};
use revalidate::{Found, Miss, Revalidation};

/// What the calls of one fetcher share.
#[derive(Default)]
pub(super) struct State {
    clients: http::Clients,
    indexes: repository::Indexes,
    downloads: Gates<String>,
    answers: revalidate::Answers,
    schemas: schemas::Texts,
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
        Server::Registry { reference } => {
            let narrowing = if is_exact(version) { String::new() } else { address.narrowing() };
            format!("{}{narrowing}", oci::Reference::parse(reference, Some(version))?)
        }
    })
}

/// Whether the address names a digest. A version or a tag can be published again.
pub(super) fn is_pinned(address: &Address) -> bool {
    let Server::Registry { reference } = &address.server else { return false };
    oci::Reference::parse(reference, address.version.as_deref()).is_ok_and(|it| it.is_pinned())
}

fn ask(address: &Address, known: Option<&Record>, call: &Call<'_>) -> Result<Found, Miss> {
    match &address.server {
        Server::Repository { url, name } => repository::download_listed(url, name, address, known, call),
        _ if call.settings.offline => Err(not_cached(address, call).into()),
        Server::File { url } => repository::download_file(url, &address.access, known, call),
        Server::Registry { reference } => oci::download(reference, address, known, call),
    }
}

/// The digest of the chart that [`fetch`] would give. One that has not changed is not unpacked for it.
pub(super) fn content(address: &Address, call: &Call<'_>) -> Result<String> {
    current(address, None, call).map(|record| record.content)
}

/// Whether `archive`, which lies in a chart's `charts/`, is what the address gives.
pub(super) fn gives(address: &Address, archive: &Archive, call: &Call<'_>) -> Result<bool> {
    let digest = archive.digest();
    // Bytes that the cache has for some other address only must not stand in for this one.
    let is_foreign = !call.settings.offline && Cache::of(call).blob(&digest).is_some();
    let assumed = Record {
        digest: digest.clone(),
        content: archive.chart.digest().to_owned(),
        file_name: archive.file_name.clone(),
        chart_version: archive.version.clone(),
        ..Record::default()
    };
    Ok(current(address, Some(assumed).filter(|_| !is_foreign), call)?.digest == digest)
}

/// `assumed` is what to go by if the cache knows nothing of the address.
fn current(address: &Address, assumed: Option<Record>, call: &Call<'_>) -> Result<Record> {
    let key = key_of(address, address.version.as_deref())?;
    let _pass = call.remote.downloads.enter(&key, call.limits)?;
    let mut revalidation = Revalidation::new(&key, &address.access, is_pinned(address), call);
    revalidation.known = revalidation.known.take().or(assumed);
    match revalidation.run(|known, call| ask(address, known, call))? {
        Found::Same(record) => Ok(record),
        Found::New(download) => {
            let (archive, record) = load(download, address, call)?;
            Ok(keep(&archive, record, key, address, &revalidation, call))
        }
    }
}

pub(super) fn fetch(address: &Address, call: &Call<'_>) -> Result<Archive> {
    let key = key_of(address, address.version.as_deref())?;
    let _pass = call.remote.downloads.enter(&key, call.limits)?;
    let mut revalidation = Revalidation::new(&key, &address.access, is_pinned(address), call);
    let cached = revalidation.known.take().and_then(|record| Cache::of(call).download(record));
    revalidation.known = cached.as_ref().map(|cached| cached.record.clone());
    let (download, is_new) = match revalidation.run(|known, call| ask(address, known, call))? {
        Found::Same(record) => {
            (Download { record, ..cached.ok_or_else(|| not_cached(address, call))? }, false)
        }
        Found::New(download) => (download, true),
    };
    let (mut archive, record) = load(download, address, call)?;
    match call.keyring {
        Some(keyring) => archive.signer = Some(verify(&archive, keyring)?),
        None if call.wants_provenance && archive.provenance.is_none() => {
            call.warn(&format!("{address} has no provenance file"));
        }
        None => {}
    }
    // Only now is the download known to be good.
    if is_new {
        keep(&archive, record, key, address, &revalidation, call);
    }
    Ok(archive)
}

fn keep(
    archive: &Archive,
    record: Record,
    key: String,
    address: &Address,
    revalidation: &Revalidation<'_>,
    call: &Call<'_>,
) -> Record {
    // A lock file or a later run will ask for the version that a range led to.
    let exact = key_of(address, Some(&record.chart_version)).ok().filter(|exact| *exact != key);
    let record = Record { content: archive.chart.digest().to_owned(), ..record };
    Cache::of(call).keep(
        &archive.bytes,
        archive.provenance.as_ref(),
        &record,
        std::iter::once(key).chain(exact),
    );
    revalidation.settle(&record);
    record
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

fn not_cached(what: impl std::fmt::Display, call: &Call<'_>) -> Error {
    let provenance = if call.wants_provenance { " with its provenance file" } else { "" };
    failure(format!("{what} is not in the cache{provenance}")).with_hint("run once without --offline")
}

fn wrong_digest(what: impl std::fmt::Display, promiser: &str, promised: &str, found: &str) -> Error {
    failure(format!("{what} has the wrong digest: {promiser} says {promised}, but the download is {found}"))
}
