//! The CRDs of an add-on, wherever they are kept. A chart may have to be rendered to give them up.

use std::path::Path;

use memchr::memmem;

use crate::input::read_file;
use crate::{Chart, Cluster, Error, Limits, Release, Renderer, Result};

const GZIP: &[u8] = b"\x1f\x8b";

impl Cluster {
    /// The same cluster, also serving the CustomResourceDefinitions of a manifest, a folder of
    /// manifests, or a chart. A chart gives those in `crds/`, and those that its templates print with
    /// their default values. It is an error if there are none.
    pub fn with_crds(self, file_or_chart: impl AsRef<Path>, limits: &Limits) -> Result<Self> {
        let path = file_or_chart.as_ref();
        let files = if path.join("Chart.yaml").is_file() {
            of_chart(Chart::open(path, limits)?, limits)?
        } else if path.is_dir() {
            of_folder(path, limits)?
        } else {
            match read_file(path, limits)? {
                archive if archive.starts_with(GZIP) => {
                    of_chart(Chart::from_archive(archive, limits)?, limits)?
                }
                manifest => vec![(path.display().to_string(), manifest)],
            }
        };
        let files = files.iter().map(|(name, bytes)| (name.as_str(), bytes.as_slice()));
        self.with_crd_files(&path.display().to_string(), files, limits)
    }
}

fn is_manifest(name: &str) -> bool {
    [".yaml", ".yml", ".json"].iter().any(|end| name.ends_with(end))
}

fn of_folder(folder: &Path, limits: &Limits) -> Result<Vec<(String, Vec<u8>)>> {
    let paths = folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<std::path::PathBuf> = paths.map_err(|cause| Error::io("read", folder, &cause))?;
    paths.sort();
    let named = paths.iter().map(|path| (path.display().to_string(), path));
    named
        .filter(|(name, _)| is_manifest(name))
        .map(|(name, path)| Ok((name, read_file(path, limits)?)))
        .collect()
}

fn of_chart(chart: Chart, limits: &Limits) -> Result<Vec<(String, Vec<u8>)>> {
    let under =
        |folder| chart.files().iter().filter(move |file| within_own_chart(&file.name).starts_with(folder));
    let mut files: Vec<_> = under("crds/")
        .filter(|file| is_manifest(&file.name))
        .map(|file| (format!("{}/{}", chart.name(), file.name), file.bytes.to_vec()))
        .collect();
    // Many charts do not render without values, so one is rendered only if that could add something.
    let may_print_one = |bytes| memmem::find(bytes, b"kind: CustomResourceDefinition").is_some();
    if files.is_empty() || under("templates/").any(|file| may_print_one(&file.bytes)) {
        let manifest = Renderer::new().render(&Release::new("add-on", chart.clone()).limits(limits.clone()));
        let manifest = manifest.map_err(|error| {
            error.with_hint(
                "this chart was rendered to find its CRDs; render it with its values, and give that file",
            )
        })?;
        files
            .extend(manifest.documents().map(|document| (document.source().into(), document.bytes().into())));
    }
    Ok(files)
}

/// `charts/db/crds/a.yaml` is `crds/a.yaml`.
fn within_own_chart(mut path: &str) -> &str {
    while let Some((_, rest)) = path.strip_prefix("charts/").and_then(|rest| rest.split_once('/')) {
        path = rest;
    }
    path
}
