//! The rules by which an input is suspected of being secret.

use std::ops::Range;

use chartproof_gocompat::{Data, Step};

use super::mask;
use super::recognize::{self, Scalar};
use crate::render::Inputs;

/// An older golden is checked by the rules that it was written with, so there is more than one set.
pub(crate) trait Guess {
    /// The paths of the values that Secrets gave.
    fn paths_from_secrets(&self, inputs: &Inputs) -> Vec<Vec<Step>>;

    /// The texts from Secrets that were filled into other values.
    fn filled_in(&self, inputs: &Inputs) -> Vec<String>;

    /// Whether its place among `values` says that all of a scalar is a credential.
    fn is_named(&self, values: &Data, scalar: &Scalar<'_>, text: &str) -> bool;

    /// Where a longer text holds credentials.
    fn parts(&self, text: &str) -> Vec<Range<usize>>;

    /// What a rendered object holds in the places where secrets belong.
    fn written(&self, object: &Data) -> Vec<String>;
}

/// The rules of this release.
pub(crate) struct Current;

impl Guess for Current {
    fn paths_from_secrets(&self, inputs: &Inputs) -> Vec<Vec<Step>> {
        let release = &inputs.release;
        release.values.secret_paths(inputs.dialect, &release.limits).unwrap_or_default()
    }

    fn filled_in(&self, inputs: &Inputs) -> Vec<String> {
        inputs.release.values.filled_in_texts()
    }

    fn is_named(&self, _: &Data, scalar: &Scalar<'_>, text: &str) -> bool {
        scalar.is_credential(text)
    }

    fn parts(&self, text: &str) -> Vec<Range<usize>> {
        recognize::parts(text)
    }

    fn written(&self, object: &Data) -> Vec<String> {
        let mut texts = mask::contents(object);
        texts.extend(recognize::texts_in_object(object));
        texts
    }
}
