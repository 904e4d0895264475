//! Lists, and lists as sets.

use std::cmp::Ordering;

use super::count;
use crate::cel::value::with_room;
use crate::cel::{Meter, Outcome, Value, failed, mismatch, operators};

pub fn call(name: &str, arguments: &[Value], meter: &Meter) -> Outcome<Option<Value>> {
    match (name, arguments) {
        (_, [Value::List(list), rest @ ..]) => of_list(name, &list.items, rest, meter),
        ("size", [Value::Map(entries) | Value::Object(entries)]) => Ok(Some(count(entries.len()))),
        ("size", [Value::Bytes(bytes)]) => Ok(Some(count(bytes.len()))),
        ("lists.range", [Value::Int(end)]) => {
            meter.make_list(usize::try_from(*end).unwrap_or_default())?;
            Ok(Some(Value::list((0..*end).map(Value::Int).collect())))
        }
        _ => Ok(None),
    }
}

fn of_list(name: &str, items: &[Value], rest: &[Value], meter: &Meter) -> Outcome<Option<Value>> {
    Ok(Some(match (name, rest) {
        ("size", []) => count(items.len()),
        ("first", []) => Value::optional(items.first().cloned()),
        ("last", []) => Value::optional(items.last().cloned()),
        ("indexOf", [item]) => item.position_in(items, meter)?.map_or(Value::Int(-1), count),
        ("lastIndexOf", [item]) => {
            let from_end = item.position_in(items.iter().rev(), meter)?;
            from_end.map_or(Value::Int(-1), |position| count(items.len() - 1 - position))
        }
        ("isSorted", []) => Value::Bool(is_sorted(items, meter)?),
        ("min", []) => extreme(items, Ordering::Less, meter)?,
        ("max", []) => extreme(items, Ordering::Greater, meter)?,
        ("sum", []) => sum(items, meter)?,
        ("join", []) => join(items, "", meter)?,
        ("join", [Value::String(separator)]) => join(items, separator, meter)?,
        ("slice", [Value::Int(start), Value::Int(end)]) => {
            let bounds = usize::try_from(*start).ok().zip(usize::try_from(*end).ok());
            let part = bounds.and_then(|(start, end)| items.get(start..end));
            let part = part.ok_or_else(|| failed("a slice is out of range"))?;
            meter.make_list(part.len())?;
            Value::list(part.to_vec())
        }
        ("reverse", []) => {
            meter.make_list(items.len())?;
            Value::list(items.iter().rev().cloned().collect())
        }
        ("distinct", []) => distinct(items, meter)?,
        ("sort", []) => sorted(items.iter().map(|item| (item.clone(), item.clone())).collect(), meter)?,
        ("flatten", []) => Value::list(flattened(items, 1, meter)?),
        ("flatten", [Value::Int(depth)]) if *depth < 0 => return Err(failed("a depth is negative")),
        ("flatten", [Value::Int(depth)]) => Value::list(flattened(items, *depth, meter)?),
        ("sets.contains", [Value::List(other)]) => Value::Bool(covers(items, &other.items, meter)?),
        ("sets.equivalent", [Value::List(other)]) => {
            Value::Bool(covers(items, &other.items, meter)? && covers(&other.items, items, meter)?)
        }
        ("sets.intersects", [Value::List(other)]) => Value::Bool(intersects(items, &other.items, meter)?),
        _ => return Ok(None),
    }))
}

fn is_sorted(items: &[Value], meter: &Meter) -> Outcome<bool> {
    meter.spend(items.len())?;
    for pair in items.windows(2) {
        if pair[0].compare(&pair[1], meter)?.is_gt() {
            return Ok(false);
        }
    }
    Ok(true)
}

fn extreme(items: &[Value], wanted: Ordering, meter: &Meter) -> Outcome {
    meter.spend(items.len())?;
    let mut best = items.first().ok_or_else(|| failed("an empty list has no least or greatest item"))?;
    for item in items {
        if item.compare(best, meter)? == wanted {
            best = item;
        }
    }
    Ok(best.clone())
}

fn sum(items: &[Value], meter: &Meter) -> Outcome {
    meter.spend(items.len())?;
    let Some((first, others)) = items.split_first() else { return Ok(Value::Int(0)) };
    others.iter().try_fold(first.clone(), |total, item| operators::add(&total, item, meter))
}

fn join(items: &[Value], separator: &str, meter: &Meter) -> Outcome {
    meter.spend(items.len())?;
    let mut texts = Vec::new();
    for item in items {
        let Value::String(text) = item else { return Err(mismatch()) };
        texts.push(&**text);
    }
    meter.make_text(texts.iter().map(|text| text.len() + separator.len()).sum())?;
    Ok(Value::String(texts.join(separator).into()))
}

fn distinct(items: &[Value], meter: &Meter) -> Outcome {
    meter.make_list(items.len())?;
    let mut kept = Vec::new();
    for item in items {
        if !item.is_in(&kept, meter)? {
            kept.push(item.clone());
        }
    }
    Ok(Value::list(kept))
}

/// The items in the order of their keys, each of which stands before its item.
pub fn sorted(keyed: Vec<(Value, Value)>, meter: &Meter) -> Outcome {
    meter.make_list(keyed.len())?;
    // A comparison can fail or run out of steps, which the standard sort has no way to hear of.
    let mut in_order: Vec<usize> = Vec::new();
    for (position, (key, _)) in keyed.iter().enumerate() {
        let mut stop = None;
        let place = in_order.partition_point(|&earlier| match keyed[earlier].0.compare(key, meter) {
            Ok(order) => order.is_le(),
            Err(cause) => {
                stop = Some(cause);
                false
            }
        });
        if let Some(cause) = stop {
            return Err(cause);
        }
        meter.read_text(in_order.len() - place)?;
        in_order.insert(place, position);
    }
    Ok(Value::list(in_order.into_iter().map(|position| keyed[position].1.clone()).collect()))
}

fn flattened(items: &[Value], depth: i64, meter: &Meter) -> Outcome<Vec<Value>> {
    meter.make_list(items.len())?;
    let mut flat = Vec::new();
    for item in items {
        match item {
            Value::List(inner) if depth > 0 => {
                flat.extend(with_room(|| flattened(&inner.items, depth - 1, meter))?)
            }
            _ => flat.push(item.clone()),
        }
    }
    Ok(flat)
}

fn covers(items: &[Value], wanted: &[Value], meter: &Meter) -> Outcome<bool> {
    for item in wanted {
        if !item.is_in(items, meter)? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn intersects(items: &[Value], others: &[Value], meter: &Meter) -> Outcome<bool> {
    meter.spend(others.len())?;
    for item in others {
        if item.is_in(items, meter)? {
            return Ok(true);
        }
    }
    Ok(false)
}
