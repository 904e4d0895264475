//! Brings a chart's dependencies: into its `charts/` folder, or only into memory.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use chartproof_gocompat::semver::{Range, Version};

use super::archive::{file_name_of, provenance_path};
use super::memory::Loaded;
use super::mirrors::{Mirror, Mirrors};
use super::place::{Address, has_scheme, is_exact};
use super::repositories::Repositories;
use super::{Access, Archive, Call, ChartRef, Fetcher, StaleLock, lock, remote, without_secrets};
use crate::base::atomic::{self, Readers};
use crate::chart::{Bounds, Dependency};
use crate::{Chart, Error, ErrorKind, Limit, Limits, Location, Result};

const PARALLEL_DOWNLOADS: usize = 8;

impl Fetcher {
    /// Fills a chart folder's `charts/` with the versions in its lock file, or updates it if it has none.
    /// Returns the archives that are now there. The reference's login goes to OCI registries only, as
    /// in Helm, and its keyring verifies each download.
    pub fn build_dependencies(&self, folder: &ChartRef, limits: &Limits) -> Result<Vec<PathBuf>> {
        self.with_dependencies(folder, limits, |dependencies| dependencies.build())
    }

    /// As [`build_dependencies`](Self::build_dependencies), but takes the newest versions that Chart.yaml
    /// allows, and writes the lock file.
    pub fn update_dependencies(&self, folder: &ChartRef, limits: &Limits) -> Result<Vec<PathBuf>> {
        self.with_dependencies(folder, limits, |dependencies| dependencies.update())
    }

    fn with_dependencies(
        &self,
        reference: &ChartRef,
        limits: &Limits,
        work: impl FnOnce(&Dependencies<'_>) -> Result<Vec<PathBuf>>,
    ) -> Result<Vec<PathBuf>> {
        let folder = reference.local_path();
        if folder.is_file() {
            return Err(Error::input(format!(
                "{} is packaged; only a folder takes dependencies",
                folder.display()
            )));
        }
        let chart = Chart::open(&folder, limits)?;
        work(&Dependencies::of(&chart, &folder, &reference.access, &self.call_for(reference, limits))?)
    }
}

/// Why a version is not one that a dependency allows, if it is not.
pub(super) fn mismatch(allowed: &str, version: &str) -> Option<&'static str> {
    match (Range::parse(allowed), Version::parse(version)) {
        _ if allowed == version => None,
        (Ok(range), Ok(version)) => (!range.contains(&version)).then_some("wrong version"),
        _ => Some("invalid version"),
    }
}

/// The folder of a chart's dependency `file://WAY`.
pub(super) fn local_folder(chart: &Path, way: &str, limits: &Limits) -> Result<PathBuf> {
    let folder = chart.join(way);
    let declared_at = Location::file(chart.join("Chart.yaml").to_string_lossy());
    Bounds::of_dependencies(chart, limits)?.check(&folder).map_err(|error| error.at(declared_at))?;
    Ok(folder)
}

fn chart_error(message: String) -> Error {
    Error::new(ErrorKind::Chart, message)
}

pub(super) struct Dependencies<'a> {
    chart: &'a Chart,
    folder: &'a Path,
    /// Chart.yaml's list, with the URLs of repositories that it names by alias.
    declared: Vec<Dependency>,
    repositories: Repositories,
    access: &'a Access,
    call: &'a Call<'a>,
}

impl<'a> Dependencies<'a> {
    pub fn of(chart: &'a Chart, folder: &'a Path, access: &'a Access, call: &'a Call<'a>) -> Result<Self> {
        let repositories = Repositories::read(call.settings)?;
        let mut declared = chart.metadata().dependencies().to_vec();
        for Dependency { name, repository, .. } in &mut declared {
            if let Some(alias) = repository.strip_prefix('@').or_else(|| repository.strip_prefix("alias:")) {
                *repository = repositories.named(alias)?.url.clone();
            } else if !repository.is_empty() && !repository.contains("://") {
                return Err(chart_error(format!("the repository of the dependency {name} is not a URL"))
                    .with_hint("write a URL, file://PATH, or @NAME for a repository that was added"));
            }
        }
        Ok(Dependencies { chart, folder, declared, repositories, access, call })
    }

    fn is_legacy(&self) -> bool {
        self.chart.metadata().api_version == "v1"
    }

    /// The names of the file that declares the dependencies, and of the one that locks them.
    fn file_names(&self) -> (&'static str, &'static str) {
        if self.is_legacy() {
            ("requirements.yaml", "requirements.lock")
        } else {
            ("Chart.yaml", "Chart.lock")
        }
    }

    /// The locked dependencies, or an error if the lock file was made for other declarations.
    fn locked(&self) -> Result<Option<&'a [Dependency]>> {
        let Some(found) = self.chart.lock() else { return Ok(None) };
        if found.digest == lock::digest(&self.declared, &found.dependencies)
            || (self.is_legacy() && found.digest == lock::helm_2_digest(self.chart.metadata().dependencies()))
        {
            return Ok(Some(&found.dependencies));
        }
        let (declarations, lock) = self.file_names();
        Err(chart_error(format!("{} is out of sync with {declarations}", self.folder.join(lock).display()))
            .with_hint("run `dependency update`"))
    }

    fn build(&self) -> Result<Vec<PathBuf>> {
        let Some(locked) = self.locked()? else { return self.update() };
        let present = self.archives_in_place();
        self.save(&self.obtain_all(locked, &present)?, &present)
    }

    pub fn update(&self) -> Result<Vec<PathBuf>> {
        if self.chart.metadata().dependencies.is_none() {
            return Ok(Vec::new());
        }
        if let Some(bad) = self.declared.iter().find(|dependency| Range::parse(&dependency.version).is_err())
        {
            let Dependency { name, version, .. } = bad;
            return Err(chart_error(format!(
                "the dependency {name} needs a version or a range, not {version:?}"
            )));
        }
        let present = self.archives_in_place();
        let archives = self.obtain_all(&self.declared, &present)?;
        let locked: Vec<_> = (self.declared.iter().zip(&archives))
            .map(|(dependency, archive)| Dependency {
                name: dependency.name.clone(),
                repository: dependency.repository.clone(),
                version: archive.as_ref().map_or(&dependency.version, |archive| &archive.version).clone(),
                ..Dependency::default()
            })
            .collect();
        let saved = self.save(&archives, &present)?;
        let digest = lock::digest(&self.declared, &locked);
        if self.chart.lock().is_none_or(|old| old.digest != digest) {
            let path = self.folder.join(self.file_names().1);
            atomic::write(&path, lock::text(&locked, &digest).as_bytes(), Readers::All)?;
        }
        Ok(saved)
    }

    /// The chart as `dependency build` would complete it. `depth` counts the mirrored charts that led here.
    pub fn add_missing(&self, mirrors: &Mirrors, stale_lock: StaleLock, depth: usize) -> Result<Loaded> {
        let locked = match (self.locked(), stale_lock) {
            (Ok(locked), _) => locked,
            (Err(stale), StaleLock::Refused) => return Err(stale),
            (Err(stale), StaleLock::Ignored) => {
                self.call.warn(&format!("{}, so its versions are not used", stale.message()));
                None
            }
            (Err(stale), StaleLock::Followed) => {
                self.call.warn(&format!("{}, and Flux goes by the lock file", stale.message()));
                self.chart.lock().map(|lock| &lock.dependencies[..])
            }
        };
        let missing = self.chart.missing_dependencies();
        let is_missing = |dependency: &&Dependency| missing.iter().any(|it| it.name == dependency.name);
        let (mut wanted, mut archives, mut watched) = (Vec::new(), Vec::new(), vec![self.folder.to_owned()]);
        let mut is_local = true;
        for dependency in locked.unwrap_or(&self.declared).iter().filter(is_missing) {
            match self.mirror_of(dependency, mirrors)? {
                None => wanted.push(dependency.clone()),
                Some(Mirror::Address(repository)) => {
                    wanted.push(Dependency { repository, ..dependency.clone() })
                }
                Some(Mirror::Folder(path)) => {
                    let loaded = self.as_published(&path, mirrors, depth)?;
                    is_local &= loaded.good_for == Duration::MAX;
                    watched.extend(loaded.watched);
                    archives.push(Some(Archive::pack(loaded.chart)?));
                }
            }
        }
        archives.extend(self.obtain_all(&wanted, &[])?);
        let files = by_file_name(&archives)?
            .into_iter()
            .map(|(name, archive)| (format!("charts/{name}"), Some(archive.bytes.clone())));
        let folders = wanted.iter().filter_map(|dependency| self.folder_of(dependency));
        is_local &= wanted.iter().all(|it| it.repository.is_empty() || self.folder_of(it).is_some());
        Ok(Loaded {
            chart: self.chart.with_files(files, self.call.limits)?,
            good_for: if is_local { Duration::MAX } else { Duration::ZERO },
            watched: watched.into_iter().chain(folders).collect(),
        })
    }

    fn mirror_of(&self, dependency: &Dependency, mirrors: &Mirrors) -> Result<Option<Mirror>> {
        let limits = self.call.limits;
        let Some(way) = dependency.repository.strip_prefix("file://") else {
            return mirrors.of_dependency(dependency, &self.declared, limits);
        };
        // A folder whose own archives are built anew is completed as a mirror is.
        let folder = local_folder(self.folder, way, limits)?;
        Ok(mirrors.rebuilds_in(&folder, limits).then_some(Mirror::Folder(folder)))
    }

    /// A published chart holds its own dependencies, so the folder that stands in for it must too.
    fn as_published(&self, path: &Path, mirrors: &Mirrors, depth: usize) -> Result<Loaded> {
        if depth >= self.call.limits.size(Limit::ChartDepth) {
            return Err(Error::limit(Limit::ChartDepth, format!("{} depends on itself", path.display())));
        }
        let chart = mirrors.open(path, self.call.limits)?;
        if path.is_file() || chart.missing_dependencies().is_empty() {
            return Ok(Loaded { chart, good_for: Duration::MAX, watched: vec![path.to_owned()] });
        }
        Dependencies::of(&chart, path, self.access, self.call)?.add_missing(
            mirrors,
            StaleLock::Ignored,
            depth + 1,
        )
    }

    fn folder_of(&self, dependency: &Dependency) -> Option<PathBuf> {
        dependency.repository.strip_prefix("file://").map(|path| self.folder.join(path))
    }

    fn archives_in_place(&self) -> Vec<Archive> {
        let entries = self.folder.join("charts").read_dir().into_iter().flatten().flatten();
        let files = entries.map(|entry| entry.path()).filter(|path| path.is_file());
        files.filter_map(|path| Archive::open(&path, self.call.limits).ok()).collect()
    }

    /// The archive of each dependency, or `None` for one that is kept in `charts/` by hand.
    fn obtain_all(&self, wanted: &[Dependency], present: &[Archive]) -> Result<Vec<Option<Archive>>> {
        let outcomes: Vec<_> = wanted.iter().map(|_| OnceLock::new()).collect();
        let next = AtomicUsize::new(0);
        let work = || loop {
            let at = next.fetch_add(1, Ordering::Relaxed);
            let Some(dependency) = wanted.get(at) else { break };
            outcomes[at].get_or_init(|| self.obtain(dependency, present));
        };
        std::thread::scope(|scope| {
            for _ in 1..wanted.len().min(PARALLEL_DOWNLOADS) {
                // A thread that cannot start leaves its share to the others.
                let _ = std::thread::Builder::new().stack_size(8 << 20).spawn_scoped(scope, work);
            }
            work();
        });
        outcomes.into_iter().filter_map(OnceLock::into_inner).collect()
    }

    fn obtain(&self, dependency: &Dependency, present: &[Archive]) -> Result<Option<Archive>> {
        let Dependency { name, version, repository, .. } = dependency;
        let check = |found: &str, place: &Path| match mismatch(version, found) {
            Some(_) if !version.is_empty() => Err(chart_error(format!(
                "the dependency {name} must be {version}, but {} holds {found}",
                place.display()
            ))),
            _ => Ok(()),
        };
        if repository.is_empty() {
            let found = self.chart.subcharts().into_iter().find(|subchart| subchart.name == *name);
            let found = found.ok_or_else(|| {
                chart_error(format!("the dependency {name} names no repository, and is not in charts/"))
            })?;
            return check(&found.version, &self.folder.join("charts")).map(|()| None);
        }
        if let Some(way) = repository.strip_prefix("file://") {
            let folder = local_folder(self.folder, way, self.call.limits)?;
            let chart = Chart::open(&folder, self.call.limits)?;
            check(chart.version(), &folder)?;
            if let Some(inner) = chart.missing_dependencies().first() {
                let (folder, inner) = (folder.display(), &inner.name);
                self.call.warn(&format!("{folder} lacks its own dependency {inner}, and is taken as it is"));
            }
            return Archive::pack(chart).map(Some);
        }
        // A login for one server must not reach every repository that a chart cares to name.
        let access = self.access.clone();
        let access = if has_scheme(repository, "oci") { access } else { access.login("", "") };
        let range = Some(version.clone()).filter(|version| !version.is_empty());
        let address = Address::in_repository(repository, name, range, &access, &self.repositories);
        if let Some(archive) = self.in_place(dependency, present)
            && remote::gives(&address, archive, self.call)?
        {
            return Ok(Some(archive.clone()));
        }
        let archive = remote::fetch(&address, self.call)?;
        if archive.chart.name() != name {
            let (repository, found) = (without_secrets(repository), archive.chart.name());
            self.call.warn(&format!("the chart that {repository} lists as {name} calls itself {found}"));
        }
        Ok(Some(archive))
    }

    /// The archive in `charts/` that the lock file vouches for, which needs no download unless it has changed.
    fn in_place<'p>(&self, wanted: &Dependency, present: &'p [Archive]) -> Option<&'p Archive> {
        let is_locked = self.chart.lock()?.dependencies.iter().any(|locked| {
            (&locked.name, &locked.version, &locked.repository)
                == (&wanted.name, &wanted.version, &wanted.repository)
        });
        if !is_locked || !is_exact(&wanted.version) || self.call.refresh || self.call.wants_provenance {
            return None;
        }
        (present.iter())
            .find(|archive| archive.chart.name() == wanted.name && archive.version == wanted.version)
    }

    /// Makes `charts/` hold these archives and, as Helm does, deletes the others.
    fn save(&self, archives: &[Option<Archive>], present: &[Archive]) -> Result<Vec<PathBuf>> {
        let charts = self.folder.join("charts");
        // `.helmignore` may hide it from the check that loading the chart makes.
        Bounds::around(self.folder, self.call.limits)?.check(&charts)?;
        let wanted = by_file_name(archives)?;
        for (name, archive) in &wanted {
            if !present.iter().any(|old| old.file_name == *name && old.bytes == archive.bytes) {
                atomic::write(&charts.join(name), &archive.bytes, Readers::All)?;
            }
            if let Some(provenance) = &archive.provenance {
                atomic::write(&provenance_path(&charts.join(name)), provenance, Readers::All)?;
            }
        }
        for old in present.iter().filter(|old| !wanted.contains_key(&old.file_name)) {
            if !self.declared.iter().any(|it| it.repository.is_empty() && it.name == old.chart.name()) {
                let path = charts.join(&old.file_name);
                std::fs::remove_file(&path).map_err(|cause| Error::io("delete", &path, &cause))?;
            }
        }
        Ok(wanted.keys().map(|name| charts.join(name)).collect())
    }
}

/// The archives under their names in `charts/`. Aliases of one chart share a file.
fn by_file_name(archives: &[Option<Archive>]) -> Result<BTreeMap<String, &Archive>> {
    let mut files = BTreeMap::new();
    for archive in archives.iter().flatten() {
        let name = file_name_of(&archive.chart)?;
        if files
            .insert(name.clone(), archive)
            .is_some_and(|other| other.chart.digest() != archive.chart.digest())
        {
            return Err(chart_error(format!("two different dependencies would both be charts/{name}")));
        }
    }
    Ok(files)
}
