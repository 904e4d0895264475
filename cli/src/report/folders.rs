//! From a chart's own name for a file to the file on disk.

use std::path::{Component, Path, PathBuf};

use chartproof::Location;

/// The local folders that a check's charts were read from, the likeliest to be edited first.
#[derive(Clone, Debug, Default)]
pub struct Folders(Vec<PathBuf>);

impl Folders {
    /// `charts` are named as the user named them. Those that are not folders are passed over.
    pub fn new(charts: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Folders(charts.into_iter().map(Into::into).collect())
    }

    /// The file, and the line if the file really has that text there: the location may be in a
    /// published chart, of which the folder is another state.
    pub(super) fn locate(&self, location: &Location) -> Option<(PathBuf, Option<usize>)> {
        let files = location.file.split_once('/').map(|(_, path)| self.copies(path)).unwrap_or_default();
        // Values are set in the user's own files, which are named from the working folder.
        let own = Path::new(&location.file);
        if location.source_line.is_none() && location.line.is_some() && own.is_relative() && own.is_file() {
            return Some((own.to_owned(), location.line));
        }
        let has_line = |file: &&PathBuf| match (location.line, &location.source_line) {
            (Some(line), Some(text)) => std::fs::read(file).is_ok_and(|bytes| {
                let found = bytes.split(|byte| *byte == b'\n').nth(line.saturating_sub(1));
                found.is_some_and(|found| String::from_utf8_lossy(found).contains(text.trim()))
            }),
            _ => self.0.len() == 1,
        };
        match files.iter().find(has_line) {
            Some(file) => Some((file.clone(), location.line)),
            None => Some((files.into_iter().next()?, None)),
        }
    }

    /// The files that stand at `path` from a chart's root.
    pub(super) fn copies(&self, path: &str) -> Vec<PathBuf> {
        let stays_inside = Path::new(path).components().all(|part| matches!(part, Component::Normal(_)));
        self.0.iter().map(|folder| folder.join(path)).filter(|file| stays_inside && file.is_file()).collect()
    }
}
