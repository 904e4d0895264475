//! `strconv`'s readers of numbers and booleans.

use std::fmt;

/// Why a text is not a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NumError {
    /// It is not written as one.
    Syntax,
    /// It is too large.
    Range,
}

impl fmt::Display for NumError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            NumError::Syntax => "invalid syntax",
            NumError::Range => "value out of range",
        })
    }
}

impl std::error::Error for NumError {}

/// `strconv.ParseBool`.
pub fn parse_bool(text: &[u8]) -> Option<bool> {
    match text {
        b"1" | b"t" | b"T" | b"true" | b"TRUE" | b"True" => Some(true),
        b"0" | b"f" | b"F" | b"false" | b"FALSE" | b"False" => Some(false),
        _ => None,
    }
}

fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [b'-', rest @ ..] => (true, rest),
        [b'+', rest @ ..] => (false, rest),
        _ => (false, text),
    }
}

/// `strconv.ParseInt` for 64 bits. Base 0 reads Go's prefixes and allows underscores.
pub fn parse_int(text: &[u8], base: u32) -> Result<i64, NumError> {
    let (negative, digits) = split_sign(text);
    let magnitude = i128::from(parse_uint(digits, base)?);
    i64::try_from(if negative { -magnitude } else { magnitude }).map_err(|_| NumError::Range)
}

/// `strconv.ParseUint` for 64 bits. Base 0 reads Go's prefixes and allows underscores.
pub fn parse_uint(text: &[u8], base: u32) -> Result<u64, NumError> {
    let (radix, digits) = match (base, text) {
        (_, []) => return Err(NumError::Syntax),
        (0, [b'0', b'x' | b'X', _, ..]) => (16, &text[2..]),
        (0, [b'0', b'o' | b'O', _, ..]) => (8, &text[2..]),
        (0, [b'0', b'b' | b'B', _, ..]) => (2, &text[2..]),
        (0, [b'0', ..]) => (8, text),
        (0, _) => (10, text),
        _ => (base, text),
    };
    let mut value = 0u64;
    for &byte in digits.iter().filter(|&&byte| base != 0 || byte != b'_') {
        let digit = char::from(byte).to_digit(radix).ok_or(NumError::Syntax)?;
        let shifted = value.checked_mul(radix.into());
        value = shifted.and_then(|value| value.checked_add(digit.into())).ok_or(NumError::Range)?;
    }
    if underscores_separate_digits(digits, radix, digits.len() < text.len()) {
        Ok(value)
    } else {
        Err(NumError::Syntax)
    }
}

/// An underscore stands between two digits, or between a base prefix and a digit.
fn underscores_separate_digits(text: &[u8], radix: u32, after_prefix: bool) -> bool {
    let is_digit = |at: usize| text.get(at).is_some_and(|&byte| char::from(byte).is_digit(radix));
    (0..text.len())
        .filter(|&at| text[at] == b'_')
        .all(|at| is_digit(at + 1) && if at == 0 { after_prefix } else { is_digit(at - 1) })
}

/// `strconv.ParseFloat` for 64 bits: decimal and hexadecimal forms, `inf`, `infinity` and `nan`.
pub fn parse_float(text: &[u8]) -> Result<f64, NumError> {
    let (negative, body) = split_sign(text);
    let signed = |value: f64| if negative { -value } else { value };
    let magnitude = match body {
        [b'0', b'x' | b'X', rest @ ..] if underscores_separate_digits(rest, 16, true) => hexadecimal(rest),
        [b'0'..=b'9' | b'.', ..] if !body.contains(&b'_') => decimal(body),
        [b'0'..=b'9' | b'.', ..] if underscores_separate_digits(body, 10, false) => {
            decimal(&without_underscores(body))
        }
        _ if body.eq_ignore_ascii_case(b"inf") || body.eq_ignore_ascii_case(b"infinity") => {
            return Ok(signed(f64::INFINITY));
        }
        _ if text.eq_ignore_ascii_case(b"nan") => return Ok(f64::NAN),
        _ => None,
    };
    let magnitude = magnitude.ok_or(NumError::Syntax)?;
    if magnitude.is_finite() { Ok(signed(magnitude)) } else { Err(NumError::Range) }
}

fn without_underscores(text: &[u8]) -> Vec<u8> {
    text.iter().copied().filter(|&byte| byte != b'_').collect()
}

fn decimal(text: &[u8]) -> Option<f64> {
    str::from_utf8(text).ok()?.parse().ok()
}

fn hexadecimal(text: &[u8]) -> Option<f64> {
    let text = without_underscores(text);
    let (digits, power) = str::from_utf8(&text).ok()?.split_once(['p', 'P'])?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let (negative, power) = split_sign(power.as_bytes());
    if whole.len() + fraction.len() == 0 || power.is_empty() || !power.iter().all(u8::is_ascii_digit) {
        return None;
    }
    let power = parse_uint(power, 10).unwrap_or(u64::MAX).min(1 << 40) as i64;
    let mut exponent = if negative { -power } else { power } - 4 * fraction.len() as i64;
    let mut mantissa = 0u64;
    for digit in whole.chars().chain(fraction.chars()) {
        let digit = u64::from(digit.to_digit(16)?);
        if mantissa >> 60 == 0 {
            mantissa = mantissa << 4 | digit;
        } else {
            // A digit that does not fit can only break a tie.
            mantissa |= u64::from(digit != 0);
            exponent += 4;
        }
    }
    if mantissa == 0 {
        return Some(0.0);
    }
    let top = exponent + 63 - i64::from(mantissa.leading_zeros());
    if !(-1075..=1023).contains(&top) {
        return Some(if top < 0 { 0.0 } else { f64::INFINITY });
    }
    let wide = u128::from(mantissa << mantissa.leading_zeros());
    let dropped = 11 + (-1022 - top).max(0);
    let rounded = (wide + (1 << (dropped - 1)) - 1 + (wide >> dropped & 1)) >> dropped;
    // The mantissa's leading bit, and any carry from rounding, add themselves to the exponent field.
    Some(f64::from_bits((((top + 1022).max(0) as u64) << 52) + rounded as u64))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_follow_gos_literals_in_base_zero() {
        for (text, expected) in [("0x_1F", 31), ("-0b11", -3), ("0_17", 15), ("+1_000", 1000), ("0", 0)] {
            assert_eq!(parse_int(text.as_bytes(), 0), Ok(expected), "{text}");
        }
        for text in ["", "-", "0x", "_1", "1_", "1__0", "08", "--1", " 1"] {
            assert_eq!(parse_int(text.as_bytes(), 0), Err(NumError::Syntax), "{text}");
        }
        assert_eq!(parse_int(b"1_0", 10), Err(NumError::Syntax));
        assert_eq!(parse_int(b"-9223372036854775808", 10), Ok(i64::MIN));
        assert_eq!(parse_int(b"9223372036854775808", 10), Err(NumError::Range));
    }

    #[test]
    fn floats_follow_gos_literals() {
        for (text, expected) in [("1_0.5", 10.5), (".5e1", 5.0), ("-0x1.8p1", -3.0), ("0x1p-1074", 5e-324)] {
            assert_eq!(parse_float(text.as_bytes()), Ok(expected), "{text}");
        }
        for text in ["", ".", "1e", "0x1", "+nan", "1_.0", "infin"] {
            assert_eq!(parse_float(text.as_bytes()), Err(NumError::Syntax), "{text}");
        }
        assert_eq!(parse_float(b"1e309"), Err(NumError::Range));
    }
}
