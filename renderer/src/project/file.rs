//! `chartproof.yaml`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use chartproof_gocompat::yaml::{self, Content, Node};

use super::clusters::peers;
use super::entry::{KEYS, Spec};
use super::fields::{Field, Record};
use super::from::{self, Exclusion};
use super::neighbours::Neighbours;
use super::tree::Checkout;
use super::{Entry, Runner, paths, scenarios};
use crate::base::input;
use crate::chart::Bounds;
use crate::source::mirrors::Mirrors;
use crate::{ErrorKind, Fetcher, KubeSettings, Limits, Renderer, Result};

pub(super) const TOP_KEYS: [&str; 8] =
    ["version", "defaults", "releases", "from", "mirrors", "exclude", "plugins", "pluginParameters"];

/// The releases of a project file, and the manifests beside them.
#[derive(Clone, Debug)]
pub struct Project {
    pub(super) folder: PathBuf,
    pub(super) neighbours: Arc<Neighbours>,
    pub(super) entries: Vec<Entry>,
    /// The same with the manifests, and with what is excluded.
    pub(super) all: Vec<Entry>,
    pub(super) bounds: Arc<Bounds>,
}

/// A project file, parsed and no more.
#[derive(Clone)]
pub(super) struct ProjectFile {
    pub path: PathBuf,
    /// What errors call it.
    pub name: String,
    pub node: Node,
}

impl ProjectFile {
    pub fn read(path: &Path, name: String, limits: &Limits) -> Result<Self> {
        // In a repository, the project file itself may be a link that someone proposed.
        let bounds = Bounds::around(path.parent().unwrap_or(path), limits)?;
        if bounds.is_work_tree() {
            bounds.check(path)?;
        }
        let bytes = input::read_file(path, limits)?;
        let text = input::decode(&name, &bytes)?;
        let options = yaml::Options { unique_keys: true, ..limits.yaml() };
        let mut documents = Node::read_all(&text, &options)
            .map_err(|error| input::refusal(ErrorKind::Input, &name, &text, error))?;
        let later = documents.split_off(1.min(documents.len()));
        let node = documents.pop().unwrap_or(Node { line: 1, column: 1, content: Content::Map(Vec::new()) });
        let file = ProjectFile { path: path.to_owned(), name, node };
        check_version(file.root())?;
        if later.iter().any(|document| !document.is_null()) {
            return Err(file.root().error("the file has several YAML documents; list all releases in one"));
        }
        Ok(file)
    }

    pub fn root(&self) -> Field<'_> {
        Field { file: &self.name, key: "the project", node: &self.node }
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    /// Its `mirrors`, as they are written.
    pub fn mirrors(&self) -> Result<Vec<(String, String)>> {
        let listed = self.root().record(&TOP_KEYS)?.get("mirrors").map(Field::entries).transpose()?;
        listed.unwrap_or_default().into_iter().map(|it| Ok((it.key.to_owned(), it.string()?))).collect()
    }

    pub fn exclusions(&self) -> Result<Vec<Exclusion>> {
        Exclusion::read(&self.root().record(&TOP_KEYS)?)
    }

    pub fn project(
        &self,
        checkout: &Arc<Checkout>,
        mirrors: &Mirrors,
        exclusions: &[Exclusion],
        runner: &Runner,
    ) -> Result<Project> {
        let top = self.root().record(&TOP_KEYS)?;
        let folder = self.folder();
        // The copy of a commit borrows from the work tree what git ignores.
        let bounds = Bounds::around(folder, &runner.limits)?.with(checkout.work_tree.clone());
        paths::check(self.root(), folder, &bounds)?;
        let defaults = match top.get("defaults") {
            Some(defaults) => defaults.record(&KEYS)?,
            None => Record { whole: self.root(), fields: Vec::new() },
        };
        let (mut specs, listed) = match top.get("from") {
            Some(list) => {
                let reading =
                    from::Reading { checkout, bounds: &bounds, mirrors, exclusions, runner, top: &top };
                (from::read(list, &defaults, folder, reading)?, top.get("releases"))
            }
            None => (Vec::new(), Some(top.require("releases")?)),
        };
        for release in listed.map(Field::list).transpose()?.unwrap_or_default() {
            let record = release.record(&KEYS)?.over(&defaults);
            let mut spec = Spec::read(&record, folder)?;
            spec.edit_chart(|chart| chart.mirrors(mirrors));
            spec.path = spec.path.map(|chart| chart.mirrors(mirrors));
            spec.origin.environment.clone_from(&spec.environment);
            spec.origin.checkout = Some(checkout.clone());
            specs.extend(scenarios::each(spec, &record)?);
        }
        peers::introduce(&mut specs);
        let neighbours = Arc::new(Neighbours::of(&self.path, &runner.limits));
        let entries =
            specs.into_iter().flat_map(|spec| Spec { neighbours: neighbours.clone(), ..spec }.entries());
        let all: Vec<Entry> = entries.collect();
        neighbours.set_releases(&all);
        let releases =
            all.iter().filter(|it| it.is_release() && !it.spec.origin.is_excluded).cloned().collect();
        Ok(Project {
            folder: folder.to_owned(),
            entries: releases,
            all,
            neighbours,
            bounds: Arc::new(bounds),
        })
    }
}

impl Runner {
    /// As [`Project::open`], with this runner's fetcher for the charts that print Argo CD's Applications.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Project> {
        let path = path.as_ref();
        let file = ProjectFile::read(path, path.display().to_string(), &self.limits)?;
        let mirrors = Mirrors::new(&file.mirrors()?, |path| file.folder().join(path));
        file.project(&Arc::new(Checkout::around(file.folder())?), &mirrors, &file.exclusions()?, self)
    }
}

impl Project {
    /// The JSON Schema of the file, for editors.
    pub const SCHEMA: &str = include_str!("project.schema.json");

    /// Reads and checks a project file. Its charts, values and clusters are read when they are used.
    ///
    /// What `from` names is read at once, with git, kustomize or helmfile from the `PATH` where it takes them.
    /// What cannot be resolved there becomes an entry whose every check is an error.
    pub fn open(path: impl AsRef<Path>, limits: &Limits) -> Result<Project> {
        Runner::new(Renderer::new(), Fetcher::default(), KubeSettings::new())
            .limits(limits.clone())
            .open(path)
    }

    /// Each release on each of its clusters, in the file's order.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// Those, and the manifests that each Kustomization or Application applies, for [`Runner::validate`].
    pub fn units(&self) -> Vec<Entry> {
        self.all.iter().filter(|entry| !entry.spec.origin.is_excluded).cloned().collect()
    }
}

/// Comes before the check of keys, since a later format may have others.
fn check_version(root: Field<'_>) -> Result<()> {
    match root.entries()?.into_iter().find(|field| field.key == "version") {
        Some(version) if version.text()? == "1" => Ok(()),
        Some(version) => Err(version.error(format!(
            "this chartproof reads version 1 of the project file, not version {}",
            version.text()?
        ))),
        None => root
            .record(&TOP_KEYS)
            .and(Err(root.error("`version` is missing").with_hint("start with `version: 1`"))),
    }
}

#[cfg(test)]
mod tests {
    use super::super::values::{KINDS, OBJECT_KEYS};
    use super::*;

    #[test]
    fn the_schema_knows_just_the_keys_that_are_read() {
        let schema: serde_json::Value = serde_json::from_str(Project::SCHEMA).unwrap();
        jsonschema::validator_for(&schema).unwrap();
        let parts = &schema["definitions"];
        let expected = [
            (&schema, &TOP_KEYS[..]),
            (&parts["release"], &KEYS),
            (&parts["from"], &[&from::KEYS[..], &from::settings()].concat()),
            (&parts["values"], &KINDS),
            (&parts["object"], &OBJECT_KEYS),
        ];
        for (part, keys) in expected {
            let described = part["properties"].as_object().unwrap();
            assert!(
                described.len() == keys.len() && keys.iter().all(|key| described.contains_key(*key)),
                "{keys:?}"
            );
        }
    }
}
