//! `unstable`: under Argo CD, an object can never stay in sync, because its manifest has `replicas` and an autoscaler
//! changes them.
//!
//! Each sync then scales the workload back. An entry of `ignoreDifferences` for the field settles it.

use super::{Fault, Faults, Scene, autoscaler_target};
use crate::Result;
use crate::report::{FieldPath, FindingKind};

pub(super) fn check<'a>(scene: &Scene<'a>, faults: &mut Faults<'a>) -> Result<()> {
    for autoscaler in scene.subjects().filter(|it| &*it.key.kind != "VerticalPodAutoscaler") {
        let Some(target) = autoscaler_target::target(autoscaler) else { continue };
        let mut workloads = scene.environment.named(&target.kind, target.namespace.as_ref(), &target.name);
        let Some(workload) = workloads.next() else { continue };
        let Some(replicas) = workload.root().at("spec.replicas") else { continue };
        let Some(application) = scene.unit_of(workload).argo_cd() else { continue };
        let fixed = autoscaler
            .root()
            .text("spec.maxReplicas")
            .filter(|most| autoscaler.root().text("spec.minReplicas").as_ref() == Some(most));
        let path = FieldPath(replicas.path.clone());
        if fixed.is_some() && fixed == replicas.data.scalar_text()
            || application.ignores(&workload.resource(), &path)
            || scene.analysis.ignores(&workload.resource(), Some(&path))
        {
            continue;
        }
        let message = format!(
            "it is out of sync whenever {} scales it, and each sync scales it back",
            autoscaler.resource()
        );
        let fault = Fault::new(FindingKind::Unstable, workload, message)
            .at(workload, &replicas.path, "Argo CD restores this")
            .at(autoscaler, &target.path, "this changes it")
            .advice("leave replicas out while the autoscaler is on, or list /spec/replicas in spec.ignoreDifferences");
        faults.add(fault);
    }
    Ok(())
}
