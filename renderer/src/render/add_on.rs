//! The CRDs of an add-on, wherever they are kept. A chart may have to be rendered to give them up.

use std::path::Path;

use memchr::memmem;

use crate::base::input::read_file;
use crate::base::names::within_own_chart;
use crate::{Chart, Cluster, Error, Limits, Release, Renderer, Result};

const GZIP: &[u8] = b"\x1f\x8b";

impl Cluster {
    /// The same cluster, also serving the CustomResourceDefinitions of a manifest, a folder of
    /// manifests, or a chart. A chart gives those in `crds/`, and those that its templates print with
    /// their default values. It is an error if there are none.
    pub fn with_crds(self, file_or_chart: impl AsRef<Path>, limits: &Limits) -> Result<Self> {
        Renderer::with_cache_bytes(0).add_crds(self, file_or_chart.as_ref(), limits)
    }
}

impl Renderer {
    /// [`Cluster::with_crds`], by this renderer.
    pub(crate) fn add_crds(&self, cluster: Cluster, path: &Path, limits: &Limits) -> Result<Cluster> {
        let files = if path.join("Chart.yaml").is_file() {
            of_chart(self, Chart::open(path, limits)?, limits)?
        } else if path.is_dir() {
            manifests_in(path, limits)?
        } else {
            match read_file(path, limits)? {
                archive if archive.starts_with(GZIP) => {
                    of_chart(self, Chart::from_archive(archive, limits)?, limits)?
                }
                manifest => vec![(path.display().to_string(), manifest)],
            }
        };
        let files = files.iter().map(|(name, bytes)| (name.as_str(), bytes.as_slice()));
        cluster.with_crd_files(&path.display().to_string(), files, limits)
    }
}

fn is_manifest(name: &str) -> bool {
    [".yaml", ".yml", ".json"].iter().any(|end| name.ends_with(end))
}

/// The YAML and JSON files of a folder, each with its path.
pub(crate) fn manifests_in(folder: &Path, limits: &Limits) -> Result<Vec<(String, Vec<u8>)>> {
    let paths = folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<std::path::PathBuf> = paths.map_err(|cause| Error::io("read", folder, &cause))?;
    paths.sort();
    let named = paths.iter().map(|path| (path.display().to_string(), path));
    named
        .filter(|(name, _)| is_manifest(name))
        .map(|(name, path)| Ok((name, read_file(path, limits)?)))
        .collect()
}

fn of_chart(renderer: &Renderer, chart: Chart, limits: &Limits) -> Result<Vec<(String, Vec<u8>)>> {
    let under =
        |folder| chart.files().iter().filter(move |file| within_own_chart(&file.name).starts_with(folder));
    let mut files: Vec<_> = under("crds/")
        .filter(|file| is_manifest(&file.name))
        .map(|file| (format!("{}/{}", chart.name(), file.name), file.bytes.to_vec()))
        .collect();
    // Many charts do not render without values, so one is rendered only if that could add something.
    let may_print_one = |bytes| memmem::find(bytes, b"kind: CustomResourceDefinition").is_some();
    if files.is_empty() || under("templates/").any(|file| may_print_one(&file.bytes)) {
        let release = Release::new("add-on", chart.clone()).limits(limits.clone());
        let manifest = renderer.render(&release.skip_schema_validation(true));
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
