//! What a unit would be made from, for one that is excluded or cannot be resolved.
//!
//! Such a unit has no list of inputs. To tell whether a change touches it, this takes all that its definition might
//! mean: each text that could be a path, and each object that it could refer to.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use chartproof_gocompat::{Data, Map, Step, json};
use foldhash::{HashMap, HashSet};
use memchr::memmem;

use super::kustomize::{self, Build};
use super::objects::{self, Fields};
use super::stand_ins::replace_scalars;
use super::{argocd, flux};
use crate::Limits;
use crate::base::digest::Digest;
use crate::base::input;
use crate::project::Entry;
use crate::project::entry::Spec;
use crate::project::tree::{self, Checkout, clean};

/// The keys under which the tools' objects name files.
const PATH_KEYS: [&str; 7] =
    ["path", "chart", "valueFiles", "valuesFile", "valuesFiles", "components", "file"];

/// What Flux's objects refer to by name, beside sources.
const REFERABLE_KINDS: [&str; 4] = ["ConfigMap", "Secret", "SealedSecret", "ResourceSetInputProvider"];

/// The work tree or its base.
pub(in crate::project) struct Footprints<'a> {
    entries: &'a [Entry],
    /// What git ignores, from the root.
    ignored: &'a [PathBuf],
    limits: &'a Limits,
    /// What Flux's objects may refer to, by name.
    referable: OnceCell<HashMap<String, Vec<Data>>>,
}

impl<'a> Footprints<'a> {
    pub fn new(entries: &'a [Entry], ignored: &'a [PathBuf], limits: &'a Limits) -> Self {
        Footprints { entries, ignored, limits, referable: OnceCell::new() }
    }

    /// A digest that changes with whatever may go into the unit, or into those that it may lead to. There is none if not
    /// even its definition is known.
    pub fn of(&self, spec: &Spec) -> Option<String> {
        let checkout = spec.origin.checkout.as_ref()?;
        let mut digest = Digest::default();
        let mut pending = vec![spec.origin.definition.clone()?];
        let mut seen = HashSet::default();
        while let Some(definition) = pending.pop() {
            digest = digest.bytes(checkout.plain(&json::write(&definition)));
            let (referred, places) = self.named_by(&definition, spec, checkout);
            digest = referred.into_iter().fold(digest, Digest::data);
            for place in places.into_iter().filter(|place| seen.insert(place.clone())) {
                digest = self.add_files(digest, &place, checkout, &mut pending);
            }
        }
        Some(digest.hex())
    }

    /// The objects that a definition may refer to, and the files and folders that it may name.
    fn named_by(
        &self,
        definition: &Data,
        spec: &Spec,
        checkout: &Checkout,
    ) -> (Vec<&Data>, BTreeSet<PathBuf>) {
        let mut paths = BTreeSet::new();
        let mut addresses = Vec::new();
        let mut referred: Vec<&Data> = Vec::new();
        replace_scalars(definition, &mut Vec::new(), &mut |path, value| {
            let text = value.as_str()?;
            let mut keys = path.iter().rev().filter_map(|step| match step {
                Step::Key(key) => Some(&**key),
                _ => None,
            });
            match (keys.next()?, keys.clone().next().unwrap_or_default()) {
                ("name", above) if above.ends_with("Ref") || above.ends_with("From") => {
                    referred.extend(self.referable().get(text).into_iter().flatten());
                }
                ("repoURL", _) => addresses.push(text.to_owned()),
                // Such as the `path` of an Ingress, which would stand for the whole repository.
                _ if text.starts_with('/') && keys.any(|key| key == "values" || key == "valuesObject") => {}
                (key, _) if PATH_KEYS.contains(&key) => paths.extend(fixed_start(text)),
                _ => {}
            }
            None
        });
        addresses.extend(referred.iter().filter_map(|object| object.given("spec.url")));
        let is_own = addresses.is_empty() || addresses.iter().any(|it| checkout.is_own(it, self.limits));
        let mut places = self.places(&paths, spec, checkout);
        // The root of another repository is not this one's.
        places.retain(|path| is_own || *path != checkout.root);
        (referred, places)
    }

    /// Where the paths may lead: from the root, from one another, and from the file that has the definition.
    fn places(&self, paths: &BTreeSet<String>, spec: &Spec, checkout: &Checkout) -> BTreeSet<PathBuf> {
        let mut starts: Vec<PathBuf> = paths.iter().map(|path| checkout.root.join(path)).collect();
        starts.retain(|start| start.is_dir());
        starts.push(checkout.root.clone());
        starts.extend(checkout.locate(&spec.at.file).parent().map(Path::to_owned));
        let mut places = BTreeSet::new();
        for path in paths {
            // What merely names its own start would make all of that count.
            let from = if clean(Path::new(path)).as_os_str().is_empty() {
                &[checkout.root.clone()][..]
            } else {
                &starts
            };
            places.extend(from.iter().map(|start| clean(&start.join(path))));
        }
        places.retain(|place| place.exists() && checkout.tree().holds(place));
        places
    }

    /// Adds a file, or all below a folder and all that its kustomization reads. What defines a unit in them goes to
    /// `definitions`.
    fn add_files(
        &self,
        mut digest: Digest,
        path: &Path,
        checkout: &Checkout,
        definitions: &mut Vec<Data>,
    ) -> Digest {
        let tree = checkout.tree();
        let mut files: BTreeSet<PathBuf> = tree::walk(path).chain([path.to_owned()]).collect();
        if kustomize::file_in(path).is_some()
            && let Ok(build) = Build::new(&tree, path, &Map::new(), checkout, self.limits)
        {
            files.extend(build.inputs.files.into_iter().map(|(file, _)| file));
        }
        for file in files {
            let within = file.strip_prefix(&checkout.root).unwrap_or(&file);
            if file.is_file() && tree.holds(&file) && !self.ignored.iter().any(|it| within.starts_with(it)) {
                let contents = input::read_file(&file, self.limits).unwrap_or_default();
                definitions.extend(self.definitions_in(&contents));
                digest = digest.bytes(within.as_os_str().as_encoded_bytes()).bytes(contents);
            }
        }
        digest
    }

    fn definitions_in(&self, text: &[u8]) -> Vec<Data> {
        if !["fluxcd.", argocd::GROUP].iter().any(|word| memmem::find(text, word.as_bytes()).is_some()) {
            return Vec::new();
        }
        let objects = objects::parse("", text, self.limits).unwrap_or_default().into_iter();
        objects.filter(|it| flux::is_followed(it) || argocd::is_followed(it)).map(|it| it.data).collect()
    }

    fn referable(&self) -> &HashMap<String, Vec<Data>> {
        self.referable.get_or_init(|| {
            let mut by_name = HashMap::<_, Vec<_>>::default();
            let of_flux = self.entries.iter().filter(|it| !it.spec.origin.name().starts_with("Application/"));
            let units = of_flux.filter_map(|entry| entry.spec.plain()?.manifests().ok());
            for object in units.flat_map(|unit| unit.objects()).map(|it| &it.data) {
                let is_source = object.text("apiVersion").starts_with("source.");
                if is_source || REFERABLE_KINDS.contains(&&*object.text("kind")) {
                    by_name.entry(object.text("metadata.name")).or_default().push(object.clone());
                }
            }
            by_name
        })
    }
}

/// What stands for the definition of a unit that is just the file or folder at `path`.
pub(super) fn definition_of(path: &Path, checkout: &Checkout) -> Option<Data> {
    // What a chart leads to is known only once it is rendered.
    let within = path.strip_prefix(&checkout.root).ok().filter(|_| !path.join("Chart.yaml").is_file())?;
    Some(Map::from_iter([("path", format!("./{}", within.display()).into())]).into())
}

/// The folders that a path starts with, before any pattern or template. There are none if it starts with one.
fn fixed_start(path: &str) -> Option<String> {
    // `$values/a.yaml` starts at the root of another source.
    let path = path.strip_prefix('$').and_then(|rest| rest.split_once('/')).map_or(path, |(_, rest)| rest);
    let fixed = match path.find(['*', '?', '[', '{', '$']) {
        Some(end) => path[..end].rsplit_once('/')?.0,
        None => path,
    };
    Some(fixed.trim_start_matches('/').to_owned())
}
