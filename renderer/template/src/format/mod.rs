//! Go's `fmt`: `Print`, `Println` and `Printf`.

mod directives;
mod operands;
mod scalars;

use crate::context::Context;
use crate::error::Result;
use crate::heap::Value;
pub use directives::printf;
use operands::Printer;
pub use scalars::UPPER_HEX;

/// A verb with its flags, width and precision.
#[derive(Clone, Copy)]
struct Spec {
    verb: char,
    left: bool,
    zero: bool,
    space: bool,
    plus: bool,
    sharp: bool,
    /// `%+v`.
    field_names: bool,
    /// `%#v`.
    go_syntax: bool,
    width: usize,
    precision: Option<usize>,
}

impl Spec {
    /// `%v`.
    const DEFAULT: Spec = Spec {
        verb: 'v',
        left: false,
        zero: false,
        space: false,
        plus: false,
        sharp: false,
        field_names: false,
        go_syntax: false,
        width: 0,
        precision: None,
    };
}

/// Appends `value` as `%v` prints it.
pub fn value<'h>(cx: &Context<'h>, out: &mut Vec<u8>, value: Value<'h>) -> Result<()> {
    match value {
        Value::Str(text) => {
            cx.heap.check_string(out.len() + text.len())?;
            out.extend_from_slice(text);
        }
        Value::Int(number) | Value::Int64(number) => {
            out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
        }
        _ => Printer::new(cx, out, Spec::DEFAULT).operand(value)?,
    }
    Ok(())
}

/// Go's `Print`: a space goes between two operands unless one is a string.
pub fn print<'h>(cx: &Context<'h>, out: &mut Vec<u8>, operands: &[Value<'h>]) -> Result<()> {
    let mut follows_string = true;
    for &operand in operands {
        let is_string = matches!(operand, Value::Str(_));
        if !is_string && !follows_string {
            out.push(b' ');
        }
        value(cx, out, operand)?;
        follows_string = is_string;
    }
    Ok(())
}

/// Go's `Println`.
pub fn println<'h>(cx: &Context<'h>, out: &mut Vec<u8>, operands: &[Value<'h>]) -> Result<()> {
    for (position, &operand) in operands.iter().enumerate() {
        if position > 0 {
            out.push(b' ');
        }
        value(cx, out, operand)?;
    }
    out.push(b'\n');
    Ok(())
}
