//! How far a path may lead that a repository's own files name, be it written out or a symbolic link.
//!
//! What such a path brings in ends up in manifests, goldens and comments on pull requests. Whoever can propose a
//! change must not get at the machine's other files that way, nor at the token that CI leaves in `.git`.

use std::path::{Component, Path, PathBuf};

use crate::{Error, ErrorKind, Limits, Location, Result};

/// Linux gives up after as many, so a longer way opens no file.
const MOST_LINKS: usize = 40;

/// The folders that may be read and written for one chart or project.
#[derive(Debug)]
pub(crate) struct Bounds {
    /// The folder of the chart or project, with every link in its path resolved.
    home: PathBuf,
    /// What lies in one of these is within bounds, but for `.git`.
    allowed: Vec<PathBuf>,
    /// Completes "leads out of …".
    name: &'static str,
    is_work_tree: bool,
    follows_any_link: bool,
}

impl Bounds {
    /// The git work tree around `folder`. Outside git, the working folder if `folder` is in it, and else `folder`.
    pub fn around(folder: &Path, limits: &Limits) -> Result<Bounds> {
        let working_folder = working_folder()?;
        let home = real(&working_folder, folder);
        let work_tree = home.ancestors().find(|it| it.join(".git").symlink_metadata().is_ok());
        let (outer, name) = match work_tree {
            Some(tree) => (tree, "the git work tree"),
            None if home.starts_with(&working_folder) => (&*working_folder, "the working folder"),
            None => (&*home, "its own folder"),
        };
        let mut allowed = vec![home.clone(), outer.to_owned()];
        allowed.extend(limits.allowed_outside().iter().map(|path| real(&working_folder, path)));
        let is_work_tree = work_tree.is_some();
        Ok(Bounds { home, allowed, name, is_work_tree, follows_any_link: limits.allows_outside_links() })
    }

    /// The bounds of a chart's `file://` dependencies. Outside git nothing tells where the repository ends, and
    /// charts mostly depend on their siblings, so those are within.
    pub fn of_dependencies(chart: &Path, limits: &Limits) -> Result<Bounds> {
        let bounds = Bounds::around(chart, limits)?;
        match bounds.home.parent().map(Path::to_owned) {
            Some(parent) if !bounds.is_work_tree => Ok(bounds.with(parent)),
            _ => Ok(bounds),
        }
    }

    /// The same bounds and `folder`, which has no link in its path.
    pub fn with(mut self, folder: PathBuf) -> Self {
        self.allowed.push(folder);
        self
    }

    pub fn is_work_tree(&self) -> bool {
        self.is_work_tree
    }

    /// Refuses a path that leads out of bounds. It need not exist.
    pub fn check(&self, path: &Path) -> Result<()> {
        let working_folder = working_folder()?;
        let target = real(&working_folder, path);
        if self.holds(&target) {
            return Ok(());
        }
        let is_in_git = self.allowed.iter().any(|folder| target.starts_with(folder));
        let place = if is_in_git { "into .git".to_owned() } else { format!("out of {}", self.name) };
        if !self.holds(&self.as_written(&working_folder, path)) {
            return Err(Error::input(format!("{} leads {place}", path.display())).with_hint(
                "if you trust it, pass --allow-outside with that file or a folder above it, or use Limits::allow_outside",
            ));
        }
        if self.follows_any_link {
            return Ok(());
        }
        Err(Error::new(ErrorKind::Chart, format!("a symbolic link leads {place} here"))
            .at(Location::file(path.to_string_lossy()))
            .with_hint(
                "if you trust it, pass --allow-outside with the place that it leads to, or --allow-outside-links; \
                 or use Limits::allow_outside",
            ))
    }

    /// Checks `path` and, if it is a folder, every link below it.
    pub fn check_all(&self, path: &Path) -> Result<()> {
        self.check(path)?;
        let below = ignore::WalkBuilder::new(path).standard_filters(false).build().flatten();
        below.filter(ignore::DirEntry::path_is_symlink).try_for_each(|link| self.check(link.path()))
    }

    /// Whether the link leaves the chart. It is an error if it may not be followed.
    pub(super) fn check_link(&self, link: &Path) -> Result<bool> {
        self.check(link)?;
        Ok(!real(&working_folder()?, link).starts_with(&self.home))
    }

    fn holds(&self, target: &Path) -> bool {
        self.allowed.iter().any(|folder| is_within(folder, target))
    }

    /// Where `path` would lead if nothing within bounds were a link. A link on the way to them is the machine's
    /// own, as /tmp is on macOS.
    fn as_written(&self, working_folder: &Path, path: &Path) -> PathBuf {
        let mut reached = working_folder.to_owned();
        for part in path.components() {
            match part {
                Component::Normal(name) if self.holds(&reached) => reached.push(name),
                other => reached = real(&reached, other.as_ref()),
            }
        }
        reached
    }
}

/// Whether `target` is in `folder`, and in no `.git` below it. Neither has a link in its path.
pub(crate) fn is_within(folder: &Path, target: &Path) -> bool {
    target.strip_prefix(folder).is_ok_and(|rest| !rest.components().any(is_git))
}

/// Where `path` leads from `start`, which has no link in its own path. Unlike `canonicalize`, it also answers for a
/// file that is yet to be written, and for a link to one.
pub(crate) fn real(start: &Path, path: &Path) -> PathBuf {
    let mut links_left = MOST_LINKS;
    follow(start.to_owned(), path, &mut links_left)
}

fn follow(mut reached: PathBuf, path: &Path, links_left: &mut usize) -> PathBuf {
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => _ = reached.pop(),
            Component::Prefix(_) | Component::RootDir => reached.push(part),
            Component::Normal(name) => match reached.join(name).read_link() {
                Ok(target) if *links_left > 0 => {
                    *links_left -= 1;
                    reached = follow(reached, &target, links_left);
                }
                _ => reached.push(name),
            },
        }
    }
    reached
}

/// Some file systems ignore case.
pub(super) fn is_git(part: Component<'_>) -> bool {
    part.as_os_str().eq_ignore_ascii_case(".git")
}

fn working_folder() -> Result<PathBuf> {
    std::env::current_dir().map_err(|cause| Error::io("open", Path::new("."), &cause))
}
