//! Reads the files that people hand us, within the input limit and however their editor saved them.
//!
//! A chart's own files do not pass through [`decode`]: for those, what Helm makes of them is right.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use chartproof_gocompat::{Data, json, yaml};

use crate::{Error, ErrorKind, Limit, Limits, Location, Result};

const BOM: &[u8] = b"\xEF\xBB\xBF";
const SAVE_AS_UTF8: &str = "save the file as UTF-8";

/// All of a file, which may be a pipe.
pub fn read_file(path: &Path, limits: &Limits) -> Result<Vec<u8>> {
    let most = limits.get(Limit::InputBytes);
    let read = || -> io::Result<Option<Vec<u8>>> {
        let file = File::open(path)?;
        let stated = file.metadata()?.len();
        if stated > most {
            return Ok(None);
        }
        let mut bytes = Vec::with_capacity(stated as usize + 1);
        let length = file.take(most.saturating_add(1)).read_to_end(&mut bytes)?;
        Ok((length as u64 <= most).then_some(bytes))
    };
    read()
        .map_err(|cause| Error::io("read", path, &cause))?
        .ok_or_else(|| Error::limit(Limit::InputBytes, format!("{} is over {most} bytes", path.display())))
}

pub(crate) fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(BOM).unwrap_or(bytes)
}

/// YAML or JSON as UTF-8 without a byte order mark. PowerShell's `>` writes UTF-16.
pub(crate) fn decode<'a>(name: &str, bytes: &'a [u8]) -> Result<Cow<'a, [u8]>> {
    // Neither format holds a NUL, so one beside the first character shows UTF-16 that has no mark.
    let (rest, unit): (_, fn([u8; 2]) -> u16) = match bytes {
        [0xFF, 0xFE, rest @ ..] => (rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => (rest, u16::from_be_bytes),
        [_, 0, ..] => (bytes, u16::from_le_bytes),
        [0, _, ..] => (bytes, u16::from_be_bytes),
        _ => return Ok(without_bom(bytes).into()),
    };
    let (pairs, odd) = rest.as_chunks();
    match char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<String, _>>() {
        Ok(text) if odd.is_empty() && !text.contains('\0') => Ok(text.into_bytes().into()),
        _ => Err(Error::input("the file is neither UTF-8 nor UTF-16")
            .at(Location::file(name))
            .with_hint(SAVE_AS_UTF8)),
    }
}

/// How to read Kubernetes objects, in which whole numbers stay whole.
pub(crate) fn object_options(limits: &Limits) -> yaml::Options {
    yaml::Options { integers: true, ..limits.yaml() }
}

/// Each document of a file of Kubernetes objects.
pub(crate) fn documents(name: &str, bytes: &[u8], limits: &Limits) -> Result<Vec<Data>> {
    let text = decode(name, bytes)?;
    let options = object_options(limits);
    yaml::read_all(&text, &options).or_else(|fault| {
        // JSON allows characters and escapes that YAML 1.1 does not.
        let as_json = json::read_with(&text, &options);
        as_json.map(|only| vec![only]).map_err(|_| refusal(ErrorKind::Input, name, &text, fault))
    })
}

/// The error for a file that is not YAML or JSON. It shows nothing of the file's text.
pub(crate) fn refusal(kind: ErrorKind, file: &str, text: &[u8], fault: yaml::Error) -> Error {
    match (fault.limit, slip(text, &fault)) {
        (Some(limit), _) => Error::limit(Limit::of_yaml(limit), fault.cause),
        (None, Some(hint)) => Error::new(kind, fault.cause).with_hint(hint),
        (None, None) => Error::new(kind, fault.cause),
    }
    .at(Location::position(file, fault.line, fault.column))
}

/// What typing or pasting left at a fault, where the parser's own words do not show it.
fn slip(text: &[u8], fault: &yaml::Error) -> Option<String> {
    if fault.cause.contains("UTF-8") {
        return Some(SAVE_AS_UTF8.into());
    }
    // A line that is no `key: value` is often noticed only on the next.
    let lines = (1..).zip(text.split(|&byte| byte == b'\n'));
    lines.take(fault.line).skip(fault.line.saturating_sub(2)).find_map(|(number, line)| {
        let line = String::from_utf8_lossy(line);
        let what = match line.trim_start_matches(' ') {
            rest if rest.starts_with('\t') && fault.cause.contains("character") && !is_json(text) => {
                "is indented with a tab; YAML takes only spaces"
            }
            rest if rest.starts_with("```") => "is a Markdown fence; remove it",
            rest if rest.trim_start().starts_with("//") => {
                "is a `//` comment, which neither YAML nor JSON has"
            }
            rest if rest.starts_with('\u{A0}') || rest.contains(":\u{A0}") => {
                "has a no-break space (U+00A0) where a plain space is needed"
            }
            _ => return None,
        };
        Some(format!("line {number} {what}"))
    })
}

/// Whether the text is meant as JSON, going by its start.
pub(crate) fn is_json(text: &[u8]) -> bool {
    text.trim_ascii_start().starts_with(b"{")
}
