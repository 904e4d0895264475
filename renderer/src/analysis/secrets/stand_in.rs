//! Stand-ins for secrets, put in before a render. What moves with them is what the secrets reach.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chartproof_gocompat::{Data, Text};
use chartproof_template::{Lookup, Query};
use foldhash::HashMap;
use sha2::{Digest, Sha256};

use super::find::{Place, Secret, stored_label};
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

    /// Each secret's label, with its first `count` stand-ins.
    pub fn texts(&self, count: usize) -> impl Iterator<Item = (&str, Vec<Text>)> {
        self.0.iter().map(move |(secret, style)| {
            (&*secret.label, (0..count).map(|at| style.text(secret, at)).collect())
        })
    }

    pub fn put_into(&self, mut plan: Plan, variant: usize) -> Plan {
        let (mut merged, mut stored) = (plan.values.clone(), HashMap::default());
        for (secret, style) in self.0 {
            let text = style.text(secret, variant);
            let Place::Values(paths) = &secret.place else {
                stored.insert(secret.label.clone(), text);
                continue;
            };
            for path in paths {
                let value = match Data::from(merged.clone()).follow(path) {
                    Some(Data::Int(_)) => Data::Int(text.parse().unwrap_or(1)),
                    Some(Data::Float(_)) => Data::Float(text.parse().unwrap_or(1.0)),
                    _ => Data::Str(text.clone()),
                };
                values::place(&mut merged, path, value);
            }
        }
        plan.values = merged;
        if !stored.is_empty() {
            plan.world.lookup = plan.world.lookup.map(|cluster| Arc::new(Disguised { cluster, stored }) as _);
        }
        plan
    }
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
                    metadata
                        .get_mut("annotations")
                        .and_then(Data::as_map_mut)
                        .map(|it| it.remove(LAST_APPLIED));
                }
                _ => {}
            }
        }
        copy
    }
}
