//! JSON as Go's `encoding/json` reads and writes it.
#![allow(unused_variables, clippy::todo)]

mod read;

pub use read::{read, read_prefix, read_with};

use crate::Data;
pub use crate::yaml::{Error, Options};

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
