//! Chart.lock: its text, and the digest that ties it to Chart.yaml.

use chartproof_gocompat::{Data, Map, json, yaml};

use super::archive::digest_of;
use crate::chart::Dependency;

/// The order of the fields in Helm's struct, which its JSON, and so the digest, follows.
const FIELDS: [&str; 8] =
    ["name", "version", "repository", "condition", "tags", "enabled", "import-values", "alias"];

fn to_json(dependencies: &[Dependency]) -> String {
    let object = |dependency: &Dependency| {
        let map = dependency.to_map();
        let field = |key: &&str| Some(format!("\"{key}\":{}", json::write(map.get(key)?)));
        format!("{{{}}}", FIELDS.iter().filter_map(field).collect::<Vec<_>>().join(","))
    };
    format!("[{}]", dependencies.iter().map(object).collect::<Vec<_>>().join(","))
}

/// The digest of the declared dependencies, with repository aliases replaced, and of the locked ones.
pub(super) fn digest(declared: &[Dependency], locked: &[Dependency]) -> String {
    digest_of(format!("[{},{}]", to_json(declared), to_json(locked)).as_bytes())
}

/// The digest that Helm 2 put in requirements.lock.
pub(super) fn helm_2_digest(declared: &[Dependency]) -> String {
    digest_of(format!("{{\"dependencies\":{}}}", to_json(declared)).as_bytes())
}

pub(super) fn text(locked: &[Dependency], digest: &str) -> String {
    let dependencies: Vec<Data> = locked.iter().map(|dependency| dependency.to_map().into()).collect();
    let fields = [
        ("dependencies", dependencies.into()),
        ("digest", digest.into()),
        ("generated", jiff::Timestamp::now().to_string().into()),
    ];
    yaml::write(&Map::from_iter(fields).into())
}
