//! What is asked of git. Nothing here writes to the user's repository, its index or its work tree.

use std::path::{Path, PathBuf};
use std::process::Command;

use foldhash::HashSet;

use super::programs;
use crate::{Error, Limits, Result};

/// The modes that git gives to what is no plain file.
const LINK: &str = "120000";
const SUBMODULE: &str = "160000";

/// The repository whose work tree is at `root`.
#[derive(Clone, Copy)]
pub(super) struct Git<'a> {
    pub root: &'a Path,
    pub limits: &'a Limits,
}

/// The files of a work tree beside those of a commit, by their paths from the root. Ignored ones are left out.
pub(super) struct Listing {
    /// Edited, added or removed. Each is a plain file wherever it exists.
    pub changed: Vec<PathBuf>,
    pub unchanged: Vec<PathBuf>,
    pub links: Vec<PathBuf>,
}

impl Git<'_> {
    pub fn command(self, args: &[&str]) -> Command {
        let mut command = Command::new("git");
        // A hook is run with these set for its own repository.
        for variable in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
            command.env_remove(variable);
        }
        command.env("GIT_OPTIONAL_LOCKS", "0").arg("-C").arg(self.root).args(args);
        command
    }

    fn run(self, command: &mut Command) -> Result<String> {
        let output = programs::output(command, "git", |line| line, self.limits)?;
        Ok(String::from_utf8_lossy(&output).trim_end_matches(['\n', '\r']).to_owned())
    }

    pub fn ask(self, args: &[&str]) -> Result<String> {
        self.run(&mut self.command(args))
    }

    /// The addresses of its remotes, both as they are written and as `insteadOf` rewrites them.
    pub fn remotes(self) -> Vec<String> {
        let listings =
            [self.ask(&["remote", "-v"]), self.ask(&["config", "--get-regexp", r"^remote\..*url$"])];
        let lines = listings.iter().flatten().flat_map(|listing| listing.lines());
        lines.filter_map(|line| line.split_whitespace().nth(1)).map(str::to_owned).collect()
    }

    pub fn commit(self, revision: &str) -> Option<String> {
        self.ask(&["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{revision}^{{commit}}")])
            .ok()
    }

    pub fn merge_base(self, revision: &str) -> Result<String> {
        self.ask(&["merge-base", "--end-of-options", revision, "HEAD"]).or_else(|_| {
            let is_shallow = self.ask(&["rev-parse", "--is-shallow-repository"])? == "true";
            let is_known = self.commit(revision).is_some();
            let branch = revision.strip_prefix("origin/").unwrap_or(revision);
            let fetch = format!("origin {branch}:refs/remotes/origin/{branch}");
            let error = if is_known {
                Error::input(format!("{revision} and HEAD have no commit in common in this clone"))
            } else {
                Error::input(format!("this clone has no commit {revision}"))
            };
            Err(match (is_shallow, is_known) {
                (true, _) => error.with_hint(format!(
                    "the clone is shallow: deepen it with `git fetch --unshallow {fetch}`, or check out with \
                     `fetch-depth: 0` in GitHub Actions and `GIT_DEPTH: 0` in GitLab"
                )),
                (false, false) => {
                    error.with_hint(format!("`git fetch {fetch}` gets the branch as origin/{branch}"))
                }
                (false, true) => error,
            })
        })
    }

    /// Writes the files of `commit` into the folder `to`, through an index of its own at `index`. It gives those
    /// that are symbolic links.
    pub fn export(self, commit: &str, to: &Path, index: &Path) -> Result<Vec<PathBuf>> {
        // Tools that look for the top of the work tree must find it here.
        std::fs::create_dir_all(to.join(".git")).map_err(|cause| Error::io("create", to, &cause))?;
        let settings =
            ["core.sparseCheckout", "core.splitIndex", "core.fsmonitor"].map(|it| format!("{it}=false"));
        let step = |args: &[&str]| {
            let mut command = self.command(&settings.iter().flat_map(|it| ["-c", it]).collect::<Vec<_>>());
            self.run(command.args(args).env("GIT_INDEX_FILE", index))
        };
        step(&["read-tree", "--no-recurse-submodules", commit])?;
        step(&["checkout-index", "--all", "--force", &format!("--prefix={}/", to.display())])?;
        let mut links = Vec::new();
        for line in step(&["ls-files", "--stage", "-z"])?.split('\0') {
            let Some((about, path)) = line.split_once('\t') else { continue };
            match about.split(' ').collect::<Vec<_>>()[..] {
                [LINK, ..] => links.push(to.join(path)),
                [SUBMODULE, commit, ..] if self.root.join(path).join(".git").exists() => {
                    let module = Git { root: &self.root.join(path), ..self };
                    links.extend(module.export(commit, &to.join(path), index)?);
                }
                _ => {}
            }
        }
        Ok(links)
    }

    /// There is none if a link has changed, or if git does not look everywhere: a submodule, or a file that it is told
    /// to take as unchanged.
    pub fn listing(self, commit: &str) -> Result<Option<Listing>> {
        let mut changed = HashSet::default();
        let differences =
            self.ask(&["diff", "--raw", "--no-renames", "--no-relative", "-z", commit, "--"])?;
        let mut fields = differences.split('\0');
        while let Some((about, path)) = fields.next().zip(fields.next()) {
            if about[1..].split(' ').take(2).any(|mode| [LINK, SUBMODULE].contains(&mode)) {
                return Ok(None);
            }
            changed.insert(PathBuf::from(path));
        }
        let mut unchanged = Vec::new();
        let mut links = Vec::new();
        let files = self.ask(&["ls-files", "-z", "-v", "--stage", "--others", "--exclude-standard"])?;
        for line in files.split_terminator('\0') {
            if let Some(path) = line.strip_prefix("? ") {
                if !self.root.join(path).symlink_metadata().is_ok_and(|it| it.is_file()) {
                    return Ok(None);
                }
                changed.insert(path.into());
                continue;
            }
            let Some((about, path)) = line.strip_prefix("H ").and_then(|it| it.split_once('\t')) else {
                return Ok(None);
            };
            if about.starts_with(SUBMODULE) {
                return Ok(None);
            } else if about.starts_with(LINK) {
                links.push(path.into());
            } else if !changed.contains(Path::new(path)) {
                unchanged.push(path.into());
            }
        }
        Ok(Some(Listing { changed: changed.into_iter().collect(), unchanged, links }))
    }

    /// The files and whole folders that git is told to ignore, from the root.
    pub fn ignored(self) -> Result<Vec<PathBuf>> {
        let listing =
            self.ask(&["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"])?;
        Ok(listing.split_terminator('\0').map(|path| path.trim_end_matches('/').into()).collect())
    }
}
