//! `dangling`: the API server is told to call a Service or a port that is not there.
//!
//! Unless a webhook's failures are ignored, every request that it matches then fails.

use super::reference::{Part, Pointing, Reference};
use super::{Faults, Scene};
use crate::Result;
use crate::analysis::environment::{Field, Member, kinds};
use crate::report::FindingKind;

pub(super) fn check<'a>(scene: &Scene<'a>, faults: &mut Faults<'a>) -> Result<()> {
    Pointing { finding: FindingKind::Dangling, outcome: "the server cannot call it", references }
        .check(scene, faults)
}

fn references(member: Member<'_>) -> Vec<Reference> {
    let root = member.root();
    let services = match (&*member.key.group, &*member.key.kind) {
        (
            "admissionregistration.k8s.io",
            "ValidatingWebhookConfiguration" | "MutatingWebhookConfiguration",
        ) => root.items("webhooks").iter().filter_map(|webhook| webhook.at("clientConfig.service")).collect(),
        ("apiregistration.k8s.io", "APIService") => Vec::from_iter(root.at("spec.service")),
        ("apiextensions.k8s.io", "CustomResourceDefinition") => {
            Vec::from_iter(root.at("spec.conversion.webhook.clientConfig.service"))
        }
        _ => Vec::new(),
    };
    let reference = |service: Field<'_>| {
        let reference =
            Reference::to(&kinds::SERVICE, Some(&service.text("namespace")?), service.at("name"))?;
        Some(match service.at("port") {
            Some(port) => reference.with(Part::Port, Some(port)),
            None => Reference { part: Some((Part::Port("443".into()), service.path)), ..reference },
        })
    };
    services.into_iter().filter_map(reference).collect()
}
