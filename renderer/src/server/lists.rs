//! Pairing the items of two lists: by a merge key, or else by their order.

use chartproof_gocompat::{Data, Text};
use foldhash::HashSet;
use similar::{Algorithm, DiffOp};

/// The keys that can name a list's items, the likeliest first. The first that every item has, with
/// no value twice, is taken.
pub(crate) const MERGE_KEYS: &[&str] = &[
    "name",
    "mountPath",
    "devicePath",
    "containerPort",
    "port",
    "ip",
    "host",
    "path",
    "key",
    "topologyKey",
    "alert",
    "type",
];

/// Lists whose order means nothing to Kubernetes.
const UNORDERED: &[&str] = &["containers", "volumes", "volumeMounts", "ports", "imagePullSecrets", "env"];

/// Whether the order of the list `field` means anything to Kubernetes.
pub(crate) fn heeds_order(field: &str, items: &[Data]) -> bool {
    // `$(NAME)` expands only variables that come before it.
    let refers_back =
        |item: &Data| item.get("value").and_then(Data::as_str).is_some_and(|v| v.contains("$("));
    !UNORDERED.contains(&field) || items.iter().any(refers_back)
}

/// Each item's value of `key`, if that tells all of them apart.
pub(crate) fn names(items: &[Data], key: &str) -> Option<Vec<Text>> {
    let names: Vec<Text> = items.iter().map(|item| item.get(key)?.scalar_text()).collect::<Option<_>>()?;
    (names.iter().collect::<HashSet<_>>().len() == names.len()).then_some(names)
}

/// The edits from one sequence to another. Where the shortest would take quadratic time to find, this Myers settles
/// for a good one after a number of steps, as git's does. So the result never depends on the clock.
pub fn edits(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    similar::capture_diff_slices(Algorithm::Myers, old, new)
}
