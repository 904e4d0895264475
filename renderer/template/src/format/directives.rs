//! The format string of `printf`.

use chartproof_gocompat::utf8;

use super::Spec;
use super::operands::Printer;
use crate::context::Context;
use crate::error::Result;
use crate::heap::Value;

/// Go takes no width or precision much above this.
const WIDEST: usize = 1_000_000;

/// Appends what Go's `Sprintf` gives. Mistakes in the format are printed, not errors.
pub fn printf<'h>(cx: &Context<'h>, out: &mut Vec<u8>, format: &[u8], operands: &[Value<'h>]) -> Result<()> {
    let mut reader = Reader { rest: format, operands, next: 0, is_reordered: false, has_bad_index: false };
    while let Some(percent) = memchr::memchr(b'%', reader.rest) {
        out.extend_from_slice(&reader.rest[..percent]);
        reader.rest = &reader.rest[percent + 1..];
        if let ([b's' | b'v', rest @ ..], Some(&text @ Value::Str(_))) =
            (reader.rest, operands.get(reader.next))
        {
            super::value(cx, out, text)?;
            (reader.rest, reader.next) = (rest, reader.next + 1);
            continue;
        }
        let Some(spec) = reader.directive(out) else {
            out.extend_from_slice(b"%!(NOVERB)");
            break;
        };
        match operands.get(reader.next) {
            _ if spec.verb == '%' => out.push(b'%'),
            _ if reader.has_bad_index => {
                out.extend_from_slice(format!("%!{}(BADINDEX)", spec.verb).as_bytes())
            }
            None => out.extend_from_slice(format!("%!{}(MISSING)", spec.verb).as_bytes()),
            Some(&operand) => {
                Printer::new(cx, out, spec).operand(operand)?;
                reader.next += 1;
            }
        }
        cx.heap.check_string(out.len())?;
    }
    out.extend_from_slice(reader.rest);
    if !reader.is_reordered && reader.next < operands.len() {
        for (position, &extra) in operands[reader.next..].iter().enumerate() {
            out.extend_from_slice(if position == 0 { b"%!(EXTRA " } else { b", " });
            Printer::new(cx, out, Spec::DEFAULT).with_type(extra)?;
        }
        out.push(b')');
    }
    Ok(())
}

struct Reader<'a, 'h> {
    rest: &'a [u8],
    operands: &'a [Value<'h>],
    next: usize,
    /// Whether any directive named its operand. None counts as left over then.
    is_reordered: bool,
    has_bad_index: bool,
}

impl Reader<'_, '_> {
    /// Reads what follows a `%`. Returns `None` if the format ends before the verb.
    fn directive(&mut self, out: &mut Vec<u8>) -> Option<Spec> {
        self.has_bad_index = false;
        let mut spec = self.flags();
        let mut follows_index = self.index();
        if self.take(b'*') {
            follows_index = false;
            match self.number_operand() {
                Some(width) => (spec.width, spec.left) = (width.unsigned_abs(), spec.left || width < 0),
                None => out.extend_from_slice(b"%!(BADWIDTH)"),
            }
        } else if let Some(width) = self.digits() {
            spec.width = width;
            self.has_bad_index |= follows_index;
        }
        if self.rest.len() > 1 && self.take(b'.') {
            self.has_bad_index |= follows_index;
            follows_index = self.index();
            if self.take(b'*') {
                follows_index = false;
                spec.precision = self.number_operand().and_then(|precision| precision.try_into().ok());
                if spec.precision.is_none() {
                    out.extend_from_slice(b"%!(BADPREC)");
                }
            } else {
                spec.precision = Some(self.digits().unwrap_or(0));
            }
        }
        if !follows_index {
            self.index();
        }
        if self.rest.is_empty() {
            return None;
        }
        let (verb, len) = utf8::decode(self.rest);
        self.rest = &self.rest[len..];
        spec.verb = verb;
        spec.zero &= !spec.left;
        if matches!(verb, 'v' | 'w') {
            spec.go_syntax = std::mem::take(&mut spec.sharp);
            spec.field_names = std::mem::take(&mut spec.plus);
        }
        Some(spec)
    }

    fn take(&mut self, byte: u8) -> bool {
        self.rest.strip_prefix(&[byte]).map(|rest| self.rest = rest).is_some()
    }

    fn flags(&mut self) -> Spec {
        let mut spec = Spec::DEFAULT;
        loop {
            *match self.rest.first() {
                Some(b'#') => &mut spec.sharp,
                Some(b'0') => &mut spec.zero,
                Some(b'+') => &mut spec.plus,
                Some(b'-') => &mut spec.left,
                Some(b' ') => &mut spec.space,
                _ => return spec,
            } = true;
            self.rest = &self.rest[1..];
        }
    }

    /// Reads a number. One that is too long swallows the rest of the format, as in Go.
    fn digits(&mut self) -> Option<usize> {
        let len = self.rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let number = decimal(&self.rest[..len]);
        self.rest = if len > 0 && number.is_none() { b"" } else { &self.rest[len..] };
        number
    }

    /// Reads any `[n]`, and returns whether it was well formed.
    fn index(&mut self) -> bool {
        let has_room = self.rest.len() >= 3;
        if !self.take(b'[') {
            return false;
        }
        self.is_reordered = true;
        let number = memchr::memchr(b']', self.rest).filter(|_| has_room).and_then(|close| {
            let inside = &self.rest[..close];
            self.rest = &self.rest[close + 1..];
            decimal(inside)
        });
        match number {
            Some(number) if (1..=self.operands.len()).contains(&number) => self.next = number - 1,
            _ => self.has_bad_index = true,
        }
        number.is_some()
    }

    /// Takes the operand of a `*`.
    fn number_operand(&mut self) -> Option<isize> {
        let operand = self.operands.get(self.next)?;
        self.next += 1;
        operand
            .as_integer()
            .filter(|number| number.unsigned_abs() <= WIDEST as u128)
            .map(|number| number as isize)
    }
}

fn decimal(digits: &[u8]) -> Option<usize> {
    let add = |number: usize, &digit: &u8| {
        (digit.is_ascii_digit() && number <= WIDEST).then(|| number * 10 + usize::from(digit - b'0'))
    };
    digits.iter().try_fold(0, add).filter(|_| !digits.is_empty())
}
