//! Reads a values file: a chart's own, or the user's.

use std::borrow::Cow;
use std::sync::OnceLock;

use bytes::Bytes;
use chartproof_gocompat::{Data, Map, yaml};
use memchr::memmem;

use crate::base::dialect::Dialect;
use crate::base::input::{decode, refusal};
use crate::{Error, ErrorKind, Limits, Location, Result};

/// A chart's values.yaml, parsed at most once for each way of reading it.
pub(crate) struct Defaults {
    text: Bytes,
    parsed: [OnceLock<Map>; 2],
}

impl Defaults {
    pub fn new(text: Bytes) -> Self {
        Defaults { text, parsed: Default::default() }
    }

    /// Two that have the same have the same text.
    pub(super) fn address(&self) -> *const [u8] {
        &*self.text
    }

    /// Takes what was parsed of the same text.
    pub(super) fn learn_from(&self, same: &Defaults) {
        for (own, other) in self.parsed.iter().zip(&same.parsed) {
            other.get().inspect(|&map| _ = own.set(map.clone()));
        }
    }

    /// A failure is not kept: it may be one of `limits`, which the next call can raise.
    pub(crate) fn get(&self, place: &str, dialect: &Dialect, limits: &Limits) -> Result<&Map> {
        let parsed = &self.parsed[usize::from(dialect.merges_values_documents)];
        if let Some(map) = parsed.get() {
            return Ok(map);
        }
        let map = read(&self.text, &format!("{place}/values.yaml"), dialect, limits)?;
        Ok(parsed.get_or_init(|| map))
    }
}

/// Reads a file of the user's, in whichever encoding their editor chose.
pub(crate) fn read_saved(text: &[u8], file: &str, dialect: &Dialect, limits: &Limits) -> Result<Map> {
    read(&decode(file, text)?, file, dialect, limits)
}

fn read(text: &[u8], file: &str, dialect: &Dialect, limits: &Limits) -> Result<Map> {
    let options = limits.yaml();
    if !dialect.merges_values_documents {
        return document(text, 0..text.len(), file, &options);
    }
    // Helm 4 cuts the file at each line that starts with `---`, knowing nothing of YAML.
    let text = &*whole_lines(text);
    let mut merged = Map::new();
    let mut start = 0;
    for marker in memmem::find_iter(text, b"---").filter(|&at| at == 0 || text[at - 1] == b'\n') {
        let end = memchr::memchr(b'\n', &text[marker..]).map_or(text.len(), |length| marker + length + 1);
        let rest = String::from_utf8_lossy(&text[marker + 3..end]);
        if !matches!(rest.trim_start().chars().next(), None | Some('#')) {
            return Err(Error::new(ErrorKind::Values, "only a comment may follow `---` on its line")
                .at(Location::position(file, lines_before(text, marker) + 1, 4)));
        }
        if marker > start {
            overlay(&mut merged, &document(text, start..marker, file, &options)?);
            start = end;
        }
    }
    overlay(&mut merged, &document(text, start..text.len(), file, &options)?);
    Ok(merged)
}

/// The text with every line ended by a lone line feed.
fn whole_lines(text: &[u8]) -> Cow<'_, [u8]> {
    if text.last().is_none_or(|&last| last == b'\n') && memchr::memchr(b'\r', text).is_none() {
        return text.into();
    }
    let mut whole = Vec::with_capacity(text.len() + 1);
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        whole.extend_from_slice(line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")).unwrap_or(line));
        whole.push(b'\n');
    }
    whole.into()
}

fn document(text: &[u8], part: std::ops::Range<usize>, file: &str, options: &yaml::Options) -> Result<Map> {
    match yaml::read_with(&text[part.clone()], options) {
        Ok(Data::Map(map)) => Ok(map),
        Ok(Data::Null) => Ok(Map::new()),
        Ok(_) => {
            let line = yaml::Node::read(&text[part.clone()], options).map_or(1, |node| node.line);
            Err(Error::new(ErrorKind::Values, "values must be a map of keys, not a list or a lone value")
                .at(Location::position(file, lines_before(text, part.start) + line, 1)))
        }
        Err(mut fault) => {
            fault.line += lines_before(text, part.start);
            Err(refusal(ErrorKind::Values, file, text, fault))
        }
    }
}

fn lines_before(text: &[u8], offset: usize) -> usize {
    memchr::memchr_iter(b'\n', &text[..offset]).count()
}

/// Lays one values file over another: maps merge, and anything else replaces, `null` too.
pub(crate) fn overlay(base: &mut Map, later: &Map) {
    if base.is_empty() {
        return base.clone_from(later);
    }
    for (key, value) in later.iter() {
        match (base.get_mut(key), value) {
            (Some(Data::Map(base)), Data::Map(later)) => overlay(base, later),
            _ => drop(base.insert(key.clone(), value.clone())),
        }
    }
}
