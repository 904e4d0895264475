//! Writes a generated value as the function and the arguments that made it: `(randAlphaNum 16)`.

use chartproof_gocompat::{Data, Text, json};

use super::scan::{draws, tells_time};
use super::{Maker, Makers, Part, Pattern};
use crate::base::digest::Digest;

/// A longer label has a digest in place of its arguments.
const LONGEST: usize = 400;
/// How many labels follow the digest of a Secret's value.
const MOST_NAMED: usize = 8;

pub(super) fn is_hash(function: &str) -> bool {
    function.starts_with("sha") && function.ends_with("sum")
}

/// Whether the function is there to hide its arguments.
fn hides(function: &str) -> bool {
    is_hash(function)
        || matches!(function, "adler32sum" | "bcrypt" | "htpasswd" | "encryptAES" | "derivePassword")
}

fn short_digest(text: &str) -> String {
    Digest::default().bytes(text).hex()[..12].to_owned()
}

/// The maker that is all of `parts`, but for the lines around a PEM block.
fn lone_maker(parts: &[Part]) -> Option<usize> {
    let is_line = |text: &str, start: &str| {
        text.strip_prefix(start).is_some_and(|rest| rest.find('\n') == Some(rest.len().wrapping_sub(1)))
    };
    match parts {
        [Part::Made(maker)] => Some(*maker),
        [Part::Fixed(head), Part::Made(maker), Part::Fixed(tail)]
            if is_line(head, "-----BEGIN ") && is_line(tail, "\n-----END ") =>
        {
            Some(*maker)
        }
        _ => None,
    }
}

impl Pattern {
    /// The makers in it, and whether there is any other text.
    fn contents(&self, makers: &mut Vec<usize>) -> bool {
        match self {
            Pattern::Fixed(Data::List(items)) => items.iter().any(|item| item.as_str().is_some()),
            Pattern::Fixed(data) => data.as_str().is_some(),
            Pattern::Text { parts, .. } => {
                makers.extend(
                    parts
                        .iter()
                        .filter_map(|part| if let Part::Made(maker) = part { Some(*maker) } else { None }),
                );
                lone_maker(parts).is_none()
            }
            Pattern::List(items) => {
                items.iter().fold(false, |has_text, item| item.contents(makers) | has_text)
            }
            Pattern::Map(entries) => {
                entries.iter().fold(false, |has_text, entry| entry.2.contents(makers) | has_text)
            }
        }
    }
}

impl Makers {
    /// `field` is the part of the call's result that `texts` are, such as `.Cert`.
    pub(super) fn maker(
        &self,
        function: Text,
        arguments: Vec<Pattern>,
        field: &str,
        texts: Vec<Text>,
        output: Text,
    ) -> Maker {
        let mut inner = Vec::new();
        let has_text =
            arguments.iter().fold(false, |has_text, argument| argument.contents(&mut inner) | has_text);
        let written: String =
            arguments.iter().map(|argument| format!(" {}", self.argument(argument))).collect();
        let is_digested = written.len() > LONGEST || hides(&function) && has_text;
        let label = if is_digested {
            format!("({function} #{}){field}", short_digest(&written))
        } else {
            format!("({function}{written}){field}")
        };
        let takes_only_names =
            function.starts_with("gen") && !function.ends_with("WithKey") || tells_time(&function);
        let quotes_text = !is_digested
            && (has_text && !takes_only_names || inner.iter().any(|&maker| self.all[maker].quotes_text));
        let keeps_length = !tells_time(&function)
            && !matches!(&*function, "randInt" | "adler32sum")
            && !function.starts_with("gen")
            && (draws(&function) || !inner.is_empty())
            && inner.iter().all(|&maker| self.all[maker].has_fixed_length);
        let has_fixed_length =
            is_hash(&function) || keeps_length && texts.iter().all(|text| text.len() == texts[0].len());
        Maker { function, arguments, texts, output, label, quotes_text, has_fixed_length }
    }

    fn argument(&self, shape: &Pattern) -> String {
        let quoted =
            |text: &str| json::write_with(&text.into(), json::Style { escape_html: false, indent: false });
        match shape {
            Pattern::Text { parts, .. } if let Some(maker) = lone_maker(parts) => {
                self.all[maker].label.clone()
            }
            Pattern::Text { parts, .. } => {
                let inside =
                    |text: &str| quoted(text).split_at(1).1.strip_suffix('"').unwrap_or_default().to_owned();
                format!("\"{}\"", self.text(parts, inside))
            }
            Pattern::List(items) => {
                format!("[{}]", items.iter().map(|it| self.argument(it)).collect::<Vec<_>>().join(","))
            }
            other => {
                json::write_with(&self.labelled(other), json::Style { escape_html: false, indent: false })
            }
        }
    }

    fn text(&self, parts: &[Part], write_fixed: impl Fn(&str) -> String) -> String {
        let write = |part: &Part| match part {
            Part::Fixed(text) | Part::Unknown(text) => write_fixed(text),
            Part::Made(maker) => self.all[*maker].label.clone(),
        };
        parts.iter().map(write).collect()
    }

    /// The value with a label for each generated part.
    pub fn labelled(&self, shape: &Pattern) -> Data {
        match shape {
            Pattern::Fixed(data) => data.clone(),
            Pattern::Text { parts, is_number } => {
                (self.text(parts, str::to_owned) + if *is_number { " as a number" } else { "" }).into()
            }
            Pattern::List(items) => items.iter().map(|item| self.labelled(item)).collect::<Vec<_>>().into(),
            Pattern::Map(entries) => {
                let mut map = chartproof_gocompat::Map::new();
                for (_, key, value) in entries {
                    let mut key = self.text(key, str::to_owned);
                    // Two keys that one function made.
                    while map.contains_key(&key) {
                        key.push('\'');
                    }
                    map.insert(key, self.labelled(value));
                }
                map.into()
            }
        }
    }

    /// The entries of a map, each under its labelled key.
    pub fn entries(&self, shape: &Pattern) -> impl Iterator<Item = (Text, Pattern)> {
        let entries: Vec<_> = match shape {
            Pattern::Fixed(Data::Map(map)) => {
                map.iter().map(|(key, it)| (key.clone(), Pattern::Fixed(it.clone()))).collect()
            }
            Pattern::Map(entries) => entries
                .iter()
                .map(|(_, key, it)| (self.text(key, str::to_owned).into(), it.clone()))
                .collect(),
            _ => Vec::new(),
        };
        entries.into_iter()
    }

    /// A Secret's value with no fixed text in sight: the label of what made all of it, or else a digest of
    /// its labelled form, as `mask` leaves that, and what made parts of it.
    pub fn sealed(&self, shape: &Pattern, is_encoded: bool, mask: &dyn Fn(&str) -> String) -> Data {
        let shape = match shape {
            Pattern::Text { parts, .. }
                if let [Part::Made(maker)] = parts[..]
                    && is_encoded
                    && &*self.all[maker].function == "b64enc" =>
            {
                &self.all[maker].arguments[0]
            }
            _ => shape,
        };
        let text = match self.labelled(shape) {
            Data::Str(text) if text.is_empty() => return Data::Str(text),
            Data::Str(text) => mask(&text),
            Data::Null => return Data::Null,
            other => mask(&json::write(&other)),
        };
        let mut pending = Vec::new();
        let mut named = Vec::new();
        if !shape.contents(&mut pending) && matches!(pending[..], [maker] if !self.all[maker].quotes_text) {
            return mask(&self.all[pending[0]].label).into();
        }
        if text == crate::report::FieldValue::MASK {
            return text.into();
        }
        pending.reverse();
        while named.len() < MOST_NAMED
            && let Some(maker) = pending.pop()
        {
            let maker = &self.all[maker];
            if maker.quotes_text {
                for argument in maker.arguments.iter().rev() {
                    argument.contents(&mut pending);
                }
            } else {
                named.push(mask(&maker.label));
            }
        }
        named.dedup();
        let with = if named.is_empty() { String::new() } else { format!(" with {}", named.join(", ")) };
        format!("(sha256 {}){with}", short_digest(&text)).into()
    }
}
