//! `dangling`: a binding grants a role that is not there, or grants it to a ServiceAccount that is not there.
//!
//! The server takes both from an administrator, and the pods find out when their requests are refused.

use super::reference::{Pointing, Reference};
use super::{Faults, Scene};
use crate::Result;
use crate::analysis::environment::{Member, kinds};
use crate::report::FindingKind;

pub(super) fn check<'a>(scene: &Scene<'a>, faults: &mut Faults<'a>) -> Result<()> {
    Pointing { finding: FindingKind::Dangling, outcome: "the binding leads nowhere", references }
        .check(scene, faults)
}

fn references(binding: Member<'_>) -> Vec<Reference> {
    if !kinds::ROLE_BINDING.is_of(&binding.key) && !kinds::CLUSTER_ROLE_BINDING.is_of(&binding.key) {
        return Vec::new();
    }
    let root = binding.root();
    let mut references = Vec::from_iter(match root.text("roleRef.kind").as_deref() {
        Some("Role") => Reference::to(&kinds::ROLE, binding.namespace(), root.at("roleRef.name")),
        Some("ClusterRole") => Reference::to(&kinds::CLUSTER_ROLE, None, root.at("roleRef.name")),
        _ => None,
    });
    for subject in root.items("subjects") {
        let namespace = subject.text("namespace").or_else(|| binding.namespace().cloned());
        if subject.text("kind").as_deref() == Some("ServiceAccount") && namespace.is_some() {
            references.extend(Reference::to(&kinds::SERVICE_ACCOUNT, namespace.as_ref(), subject.at("name")));
        }
    }
    references
}
