//! Ingresses and their classes.

use super::is_beta;
use crate::field::{Field, quoted};
use crate::syntax::{self, Syntax};

pub fn ingress(object: Field) {
    let (spec, beta) = (object.at("spec"), is_beta(object));
    let fallback = spec.at(if beta { "backend" } else { "defaultBackend" });
    spec.refuse_if(
        !fallback.is_set() && spec.at("rules").is_empty(),
        "an Ingress needs rules or a default backend",
    );
    fallback.if_set(|it| backend(it, beta));

    let class = spec.at("ingressClassName");
    class.is(Syntax::Subdomain);
    let annotation = object.at("metadata.annotations").key("kubernetes.io/ingress.class");
    if class.is_set() && annotation.is_set() && !(object.since(28) && class.data == annotation.data) {
        let unless = if object.since(28) { " unless the two are the same" } else { "" };
        annotation.refuse(format!("this cannot be set together with ingressClassName{unless}"));
    }

    for rule in spec.at("rules").items() {
        let host = rule.at("host").nonempty();
        host.is(Syntax::Host);
        host.refuse_if(syntax::ip(host.text()).is_some(), "a host must be a name, not an IP address");
        // The beta APIs let anything pass under a wildcard.
        if rule.has("http") && !(beta && host.text().contains('*')) {
            rule.at("http.paths").required().items().for_each(|it| path(it, beta));
        }
    }
    for tls in spec.at("tls").items() {
        tls.at("hosts").each_is(Syntax::Host);
        if !beta {
            tls.at("secretName").nonempty().is(Syntax::Subdomain);
        }
    }
}

fn path(entry: Field, beta: bool) {
    let (path, kind) = (entry.at("path"), entry.at("pathType"));
    if beta { kind } else { kind.required() }.one_of(&["Prefix", "Exact", "ImplementationSpecific"]);
    let is_literal = matches!(kind.text(), "Prefix" | "Exact");
    path.refuse_if(
        (is_literal || !path.is_empty()) && !path.text().starts_with('/'),
        "a path must start with '/'",
    );
    let ended = format!("{}/", path.text());
    let odd = ["/./", "/../", "%2f", "%2F"].into_iter().find(|it| ended.contains(it));
    if let Some(odd) = odd.or(path.text().contains("//").then_some("//")).filter(|_| is_literal) {
        path.refuse(format!("a path of the type {} cannot have {} in it", kind.text(), quoted(odd)));
    }
    backend(entry.at("backend"), beta);
}

fn backend(backend: Field, beta: bool) {
    backend.at("resource").if_set(reference);
    let service_name = if backend.since(36) { Syntax::DnsLabel } else { Syntax::LetterLabel };
    if beta {
        if !backend.has("resource") {
            backend.at("serviceName").required().is(service_name);
            backend.at("servicePort").required().port();
        }
        return;
    }
    backend.exactly_one_of(&["service", "resource"]);
    backend.at("service").if_set(|service| {
        service.at("name").required().is(service_name);
        let (name, number) = (service.at("port.name").nonempty(), service.at("port.number").nonzero());
        service
            .at("port")
            .refuse_if(name.is_set() == number.is_set(), "a port has either a name or a number");
        name.port();
        number.port();
    });
}

fn reference(reference: Field) {
    reference.at("apiGroup").is(Syntax::Subdomain);
    reference.at("kind").required().is(Syntax::PathSegment);
    reference.at("name").required().is(Syntax::PathSegment);
}

pub fn class(object: Field) {
    let (controller, parameters) = (object.at("spec.controller"), object.at("spec.parameters"));
    controller.required().is(Syntax::DomainPath);
    controller.at_most(250);
    parameters.if_set(reference);
    if object.since(22) {
        parameters.at("scope").one_of(&["Cluster", "Namespace"]);
        match parameters.at("scope").text() {
            "Namespace" => parameters.at("namespace").required().is(Syntax::DnsLabel),
            _ => parameters.at("namespace").forbidden("unless the scope is Namespace"),
        }
    }
}
