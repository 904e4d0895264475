//! Chart repositories, and files at plain URLs.

use std::collections::HashMap;
use std::io::Read;
use std::sync::Mutex;
use std::time::Instant;

use bytes::Bytes;
use percent_encoding::percent_decode_str;
use reqwest::StatusCode;
use url::Url;

use super::cache::{Cache, Record, StoredIndex, Validators, hex_of};
use super::http::{self, Request, shown};
use super::index::{self, Entry, Listing};
use super::{Download, not_cached, oci, versions, wrong_digest};
use crate::base::gate::{Gates, lock};
use crate::source::archive::digest_of;
use crate::source::place::{Address, Server, has_scheme, nearest_names};
use crate::source::reference::Tls;
use crate::source::{Access, Call, failure, without_secrets};
use crate::{Error, Limit, Result};

/// When each index was last found current, so that the charts of one repository share a request.
#[derive(Default)]
pub(super) struct Indexes {
    gates: Gates<String>,
    checked: Mutex<HashMap<(String, Access), Instant>>,
    /// The last index that found no place on disk, with its URL.
    unstored: Mutex<Option<(String, Bytes)>>,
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

/// What the current index says of `name`, and the index itself.
fn consult(repository: &str, name: &str, access: &Access, call: &Call<'_>) -> Result<(Listing, Bytes)> {
    let (url, embedded) = index_url(repository)?;
    let (indexes, cache, label) = (&call.remote.indexes, Cache::of(call), shown(&url));
    let key = (url.to_string(), access.clone());
    let read = |text: Bytes| Ok((index::look_up(&text, name, &label, call.limits)?, text));
    let _pass = indexes.gates.enter(&key.0, call.limits)?;

    let is_recent = lock(&indexes.checked).get(&key).is_some_and(|time| call.is_recent(*time));
    if is_recent || call.settings.offline {
        let unstored = lock(&indexes.unstored).clone().filter(|(of, _)| *of == key.0).map(|(_, text)| text);
        match unstored.or_else(|| cache.index(&key.0)?.read()) {
            Some(text) => return read(text),
            None if call.settings.offline => return Err(not_cached(&label, call)),
            None => {}
        }
    }

    let ask = |known: &Validators| {
        Request::new(url.clone(), &access.tls, authorization_of(access).or_else(|| embedded.clone()))
            .header("accept-encoding", Some("gzip"))
            .header("if-none-match", known.etag.as_deref())
            .header("if-modified-since", known.last_modified.as_deref().filter(|_| known.etag.is_none()))
            .send(call)
    };
    let stored = cache.index(&key.0);
    let mut reply = ask(stored.as_ref().map_or(&Validators::default(), StoredIndex::validators))?;
    if reply.status == StatusCode::NOT_MODIFIED {
        if let Some(text) = stored.and_then(StoredIndex::read) {
            lock(&indexes.checked).insert(key, Instant::now());
            return read(text);
        }
        reply = ask(&Validators::default())?;
    }
    if reply.status == StatusCode::NOT_FOUND {
        let repository = without_secrets(repository);
        return Err(failure(format!(
            "{repository} is not a chart repository: {label} answered {}",
            reply.status
        )));
    }
    let reply = reply.success()?;
    // A date counts whole seconds, so one from the second of the reply would hide a change later in it.
    let last_modified = reply.header("last-modified").filter(|time| Some(*time) != reply.header("date"));
    let validators = Validators {
        etag: reply.header("etag").map(str::to_owned),
        last_modified: last_modified.map(str::to_owned),
    };
    let (listing, text) = read(inflate(reply.body, &label, call)?.into())?;
    let is_stored = cache.keep_index(&key.0, validators, &text);
    *lock(&indexes.unstored) = (!is_stored).then(|| (key.0.clone(), text.clone()));
    lock(&indexes.checked).insert(key, Instant::now());
    Ok((listing, text))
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
    consult(repository, "", access, call).map(|(_, text)| text)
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

/// Whether an index that was cached after the record, as by `repo update`, lists other bytes.
pub(super) fn is_superseded(address: &Address, key: &str, record: &Record, call: &Call<'_>) -> bool {
    let Server::Repository { url: repository, name } = &address.server else { return false };
    let cache = Cache::of(call);
    let listed = || {
        let url = index_url(repository).ok()?.0;
        if call.settings.offline || !cache.is_index_newer(url.as_str(), key) {
            return None;
        }
        let listing = index::look_up(&cache.index(url.as_str())?.read()?, name, "", call.limits).ok()?;
        let digest = choose(listing, repository, name, address.version.as_deref()).ok();
        let digest = digest.as_ref().and_then(promised_digest).filter(|digest| *digest != record.digest);
        if digest.is_none() {
            // The record is now the newer, and the next run reads no index.
            cache.keep_record(key, record);
        }
        digest
    };
    listed().is_some()
}

pub(super) fn download_listed(
    repository: &str,
    name: &str,
    address: &Address,
    call: &Call<'_>,
) -> Result<Download> {
    let access = &address.access;
    let listing = consult(repository, name, access, call)?.0;
    let entry = choose(listing, repository, name, address.version.as_deref())?;
    let listed = Address { version: Some(entry.version.clone()), ..address.clone() };
    let link = entry.url.as_deref().ok_or_else(|| failure(format!("the index gives no URL for {listed}")))?;
    if has_scheme(link, "oci") {
        // The repository's login is not for the registry.
        let access = if access.pass_credentials { access.clone() } else { access.clone().login("", "") };
        let version =
            Some(entry.version.clone()).filter(|_| !link.rsplit('/').next().unwrap_or(link).contains(':'));
        let mut download = oci::download(link, &Address { access, version, ..listed }, call)?;
        (download.record.chart_version, download.record.manifest) = (entry.version, None);
        return Ok(download);
    }
    let (base, embedded) = index_url(repository)?;
    let (url, own) = if link.contains("://") {
        http::parse_url(link)?
    } else {
        let mut url = base
            .join(link)
            .map_err(|cause| failure(format!("the index's URL for {listed} is bad: {cause}")))?;
        if base.query().is_some() && url.origin() == base.origin() {
            url.set_query(base.query());
        }
        (url, None)
    };
    let is_trusted = access.pass_credentials || url.origin() == base.origin();
    let authorization = authorization_of(access).or(embedded).filter(|_| is_trusted).or(own);
    let promised = promised_digest(&entry);
    if promised.is_none() && !entry.digest.is_empty() {
        call.warn(&format!("the index's digest for {listed} is not a SHA-256, so it is not checked"));
    }
    let cached = promised.as_ref().and_then(|digest| Cache::of(call).blob(digest));
    if call.settings.offline && (cached.is_none() || call.wants_provenance) {
        return Err(not_cached(listed, call));
    }
    let mut download = download(&url, cached, &access.tls, authorization, call)?;
    // A web page gets its own error when it is loaded.
    if let Some(promised) =
        promised.filter(|it| *it != download.record.digest && !http::is_web_page(&download.bytes))
    {
        return Err(wrong_digest(shown(&url), "the index", &promised, &download.record.digest));
    }
    download.record.chart_version = entry.version;
    Ok(download)
}

pub(super) fn download_file(url: &str, access: &Access, call: &Call<'_>) -> Result<Download> {
    let (url, embedded) = http::parse_url(url)?;
    download(&url, None, &access.tls, authorization_of(access).or(embedded), call)
}

fn download(
    url: &Url,
    cached: Option<Bytes>,
    tls: &Tls,
    authorization: Option<String>,
    call: &Call<'_>,
) -> Result<Download> {
    let get =
        |url: Url, accept| Request::new(url, tls, authorization.clone()).header("accept", accept).send(call);
    let bytes = match cached {
        Some(bytes) => bytes,
        None => get(url.clone(), Some("application/gzip,application/octet-stream"))?.success()?.body.into(),
    };
    let mut provenance = None;
    if call.wants_provenance {
        let mut beside = url.clone();
        beside.set_path(&format!("{}.prov", url.path()));
        let reply = get(beside, None)?;
        if reply.status != StatusCode::NOT_FOUND {
            provenance = Some(reply.success()?.body.into());
        }
    }
    let file_name = percent_decode_str(url.path().rsplit('/').next().unwrap_or_default()).decode_utf8_lossy();
    let record = Record { digest: digest_of(&bytes), file_name: file_name.into_owned(), ..Record::default() };
    Ok(Download { record, bytes, provenance })
}

pub(in crate::source) fn read_url(url: &str, call: &Call<'_>) -> Result<Vec<u8>> {
    let (url, authorization) = http::parse_url(url)?;
    let reply = Request::new(url, &Tls::default(), authorization).send(call)?.success()?;
    Ok(reply.body)
}
