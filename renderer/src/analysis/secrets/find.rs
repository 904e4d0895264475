//! Which of a render's inputs are secret.
//!
//! A value is secret if a `secret` entry set it, if its key plainly names a credential, or if a template writes it
//! whole into a Secret's key. What the Secrets hold that were looked up is secret too. A render with stand-ins tells
//! where a value really goes, since `postgres` may be a password here and an image there.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chartproof_gocompat::{Data, Step, Text};
use foldhash::HashSet;

use super::mask;
use super::stand_in::{StandIns, Style};
use crate::analysis::variance::decoded;
use crate::analysis::{Analysis, Inventory};
use crate::base::names::{fits, path_text};
use crate::cluster::Answer;
use crate::render::{Inputs, Plan};
use crate::server::is_secret;

/// How many values get a render of their own. Any beyond count as secret.
const MOST_PROBES: usize = 32;

/// What a key ends with, in lower case and without `_`, `-` and `.`, if it names a credential.
#[rustfmt::skip]
const CREDENTIALS: &[&str] = &[
    "password", "passwords", "passwd", "passphrase", "token", "tokens", "secret", "credential", "credentials", "apikey",
    "apikeys", "secretkey", "accesskey", "privatekey", "encryptionkey", "signingkey", "masterkey", "licensekey",
    "accountkey",
];

/// One secret input.
#[derive(Clone, Debug)]
pub(crate) struct Secret {
    /// Such as `db.password`, or for one that was looked up `web/db.password`.
    pub label: String,
    pub text: Text,
    pub is_number: bool,
    pub place: Place,
    pub reason: Reason,
}

#[derive(Clone, Debug)]
pub(crate) enum Place {
    /// In the merged values. Each subchart has its own copy of a global.
    Values(Vec<Vec<Step>>),
    /// A key of a Secret in the cluster.
    Cluster,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reason {
    /// The user or the cluster says so.
    Declared,
    Named,
    WrittenWhole,
}

/// Whether a key of values, or the name of a variable, plainly names a credential.
pub(crate) fn names_a_credential(key: &str) -> bool {
    let word = key.to_ascii_lowercase().replace(['_', '-', '.'], "");
    let is_short_form = key
        .rsplit(['_', '-', '.'])
        .next()
        .is_some_and(|last| ["pass", "pwd"].contains(&&*last.to_ascii_lowercase()))
        || key.ends_with("Pass");
    (is_short_form || CREDENTIALS.iter().any(|ending| word.ends_with(ending)))
        && !word.contains("existing")
        && !word.contains("pullsecret")
}

/// The label of a key of a Secret in the cluster.
pub(super) fn stored_label(secret: &Data, key: &str) -> String {
    let text = |field| secret.at(&["metadata", field]).and_then(Data::as_str).unwrap_or_default();
    format!("{}/{}.{key}", text("namespace"), text("name"))
}

/// The keys of the Secrets that were read from the cluster.
fn looked_up(inputs: &Inputs) -> Vec<Secret> {
    let asked = inputs.session.iter().flat_map(|session| session.asked());
    let mut found = BTreeMap::new();
    for (_, answer) in asked.filter(|(query, _)| query.kind == "Secret" && query.label_selector.is_empty()) {
        let (Answer::Found(data) | Answer::Unrecorded(Some(data))) = answer else { continue };
        for secret in data.get("items").and_then(Data::as_list).unwrap_or(std::slice::from_ref(&data)) {
            for table in ["data", "stringData"] {
                for (key, value) in secret.get(table).and_then(Data::as_map).iter().flat_map(|map| map.iter())
                {
                    let Some(text) = value.scalar_text().filter(|text| !text.is_empty()) else { continue };
                    let plain = decoded(&text).filter(|_| table == "data").map_or(text, Text::from);
                    found.insert(stored_label(secret, key), plain);
                }
            }
        }
    }
    found
        .into_iter()
        .map(|(label, text)| Secret {
            label,
            text,
            is_number: false,
            place: Place::Cluster,
            reason: Reason::Declared,
        })
        .collect()
}

/// The values that the Secrets among `objects` hold, as written and decoded.
fn written(objects: &Inventory) -> impl Iterator<Item = String> {
    let secrets =
        objects.entries.iter().chain(&objects.broken).flat_map(|object| mask::contents(&object.data));
    secrets.map(|text| text.trim().to_owned())
}

/// Whether one of `patterns` is the path, or a path above it.
fn covers(patterns: &[String], label: &str) -> bool {
    let above = label.match_indices(['.', '[']).map(|(at, _)| &label[..at]);
    above.chain([label]).any(|path| patterns.iter().any(|pattern| fits(pattern, path)))
}

/// The texts of the values that the user says are no secrets.
pub(super) fn exempt(inputs: &Inputs) -> Vec<Text> {
    let (mut texts, patterns) = (Vec::new(), &inputs.release.public_values);
    if !patterns.is_empty() {
        each_scalar(&inputs.prepared.values.clone().into(), "", &mut Vec::new(), &mut |path, _, value| {
            texts.extend(value.scalar_text().filter(|_| covers(patterns, &path_text(path))));
        });
    }
    texts
}

/// What may be secret among `values`, going by names and by equal texts alone.
pub(super) fn suspects(inputs: &Inputs, values: &Data, objects: Option<&Inventory>) -> Vec<Secret> {
    let release = &inputs.release;
    let declared = release.values.secret_paths(inputs.dialect, &release.limits).unwrap_or_default();
    let declared: HashSet<&[Step]> = declared.iter().map(Vec::as_slice).collect();
    let written: HashSet<String> = objects.into_iter().flat_map(written).collect();
    let mut found = BTreeMap::<(String, Text), Secret>::new();
    each_scalar(values, "", &mut Vec::new(), &mut |path, key, value| {
        let text = if let Data::RawStr(bytes) = value {
            Some(BASE64_STANDARD.encode(bytes).into())
        } else {
            value.scalar_text()
        };
        let Some(text) = text.filter(|text| !text.trim().is_empty()) else { return };
        let is_number = matches!(value, Data::Int(_) | Data::Float(_));
        let own = &path[path
            .iter()
            .position(|step| matches!(step, Step::Key(key) if &**key == "global"))
            .unwrap_or(0)..];
        let is_port = is_number && text.len() <= 5;
        let reason = match () {
            _ if declared.contains(path) || declared.contains(own) => Reason::Declared,
            _ if !release.secret_values.is_empty() && covers(&release.secret_values, &path_text(own)) => {
                Reason::Declared
            }
            _ if matches!(&*text, "true" | "false") => return,
            _ if names_a_credential(key) => Reason::Named,
            _ if !is_port && written.contains(text.trim()) => Reason::WrittenWhole,
            _ => return,
        };
        let label = path_text(own);
        if !covers(&release.public_values, &label) {
            let new = Secret {
                label: label.clone(),
                text: text.clone(),
                is_number,
                place: Place::Values(Vec::new()),
                reason,
            };
            if let Place::Values(paths) = &mut found.entry((label, text)).or_insert(new).place {
                paths.push(path.to_vec());
            }
        }
    });
    found.into_values().chain(looked_up(inputs)).collect()
}

/// Whether a render's result could tell of a secret that the user or the cluster gave it.
pub(crate) fn is_given_secrets(inputs: &Inputs, objects: Option<&Inventory>) -> bool {
    !suspects(inputs, &inputs.given.clone().into(), objects).is_empty()
}

/// The secrets of `plan`, which renders `objects` if it renders.
pub(crate) fn secrets(analysis: &Analysis<'_>, plan: &Plan, objects: Option<&Inventory>) -> Vec<Secret> {
    let mut found = suspects(&plan.inputs, &plan.inputs.prepared.values.clone().into(), objects);
    let unsure: Vec<_> =
        found.iter().filter(|it| it.reason != Reason::Declared).map(|it| (it, Style::Opaque)).collect();
    let Some(objects) = objects.filter(|_| !unsure.is_empty()) else { return found };
    let probe = |stand_ins: &StandIns<'_>| analysis.render(&stand_ins.put_into(plan.clone(), 0)).ok();
    let (mut stored, mut names, mut probes) = (HashSet::default(), HashSet::default(), 0..MOST_PROBES);
    // Where the chart refuses one stand-in, each value is tried alone.
    let alone = || unsure.chunks(1).take(MOST_PROBES).filter_map(|one| probe(&StandIns(one))).collect();
    for probed in probe(&StandIns(&unsure)).map_or_else(alone, |probed| vec![probed]) {
        stored.extend(written(&probed));
        probed.entries.iter().for_each(|object| references(&object.data, &mut names));
    }
    let is_stored = |secret: &Secret| stored.contains(&*Style::Opaque.text(secret, 0));
    let accounted: HashSet<Text> =
        found.iter().filter(|it| is_stored(it)).map(|it| it.text.clone()).collect();
    let copies = |objects: &Inventory, secret: &Secret| {
        written(objects).filter(|text| text == secret.text.trim()).count()
    };
    found.retain(|secret| match secret.reason {
        Reason::Declared => true,
        _ if is_stored(secret) => true,
        Reason::Named => !names.contains(&Style::Opaque.text(secret, 0)),
        Reason::WrittenWhole if accounted.contains(&secret.text) => false,
        // Another stand-in may have kept it from being written.
        Reason::WrittenWhole => probes
            .next()
            .and_then(|_| probe(&StandIns(&[(secret, Style::Opaque)])))
            .is_none_or(|probed| copies(&probed, secret) < copies(objects, secret)),
    });
    found
}

/// Gathers the texts by which `data` names a Secret or one of its keys.
fn references(data: &Data, names: &mut HashSet<Text>) {
    let tables = ["data", "stringData"]
        .iter()
        .filter_map(|table| data.get(table)?.as_map().filter(|_| is_secret(data)));
    names.extend(tables.flat_map(|table| table.iter().map(|(key, _)| key.clone())));
    each_scalar(data, "", &mut Vec::new(), &mut |path, _, value| {
        let is_reference = matches!(path.last(), Some(Step::Key(key)) if matches!(&**key, "name" | "key") || key.ends_with("Name"));
        names.extend(value.scalar_text().filter(|_| is_reference));
    });
}

/// Visits each string and number with its path and the key that says what it is.
pub(super) fn each_scalar(
    data: &Data,
    key: &str,
    path: &mut Vec<Step>,
    visit: &mut dyn FnMut(&[Step], &str, &Data),
) {
    let mut below = |step: Step, child: &Data, key: &str| {
        path.push(step);
        each_scalar(child, key, path, visit);
        path.pop();
    };
    match data {
        Data::Map(map) => {
            for (own, child) in map.iter() {
                let key = match &**own {
                    // As in `{name: DB_PASSWORD, value: …}`.
                    "value" => map.get("name").and_then(Data::as_str).unwrap_or(key),
                    _ if key.to_ascii_lowercase().ends_with("passwords") && child.as_str().is_some() => key,
                    own => own,
                };
                below(Step::Key(own.clone()), child, key);
            }
        }
        Data::List(items) => {
            items.iter().enumerate().for_each(|(at, item)| below(Step::Index(at), item, key))
        }
        Data::Null | Data::Bool(_) => {}
        _ => visit(path, key, data),
    }
}
