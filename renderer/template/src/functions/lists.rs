//! Functions on lists. They take a slice of any type, and most give a `[]interface {}`.
//!
//! Where a plain function panics in Go its `must` twin returns an error, and either ends the render.

use std::cell::Cell;
use std::hash::BuildHasher;
use std::iter::once;
use std::ops::Range;

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};

use super::types::deep_equal;
use crate::call::functions;
use crate::context::Context;
use crate::error::{Fault, Result};
use crate::heap::{List, ListType, Value};

functions! {
    pub fn lookup {
        "list" | "tuple" => list,
        "append" | "push" | "mustAppend" | "mustPush" => append,
        "prepend" | "mustPrepend" => prepend,
        "concat" => concat,
        "first" | "mustFirst" => first,
        "last" | "mustLast" => last,
        "rest" | "mustRest" => rest,
        "initial" | "mustInitial" => initial,
        "reverse" | "mustReverse" => reverse,
        "compact" | "mustCompact" => compact,
        "uniq" | "mustUniq" => uniq,
        "without" | "mustWithout" => without,
        "has" | "mustHas" => has,
        "slice" | "mustSlice" => slice,
        "chunk" | "mustChunk" => chunk,
    }
}

fn items<'h>(cx: &Context<'h>, value: Value<'h>) -> Result<List<'h>> {
    value.as_list(cx.heap)?.ok_or_else(|| {
        let found = if value.is_nil() { "nil" } else { value.type_name(cx.flavor) };
        Fault::new(format!("expected a list, got {found}"))
    })
}

/// The items at `range`, which is in bounds, as a `[]interface {}`.
fn part<'h>(cx: &Context<'h>, list: List<'h>, range: Range<usize>) -> Result<List<'h>> {
    match list.slice(range.clone()) {
        Some(shared) if list.ty() == ListType::Any => Ok(shared),
        _ => cx.heap.list(ListType::Any, list.cells()[range].iter().map(Cell::get)),
    }
}

fn filter<'h>(
    cx: &Context<'h>,
    list: Value<'h>,
    mut keep: impl FnMut(Value<'h>) -> Result<bool>,
) -> Result<List<'h>> {
    let list = items(cx, list)?;
    cx.spend(list.len() as u64 / 8)?;
    let mut kept = Vec::with_capacity(list.len());
    for item in list.iter() {
        if keep(item)? {
            kept.push(item);
        }
    }
    cx.heap.list(ListType::Any, kept)
}

fn contains<'h>(
    cx: &Context<'h>,
    values: impl ExactSizeIterator<Item = Value<'h>>,
    wanted: Value<'h>,
) -> Result<bool> {
    cx.spend(values.len() as u64 / 8)?;
    for value in values {
        if deep_equal(cx, wanted, value)? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn list<'h>(cx: &Context<'h>, values: &[Value<'h>]) -> Result<List<'h>> {
    cx.heap.list(ListType::Any, values.iter().copied())
}

fn append<'h>(cx: &Context<'h>, list: Value<'h>, item: Value<'h>) -> Result<List<'h>> {
    cx.heap.append(items(cx, list)?, once(item))
}

fn prepend<'h>(cx: &Context<'h>, list: Value<'h>, item: Value<'h>) -> Result<List<'h>> {
    cx.heap.prepend(items(cx, list)?, once(item))
}

/// With no item at all the result is nil, which `toYaml` writes as `null`.
fn concat<'h>(cx: &Context<'h>, lists: &[Value<'h>]) -> Result<List<'h>> {
    let mut all = cx.heap.nil_list(ListType::Any);
    for &next in lists {
        let next = items(cx, next)?;
        // Growing the longer of the two keeps a loop that collects with `concat` linear.
        if next.len() > all.len() {
            all = cx.heap.prepend(next, all.iter())?;
        } else if !next.is_empty() {
            all = cx.heap.append(all, next.iter())?;
        }
    }
    Ok(all)
}

fn first<'h>(cx: &Context<'h>, list: Value<'h>) -> Result<Value<'h>> {
    Ok(items(cx, list)?.get(0).unwrap_or(Value::Nil))
}

fn last<'h>(cx: &Context<'h>, list: Value<'h>) -> Result<Value<'h>> {
    Ok(items(cx, list)?.iter().next_back().unwrap_or(Value::Nil))
}

fn rest<'h>(cx: &Context<'h>, list: Value<'h>) -> Result<List<'h>> {
    let list = items(cx, list)?;
    if list.is_empty() { Ok(cx.heap.nil_list(ListType::Any)) } else { part(cx, list, 1..list.len()) }
}

fn initial<'h>(cx: &Context<'h>, list: Value<'h>) -> Result<List<'h>> {
    let list = items(cx, list)?;
    if list.is_empty() { Ok(cx.heap.nil_list(ListType::Any)) } else { part(cx, list, 0..list.len() - 1) }
}

fn reverse<'h>(cx: &Context<'h>, list: Value<'h>) -> Result<List<'h>> {
    cx.heap.list(ListType::Any, items(cx, list)?.iter().rev())
}

fn compact<'h>(cx: &Context<'h>, list: Value<'h>) -> Result<List<'h>> {
    filter(cx, list, |item| Ok(item.is_true()))
}

fn uniq<'h>(cx: &Context<'h>, list: Value<'h>) -> Result<List<'h>> {
    let (mut strings, mut numbers) = (HashSet::default(), HashSet::default());
    let (mut others, hasher) = (HashMap::<u64, Vec<_>>::default(), RandomState::default());
    filter(cx, list, |item| {
        Ok(match item {
            Value::Str(text) => strings.insert(text),
            Value::Int(number) | Value::Int64(number) => {
                numbers.insert((std::mem::discriminant(&item), number))
            }
            _ => {
                let alike = others.entry(fingerprint(cx, &hasher, item, FINGERPRINT_LEVELS)?).or_default();
                let is_new = !contains(cx, alike.iter().copied(), item)?;
                alike.extend(is_new.then_some(item));
                is_new
            }
        })
    })
}

/// Enough to tell most items apart, and an end to one that holds itself.
const FINGERPRINT_LEVELS: usize = 3;

/// A number that equal values share.
fn fingerprint<'h>(cx: &Context<'h>, hasher: &RandomState, value: Value<'h>, levels: usize) -> Result<u64> {
    cx.spend(1)?;
    let within = |value| fingerprint(cx, hasher, value, levels - 1);
    match value {
        Value::Str(text) => Ok(hasher.hash_one(text)),
        // Adding zero makes -0 the 0 that it equals.
        Value::Float(number) => Ok((number + 0.0).to_bits()),
        Value::List(list) if levels > 0 => {
            list.iter().try_fold(0, |before, item| Ok(hasher.hash_one((before, within(item)?))))
        }
        Value::Map(map) if levels > 0 => {
            map.iter().try_fold(0, |others, (key, item)| Ok(others ^ hasher.hash_one((key, within(item)?))))
        }
        _ => Ok(value.as_integer().map_or(value.is_true().into(), |number| number as u64)),
    }
}

fn without<'h>(cx: &Context<'h>, list: Value<'h>, unwanted: &[Value<'h>]) -> Result<List<'h>> {
    filter(cx, list, |item| Ok(!contains(cx, unwanted.iter().copied(), item)?))
}

fn has<'h>(cx: &Context<'h>, wanted: Value<'h>, list: Value<'h>) -> Result<bool> {
    Ok(!list.is_nil() && contains(cx, items(cx, list)?.iter(), wanted)?)
}

/// Sprig's, which hides Go's: it takes no string, and gives nil for an empty list.
fn slice<'h>(cx: &Context<'h>, value: Value<'h>, bounds: &[Value<'h>]) -> Result<Value<'h>> {
    let len = if let Value::Bytes(bytes) = value { bytes.len() } else { items(cx, value)?.len() };
    if len == 0 {
        return Ok(Value::Nil);
    }
    let bound = |index: usize, default: usize| {
        bounds.get(index).map_or(Some(default), |&bound| usize::try_from(super::math::int64(bound)).ok())
    };
    let sliced = bound(0, 0).zip(bound(1, len)).and_then(|(start, end)| match value {
        Value::Bytes(bytes) => bytes.get(start..end).map(Value::Bytes),
        Value::List(list) => list.slice(start..end).map(Value::List),
        _ => None,
    });
    sliced.ok_or_else(|| Fault::new(format!("slice index out of bounds for a list of {len} items")))
}

fn chunk<'h>(cx: &Context<'h>, size: isize, list: Value<'h>) -> Result<List<'h>> {
    let list = items(cx, list)?;
    let (len, step) = (list.len(), size.unsigned_abs());
    let count = match size {
        1.. => len.div_ceil(step),
        // Sprig's arithmetic happens to survive these negative sizes.
        ..=-2 if len == 1 => 1,
        ..=-1 if len > 1 && len - 1 <= step => 0,
        _ => return Err(Fault::new("the size of a chunk must be positive")),
    };
    let chunks =
        (0..count).map(|index| part(cx, list, index * step..len.min((index + 1) * step)).map(Value::List));
    cx.heap.try_list(ListType::Lists, chunks)
}
