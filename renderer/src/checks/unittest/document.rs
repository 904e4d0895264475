//! Cuts a text into documents as helm-unittest does, and reads each with go-yaml v3's meanings.

use std::borrow::Cow;

use chartproof_gocompat::yaml::v3::{self, Content, Resolved, Value};

use crate::base::fields;
use crate::base::input::{decode, refusal};
use crate::{Error, ErrorKind, Limits, Location, Result};

pub(super) type Field<'a> = fields::Field<'a, Value>;

/// A part of a text, with the number of lines before it.
pub(super) struct Part<'a> {
    pub text: &'a str,
    pub lines_before: usize,
    pub is_last: bool,
}

/// Cuts at each line that starts with `---`, whatever follows, and drops the white space around the cut.
pub(super) fn split(text: &str) -> Vec<Part<'_>> {
    let mut parts = Vec::new();
    let mut start = 0;
    let mut lines_before = 0;
    let cuts = memchr::memmem::find_iter(text.as_bytes(), "---");
    for cut in cuts.filter(|&at| at == 0 || text.as_bytes()[at - 1] == b'\n') {
        parts.push(Part { text: text[start..cut].trim_ascii_end(), lines_before, is_last: false });
        let next = text.len() - text[cut + 3..].trim_ascii_start().len();
        lines_before += memchr::memchr_iter(b'\n', &text.as_bytes()[start..next]).count();
        start = next;
    }
    parts.push(Part { text: &text[start..], lines_before, is_last: true });
    parts.retain(|part| !part.text.trim_ascii().is_empty());
    parts
}

/// The maps that the template `name` printed, without the empty ones.
pub(super) fn read_manifests(name: &str, whole: &str, limits: &Limits) -> Result<Vec<Value>> {
    let mut manifests = Vec::new();
    for Part { text, lines_before, is_last } in split(whole) {
        let text: Cow<'_, str> = if is_last { text.into() } else { format!("{text}\n").into() };
        let mut manifest = v3::read(&text, lines_before, &limits.yaml())
            .map_err(|fault| refusal(ErrorKind::Manifest, name, whole.as_bytes(), fault))?;
        drop_empty_fractions(&mut manifest);
        match manifest.as_map() {
            Some([]) => {}
            Some(_) => manifests.push(manifest),
            None if manifest.is_null() => {}
            None => {
                let place = Location::position(name, manifest.line, manifest.column);
                return Err(Error::new(ErrorKind::Manifest, "a document must be a map of keys").at(place));
            }
        }
    }
    Ok(manifests)
}

/// helm-unittest writes a manifest and reads it again before it looks up a path, which makes `1.0` a whole number.
fn drop_empty_fractions(value: &mut Value) {
    match &mut value.content {
        Content::Scalar(_, resolved) => {
            // From a million on, a float is written with an exponent, and so stays one.
            if let Resolved::Float(number) = *resolved
                && number.fract() == 0.0
                && number.abs() < 1e6
            {
                *resolved = Resolved::Int(number as i128);
            }
        }
        Content::List(items) => {
            for item in items {
                drop_empty_fractions(item);
            }
        }
        Content::Map(entries) => {
            for (_, entry) in entries {
                drop_empty_fractions(entry);
            }
        }
    }
}

/// The text of a file of the user's, in whichever encoding their editor chose.
pub(super) fn saved_text(file: &str, bytes: &[u8]) -> Result<String> {
    // YAML ends a line at a lone carriage return too, and `split` must not miss a suite that starts after one.
    let text = String::from_utf8(decode(file, bytes)?.into_owned());
    text.map(|text| text.replace("\r\n", "\n").replace('\r', "\n")).map_err(|fault| {
        let line = memchr::memchr_iter(b'\n', &fault.as_bytes()[..fault.utf8_error().valid_up_to()]).count();
        Error::input("the file is not UTF-8")
            .at(Location::position(file, line + 1, 1))
            .with_hint("save the file as UTF-8")
    })
}

/// The first document of a file of the user's.
pub(super) fn read_saved(file: &str, bytes: &[u8], limits: &Limits) -> Result<Value> {
    let text = saved_text(file, bytes)?;
    v3::read(&text, 0, &limits.yaml())
        .map_err(|fault| refusal(ErrorKind::Input, file, text.as_bytes(), fault))
}
