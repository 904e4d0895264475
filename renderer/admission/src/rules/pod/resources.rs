//! Requests and limits.

use crate::field::{Field, quoted};
use crate::quantity::Quantity;
use crate::syntax::Syntax;

/// `claims` are the pod's own.
pub fn check(resources: Field, claims: Field) {
    let (limits, requests) = (resources.at("limits"), resources.at("requests"));
    for (name, entry) in limits.entries().chain(requests.entries()) {
        container_resource(name, entry);
        amount(name, entry);
        let page = name.strip_prefix("hugepages-").and_then(Quantity::parse).map(Quantity::thousandths);
        if let (Some(page @ 1..), Some(size)) = (page, thousandths(entry)) {
            entry.refuse_if(entry.since(21) && size % page != 0, "this is not a whole number of pages");
            let has_basis = [limits, requests].iter().any(|it| it.has("cpu") || it.has("memory"));
            entry.refuse_if(!has_basis, "huge pages need a request or a limit of cpu or memory too");
        }
    }
    for (name, request) in requests.entries() {
        let (asked, limit) = (thousandths(request), thousandths(limits.key(name)));
        if is_extended(name) || name.starts_with("hugepages-") {
            request.refuse_if(
                asked != limit,
                "this resource cannot be overcommitted, so it needs an equal limit",
            );
        } else if limit.is_some() && asked > limit {
            let limit = limits.key(name).data.scalar_text().unwrap_or_default();
            request.refuse(format!("the request is above the limit of {}", quoted(&limit)));
        }
    }
    if resources.since(34) {
        for name in resources.at("claims").items().map(|claim| claim.at("name").required()) {
            let is_known =
                claims.data.as_list().unwrap_or_default().iter().any(|it| it.get("name") == Some(name.data));
            name.refuse_if(name.is_set() && !is_known, "the pod has no resource claim of this name");
        }
    }
}

/// What is asked for the pod as a whole.
pub fn of_pod(spec: Field) {
    let resources = spec.at("resources");
    check(resources, spec.at("resourceClaims"));
    for (name, entry) in resources.at("limits").entries().chain(resources.at("requests").entries()) {
        let is_shared = matches!(name, "cpu" | "memory") || name.starts_with("hugepages-");
        entry.refuse_if(!is_shared, "a pod as a whole can ask only for cpu, memory and huge pages");
    }
}

pub fn thousandths(field: Field) -> Option<i128> {
    Quantity::of(field.data).map(Quantity::thousandths)
}

/// Whether a resource is one that a device plugin or an operator brings.
pub fn is_extended(name: &str) -> bool {
    name.contains('/') && !name.contains("kubernetes.io/")
}

pub fn container_resource(name: &str, entry: Field) {
    if name.contains('/') {
        entry.check_text(name, Syntax::QualifiedName);
        entry.refuse_if(
            is_extended(name) && name.starts_with("requests."),
            "a resource cannot start with requests.",
        );
    } else if !matches!(name, "cpu" | "memory" | "ephemeral-storage") && !name.starts_with("hugepages-") {
        entry.refuse(format!(
            "{} is not cpu, memory, ephemeral-storage, hugepages-SIZE, or a name with a domain",
            quoted(name)
        ));
    }
}

pub fn amount(name: &str, entry: Field) {
    let Some(amount) = Quantity::of(entry.data) else { return };
    entry.refuse_if(amount < Quantity::ZERO, "this cannot be negative");
    let is_counted = is_extended(name) && !name.starts_with("requests.");
    entry.refuse_if(is_counted && !amount.is_whole(), "this resource is counted in whole numbers");
}
