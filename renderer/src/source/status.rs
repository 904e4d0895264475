//! How a chart's `charts/` folder compares with what the chart declares.

use super::dependencies::mismatch;
use super::without_secrets;
use crate::Chart;
use crate::chart::Dependency;

/// One row of `helm dependency list`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DependencyStatus {
    /// The chart's name.
    pub name: String,
    /// The version or range that is declared; for an undeclared chart, its own version.
    pub version: String,
    /// The repository, without any login.
    pub repository: String,
    /// Helm's word: `ok`, `unpacked`, `missing`, `wrong version`, `invalid version` or `too many matches`.
    /// A subchart that nothing declares is `undeclared`.
    pub status: &'static str,
}

impl Chart {
    /// The declared dependencies in order, then the subcharts that are not declared.
    pub(crate) fn dependency_status(&self) -> Vec<DependencyStatus> {
        let declared = self.metadata().dependencies();
        let rows = declared.iter().map(|dependency| DependencyStatus {
            name: dependency.name.clone(),
            version: dependency.version.clone(),
            repository: without_secrets(&dependency.repository),
            status: self.status_of(dependency),
        });
        let undeclared = (self.subcharts().into_iter())
            .filter(|subchart| declared.iter().all(|dependency| dependency.name != subchart.name))
            .map(|subchart| DependencyStatus {
                name: subchart.name.clone(),
                version: subchart.version.clone(),
                repository: String::new(),
                status: "undeclared",
            });
        rows.chain(undeclared).collect()
    }

    fn status_of(&self, dependency: &Dependency) -> &'static str {
        let found: Vec<_> = self.subcharts().into_iter().filter(|it| it.name == dependency.name).collect();
        let Some(last) = found.last() else { return "missing" };
        // Helm looks for archives on disk, so it calls every subchart of a packaged chart unpacked.
        let is_archive = |version: &str| {
            let path = format!("charts/{}-{version}.tgz", dependency.name);
            self.folder().is_some() && self.packed_files().iter().any(|file| *file.name == path)
        };
        let archives: Vec<_> = found.iter().filter(|subchart| is_archive(&subchart.version)).collect();
        match archives[..] {
            [] => mismatch(&dependency.version, &last.version).unwrap_or("unpacked"),
            [only] => mismatch(&dependency.version, &only.version).unwrap_or("ok"),
            _ => "too many matches",
        }
    }
}
