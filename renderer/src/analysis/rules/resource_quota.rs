//! `stuck`: a pod lacks a request or a limit that a ResourceQuota counts, or needs more than the whole quota.
//!
//! How much of a quota is used depends on all that runs, so that is not judged.

use super::governing::Governing;
use super::{Faults, Scene};
use crate::Result;
use crate::analysis::environment::kinds;

pub(super) fn check<'a>(scene: &Scene<'a>, faults: &mut Faults<'a>) -> Result<()> {
    let Some(governing) = Governing::of(scene)? else { return Ok(()) };
    for (workload, _) in scene.workloads() {
        for quota in governing.all(&kinds::RESOURCE_QUOTA, workload.namespace()).iter() {
            if let Some(pod) = governing.pod(workload) {
                quota.refuses_pods(workload, &pod.beyond(&quota.data), faults);
            }
        }
    }
    Ok(())
}
