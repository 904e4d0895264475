//! The objects that the Flux Operator makes of a ResourceSet.

use std::collections::BTreeMap;

use chartproof_gocompat::{Data, Map, json, yaml};
use chartproof_template::MissingKey;
use foldhash::HashSet;

use super::{Flux, HELM_GROUP, KUSTOMIZE_GROUP, lacks};
use crate::base::names::group_of;
use crate::project::from::go_template::Dialect;
use crate::project::from::objects::{self, Fields, Object, selects};
use crate::project::from::stand_ins::{STAND_IN, fingerprint};
use crate::{Error, Result};

const GROUP: &str = "fluxcd.controlplane.io";
const PROVIDER: &str = "ResourceSetInputProvider";

const TEMPLATES: Dialect = Dialect {
    open: "<<",
    close: ">>",
    missing_key: MissingKey::Error,
    slug_length: 63,
    data_function: Some("inputs"),
    string_maps: &[],
};

pub(super) fn is_one(object: &Object) -> bool {
    object.is(GROUP, "ResourceSet")
}

pub(super) fn is_provider(object: &Object) -> bool {
    object.is(GROUP, PROVIDER)
}

/// Whether it is a ResourceSet that leads to no other unit, whatever its inputs are.
pub(super) fn makes_only_manifests(object: &Object) -> bool {
    let spec = json::write(object.field("spec"));
    is_one(object) && ![HELM_GROUP, KUSTOMIZE_GROUP].iter().any(|group| spec.contains(group))
}

/// As [`Flux::wait`]. A selector may yet find more.
pub(super) fn wait(set: &Object, flux: &Flux<'_>) -> u8 {
    let selects = set.items("spec.inputsFrom").unwrap_or_default().iter().any(|it| it.has("selector"));
    match providers(set, flux) {
        Ok(_) => selects.into(),
        Err(_) => 2,
    }
}

pub(super) fn objects(set: &Object, flux: &Flux<'_>) -> Result<Vec<Object>> {
    let limits = &flux.reader.runner.limits;
    if let Some(strategy) = set.given("spec.inputStrategy.name").filter(|it| it != "Flatten") {
        return Err(Error::input(format!("its input strategy {strategy} is not supported")));
    }
    let mut templates = Vec::new();
    for step in set.items("spec.steps")?.iter().chain([set.field("spec")]) {
        templates.extend(step.items("resources")?.iter().map(yaml::write));
        templates.extend(step.given("resourcesTemplate"));
    }
    let inputs = inputs(set, flux)?;
    let mut seen = HashSet::default();
    let mut made = Vec::new();
    for template in &templates {
        for input in &inputs {
            let text = TEMPLATES.run(template, input, limits)?;
            for object in objects::parse("what its templates give", text.as_bytes(), limits)? {
                let is_off = object.mark("fluxcd.controlplane.io/reconcile") == Some("disabled");
                // Of two with one name, the first counts.
                if !is_off && seen.insert((group_of(&object.text("apiVersion")).to_owned(), object.id())) {
                    let data = with_common_metadata(object.data, set.field("spec.commonMetadata"))?;
                    let caveats = set.caveats.clone();
                    made.push(Object { data, at: set.at.clone(), caveats, documents: Vec::new(), ..object });
                }
            }
        }
    }
    Ok(made)
}

/// Its own, and then those of its providers. If it has neither, the templates run once.
fn inputs(set: &Object, flux: &Flux<'_>) -> Result<Vec<Map>> {
    let mut inputs = marked(set.items("spec.inputs")?, set)?;
    for provider in providers(set, flux)?.into_values() {
        inputs.extend(marked(&exported(provider)?, provider)?);
    }
    if inputs.is_empty() && set.items("spec.inputsFrom")?.is_empty() {
        inputs.push(Map::new());
    }
    Ok(inputs)
}

/// The `inputs`, each with the name of the object that gives it.
fn marked(inputs: &[Data], giver: &Object) -> Result<Vec<Map>> {
    let provider = Map::from_iter([
        ("apiVersion", giver.text("apiVersion").into()),
        ("kind", giver.text("kind").into()),
        ("name", giver.name().into()),
        ("namespace", giver.namespace().into()),
    ]);
    let mark = |input: &Data| {
        let mut input =
            input.table("").map_err(|_| Error::input("an input must be a map").at(giver.at.clone()))?;
        input.insert("provider", provider.clone());
        Ok(input)
    };
    inputs.iter().map(mark).collect()
}

/// Those that `inputsFrom` names or selects, by their id.
fn providers<'a>(set: &Object, flux: &'a Flux<'_>) -> Result<BTreeMap<String, &'a Object>> {
    let start = format!("{PROVIDER}/{}/", set.namespace());
    let mut found = Vec::new();
    for reference in set.items("spec.inputsFrom")? {
        if let Some(name) = reference.given("name") {
            let id = format!("{start}{name}");
            found.push(flux.get(&id, set).ok_or_else(|| lacks(&format!("{id}, of `inputsFrom`,")))?);
            continue;
        }
        let beside =
            flux.applied.keys().filter(|id| id.starts_with(&start)).filter_map(|id| flux.get(id, set));
        let is_selected = |it: &&Object| {
            selects(reference.field("selector"), &it.table("metadata.labels").unwrap_or_default())
        };
        let count = found.len();
        found.extend(beside.filter(is_selected));
        if found.len() == count {
            return Err(lacks("the provider that `inputsFrom` selects"));
        }
    }
    Ok(found.into_iter().map(|provider| (provider.id(), provider)).collect())
}

/// What the operator got from a provider, as far as that can be told without it.
fn exported(provider: &Object) -> Result<Vec<Data>> {
    if provider.has("status") {
        return Ok(provider.items("status.exportedInputs")?.to_vec());
    }
    if provider.text("spec.type") != "Static" {
        return Err(Error::input(format!(
            "only the Flux Operator can ask {}, of `inputsFrom`",
            provider.id()
        ))
        .with_hint(
            "write it with its `status.exportedInputs` into a file, and name that under `withObjects`",
        ));
    }
    let mut input = provider.table("spec.defaultValues")?;
    // The real one is made from the uid that the cluster gives the provider.
    input.insert("id", format!("{STAND_IN}-{}", &fingerprint(&provider.id().into())[..8]));
    Ok(vec![input.into()])
}

fn with_common_metadata(data: Data, common: &Data) -> Result<Data> {
    if common.is_null() {
        return Ok(data);
    }
    let mut object = data.table("")?;
    crate::chart::values_file::overlay(&mut object, &Map::from_iter([("metadata", common.clone())]));
    Ok(object.into())
}
