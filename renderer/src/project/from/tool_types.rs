//! Definitions of Flux's and Argo CD's own kinds, for where neither the repository nor the cluster has the real ones.
//!
//! They are made from a table that has only the names and types of the fields.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use chartproof_gocompat::{Data, Map};
use foldhash::HashMap;

use crate::cluster::Discovery;

const TABLE: &str = include_str!("tool_types.txt");

/// One version of one kind.
struct Served {
    group: &'static str,
    version: &'static str,
    kind: &'static str,
    plural: &'static str,
    /// The minor version of the last release of its tool that serves it.
    last: u32,
    spec: Data,
}

static SERVED: LazyLock<Vec<Served>> = LazyLock::new(|| {
    let mut types = HashMap::default();
    let mut served = Vec::new();
    for line in TABLE.lines() {
        match line.split(' ').collect::<Vec<_>>()[..] {
            ["type", name, ref fields @ ..] => {
                let fields = fields.iter().filter_map(|field| field.split_once(':'));
                let properties = fields.map(|(key, shape)| (key, schema(shape, &types))).collect();
                types.insert(name, object(properties));
            }
            ["kind", group, version, kind, plural, last, shape] => {
                let last = last.rsplit('.').next().and_then(|minor| minor.parse().ok()).unwrap_or_default();
                served.push(Served { group, version, kind, plural, last, spec: schema(shape, &types) });
            }
            _ => {}
        }
    }
    served
});

fn map<const N: usize>(entries: [(&str, Data); N]) -> Data {
    Map::from_iter(entries).into()
}

fn object(properties: Map) -> Data {
    map([("type", "object".into()), ("properties", properties.into())])
}

fn schema(shape: &str, types: &HashMap<&str, Data>) -> Data {
    let within = |open, close| shape.strip_prefix(open)?.strip_suffix(close);
    if let Some(item) = within('[', ']') {
        map([("type", "array".into()), ("items", schema(item, types))])
    } else if let Some(value) = within('{', '}') {
        map([("type", "object".into()), ("additionalProperties", schema(value, types))])
    } else if shape == "any" {
        map([("x-kubernetes-preserve-unknown-fields", true.into())])
    } else {
        types.get(shape).cloned().unwrap_or_else(|| map([("type", shape.into())]))
    }
}

/// Those that `cluster` lacks. A real cluster tells which versions it serves. A mock serves those of Flux 2 in this
/// minor version, or else in the newest. A Flux that is newer than the table gets none, since it may have more fields.
pub(in crate::project) fn definitions(
    flux_minor: Option<u32>,
    cluster: &Discovery,
    is_mock: bool,
) -> Vec<Data> {
    let is_flux = |served: &Served| served.group.ends_with("fluxcd.io");
    let newest = SERVED.iter().filter(|it| is_flux(it)).map(|it| it.last).max().unwrap_or_default();
    let minor = flux_minor.unwrap_or(newest);
    let mut kinds = BTreeMap::<_, Vec<&Served>>::new();
    for served in SERVED.iter().filter(|it| !cluster.has_definition(it.group, it.kind)) {
        let is_in_release = is_mock && (!is_flux(served) || served.last >= minor);
        let is_in_cluster = cluster.serves(&format!("{}/{}", served.group, served.version), served.kind);
        if is_in_release || is_in_cluster {
            kinds.entry((served.group, served.kind)).or_default().push(served);
        }
    }
    kinds
        .values()
        .filter(|it| minor <= newest || !is_flux(it[0]))
        .map(|versions| definition(versions))
        .collect()
}

fn definition(versions: &[&Served]) -> Data {
    let Served { group, kind, plural, version: stored, .. } = *versions[0];
    let version = |served: &&Served| {
        let anything = || schema("any", &HashMap::default());
        // `operation` is where Argo CD is asked to sync.
        let fields = [("spec", served.spec.clone()), ("status", anything()), ("operation", anything())];
        map([
            ("name", served.version.into()),
            ("served", true.into()),
            ("storage", (served.version == stored).into()),
            ("schema", map([("openAPIV3Schema", object(Map::from_iter(fields)))])),
        ])
    };
    let spec = map([
        ("group", group.into()),
        ("scope", "Namespaced".into()),
        ("names", map([("kind", kind.into()), ("plural", plural.into())])),
        ("versions", versions.iter().map(version).collect::<Vec<_>>().into()),
    ]);
    map([
        ("apiVersion", "apiextensions.k8s.io/v1".into()),
        ("kind", crate::project::crds::KIND.into()),
        ("metadata", map([("name", format!("{plural}.{group}").into())])),
        ("spec", spec),
    ])
}
