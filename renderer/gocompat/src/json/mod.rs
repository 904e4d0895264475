//! JSON as Go's `encoding/json` reads and writes it.
#![allow(unused_variables, clippy::todo)]

use crate::Data;
pub use crate::yaml::{Error, Options};

/// One value, with every number a float. Only whitespace may follow it.
pub fn read(input: &[u8]) -> Result<Data, Error> {
    read_with(input, &Options::default())
}

/// One value. Only whitespace may follow it.
pub fn read_with(input: &[u8], options: &Options) -> Result<Data, Error> {
    todo!()
}

/// The value at the front of `input`, and the number of bytes up to its end.
pub fn read_prefix(input: &[u8]) -> Result<(Data, usize), Error> {
    todo!()
}

/// How JSON is laid out.
#[derive(Clone, Copy, Debug)]
pub struct Style {
    /// Write `<`, `>` and `&` as `\u003c` and so on, as `json.Marshal` does.
    pub escape_html: bool,
    /// One item a line, indented by two spaces a level.
    pub indent: bool,
}

/// The text that `json.Marshal` gives.
pub fn write(data: &Data) -> String {
    write_with(data, Style { escape_html: true, indent: false })
}

/// The text in the given style, with no final newline.
pub fn write_with(data: &Data, style: Style) -> String {
    todo!()
}
