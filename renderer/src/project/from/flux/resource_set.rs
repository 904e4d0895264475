//! The objects that the Flux Operator makes of a ResourceSet.

use chartproof_gocompat::{Data, Map, json, yaml};
use chartproof_template::MissingKey;
use foldhash::HashSet;

use super::{HELM_GROUP, KUSTOMIZE_GROUP};
use crate::base::names::group_of;
use crate::project::from::go_template::Dialect;
use crate::project::from::objects::{self, Fields, Object};
use crate::{Error, Limits, Result};

const GROUP: &str = "fluxcd.controlplane.io";

const TEMPLATES: Dialect = Dialect {
    open: "<<",
    close: ">>",
    missing_key: MissingKey::Error,
    slug_length: 63,
    data_function: Some("inputs"),
    string_maps: &[],
};

/// Whether it is a ResourceSet that is read. One whose inputs only the cluster has is passed over, unless it may
/// hide releases.
pub(super) fn is_one(object: &Object) -> bool {
    let may_hide_releases = || {
        let spec = json::write(object.field("spec"));
        spec.contains(HELM_GROUP) || spec.contains(KUSTOMIZE_GROUP)
    };
    object.is(GROUP, "ResourceSet") && (check_inline(object).is_ok() || may_hide_releases())
}

fn check_inline(set: &Object) -> Result<()> {
    if !set.items("spec.inputsFrom")?.is_empty() {
        return Err(Error::input("only the Flux Operator can get its `inputsFrom`"));
    }
    match &*set.text("spec.inputStrategy.name") {
        "" | "Flatten" => Ok(()),
        other => Err(Error::input(format!("its input strategy {other} is not supported"))),
    }
}

pub(super) fn objects(set: &Object, limits: &Limits) -> Result<Vec<Object>> {
    check_inline(set)?;
    let mut templates = Vec::new();
    for step in set.items("spec.steps")?.iter().chain([set.field("spec")]) {
        templates.extend(step.items("resources")?.iter().map(yaml::write));
        templates.extend(step.given("resourcesTemplate"));
    }
    let inputs = inputs(set)?;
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

/// Without any input, the templates run once.
fn inputs(set: &Object) -> Result<Vec<Map>> {
    let provider = Map::from_iter([
        ("apiVersion", set.text("apiVersion").into()),
        ("kind", set.text("kind").into()),
        ("name", set.name().into()),
        ("namespace", set.namespace().into()),
    ]);
    let mut inputs = Vec::new();
    for input in set.items("spec.inputs")? {
        let mut input = input.table("").map_err(|_| Error::input("an item of `inputs` must be a map"))?;
        input.insert("provider", provider.clone());
        inputs.push(input);
    }
    if inputs.is_empty() {
        inputs.push(Map::new());
    }
    Ok(inputs)
}

fn with_common_metadata(data: Data, common: &Data) -> Result<Data> {
    if common.is_null() {
        return Ok(data);
    }
    let mut object = data.table("")?;
    crate::chart::values_file::overlay(&mut object, &Map::from_iter([("metadata", common.clone())]));
    Ok(object.into())
}
