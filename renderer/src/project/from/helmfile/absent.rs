//! A helmfile whose `secrets` are kept in another repository, which helmfile refuses to embed the values of.

use chartproof_gocompat::{Data, Map, yaml};

use super::State;
use super::program::Helmfile;
use crate::Result;
use crate::base::atomic::write_file;
use crate::project::from::Reader;
use crate::project::from::objects::Fields;
use crate::project::scenarios::matching;

/// What a values file can read of its release, and what says how the files are found.
const KEPT: [&str; 7] =
    ["name", "namespace", "chart", "version", "labels", "kubeContext", "missingFileHandler"];

/// The files of a release's `secrets` that are not there.
pub(super) fn secrets<'a>(release: &'a Data, state: &'a State) -> impl Iterator<Item = &'a str> {
    let files = release.items("secrets").unwrap_or_default().iter().filter_map(Data::as_str);
    files.filter(|file| !file.contains("://") && matching(state.folder(), file).is_empty())
}

pub(super) fn lacks_secrets(state: &State) -> bool {
    state.data.items("releases").unwrap_or_default().iter().any(|it| secrets(it, state).next().is_some())
}

/// The state with its values embedded. helmfile does that for a copy which does not name the absent files.
pub(super) fn embed(
    state: &State,
    environment: &str,
    helmfile: &Helmfile<'_>,
    reader: &Reader<'_>,
) -> Result<State> {
    let anchored = |entry: &Data| match entry.as_str().filter(|file| !file.contains("://")) {
        Some(file) => state.folder().join(file).display().to_string().into(),
        None => entry.clone(),
    };
    let releases = state.data.items("releases")?;
    let mut copies = Vec::new();
    for release in releases {
        let mut copy: Map =
            KEPT.into_iter().filter_map(|key| Some((key, release.get(key)?.clone()))).collect();
        if state.folder().join(release.text("chart")).exists() {
            copy.insert("chart", anchored(release.field("chart")));
        }
        let is_there = |entry: &&Data| !secrets(release, state).any(|file| entry.as_str() == Some(file));
        for key in ["values", "secrets"] {
            copy.insert(key, release.items(key)?.iter().filter(is_there).map(anchored).collect::<Vec<_>>());
        }
        copies.push(Data::from(copy));
    }
    let one = |key: &str, value: Data| Data::from(Map::from_iter([(key, value)]));
    let values = one("values", vec![state.data.table("renderedvalues")?.into()].into());
    let documents = [one("environments", one(environment, values)), one("releases", copies.into())];
    let file = reader.checkout.new_folder()?.join("helmfile.yaml");
    write_file(&file, documents.each_ref().map(yaml::write).join("---\n").as_bytes())?;

    let built = helmfile.embed(&file, environment)?;
    let embedded = built.first().map_or(Ok(&[][..]), |built| built.data.items("releases"))?;
    let mut whole = Vec::new();
    for release in releases {
        let is_own = |other: &&Data| {
            ["name", "namespace", "kubeContext"].iter().all(|key| other.text(key) == release.text(key))
        };
        let mut map = release.table("")?;
        let own = embedded.iter().find(is_own);
        // Where helmfile left a release out, its file names stay, and reading them as values fails.
        for (key, own) in ["values", "secrets"].into_iter().filter_map(|key| Some((key, own?.field(key)))) {
            map.insert(key, own.clone());
        }
        whole.push(Data::from(map));
    }
    let mut data = state.data.table("")?;
    data.insert("releases", whole);
    Ok(State { file: state.file.clone(), data: data.into() })
}
