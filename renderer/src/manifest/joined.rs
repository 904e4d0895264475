//! Objects that share one document, because the `---` between them is missing.
//!
//! That is valid YAML to Helm and kubectl: the later `kind` and `metadata` replace the earlier ones.

use chartproof_gocompat::{Data, yaml};

/// The keys that every object has once.
const HEAD_KEYS: [&[u8]; 3] = [b"apiVersion", b"kind", b"metadata"];

/// An object that is lost to a later one in its document.
pub(crate) struct Swallowed {
    pub object: Data,
    /// The offset of the line before which the `---` belongs.
    pub end: usize,
}

/// The objects that the documents of `text` lose. Nothing is parsed unless a document repeats a key of its head.
pub(crate) fn swallowed(text: &[u8], options: &yaml::Options) -> Vec<Swallowed> {
    let mut found = Vec::new();
    let mut document = Cuts::starting_at(0);
    let mut start = 0;
    for end in memchr::memchr_iter(b'\n', text).chain([text.len()]) {
        let line = &text[start..end];
        if line.starts_with(b"---") {
            found.extend(document.swallowed(&text[..start], options));
            document = Cuts::starting_at(end);
        } else {
            document.take(line, start);
        }
        start = end + 1;
    }
    found.extend(document.swallowed(text, options));
    found
}

/// Where the objects of one document start, going by its lines.
struct Cuts {
    first: usize,
    later: Vec<usize>,
    /// The indent of the document's own keys.
    indent: Option<usize>,
    seen: [bool; HEAD_KEYS.len()],
}

impl Cuts {
    fn starting_at(first: usize) -> Self {
        Cuts { first, later: Vec::new(), indent: None, seen: Default::default() }
    }

    fn take(&mut self, line: &[u8], offset: usize) {
        if self.indent.is_none() {
            let content = line.trim_ascii_start();
            if content.is_empty() || content.starts_with(b"#") {
                return;
            }
            self.indent = Some(line.len() - content.len());
        }
        let Some((margin, content)) = line.split_at_checked(self.indent.unwrap_or(0)) else { return };
        let Some(key) = head_key(content) else { return };
        if !margin.trim_ascii().is_empty() {
            return;
        }
        if self.seen[key] {
            self.later.push(offset);
            self.seen = Default::default();
        }
        self.seen[key] = true;
    }

    /// `text` ends where the document does.
    fn swallowed(&self, text: &[u8], options: &yaml::Options) -> Vec<Swallowed> {
        let Some(&last_start) = self.later.last() else { return Vec::new() };
        let mut objects = Vec::new();
        let mut start = self.first;
        for &end in &self.later {
            // A piece that is no YAML was cut within a quoted text, so the cuts after it mean nothing.
            let Ok(object) = yaml::read_with(&text[start..end], options) else { break };
            if is_object(&object) {
                objects.push(Swallowed { object, end });
            }
            start = end;
        }
        // The last piece may not parse alone, as when it has an alias.
        let survivor = match yaml::read_with(&text[last_start..], options) {
            Ok(last) if is_object(&last) => Some(last),
            Err(_) if start == last_start => None,
            _ => objects.pop().map(|it| it.object),
        };
        objects.retain(|it| survivor.as_ref().is_none_or(|survivor| !is_same(&it.object, survivor)));
        objects
    }
}

/// Which of [`HEAD_KEYS`] a line starts with.
fn head_key(line: &[u8]) -> Option<usize> {
    let line = without_quote(line);
    HEAD_KEYS.iter().position(|key| {
        line.strip_prefix(*key).is_some_and(|rest| without_quote(rest).trim_ascii_start().starts_with(b":"))
    })
}

fn without_quote(text: &[u8]) -> &[u8] {
    text.strip_prefix(b"\"").or(text.strip_prefix(b"'")).unwrap_or(text)
}

fn is_object(data: &Data) -> bool {
    let is_named = ["name", "generateName"].iter().any(|key| data.at(&["metadata", key]).is_some());
    data.get("kind").is_some() && (is_named || data.get("items").is_some())
}

/// A helper may print the head of the same object a second time, which loses nothing.
fn is_same(one: &Data, other: &Data) -> bool {
    let fields: [&[&str]; 5] = [
        &["kind"],
        &["metadata", "name"],
        &["metadata", "generateName"],
        &["metadata", "namespace"],
        &["items"],
    ];
    fields.iter().all(|field| one.at(field) == other.at(field))
}
