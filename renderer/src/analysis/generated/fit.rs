//! Whether a real value could have come from a shape: its fixed text is there, and each maker could give its part.

use std::cell::Cell;
use std::net::IpAddr;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chartproof_gocompat::time::{Time, Zone};
use chartproof_gocompat::{Data, Text};
use chartproof_template::CertificateNames;

use super::{Maker, Makers, Part, Pattern};

/// How many ways of dividing one text are tried.
const MOST_TRIES: usize = 100_000;
/// A shorter start may be the same under every seed by chance.
const SHORTEST_FIXED_START: usize = 4;

impl Pattern {
    fn fixed(&self) -> Option<&Data> {
        if let Pattern::Fixed(data) = self { Some(data) } else { None }
    }
}

impl Makers {
    pub fn admits(&self, shape: &Pattern, value: &Data) -> bool {
        match (shape, value) {
            (Pattern::Fixed(fixed), _) => fixed == value,
            (Pattern::List(shapes), Data::List(items)) => {
                shapes.len() == items.len()
                    && shapes.iter().zip(items.iter()).all(|(shape, item)| self.admits(shape, item))
            }
            (Pattern::Map(entries), Data::Map(map)) => {
                let has = |(key, parts, shape): &(Text, Vec<Part>, Pattern)| match &parts[..] {
                    [] | [Part::Fixed(_)] => map.get(key).is_some_and(|value| self.admits(shape, value)),
                    _ => map.iter().any(|(key, value)| self.fits(parts, key) && self.admits(shape, value)),
                };
                entries.len() == map.len() && entries.iter().all(has)
            }
            // YAML reads digits that are not quoted as a number, and the text that they were is lost.
            (Pattern::Text { parts, .. }, Data::Int(_) | Data::Float(_) | Data::Bool(_) | Data::Null)
                if parts.len() == 1 =>
            {
                !value.is_null()
            }
            (Pattern::Text { parts, .. }, _) => {
                value.scalar_text().is_some_and(|text| self.fits(parts, &text))
            }
            _ => false,
        }
    }

    fn fits(&self, parts: &[Part], text: &str) -> bool {
        let tries = Cell::new(MOST_TRIES);
        // Where the parts so far can end, in rising order.
        let mut ends = vec![0];
        for (at, part) in parts.iter().enumerate() {
            let maker = match part {
                Part::Fixed(fixed) => {
                    ends.retain(|&end| text[end..].starts_with(fixed));
                    ends.iter_mut().for_each(|end| *end += fixed.len());
                    continue;
                }
                Part::Made(maker) => Some(&self.all[*maker]),
                Part::Unknown(_) => None,
            };
            let mut next = Vec::new();
            for &start in &ends {
                let rest = &text[start..];
                let reach = match maker {
                    Some(maker) if maker.has_fixed_length => {
                        rest.ceil_char_boundary(6 * maker.texts[0].len())
                    }
                    _ => rest.len(),
                };
                let stops = rest[..reach].char_indices().map(|(stop, _)| stop).chain([reach]);
                let stops = stops.filter(|&stop| match parts.get(at + 1) {
                    None => stop == rest.len(),
                    Some(Part::Fixed(fixed)) => rest[stop..].starts_with(fixed),
                    Some(_) => true,
                });
                let may_try = |_: &usize| tries.replace(tries.get().saturating_sub(1)) > 0;
                let could_be =
                    |piece: &str| maker.map_or(!piece.contains('\n'), |maker| self.could_give(maker, piece));
                next.extend(
                    stops
                        .take_while(may_try)
                        .filter(|&stop| could_be(&rest[..stop]))
                        .map(|stop| start + stop),
                );
            }
            next.sort_unstable();
            next.dedup();
            ends = next;
        }
        ends.last() == Some(&text.len())
    }

    fn could_give(&self, maker: &Maker, text: &str) -> bool {
        let sample = &*maker.texts[0];
        let argument = |at: usize| maker.arguments.get(at).and_then(Pattern::fixed);
        let is_of =
            |wanted: fn(&u8) -> bool| text.len() == sample.len() && text.as_bytes().iter().all(wanted);
        match (&*maker.function, argument(0)) {
            ("randAlphaNum", Some(_)) => is_of(u8::is_ascii_alphanumeric),
            ("randAlpha", Some(_)) => is_of(u8::is_ascii_alphabetic),
            ("randNumeric", Some(_)) => is_of(u8::is_ascii_digit),
            ("randAscii", Some(_)) => {
                text.len() == sample.len() || text.len() > sample.len() && text.contains(['\\', '\''])
            }
            ("randInt", Some(Data::Int(least))) if let Some(Data::Int(bound)) = argument(1) => {
                text.parse().is_ok_and(|number| (*least..*bound).contains(&number))
            }
            ("b64enc", _) => decoded(text).is_some_and(|bytes| {
                self.admits(&maker.arguments[0], &String::from_utf8_lossy(&bytes).into_owned().into())
            }),
            (function, _) if maker.label.ends_with(".Cert") => {
                let names = decoded(text).and_then(|der| CertificateNames::read(&der));
                names.map_or(text.starts_with(&sample[..24]), |names| {
                    is_as_asked(&names, function, &maker.arguments)
                })
            }
            ("date" | "dateInZone" | "date_in_zone", Some(Data::Str(layout))) => {
                let parses = |text: &str| Time::parse(layout.as_bytes(), text.as_bytes(), &Zone::Utc).is_ok();
                parses(text) || !parses(sample)
            }
            _ if maker.has_fixed_length => {
                let is_shared = |length: &usize| {
                    maker.texts.iter().all(|it| it.as_bytes()[..*length] == sample.as_bytes()[..*length])
                };
                // The last of it may be shared by chance, too.
                let shared = (SHORTEST_FIXED_START..=sample.len())
                    .take_while(is_shared)
                    .last()
                    .map_or(0, |length| length - 1);
                text.len() == sample.len() && text.as_bytes().starts_with(&sample.as_bytes()[..shared])
            }
            _ => true,
        }
    }
}

/// Base64 with line breaks, indents or escaped line breaks in it.
fn decoded(text: &str) -> Option<Vec<u8>> {
    BASE64_STANDARD.decode(text.replace("\\n", "").replace(['\n', '\r', ' ', '\\'], "")).ok()
}

/// Whether a certificate has the names and the lifetime that the call gave it. What is generated itself may be anything.
fn is_as_asked(names: &CertificateNames, function: &str, arguments: &[Pattern]) -> bool {
    let argument = |at: usize| arguments.get(at).and_then(Pattern::fixed);
    let listed = |at: usize| {
        argument(at).map(|list| list.as_list().unwrap_or_default().iter().filter_map(Data::as_str))
    };
    let is_authority = function.starts_with("genCA");
    let has_names = || {
        listed(2).is_none_or(|hosts| hosts.eq(&names.hosts))
            && listed(1).is_none_or(|asked| {
                asked.filter_map(|it| it.parse::<IpAddr>().ok()).eq(names.addresses.iter().copied())
            })
    };
    // Beyond 292 years the lifetime wraps.
    let has_lifetime = !matches!(argument(if is_authority { 1 } else { 3 }), Some(&Data::Int(days @ 0..100_000)) if days != names.days);
    argument(0).and_then(Data::as_str).is_none_or(|name| name == names.name)
        && has_lifetime
        && (is_authority || has_names())
}
