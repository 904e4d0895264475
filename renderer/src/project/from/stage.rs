//! The copy of a kustomization that kustomize is given to build.
//!
//! Flux lets a kustomization load any file of its source, and kustomize can only be told to load those of its own
//! folder, or any of the machine. So it builds a copy, held to the first rule, in which:
//!
//! - every file has been found within the source, and lies below the kustomization that names it;
//! - every kustomization was written here, with each folder that it names checked;
//! - every address has given way to a copy of what is there.
//!
//! A path in a form that is overlooked here then fails the build, and reads nothing.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use chartproof_gocompat::{Data, Map, json};
use foldhash::HashSet;

use super::Reader;
use super::helm_charts::{self, HelmChart};
use super::kustomize::{FILE_NAMES, file_in};
use super::objects::{self, Document, Fields, Object};
use super::remote_base::RemotePart;
use crate::base::digest::Digest;
use crate::base::input;
use crate::chart::{is_within, real};
use crate::project::origin::Unread;
use crate::project::tree::{Checkout, Tree, clean};
use crate::{Error, Limit, Limits, Location, Result};

/// Takes the place of `..` in the path of a file, so that the copy of that file lies below its kustomization.
pub(super) const UP: &str = ".up";

/// What a path in a kustomization names.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Role {
    /// A file of objects, or a folder with a kustomization.
    Objects,
    /// The same, of the settings of transformers or generators. Those may name more files.
    Plugin,
    Patch,
    /// A file of a ConfigMap or Secret, which may be written `KEY=PATH`.
    Keyed,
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
    ("configMapGenerator.files", Role::Keyed),
    ("configMapGenerator.envs", Role::Other),
    ("configMapGenerator.env", Role::Other),
    ("secretGenerator.files", Role::Keyed),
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

/// The same in the settings of a transformer or generator.
const PLUGIN_PATHS: [(&str, Role); 5] = [
    ("path", Role::Other),
    ("paths", Role::Other),
    ("files", Role::Keyed),
    ("envs", Role::Other),
    ("replacements.path", Role::Other),
];

/// The keys of a kustomization that change no object that a chart prints.
const LISTING_KEYS: [&str; 10] = [
    "apiVersion",
    "kind",
    "metadata",
    "resources",
    "bases",
    "components",
    "helmCharts",
    "helmGlobals",
    "namespace",
    "sortOptions",
];

/// All that a build reads.
#[derive(Default)]
pub(super) struct Inputs {
    /// The files, each once.
    pub files: Vec<(PathBuf, Vec<u8>)>,
    /// Which of them are patches.
    pub patches: HashSet<PathBuf>,
    pub inline_patches: Vec<Document>,
    /// Which of them an address led to.
    pub remote: HashSet<PathBuf>,
    /// The revisions of remote bases that their mirrors do not tell apart.
    pub unread: Vec<Unread>,
    pub charts: Vec<HelmChart>,
    /// Whether any kustomization does more than list things.
    pub transforms: bool,
}

/// The files of the copy, by their paths from its root.
#[derive(Clone, Default)]
pub(super) struct Stage {
    pub files: BTreeMap<PathBuf, Vec<u8>>,
    /// The folder to build.
    pub start: PathBuf,
    /// The root of the source that it is a copy of.
    pub root: PathBuf,
    /// Why an address in it has no copy. It must not be built then, but its charts are known.
    pub unfetched: Option<Error>,
}

impl Stage {
    /// The copy of `folder`, whose kustomization gets `edits`. Only with a `reader` are its addresses fetched.
    pub fn of(
        tree: &Tree,
        folder: &Path,
        edits: &Map,
        checkout: &Checkout,
        limits: &Limits,
        reader: Option<&Reader<'_>>,
    ) -> Result<(Stage, Inputs)> {
        let mut search = Search {
            checkout,
            limits,
            reader,
            stage: Stage { root: tree.root.clone(), ..Stage::default() },
            inputs: Inputs::default(),
            read: HashSet::default(),
            entered: HashSet::default(),
        };
        let top = Place { tree, shelf: Path::new(""), folder, namespace: None, plugin_user: None, depth: 0 };
        let folder = search.locate(top, "")?;
        let top = Place { folder: &folder, ..top };
        search.stage.start = top.in_stage();
        search.kustomization(top, edits)?;
        Ok((search.stage, search.inputs))
    }

    /// Two stages with one digest build alike.
    pub fn digest(&self) -> String {
        let start = Digest::default().bytes(self.start.as_os_str().as_encoded_bytes());
        let add = |digest: Digest, (path, bytes): (&PathBuf, &Vec<u8>)| {
            digest.bytes(path.as_os_str().as_encoded_bytes()).bytes(bytes)
        };
        self.files.iter().fold(start, add).hex()
    }
}

/// The kustomization that names a path.
#[derive(Clone, Copy)]
struct Place<'a> {
    tree: &'a Tree,
    /// Where the copy of that tree lies in the stage.
    shelf: &'a Path,
    /// Its folder, with no link in its path.
    folder: &'a Path,
    /// If its objects are the settings of plugins: the folder of the kustomization that uses them, from which
    /// kustomize looks for the files that they name.
    plugin_user: Option<&'a Path>,
    /// The `namespace` of the nearest kustomization around it that has one.
    namespace: Option<&'a str>,
    depth: usize,
}

impl Place<'_> {
    fn in_stage(&self) -> PathBuf {
        self.shelf.join(self.folder.strip_prefix(&self.tree.root).unwrap_or(Path::new("")))
    }
}

struct Search<'a> {
    reader: Option<&'a Reader<'a>>,
    checkout: &'a Checkout,
    limits: &'a Limits,
    stage: Stage,
    inputs: Inputs,
    read: HashSet<PathBuf>,
    entered: HashSet<(PathBuf, Option<PathBuf>)>,
}

impl Search<'_> {
    /// Copies the kustomization at `place`, and all that it names.
    fn kustomization(&mut self, place: Place<'_>, edits: &Map) -> Result<()> {
        if place.depth > self.limits.size(Limit::ChartDepth) {
            return Err(Error::limit(Limit::ChartDepth, "kustomizations are nested too deeply"));
        }
        if !self.entered.insert((place.in_stage(), place.plugin_user.map(Path::to_owned))) {
            return Ok(());
        }
        let own = match file_in(place.folder) {
            Some(file) => self.read_kustomization(place, &file)?,
            None if edits.is_empty() => {
                let folder = self.checkout.show(place.folder);
                return Err(Error::input(format!("{folder} has no kustomization.yaml")));
            }
            None => Object::default(),
        };
        let mut map =
            own.table("").map_err(|_| Error::input("a kustomization must be a map").at(own.at.clone()))?;
        for (key, value) in edits.iter() {
            let edited = edited(key, map.get(key).unwrap_or(&Data::Null), value);
            map.insert(key.clone(), edited);
        }
        self.inputs.transforms |= map.iter().any(|(key, _)| !LISTING_KEYS.contains(&&**key));
        map.remove("helmCharts");
        map.remove("helmGlobals");
        let mut data = Data::from(map);
        let namespace = data.given("namespace");
        let place = Place { namespace: namespace.as_deref().or(place.namespace), ..place };
        for (field, role) in PATHS {
            data = replace_at(&data, field, &mut |path| {
                let here = |error| blame(error, own.documents.first(), field, path);
                let copy = self.path(place, path, role).map_err(here)?;
                self.stage.unfetched = self.stage.unfetched.take().map(here);
                Ok(copy)
            })?;
        }
        let slots = self.add_charts(place, &own)?;
        if !slots.is_empty() {
            let mut map = data.table("")?;
            map.insert("resources", [data.items("resources")?, &slots].concat());
            data = map.into();
        }
        self.stage.files.insert(place.in_stage().join(FILE_NAMES[0]), json::write(&data).into());
        Ok(())
    }

    /// Makes a folder for what each of the kustomization's charts will print, and gives their paths.
    fn add_charts(&mut self, place: Place<'_>, kustomization: &Object) -> Result<Vec<Data>> {
        let charts = kustomization.items("helmCharts").map_err(|error| error.at(kustomization.at.clone()))?;
        let mut paths = Vec::new();
        for index in 0..charts.len() {
            let number = self.inputs.charts.len();
            let name = format!(".chart-{number}");
            let slot = place.in_stage().join(&name);
            for (file, text) in helm_charts::empty_slot(number) {
                self.stage.files.insert(slot.join(file), text.into());
            }
            self.inputs.charts.push(HelmChart {
                kustomization: kustomization.clone(),
                index,
                tree: place.tree.clone(),
                folder: place.folder.to_owned(),
                namespace: place.namespace.map(str::to_owned),
                slot,
            });
            paths.push(format!("./{name}").into());
        }
        Ok(paths)
    }

    fn read_kustomization(&mut self, place: Place<'_>, file: &Path) -> Result<Object> {
        let name = self.checkout.show(file);
        let folder = file.parent().unwrap_or(file);
        if FILE_NAMES.iter().filter(|name| folder.join(name).is_file()).count() > 1 {
            return Err(Error::input("its folder has a second kustomization").at(Location::file(name)));
        }
        self.locate(place, &file.file_name().unwrap_or_default().to_string_lossy())?;
        let bytes = self.read(place, file)?;
        let own = objects::parse(&name, &bytes, self.limits)?.into_iter().next().unwrap_or_default();
        if let Some(Document { file, node }) = own.documents.first() {
            for patch in node.get("patches").and_then(|it| it.as_list()).unwrap_or_default() {
                let node = patch.get("patch").and_then(|text| objects::embedded(text, self.limits));
                let document = node.map(|node| Document { file: file.clone(), node: node.into() });
                self.inputs.inline_patches.extend(document);
            }
        }
        Ok(own)
    }

    /// Copies what `written` names, and says what the copy of the kustomization calls it.
    fn path(&mut self, place: Place<'_>, written: &str, role: Role) -> Result<String> {
        let (key, name) = match written.split_once('=') {
            Some((key, name)) if role == Role::Keyed => (Some(key), name),
            _ => (None, written),
        };
        let may_be_folder = matches!(role, Role::Objects | Role::Plugin);
        let path = clean(&place.folder.join(name));
        if path.symlink_metadata().is_err() {
            return match key {
                Some(key) if is_remote(name) => {
                    Ok(format!("{key}={}", self.remote(place, name, Role::Other)?))
                }
                _ => self.absent(place, written, role),
            };
        }
        let target = self.locate(place, name)?;
        let plugin_user = plugin_user(place, role);
        if may_be_folder && target.is_dir() {
            self.kustomization(
                Place { folder: &target, plugin_user, depth: place.depth + 1, ..place },
                &Map::new(),
            )?;
            // Without the dot, kustomize would take `example.com/base` for an address.
            return Ok(format!("./{}", way(place.folder, &target).display()));
        }
        if !target.is_file() {
            return Err(Error::input(format!("{name} is not a file")));
        }
        if role == Role::Patch {
            self.inputs.patches.insert(path.clone());
        }
        let mut bytes = self.read(place, &path)?;
        if let Some(user) = plugin_user {
            bytes = self.plugin(Place { folder: user, ..place }, bytes)?;
        }
        let copy = self.add_file(place, &way(place.folder, &path), bytes);
        if role != Role::Keyed {
            return Ok(copy);
        }
        let own_name = path.file_name().unwrap_or_default().to_string_lossy();
        Ok(format!("{}={copy}", key.unwrap_or(&own_name)))
    }

    /// The same for a text that names no file: it may be an address, or stand for the file's contents.
    fn absent(&mut self, place: Place<'_>, written: &str, role: Role) -> Result<String> {
        let has_scheme =
            written.split_once("://").is_some_and(|(start, _)| start.chars().all(char::is_alphabetic));
        let is_inline = written.contains(['\n', '{']) && !has_scheme;
        if is_inline && role == Role::Plugin {
            // If kustomize could not read the text as settings, it would try it as the path of a folder.
            let bytes = self.plugin(place, written.into())?;
            let name = format!(".inline-{}", Digest::default().bytes(written).hex());
            return Ok(self.add_file(place, name.as_ref(), bytes));
        }
        if is_inline && role == Role::Patch {
            return Ok(written.to_owned());
        }
        if is_remote(written) {
            return self.remote(place, written, role);
        }
        self.locate(place, written)?;
        Err(Error::input(format!("{written} does not exist")))
    }

    /// The same for an address.
    fn remote(&mut self, place: Place<'_>, written: &str, role: Role) -> Result<String> {
        let name = format!(".remote-{}", &Digest::default().bytes(written).hex()[..16]);
        let part = match self.reader {
            Some(reader) => reader.remote_part(written, matches!(role, Role::Objects | Role::Plugin)),
            None => Err(Error::input("its addresses were not fetched")),
        };
        let plugin_user = plugin_user(place, role);
        match part {
            Ok(RemotePart::File(path, mut bytes)) => {
                self.note_input(&path, &bytes, true);
                self.inputs.patches.extend((role == Role::Patch).then_some(path));
                if let Some(user) = plugin_user {
                    bytes = self.plugin(Place { folder: user, ..place }, bytes)?;
                }
                let copy = self.add_file(place, name.as_ref(), bytes);
                let own_name = written.rsplit('/').next().unwrap_or_default();
                Ok(if role == Role::Keyed { format!("{own_name}={copy}") } else { copy })
            }
            Ok(RemotePart::Base(tree, path)) => {
                self.inputs.unread.extend(tree.unread.clone());
                let shelf = place.in_stage().join(&name);
                let root =
                    Place { tree: &tree, shelf: &shelf, folder: &tree.root, depth: place.depth + 1, ..place };
                let folder = self.locate(root, &path)?;
                let inner = Place { folder: &folder, plugin_user: None, ..root };
                self.kustomization(inner, &Map::new())?;
                Ok(format!("./{}", way(&place.in_stage(), &inner.in_stage()).display()))
            }
            Err(error) => {
                self.stage.unfetched.get_or_insert(error);
                Ok(name)
            }
        }
    }

    /// Copies the files that the settings of a plugin name, and gives the settings that name those copies.
    fn plugin(&mut self, user: Place<'_>, settings: Vec<u8>) -> Result<Vec<u8>> {
        let Ok(documents) = input::documents("", &settings, self.limits) else { return Ok(settings) };
        let mut copies = Vec::new();
        for mut document in documents.iter().cloned() {
            for (field, role) in PLUGIN_PATHS {
                document = replace_at(&document, field, &mut |path| match role {
                    // `paths` of a PatchStrategicMergeTransformer may hold the patches themselves.
                    Role::Other if path.contains('\n') => Ok(path.to_owned()),
                    _ => self.path(user, path, role),
                })?;
            }
            copies.push(document);
        }
        if copies == documents {
            return Ok(settings);
        }
        copies.retain(|document| !document.is_null());
        Ok(copies.iter().map(json::write).collect::<Vec<_>>().join("\n---\n").into())
    }

    /// Puts a file below the kustomization at `place`, and gives its path from there.
    fn add_file(&mut self, place: Place<'_>, way: &Path, bytes: Vec<u8>) -> String {
        let mut way: PathBuf = way.iter().map(|part| if part == ".." { UP.as_ref() } else { part }).collect();
        // Only what `kustomization` wrote may pass for a kustomization.
        let name = way.file_name().unwrap_or_default();
        if FILE_NAMES.iter().any(|it| name.eq_ignore_ascii_case(it)) {
            way.add_extension("file");
        }
        self.stage.files.insert(place.in_stage().join(&way), bytes);
        way.display().to_string()
    }

    /// Where `written` really leads from the place's folder, if that is within the source.
    fn locate(&self, place: Place<'_>, written: &str) -> Result<PathBuf> {
        let Place { tree: Tree { root, .. }, folder, .. } = place;
        let path = clean(&folder.join(written));
        let target = real(root, path.strip_prefix(root).unwrap_or(&path));
        if is_within(root, &target) {
            return Ok(target);
        }
        let name = if written.is_empty() { self.checkout.show(folder) } else { written.to_owned() };
        Err(Error::input(format!("{name} leads out of its repository")))
    }

    fn read(&mut self, place: Place<'_>, path: &Path) -> Result<Vec<u8>> {
        let bytes = input::read_file(path, self.limits)?;
        self.note_input(path, &bytes, place.shelf != Path::new(""));
        Ok(bytes)
    }

    fn note_input(&mut self, path: &Path, bytes: &[u8], is_remote: bool) {
        if self.read.insert(path.to_owned()) {
            self.inputs.files.push((path.to_owned(), bytes.to_vec()));
            self.inputs.remote.extend(is_remote.then(|| path.to_owned()));
        }
    }
}

/// The [`Place::plugin_user`] of what the kustomization at `place` names in this role.
fn plugin_user(place: Place<'_>, role: Role) -> Option<&Path> {
    match role {
        Role::Plugin => Some(place.folder),
        Role::Objects => place.plugin_user,
        _ => None,
    }
}

/// A field of a kustomization, after a tool's own setting for it.
fn edited(key: &str, own: &Data, setting: &Data) -> Data {
    match (own.as_list(), setting.as_list()) {
        (Some(own), Some(added)) => {
            let is_by_name = matches!(key, "images" | "replicas");
            let is_replaced =
                |item: &Data| is_by_name && added.iter().any(|it| it.text("name") == item.text("name"));
            own.iter().filter(|item| !is_replaced(item)).chain(added).cloned().collect::<Vec<_>>().into()
        }
        _ => objects::merge_patch(own, setting),
    }
}

fn way(from: &Path, to: &Path) -> PathBuf {
    pathdiff::diff_paths(to, from).unwrap_or_default()
}

/// Whether it is an address. What climbs or starts at the root might be tried as a folder of the machine.
fn is_remote(path: &str) -> bool {
    let has_host = |(host, _): (&str, &str)| host.rfind('.') > Some(1) && !host.starts_with('.');
    let is_address =
        path.contains("://") || path.starts_with("git@") || path.split_once('/').is_some_and(has_host);
    let is_local = path.starts_with('/')
        || path.to_lowercase().contains("file://")
        || path.split(['/', '\\', '?']).any(|part| part == "..");
    is_address && !is_local
}

/// `data`, with each text at `field` replaced. As in Go, the case of a key does not count.
fn replace_at(data: &Data, field: &str, replace: &mut impl FnMut(&str) -> Result<String>) -> Result<Data> {
    match data {
        Data::List(items) => {
            Ok(items.iter().map(|item| replace_at(item, field, replace)).collect::<Result<Vec<_>>>()?.into())
        }
        Data::Str(text) if field.is_empty() => Ok(replace(text)?.into()),
        Data::Map(map) if !field.is_empty() => {
            let (wanted, rest) = field.split_once('.').unwrap_or((field, ""));
            let mut replaced = map.clone();
            for (key, value) in map.iter() {
                // By way of capitals, since Go also takes the long s for an s.
                if key.to_uppercase().to_lowercase() == wanted.to_lowercase() {
                    replaced.insert(key.clone(), replace_at(value, rest, replace)?);
                }
            }
            Ok(replaced.into())
        }
        _ => Ok(data.clone()),
    }
}

/// Gives an error about `path` the line of the kustomization that names it.
fn blame(error: Error, kustomization: Option<&Document>, field: &str, path: &str) -> Error {
    let Some(Document { file, node }) = kustomization else { return error };
    if !error.locations().is_empty() {
        return error;
    }
    let list = node.get(field.split('.').next().unwrap_or(field)).unwrap_or(node);
    let items = list.as_list().unwrap_or_default();
    let item = items.iter().find(|it| it.get("path").unwrap_or(it).text() == Some(path));
    error.at(objects::line_of(file, item.unwrap_or(list)))
}
