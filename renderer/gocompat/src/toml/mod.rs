//! Reads TOML into the shapes that BurntSushi's decoder gives.

mod empty_keys;
mod older;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::yaml::{Checked, Error, Fault};

/// A TOML value.
#[derive(Clone, Debug, PartialEq)]
pub enum Toml {
    /// A boolean.
    Bool(bool),
    /// An integer.
    Int(i64),
    /// A float.
    Float(f64),
    /// A string.
    Str(String),
    /// A moment in RFC 3339.
    Time(String),
    /// A date and time without a zone. What the text leaves out is midnight, or the first day of the year 0.
    LocalTime(String, Local),
    /// An array in brackets.
    Array(Vec<Toml>),
    /// The tables under the headers `[[name]]`, for which Go has another type.
    Tables(Vec<Toml>),
    /// A table.
    Table(Vec<(String, Toml)>),
}

/// What a time without a zone has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Local {
    /// Both a date and a time of day.
    DateTime,
    /// Only a date.
    Date,
    /// Only a time of day.
    Time,
}

impl Local {
    /// Every kind.
    pub const ALL: [Local; 3] = [Local::DateTime, Local::Date, Local::Time];

    /// Go remembers the kind in the name of the time's zone.
    pub fn zone_name(self) -> &'static str {
        match self {
            Local::DateTime => "datetime-local",
            Local::Date => "date-local",
            Local::Time => "time-local",
        }
    }

    /// The layout that Go writes it in.
    pub fn layout(self) -> &'static [u8] {
        match self {
            Local::DateTime => b"2006-01-02T15:04:05.999999999",
            Local::Date => b"2006-01-02",
            Local::Time => b"15:04:05.999999999",
        }
    }
}

/// A release of TOML's specification.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    /// 1.0.
    V1_0,
    /// 1.1, which has more escapes, times without seconds, and inline tables over several lines.
    V1_1,
}

/// The document's table.
pub fn read(input: &[u8], version: Version) -> Result<Toml, Error> {
    let read = || {
        let text = str::from_utf8(input)
            .map_err(|error| refuse(input, error.valid_up_to(), "invalid UTF-8 byte"))?;
        let document = DeTable::parse(text).map_err(|error| {
            let span = error.span().unwrap_or_default();
            let repeated =
                (error.message() == "duplicate key").then(|| repeated_key(text, span.end)).flatten();
            repeated.unwrap_or_else(|| refuse(input, span.start, error.message()))
        })?;
        if version == Version::V1_0 {
            older::check(text)?;
        }
        Reader { input }.kept_table(document.get_ref(), true)
    };
    read().map_err(|fault| fault.locate(input))
}

/// Whether one part of a key can be written without quotes.
pub fn is_bare_key(key: &[u8]) -> bool {
    !key.is_empty() && key.iter().all(|&byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'))
}

/// Go's message for a fault at `offset`.
fn go_message(input: &[u8], offset: usize, last_key: Option<&str>, cause: &str) -> String {
    let line = 1 + input.iter().take(offset).filter(|&&byte| byte == b'\n').count();
    let context = last_key.map(|key| format!(" (last key {key:?})")).unwrap_or_default();
    format!("toml: line {line}{context}: {cause}")
}

/// A fault in the form of Go's, but in our parser's words.
fn refuse(input: &[u8], offset: usize, cause: &str) -> Box<Fault> {
    Fault::worded(offset, cause.to_owned(), go_message(input, offset, None, cause))
}

/// Go's words for a key or a header that ends at `end` and was there before.
fn repeated_key(text: &str, end: usize) -> Option<Box<Fault>> {
    let mut lines = text.get(..end)?.rsplit('\n').map(str::trim);
    let written = lines.next()?;
    let (key, last_key) = if written.starts_with('[') {
        let key = written.trim_start_matches(['[', ' ']);
        (key.to_owned(), key.rsplit_once('.').map(|(parent, _)| parent.to_owned()))
    } else {
        let header = lines.find(|line| line.starts_with('[') && DeTable::parse(line).is_ok());
        let table = header.and_then(|header| header.trim_start_matches('[').split(']').next());
        let key = table.map_or(written.to_owned(), |table| format!("{}.{written}", table.trim()));
        (key.clone(), Some(key))
    };
    let cause = format!("Key '{key}' has already been defined.");
    let go_text = go_message(text.as_bytes(), end, last_key.as_deref(), &cause);
    (!written.contains('=')).then(|| Fault::worded(end, "a key is defined twice", go_text))
}

struct Reader<'a> {
    input: &'a [u8],
}

impl Reader<'_> {
    fn first_byte(&self, value: &Spanned<DeValue<'_>>) -> Option<u8> {
        self.input.get(value.span().start).copied()
    }

    /// Whether an array's items stand under `[[name]]` headers, and not in brackets.
    fn has_headers(&self, items: &[Spanned<DeValue<'_>>]) -> bool {
        items.first().is_some_and(|item| item.get_ref().is_table() && self.first_byte(item) == Some(b'['))
    }

    fn table(&self, table: &DeTable<'_>) -> Checked<Toml> {
        let entries = table.iter().map(|(key, value)| Ok((key.get_ref().to_string(), self.value(value)?)));
        entries.collect::<Checked<_>>().map(Toml::Table)
    }

    /// A value that is written in one piece, with nothing lost.
    fn value(&self, value: &Spanned<DeValue<'_>>) -> Checked<Toml> {
        let out_of_range = || refuse(self.input, value.span().start, "a number is out of range");
        Ok(match value.get_ref() {
            DeValue::Boolean(flag) => Toml::Bool(*flag),
            DeValue::String(text) => Toml::Str(text.to_string()),
            DeValue::Integer(number) => {
                Toml::Int(i64::from_str_radix(number.as_str(), number.radix()).map_err(|_| out_of_range())?)
            }
            DeValue::Float(number) => {
                let is_meant = |parsed: &f64| !parsed.is_infinite() || number.as_str().ends_with("inf");
                Toml::Float(number.as_str().parse().ok().filter(is_meant).ok_or_else(out_of_range)?)
            }
            DeValue::Datetime(moment) => {
                let date = moment.date.map_or("0000-01-01".to_owned(), |date| date.to_string());
                let time = moment.time.map_or("00:00:00".to_owned(), |time| time.to_string());
                let seconds = if time.len() == "00:00".len() { ":00" } else { "" };
                let text = format!("{date}T{time}{seconds}");
                match (moment.offset, moment.date, moment.time) {
                    (Some(zone), ..) => Toml::Time(format!("{text}{zone}")),
                    (_, None, _) => Toml::LocalTime(text, Local::Time),
                    (_, _, None) => Toml::LocalTime(text, Local::Date),
                    _ => Toml::LocalTime(text, Local::DateTime),
                }
            }
            DeValue::Array(items) => {
                Toml::Array(items.iter().map(|item| self.value(item)).collect::<Checked<_>>()?)
            }
            DeValue::Table(table) => self.table(table)?,
        })
    }
}
