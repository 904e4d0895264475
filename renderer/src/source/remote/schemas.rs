//! The schemas that a chart's `values.schema.json` refers to by URL.

use std::collections::HashMap;
use std::sync::Mutex;

use bytes::Bytes;
use reqwest::StatusCode;

use super::cache::{Cache, Record};
use super::http::{self, Request, shown};
use super::revalidate::{Found, Miss, Revalidation};
use super::{Download, not_cached};
use crate::Result;
use crate::base::gate::lock;
use crate::base::input;
use crate::source::archive::digest_of;
use crate::source::mirrors::{Mirror, Mirrors};
use crate::source::{Access, Call};

/// Room for some dozens of copies of Kubernetes' own definitions.
const MOST_HELD_BYTES: usize = 64 << 20;

/// Texts by their digests, since every render asks for them.
#[derive(Default)]
pub(super) struct Texts(Mutex<HashMap<String, Bytes>>);

impl Texts {
    fn get(&self, digest: &str, cache: &Cache<'_>) -> Option<Bytes> {
        let held = lock(&self.0).get(digest).cloned();
        held.or_else(|| cache.blob(digest).inspect(|text| self.hold(digest, text)))
    }

    fn hold(&self, digest: &str, text: &Bytes) {
        let mut texts = lock(&self.0);
        if texts.values().map(Bytes::len).sum::<usize>() > MOST_HELD_BYTES {
            texts.clear();
        }
        texts.insert(digest.to_owned(), text.clone());
    }
}

/// What is now at `url`. It is noted as something that the chart with the digest `chart` depends on.
pub(in crate::source) fn read_schema(
    url: &str,
    chart: &[u8],
    mirrors: &Mirrors,
    call: &Call<'_>,
) -> Result<Bytes> {
    let (_, text) = current(url, mirrors, call)?;
    Cache::of(call).note_schema(chart, url);
    Ok(text)
}

/// The digest of what is now at each URL that was ever read for a chart, or nothing where that fails.
pub(in crate::source) fn schema_digests(chart: &[u8], mirrors: &Mirrors, call: &Call<'_>) -> Vec<String> {
    let urls = Cache::of(call).schemas_of(chart);
    urls.iter().map(|url| current(url, mirrors, call).unwrap_or_default().0).collect()
}

/// The digest and the text.
fn current(url: &str, mirrors: &Mirrors, call: &Call<'_>) -> Result<(String, Bytes)> {
    match mirrors.of_path(url, call.limits)? {
        Some(Mirror::Folder(file)) => {
            let text = Bytes::from(input::read_file(&file, call.limits)?);
            Ok((digest_of(&text), text))
        }
        Some(Mirror::Address(other)) => download(&other, call),
        None => download(url, call),
    }
}

fn download(url: &str, call: &Call<'_>) -> Result<(String, Bytes)> {
    let ((url, authorization), access) = (http::parse_url(url)?, Access::default());
    let (key, cache, texts) = (format!("schema\n{url}"), Cache::of(call), &call.remote.schemas);
    let _pass = call.remote.downloads.enter(&key, call.limits)?;
    let mut revalidation = Revalidation::new(&key, &access, false, call);
    let cached = revalidation.known.as_ref().and_then(|known| texts.get(&known.digest, &cache));
    revalidation.known.take_if(|_| cached.is_none());
    let ask = |known: Option<&Record>, call: &Call<'_>| -> Result<Found, Miss> {
        if call.settings.offline {
            return Err(not_cached("it", call).into());
        }
        let validators = known.and_then(|known| known.download.as_ref()).map(|last| &last.1);
        let reply = Request::new(url.clone(), &access.tls, authorization).unless(validators).send(call)?;
        if let Some(known) = known.filter(|_| reply.status == StatusCode::NOT_MODIFIED) {
            return Ok(Found::Same(known.clone()));
        }
        let download = Some((digest_of(url.as_str().as_bytes()), reply.validators()));
        let bytes = Bytes::from(reply.success()?.body);
        if http::is_web_page(&bytes) {
            return Err(http::web_page(shown(&url), "a schema").into());
        }
        let record = Record { digest: digest_of(&bytes), download, ..Record::default() };
        Ok(Found::New(Download { record, bytes, provenance: None }))
    };
    Ok(match revalidation.run(ask)? {
        Found::Same(record) => (record.digest, cached.unwrap_or_default()),
        Found::New(Download { record, bytes, .. }) => {
            cache.keep(&bytes, None, &record, std::iter::once(key.clone()));
            texts.hold(&record.digest, &bytes);
            revalidation.settle(&record);
            (record.digest, bytes)
        }
    })
}
