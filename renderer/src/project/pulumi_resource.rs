//! The release that a `helm.v3.Release` or a `helm.v4.Chart` of Pulumi stands for, from the resource's inputs.

use std::path::Path;
use std::sync::Arc;

use chartproof_gocompat::{Data, Map, json as go_json};

use super::values::ValuesEntry;
use super::{Entry, json, request};
use crate::base::input;
use crate::{Error, Limits, Location, Mode, Result, Values};

pub(super) const RELEASE: &str = "kubernetes:helm.sh/v3:Release";
pub(super) const CHART_V4: &str = "kubernetes:helm.sh/v4:Chart";

/// Pulumi writes a secret or an asset as a map with this key, whose value says which it is.
const SIGNATURE: &str = "4dabf18193072939515e22adb298388d";
const SECRET: &str = "1b47061264138c4ac30d75fd1eb44270";
const ASSET: &str = "c44067f5952c0a294b673a41bacd8c17";

/// The inputs that are keys of a request too, with their names there.
const SHARED_KEYS: [(&str, &str); 9] = [
    ("name", "name"),
    ("namespace", "namespace"),
    ("chart", "chart"),
    ("version", "version"),
    ("devel", "devel"),
    ("verify", "verify"),
    ("plainHttp", "plainHttp"),
    ("skipCrds", "skipCrds"),
    ("disableWebhooks", "noHooks"),
];

pub(super) struct HelmResource {
    pub entry: Entry,
    /// A program and its arguments.
    pub post_renderer: Option<(String, Vec<String>)>,
}

impl HelmResource {
    /// `kind` is [`RELEASE`] or [`CHART_V4`], and `name` is the one that the program gives the resource.
    pub fn read(kind: &str, name: &str, inputs: &Data, limits: &Limits) -> Result<Self> {
        let has_secret_values =
            ["values", "valueYamlFiles"].iter().filter_map(|key| inputs.get(key)).any(holds_secret);
        let inputs = revealed(inputs);
        let values = values(&inputs, has_secret_values, limits)?;
        let mut entry = entry_of(params(kind, name, &inputs)?, values, name)?;
        Arc::make_mut(&mut entry.spec).helm = Mode::ChartV4.behaviour().helm;
        Ok(HelmResource { entry, post_renderer: post_renderer(&inputs) })
    }
}

/// The release that the `params` of a request describe, with `values`, which are written in the resource `name`.
pub(super) fn entry_of(params: Map, values: Values, name: &str) -> Result<Entry> {
    let params = json::read(&go_json::write(&params.into()))?;
    let mut entry = request::entry(&request::field(&params).record(&request::keys())?, Path::new(""))?;
    Arc::make_mut(&mut entry.spec).values = vec![ValuesEntry::read(values, Location::file(name))];
    Ok(entry)
}

/// The inputs as a request would state them, but for the values.
fn params(kind: &str, name: &str, inputs: &Data) -> Result<Map> {
    let mut params = Map::new();
    if kind == RELEASE {
        // The provider adds eight random digits, which count where the length of a name is limited.
        params.insert("name", format!("{name}-0a1b2c3d"));
        params.insert("as", Mode::Release.name());
    } else {
        params.insert("name", name);
        params.insert("as", Mode::ChartV4.name());
    }
    // An SDK may send an empty string for what is not set.
    let is_set = |value: &&Data| !value.is_null() && value.as_str() != Some("");
    for (theirs, ours) in SHARED_KEYS {
        if let Some(value) = inputs.get(theirs).filter(is_set) {
            params.insert(ours, value.clone());
        }
    }
    let repository = inputs.get("repositoryOpts").and_then(Data::as_map).into_iter().flat_map(Map::iter);
    let keyring = inputs.get("keyring").map(|keyring| ("keyring", keyring));
    for (key, value) in repository.map(|(key, value)| (&**key, value)).chain(keyring) {
        // A v4 Chart takes its certificates and its keyring as assets.
        let value = if is_marked(value, ASSET) {
            value
                .get("path")
                .ok_or_else(|| Error::input(format!("`{key}` can be read only from a FileAsset")))?
        } else {
            value
        };
        if is_set(&value) {
            params.insert(key, value.clone());
        }
    }
    Ok(params)
}

fn values(inputs: &Data, are_secret: bool, limits: &Limits) -> Result<Values> {
    let marked = |values: Values| if are_secret { values.secret() } else { values };
    let mut values = Values::new();
    let files = inputs.get("valueYamlFiles").and_then(Data::as_list).unwrap_or_default();
    for (position, file) in files.iter().enumerate() {
        values = marked(match file.get("path").and_then(Data::as_str) {
            Some(path) => values.file(path),
            None => values.yaml(format!("valueYamlFiles[{position}]"), asset_text(file, limits)?),
        });
    }
    if let Some(inline) = inputs.get("values")
        && let Data::Map(map) = with_assets_read(inline, limits)?
    {
        values = marked(values.map("values", map));
    }
    Ok(values)
}

fn post_renderer(inputs: &Data) -> Option<(String, Vec<String>)> {
    let command = inputs.at(&["postRenderer", "command"]).or(inputs.get("postrender"))?.as_str()?;
    let arguments = inputs.at(&["postRenderer", "args"]).and_then(Data::as_list).unwrap_or_default();
    let arguments = arguments.iter().filter_map(Data::as_str).map(str::to_owned).collect();
    (!command.is_empty()).then(|| (command.to_owned(), arguments))
}

fn is_marked(data: &Data, mark: &str) -> bool {
    data.get(SIGNATURE).and_then(Data::as_str) == Some(mark)
}

fn holds_secret(data: &Data) -> bool {
    match data {
        Data::List(items) => items.iter().any(holds_secret),
        Data::Map(map) => is_marked(data, SECRET) || map.iter().any(|(_, value)| holds_secret(value)),
        _ => false,
    }
}

/// With each secret's value in place of the secret.
fn revealed(data: &Data) -> Data {
    match data {
        _ if is_marked(data, SECRET) => data.get("value").map(revealed).unwrap_or_default(),
        Data::List(items) => Vec::from_iter(items.iter().map(revealed)).into(),
        Data::Map(map) => Data::Map(map.iter().map(|(key, value)| (key.clone(), revealed(value))).collect()),
        _ => data.clone(),
    }
}

/// Among values, an asset stands for its text, as under `--set-file`.
fn with_assets_read(data: &Data, limits: &Limits) -> Result<Data> {
    Ok(match data {
        _ if is_marked(data, ASSET) => Data::from_bytes(&asset_text(data, limits)?),
        Data::List(items) => {
            items.iter().map(|item| with_assets_read(item, limits)).collect::<Result<Vec<_>>>()?.into()
        }
        Data::Map(map) => {
            let entries = map.iter().map(|(key, value)| Ok((key.clone(), with_assets_read(value, limits)?)));
            Data::Map(entries.collect::<Result<_>>()?)
        }
        _ => data.clone(),
    })
}

fn asset_text(asset: &Data, limits: &Limits) -> Result<Vec<u8>> {
    let part = |key| asset.get(key).and_then(Data::as_str);
    match (part("text"), part("path")) {
        (Some(text), _) => Ok(text.into()),
        (_, Some(path)) => Ok(input::read_file(Path::new(path), limits)?.to_vec()),
        _ => Err(Error::input("values can be read only from a FileAsset or a StringAsset")),
    }
}
