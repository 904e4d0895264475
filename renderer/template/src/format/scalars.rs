//! Booleans, numbers and strings under a verb. Each returns false, and prints nothing, if the verb
//! is not for its type.

use std::iter::repeat_n;

use chartproof_gocompat::{strconv, utf8};

use super::Spec;

const LOWER_HEX: &[u8; 16] = b"0123456789abcdef";
pub const UPPER_HEX: &[u8; 16] = b"0123456789ABCDEF";

impl Spec {
    /// Appends `text`, filled up to the width, which counts characters.
    pub(super) fn pad(self, out: &mut Vec<u8>, text: &[u8]) {
        let missing = if self.width == 0 { 0 } else { self.width.saturating_sub(utf8::count(text)) };
        let (before, after) = if self.left { (0, missing) } else { (missing, 0) };
        out.extend(repeat_n(if self.zero { b'0' } else { b' ' }, before));
        out.extend_from_slice(text);
        out.extend(repeat_n(b' ', after));
    }

    fn pad_with_spaces(self, out: &mut Vec<u8>, text: &[u8]) {
        Spec { zero: false, ..self }.pad(out, text);
    }

    fn sign(self, is_negative: bool) -> &'static str {
        match () {
            () if is_negative => "-",
            () if self.plus => "+",
            () if self.space => " ",
            () => "",
        }
    }

    fn cut(self, text: &[u8]) -> &[u8] {
        let Some(precision) = self.precision else { return text };
        &text[..utf8::runes(text).take(precision).map(|(_, bytes)| bytes.len()).sum()]
    }

    /// Appends `text` as `%s` does.
    pub(super) fn text(self, out: &mut Vec<u8>, text: &[u8]) {
        self.pad(out, self.cut(text));
    }

    pub(super) fn boolean(self, out: &mut Vec<u8>, flag: bool) -> bool {
        let fits = matches!(self.verb, 't' | 'v');
        if fits {
            self.pad(out, if flag { b"true" } else { b"false" });
        }
        fits
    }

    pub(super) fn string(self, out: &mut Vec<u8>, text: &[u8]) -> bool {
        match self.verb {
            'v' | 's' if !self.go_syntax => self.text(out, text),
            'v' | 'q' => {
                let (text, mut quoted) = (self.cut(text), Vec::with_capacity(text.len() + 2));
                if self.sharp && strconv::can_backquote(text) {
                    quoted = [b"`", text, b"`"].concat();
                } else if self.plus {
                    strconv::quote_ascii(&mut quoted, text);
                } else {
                    strconv::quote(&mut quoted, text);
                }
                self.pad(out, &quoted);
            }
            'x' | 'X' => {
                let digits = if self.verb == 'x' { LOWER_HEX } else { UPPER_HEX };
                let mut hex = Vec::new();
                for (position, &byte) in text.iter().take(self.precision.unwrap_or(usize::MAX)).enumerate() {
                    if self.space && position > 0 {
                        hex.push(b' ');
                    }
                    if self.sharp && (self.space || position == 0) {
                        hex.extend([b'0', self.verb as u8]);
                    }
                    hex.extend([digits[usize::from(byte >> 4)], digits[usize::from(byte & 15)]]);
                }
                self.pad(out, &hex);
            }
            _ => return false,
        }
        true
    }

    pub(super) fn integer(self, out: &mut Vec<u8>, number: i128, is_signed: bool) -> bool {
        let size = number.unsigned_abs() as u64;
        let (mut decimal, mut other) = (itoa::Buffer::new(), [0; 64]);
        let (digits, prefix) = match self.verb {
            'v' if self.go_syntax && !is_signed => {
                return Spec { verb: 'x', sharp: true, ..self }.integer(out, number, false);
            }
            'v' | 'd' => (decimal.format(size).as_bytes(), ""),
            'b' => (in_digits(&mut other, size, b"01"), "0b"),
            'o' | 'O' => (in_digits(&mut other, size, b"01234567"), "0"),
            'x' => (in_digits(&mut other, size, LOWER_HEX), "0x"),
            'X' => (in_digits(&mut other, size, UPPER_HEX), "0X"),
            'c' | 'q' | 'U' => {
                self.character(out, number as u64);
                return true;
            }
            _ => return false,
        };
        let sign = self.sign(number < 0);
        if sign.is_empty() && self.width == 0 && self.precision.is_none() && !self.sharp && self.verb != 'O' {
            out.extend_from_slice(digits);
            return true;
        }
        if self.precision == Some(0) && size == 0 {
            self.pad_with_spaces(out, b"");
            return true;
        }
        let least =
            self.precision.unwrap_or(if self.zero { self.width.saturating_sub(sign.len()) } else { 0 });
        let zeros = least.saturating_sub(digits.len());
        let has_prefix = self.sharp && !(prefix == "0" && (zeros > 0 || size == 0));
        let lead = [sign, if self.verb == 'O' { "0o" } else { "" }, if has_prefix { prefix } else { "" }];
        let spaces =
            self.width.saturating_sub(lead.map(str::len).iter().sum::<usize>() + zeros + digits.len());
        out.extend(repeat_n(b' ', if self.left { 0 } else { spaces }));
        lead.iter().flat_map(|part| part.bytes()).for_each(|byte| out.push(byte));
        out.extend(repeat_n(b'0', zeros));
        out.extend_from_slice(digits);
        out.extend(repeat_n(b' ', if self.left { spaces } else { 0 }));
        true
    }

    fn character(self, out: &mut Vec<u8>, code: u64) {
        let valid = code.try_into().ok().and_then(char::from_u32);
        let (character, mut text) = (valid.unwrap_or(utf8::REPLACEMENT), Vec::new());
        match self.verb {
            'c' => utf8::push(&mut text, character),
            'q' if self.plus => strconv::quote_rune_ascii(&mut text, character),
            'q' => strconv::quote_rune(&mut text, character),
            _ => {
                let digits = format!("{code:04X}");
                let zeros = "0".repeat(self.precision.unwrap_or(0).saturating_sub(digits.len()));
                let shown = valid.filter(|&valid| self.sharp && utf8::is_print(valid));
                let shown = shown.map(|character| format!(" '{character}'")).unwrap_or_default();
                return self.pad_with_spaces(out, format!("U+{zeros}{digits}{shown}").as_bytes());
            }
        }
        self.pad(out, &text);
    }

    pub(super) fn float(self, out: &mut Vec<u8>, number: f64) -> bool {
        let (format, precision) = match self.verb {
            'v' => (b'g', self.precision),
            'F' => (b'f', self.precision.or(Some(6))),
            'f' | 'e' | 'E' => (self.verb as u8, self.precision.or(Some(6))),
            'b' | 'g' | 'G' | 'x' | 'X' => (self.verb as u8, self.precision),
            _ => return false,
        };
        let sign = self.sign(number.is_sign_negative() && !number.is_nan());
        if !number.is_finite() {
            let sign = if sign.is_empty() && number.is_infinite() { "+" } else { sign };
            let name = if number.is_nan() { "NaN" } else { "Inf" };
            self.pad_with_spaces(out, format!("{sign}{name}").as_bytes());
            return true;
        }
        let mut digits = Vec::new();
        strconv::format_float(&mut digits, number.abs(), format, precision);
        if self.sharp && format != b'b' {
            keep_point(&mut digits, format, precision);
        }
        let zeros = if self.zero { self.width.saturating_sub(sign.len() + digits.len()) } else { 0 };
        digits.splice(0..0, sign.bytes().chain(repeat_n(b'0', zeros)));
        self.pad(out, &digits);
        true
    }

    pub(super) fn complex(self, out: &mut Vec<u8>, real: f64, imaginary: f64) -> bool {
        let mut text = vec![b'('];
        let fits = self.float(&mut text, real) && Spec { plus: true, ..self }.float(&mut text, imaginary);
        if fits {
            out.extend(text);
            out.extend_from_slice(b"i)");
        }
        fits
    }
}

/// `number` in a base that is a power of two, written at the end of `buffer`.
fn in_digits<'b>(buffer: &'b mut [u8; 64], mut number: u64, digits: &[u8]) -> &'b [u8] {
    let mut start = buffer.len();
    while number > 0 || start == buffer.len() {
        start -= 1;
        buffer[start] = digits[number as usize & (digits.len() - 1)];
        number >>= digits.len().ilog2();
    }
    &buffer[start..]
}

/// What `#` does to a float: it always has a point, and `g` and `x` keep their trailing zeros.
fn keep_point(number: &mut Vec<u8>, format: u8, precision: Option<usize>) {
    let marker = if format.eq_ignore_ascii_case(&b'x') { b'p' } else { b'e' };
    let end = number.iter().position(|byte| byte.eq_ignore_ascii_case(&marker)).unwrap_or(number.len());
    let exponent = number.split_off(end);
    let wanted = if matches!(format, b'g' | b'G' | b'x') { precision.unwrap_or(6) } else { 0 };
    // Go counts the `x` of `0x` as a digit, and a lone zero as one.
    let significant = number.iter().filter(|&&byte| byte != b'.').skip_while(|&&byte| byte == b'0').count();
    let present = if number == b"0" { 1 } else { significant };
    if !number.contains(&b'.') {
        number.push(b'.');
    }
    number.extend(repeat_n(b'0', wanted.saturating_sub(present)));
    number.extend(exponent);
}
