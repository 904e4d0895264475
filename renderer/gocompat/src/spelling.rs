//! Finds the known name that a misspelt one was meant to be. Every "did you mean" uses this one measure.

/// Comparing takes time quadratic in the length, and nobody types longer names.
const LONGEST: usize = 200;

/// How many letters must be added, dropped, replaced or swapped to make one name of the other. Case does not count.
pub fn slips(one: &str, other: &str) -> usize {
    let longer = one.len().max(other.len());
    if longer > LONGEST {
        return if one == other { 0 } else { longer };
    }
    strsim::osa_distance(&one.to_lowercase(), &other.to_lowercase())
}

/// The other name of `known` that is nearest to `name`, if it is near: one slip in four letters, and three at most.
pub fn nearest<'k>(name: &str, known: impl IntoIterator<Item = &'k str>) -> Option<&'k str> {
    let allowed = (name.len() / 4).min(3);
    let candidates =
        known.into_iter().filter(|&other| other != name && other.len().abs_diff(name.len()) <= allowed);
    let (distance, nearest) = candidates.map(|other| (slips(name, other), other)).min()?;
    (distance <= allowed).then_some(nearest)
}

/// All of `known`, however far, for a list to choose from: those that contain `name` first, then the nearest.
pub fn ranked<'k>(name: &str, known: impl IntoIterator<Item = &'k str>) -> Vec<&'k str> {
    let mut known: Vec<_> = known.into_iter().collect();
    known.sort_by_cached_key(|&other| (!other.contains(name), slips(name, other), other));
    known
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_longer_name_may_have_more_slips() {
        let known = ["tag", "image", "replicas", "serviceAccountName"];
        assert_eq!(nearest("TAG", known), Some("tag"));
        assert_eq!(nearest("tug", known), None);
        assert_eq!(nearest("imgae", known), Some("image"));
        assert_eq!(nearest("imgea", known), None);
        assert_eq!(nearest("servcAccountNam", known), Some("serviceAccountName"));
        assert_eq!(nearest("replicas", known), None);
    }

    #[test]
    fn a_name_that_holds_the_wanted_one_ranks_first() {
        assert_eq!(ranked("shop", ["zebra", "stop", "team/shop"]), ["team/shop", "stop", "zebra"]);
    }

    #[test]
    fn huge_names_that_differ_are_far_apart() {
        let name = "a".repeat(1 << 20);
        assert_eq!(nearest(&name, [format!("{name}b").as_str()]), None);
    }
}
