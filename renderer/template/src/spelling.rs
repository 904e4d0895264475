//! Finds the known name that a misspelt one was meant to be.

/// Comparing takes time quadratic in the length, and nobody types longer names.
const LONGEST: usize = 100;

/// The nearest of `known`, if it differs only in case, or by one slip in four letters and two at most.
pub fn nearest<'k>(name: &[u8], known: impl IntoIterator<Item = &'k [u8]>) -> Option<&'k str> {
    let lower = str::from_utf8(name).ok().filter(|name| name.len() <= LONGEST)?.to_ascii_lowercase();
    let slips = (name.len() / 4).min(2);
    let candidates =
        known.into_iter().filter(|&other| other != name && other.len().abs_diff(name.len()) <= slips);
    let ranked = candidates
        .filter_map(|other| str::from_utf8(other).ok())
        .map(|other| (strsim::osa_distance(&lower, &other.to_ascii_lowercase()), other));
    ranked.min().filter(|&(distance, _)| distance <= slips).map(|(_, other)| other)
}

/// What to add to the message about the unknown `name`, which may be nothing.
pub fn hint<'k>(name: &[u8], known: impl IntoIterator<Item = &'k [u8]>) -> String {
    nearest(name, known).map(|near| format!("; did you mean {near:?}?")).unwrap_or_default()
}
