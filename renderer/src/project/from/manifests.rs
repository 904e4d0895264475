//! The objects that a reader has found, as a unit of manifests.

use std::path::Path;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chartproof_gocompat::{Data, Step};
use foldhash::HashSet;

use super::kustomize::Build;
use super::objects::{Fields, Object};
use super::stand_ins::{STAND_IN, fingerprint, is_encrypted, replace_scalars};
use super::{Reader, argocd, flux, footprint};
use crate::analysis::Applier;
use crate::analysis::environment::{Manifests, WrittenObject};
use crate::base::digest::Digest;
use crate::project::clusters::peers::names_governing_kind;
use crate::project::entry::Spec;
use crate::project::entry::{Plain, Unit};
use crate::{Error, Mode};

impl Reader<'_> {
    /// `spec` as the unit that applies `objects`. Its name is the last of its lineage.
    pub fn manifests(&self, mut spec: Spec, applier: Applier, objects: &[Object]) -> Spec {
        let defines_units = |object: &Object| flux::is_followed(object) || argocd::is_followed(object);
        let is_excluded = |object: &Object| defines_units(object) && self.excludes(&object.id());
        let kept: Vec<Object> = objects.iter().filter(|object| !is_excluded(object)).cloned().collect();
        // What is said of an object that defines a release is said with that release.
        for object in kept.iter().filter(|object| !defines_units(object)) {
            object.caveats.add_to(&mut spec.origin);
        }
        spec.origin.unread.sort();
        spec.origin.unread.dedup();
        let manifests = Frame::of(&spec, applier).around(kept);
        as_unit(spec, Plain::built(manifests))
    }

    /// The same for a kustomization that leads to no other unit. It is built only if a check needs its objects.
    pub fn manifests_later(&self, spec: Spec, applier: Applier, build: Build) -> Spec {
        let frame = Frame::of(&spec, applier);
        let digest =
            Digest::default().bytes(build.digest()).bytes(format!("{:?} {}", frame.applier, frame.namespace));
        let may_govern = build.inputs.files.iter().any(|(_, text)| names_governing_kind(text));
        let checkout = self.checkout.clone();
        let limits = self.runner.limits.clone();
        let later = move || match build.objects(&checkout, &limits) {
            Ok(objects) => Ok(frame.around(objects)),
            Err(error) => Err(checkout.reword(&error)),
        };
        as_unit(spec, Plain::later(digest.hex(), may_govern, later))
    }

    /// The same for manifests that cannot be read. They lead to no release, so `render` and `test` go on.
    pub fn failed_manifests(&self, spec: Spec, error: Error) -> Spec {
        let failure = error.clone();
        as_unit(self.failed(spec, error, false), Plain::later(String::new(), false, || Err(failure)))
    }

    /// The start of the unit of what the project file itself names at `path`.
    pub fn root_spec(&self, path: &Path, mode: Mode) -> Spec {
        let mut spec = self.spec(&Object { at: self.location(path), ..Object::default() }, mode);
        spec.name = self.checkout.show(path);
        spec.origin.lineage.pop();
        spec.origin.definition = footprint::definition_of(path, self.checkout);
        spec
    }
}

fn as_unit(mut spec: Spec, plain: Plain) -> Spec {
    spec.unit = Unit::Manifests(Arc::new(plain));
    // What the project file says of rendering is for the releases of its entry.
    spec.values.clear();
    spec.modes.truncate(1);
    spec
}

/// All of a unit but its objects.
struct Frame {
    name: String,
    applier: Applier,
    namespace: String,
}

impl Frame {
    fn of(spec: &Spec, applier: Applier) -> Self {
        // An Application's namespace is that of its destination, and a Kustomization's only its own.
        let namespace = match (&applier, &spec.namespace) {
            (Applier::Application(_), Some(namespace)) => namespace.clone(),
            _ => "default".into(),
        };
        Frame { name: spec.origin.name(), applier, namespace }
    }

    fn around(self, mut objects: Vec<Object>) -> Manifests {
        if matches!(self.applier, Applier::Application(_)) {
            keep_last_of_each(&mut objects);
        }
        let written = objects.into_iter().map(|object| WrittenObject {
            data: decrypted(&object),
            secrets: object.caveats.secrets.texts().cloned().collect(),
            at: object.at,
            documents: object.documents,
            overlays: object.overlays,
            joined_file: object.joined_file,
        });
        Manifests::new(self.name, self.applier, self.namespace, written.collect())
    }
}

/// Argo CD applies the last of repeated objects.
fn keep_last_of_each(objects: &mut Vec<Object>) {
    let mut seen = HashSet::default();
    objects.reverse();
    objects.retain(|it| it.name().is_empty() || seen.insert((it.text("apiVersion"), it.id())));
    objects.reverse();
}

/// The object with a stand-in for each value that SOPS encrypted. It changes when the encrypted text does.
fn decrypted(object: &Object) -> Data {
    if !object.has("sops") {
        return object.data.clone();
    }
    let mut data = object.table("").unwrap_or_default();
    data.remove("sops");
    let is_secret = object.is("", "Secret");
    replace_scalars(&data.into(), &mut Vec::new(), &mut |path, value| {
        value.as_str().filter(|text| is_encrypted(text))?;
        let mark = format!("{STAND_IN}-{}", &fingerprint(value)[..12]);
        let is_key = |step: Option<&Step>, wanted: &str| step == Some(&Step::Key(wanted.into()));
        // The server reads these two as JSON.
        let is_login = is_key(path.last(), ".dockerconfigjson") || is_key(path.last(), ".dockercfg");
        let text = if is_login { format!(r#"{{"{mark}":{{}}}}"#) } else { mark };
        let is_encoded = is_key(path.first(), if is_secret { "data" } else { "binaryData" });
        Some(if is_encoded { BASE64_STANDARD.encode(text) } else { text }.into())
    })
}
