//! Which requests a policy's `matchConstraints`, or a binding's `matchResources`, take in.

use chartproof_gocompat::Data;

use super::Request;
use crate::field::Field;
use crate::rules::selects;
use crate::{group_of, identity};

/// The one label that every Namespace has.
const NAME_LABEL: &str = "kubernetes.io/metadata.name";

pub enum Match {
    Yes,
    No,
    /// It depends on this, which is not known.
    Depends(&'static str),
}

pub fn of(constraints: Field, request: &Request) -> Match {
    let takes_other_versions = constraints.key("matchPolicy").text() != "Exact";
    let is_named =
        |rules: Field, any_version: bool| rules.items().any(|rule| names(rule, request, any_version));
    let rules = constraints.key("resourceRules");
    let is_selected = |object: &Data| selects(constraints.key("objectSelector"), labels(object));
    if is_named(constraints.key("excludeResourceRules"), takes_other_versions)
        || !rules.is_empty() && !is_named(rules, takes_other_versions)
        || !is_selected(request.object) && !request.old.is_some_and(is_selected)
    {
        return Match::No;
    }
    match of_namespace(constraints.key("namespaceSelector"), request) {
        Match::Yes if !rules.is_empty() && !is_named(rules, false) => {
            Match::Depends("another version of the object")
        }
        of_namespace => of_namespace,
    }
}

fn labels(object: &Data) -> Option<&Data> {
    object.at(&["metadata", "labels"])
}

fn names(rule: Field, request: &Request, any_version: bool) -> bool {
    let has = |key, wanted| rule.key(key).lists("*") || rule.key(key).lists(wanted);
    let api_version = identity(request.object).0;
    let scope = if request.namespace_name().is_empty() { "Cluster" } else { "Namespaced" };
    let resources = rule.key("resources");
    let names = rule.key("resourceNames");
    has("operations", request.operation())
        && has("apiGroups", group_of(api_version))
        && (any_version || has("apiVersions", request.version()))
        && resources.items().any(|it| ["*", request.resource].contains(&it.text().trim_end_matches("/*")))
        && ["*", scope].contains(&rule.key("scope").text_or("*"))
        && (names.is_empty() || names.lists(request.name()))
}

fn of_namespace(selector: Field, request: &Request) -> Match {
    let is_namespace = identity(request.object) == ("v1", "Namespace");
    let name = if is_namespace { request.name() } else { request.namespace_name() };
    if name.is_empty() {
        return Match::Yes;
    }
    let namespace = if is_namespace { Some(request.object) } else { request.namespace };
    let expressions = selector.key("matchExpressions").items().map(|it| it.key("key").text());
    let mut keys = selector.key("matchLabels").entries().map(|(key, _)| key).chain(expressions);
    if namespace.is_none() && keys.any(|key| key != NAME_LABEL) {
        return Match::Depends("the labels of a Namespace that is not given");
    }
    let mut all = namespace.and_then(labels).and_then(Data::as_map).cloned().unwrap_or_default();
    all.insert(NAME_LABEL, name);
    if selects(selector, Some(&all.into())) { Match::Yes } else { Match::No }
}
