//! The folders that a project's files are read from, and what reports call those files.

use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use foldhash::HashMap;

use super::Runner;
use super::from::clones::{Clones, Fetched, Remote, is_commit};
use super::git::Git;
use super::origin::{Opacity, Unread};
use crate::base::gate::lock;
use crate::base::scratch::{Scratch, Writing};
use crate::chart::{is_within, real};
use crate::report::Report;
use crate::source::mirrors::{Mirror, Mirrors, normal};
use crate::source::without_secrets;
use crate::{Error, Limits, Location, Result};

/// The repository around a project file: its work tree, or a copy of one of its commits.
#[derive(Debug)]
pub(super) struct Checkout {
    pub root: PathBuf,
    pub work_tree: PathBuf,
    pub shared: Arc<Shared>,
}

type Contents = Result<Vec<u8>>;

/// What a work tree and its base have in common.
#[derive(Debug, Default)]
pub(super) struct Shared {
    working_folder: PathBuf,
    remotes: OnceLock<Vec<String>>,
    scratch: OnceLock<Result<Scratch>>,
    /// Each folder or file in the scratch folder that is a copy, with its original.
    copies: Mutex<Vec<(PathBuf, PathBuf)>>,
    exports: Mutex<HashMap<String, PathBuf>>,
    clones: Clones,
    /// The files that kustomizations name by a URL.
    pub downloads: Mutex<HashMap<String, Arc<OnceLock<Contents>>>>,
    /// What kustomize printed, by the digest of what it read.
    pub builds: Mutex<HashMap<String, Arc<OnceLock<Contents>>>>,
}

/// The files of one source: a repository or an artifact.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Tree {
    pub root: PathBuf,
    /// The revision that was asked for, if the files are taken as they are instead.
    pub unread: Option<Unread>,
}

impl Checkout {
    /// Outside a git repository, `folder` is the root.
    pub fn around(folder: &Path) -> Result<Self> {
        let folder = resolved(folder)?;
        let root = folder.ancestors().find(|it| it.join(".git").exists()).unwrap_or(&folder).to_owned();
        let shared =
            Shared { working_folder: resolved(Path::new("")).unwrap_or_default(), ..Shared::default() };
        Ok(Checkout { work_tree: root.clone(), root, shared: Arc::new(shared) })
    }

    pub fn tree(&self) -> Tree {
        Tree { root: self.root.clone(), unread: None }
    }

    /// The folder of temporary files, if there is one yet. It goes with the last entry of the project.
    pub fn scratch(&self) -> Option<&Path> {
        self.shared.scratch.get()?.as_ref().ok().map(Scratch::path)
    }

    /// A new, empty folder in it.
    pub fn new_folder(&self) -> Result<PathBuf> {
        let failed = |cause| Error::io("create a folder in", &std::env::temp_dir(), &cause);
        let path = self.shared.scratch.get_or_init(Scratch::new).as_ref().map_err(Clone::clone)?.path();
        Ok(tempfile::Builder::new().prefix("t").tempdir_in(path).map_err(failed)?.keep())
    }

    pub fn note_copy(&self, copy: PathBuf, original: PathBuf) {
        lock(&self.shared.copies).push((copy, original));
    }

    /// What the user calls the file, or the one that it is a copy of.
    pub fn show(&self, path: &Path) -> String {
        let mut path = clean(&self.shared.working_folder.join(path));
        if self.scratch().is_some_and(|scratch| path.starts_with(scratch)) {
            for (copy, original) in lock(&self.shared.copies).iter().rev() {
                path = path.strip_prefix(copy).map_or(path.clone(), |rest| clean(&original.join(rest)));
            }
        }
        if path.starts_with(&self.work_tree) {
            path = pathdiff::diff_paths(&path, &self.shared.working_folder).unwrap_or(path);
        }
        let shown = path.display().to_string();
        if shown.is_empty() { ".".into() } else { shown }
    }

    /// A path that opens the file, and is the user's name for it where that does.
    pub fn usable(&self, path: &Path) -> PathBuf {
        if self.scratch().is_some_and(|scratch| path.starts_with(scratch)) {
            path.into()
        } else {
            self.show(path).into()
        }
    }

    /// The text, with the files of a copy named as their originals.
    pub fn plain(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for (copy, original) in lock(&self.shared.copies).iter().rev() {
            text = text.replace(&*copy.to_string_lossy(), &original.to_string_lossy());
        }
        match self.shared.working_folder.parent() {
            Some(_) => text.replace(&format!("{}/", self.shared.working_folder.display()), ""),
            None => text,
        }
    }

    /// The same for an error.
    pub fn reword(&self, error: &Error) -> Error {
        let reworded = Error::new(error.kind(), self.plain(error.message())).with_hint_of(error);
        let places = error.locations().iter().map(|at| Location { file: self.plain(&at.file), ..at.clone() });
        places.fold(reworded, Error::at)
    }

    /// The same for a report.
    pub fn reword_report(&self, report: &mut Report) {
        for finding in &mut report.findings {
            for at in finding.locations.iter_mut().chain(finding.causes.iter_mut().map(|it| &mut it.location))
            {
                at.file = self.plain(&at.file);
            }
        }
        for note in &mut report.notes {
            note.message = self.plain(&note.message);
        }
    }

    /// The file of this checkout that [`show`](Self::show) calls `shown`.
    pub fn locate(&self, shown: &str) -> PathBuf {
        let path = clean(&self.shared.working_folder.join(shown));
        path.strip_prefix(&self.work_tree).map_or(path.clone(), |within| self.root.join(within))
    }

    pub fn is_own(&self, address: &str, limits: &Limits) -> bool {
        // A port and the case of a path differ between the addresses of one repository.
        let key = |address: &str| {
            let address = normal(address).to_lowercase();
            let (host, path) = address.split_once('/').unwrap_or((&address, ""));
            format!("{}/{path}", host.split(':').next().unwrap_or(host).trim_start_matches("ssh."))
        };
        let remotes = self.shared.remotes.get_or_init(|| Git { root: &self.work_tree, limits }.remotes());
        remotes.iter().any(|remote| key(remote) == key(address))
    }

    /// The files of the repository or artifact at `address`. A mirror that is a clone gives them at `revision`.
    pub fn tree_at(&self, address: &str, revision: &str, mirrors: &Mirrors, runner: &Runner) -> Result<Tree> {
        let limits = &runner.limits;
        let shown = without_secrets(address);
        let as_it_is = |root| Tree {
            root,
            unread: Some(Unread::new(
                Opacity::Source,
                format!("the revision of {}", normal(&shown)),
                revision,
            )),
        };
        if self.is_own(address, limits) {
            return Ok(as_it_is(self.root.clone()));
        }
        let folder = match mirrors.of_path(address, limits)? {
            Some(Mirror::Folder(folder)) => resolved(&folder)?,
            Some(Mirror::Address(other)) if self.is_own(&other, limits) => self.root.clone(),
            Some(Mirror::Address(other)) => return self.fetched(&Remote::named(other), revision, runner),
            None => {
                let fetched = match Remote::anonymous(address) {
                    Some(remote) => self.fetched(&remote, revision, runner),
                    None => {
                        Err(Error::input(format!("{shown} is no address of a git server, and has no mirror")))
                    }
                };
                let hint = format!(
                    "add `mirrors: {{\"{shown}\": FOLDER}}`, or an address there, which is asked with your git's logins"
                );
                return fetched.map_err(|error| error.with_hint(hint));
            }
        };
        if folder.starts_with(&self.root) || !folder.join(".git").exists() || ["", "HEAD"].contains(&revision)
        {
            return Ok(as_it_is(folder));
        }
        let git = Git { root: &folder, limits };
        match git.commit(revision).or_else(|| git.commit(&format!("origin/{revision}"))) {
            Some(commit) => self.export(git, &commit, folder.clone()),
            None => Ok(as_it_is(folder)),
        }
    }

    /// The files of this repository at a tag or a commit, if `address` is its own and the clone has that.
    pub fn own_tree_at(&self, address: &str, revision: &str, limits: &Limits) -> Option<Result<Tree>> {
        if revision.is_empty() || !self.is_own(address, limits) {
            return None;
        }
        let git = Git { root: &self.work_tree, limits };
        let name = if is_commit(revision) { revision.to_owned() } else { format!("refs/tags/{revision}") };
        Some(self.export(git, &git.commit(&name)?, normal(&without_secrets(address)).into()))
    }

    fn fetched(&self, remote: &Remote, revision: &str, runner: &Runner) -> Result<Tree> {
        let shelf = match runner.fetcher.cache_dir() {
            Some(cache) => {
                std::path::absolute(cache.join("git")).map_err(|cause| Error::io("open", &cache, &cause))?
            }
            None => self.new_folder()?,
        };
        let Fetched { folder, commit } = self.shared.clones.get(remote, revision, &shelf, runner)?;
        self.export(Git { root: &folder, limits: &runner.limits }, &commit, remote.name().into())
    }

    /// The files of a commit. Reports name them as if they were in the folder `shown_as`.
    fn export(&self, git: Git<'_>, commit: &str, shown_as: PathBuf) -> Result<Tree> {
        let mut exports = lock(&self.shared.exports);
        let key = format!("{} {commit}", shown_as.display());
        if let Some(root) = exports.get(&key) {
            return Ok(Tree { root: root.clone(), unread: None });
        }
        let place = self.new_folder()?;
        let root = place.join("tree");
        git.export(commit, &root, &place.join("index"))?;
        self.note_copy(root.clone(), shown_as);
        exports.insert(key, root.clone());
        Ok(Tree { root, unread: None })
    }
}

impl Tree {
    /// The file at `path` from `folder`, or from the root if it starts with a slash. It need not exist.
    pub fn path(&self, folder: &Path, path: &str) -> Result<PathBuf> {
        let joined =
            clean(&path.strip_prefix('/').map_or_else(|| folder.join(path), |rest| self.root.join(rest)));
        if !self.holds(&joined) {
            return Err(Error::input(format!("{path} leads out of its repository")));
        }
        Ok(joined)
    }

    /// Whoever can propose a change must not get the machine's other files, or `.git`, into a report.
    pub fn holds(&self, path: &Path) -> bool {
        is_within(&self.root, &real(&self.root, path.strip_prefix(&self.root).unwrap_or(path)))
    }
}

/// An absolute path without links. An empty one is the working folder.
pub(super) fn resolved(path: &Path) -> Result<PathBuf> {
    Path::new(".").join(path).canonicalize().map_err(|cause| Error::io("open", path, &cause))
}

/// An absolute path without `.` and `..`.
pub(super) fn clean(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut cleaned, part| {
        match part {
            Component::ParentDir => drop(cleaned.pop()),
            Component::CurDir => {}
            other => cleaned.push(other),
        }
        cleaned
    })
}

/// All that is below `folder`, in name order and with a folder before its files. `.git` is left out, and no link
/// is followed.
pub(super) fn walk(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.standard_filters(false).sort_by_file_name(Ord::cmp).filter_entry(|it| it.file_name() != ".git");
    walk.build().flatten().filter(|it| it.depth() > 0).map(ignore::DirEntry::into_path)
}

pub(super) fn copy_file(from: &Path, to: &Path) -> Result<()> {
    let _writing = Writing::begin();
    let copied = to.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| std::fs::copy(from, to));
    copied.map(drop).map_err(|cause| Error::io("copy", from, &cause))
}
