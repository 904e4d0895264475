//! Which secrets a golden keeps a digest of.
//!
//! Masking must not hide that a value changed. A digest of one that stands in clear in the repository tells nobody
//! anything new, so its label has one. Any other secret leaves no trace. Only git can tell the two apart, so the
//! golden lists those that it has no digest of, and is checked by that list.

use std::collections::BTreeSet;
use std::path::Path;

use chartproof_gocompat::{Step, Text};

use crate::analysis::secrets::find::{Reason, Secret, as_given};
use crate::analysis::secrets::mask::{short_digest, with_digests};
use crate::analysis::secrets::recognize;
use crate::render::Inputs;
use crate::report::printable;
use crate::values::{self, Origin};
use crate::{Object, Result};

/// The repository that a golden is kept in.
pub(crate) trait Repository {
    /// Whether git is there to be asked.
    fn has_git(&self) -> bool;

    /// Whether a `.gitignore` names the file. A copy without git can tell that too.
    fn lists_as_ignored(&self, file: &Path) -> bool;

    /// Whether the file is committed, or will be.
    fn has_file(&self, file: &Path) -> bool;

    /// Whether a value of the release that no values file gave stands in clear in the repository.
    fn has_text(&self, text: &str) -> bool;
}

/// How to tell that a secret is not in the repository.
#[derive(Clone, Copy)]
pub(super) struct Outside<'a> {
    /// What a golden lists.
    pub listed: Option<&'a BTreeSet<String>>,
    pub asks_repository: bool,
}

/// Gives a digest to each secret that is in the repository, and lists those that a golden could not tell from them.
pub(super) fn add(
    secrets: &mut [Secret],
    inputs: &Inputs,
    repository: &dyn Repository,
    outside: Outside<'_>,
) -> Result<BTreeSet<String>> {
    let is_from_a_secret = |secret: &Secret| matches!(secret.reason, Reason::LookedUp | Reason::FromSecret);
    let secrets: Vec<&mut Secret> = secrets.iter_mut().filter(|secret| !is_from_a_secret(secret)).collect();
    let origins = origins(&secrets, inputs)?;
    let mut lines = BTreeSet::new();
    for (secret, origin) in secrets.into_iter().zip(origins) {
        // What no entry set is the chart's default.
        match origin.and_then(|origin| line_if_outside(secret, &origin, repository, outside)) {
            Some(line) => _ = lines.insert(line),
            None => secret.digest = Some(short_digest(&secret.text)),
        }
    }
    Ok(lines)
}

/// The entry of the user's values that set each secret.
fn origins(secrets: &[&mut Secret], inputs: &Inputs) -> Result<Vec<Option<Origin>>> {
    if secrets.is_empty() {
        return Ok(Vec::new());
    }
    let paths: Vec<&[Step]> = secrets.iter().map(|secret| &*secret.spots[0].path).collect();
    let globals: Vec<&[Step]> = paths.iter().map(|path| as_given(path)).collect();
    let find =
        |paths: &[&[Step]]| inputs.release.values.origins(paths, inputs.dialect, &inputs.release.limits);
    // A subchart's global is overridden by its parent's.
    Ok(find(&globals)?.into_iter().zip(find(&paths)?).map(|(global, own)| global.or(own)).collect())
}

/// What a golden says of the secret, unless it is in the repository. The line names the file, so that it no longer
/// applies once the secret is moved to another, or the file is taken out of `.gitignore`.
fn line_if_outside(
    secret: &Secret,
    origin: &Origin,
    repository: &dyn Repository,
    outside: Outside<'_>,
) -> Option<String> {
    let file = Some(Path::new(&origin.label)).filter(|file| file.is_file());
    let plain = match file.and_then(Path::file_name) {
        Some(name) => format!("{}, from {}", secret.label, name.display()),
        None => secret.label.clone(),
    };
    let plain = printable(&plain).to_string();
    let mut line = plain.clone();
    if file.is_some_and(|file| repository.lists_as_ignored(file)) {
        line += ", which is in .gitignore";
    }
    let is_listed = outside.listed.is_some_and(|listed| listed.contains(&line) || listed.contains(&plain));
    let is_in_repository = || match file {
        Some(file) => repository.has_file(file),
        None => repository.has_text(&secret.text),
    };
    (is_listed || outside.asks_repository && !is_in_repository()).then_some(line)
}

/// Puts a digest in the place of each credential that no value gave, such as one that is written in a template.
pub(super) fn replace_credentials(objects: &mut [Object], public: &[Text]) {
    for object in objects {
        let original = object.data.clone();
        let Some(fields) = object.data.as_map_mut() else { continue };
        recognize::in_object(&original, &mut |path, text, mut parts| {
            parts.retain(|part| !public.iter().any(|public| public.contains(&text[part.clone()])));
            if !parts.is_empty() {
                values::place(fields, path, with_digests(text, &parts).into());
            }
        });
    }
}
