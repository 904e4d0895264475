//! Finds the suites of a chart and of its enabled subcharts, in files and in what a chart of suites prints.

use std::path::{Component, Path, PathBuf};

use chartproof_gocompat::{Data, Map};
use rayon::prelude::*;

use super::snapshot::Snapshots;
use super::suite::{self, Suite};
use super::{HELM, Options, glob, subject};
use crate::base::input::read_file;
use crate::chart::values_file::overlay;
use crate::chart::{Bounds, Dependency, Package};
use crate::{Chart, Error, Limits, Location, Renderer, Result};

pub(super) const DEFAULT_GLOB: &str = "tests/*_test.yaml";

/// A suite, or why a file gives none.
pub(super) struct Found {
    pub file: PathBuf,
    /// The path of its chart, such as `shop/charts/db`.
    pub route: String,
    pub suite: Result<Suite>,
}

pub(super) struct Discovery<'a> {
    pub renderer: &'a Renderer,
    pub options: &'a Options,
    /// The values files of the command line, merged.
    pub values: &'a Map,
    /// The globs that have matched no file so far.
    pub unmatched: Vec<String>,
    /// The subcharts that have suites, but are not enabled.
    pub switched_off: Vec<String>,
}

impl Discovery<'_> {
    pub fn suites(&mut self, chart: &Chart, path: &Path) -> Result<Vec<Found>> {
        let root = chart.root();
        let options = self.options;
        let dialect = options.helm.unwrap_or(HELM).dialect();
        let mut values = root.defaults.get(&root.place, dialect, &options.limits)?.clone();
        overlay(&mut values, self.values);
        let mut found = Vec::new();
        self.add(root, path, chart.name(), &values.into(), &mut found)?;
        Ok(found)
    }

    fn add(
        &mut self,
        package: &Package,
        folder: &Path,
        route: &str,
        values: &Data,
        out: &mut Vec<Found>,
    ) -> Result<()> {
        let options = self.options;
        let mut found = |file: &Path, suites: Result<Vec<Suite>>| {
            let all: Vec<_> =
                suites.map_or_else(|error| vec![Err(error)], |all| all.into_iter().map(Ok).collect());
            for suite in all {
                let suite = suite.and_then(|suite| within_bounds(suite, file, folder, &options.limits));
                out.push(Found { file: file.into(), route: route.into(), suite });
            }
        };
        let files = self.files(folder, route.contains('/'))?;
        let read = |file: &PathBuf| {
            bounds_of(file, folder, &options.limits)?.check(file)?;
            self.read(file, &read_file(file, &options.limits)?)
        };
        let suites: Vec<_> = files.par_iter().map(read).collect();
        files.iter().zip(suites).for_each(|(file, suites)| found(file, suites));

        let suite_chart = options.suite_chart.as_ref().map(|within| folder.join(within));
        if let Some(path) = suite_chart.filter(|path| path.exists()) {
            match self.printed(&path) {
                Ok(files) => {
                    files.into_iter().for_each(|(file, text)| found(&file, self.read_printed(&file, &text)))
                }
                Err(error) => found(&path, Err(error)),
            }
        }
        for subchart in package.subcharts.iter().filter(|_| !options.skips_subcharts) {
            let name = &subchart.package.metadata.name;
            let entry = package.metadata.dependencies().iter().find(|entry| entry.key() == name);
            let folder = folder.join("charts").join(name);
            let route = format!("{route}/charts/{name}");
            if entry.is_none_or(|entry| is_enabled(entry, values)) {
                self.add(&subchart.package, &folder, &route, values, out)?;
            } else if !self.files(&folder, true)?.is_empty() {
                self.switched_off.push(route);
            }
        }
        Ok(())
    }

    fn files(&mut self, folder: &Path, is_subchart: bool) -> Result<Vec<PathBuf>> {
        let default = [DEFAULT_GLOB.to_owned()];
        let mut files = Vec::new();
        for pattern in if self.options.files.is_empty() { &default[..] } else { &self.options.files } {
            // A shell's completion gives the path from the working folder, and that is taken too.
            let is_whole = Path::new(pattern).is_absolute() || Path::new(pattern).starts_with(folder);
            if is_whole && is_subchart {
                continue;
            }
            let mut found = glob::files(if is_whole { Path::new("") } else { folder }, pattern)?;
            self.unmatched.retain(|other| other != pattern || found.is_empty());
            found.retain(|file| !files.contains(file));
            files.append(&mut found);
        }
        Ok(files)
    }

    fn read(&self, file: &Path, bytes: &[u8]) -> Result<Vec<Suite>> {
        suite::read_file(&file.to_string_lossy(), bytes, self.options.is_strict, &self.options.limits)
    }

    /// Each template of a chart of suites, with what it prints.
    fn printed(&self, path: &Path) -> Result<Vec<(PathBuf, Vec<u8>)>> {
        let chart = Chart::open(path, &self.options.limits)?;
        let prefix = chart.name().len() + 1;
        let files = subject::print_suites(self.renderer, &chart, self.options)?;
        Ok(files.into_iter().map(|(name, text)| (path.join(&name[prefix..]), text.into_bytes())).collect())
    }

    fn read_printed(&self, file: &Path, text: &[u8]) -> Result<Vec<Suite>> {
        let name = file.to_string_lossy();
        let mut suites = self.read(file, text)?;
        if suites.is_empty() {
            return Err(Error::input("the template prints no suite").at(Location::file(name)));
        }
        for (number, suite) in suites.iter_mut().enumerate() {
            suite.check_named(&name)?;
            if suite.snapshot_id.is_empty() {
                suite.snapshot_id = number.to_string();
            }
        }
        Ok(suites)
    }
}

/// The bounds of the chart in `folder`, unless the command line named a suite elsewhere.
fn bounds_of(file: &Path, folder: &Path, limits: &Limits) -> Result<Bounds> {
    let climbs = |rest: &Path| rest.components().any(|part| part == Component::ParentDir);
    match file.strip_prefix(folder) {
        Ok(rest) if !climbs(rest) => Bounds::around(folder, limits),
        _ => Bounds::around(&file.with_file_name(""), limits),
    }
}

/// The suite, unless it would read values or write snapshots out of bounds.
fn within_bounds(suite: Suite, file: &Path, folder: &Path, limits: &Limits) -> Result<Suite> {
    let bounds = bounds_of(file, folder, limits)?;
    bounds.check(&Snapshots::path(file, &suite.snapshot_id))?;
    let of_tests = suite.tests.iter().flat_map(|test| &test.setup.values);
    for (name, place) in suite.setup.values.iter().chain(of_tests) {
        bounds.check(&file.with_file_name("").join(name)).map_err(|error| error.at(place.clone()))?;
    }
    Ok(suite)
}

/// helm-unittest's rule, which is not quite Helm's: it reads the root's values at any depth, takes a
/// condition for one path, and counts a tag that is not set as false once there are any `tags`.
fn is_enabled(entry: &Dependency, values: &Data) -> bool {
    if !entry.condition.is_empty() {
        let keys: Vec<_> = entry.condition.split('.').collect();
        return values.at(&keys).and_then(Data::as_bool).unwrap_or(true);
    }
    let tags = values.get("tags").and_then(Data::as_map).filter(|_| !entry.tags.is_empty());
    tags.is_none_or(|tags| entry.tags.iter().any(|tag| tags.get(tag) == Some(&Data::Bool(true))))
}
