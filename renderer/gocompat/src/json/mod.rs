//! JSON as Go's `encoding/json` reads and writes it.

mod read;
mod write;

pub use read::{read, read_past_overflow, read_prefix, read_with};
pub use write::{Style, Writer, write, write_with};

pub use crate::yaml::{Error, Options};
