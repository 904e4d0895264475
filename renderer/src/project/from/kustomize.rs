//! Building a folder with the user's kustomize, and finding the files that each object was made from.

use std::path::{Path, PathBuf};
use std::process::Command;

use chartproof_gocompat::yaml::Node;
use chartproof_gocompat::{Data, Map, yaml};
use foldhash::HashMap;

use super::Reader;
use super::objects::{self, Fields, Object};
use super::stage::{Inputs, Stage, UP};
use crate::base::gate::lock;
use crate::base::input;
use crate::base::scratch::Writing;
use crate::project::programs;
use crate::project::tree::{Checkout, Tree};
use crate::source::without_secrets;
use crate::{Error, ErrorKind, Limits, Result};

pub(super) const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

pub(super) fn file_in(folder: &Path) -> Option<PathBuf> {
    FILE_NAMES.iter().map(|name| folder.join(name)).find(|file| file.is_file())
}

/// A kustomization, which may be another than the one in its folder.
pub(super) struct Build<'a> {
    tree: &'a Tree,
    folder: &'a Path,
    stage: Stage,
    pub inputs: Inputs,
}

impl<'a> Build<'a> {
    /// The folder's kustomization, if it has one, with `edits`: a list is appended, and anything else is set.
    pub fn new(
        tree: &'a Tree,
        folder: &'a Path,
        edits: &Map,
        checkout: &Checkout,
        limits: &Limits,
    ) -> Result<Self> {
        let (stage, inputs) = Stage::of(tree, folder, edits, checkout, limits)?;
        Ok(Build { tree, folder, stage, inputs })
    }

    /// A folder that is built twice from the same files, as for both sides of a diff, costs one run.
    pub fn run(&self, reader: &Reader<'_>) -> Result<Vec<Object>> {
        let limits = &reader.runner.limits;
        if let Some(remote) = &self.inputs.remote
            && reader.runner.fetcher.is_offline()
        {
            return Err(Error::new(
                ErrorKind::Fetch,
                format!("kustomize would download {}, and this run is offline", without_secrets(remote)),
            ));
        }
        let slot = lock(&reader.checkout.shared.builds).entry(self.stage.digest()).or_default().clone();
        let printed =
            slot.get_or_init(|| self.print(reader.checkout, limits)).as_ref().map_err(Clone::clone)?;
        let built = input::documents("what kustomize printed", printed, limits)?;
        Ok(self.trace(built, reader))
    }

    fn print(&self, checkout: &Checkout, limits: &Limits) -> Result<Vec<u8>> {
        let place = checkout.new_folder()?;
        for (path, bytes) in &self.stage.files {
            write(&place.join(path), bytes)?;
        }
        let printed = build(&place.join(&self.stage.start), limits);
        // What cannot be removed now goes with the scratch folder.
        let _ = std::fs::remove_dir_all(&place);
        printed.map_err(|error| {
            let message =
                error.message().replace(&*place.to_string_lossy(), &self.tree.root.to_string_lossy());
            Error::new(error.kind(), message.replace(&format!("{UP}/"), "../")).with_hint_of(&error)
        })
    }

    /// Finds for each object the documents that it was made from.
    fn trace(&self, built: Vec<Data>, reader: &Reader<'_>) -> Vec<Object> {
        let (mut named, mut patches) = (HashMap::<(String, String), Vec<Object>>::default(), Vec::new());
        let mut contents = HashMap::default();
        for (path, bytes) in &self.inputs.files {
            let name = reader.checkout.show(path);
            let parsed = objects::parse(&name, bytes, &reader.runner.limits).unwrap_or_default();
            for object in parsed.into_iter().filter(|object| !object.is_crd()) {
                match self.inputs.patches.contains(path) {
                    true => patches.extend(object.documents),
                    false => named.entry((object.text("kind"), object.name())).or_default().push(object),
                }
            }
            contents.insert(&bytes[..], name);
        }
        patches.extend_from_slice(&self.inputs.inline_patches);
        let mut by_name = HashMap::<_, Vec<_>>::default();
        for patch in patches {
            let text = |node: Option<&Node>| node.and_then(Node::text).unwrap_or_default().to_owned();
            let key = (
                text(patch.node.get("kind")),
                text(patch.node.get("metadata").and_then(|it| it.get("name"))),
            );
            // A patch whose name is no object's has a `target`, and may be for any of its kind.
            by_name
                .entry(if named.contains_key(&key) { key } else { (key.0, String::new()) })
                .or_default()
                .push(patch);
        }
        let whole = reader.location(&file_in(self.folder).unwrap_or_else(|| self.folder.to_owned()));
        let trace = |data: Data| {
            let Object { data, misspelt, .. } = Object { data, ..Object::default() }.mended();
            let (kind, name) = (data.text("kind"), data.text("metadata.name"));
            // kustomize may have put a prefix or a suffix to the name.
            let renamed = || {
                named
                    .keys()
                    .filter(|key| key.0 == kind && name.contains(&key.1))
                    .max_by_key(|key| (key.1.len(), *key))
            };
            let key = named.get_key_value(&(kind.clone(), name.clone())).map(|(key, _)| key).or_else(renamed);
            let twins = key.map_or(&[][..], |key| &named[key]);
            let own =
                twins.iter().find(|it| it.namespace() == data.text("metadata.namespace")).or(twins.first());
            let mut object = Object {
                data,
                misspelt,
                ..own.cloned().unwrap_or_else(|| Object { at: whole.clone(), ..Object::default() })
            };
            let patches = [&(kind.clone(), String::new())]
                .into_iter()
                .chain(key)
                .filter_map(|key| by_name.get(key))
                .flatten()
                .cloned()
                .collect::<Vec<_>>();
            object.documents.extend(patches);
            for (key, text) in object.text_table("data").unwrap_or_default() {
                object.files.extend(contents.get(text.as_bytes()).map(|file| (key, file.clone())));
            }
            object
        };
        built.into_iter().filter(|data| !data.is_null()).map(trace).collect()
    }
}

fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let _writing = Writing::begin();
    let written =
        path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| std::fs::write(path, bytes));
    written.map_err(|cause| Error::io("write", path, &cause))
}

fn build(folder: &Path, limits: &Limits) -> Result<Vec<u8>> {
    let found = [("kustomize", "build"), ("kubectl", "kustomize")]
        .into_iter()
        .find_map(|(name, verb)| Some((programs::find(name)?, verb)));
    let (program, verb) = found.ok_or_else(|| {
        Error::input("neither kustomize nor kubectl is on the PATH").with_hint("install one of them")
    })?;
    let mut command = Command::new(program);
    command.args([verb, "--load-restrictor", "LoadRestrictionsRootOnly"]).arg(folder);
    // A remote base may name a further one, which must not be a repository of this machine.
    command.env("GIT_ALLOW_PROTOCOL", "https:http:ssh:git");
    // Its errors quote whole objects, which may be Secrets.
    let quote: fn(&str) -> &str = |line| match line.starts_with(['#', ' ', '\t']) {
        true => "",
        false => line.split("{\"").next().and_then(|line| line.split("map[").next()).unwrap_or_default(),
    };
    programs::output(&mut command, "kustomize", quote, limits)
}

/// A manifest after a kustomization that has it as its only resource.
pub(in crate::project) fn filter(manifest: &[u8], kustomization: &Data, limits: &Limits) -> Result<Vec<u8>> {
    let run = || {
        let place = tempfile::tempdir()
            .map_err(|cause| Error::io("create a folder in", &std::env::temp_dir(), &cause))?;
        let mut kustomization = kustomization.table("")?;
        kustomization.insert("resources", vec![Data::from("manifest.yaml")]);
        write(&place.path().join("manifest.yaml"), manifest)?;
        write(&place.path().join(FILE_NAMES[0]), yaml::write(&kustomization.into()).as_bytes())?;
        build(place.path(), limits)
    };
    run().map_err(|error| {
        Error::new(ErrorKind::PostRenderer, format!("postRenderers: {}", error.message()))
            .with_hint_of(&error)
    })
}

/// The patches of a tool's own object. They are written in place, and never name a file.
pub(super) fn patches(owner: &Data, path: &str) -> Result<Vec<Data>> {
    let kept = |patch: &Data| {
        ["patch", "target", "options"]
            .into_iter()
            .filter_map(|key| Some((key, patch.get(key)?.clone())))
            .collect::<Map>()
    };
    Ok(owner.items(path)?.iter().map(|patch| kept(patch).into()).collect())
}
