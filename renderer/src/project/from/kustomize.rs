//! Building a folder with the user's kustomize.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use chartproof_gocompat::{Data, Map, yaml};

use super::Reader;
use super::builds::Builds;
use super::helm_charts::{Inflater, chart_of};
use super::objects::{Fields, Object};
use super::stage::{Inputs, Stage, UP};
use super::trace::Sources;
use crate::base::gate::lock;
use crate::base::input;
use crate::base::scratch::Writing;
use crate::project::programs;
use crate::project::tree::{Checkout, Tree};
use crate::{Error, ErrorKind, Limits, Location, Result};

pub(in crate::project) const FILE_NAMES: [&str; 3] =
    ["kustomization.yaml", "kustomization.yml", "Kustomization"];

pub(super) fn file_in(folder: &Path) -> Option<PathBuf> {
    FILE_NAMES.iter().map(|name| folder.join(name)).find(|file| file.is_file())
}

/// A kustomization, which may be another than the one in its folder.
pub(super) struct Build {
    folder: PathBuf,
    pub stage: Stage,
    pub inputs: Inputs,
    /// What fills in the output of its charts, if its other objects may depend on that.
    pub inflater: Option<Arc<Inflater>>,
    stored: Option<Arc<Builds>>,
}

impl Build {
    /// The folder's kustomization, if it has one, with `edits`: a list is appended, a map is merged, and anything
    /// else is set.
    pub fn mirrored(tree: &Tree, folder: &Path, edits: &Map, reader: &Reader<'_>) -> Result<Self> {
        let (stage, inputs) =
            Stage::of(tree, folder, edits, reader.checkout, &reader.runner.limits, Some(reader))?;
        let stored = reader.runner.builds.clone();
        Ok(Build { folder: folder.to_owned(), stage, inputs, inflater: None, stored })
    }

    /// The same without what the addresses in it lead to.
    pub fn new(
        tree: &Tree,
        folder: &Path,
        edits: &Map,
        checkout: &Checkout,
        limits: &Limits,
    ) -> Result<Self> {
        let (stage, inputs) = Stage::of(tree, folder, edits, checkout, limits, None)?;
        Ok(Build { folder: folder.to_owned(), stage, inputs, inflater: None, stored: None })
    }

    /// Two builds with one digest give the same objects.
    pub fn digest(&self) -> String {
        self.inflater.as_ref().map_or_else(|| self.stage.digest(), |inflater| inflater.digest.clone())
    }

    /// Whether it has charts, and no object beside theirs.
    pub fn has_only_charts(&self) -> bool {
        let Inputs { charts, transforms, files, .. } = &self.inputs;
        let is_kustomization = |file: &Path| FILE_NAMES.iter().any(|name| file.ends_with(name));
        !charts.is_empty()
            && !transforms
            && self.stage.unfetched.is_none()
            && files.iter().all(|(file, _)| is_kustomization(file))
    }

    pub fn run(&self, reader: &Reader<'_>) -> Result<Vec<Object>> {
        self.objects(reader.checkout, &reader.runner.limits)
    }

    /// A folder that is built twice from the same files, as for both sides of a diff, costs one run.
    pub fn objects(&self, checkout: &Checkout, limits: &Limits) -> Result<Vec<Object>> {
        let print_stage = |stage: &Stage| match &self.stored {
            Some(stored) => stored.get_or_print(stage, limits, || print(stage, checkout, limits)),
            None => print(stage, checkout, limits),
        };
        let print = || match &self.inflater {
            Some(inflater) => print_stage(&inflater.filled()?),
            None => print_stage(&self.stage),
        };
        let slot = lock(&checkout.shared.builds).entry(self.digest()).or_default().clone();
        let printed = slot.get_or_init(print).as_ref().map_err(Clone::clone)?;
        let built = input::documents("what kustomize printed", printed, limits)?;
        let sources = Sources::of(&self.inputs, checkout, limits);
        let whole =
            Location::file(checkout.show(&file_in(&self.folder).unwrap_or_else(|| self.folder.clone())));
        let mut objects = Vec::new();
        // What a chart prints is its release's.
        for data in built.into_iter().filter(|data| !data.is_null() && chart_of(data).is_none()) {
            let mut object = sources.trace(data, &whole);
            object.caveats.unread.extend_from_slice(&self.inputs.unread);
            objects.push(object);
        }
        Ok(objects)
    }
}

pub(super) fn print(stage: &Stage, checkout: &Checkout, limits: &Limits) -> Result<Vec<u8>> {
    if let Some(error) = &stage.unfetched {
        return Err(error.clone());
    }
    let place = checkout.new_folder()?;
    for (path, bytes) in &stage.files {
        write(&place.join(path), bytes)?;
    }
    let printed = build(&place.join(&stage.start), limits);
    // What cannot be removed now goes with the scratch folder.
    let _ = std::fs::remove_dir_all(&place);
    printed.map_err(|error| {
        let message = error.message().replace(&*place.to_string_lossy(), &stage.root.to_string_lossy());
        Error::new(error.kind(), message.replace(&format!("{UP}/"), "../")).with_hint_of(&error)
    })
}

fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let _writing = Writing::begin();
    let written =
        path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| std::fs::write(path, bytes));
    written.map_err(|cause| Error::io("write", path, &cause))
}

/// A program that can build, with its verb for that and the arguments that print its version.
fn program() -> Result<(PathBuf, &'static str, &'static [&'static str])> {
    let known: [(_, _, &[_]); 2] =
        [("kustomize", "build", &["version"]), ("kubectl", "kustomize", &["version", "--client"])];
    let found =
        known.into_iter().find_map(|(name, verb, version)| Some((programs::find(name)?, verb, version)));
    found.ok_or_else(|| {
        Error::input("neither kustomize nor kubectl is on the PATH").with_hint("install one of them")
    })
}

pub(super) fn version(limits: &Limits) -> Result<Vec<u8>> {
    let (program, _, arguments) = program()?;
    programs::output(Command::new(program).args(arguments), "kustomize", |line| line, limits)
}

fn build(folder: &Path, limits: &Limits) -> Result<Vec<u8>> {
    let (program, verb, _) = program()?;
    let mut command = Command::new(program);
    command.args([verb, "--load-restrictor", "LoadRestrictionsRootOnly"]).arg(folder);
    // It has been given no address, but may take the name of a broken file for one.
    command.env("GIT_ALLOW_PROTOCOL", "");
    // Its errors quote whole objects, which may be Secrets.
    let quote: fn(&str) -> &str = |line| {
        if line.starts_with(['#', ' ', '\t']) {
            return "";
        }
        line.split("{\"").next().and_then(|line| line.split("map[").next()).unwrap_or_default()
    };
    programs::output(&mut command, "kustomize", quote, limits)
}

/// A manifest after a kustomization that has it as its only resource.
pub(in crate::project) fn filter(manifest: &[u8], kustomization: &Data, limits: &Limits) -> Result<Vec<u8>> {
    let run = || {
        let place = tempfile::tempdir()
            .map_err(|cause| Error::io("create a folder in", &std::env::temp_dir(), &cause))?;
        let mut kustomization = kustomization.table("")?;
        kustomization.insert("resources", vec![Data::from("manifest.yaml")]);
        write(&place.path().join("manifest.yaml"), manifest)?;
        write(&place.path().join(FILE_NAMES[0]), yaml::write(&kustomization.into()).as_bytes())?;
        build(place.path(), limits)
    };
    run().map_err(|error| {
        Error::new(ErrorKind::PostRenderer, format!("postRenderers: {}", error.message()))
            .with_hint_of(&error)
    })
}

/// The patches of a tool's own object. They are written in place, and never name a file.
pub(super) fn patches(owner: &Data, path: &str) -> Result<Vec<Data>> {
    let kept = |patch: &Data| {
        ["patch", "target", "options"]
            .into_iter()
            .filter_map(|key| Some((key, patch.get(key)?.clone())))
            .collect::<Map>()
    };
    Ok(owner.items(path)?.iter().map(|patch| kept(patch).into()).collect())
}
