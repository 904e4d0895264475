//! Flux: the Kustomizations that a synced folder leads to, and the HelmReleases in them.

mod build;
mod dependencies;
mod ignored;
mod installation;
mod release;
mod resource_set;
mod sources;
mod substitute;
mod values;

use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chartproof_gocompat::Data;
use foldhash::{HashMap, HashSet};

use super::objects::{Fields, Object};
use super::stand_ins::is_encrypted;
use super::{Found, MOST_FOLLOWED, Reader};
use crate::analysis::Applier;
use crate::project::entry::Spec;
use crate::project::programs;
use crate::project::tree::Tree;
use crate::{Error, Mode, Result};
pub(in crate::project) use dependencies::Dependency;
pub(super) use dependencies::check as check_dependencies;
use ignored::Ignored;
use installation::Installation;

pub(super) const KUSTOMIZE_GROUP: &str = "kustomize.toolkit.fluxcd.io";
pub(super) const HELM_GROUP: &str = "helm.toolkit.fluxcd.io";

/// What Flux's installers call the namespace, the source and the Kustomization that they make themselves.
const BOOTSTRAP: &str = "flux-system";

/// The objects that Flux has applied so far.
struct Flux<'a> {
    reader: &'a Reader<'a>,
    /// The repository that holds the synced folder, and the id of its source.
    home: (Tree, String),
    applied: HashMap<String, Vec<Object>>,
    artifacts: sources::Artifacts,
    installation: Installation,
}

pub(super) fn read(reader: &Reader<'_>, folder: &Path) -> Result<Found> {
    if !folder.is_dir() {
        return Err(Error::input("`flux` names the folder that Flux syncs, and this is a file"));
    }
    let home = (reader.tree_around(folder)?, format!("GitRepository/{BOOTSTRAP}/{BOOTSTRAP}"));
    let mut flux = Flux {
        reader,
        home,
        applied: HashMap::default(),
        artifacts: Default::default(),
        installation: Installation::default(),
    };
    let mut found = Found::default();
    let mut releases = Vec::new();
    let mut pending = Vec::new();
    let mut seen = HashSet::default();
    reader.supplied.iter().for_each(|object| flux.apply(object.clone()));

    let ignored = Ignored::new(&flux.home.0, "", &reader.runner.limits);
    let mut fresh = build::objects(reader, &flux.home.0, &ignored, folder, &Data::Null)?;
    // A bootstrapped folder holds the Kustomization that syncs it, whose source is this repository by any address.
    let is_own = |object: &&Object| {
        let path = flux.home.0.path(&flux.home.0.root, &object.text("spec.path"));
        object.is(KUSTOMIZE_GROUP, "Kustomization")
            && path.is_ok_and(|path| path == folder)
            && !object.has("spec.kubeConfig")
    };
    let own = fresh.iter().filter(is_own).min_by_key(|it| it.name() != BOOTSTRAP);
    let own = own.filter(|own| own.name() == BOOTSTRAP || folder != flux.home.0.root).cloned();
    if let Some(own) = &own {
        flux.home.1 = sources::id(own.field("spec.sourceRef"), own);
        seen.insert((own.id(), String::new()));
        let ignores_files = fresh.iter().any(|it| it.id() == flux.home.1 && it.has("spec.ignore"));
        if ignores_files || own.has("spec.postBuild") || !build::edits(own.field("spec"), folder)?.is_empty()
        {
            fresh.iter().for_each(|object| flux.apply(object.clone()));
            fresh = flux.build(own)?;
        }
    }
    found.specs.push(match &own {
        Some(own) => unit(own, &fresh, reader),
        None => reader.manifests(reader.root_spec(folder, Mode::Flux), applier(&Object::default()), &fresh),
    });
    loop {
        for object in &fresh {
            flux.installation.learn(object);
        }
        for object in fresh.drain(..) {
            if is_followed(&object) && reader.excludes(&object.id()) {
                found.specs.push(reader.left_out(&object, Mode::Flux));
            } else if object.is_crd() {
                found.crds.push(object.data);
            } else if !is_followed(&object) {
                flux.apply(object);
            } else if seen.insert((object.id(), object.destination.clone())) {
                if object.is(HELM_GROUP, "HelmRelease") { &mut releases } else { &mut pending }.push(object);
            }
        }
        if pending.is_empty() {
            break;
        } else if seen.len() > MOST_FOLLOWED {
            return Err(Error::input(format!("the folder leads to over {MOST_FOLLOWED} objects")));
        }
        // One may wait for a source or for variables that another applies.
        let wait = |object: &Object| flux.wait(object);
        let least = pending.iter().map(wait).min();
        let due: Vec<Object> = pending.extract_if(.., |object| Some(wait(object)) == least).collect();
        for (object, built) in due.iter().zip(programs::each(&due, |object| flux.build(object))) {
            match built {
                Ok(objects) => {
                    found.specs.push(unit(object, &objects, reader));
                    fresh.extend(objects);
                }
                Err(error) if resource_set::makes_only_manifests(object) => {
                    found.specs.push(reader.failed_manifests(reader.spec(object, Mode::Flux), error));
                }
                Err(error) => found.specs.push(reader.failed(reader.spec(object, Mode::Flux), error, true)),
            }
        }
    }
    for object in &releases {
        let mut spec = reader.spec(object, Mode::Flux);
        spec.origin.dependencies = dependencies::of(object, reader);
        found.specs.push(match release::fill(&mut spec, object, &flux) {
            Ok(()) => spec,
            Err(error) => reader.failed(spec, error, false),
        });
    }
    // Only now is it known which Flux this is: any Kustomization may install it.
    for origin in found.specs.iter_mut().map(|spec| &mut spec.origin) {
        origin.flux_minor = flux.installation.minor;
        if !flux.installation.refuses_unset_variables() {
            origin.faults.clear();
        }
    }
    Ok(found)
}

/// The unit of the `objects` that a Kustomization or a ResourceSet applies.
fn unit(owner: &Object, objects: &[Object], reader: &Reader<'_>) -> Spec {
    let mut spec = reader.spec(owner, Mode::Flux);
    spec.origin.destination = destination(owner);
    spec.origin.dependencies = dependencies::of(owner, reader);
    spec.origin.faults.extend(objects.iter().flat_map(|object| object.faults.clone()));
    if owner.flag("spec.suspend") {
        let message =
            format!("{} is suspended, so Flux applies nothing until it is resumed", spec.origin.name());
        spec.origin.note("suspended", message);
    }
    let applier = applier(owner);
    if matches!(applier, Applier::Kustomization { deletes: false, .. }) {
        spec.origin.survival =
            Some(format!("Flux leaves the objects of {} in the cluster", spec.origin.name()));
    }
    reader.manifests(spec, applier, objects)
}

fn applier(owner: &Object) -> Applier {
    let spec = owner.field("spec");
    let prunes = spec.field("prune").as_bool() != Some(false);
    let deletes = match &*spec.text("deletionPolicy") {
        _ if spec.flag("suspend") || owner.survival.is_some() => false,
        "" | "MirrorPrune" => prunes,
        policy => policy != "Orphan",
    };
    Applier::Kustomization { prunes, forces: spec.flag("force"), deletes }
}

/// The cluster that `owner` applies its objects to.
fn destination(owner: &Object) -> String {
    let named = |key: &&str| owner.given(&format!("spec.kubeConfig.{key}.name"));
    ["secretRef", "configMapRef"].iter().find_map(named).unwrap_or_else(|| owner.destination.clone())
}

pub(super) fn is_followed(object: &Object) -> bool {
    object.is(HELM_GROUP, "HelmRelease")
        || object.is(KUSTOMIZE_GROUP, "Kustomization")
        || resource_set::is_one(object)
}

type Contents = Vec<(String, Held)>;

/// What a ConfigMap or a Secret has under a key.
enum Held {
    Text(String),
    /// The text that SOPS, or Sealed Secrets, made of it.
    Encrypted(String),
}

impl Flux<'_> {
    fn apply(&mut self, object: Object) {
        let is_flux = object.text("apiVersion").contains("fluxcd.io/");
        if is_flux
            || resource_set::is_provider(&object)
            || object.is("", "ConfigMap")
            || object.is("", "Secret")
            || object.is("bitnami.com", "SealedSecret")
        {
            self.applied.entry(object.id()).or_default().push(object);
        }
    }

    /// The object that `user` means by `id`. One of `withObjects` goes before the repository's.
    fn get(&self, id: &str, user: &Object) -> Option<&Object> {
        let twins = self.applied.get(id)?;
        let supplied = self.reader.supplied.iter().find(|it| it.id() == id);
        supplied.or_else(|| twins.iter().rfind(|it| it.destination == user.destination)).or(twins.last())
    }

    /// The ConfigMap or Secret that `reference` names in `user`'s namespace, with what it holds.
    fn data(&self, reference: &Data, user: &Object) -> Result<Option<(&Object, Contents)>> {
        let kind = reference.required("kind")?;
        let place = format!("{}/{}", user.namespace(), reference.required("name")?);
        if !["ConfigMap", "Secret"].contains(&&*kind) {
            return Err(Error::input(format!("{kind} is neither ConfigMap nor Secret")));
        }
        let Some(object) = self.get(&format!("{kind}/{place}"), user) else {
            let sealed = self.get(&format!("Sealed{kind}/{place}"), user);
            let held =
                |sealed: &Object| sealed.text_table("spec.encryptedData").unwrap_or_default().into_iter();
            return Ok(sealed.map(|sealed| {
                (sealed, held(sealed).map(|(key, text)| (key, Held::Encrypted(text))).collect())
            }));
        };
        let mut held = Vec::new();
        for table in ["data", "stringData"] {
            for (key, mut text) in object.text_table(table)? {
                if kind == "Secret" && table == "data" && !is_encrypted(&text) {
                    let decoded = BASE64_STANDARD.decode(text.split_whitespace().collect::<String>());
                    let refuse = |_| {
                        Error::input(format!("the key {key} of Secret {place} is not base64"))
                            .at(object.at.clone())
                    };
                    text = String::from_utf8_lossy(&decoded.map_err(refuse)?).into_owned();
                }
                held.push((key, if is_encrypted(&text) { Held::Encrypted(text) } else { Held::Text(text) }));
            }
        }
        Ok(Some((object, held)))
    }

    /// How much a Kustomization still lacks: nothing, what it can do without, or what it fails without.
    fn wait(&self, object: &Object) -> u8 {
        if resource_set::is_one(object) {
            return resource_set::wait(object, self);
        }
        let lacking = |reference: &&Data| self.data(reference, object).is_ok_and(|found| found.is_none());
        let variables =
            object.items("spec.postBuild.substituteFrom").unwrap_or_default().iter().filter(lacking);
        let weights = variables.map(|reference| {
            if reference.flag("optional") || reference.text("kind") == "Secret" { 1 } else { 2 }
        });
        weights
            .chain((!self.has_source(object.field("spec.sourceRef"), object)).then_some(2))
            .max()
            .unwrap_or(0)
    }

    /// What a Kustomization applies.
    fn build(&self, owner: &Object) -> Result<Vec<Object>> {
        owner.check()?;
        if resource_set::is_one(owner) {
            let mut objects = resource_set::objects(owner, self)?;
            for object in &mut objects {
                object.lineage = owner.lineage_below(self.reader);
                object.is_pruned = true;
                object.destination.clone_from(&owner.destination);
            }
            return Ok(objects);
        }
        owner.required("spec.sourceRef.name")?;
        let tree = self.tree(owner.field("spec.sourceRef"), owner)?;
        let folder = tree.path(&tree.root, &owner.text("spec.path"))?;
        if !folder.is_dir() {
            return Err(Error::input(format!("its source has no folder {}", owner.text("spec.path"))));
        }
        let ignored = self.ignored(&tree, owner.field("spec.sourceRef"), owner);
        let mut objects = build::objects(self.reader, &tree, &ignored, &folder, owner.field("spec"))?;
        let variables = substitute::Variables::of(owner, self)?;
        let lineage = owner.lineage_below(self.reader);
        let destination = destination(owner);
        for object in &mut objects {
            object.lineage.clone_from(&lineage);
            object.destination.clone_from(&destination);
            object.caveats.unread.extend(owner.caveats.unread.iter().chain(&tree.unread).cloned());
            if owner.field("spec.prune").as_bool() == Some(false)
                || object.mark("kustomize.toolkit.fluxcd.io/prune") == Some("disabled")
            {
                object.survival = Some(
                    "Flux does not prune it, so its objects stay until the HelmRelease is deleted by hand"
                        .into(),
                );
            }
            object.is_pruned = owner.flag("spec.prune");
            variables.apply(object, &self.reader.runner.limits)?;
        }
        Ok(objects)
    }
}

fn lacks(what: &str) -> Error {
    Error::input(format!("{what} is not among the objects that were read"))
        .with_hint("if only the cluster has it, write it into a file and name that under `withObjects`")
}
