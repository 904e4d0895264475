//! Charts in OCI registries: references, tags, manifests and layers.

use std::fmt;

use bytes::Bytes;
use chartproof_gocompat::semver::{Range, Version};
use reqwest::StatusCode;
use serde::Deserialize;

use super::cache::{Cache, Record, hex_of};
use super::registry::Registry;
use super::revalidate::{Found, Miss};
use super::{Download, http, versions, wrong_digest};
use crate::source::archive::digest_of;
use crate::source::place::{Address, nearest_names, tag_test};
use crate::source::{CHART_LAYERS, Call, failure, without_secrets};
use crate::{Error, Limit, Result};

const MANIFEST_TYPES: &str = "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json, \
    application/vnd.docker.distribution.manifest.v2+json";
const PROVENANCE_LAYER: &str = "application/vnd.cncf.helm.chart.provenance.v1.prov";
const DIGEST_HEADER: &str = "docker-content-digest";
/// How many manifests below an image index are looked at for a chart.
const MOST_LISTED: usize = 64;
const MOST_TAG_PAGES: usize = 10_000;

#[derive(Debug, PartialEq)]
pub(super) struct Reference<'a> {
    host: &'a str,
    repository: &'a str,
    /// A tag with `+` for its `_`, or a range.
    version: Option<String>,
    digest: Option<&'a str>,
}

/// A tag cannot hold a `+`.
fn tag_of(version: &str) -> String {
    version.replace('+', "_")
}

fn is_tag(version: &str) -> bool {
    version.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '+')
        && version.chars().all(|c| c.is_ascii_alphanumeric() || "+.-".contains(c))
}

impl<'a> Reference<'a> {
    pub fn parse(text: &'a str, version: Option<&str>) -> Result<Self> {
        let refuse = |cause: &str| {
            Error::input(format!("{} is not a chart's reference: {cause}", without_secrets(text)))
        };
        let rest = text.split_once("://").map_or(text, |(_, rest)| rest);
        let (rest, digest) = match rest.rsplit_once('@') {
            Some((rest, digest)) if hex_of(digest).is_some() && !rest.contains('@') => (rest, Some(digest)),
            Some(_) => {
                return Err(refuse(
                    "an `@` may only lead a digest, which is sha256: and 64 hexadecimal digits",
                ));
            }
            None => (rest, None),
        };
        let (host, path) = rest.split_once('/').ok_or_else(|| refuse("write oci://HOST/PATH/NAME"))?;
        let (repository, tag) = path.split_once(':').map_or((path, None), |(name, tag)| (name, Some(tag)));
        let is_component = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphanumeric())
                && part.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '.' | '_' | '-'))
        };
        if host.is_empty() || host.contains(['?', '#', '\\']) || !repository.split('/').all(is_component) {
            return Err(refuse("its path takes lower-case letters, digits, `.`, `_` and `-`"));
        }
        let [tag, version] =
            [tag, version].map(|it| it.filter(|it| !it.is_empty()).map(|it| it.replace('_', "+")));
        match (&tag, &version) {
            (Some(tag), _) if !is_tag(tag) => Err(refuse("its tag is malformed; a range goes in --version")),
            (Some(tag), Some(version)) if tag != version => {
                Err(refuse(&format!("its tag is not the version {version}")))
            }
            _ => Ok(Reference { host, repository, version: tag.or(version), digest }),
        }
    }

    pub fn is_pinned(&self) -> bool {
        self.digest.is_some()
    }

    /// The version, if it is to be taken for a tag. Helm takes `1.2` for one here.
    fn tag(&self) -> Option<&str> {
        let version = self.version.as_deref().filter(|version| is_tag(version))?;
        (Version::parse(version).is_ok() || Range::parse(version).is_err()).then_some(version)
    }

    fn chart(&self) -> String {
        format!("oci://{}/{}", self.host, self.repository)
    }
}

impl fmt::Display for Reference<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.chart())?;
        self.version.iter().try_for_each(|version| write!(f, ":{version}"))?;
        self.digest.iter().try_for_each(|digest| write!(f, "@{digest}"))
    }
}

#[derive(Deserialize)]
struct Manifest {
    #[serde(default)]
    layers: Vec<Layer>,
    /// An image index has these instead.
    #[serde(default)]
    manifests: Vec<Layer>,
}

impl Manifest {
    fn layer(&self, kind: &str) -> Option<&Layer> {
        self.layers.iter().find(|layer| layer.media_type == kind)
    }

    fn chart(&self) -> Option<&Layer> {
        CHART_LAYERS.into_iter().find_map(|kind| self.layer(kind))
    }
}

#[derive(Deserialize)]
struct Layer {
    #[serde(rename = "mediaType")]
    media_type: String,
    digest: String,
}

struct Pull<'a> {
    reference: &'a Reference<'a>,
    tag_filter: Option<&'a str>,
    registry: Registry<'a>,
    call: &'a Call<'a>,
    /// Whether the last manifest came with its digest in a header.
    tells_digest: bool,
}

pub(super) fn download(
    reference: &str,
    address: &Address,
    known: Option<&Record>,
    call: &Call<'_>,
) -> Result<Found, Miss> {
    let reference = &Reference::parse(reference, address.version.as_deref())?;
    let registry = Registry::new(reference.host, Some(reference.repository), &address.access, call)?;
    let mut pull =
        Pull { reference, tag_filter: address.tag_filter.as_deref(), registry, call, tells_digest: false };
    let (version, text) = match reference.digest {
        Some(digest) => (String::new(), pull.manifest_by_digest(digest)?),
        None => {
            let version = match reference.tag() {
                Some(tag) => tag.to_owned(),
                None => pull.choose(reference.version.as_deref())?,
            };
            match known {
                Some(known) if pull.is_unmoved(&version, known)? => return Ok(Found::Same(known.clone())),
                _ => (version.clone(), pull.manifest_by_version(&version)?),
            }
        }
    };
    if http::is_web_page(&text) {
        return Err(http::web_page(reference, "a manifest").into());
    }
    let tells_digest = pull.tells_digest;
    let manifest = pull.manifest_with_chart(&text)?;
    let chart = manifest.chart().ok_or_else(|| {
        failure(format!("{reference} is not a chart: its manifest has no layer of type {}", CHART_LAYERS[0]))
    })?;

    let Reference { host, repository, .. } = reference;
    let name = repository.rsplit('/').next().unwrap_or_default();
    let (pulled, file_name) = match reference.digest {
        Some(digest) => {
            (format!("{host}/{repository}@{digest}"), format!("{name}@{}.tgz", digest.replace(':', "-")))
        }
        None => (format!("{host}/{repository}:{}", tag_of(&version)), format!("{name}-{version}.tgz")),
    };
    let record = Record {
        digest: chart.digest.clone(),
        file_name,
        chart_version: version,
        manifest: Some((pulled, digest_of(&text))),
        tells_digest,
        ..Record::default()
    };
    let is_same =
        |known: &&Record| (&known.digest, &known.chart_version) == (&record.digest, &record.chart_version);
    if let Some(known) = known.filter(is_same) {
        let Record { manifest, tells_digest, .. } = record;
        return Ok(Found::Same(Record { manifest, tells_digest, ..known.clone() }));
    }
    let bytes = pull.blob(&chart.digest)?;
    let provenance =
        manifest.layer(PROVENANCE_LAYER).filter(|_| call.wants_provenance).map(|it| pull.blob(&it.digest));
    Ok(Found::New(Download { record, bytes, provenance: provenance.transpose()? }))
}

impl Pull<'_> {
    fn manifest_path(&self, name: &str) -> String {
        format!("./{}/manifests/{}", self.reference.repository, tag_of(name))
    }

    /// The manifest in `text`, or if that is an image index, the first below it that has a chart.
    fn manifest_with_chart(&mut self, text: &[u8]) -> Result<Manifest> {
        let reference = self.reference;
        let parse = |text: &[u8]| {
            serde_json::from_slice::<Manifest>(text)
                .map_err(|_| failure(format!("the manifest of {reference} is malformed")))
        };
        let (mut manifest, mut pending) = (parse(text)?, Vec::new());
        for _ in 0..MOST_LISTED {
            pending.extend(manifest.manifests.drain(..).rev().filter(|it| hex_of(&it.digest).is_some()));
            let Some(next) = pending.pop().filter(|_| manifest.chart().is_none()) else { break };
            // A mirror may hold only some of the platforms that an index lists.
            if let Some(text) = self.manifest(&next.digest).map_err(Miss::cause)? {
                manifest = parse(&text)?;
            }
        }
        Ok(manifest)
    }

    /// Whether the tag is seen to name the known manifest, without fetching that.
    fn is_unmoved(&mut self, version: &str, known: &Record) -> Result<bool, Miss> {
        let is_telling = known.tells_digest && known.chart_version == version;
        let Some((_, digest)) = known.manifest.as_ref().filter(|_| is_telling) else { return Ok(false) };
        let reply = self.registry.head(&self.manifest_path(version), Some(MANIFEST_TYPES))?;
        Ok(reply.status.is_success() && reply.header(DIGEST_HEADER) == Some(digest))
    }

    fn manifest(&mut self, name: &str) -> Result<Option<Vec<u8>>, Miss> {
        let reply = self.registry.get(&self.manifest_path(name), Some(MANIFEST_TYPES))?;
        if reply.status == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        let reply = reply.success()?;
        self.tells_digest = reply.header(DIGEST_HEADER).is_some();
        let promised = [Some(name), reply.header(DIGEST_HEADER)];
        let found = digest_of(&reply.body);
        let promised = promised.into_iter().flatten().find(|digest| hex_of(digest).is_some());
        match promised {
            Some(promised) if promised != found => Err(wrong_digest(
                format!("the manifest of {}", self.reference),
                "the registry",
                promised,
                &found,
            )
            .into()),
            _ => Ok(Some(reply.body)),
        }
    }

    fn manifest_by_digest(&mut self, digest: &str) -> Result<Vec<u8>> {
        let reference = self.reference;
        // As in Helm, a tag beside the digest need not exist, but must not name something else.
        match reference.tag().map(|tag| self.manifest(tag)).transpose().map_err(Miss::cause)?.flatten() {
            Some(text) if digest_of(&text) == digest => Ok(text),
            Some(text) => Err(wrong_digest(reference, "the reference", digest, &digest_of(&text))),
            None => self
                .manifest(digest)
                .map_err(Miss::cause)?
                .ok_or_else(|| failure(format!("{reference} is not in the registry"))),
        }
    }

    fn manifest_by_version(&mut self, version: &str) -> Result<Vec<u8>, Miss> {
        if let Some(text) = self.manifest(version)? {
            return Ok(text);
        }
        let other = self.choose(Some(version)).map_err(Miss::cause)?;
        let error = failure(format!("{} has no tag {}", self.reference.chart(), tag_of(version)));
        Err(error.with_hint(format!("the nearest is {other}")).into())
    }

    fn choose(&mut self, wanted: Option<&str>) -> Result<String, Miss> {
        let tags = self.tags()?;
        let prefix = if self.tag_filter.is_some() { "v" } else { "" };
        let is_version = |tag: &&str| Version::parse_strict(tag.strip_prefix(prefix).unwrap_or(tag)).is_ok();
        let mut offered: Vec<_> = tags.iter().map(String::as_str).filter(is_version).collect();
        let mut chart = self.reference.chart();
        if offered.is_empty() && !tags.is_empty() {
            let nearest = nearest_names(wanted.unwrap_or_default(), tags.iter().map(String::as_str));
            return Err(failure(format!("{chart} has no tag that is a strict semantic version"))
                .with_hint(format!("name one of its tags: {nearest}"))
                .into());
        }
        if let Some(filter) = self.tag_filter.filter(|filter| !filter.is_empty()) {
            let is_wanted = tag_test(filter)?;
            offered.retain(|tag| is_wanted(tag));
            chart += &format!(", among the tags that match {filter:?},");
        }
        Ok(offered[versions::choose(&offered, wanted, &chart)?].to_owned())
    }

    fn tags(&mut self) -> Result<Vec<String>, Miss> {
        #[derive(Deserialize)]
        struct Page {
            tags: Option<Vec<String>>,
        }

        let chart = self.reference.chart();
        let mut path = format!("./{}/tags/list", self.reference.repository);
        let (mut tags, mut bytes) = (Vec::new(), 0);
        for _ in 0..MOST_TAG_PAGES {
            let reply = self.registry.get(&path, None)?;
            if reply.status == StatusCode::NOT_FOUND {
                return Err(self.unknown_chart().into());
            }
            let reply = reply.success()?;
            bytes += reply.body.len();
            if bytes > self.call.limits.size(Limit::InputBytes) {
                return Err(
                    Error::limit(Limit::InputBytes, format!("the tag list of {chart} is too long")).into()
                );
            }
            let page: Page = serde_json::from_slice(&reply.body)
                .map_err(|_| failure(format!("the tag list of {chart} is malformed")))?;
            tags.extend(page.tags.into_iter().flatten().map(|tag| tag.replace('_', "+")));
            let link =
                reply.headers("link").flat_map(|links| links.split('<')).filter_map(|it| it.split_once('>'));
            let next = link
                .filter(|(_, relation)| relation.contains("next"))
                .find_map(|it| reply.url.join(it.0).ok());
            match next {
                Some(next) if next != reply.url => path = next.into(),
                _ => return Ok(tags),
            }
        }
        Err(failure(format!("the tag list of {chart} does not end")).into())
    }

    fn unknown_chart(&mut self) -> Error {
        #[derive(Deserialize)]
        struct Catalog {
            repositories: Vec<String>,
        }

        let Reference { host, repository, .. } = self.reference;
        let error = failure(format!("the registry {host} has no chart {repository}"));
        // Only some registries list what they hold.
        let reply = self.registry.get("_catalog", None).ok();
        match reply.and_then(|reply| serde_json::from_slice::<Catalog>(&reply.body).ok()) {
            Some(Catalog { repositories }) if !repositories.is_empty() => {
                let nearest = nearest_names(repository, repositories.iter().map(String::as_str));
                error.with_hint(format!("the nearest are {nearest}"))
            }
            _ => error,
        }
    }

    fn blob(&mut self, digest: &str) -> Result<Bytes> {
        let reference = self.reference;
        hex_of(digest).ok_or_else(|| failure(format!("a layer of {reference} has no SHA-256 digest")))?;
        if let Some(bytes) = Cache::of(self.call).blob(digest) {
            return Ok(bytes);
        }
        let reply = self.registry.get(&format!("./{}/blobs/{digest}", reference.repository), None);
        let body = reply.and_then(http::Reply::success).map_err(Miss::cause)?.body;
        match digest_of(&body) {
            found if found == digest => Ok(body.into()),
            found => Err(wrong_digest(reference, "its manifest", digest, &found)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_are_taken_apart() {
        let digest = format!("sha256:{}", "a".repeat(64));
        let text = format!("oci://host:5000/a/b:1.0.0_x@{digest}");
        let expected = Reference {
            host: "host:5000",
            repository: "a/b",
            version: Some("1.0.0+x".into()),
            digest: Some(&digest),
        };
        assert_eq!(Reference::parse(&text, Some("1.0.0+x")).unwrap(), expected);
        for (version, tag) in
            [("1.2", Some("1.2")), ("latest", Some("latest")), ("1.x", None), ("^1.0.0", None)]
        {
            assert_eq!(Reference::parse("oci://host/a", Some(version)).unwrap().tag(), tag);
        }
    }

    #[test]
    fn malformed_references_are_refused_without_their_passwords() {
        for text in
            ["oci://host", "oci://host/A", "oci://host/a/../b", "oci://host/a:^1", "oci://me:hunter2@host/a"]
        {
            assert!(!Reference::parse(text, None).unwrap_err().to_string().contains("hunter2"));
        }
        assert!(Reference::parse("oci://host/a:1.0.0", Some("2.0.0")).is_err());
    }
}
