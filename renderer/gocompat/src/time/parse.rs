//! Reads a time by a layout.

use std::fmt;

use super::layout::{Element, Padding, Unit, elements};
use super::{Civil, DAY_SECONDS, MONTHS, Time, WEEKDAYS, Zone};
use crate::strconv;

/// A text that does not fit its layout, or names no date.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ParseError {
    /// How far the text was read.
    pub offset: usize,
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the text is not a time in that layout (at byte {})", self.offset)
    }
}

impl std::error::Error for ParseError {}

/// The text that is left, and what has been learnt from the part before it.
#[derive(Default)]
struct Reader<'a> {
    rest: &'a [u8],
    year: i64,
    month: Option<i64>,
    day: Option<i64>,
    year_day: Option<i64>,
    clock: [i64; 3],
    nanos: u32,
    afternoon: Option<bool>,
    is_utc: bool,
    offset: Option<i32>,
    abbreviation: &'a str,
}

impl Time {
    /// `time.ParseInLocation`.
    pub fn parse(layout: &[u8], text: &[u8], zone: &Zone) -> Result<Time, ParseError> {
        let mut reader = Reader { rest: text, ..Reader::default() };
        let time = reader.read(layout).and_then(|()| reader.time(zone));
        time.ok_or(ParseError { offset: text.len() - reader.rest.len() })
    }
}

impl<'a> Reader<'a> {
    fn read(&mut self, layout: &[u8]) -> Option<()> {
        let mut elements = elements(layout).peekable();
        while let Some(element) = elements.next() {
            self.element(element)?;
            match element {
                Element::Literal(b' ') => while elements.next_if_eq(&element).is_some() {},
                // Seconds take a fraction along even where the layout shows none.
                Element::Number(Unit::Second, _) => {
                    let next = elements.clone().find(|element| !matches!(element, Element::Literal(_)));
                    if !matches!(next, Some(Element::Fraction { .. })) {
                        self.optional_fraction();
                    }
                }
                _ => {}
            }
        }
        self.rest.is_empty().then_some(())
    }

    fn element(&mut self, element: Element) -> Option<()> {
        match element {
            Element::Literal(b' ') => {
                (self.rest.is_empty() || self.eat(b" ")).then_some(())?;
                while self.eat(b" ") {}
            }
            Element::Literal(byte) => self.eat(&[byte]).then_some(())?,
            Element::Year => self.year = self.number(4, 4)?,
            Element::ShortYear => {
                let year = strconv::parse_int(self.rest.split_off(..2)?, 10).ok()?;
                self.year = year + if year >= 69 { 1900 } else { 2000 };
            }
            Element::Number(unit, padding) => self.unit(unit, padding)?,
            Element::MonthName { short } => self.month = Some(self.name(&MONTHS, short)? + 1),
            Element::WeekdayName { short } => drop(self.name(&WEEKDAYS, short)?),
            Element::Meridiem(words) => {
                self.afternoon = Some(words.iter().position(|word| self.eat(word.as_bytes()))? == 1);
            }
            Element::ZoneName if self.eat(b"UTC") => self.is_utc = true,
            Element::ZoneName => {
                let width = abbreviation_width(self.rest)?;
                self.abbreviation = str::from_utf8(self.rest.split_off(..width)?).ok()?;
            }
            Element::Offset { z_for_utc: true, .. } if self.eat(b"Z") => self.is_utc = true,
            Element::Offset { colons, parts, .. } => {
                let sign = if self.eat(b"-") { -1 } else { self.eat(b"+").then_some(1)? };
                let mut seconds = self.number(2, 2).filter(|&hours| hours <= 24)? * 3600;
                for scale in &[60, 1][..parts - 1] {
                    (!colons || self.eat(b":")).then_some(())?;
                    seconds += self.number(2, 2).filter(|&part| part <= 60)? * scale;
                }
                self.offset = Some(sign * seconds as i32);
            }
            Element::Fraction { trimmed: true, .. } => self.optional_fraction(),
            Element::Fraction { digits, .. } => {
                let [b'.' | b',', digits @ ..] = self.rest.split_off(..=digits)? else { return None };
                self.nanos = nanos(digits)?;
            }
        }
        Some(())
    }

    fn unit(&mut self, unit: Unit, padding: Padding) -> Option<()> {
        let fewest = match padding {
            Padding::Zeros(width) if unit != Unit::Hour => width,
            Padding::Spaces(width) => {
                (1..width).for_each(|_| _ = self.eat(b" "));
                1
            }
            _ => 1,
        };
        let number = self.number(fewest, if unit == Unit::YearDay { 3 } else { 2 })?;
        match (unit, number) {
            (Unit::Month, 1..=12) => self.month = Some(number),
            (Unit::Day, _) => self.day = Some(number),
            (Unit::YearDay, _) => self.year_day = Some(number),
            (Unit::Hour, 0..24) | (Unit::Hour12, 0..=12) => self.clock[0] = number,
            (Unit::Minute, 0..60) => self.clock[1] = number,
            (Unit::Second, 0..60) => self.clock[2] = number,
            _ => return None,
        }
        Some(())
    }

    fn eat(&mut self, prefix: &[u8]) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn number(&mut self, fewest: usize, most: usize) -> Option<i64> {
        let count = leading_digits(&self.rest[..most.min(self.rest.len())]).len();
        strconv::parse_int(self.rest.split_off(..count).filter(|_| count >= fewest)?, 10).ok()
    }

    fn name(&mut self, names: &[&str], short: bool) -> Option<i64> {
        names.iter().zip(0..).find_map(|(name, index)| {
            let name = if short { &name[..3] } else { name };
            let (head, rest) = self.rest.split_at_checked(name.len())?;
            head.eq_ignore_ascii_case(name.as_bytes()).then(|| self.rest = rest).and(Some(index))
        })
    }

    fn optional_fraction(&mut self) {
        if let [b'.' | b',', rest @ ..] = self.rest
            && let digits = leading_digits(rest)
            && let Some(nanos) = nanos(digits)
        {
            (self.nanos, self.rest) = (nanos, &rest[digits.len()..]);
        }
    }

    fn civil(&self) -> Option<Civil> {
        let [hour, minute, second] = self.clock;
        let hour = match (self.afternoon, hour) {
            (Some(true), 0..12) => hour + 12,
            (Some(false), 12) => 0,
            _ => hour,
        };
        let (month, day) = match self.year_day {
            Some(year_day) => (1, year_day),
            None => (self.month.unwrap_or(1), self.day.unwrap_or(1)),
        };
        let civil = Civil::at(Civil { year: self.year, month, day, hour, minute, second }.seconds());
        let agrees = civil.year == self.year
            && self.month.is_none_or(|month| month == civil.month)
            && self.day.is_none_or(|day| day == civil.day);
        agrees.then_some(civil)
    }

    fn time(&self, zone: &Zone) -> Option<Time> {
        let civil = self.civil()?;
        let (wall, name) = (civil.seconds(), self.abbreviation);
        let (seconds, zone) = match self.offset {
            _ if self.is_utc => (wall, Zone::Utc),
            Some(offset) => {
                let at = wall - i64::from(offset);
                let fits =
                    zone.offset_at(at) == offset && (name.is_empty() || zone.abbreviation_at(at) == name);
                (at, if fits { zone.clone() } else { Zone::Fixed(name.to_owned(), offset) })
            }
            None if name.is_empty() => return Some(Time::from_civil(civil, self.nanos, zone.clone())),
            // An abbreviation counts only if the zone uses it, in whichever season. `GMT+3` changes
            // the zone but not the instant.
            None => match [0, -120, 120]
                .map(|days| wall + days * DAY_SECONDS)
                .iter()
                .find(|&&at| zone.abbreviation_at(at) == name)
            {
                Some(&at) => (wall - i64::from(zone.offset_at(at)), zone.clone()),
                None => {
                    let hours = name.strip_prefix("GMT").and_then(|hours| hours.parse().ok()).unwrap_or(0);
                    (wall, Zone::Fixed(name.to_owned(), hours * 3600))
                }
            },
        };
        Some(Time { seconds, nanos: self.nanos, zone })
    }
}

fn leading_digits(text: &[u8]) -> &[u8] {
    &text[..text.iter().take_while(|byte| byte.is_ascii_digit()).count()]
}

fn nanos(digits: &[u8]) -> Option<u32> {
    let digits = &digits[..digits.len().min(9)];
    Some(u32::try_from(strconv::parse_int(digits, 10).ok()?).ok()? * 10u32.pow(9 - digits.len() as u32))
}

/// How much of the text Go takes for the name of a zone.
fn abbreviation_width(text: &[u8]) -> Option<usize> {
    let signed_hours = |text: &[u8]| {
        let [b'+' | b'-', rest @ ..] = text else { return None };
        let digits = leading_digits(rest);
        strconv::parse_uint(digits, 10).is_ok_and(|hours| hours < 24).then_some(digits.len() + 1)
    };
    match text {
        [] | [_] | [_, _] => None,
        [b'C', b'h', b'S', b'T', ..] | [b'M', b'e', b'S', b'T', ..] => Some(4),
        [b'G', b'M', b'T', rest @ ..] => Some(3 + signed_hours(rest).unwrap_or(0)),
        [b'+' | b'-', ..] => signed_hours(text),
        _ => match &text[..text.iter().take_while(|byte| byte.is_ascii_uppercase()).count()] {
            name @ ([_, _, _] | [_, _, _, b'T'] | [_, _, _, _, b'T'] | b"WITA") => Some(name.len()),
            _ => None,
        },
    }
}
