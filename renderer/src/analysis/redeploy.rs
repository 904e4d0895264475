//! A second deploy: which values a real install keeps, and a side makes anew.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chartproof_gocompat::{Data, Map};
use chartproof_template::{Lookup, Query};

use crate::analysis::fields::{Difference, differences};
use crate::analysis::variance::varying_parts;
use crate::analysis::{Analysis, Inventory, Problem, RenderedObject, Run, SECOND_SEED};
use crate::base::names::group_of;
use crate::manifest::Role;
use crate::render::Plan;
use crate::report::FindingKind;
use crate::server::{Key, is_secret, stored_value};

/// The upgrade that follows `first`, if it could keep anything that was generated.
pub(crate) fn upgrade(analysis: &Analysis<'_>, first: &Run) -> Option<Arc<Run>> {
    first.objects().filter(|objects| objects.used_lookup)?;
    let plan = next_deploy(first)?;
    let mut upgrade = plan.clone();
    (upgrade.world.is_upgrade, upgrade.world.revision) = (true, plan.world.revision.saturating_add(1));
    let upgrade = analysis.run_traced(&first.name, upgrade);
    // Some charts refuse every upgrade until one password is given, and keep the others all the same.
    Some(if upgrade.outcome.is_ok() { upgrade } else { analysis.run_traced(&first.name, plan) })
}

fn next_deploy(first: &Run) -> Option<Plan> {
    let mut plan = Plan { entropy: SECOND_SEED, ..first.plan.clone()? };
    if let Some(cluster) = plan.world.lookup.take() {
        let release = &plan.inputs.release;
        let owner = [release.name.clone(), release.namespace_or_default().into()];
        plan.world.lookup = Some(Arc::new(Deployed { objects: first.outcome.clone().ok()?, owner, cluster }));
    }
    Some(plan)
}

/// The `unstable` problems of `side`, given both deploys of the real install. Each holds the two second
/// deploys against each other, so that the `lookup` behind it can be found.
pub(crate) fn unstable(
    analysis: &Analysis<'_>,
    [first, second]: [&Arc<Run>; 2],
    side: &Arc<Run>,
) -> Vec<Problem> {
    let (Some(installed), Some(upgraded), Some(objects)) =
        (first.objects(), second.objects(), side.objects())
    else {
        return Vec::new();
    };
    let Some(plan) = next_deploy(side).filter(|_| objects.used_entropy) else { return Vec::new() };
    let again = analysis.run(&side.name, plan);
    let Some(redeployed) = again.objects() else { return Vec::new() };

    let unstable = |expected: &RenderedObject| {
        let before = objects.counterpart(&expected.key, installed).filter(|entry| entry.counts)?;
        let after = redeployed.get(&before.key).filter(|after| !Arc::ptr_eq(&before.data, &after.data))?;
        // An object that the upgrade no longer prints stays as it is, if Helm does not delete it.
        let stays =
            expected.role != Role::Object || expected.annotation("helm.sh/resource-policy") == Some("keep");
        let kept = upgraded.get(&expected.key).or(stays.then_some(expected))?;
        let is_kept = |field: &Difference| {
            let [old, new, made, remade] =
                [expected, kept, before, after].map(|it| stored_value(&it.data, &field.path));
            old.zip(made).is_some_and(|(old, made)| {
                varying_parts(&old, new.as_ref()) < varying_parts(&made, remade.as_ref())
            })
        };
        let differences: Vec<_> =
            differences(&before.data, &after.data).into_iter().filter(is_kept).collect();
        let problem = Problem { differences, ..Problem::new(FindingKind::Unstable, second, &again, "") };
        (!problem.differences.is_empty()).then(|| problem.about(Some(expected), Some(after)))
    };
    installed.created().filter_map(unstable).collect()
}

/// The cluster after a first deploy.
struct Deployed {
    objects: Arc<Inventory>,
    /// The release's name and namespace.
    owner: [String; 2],
    cluster: Arc<dyn Lookup + Send>,
}

impl Lookup for Deployed {
    fn lookup(&self, query: &Query) -> Result<Option<Data>, String> {
        let group = group_of(&query.api_version);
        if !query.name.is_empty() {
            let key = |namespace| Key {
                group: group.into(),
                kind: query.kind.as_str().into(),
                namespace,
                name: query.name.as_str().into(),
                repeat: 0,
            };
            let entry = self
                .objects
                .get(&key(Some(query.namespace.as_str().into())))
                .or_else(|| self.objects.get(&key(None)));
            return match entry.filter(|entry| is_left_behind(entry)) {
                Some(entry) => Ok(Some(self.stored(entry))),
                None => self.cluster.lookup(query),
            };
        }
        let is_listed = |entry: &&RenderedObject| {
            let Key { namespace, kind, .. } = &entry.key;
            (&*entry.key.group, &**kind) == (group, &*query.kind)
                && (query.namespace.is_empty() || namespace.as_deref().is_none_or(|it| it == query.namespace))
                && is_left_behind(entry)
        };
        let mut items: Vec<Data> =
            self.objects.entries.iter().filter(is_listed).map(|entry| self.stored(entry)).collect();
        let others = self.cluster.lookup(query)?;
        if items.is_empty() {
            return Ok(others);
        }
        let identity = |item: &Data| {
            ["namespace", "name"].map(|key| item.at(&["metadata", key]).and_then(Data::scalar_text))
        };
        let own: foldhash::HashSet<_> = items.iter().map(identity).collect();
        let others = others.as_ref().and_then(|list| list.get("items")?.as_list()).unwrap_or_default();
        items.extend(others.iter().filter(|item| !own.contains(&identity(item))).cloned());
        items.sort_by_cached_key(identity);
        let kind = format!("{}List", query.kind);
        let list = [
            ("apiVersion", query.api_version.as_str().into()),
            ("kind", kind.into()),
            ("items", items.into()),
        ];
        Ok(Some(Data::Map(list.into_iter().collect())))
    }
}

fn is_left_behind(entry: &RenderedObject) -> bool {
    let cleaned_up =
        entry.annotation("helm.sh/hook-delete-policy").is_some_and(|it| it.contains("hook-succeeded"));
    entry.counts && if let Role::Hook(events) = entry.role { events.install && !cleaned_up } else { true }
}

impl Deployed {
    /// The object as a `lookup` finds it.
    fn stored(&self, entry: &RenderedObject) -> Data {
        let table = |data: &Map, key: &str| data.get(key).and_then(Data::as_map).cloned().unwrap_or_default();
        let mut object = entry.data.as_map().cloned().unwrap_or_default();
        let mut metadata = table(&object, "metadata");
        if let Some(namespace) = &entry.key.namespace {
            metadata.insert("namespace", &**namespace);
        }
        if entry.role == Role::Object {
            let (mut labels, mut annotations) = (table(&metadata, "labels"), table(&metadata, "annotations"));
            labels.insert("app.kubernetes.io/managed-by", "Helm");
            annotations.insert("meta.helm.sh/release-name", self.owner[0].as_str());
            annotations.insert("meta.helm.sh/release-namespace", self.owner[1].as_str());
            metadata.insert("labels", labels);
            metadata.insert("annotations", annotations);
        }
        object.insert("metadata", metadata);
        if is_secret(&entry.data) && object.contains_key("stringData") {
            let mut data = table(&object, "data");
            for (key, value) in table(&object, "stringData").iter() {
                data.insert(key.clone(), BASE64_STANDARD.encode(&*value.scalar_text().unwrap_or_default()));
            }
            object.remove("stringData");
            object.insert("data", data);
        }
        object.into()
    }
}
