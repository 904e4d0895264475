//! The steps of `pulumi preview --json` that are about a `Release` or a `Chart`.

use std::collections::BTreeMap;

use chartproof_gocompat::{Data, Map};

use super::{Side, Step, Steps};
use crate::analysis::secrets::mask::{for_each_scalar, rewritten};
use crate::checks::unknown::UNKNOWN;
use crate::project::pulumi_resource::{CHART_V4, HelmResource, RELEASE};
use crate::render::settings::Deploy;
use crate::{Error, Limits, Result, StoredValues};

/// The components whose children are the objects of a chart.
const CHART_TYPES: [&str; 3] = ["kubernetes:helm.sh/v2:Chart", "kubernetes:helm.sh/v3:Chart", CHART_V4];

/// The operations that say what a resource becomes.
const DEPLOYING: [&str; 7] =
    ["same", "create", "update", "delete", "replace", "create-replacement", "delete-replaced"];
/// Those that change only Pulumi's state.
const BOOKKEEPING: [&str; 9] = [
    "read",
    "read-replacement",
    "refresh",
    "diff",
    "discard",
    "discard-replaced",
    "remove-pending-replace",
    "import",
    "import-replacement",
];

/// What a preview has in place of an unknown value, and of a secret one.
const UNKNOWN_MARK: &str = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";
const SECRET_MARK: &str = "[secret]";

const SHOW_SECRETS: &str = "`pulumi preview --json --show-secrets` shows them";

/// What all steps say of one resource. A replacement takes three.
#[derive(Default)]
struct Resource<'a> {
    old: Option<&'a Data>,
    new: Option<&'a Data>,
    /// How it is replaced, if it is.
    replacement: Option<Deploy>,
    is_changed: bool,
}

/// A URN ends in the types of the resource's parents and its own, joined by `$`, and then its name.
fn types_and_name(urn: &str) -> (Vec<&str>, &str) {
    let mut parts = urn.splitn(4, "::").skip(2);
    (parts.next().unwrap_or_default().split('$').collect(), parts.next().unwrap_or_default())
}

fn text<'a>(data: &'a Data, key: &str) -> &'a str {
    data.get(key).and_then(Data::as_str).unwrap_or_default()
}

/// Whether a URN names a release, a chart, or an object of a chart.
pub(super) fn is_of_concern(urn: &str) -> bool {
    let (types, _) = types_and_name(urn);
    types.last() == Some(&RELEASE) || types.iter().any(|it| CHART_TYPES.contains(it))
}

pub(super) fn steps(all: &[Data], limits: &Limits) -> Steps {
    let mut steps = Steps::new();
    let mut resources = BTreeMap::<&str, Resource<'_>>::new();
    for step in all {
        let operation = text(step, "op");
        if BOOKKEEPING.contains(&operation) {
            continue;
        }
        if !DEPLOYING.contains(&operation) {
            let message = format!("its `op` is {operation:?}, which this chartproof does not know");
            steps.push((text(step, "urn").to_owned(), Err(Error::input(message))));
            continue;
        }
        let resource = resources.entry(text(step, "urn")).or_default();
        let state = |key| step.get(key).filter(|state| !state.is_null());
        resource.old = resource.old.or(state("oldState"));
        resource.new = resource.new.or(state("newState"));
        // The first step of a replacement tells its order.
        resource.replacement = resource.replacement.or(match operation {
            "create-replacement" => Some(Deploy::InstallFirst),
            "delete-replaced" | "replace" => Some(Deploy::Install),
            _ => None,
        });
        resource.is_changed |= operation != "same";
    }
    // What is retained is only forgotten.
    let is_retained = |state: &Data| state.get("retainOnDelete").and_then(Data::as_bool) == Some(true);
    resources.retain(|_, it| it.new.is_some() || it.old.is_some_and(|old| !is_retained(old)));

    let mut children = BTreeMap::<&str, Vec<&Resource<'_>>>::new();
    for (urn, resource) in &resources {
        let (types, name) = types_and_name(urn);
        let kind = types.last().copied().unwrap_or_default();
        let state = resource.new.or(resource.old).unwrap_or(&Data::Null);
        if [RELEASE, CHART_V4].contains(&kind)
            && resource.is_changed
            && state.at(&["inputs", "chart"]).is_some()
        {
            steps.push((urn.to_string(), of_release(kind, name, resource, limits)));
        } else if state.at(&["inputs", "kind"]).is_some() {
            children.entry(text(state, "parent")).or_default().push(resource);
        }
    }
    // A chart that is rendered tells more than its objects do.
    children.retain(|chart, objects| {
        objects.iter().any(|it| it.is_changed) && !steps.iter().any(|(urn, _)| urn == chart)
    });
    steps.extend(children.into_iter().map(|(chart, objects)| (chart.to_owned(), Ok(of_objects(&objects)))));
    steps
}

fn inputs(state: Option<&Data>) -> Option<&Data> {
    state?.get("inputs")
}

fn holds(data: &Data, mark: &str) -> bool {
    let mut is_found = false;
    for_each_scalar(data, &mut |text| is_found |= text == mark);
    is_found
}

fn of_release(kind: &str, name: &str, resource: &Resource<'_>, limits: &Limits) -> Result<Step> {
    let old = inputs(resource.old).and_then(Data::as_map).cloned();
    let mut new = inputs(resource.new).and_then(Data::as_map).cloned();
    let deploy = if old.is_none() { Deploy::Install } else { resource.replacement.unwrap_or_default() };
    let mut step = Step { deploy, ..Step::default() };
    if let Some(new) = &mut new {
        if new.get("chart").is_some_and(|chart| holds(chart, UNKNOWN_MARK)) {
            step.doubts.push("its chart is known after apply, so nothing can be rendered".into());
            return Ok(step);
        }
        settle_unknown_inputs(new, old.as_ref(), &mut step);
        let is_on = |key| new.get(key).and_then(Data::as_bool) == Some(true);
        if kind == CHART_V4 || is_on("resetValues") {
            step.stored_values = StoredValues::Reset;
        } else if is_on("reuseValues") {
            step.stored_values = StoredValues::Reuse;
        }
    }
    let outputs = resource.old.and_then(|state| state.get("outputs"));
    step.deployed_version = outputs.and_then(|it| it.at(&["status", "version"])?.as_str()).map(str::to_owned);

    let mut is_masked = false;
    let mut side = |mut inputs: Map| {
        for key in ["values", "valueYamlFiles"] {
            is_masked |= inputs.get(key).is_some_and(|it| holds(it, SECRET_MARK));
        }
        // An input that is masked as a whole, such as `values` or `repositoryOpts`, has no shape left.
        let masked = inputs.iter().filter(|(_, it)| it.as_str() == Some(SECRET_MARK));
        for key in masked.map(|(key, _)| key.clone()).collect::<Vec<_>>() {
            inputs.remove(&key);
            is_masked = true;
        }
        HelmResource::read(kind, name, &with_unknowns_marked(&inputs.into()), limits).map(Side::Release)
    };
    step.before = old.map(&mut side).transpose()?;
    step.after = new.map(&mut side).transpose()?;
    if is_masked {
        step.lacks_values = true;
        step.doubts
            .push(format!("the preview masks some of its values, which were left out; {SHOW_SECRETS}"));
    }
    Ok(step)
}

/// Takes each input that is unknown, but for single values, from the `old` inputs.
fn settle_unknown_inputs(new: &mut Map, old: Option<&Map>, step: &mut Step) {
    let is_unknown = |key: &str, input: &Data| match key {
        "values" => input.as_str() == Some(UNKNOWN_MARK),
        "name" | "namespace" if old.is_none() => false,
        // The provider fills these in, and nothing is rendered from them.
        "checksum" | "resourceNames" | "manifest" => false,
        _ => holds(input, UNKNOWN_MARK),
    };
    let keys: Vec<_> =
        new.iter().filter(|(key, input)| is_unknown(key, input)).map(|(key, _)| key.clone()).collect();
    for key in keys {
        let earlier = old.and_then(|old| old.get(&key));
        let instead = if earlier.is_some() { "taken to stay as it is" } else { "left out" };
        step.doubts.push(format!("`{key}` is known after apply, and was {instead}; the rest was checked"));
        step.lacks_values |= key.starts_with("value");
        new.insert(key, earlier.cloned().unwrap_or_default());
    }
}

fn with_unknowns_marked(data: &Data) -> Data {
    rewritten(data, &str::to_owned, &|text| if text == UNKNOWN_MARK { UNKNOWN } else { text }.to_owned())
}

/// The objects of one chart. A preview lists only those that change.
fn of_objects(objects: &[&Resource<'_>]) -> Step {
    let mut step = Step::default();
    let mut before = Vec::new();
    let mut after = Vec::new();
    for object in objects {
        let old = inputs(object.old);
        let new = inputs(object.new);
        let is_hidden = |mark| old.into_iter().chain(new).any(|inputs| holds(inputs, mark));
        if let Some(new) = new
            && (is_hidden(SECRET_MARK) || is_hidden(UNKNOWN_MARK))
        {
            // Its fields cannot be compared or judged.
            let name = new.at(&["metadata", "name"]).and_then(Data::as_str).unwrap_or_default();
            let why = if is_hidden(SECRET_MARK) {
                format!("has fields that the preview masks; {SHOW_SECRETS}")
            } else {
                "has fields that are known after apply".to_owned()
            };
            if object.is_changed {
                step.doubts.push(format!("{} {name} {why}", text(new, "kind")));
            }
            continue;
        }
        before.extend(old.cloned());
        after.extend(new.cloned());
    }
    step.before = Some(Side::Objects(before));
    step.after = Some(Side::Objects(after));
    step
}
