//! `dangling`: a ServiceMonitor scrapes a port that none of its Services has.
//!
//! Prometheus then has no target for it, and so no alert that the target is down.

use chartproof_gocompat::Text;

use super::reference::listed;
use super::{Fault, Faults, Scene};
use crate::Result;
use crate::analysis::environment::{Member, kinds};
use crate::report::FindingKind;

pub(super) fn check<'a>(scene: &Scene<'a>, faults: &mut Faults<'a>) -> Result<()> {
    for monitor in scene.subjects().filter(|it| kinds::SERVICE_MONITOR.is_of(&it.key)) {
        let root = monitor.root();
        let Some(selector) = root.at("spec.selector.matchLabels").and_then(|it| it.data.as_map()) else {
            continue;
        };
        // With these it may also scrape Services that are not here.
        if selector.is_empty() || root.is_true("spec.namespaceSelector.any") {
            continue;
        }
        let named = root.items("spec.namespaceSelector.matchNames");
        let mut namespaces: Vec<Text> = named.iter().filter_map(|name| name.data.scalar_text()).collect();
        if namespaces.is_empty() {
            namespaces.extend(monitor.namespace().cloned());
        }
        let services =
            || namespaces.iter().flat_map(|namespace| scene.environment.services(namespace, selector));
        for port in root.items("spec.endpoints").iter().filter_map(|endpoint| endpoint.at("port")) {
            let Some(name) = port.data.scalar_text().filter(|name| !name.is_empty()) else { continue };
            if services().any(|service| port_names(service).contains(&name)) {
                continue;
            }
            let Some(service) = services().next() else { continue };
            let names = port_names(service);
            let has = if names.is_empty() {
                "it names no port".into()
            } else {
                format!("it has {}", listed(&names))
            };
            let message = format!("it scrapes nothing: no Service that it selects has a port named {name}");
            let fault = Fault::new(FindingKind::Dangling, monitor, message);
            faults.add(fault.at(monitor, &port.path, format!("it asks for {name}")).at_name(service, has));
        }
    }
    Ok(())
}

fn port_names(service: Member<'_>) -> Vec<Text> {
    service.root().items("spec.ports").iter().filter_map(|port| port.text("name")).collect()
}
