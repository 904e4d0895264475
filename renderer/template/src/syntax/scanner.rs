//! The bytes between the nodes: delimiters, trim markers, comments, spaces and names.

use chartproof_gocompat::utf8;

use super::{Span, SyntaxError};
use crate::ErrorKind;
use crate::error::Fault;

pub type Parsed<T> = Result<T, SyntaxError>;

/// ASCII letters, digits and `_`, and every byte of any other character.
static IN_NAME: [bool; 256] = {
    let mut table = [true; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
        byte += 1;
    }
    table
};

/// Where the name at `start` of a parsed source ends.
#[inline]
pub fn name_end(source: &[u8], start: usize) -> usize {
    let rest = source.get(start..).unwrap_or_default();
    start + rest.iter().position(|&byte| !IN_NAME[byte as usize]).unwrap_or(rest.len())
}

#[inline]
fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n')
}

pub struct Scanner<'s> {
    pub source: &'s [u8],
    pub at: usize,
    /// Where the present action's `{{` is.
    pub action_start: usize,
}

impl<'s> Scanner<'s> {
    #[cold]
    pub fn error<T>(&self, start: usize, end: usize, message: impl Into<String>) -> Parsed<T> {
        let (start, end) = (start.min(self.source.len()), end.min(self.source.len()));
        Err(SyntaxError { fault: Fault::of(ErrorKind::Syntax, message), span: Span::new(start, end) })
    }

    /// The error for whatever comes next, which has no place in `context`.
    #[cold]
    pub fn unexpected<T>(&self, context: &str) -> Parsed<T> {
        let rest = &self.source[self.at..];
        if rest.is_empty() {
            return self.error(self.action_start, self.action_start + 2, "unclosed action");
        }
        let len = if self.at_close() { 2 } else { (name_end(rest, 0)).max(1) };
        let found = String::from_utf8_lossy(&rest[..len]);
        self.error(self.at, self.at + len, format!("unexpected {found:?} in {context}"))
    }

    /// The next byte, or 0 at the end.
    #[inline]
    pub fn peek(&self) -> u8 {
        self.ahead(0)
    }

    #[inline]
    pub fn ahead(&self, distance: usize) -> u8 {
        self.source.get(self.at + distance).copied().unwrap_or(0)
    }

    #[inline]
    pub fn accept(&mut self, wanted: impl Fn(u8) -> bool) -> bool {
        let found = wanted(self.peek());
        self.at += usize::from(found);
        found
    }

    /// Returns whether there was any.
    #[inline]
    pub fn skip_spaces(&mut self) -> bool {
        let start = self.at;
        while self.accept(is_space) {}
        self.at > start
    }

    /// Takes the text up to the next action, less what that trims.
    #[inline]
    pub fn text(&mut self) -> Span {
        let (source, start) = (self.source, self.at);
        while !(self.peek() == b'{' && self.ahead(1) == b'{') {
            let from = (self.at + 1).min(source.len());
            let Some(distance) = memchr::memchr(b'{', &source[from..]) else {
                self.at = source.len();
                return Span::new(start, self.at);
            };
            self.at = from + distance;
        }
        let mut end = self.at;
        if self.trims_left() {
            while end > start && is_space(source[end - 1]) {
                end -= 1;
            }
        }
        Span::new(start, end)
    }

    #[inline]
    fn trims_left(&self) -> bool {
        self.ahead(2) == b'-' && is_space(self.ahead(3))
    }

    /// Takes the `{{` that comes next. Returns false for a comment, which it takes whole.
    #[inline]
    pub fn open(&mut self) -> Parsed<bool> {
        self.action_start = self.at;
        self.at += if self.trims_left() { 4 } else { 2 };
        if self.peek() != b'/' || self.ahead(1) != b'*' {
            return Ok(true);
        }
        let body = &self.source[self.at + 2..];
        let Some(slash) = memchr::memchr_iter(b'/', body).find(|&slash| body[..slash].ends_with(b"*")) else {
            return self.error(self.at, self.at + 2, "unclosed comment");
        };
        self.at += slash + 3;
        if is_space(self.peek()) && self.ahead(1) == b'-' {
            self.at += 1;
        }
        if !self.at_close() {
            return self.error(self.at - 2, self.at, "comment ends before the closing delimiter");
        }
        self.close("a comment").map(|()| false)
    }

    /// Whether `}}` comes next, or `-}}` behind a space.
    #[inline]
    pub fn at_close(&self) -> bool {
        match self.peek() {
            b'}' => self.ahead(1) == b'}',
            b'-' => self.ahead(1) == b'}' && self.ahead(2) == b'}' && is_space(self.source[self.at - 1]),
            _ => false,
        }
    }

    /// Takes the end of the action, and the space that it trims.
    #[inline]
    pub fn close(&mut self, context: &str) -> Parsed<()> {
        self.skip_spaces();
        if !self.at_close() {
            return self.unexpected(context);
        }
        if self.accept(|byte| byte == b'-') {
            self.at += 2;
            self.skip_spaces();
        } else {
            self.at += 2;
        }
        Ok(())
    }

    /// Whether a name starts here, rather than a number or anything else.
    #[inline]
    pub fn at_word(&self) -> bool {
        IN_NAME[self.peek() as usize] && !self.peek().is_ascii_digit()
    }

    /// Whether `.name` comes next.
    #[inline]
    pub fn at_field(&self) -> bool {
        self.peek() == b'.' && IN_NAME[self.ahead(1) as usize] && !self.ahead(1).is_ascii_digit()
    }

    /// Takes a name, which may be empty.
    #[inline]
    pub fn name(&mut self) -> Parsed<&'s [u8]> {
        let (start, mut seen) = (self.at, 0);
        let in_name = self.source[start..].iter().take_while(|&&byte| IN_NAME[byte as usize]);
        self.at += in_name.inspect(|&&byte| seen |= byte).count();
        if !seen.is_ascii() {
            self.check_letters(start)?;
        }
        match self.peek() {
            b' ' | b'\t' | b'\r' | b'\n' | b'.' | b',' | b'|' | b':' | b'(' | b')' => {}
            b'}' if self.ahead(1) == b'}' => {}
            _ if self.at == self.source.len() => {}
            byte => return self.bad_character(self.at, byte.into()),
        }
        Ok(&self.source[start..self.at])
    }

    #[cold]
    fn check_letters(&self, mut at: usize) -> Parsed<()> {
        while at < self.at {
            let (character, len) = utf8::decode(&self.source[at..self.at]);
            if character != '_' && !utf8::is_letter(character) && !utf8::is_digit(character) {
                return self.bad_character(at, character);
            }
            at += len;
        }
        Ok(())
    }

    #[cold]
    fn bad_character<T>(&self, at: usize, character: char) -> Parsed<T> {
        self.error(at, at + 1, format!("bad character U+{:04X} {character:?}", u32::from(character)))
    }
}
