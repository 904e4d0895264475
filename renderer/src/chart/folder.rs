//! Reads a chart's folder in Helm's order, following the symbolic links that stay within bounds.

use std::fs::{self, Metadata};
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use chartproof_template::File;

use super::bounds::{Bounds, is_git};
use super::ignore::Rules;
use super::{Allowance, chart_file};
use crate::{Error, ErrorKind, Location, Result};

#[derive(Default)]
pub(super) struct Found {
    pub files: Vec<File>,
    /// The symbolic links that were followed out of the folder, by their paths within it.
    pub outward_links: Vec<String>,
}

impl From<Vec<File>> for Found {
    fn from(files: Vec<File>) -> Self {
        Found { files, outward_links: Vec::new() }
    }
}

/// The files that `.helmignore` leaves.
pub(super) fn read(root: &Path, allowance: &mut Allowance<'_>) -> Result<Found> {
    // Looking first spares a walk through a big folder that was named by mistake.
    let chart_yaml = root.join("Chart.yaml");
    if chart_yaml.symlink_metadata().is_err_and(|cause| cause.kind() == io::ErrorKind::NotFound) {
        return Err(refused(root, "this folder is not a chart: it has no Chart.yaml"));
    }
    let found = Walk::run(root, false, allowance)?;
    if !found.files.iter().any(|file| &*file.name == "Chart.yaml") && chart_yaml.is_file() {
        return Err(refused(&root.join(".helmignore"), "these rules hide Chart.yaml")
            .with_hint("in Helm, a rule that starts with `!` hides everything that it does not match"));
    }
    Ok(found)
}

/// The files that `.helmignore` hides, without any `.git` folder.
pub(super) fn read_ignored(root: &Path, allowance: &mut Allowance<'_>) -> Result<Vec<File>> {
    Ok(Walk::run(root, true, allowance)?.files)
}

/// The contents of a regular file. Anything else is refused unopened, since reading it may never end.
pub(super) fn read_file(path: &Path, about: &Metadata, allowance: &mut Allowance<'_>) -> Result<Vec<u8>> {
    if !about.is_file() {
        return Err(refused(path, "this is not a regular file"));
    }
    let name = path.to_string_lossy();
    allowance.spend_on_entry(about.len(), &name)?;
    // Some files are longer than they say, such as those that the kernel makes up.
    let most = about.len() + allowance.left() as u64;
    let mut bytes = Vec::with_capacity(about.len() as usize + 1);
    fs::File::open(path)
        .and_then(|file| file.take(most.saturating_add(1)).read_to_end(&mut bytes))
        .map_err(|cause| Error::io("read", path, &cause))?;
    allowance.spend(bytes.len().saturating_sub(about.len() as usize), &name)?;
    Ok(bytes)
}

struct Walk<'a, 'l> {
    root: &'a Path,
    rules: Rules,
    /// Whether to gather the hidden files instead of the others.
    wants_ignored: bool,
    allowance: &'a mut Allowance<'l>,
    /// Where the linked folders that the walk is inside of really are.
    links: Vec<PathBuf>,
    /// Found at the first link, as most charts have none.
    bounds: Option<Bounds>,
    found: Found,
}

impl Walk<'_, '_> {
    fn run(root: &Path, wants_ignored: bool, allowance: &mut Allowance<'_>) -> Result<Found> {
        let path = root.join(".helmignore");
        let text = match path.metadata() {
            Ok(about) => {
                if path.is_symlink() {
                    Bounds::around(root, allowance.limits)?.check(&path)?;
                }
                read_file(&path, &about, allowance)?
            }
            Err(_) => Vec::new(),
        };
        let rules = Rules::parse(&text, &path.to_string_lossy())?;
        let mut walk = Walk {
            root,
            rules,
            wants_ignored,
            allowance,
            links: Vec::new(),
            bounds: None,
            found: Found::default(),
        };
        walk.folder(root, "", false)?;
        Ok(walk.found)
    }

    /// `prefix` is the folder's path within the chart: empty, or ending in a slash.
    fn folder(&mut self, folder: &Path, prefix: &str, is_ignored: bool) -> Result<()> {
        self.allowance.spend_on_entry(0, prefix)?;
        let mut entries = fs::read_dir(folder)
            .and_then(|entries| {
                entries
                    .map(|entry| entry.and_then(|entry| Ok((entry.file_name(), entry.metadata()?))))
                    .collect::<io::Result<Vec<_>>>()
            })
            .map_err(|cause| Error::io("list", folder, &cause))?;
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        for (base, mut about) in entries {
            let path = folder.join(&base);
            let name = format!("{prefix}{}", base.to_string_lossy());
            let is_link = about.is_symlink();
            if is_link {
                // Helm follows a link before it asks whether the link is ignored.
                about = match path.metadata() {
                    Ok(target) => target,
                    Err(_) if is_ignored => continue,
                    Err(cause) => return Err(Error::io("follow the symbolic link", &path, &cause)),
                };
            }
            let is_ignored = is_ignored || self.rules.hide(&name, about.is_dir());
            if is_ignored && (!self.wants_ignored || base == ".git" || is_link && about.is_dir()) {
                continue;
            }
            // A link to a folder leads into any `.git` below that folder too.
            if is_link || !self.links.is_empty() && is_git(Component::Normal(&base)) {
                match self.leaves_chart(&path) {
                    Ok(true) => self.found.outward_links.push(name.clone()),
                    Ok(false) => {}
                    Err(_) if is_ignored => continue,
                    Err(refusal) => return Err(refusal),
                }
            }
            if about.is_dir() {
                let depth = self.links.len();
                if is_link {
                    self.enter_link(&path)?;
                }
                self.folder(&path, &(name + "/"), is_ignored)?;
                self.links.truncate(depth);
            } else if is_ignored == self.wants_ignored && (about.is_file() || !is_ignored) {
                self.found.files.push(chart_file(name, read_file(&path, &about, self.allowance)?.into()));
            }
        }
        Ok(())
    }

    fn leaves_chart(&mut self, link: &Path) -> Result<bool> {
        match &self.bounds {
            Some(bounds) => bounds.check_link(link),
            None => self.bounds.insert(Bounds::around(self.root, self.allowance.limits)?).check_link(link),
        }
    }

    fn enter_link(&mut self, link: &Path) -> Result<()> {
        let target =
            link.canonicalize().map_err(|cause| Error::io("follow the symbolic link", link, &cause))?;
        // An ignore rule may end a loop after one turn, and Helm then loads the chart.
        if self.links.iter().filter(|&entered| *entered == target).count() > 1 {
            return Err(refused(link, "symbolic links form a loop here"));
        }
        self.links.push(target);
        Ok(())
    }
}

fn refused(path: &Path, why: &str) -> Error {
    Error::new(ErrorKind::Chart, why).at(Location::file(path.to_string_lossy()))
}
