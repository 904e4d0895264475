//! Go's `strconv`, on bytes. Functions that print append to a buffer.

mod float;
mod number;
mod quote;

pub use crate::utf8::is_print;
pub use float::format_float;
pub use number::{NumError, parse_bool, parse_float, parse_int, parse_uint};
pub use quote::{
    Unquoted, can_backquote, quote, quote_ascii, quote_rune, quote_rune_ascii, unquote, unquote_char,
};
