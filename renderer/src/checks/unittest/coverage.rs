//! Which lines and branches ran, by the files that a chart's author edits.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use chartproof_template::{self as template, BranchKind, Cache, ChartScope, FileCoverage};

use super::templates::{file_in, file_of};
use crate::analysis::FIRST_SEED;
use crate::render::{Inputs, Plan};
use crate::{Chart, Helm, Limits, Release, Renderer, Result};

/// The counts of any number of renders. Subcharts that came as archives are left out: they are others' work.
#[derive(Debug, Default)]
pub struct Coverage {
    files: BTreeMap<PathBuf, CoveredFile>,
}

/// The counts of one template file, under all its aliases.
#[derive(Debug, Default)]
pub struct CoveredFile {
    /// The file's text.
    pub source: String,
    /// How often each line that can run did, by its number from 1.
    pub lines: BTreeMap<u32, u64>,
    /// By the number of their `if`, `with` or `range` in the file, and their own in that.
    pub branches: BTreeMap<(u32, u32), CoveredBranch>,
}

/// One way through an `if`, a `with` or a `range`.
#[derive(Clone, Copy, Debug)]
pub struct CoveredBranch {
    /// The line of its keyword.
    pub line: u32,
    /// Which way it is.
    pub kind: BranchKind,
    /// How often it was taken.
    pub count: u64,
}

impl Coverage {
    /// The files that have anything to run, by path.
    pub fn files(&self) -> impl Iterator<Item = (&Path, &CoveredFile)> {
        self.files.iter().filter(|(_, file)| !file.lines.is_empty()).map(|(path, file)| (&**path, file))
    }

    /// Adds the counts of other renders.
    pub fn join(&mut self, other: Coverage) {
        for (path, more) in other.files {
            let file = self.files.entry(path).or_default();
            file.source = more.source;
            more.lines.into_iter().for_each(|(line, count)| *file.lines.entry(line).or_default() += count);
            for (key, branch) in more.branches {
                file.branches.entry(key).or_insert(CoveredBranch { count: 0, ..branch }).count +=
                    branch.count;
            }
        }
    }

    /// The counts of the render that a golden holds.
    pub(crate) fn of(renderer: &Renderer, release: &Release) -> Result<Coverage> {
        let mode = release.mode_or_default();
        let mut coverage = Coverage::default();
        let helm = release.helm_for(&[mode]);
        let plan = Plan::new(Arc::new(Inputs::new(release.clone(), helm)?), mode, FIRST_SEED)?;
        coverage.add(
            &release.chart,
            &plan.covered(&renderer.cache),
            helm.helm,
            &release.limits,
            &renderer.cache,
        );
        Ok(coverage)
    }

    /// Adds the `counts` of renders of `chart`, and those of its templates that none of them reached.
    pub(crate) fn add(
        &mut self,
        chart: &Chart,
        counts: &template::Coverage,
        helm: Helm,
        limits: &Limits,
        cache: &Cache,
    ) {
        chart.root().visit(&mut |package| {
            if file_in(chart, package, "").is_none() {
                return;
            }
            let scope = ChartScope {
                name: "".into(),
                path: "".into(),
                metadata: package.metadata.fields.clone(),
                is_library: package.metadata.kind == "library",
                templates: package.templates.clone(),
                files: package.files.clone(),
                subcharts: Vec::new(),
            };
            for file in
                template::Coverage::empty(&scope, &helm.dialect().flavor, &limits.budget(), cache).files()
            {
                self.add_file(file_in(chart, package, &file.path), file);
            }
        });
        counts.files().for_each(|file| self.add_file(file_of(chart, &file.path), file));
    }

    fn add_file(&mut self, path: Option<PathBuf>, counts: &FileCoverage) {
        let Some(path) = path else { return };
        let new = || CoveredFile {
            source: String::from_utf8_lossy(&counts.source).into(),
            ..CoveredFile::default()
        };
        let file = self.files.entry(path).or_insert_with(new);
        for line in counts.lines() {
            *file.lines.entry(line.line).or_default() += line.count;
        }
        for block in counts.branches().chunk_by(|left, right| left.block == right.block) {
            for (number, branch) in (0..).zip(block) {
                let new = CoveredBranch { line: branch.line, kind: branch.kind, count: 0 };
                file.branches.entry((branch.block, number)).or_insert(new).count += branch.count;
            }
        }
    }
}
