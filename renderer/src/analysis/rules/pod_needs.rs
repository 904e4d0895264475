//! `stuck`: a pod needs a ServiceAccount, a Secret, a ConfigMap, a claim or a class that is not there.
//!
//! The server takes the workload all the same. Its controller then cannot create the pod, the scheduler cannot place
//! it, or the kubelet cannot start its containers.

use chartproof_gocompat::Text;

use super::reference::{Part, Pointing, Reference};
use super::{Faults, Scene};
use crate::Result;
use crate::analysis::environment::{Field, Kind, Member, PodTemplate, kinds};
use crate::report::FindingKind;

pub(super) fn check<'a>(scene: &Scene<'a>, faults: &mut Faults<'a>) -> Result<()> {
    Pointing { finding: FindingKind::Stuck, outcome: "its pods cannot start", references: needs }
        .check(scene, faults)
}

/// All that the pods of `workload` name.
pub(super) fn needs(workload: Member<'_>) -> Vec<Reference> {
    let Some(pods) = workload.object.pods() else { return Vec::new() };
    let namespace = workload.namespace();
    let mut needs = Vec::new();
    needs.extend(Reference::to(&kinds::SERVICE_ACCOUNT, namespace, pods.service_account()));
    needs.extend(Reference::to(&kinds::PRIORITY_CLASS, None, pods.root.at("spec.priorityClassName")));
    needs.extend(Reference::to(&kinds::RUNTIME_CLASS, None, pods.root.at("spec.runtimeClassName")));
    // The kubelet only warns of a pull secret that is absent, and the image may be public.
    for secret in pods.root.items("spec.imagePullSecrets") {
        let reference = Reference::to(&kinds::SECRET, namespace, secret.at("name"));
        needs.extend(reference.map(|it| Reference { is_optional: true, ..it }));
    }

    // A StatefulSet puts its own claim in the place of a volume that has a claim template's name.
    let templates = workload.root().items("spec.volumeClaimTemplates");
    let is_replaced =
        |volume: &Field<'_>| templates.iter().any(|it| it.text("metadata.name") == volume.text("name"));
    for volume in pods.root.items("spec.volumes").iter().filter(|volume| !is_replaced(volume)) {
        needs.extend(Reference::to(&kinds::CLAIM, namespace, volume.at("persistentVolumeClaim.claimName")));
        needs.extend(mounted(&kinds::SECRET, namespace, volume.at("secret"), "secretName"));
        needs.extend(mounted(&kinds::CONFIG_MAP, namespace, volume.at("configMap"), "name"));
        for source in volume.items("projected.sources") {
            needs.extend(mounted(&kinds::SECRET, namespace, source.at("secret"), "name"));
            needs.extend(mounted(&kinds::CONFIG_MAP, namespace, source.at("configMap"), "name"));
        }
    }
    needs.extend(variables(namespace, &pods));
    if workload.running_pods().is_none() {
        needs.iter_mut().for_each(|need| need.is_optional = true);
    }
    needs
}

/// The Secrets and ConfigMaps that the containers read as their environment.
pub(super) fn variables(namespace: Option<&Text>, pods: &PodTemplate<'_>) -> Vec<Reference> {
    let mut needs = Vec::new();
    for container in pods.containers() {
        for source in container.items("envFrom") {
            needs.extend(read(&kinds::SECRET, namespace, source.at("secretRef")));
            needs.extend(read(&kinds::CONFIG_MAP, namespace, source.at("configMapRef")));
        }
        for variable in container.items("env") {
            needs.extend(read(&kinds::SECRET, namespace, variable.at("valueFrom.secretKeyRef")));
            needs.extend(read(&kinds::CONFIG_MAP, namespace, variable.at("valueFrom.configMapKeyRef")));
        }
    }
    needs
}

fn read(kind: &Kind, namespace: Option<&Text>, source: Option<Field<'_>>) -> Option<Reference> {
    let source = source?;
    let reference = Reference::to(kind, namespace, source.at("name"))?.with(Part::Key, source.at("key"));
    Some(Reference { is_optional: source.is_true("optional"), ..reference })
}

/// The object of a volume, and each key that the volume picks from it.
fn mounted(kind: &Kind, namespace: Option<&Text>, source: Option<Field<'_>>, name: &str) -> Vec<Reference> {
    let Some(source) = source else { return Vec::new() };
    let Some(whole) = Reference::to(kind, namespace, source.at(name)) else { return Vec::new() };
    let whole = Reference { is_optional: source.is_true("optional"), ..whole };
    let keys = source.items("items").into_iter().map(|item| whole.clone().with(Part::Key, item.at("key")));
    std::iter::once(whole.clone()).chain(keys).collect()
}
