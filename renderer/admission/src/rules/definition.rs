//! The kinds that add to the API: CustomResourceDefinitions and APIServices.

use super::{is_beta, structural, webhooks};
use crate::field::{Field, quoted};
use crate::syntax::Syntax;

const APPROVAL: &str = "api-approved.kubernetes.io";

pub fn definition(object: Field) {
    let (spec, beta) = (object.at("spec"), is_beta(object));
    let group = spec.at("group").required();
    group.is(Syntax::Subdomain);
    group.refuse_if(group.is_set() && !group.text().contains('.'), "a group needs a '.', as in example.com");
    must_be_named(object, spec.at("names.plural").text(), group.text());
    names(spec.at("names"));
    if beta { spec.at("scope").nonempty() } else { spec.at("scope").required() }
        .one_of(&["Namespaced", "Cluster"]);

    let versions = spec.at("versions");
    versions.unique("name");
    if !beta || !versions.is_empty() {
        let stored = versions.items().filter(|version| version.at("storage").is_true()).count();
        versions.refuse_if(stored != 1, "exactly one version must have storage set to true");
    }
    versions.items().for_each(version);
    if beta {
        return;
    }
    for version in versions.items() {
        version.at("schema.openAPIV3Schema").required().if_set(structural::check);
    }
    let keeps = spec.at("preserveUnknownFields");
    keeps.refuse_if(
        keeps.is_true(),
        "this cannot be true; x-kubernetes-preserve-unknown-fields does the same",
    );
    conversion(spec.at("conversion"));

    let dotted = format!(".{}", group.text());
    if dotted.ends_with(".k8s.io") || dotted.ends_with(".kubernetes.io") {
        let approval = object.at("metadata.annotations").key(APPROVAL);
        let is_given = approval.text().starts_with("unapproved") || approval.text().contains("://");
        approval.refuse_if(
            !is_given,
            "a group of Kubernetes' own needs an address here, or \"unapproved\" and a reason",
        );
    }
}

fn must_be_named(object: Field, first: &str, group: &str) {
    let (name, wanted) = (object.at("metadata.name"), format!("{first}.{group}"));
    if name.text() != wanted {
        name.refuse(format!("the name follows from the spec, and must be {}", quoted(&wanted)));
    }
}

fn names(names: Field) {
    names.at("plural").required().is(Syntax::LetterLabel);
    names.at("singular").nonempty().is(Syntax::LetterLabel);
    names.at("shortNames").each_is(Syntax::LetterLabel);
    names.at("categories").each_is(Syntax::LetterLabel);
    let (kind, list) = (names.at("kind").required(), names.at("listKind").nonempty());
    for name in [kind, list].into_iter().filter(|name| name.is_set()) {
        name.check_text(&name.text().to_lowercase(), Syntax::LetterLabel);
    }
    list.refuse_if(list.is_set() && list.data == kind.data, "this cannot be the same as kind");
}

fn version(version: Field) {
    version.at("name").required().is(Syntax::LetterLabel);
    if !version.at("deprecated").is_true() {
        version.at("deprecationWarning").forbidden("unless deprecated is true");
    }
    version.at("deprecationWarning").at_most(256);
    for column in version.at("additionalPrinterColumns").items() {
        column.at("name").required();
        column.at("type").required().one_of(&["string", "integer", "number", "boolean", "date"]);
        let formats = ["int32", "int64", "float", "double", "byte", "date", "date-time", "password"];
        column.at("format").nonempty().one_of(&formats);
        starts_with(
            column.at(if column.has("JSONPath") { "JSONPath" } else { "jsonPath" }).required(),
            &["."],
        );
    }
    version.at("subresources.scale").if_set(|scale| {
        starts_with(scale.at("specReplicasPath").required(), &[".spec."]);
        starts_with(scale.at("statusReplicasPath").required(), &[".status."]);
        starts_with(scale.at("labelSelectorPath").nonempty(), &[".spec.", ".status."]);
    });
}

fn starts_with(path: Field, starts: &[&str]) {
    if path.is_set() && !starts.iter().any(|start| path.text().starts_with(start)) {
        path.refuse(format!("this path must start with '{}'", starts.join("' or '")));
    }
}

fn conversion(conversion: Field) {
    let webhook = conversion.at("webhook");
    conversion.if_set(|it| it.at("strategy").required().one_of(&["None", "Webhook"]));
    if conversion.at("strategy").text() == "Webhook" {
        webhook.at("clientConfig").required().if_set(webhooks::client);
        webhooks::review_versions(webhook.at("conversionReviewVersions").required());
    } else {
        webhook.at("clientConfig").forbidden("unless the strategy is Webhook");
        webhook.at("conversionReviewVersions").forbidden("unless the strategy is Webhook");
    }
}

pub fn api_service(object: Field) {
    let spec = object.at("spec");
    let (group, version) = (spec.at("group"), spec.at("version"));
    must_be_named(object, version.text(), group.text());
    if version.text() == "v1" { group.nonempty() } else { group.required() }.is(Syntax::Subdomain);
    version.required().is(Syntax::LetterLabel);
    spec.at("groupPriorityMinimum").required().within(1, 20_000);
    spec.at("versionPriority").required().within(1, 1000);
    let (service, insecure) = (spec.at("service"), spec.at("insecureSkipTLSVerify"));
    if service.is_set() {
        service.require(&["name", "namespace"]);
        service.at("port").port();
    } else {
        insecure.refuse_if(insecure.is_true(), "this cannot be true without a service");
    }
    if insecure.is_true() || !service.is_set() {
        spec.at("caBundle").nonempty().forbidden("unless there is a service whose certificate is checked");
    }
}
