//! Functions that look at Go's types.

use crate::call::functions;
use crate::context::Context;
use crate::error::Result;
use crate::heap::{Map, Str, Value};

functions! {
    pub fn lookup {
        "typeOf" => type_of,
        "typeIs" => type_is,
        "typeIsLike" => type_is_like,
        "kindOf" => kind_of,
        "kindIs" => kind_is,
        "deepEqual" => deep_equal,
    }
}

fn type_of<'h>(cx: &Context<'h>, value: Value<'h>) -> &'h str {
    value.type_name(cx.flavor)
}

fn type_is<'h>(cx: &Context<'h>, name: Str<'h>, value: Value<'h>) -> bool {
    type_of(cx, value).as_bytes() == name
}

fn type_is_like<'h>(cx: &Context<'h>, name: Str<'h>, value: Value<'h>) -> bool {
    let actual = type_of(cx, value).as_bytes();
    actual == name || actual.strip_prefix(b"*") == Some(name)
}

fn kind_of<'h>(value: Value<'h>) -> &'h str {
    value.kind_name()
}

fn kind_is(name: Str<'_>, value: Value<'_>) -> bool {
    value.kind_name().as_bytes() == name
}

/// Go's `reflect.DeepEqual`: values of different types always differ, and so do nil and empty.
pub fn deep_equal<'h>(cx: &Context<'h>, left: Value<'h>, right: Value<'h>) -> Result<bool> {
    use Value::{Bool, Bytes, Complex, Float, Int, Int64, Integer, List, Struct};
    Ok(match (left, right) {
        (Value::Str(left), Value::Str(right)) | (Bytes(left), Bytes(right)) => left == right,
        (Bool(left), Bool(right)) => left == right,
        (Int(left), Int(right)) | (Int64(left), Int64(right)) => left == right,
        (Integer(left_type, left), Integer(right_type, right)) => {
            left_type.name == right_type.name && left == right
        }
        (Float(left), Float(right)) => left == right,
        (Complex(left, left_imaginary), Complex(right, right_imaginary)) => {
            (left, left_imaginary) == (right, right_imaginary)
        }
        (List(left), List(right)) => {
            (left.ty(), left.is_nil(), left.len()) == (right.ty(), right.is_nil(), right.len())
                && (std::ptr::eq(left.cells(), right.cells())
                    || all_equal(cx, left.iter().zip(right.iter().map(Some)))?)
        }
        (Value::Map(left), Value::Map(right)) => equal_maps(cx, left, right)?,
        (Struct(left), Struct(right)) => {
            left.is(right.ty())
                && all_equal(cx, left.values().iter().copied().zip(right.values().iter().copied().map(Some)))?
        }
        _ => left.is_nil() && right.is_nil(),
    })
}

fn equal_maps<'h>(cx: &Context<'h>, left: Map<'h>, right: Map<'h>) -> Result<bool> {
    Ok((left.ty(), left.is_nil(), left.len()) == (right.ty(), right.is_nil(), right.len())
        && (left.identity() == right.identity()
            || all_equal(cx, left.iter().map(|(key, value)| (value, right.get(key))))?))
}

fn all_equal<'h>(
    cx: &Context<'h>,
    pairs: impl ExactSizeIterator<Item = (Value<'h>, Option<Value<'h>>)>,
) -> Result<bool> {
    cx.spend(pairs.len() as u64 / 8)?;
    cx.descend(|| {
        for (left, right) in pairs {
            if !right.map_or(Ok(false), |right| deep_equal(cx, left, right))? {
                return Ok(false);
            }
        }
        Ok(true)
    })
}
