//! Conversions to numbers, arithmetic and sequences. Integers wrap, and what is no number counts as 0.

mod decimal;

use chartproof_gocompat::strconv;

use super::dates::{MONTH, WEEKDAY};
use crate::call::functions;
use crate::context::Context;
use crate::error::{Fault, Result};
use crate::heap::{List, ListType, Str, Value};

functions! {
    pub fn lookup {
        "int" => |value| int64(value) as isize,
        "int64" => int64,
        "float64" => float64,
        "atoi" => atoi,
        "toDecimal" => to_decimal,
        "add1" => |value| int64(value).wrapping_add(1),
        "add" => |values| fold(Value::Nil, values, i64::wrapping_add),
        "sub" => |left, right| int64(left).wrapping_sub(int64(right)),
        "mul" => |first, rest| fold(first, rest, i64::wrapping_mul),
        "div" => |left, right| divisor(right).map(|right| int64(left).wrapping_div(right)),
        "mod" => |left, right| divisor(right).map(|right| int64(left).wrapping_rem(right)),
        "max" | "biggest" => |first, rest| fold(first, rest, i64::max),
        "min" => |first, rest| fold(first, rest, i64::min),
        "maxf" => |first, rest| extreme(first, rest, 1.0),
        "minf" => |first, rest| extreme(first, rest, -1.0),
        "floor" => |value| float64(value).floor(),
        "ceil" => |value| float64(value).ceil(),
        "round" => round,
        "add1f" => |cx, value| decimal::fold(cx, value, &[Value::Int(1)], decimal::add),
        "addf" => |cx, values| decimal::fold(cx, Value::Nil, values, decimal::add),
        "subf" => |cx, first, rest| decimal::fold(cx, first, rest, decimal::subtract),
        "mulf" => |cx, first, rest| decimal::fold(cx, first, rest, decimal::multiply),
        "divf" => |cx, first, rest| decimal::fold(cx, first, rest, decimal::divide),
        "until" => |cx, stop: isize| until_step(cx, 0, stop, if stop < 0 { -1 } else { 1 }),
        "untilStep" => until_step,
        "seq" => seq,
    }
}

/// Helm knows the plain integer types, months and weekdays. A duration is not among them.
fn known_integer(value: Value<'_>) -> Option<i128> {
    match value {
        Value::Bool(flag) => Some(flag.into()),
        Value::Integer(ty, _) if ![ty.kind, MONTH.name, WEEKDAY.name].contains(&ty.name) => None,
        _ => value.as_integer(),
    }
}

pub fn int64(value: Value<'_>) -> i64 {
    match value {
        Value::Float(number) if number.abs() < -(i64::MIN as f64) => number as i64,
        // Go leaves this to the processor. This is x86-64's answer.
        Value::Float(_) => i64::MIN,
        Value::Str(text) => strconv::parse_int(without_zero_fraction(text), 0).unwrap_or(0),
        _ => known_integer(value).unwrap_or(0) as i64,
    }
}

/// `"3.00"` is an integer, and so is `"3.0."`; `"3."` and `"3.5"` are not.
fn without_zero_fraction(text: &[u8]) -> &[u8] {
    let tail = text.iter().rposition(|byte| !matches!(byte, b'0' | b'.')).map_or(0, |at| at + 1);
    let point = text[tail..].windows(2).rposition(|pair| pair == b".0");
    point.map_or(text, |point| &text[..tail + point])
}

pub fn float64(value: Value<'_>) -> f64 {
    match value {
        Value::Float(number) => number,
        Value::Str(text) => strconv::parse_float(text).unwrap_or(0.0),
        _ => known_integer(value).unwrap_or(0) as f64,
    }
}

/// A decimal number; the nearest `int64` if it is too large, and 0 if it is none.
pub fn saturating_decimal(text: &[u8]) -> i64 {
    match strconv::parse_int(text, 10) {
        Ok(number) => number,
        Err(strconv::NumError::Syntax) => 0,
        Err(strconv::NumError::Range) if text.starts_with(b"-") => i64::MIN,
        Err(strconv::NumError::Range) => i64::MAX,
    }
}

fn atoi(text: Str<'_>) -> isize {
    saturating_decimal(text) as isize
}

fn to_decimal<'h>(cx: &Context<'h>, octal: Value<'h>) -> Result<i64> {
    Ok(strconv::parse_int(cx.to_text(octal)?, 8).unwrap_or(0))
}

fn fold<'h>(first: Value<'h>, rest: &[Value<'h>], combine: fn(i64, i64) -> i64) -> i64 {
    rest.iter().copied().map(int64).fold(int64(first), combine)
}

fn divisor(value: Value<'_>) -> Result<i64> {
    Some(int64(value)).filter(|&number| number != 0).ok_or_else(|| Fault::new("integer divide by zero"))
}

/// The value that lies furthest in the direction of `sign`. Infinity beats NaN, which beats the rest.
fn extreme<'h>(first: Value<'h>, rest: &[Value<'h>], sign: f64) -> f64 {
    let rank = |number: f64| if number.is_nan() { (f64::MAX, 1) } else { (number * sign, 0) };
    rest.iter().copied().map(float64).fold(float64(first), |best, next| {
        let (ours, theirs) = (rank(best), rank(next));
        if theirs.0.total_cmp(&ours.0).then(theirs.1.cmp(&ours.1)).is_gt() { next } else { best }
    })
}

/// The fraction keeps its sign, so negative numbers always round down.
fn round(value: Value<'_>, places: isize, threshold: Vec<f64>) -> f64 {
    let scale = power_of_ten(places);
    let scaled = scale * float64(value);
    let goes_up = scaled.fract() >= threshold.first().copied().unwrap_or(0.5);
    (if goes_up { scaled.ceil() } else { scaled.floor() }) / scale
}

/// By repeated squaring, for the rounding errors of Go's `math.Pow`.
fn power_of_ten(exponent: isize) -> f64 {
    let (mut power, mut square, mut bits) = (1.0, 10.0, exponent.unsigned_abs());
    while bits > 0 {
        power *= if bits & 1 == 1 { square } else { 1.0 };
        (square, bits) = (square * square, bits >> 1);
    }
    if exponent < 0 { 1.0 / power } else { power }
}

/// From `start` up or down to just before `stop`; nothing if `step` leads away from it.
fn steps(start: isize, stop: isize, step: isize) -> impl ExactSizeIterator<Item = isize> {
    let leads_there = step != 0 && (step > 0) == (stop > start);
    let count = if leads_there { stop.abs_diff(start).div_ceil(step.unsigned_abs()) } else { 0 };
    (0..count).map(move |index| start.wrapping_add((index as isize).wrapping_mul(step)))
}

fn until_step<'h>(cx: &Context<'h>, start: isize, stop: isize, step: isize) -> Result<List<'h>> {
    cx.heap.list(ListType::Ints, steps(start, stop, step).map(|number| Value::Int(number as i64)))
}

fn seq<'h>(cx: &Context<'h>, bounds: Vec<isize>) -> Result<Str<'h>> {
    let (first, step, last) = match *bounds {
        [last] => (1, None, last),
        [first, last] => (first, None, last),
        [first, step, last] if last >= first || step <= 0 => (first, Some(step), last),
        _ => return Ok(b""),
    };
    let direction = if last < first { -1 } else { 1 };
    let numbers = steps(first, last.wrapping_add(direction), step.unwrap_or(direction));
    cx.heap.check_list(numbers.len())?;
    cx.heap.build(|out| {
        for number in numbers {
            out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
            cx.heap.check_string(out.len())?;
            out.push(b' ');
        }
        out.pop();
        Ok(())
    })
}
