//! `stuck`: a StatefulSet's template is invalid, on a server that does not look at it.
//!
//! Before 1.34 the server takes such a StatefulSet, and refuses each pod or claim that is made from it.

use chartproof_admission::Refusal;

use super::{Fault, Faults, Scene};
use crate::Result;
use crate::analysis::admission::server_of;
use crate::analysis::environment::kinds;
use crate::report::FindingKind;

pub(super) fn check<'a>(scene: &Scene<'a>, faults: &mut Faults<'a>) -> Result<()> {
    for (workload, _) in scene.workloads().filter(|(it, _)| kinds::STATEFUL_SET.is_of(&it.key)) {
        let server = server_of(scene.analysis, scene.unit_of(workload))?;
        for Refusal { path, message, .. } in server.unseen_in_templates(&workload.data) {
            let fault =
                Fault::new(FindingKind::Stuck, workload, "its pods are not created: the server refuses them");
            faults.add(fault.topic(&message).at(workload, &path, message));
        }
    }
    Ok(())
}
