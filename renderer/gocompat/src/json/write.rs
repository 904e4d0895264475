//! Writes JSON.

use crate::encode::{self, Collection, Encoder, NONFINITE, Unwritable};
use crate::{Data, strconv, utf8};

/// How JSON is laid out.
#[derive(Clone, Copy, Debug)]
pub struct Style {
    /// Write `<`, `>` and `&` as `\u003c` and so on, as `json.Marshal` does.
    pub escape_html: bool,
    /// One item a line, indented by two spaces a level.
    pub indent: bool,
}

impl Style {
    /// That of `json.Marshal`.
    pub const MARSHAL: Style = Style { escape_html: true, indent: false };
}

/// The text that `json.Marshal` gives.
pub fn write(data: &Data) -> String {
    write_with(data, Style::MARSHAL)
}

/// The text in the given style, with no final newline.
pub fn write_with(data: &Data, style: Style) -> String {
    encode::to_string(|out| encode::write_data(&mut Writer::new(out, style), data))
}

/// Appends one JSON value to a buffer.
pub struct Writer<'o> {
    out: &'o mut Vec<u8>,
    style: Style,
    depth: usize,
    is_first: bool,
}

impl<'o> Writer<'o> {
    /// A writer that appends to `out`.
    pub fn new(out: &'o mut Vec<u8>, style: Style) -> Self {
        Writer { out, style, depth: 0, is_first: true }
    }

    fn new_line(&mut self) {
        if self.style.indent {
            self.out.push(b'\n');
            self.out.resize(self.out.len() + 2 * self.depth, b' ');
        }
    }

    fn character(&mut self, character: char, bytes: &[u8]) {
        let short = match character {
            '"' | '\\' => bytes[0],
            '\n' => b'n',
            '\r' => b'r',
            '\t' => b't',
            '\x08' => b'b',
            '\x0C' => b'f',
            '<' | '>' | '&' if !self.style.escape_html => return self.out.push(bytes[0]),
            // One byte that decodes to U+FFFD is an invalid one.
            '\u{80}'.. if bytes.len() > 1 && !matches!(character, '\u{2028}' | '\u{2029}') => {
                return self.out.extend_from_slice(bytes);
            }
            _ => {
                self.out.extend_from_slice(br"\u");
                return self.out.extend(
                    [12, 8, 4, 0].map(|shift| b"0123456789abcdef"[character as usize >> shift & 15]),
                );
            }
        };
        self.out.extend_from_slice(&[b'\\', short]);
    }
}

/// The bytes that a string holds as they are, in every style.
static VERBATIM: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = b' ';
    while byte < 0x80 {
        table[byte as usize] = !matches!(byte, b'"' | b'\\' | b'<' | b'>' | b'&');
        byte += 1;
    }
    table
};

impl Encoder for Writer<'_> {
    fn null(&mut self) {
        self.out.extend_from_slice(b"null");
    }

    fn bool(&mut self, flag: bool) {
        self.out.extend_from_slice(if flag { b"true" } else { b"false" });
    }

    fn integer(&mut self, number: i128) {
        encode::push_integer(self.out, number);
    }

    fn float(&mut self, number: f64) -> Result<(), Unwritable> {
        let size = number.abs();
        if !size.is_finite() {
            return Err(NONFINITE);
        } else if (1.0..1e15).contains(&size) && number as i64 as f64 == number {
            self.integer((number as i64).into());
        } else if size == 0.0 || (1e-6..1e21).contains(&size) {
            strconv::format_float(self.out, number, b'f', None);
        } else {
            strconv::format_float(self.out, number, b'e', None);
            // JavaScript's form: `1e-7`, not `1e-07`.
            if let [.., b'e', b'-', b'0', _] = self.out[..] {
                self.out.remove(self.out.len() - 2);
            }
        }
        Ok(())
    }

    fn string(&mut self, mut text: &[u8]) -> Result<(), Unwritable> {
        self.out.push(b'"');
        while let Some(index) = text.iter().position(|&byte| !VERBATIM[usize::from(byte)]) {
            self.out.extend_from_slice(&text[..index]);
            let (character, width) = utf8::decode(&text[index..]);
            self.character(character, &text[index..index + width]);
            text = &text[index + width..];
        }
        self.out.extend_from_slice(text);
        self.out.push(b'"');
        Ok(())
    }

    fn empty(&mut self, collection: Collection) {
        self.out.extend_from_slice(if collection == Collection::Map { b"{}" } else { b"[]" });
    }

    fn open(&mut self, collection: Collection) {
        self.out.push(if collection == Collection::Map { b'{' } else { b'[' });
        self.depth += 1;
        self.is_first = true;
    }

    fn item(&mut self) {
        if !std::mem::take(&mut self.is_first) {
            self.out.push(b',');
        }
        self.new_line();
    }

    fn key(&mut self, key: &[u8]) -> Result<(), Unwritable> {
        self.item();
        self.string(key)?;
        self.out.push(b':');
        if self.style.indent {
            self.out.push(b' ');
        }
        Ok(())
    }

    fn close(&mut self, collection: Collection) {
        self.depth -= 1;
        self.new_line();
        self.out.push(if collection == Collection::Map { b'}' } else { b']' });
    }

    fn sort<T: Copy>(&self, entries: &mut [(&[u8], T)]) {
        entries.sort_unstable_by_key(|entry| entry.0);
    }

    fn written(&self) -> usize {
        self.out.len()
    }
}
