//! Go's `fmt`.

use crate::context::Context;
use crate::error::Result;
use crate::heap::Value;

/// Appends `value` as `%v` prints it.
pub fn value<'h>(_cx: &Context<'h>, _out: &mut Vec<u8>, _value: Value<'h>) -> Result<()> {
    todo!()
}
