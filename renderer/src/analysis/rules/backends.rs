//! `dangling`: an Ingress or a route of Gateway API sends requests to a Service or a port that is not there.

use super::reference::{Part, Pointing, Reference};
use super::{Faults, Scene};
use crate::Result;
use crate::analysis::environment::{Field, Member, kinds};
use crate::report::FindingKind;

/// With this as its port, a backend of AWS's load balancer controller names an annotation, and no Service.
const ANNOTATION_PORT: &str = "use-annotation";

pub(super) fn check<'a>(scene: &Scene<'a>, faults: &mut Faults<'a>) -> Result<()> {
    Pointing { finding: FindingKind::Dangling, outcome: "a backend leads nowhere", references }
        .check(scene, faults)
}

fn references(member: Member<'_>) -> Vec<Reference> {
    match (&*member.key.group, &*member.key.kind) {
        ("networking.k8s.io" | "extensions", "Ingress") => of_ingress(member),
        ("gateway.networking.k8s.io", kind) if kind.ends_with("Route") => of_route(member),
        _ => Vec::new(),
    }
}

fn of_ingress(ingress: Member<'_>) -> Vec<Reference> {
    let root = ingress.root();
    let paths = root.items("spec.rules").into_iter().flat_map(|rule| rule.items("http.paths"));
    let backends = [root.at("spec.defaultBackend"), root.at("spec.backend")].into_iter();
    let backends = backends.chain(paths.map(|path| path.at("backend"))).flatten();
    let reference = |backend: Field<'_>| {
        // The beta versions of Ingress have the second form.
        let name = backend.at("service.name").or_else(|| backend.at("serviceName"));
        let mut ports = ["service.port.name", "service.port.number", "servicePort"].into_iter();
        let port = ports.find(|port| backend.text(port).is_some()).and_then(|port| backend.at(port));
        if port.as_ref().is_some_and(|port| port.data.as_str() == Some(ANNOTATION_PORT)) {
            return None;
        }
        Some(Reference::to(&kinds::SERVICE, ingress.namespace(), name)?.with(Part::Port, port))
    };
    backends.filter_map(reference).collect()
}

fn of_route(route: Member<'_>) -> Vec<Reference> {
    let backends = route.root().items("spec.rules").into_iter().flat_map(|rule| rule.items("backendRefs"));
    let reference = |backend: Field<'_>| {
        if backend.text("group").is_some() || backend.text("kind").is_some_and(|kind| &*kind != "Service") {
            return None;
        }
        let namespace = backend.text("namespace").or_else(|| route.namespace().cloned());
        let reference = Reference::to(&kinds::SERVICE, namespace.as_ref(), backend.at("name"))?;
        let gets_no_requests = backend.text("weight").as_deref() == Some("0");
        Some(Reference { is_optional: gets_no_requests, ..reference.with(Part::Port, backend.at("port")) })
    };
    backends.filter_map(reference).collect()
}
