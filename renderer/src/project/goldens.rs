//! The files under `golden/`: checking them, and writing them.

use std::path::{Path, PathBuf};
use std::{fs, io};

use rayon::prelude::*;

use super::checks::{Job, with_rules};
use super::{Checked, Entry, Project, Runner};
use crate::base::atomic::{self, Readers};
use crate::base::digest::Digest;
use crate::base::input;
use crate::checks::golden;
use crate::report::Suite;
use crate::{Comparison, Error, Fetcher, KubeSettings, Limits, Renderer, Result};

const FOLDER: &str = "golden";

impl Runner {
    /// Renders an entry of [`Project::tests`] and holds it against its golden. Of `options`, the ignore
    /// rules count.
    pub fn test(&self, entry: &Entry, options: &Comparison) -> Result<Checked> {
        let (path, name) = (entry.golden_file(), format!("{FOLDER}/{}", entry.golden_path().display()));
        let bytes = self.read_if_there(&path)?;
        let text = bytes.as_ref().map(|bytes| input::decode(&name, bytes)).transpose()?;
        let extra = vec![(
            "golden",
            text.as_ref()
                .map(|text| Digest::default().bytes(&name).bytes(text).hex())
                .unwrap_or(name.clone()),
        )];
        let job = Job {
            name: "test",
            entry,
            chart: entry.spec.chart.clone(),
            comparison: with_rules(entry, options),
            extra,
        };
        self.check(&job, |release| {
            let rendered = golden::render(&self.renderer, release, entry.spec.ignore_chart_version)?;
            golden::check(&self.renderer, &name, text.as_deref(), &rendered, &job.comparison)
        })
    }

    /// Writes the golden of an entry of [`Project::tests`], whole or not at all. Gives its path if it changed.
    pub fn update_golden(&self, entry: &Entry) -> Result<Option<PathBuf>> {
        let rendered =
            golden::render(&self.renderer, &self.release(entry)?, entry.spec.ignore_chart_version)?;
        let path = entry.golden_file();
        if self.read_if_there(&path)?.is_some_and(|old| old == rendered.text.as_bytes()) {
            return Ok(None);
        }
        atomic::write(&path, rendered.text.as_bytes(), Readers::All)?;
        Ok(Some(path))
    }

    fn read_if_there(&self, path: &Path) -> Result<Option<Vec<u8>>> {
        path.exists().then(|| input::read_file(path, &self.limits)).transpose()
    }
}

impl Entry {
    fn golden_file(&self) -> PathBuf {
        self.spec.folder.join(FOLDER).join(self.golden_path())
    }
}

impl Project {
    /// One entry for each golden: each release on each of its clusters, in each of its modes.
    pub fn tests(&self) -> Result<Vec<Entry>> {
        self.golden_paths()?;
        Ok(self.entries().iter().flat_map(Entry::each_mode).collect())
    }

    /// The goldens that no release calls for. Files that chartproof did not write are never among them.
    pub fn stale_goldens(&self) -> Result<Vec<PathBuf>> {
        let (root, wanted) = (self.folder.join(FOLDER), self.golden_paths()?);
        let (mut stale, mut pending) = (Vec::new(), Vec::from_iter(root.is_dir().then(|| root.clone())));
        while let Some(folder) = pending.pop() {
            let unreadable = |cause: io::Error| Error::io("read", &folder, &cause);
            for file in fs::read_dir(&folder).map_err(unreadable)? {
                let (path, kind) =
                    file.and_then(|file| Ok((file.path(), file.file_type()?))).map_err(unreadable)?;
                let is_wanted = path.strip_prefix(&root).is_ok_and(|path| wanted.contains_key(path));
                if kind.is_dir() {
                    pending.push(path);
                } else if kind.is_file()
                    && !is_wanted
                    && fs::read(&path).is_ok_and(|text| golden::is_ours(&text))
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
    let tests = Project::open(project_file, &Limits::default()).and_then(|project| project.tests());
    let tests = tests.unwrap_or_else(|error| panic!("{error}"));
    assert!(!tests.is_empty(), "the project has no release");
    let runner = Runner::new(Renderer::new(), Fetcher::from_env(), KubeSettings::from_env());
    let outcomes: Vec<_> = tests.par_iter().map(|entry| runner.test(entry, &Comparison::new())).collect();
    let mut suite = Suite::new();
    for (entry, outcome) in tests.iter().zip(outcomes) {
        suite.push(entry.name(), entry.namespace(), entry.cluster(), outcome.map(|checked| checked.report));
    }
    assert!(suite.is_clean(), "the renders are not the goldens:\n\n{suite}");
}
