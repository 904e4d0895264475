//! Reads a plan's JSON, of which little is about Helm, and says what a file is that is no plan.

use std::fmt;

use chartproof_gocompat::{Data, Map};
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::error::Category;

use super::{Steps, pulumi, terraform};
use crate::base::input;
use crate::{Error, Limits, Location, Result};

const HOW_TO_MAKE_ONE: &str =
    "give the output of `terraform show -json PLAN`, `tofu show -json PLAN` or `pulumi preview --json`";

/// The keys that are needed, or that tell what the file is. All others are passed over without being kept.
#[derive(Deserialize)]
struct Top {
    resource_changes: Option<Vec<Item>>,
    planned_values: Option<IgnoredAny>,
    format_version: Option<IgnoredAny>,
    lineage: Option<IgnoredAny>,
    errored: Option<bool>,
    steps: Option<Vec<Item>>,
    #[serde(rename = "changeSummary")]
    change_summary: Option<IgnoredAny>,
    diagnostics: Option<Vec<Data>>,
    deployment: Option<IgnoredAny>,
}

/// One resource's change or step. A large plan takes little memory, since the states of a resource are passed over
/// where the keys before them show that it has nothing to do with Helm.
struct Item(Option<Data>);

impl<'de> Deserialize<'de> for Item {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(ItemVisitor)
    }
}

struct ItemVisitor;

impl<'de> Visitor<'de> for ItemVisitor {
    type Value = Item;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a resource")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Item, A::Error> {
        let mut item = Map::new();
        let mut is_foreign = false;
        while let Some(key) = entries.next_key::<String>()? {
            if is_foreign {
                entries.next_value::<IgnoredAny>()?;
                continue;
            }
            let value: Data = entries.next_value()?;
            is_foreign = match (&*key, value.as_str()) {
                ("type", Some(name)) => name != terraform::TYPE,
                ("urn", Some(urn)) => !pulumi::is_of_concern(urn),
                _ => false,
            };
            item.insert(key, value);
        }
        Ok(Item(if is_foreign { None } else { Some(item.into()) }))
    }
}

pub(super) fn read(name: &str, bytes: &[u8], limits: &Limits) -> Result<Steps> {
    let refuse = |why: &str, hint: &str| Error::input(why).at(Location::file(name)).with_hint(hint);
    if bytes.starts_with(b"PK\x03\x04") {
        let hint = format!("convert it: terraform show -json {name} | chartproof diff --plan -");
        return Err(refuse("this is a binary plan, which only Terraform and OpenTofu can read", &hint));
    }
    let text = input::decode(name, bytes)?;
    if text.trim_ascii().is_empty() {
        return Err(refuse(
            "the plan is empty, as when the command that should have written it fails",
            HOW_TO_MAKE_ONE,
        ));
    }
    if text.trim_ascii_start().starts_with(b"{\"@level\"") {
        return Err(refuse("this is the log of `plan -json`, which holds no values", HOW_TO_MAKE_ONE));
    }
    if !input::is_json(&text) {
        return Err(refuse("this is not the JSON of a plan", HOW_TO_MAKE_ONE));
    }
    let top: Top = serde_json::from_slice(&text).map_err(|fault| {
        // The parser's own words may quote the plan, which holds secrets.
        let why = match fault.classify() {
            Category::Eof => "the plan is cut short: its JSON ends too early",
            Category::Syntax | Category::Io => "the plan is not valid JSON",
            Category::Data => "this JSON does not have the shape of a plan",
        };
        Error::input(why)
            .at(Location::position(name, fault.line(), fault.column().max(1)))
            .with_hint(HOW_TO_MAKE_ONE)
    })?;

    let is_error = |diagnostic: &Data| diagnostic.get("severity").and_then(Data::as_str) == Some("error");
    if top.errored == Some(true) || top.diagnostics.iter().flatten().any(is_error) {
        return Err(refuse(
            "planning failed, so the plan is not complete",
            "fix the errors that it reports first",
        ));
    }
    if top.resource_changes.is_some() || top.planned_values.is_some() {
        let changes = top.resource_changes.into_iter().flatten().filter_map(|change| change.0);
        Ok(changes.filter(terraform::is_change).map(|change| terraform::step(&change)).collect())
    } else if top.steps.is_some() || top.change_summary.is_some() {
        let steps: Vec<Data> = top.steps.into_iter().flatten().filter_map(|step| step.0).collect();
        Ok(pulumi::steps(&steps, limits))
    } else if top.lineage.is_some() || top.format_version.is_some() || top.deployment.is_some() {
        Err(refuse("this is a state, which says what is deployed and not what will change", HOW_TO_MAKE_ONE))
    } else {
        Err(refuse("this JSON is no plan", HOW_TO_MAKE_ONE))
    }
}
