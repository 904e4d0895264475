//! String functions. Lengths and positions count bytes, as Go's do.

mod case;
mod lists;
mod words;

use chartproof_gocompat::{strconv, utf8};
use memchr::memmem;

use crate::call::functions;
use crate::context::Context;
use crate::error::{Fault, Result};
use crate::heap::{Str, Value};

functions! {
    pub fn lookup {
        "nindent" => nindent,
        "indent" => indent,
        "quote" => quote,
        "squote" => squote,
        "cat" => cat,
        "toString" => to_string,
        "trunc" => trunc,
        "substr" => substr,
        "trim" => utf8::trim_space,
        "trimAll" | "trimall" => trim_all,
        "trimPrefix" => trim_prefix,
        "trimSuffix" => trim_suffix,
        "replace" => replace,
        "repeat" => repeat,
        "contains" => contains,
        "hasPrefix" => has_prefix,
        "hasSuffix" => has_suffix,
        "plural" => plural,
        "hello" => || "Hello!",
        "upper" => case::upper,
        "lower" => case::lower,
        "title" => case::title,
        "untitle" => case::untitle,
        "swapcase" => case::swapcase,
        "camelcase" => case::camelcase,
        "snakecase" => case::snakecase,
        "kebabcase" => case::kebabcase,
        "abbrev" => words::abbrev,
        "abbrevboth" => words::abbrevboth,
        "initials" => words::initials,
        "nospace" => words::nospace,
        "wrap" => words::wrap,
        "wrapWith" => words::wrap_with,
        "join" => lists::join,
        "split" => lists::split,
        "splitn" => lists::splitn,
        "splitList" => lists::split_list,
        "toStrings" => lists::to_strings,
        "sortAlpha" => lists::sort_alpha,
    }
}

/// Most texts are too short to repay a searcher.
const SHORT_TEXT: usize = 128;

fn count(count: isize) -> Result<usize> {
    count.try_into().map_err(|_| Fault::new("the count is negative"))
}

/// Where `needle`, which is not empty, first stands.
fn find(text: &[u8], needle: &[u8]) -> Option<usize> {
    match needle {
        [byte] => memchr::memchr(*byte, text),
        [first, ..] if text.len() < SHORT_TEXT => {
            memchr::memchr_iter(*first, text).find(|&at| text[at..].starts_with(needle))
        }
        _ => memmem::find(text, needle),
    }
}

fn indent<'h>(cx: &Context<'h>, spaces: isize, text: Str<'h>) -> Result<Str<'h>> {
    indented(cx, b"", spaces, text)
}

fn nindent<'h>(cx: &Context<'h>, spaces: isize, text: Str<'h>) -> Result<Str<'h>> {
    indented(cx, b"\n", spaces, text)
}

fn indented<'h>(cx: &Context<'h>, prefix: &[u8], spaces: isize, text: &[u8]) -> Result<Str<'h>> {
    let spaces = count(spaces)?;
    let lines = memchr::memchr_iter(b'\n', text).count() + 1;
    let len = spaces.saturating_mul(lines).saturating_add(prefix.len() + text.len());
    cx.heap.filled_string(len, b' ', |out| {
        out[..prefix.len()].copy_from_slice(prefix);
        let (mut start, mut shift) = (0, prefix.len());
        for end in memchr::memchr_iter(b'\n', text).map(|at| at + 1).chain([text.len()]) {
            shift += spaces;
            out[start + shift..end + shift].copy_from_slice(&text[start..end]);
            start = end;
        }
    })
}

/// Writes each value that is not nil, with spaces between.
fn spaced<'h>(
    cx: &Context<'h>,
    values: &[Value<'h>],
    write: impl Fn(&mut Vec<u8>, Value<'h>) -> Result<()>,
) -> Result<Str<'h>> {
    cx.heap.build(|out| {
        for (index, &value) in values.iter().filter(|value| !value.is_nil()).enumerate() {
            out.extend((index > 0).then_some(b' '));
            write(out, value)?;
            cx.heap.check_string(out.len())?;
        }
        Ok(())
    })
}

fn quote<'h>(cx: &Context<'h>, values: &[Value<'h>]) -> Result<Str<'h>> {
    spaced(cx, values, |out, value| to_string(cx, value).map(|text| strconv::quote(out, text)))
}

fn squote<'h>(cx: &Context<'h>, values: &[Value<'h>]) -> Result<Str<'h>> {
    spaced(cx, values, |out, value| {
        out.push(b'\'');
        cx.print(out, value).map(|()| out.push(b'\''))
    })
}

fn cat<'h>(cx: &Context<'h>, values: &[Value<'h>]) -> Result<Str<'h>> {
    spaced(cx, values, |out, value| cx.print(out, value))
}

/// As `%v`, except that bytes are text.
pub fn to_string<'h>(cx: &Context<'h>, value: Value<'h>) -> Result<Str<'h>> {
    if let Value::Bytes(bytes) = value { Ok(bytes) } else { cx.to_text(value) }
}

fn trunc(len: isize, text: Str<'_>) -> Str<'_> {
    let kept = len.unsigned_abs().min(text.len());
    if len < 0 { &text[text.len() - kept..] } else { &text[..kept] }
}

/// An end out of range means the string's end, unless the start is negative too.
fn substr(start: isize, end: isize, text: Str<'_>) -> Result<Str<'_>> {
    let part = match (usize::try_from(start), usize::try_from(end)) {
        (Ok(start), end) => text.get(start..end.unwrap_or(usize::MAX).min(text.len())),
        (Err(_), end) => end.ok().and_then(|end| text.get(..end)),
    };
    part.ok_or_else(|| {
        Fault::new(format!("slice bounds out of range [{start}:{end}] with length {}", text.len()))
    })
}

fn trim_all<'h>(set: Str<'h>, text: Str<'h>) -> Str<'h> {
    let set = utf8::lossy(set);
    utf8::trim_left_by(utf8::trim_right_by(text, |rune| set.contains(rune)), |rune| set.contains(rune))
}

fn trim_prefix<'h>(prefix: Str<'h>, text: Str<'h>) -> Str<'h> {
    text.strip_prefix(prefix).unwrap_or(text)
}

fn trim_suffix<'h>(suffix: Str<'h>, text: Str<'h>) -> Str<'h> {
    text.strip_suffix(suffix).unwrap_or(text)
}

fn replace<'h>(cx: &Context<'h>, old: Str<'h>, new: Str<'h>, text: Str<'h>) -> Result<Str<'h>> {
    if !contains(old, text) {
        return Ok(text);
    }
    cx.heap.build(|out| {
        if old.is_empty() {
            // The empty string stands before and after each rune.
            let runes = utf8::runes(text).map(|(_, bytes)| bytes);
            lists::write_joined(cx, out, new, [&b""[..]].into_iter().chain(runes).chain([&b""[..]]))
        } else {
            lists::write_joined(cx, out, new, lists::pieces(old, usize::MAX, text))
        }
    })
}

fn repeat<'h>(cx: &Context<'h>, times: isize, text: Str<'h>) -> Result<Str<'h>> {
    let len = count(times)?.saturating_mul(text.len());
    cx.heap.filled_string(len, text.first().copied().unwrap_or(0), |out| {
        if text.len() > 1 {
            let mut done = text.len().min(len);
            out[..done].copy_from_slice(&text[..done]);
            while done < len {
                out.copy_within(..done.min(len - done), done);
                done *= 2;
            }
        }
    })
}

fn contains(part: Str<'_>, text: Str<'_>) -> bool {
    part.is_empty() || find(text, part).is_some()
}

fn has_prefix(prefix: Str<'_>, text: Str<'_>) -> bool {
    text.starts_with(prefix)
}

fn has_suffix(suffix: Str<'_>, text: Str<'_>) -> bool {
    text.ends_with(suffix)
}

fn plural<'h>(one: Str<'h>, many: Str<'h>, count: isize) -> Str<'h> {
    if count == 1 { one } else { many }
}
