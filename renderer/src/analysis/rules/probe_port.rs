//! `stuck`: a probe names a port that its container lacks.
//!
//! The kubelet looks the name up in that one container. A probe for startup or readiness then never succeeds. One for
//! liveness is thrown away each time, so the pod runs unwatched, which is `dangling`.

use super::reference::listed;
use super::{Fault, Faults, Scene};
use crate::Result;
use crate::report::FindingKind;

/// The gravest first, since a name that several probes share is told once.
const PROBES: [(&str, FindingKind, &str); 3] = [
    ("startupProbe", FindingKind::Stuck, "its pods never finish starting"),
    ("readinessProbe", FindingKind::Stuck, "its pods never become ready"),
    ("livenessProbe", FindingKind::Dangling, "its liveness probe never runs"),
];

pub(super) fn check<'a>(scene: &Scene<'a>, faults: &mut Faults<'a>) -> Result<()> {
    // An operator may add the port.
    for (workload, pods) in scene.workloads().filter(|(_, pods)| !pods.is_custom) {
        for container in pods.containers() {
            let names: Vec<_> =
                container.items("ports").iter().filter_map(|port| port.text("name")).collect();
            for (probe, kind, outcome) in PROBES {
                let port = container
                    .at(probe)
                    .and_then(|it| it.at("httpGet.port").or_else(|| it.at("tcpSocket.port")));
                let Some((port, name)) = port.as_ref().and_then(|port| Some((port, port.data.as_str()?)))
                else {
                    continue;
                };
                if name.parse::<u16>().is_ok() || names.iter().any(|it| &**it == name) {
                    continue;
                }
                let lack = format!(
                    "the container {} has no port named {name}",
                    container.text("name").unwrap_or_default()
                );
                let has = if names.is_empty() {
                    "it names no port".into()
                } else {
                    format!("it has {}", listed(&names))
                };
                let ports = container.at("ports").unwrap_or_else(|| container.clone());
                let fault = Fault::new(kind, workload, format!("{outcome}: {lack}")).topic(lack);
                faults.add(fault.at(workload, &port.path, format!("it asks for {name}")).at(
                    workload,
                    &ports.path,
                    has,
                ));
            }
        }
    }
    Ok(())
}
