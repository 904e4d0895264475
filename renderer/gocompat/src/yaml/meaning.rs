//! What a scalar means in YAML 1.1, as go-yaml v2 has it: `yes` is true and `0777` is 511.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};

use super::error::{Checked, Fault};
use super::tag::Tag;
use crate::strconv;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Meaning {
    Null,
    Bool(bool),
    Int(i64),
    /// A whole number too large for `Int`.
    Uint(u64),
    Float(f64),
    Str,
    /// Only go-yaml v3 reads one.
    Time,
}

impl Meaning {
    /// The meaning of a plain scalar without a tag.
    #[inline]
    pub fn of(text: &str) -> Meaning {
        match text.as_bytes().first() {
            None => Meaning::Null,
            Some(b'0'..=b'9' | b'+' | b'-' | b'.') => number(text).unwrap_or(Meaning::Str),
            Some(_) if text.len() > 5 => Meaning::Str,
            Some(_) => match text {
                "true" | "True" | "TRUE" | "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => {
                    Meaning::Bool(true)
                }
                "false" | "False" | "FALSE" | "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => {
                    Meaning::Bool(false)
                }
                "~" | "null" | "Null" | "NULL" => Meaning::Null,
                _ => Meaning::Str,
            },
        }
    }

    /// The same in go-yaml v3, to which `yes` and `on` are words, and a date is a time.
    pub fn of_v3(text: &str) -> Meaning {
        match Meaning::of(text) {
            Meaning::Bool(_) if !text.eq_ignore_ascii_case("true") && !text.eq_ignore_ascii_case("false") => {
                Meaning::Str
            }
            Meaning::Str if is_timestamp(text) => Meaning::Time,
            meaning => meaning,
        }
    }

    /// The meaning and text of a scalar with a tag.
    pub fn tagged(text: &str, tag: Tag, offset: usize) -> Checked<(Meaning, Cow<'_, str>)> {
        let untagged = Meaning::of(text);
        let wanted = match (tag, untagged) {
            (Tag::None | Tag::Bare | Tag::Merge | Tag::Str, _) => return Ok((Meaning::Str, text.into())),
            (Tag::Binary, _) => return Ok((Meaning::Str, binary(text, offset)?.into())),
            (Tag::Timestamp, _) if is_timestamp(text) => return Ok((Meaning::Str, text.into())),
            (Tag::Float, Meaning::Int(number)) => return Ok((Meaning::Float(number as f64), text.into())),
            (Tag::Null, Meaning::Null)
            | (Tag::Bool, Meaning::Bool(_))
            | (Tag::Int, Meaning::Int(_) | Meaning::Uint(_))
            | (Tag::Float, Meaning::Float(_)) => return Ok((untagged, text.into())),
            (Tag::Null, _) => "!!null",
            (Tag::Bool, _) => "!!bool",
            (Tag::Int, _) => "!!int",
            (Tag::Float, _) => "!!float",
            (Tag::Timestamp, _) => "!!timestamp",
        };
        let found = match untagged {
            Meaning::Null => "!!null",
            Meaning::Bool(_) => "!!bool",
            Meaning::Int(_) | Meaning::Uint(_) => "!!int",
            Meaning::Float(_) => "!!float",
            Meaning::Str | Meaning::Time => "!!str",
        };
        let go_text = format!("yaml: cannot decode {found} `{text}` as a {wanted}");
        Err(Fault::worded(offset, format!("a {found} has the tag {wanted}"), go_text))
    }

    /// The string that stands in for a scalar where JSON or a struct needs one.
    pub fn coerce(self, text: &str) -> Cow<'_, str> {
        match self {
            Meaning::Str | Meaning::Time => text.into(),
            Meaning::Null => "".into(),
            Meaning::Bool(flag) => if flag { "true" } else { "false" }.into(),
            Meaning::Int(number) => number.to_string().into(),
            Meaning::Uint(number) => number.to_string().into(),
            Meaning::Float(number) => as_float32(number).into(),
        }
    }

    /// The string that a scalar becomes as the key of a map.
    pub fn key(self, text: &str) -> Cow<'_, str> {
        match self {
            Meaning::Float(number) if number.is_nan() => ".nan".into(),
            Meaning::Float(number) if (number as f32).is_infinite() => {
                if number > 0.0 { ".inf" } else { "-.inf" }.into()
            }
            _ => self.coerce(text),
        }
    }
}

/// sigs.k8s.io/yaml keeps only the digits of a `float32` when it makes a string of a float.
fn as_float32(number: f64) -> String {
    let shortest: f64 = format!("{:e}", number as f32).parse().unwrap_or(f64::NAN);
    super::number::general(shortest)
}

fn number(text: &str) -> Option<Meaning> {
    match text {
        ".nan" | ".NaN" | ".NAN" => return Some(Meaning::Float(f64::NAN)),
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => return Some(Meaning::Float(f64::INFINITY)),
        "-.inf" | "-.Inf" | "-.INF" => return Some(Meaning::Float(f64::NEG_INFINITY)),
        _ if text.starts_with('.') => return strconv::parse_float(text.as_bytes()).ok().map(Meaning::Float),
        _ => {}
    }
    let text: Cow<'_, str> =
        if text.bytes().any(|byte| byte == b'_') { text.replace('_', "").into() } else { text.into() };
    integer(&text).or_else(|| {
        // This keeps out the words that Rust takes for floats.
        let is_numeral =
            text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'+' | b'-' | b'.' | b'e' | b'E'));
        is_numeral.then(|| text.parse().ok())?.filter(|number: &f64| number.is_finite()).map(Meaning::Float)
    })
}

fn integer(text: &str) -> Option<Meaning> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let has_sign = unsigned.len() < text.len();
    let (radix, digits) = match unsigned.as_bytes() {
        // go-yaml also takes a sign after this one prefix.
        [b'0', b'b', b'+' | b'-', ..] if !has_sign => {
            return i64::from_str_radix(&text[2..], 2).ok().map(Meaning::Int);
        }
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    let magnitude = u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
    let number = if text.starts_with('-') { -i128::from(magnitude) } else { i128::from(magnitude) };
    i64::try_from(number).map(Meaning::Int).ok().or((!has_sign).then_some(Meaning::Uint(magnitude)))
}

fn binary(text: &str, offset: usize) -> Checked<String> {
    let lenient = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
    );
    let bytes = lenient.decode(text.replace(['\r', '\n'], ""));
    let bytes = bytes.map_err(|_| Fault::unplaced(offset, "!!binary value contains invalid base64 data"))?;
    Ok(crate::utf8::lossy(&bytes).into_owned())
}

/// Whether go-yaml takes `text` for a date or a time. It reads one as a string, but quotes it when writing.
pub(super) fn is_timestamp(text: &str) -> bool {
    text.as_bytes().get(4) == Some(&b'-') && Fields(text.as_bytes()).timestamp().is_some()
}

/// A valid timestamp, as Go writes a time into JSON.
pub(super) fn in_rfc_3339(text: &str) -> String {
    let (date, time) = text.split_once(['T', 't', ' ']).unwrap_or((text, "0:0:0"));
    let (clock, zone) = time.split_at(time.find(['Z', '+', '-']).unwrap_or(time.len()));
    let (clock, fraction) = clock.split_once(['.', ',']).unwrap_or((clock, ""));
    let padded = |text: &str, mark: &str| {
        text.trim().split(mark).map(|part| format!("{part:0>2}")).collect::<Vec<_>>().join(mark)
    };
    let fraction = fraction[..fraction.len().min(9)].trim_end_matches('0');
    let point = if fraction.is_empty() { "" } else { "." };
    let zone = if matches!(zone, "" | "+00:00" | "-00:00") { "Z" } else { zone };
    format!("{}T{}{point}{fraction}{zone}", padded(date, "-"), padded(clock, ":"))
}

struct Fields<'a>(&'a [u8]);

impl Fields<'_> {
    fn timestamp(mut self) -> Option<()> {
        let year = self.number(4, 4, 9999)?;
        let month = self.after(b"-")?.number(1, 2, 12)?;
        let day = self.after(b"-")?.number(1, 2, 31)?;
        jiff::civil::Date::new(year, month as i8, day as i8).ok()?;
        let Some(&separator) = self.0.first() else { return Some(()) };
        self.after(b"Tt ")?;
        while separator == b' ' && self.after(b" ").is_some() {}
        self.number(1, 2, 23)?;
        self.after(b":")?.number(1, 2, 59)?;
        self.after(b":")?.number(1, 2, 59)?;
        if self.after(b".,").is_some() {
            self.after(b"0123456789")?;
            while self.after(b"0123456789").is_some() {}
        }
        if separator != b' ' && self.after(b"Z").is_none() {
            self.after(b"+-")?.number(2, 2, 24)?;
            self.after(b":")?.number(2, 2, 60)?;
        }
        self.0.is_empty().then_some(())
    }

    fn after(&mut self, choices: &[u8]) -> Option<&mut Self> {
        self.0 = self.0.split_first().filter(|(first, _)| choices.contains(first))?.1;
        Some(self)
    }

    fn number(&mut self, fewest_digits: usize, most_digits: usize, largest: i16) -> Option<i16> {
        let (digits, rest) =
            self.0.split_at(self.0.iter().take(most_digits).take_while(|byte| byte.is_ascii_digit()).count());
        self.0 = rest;
        let number = digits.iter().fold(0, |number, digit| number * 10 + i16::from(digit - b'0'));
        (digits.len() >= fewest_digits && number <= largest).then_some(number)
    }
}
