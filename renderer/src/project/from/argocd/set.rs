//! The Applications of one ApplicationSet.

use chartproof_gocompat::yaml::{Content, Node};
use chartproof_gocompat::{Data, Map, yaml};

use super::generators::Generators;
use super::template::Templating;
use super::{ArgoCd, GROUP};
use crate::base::input;
use crate::project::from::objects::{Document, Fields, Object, merge_patch};
use crate::{Error, Result};

pub(super) fn generate(set: &Object, argocd: &ArgoCd<'_>) -> Result<Vec<Object>> {
    set.check()?;
    let limits = &argocd.reader.runner.limits;
    let templating = Templating::of(set, limits)?;
    let generators = Generators { argocd, templating };
    let in_template = |Document { file, node }: &Document| {
        let node = node.get("spec")?.get("template").filter(|it| matches!(it.content, Content::Map(_)))?;
        Some(Document { file: file.clone(), node: Node::clone(node).into() })
    };
    let start = Object {
        documents: set.documents.iter().filter_map(in_template).collect(),
        lineage: set.lineage_below(argocd.reader),
        is_pruned: true,
        survival: set.survival.clone().or_else(|| never_deletes(set)),
        ..set.clone()
    };
    if !set.has("spec.generators") {
        return Err(Error::input("`spec.generators` is missing"));
    }
    let mut applications: Vec<Object> = Vec::new();
    let mut names = foldhash::HashSet::default();
    for generator in set.items("spec.generators")? {
        let mut own = generator
            .as_map()
            .into_iter()
            .flat_map(Map::iter)
            .map(|(_, settings)| settings.field("template"));
        let template = merge_patch(
            set.field("spec.template"),
            &filled_in(own.find(|it| !it.is_null()).unwrap_or(&Map::new().into())),
        );
        for parameters in generators.run(generator, 0)? {
            let mut data = templating.fill(&template, &parameters)?;
            if let Some(patch) = set.given("spec.templatePatch") {
                let patch = yaml::read_with(
                    templating.text(&patch, &parameters)?.as_bytes(),
                    &input::object_options(limits),
                );
                let patch = patch.map_err(|fault| {
                    Error::input(format!("`templatePatch` gives no YAML: {}", fault.cause))
                })?;
                data = if patch.is_null() { data } else { merge_patch(&data, &patch) };
            }
            let mut metadata = Map::from_iter([("namespace", set.namespace().into())]);
            if !set.flag("spec.syncPolicy.preserveResourcesOnDeletion") && !data.has("metadata.finalizers") {
                metadata.insert("finalizers", vec![Data::from("resources-finalizer.argocd.argoproj.io")]);
            }
            let head = [
                ("apiVersion", format!("{GROUP}/v1alpha1").into()),
                ("kind", "Application".into()),
                ("metadata", metadata.into()),
            ];
            let application =
                Object { data: merge_patch(&data, &Map::from_iter(head).into()), ..start.clone() };
            if !names.insert(application.name()) {
                return Err(Error::input(format!(
                    "it generates the Application {} twice",
                    application.name()
                )));
            }
            applications.push(application);
        }
    }
    Ok(applications)
}

fn never_deletes(set: &Object) -> Option<String> {
    let policy = set.text("spec.syncPolicy.applicationsSync");
    matches!(&*policy, "create-only" | "create-update")
        .then(|| format!("the ApplicationSet is {policy}, so it deletes no Application"))
}

/// A generator's template must have the required fields, so it leaves empty those that it does not mean.
fn filled_in(template: &Data) -> Data {
    let Some(map) = template.as_map() else { return template.clone() };
    let entries = map.iter().filter(|(_, value)| !value.is_null() && value.as_str() != Some(""));
    let entries = entries.map(|(key, value)| (key.clone(), filled_in(value)));
    entries.filter(|(_, value)| !value.as_map().is_some_and(Map::is_empty)).collect::<Map>().into()
}
