//! Takes secrets out of whatever a report shows.

use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD};
use chartproof_gocompat::{Data, Step, Text};
use foldhash::HashSet;

use super::recognize;
use crate::Error;
use crate::analysis::variance::{decoded, words};
use crate::base::digest::Digest;
use crate::report::{FieldPath, FieldValue};
use crate::server::defaults::{LAST_APPLIED, is_path};
use crate::server::is_secret;

const MASK: &str = FieldValue::MASK;

/// Masking a shorter secret wherever it turns up would hide much and protect nothing.
const SHORTEST: usize = 3;

/// A shorter secret is masked only where it stands as a word, or `admin` would maul `administer`.
pub(crate) const SHORTEST_WITHIN_WORDS: usize = 6;

/// A line of a longer secret is a secret by itself when it looks like a line of a key.
const SHORTEST_KEY_LINE: usize = 16;

/// A shorter word is not tried as base64.
const SHORTEST_ENCODED: usize = 8;

/// Gathers the texts to mask.
#[derive(Clone, Default)]
pub(crate) struct Secrets(HashSet<String>);

impl Secrets {
    pub fn add(&mut self, secret: &str) {
        let secret = secret.trim();
        if secret.len() < SHORTEST || matches!(secret, "true" | "false" | "yes" | "off" | "null") {
            return;
        }
        if !self.0.insert(secret.to_owned()) {
            return;
        }
        self.0.insert(BASE64_STANDARD.encode(secret));
        // As `quote` and `toJson` write it.
        let quoted = serde_json::to_string(secret).unwrap_or_default();
        self.0.extend(quoted.get(1..quoted.len().saturating_sub(1)).map(str::to_owned));
        let key_lines = secret.lines().map(str::trim).filter(|line| line.len() >= SHORTEST_KEY_LINE);
        self.0.extend(key_lines.filter(|line| !line.contains(' ')).map(str::to_owned));
    }

    /// For a secret that may be a key, which takes no stand-in, and which a template may turn into a variable's name.
    pub fn add_in_any_case(&mut self, secret: &str) {
        self.add(secret);
        self.add(&secret.to_uppercase());
        self.add(&secret.to_lowercase());
    }

    /// Adds every string and number of `data`.
    pub fn add_all(&mut self, data: &Data) {
        for_each_scalar(data, &mut |text| self.add(text));
    }

    pub fn remove(&mut self, text: &str) {
        self.0.remove(text);
    }

    pub fn mask(&self) -> Mask {
        if self.0.is_empty() {
            return Mask::default();
        }
        let search = AhoCorasick::builder().kind(Some(AhoCorasickKind::NoncontiguousNFA)).build(&self.0).ok();
        Mask { hides_all: search.is_none(), search, ..Mask::default() }
    }
}

/// What `object` holds, as written and decoded, if it is a Secret or a list of them.
pub(crate) fn contents(object: &Data) -> Vec<String> {
    let mut texts = Vec::new();
    if is_secret(object) {
        for table in ["data", "stringData"].iter().filter_map(|field| object.get(field)) {
            for_each_scalar(table, &mut |text| {
                texts.extend([Some(text.to_owned()), decoded(text)].into_iter().flatten())
            });
        }
    }
    texts.extend(last_applied(object).iter().flat_map(contents));
    texts.extend(object.get("items").and_then(Data::as_list).unwrap_or_default().iter().flat_map(contents));
    texts
}

/// The copy of itself that `kubectl apply` leaves on an object.
fn last_applied(object: &Data) -> Option<Data> {
    let mut copy: Data =
        serde_json::from_str(object.at(&["metadata", "annotations", LAST_APPLIED])?.as_str()?).ok()?;
    let fields = copy.as_map_mut()?;
    fields.insert("kind", object.get("kind")?.clone());
    fields.remove("metadata");
    Some(copy)
}

/// Whether `path` leads into what a Secret holds.
pub(crate) fn is_secret_field(object: &Data, path: &FieldPath) -> bool {
    is_secret(object)
        && (matches!(path.0.first(), Some(Step::Key(key)) if matches!(&**key, "data" | "stringData"))
            || is_path(&path.0, &["metadata", "annotations", LAST_APPLIED]))
}

pub(crate) fn for_each_scalar(data: &Data, visit: &mut dyn FnMut(&str)) {
    recognize::each_scalar(data, &mut |scalar| {
        if let Some(text) = scalar.value.scalar_text() {
            visit(&text);
        }
    });
}

/// Whether a secret's text, found at `part` of `text`, is long enough or set apart enough to be that secret.
pub(super) fn is_no_accident(text: &str, part: &Range<usize>) -> bool {
    let is_letter = |c: char| c.is_ascii_alphanumeric();
    let is_word = !text[..part.start].ends_with(is_letter) && !text[part.end..].starts_with(is_letter);
    part.len() >= SHORTEST_WITHIN_WORDS || part.len() >= SHORTEST && is_word || part.len() == text.len()
}

/// `text` with a mask for each of `parts`, which are in order. It has as many lines as before.
fn with_masks(text: &str, parts: &[Range<usize>]) -> String {
    replaced(text, parts, |part| vec![MASK; part.split('\n').count()].join("\n"))
}

/// `text` with a mask for each of `parts` that changes when the part does.
pub(crate) fn with_digests(text: &str, parts: &[Range<usize>]) -> String {
    replaced(text, parts, |part| format!("(secret #{})", short_digest(part)))
}

/// What a golden shows of a text that stands in clear in the repository.
pub(crate) fn short_digest(text: &str) -> String {
    Digest::default().bytes(text).hex()[..12].to_owned()
}

/// `text` with what `replacement` makes of each of `parts`, which are in order.
pub(crate) fn replaced(text: &str, parts: &[Range<usize>], replacement: impl Fn(&str) -> String) -> String {
    let mut result = String::new();
    let mut done = 0;
    for part in parts {
        result += &text[done..part.start];
        result += &replacement(&text[part.clone()]);
        done = part.end;
    }
    result + &text[done..]
}

/// `data` with each key as `key` makes it, and each string or number as `value` does.
pub(crate) fn rewritten(data: &Data, key: &dyn Fn(&str) -> String, value: &dyn Fn(&str) -> String) -> Data {
    match data {
        Data::Map(map) => {
            Data::Map(map.iter().map(|(own, it)| (key(own), rewritten(it, key, value))).collect())
        }
        Data::List(items) => items.iter().map(|item| rewritten(item, key, value)).collect::<Vec<_>>().into(),
        scalar => {
            let Some(text) = scalar.scalar_text() else { return scalar.clone() };
            let new = value(&text);
            if new == *text { scalar.clone() } else { new.into() }
        }
    }
}

/// Masks a set of [`Secrets`]. The default masks nothing.
#[derive(Default)]
pub(crate) struct Mask {
    search: Option<AhoCorasick>,
    /// Set when the secrets are too many to search for: then no text can be called safe.
    hides_all: bool,
    /// Whether it also masks what a text itself shows to be a credential.
    recognizes: bool,
    public: Vec<Text>,
}

impl Mask {
    /// Also masks the credentials that it recognises, unless they are part of a `public` text.
    pub fn recognizing(self, public: Vec<Text>) -> Self {
        Mask { recognizes: true, public, ..self }
    }

    /// Whether it was given no secret.
    pub fn is_empty(&self) -> bool {
        self.search.is_none() && !self.hides_all
    }

    /// `text` without secrets, with as many lines as before.
    pub fn text(&self, text: &str) -> String {
        with_masks(text, &self.parts(text))
    }

    /// `text` without the credentials that it recognises.
    pub fn recognized(&self, text: &str) -> String {
        with_masks(text, &self.recognized_parts(text))
    }

    /// Where `text` holds secrets, in order.
    pub fn parts(&self, text: &str) -> Vec<Range<usize>> {
        if self.hides_all {
            return std::iter::once(0..text.len()).collect();
        }
        let mut parts = self.recognized_parts(text);
        if self.search.is_some() {
            parts.extend(self.known_parts(text));
            parts.extend(self.encoded_parts(text));
        }
        recognize::merged(parts)
    }

    fn recognized_parts(&self, text: &str) -> Vec<Range<usize>> {
        if !self.recognizes {
            return Vec::new();
        }
        let mut parts = recognize::parts(text);
        parts.retain(|part| !self.public.iter().any(|public| public.contains(&text[part.clone()])));
        parts
    }

    fn known_parts(&self, text: &str) -> Vec<Range<usize>> {
        let found = self.search.iter().flat_map(|search| search.find_overlapping_iter(text));
        found.map(|it| it.range()).filter(|part| is_no_accident(text, part)).collect()
    }

    /// A secret within a longer encoded text, such as `user:password`, has no fixed base64.
    fn encoded_parts(&self, text: &str) -> Vec<Range<usize>> {
        let mut parts = Vec::new();
        let mut end = 0;
        for word in words(text) {
            end += word.len();
            if word.len() >= SHORTEST_ENCODED
                && let Ok(plain) = BASE64_STANDARD_NO_PAD.decode(word)
                && !self.known_parts(&String::from_utf8_lossy(&plain)).is_empty()
            {
                let padding = text[end..].bytes().take_while(|&byte| byte == b'=').count();
                parts.push(end - word.len()..end + padding);
            }
        }
        parts
    }

    pub fn data(&self, data: &Data) -> Data {
        rewritten(data, &|key| self.text(key), &|value| self.text(value))
    }

    /// As [`data`](Self::data), but keys stay.
    pub fn values(&self, data: &Data) -> Data {
        rewritten(data, &str::to_owned, &|value| self.text(value))
    }

    /// `error` with its message masked.
    pub fn error(&self, error: &Error) -> Error {
        let masked = Error::new(error.kind(), self.text(error.message())).with_hint_of(error);
        error.locations().iter().cloned().fold(masked, Error::at)
    }

    pub fn path(&self, path: &FieldPath) -> FieldPath {
        let masked = |step: &Step| match step {
            Step::Key(key) => Step::Key(self.text(key).into()),
            Step::Item { key, value } => Step::Item { key: key.clone(), value: self.text(value).into() },
            Step::Index(index) => Step::Index(*index),
        };
        FieldPath(path.0.iter().map(masked).collect())
    }
}

/// `data` with nothing left of it but its keys.
pub(crate) fn conceal(data: &Data) -> Data {
    if let Data::Map(map) = data {
        return Data::Map(map.iter().map(|(key, value)| (key.clone(), conceal(value))).collect());
    }
    MASK.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mask(secrets: &[&str]) -> Mask {
        let mut set = Secrets::default();
        secrets.iter().for_each(|secret| set.add(secret));
        set.mask()
    }

    #[test]
    fn a_secret_is_masked_plain_quoted_and_encoded() {
        let mask = mask(&["hunter2\"x"]);
        assert_eq!(mask.text("db://me:hunter2\"x@host"), "db://me:(secret)@host");
        assert_eq!(mask.text(r#"{"p":"hunter2\"x"}"#), r#"{"p":"(secret)"}"#);
        for user in ["", "a:", "ab:", "abc:"] {
            let header = format!("Basic {}", BASE64_STANDARD.encode(format!("{user}hunter2\"x")));
            assert_eq!(mask.text(&header), "Basic (secret)");
        }
    }

    #[test]
    fn a_short_secret_is_masked_only_as_a_word() {
        assert_eq!(mask(&["admin", "true"]).text("admin administers: true"), "(secret) administers: true");
        assert_eq!(mask(&["4711"]).data(&Data::Int(4711)), Data::from(MASK));
    }

    #[test]
    fn overlapping_secrets_leave_no_rest() {
        assert_eq!(mask(&["abcdefgh", "efghijkl", "cdefgh"]).text("<abcdefghijkl>"), "<(secret)>");
    }

    #[test]
    fn a_key_is_masked_line_by_line_however_it_is_indented() {
        let mask = mask(&["AAAABBBBCCCCDDDD1\nEEEEFFFFGGGGHHHH2\n"]);
        assert_eq!(mask.text("AAAABBBBCCCCDDDD1\nEEEEFFFFGGGGHHHH2"), "(secret)\n(secret)");
        assert_eq!(
            mask.text("k: |\n  AAAABBBBCCCCDDDD1\n  EEEEFFFFGGGGHHHH2"),
            "k: |\n  (secret)\n  (secret)"
        );
    }
}
