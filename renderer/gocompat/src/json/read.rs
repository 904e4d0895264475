//! Reads JSON, with the faults and the repairs of Go's decoder.

use crate::stack::nested;
use crate::utf8::{lossy, skip_printable_ascii};
use crate::yaml::{Checked, Error, Fault, Limit, Options};
use crate::{Data, Text};

/// One value, with every number a float. Only whitespace may follow it.
pub fn read(input: &[u8]) -> Result<Data, Error> {
    read_with(input, &Options::default())
}

/// One value. Only whitespace may follow it.
pub fn read_with(input: &[u8], options: &Options) -> Result<Data, Error> {
    let (data, overflow) = read_past_overflow(input, options)?;
    overflow.map_or(Ok(data), Err)
}

/// As [`read_with`], but a number that no float can hold is null, and the first one's error comes beside the value.
pub fn read_past_overflow(input: &[u8], options: &Options) -> Result<(Data, Option<Error>), Error> {
    let mut reader = Reader::new(input, options);
    let outcome = reader.value().and_then(|data| match reader.next_token() {
        Some(_) => Err(reader.unexpected("after top-level value")),
        None => Ok(data),
    });
    let overflow = reader.overflow.take().map(|fault| fault.locate(input));
    reader.finish(outcome).map(|data| (data, overflow))
}

/// The value at the front of `input`, and the number of bytes up to its end.
pub fn read_prefix(input: &[u8]) -> Result<(Data, usize), Error> {
    let mut reader = Reader::new(input, &Options::default());
    let outcome = reader.value().map(|data| (data, reader.offset));
    reader.finish(outcome)
}

struct Reader<'a> {
    input: &'a [u8],
    /// The input if it is UTF-8, and else empty. One check of all is quicker than one of each string.
    text: &'a str,
    offset: usize,
    options: Options,
    depth: usize,
    /// The entries of all open objects.
    entries: Vec<(Text, Data)>,
    /// The first number that no float can hold. Go reports any fault of syntax before it.
    overflow: Option<Box<Fault>>,
}

impl<'a> Reader<'a> {
    fn new(input: &'a [u8], options: &Options) -> Self {
        let text = str::from_utf8(input).unwrap_or_default();
        Reader { input, text, offset: 0, options: *options, depth: 0, entries: Vec::new(), overflow: None }
    }

    fn finish<T>(self, outcome: Checked<T>) -> Result<T, Error> {
        outcome
            .and_then(|value| self.overflow.map_or(Ok(value), Err))
            .map_err(|fault| fault.locate(self.input))
    }

    fn peek(&self) -> Option<u8> {
        self.input.get(self.offset).copied()
    }

    fn take(&mut self, wanted: impl Fn(u8) -> bool) -> bool {
        let is_next = self.peek().is_some_and(wanted);
        self.offset += usize::from(is_next);
        is_next
    }

    /// Skips whitespace, and returns the byte after it.
    fn next_token(&mut self) -> Option<u8> {
        let rest = self.input[self.offset..].iter();
        self.offset += rest.take_while(|byte| matches!(byte, b' ' | b'\n' | b'\r' | b'\t')).count();
        self.peek()
    }

    fn take_token(&mut self, token: u8) -> bool {
        self.next_token();
        self.take(|byte| byte == token)
    }

    #[cold]
    fn unexpected(&self, context: &str) -> Box<Fault> {
        const CUT: &str = "unexpected end of JSON input";
        match self.peek() {
            Some(_) => self.unexpected_inside(context),
            None => Fault::worded(self.offset, CUT, CUT.to_owned()),
        }
    }

    /// Within a number, a word or an escape, Go takes the end of the input for a space.
    #[cold]
    fn unexpected_inside(&self, context: &str) -> Box<Fault> {
        let mut shown = Vec::new();
        crate::strconv::quote_rune(&mut shown, self.peek().unwrap_or(b' ').into());
        let cause = match self.peek() {
            Some(_) => format!("invalid character {}", context.split(" (").next().unwrap_or(context)),
            None => "unexpected end of JSON input".to_owned(),
        };
        Fault::worded(self.offset, cause, format!("invalid character {} {context}", lossy(&shown)))
    }

    fn value(&mut self) -> Checked<Data> {
        match self.next_token() {
            Some(b'"') => self.string().map(Data::Str),
            Some(b'-' | b'0'..=b'9') => self.number(),
            Some(b't') => self.word("true", Data::Bool(true)),
            Some(b'f') => self.word("false", Data::Bool(false)),
            Some(b'n') => self.word("null", Data::Null),
            Some(b'{' | b'[') if self.depth == self.options.max_depth => {
                Err(Fault::past_limit(self.offset, Limit::Depth, self.depth))
            }
            Some(opener @ (b'{' | b'[')) => {
                self.offset += 1;
                self.depth += 1;
                let collection =
                    nested(self.depth, || if opener == b'{' { self.object() } else { self.array() });
                self.depth -= 1;
                collection
            }
            _ => Err(self.unexpected("looking for beginning of value")),
        }
    }

    fn object(&mut self) -> Checked<Data> {
        let first = self.entries.len();
        while !self.take_token(b'}') {
            if self.entries.len() > first && !self.take_token(b',') {
                return Err(self.unexpected("after object key:value pair"));
            }
            if self.next_token() != Some(b'"') {
                return Err(self.unexpected("looking for beginning of object key string"));
            }
            let key = self.string()?;
            if !self.take_token(b':') {
                return Err(self.unexpected("after object key"));
            }
            let value = self.value()?;
            self.entries.push((key, value));
        }
        Ok(Data::Map(self.entries.drain(first..).collect()))
    }

    fn array(&mut self) -> Checked<Data> {
        let mut items = Vec::new();
        while !self.take_token(b']') {
            if !items.is_empty() && !self.take_token(b',') {
                return Err(self.unexpected("after array element"));
            }
            items.push(self.value()?);
        }
        Ok(items.into())
    }

    fn word(&mut self, word: &str, value: Data) -> Checked<Data> {
        match word.bytes().find(|&letter| !self.take(|byte| byte == letter)) {
            Some(letter) => {
                Err(self
                    .unexpected_inside(&format!("in literal {word} (expecting '{}')", char::from(letter))))
            }
            None => Ok(value),
        }
    }

    fn digits(&mut self, context: &str) -> Checked {
        let start = self.offset;
        while self.take(|byte| byte.is_ascii_digit()) {}
        if self.offset > start { Ok(()) } else { Err(self.unexpected_inside(context)) }
    }

    fn number(&mut self) -> Checked<Data> {
        let start = self.offset;
        self.take(|byte| byte == b'-');
        if !self.take(|byte| byte == b'0') {
            self.digits("in numeric literal")?;
        }
        if self.take(|byte| byte == b'.') {
            self.digits("after decimal point in numeric literal")?;
        }
        if self.take(|byte| byte == b'e' || byte == b'E') {
            self.take(|byte| byte == b'+' || byte == b'-');
            self.digits("in exponent of numeric literal")?;
        }
        let text = lossy(&self.input[start..self.offset]);
        if let Some(whole) = self.options.integers.then(|| text.parse().ok()).flatten() {
            return Ok(Data::Int(whole));
        }
        let number = text.parse().unwrap_or(f64::INFINITY);
        if number.is_infinite() && self.overflow.is_none() {
            let go_text = format!("json: cannot unmarshal number {text} into Go value of type float64");
            self.overflow = Some(Fault::worded(start, "a number is too large for a float", go_text));
        }
        Ok(if number.is_infinite() { Data::Null } else { Data::Float(number) })
    }

    fn string(&mut self) -> Checked<Text> {
        let mut unescaped = String::new();
        self.offset += 1;
        loop {
            let start = self.offset;
            self.offset = skip_printable_ascii(self.input, start, b'"');
            let rest = self.input[self.offset..].iter();
            self.offset += rest.take_while(|&&byte| byte != b'"' && byte != b'\\' && byte >= b' ').count();
            let run = self
                .text
                .get(start..self.offset)
                .map_or_else(|| lossy(&self.input[start..self.offset]), Into::into);
            if self.take(|byte| byte == b'"') {
                return Ok(if unescaped.is_empty() { run.into() } else { (unescaped + &run).into() });
            }
            if !self.take(|byte| byte == b'\\') {
                return Err(self.unexpected("in string literal"));
            }
            unescaped.push_str(&run);
            unescaped.push(self.escape()?);
        }
    }

    fn escape(&mut self) -> Checked<char> {
        let character = match self.peek() {
            Some(byte @ (b'"' | b'\\' | b'/')) => byte.into(),
            Some(b'b') => '\x08',
            Some(b'f') => '\x0C',
            Some(b'n') => '\n',
            Some(b'r') => '\r',
            Some(b't') => '\t',
            Some(b'u') => return self.code_point(),
            _ => return Err(self.unexpected_inside("in string escape code")),
        };
        self.offset += 1;
        Ok(character)
    }

    /// A `\u` escape, or a surrogate pair of two. Half a pair becomes U+FFFD.
    fn code_point(&mut self) -> Checked<char> {
        let mut code = self.code_unit()?;
        let after_first = self.offset;
        if (0xD800..0xDC00).contains(&code) && self.input[self.offset..].starts_with(br"\u") {
            self.offset += 1;
            match self.code_unit()? {
                low @ 0xDC00..0xE000 => code = 0x10000 + ((code - 0xD800) << 10) + (low - 0xDC00),
                _ => self.offset = after_first,
            }
        }
        Ok(char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER))
    }

    /// The four digits after the `u` that comes next.
    fn code_unit(&mut self) -> Checked<u32> {
        self.offset += 1;
        (0..4).try_fold(0, |code, _| {
            let digit = self.peek().and_then(|byte| char::from(byte).to_digit(16));
            let digit = digit.ok_or_else(|| self.unexpected_inside(r"in \u hexadecimal character escape"))?;
            self.offset += 1;
            Ok(code << 4 | digit)
        })
    }
}
