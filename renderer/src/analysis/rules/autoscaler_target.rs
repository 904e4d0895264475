//! `dangling`: an autoscaler scales a workload that is not there.

use super::reference::{Pointing, Reference};
use super::{Fault, Faults, Scene};
use crate::Result;
use crate::analysis::environment::{Kind, Member};
use crate::base::names::group_of;
use crate::report::FindingKind;

const OUTCOME: &str = "it scales nothing";

pub(super) fn check<'a>(scene: &Scene<'a>, faults: &mut Faults<'a>) -> Result<()> {
    for autoscaler in scene.subjects() {
        if let Some(fault) = of_another_kind(scene, autoscaler) {
            faults.add(fault);
        }
    }
    let references = |member: Member<'_>| Vec::from_iter(target(member));
    Pointing { finding: FindingKind::Dangling, outcome: OUTCOME, references }.check(scene, faults)
}

/// The workload that `autoscaler` scales, if it is a horizontal or a vertical one, or KEDA's.
pub(super) fn target(autoscaler: Member<'_>) -> Option<Reference> {
    let target = match (&*autoscaler.key.group, &*autoscaler.key.kind) {
        ("autoscaling", "HorizontalPodAutoscaler") | ("keda.sh", "ScaledObject") => "spec.scaleTargetRef",
        ("autoscaling.k8s.io", "VerticalPodAutoscaler") => "spec.targetRef",
        _ => return None,
    };
    let target = autoscaler.root().at(target)?;
    let api_version = target.text("apiVersion").unwrap_or_else(|| "apps/v1".into());
    let name = target.text("kind").unwrap_or_else(|| "Deployment".into());
    let kind = Kind { group: group_of(&api_version).to_owned().into(), name: name.to_string().into() };
    Reference::to(&kind, autoscaler.namespace(), target.at("name"))
}

/// A chart that can be a Deployment or a StatefulSet often names only one of them in its autoscaler.
fn of_another_kind<'a>(scene: &Scene<'a>, autoscaler: Member<'a>) -> Option<Fault<'a>> {
    let target = target(autoscaler)?;
    let namespace = target.namespace.as_ref();
    let kinds = ["Deployment", "StatefulSet", "DaemonSet"].map(|name| Kind::new("apps", name));
    let mut namesakes =
        kinds.iter().flat_map(|kind| scene.environment.own.named(kind, namespace, &target.name));
    let workload = namesakes.find(|it| it.is_beside(autoscaler))?;
    if scene.environment.named(&target.kind, namespace, &target.name).next().is_some() {
        return None;
    }
    let message = format!(
        "{OUTCOME}: it names {target}, and that is a {} of {}",
        workload.key.kind,
        workload.api_version()
    );
    let fault = Fault::new(FindingKind::Dangling, autoscaler, message).topic(target.to_string());
    let asked = format!("it asks for a {} of the group {:?}", target.kind.name, target.kind.group);
    Some(
        fault
            .at(autoscaler, &target.path, asked)
            .at_name(workload, format!("this is a {}", workload.key.kind)),
    )
}
