//! HorizontalPodAutoscalers.

use super::pod::resources;
use crate::field::Field;
use crate::group_of;
use crate::syntax::Syntax;

/// Each type of metric, and the field that describes it.
const SOURCES: [(&str, &str); 5] = [
    ("Resource", "resource"),
    ("ContainerResource", "containerResource"),
    ("Pods", "pods"),
    ("Object", "object"),
    ("External", "external"),
];

pub fn autoscaler(object: Field) {
    let spec = object.at("spec");
    let (least, target) = (spec.at("minReplicas"), spec.at("scaleTargetRef"));
    // Scaling to zero is behind a gate, which needs a metric that does not come from the pods.
    let is_outside = |metric: Field| matches!(metric.at("type").text(), "Object" | "External");
    least.at_least(i64::from(!spec.at("metrics").items().any(is_outside)));
    spec.at("maxReplicas").required().at_least(least.int().unwrap_or(1).max(1));
    spec.at("targetCPUUtilizationPercentage").at_least(1);
    reference(target);
    let version = target.at("apiVersion");
    let is_core = target.at("kind").text() == "ReplicationController";
    if spec.since(34)
        && !is_core
        && (group_of(version.text()).is_empty() || version.text().matches('/').count() > 1)
    {
        version.refuse("this must be a group and a version, as in apps/v1");
    }
    let has_targets = object.at("apiVersion").text() != "autoscaling/v2beta1";
    spec.at("metrics").items().for_each(|it| metric(it, has_targets));
    spec.at("behavior").entries().for_each(|(_, rules)| behaviour(rules));
}

fn reference(reference: Field) {
    reference.at("kind").required().is(Syntax::PathSegment);
    reference.at("name").required().is(Syntax::PathSegment);
}

fn metric(metric: Field, has_targets: bool) {
    let kind = metric.at("type").required();
    kind.one_of(&SOURCES.map(|(kind, _)| kind));
    metric.at_most_one_of(&SOURCES.map(|(_, key)| key));
    let Some((_, key)) = SOURCES.into_iter().find(|(name, _)| *name == kind.text()) else { return };
    let source = metric.at(key).required();
    source.refuse_if(
        key == "containerResource" && !metric.since(27),
        "this kind of metric is off before Kubernetes 1.27",
    );
    if !source.is_set() {
        return;
    }
    if !has_targets {
        if key == "resource" {
            source.at("name").required();
            source.exactly_one_of(&["targetAverageUtilization", "targetAverageValue"]);
            source.at("targetAverageUtilization").at_least(1);
        }
        return;
    }
    let target = source.at("target");
    target.at("type").required().one_of(&["Utilization", "Value", "AverageValue"]);
    target.at("averageUtilization").at_least(1);
    for amount in ["value", "averageValue"].map(|key| target.at(key)) {
        amount.refuse_if(
            resources::thousandths(amount).is_some_and(|it| it <= 0),
            "this must be more than zero",
        );
    }
    match key {
        "resource" | "containerResource" => {
            source.at("name").required();
            target.exactly_one_of(&["averageUtilization", "averageValue"]);
        }
        "pods" => target.require(&["averageValue"]),
        "external" => target.exactly_one_of(&["value", "averageValue"]),
        _ => {
            reference(source.at("describedObject"));
            target.refuse_if(
                !target.has("value") && !target.has("averageValue"),
                "this needs value or averageValue",
            );
        }
    }
    match key {
        "resource" => {}
        "containerResource" => {
            source.at("container").required().is(Syntax::DnsLabel);
            source.at("name").nonempty().if_set(|name| resources::container_resource(name.text(), name));
        }
        _ => source.at("metric.name").required().is(Syntax::PathSegment),
    }
}

fn behaviour(rules: Field) {
    rules.at("stabilizationWindowSeconds").within(0, 3600);
    rules.at("selectPolicy").one_of(&["Max", "Min", "Disabled"]);
    // Only a missing list gets the default policies.
    rules.at("policies").if_set(|policies| policies.refuse_if(policies.is_empty(), "this must not be empty"));
    for policy in rules.at("policies").items() {
        policy.at("type").required().one_of(&["Pods", "Percent"]);
        policy.at("value").required().at_least(1);
        policy.at("periodSeconds").required().within(1, 1800);
    }
}
