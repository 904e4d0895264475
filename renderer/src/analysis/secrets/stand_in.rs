//! Stand-ins for secrets, put in before a render. What moves with them is what the secrets reach.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chartproof_gocompat::{Data, Map, Text};
use chartproof_template::{Lookup, Query};
use foldhash::HashMap;
use sha2::{Digest, Sha256};

use super::find::{Reason, Secret, stored_label};
use crate::render::Plan;
use crate::server::defaults::LAST_APPLIED;
use crate::values;

/// What a stand-in has in common with its secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Style {
    /// Nothing, but that a number stays one. It is also valid base64 of text.
    Opaque,
    /// Its length and its kinds of character, for a chart that checks those.
    Shaped,
}

impl Style {
    /// The stand-in number `variant`. It follows from the secret's label.
    pub fn text(self, secret: &Secret, variant: usize) -> Text {
        let blocks = (0u64..).flat_map(|block| Sha256::digest(format!("{variant} {block} {}", secret.label)));
        let mut draws = blocks.map(usize::from);
        let mut pick = |choices: &[u8]| char::from(choices[draws.next().unwrap_or(0) % choices.len()]);
        let text: String = match self {
            Style::Opaque if secret.is_number => (0..6).map(|_| pick(b"123456789")).collect(),
            // Their lengths differ, so that a secret's length does not pass for fixed.
            Style::Opaque => BASE64_STANDARD.encode(
                (0..24 + 3 * variant).map(|_| pick(b"abcdefghijklmnopqrstuvwxyz")).collect::<String>(),
            ),
            Style::Shaped => (secret.text.chars())
                .map(|c| match c {
                    'a'..='f' => pick(b"abcdef"),
                    'A'..='F' => pick(b"ABCDEF"),
                    '0'..='9' => pick(b"123456789"),
                    'A'..='Z' => pick(b"GHIJKLMNOPQRSTUVWXYZ"),
                    _ if c.is_alphabetic() => pick(b"ghijklmnopqrstuvwxyz"),
                    _ => c,
                })
                .collect(),
        };
        text.into()
    }
}

/// Secrets, each with the style of its stand-ins.
pub(crate) struct StandIns<'a>(pub &'a [(&'a Secret, Style)]);

impl StandIns<'_> {
    pub const NONE: StandIns<'static> = StandIns(&[]);

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// What a golden calls each secret, with its first `count` stand-ins.
    pub fn texts(&self, count: usize) -> impl Iterator<Item = (String, Vec<Text>)> {
        self.0.iter().map(move |(secret, style)| {
            let label = match &secret.digest {
                Some(digest) => format!("{} #{digest}", secret.label),
                None => secret.label.clone(),
            };
            (label, (0..count).map(|variant| style.text(secret, variant)).collect())
        })
    }

    pub fn put_into(&self, mut plan: Plan, variant: usize) -> Plan {
        let mut in_values = Vec::new();
        let mut stored = HashMap::default();
        for &(secret, style) in self.0 {
            let text = style.text(secret, variant);
            if secret.reason == Reason::LookedUp {
                stored.insert(secret.label.clone(), text);
            } else {
                in_values.push((secret, text));
            }
        }
        plan.values = replaced(plan.values, &in_values);
        if !stored.is_empty() {
            plan.world.lookup = plan.world.lookup.map(|cluster| Arc::new(Disguised { cluster, stored }) as _);
        }
        plan
    }
}

/// `merged` with each secret replaced by the text beside it. A number stays one if that text is one.
pub(super) fn replaced(mut merged: Map, replacements: &[(&Secret, Text)]) -> Map {
    let original = Data::from(merged.clone());
    let mut parts_by_path = BTreeMap::<_, Vec<_>>::new();
    for (secret, text) in replacements {
        for spot in &secret.spots {
            if let Some(part) = &spot.part {
                parts_by_path.entry(&spot.path).or_default().push((part.clone(), text));
                continue;
            }
            let number = match original.follow(&spot.path) {
                Some(Data::Int(_)) => text.parse().ok().map(Data::Int),
                Some(Data::Float(_)) => text.parse().ok().map(Data::Float),
                _ => None,
            };
            values::place(&mut merged, &spot.path, number.unwrap_or_else(|| Data::Str(text.clone())));
        }
    }
    for (path, mut parts) in parts_by_path {
        let Some(whole) = original.follow(path).and_then(Data::as_str) else { continue };
        let mut whole = whole.to_owned();
        // From the end, so that no replacement moves the parts that are still to come.
        parts.sort_by_key(|(part, _)| Reverse(part.start));
        for (part, text) in parts {
            // A mode that passes the defaults as values may have merged another text here.
            if whole.get(part.clone()).is_some() {
                whole.replace_range(part, text);
            }
        }
        values::place(&mut merged, path, whole.into());
    }
    merged
}

/// Answers as the cluster does, but with stand-ins for what Secrets hold.
struct Disguised {
    cluster: Arc<dyn Lookup + Send>,
    /// By the secret's label.
    stored: HashMap<String, Text>,
}

impl Lookup for Disguised {
    fn lookup(&self, query: &Query) -> Result<Option<Data>, String> {
        let found = self.cluster.lookup(query)?;
        Ok(if query.kind == "Secret" { found.map(|found| self.disguised(&found)) } else { found })
    }
}

impl Disguised {
    fn disguised(&self, secret: &Data) -> Data {
        let mut copy = secret.clone();
        for (field, value) in copy.as_map_mut().into_iter().flat_map(|map| map.iter_mut()) {
            match (&**field, value) {
                ("items", Data::List(items)) => {
                    *items = Arc::new(items.iter().map(|it| self.disguised(it)).collect())
                }
                (table @ ("data" | "stringData"), Data::Map(entries)) => {
                    for (key, value) in entries.iter_mut() {
                        let Some(text) = self.stored.get(&stored_label(secret, key)) else { continue };
                        *value = if table == "data" {
                            BASE64_STANDARD.encode(&**text).into()
                        } else {
                            Data::Str(text.clone())
                        };
                    }
                }
                ("metadata", Data::Map(metadata)) => {
                    if let Some(annotations) = metadata.get_mut("annotations").and_then(Data::as_map_mut) {
                        annotations.remove(LAST_APPLIED);
                    }
                }
                _ => {}
            }
        }
        copy
    }
}
