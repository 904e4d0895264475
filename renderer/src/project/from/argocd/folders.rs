//! Sources that are no charts.

use std::path::Path;

use chartproof_gocompat::{Data, Map};
use globset::Glob;
use memchr::memmem;

use crate::base::input;
use crate::project::crds;
use crate::project::from::Reader;
use crate::project::from::kustomize::{self, Build};
use crate::project::from::objects::{self, Fields, Object};
use crate::project::tree::{self, Tree};
use crate::{Error, Result};

fn mentions(bytes: &[u8], word: &str) -> bool {
    memmem::find(bytes, word.as_bytes()).is_some()
}

fn may_hold_applications(bytes: &[u8]) -> bool {
    mentions(bytes, "argoproj.io/v1alpha1") && mentions(bytes, "Application")
}

/// What a source that is no chart holds.
pub(super) enum Manifests {
    Read(Vec<Object>),
    /// A kustomization that leads to no Application, with its CRDs.
    Unbuilt(Box<Build>, Vec<Object>),
    /// They cannot be read, and lead to no Application.
    Unread(Error),
}

impl Manifests {
    /// Those that other units may depend on, and maybe more.
    pub fn known(self) -> Vec<Object> {
        match self {
            Manifests::Read(objects) | Manifests::Unbuilt(_, objects) => objects,
            Manifests::Unread(_) => Vec::new(),
        }
    }
}

/// The folder's kustomization, with the `options` of an Application.
pub(super) fn build(tree: &Tree, folder: &Path, options: &Data, reader: &Reader<'_>) -> Result<Build> {
    let mut edits = Map::new();
    for key in ["namespace", "namePrefix", "nameSuffix"] {
        if let Some(text) = options.given(key) {
            edits.insert(key, text);
        }
    }
    let annotations = options.table("commonAnnotations")?;
    if !annotations.is_empty() {
        edits.insert("commonAnnotations", annotations);
    }
    let mut components = options.items("components")?.to_vec();
    if options.flag("ignoreMissingComponents") {
        components.retain(|path| folder.join(path.text("")).exists());
    }
    for (key, list) in [
        ("patches", kustomize::patches(options, "patches")?),
        ("components", components),
        ("images", options.texts("images")?.iter().map(|it| image(it)).collect()),
        ("replicas", options.items("replicas")?.iter().map(replicas).collect::<Result<_>>()?),
        ("labels", Vec::from_iter(labels(options)?)),
    ] {
        if !list.is_empty() {
            edits.insert(key, list);
        }
    }
    Build::mirrored(tree, folder, &edits, reader)
}

/// `[OLD=]NAME[:TAG][@DIGEST]`, as `kustomize edit set image` reads it.
fn image(written: &str) -> Data {
    let (old, new) = written.split_once('=').unwrap_or(("", written));
    let (new, digest) = new.split_once('@').unwrap_or((new, ""));
    // A colon before a slash is that of a registry's port.
    let (name, tag) = new.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((new, ""));
    let (name, new_name) = if old.is_empty() { (name, "") } else { (old, name) };
    let fields = [("name", name), ("newName", new_name), ("newTag", tag), ("digest", digest)];
    let given = fields.into_iter().filter(|(_, text)| !text.is_empty());
    given.map(|(key, text)| (key, text.into())).collect::<Map>().into()
}

/// Argo CD takes the count as a text too.
fn replicas(item: &Data) -> Result<Data> {
    let count =
        item.text("count").parse().map_err(|_| Error::input("a `count` of `replicas` must be a number"))?;
    Ok(Map::from_iter([("name", item.text("name").into()), ("count", Data::Int(count))]).into())
}

fn labels(options: &Data) -> Result<Option<Data>> {
    let pairs = options.table("commonLabels")?;
    if pairs.is_empty() {
        return Ok(None);
    }
    let fields = [
        ("pairs", pairs.into()),
        ("includeSelectors", (!options.flag("labelWithoutSelector")).into()),
        ("includeTemplates", options.flag("labelIncludeTemplates").into()),
    ];
    Ok(Some(Map::from_iter(fields).into()))
}

/// kustomize is run at once only where that can give something to other units.
pub(super) fn kustomized(build: Build, reader: &Reader<'_>) -> Result<Manifests> {
    let mut texts = build.inputs.files.iter().map(|(_, bytes)| bytes);
    let has_remote_parts = build.stage.unfetched.is_some() || !build.inputs.unread.is_empty();
    if has_remote_parts || texts.clone().any(|text| may_hold_applications(text)) {
        return build.run(reader).map(Manifests::Read);
    }
    // If the build fails, the check of its manifests says so.
    let has_crds = texts.any(|text| mentions(text, crds::KIND));
    let objects = if has_crds { build.run(reader).unwrap_or_default() } else { Vec::new() };
    Ok(Manifests::Unbuilt(Box::new(build), objects))
}

pub(super) fn file(tree: &Tree, path: &Path, reader: &Reader<'_>) -> Result<Vec<Object>> {
    let name = reader.checkout.show(path);
    if !tree.holds(path) {
        return Err(Error::input(format!("{name} leads out of its repository")));
    }
    let bytes = input::read_file(path, &reader.runner.limits)?;
    match path.extension().is_some_and(|it| it == "jsonnet" || it == "libsonnet") {
        true if mentions(&bytes, "argoproj.io/v1alpha1") => Err(unread_jsonnet(&name)),
        false if !mentions(&bytes, "+argocd:skip-file-rendering") => {
            objects::parse(&name, &bytes, &reader.runner.limits)
        }
        _ => Ok(Vec::new()),
    }
}

/// A folder of manifests, with the options of `directory`.
pub(super) fn plain(tree: &Tree, folder: &Path, options: &Data, reader: &Reader<'_>) -> Result<Manifests> {
    let glob = |key| options.given(key).map(|it| Glob::new(&it).map(|it| it.compile_matcher())).transpose();
    let [include, exclude] =
        ["include", "exclude"].map(|key| glob(key).map_err(|cause| Error::input(cause.to_string())));
    let include = include?;
    let exclude = exclude?;
    let mut found = Vec::new();
    let mut jsonnet = None;
    for path in tree::walk(folder)
        .filter(|path| objects::has_ending(path, &["yaml", "yml", "json", "jsonnet", "libsonnet"]))
    {
        let within = path.strip_prefix(folder).unwrap_or(&path);
        if (options.flag("recurse") || path.parent() == Some(folder))
            && include.as_ref().is_none_or(|it| it.is_match(within))
            && !exclude.as_ref().is_some_and(|it| it.is_match(within))
        {
            found.extend(file(tree, &path, reader)?);
            if objects::has_ending(&path, &["jsonnet"]) {
                jsonnet = Some(unread_jsonnet(&reader.checkout.show(&path)));
            }
        }
    }
    match jsonnet {
        Some(error) if found.iter().any(super::is_followed) => Err(error),
        Some(error) => Ok(Manifests::Unread(error)),
        None => Ok(Manifests::Read(found)),
    }
}

fn unread_jsonnet(file: &str) -> Error {
    Error::input(format!("{file} is Jsonnet, which is not read"))
}
