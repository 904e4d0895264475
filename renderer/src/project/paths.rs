//! The paths that a project file names. All of them pass the gate here, before anything is read.
//!
//! A request to `serve` and a flag of the command line do not come this way: the caller wrote those.

use std::path::Path;

use chartproof_gocompat::yaml::Node;

use super::fields::Field;
use super::file::ProjectFile;
use super::scenarios;
use crate::chart::Bounds;
use crate::{Fetcher, Result};

/// What is read at a path.
#[derive(Clone, Copy)]
enum Reads {
    /// One file, or a folder whose reader checks what is in it, as a chart's does.
    Itself,
    /// A file, or any file below a folder.
    AllBelow,
    /// The files that it matches.
    Matches,
    /// The `file` of each entry.
    Values,
}

/// The keys of a release, of `defaults` and of an entry of `from` that hold paths.
const PATH_KEYS: [(&str, Reads); 13] = [
    ("chart", Reads::Itself),
    ("path", Reads::Itself),
    ("caFile", Reads::Itself),
    ("cluster", Reads::Itself),
    ("withCrds", Reads::AllBelow),
    ("values", Reads::Values),
    ("scenarios", Reads::Matches),
    ("flux", Reads::Itself),
    ("argocd", Reads::Itself),
    ("helmfile", Reads::Itself),
    ("kustomize", Reads::Itself),
    ("valueFiles", Reads::Itself),
    ("withObjects", Reads::AllBelow),
];

/// Refuses a project that names a file out of bounds. A field of the wrong shape is left to its reader.
pub(super) fn check(project: Field<'_>, folder: &Path, bounds: &Bounds) -> Result<()> {
    for (field, reads) in named(project) {
        field.blame(check_one(field, reads, folder, bounds))?;
    }
    Ok(())
}

/// The files and folders that a project of Flux names beside those that Flux syncs. There are none for a project with
/// another tool, or with a pattern of files.
pub(super) fn beside_flux(file: &ProjectFile) -> Option<Vec<String>> {
    let mut paths = Vec::new();
    let mut has_flux = false;
    for (field, reads) in named(file.root()) {
        match (field.key, reads) {
            ("flux", _) => has_flux = true,
            ("argocd" | "helmfile" | "kustomize", _) | (_, Reads::Matches) => return None,
            (_, Reads::Values) => {
                paths.extend(field.node.get("file").and_then(Node::text).map(str::to_owned))
            }
            _ => paths.extend(field.string()),
        }
    }
    has_flux.then_some(paths)
}

fn named(project: Field<'_>) -> Vec<(Field<'_>, Reads)> {
    let mut named = Vec::new();
    for part in entries(project) {
        match part.key {
            "mirrors" => named.extend(entries(part).into_iter().map(|mirror| (mirror, Reads::Itself))),
            _ => named.extend(part.one_or_more().into_iter().flat_map(paths_of)),
        }
    }
    named
}

fn paths_of(record: Field<'_>) -> Vec<(Field<'_>, Reads)> {
    let mut named = Vec::new();
    for field in entries(record) {
        if let Some(&(_, reads)) = PATH_KEYS.iter().find(|(key, _)| *key == field.key) {
            named.extend(field.one_or_more().into_iter().map(|item| (item, reads)));
        }
    }
    named
}

/// A version, a name or an address is checked as if it were a path too, since a file of that name would outrank it.
fn check_one(field: Field<'_>, reads: Reads, folder: &Path, bounds: &Bounds) -> Result<()> {
    let written = field.text().unwrap_or_default();
    match reads {
        Reads::Itself => bounds.check(&folder.join(written)),
        Reads::AllBelow => bounds.check_all(&folder.join(written)),
        Reads::Matches => {
            bounds.check(&folder.join(written))?;
            scenarios::matching(folder, written).iter().try_for_each(|file| bounds.check(&folder.join(file)))
        }
        Reads::Values => match field.node.get("file").and_then(|file| file.text()) {
            Some(file) if !Fetcher::is_url(file) => bounds.check(&folder.join(file)),
            _ => Ok(()),
        },
    }
}

fn entries(field: Field<'_>) -> Vec<Field<'_>> {
    field.entries().unwrap_or_default()
}
