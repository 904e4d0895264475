//! A container's variables, and the references to a pod's own fields that volumes share with them.

use crate::field::{Field, quoted};
use crate::quantity::Quantity;
use crate::syntax::Syntax;

const POD_FIELDS: &[&str] = &[
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "spec.nodeName",
    "spec.serviceAccountName",
    "status.hostIP",
    "status.hostIPs",
    "status.podIP",
    "status.podIPs",
];

pub fn check(container: Field) {
    let name_syntax = if container.since(32) { Syntax::Variable } else { Syntax::StrictVariable };
    for variable in container.at("env").items() {
        variable.at("name").required().is(name_syntax);
        let source = variable.at("valueFrom");
        if !source.is_set() {
            continue;
        }
        variable.at("value").nonempty().forbidden("together with valueFrom");
        if !source.has("fileKeyRef") {
            source.exactly_one_of(&["configMapKeyRef", "secretKeyRef", "fieldRef", "resourceFieldRef"]);
        }
        source.at("fieldRef").if_set(|reference| pod_field(reference, POD_FIELDS));
        source.at("resourceFieldRef").if_set(resource_field);
        for reference in
            ["configMapKeyRef", "secretKeyRef"].map(|key| source.at(key)).iter().filter(|it| it.is_set())
        {
            reference.at("name").required().is(Syntax::Subdomain);
            reference.at("key").required().is(Syntax::ConfigKey);
        }
    }
    for source in container.at("envFrom").items() {
        source.at("prefix").nonempty().is(name_syntax);
        source.exactly_one_of(&["configMapRef", "secretRef"]);
        for reference in
            ["configMapRef", "secretRef"].map(|key| source.at(key)).iter().filter(|it| it.is_set())
        {
            // The server checks this name as it does a prefix, which may end in a dash.
            let name = reference.at("name").required();
            if !name.text().ends_with('-') || !Syntax::Subdomain.allows(&format!("{}a", name.text())) {
                name.is(Syntax::Subdomain);
            }
        }
    }
}

/// A `fieldRef`, which can name one of `allowed`, or a single label or annotation.
pub fn pod_field(reference: Field, allowed: &[&str]) {
    reference.at("apiVersion").nonempty().one_of(&["v1"]);
    let path = reference.at("fieldPath").required();
    match path.text().strip_suffix("']").and_then(|rest| rest.split_once("['")) {
        Some(("metadata.labels", key)) => path.check_text(key, Syntax::QualifiedName),
        Some(("metadata.annotations", key)) => path.check_text(&key.to_lowercase(), Syntax::QualifiedName),
        // An old spelling of `spec.nodeName`.
        None if path.text() == "spec.host" && allowed.contains(&"spec.nodeName") => {}
        None if path.text() == "status.hostIPs" && !path.since(28) => {
            path.refuse("a pod has no such field before Kubernetes 1.28");
        }
        _ => path.one_of(allowed),
    }
}

/// A `resourceFieldRef`.
pub fn resource_field(reference: Field) {
    let (resource, divisor) = (reference.at("resource").required(), reference.at("divisor"));
    let name = resource.text().strip_prefix("limits.").or_else(|| resource.text().strip_prefix("requests."));
    let units: &[&str] = match name {
        _ if !resource.is_set() => return,
        Some("cpu") => &["1m", "1"],
        Some(name)
            if matches!(name, "memory" | "ephemeral-storage")
                || name.starts_with("hugepages-") && reference.since(23) =>
        {
            &["1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei"]
        }
        _ => {
            return resource
                .refuse(format!("{} is no limit or request that a pod can read", quoted(resource.text())));
        }
    };
    let amount = Quantity::of(divisor.data).filter(|amount| *amount != Quantity::ZERO);
    if amount.is_some() && !units.iter().any(|unit| Quantity::parse(unit) == amount) {
        divisor.refuse(format!("the divisor must be one of {}", units.join(", ")));
    }
}
