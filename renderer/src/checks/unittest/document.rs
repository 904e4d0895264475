//! Cuts a text into documents as helm-unittest does, and reads each as go-yaml v3 does.
//!
//! Our reader follows v2, as Helm does. The two agree on syntax, so this only corrects meanings: `yes` and
//! `on` are strings, a plain date is a time, a key keeps its type, and a map's own keys win over `<<`.

use std::borrow::Cow;
use std::cell::OnceCell;

use chartproof_gocompat::time::{Time, Zone};
use chartproof_gocompat::yaml::{self, Content, Node};
use chartproof_gocompat::{Data, Text, utf8};

use super::value::{Meaning, Shape, Value};
use crate::base::input::{decode, refusal};
use crate::{Error, ErrorKind, Limits, Location, Result};

/// Stands for `<<` while a text is read, so that the reader takes it for a key like any other.
const MERGE: &str = "<<\u{F8FF}";
const TIME_LAYOUTS: [&str; 4] = [
    "2006-1-2T15:4:5.999999999Z07:00",
    "2006-1-2t15:4:5.999999999Z07:00",
    "2006-1-2 15:4:5.999999999",
    "2006-1-2",
];

/// A part of a text, with the number of lines before it.
pub(super) struct Part<'a> {
    pub text: &'a str,
    pub lines_before: usize,
    pub is_last: bool,
}

/// Cuts at each line that starts with `---`, whatever follows, and drops the white space around the cut.
pub(super) fn split(text: &str) -> Vec<Part<'_>> {
    let (mut parts, mut start, mut lines_before) = (Vec::new(), 0, 0);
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
        let manifest = read_as(&text, lines_before, true, limits)
            .map_err(|fault| refusal(ErrorKind::Manifest, name, whole.as_bytes(), fault))?;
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
    read(&text, 0, limits).map_err(|fault| refusal(ErrorKind::Input, file, text.as_bytes(), fault))
}

/// The first document of `text`.
pub(super) fn read(text: &str, lines_before: usize, limits: &Limits) -> Result<Value, yaml::Error> {
    read_as(text, lines_before, false, limits)
}

fn read_as(
    text: &str,
    lines_before: usize,
    is_manifest: bool,
    limits: &Limits,
) -> Result<Value, yaml::Error> {
    let has_merges = text.contains("<<:");
    let text: Cow<'_, str> =
        if has_merges { text.replace("<<:", &format!("{MERGE}:")).into() } else { text.into() };
    let node = Node::read(text.as_bytes(), &yaml::Options { unique_keys: true, ..limits.yaml() });
    let node = node.map_err(|mut fault| {
        fault.line += lines_before;
        fault
    })?;
    Ok(Reader { text: &text, lines: OnceCell::new(), lines_before, has_merges, is_manifest }.value(node))
}

struct Reader<'a> {
    text: &'a str,
    lines: OnceCell<Vec<&'a str>>,
    lines_before: usize,
    has_merges: bool,
    /// A manifest is written and read again before a path is looked up, which makes `1.0` a whole number.
    is_manifest: bool,
}

impl Reader<'_> {
    fn value(&self, Node { line, column, content }: Node) -> Value {
        let shape = match content {
            Content::Scalar { text, value } => self.scalar(text, &value, (line, column)),
            Content::List(items) => Shape::List(items.into_iter().map(|item| self.value(item)).collect()),
            Content::Map(entries) => self.map(entries),
        };
        Value { line: line + self.lines_before, column, shape }
    }

    fn scalar(&self, text: Text, value: &Data, place: (usize, usize)) -> Shape {
        let meaning = match *value {
            Data::Null => Meaning::Null,
            Data::Bool(flag) if is_boolean(&text) => Meaning::Bool(flag),
            Data::Int(number) => Meaning::Int(number.into()),
            Data::Float(number) => match text.parse::<u64>() {
                Ok(large) if large > i64::MAX as u64 => Meaning::Int(large.into()),
                _ if self.is_manifest && number.fract() == 0.0 && number.abs() < 1e6 => {
                    Meaning::Int(number as i128)
                }
                _ => Meaning::Float(number),
            },
            _ => time(&text)
                .filter(|_| self.written(place).starts_with(&*text))
                .map_or(Meaning::Str, Meaning::Time),
        };
        let has_mark = self.has_merges && text.contains(MERGE);
        Shape::Scalar(if has_mark { text.replace(MERGE, "<<").into() } else { text }, meaning)
    }

    fn map(&self, written: Vec<(Node, Node)>) -> Shape {
        let (mut entries, mut merged) = (Vec::with_capacity(written.len()), Vec::new());
        for (key, value) in written {
            let value = self.value(value);
            let maps = value.as_list().unwrap_or(std::slice::from_ref(&value));
            if key.text() == Some(MERGE) && maps.iter().all(|map| map.as_map().is_some()) {
                merged.extend(maps.iter().filter_map(Value::as_map).flatten().cloned());
            } else {
                entries.push((self.key(key), value));
            }
        }
        entries.append(&mut merged);
        entries.sort_by(|left, right| left.0.name().cmp(right.0.name()));
        entries.dedup_by(|later, earlier| later.0.name() == earlier.0.name());
        Shape::Map(entries)
    }

    /// The reader has made a string of each key, as JSON needs, so that `on` has become `true`.
    fn key(&self, key: Node) -> Value {
        let place = (key.line, key.column);
        let mut key = self.value(key);
        let Shape::Scalar(text, meaning) = &mut key.shape else { return key };
        let is_flag = matches!(&**text, "true" | "false");
        if is_flag || text.starts_with(|first: char| first.is_ascii_digit() || first == '-') {
            let written = self.written(place);
            let word = written.split(|it: char| !it.is_ascii_alphabetic()).next().unwrap_or_default();
            match (text.parse(), text.parse()) {
                _ if written.starts_with(['"', '\'', '!', '&', '*']) => {}
                _ if is_flag && is_boolean(word) => *meaning = Meaning::Bool(&**text == "true"),
                _ if is_flag && !word.is_empty() => *text = word.into(),
                (Ok(number), _) => *meaning = Meaning::Int(number),
                (_, Ok(number)) if f64::is_finite(number) => *meaning = Meaning::Float(number),
                _ => {}
            }
        }
        key
    }

    /// The rest of a line, from a column on.
    fn written(&self, (line, column): (usize, usize)) -> &str {
        let lines = self.lines.get_or_init(|| self.text.split('\n').collect());
        let line = lines.get(line.wrapping_sub(1)).copied().unwrap_or_default();
        line.char_indices().nth(column.saturating_sub(1)).map_or("", |(at, _)| &line[at..])
    }
}

fn is_boolean(text: &str) -> bool {
    matches!(text, "true" | "True" | "TRUE" | "false" | "False" | "FALSE")
}

fn time(text: &str) -> Option<Text> {
    if !matches!(text.as_bytes(), [b'0'..=b'9', _, _, _, b'-', ..]) {
        return None;
    }
    let parse = |layout: &&str| Time::parse(layout.as_bytes(), text.as_bytes(), &Zone::Utc).ok();
    let mut out = Vec::new();
    TIME_LAYOUTS.iter().find_map(parse)?.format(&mut out, b"2006-01-02T15:04:05.999999999Z07:00");
    Some(utf8::lossy(&out).into())
}
