//! A kustomization that no other tool applies: its charts, and its other objects.

use std::path::Path;

use chartproof_gocompat::Map;

use super::kustomize::{self, Build};
use super::{Found, Reader, helm_charts};
use crate::analysis::Applier;
use crate::{Error, Mode, Result};

pub(super) fn read(reader: &Reader<'_>, folder: &Path) -> Result<Found> {
    if kustomize::file_in(folder).is_none() {
        return Err(Error::input("`kustomize` must name a folder that has a kustomization"));
    }
    let mut build = Build::mirrored(&reader.tree_around(folder)?, folder, &Map::new(), reader)?;
    let start = reader.root_spec(folder, Mode::Kustomize);
    let mut found = Found { specs: helm_charts::releases(&mut build, &start, reader), ..Found::default() };
    if !build.has_only_charts() {
        found.specs.push(match build.run(reader) {
            Ok(objects) => {
                found.crds.extend(objects.iter().filter(|it| it.is_crd()).map(|it| it.data.clone()));
                reader.manifests(start, Applier::Unknown, &objects)
            }
            Err(error) => reader.failed_manifests(start, error),
        });
    }
    Ok(found)
}
