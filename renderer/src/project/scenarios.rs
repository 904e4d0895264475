//! `scenarios`: one release for each values file that a pattern matches, and exploring from one.

use std::path::{Path, PathBuf};

use super::checks::{DEFAULT_CLUSTER, with_rules};
use super::entry::Spec;
use super::fields::Record;
use super::values::ValuesEntry;
use super::{Entry, Runner};
use crate::base::names::fits;
use crate::checks::unittest::Coverage;
use crate::report::Report;
use crate::{Comparison, Result};

impl Runner {
    /// Does what [`Renderer::explore`](crate::Renderer::explore) does for the entry's release, in its first mode.
    /// Of `options`, the ignore rules count.
    pub fn explore(
        &self,
        entry: &Entry,
        options: &Comparison,
        coverage: Option<&mut Coverage>,
    ) -> Result<Report> {
        let entry =
            &if entry.cluster.is_none() { entry.clone().on_cluster(DEFAULT_CLUSTER) } else { entry.clone() };
        let mut comparison = with_rules(entry, options).modes(entry.modes.iter().copied());
        self.show_peers(entry, &mut comparison);
        let release = self.load(entry, &self.resolve(entry)?)?;
        let mut report = self.renderer.explore_covering(&release, &comparison, &|_, _| {}, coverage)?;
        self.forgive_shared_values(entry, &mut report);
        Ok(report)
    }
}

/// `spec` once for each file of the record's `scenarios`, which comes last among its values, or else as it is.
pub(super) fn each(spec: Spec, record: &Record<'_>) -> Result<Vec<Spec>> {
    let specs = record.each("scenarios", |pattern| {
        let files = matching(&spec.folder, pattern.text()?);
        if files.is_empty() {
            return Err(pattern.error(format!("no file matches {}", pattern.text()?)));
        }
        let scenario = |file: &PathBuf| {
            let stem = file.file_stem().unwrap_or_default().to_string_lossy();
            let name = stem.strip_suffix("-values").unwrap_or(&stem).to_owned();
            let values =
                [&spec.values[..], &[ValuesEntry::file(file.display().to_string(), pattern.location())]]
                    .concat();
            Spec { scenario: Some(name), values, ..spec.clone() }
        };
        Ok(files.iter().map(scenario).collect::<Vec<_>>())
    })?;
    Ok(if specs.is_empty() { vec![spec] } else { specs.concat() })
}

/// The files below `folder` that `pattern` matches, relative to it and sorted. `*` stands for any text within a name.
pub(super) fn matching(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let mut found = vec![PathBuf::new()];
    for part in Path::new(pattern).components().map(|part| part.as_os_str().to_string_lossy()) {
        let below = |path: &PathBuf| -> Vec<PathBuf> {
            if !part.contains('*') {
                return vec![path.join(&*part)];
            }
            let names = folder
                .join(".")
                .join(path)
                .read_dir()
                .into_iter()
                .flatten()
                .flatten()
                .map(|it| it.file_name());
            names
                .filter(|name| name.to_str().is_some_and(|name| !name.starts_with('.') && fits(&part, name)))
                .map(|name| path.join(name))
                .collect()
        };
        found = found.iter().flat_map(below).collect();
    }
    found.retain(|path| folder.join(path).is_file());
    found.sort();
    found
}
