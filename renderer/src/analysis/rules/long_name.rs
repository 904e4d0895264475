//! `stuck`: a StatefulSet's name is too long for the label that its controller gives each pod.
//!
//! `controller-revision-hash` holds the name, a dash and a hash of up to ten characters, and a label holds 63. The
//! server itself refuses the names that are too long for a Job's labels.

use super::{Fault, Faults, Scene};
use crate::Result;
use crate::analysis::environment::kinds;
use crate::report::FindingKind;

const LONGEST: usize = 52;

pub(super) fn check<'a>(scene: &Scene<'a>, faults: &mut Faults<'a>) -> Result<()> {
    for (workload, _) in scene.workloads() {
        let length = workload.key.name.len();
        if kinds::STATEFUL_SET.is_of(&workload.key) && length > LONGEST {
            let message =
                "its pods are not created: its name is too long for their label controller-revision-hash";
            let fault = Fault::new(FindingKind::Stuck, workload, message)
                .at_name(workload, format!("it has {length} characters, and {LONGEST} fit"));
            faults.add(fault.advice("shorten the release's name, or the value that the name is made from"));
        }
    }
    Ok(())
}
