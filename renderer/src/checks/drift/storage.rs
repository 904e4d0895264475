//! Reads a release from the Secrets or ConfigMaps in which Helm stores it.

use std::collections::BTreeMap;
use std::io::Read;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chartproof_gocompat::{Data, Map};
use serde::Deserialize;

use super::objects::items;
use crate::cluster::{Answer, ObjectQuery, Session};
use crate::{Error, ErrorKind, Limit, Limits, Release, Result};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// The revision that the next upgrade starts from.
#[derive(Default)]
pub(super) struct Stored {
    pub revision: u32,
    /// The chart's name and version.
    pub chart: String,
    /// Where its objects go, which under Flux need not be where it is stored.
    pub namespace: String,
    pub manifest: String,
    /// The values that the user gave, and the chart's own.
    pub values: Map,
    pub defaults: Map,
    pub is_server_side: bool,
    /// The number and status of the latest revision, unless that is `deployed`.
    pub unfinished: Option<(u32, String)>,
}

#[derive(Deserialize)]
struct Record {
    #[serde(default)]
    manifest: String,
    namespace: Option<String>,
    config: Option<Data>,
    apply_method: Option<String>,
    chart: Option<RecordedChart>,
}

#[derive(Default, Deserialize)]
struct RecordedChart {
    metadata: Option<RecordedMetadata>,
    values: Option<Data>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RecordedMetadata {
    name: String,
    version: String,
}

/// What the labels of one stored object say.
#[derive(Clone, Copy)]
struct Revision<'a> {
    namespace: &'a str,
    release: &'a str,
    number: u32,
    status: &'a str,
    object: &'a str,
}

fn revisions(list: &Data) -> impl Iterator<Item = Revision<'_>> {
    items(list).iter().filter_map(|item| {
        let label = |key| item.at(&["metadata", "labels", key])?.as_str();
        // A host's source may not have applied the selector.
        label("owner").filter(|owner| *owner == "helm")?;
        Some(Revision {
            namespace: item.at(&["metadata", "namespace"])?.as_str()?,
            release: label("name")?,
            number: label("version")?.parse().ok()?,
            status: label("status").unwrap_or("unknown"),
            object: item.at(&["metadata", "name"])?.as_str()?,
        })
    })
}

/// The namespace and name of every release, in order.
pub(super) fn installed(session: &Session) -> Result<Vec<(String, String)>> {
    let query = ObjectQuery { label_selector: "owner=helm".into(), metadata_only: true, ..query(session)? };
    let list = read_one(session, query, "Helm's releases")?;
    let mut all: Vec<_> = revisions(&list).collect();
    all.sort_by_key(|revision| revision.number);
    let latest: BTreeMap<_, _> = all.iter().map(|it| ((it.namespace, it.release), it.status)).collect();
    let kept = latest.into_iter().filter(|(_, status)| *status != "uninstalled");
    Ok(kept.map(|((namespace, name), _)| (namespace.into(), name.into())).collect())
}

impl Release {
    /// The manifest that Helm has stored for it, if its cluster has one.
    pub(crate) fn deployed_manifest(&self) -> Result<Option<String>> {
        let Some(cluster) = self.cluster.as_ref().filter(|cluster| !cluster.is_mock()) else {
            return Ok(None);
        };
        let stored =
            read(&cluster.session(&self.limits), self.namespace_or_default(), &self.name, &self.limits)?;
        Ok(stored.map(|stored| stored.manifest))
    }
}

/// `None` if the release is not installed.
pub(super) fn read(
    session: &Session,
    namespace: &str,
    name: &str,
    limits: &Limits,
) -> Result<Option<Stored>> {
    let Answer::Found(list) = session.stored_releases(namespace, name, true)? else { return Ok(None) };
    let own = || revisions(&list).filter(|revision| revision.release == name);
    let Some(last) = own().max_by_key(|it| it.number).filter(|it| it.status != "uninstalled") else {
        return Ok(None);
    };
    // After a failed upgrade Helm patches from the last good revision, in the way of the failed one.
    let base = own().filter(|it| it.status == "deployed").max_by_key(|it| it.number).unwrap_or(last);
    let record = |revision: Revision<'_>| {
        let query =
            ObjectQuery { namespace: namespace.into(), name: revision.object.into(), ..query(session)? };
        let what = format!("revision {} of {name} in {query}", revision.number);
        let is_secret = query.kind == "Secret";
        decode(&read_one(session, query, &what)?, is_secret, &what, limits)
    };
    let Record { manifest, namespace: target, config, mut apply_method, chart } = record(base)?;
    if last.number != base.number {
        apply_method = record(last)?.apply_method;
    }
    let RecordedChart { metadata, values: defaults } = chart.unwrap_or_default();
    let chart = metadata.unwrap_or_default();
    let table =
        |values: Option<Data>| values.and_then(|it| with_floats(&it).as_map().cloned()).unwrap_or_default();
    Ok(Some(Stored {
        revision: base.number,
        chart: format!("{} {}", chart.name, chart.version),
        namespace: target.filter(|it| !it.is_empty()).unwrap_or_else(|| namespace.into()),
        manifest,
        values: table(config),
        defaults: table(defaults),
        is_server_side: apply_method.as_deref() == Some("ssa"),
        unfinished: (last.status != "deployed").then(|| (last.number, last.status.into())),
    }))
}

/// Helm reads every number of its record as a float, also one that `--set` gave as an integer.
fn with_floats(value: &Data) -> Data {
    match value {
        Data::Int(number) => Data::Float(*number as f64),
        Data::List(items) => items.iter().map(with_floats).collect::<Vec<_>>().into(),
        Data::Map(map) => {
            Data::Map(map.iter().map(|(key, value)| (key.clone(), with_floats(value))).collect())
        }
        other => other.clone(),
    }
}

fn query(session: &Session) -> Result<ObjectQuery> {
    Ok(ObjectQuery {
        api_version: "v1".into(),
        kind: session.release_kind()?.into(),
        ..ObjectQuery::default()
    })
}

fn read_one(session: &Session, query: ObjectQuery, what: &str) -> Result<Data> {
    let cause = match session.read_all(vec![query])?.pop() {
        Some(Answer::Found(data)) => return Ok(data),
        Some(Answer::Forbidden(reason)) => reason,
        Some(Answer::Unrecorded(_)) => "the snapshot has no record of it".into(),
        Some(Answer::NotFound) | None => "not found".into(),
    };
    Err(Error::new(ErrorKind::Cluster, format!("cannot read {what}: {cause}")))
}

/// Helm writes JSON, gzipped and in base64, to which a Secret adds its own base64.
fn decode(object: &Data, is_secret: bool, what: &str, limits: &Limits) -> Result<Record> {
    // A decoder's own words quote the input, which holds the release's secrets.
    let damaged = |cause: &str| Error::new(ErrorKind::Cluster, format!("{what} is damaged: {cause}"));
    let unwrap = |text: &[u8]| BASE64_STANDARD.decode(text).map_err(|_| damaged("it is not base64"));
    let text = object.at(&["data", "release"]).and_then(Data::as_str);
    let mut bytes = unwrap(text.ok_or_else(|| damaged("it has no key `release`"))?.as_bytes())?;
    if is_secret {
        bytes = unwrap(&bytes)?;
    }
    if bytes.starts_with(&GZIP_MAGIC) {
        let most = limits.get(Limit::InputBytes);
        let mut plain = Vec::new();
        let mut reader = flate2::read::GzDecoder::new(&bytes[..]).take(most.saturating_add(1));
        reader.read_to_end(&mut plain).map_err(|_| damaged("its gzip stream is broken"))?;
        if plain.len() as u64 > most {
            return Err(Error::limit(Limit::InputBytes, format!("{what} is over {most} bytes")));
        }
        bytes = plain;
    }
    serde_json::from_slice(&bytes).map_err(|_| damaged("it is not the JSON of a release"))
}
