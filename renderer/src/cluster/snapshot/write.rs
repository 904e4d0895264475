//! Writes a snapshot: sorted, with one kind a line, and with no time or address that would vary.

use chartproof_gocompat::json::{self, Style};
use chartproof_gocompat::{Data, Map, yaml};

use super::{Contents, FORMAT, Key};
use crate::cluster::Discovery;

/// The sections in the order that a reader wants them, which is not that of their names.
fn sections(discovery: &Discovery, contents: &Contents) -> Vec<Map> {
    let version = &discovery.kube_version;
    let version = [("gitVersion", &version.version), ("major", &version.major), ("minor", &version.minor)];
    let apis = discovery.apis.iter().map(|(api_version, kinds)| {
        let kinds = kinds.iter().map(|(kind, resource)| (kind.clone(), resource.serving.word().into()));
        (api_version.clone(), Map::from_iter(kinds).into())
    });
    let broken =
        discovery.broken.iter().map(|(api_version, reason)| (api_version.clone(), reason.as_str().into()));
    let releases =
        contents.releases.iter().map(|(name, revision)| (name.as_str(), Data::Int((*revision).into())));
    let sections: [(&str, Data); 10] = [
        ("version", Data::Int(FORMAT)),
        ("kubeVersion", Map::from_iter(version.map(|(key, text)| (key, text.as_str().into()))).into()),
        ("apis", Map::from_iter(apis).into()),
        ("broken", Map::from_iter(broken).into()),
        ("releases", Map::from_iter(releases).into()),
        ("complete", contents.complete.iter().map(key).collect::<Vec<_>>().into()),
        ("absent", contents.absent.iter().map(key).collect::<Vec<_>>().into()),
        ("objects", contents.objects.values().cloned().collect::<Vec<_>>().into()),
        ("crds", contents.crds.values().cloned().collect::<Vec<_>>().into()),
        ("policies", contents.policies.clone().unwrap_or_default().into()),
    ];
    // `objects` stays when it is empty, to show where one would go.
    let is_empty =
        |data: &Data| data.as_map().is_some_and(Map::is_empty) || data.as_list().is_some_and(<[_]>::is_empty);
    let kept = sections.into_iter().filter(|(name, data)| *name == "objects" || !is_empty(data));
    kept.map(|section| Map::from_iter([section])).collect()
}

fn key(key: &Key) -> Data {
    let Key { api_version, kind, namespace, name } = key;
    let fields = [("apiVersion", api_version), ("kind", kind), ("namespace", namespace), ("name", name)];
    let filled = fields.into_iter().filter(|(_, text)| !text.is_empty());
    filled.map(|(field, text)| (field, text.as_str().into())).collect::<Map>().into()
}

pub(super) fn json(discovery: &Discovery, contents: &Contents) -> String {
    let write = |section: Map| {
        let braced = json::write_with(&section.into(), Style { escape_html: false, indent: true });
        braced["{\n".len()..braced.len() - "\n}".len()].to_owned()
    };
    let sections: Vec<String> = sections(discovery, contents).into_iter().map(write).collect();
    format!("{{\n{}\n}}\n", sections.join(",\n"))
}

pub(super) fn yaml(discovery: &Discovery, contents: &Contents) -> String {
    sections(discovery, contents).into_iter().map(|section| yaml::write(&section.into())).collect()
}
