//! One Kustomization's folder, as kustomize-controller builds it.

use std::path::{Path, PathBuf};

use chartproof_gocompat::yaml::{Content, Node};
use chartproof_gocompat::{Data, Map};
use foldhash::HashSet;
use ignore::gitignore::GitignoreBuilder;

use super::ignored::{Ignored, is_left_out};
use crate::project::from::Reader;
use crate::project::from::kustomize::{self, Build};
use crate::project::from::objects::{self, Fields, Object};
use crate::project::tree::Tree;
use crate::{Error, Result};

/// The YAML files that source-controller leaves out of an artifact unless told otherwise.
const NEVER_PACKED: [&str; 12] = [
    ".git/",
    ".github/",
    ".circleci/",
    ".travis.yml",
    ".gitlab-ci.yml",
    "appveyor.yml",
    ".drone.yml",
    "cloudbuild.yaml",
    "codeship-*.yml",
    ".goreleaser.yml",
    ".sops.yaml",
    ".flux.yaml",
];

/// What a Kustomization's `spec` adds to the kustomization in its folder.
pub(super) fn edits(spec: &Data, folder: &Path) -> Result<Map> {
    let mut edits = Map::new();
    for (own, key) in
        [("targetNamespace", "namespace"), ("namePrefix", "namePrefix"), ("nameSuffix", "nameSuffix")]
    {
        spec.given(own).map(|text| edits.insert(key, text));
    }
    let is_there = |path: &String| {
        !spec.flag("ignoreMissingComponents") || path.contains("://") || folder.join(path).exists()
    };
    let components = spec.texts("components")?.into_iter().filter(is_there).map(Data::from).collect();
    for (key, list) in
        [("patches", patches(spec)?), ("components", components), ("images", spec.items("images")?.to_vec())]
    {
        if !list.is_empty() {
            edits.insert(key, list);
        }
    }
    Ok(edits)
}

/// `patches`, and the two fields that older versions of Flux had for them.
pub(super) fn patches(spec: &Data) -> Result<Vec<Data>> {
    let text = |patch: &Data| ("patch", Data::from(chartproof_gocompat::json::write(patch)));
    let merges = spec.items("patchesStrategicMerge")?.iter().map(|it| Map::from_iter([text(it)]));
    let operations = spec
        .items("patchesJson6902")?
        .iter()
        .map(|it| Map::from_iter([text(it.field("patch")), ("target", it.field("target").clone())]));
    Ok(kustomize::patches(spec, "patches")?
        .into_iter()
        .chain(merges.chain(operations).map(Data::from))
        .collect())
}

pub(super) fn objects(
    reader: &Reader<'_>,
    tree: &Tree,
    ignored: &Ignored<'_>,
    folder: &Path,
    spec: &Data,
) -> Result<Vec<Object>> {
    let mut edits = edits(spec, folder)?;
    let limits = &reader.runner.limits;
    if kustomize::file_in(folder).is_none() {
        let resources = resources(tree, ignored, folder, &reader.template.at.file)?;
        if resources.is_empty() && ignored.covers(folder) {
            return Err(is_left_out(&reader.checkout.show(folder)));
        }
        let files = resources.iter().filter(|path| path.is_file());
        let plain = files
            .map(|file| objects::read_file(file, reader.checkout, limits))
            .collect::<Result<Vec<_>>>()?
            .concat();
        if let Some(stray) = plain.iter().find(|it| !it.has("kind") || !it.has("metadata.name")) {
            return Err(Error::input("Flux applies every YAML file of a folder without a kustomization, and this is no Kubernetes object")
                .at(stray.at.clone())
                .with_hint("list it in a .sourceignore"));
        }
        // kustomize would hand such files back as they are.
        let mut ids = HashSet::default();
        let is_plain = |object: &Object| {
            ids.insert((object.text("apiVersion"), object.id()))
                && object.documents.iter().all(|it| reads_alike(&it.node))
        };
        if resources.is_empty()
            || (edits.is_empty() && resources.iter().all(|path| path.is_file()) && plain.iter().all(is_plain))
        {
            return Ok(plain);
        }
        let within =
            |path: &PathBuf| Data::from(path.strip_prefix(folder).unwrap_or(path).display().to_string());
        edits.insert("resources", resources.iter().map(within).collect::<Vec<_>>());
    }
    let build = Build::mirrored(tree, folder, &edits, reader)?;
    if let Some(chart) = build.inputs.charts.first() {
        return Err(Error::input("Flux builds no kustomization that has `helmCharts`")
            .at(chart.kustomization.at.clone()));
    }
    let mut own_files = build.inputs.files.iter().filter(|(file, _)| !build.inputs.remote.contains(file));
    if let Some((file, _)) = own_files.find(|(file, _)| ignored.covers(file)) {
        return Err(is_left_out(&reader.checkout.show(file)));
    }
    build.run(reader)
}

/// What Flux lists in the kustomization that it writes for a folder without one.
fn resources(tree: &Tree, ignored: &Ignored<'_>, folder: &Path, project_file: &str) -> Result<Vec<PathBuf>> {
    let mut rules = GitignoreBuilder::new(&tree.root);
    let project_file =
        Path::new(project_file.trim_end_matches(" at the base")).file_name().and_then(|name| name.to_str());
    for line in NEVER_PACKED.into_iter().chain(project_file) {
        let _ = rules.add_line(None, line);
    }
    let rules = rules.build().map_err(|cause| Error::input(cause.to_string()))?;
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.standard_filters(false).sort_by_file_name(Ord::cmp);
    walk.filter_entry(move |it| {
        let is_built = it.depth() > 1 && it.path().parent().and_then(kustomize::file_in).is_some();
        !is_built && !rules.matched(it.path(), it.path().is_dir()).is_ignore()
    });
    let paths = walk.build().flatten().map(ignore::DirEntry::into_path);
    let listed = paths.filter(|path| match kustomize::file_in(path) {
        Some(file) => !ignored.covers(&file),
        None => objects::has_ending(path, &["yaml", "yml"]) && !ignored.covers(path),
    });
    listed
        .map(|path| tree.path(folder, &path.strip_prefix(folder).unwrap_or(&path).to_string_lossy()))
        .collect()
}

/// kustomize reads YAML 1.2, in which `yes` and `on` are texts, and a date is rewritten as a time.
fn reads_alike(node: &Node) -> bool {
    match &node.content {
        Content::Scalar { text, value: Data::Bool(flag) } => text.eq_ignore_ascii_case(&flag.to_string()),
        Content::Scalar { text, .. } => text.parse::<jiff::civil::Date>().is_err() || !text.contains('-'),
        Content::List(items) => items.iter().all(reads_alike),
        Content::Map(entries) => entries
            .iter()
            .all(|(key, value)| !matches!(key.text(), Some("true" | "false")) && reads_alike(value)),
    }
}
