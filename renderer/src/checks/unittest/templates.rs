//! The names by which suites call templates, and the files that those names stand for.

use std::path::PathBuf;

use chartproof_gocompat::path::clean_str;
use chartproof_template::ChartScope;

use crate::Chart;
use crate::base::names::fits;
use crate::chart::Package;

/// The full name, such as `shop/templates/a.yaml`, of what a suite of the chart at `route` calls `name`.
pub(super) fn full_name(route: &str, name: &str) -> String {
    let has_folder = ["templates", "charts", "crds", "**"].iter().any(|start| name.starts_with(start));
    clean_str(&format!("{route}/{}{name}", if has_folder { "" } else { "templates/" }))
}

/// Picks templates by their full names. A `*` also crosses folders, and a pattern need only occur in a
/// name, so that `a.yaml` brings `a.yaml.tpl` too.
pub(super) struct Patterns(Vec<String>);

impl Patterns {
    pub fn new(route: &str, names: &[String]) -> Patterns {
        Patterns(names.iter().map(|name| format!("*{}*", full_name(route, name))).collect())
    }

    pub fn fit(&self, full_name: &str) -> bool {
        self.0.iter().any(|pattern| fits(pattern, full_name))
    }
}

/// Takes out all templates but partials and those that are `wanted`.
pub(super) fn narrow(scope: &mut ChartScope, route: &str, wanted: &impl Fn(&str) -> bool) {
    let is_partial = |name: &str| name.rsplit('/').next().is_some_and(|base| base.starts_with('_'));
    let kept =
        scope.templates.iter().filter(|it| is_partial(&it.name) || wanted(&[route, "/", &it.name].concat()));
    scope.templates = kept.cloned().collect();
    for subchart in &mut scope.subcharts {
        narrow(subchart, &format!("{route}/charts/{}", subchart.name), wanted);
    }
}

/// The subcharts of `package`, each under its own name and under every alias.
fn subcharts(package: &Package) -> impl Iterator<Item = (&str, &Package)> {
    package.subcharts.iter().flat_map(|subchart| {
        let own = &subchart.package.metadata.name;
        let entries = package.metadata.dependencies().iter();
        let aliases = entries.filter(move |entry| entry.name == *own && !entry.alias.is_empty());
        aliases.map(|entry| &entry.alias).chain([own]).map(|name| (name.as_str(), &*subchart.package))
    })
}

/// The full name of each template and CRD, whatever is enabled. Aliases of aliases multiply, so a chart
/// that has too many gives `None`.
pub(super) fn all_names(chart: &Chart) -> Option<Vec<String>> {
    const MOST_CHARTS: usize = 10_000;
    let mut names = Vec::new();
    let mut pending = vec![(chart.name().to_owned(), chart.root())];
    for _ in 0..MOST_CHARTS {
        let Some((route, package)) = pending.pop() else { return Some(names) };
        names.extend(
            package.templates.iter().chain(package.crds()).map(|file| format!("{route}/{}", file.name)),
        );
        pending
            .extend(subcharts(package).map(|(name, subchart)| (format!("{route}/charts/{name}"), subchart)));
    }
    None
}

/// The file that a template was read from. One of a subchart that came as an archive has none.
pub(super) fn file_of(chart: &Chart, full_name: &str) -> Option<PathBuf> {
    let mut package = chart.root();
    let mut name = full_name.strip_prefix(chart.name())?.strip_prefix('/')?;
    while let Some((key, rest)) = name.strip_prefix("charts/").and_then(|rest| rest.split_once('/')) {
        package = subcharts(package).find(|(own, _)| *own == key)?.1;
        name = rest;
    }
    file_in(chart, package, name)
}

pub(super) fn file_in(chart: &Chart, package: &Package, name: &str) -> Option<PathBuf> {
    let within = package.place.strip_prefix(chart.name())?;
    let folder = chart.folder().map_or(chart.name().into(), |folder| folder.to_string_lossy());
    let is_packed = within.split('/').any(|part| part.ends_with(".tgz"));
    (!is_packed).then(|| clean_str(&format!("{folder}{within}/{name}")).into())
}
