//! The files under `golden/`: checking them, and writing them.

mod committed;

use crate::Location;
use crate::Release;
use foldhash::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use rayon::prelude::*;

use self::committed::Committed;
use super::checks::{Job, with_rules};
use super::{Checked, Entry, Project, Runner};
use crate::analysis::note;
use crate::base::atomic::{self, Readers};
use crate::base::digest::Digest;
use crate::base::input;
use crate::checks::golden::{self, Golden, Header};
use crate::checks::unittest::Coverage;
use crate::report::{Report, Suite};
use crate::{Comparison, Error, Fetcher, Helm, KubeSettings, Mode, Renderer, Result};

const FOLDER: &str = "golden";

impl Runner {
    /// Renders an entry of [`Project::tests`] and compares it with its golden. Of `options`, the ignore
    /// rules count.
    pub fn test(&self, entry: &Entry, options: &Comparison) -> Result<Checked> {
        let path = entry.golden_file();
        let name = format!("{FOLDER}/{}", entry.golden_path().display());
        let bytes = self.read_if_there(&path)?;
        let text = bytes.as_ref().map(|bytes| input::decode(&name, bytes)).transpose()?;
        let version = |bytes: &[u8]| Header::read(bytes).map(|header| header.version);
        if text.is_none() && entry.is_new_in_all() {
            let sibling = self.read_if_there(&entry.clone().in_modes([Mode::Release]).golden_file())?;
            if sibling.as_deref().and_then(version) == Some(1) {
                let message =
                    format!("`as: all` has more modes now; `chartproof test --update` writes {name}");
                let report = Report { notes: vec![note("old-golden", message)], ..Report::default() };
                return Ok(Checked { report, reason: Some("it has no golden yet".into()) });
            }
        }
        let extra = vec![(
            "golden",
            text.as_ref()
                .map(|text| Digest::default().bytes(&name).bytes(text).hex())
                .unwrap_or(name.clone()),
        )];
        let job = Job { name: "test", entry, comparison: with_rules(entry, options), extra };
        self.check(&job, |release| {
            // Version 1 knew one release of each major version.
            let major = release.helm_for(&[release.mode_or_default()]).helm.major();
            let first = if major == 3 { Helm::V3 } else { Helm::V4 };
            let is_old = text.as_deref().and_then(version) == Some(1);
            let release = &Release { helm: release.helm.or(is_old.then_some(first)), ..release.clone() };
            let repository = Committed::around(&entry.spec, &self.limits)?;
            self.golden(entry, release, &repository).check(&name, text.as_deref(), &job.comparison)
        })
    }

    /// Which lines and branches run in the render of an entry of [`Project::tests`].
    pub fn coverage(&self, entry: &Entry) -> Result<Coverage> {
        Coverage::of(&self.renderer, &self.release(entry)?)
    }

    /// Writes the golden of an entry of [`Project::tests`], whole or not at all. Gives its path if it changed.
    ///
    /// It does not write over a file that is no golden, nor over one that another project file needs as it is.
    pub fn update_golden(&self, entry: &Entry) -> Result<Option<PathBuf>> {
        let path = entry.golden_file();
        let old = self.read_if_there(&path)?.filter(|old| !old.trim_ascii().is_empty());
        let header = old.as_deref().and_then(Header::read);
        let text_of = |entry: &Entry| {
            let repository = Committed::around(&entry.spec, &self.limits)?;
            self.golden(entry, &self.release(entry)?, &repository).text(header.as_ref())
        };
        let text = text_of(entry)?;
        let refuse = |why: String| Error::input(why).at(Location::file(path.display().to_string()));
        match old {
            Some(old) if old == text.as_bytes() => return Ok(None),
            Some(_) => {
                let header = header.as_ref().ok_or_else(|| {
                    refuse("this file is no golden, and stays as it is".into())
                        .with_hint("move or remove it, and update again")
                })?;
                header.check_version(&path.display().to_string())?;
                let other = entry.spec.neighbours.goldens()?.get(&entry.golden_path());
                if let Some(other) = other.filter(|other| text_of(other).ok().as_ref() != Some(&text)) {
                    return Err(refuse(format!(
                        "{} keeps another render in this golden",
                        other.spec.at.file
                    ))
                    .with_hint("give each of the two releases an `environment` of its own"));
                }
            }
            None => {}
        }
        atomic::write(&path, text.as_bytes(), Readers::All)?;
        Ok(Some(path))
    }

    /// A check for each of the [`Project::stale_goldens`], in which its objects are lost.
    pub fn lost_releases(&self, project: &Project, options: &Comparison) -> Result<Suite> {
        let mut suite = Suite::new();
        for path in project.stale_goldens()? {
            let within = path.strip_prefix(project.folder.join(FOLDER)).unwrap_or(&path);
            let file = format!("{FOLDER}/{}", within.display());
            let bytes = input::read_file(&path, &self.limits)?;
            let folder = within.parent().and_then(Path::to_str).filter(|folder| !folder.is_empty());
            let namespace =
                Header::read(&bytes).and_then(|header| header.namespace).or(folder.map(str::to_owned));
            let text = input::decode(&file, &bytes)?;
            let report = golden::lost(
                &self.renderer,
                &file,
                &text,
                namespace.as_deref().unwrap_or("default"),
                options,
                &self.limits,
            );
            suite.push(
                path.file_stem().unwrap_or_default().to_string_lossy(),
                namespace.as_deref(),
                None,
                report,
            );
        }
        Ok(suite)
    }

    fn golden<'a>(
        &'a self,
        entry: &Entry,
        release: &'a Release,
        repository: &'a Committed<'a>,
    ) -> Golden<'a> {
        let without_versions = entry.spec.ignore_chart_version;
        Golden { renderer: &self.renderer, release, name: entry.golden_name(), without_versions, repository }
    }

    fn read_if_there(&self, path: &Path) -> Result<Option<Vec<u8>>> {
        path.exists().then(|| input::read_file(path, &self.limits)).transpose()
    }
}

impl Entry {
    /// Whether `as: all` gave it a mode that version 1 of goldens did not have.
    fn is_new_in_all(&self) -> bool {
        use Mode::{ArgoCd, Chart, ChartLive, ChartV4, Release, Template};
        self.spec.modes.iter().copied().eq(Mode::all())
            && !matches!(self.modes[..], [Release | Template | Chart | ChartLive | ChartV4 | ArgoCd])
    }

    fn golden_name(&self) -> String {
        slashed(&self.relative_path())
    }

    fn golden_file(&self) -> PathBuf {
        self.spec.folder.join(FOLDER).join(self.golden_path())
    }
}

fn slashed(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

impl Project {
    /// One entry for each golden: each release on each of its clusters, in each of its modes.
    pub fn tests(&self) -> Result<Vec<Entry>> {
        self.bounds.check_all(&self.folder.join(FOLDER))?;
        let tests: Vec<_> = self.entries().iter().flat_map(Entry::each_mode).collect();
        Entry::check_apart(&tests, "golden")?;
        Ok(tests)
    }

    /// The goldens that no release of any project file in this folder calls for. Files that chartproof did not
    /// write, and copies of those that it did, are never among them.
    pub fn stale_goldens(&self) -> Result<Vec<PathBuf>> {
        // What could not be read may hold the release of any golden. Its own check fails.
        if self.entries().iter().any(Entry::hides_releases) {
            return Ok(Vec::new());
        }
        let root = self.folder.join(FOLDER);
        let wanted: HashSet<PathBuf> = self.tests()?.iter().map(Entry::golden_path).collect();
        let mut stale = Vec::new();
        let mut pending = Vec::from_iter(root.is_dir().then(|| root.clone()));
        while let Some(folder) = pending.pop() {
            atomic::clear_leftovers(&folder);
            let unreadable = |cause: io::Error| Error::io("read", &folder, &cause);
            for file in fs::read_dir(&folder).map_err(unreadable)? {
                let (path, kind) =
                    file.and_then(|file| Ok((file.path(), file.file_type()?))).map_err(unreadable)?;
                let within = path.strip_prefix(&root).unwrap_or(&path);
                let is_own = || {
                    let header = fs::read(&path).ok().and_then(|text| Header::read(&text));
                    let name = slashed(within);
                    header
                        .zip(name.strip_suffix(".yaml"))
                        .is_some_and(|(header, name)| header.name.is_none_or(|own| own == name))
                };
                if kind.is_dir() {
                    pending.push(path);
                } else if kind.is_file()
                    && !wanted.contains(within)
                    && is_own()
                    && !self.neighbours.goldens()?.contains_key(within)
                {
                    stale.push(path);
                }
            }
        }
        stale.sort();
        Ok(stale)
    }
}

/// Checks every release of a project file against its golden, as `chartproof test` does, for a `#[test]`.
/// It finds Helm's repositories and the kubeconfig through the environment, and stores no results.
///
/// ```no_run
/// chartproof::project::assert_goldens(concat!(env!("CARGO_MANIFEST_DIR"), "/chartproof.yaml"));
/// ```
///
/// # Panics
///
/// With the report, if a release differs from its golden, has none, or cannot be rendered.
#[track_caller]
pub fn assert_goldens(project_file: impl AsRef<Path>) {
    let runner = Runner::new(Renderer::new(), Fetcher::from_env(), KubeSettings::from_env());
    let project = runner.open(project_file).unwrap_or_else(|error| panic!("{error}"));
    let tests = project.tests().unwrap_or_else(|error| panic!("{error}"));
    assert!(!tests.is_empty(), "the project has no release");
    let outcomes: Vec<_> = tests.par_iter().map(|entry| runner.test(entry, &Comparison::new())).collect();
    let mut suite = Suite::new();
    for (entry, outcome) in tests.iter().zip(outcomes) {
        suite.checks.push(entry.check(outcome.map(|checked| checked.report)));
    }
    suite.join(runner.lost_releases(&project, &Comparison::new()).unwrap_or_else(|error| panic!("{error}")));
    assert!(suite.is_clean(), "the renders are not the goldens:\n\n{suite}");
}
