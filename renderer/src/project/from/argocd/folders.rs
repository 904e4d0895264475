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

/// kustomize is run at once only where that can give something to other units.
pub(super) fn kustomized(
    tree: &Tree,
    folder: &Path,
    options: &Data,
    reader: &Reader<'_>,
) -> Result<Manifests> {
    let mut edits: Map = ["namespace", "namePrefix", "nameSuffix"]
        .into_iter()
        .filter_map(|key| Some((key, options.given(key)?.into())))
        .collect();
    for (key, list) in [
        ("patches", kustomize::patches(options, "patches")?),
        ("components", options.items("components")?.to_vec()),
    ] {
        if !list.is_empty() {
            edits.insert(key, list);
        }
    }
    let build = Build::new(tree, folder, &edits, reader.checkout, &reader.runner.limits)?;
    if let Some(at) = &build.inputs.inflater {
        return Err(Error::input("its kustomization has `helmCharts`, which are not read")
            .at(at.clone())
            .with_hint("list such a chart under `releases`, with `as: kustomize`"));
    }
    let mut texts = build.inputs.files.iter().map(|(_, bytes)| bytes);
    if build.inputs.remote.is_some() || texts.clone().any(|text| may_hold_applications(text)) {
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
    let (include, exclude, mut found) = (include?, exclude?, Vec::new());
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
