//! Hints for misspelt names, which in a template are bytes.

use chartproof_gocompat::spelling;

/// The one of `known` that `name` was probably meant to be.
pub fn nearest<'k>(name: &[u8], known: impl IntoIterator<Item = &'k [u8]>) -> Option<&'k str> {
    let known = known.into_iter().filter_map(|other| str::from_utf8(other).ok());
    spelling::nearest(str::from_utf8(name).ok()?, known)
}

/// What to add to the message about the unknown `name`, which may be nothing.
pub fn hint<'k>(name: &[u8], known: impl IntoIterator<Item = &'k [u8]>) -> String {
    nearest(name, known).map(|near| format!("; did you mean {near:?}?")).unwrap_or_default()
}
