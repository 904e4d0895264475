//! `from`: the releases and manifests that a Flux, Argo CD or helmfile repository defines.
//!
//! Whatever a reader cannot resolve becomes a unit with a fault, so that every command names it and fails.

mod argocd;
pub(super) mod builds;
pub(super) mod clones;
mod discover;
pub(super) mod flux;
mod footprint;
mod go_template;
pub(super) mod helm_charts;
mod helmfile;
mod kustomization;
pub(super) mod kustomize;
mod manifests;
mod objects;
mod pointers;
mod preview;
mod remote_base;
mod stage;
pub(super) mod stand_ins;
pub(super) mod tool_types;
mod trace;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use chartproof_gocompat::Data;

use super::checks::DEFAULT_CLUSTER;
use super::crds::Crds;
use super::entry::{self, Spec};
use super::fields::{Field, Record};
use super::tree::{self, Checkout, Tree};
use super::{Runner, scenarios};
use crate::base::names::fits;
use crate::chart::Bounds;
use crate::source::mirrors::Mirrors;
use crate::{Access, ChartRef, Error, Location, Mode, Result};
pub use discover::discover;
pub(super) use footprint::Footprints;
use objects::Object;

pub(super) const KEYS: [&str; 9] = [
    "flux",
    "argocd",
    "helmfile",
    "kustomize",
    "valueFiles",
    "withObjects",
    "exclude",
    "plugins",
    "pluginParameters",
];

type Read = fn(&Reader<'_>, &Path) -> Result<Found>;
const READERS: [(&str, Read); 4] = [
    ("flux", flux::read),
    ("argocd", argocd::read),
    ("helmfile", helmfile::read),
    ("kustomize", kustomization::read),
];

/// More objects than a repository leads to. One that makes ever new ones is stopped here.
const MOST_FOLLOWED: usize = 20_000;

/// The keys of a release that the tool's files do not say themselves.
pub(super) fn settings() -> Vec<&'static str> {
    let said = ["name", "chart", "repo", "version", "devel", "path"];
    entry::KEYS.into_iter().filter(|key| !said.contains(key)).collect()
}

/// A pattern of `exclude`, with the environment that it is limited to.
#[derive(Clone, Debug)]
pub(super) struct Exclusion {
    pattern: String,
    environment: Option<String>,
}

impl Exclusion {
    pub fn read(top: &Record<'_>) -> Result<Vec<Self>> {
        let mut records = vec![top.clone()];
        for item in top.get("from").map(Field::list).transpose()?.unwrap_or_default() {
            records.push(Record { whole: item, fields: item.entries()? });
        }
        let of = |record: &Record<'_>| {
            record.each("exclude", |it| {
                Ok(Exclusion { pattern: it.string()?, environment: record.string("environment")? })
            })
        };
        Ok(records.iter().map(of).collect::<Result<Vec<_>>>()?.concat())
    }

    /// `name` is `KIND/NAMESPACE/NAME`, of which the pattern may give the last parts only, or `KIND/NAME`.
    fn covers(&self, name: &str, environment: Option<&String>) -> bool {
        let parts: Vec<_> = name.splitn(3, '/').collect();
        let wanted = self.pattern.split('/').count().min(parts.len());
        let names =
            [parts[parts.len() - wanted..].join("/"), format!("{}/{}", parts[0], parts[parts.len() - 1])];
        let names = &names[..if wanted == 2 { 2 } else { 1 }];
        self.environment.as_ref().is_none_or(|own| Some(own) == environment)
            && names.iter().any(|name| fits(&self.pattern, name))
    }
}

/// What all entries of `from` are read with.
#[derive(Clone, Copy)]
pub(super) struct Reading<'a> {
    pub checkout: &'a Arc<Checkout>,
    pub bounds: &'a Bounds,
    pub mirrors: &'a Mirrors,
    pub exclusions: &'a [Exclusion],
    pub runner: &'a Runner,
    /// The project file's own keys.
    pub top: &'a Record<'a>,
}

/// One entry of `from`.
struct Reader<'a> {
    checkout: &'a Arc<Checkout>,
    /// Of the paths that a tool's files name, where the tool itself sets them no bounds.
    bounds: &'a Bounds,
    mirrors: &'a Mirrors,
    exclusions: &'a [Exclusion],
    runner: &'a Runner,
    /// What each of its releases starts from.
    template: Spec,
    access: Access,
    /// Those of `withObjects`.
    supplied: Vec<Object>,
    value_files: Vec<PathBuf>,
    plugins: argocd::Plugins,
}

#[derive(Default)]
struct Found {
    specs: Vec<Spec>,
    /// Those in plain manifests.
    crds: Vec<Data>,
}

pub(super) fn read(
    list: Field<'_>,
    defaults: &Record<'_>,
    folder: &Path,
    reading: Reading<'_>,
) -> Result<Vec<Spec>> {
    let Reading { checkout, bounds, mirrors, exclusions, runner, top } = reading;
    let mut specs = Vec::new();
    let mut excluded = Vec::new();
    let mut plain = BTreeMap::<_, Vec<Data>>::new();
    for item in list.list()? {
        let own = item.record(&[&KEYS[..], &settings()].concat())?;
        let named: Vec<_> = READERS.iter().filter_map(|(key, read)| Some((own.get(key)?, read))).collect();
        let [(field, read)] = named[..] else {
            return Err(item.error(
                "an entry of `from` has exactly one of `flux`, `argocd`, `helmfile` and `kustomize`",
            ));
        };
        let record = own.clone().over(defaults);
        let mut template = Spec::settings(&record, folder)?;
        // `as` of the defaults is for releases that have no tool of their own.
        template.modes.retain(|_| own.get("as").is_some());
        template.path = None;
        template.origin.checkout = Some(checkout.clone());
        template.origin.environment.clone_from(&template.environment);
        template.origin.lineage.push(format!("{} {}", field.key, field.text()?));

        let locate = |field: Field<'_>| {
            field.blame(tree::resolved(&folder.join(field.text()?))).map_err(|error| checkout.reword(&error))
        };
        let supplied = own
            .each("withObjects", |field| objects::read_below(&locate(field)?, checkout, &runner.limits))?
            .concat();
        let access = entry::access(&record, folder)?;
        let value_files = own.each("valueFiles", locate)?;
        let plugins = argocd::Plugins::read([top, &own])?;
        let reader = Reader {
            checkout,
            bounds,
            mirrors,
            exclusions,
            runner,
            template,
            access,
            supplied,
            value_files,
            plugins,
        };
        let found = locate(field).and_then(|path| read(&reader, &path)).unwrap_or_else(|error| {
            let mut spec = Spec { name: field.text().unwrap_or_default().into(), ..reader.template.clone() };
            // A helmfile's templates may read any file.
            let path = locate(field).ok().filter(|_| field.key != "helmfile");
            spec.origin.definition = path.and_then(|path| footprint::definition_of(&path, checkout));
            Found { specs: vec![reader.failed(spec, error, true)], crds: Vec::new() }
        });
        plain.entry(reader.template.environment.clone()).or_default().extend(found.crds);
        for mut spec in found.specs {
            spec.origin.is_excluded |= spec.plain().is_none() && reader.excludes_release(&spec);
            if spec.origin.is_excluded {
                excluded.push(spec);
            } else if spec.chart().is_ok() {
                specs.extend(scenarios::each(spec, &record)?);
            } else {
                specs.push(spec);
            }
        }
    }
    flux::check_dependencies(&mut specs, &excluded);
    share_crds(&mut specs, &plain);
    set_apart(&mut specs);
    specs.extend(excluded);
    Ok(specs)
}

fn share_crds(specs: &mut [Spec], plain: &BTreeMap<Option<String>, Vec<Data>>) {
    let mut clusters = BTreeMap::<_, Vec<&mut Spec>>::new();
    for spec in specs {
        clusters.entry((spec.environment.clone(), spec.origin.destination.clone())).or_default().push(spec);
    }
    for ((environment, _), members) in clusters {
        let plain = plain.get(&environment).cloned().unwrap_or_default();
        let crds = Arc::new(Crds::new(plain, members.iter().map(|spec| (**spec).clone())));
        for (at, spec) in members.into_iter().enumerate() {
            spec.origin.crds = Some((crds.clone(), at));
        }
    }
}

/// Releases that would share a golden get the first thing that tells them apart added to their environment.
fn set_apart(specs: &mut [Spec]) {
    let marks: [fn(&Spec) -> &str; 5] = [
        |spec| &spec.origin.destination,
        |spec| spec.origin.lineage[0].split_once(' ').map_or("", |(_, path)| path),
        |spec| spec.origin.lineage.last().and_then(|name| name.rsplit('/').next()).unwrap_or_default(),
        |spec| &spec.origin.part,
        |spec| &spec.at.file,
    ];
    for mark in marks {
        let mut twins = BTreeMap::<_, Vec<&mut Spec>>::new();
        for spec in specs.iter_mut().filter(|spec| spec.plain().is_none()) {
            let key =
                (spec.environment.clone(), spec.namespace.clone(), spec.name.clone(), spec.scenario.clone());
            twins.entry(key).or_default().push(spec);
        }
        for twins in twins.into_values().filter(|twins| twins.iter().any(|it| mark(it) != mark(twins[0]))) {
            for spec in twins.into_iter().filter(|spec| !mark(spec).is_empty()) {
                let words: Vec<_> = spec.environment.as_deref().into_iter().chain([mark(spec)]).collect();
                spec.environment = Some(words.join("-"));
            }
        }
    }
}

impl Reader<'_> {
    fn excludes(&self, name: &str) -> bool {
        self.exclusions.iter().any(|rule| rule.covers(name, self.template.environment.as_ref()))
    }

    fn excludes_release(&self, spec: &Spec) -> bool {
        let name = format!("Release/{}/{}", spec.namespace.as_deref().unwrap_or("default"), spec.name);
        self.exclusions.iter().any(|rule| rule.covers(&name, spec.environment.as_ref()))
    }

    /// What stands for an `object` that is excluded, so that a change to it can be named.
    fn left_out(&self, object: &Object, mode: Mode) -> Spec {
        let mut spec = self.spec(object, mode);
        spec.origin.is_excluded = true;
        spec
    }

    /// The start of the unit that `object` defines, under the object's own name.
    fn spec(&self, object: &Object, mode: Mode) -> Spec {
        let mut spec = Spec { at: object.at.clone(), name: object.name(), ..self.template.clone() };
        spec.namespace = Some(object.namespace()).filter(|it| !it.is_empty()).or(spec.namespace);
        spec.origin.lineage = object.lineage_below(self);
        spec.origin.destination.clone_from(&object.destination);
        spec.origin.definition = Some(object.data.clone());
        object.caveats.add_to(&mut spec.origin);
        if spec.modes.is_empty() {
            spec.modes.push(mode);
        }
        if spec.clusters.is_empty() {
            spec.clusters.push(DEFAULT_CLUSTER.into());
        }
        spec
    }

    /// `spec` as something that could not be resolved. `hides_releases` if it may hold others than itself.
    fn failed(&self, mut spec: Spec, error: Error, hides_releases: bool) -> Spec {
        let mut error = self.checkout.reword(&error);
        if !error.locations().contains(&spec.at) {
            error = error.at(spec.at.clone());
        }
        if spec.origin.lineage.len() > 1 {
            let short = spec.origin.name();
            let advice = format!("`exclude: [\"{short}\"]` leaves it out");
            let hint = error.hint().map_or(advice.clone(), |hint| format!("{hint}; or {advice}"));
            let named = Error::new(error.kind(), format!("{short} cannot be resolved: {}", error.message()));
            error = error.locations().iter().cloned().fold(named, Error::at).with_hint(hint);
        }
        spec.clusters.truncate(1);
        spec.modes.truncate(1);
        spec.origin.fault = Some(error);
        spec.origin.hides_releases = hides_releases;
        spec
    }

    fn tree_at(&self, address: &str, revision: &str) -> Result<Tree> {
        self.checkout.tree_at(address, revision, self.mirrors, self.runner)
    }

    /// The tree of a path that the project file names, which may lie outside the checkout.
    fn tree_around(&self, path: &Path) -> Result<Tree> {
        if path.starts_with(&self.checkout.root) {
            return Ok(self.checkout.tree());
        }
        Ok(Checkout::around(if path.is_dir() { path } else { path.parent().unwrap_or(path) })?.tree())
    }

    fn local_chart(&self, path: &Path) -> ChartRef {
        self.reachable(ChartRef::path(self.checkout.usable(path)))
    }

    /// The chart `name` of a repository or a registry.
    fn remote_chart(&self, repository: &str, name: &str, version: &str) -> ChartRef {
        let chart = if repository.starts_with("oci://") {
            ChartRef::new(format!("{}/{name}", repository.trim_end_matches('/')))
        } else {
            ChartRef::new(name).repo(repository)
        };
        // Helm 3 would take a folder of that name in place of the repository's chart. No tool runs it beside one.
        self.reachable(chart.version(version).relative_to(self.checkout.work_tree.join(".git/none")))
    }

    fn reachable(&self, chart: ChartRef) -> ChartRef {
        chart.resolve_dependencies(true).access(self.access.clone()).mirrors(self.mirrors)
    }

    fn location(&self, path: &Path) -> Location {
        Location::file(self.checkout.show(path))
    }
}
