//! Stand-ins for secrets. What changes in a render with them is what the secrets reach.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chartproof_gocompat::Data;
use chartproof_template::{Lookup, Query};
use foldhash::HashSet;

use crate::analysis::secrets::mask;
use crate::analysis::variance::decoded;
use crate::cluster::Answer;
use crate::render::Inputs;

/// What the Secrets hold that were read from the cluster.
pub(crate) fn looked_up(inputs: &Inputs) -> Vec<String> {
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
pub(crate) fn stand_in(secret: &str) -> String {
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

pub(crate) fn replace(data: &Data, swap: &dyn Fn(&str) -> Option<String>) -> Data {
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
pub(crate) struct Disguised(pub Arc<dyn Lookup + Send>);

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
