//! `strconv.FormatFloat`. The digits come from Rust, which rounds as Go does; the layout is Go's.

use std::io::Write;

/// Appends `value` in the format `e`, `E`, `f`, `g`, `G`, `b`, `x` or `X`. Without a precision, it
/// takes the fewest digits that read back as the same value.
///
/// Shortest `g` uses an exponent from 1e+06 on, as `%v` and `%g` do.
pub fn format_float(out: &mut Vec<u8>, value: f64, format: u8, precision: Option<usize>) {
    if !value.is_finite() {
        let word = if value.is_nan() {
            "NaN"
        } else if value > 0.0 {
            "+Inf"
        } else {
            "-Inf"
        };
        return out.extend_from_slice(word.as_bytes());
    }
    if value.is_sign_negative() {
        out.push(b'-');
    }
    let value = value.abs();
    match format {
        b'f' | b'F' => fixed(out, value, precision),
        b'e' | b'E' => {
            let start = out.len();
            let exponent = digits(out, value, precision);
            scientific(out, start, exponent, format);
        }
        b'g' | b'G' => general(out, value, precision, if format == b'g' { b'e' } else { b'E' }),
        b'b' => {
            let (mantissa, exponent) = binary_parts(value);
            let _ = write!(out, "{mantissa}p{:+}", exponent - 52);
        }
        _ => hexadecimal(out, value, precision, format == b'X'),
    }
}

/// No float has a non-zero digit further out than this, and Rust refuses a precision over 65,535.
const EXACT_DIGITS: usize = 1100;

fn pad_zeros(out: &mut Vec<u8>, count: usize) {
    out.resize(out.len() + count, b'0');
}

fn fixed(out: &mut Vec<u8>, value: f64, precision: Option<usize>) {
    if let Some(precision) = precision {
        let _ = write!(out, "{value:.*}", precision.min(EXACT_DIGITS));
        pad_zeros(out, precision.saturating_sub(EXACT_DIGITS));
    } else {
        let start = out.len();
        let exponent = digits(out, value, None);
        positional(out, start, exponent);
    }
}

/// Appends the significant digits alone, and returns the power of ten of the first.
fn digits(out: &mut Vec<u8>, value: f64, after_first: Option<usize>) -> i32 {
    let start = out.len();
    let _ = match after_first {
        None => write!(out, "{value:e}"),
        Some(count) => write!(out, "{value:.*e}", count.min(EXACT_DIGITS)),
    };
    let mark = out.iter().rposition(|&byte| byte == b'e').unwrap_or(start);
    let exponent = super::parse_int(&out[mark + 1..], 10).unwrap_or(0) as i32;
    out.truncate(mark);
    if after_first.is_none() {
        break_tie_to_even(&mut out[start..], value);
    }
    if out.get(start + 1) == Some(&b'.') {
        out.remove(start + 1);
    }
    pad_zeros(out, after_first.unwrap_or(0).saturating_sub(EXACT_DIGITS));
    exponent
}

/// Where two shortest forms are equally near, Rust takes the higher and Go the even one.
fn break_tie_to_even(shortest: &mut [u8], value: f64) {
    if shortest.len() < 17 || shortest[shortest.len() - 1].is_multiple_of(2) {
        return;
    }
    let rounded = format!("{value:.*e}", shortest.len() - 2);
    if rounded.parse() == Ok(value) {
        shortest.copy_from_slice(&rounded.as_bytes()[..shortest.len()]);
    }
}

fn scientific(out: &mut Vec<u8>, start: usize, exponent: i32, mark: u8) {
    if out.len() > start + 1 {
        out.insert(start + 1, b'.');
    }
    out.push(mark);
    let _ = write!(out, "{exponent:+03}");
}

fn general(out: &mut Vec<u8>, value: f64, precision: Option<usize>, mark: u8) {
    if precision.is_none() && value < 1e6 && value.fract() == 0.0 {
        return out.extend_from_slice(itoa::Buffer::new().format(value as u32).as_bytes());
    }
    let start = out.len();
    let precision = precision.map(|count| count.clamp(1, EXACT_DIGITS));
    let exponent = digits(out, value, precision.map(|count| count - 1));
    while out.len() > start + 1 && out.ends_with(b"0") {
        out.pop();
    }
    if exponent < -4 || exponent >= precision.map_or(6, |count| count as i32) {
        scientific(out, start, exponent, mark);
    } else {
        positional(out, start, exponent);
    }
}

fn positional(out: &mut Vec<u8>, start: usize, exponent: i32) {
    let count = (out.len() - start) as i32;
    if exponent < 0 {
        out.splice(start..start, std::iter::repeat_n(b'0', (1 - exponent) as usize));
        out[start + 1] = b'.';
    } else if exponent + 1 < count {
        out.insert(start + exponent as usize + 1, b'.');
    } else {
        pad_zeros(out, (exponent + 1 - count) as usize);
    }
}

/// The value as a 53-bit integer and the power of two of that integer's top bit.
fn binary_parts(value: f64) -> (u64, i32) {
    let fraction = value.to_bits() & ((1 << 52) - 1);
    match (value.to_bits() >> 52) as i32 {
        0 => (fraction, -1022),
        biased => (fraction | 1 << 52, biased - 1023),
    }
}

fn hexadecimal(out: &mut Vec<u8>, value: f64, precision: Option<usize>, upper: bool) {
    let (mut mantissa, mut exponent) = binary_parts(value);
    if mantissa == 0 {
        exponent = 0;
    } else {
        let shift = mantissa.leading_zeros() - 11;
        mantissa <<= shift;
        exponent -= shift as i32;
    }
    if let Some(kept @ 0..13) = precision {
        let dropped = 52 - 4 * kept;
        let odd = mantissa >> dropped & 1;
        mantissa = (mantissa + (1 << (dropped - 1)) - 1 + odd) >> dropped << dropped;
        if mantissa >> 53 != 0 {
            mantissa >>= 1;
            exponent += 1;
        }
    }
    let start = out.len();
    let fraction = format!("{:013x}", mantissa & ((1 << 52) - 1));
    let fraction = fraction.trim_end_matches('0');
    let width = precision.unwrap_or(fraction.len());
    let _ = write!(out, "0x{}{}{fraction}", mantissa >> 52, if width > 0 { "." } else { "" });
    pad_zeros(out, width.saturating_sub(fraction.len()));
    let _ = write!(out, "p{exponent:+03}");
    if upper {
        out[start..].make_ascii_uppercase();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn layouts_are_gos() {
        for (value, format, precision, expected) in [
            (1e6, b'g', None, "1e+06"),
            (123456.0, b'g', None, "123456"),
            (0.00012, b'g', None, "0.00012"),
            (0.000012, b'G', None, "1.2E-05"),
            (-0.0, b'g', None, "-0"),
            (400.0, b'g', Some(2), "4e+02"),
            (400.0, b'g', Some(5), "400"),
            (0.0, b'g', Some(5), "0"),
            (2.5, b'f', Some(0), "2"),
            (1e21, b'f', None, "1000000000000000000000"),
            (12.5, b'e', Some(3), "1.250e+01"),
            (1.0, b'b', None, "4503599627370496p-52"),
            (100.0, b'x', None, "0x1.9p+06"),
            (1.999, b'X', Some(1), "0X1.0P+01"),
            (f64::INFINITY, b'f', None, "+Inf"),
        ] {
            let mut out = Vec::new();
            format_float(&mut out, value, format, precision);
            assert_eq!(String::from_utf8_lossy(&out), expected);
        }
    }
}
