//! `stuck`: a container, a pod or a claim is outside the bounds of a LimitRange in its namespace.
//!
//! The defaults of all LimitRanges come first. One of them can itself make a pod invalid, by giving it a limit below
//! its request.

use super::governing::Governing;
use super::{Fault, Faults, Scene};
use crate::Result;
use crate::analysis::environment::{Field, Member, kinds};
use crate::report::FindingKind;

pub(super) fn check<'a>(scene: &Scene<'a>, faults: &mut Faults<'a>) -> Result<()> {
    let Some(governing) = Governing::of(scene)? else { return Ok(()) };
    for subject in scene.subjects().filter(|it| it.pods().is_some() || kinds::CLAIM.is_of(&it.key)) {
        for range in governing.all(&kinds::LIMIT_RANGE, subject.namespace()).iter() {
            if let Some(pod) = governing.pod(subject) {
                range.refuses_pods(subject, &pod.outside(&range.data), faults);
            }
            for claim in claims(subject) {
                for denial in governing.server.claim_outside(claim.data, &range.data) {
                    let why = format!("{} says that {}", range.title(), denial.reason);
                    let fault = if claim.path.is_empty() {
                        Fault::new(FindingKind::Rejected, subject, why)
                    } else {
                        Fault::new(FindingKind::Stuck, subject, format!("its claims are not created: {why}"))
                    };
                    let fault =
                        fault.at(subject, &[claim.path.clone(), denial.path].concat(), denial.message);
                    faults.add(range.point(fault, &denial.demand));
                }
            }
        }
    }
    Ok(())
}

fn claims(subject: Member<'_>) -> Vec<Field<'_>> {
    if kinds::CLAIM.is_of(&subject.key) {
        vec![subject.root()]
    } else if kinds::STATEFUL_SET.is_of(&subject.key) && subject.running_pods().is_some() {
        subject.root().items("spec.volumeClaimTemplates")
    } else {
        Vec::new()
    }
}
