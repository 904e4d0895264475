//! How Helm labels the objects in which it stores a release, one for each revision.

use chartproof_gocompat::Data;

use super::{ObjectQuery, wire};

const SELECTOR: &str = "owner=helm,name=";

pub(super) fn selector(name: &str) -> String {
    [SELECTOR, name].concat()
}

/// The release whose revisions a query asks for.
pub(super) fn named_by(query: &ObjectQuery) -> Option<&str> {
    query.label_selector.strip_prefix(SELECTOR)
}

/// The revision that an upgrade would follow. After `uninstall --keep-history` there is none.
pub(super) fn latest_revision(list: &Data, name: &str) -> Option<u32> {
    // A host's source may not have applied the selector.
    let own = |item: &&Data| label(item, "owner") == Some("helm") && label(item, "name") == Some(name);
    let numbered = |item| Some((label(item, "version")?.parse::<u32>().ok()?, label(item, "status")));
    let (revision, status) = wire::items(list).iter().filter(own).filter_map(numbered).max()?;
    (status != Some("uninstalled")).then_some(revision)
}

pub(super) fn label<'a>(object: &'a Data, key: &str) -> Option<&'a str> {
    object.at(&["metadata", "labels", key])?.as_str()
}
