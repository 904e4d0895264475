//! What version 2 of goldens took for a secret, so that one of those can be checked until it is updated.

use std::ops::Range;

use chartproof_gocompat::{Data, Step};

use crate::analysis::secrets::guess::{Current, Guess};
use crate::analysis::secrets::mask;
use crate::analysis::secrets::recognize::{Scalar, each_scalar};
use crate::render::Inputs;

#[rustfmt::skip]
const ENDINGS: &[&str] = &[
    "password", "passwords", "passwd", "passphrase", "token", "tokens", "secret", "credential", "credentials", "apikey",
    "apikeys", "secretkey", "accesskey", "privatekey", "encryptionkey", "signingkey", "masterkey", "licensekey",
    "accountkey",
];

pub(super) struct Version2;

impl Guess for Version2 {
    /// A value was secret as a whole if a Secret's variable was in it, and so was all of a ConfigMap that had one.
    fn paths_from_secrets(&self, inputs: &Inputs) -> Vec<Vec<Step>> {
        let values = &inputs.release.values;
        let mut found = Current.paths_from_secrets(inputs);
        if values.filled_in_texts().is_empty() {
            return found;
        }
        let mut paths = Vec::new();
        let mut texts = Vec::new();
        each_scalar(&inputs.given.clone().into(), &mut |scalar| {
            paths.push(scalar.path.to_vec());
            texts.push(scalar.value.scalar_text().unwrap_or_default());
        });
        let origins = values.origins(&paths, inputs.dialect, &inputs.release.limits).unwrap_or_default();
        for ((path, text), origin) in paths.into_iter().zip(texts).zip(origins) {
            let Some(origin) = origin else { continue };
            let (filled_in, is_inline) = values.filled_into(&origin);
            let counts = |variable: &String| !is_inline || text.contains(variable.trim_matches(['"', '\'']));
            if filled_in.variables.iter().any(counts) {
                found.push(path);
            }
        }
        found
    }

    fn filled_in(&self, _: &Inputs) -> Vec<String> {
        Vec::new()
    }

    fn is_named(&self, values: &Data, scalar: &Scalar<'_>, _: &str) -> bool {
        let key = key_of(values, scalar.path);
        let word = key.to_ascii_lowercase().replace(['_', '-', '.'], "");
        let last = key.rsplit(['_', '-', '.']).next().unwrap_or(key).to_ascii_lowercase();
        let is_short_form = last == "pass" || last == "pwd" || key.ends_with("Pass");
        (is_short_form || ENDINGS.iter().any(|ending| word.ends_with(ending)))
            && !word.contains("existing")
            && !word.contains("pullsecret")
    }

    fn parts(&self, _: &str) -> Vec<Range<usize>> {
        Vec::new()
    }

    fn written(&self, object: &Data) -> Vec<String> {
        mask::contents(object)
    }
}

/// The key that says what the value at `path` is.
fn key_of<'a>(values: &'a Data, path: &'a [Step]) -> &'a str {
    let mut key = "";
    let mut parent = values;
    for step in path {
        let Some(child) = parent.follow(std::slice::from_ref(step)) else { break };
        if let Step::Key(own) = step {
            let is_in_passwords = key.to_ascii_lowercase().ends_with("passwords") && child.as_str().is_some();
            if &**own == "value" {
                key = parent.get("name").and_then(Data::as_str).unwrap_or(key);
            } else if !is_in_passwords {
                key = own;
            }
        }
        parent = child;
    }
    key
}
