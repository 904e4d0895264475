//! Quantities such as `100m` and `8Gi`.

use std::fmt;
use std::ops::{Add, Sub};

use chartproof_gocompat::Data;

use crate::syntax::split_digits;

/// An amount in billionths, which is the finest that the server keeps. Huge amounts saturate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Quantity(i128);

const ONE: i128 = 1_000_000_000;

impl Quantity {
    pub const ZERO: Quantity = Quantity(0);

    pub fn of(data: &Data) -> Option<Quantity> {
        match data {
            Data::Int(number) => Some(Quantity::from(*number)),
            Data::Float(number) => Quantity::parse(&format!("{number:e}")),
            Data::Str(text) => Quantity::parse(text.trim_matches(' ')),
            _ => None,
        }
    }

    pub fn parse(text: &str) -> Option<Quantity> {
        let Written { whole, fraction, tens, twos } = Written::parse(text)?;
        let fraction = &fraction[..fraction.len().min(18)];
        let digits = whole.bytes().chain(fraction.bytes());
        let digits =
            digits.fold(0u128, |sum, digit| sum.saturating_mul(10).saturating_add((digit - b'0').into()));
        let shift = tens.clamp(-100, 100) + 9 - fraction.len() as i64;
        let (scaled, factor) =
            (digits.saturating_mul(1 << twos), 10u128.saturating_pow(shift.unsigned_abs() as u32));
        let size = if shift < 0 { scaled.div_ceil(factor) } else { scaled.saturating_mul(factor) };
        let size = i128::try_from(size).unwrap_or(i128::MAX);
        Some(Quantity(if text.starts_with('-') { -size } else { size }))
    }

    /// Whether the server holds `text` as a whole number, which it does if that surely fits into 64 bits.
    pub fn is_written_whole(text: &str) -> bool {
        let Some(Written { whole, fraction, tens, twos }) = Written::parse(text) else { return false };
        let digits = whole.trim_start_matches('0').len().max(1) + fraction.len();
        if twos > 0 {
            fraction.is_empty() && digits + twos as usize * 3 / 10 < 15
        } else {
            digits <= 18 && tens >= fraction.len() as i64
        }
    }

    pub fn as_integer(self) -> Option<i64> {
        i64::try_from(self.0 / ONE).ok()
    }

    pub fn as_float(self) -> f64 {
        (self.0 / ONE) as f64 + (self.0 % ONE) as f64 / ONE as f64
    }

    /// Whether a list of resources holds the same for both.
    pub fn is_same_resource(one: &Data, other: &Data) -> bool {
        let stored = |value| Quantity::of(value).map(Quantity::thousandths);
        stored(one).is_some() && stored(one) == stored(other)
    }

    pub fn is_whole(self) -> bool {
        self.0 % ONE == 0
    }

    /// Rounded up to thousandths, as the server stores a list of resources.
    pub fn thousandths(self) -> i128 {
        self.0 / 1_000_000 + i128::from(self.0 % 1_000_000 > 0)
    }
}

/// As people write it: `2Gi`, `3` or `250m`.
impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const UNITS: [(&str, i128); 7] = [
            ("Ti", 1 << 40),
            ("Gi", 1 << 30),
            ("G", 1_000_000_000),
            ("Mi", 1 << 20),
            ("M", 1_000_000),
            ("Ki", 1 << 10),
            ("", 1),
        ];
        match UNITS.iter().find(|(_, size)| self.0 % (size * ONE) == 0) {
            _ if self.0 == 0 => f.write_str("0"),
            Some((suffix, size)) => write!(f, "{}{suffix}", self.0 / (size * ONE)),
            None => write!(f, "{}m", self.thousandths()),
        }
    }
}

impl From<i64> for Quantity {
    fn from(number: i64) -> Quantity {
        Quantity(i128::from(number) * ONE)
    }
}

impl Add for Quantity {
    type Output = Quantity;

    fn add(self, other: Quantity) -> Quantity {
        Quantity(self.0.saturating_add(other.0))
    }
}

impl Sub for Quantity {
    type Output = Quantity;

    fn sub(self, other: Quantity) -> Quantity {
        Quantity(self.0.saturating_sub(other.0))
    }
}

/// The digits before and after the point, and the powers of ten and of two that the suffix stands for.
struct Written<'a> {
    whole: &'a str,
    fraction: &'a str,
    tens: i64,
    twos: u32,
}

impl Written<'_> {
    /// The server needs no digit: it reads `Mi` and `.` as zero.
    fn parse(text: &str) -> Option<Written<'_>> {
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let (whole, rest) = split_digits(unsigned);
        let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), split_digits);
        let (tens, twos): (i64, u32) = match suffix {
            "" if !text.is_empty() => (0, 0),
            "n" => (-9, 0),
            "u" => (-6, 0),
            "m" => (-3, 0),
            "k" => (3, 0),
            "M" => (6, 0),
            "G" => (9, 0),
            "T" => (12, 0),
            "P" => (15, 0),
            "E" => (18, 0),
            "Ki" => (0, 10),
            "Mi" => (0, 20),
            "Gi" => (0, 30),
            "Ti" => (0, 40),
            "Pi" => (0, 50),
            "Ei" => (0, 60),
            _ => (suffix.strip_prefix(['e', 'E'])?.parse().ok()?, 0),
        };
        Some(Written { whole, fraction, tens, twos })
    }
}
