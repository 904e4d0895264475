//! Which of a render's inputs are secret.
//!
//! A [`Guess`] names the suspects. A render with stand-ins then tells where each really goes, since `postgres` may be
//! a password here and an image there.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chartproof_gocompat::{Data, Step, Text};
use foldhash::{HashMap, HashSet};

use super::guess::{Current, Guess};
use super::mask;
use super::recognize::{Scalar, each_scalar, merged};
use super::stand_in::{StandIns, Style};
use crate::analysis::variance::decoded;
use crate::analysis::{Analysis, Inventory};
use crate::base::gate::lock;
use crate::base::names::{fits, path_text};
use crate::cluster::Answer;
use crate::render::{Inputs, Plan};
use crate::server::is_secret;

/// How many values get a render of their own. Any beyond count as secret.
const MOST_PROBES: usize = 32;

/// A number of up to this many digits in a Secret is taken for a port.
const LONGEST_PORT: usize = 5;

/// One secret input.
#[derive(Clone, Debug)]
pub(crate) struct Secret {
    /// Such as `db.password`, or for one that was looked up `web/db.password`.
    pub label: String,
    pub text: Text,
    pub is_number: bool,
    /// Where it is in the merged values: each subchart has its own copy of a global. One that was looked up is nowhere.
    pub spots: Vec<Spot>,
    pub reason: Reason,
    /// What a golden shows of its text, if it may show anything.
    pub digest: Option<String>,
}

/// A value, or a part of its text.
#[derive(Clone, Debug)]
pub(crate) struct Spot {
    pub path: Vec<Step>,
    pub part: Option<Range<usize>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reason {
    /// A template read it from a Secret in the cluster.
    LookedUp,
    /// A Secret gave it as a value.
    FromSecret,
    /// The user says so.
    Declared,
    /// Its key says so.
    Named,
    /// It is a part of a value, and the text around it says so.
    Recognized,
    /// A template writes it where a secret belongs.
    WrittenWhole,
}

impl Reason {
    /// Whether a render can show that the value is no secret after all.
    fn is_doubtful(self) -> bool {
        matches!(self, Reason::Named | Reason::WrittenWhole)
    }
}

/// The label of a key of a Secret in the cluster.
pub(super) fn stored_label(secret: &Data, key: &str) -> String {
    let text = |field| secret.at(&["metadata", field]).and_then(Data::as_str).unwrap_or_default();
    format!("{}/{}.{key}", text("namespace"), text("name"))
}

/// The keys of the Secrets that were read from the cluster.
fn looked_up(inputs: &Inputs) -> Vec<Secret> {
    let mut found = BTreeMap::new();
    for (query, answer) in inputs.session.iter().flat_map(|session| session.asked()) {
        let (Answer::Found(data) | Answer::Unrecorded(Some(data))) = answer else { continue };
        if query.kind != "Secret" || !query.label_selector.is_empty() {
            continue;
        }
        for secret in data.get("items").and_then(Data::as_list).unwrap_or(std::slice::from_ref(&data)) {
            found.extend(stored_keys(secret));
        }
    }
    let secret = |(label, text)| Secret {
        label,
        text,
        is_number: false,
        spots: Vec::new(),
        reason: Reason::LookedUp,
        digest: None,
    };
    found.into_iter().map(secret).collect()
}

/// The label and the decoded text of each key of a Secret.
fn stored_keys(secret: &Data) -> Vec<(String, Text)> {
    let mut keys = Vec::new();
    for table in ["data", "stringData"] {
        let Some(entries) = secret.get(table).and_then(Data::as_map) else { continue };
        for (key, value) in entries.iter() {
            let Some(text) = value.scalar_text().filter(|text| !text.is_empty()) else { continue };
            let plain = if table == "data" { decoded(&text) } else { None };
            keys.push((stored_label(secret, key), plain.map_or(text, Text::from)));
        }
    }
    keys
}

/// A guess that reads each object once, however many renders have it.
pub(super) struct Search<'a> {
    guess: &'a (dyn Guess + Sync),
    /// By the object's address.
    read: Mutex<HashMap<usize, Arc<ReadObject>>>,
}

struct ReadObject {
    /// Kept alive, so that its address is not used again.
    data: Arc<Data>,
    written: OnceLock<Vec<String>>,
}

impl<'a> Search<'a> {
    pub fn new(guess: &'a (dyn Guess + Sync)) -> Self {
        Search { guess, read: Mutex::default() }
    }

    /// What `objects` hold in the places where secrets belong.
    fn written(&self, objects: &Inventory) -> Vec<String> {
        let mut texts = Vec::new();
        for object in objects.entries.iter().chain(&objects.broken) {
            let unread = || Arc::new(ReadObject { data: object.data.clone(), written: OnceLock::new() });
            let read =
                lock(&self.read).entry(Arc::as_ptr(&object.data).addr()).or_insert_with(unread).clone();
            let written = read.written.get_or_init(|| self.guess.written(&read.data));
            texts.extend(written.iter().map(|text| text.trim().to_owned()));
        }
        texts
    }
}

/// Whether one of `patterns` is the path, or a path above it.
pub(super) fn covers(patterns: &[String], path: &[Step]) -> bool {
    if patterns.is_empty() {
        return false;
    }
    let label = path_text(path);
    let above = label.match_indices(['.', '[']).map(|(at, _)| &label[..at]);
    above.chain([&*label]).any(|path| patterns.iter().any(|pattern| fits(pattern, path)))
}

/// The texts of the values that the user says are no secrets.
pub(crate) fn exempt(inputs: &Inputs) -> Vec<Text> {
    let patterns = &inputs.release.public_values;
    let mut texts = Vec::new();
    if !patterns.is_empty() {
        each_scalar(&inputs.prepared.values.clone().into(), &mut |scalar| {
            if covers(patterns, scalar.path) {
                texts.extend(scalar.value.scalar_text());
            }
        });
    }
    texts
}

/// The path under which the user gives the value: a subchart's copy of a global is the global itself.
pub(crate) fn as_given(path: &[Step]) -> &[Step] {
    let global = path.iter().position(|step| matches!(step, Step::Key(key) if &**key == "global"));
    &path[global.unwrap_or(0)..]
}

/// All that is known about a release's values before any experiment.
struct Evidence<'a> {
    inputs: &'a Inputs,
    values: &'a Data,
    guess: &'a dyn Guess,
    from_secrets: HashSet<Vec<Step>>,
    filled_in: Vec<String>,
    written: HashSet<String>,
}

impl Evidence<'_> {
    /// Why the scalar may be secret, or each of its parts.
    fn against(&self, scalar: &Scalar<'_>, text: &str) -> Vec<(Reason, Option<Range<usize>>)> {
        let path = as_given(scalar.path);
        let is_string = scalar.value.as_str().is_some();
        let is_declared = covers(&self.inputs.release.secret_values, path);
        let filled = self.filled_parts(scalar, text);
        // Only a string can be taken apart, and what the user has declared is secret as a whole.
        let is_filled_whole = filled.iter().any(|part| part.len() == text.len() || is_declared || !is_string);
        if is_filled_whole || self.from_secrets.contains(scalar.path) || self.from_secrets.contains(path) {
            return vec![(Reason::FromSecret, None)];
        }
        if is_declared {
            return vec![(Reason::Declared, None)];
        }
        if filled.is_empty() && !matches!(text, "true" | "false") {
            let is_port = !is_string && text.len() <= LONGEST_PORT;
            if self.guess.is_named(self.values, scalar, text) {
                return vec![(Reason::Named, None)];
            }
            if !is_port && self.written.contains(text.trim()) {
                return vec![(Reason::WrittenWhole, None)];
            }
        }
        let recognized = if is_string { self.guess.parts(text) } else { Vec::new() };
        let overlaps_filled =
            |part: &Range<usize>| filled.iter().any(|it| it.start < part.end && part.start < it.end);
        let recognized = recognized.into_iter().filter(|part| !overlaps_filled(part));
        let mut parts: Vec<_> = recognized.map(|part| (Reason::Recognized, Some(part))).collect();
        parts.extend(filled.iter().map(|part| (Reason::FromSecret, Some(part.clone()))));
        parts
    }

    /// Where a text from a Secret was filled into the scalar.
    fn filled_parts(&self, scalar: &Scalar<'_>, text: &str) -> Vec<Range<usize>> {
        let mut parts = Vec::new();
        for secret in &self.filled_in {
            let found = text.match_indices(secret.as_str()).map(|(at, _)| at..at + secret.len());
            parts.extend(found.filter(|part| mask::is_no_accident(text, part)));
        }
        // Nothing is filled into the chart's defaults.
        if !parts.is_empty() {
            let given = Data::from(self.inputs.given.clone());
            if given.follow(scalar.path).is_none() && given.follow(as_given(scalar.path)).is_none() {
                parts.clear();
            }
        }
        merged(parts)
    }
}

/// What may be secret among `values`, going by names and by equal texts alone.
fn suspects<'a>(
    inputs: &Inputs,
    values: &Data,
    objects: impl IntoIterator<Item = &'a Inventory>,
    search: &Search<'_>,
) -> Vec<Secret> {
    let guess = search.guess;
    let evidence = Evidence {
        inputs,
        values,
        guess,
        from_secrets: guess.paths_from_secrets(inputs).into_iter().collect(),
        filled_in: guess.filled_in(inputs),
        written: objects.into_iter().flat_map(|objects| search.written(objects)).collect(),
    };
    let mut found = BTreeMap::<(String, Text), Secret>::new();
    each_scalar(values, &mut |scalar| {
        let text = match scalar.value {
            Data::RawStr(bytes) => BASE64_STANDARD.encode(bytes).into(),
            other => other.scalar_text().unwrap_or_default(),
        };
        let path = as_given(scalar.path);
        if text.trim().is_empty() || covers(&inputs.release.public_values, path) {
            return;
        }
        for (index, (reason, part)) in evidence.against(scalar, &text).into_iter().enumerate() {
            let label = match index {
                0 => path_text(path),
                _ => format!("{}~{}", path_text(path), index + 1),
            };
            let text = part.clone().map_or(text.clone(), |part| text[part].into());
            let is_number = matches!(scalar.value, Data::Int(_) | Data::Float(_));
            let key = (label.clone(), text.clone());
            let new = Secret { label, text, is_number, spots: Vec::new(), reason, digest: None };
            found.entry(key).or_insert(new).spots.push(Spot { path: scalar.path.to_vec(), part });
        }
    });
    found.into_values().chain(looked_up(inputs)).collect()
}

/// Whether the result of renders with these `objects` could tell of a secret that the user or the cluster gave them.
pub(crate) fn is_given_secrets<'a>(
    inputs: &Inputs,
    objects: impl IntoIterator<Item = &'a Inventory>,
) -> bool {
    if !Current.filled_in(inputs).is_empty() {
        return true;
    }
    let objects = objects.into_iter().filter(|_| !inputs.given.is_empty());
    !suspects(inputs, &inputs.given.clone().into(), objects, &Search::new(&Current)).is_empty()
}

/// The secrets of `plan`, which renders `objects` if it renders.
pub(crate) fn secrets(
    analysis: &Analysis<'_>,
    plan: &Plan,
    objects: Option<&Inventory>,
    guess: &(dyn Guess + Sync),
) -> Vec<Secret> {
    secrets_by(analysis, plan, objects, &Search::new(guess))
}

/// The same, by a search that several plans share.
pub(super) fn secrets_by(
    analysis: &Analysis<'_>,
    plan: &Plan,
    objects: Option<&Inventory>,
    search: &Search<'_>,
) -> Vec<Secret> {
    let mut found = suspects(&plan.inputs, &plan.inputs.prepared.values.clone().into(), objects, search);
    let doubtful: Vec<_> =
        found.iter().filter(|it| it.reason.is_doubtful()).map(|it| (it, Style::Opaque)).collect();
    let Some(objects) = objects else { return found };
    if doubtful.is_empty() {
        return found;
    }
    let probe = |stand_ins: &StandIns<'_>| analysis.render(&stand_ins.put_into(plan.clone(), 0)).ok();
    let probed = match probe(&StandIns(&doubtful)) {
        Some(all_at_once) => vec![all_at_once],
        // The chart refuses one of the stand-ins, so each value is tried alone.
        None => doubtful.chunks(1).take(MOST_PROBES).filter_map(|one| probe(&StandIns(one))).collect(),
    };
    let stored: HashSet<String> = probed.iter().flat_map(|objects| search.written(objects)).collect();
    let names: HashSet<Text> = probed.iter().flat_map(|objects| references(objects)).collect();

    let is_stored = |secret: &Secret| stored.contains(&*Style::Opaque.text(secret, 0));
    let accounted: HashSet<Text> =
        found.iter().filter(|it| is_stored(it)).map(|it| it.text.clone()).collect();
    let copies = |objects: &Inventory, secret: &Secret| {
        search.written(objects).iter().filter(|text| *text == secret.text.trim()).count()
    };
    let mut probes_left = MOST_PROBES;
    found.retain(|secret| {
        if !secret.reason.is_doubtful() || is_stored(secret) {
            return true;
        }
        if secret.reason == Reason::Named {
            return !names.contains(&Style::Opaque.text(secret, 0));
        }
        if accounted.contains(&secret.text) {
            return false;
        }
        if probes_left == 0 {
            return true;
        }
        // Another stand-in may have kept it from being written.
        probes_left -= 1;
        probe(&StandIns(&[(secret, Style::Opaque)]))
            .is_none_or(|alone| copies(&alone, secret) < copies(objects, secret))
    });
    found
}

/// The credentials among `values` that gave `objects`, where there is no chart to render again.
pub(crate) fn without_chart(values: &Data, objects: &Inventory) -> Vec<String> {
    let names = references(objects);
    let mut texts = Vec::new();
    each_scalar(values, &mut |scalar| {
        let Some(text) = scalar.value.scalar_text() else { return };
        if scalar.is_credential(&text) && !names.contains(&text) {
            texts.push(text.to_string());
        }
        texts.extend(Current.parts(&text).into_iter().map(|part| text[part].to_owned()));
    });
    texts
}

/// The texts by which `objects` name a Secret or one of its keys.
fn references(objects: &Inventory) -> HashSet<Text> {
    let mut names = HashSet::default();
    for object in &objects.entries {
        if is_secret(&object.data) {
            let tables = ["data", "stringData"].iter().filter_map(|table| object.data.get(table)?.as_map());
            names.extend(tables.flat_map(|table| table.iter().map(|(key, _)| key.clone())));
        }
        each_scalar(&object.data, &mut |scalar| {
            if let Some(Step::Key(key)) = scalar.path.last()
                && (matches!(&**key, "name" | "key") || key.ends_with("Name"))
            {
                names.extend(scalar.value.scalar_text());
            }
        });
    }
    names
}
