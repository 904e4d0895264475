//! Reads the live objects in few requests, and holds few of them at a time.

use std::collections::BTreeMap;

use chartproof_gocompat::Data;
use foldhash::HashMap;

use crate::Result;
use crate::analysis::RenderedObject;
use crate::base::names::group_of;
use crate::cluster::{Answer, Discovery, ObjectQuery, Session};

/// From this many objects of one kind and namespace, a list by their shared labels is cheaper.
const LISTED_BY_LABEL: usize = 16;
/// A list without a selector also brings everybody else's objects, so it must save more.
const LISTED_WHOLE: usize = 100;
/// How many single reads are held in memory together.
const BATCH: usize = 64;

pub(super) enum Live {
    Found(Data),
    Absent,
    /// With the reason.
    Unreadable(String),
}

pub(super) fn items(list: &Data) -> &[Data] {
    list.get("items").and_then(Data::as_list).unwrap_or_default()
}

/// Calls `visit` once for each entry. `is_helms` says that Helm has put its label on them.
pub(super) fn read_each(
    session: &Session,
    entries: &[&RenderedObject],
    is_helms: bool,
    visit: &mut dyn FnMut(&RenderedObject, Live) -> Result<()>,
) -> Result<()> {
    let discovery = session.discovery()?;
    let mut groups: BTreeMap<ObjectQuery, Vec<&RenderedObject>> = BTreeMap::new();
    for &entry in entries {
        match obstacle(entry, &discovery) {
            Some(reason) => visit(entry, Live::Unreadable(reason))?,
            None => groups.entry(list_query(entry)).or_default().push(entry),
        }
    }
    let mut singles = Vec::new();
    for (query, group) in groups {
        let label_selector = selector(&group, is_helms);
        let least = if label_selector.is_empty() { LISTED_WHOLE } else { LISTED_BY_LABEL };
        // Among all the Secrets of a namespace are Helm's own, of up to a megabyte each.
        if group.len() < least || (label_selector.is_empty() && query.kind == "Secret") {
            singles.extend(group);
            continue;
        }
        let list = match session.read_all(vec![ObjectQuery { label_selector, ..query }])?.pop() {
            Some(Answer::Found(list)) => list,
            _ => Data::Null,
        };
        let named = items(&list).iter().filter_map(|it| Some((it.at(&["metadata", "name"])?.as_str()?, it)));
        let by_name: HashMap<&str, &Data> = named.collect();
        for entry in group {
            match by_name.get(&*entry.key.name) {
                Some(&object) => visit(entry, Live::Found(object.clone()))?,
                // The list may be forbidden, or the object may have lost a label.
                None => singles.push(entry),
            }
        }
    }
    for batch in singles.chunks(BATCH) {
        let query =
            |entry: &&RenderedObject| ObjectQuery { name: entry.key.name.to_string(), ..list_query(entry) };
        for (entry, answer) in batch.iter().zip(session.read_all(batch.iter().map(query).collect())?) {
            let live = match answer {
                Answer::Found(object) => Live::Found(object),
                Answer::NotFound => Live::Absent,
                Answer::Forbidden(reason) => Live::Unreadable(reason),
                Answer::Unrecorded(_) => Live::Unreadable("the snapshot has no record of it".into()),
            };
            visit(entry, live)?;
        }
    }
    Ok(())
}

fn list_query(entry: &RenderedObject) -> ObjectQuery {
    ObjectQuery {
        api_version: entry.api_version().into(),
        kind: entry.key.kind.to_string(),
        namespace: entry.key.namespace.as_deref().unwrap_or_default().into(),
        ..ObjectQuery::default()
    }
}

/// Why the server's "not found" would not mean that the object is gone.
fn obstacle(entry: &RenderedObject, discovery: &Discovery) -> Option<String> {
    let api_version = entry.api_version();
    let kind = &*entry.key.kind;
    let is_invalid = |text: &str| matches!(text, "." | "..") || text.contains(['/', '%']);
    if entry.data.at(&["metadata", "name"]).is_none_or(Data::is_null) {
        Some("the server generates its name".into())
    } else if is_invalid(&entry.key.name) || entry.key.namespace.as_deref().is_some_and(is_invalid) {
        Some("no object can have this name or namespace".into())
    } else if discovery.serves(api_version, kind) {
        None
    } else if discovery.lacks_kinds_of(api_version) {
        Some(format!("the cluster's API {api_version} does not answer"))
    } else {
        let other = discovery.versions_serving(api_version, kind).next()?;
        Some(format!("the cluster serves this kind as {other}, and not as {api_version}"))
    }
}

/// Selects by the labels that all of `group` have.
fn selector(group: &[&RenderedObject], is_helms: bool) -> String {
    const MANAGED_BY: &str = "app.kubernetes.io/managed-by";
    let is_plain = |text: &str| {
        text.len() < 64
            && text.starts_with(|c: char| c.is_ascii_alphanumeric())
            && text.ends_with(|c: char| c.is_ascii_alphanumeric())
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
    };
    let labels = group.first().and_then(|entry| entry.data.at(&["metadata", "labels"])?.as_map());
    let shared = labels.into_iter().flat_map(|labels| labels.iter()).filter_map(|(key, value)| {
        let text = value.as_str().filter(|text| is_plain(text) && key.splitn(2, '/').all(is_plain))?;
        let has = |entry: &&RenderedObject| entry.data.at(&["metadata", "labels", key]) == Some(value);
        (&**key != MANAGED_BY && group.iter().all(has)).then(|| format!("{key}={text}"))
    });
    shared.chain(is_helms.then(|| format!("{MANAGED_BY}=Helm"))).collect::<Vec<_>>().join(",")
}

/// The live autoscalers, each namespace's read when it is first asked about.
pub(super) struct Autoscalers<'a> {
    session: &'a Session,
    /// The desired ones, which have to do where the live ones may not be listed.
    desired: Vec<&'a RenderedObject>,
    by_namespace: HashMap<String, Option<Data>>,
}

impl<'a> Autoscalers<'a> {
    const KIND: &'static str = "HorizontalPodAutoscaler";

    pub fn new(session: &'a Session, entries: &[&'a RenderedObject]) -> Self {
        let desired = entries.iter().copied().filter(|entry| &*entry.key.kind == Self::KIND).collect();
        Autoscalers { session, desired, by_namespace: HashMap::default() }
    }

    /// Whether one of them decides the replicas of `target`.
    pub fn scale(&mut self, target: &RenderedObject, is_zero: bool) -> Result<bool> {
        let Some(namespace) = target.key.namespace.as_deref() else { return Ok(false) };
        if !self.by_namespace.contains_key(namespace) {
            let api_version = "autoscaling/v1".into();
            let kind = Self::KIND.into();
            let query =
                ObjectQuery { api_version, kind, namespace: namespace.into(), ..ObjectQuery::default() };
            let list = match self.session.read_all(vec![query])?.pop() {
                Some(Answer::Found(list)) => Some(list),
                _ => None,
            };
            self.by_namespace.insert(namespace.into(), list);
        }
        let aims_at_target = |autoscaler: &Data| {
            let text = |key| autoscaler.at(&["spec", "scaleTargetRef", key]).and_then(Data::as_str);
            // An autoscaler neither goes to zero nor leaves it, unless an operator such as KEDA drives it.
            let reaches_zero = autoscaler.at(&["spec", "minReplicas"]) == Some(&Data::Int(0))
                || autoscaler.at(&["metadata", "ownerReferences"]).is_some();
            (reaches_zero || !is_zero)
                && text("kind") == Some(&target.key.kind)
                && text("name") == Some(&target.key.name)
                && text("apiVersion").is_none_or(|api| group_of(api) == &*target.key.group)
        };
        Ok(match &self.by_namespace[namespace] {
            Some(list) => items(list).iter().any(aims_at_target),
            None => self
                .desired
                .iter()
                .any(|it| it.key.namespace == target.key.namespace && aims_at_target(&it.data)),
        })
    }
}
