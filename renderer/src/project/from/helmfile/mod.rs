//! helmfile: the state as the user's own `helmfile build` resolves it, for each environment.

mod absent;
mod environments;
mod release;

use std::path::{Path, PathBuf};
use std::process::Command;

use chartproof_gocompat::Data;

use super::objects::Fields;
use super::stand_ins::{Caveats, STAND_IN, fingerprint};
use super::{Found, Reader};
use crate::base::input;
use crate::project::entry::Spec;
use crate::project::programs;
use crate::{Error, Result};

const DEFAULT: &str = "default";
const SOURCE_LINE: &str = "\n#  Source: ";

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
            (start.environment, start.origin.environment) = (Some(name.clone()), Some(name.clone()));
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
    let plugins = plugins(reader)?;
    // Without its values embedded, a state tells which files they are in.
    let listed = build(path, environment, false, &plugins, reader)?;
    if listed.is_empty() && environment != DEFAULT && !declared.iter().any(|name| name == environment) {
        // For a helmfile without environments, `environment` is only a label.
        return match declared.iter().all(|name| name == DEFAULT) {
            true => releases(start, path, DEFAULT, declared, reader),
            false => Err(Error::input(format!("the helmfile has no environment {environment}"))
                .with_hint(format!("it has {}", declared.join(", ")))),
        };
    }
    let states = match listed.iter().any(absent::lacks_secrets) {
        true => listed.iter().map(|state| absent::embed(state, environment, &plugins, reader)).collect(),
        false => build(path, environment, true, &plugins, reader),
    }?;
    let mut caveats = Caveats::default();
    for file in std::fs::read_to_string(plugins.join("secrets/asked")).unwrap_or_default().lines() {
        let name = reader.checkout.show(Path::new(file));
        caveats.notes.push(format!("{name} is encrypted, so the environment's values in it have stand-ins"));
        let text = input::read_file(Path::new(file), &reader.runner.limits)?;
        caveats.unread.push((format!("the encrypted file {name}"), fingerprint(&Data::from_bytes(&text))));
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

/// helmfile has Helm's plugin `secrets` decrypt an environment's secrets. The one in this folder takes its place,
/// notes what was asked for, and gives stand-ins.
fn plugins(reader: &Reader<'_>) -> Result<PathBuf> {
    let about =
        "name: secrets\nversion: 4.6.0\nplatformCommand: [{command: sh, args: [$HELM_PLUGIN_DIR/run]}]\n"
            .to_owned();
    let script = format!(
        "for file; do :; done\nprintf '%s\\n' \"$file\" >>\"$HELM_PLUGIN_DIR/asked\"\n\
         sed -E -e '/^sops:/,$d' -e 's/ENC\\[[^]]*type:(int|float)\\]/1/g' -e 's/ENC\\[[^]]*type:bool\\]/false/g' \
         -e 's/ENC\\[[^]]*\\]/{STAND_IN}/g' \"$file\"\n"
    );
    let folder = reader.checkout.new_folder()?;
    for (name, text) in [("secrets/plugin.yaml", about), ("secrets/run", script)] {
        crate::base::atomic::write_file(&folder.join(name), text.as_bytes())?;
    }
    Ok(folder)
}

fn build(
    path: &Path,
    environment: &str,
    embeds_values: bool,
    plugins: &Path,
    reader: &Reader<'_>,
) -> Result<Vec<State>> {
    let program = programs::find("helmfile").ok_or_else(|| {
        Error::input("helmfile is not on the PATH").with_hint("install it, and the Helm that it runs")
    })?;
    let (mut command, folder, limits) =
        (Command::new(program), path.parent().unwrap_or(path), &reader.runner.limits);
    command
        .current_dir(folder)
        .env("HELM_PLUGINS", plugins)
        .arg("--file")
        .arg(path)
        .arg(format!("--environment={environment}"));
    command
        .args(["--allow-no-matching-release", "--skip-deps", "--no-color", "--quiet", "build"])
        .args(embeds_values.then_some("--embed-values"));
    // It quotes a file that fails with numbered lines, and those may hold secrets.
    let quote: fn(&str) -> &str =
        |line| if line.trim_start().starts_with(|c: char| c.is_ascii_digit()) { "" } else { line };
    let printed = programs::output(&mut command, "helmfile", quote, limits)?;
    let state = |part: &str| {
        let (file, text) = part.split_once('\n').unwrap_or((part, ""));
        let data = input::documents("what helmfile printed", text.as_bytes(), limits)?.into_iter().next();
        Ok(State { file: folder.join(file.trim()), data: data.unwrap_or_default() })
    };
    let mut states = String::from_utf8_lossy(&printed)
        .split(SOURCE_LINE)
        .skip(1)
        .map(state)
        .collect::<Result<Vec<_>>>()?;
    // It reads the files of a folder in parallel.
    states.sort_by(|a, b| a.file.cmp(&b.file));
    Ok(states)
}
