//! How far a symbolic link in a chart's folder may lead.
//!
//! What a link brings in ends up in manifests, goldens and comments on pull requests. Whoever can propose a
//! change must not get at the machine's other files that way, nor at the token that CI leaves in `.git`.

use std::path::{Component, Path, PathBuf};

use crate::{Error, ErrorKind, Limits, Location, Result};

/// The folders around one chart, with every link in their paths resolved.
pub(super) struct Bounds {
    chart: PathBuf,
    /// The folder that links may not leave, which holds the chart or is it.
    outer: PathBuf,
    /// Completes "leads out of …".
    name: &'static str,
    is_enforced: bool,
}

impl Bounds {
    pub fn of(chart: &Path, limits: &Limits) -> Result<Bounds> {
        let chart = resolved(chart)?;
        let work_tree = chart.ancestors().find(|folder| folder.join(".git").symlink_metadata().is_ok());
        let working_folder = || Path::new(".").canonicalize().ok().filter(|folder| chart.starts_with(folder));
        let (outer, name) = (work_tree.map(|tree| (tree.to_owned(), "the chart and its git work tree")))
            .or_else(|| Some((working_folder()?, "the chart and the working folder")))
            .unwrap_or_else(|| (chart.clone(), "the chart"));
        Ok(Bounds { chart, outer, name, is_enforced: !limits.allows_outside_links() })
    }

    /// Whether the link leaves the chart. It is an error if it may not be followed.
    pub fn check(&self, link: &Path) -> Result<bool> {
        let target = resolved(link)?;
        let place = match target.strip_prefix(&self.chart).or_else(|_| target.strip_prefix(&self.outer)) {
            Ok(rest) => rest.components().any(is_git).then(|| "into .git".to_owned()),
            Err(_) => Some(format!("out of {}", self.name)),
        };
        match place.filter(|_| self.is_enforced) {
            Some(place) => Err(Error::new(ErrorKind::Chart, format!("a symbolic link leads {place} here"))
                .at(Location::file(link.to_string_lossy()))
                .with_hint(
                    "if you trust the chart, pass --allow-outside-links, or use Limits::allow_outside_links",
                )),
            None => Ok(!target.starts_with(&self.chart)),
        }
    }
}

/// Checks the links on the way from a chart's folder to another that it names, as a `file://` dependency does.
pub(crate) fn check_way(chart: &Path, way: &Path, limits: &Limits) -> Result<()> {
    let bounds = Bounds::of(chart, limits)?;
    let mut path = chart.to_owned();
    for part in way.components() {
        // A link outside the bounds is the machine's own, as /tmp is on macOS.
        let is_inside = path.canonicalize().is_ok_and(|folder| folder.starts_with(&bounds.outer));
        path.push(part);
        if is_inside && path.is_symlink() {
            bounds.check(&path)?;
        }
    }
    Ok(())
}

/// Some file systems ignore case.
pub(super) fn is_git(part: Component<'_>) -> bool {
    part.as_os_str().eq_ignore_ascii_case(".git")
}

fn resolved(path: &Path) -> Result<PathBuf> {
    path.canonicalize().map_err(|cause| Error::io("follow the symbolic link", path, &cause))
}
