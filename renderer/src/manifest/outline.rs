//! A file of `crds/` without its schemas, which are nearly all of its bytes and say nothing about
//! what it defines.

use std::io::Write;

use memchr::{memchr, memmem, memrchr};
use xxhash_rust::xxh3::xxh3_128;

use super::{Document, Object};
use crate::{Limits, Result};

const SCHEMA_KEY: &[u8] = b"openAPIV3Schema:\n";

impl Document {
    /// The same document with a hash in place of each schema that is written in block style.
    pub(crate) fn outline(&self) -> Document {
        let (mut rest, mut text) = (&self.bytes[..], Vec::new());
        while let Some(key) = memmem::find(rest, SCHEMA_KEY) {
            let before = &rest[memrchr(b'\n', &rest[..key]).map_or(0, |end| end + 1)..key];
            let (head, body) = rest.split_at(key + SCHEMA_KEY.len());
            let length = if before.iter().all(|&byte| byte == b' ') { block(body, before.len()) } else { 0 };
            text.extend_from_slice(head);
            if length > 0 {
                let _ = writeln!(text, "{:1$} x{2:x}", "", before.len(), xxh3_128(&body[..length]));
            }
            rest = &body[length..];
        }
        text.extend_from_slice(rest);
        Document { bytes: text.into(), ..self.clone() }
    }

    /// The objects of the [`outline`](Self::outline), or of the whole where that does not stand alone, as
    /// when an alias names an anchor within a schema.
    pub(crate) fn outlined_objects(&self, limits: &Limits) -> Result<Vec<Object>> {
        self.outline().objects(limits).or_else(|_| self.objects(limits))
    }
}

/// The length of the leading lines that are blank, or indented by more than `indent`.
fn block(text: &[u8], indent: usize) -> usize {
    let mut length = 0;
    while length < text.len() {
        let line = &text[length..];
        match line.iter().take(indent + 1).find(|&&byte| byte != b' ') {
            None | Some(b'\n') => length += memchr(b'\n', line).map_or(line.len(), |end| end + 1),
            Some(_) => break,
        }
    }
    length
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outline(text: &str) -> String {
        let file = Document::crd_file(&"crds/a.yaml".into(), text.to_owned().into());
        file.outlined_objects(&Limits::default()).unwrap().iter().map(Object::to_json).collect()
    }

    #[test]
    fn a_schema_gives_way_to_its_hash() {
        let with = |word| {
            outline(&format!(
                "a:\n  openAPIV3Schema:\n    type: {word}\n\n    b: c\n  served: true\n---\nd: e\n"
            ))
        };
        assert!(with("object").ends_with(r#"","served":true}}{"d":"e"}"#), "{}", with("object"));
        assert!(!with("object").contains("type"));
        assert_ne!(with("object"), with("string"));
    }

    #[test]
    fn an_anchor_within_a_schema_is_kept() {
        assert_eq!(outline("openAPIV3Schema:\n  a: &x 1\nb: *x\n"), r#"{"b":1,"openAPIV3Schema":{"a":1}}"#);
    }
}
