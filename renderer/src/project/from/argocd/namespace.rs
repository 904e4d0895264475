//! The Namespace that an Application labels by `managedNamespaceMetadata`. Pod Security goes by those labels.

use chartproof_gocompat::Map;

use crate::Result;
use crate::analysis::Applier;
use crate::project::entry::Spec;
use crate::project::from::Reader;
use crate::project::from::objects::{Fields, Object, steps};
use crate::project::origin::MANAGED_NAMESPACE;

/// Its unit, if there is one. `start` is what the Application's other units start from.
pub(super) fn unit(application: &Object, start: &Spec, reader: &Reader<'_>) -> Result<Option<Spec>> {
    let path = format!("spec.syncPolicy.{MANAGED_NAMESPACE}");
    let mut metadata = application.table(&path)?;
    let creates =
        application.texts("spec.syncPolicy.syncOptions")?.iter().any(|it| it == "CreateNamespace=true");
    let Some(name) = start.namespace.clone().filter(|_| creates && !metadata.is_empty()) else {
        return Ok(None);
    };
    metadata.insert("name", name);
    let fields = [("apiVersion", "v1".into()), ("kind", "Namespace".into()), ("metadata", metadata.into())];
    let at = application.written(&steps(&path), &reader.runner.limits).at.clone();
    let namespace = Object { data: Map::from_iter(fields).into(), at, ..Object::default() };

    let mut spec = start.clone();
    spec.origin.part = MANAGED_NAMESPACE.into();
    // Argo CD does not track it.
    let settings = &mut spec.origin.tool.argocd;
    settings.never_prunes = true;
    settings.never_deletes = true;
    let applier = Applier::Application(settings.clone());
    Ok(Some(reader.manifests(spec, applier, &[namespace])))
}
