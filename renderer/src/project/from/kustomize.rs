//! Building a folder with the user's kustomize, and finding the files that a build reads.

use std::path::{Path, PathBuf};
use std::process::Command;

use chartproof_gocompat::yaml::Node;
use chartproof_gocompat::{Data, Map, yaml};
use foldhash::{HashMap, HashSet};

use super::Reader;
use super::objects::{self, Document, Fields, Object};
use crate::base::digest::Digest;
use crate::base::gate::lock;
use crate::base::input;
use crate::project::programs;
use crate::project::tree::{Checkout, Tree, clean};
use crate::source::without_secrets;
use crate::{Error, ErrorKind, Limits, Location, Result};

const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// What a path in a kustomization names.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Objects,
    Patch,
    /// The settings of a transformer or generator, which may name more files.
    Plugin,
    Other,
}

/// The fields that hold paths, in the order in which they take effect. Lists on the way are gone through.
const PATHS: [(&str, Role); 20] = [
    ("resources", Role::Objects),
    ("bases", Role::Objects),
    ("components", Role::Objects),
    ("patchesStrategicMerge", Role::Patch),
    ("patches.path", Role::Patch),
    ("patchesJson6902.path", Role::Other),
    ("replacements.path", Role::Other),
    ("configMapGenerator.files", Role::Other),
    ("configMapGenerator.envs", Role::Other),
    ("configMapGenerator.env", Role::Other),
    ("secretGenerator.files", Role::Other),
    ("secretGenerator.envs", Role::Other),
    ("secretGenerator.env", Role::Other),
    ("crds", Role::Other),
    ("configurations", Role::Other),
    ("openapi.path", Role::Other),
    ("generators", Role::Plugin),
    ("transformers", Role::Plugin),
    ("validators", Role::Plugin),
    ("patches", Role::Patch),
];

pub(super) fn file_in(folder: &Path) -> Option<PathBuf> {
    FILE_NAMES.iter().map(|name| folder.join(name)).find(|file| file.is_file())
}

fn is_remote(path: &str) -> bool {
    path.contains("://")
        || path.starts_with("git@")
        || path.split_once('/').is_some_and(|(host, _)| host.rfind('.') > Some(1) && !host.starts_with('.'))
}

/// Calls `visit` with each text at `field`, and keeps what it gives in its place.
fn each_at(data: &Data, field: &[&str], visit: &mut impl FnMut(&str) -> Option<String>) -> Data {
    match (data, field) {
        (Data::List(items), _) => {
            items.iter().map(|item| each_at(item, field, visit)).collect::<Vec<_>>().into()
        }
        (Data::Str(text), []) => visit(text).map_or_else(|| data.clone(), Data::from),
        (Data::Map(map), [key, rest @ ..]) if map.contains_key(key) => {
            let mut map = map.clone();
            map.insert(*key, each_at(data.field(key), rest, visit));
            map.into()
        }
        _ => data.clone(),
    }
}

/// A generator's file may be written `KEY=PATH`.
fn split_key<'a>(field: &str, written: &'a str) -> (&'a str, &'a str) {
    written.split_at(written.find('=').filter(|_| field.ends_with("files")).map_or(0, |at| at + 1))
}

/// All that a build reads.
#[derive(Default)]
pub(super) struct Inputs {
    pub files: Vec<(PathBuf, Vec<u8>)>,
    /// Which of them are patches.
    patches: HashSet<PathBuf>,
    inline_patches: Vec<Document>,
    seen: HashSet<PathBuf>,
    pub remote: Option<String>,
    /// A kustomization that has `helmCharts`.
    pub inflater: Option<Location>,
    has_plugins: bool,
}

/// A kustomization, which may be another than the one in its folder.
pub(super) struct Build<'a> {
    tree: &'a Tree,
    folder: &'a Path,
    kustomization: Data,
    is_edited: bool,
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
        let mut search = Search { tree, checkout, limits, inputs: Inputs::default() };
        let mut kustomization = search.folder(folder, 0)?;
        search.follow(folder, &edits.clone().into(), None, 0)?;
        for (key, value) in edits.iter() {
            let joined = kustomization
                .get(key)
                .and_then(Data::as_list)
                .zip(value.as_list())
                .map(|(a, b)| [a, b].concat());
            kustomization.insert(key.clone(), joined.map_or_else(|| value.clone(), Data::from));
        }
        Ok(Build {
            tree,
            folder,
            kustomization: kustomization.into(),
            is_edited: !edits.is_empty(),
            inputs: search.inputs,
        })
    }

    /// A folder that is built twice from the same files, as for both sides of a diff, costs one run.
    pub fn run(&self, reader: &Reader<'_>) -> Result<Vec<Object>> {
        let limits = &reader.runner.limits;
        if let Some(remote) = self.inputs.remote.as_ref().filter(|_| reader.runner.fetcher.is_offline()) {
            return Err(Error::new(
                ErrorKind::Fetch,
                format!("kustomize would download {}, and this run is offline", without_secrets(remote)),
            ));
        }
        let within = |path: &Path| path.strip_prefix(&self.tree.root).unwrap_or(path).display().to_string();
        let start = Digest::default().data(&self.kustomization).bytes(within(self.folder));
        let start = start.bytes(if self.inputs.has_plugins {
            self.tree.root.display().to_string()
        } else {
            String::new()
        });
        let key = self
            .inputs
            .files
            .iter()
            .fold(start, |digest, (path, bytes)| digest.bytes(within(path)).bytes(bytes));
        let slot = lock(&reader.checkout.shared.builds).entry(key.hex()).or_default().clone();
        let printed =
            slot.get_or_init(|| self.print(reader.checkout, limits)).as_ref().map_err(Clone::clone)?;
        let built = input::documents("what kustomize printed", printed, limits)?;
        Ok(self.trace(built, reader))
    }

    fn print(&self, checkout: &Checkout, limits: &Limits) -> Result<Vec<u8>> {
        if !self.is_edited {
            return build(self.folder, limits);
        }
        // The tools edit the file in their own copy of the repository. Ours is elsewhere, and points back.
        let place = checkout.new_folder()?;
        let way = pathdiff::diff_paths(self.folder, &place).unwrap_or_else(|| self.folder.to_owned());
        let moved = PATHS.iter().fold(self.kustomization.clone(), |data, (field, _)| {
            each_at(&data, &field.split('.').collect::<Vec<_>>(), &mut |written| {
                let (key, path) = split_key(field, written);
                self.folder.join(path).exists().then(|| format!("{key}{}", way.join(path).display()))
            })
        });
        write(&place.join(FILE_NAMES[0]), yaml::write(&moved).as_bytes())?;
        build(&place, limits).map_err(|error| {
            Error::new(error.kind(), error.message().replace(&format!("{}/", way.display()), ""))
                .with_hint_of(&error)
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

struct Search<'a> {
    tree: &'a Tree,
    checkout: &'a Checkout,
    limits: &'a Limits,
    inputs: Inputs,
}

impl Search<'_> {
    /// Gathers what the folder's kustomization reads, and gives that kustomization.
    fn folder(&mut self, folder: &Path, depth: usize) -> Result<Map> {
        let Some(file) = file_in(folder) else { return Ok(Map::new()) };
        if depth > self.limits.size(crate::Limit::ChartDepth) {
            return Err(Error::limit(crate::Limit::ChartDepth, "kustomizations are nested too deeply"));
        }
        let file = self.tree.path(folder, &file.file_name().unwrap_or_default().to_string_lossy())?;
        let (name, bytes) = (self.checkout.show(&file), input::read_file(&file, self.limits)?);
        let own = objects::parse(&name, &bytes, self.limits)?.into_iter().next().unwrap_or_default();
        let map = own
            .data
            .table("")
            .map_err(|_| Error::input("a kustomization must be a map").at(own.at.clone()))?;
        self.inputs.files.push((file, bytes));
        if own.has("helmCharts") || own.has("helmChartInflationGenerator") {
            self.inputs.inflater = Some(own.at.clone());
        }
        self.follow(folder, &own.data, own.documents.first(), depth)?;
        let inline =
            own.documents.first().and_then(|it| Some((&it.file, it.node.get("patches")?.as_list()?)));
        for (file, patch) in
            inline.into_iter().flat_map(|(file, patches)| patches.iter().map(move |it| (file, it)))
        {
            let node = patch.get("patch").and_then(|text| objects::embedded(text, self.limits));
            self.inputs
                .inline_patches
                .extend(node.map(|node| Document { file: file.clone(), node: node.into() }));
        }
        Ok(map)
    }

    fn follow(
        &mut self,
        folder: &Path,
        kustomization: &Data,
        written: Option<&Document>,
        depth: usize,
    ) -> Result<()> {
        for (field, role) in PATHS {
            for path in texts_at(kustomization, field) {
                let blame = |error: Error| match written.filter(|_| error.locations().is_empty()) {
                    Some(Document { file, node }) => {
                        let list = node.get(field.split('.').next().unwrap_or(field)).unwrap_or(node);
                        let item = list
                            .as_list()
                            .unwrap_or_default()
                            .iter()
                            .find(|it| it.get("path").unwrap_or(it).text() == Some(&path));
                        error.at(objects::line_of(file, item.unwrap_or(list)))
                    }
                    None => error,
                };
                self.path(folder, split_key(field, &path).1, role, depth).map_err(blame)?;
            }
        }
        Ok(())
    }

    fn path(&mut self, folder: &Path, written: &str, role: Role, depth: usize) -> Result<()> {
        self.inputs.has_plugins |= role == Role::Plugin;
        let (path, is_inline) = (clean(&folder.join(written)), written.contains(['\n', '{']));
        if is_inline && role == Role::Plugin {
            return self.plugin(folder, written.as_bytes(), depth);
        } else if is_inline || !self.inputs.seen.insert(path.clone()) {
            return Ok(());
        } else if !path.exists() && is_remote(written) {
            self.inputs.remote = Some(written.to_owned());
            return Ok(());
        } else if !self.tree.holds(&path) {
            return Err(Error::input(format!("{written} leads out of its repository")));
        }
        let first = self.inputs.files.len();
        if path.is_dir() {
            self.folder(&path, depth + 1)?;
        } else if path.is_file() {
            self.inputs.patches.extend((role == Role::Patch).then(|| path.clone()));
            self.inputs.files.push((path.clone(), input::read_file(&path, self.limits)?));
        } else {
            return Err(Error::input(format!("{written} does not exist")));
        }
        let settings = if role == Role::Plugin { self.inputs.files[first..].to_vec() } else { Vec::new() };
        let mut settings =
            settings.iter().filter(|(file, _)| !FILE_NAMES.iter().any(|name| file.ends_with(name)));
        settings.try_for_each(|(_, bytes)| self.plugin(folder, bytes, depth))
    }

    fn plugin(&mut self, folder: &Path, settings: &[u8], depth: usize) -> Result<()> {
        for settings in input::documents("", settings, self.limits).unwrap_or_default() {
            for field in ["path", "paths", "files", "envs", "replacements.path"] {
                let paths = texts_at(&settings, field);
                paths
                    .iter()
                    .try_for_each(|path| self.path(folder, split_key(field, path).1, Role::Other, depth))?;
            }
        }
        Ok(())
    }
}

fn texts_at(data: &Data, field: &str) -> Vec<String> {
    let mut texts = Vec::new();
    each_at(data, &field.split('.').collect::<Vec<_>>(), &mut |text| {
        texts.push(text.to_owned());
        None
    });
    texts
}

fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    std::fs::write(path, bytes).map_err(|cause| Error::io("write", path, &cause))
}

/// Flux lets a kustomization load any file of its source, so kustomize's own check is off. `Search` makes ours.
fn build(folder: &Path, limits: &Limits) -> Result<Vec<u8>> {
    let found = [("kustomize", "build"), ("kubectl", "kustomize")]
        .into_iter()
        .find_map(|(name, verb)| Some((programs::find(name)?, verb)));
    let (program, verb) = found.ok_or_else(|| {
        Error::input("neither kustomize nor kubectl is on the PATH").with_hint("install one of them")
    })?;
    let mut command = Command::new(program);
    command.args([verb, "--load-restrictor", "LoadRestrictionsNone"]).arg(folder);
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
