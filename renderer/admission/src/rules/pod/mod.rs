//! Pods, and the templates of pods in other kinds.

mod container;
mod environment;
pub mod placement;
mod probes;
pub mod resources;
mod security;
pub mod volumes;

use super::metadata;
use crate::field::{Field, distinct};
use crate::syntax::Syntax;

pub const PROTOCOLS: &[&str] = &["TCP", "UDP", "SCTP"];

pub fn pod(object: Field) {
    let spec = object.at("spec");
    security::annotations(object.at("metadata.annotations"), spec);
    check_spec(spec, &[], true);
    host_name(spec);
    for container in containers(spec) {
        let image = container.at("image");
        image.refuse_if(image.text().trim() != image.text(), "an image cannot start or end with white space");
    }
    let is_placed = !spec.at("nodeName").is_empty();
    spec.at("nodeName").refuse_if(
        is_placed && spec.since(27) && !spec.at("schedulingGates").is_empty(),
        "a pod with scheduling gates cannot have a node",
    );
}

pub fn template(template: Field) {
    stateful_template(template, &[]);
    host_name(template.at("spec"));
}

/// A StatefulSet gives each pod its host name, and a volume for each of the `claims`.
pub fn stateful_template<'a>(template: Field<'a>, claims: &[&'a str]) {
    metadata::labels_and_annotations(template.at("metadata"));
    security::annotations(template.at("metadata.annotations"), template.at("spec"));
    check_spec(template.at("spec"), claims, false);
}

pub fn containers(spec: Field) -> impl Iterator<Item = Field> {
    spec.at("containers").items().chain(spec.at("initContainers").items())
}

fn check_spec<'a>(spec: Field<'a>, claims: &[&'a str], is_pod: bool) {
    let volumes = volumes::check(spec.at("volumes"), claims);
    spec.at("containers").required();
    distinct(containers(spec).map(|container| container.at("name")));
    for (list, is_init) in [("containers", false), ("initContainers", true)] {
        for it in spec.at(list).items() {
            container::check(it, is_init, &volumes);
            resources::check(it.at("resources"), spec.at("resourceClaims"));
            probes::sleeps(it, spec);
        }
    }
    container::host_ports(spec, is_pod);
    if spec.since(23) {
        spec.at("ephemeralContainers").forbidden("when a pod is created");
    }

    spec.at("restartPolicy").nonempty().one_of(&["Always", "OnFailure", "Never"]);
    let account =
        if spec.at("serviceAccountName").is_empty() { "serviceAccount" } else { "serviceAccountName" };
    for key in [account, "nodeName", "priorityClassName"] {
        spec.at(key).nonempty().is(Syntax::Subdomain);
    }
    spec.at("runtimeClassName").is(Syntax::Subdomain);
    spec.at("activeDeadlineSeconds").within(1, i32::MAX.into());
    for gate in spec.at("readinessGates").items() {
        gate.at("conditionType").required().is(Syntax::QualifiedName);
    }
    if spec.since(34) {
        resource_claims(spec.at("resourceClaims"));
        resources::of_pod(spec);
    }
    names(spec);
    placement::check(spec);
    security::pod(spec);
}

fn host_name(spec: Field) {
    spec.at("hostname").nonempty().is(Syntax::DnsLabel);
    spec.at("subdomain").nonempty().is(Syntax::DnsLabel);
}

fn resource_claims(claims: Field) {
    claims.unique("name");
    for claim in claims.items() {
        claim.at("name").required().is(Syntax::DnsLabel);
        claim.exactly_one_of(&["resourceClaimName", "resourceClaimTemplateName"]);
        claim.at("resourceClaimName").is(Syntax::Subdomain);
        claim.at("resourceClaimTemplateName").is(Syntax::Subdomain);
    }
}

/// How the pod resolves names.
fn names(spec: Field) {
    let (policy, config) = (spec.at("dnsPolicy"), spec.at("dnsConfig"));
    policy.nonempty().one_of(&["ClusterFirst", "ClusterFirstWithHostNet", "Default", "None"]);
    let (servers, searches) = (config.at("nameservers"), config.at("searches"));
    servers
        .refuse_if(policy.text() == "None" && servers.is_empty(), "the DNS policy None needs a name server");
    servers.at_most(3);
    servers.each_is(Syntax::Ip);
    searches.at_most(if spec.since(26) { 32 } else { 6 });
    for search in
        searches.items().filter(|it| !(spec.since(33) && (it.text() == "." || it.text().contains('_'))))
    {
        search.check_text(search.text().strip_suffix('.').unwrap_or(search.text()), Syntax::Subdomain);
    }
    config.at("options").items().for_each(|option| option.require(&["name"]));
    for alias in spec.at("hostAliases").items() {
        alias.at("ip").required().is(Syntax::Ip);
        alias.at("hostnames").each_is(Syntax::Subdomain);
    }
}
