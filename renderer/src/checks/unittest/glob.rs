//! Finds files by a glob in which `**` stands for any folders.

use std::path::{Path, PathBuf};

use chartproof_gocompat::path::file_matches;

use crate::{Error, Result};

/// The files that `pattern` names from `base`: those of a folder by name, then those of the folders in it.
pub(super) fn files(base: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
    let mut found = vec![if pattern.starts_with('/') { PathBuf::from("/") } else { base.to_owned() }];
    for part in pattern.split('/').filter(|part| !matches!(*part, "" | ".")) {
        let mut next = Vec::new();
        for mut path in found {
            if part == ".." && path.is_file() {
                // A chart's archive stands for a folder.
                path.pop();
                next.push(path);
            } else if !part.contains(['*', '?', '[', '\\']) {
                next.push(path.join(part));
            } else if part == "**" {
                walk(path, &mut next)?;
            } else {
                let mut folders = Vec::new();
                if part.starts_with("**") {
                    walk(path, &mut folders)?
                } else {
                    folders.push(path)
                }
                for folder in folders {
                    next.extend(matching(&folder, part, pattern)?);
                }
            }
        }
        found = next;
    }
    let mut seen = foldhash::HashSet::default();
    found.retain(|path| path.is_file() && seen.insert(path.clone()));
    Ok(found)
}

fn matching(folder: &Path, part: &str, pattern: &str) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in entries(folder)? {
        let name = entry.file_name().unwrap_or_default().as_encoded_bytes();
        let fits = file_matches(part.as_bytes(), name);
        if fits.map_err(|_| Error::input(format!("`{pattern}` is not a valid glob")))? {
            found.push(entry);
        }
    }
    Ok(found)
}

/// `path` and all below it. Links are not followed, since they may lead in a circle.
fn walk(path: PathBuf, out: &mut Vec<PathBuf>) -> Result<()> {
    let mut pending = entries(&path)?;
    out.push(path);
    pending.reverse();
    while let Some(path) = pending.pop() {
        if !path.is_symlink() {
            pending.extend(entries(&path)?.into_iter().rev());
        }
        out.push(path);
    }
    Ok(())
}

/// Sorted. What is no folder has none.
fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let opened = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
    if !opened.is_dir() {
        return Ok(Vec::new());
    }
    let listed =
        opened.read_dir().and_then(|all| all.map(|entry| Ok(folder.join(entry?.file_name()))).collect());
    let mut entries: Vec<_> = listed.map_err(|cause| Error::io("list", opened, &cause))?;
    entries.sort();
    Ok(entries)
}
