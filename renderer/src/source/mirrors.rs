//! Folders and addresses that stand in for the addresses of charts and git repositories.

use std::iter::once;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use chartproof_gocompat::semver::Version;
use chartproof_gocompat::yaml::Node;

use super::dependencies::mismatch;
use super::place::{has_scheme, is_exact, tag_test};
use super::{ChartRef, failure, without_secrets};
use crate::base::input;
use crate::chart::{Bounds, Dependency};
use crate::{Chart, Limits, Result};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Mirrors {
    by_address: Arc<[(String, Mirror)]>,
    /// The files and folders that git ignores. An archive of a `file://` dependency among them is in no commit, and
    /// may be older than the folder that it was built from.
    ignored: Arc<[PathBuf]>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Mirror {
    Folder(PathBuf),
    Address(String),
}

/// One spelling for all of `https://me@Host/a/b.git/`, `ssh://git@host:22/a/b` and `git@host:a/b`.
pub(crate) fn normal(address: &str) -> String {
    let (has_scheme, rest) = address.split_once("://").map_or((false, address), |(_, rest)| (true, rest));
    let (host, path) = rest.split_once('/').unwrap_or((rest, ""));
    let host = host.rsplit('@').next().unwrap_or(host).to_lowercase();
    let host = match host.split_once(':') {
        Some((name, "22" | "80" | "443" | "")) => name.to_owned(),
        Some((name, first)) if !has_scheme && first.parse::<u16>().is_err() => format!("{name}/{first}"),
        _ => host,
    };
    format!("{host}/{path}").trim_end_matches('/').trim_end_matches(".git").to_owned()
}

impl Mirrors {
    /// `locate` says where a folder is that the project file names.
    pub fn new(written: &[(String, String)], locate: impl Fn(&str) -> PathBuf) -> Self {
        let is_address = |to: &str| {
            to.contains("://") || to.split('/').next().is_some_and(|it| it.contains('@') && it.contains(':'))
        };
        let mirror = |to: &String| {
            if is_address(to) { Mirror::Address(to.clone()) } else { Mirror::Folder(locate(to)) }
        };
        let by_address = written.iter().map(|(from, to)| (normal(from), mirror(to))).collect();
        Mirrors { by_address, ignored: Arc::default() }
    }

    /// Lets the folder of a `file://` dependency stand in for its archive, where that is among the `ignored`.
    pub fn rebuilding(self, ignored: impl Iterator<Item = PathBuf>) -> Self {
        Mirrors { ignored: ignored.collect(), ..self }
    }

    /// The chart at `path`, without the archives that their folders stand in for.
    pub(super) fn open(&self, path: &Path, limits: &Limits) -> Result<Chart> {
        let chart = Chart::open(path, limits)?;
        let built = self.built_archives(&chart, path);
        if built.is_empty() {
            return Ok(chart);
        }
        chart.with_files(built.into_iter().map(|name| (name, None)), limits)
    }

    /// Whether [`open`](Self::open) leaves something out of the chart at `path`.
    pub(super) fn rebuilds_in(&self, path: &Path, limits: &Limits) -> bool {
        !self.ignored.is_empty()
            && Chart::open(path, limits).is_ok_and(|chart| !self.built_archives(&chart, path).is_empty())
    }

    fn built_archives(&self, chart: &Chart, path: &Path) -> Vec<String> {
        let declared = chart.metadata().dependencies().iter();
        let local: Vec<_> = declared.filter(|it| has_scheme(&it.repository, "file")).collect();
        if self.ignored.is_empty() || local.is_empty() {
            return Vec::new();
        }
        let folder = path.canonicalize().unwrap_or_default();
        let is_built = |name: &&str| {
            let Some(archive) = name.strip_prefix("charts/") else { return false };
            local.iter().any(|dependency| version_in_name(archive, &dependency.name).is_some())
                && self.ignored.iter().any(|ignored| folder.join(name).starts_with(ignored))
        };
        chart.packed_files().iter().map(|file| &*file.name).filter(is_built).map(str::to_owned).collect()
    }

    /// The mirror of the longest start of `address`, and the rest of the address. Of equals, the last counts.
    pub fn find(&self, address: &str) -> Option<(&Mirror, String)> {
        let address = normal(address);
        let found = self.by_address.iter().filter_map(|(start, mirror)| {
            let (head, rest) = address.split_at_checked(start.len())?;
            let rest = if rest.is_empty() { rest } else { rest.strip_prefix('/')? };
            let climbs = rest.split('/').any(|part| part == "..");
            (head.eq_ignore_ascii_case(start) && !climbs).then_some((start.len(), mirror, rest))
        });
        found.max_by_key(|(length, ..)| *length).map(|(_, mirror, rest)| (mirror, rest.to_owned()))
    }

    /// Where the file or folder at `address` is in its mirror, if it has one.
    pub fn of_path(&self, address: &str, limits: &Limits) -> Result<Option<Mirror>> {
        let Some((mirror, rest)) = self.find(address) else { return Ok(None) };
        Ok(Some(match mirror {
            _ if rest.is_empty() => mirror.clone(),
            Mirror::Address(other) => Mirror::Address(format!("{}/{rest}", other.trim_end_matches('/'))),
            Mirror::Folder(folder) => {
                let path = folder.join(rest);
                Bounds::around(folder, limits)?.check(&path)?;
                Mirror::Folder(path)
            }
        }))
    }

    /// The chart `name` of a repository: its folder or archive, or the address of another repository.
    fn of_chart(
        &self,
        repository: &str,
        name: &str,
        versions: &[&str],
        tag_filter: &str,
        limits: &Limits,
    ) -> Result<Option<Mirror>> {
        let address = format!("{}/{name}", repository.trim_end_matches('/').trim_end_matches(".git"));
        Ok(match self.find(&address) {
            None => None,
            Some((Mirror::Address(other), rest)) => {
                let whole = format!("{}/{rest}", other.trim_end_matches('/'));
                let whole = whole.trim_end_matches('/');
                Some(Mirror::Address(whole.strip_suffix(&format!("/{name}")).unwrap_or(whole).to_owned()))
            }
            Some((Mirror::Folder(folder), rest)) => {
                let name = name.rsplit('/').next().unwrap_or(name);
                Some(Mirror::Folder(choose(folder, &rest, name, versions, tag_filter, limits)?))
            }
        })
    }

    /// A sibling chart moves on while the lock file stays, so a declared range will do where the pin is not had.
    pub(super) fn of_dependency(
        &self,
        wanted: &Dependency,
        declared: &[Dependency],
        limits: &Limits,
    ) -> Result<Option<Mirror>> {
        if self.by_address.is_empty() || has_scheme(&wanted.repository, "file") {
            return Ok(None);
        }
        let ranges = declared
            .iter()
            .filter(|it| it.name == wanted.name && mismatch(&it.version, &wanted.version).is_none());
        let versions: Vec<&str> = [wanted].into_iter().chain(ranges).map(|it| &*it.version).collect();
        self.of_chart(&wanted.repository, &wanted.name, &versions, "", limits)
    }
}

impl ChartRef {
    /// The same chart at its mirror, if it has one.
    pub(super) fn mirrored(&self, limits: &Limits) -> Result<Option<ChartRef>> {
        if self.is_path || self.mirrors.by_address.is_empty() {
            return Ok(None);
        }
        let written = self.name.to_string_lossy();
        let (repository, last) = match (&self.repo, written.rsplit_once('/')) {
            (Some(repo), _) => (&**repo, &*written),
            (None, Some(parts)) if has_scheme(&written, "oci") => parts,
            _ if written.contains("://") => {
                let Some((mirror, rest)) = self.mirrors.find(&written) else { return Ok(None) };
                let below = |start: &str| PathBuf::from(format!("{start}/{rest}").trim_end_matches('/'));
                return Ok(Some(match mirror {
                    Mirror::Folder(folder) => {
                        let name = below(&folder.to_string_lossy());
                        Bounds::around(folder, limits)?.check(&name)?;
                        ChartRef { name, is_path: true, base: None, ..self.clone() }
                    }
                    Mirror::Address(other) => {
                        ChartRef { name: below(other.trim_end_matches('/')), ..self.clone() }
                    }
                }));
            }
            _ => return Ok(None),
        };
        let (name, pin) = last.split_at(last.find([':', '@']).unwrap_or(last.len()));
        let tag = pin.split('@').next().and_then(|tag| tag.strip_prefix(':')).filter(|tag| *tag != "latest");
        let tag = tag.map(|tag| tag.replace('_', "+"));
        let version = tag.as_deref().or(self.version.as_deref());
        let filter = self.tag_filter.as_deref().unwrap_or_default();
        Ok(self.mirrors.of_chart(repository, name, &[version.unwrap_or_default()], filter, limits)?.map(
            |mirror| match mirror {
                Mirror::Folder(name) => {
                    ChartRef { name, is_path: true, repo: None, base: None, ..self.clone() }
                }
                Mirror::Address(other) if has_scheme(&other, "oci") => {
                    ChartRef { name: format!("{other}/{last}").into(), repo: None, ..self.clone() }
                }
                Mirror::Address(other) => ChartRef {
                    name: name.into(),
                    repo: Some(other),
                    version: version.map(str::to_owned),
                    ..self.clone()
                },
            },
        ))
    }

    /// Whether it is the chart at `oci://…` itself, and not a mirror's copy.
    pub(crate) fn is_in_registry(&self, limits: &Limits) -> bool {
        self.mirrored(limits)
            .is_ok_and(|other| has_scheme(&other.as_ref().unwrap_or(self).name.to_string_lossy(), "oci"))
    }
}

/// The highest version of the chart `name` in a mirror that is in the first of `wanted` to have any.
fn choose(
    folder: &Path,
    rest: &str,
    name: &str,
    wanted: &[&str],
    tag_filter: &str,
    limits: &Limits,
) -> Result<PathBuf> {
    let bounds = Bounds::around(folder, limits)?;
    let is_wanted = (!tag_filter.is_empty()).then(|| tag_test(tag_filter)).transpose()?;
    let pin = wanted.first().copied().filter(|version| is_exact(version));
    let mut held: Vec<(String, PathBuf)> = Vec::new();
    for place in places(folder, rest, name) {
        if !held.iter().any(|(_, known)| *known == place)
            && let Some(version) = version_at(&place, name, limits)
        {
            bounds.check(&place)?;
            bounds.check(&place.join("Chart.yaml"))?;
            if is_wanted.as_ref().is_some_and(|is_wanted| !is_wanted(&version)) {
                continue;
            }
            if pin == Some(&version) {
                return Ok(place);
            }
            held.push((version, place));
        }
    }
    held.sort_by_cached_key(|(version, _)| std::cmp::Reverse(Version::parse(version).ok()));
    let fitting = |range: &&str| {
        held.iter().find(|(version, _)| range.is_empty() || mismatch(range, version).is_none())
    };
    wanted.iter().find_map(fitting).map(|(_, place)| place.clone()).ok_or_else(|| {
        let (name, range) = (without_secrets(name), wanted.last().copied().unwrap_or_default());
        let error =
            failure(format!("the mirror {} has no chart {name} {range}", folder.display()).trim_end());
        match held.iter().take(5).map(|(version, _)| &**version).collect::<Vec<_>>().join(", ") {
            versions if versions.is_empty() => {
                error.with_hint(format!("it may be a folder {name}, or {name}-VERSION.tgz"))
            }
            versions => error.with_hint(format!("it has {versions}")),
        }
    })
}

/// Where in a mirror the chart `name` may be, the likeliest first. No folder is listed before its turn.
fn places(folder: &Path, rest: &str, name: &str) -> impl Iterator<Item = PathBuf> {
    let is_no_chart = |path: &PathBuf| !path.join("Chart.yaml").is_file();
    let own = if rest.is_empty() { folder.to_owned() } else { folder.join(rest) };
    let in_own = once(own.clone()).filter(is_no_chart).flat_map(|own| inside(&own, ""));
    // A chart's `charts/` holds its dependencies, and a repository's the charts that it publishes.
    let shelves = own.parent().filter(|it| !rest.is_empty() && *it != folder).map(Path::to_owned);
    let below = once(folder).flat_map(|folder| inside(folder, "")).filter(is_no_chart);
    let shelves = shelves.into_iter().chain([folder.to_owned()]).chain(below);
    [own, folder.to_owned()].into_iter().chain(in_own).chain(shelves.flat_map(|shelf| inside(&shelf, name)))
}

/// What `folder` holds under names that have this `start`, in order.
fn inside(folder: &Path, start: &str) -> Vec<PathBuf> {
    let names = folder.read_dir().into_iter().flatten().flatten().map(|it| it.file_name());
    let mut names: Vec<_> = names.filter(|it| it.as_encoded_bytes().starts_with(start.as_bytes())).collect();
    names.sort_unstable();
    names.into_iter().map(|name| folder.join(name)).collect()
}

/// The version in `NAME-VERSION.tgz`.
fn version_in_name<'a>(file_name: &'a str, name: &str) -> Option<&'a str> {
    let version = file_name.strip_prefix(name)?.strip_prefix('-')?.strip_suffix(".tgz")?;
    Version::parse(version).is_ok().then_some(version)
}

/// The version of what is at `path`, if that is the chart `name`.
fn version_at(path: &Path, name: &str, limits: &Limits) -> Option<String> {
    if path.is_file() {
        let file_name = path.file_name()?.to_str().filter(|it| it.ends_with(".tgz"))?;
        if file_name.starts_with(&format!("{name}-")) {
            return version_in_name(file_name, name).map(str::to_owned);
        }
        return Chart::open(path, limits).ok().filter(|it| it.name() == name).map(|it| it.version().into());
    }
    let about = Node::read(&input::read_file(&path.join("Chart.yaml"), limits).ok()?, &limits.yaml()).ok()?;
    (about.get("name")?.text()? == name).then(|| about.get("version")?.text().map(str::to_owned))?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_an_address_is_one() {
        for address in
            ["https://me:pw@GitHub.com/a/b.git/", "ssh://git@github.com:22/a/b", "git@github.com:a/b.git"]
        {
            assert_eq!(normal(address), "github.com/a/b");
        }
        assert_eq!(normal("localhost:5000/a"), normal("oci://localhost:5000/a/"));
    }

    #[test]
    fn the_longest_start_wins_and_ends_at_a_slash() {
        let written =
            [("oci://r/a", "one"), ("oci://r/a/b", "two")].map(|(a, b)| (a.to_owned(), b.to_owned()));
        let mirrors = Mirrors::new(&written, |path| path.into());
        assert_eq!(mirrors.find("oci://r/a/b/c"), Some((&Mirror::Folder("two".into()), "c".into())));
        assert_eq!(mirrors.find("oci://r/a/bc"), Some((&Mirror::Folder("one".into()), "bc".into())));
        assert_eq!((mirrors.find("oci://r/ab"), mirrors.find("oci://r/a/../x")), (None, None));
    }
}
