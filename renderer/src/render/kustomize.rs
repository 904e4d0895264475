//! What kustomize does to a render: in `kustomize build`, and as the post-renderer that Flux always runs.

use chartproof_admission::Refusal;
use chartproof_gocompat::{Data, Text, yaml};
use foldhash::HashMap;

use super::Plan;
use super::settings::PostRenderStrategy;
use crate::base::mode::Kustomizes;
use crate::manifest::{Aside, Kustomized, LOCAL_CONFIG, Readings, Role};
use crate::{Document, Result};

/// Gives each document the objects that kustomize makes of it, or the reason that it fails.
pub(super) fn read(
    plan: &Plan,
    way: Kustomizes,
    documents: &mut [Document],
    readings: &Readings,
) -> Result<()> {
    let release = &plan.inputs.release;
    let (is_flux, strategy) = (way == Kustomizes::AsPostRenderer, release.tool.flux.post_render_strategy);
    let metadata = if is_flux { flux_metadata(plan) } else { Vec::new() };
    let mut seen = HashMap::default();
    Kustomized::read_ahead(documents, way, readings, &release.limits);
    for document in documents.iter_mut().filter(|it| !it.is_crd_file()) {
        let stream = match strategy {
            _ if !is_flux && !document.is_printed => continue,
            PostRenderStrategy::NoHooks if is_flux && document.is_hook() => continue,
            PostRenderStrategy::Separate => is_flux && document.is_hook(),
            _ => false,
        };
        let Kustomized { objects, is_as_helms, refusal: mut fault } =
            Kustomized::of(document, way, readings, &release.limits)?;
        for object in objects.iter() {
            if let Some(first) = seen.insert((stream, identity(plan, object)), document.source.clone()) {
                let message = format!("{first} defines the same object before it, which kustomize refuses");
                fault.get_or_insert(Refusal::at(&["metadata", "name"], message));
            }
        }
        let is_local = |object: &Data| {
            let mark = object.at(&["metadata", "annotations", LOCAL_CONFIG]);
            !is_flux && mark.is_some_and(|mark| mark.as_str() != Some("false"))
        };
        if let Some(fault) = fault {
            document.aside = Some(Aside::Refused(fault.into()));
        } else if !objects.is_empty() && objects.iter().all(is_local) {
            document.set_aside(Aside::LocalConfig);
        } else if !is_as_helms || !metadata.is_empty() || objects.iter().any(is_local) {
            let kept = objects.iter().filter(|object| !is_local(object));
            document.rewritten = Some(kept.map(|object| with_metadata(object, &metadata)).collect());
        }
    }
    Ok(())
}

/// Writes the objects of each document as kustomize does: with sorted keys and without comments.
pub(super) fn reprint(plan: &Plan, way: Kustomizes, documents: &mut [Document]) -> Result<()> {
    // `helm template` trims the end of its last object, which shows where that is a block scalar.
    let last = documents.iter_mut().rfind(|it| it.is_printed && it.role == Role::Object);
    if let Some(last) = last.filter(|_| way == Kustomizes::AsBuild) {
        (last.bytes, last.rewritten) = (last.bytes.slice(..last.bytes.trim_ascii_end().len()), None);
        read(plan, way, std::slice::from_mut(last), &Readings::default())?;
    }
    for document in documents.iter_mut().filter(|it| it.is_printed && !it.is_crd_file()) {
        let objects = document.objects(&plan.inputs.release.limits)?.into_iter().flat_map(|it| it.flatten());
        let texts: Vec<String> = objects.map(|object| yaml::write(&object.data)).collect();
        let text = texts.join("---\n");
        document.is_printed = !text.is_empty();
        document.bytes = text.strip_suffix('\n').unwrap_or(&text).to_owned().into();
    }
    Ok(())
}

/// To kustomize the version of the API is a part of it, and an object without a namespace is in `default`.
fn identity(plan: &Plan, object: &Data) -> [Text; 4] {
    let text = |path: &[&str]| object.at(path).and_then(Data::scalar_text).unwrap_or_default();
    let (api_version, kind, namespace) =
        (text(&["apiVersion"]), text(&["kind"]), text(&["metadata", "namespace"]));
    let is_default = namespace.is_empty() || plan.is_cluster_wide(&api_version, &kind);
    [api_version, kind, if is_default { "default".into() } else { namespace }, text(&["metadata", "name"])]
}

/// Each label and annotation that Flux adds, under the name of its table. The later wins.
fn flux_metadata(plan: &Plan) -> Vec<[&str; 3]> {
    let release = &plan.inputs.release;
    let flux = &release.tool.flux;
    if flux.is_unlabelled {
        return Vec::new();
    }
    let tables = [("labels", &flux.common_labels), ("annotations", &flux.common_annotations)];
    let common =
        tables.into_iter().flat_map(|(table, all)| all.iter().map(move |(key, value)| [table, key, value]));
    let (name, namespace) = (flux.name.as_deref(), flux.namespace.as_deref());
    let origin = [
        ["labels", "helm.toolkit.fluxcd.io/name", name.unwrap_or(&release.name)],
        ["labels", "helm.toolkit.fluxcd.io/namespace", namespace.unwrap_or(release.namespace_or_default())],
    ];
    common.chain(origin).collect()
}

fn with_metadata(object: &Data, added: &[[&str; 3]]) -> Data {
    let Some(mut object) = object.as_map().cloned() else { return object.clone() };
    let mut metadata = object.get("metadata").and_then(Data::as_map).cloned().unwrap_or_default();
    for &[name, key, value] in added {
        let mut table = metadata.get(name).and_then(Data::as_map).cloned().unwrap_or_default();
        table.insert(key, value);
        metadata.insert(name, table);
    }
    object.insert("metadata", metadata);
    object.into()
}
