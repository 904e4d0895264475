//! helmfile: the state as the user's own `helmfile build` resolves it, for each environment.

mod absent;
mod environments;
mod program;
mod release;

use std::path::{Path, PathBuf};

use chartproof_gocompat::Data;

use super::objects::Fields;
use super::stand_ins::{Caveats, fingerprint};
use super::{Found, Reader};
use crate::base::input;
use crate::project::entry::Spec;
use crate::project::origin::{Opacity, Unread};
use crate::project::programs;
use crate::{Error, Result};
use program::Helmfile;

const DEFAULT: &str = "default";

/// One helmfile, resolved.
struct State {
    file: PathBuf,
    data: Data,
}

impl State {
    fn folder(&self) -> &Path {
        self.file.parent().unwrap_or(&self.file)
    }
}

pub(super) fn read(reader: &Reader<'_>, path: &Path) -> Result<Found> {
    let declared = environments::declared(path, &reader.runner.limits);
    let names = match &reader.template.environment {
        Some(name) => vec![name.clone()],
        None if declared.is_empty() => vec![DEFAULT.to_owned()],
        None => declared.clone(),
    };
    let specs = programs::each(&names, |name| {
        let mut start = reader.template.clone();
        if name != DEFAULT {
            start.environment = Some(name.clone());
            start.origin.environment = Some(name.clone());
        }
        releases(&start, path, name, &declared, reader).unwrap_or_else(|error| {
            vec![reader.failed(Spec { name: reader.checkout.show(path), ..start.clone() }, error, true)]
        })
    });
    Ok(Found { specs: specs.concat(), crds: Vec::new() })
}

fn releases(
    start: &Spec,
    path: &Path,
    environment: &str,
    declared: &[String],
    reader: &Reader<'_>,
) -> Result<Vec<Spec>> {
    let helmfile = Helmfile::new(reader)?;
    // Without its values embedded, a state tells which files they are in.
    let listed = helmfile.list(path, environment)?;
    if listed.is_empty() && environment != DEFAULT && !declared.iter().any(|name| name == environment) {
        // For a helmfile without environments, `environment` is only a label.
        if declared.iter().all(|name| name == DEFAULT) {
            return releases(start, path, DEFAULT, declared, reader);
        }
        return Err(Error::input(format!("the helmfile has no environment {environment}"))
            .with_hint(format!("it has {}", declared.join(", "))));
    }
    let states = if listed.iter().any(absent::lacks_secrets) {
        listed
            .iter()
            .map(|state| absent::embed(state, environment, &helmfile, reader))
            .collect::<Result<_>>()?
    } else {
        helmfile.embed(path, environment)?
    };
    let mut caveats = Caveats::default();
    for file in helmfile.encrypted_files() {
        let name = reader.checkout.show(&file);
        caveats.notes.push(format!("{name} is encrypted, so the environment's values in it have stand-ins"));
        let text = input::read_file(&file, &reader.runner.limits)?;
        let state = fingerprint(&Data::from_bytes(&text));
        caveats.unread.push(Unread::new(Opacity::StandIn, format!("the encrypted file {name}"), state));
    }
    let mut specs = Vec::new();
    for state in &states {
        let listed =
            listed.iter().find(|other| other.file == state.file).map_or(&Data::Null, |other| &other.data);
        for (at, data) in state.data.items("releases")?.iter().enumerate() {
            let release = release::Release {
                data,
                state,
                listed: listed.items("releases")?.get(at).unwrap_or(&Data::Null),
                environment,
            };
            if release.is_installed() {
                let mut spec = start.clone();
                caveats.add_to(&mut spec.origin);
                specs.push(match release.fill(&mut spec, reader) {
                    Ok(()) => spec,
                    Err(error) => reader.failed(spec, error, false),
                });
            }
        }
    }
    Ok(specs)
}
