//! Go's layouts, which show how `Mon Jan 2 15:04:05 MST 2006` would be written.

use std::io::Write;

use super::{MONTHS, Time, WEEKDAYS};

/// A number of a date.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Unit {
    Month,
    Day,
    YearDay,
    Hour,
    Hour12,
    Minute,
    Second,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Padding {
    None,
    Zeros(usize),
    Spaces(usize),
}

/// One element of a layout.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Element {
    Literal(u8),
    Year,
    ShortYear,
    Number(Unit, Padding),
    MonthName {
        short: bool,
    },
    WeekdayName {
        short: bool,
    },
    /// The words for before and after noon.
    Meridiem([&'static str; 2]),
    ZoneName,
    /// Hours, then minutes, then seconds, as far as `parts` says.
    Offset {
        z_for_utc: bool,
        colons: bool,
        parts: usize,
    },
    Fraction {
        mark: u8,
        digits: usize,
        trimmed: bool,
    },
}

/// The element that is spelled at the start of `layout`, and its width. Longer spellings stand before their prefixes.
#[inline]
fn spelled(layout: &[u8]) -> Option<(Element, usize)> {
    use Element::{Meridiem, MonthName, Number, ShortYear, WeekdayName, Year, ZoneName};
    const BY_DIGIT: [Unit; 5] = [Unit::Month, Unit::Day, Unit::Hour12, Unit::Minute, Unit::Second];
    let ends_word = || !layout.get(3).is_some_and(u8::is_ascii_lowercase);
    Some(match *layout {
        [b'J', ..] if layout.starts_with(b"January") => (MonthName { short: false }, 7),
        [b'J', b'a', b'n', ..] if ends_word() => (MonthName { short: true }, 3),
        [b'M', ..] if layout.starts_with(b"Monday") => (WeekdayName { short: false }, 6),
        [b'M', b'o', b'n', ..] if ends_word() => (WeekdayName { short: true }, 3),
        [b'M', b'S', b'T', ..] => (ZoneName, 3),
        [b'2', b'0', b'0', b'6', ..] => (Year, 4),
        [b'0', b'6', ..] => (ShortYear, 2),
        [b'0', b'0', b'2', ..] => (Number(Unit::YearDay, Padding::Zeros(3)), 3),
        [b'0', digit @ b'1'..=b'5', ..] => {
            (Number(BY_DIGIT[usize::from(digit - b'1')], Padding::Zeros(2)), 2)
        }
        [b'1', b'5', ..] => (Number(Unit::Hour, Padding::Zeros(2)), 2),
        [digit @ b'1'..=b'5', ..] => (Number(BY_DIGIT[usize::from(digit - b'1')], Padding::None), 1),
        [b'_', b'2', ..] => (Number(Unit::Day, Padding::Spaces(2)), 2),
        [b'_', b'_', b'2', ..] => (Number(Unit::YearDay, Padding::Spaces(3)), 3),
        [b'P', b'M', ..] => (Meridiem(["AM", "PM"]), 2),
        [b'p', b'm', ..] => (Meridiem(["am", "pm"]), 2),
        _ => return None,
    })
}

const OFFSETS: [(&str, usize); 5] = [("070000", 3), ("07:00:00", 3), ("0700", 2), ("07:00", 2), ("07", 1)];

pub(super) fn elements(mut layout: &[u8]) -> impl Iterator<Item = Element> + Clone {
    std::iter::from_fn(move || {
        let (element, width) = leading_element(layout).unwrap_or((Element::Literal(*layout.first()?), 1));
        layout = &layout[width..];
        Some(element)
    })
}

#[inline]
fn leading_element(layout: &[u8]) -> Option<(Element, usize)> {
    match *layout {
        [b'_', b'2', b'0', b'0', b'6', ..] => None,
        [sign @ (b'-' | b'Z'), b'0', b'7', ..] => {
            let &(spelling, parts) =
                OFFSETS.iter().find(|(spelling, _)| layout[1..].starts_with(spelling.as_bytes()))?;
            Some((
                Element::Offset { z_for_utc: sign == b'Z', colons: spelling.contains(':'), parts },
                spelling.len() + 1,
            ))
        }
        [mark @ (b'.' | b','), digit @ (b'0' | b'9'), ..] => {
            let digits = layout[1..].iter().take_while(|&&byte| byte == digit).count();
            let ends = !layout.get(digits + 1).is_some_and(u8::is_ascii_digit);
            ends.then_some((Element::Fraction { mark, digits, trimmed: digit == b'9' }, digits + 1))
        }
        _ => spelled(layout),
    }
}

impl Time {
    /// `Time.Format`.
    pub fn format(&self, out: &mut Vec<u8>, layout: &[u8]) {
        let civil = self.civil();
        let offset = self.zone.offset_at(self.seconds);
        let name = |name: &'static str, short| if short { &name.as_bytes()[..3] } else { name.as_bytes() };
        for element in elements(layout) {
            let _ = match element {
                Element::Literal(byte) => out.write_all(&[byte]),
                Element::Year if civil.year < 0 => write!(out, "{:05}", civil.year),
                Element::Year => write_number(out, civil.year, Padding::Zeros(4)),
                Element::ShortYear => write!(out, "{:02}", civil.year.abs() % 100),
                Element::Number(unit, padding) => {
                    let number = match unit {
                        Unit::Month => civil.month,
                        Unit::Day => civil.day,
                        Unit::YearDay => civil.year_day(),
                        Unit::Hour => civil.hour,
                        Unit::Hour12 => (civil.hour + 11) % 12 + 1,
                        Unit::Minute => civil.minute,
                        Unit::Second => civil.second,
                    };
                    write_number(out, number, padding)
                }
                Element::MonthName { short } => out.write_all(name(MONTHS[civil.month as usize - 1], short)),
                Element::WeekdayName { short } => {
                    out.write_all(name(WEEKDAYS[civil.weekday() as usize], short))
                }
                Element::Meridiem(words) => out.write_all(words[usize::from(civil.hour >= 12)].as_bytes()),
                Element::ZoneName => match self.zone.abbreviation_at(self.seconds) {
                    name if name.is_empty() => write_offset(out, offset, false, 2),
                    name => out.write_all(name.as_bytes()),
                },
                Element::Offset { z_for_utc: true, .. } if offset == 0 => out.write_all(b"Z"),
                Element::Offset { colons, parts, .. } => write_offset(out, offset, colons, parts),
                Element::Fraction { mark, digits, trimmed } => {
                    let mark = char::from(mark);
                    let full = format!("{mark}{:09}", self.nanos);
                    let shown = &full[..=digits.min(9)];
                    let shown =
                        if trimmed { shown.trim_end_matches('0').trim_end_matches(mark) } else { shown };
                    out.write_all(shown.as_bytes())
                }
            };
        }
    }
}

fn write_number(out: &mut Vec<u8>, number: i64, padding: Padding) -> std::io::Result<()> {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(number);
    match padding {
        Padding::None => {}
        Padding::Zeros(width) => (digits.len()..width).for_each(|_| out.push(b'0')),
        Padding::Spaces(width) => (digits.len()..width).for_each(|_| out.push(b' ')),
    }
    out.write_all(digits.as_bytes())
}

fn write_offset(out: &mut Vec<u8>, offset: i32, colons: bool, parts: usize) -> std::io::Result<()> {
    let size = offset.abs();
    write!(out, "{}{:02}", if offset <= -60 { '-' } else { '+' }, size / 3600)?;
    let smaller = [size / 60 % 60, size % 60];
    smaller[..parts - 1].iter().try_for_each(|part| write!(out, "{}{part:02}", if colons { ":" } else { "" }))
}
