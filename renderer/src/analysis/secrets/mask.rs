//! Takes secrets out of whatever a report shows.

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD};
use chartproof_gocompat::{Data, Step};
use foldhash::HashSet;

use crate::analysis::variance::{decoded, words};
use crate::report::{FieldPath, FieldValue};
use crate::server::defaults::{LAST_APPLIED, is_path};
use crate::server::is_secret;

const MASK: &str = FieldValue::MASK;

/// A shorter secret is masked only where it stands as a word, or `admin` would maul `administer`.
const SHORTEST_WITHIN_WORDS: usize = 6;

/// A line of a longer secret is a secret by itself when it looks like a line of a key.
const SHORTEST_KEY_LINE: usize = 16;

/// Gathers the texts to mask.
#[derive(Clone, Default)]
pub(crate) struct Secrets(HashSet<String>);

impl Secrets {
    pub fn add(&mut self, secret: &str) {
        let secret = secret.trim();
        // Masking these would hide much and protect nothing.
        if secret.len() < 3 || matches!(secret, "true" | "false" | "yes" | "off" | "null") {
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
        Mask { hides_all: search.is_none(), search }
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
pub(super) fn last_applied(object: &Data) -> Option<Data> {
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
    match data {
        Data::Map(map) => map.iter().for_each(|(_, value)| for_each_scalar(value, visit)),
        Data::List(items) => items.iter().for_each(|item| for_each_scalar(item, visit)),
        scalar => scalar.scalar_text().iter().for_each(|text| visit(text)),
    }
}

/// Masks a set of [`Secrets`]. The default masks nothing.
#[derive(Default)]
pub(crate) struct Mask {
    search: Option<AhoCorasick>,
    /// Set when the secrets are too many to search for: then no text can be called safe.
    hides_all: bool,
}

impl Mask {
    pub fn is_empty(&self) -> bool {
        self.search.is_none() && !self.hides_all
    }

    /// `text` without secrets, with as many lines as before.
    pub fn text(&self, text: &str) -> String {
        let mut spans = if self.hides_all { vec![(0, text.len())] } else { self.spans(text) };
        let mut start = 0;
        for word in if self.search.is_some() { words(text) } else { Vec::new() } {
            // A secret within a longer encoded text, such as `user:password`, has no fixed base64.
            let plain = (word.len() >= 8).then(|| BASE64_STANDARD_NO_PAD.decode(word).ok()).flatten();
            if plain.is_some_and(|bytes| !self.spans(&String::from_utf8_lossy(&bytes)).is_empty()) {
                let padding = text[start + word.len()..].bytes().take_while(|&byte| byte == b'=').count();
                spans.push((start, start + word.len() + padding));
            }
            start += word.len();
        }
        spans.sort_unstable_by_key(|&(start, end)| (start, std::cmp::Reverse(end)));
        let (mut masked, mut done) = (String::new(), 0);
        for (start, end) in spans {
            if start >= done {
                masked.push_str(&text[done..start]);
                masked.push_str(MASK);
            }
            for _ in text[start.max(done)..end.max(done)].matches('\n') {
                masked.push('\n');
                masked.push_str(MASK);
            }
            done = done.max(end);
        }
        masked + &text[done..]
    }

    fn spans(&self, text: &str) -> Vec<(usize, usize)> {
        let is_letter = |at: Option<usize>| {
            at.and_then(|at| text.as_bytes().get(at)).is_some_and(u8::is_ascii_alphanumeric)
        };
        let found = self.search.iter().flat_map(|search| search.find_overlapping_iter(text));
        found
            .filter(|it| {
                it.len() >= SHORTEST_WITHIN_WORDS
                    || !(is_letter(it.start().checked_sub(1)) || is_letter(Some(it.end())))
            })
            .map(|it| (it.start(), it.end()))
            .collect()
    }

    pub fn data(&self, data: &Data) -> Data {
        match data {
            Data::Map(map) => {
                Data::Map(map.iter().map(|(key, value)| (self.text(key), self.data(value))).collect())
            }
            Data::List(items) => items.iter().map(|item| self.data(item)).collect::<Vec<_>>().into(),
            scalar => match scalar.scalar_text().map(|text| (self.text(&text), text)) {
                Some((masked, text)) if masked != *text => masked.into(),
                _ => scalar.clone(),
            },
        }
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
