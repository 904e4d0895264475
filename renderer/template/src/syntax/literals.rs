//! Parses strings, characters and numbers.

use chartproof_gocompat::{strconv, utf8};

use super::scanner::Parsed;
use super::statements::Parser;
use super::{Constant, Mistake, Op};

impl Parser<'_> {
    fn constant(&mut self, constant: Constant) -> Op {
        if let Constant::Int(number) = constant
            && let Ok(small) = number.try_into()
        {
            return Op::Int(small);
        }
        self.constants.push(constant);
        Op::Constant(self.constants.len() as u32 - 1)
    }

    /// Takes a literal with its quotes, and returns whether what is between them is its value.
    #[inline]
    fn quoted(&mut self, what: &str) -> Parsed<bool> {
        let (source, start) = (self.scanner.source, self.scanner.at);
        let quote = source[start];
        let (mut at, mut is_plain) = (start + 1, true);
        loop {
            at = utf8::skip_printable_ascii(source, at, quote);
            match source.get(at) {
                Some(&byte) if byte == quote => break,
                // A raw string loses its carriage returns.
                Some(&byte) if quote == b'`' => is_plain &= byte != b'\r',
                Some(b'\\') if source.get(at + 1) != Some(&b'\n') => (at, is_plain) = (at + 1, false),
                Some(b'\\' | b'\n') | None => {
                    return self.scanner.error(start, at, format!("unterminated {what}"));
                }
                // Bytes that are not UTF-8 become U+FFFD.
                Some(byte) => is_plain &= byte.is_ascii(),
            }
            at += 1;
        }
        self.scanner.at = at + 1;
        Ok(is_plain)
    }

    #[inline]
    pub fn string(&mut self) -> Parsed<()> {
        let start = self.scanner.at;
        let op = if self.quoted("quoted string")? {
            Op::Str
        } else {
            let mut text = Vec::with_capacity(self.scanner.at - start);
            if strconv::unquote(&mut text, &self.scanner.source[start..self.scanner.at]).is_none() {
                return self.scanner.error(start, self.scanner.at, "invalid escape in quoted string");
            }
            self.constant(Constant::Str(text.into()))
        };
        self.push(op, start);
        Ok(())
    }

    pub fn character(&mut self) -> Parsed<()> {
        let start = self.scanner.at;
        self.quoted("character constant")?;
        let inside = &self.scanner.source[start + 1..self.scanner.at - 1];
        match strconv::unquote_char(inside, b'\'') {
            Some(character) if character.width == inside.len() => {
                self.push(Op::Int(character.value.into()), start)
            }
            _ => return self.scanner.error(start, self.scanner.at, "malformed character constant"),
        };
        Ok(())
    }

    pub fn number(&mut self) -> Parsed<()> {
        let (source, start) = (self.scanner.source, self.scanner.at);
        self.numeral();
        let middle = self.scanner.at;
        if matches!(self.scanner.peek(), b'+' | b'-') {
            self.numeral();
        }
        let (text, second) = (&source[start..self.scanner.at], &source[middle..self.scanner.at]);
        let next = utf8::decode(&source[self.scanner.at..]).0;
        let op = match text.strip_suffix(b"i") {
            _ if next == '_' || utf8::is_letter(next) || utf8::is_digit(next) => None,
            Some(digits) => {
                let (real, imaginary) = digits.split_at(if second.is_empty() { 0 } else { middle - start });
                let real = if real.is_empty() { Ok(0.0) } else { strconv::parse_float(real) };
                let parts = real.ok().zip(strconv::parse_float(imaginary).ok());
                parts.map(|(real, imaginary)| self.constant(Constant::Complex(real, imaginary)))
            }
            None if second.is_empty() => self.real_number(text),
            None => None,
        };
        let Some(op) = op else {
            let message =
                format!("bad number syntax, or too large a number: {:?}", String::from_utf8_lossy(text));
            return self.scanner.error(start, self.scanner.at, message);
        };
        self.push(op, start);
        Ok(())
    }

    fn real_number(&mut self, text: &[u8]) -> Option<Op> {
        let looks_like_float = text.iter().any(|byte| b".eEpP".contains(byte));
        let constant = match strconv::parse_int(text, 0) {
            // Go takes the `e` of a hexadecimal number for an exponent if a sign comes first.
            Ok(number) if looks_like_float && text[0] != b'0' => Constant::Float(number as f64),
            Ok(number) => Constant::Int(number),
            Err(_) if strconv::parse_uint(text, 0).is_ok() => return Some(Op::Mistake(Mistake::IntOverflow)),
            Err(_) => Constant::Float(strconv::parse_float(text).ok().filter(|_| looks_like_float)?),
        };
        Some(self.constant(constant))
    }

    /// Takes what looks like one real or imaginary number.
    fn numeral(&mut self) {
        let scanner = &mut self.scanner;
        let is_sign = |byte| matches!(byte, b'+' | b'-');
        scanner.accept(is_sign);
        let radix = match (scanner.peek(), scanner.ahead(1).to_ascii_lowercase()) {
            (b'0', b'x') => 16,
            (b'0', b'o') => 8,
            (b'0', b'b') => 2,
            _ => 10,
        };
        if radix != 10 {
            scanner.at += 2;
        }
        let digit = |radix| move |byte| byte == b'_' || char::from(byte).is_digit(radix);
        while scanner.accept(digit(radix)) {}
        if scanner.accept(|byte| byte == b'.') {
            while scanner.accept(digit(radix)) {}
        }
        if scanner.accept(|byte| matches!((radix, byte), (10, b'e' | b'E') | (16, b'p' | b'P'))) {
            scanner.accept(is_sign);
            while scanner.accept(digit(10)) {}
        }
        scanner.accept(|byte| byte == b'i');
    }
}
