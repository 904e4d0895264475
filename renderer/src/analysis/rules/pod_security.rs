//! `stuck`: a pod breaks the level of Pod Security that its Namespace enforces, or that the caller asks for.
//!
//! The server takes the workload, and only warns. Pods that already run stay, and the next one is refused.

use chartproof_admission::{Level, Standard};
use chartproof_gocompat::Step;

use super::governing::{Governing, refused_pods};
use super::{Faults, Scene};
use crate::{PodSecurity, Result};

pub(super) fn check<'a>(scene: &Scene<'a>, faults: &mut Faults<'a>) -> Result<()> {
    let Some(governing) = Governing::of(scene)? else { return Ok(()) };
    let asked = match scene.analysis.comparison.pod_security {
        PodSecurity::Privileged => None,
        PodSecurity::Baseline => Some(Standard { level: Level::Baseline, minor: None }),
        PodSecurity::Restricted => Some(Standard { level: Level::Restricted, minor: None }),
    };
    for (workload, _) in scene.workloads() {
        let namespace = workload.namespace().and_then(|name| governing.namespace(name));
        let enforced = namespace.as_ref().and_then(|it| Standard::of(&governing.server, &it.data));
        for standard in enforced.into_iter().chain(asked) {
            let Some(pod) = governing.pod(workload) else { continue };
            let mut breaches = pod.breaches(standard);
            // The second standard adds only what the first did not say.
            breaches.retain(|breach| !faults.has(workload, &breach.reason));
            if breaches.is_empty() {
                continue;
            }
            let mut reasons: Vec<&str> = breaches.iter().map(|breach| &*breach.reason).collect();
            reasons.sort_unstable();
            reasons.dedup();
            let why = format!("it violates PodSecurity \"{standard}\": {}", reasons.join(", "));
            let mut fault = refused_pods(workload, &why, &breaches).topics(reasons);
            if let Some(namespace) = namespace.as_ref()
                && enforced == Some(standard)
            {
                fault = namespace
                    .point(fault, &["metadata", "labels", Standard::LABEL].map(|key| Step::Key(key.into())));
            }
            faults.add(fault);
        }
    }
    Ok(())
}
