//! Argo CD: Applications, those that they lead to, and those that ApplicationSets generate.

mod application;
mod folders;
mod generators;
mod helm;
mod namespace;
mod plugins;
mod set;
mod template;
mod version;

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use foldhash::{HashMap, HashSet};

use super::objects::{self, Fields, Object};
use super::{Found, MOST_FOLLOWED, Reader, footprint, helm_charts, kustomize, stand_ins};
use crate::analysis::Applier;
use crate::project::entry::Spec;
use crate::project::entry::Unit;
use crate::project::tree::Tree;
use crate::project::values::ValuesEntry;
use crate::project::{programs, tree};
use crate::{Error, Mode, Result, Values};
pub(super) use plugins::Plugins;

pub(super) const GROUP: &str = "argoproj.io";

/// Applications that lead to Applications, at most.
const MOST_LEVELS: usize = 64;

struct ArgoCd<'a> {
    reader: &'a Reader<'a>,
    /// For each local chart, whether it may print Applications.
    printers: Mutex<HashMap<PathBuf, Result<bool>>>,
    /// All that is in each repository that a generator has asked about.
    listings: Mutex<HashMap<PathBuf, std::sync::Arc<[PathBuf]>>>,
}

/// What comes of one Application, set or file.
#[derive(Default)]
struct Synced {
    specs: Vec<Spec>,
    objects: Vec<Object>,
}

pub(super) fn is_followed(object: &Object) -> bool {
    object.is(GROUP, "Application") || object.is(GROUP, "ApplicationSet")
}

pub(super) fn read(reader: &Reader<'_>, path: &Path) -> Result<Found> {
    let argocd = ArgoCd { reader, printers: Mutex::default(), listings: Mutex::default() };
    let mut found = Found::default();
    let mut seen = HashSet::default();
    let mut fresh = argocd.roots(&reader.tree_around(path)?, path)?;
    if !fresh.iter().any(|synced| !synced.specs.is_empty() || synced.objects.iter().any(is_followed))
        && path.is_file()
        && std::fs::metadata(path).is_ok_and(|it| it.len() > 0)
    {
        return Err(Error::input(format!(
            "{} holds no Application or ApplicationSet",
            reader.checkout.show(path)
        )));
    }
    let roots: Vec<Vec<Object>> = fresh.iter().map(|it| it.objects.clone()).collect();
    let mut managed = HashSet::default();
    let mut version = None;
    for level in 0..MOST_LEVELS {
        let mut pending = Vec::new();
        for Synced { specs, objects } in fresh {
            found.specs.extend(specs);
            for object in objects {
                version = version.or_else(|| version::of_object(&object));
                // An Application may manage itself, or be both named here and synced by another.
                let is_new = |seen: &mut HashSet<_>| {
                    seen.insert((
                        object.text("kind"),
                        object.name(),
                        stand_ins::fingerprint(object.field("spec")),
                    ))
                };
                if level > 0 {
                    managed.insert(object.id());
                }
                if object.is_crd() {
                    found.crds.push(object.data);
                } else if !is_followed(&object) || !is_new(&mut seen) {
                    continue;
                } else if reader.excludes(&object.id()) {
                    found.specs.push(reader.left_out(&object, Mode::ArgoCd));
                } else {
                    pending.push(object);
                }
            }
        }
        if pending.is_empty() {
            let of_release = || found.specs.iter().find_map(|spec| version::of_release(spec, reader.runner));
            let shipped = version.or_else(of_release).and_then(|version| version::helm(&version));
            for spec in &mut found.specs {
                // The project file and `--helm` outrank it.
                spec.helm = spec.helm.or(reader.runner.helm).or(shipped);
            }
            found
                .specs
                .extend(roots.into_iter().filter_map(|objects| root_unit(path, objects, &managed, reader)));
            return Ok(found);
        } else if seen.len() > MOST_FOLLOWED {
            break;
        }
        fresh = programs::each(&pending, |object| {
            let synced = if object.is(GROUP, "Application") {
                application::sync(object, &argocd)
            } else {
                set::generate(object, &argocd).map(|objects| Synced { objects, ..Synced::default() })
            };
            synced.unwrap_or_else(|error| argocd.failed(reader.spec(object, Mode::ArgoCd), error))
        });
    }
    Err(Error::input("the Applications lead to ever more Applications"))
}

/// The unit of Argo CD's own objects in one part of what `argocd` names, but for those that an Application applies.
/// Nothing says who applies the others, so they are left alone.
fn root_unit(
    path: &Path,
    mut objects: Vec<Object>,
    managed: &HashSet<String>,
    reader: &Reader<'_>,
) -> Option<Spec> {
    objects.retain(|it| (is_followed(it) || it.is(GROUP, "AppProject")) && !managed.contains(&it.id()));
    let first = objects.first()?;
    let mut spec = reader.root_spec(path, Mode::ArgoCd);
    if !first.lineage.is_empty() {
        spec.origin.lineage.clone_from(&first.lineage);
    }
    spec.namespace = Some("argocd".into());
    Some(reader.manifests(spec, Applier::Application(Default::default()), &objects))
}

impl ArgoCd<'_> {
    fn failed(&self, spec: Spec, error: Error) -> Synced {
        Synced { specs: vec![self.reader.failed(spec, error, true)], objects: Vec::new() }
    }

    /// The objects of a kustomization that no Application is known to apply, and the Applications of its charts.
    fn in_kustomization(&self, tree: &Tree, folder: &Path) -> Result<Vec<Object>> {
        let reader = self.reader;
        let mut build = folders::build(tree, folder, &Default::default(), reader)?;
        let mut objects = Vec::new();
        for release in helm_charts::releases(&mut build, &reader.root_spec(folder, Mode::ArgoCd), reader) {
            objects.extend(application::inflated_applications(&release, self)?);
        }
        objects.extend(folders::kustomized(build, reader)?.known());
        Ok(objects)
    }

    /// What `argocd` names. In a folder each file stands alone, so that a broken one hides no other.
    fn roots(&self, tree: &Tree, path: &Path) -> Result<Vec<Synced>> {
        let reader = self.reader;
        let whole = |objects| Ok(vec![Synced { objects, ..Synced::default() }]);
        if path.join("Chart.yaml").is_file() {
            let files = reader.value_files.iter();
            let values = files
                .fold(Values::new(), |values, file| values.file(file).labelled(reader.checkout.show(file)));
            let name =
                path.file_name().unwrap_or_default().to_string_lossy().to_lowercase().replace('_', "-");
            let root = Object { at: reader.location(path), ..Object::default() };
            let spec = reader.spec(&root, Mode::ArgoCd);
            let values = vec![ValuesEntry::read(values, spec.at.clone())];
            let mut spec = Spec {
                name,
                namespace: Some("argocd".into()),
                unit: Unit::release(reader.local_chart(path)),
                values,
                ..spec
            };
            spec.origin.lineage.pop();
            return whole(application::printed(&spec, self)?);
        } else if !reader.value_files.is_empty() {
            return Err(Error::input(
                "`valueFiles` is for a chart that prints Applications, and this is not a chart",
            ));
        } else if kustomize::file_in(path).is_some() {
            return whole(self.in_kustomization(tree, path)?);
        } else if path.is_file() {
            return whole(objects::read_file(path, reader.checkout, &reader.runner.limits)?);
        }
        let mut parts = Vec::new();
        let mut closed = None::<PathBuf>;
        for path in tree::walk(path) {
            if closed.as_ref().is_some_and(|folder| path.starts_with(folder)) {
                continue;
            }
            let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
            let is_folder = path.is_dir();
            let is_kustomized = is_folder && kustomize::file_in(&path).is_some();
            if is_hidden || is_kustomized || (is_folder && path.join("Chart.yaml").is_file()) {
                closed = Some(path.clone());
            }
            if !is_hidden && (is_kustomized || objects::has_ending(&path, &["yaml", "yml", "json"])) {
                parts.push(path);
            }
        }
        Ok(programs::each(&parts, |part| {
            let name = reader.checkout.show(part);
            let mut spec = Spec { at: reader.location(part), name: name.clone(), ..reader.template.clone() };
            spec.origin.lineage.push(format!("File//{name}"));
            spec.origin.definition = footprint::definition_of(part, reader.checkout);
            let read = match part.is_dir() {
                _ if reader
                    .exclusions
                    .iter()
                    .any(|rule| crate::base::names::fits(&rule.pattern, &format!("File/{name}"))) =>
                {
                    Ok(Vec::new())
                }
                true => self.in_kustomization(tree, part),
                false => folders::file(tree, part, reader),
            };
            match read {
                Ok(mut objects) => {
                    objects.iter_mut().for_each(|object| object.lineage.clone_from(&spec.origin.lineage));
                    Synced { objects, ..Synced::default() }
                }
                Err(error) => self.failed(spec, error),
            }
        }))
    }
}
