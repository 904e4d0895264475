//! How the server shares itself among its clients.

use crate::field::Field;
use crate::syntax::Syntax;

const VERBS: &[&str] =
    &["*", "get", "list", "watch", "create", "update", "patch", "delete", "deletecollection", "proxy"];

pub fn flow_schema(object: Field) {
    let spec = object.at("spec");
    let least = if object.at("metadata.name").text() == "exempt" { 1 } else { 2 };
    spec.at("matchingPrecedence").nonzero().within(least, 10_000);
    spec.at("priorityLevelConfiguration.name").required().is(Syntax::Subdomain);
    spec.at("distinguisherMethod").if_set(|it| it.at("type").required().one_of(&["ByUser", "ByNamespace"]));
    for rule in spec.at("rules").items() {
        for subject in rule.at("subjects").required().items() {
            subject.at("kind").required().one_of(&["ServiceAccount", "User", "Group"]);
            subject.at_most_one_of(&["serviceAccount", "user", "group"]);
            match subject.at("kind").text() {
                "ServiceAccount" => subject.require(&["serviceAccount.name", "serviceAccount.namespace"]),
                "User" => subject.require(&["user.name"]),
                "Group" => subject.require(&["group.name"]),
                _ => {}
            }
        }
        let (resources, others) = (rule.at("resourceRules"), rule.at("nonResourceRules"));
        rule.refuse_if(
            resources.is_empty() && others.is_empty(),
            "a rule needs resourceRules or nonResourceRules",
        );
        for it in resources.items().chain(others.items()) {
            it.at("verbs").required().items().for_each(|verb| verb.one_of(VERBS));
            super::webhooks::wildcard_alone(it.at("verbs"));
        }
        others.items().for_each(|it| it.require(&["nonResourceURLs"]));
        for it in resources.items() {
            ["apiGroups", "resources"]
                .map(|key| it.at(key).required())
                .into_iter()
                .for_each(super::webhooks::wildcard_alone);
            if !it.at("clusterScope").is_true() {
                it.at("namespaces").required();
            }
        }
    }
}

pub fn priority_level(object: Field) {
    let (kind, limited) = (object.at("spec.type"), object.at("spec.limited"));
    kind.required().one_of(if object.at("metadata.name").text() == "exempt" {
        &["Exempt"]
    } else {
        &["Limited"]
    });
    if kind.text() != "Limited" || !limited.required().is_set() {
        return;
    }
    limited.not_negative(&["nominalConcurrencyShares", "assuredConcurrencyShares", "borrowingLimitPercent"]);
    limited.at("lendablePercent").within(0, 100);
    let (response, queuing) = (limited.at("limitResponse.type"), limited.at("limitResponse.queuing"));
    response.required().one_of(&["Queue", "Reject"]);
    match response.text() {
        "Queue" => queuing.required().not_negative(&["queues", "queueLengthLimit"]),
        _ => queuing.forbidden("unless the type is Queue"),
    }
    queuing.at("handSize").within(0, queuing.at("queues").nonzero().int().unwrap_or(64));
}
