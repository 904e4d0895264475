//! Helm's built-in objects, with the Go types, methods and printing that charts can observe.

pub mod capabilities;
pub mod chart;
mod files;
mod glob;
pub mod release;
pub mod scopes;
mod values;

use crate::call::{Args, Native};
use crate::context::Context;
use crate::error::{Fault, Result};
use crate::functions;
use crate::heap::{ListType, MapType, Str, Struct, Value};
pub use capabilities::detached;

/// The method `name` of `receiver`. It comes before a field or key of that name.
#[inline]
pub fn method(receiver: Value<'_>, name: &[u8]) -> Option<Native> {
    let methods = match receiver {
        // The root of every template has this type, so nearly every action comes by here.
        Value::Map(map) if map.ty() == MapType::Values && values::may_be_method(name) => values::methods,
        Value::Map(map) if map.ty() == MapType::Files => files::methods,
        Value::List(list) if list.ty() == ListType::VersionSet => capabilities::version_set_methods,
        Value::Struct(record) => record.ty().methods,
        Value::Integer(ty, _) => ty.methods,
        _ => return None,
    };
    methods(str::from_utf8(name).ok()?)
}

/// The exported field `name` of `record`.
pub fn field<'h>(cx: &Context<'h>, record: Struct<'h>, name: &[u8]) -> Result<Option<Value<'h>>> {
    let record = cx.orders.filled(cx, record)?;
    match str::from_utf8(name).ok().and_then(|name| record.field(name)) {
        Some(Value::Struct(inner)) => Ok(Some(Value::Struct(capabilities::addressed(cx, inner)?))),
        other => Ok(other),
    }
}

/// What an action prints for `value`: its `%v`, but a pointer is followed first.
pub fn printed<'h>(cx: &Context<'h>, value: Value<'h>) -> Result<Str<'h>> {
    let text = match value {
        Value::Struct(record) => cx.to_text(Value::Struct(cx.orders.filled(cx, record)?))?,
        _ => cx.to_text(value)?,
    };
    Ok(match value {
        Value::Struct(record) if record.ty().is_pointer() && (record.ty().methods)("String").is_none() => {
            &text[1..]
        }
        _ => text,
    })
}

/// Calls a function of the library on `value`.
fn apply<'h>(cx: &Context<'h>, function: &str, value: Value<'h>) -> Result<Str<'h>> {
    let native =
        functions::lookup(function).ok_or_else(|| Fault::new(format!("{function} is not defined")))?;
    cx.to_text(native(cx, Args::new(&[value], 0))?)
}
