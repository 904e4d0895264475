//! The files in which two copies of a chart differ.

use std::collections::BTreeMap;

use bytes::Bytes;
use chartproof_gocompat::{Text, yaml};

use crate::base::names::within_own_chart;
use crate::{Chart, Limits};

/// One path with its contents in each chart.
pub(crate) struct FilePair {
    pub path: Text,
    pub old: Option<Bytes>,
    pub new: Option<Bytes>,
}

/// The files that differ, by path. `helm package` writes Chart.yaml and the lock files anew, so those
/// are compared as data.
pub(crate) fn differing_files(old: &Chart, new: &Chart, limits: &Limits) -> Vec<FilePair> {
    let mut pairs: BTreeMap<&Text, [Option<&Bytes>; 2]> = BTreeMap::new();
    for (side, chart) in [old, new].into_iter().enumerate() {
        chart.files().iter().for_each(|file| pairs.entry(&file.name).or_default()[side] = Some(&file.bytes));
    }
    let metadata = |bytes: &Bytes| {
        Chart::from_files([("Chart.yaml", bytes.to_vec())], limits)
            .ok()
            .map(|chart| chart.metadata().to_map().into())
    };
    let lock = |bytes: &Bytes| {
        let mut lock = yaml::read_with(bytes, &limits.yaml()).ok()?;
        lock.as_map_mut()?.remove("generated");
        Some(lock)
    };
    // Packaging may move the dependencies of requirements.yaml into Chart.yaml.
    let has_same_metadata = old.metadata().to_map() == new.metadata().to_map();
    let differs = |path: &str, [old, new]: &[Option<&Bytes>; 2]| {
        if has_same_metadata && matches!(path, "Chart.yaml" | "requirements.yaml") {
            return false;
        }
        let read: &dyn Fn(&Bytes) -> Option<chartproof_gocompat::Data> = match within_own_chart(path) {
            "Chart.yaml" => &metadata,
            "Chart.lock" | "requirements.lock" => &lock,
            _ => return old != new,
        };
        old != new && old.and_then(read).is_none_or(|old| Some(old) != new.and_then(read))
    };
    let pairs = pairs.into_iter().filter(|(path, pair)| differs(path, pair));
    pairs
        .map(|(path, [old, new])| FilePair { path: path.clone(), old: old.cloned(), new: new.cloned() })
        .collect()
}
