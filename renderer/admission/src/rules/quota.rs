//! ResourceQuotas and LimitRanges.

use super::pod::resources::{self, thousandths};
use crate::field::{Field, quoted};
use crate::syntax::Syntax;

const COMPUTED: [&str; 3] = ["cpu", "memory", "ephemeral-storage"];
const COUNTED: [&str; 9] = [
    "pods",
    "services",
    "services.nodeports",
    "services.loadbalancers",
    "replicationcontrollers",
    "resourcequotas",
    "secrets",
    "configmaps",
    "persistentvolumeclaims",
];
const SCOPES: &[&str] = &[
    "Terminating",
    "NotTerminating",
    "BestEffort",
    "NotBestEffort",
    "PriorityClass",
    "CrossNamespacePodAffinity",
    "VolumeAttributesClass",
];
/// The bounds of a LimitRange, each of which can be at most the next.
const BOUNDS: [&str; 4] = ["min", "defaultRequest", "default", "max"];

pub fn resource_quota(object: Field) {
    let spec = object.at("spec");
    for (name, entry) in spec.at("hard").entries() {
        resource(name, entry);
        resources::amount(name, entry);
        let is_fraction = COUNTED.contains(&name) && thousandths(entry).is_some_and(|it| it % 1000 != 0);
        entry.refuse_if(is_fraction, "this resource is counted in whole numbers");
    }
    let scopes = spec.at("scopes");
    scopes.items().for_each(|scope| scope.one_of(SCOPES));
    for [one, other] in [["Terminating", "NotTerminating"], ["BestEffort", "NotBestEffort"]] {
        if scopes.lists(one) && scopes.lists(other) {
            scopes.refuse(format!("{one} and {other} cannot both be set"));
        }
    }
    for expression in spec.at("scopeSelector.matchExpressions").items() {
        let (scope, operator) = (expression.at("scopeName"), expression.at("operator"));
        scope.required().one_of(SCOPES);
        let all = ["Exists", "DoesNotExist", "In", "NotIn"];
        operator.required().one_of(if scope.text().ends_with("Class") { &all } else { &all[..1] });
        match operator.text() {
            "In" | "NotIn" => expression.require(&["values"]),
            _ => expression.at("values").forbidden("unless the operator is In or NotIn"),
        }
    }
}

fn resource(name: &str, entry: Field) {
    entry.check_text(name, Syntax::QualifiedName);
    let requested = name.strip_prefix("requests.").unwrap_or(name);
    let is_known = COMPUTED.contains(&name.strip_prefix("limits.").unwrap_or(requested))
        || COUNTED.contains(&name)
        || requested == "storage"
        || requested.starts_with("hugepages-");
    if !is_known && !name.contains('/') {
        entry.refuse(format!("{} is neither a built-in resource nor a name with a '/'", quoted(name)));
    }
}

pub fn limit_range(object: Field) {
    let limits = object.at("spec.limits");
    limits.unique("type");
    for limit in limits.items() {
        let kind = limit.at("type").required();
        if !kind.text().contains('/') {
            kind.one_of(&["Container", "Pod", "PersistentVolumeClaim"]);
        }
        for (rank, bound) in BOUNDS.iter().enumerate() {
            for (name, entry) in limit.at(bound).entries() {
                match kind.text() {
                    "Container" | "Pod" => resources::container_resource(name, entry),
                    _ => resource(name, entry),
                }
                let is_below = |it: &&&'static str| {
                    thousandths(limit.at(it).key(name)).is_some_and(|it| Some(it) < thousandths(entry))
                };
                if let Some(higher) = BOUNDS[rank + 1..].iter().find(is_below) {
                    entry.refuse(format!("{bound} cannot be more than {higher}"));
                }
            }
        }
        for (_, ratio) in limit.at("maxLimitRequestRatio").entries() {
            ratio.refuse_if(thousandths(ratio) < Some(1000), "a ratio cannot be less than 1");
        }
        match kind.text() {
            "Pod" => {
                for default in ["default", "defaultRequest"].map(|key| limit.at(key)) {
                    default.refuse_if(!default.is_empty(), "this cannot be set for the type Pod");
                }
            }
            "PersistentVolumeClaim" if !limit.at("min").has("storage") && !limit.at("max").has("storage") => {
                limit.refuse("a limit on claims needs a min or a max of storage");
            }
            _ => {}
        }
    }
}
