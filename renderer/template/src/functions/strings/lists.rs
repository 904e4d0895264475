//! Between strings and lists of strings.

use std::cmp::Ordering;

use chartproof_gocompat::utf8;
use memchr::memmem::Finder;

use super::{SHORT_TEXT, find, to_string};
use crate::context::Context;
use crate::error::Result;
use crate::heap::{List, ListType, Map, MapType, Str, Value};

/// Go's `SplitN`: at most `limit` pieces. An empty separator parts the runes.
pub fn pieces<'h>(
    separator: Str<'h>,
    mut limit: usize,
    text: Str<'h>,
) -> impl Iterator<Item = Str<'h>> + Clone {
    let mut rest = Some(text).filter(|text| !text.is_empty() || !separator.is_empty());
    let finder = (separator.len() > 1 && text.len() >= SHORT_TEXT).then(|| Box::new(Finder::new(separator)));
    std::iter::from_fn(move || {
        limit = limit.checked_sub(1)?;
        let text = rest.take()?;
        let end = match separator {
            _ if limit == 0 => None,
            [] => Some(utf8::decode(text).1).filter(|&end| end < text.len()),
            _ if let Some(finder) = &finder => finder.find(text),
            _ => find(text, separator),
        };
        rest = end.map(|end| &text[end + separator.len()..]);
        Some(&text[..end.unwrap_or(text.len())])
    })
}

pub fn write_joined<'a>(
    cx: &Context<'_>,
    out: &mut Vec<u8>,
    separator: &[u8],
    pieces: impl Iterator<Item = &'a [u8]>,
) -> Result<()> {
    for (index, piece) in pieces.enumerate() {
        if index > 0 {
            out.extend_from_slice(separator);
        }
        out.extend_from_slice(piece);
        cx.heap.check_string(out.len())?;
    }
    Ok(())
}

pub fn split_list<'h>(cx: &Context<'h>, separator: Str<'h>, text: Str<'h>) -> Result<List<'h>> {
    let mut pieces = pieces(separator, usize::MAX, text);
    let count = pieces.clone().count();
    cx.heap.list(ListType::Strings, (0..count).map(|_| Value::Str(pieces.next().unwrap_or_default())))
}

pub fn split<'h>(cx: &Context<'h>, separator: Str<'h>, text: Str<'h>) -> Result<Map<'h>> {
    splitn(cx, separator, -1, text)
}

/// The pieces under the keys `_0`, `_1` and so on.
pub fn splitn<'h>(cx: &Context<'h>, separator: Str<'h>, limit: isize, text: Str<'h>) -> Result<Map<'h>> {
    let pieces = pieces(separator, limit.try_into().unwrap_or(usize::MAX), text);
    let count = pieces.clone().count();
    cx.heap.check_list(count)?;
    cx.heap.check_room(count * size_of::<(Str<'_>, Value<'_>)>())?;
    let (map, mut key) = (cx.heap.map_with_capacity(MapType::Strings, count), b"_".to_vec());
    for (index, piece) in pieces.enumerate() {
        key.truncate(1);
        key.extend_from_slice(itoa::Buffer::new().format(index).as_bytes());
        map.insert_new(cx.heap.string(&key)?, Value::Str(piece))?;
    }
    Ok(map)
}

/// The items that are not nil, as text. What is no list counts as a list of one.
fn texts<'h>(cx: &Context<'h>, value: Value<'h>) -> Result<Vec<Str<'h>>> {
    match value.as_list(cx.heap)? {
        Some(list) => {
            cx.spend(list.len() as u64 / 8)?;
            list.iter().filter(|item| !item.is_nil()).map(|item| to_string(cx, item)).collect()
        }
        None if value.is_nil() => Ok(Vec::new()),
        None => Ok(vec![to_string(cx, value)?]),
    }
}

pub fn join<'h>(cx: &Context<'h>, separator: Str<'h>, value: Value<'h>) -> Result<Str<'h>> {
    let texts = texts(cx, value)?;
    cx.heap.build(|out| write_joined(cx, out, separator, texts.into_iter()))
}

pub fn to_strings<'h>(cx: &Context<'h>, value: Value<'h>) -> Result<List<'h>> {
    match value {
        Value::List(list) if list.ty() == ListType::Strings => Ok(list),
        _ => cx.heap.list(ListType::Strings, texts(cx, value)?.into_iter().map(Value::Str)),
    }
}

/// A `[]string` is sorted in place, so whoever else holds it sees the new order.
pub fn sort_alpha<'h>(cx: &Context<'h>, value: Value<'h>) -> Result<List<'h>> {
    let list = to_strings(cx, if value.is_nil() { Value::text("<nil>") } else { value })?;
    // The first bytes as a number mostly decide, without a look at the texts.
    let keyed = |text: Str<'h>| {
        (text.iter().zip((0..8).rev()).map(|(&byte, at)| u64::from(byte) << (8 * at)).sum::<u64>(), text)
    };
    let mut sorted: Vec<_> = texts(cx, Value::List(list))?.into_iter().map(keyed).collect();
    sorted.sort_unstable_by(|(a, left), (b, right)| match a.cmp(b) {
        Ordering::Equal if left.len().max(right.len()) <= 8 => left.len().cmp(&right.len()),
        order => order.then_with(|| left.cmp(right)),
    });
    cx.heap.reorder(list, sorted.into_iter().map(|(_, text)| Value::Str(text)));
    Ok(list)
}
