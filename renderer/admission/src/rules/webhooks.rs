//! Admission webhooks and admission policies.

use chartproof_gocompat::url::Url;

use super::{is_beta, selector};
use crate::field::{Field, distinct, quoted};
use crate::syntax::Syntax;

pub fn configuration(object: Field) {
    let (webhooks, beta) = (object.at("webhooks"), is_beta(object));
    if !beta {
        webhooks.unique("name");
    }
    for webhook in webhooks.items() {
        let name = webhook.at("name").required();
        name.is(Syntax::Subdomain);
        name.refuse_if(
            name.is_set() && name.text().split('.').count() < 3,
            "this needs three parts, as in a.example.com",
        );
        matching(webhook);
        webhook.at("rules").items().for_each(rule);
        webhook.at("failurePolicy").one_of(&["Fail", "Ignore"]);
        webhook.at("reinvocationPolicy").one_of(&["Never", "IfNeeded"]);
        webhook.at("timeoutSeconds").within(1, 30);
        client(webhook.at("clientConfig"));
        let (effects, versions) = (webhook.at("sideEffects"), webhook.at("admissionReviewVersions"));
        if beta {
            effects.one_of(&["None", "NoneOnDryRun", "Some", "Unknown"]);
        } else {
            effects.required().one_of(&["None", "NoneOnDryRun"]);
            versions.required();
        }
        review_versions(versions);
        if webhook.since(28) {
            match_conditions(webhook.at("matchConditions"));
        }
    }
}

pub fn review_versions(versions: Field) {
    versions.each_is(Syntax::LetterLabel);
    distinct(versions.items());
    let is_understood = versions.is_empty() || versions.lists("v1") || versions.lists("v1beta1");
    versions.refuse_if(!is_understood, "the server speaks only v1 and v1beta1, so one of them must be here");
}

/// Where the server finds a webhook.
pub fn client(config: Field) {
    config.exactly_one_of(&["service", "url"]);
    config.at("url").if_set(|field| {
        let is_plain = Url::parse(field.text().as_bytes(), false).is_ok_and(|url| {
            let has_extras = url.userinfo.is_some() || !url.query.is_empty() || !url.fragment.is_empty();
            url.scheme == b"https" && !url.host.is_empty() && !has_extras
        });
        field.refuse_if(!is_plain, "this must be an https address without a user, a query or a fragment");
    });
    config.at("service").if_set(|service| {
        service.require(&["name", "namespace"]);
        service.at("port").port();
        let path = service.at("path");
        match path.text_or("/").strip_prefix('/') {
            None => path.refuse("a path must start with '/'"),
            Some("") => {}
            Some(rest) => {
                let parts = rest.strip_suffix('/').unwrap_or(rest).split('/');
                parts.for_each(|part| path.check_text(part, Syntax::Subdomain));
            }
        }
    });
}

fn matching(owner: Field) {
    owner.at("matchPolicy").one_of(&["Equivalent", "Exact"]);
    selector::check(owner.at("namespaceSelector"));
    selector::check(owner.at("objectSelector"));
}

pub fn wildcard_alone(list: Field) {
    list.refuse_if(list.len() > 1 && list.lists("*"), "'*' covers everything, so it must stand alone");
}

fn rule(rule: Field) {
    for key in ["operations", "apiGroups", "apiVersions"] {
        wildcard_alone(rule.at(key).required());
    }
    rule.at("operations").items().for_each(|it| it.one_of(&["*", "CREATE", "UPDATE", "DELETE", "CONNECT"]));
    rule.at("scope").one_of(&["*", "Cluster", "Namespaced"]);
    let resources = rule.at("resources").required();
    for item in rule.at("apiVersions").items().chain(resources.items()) {
        item.required();
    }
    resources.refuse_if(
        resources.len() > 1 && resources.lists("*/*"),
        "'*/*' covers everything, so it must stand alone",
    );
    let mut wildcards = foldhash::HashSet::default();
    for item in resources.items() {
        let Some((resource, below)) = item.text().split_once('/') else { continue };
        if wildcards.contains(&(resource, "*")) || wildcards.contains(&("*", below)) {
            item.refuse(format!("{} is covered by an earlier wildcard", quoted(item.text())));
        }
        wildcards.insert((resource, below));
    }
    // The server looks only at the last resource without a subresource.
    if let Some(last) = resources.items().filter(|item| !item.text().contains('/')).last() {
        last.refuse_if(last.text() != "*" && resources.lists("*"), "this is covered by the '*' before it");
    }
}

fn match_conditions(conditions: Field) {
    conditions.at_most(64);
    conditions.unique("name");
    for condition in conditions.items() {
        condition.at("name").required().is(Syntax::QualifiedName);
        condition.at("expression").required();
    }
}

fn match_resources(resources: Field) {
    matching(resources);
    resources.at("resourceRules").items().chain(resources.at("excludeResourceRules").items()).for_each(rule);
}

pub fn policy(object: Field) {
    let spec = object.at("spec");
    spec.at("failurePolicy").one_of(&["Fail", "Ignore"]);
    spec.at("paramKind").if_set(|kind| kind.require(&["apiVersion", "kind"]));
    spec.at("matchConstraints.resourceRules").required();
    match_resources(spec.at("matchConstraints"));
    match_conditions(spec.at("matchConditions"));
    let (validations, annotations) = (spec.at("validations"), spec.at("auditAnnotations"));
    validations.refuse_if(
        validations.is_empty() && annotations.is_empty(),
        "a policy needs validations or auditAnnotations",
    );
    for validation in validations.items() {
        validation.at("expression").required();
        validation.at("reason").one_of(&["Unauthorized", "Forbidden", "Invalid", "RequestEntityTooLarge"]);
        let message = validation.at("message");
        message.refuse_if(message.text().trim().contains('\n'), "a message must be one line");
    }
    annotations.unique("key");
    annotations.items().for_each(|annotation| annotation.require(&["key", "valueExpression"]));
    spec.at("variables").items().for_each(|variable| variable.require(&["name", "expression"]));
}

pub fn policy_binding(object: Field) {
    let (spec, actions) = (object.at("spec"), object.at("spec.validationActions"));
    spec.at("policyName").required().is(Syntax::Subdomain);
    actions.required().items().for_each(|action| action.one_of(&["Deny", "Warn", "Audit"]));
    distinct(actions.items());
    actions.refuse_if(actions.lists("Deny") && actions.lists("Warn"), "Deny and Warn cannot both be set");
    match_resources(spec.at("matchResources"));
    spec.at("paramRef").if_set(|reference| {
        let is_named = !reference.at("name").is_empty();
        reference.refuse_if(is_named == reference.has("selector"), "this has either a name or a selector");
        selector::check(reference.at("selector"));
        reference.at("parameterNotFoundAction").required().one_of(&["Allow", "Deny"]);
    });
}
