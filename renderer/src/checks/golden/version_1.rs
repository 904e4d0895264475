//! Writes a render as version 1 of goldens did, so that one of those can be checked until it is updated.
//!
//! It found generated values and secrets by a twin: a second render with another seed, or with stand-ins
//! for the secrets. Each word that differs in the twin gave way to a placeholder.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chartproof_gocompat::{Data, json};
use chartproof_template::{Entropy, Lookup, Query};
use foldhash::HashSet;

use crate::analysis::secrets::mask::{self, Mask, Secrets, for_each_scalar};
use crate::analysis::variance::{blank, decoded};
use crate::base::digest::Digest;
use crate::cluster::Answer;
use crate::render::{Inputs, Plan};
use crate::report::FieldValue;
use crate::server::is_secret;
use crate::{Manifest, Object, Renderer, Result};

const GENERATED: &str = "(generated)";
const SECRET: &str = FieldValue::MASK;

/// Three seeds in all, so that two which agree by chance on a small number do not pass it for fixed.
const TWIN_SEEDS: [u64; 2] = [2, 3];

pub(super) fn objects(renderer: &Renderer, plan: &Plan) -> Result<Vec<Object>> {
    let manifest = plan.run(&renderer.cache)?;
    let objects = parsed(&manifest)?;
    let placeholders = Placeholders::learn(renderer, plan, &manifest)?;
    let count = objects.len();
    let shown = |(at, Object { source, data })| Object { source, data: placeholders.apply(at, count, data) };
    Ok(objects.into_iter().enumerate().map(shown).collect())
}

/// In this version, a block scalar that ends a document may lack its last line end.
fn parsed(manifest: &Manifest) -> Result<Vec<Object>> {
    let each = manifest.documents().map(|it| it.objects_in(&it.bytes, &manifest.inputs.release.limits));
    Ok(each.collect::<Result<Vec<_>>>()?.concat())
}

struct Placeholders {
    /// Each twin's objects, and what stands for a value that differs in it.
    twins: Vec<(Vec<Data>, &'static str)>,
    mask: Option<Mask>,
}

impl Placeholders {
    pub fn learn(renderer: &Renderer, plan: &Plan, manifest: &Manifest) -> Result<Self> {
        let render = |twin: &Plan| -> Result<Vec<Data>> {
            Ok(parsed(&twin.run(&renderer.cache)?)?
                .into_iter()
                .map(|Object { data, .. }| opened(data))
                .collect())
        };
        let mut twins = Vec::new();
        for seed in TWIN_SEEDS.into_iter().filter(|_| manifest.used_entropy) {
            twins.push((render(&Plan { entropy: Entropy::Seeded(seed), ..plan.clone() })?, GENERATED));
        }

        let inputs = &*plan.inputs;
        let mut secret_values = Vec::new();
        let given = Data::Map(inputs.given.clone());
        for path in inputs.release.values.secret_paths(inputs.dialect, &inputs.release.limits)? {
            given
                .follow(&path)
                .inspect(|value| for_each_scalar(value, &mut |text| secret_values.push(text.to_owned())));
        }
        let mut secrets = Secrets::default();
        let all: Vec<_> = secret_values.iter().cloned().chain(looked_up(inputs)).collect();
        if all.is_empty() {
            return Ok(Placeholders { twins, mask: None });
        }
        all.iter().for_each(|text| secrets.add(text));
        let swap = |text: &str| secret_values.iter().any(|secret| secret == text).then(|| stand_in(text));
        let values = replace(&given, &swap).as_map().cloned();
        // A chart may refuse a stand-in. The mask then still hides the secret's own text and its base64.
        let disguised = plan.with_sources(inputs.release.chart.clone(), values).and_then(|mut twin| {
            twin.world.lookup = twin.world.lookup.map(|lookup| Arc::new(Disguised(lookup)) as _);
            render(&twin)
        });
        inputs.release.limits.check_cancelled()?;
        twins.extend(disguised.map(|objects| (objects, SECRET)));
        Ok(Placeholders { twins, mask: Some(secrets.mask()) })
    }

    /// The object at place `at` of the `count` that the render has, as a golden shows it.
    pub fn apply(&self, at: usize, count: usize, object: Data) -> Data {
        let object = opened(object);
        // A twin with other objects cannot be laid over this render.
        let twins = self.twins.iter().filter(|(twin, _)| twin.len() == count);
        let twins: Vec<_> = twins.map(|(twin, mark)| (Some(&twin[at]), *mark)).collect();
        sealed(self.shown(&object, &twins))
    }

    fn shown(&self, value: &Data, twins: &[(Option<&Data>, &'static str)]) -> Data {
        let differing = twins.iter().filter(|(twin, _)| *twin != Some(value));
        if self.mask.is_none() && differing.clone().next().is_none() {
            return value.clone();
        }
        let masked = |text: &str| self.mask.as_ref().map_or_else(|| text.to_owned(), |mask| mask.text(text));
        let below = |child, step: &dyn Fn(&Data) -> Option<&Data>| {
            self.shown(
                child,
                &differing.clone().map(|(twin, mark)| (twin.and_then(step), *mark)).collect::<Vec<_>>(),
            )
        };
        match value {
            Data::Map(map) => Data::Map(
                map.iter().map(|(key, child)| (masked(key), below(child, &|it| it.get(key)))).collect(),
            ),
            Data::List(items) => {
                let shown =
                    items.iter().enumerate().map(|(at, item)| below(item, &|it| it.as_list()?.get(at)));
                shown.collect::<Vec<_>>().into()
            }
            _ => {
                // Of two seeds the first that differs will do. Where a secret plays a part too, it
                // hides the whole value.
                let by_mark = |wanted| differing.clone().find(|(_, mark)| *mark == wanted);
                let blanked = match (by_mark(GENERATED), by_mark(SECRET)) {
                    (Some(_), Some(_)) => SECRET.into(),
                    (Some((twin, mark)), None) | (None, Some((twin, mark))) => {
                        tidied(blank(value, *twin, mark), mark)
                    }
                    (None, None) => value.clone(),
                };
                self.mask.as_ref().map_or_else(|| blanked.clone(), |mask| mask.data(&blanked))
            }
        }
    }
}

/// Joins placeholders that only a key's line breaks or a token's punctuation keep apart, so that a
/// golden does not tell a secret's shape, nor change with it.
fn tidied(value: Data, mark: &str) -> Data {
    let Data::Str(text) = &value else { return value };
    let is_filler = |piece: &str| piece.chars().all(|c| c.is_whitespace() || "-_.=".contains(c));
    let mut pieces = text.split(mark).peekable();
    let mut joined = pieces.next().unwrap_or_default().to_owned();
    while let Some(piece) = pieces.next() {
        if pieces.peek().is_none() || !is_filler(piece) {
            joined += mark;
            joined += piece.trim_start_matches('=');
        }
    }
    joined.into()
}

/// A Secret with its `data` decoded, so that the fixed part of a file can be told from the rest.
fn opened(object: Data) -> Data {
    map_secret_values(object, &["data"], &|value| {
        value.as_str().and_then(decoded).map_or(value.clone(), Data::from)
    })
}

/// A Secret with a short digest for each value that is not a placeholder. A change shows, the value does not.
fn sealed(object: Data) -> Data {
    map_secret_values(object, &["data", "stringData"], &|value| match value.as_str().map(str::trim) {
        Some("" | GENERATED | SECRET) => value.clone(),
        _ => format!("(sha256 {})", &Digest::default().bytes(json::write(value)).hex()[..12]).into(),
    })
}

fn map_secret_values(mut object: Data, tables: &[&str], change: &dyn Fn(&Data) -> Data) -> Data {
    let is_secret = is_secret(&object);
    for (key, field) in object.as_map_mut().into_iter().flat_map(|map| map.iter_mut()) {
        match field {
            Data::Map(table) if is_secret && tables.contains(&&**key) => {
                table.iter_mut().for_each(|(_, value)| *value = change(value));
            }
            Data::List(items) if &**key == "items" => {
                *items = Arc::new(
                    items.iter().map(|item| map_secret_values(item.clone(), tables, change)).collect(),
                );
            }
            _ => {}
        }
    }
    object
}

/// What the Secrets hold that were read from the cluster.
fn looked_up(inputs: &Inputs) -> Vec<String> {
    let asked = inputs.session.iter().flat_map(|session| session.asked());
    let found = asked.filter(|(query, _)| query.kind == "Secret" && query.label_selector.is_empty());
    found
        .flat_map(|(_, answer)| match answer {
            Answer::Found(data) | Answer::Unrecorded(Some(data)) => mask::contents(&data),
            _ => Vec::new(),
        })
        .collect()
}

/// Another text of the same shape, so that a chart's checks of length and alphabet still pass.
fn stand_in(secret: &str) -> String {
    let next = |c: char| match c {
        'f' => 'a',
        'z' => 'g',
        'F' => 'A',
        'Z' => 'G',
        '9' => '1',
        _ if c.is_ascii_alphanumeric() => char::from(c as u8 + 1),
        _ if c.is_alphabetic() => {
            if c == 'é' {
                'è'
            } else {
                'é'
            }
        }
        _ => c,
    };
    secret.chars().map(next).collect()
}

fn replace(data: &Data, swap: &dyn Fn(&str) -> Option<String>) -> Data {
    let swapped = || data.scalar_text().and_then(|text| swap(&text));
    match data {
        Data::Map(map) => {
            Data::Map(map.iter().map(|(key, value)| (key.clone(), replace(value, swap))).collect())
        }
        Data::List(items) => items.iter().map(|item| replace(item, swap)).collect::<Vec<_>>().into(),
        Data::Int(number) => Data::Int(swapped().and_then(|text| text.parse().ok()).unwrap_or(*number)),
        Data::Float(number) => Data::Float(swapped().and_then(|text| text.parse().ok()).unwrap_or(*number)),
        _ => swapped().map_or_else(|| data.clone(), Data::from),
    }
}

/// Answers as the cluster does, but with stand-ins for what Secrets hold.
struct Disguised(Arc<dyn Lookup + Send>);

impl Lookup for Disguised {
    fn lookup(&self, query: &Query) -> Result<Option<Data>, String> {
        let Some(found) = self.0.lookup(query)? else { return Ok(None) };
        let held: HashSet<String> = mask::contents(&found).into_iter().collect();
        let swap = |text: &str| {
            held.contains(text).then(|| {
                decoded(text).map_or_else(|| stand_in(text), |plain| BASE64_STANDARD.encode(stand_in(&plain)))
            })
        };
        Ok(Some(replace(&found, &swap)))
    }
}
