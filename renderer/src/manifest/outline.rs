//! A file of `crds/` without its schemas, which are nearly all of its bytes and say nothing about
//! what it defines.

use std::io::Write;

use bytes::Bytes;
use memchr::{memchr_iter, memmem, memrchr};
use xxhash_rust::xxh3::xxh3_128;

use super::{Document, Object};
use crate::{Limits, Result};

/// The key whose value is left out.
pub(crate) const SCHEMA_KEY: &str = "openAPIV3Schema";

/// A file with a hash in place of each schema that is written in block style.
pub(crate) struct Outlined {
    /// Every other line has the number that it has in the file.
    pub text: Bytes,
    pub objects: Vec<Object>,
}

impl Document {
    /// It is the whole file where the outline does not stand alone, as when an alias names an anchor within a schema.
    pub(crate) fn outlined(&self, limits: &Limits) -> Result<Outlined> {
        let read = |text: Bytes| {
            let objects = Document { bytes: text.clone(), ..self.clone() }.objects(limits)?;
            Ok(Outlined { text, objects })
        };
        read(without_schemas(&self.bytes).into()).or_else(|_| read(self.bytes.clone()))
    }
}

fn without_schemas(mut rest: &[u8]) -> Vec<u8> {
    let (mut text, line) = (Vec::new(), format!("{SCHEMA_KEY}:\n"));
    while let Some(key) = memmem::find(rest, line.as_bytes()) {
        let indent = &rest[memrchr(b'\n', &rest[..key]).map_or(0, |end| end + 1)..key];
        let (head, body) = rest.split_at(key + line.len());
        let is_key = indent.iter().all(|&byte| byte == b' ');
        let (length, lines) = if is_key { block(body, indent.len()) } else { (0, 0) };
        text.extend_from_slice(head);
        if length > 0 {
            let _ = write!(text, "{:1$} x{2:x}", "", indent.len(), xxh3_128(&body[..length]));
            text.resize(text.len() + lines, b'\n');
        }
        rest = &body[length..];
    }
    text.extend_from_slice(rest);
    text
}

/// The leading lines that are blank or indented by more than `indent`: their length, and how many of them end.
fn block(text: &[u8], indent: usize) -> (usize, usize) {
    let is_inside = |line: &[u8]| line.iter().take(indent + 1).all(|&byte| byte == b' ');
    let (mut length, mut lines) = (0, 0);
    for end in memchr_iter(b'\n', text) {
        if !is_inside(&text[length..end]) {
            return (length, lines);
        }
        (length, lines) = (end + 1, lines + 1);
    }
    (if is_inside(&text[length..]) { text.len() } else { length }, lines)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outline(text: &str) -> String {
        let file = Document::crd_file(&"crds/a.yaml".into(), text.to_owned().into());
        file.outlined(&Limits::default()).unwrap().objects.iter().map(Object::to_json).collect()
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
    fn the_other_lines_keep_their_numbers() {
        let text = without_schemas(b"openAPIV3Schema:\n  a: 1\n\n  b: 2\nserved: true\n");
        assert_eq!(str::from_utf8(&text).unwrap().lines().position(|line| line == "served: true"), Some(4));
    }

    #[test]
    fn an_anchor_within_a_schema_is_kept() {
        assert_eq!(outline("openAPIV3Schema:\n  a: &x 1\nb: *x\n"), r#"{"b":1,"openAPIV3Schema":{"a":1}}"#);
    }
}
