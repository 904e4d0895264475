//! A `helm_release` in the plan of Terraform or OpenTofu, for versions 2 and 3 of the provider.

use std::sync::Arc;

use chartproof_gocompat::{Data, Map};

use super::{Side, Step};
use crate::checks::unknown::UNKNOWN;
use crate::project::pulumi_resource::{HelmResource, entry_of};
use crate::render::settings::Deploy;
use crate::values::FilledIn;
use crate::{Error, Mode, Result, StoredValues, Values};

/// The attributes that are keys of a request too, with their names there.
const SHARED_KEYS: [(&str, &str); 12] = [
    ("version", "version"),
    ("devel", "devel"),
    ("verify", "verify"),
    ("keyring", "keyring"),
    ("dependency_update", "dependencyUpdate"),
    ("repository_username", "username"),
    ("repository_ca_file", "caFile"),
    ("repository_cert_file", "certFile"),
    ("repository_key_file", "keyFile"),
    ("pass_credentials", "passCredentials"),
    ("skip_crds", "skipCrds"),
    ("disable_webhooks", "noHooks"),
];

/// The attributes that give values, in the order in which the provider applies them.
const VALUE_LISTS: [&str; 4] = ["values", "set", "set_list", "set_sensitive"];

pub(super) const TYPE: &str = "helm_release";

/// Whether an item of `resource_changes` installs, upgrades or uninstalls a release. One whose action is not known
/// to do nothing is checked.
pub(super) fn is_change(change: &Data) -> bool {
    change.get("type").and_then(Data::as_str) == Some(TYPE)
        && !matches!(actions(change)[..], ["no-op" | "read" | "forget"])
}

fn actions(change: &Data) -> Vec<&str> {
    let actions = change.at(&["change", "actions"]).and_then(Data::as_list).unwrap_or_default();
    actions.iter().filter_map(Data::as_str).collect()
}

pub(super) fn step(change: &Data) -> (String, Result<Step>) {
    let address = change.get("address").and_then(Data::as_str).unwrap_or(TYPE);
    (address.to_owned(), read(change, address))
}

fn read(change: &Data, address: &str) -> Result<Step> {
    let part = |key: &str| change.at(&["change", key]).unwrap_or(&Data::Null);
    let before =
        Attribute { value: part("before"), unknown: &Data::Null, sensitive: part("before_sensitive") };
    let after = Attribute {
        value: part("after"),
        unknown: part("after_unknown"),
        sensitive: part("after_sensitive"),
    };
    let deploy = match actions(change)[..] {
        ["create", "delete"] => Deploy::InstallFirst,
        ["create"] | [_, "create"] => Deploy::Install,
        _ => Deploy::Upgrade,
    };
    let mut step = Step { deploy, ..Step::default() };
    for side in [before, after] {
        for secret in side.sensitive_texts() {
            step.secrets.add(&secret);
        }
    }
    if let Some(key) = ["chart", "repository"].into_iter().find(|key| after.get(key).is_unknown()) {
        step.doubts.push(format!("its {key} is known after apply, so nothing can be rendered"));
        return Ok(step);
    }
    if before.value.is_null() && after.value.is_null() {
        return Err(Error::input("its change has neither `before` nor `after`"));
    }
    if !before.value.is_null() {
        let values = deployed_values(before, after)?;
        step.before = Some(Side::Release(release(before, before, values, address)?));
        step.deployed_version = before.get("version").text().map(str::to_owned);
    }
    if after.value.is_null() {
        return Ok(step);
    }
    let mut lacking = Vec::new();
    let values = given_values(after, before, Values::new(), &mut lacking)?;
    step.lacks_values = !lacking.is_empty();
    step.doubts.extend(lacking);
    if step.before.is_some() {
        // A new release needs none of these to be judged: any name will do, and the provider takes the newest chart.
        for key in ["name", "namespace", "version"].into_iter().filter(|key| after.get(key).is_unknown()) {
            step.doubts.push(format!("its {key} is known after apply, and was taken to stay as it is"));
        }
    }
    if after.get("reset_values").is_true() {
        step.stored_values = StoredValues::Reset;
    } else if after.get("reuse_values").is_true() {
        step.stored_values = StoredValues::Reuse;
    }
    step.after = Some(Side::Release(release(after, before, values, address)?));
    Ok(step)
}

/// One side as a release. What is unknown of it is as on the side `before`.
fn release(
    side: Attribute<'_>,
    before: Attribute<'_>,
    values: Values,
    address: &str,
) -> Result<HelmResource> {
    let get = |key: &str| if side.get(key).is_unknown() { before.get(key) } else { side.get(key) };
    if get("name").text().is_none() && !side.get("name").is_unknown() {
        return Err(Error::input("the plan gives this release no `name`"));
    }
    let mut params = Map::new();
    params.insert("as", Mode::Release.name());
    for key in ["name", "namespace"] {
        let absent = if side.get(key).is_unknown() { UNKNOWN } else { "default" };
        params.insert(key, get(key).text().unwrap_or(absent));
    }
    for (theirs, ours) in SHARED_KEYS {
        if get(theirs).text().is_some() || get(theirs).is_true() {
            params.insert(ours, get(theirs).value.clone());
        }
    }
    if params.contains_key("username") {
        params.insert("password", get("repository_password").text().unwrap_or_default());
    }
    let chart = get("chart").text().ok_or_else(|| Error::input("the release names no chart"))?.trim();
    match get("repository").text() {
        Some(registry) if registry.starts_with("oci://") => {
            params.insert("chart", format!("{}/{chart}", registry.trim_end_matches('/')));
        }
        Some(url) if url.contains("://") => {
            params.insert("chart", chart);
            params.insert("repo", url);
        }
        // The name of a repository, or a folder.
        Some(place) if !chart.contains('/') => _ = params.insert("chart", format!("{place}/{chart}")),
        _ => _ = params.insert("chart", chart),
    }

    let derived = ["name", "namespace"].iter().flat_map(|key| side.get(key).sensitive_texts()).collect();
    let values = values.map(address, Map::new()).filled_in(FilledIn { variables: Vec::new(), derived });
    let mut entry = entry_of(params, values, address)?;
    let spec = Arc::make_mut(&mut entry.spec);
    spec.helm = Mode::Terraform.behaviour().helm;
    spec.switches.take_ownership = get("take_ownership").is_true();

    let postrender = get("postrender").block();
    let arguments = postrender.get("args").items().filter_map(Attribute::text).map(str::to_owned).collect();
    let post_renderer = postrender.get("binary_path").text().map(|program| (program.to_owned(), arguments));
    Ok(HelmResource { entry, post_renderer })
}

/// The values that the release has now.
fn deployed_values(before: Attribute<'_>, after: Attribute<'_>) -> Result<Values> {
    let mut values = Values::new();
    // Helm has kept values of earlier revisions if it was told to, or was given none. The provider records them.
    let gives_none = VALUE_LISTS.iter().all(|key| before.get(key).items().next().is_none());
    if (gives_none || before.get("reuse_values").is_true())
        && let Some(recorded) = before.get("metadata").block().get("values").text()
    {
        values = values.yaml("metadata.values", recorded);
    }
    given_values(before, after, values, &mut Vec::new())
}

/// `values` with those that `side` gives. A part that is unknown as a whole is taken from the `other` side, and is told
/// in `lacking`.
fn given_values(
    side: Attribute<'_>,
    other: Attribute<'_>,
    mut values: Values,
    lacking: &mut Vec<String>,
) -> Result<Values> {
    let mut lack = |what: String, earlier: Attribute<'_>| {
        let instead = if earlier.value.is_null() { "left out" } else { "taken to stay as it is" };
        lacking.push(format!("{what} is known after apply, and was {instead}; the rest was checked"));
    };
    for key in VALUE_LISTS {
        let mut list = side.get(key);
        if list.is_unknown() {
            list = other.get(key);
            lack(format!("all of `{key}`"), list);
        }
        for (index, mut item) in list.items().enumerate() {
            let label = format!("{key}[{index}]");
            let counterpart = other.get(key).item(index);
            if item.is_unknown() || item.get("name").is_unknown() {
                item = counterpart;
                lack(format!("all of `{label}`"), item);
            }
            if item.value.is_null() {
                continue;
            }
            values = with_item(values, key, item)?.labelled(label);
            // A state does not always remember what was sensitive when it was written.
            let is_alike = counterpart.get("name").value == item.get("name").value;
            if key == "set_sensitive" || item.is_sensitive() || is_alike && counterpart.is_sensitive() {
                values = values.secret();
            }
        }
    }
    if side.get("set_wo_revision").value.scalar_text().is_some_and(|revision| &*revision != "0") {
        lacking
            .push("no plan holds the values of `set_wo`, so they were left out; the rest was checked".into());
    }
    Ok(values)
}

/// Adds one item of the list `key`.
fn with_item(values: Values, key: &str, item: Attribute<'_>) -> Result<Values> {
    if key == "values" {
        return Ok(values.yaml(key, item.text().unwrap_or_default()));
    }
    let name =
        item.get("name").text().ok_or_else(|| Error::input(format!("an item of `{key}` has no name")))?;
    let value = item.get("value");
    if key == "set_list" && !value.is_unknown() {
        let items: Vec<&str> = value.items().filter_map(Attribute::text_or_unknown).collect();
        return Ok(values.set(format!("{name}={{{}}}", items.join(","))));
    }
    let value = value.text_or_unknown().unwrap_or_default();
    Ok(match item.get("type").text() {
        Some("string") => values.set_string(format!("{name}={value}")),
        Some("literal") => values.literal(name, value),
        _ => values.set(format!("{name}={value}")),
    })
}

/// A value of a plan, with the marks that the plan keeps in two trees of the same shape.
#[derive(Clone, Copy)]
struct Attribute<'a> {
    value: &'a Data,
    unknown: &'a Data,
    sensitive: &'a Data,
}

impl<'a> Attribute<'a> {
    fn below(self, child: impl Fn(&'a Data) -> Option<&'a Data>) -> Self {
        // A mark on the whole is one on each of its parts.
        let mark = |marks: &'a Data| {
            if marks.as_bool() == Some(true) { marks } else { child(marks).unwrap_or(&Data::Null) }
        };
        Attribute {
            value: child(self.value).unwrap_or(&Data::Null),
            unknown: mark(self.unknown),
            sensitive: mark(self.sensitive),
        }
    }

    fn get(self, key: &str) -> Self {
        self.below(|data| data.get(key))
    }

    fn item(self, index: usize) -> Self {
        self.below(|data| data.as_list()?.get(index))
    }

    fn items(self) -> impl Iterator<Item = Self> {
        (0..self.value.as_list().map_or(0, <[Data]>::len)).map(move |index| self.item(index))
    }

    /// Version 2 of the provider has a list of one where version 3 has an object.
    fn block(self) -> Self {
        self.items().next().unwrap_or(self)
    }

    /// Version 2 has an empty string where version 3 has null.
    fn text(self) -> Option<&'a str> {
        self.value.as_str().filter(|text| !text.is_empty())
    }

    fn text_or_unknown(self) -> Option<&'a str> {
        if self.is_unknown() { Some(UNKNOWN) } else { self.value.as_str() }
    }

    fn is_true(self) -> bool {
        self.value.as_bool() == Some(true)
    }

    fn is_unknown(self) -> bool {
        self.unknown.as_bool() == Some(true)
    }

    /// Whether any part of it is.
    fn is_sensitive(self) -> bool {
        has_mark(self.sensitive)
    }

    fn sensitive_texts(self) -> Vec<String> {
        match self.value {
            _ if !self.is_sensitive() => Vec::new(),
            Data::Str(text) => vec![text.to_string()],
            Data::List(_) => self.items().flat_map(Attribute::sensitive_texts).collect(),
            Data::Map(map) => map.iter().flat_map(|(key, _)| self.get(key).sensitive_texts()).collect(),
            _ => Vec::new(),
        }
    }
}

fn has_mark(marks: &Data) -> bool {
    match marks {
        Data::List(items) => items.iter().any(has_mark),
        Data::Map(map) => map.iter().any(|(_, mark)| has_mark(mark)),
        mark => mark.as_bool() == Some(true),
    }
}
