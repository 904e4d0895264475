//! Writes YAML in block style, as the two versions of go-yaml do.

mod order;
pub(super) mod page;
pub(super) mod quoting;

use std::borrow::Cow;

use base64::Engine;

use self::page::{Margins, Page};
use self::quoting::{Contents, Quoting};
use super::meaning::Meaning;
use crate::encode::{self, Collection, Encoder, NONFINITE, Unwritable};
use crate::{Data, json, strconv, utf8};

/// A longer key is written after a `?`.
const LONGEST_KEY: usize = 128;

/// Whose habits to follow.
#[derive(Clone, Copy, Debug)]
pub struct Style {
    /// go-yaml v3, which indents lists, folds no line and is not given its values as JSON.
    is_v3: bool,
    /// Fail on the strings that go-yaml cannot read back from JSON, and mangle those that it does.
    has_json_faults: bool,
}

impl Style {
    /// `toYaml`: sigs.k8s.io/yaml, which writes JSON, reads it as YAML, and writes that with go-yaml v2.
    pub const V2: Style = Style { is_v3: false, has_json_faults: true };
    /// `toYamlPretty`: go-yaml v3, indenting by two.
    pub const V3: Style = Style { is_v3: true, has_json_faults: false };
}

/// The text that Helm's `toYaml` gives, but with its final newline. Unlike `toYaml` it can write any string.
pub fn write(data: &Data) -> String {
    encode::to_string(|out| {
        let mut writer = Writer::new(out, Style { has_json_faults: false, ..Style::V2 });
        encode::write_data(&mut writer, data).map(|()| writer.finish())
    })
}

/// What was written last.
#[derive(Clone, Copy, PartialEq, Eq)]
enum After {
    Nothing,
    /// `key:`, after which a collection starts on the next line.
    Key,
    /// `-`, `?` or a `:` of its own, after which a collection starts on the same line.
    Indicator,
    Value,
}

/// Appends one YAML document to a buffer.
pub struct Writer<'o> {
    page: Page<'o>,
    style: Style,
    after: After,
    /// The column of the open collection's keys or dashes.
    indent: usize,
    outer_indents: Vec<usize>,
}

impl<'o> Writer<'o> {
    /// A writer that appends to `out`.
    pub fn new(out: &'o mut Vec<u8>, style: Style) -> Self {
        Writer { page: Page::new(out), style, after: After::Nothing, indent: 0, outer_indents: Vec::new() }
    }

    /// Ends the last line.
    pub fn finish(mut self) {
        self.page.start_line(0);
    }

    /// Writes a scalar that needs no quotes, such as a time.
    pub fn word(&mut self, word: &[u8]) {
        self.start_value().extend_from_slice(word);
    }

    #[inline]
    fn start_value(&mut self) -> &mut Vec<u8> {
        if std::mem::replace(&mut self.after, After::Value) != After::Nothing {
            self.page.push(" ");
        }
        self.page.out
    }

    #[inline]
    fn start_entry(&mut self) {
        if self.after == After::Indicator { self.page.push(" ") } else { self.page.start_line(self.indent) }
    }

    fn indicator(&mut self, indicator: &str) {
        self.start_entry();
        self.page.push(indicator);
        self.after = After::Indicator;
    }

    #[inline]
    fn scalar(&mut self, text: &str, contents: Contents, may_fold: bool) {
        let right = if may_fold && !self.style.is_v3 { 80 } else { usize::MAX };
        let margins = Margins { left: self.indent + 2, right };
        match contents.quoting(text, self.style.is_v3) {
            Quoting::Plain if !contents.has_space() || self.page.has_room(text.len(), margins) => {
                self.page.push(text)
            }
            Quoting::Plain => self.page.folded(text, margins),
            Quoting::Single => self.page.single_quoted(text, margins),
            Quoting::Double => self.page.double_quoted(text, margins),
            Quoting::Literal => self.page.literal(text, margins.left),
        }
    }

    /// The string as it reaches go-yaml's emitter, with the tag that it needs.
    #[inline]
    fn prepare<'t>(
        &self,
        text: &'t [u8],
        is_key: bool,
    ) -> Result<(&'static str, Cow<'t, str>, Contents), Unwritable> {
        let contents = Contents::of(text);
        let is_suspect = contents.has_high_bytes() || (is_key && text.len() > LONGEST_KEY);
        let (tag, text) = match str::from_utf8(text) {
            Ok(text) if !is_suspect => return Ok(("", text.into(), contents)),
            Err(_) if self.style.is_v3 => ("!!binary ", base64_lines(text).into()),
            _ if self.style.has_json_faults => ("", through_json(text, is_key)?),
            _ => ("", utf8::lossy(text)),
        };
        let contents = Contents::of(text.as_bytes());
        Ok((tag, text, contents))
    }
}

/// What is left of a string that was written as JSON and read as YAML. JSON does not escape DEL,
/// which YAML forbids, nor U+0085, which YAML takes for a line break; and it allows longer keys.
fn through_json(text: &[u8], is_key: bool) -> Result<Cow<'_, str>, Unwritable> {
    let repaired = utf8::lossy(text);
    let is_risky =
        repaired.contains(|character| matches!(character, '\x7F'..='\u{9F}' | '\u{FFFE}' | '\u{FFFF}'));
    if !is_risky && (!is_key || text.len() <= LONGEST_KEY) {
        return Ok(repaired);
    }
    let mut document = if is_key { b"{".to_vec() } else { Vec::new() };
    json::Writer::new(&mut document, json::Style::MARSHAL).string(text)?;
    document.extend_from_slice(if is_key { b":0}" } else { b"" });
    let survivor = match super::read(&document) {
        Ok(Data::Str(text)) => Some(text),
        Ok(Data::Map(map)) => map.iter().next().map(|(key, _)| key.clone()),
        _ => None,
    };
    survivor
        .map(|text| text.to_string().into())
        .ok_or(Unwritable("a string has a control character, or a key is too long"))
}

fn base64_lines(bytes: &[u8]) -> String {
    const WIDTH: usize = 70;
    let encoded = base64::engine::general_purpose::STANDARD.encode(bytes);
    if encoded.len() < WIDTH {
        return encoded;
    }
    encoded
        .as_bytes()
        .chunks(WIDTH)
        .flat_map(|line| line.iter().map(|&byte| char::from(byte)).chain(['\n']))
        .collect()
}

impl Encoder for Writer<'_> {
    fn null(&mut self) {
        self.word(b"null");
    }

    fn bool(&mut self, flag: bool) {
        self.word(if flag { b"true" } else { b"false" });
    }

    fn integer(&mut self, number: i128) {
        encode::push_integer(self.start_value(), number);
    }

    fn float(&mut self, number: f64) -> Result<(), Unwritable> {
        if !number.is_finite() && !self.style.is_v3 {
            return Err(NONFINITE);
        }
        // JSON writes a whole float as an integer, which it stays if 64 bits hold it.
        let whole = if self.style.is_v3 || number.fract() != 0.0 {
            Meaning::Float(number)
        } else if number.abs() < 1e15 {
            Meaning::Int(number as i64)
        } else {
            Meaning::of(&number.to_string())
        };
        match whole {
            Meaning::Int(number) => self.integer(number.into()),
            Meaning::Uint(number) => self.integer(number.into()),
            _ if number.is_finite() => strconv::format_float(self.start_value(), number, b'g', None),
            _ => self.word(Meaning::Float(number).key("").as_bytes()),
        }
        Ok(())
    }

    fn string(&mut self, text: &[u8]) -> Result<(), Unwritable> {
        let (tag, text, contents) = self.prepare(text, false)?;
        self.word(tag.as_bytes());
        self.scalar(&text, contents, true);
        Ok(())
    }

    fn empty(&mut self, collection: Collection) {
        self.word(if collection == Collection::Map { b"{}" } else { b"[]" });
    }

    fn open(&mut self, collection: Collection) {
        self.outer_indents.push(self.indent);
        self.indent += match self.after {
            After::Nothing => 0,
            After::Key if collection == Collection::List && !self.style.is_v3 => 0,
            _ => 2,
        };
    }

    fn item(&mut self) {
        self.indicator("-");
    }

    fn key(&mut self, key: &[u8]) -> Result<(), Unwritable> {
        let (tag, key, contents) = self.prepare(key, true)?;
        if key.len() > LONGEST_KEY || contents.has_break(&key) {
            self.indicator("?");
            self.word(tag.as_bytes());
            self.scalar(&key, contents, true);
            self.indicator(":");
        } else {
            self.start_entry();
            self.page.push(tag);
            self.scalar(&key, contents, false);
            self.page.push(":");
            self.after = After::Key;
        }
        Ok(())
    }

    fn close(&mut self, _: Collection) {
        self.indent = self.outer_indents.pop().unwrap_or(0);
    }

    fn sort<T: Copy>(&self, entries: &mut [(&[u8], T)]) {
        order::sort(entries, &|left, right| order::is_before(left.0, right.0, self.style.is_v3));
    }

    fn written(&self) -> usize {
        self.page.out.len()
    }
}
