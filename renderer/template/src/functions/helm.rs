//! Helm's functions for refusing to render.

use crate::ErrorKind;
use crate::call::functions;
use crate::error::{Fault, Result};
use crate::heap::{Str, Value};

functions! {
    pub fn lookup {
        "fail" => fail,
        "required" => required,
    }
}

fn fail<'h>(message: Str<'h>) -> Result<Value<'h>> {
    Err(Fault::of(ErrorKind::Refused, String::from_utf8_lossy(message)))
}

/// Only nil and the empty string are refused: `0`, `false` and empty lists pass.
fn required<'h>(message: Str<'h>, value: Value<'h>) -> Result<Value<'h>> {
    match value {
        Value::Nil | Value::Str(b"") => fail(message),
        _ => Ok(value),
    }
}
