//! Chart repositories, and files at plain URLs.

use std::collections::HashMap;
use std::io::Read;
use std::sync::Mutex;
use std::time::Instant;

use bytes::Bytes;
use percent_encoding::percent_decode_str;
use reqwest::StatusCode;
use url::Url;

use super::cache::{Cache, Edition, Record, StoredIndex, Validators, hex_of};
use super::http::{self, Reply, Request, shown};
use super::index::{self, Entry, Listing};
use super::revalidate::{Found, Miss};
use super::{Download, not_cached, oci, versions, wrong_digest};
use crate::base::gate::{Gates, lock};
use crate::source::archive::digest_of;
use crate::source::place::{Address, has_scheme, nearest_names};
use crate::source::reference::Tls;
use crate::source::{Access, Call, failure, without_secrets};
use crate::{Error, Limit, Result};

/// When each index was last found current, so that the charts of one repository share a request.
#[derive(Default)]
pub(super) struct Indexes {
    gates: Gates<String>,
    checked: Mutex<HashMap<(String, Access), (Instant, Edition)>>,
    /// The last index that found no place on disk, with its checksum.
    unstored: Mutex<Option<(u64, Bytes)>>,
}

/// The URL of a repository's index, and the authorization for any login in `repository`.
pub(super) fn index_url(repository: &str) -> Result<(Url, Option<String>)> {
    if has_scheme(repository, "oci") {
        return Err(Error::input(format!(
            "{} is a registry, which has no index",
            without_secrets(repository)
        ))
        .with_hint("name its charts as oci://HOST/PATH/NAME"));
    }
    let (mut url, authorization) = http::parse_url(repository)?;
    url.set_path(&format!("{}/index.yaml", url.path().trim_end_matches('/')));
    Ok((url, authorization))
}

fn authorization_of(access: &Access) -> Option<String> {
    access.has_login().then(|| http::basic(&access.username, &access.password))
}

/// A repository's current index, and what it says of one name.
struct Consulted {
    listing: Listing,
    text: Bytes,
    checksum: u64,
}

/// `None` if the index is still the one with the checksum `seen`, which is then not even read.
fn consult(
    repository: &str,
    name: &str,
    access: &Access,
    seen: Option<u64>,
    call: &Call<'_>,
) -> Result<Option<Consulted>, Miss> {
    let (url, embedded) = index_url(repository)?;
    let (indexes, cache, label) = (&call.remote.indexes, Cache::of(call), shown(&url));
    let key = (url.to_string(), access.clone());
    let read = |text: Bytes, checksum| -> Result<Consulted> {
        Ok(Consulted { listing: index::look_up(&text, name, &label, call.limits)?, text, checksum })
    };
    let from_cache = |&Edition { checksum, .. }: &Edition| {
        if seen == Some(checksum) {
            return Some(Ok(None));
        }
        let unstored = lock(&indexes.unstored).clone().filter(|it| it.0 == checksum).map(|(_, text)| text);
        let stored = || cache.index(&key.0).filter(|it| it.edition().checksum == checksum)?.read();
        Some(read(unstored.or_else(stored)?, checksum).map(Some))
    };
    let _pass = indexes.gates.enter(&key.0, call.limits)?;

    let checked = lock(&indexes.checked).get(&key).cloned();
    let is_recent = checked.as_ref().is_some_and(|(time, _)| call.is_recent(*time));
    let known = checked.map(|it| it.1).or_else(|| cache.index(&key.0).as_ref().map(StoredIndex::edition));
    match known.as_ref().filter(|_| is_recent || call.settings.offline).and_then(from_cache) {
        Some(consulted) => return Ok(consulted?),
        None if call.settings.offline => return Err(not_cached(&label, call).into()),
        None => {}
    }

    let ask = |known: Option<&Validators>| {
        Request::new(url.clone(), &access.tls, authorization_of(access).or_else(|| embedded.clone()))
            .header("accept-encoding", Some("gzip"))
            .unless(known)
            .send(call)
    };
    let mut reply = ask(known.as_ref().map(|known| &known.validators))?;
    if reply.status == StatusCode::NOT_MODIFIED {
        if let Some((consulted, edition)) = known.as_ref().and_then(from_cache).zip(known) {
            lock(&indexes.checked).insert(key, (Instant::now(), edition));
            return Ok(consulted?);
        }
        reply = ask(None)?;
    }
    if reply.status == StatusCode::NOT_FOUND {
        let (repository, status) = (without_secrets(repository), reply.status);
        return Err(
            failure(format!("{repository} is not a chart repository: {label} answered {status}")).into()
        );
    }
    let reply = reply.success()?;
    let validators = reply.validators();
    let text = Bytes::from(inflate(reply.body, &label, call)?);
    let edition = Edition { validators, checksum: xxhash_rust::xxh3::xxh3_64(&text) };
    let consulted = read(text.clone(), edition.checksum)?;
    let is_stored = cache.keep_index(&key.0, edition.clone(), &text);
    *lock(&indexes.unstored) = (!is_stored).then_some((edition.checksum, text));
    lock(&indexes.checked).insert(key, (Instant::now(), edition));
    Ok(Some(consulted))
}

fn inflate(body: Vec<u8>, label: &str, call: &Call<'_>) -> Result<Vec<u8>> {
    let ([0x1f, 0x8b, ..], Some(size)) = (&body[..], body.last_chunk()) else { return Ok(body) };
    let most = call.limits.size(Limit::InputBytes);
    let mut text = Vec::with_capacity((u32::from_le_bytes(*size) as usize).min(most));
    (flate2::read::MultiGzDecoder::new(&body[..])
        .take((most as u64).saturating_add(1))
        .read_to_end(&mut text))
    .map_err(|cause| failure(format!("the download of {label} is damaged or cut short: {cause}")))?;
    if text.len() > most {
        return Err(Error::limit(Limit::InputBytes, format!("{label} inflates to over {most} bytes")));
    }
    Ok(text)
}

/// The current index of a repository, once it is known to be one.
pub(in crate::source) fn read_index(repository: &str, access: &Access, call: &Call<'_>) -> Result<Bytes> {
    Ok(consult(repository, "", access, None, call)
        .map_err(Miss::cause)?
        .map(|index| index.text)
        .unwrap_or_default())
}

fn choose(listing: Listing, repository: &str, name: &str, version: Option<&str>) -> Result<Entry> {
    let (repository, name) = (without_secrets(repository), without_secrets(name));
    match listing {
        Listing::Found(mut entries) => {
            let offered: Vec<_> = entries.iter().map(|entry| entry.version.as_str()).collect();
            let chosen = versions::choose(&offered, version, &format!("{name} in {repository}"))?;
            Ok(entries.swap_remove(chosen))
        }
        Listing::Absent(names) if names.is_empty() => Err(failure(format!("{repository} lists no charts"))),
        Listing::Absent(names) => Err(failure(format!("{repository} has no chart named {name:?}"))
            .with_hint(format!(
                "the nearest are {}",
                nearest_names(&name, names.iter().map(String::as_str))
            ))),
    }
}

fn promised_digest(entry: &Entry) -> Option<String> {
    let digest = format!("sha256:{}", entry.digest.trim_start_matches("sha256:").to_ascii_lowercase());
    hex_of(&digest).is_some().then_some(digest)
}

pub(super) fn download_listed(
    repository: &str,
    name: &str,
    address: &Address,
    known: Option<&Record>,
    call: &Call<'_>,
) -> Result<Found, Miss> {
    let access = &address.access;
    let Some(index) = consult(repository, name, access, known.and_then(|known| known.index), call)? else {
        return Ok(Found::Same(known.cloned().unwrap_or_default()));
    };
    let entry = choose(index.listing, repository, name, address.version.as_deref())?;
    let promised =
        promised_digest(&entry).filter(|_| !entry.url.as_ref().is_some_and(|it| has_scheme(it, "oci")));
    let index = promised.is_some().then_some(index.checksum);
    let known = known.filter(|known| known.chart_version == entry.version);
    match (known, &promised) {
        (Some(known), Some(promised)) if known.digest == *promised => {
            return Ok(Found::Same(Record { index, ..known.clone() }));
        }
        // The index cannot vouch for the archive, so the archive's own server is asked.
        (Some(known), None) => return download_entry(entry, None, repository, address, Some(known), call),
        _ => {}
    }
    // What is cached is now known to be stale, so it cannot stand in.
    let call = &Call { has_fallback: false, ..*call };
    let mut found = download_entry(entry, promised, repository, address, None, call).map_err(Miss::cause)?;
    if let Found::New(download) = &mut found {
        download.record.index = index;
    }
    Ok(found)
}

fn download_entry(
    entry: Entry,
    promised: Option<String>,
    repository: &str,
    address: &Address,
    known: Option<&Record>,
    call: &Call<'_>,
) -> Result<Found, Miss> {
    let access = &address.access;
    let listed = Address { version: Some(entry.version.clone()), ..address.clone() };
    let link = entry.url.as_deref().ok_or_else(|| failure(format!("the index gives no URL for {listed}")))?;
    if has_scheme(link, "oci") {
        // The repository's login is not for the registry.
        let access = if access.pass_credentials { access.clone() } else { access.clone().login("", "") };
        let version =
            Some(entry.version.clone()).filter(|_| !link.rsplit('/').next().unwrap_or(link).contains(':'));
        let mut found = oci::download(link, &Address { access, version, ..listed }, known, call)?;
        let (Found::Same(record) | Found::New(Download { record, .. })) = &mut found;
        (record.chart_version, record.manifest) = (entry.version, None);
        return Ok(found);
    }
    let (base, embedded) = index_url(repository)?;
    let (url, own) = if link.contains("://") {
        http::parse_url(link)?
    } else {
        let mut url = base
            .join(link)
            .map_err(|cause| failure(format!("the index's URL for {listed} is bad: {cause}")))?;
        if base.query().is_some() && http::is_same_server(&url, &base) {
            url.set_query(base.query());
        }
        (url, None)
    };
    let is_trusted = access.pass_credentials || http::is_same_server(&url, &base);
    let authorization = authorization_of(access).or(embedded).filter(|_| is_trusted).or(own);
    if promised.is_none() && !entry.digest.is_empty() {
        call.warn(&format!("the index's digest for {listed} is not a SHA-256, so it is not checked"));
    }
    let cached = promised.as_ref().and_then(|digest| Cache::of(call).blob(digest));
    if call.settings.offline && (cached.is_none() || call.wants_provenance) {
        return Err(not_cached(listed, call).into());
    }
    let mut found = download(&url, cached, known, &access.tls, authorization, call)?;
    let Found::New(download) = &mut found else { return Ok(found) };
    // A web page gets its own error when it is loaded.
    if let Some(promised) =
        promised.filter(|it| *it != download.record.digest && !http::is_web_page(&download.bytes))
    {
        let hint = format!(
            "the repository's owner should index it again; if you trust the archive as it is, give {} as the \
             chart, or for a dependency put it into charts/",
            shown(&url)
        );
        return Err(wrong_digest(shown(&url), "the index", &promised, &download.record.digest)
            .with_hint(hint)
            .into());
    }
    download.record.chart_version = entry.version;
    Ok(found)
}

pub(super) fn download_file(
    url: &str,
    access: &Access,
    known: Option<&Record>,
    call: &Call<'_>,
) -> Result<Found, Miss> {
    let (url, embedded) = http::parse_url(url)?;
    download(&url, None, known, &access.tls, authorization_of(access).or(embedded), call)
}

/// `cached` holds the bytes that an index promises, which then need no request.
fn download(
    url: &Url,
    cached: Option<Bytes>,
    known: Option<&Record>,
    tls: &Tls,
    authorization: Option<String>,
    call: &Call<'_>,
) -> Result<Found, Miss> {
    let request = |url: Url| Request::new(url, tls, authorization.clone());
    let (bytes, download) = match cached {
        Some(bytes) => (bytes, None),
        None => {
            let source = digest_of(url.as_str().as_bytes());
            let last = known.and_then(|known| known.download.as_ref()).filter(|last| last.0 == source);
            let accepted = Some("application/gzip,application/octet-stream");
            let reply =
                request(url.clone()).header("accept", accepted).unless(last.map(|it| &it.1)).send(call)?;
            if let Some(known) = known.filter(|_| last.is_some() && reply.status == StatusCode::NOT_MODIFIED)
            {
                return Ok(Found::Same(known.clone()));
            }
            let validators = reply.validators();
            (reply.success()?.body.into(), Some((source, validators)))
        }
    };
    let digest = digest_of(&bytes);
    if let Some(known) = known.filter(|known| known.digest == digest) {
        return Ok(Found::Same(Record { download, index: None, ..known.clone() }));
    }
    let mut provenance = None;
    if call.wants_provenance {
        let mut beside = url.clone();
        beside.set_path(&format!("{}.prov", url.path()));
        let reply = request(beside).send(call).map_err(Miss::cause)?;
        if reply.status != StatusCode::NOT_FOUND {
            provenance = Some(reply.success().map_err(Miss::cause)?.body.into());
        }
    }
    let file_name = percent_decode_str(url.path().rsplit('/').next().unwrap_or_default()).decode_utf8_lossy();
    let record = Record { digest, file_name: file_name.into_owned(), download, ..Record::default() };
    Ok(Found::New(Download { record, bytes, provenance }))
}

pub(in crate::source) fn read_url(url: &str, call: &Call<'_>) -> Result<Vec<u8>> {
    let (url, authorization) = http::parse_url(url)?;
    let reply = Request::new(url, &Tls::default(), authorization).send(call).and_then(Reply::success);
    Ok(reply.map_err(Miss::cause)?.body)
}
