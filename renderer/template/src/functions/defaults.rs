//! Functions that choose between values.
//!
//! What Sprig calls empty is just what `if` takes for false.

use crate::call::functions;
use crate::heap::Value;

functions! {
    pub fn lookup {
        "default" => default,
        "empty" => empty,
        "coalesce" => coalesce,
        "all" => all,
        "any" => any,
        "ternary" => ternary,
    }
}

fn default<'h>(fallback: Value<'h>, given: &[Value<'h>]) -> Value<'h> {
    given.first().copied().filter(|value| value.is_true()).unwrap_or(fallback)
}

fn empty(value: Value<'_>) -> bool {
    !value.is_true()
}

fn coalesce<'h>(values: &[Value<'h>]) -> Value<'h> {
    values.iter().copied().find(|value| value.is_true()).unwrap_or(Value::Nil)
}

fn all(values: &[Value<'_>]) -> bool {
    values.iter().all(|value| value.is_true())
}

fn any(values: &[Value<'_>]) -> bool {
    values.iter().any(|value| value.is_true())
}

fn ternary<'h>(if_true: Value<'h>, if_false: Value<'h>, condition: bool) -> Value<'h> {
    if condition { if_true } else { if_false }
}
