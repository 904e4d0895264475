//! What stands in clear in the repository that holds the goldens: all that is committed, or will be.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use ignore::gitignore::Gitignore;

use crate::base::input;
use crate::checks::golden::Repository;
use crate::project::entry::Spec;
use crate::project::git::Git;
use crate::project::tree::{self, Checkout};
use crate::{Limits, Result};

/// The repository, as one release sees it.
pub(super) struct Committed<'a> {
    spec: &'a Spec,
    root: PathBuf,
    limits: &'a Limits,
    /// The files and folders that git ignores, if git can be asked.
    ignored: OnceCell<Option<Vec<PathBuf>>>,
    /// The text of every file, but for the goldens.
    texts: OnceCell<Vec<String>>,
}

impl<'a> Committed<'a> {
    pub fn around(spec: &'a Spec, limits: &'a Limits) -> Result<Self> {
        let root = Checkout::around(&spec.folder)?.root;
        Ok(Committed { spec, root, limits, ignored: OnceCell::new(), texts: OnceCell::new() })
    }

    fn ignored(&self) -> Option<&[PathBuf]> {
        let ask = || {
            if !self.root.join(".git").exists() {
                return None;
            }
            let paths = Git { root: &self.root, limits: self.limits }.ignored().ok()?;
            Some(paths.iter().map(|path| self.root.join(path)).collect())
        };
        self.ignored.get_or_init(ask).as_deref()
    }

    fn read(&self, file: &Path) -> Option<String> {
        let bytes = input::read_file(file, self.limits).ok()?;
        String::from_utf8(input::decode("", &bytes).ok()?.into_owned()).ok()
    }

    fn texts(&self) -> &[String] {
        self.texts.get_or_init(|| {
            let goldens = tree::resolved(&self.spec.folder).unwrap_or_default().join(super::FOLDER);
            let files = tree::walk(&self.root).filter(|path| path.is_file() && !path.starts_with(&goldens));
            files.filter(|file| self.has_file(file)).filter_map(|file| self.read(&file)).collect()
        })
    }
}

impl Repository for Committed<'_> {
    fn has_git(&self) -> bool {
        self.ignored().is_some()
    }

    fn lists_as_ignored(&self, file: &Path) -> bool {
        let Ok(file) = tree::resolved(file) else { return false };
        // Without `.git` nothing says where the repository ends, so every folder above may be in it.
        for folder in file.ancestors().skip(1) {
            let (rules, _) = Gitignore::new(folder.join(".gitignore"));
            let verdict = rules.matched_path_or_any_parents(&file, false);
            if !verdict.is_none() || folder.join(".git").exists() {
                return verdict.is_ignore();
            }
        }
        false
    }

    fn has_file(&self, file: &Path) -> bool {
        let Ok(file) = tree::resolved(file) else { return false };
        match self.ignored() {
            _ if !file.starts_with(&self.root) => false,
            Some(ignored) => !ignored.iter().any(|path| file.starts_with(path)),
            None => !self.lists_as_ignored(&file),
        }
    }

    fn has_text(&self, text: &str) -> bool {
        let own_file = Path::new(&self.spec.at.file);
        let is_own_file_there = self.has_file(own_file);
        // Flux and Argo CD make their values of nothing but the repository and Secrets.
        let object = self.spec.origin.lineage.last().map_or("", String::as_str);
        if object.starts_with("HelmRelease/") || object.starts_with("Application/") {
            return is_own_file_there;
        }
        // Any other value may have come from a server, the cluster or a variable of the environment, so it is looked
        // for. What a file may spell in another way, such as a quote or a line break, is left out.
        let pieces: Vec<&str> = text.split(|c: char| !c.is_ascii_graphic() || "\"'\\".contains(c)).collect();
        let holds_it = |file: &String| pieces.iter().all(|piece| file.contains(piece));
        is_own_file_there && self.read(own_file).is_some_and(|file| holds_it(&file))
            || self.texts().iter().any(holds_it)
    }
}
