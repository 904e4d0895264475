//! Regular expressions. A bad pattern is an error with or without `must`, except in `regexMatch`.

use chartproof_gocompat::regexp::{self, Regexp};

use crate::call::functions;
use crate::context::Context;
use crate::error::{Fault, Result};
use crate::heap::{List, ListType, Str, Value};

functions! {
    pub fn lookup {
        "regexMatch" => regex_match,
        "mustRegexMatch" => must_regex_match,
        "regexFind" | "mustRegexFind" => find,
        "regexFindAll" | "mustRegexFindAll" => find_all,
        "regexReplaceAll" | "mustRegexReplaceAll" => |cx, pattern, text, with| replace(cx, pattern, text, with, true),
        "regexReplaceAllLiteral" | "mustRegexReplaceAllLiteral" =>
            |cx, pattern, text, with| replace(cx, pattern, text, with, false),
        "regexSplit" | "mustRegexSplit" => split,
        "regexQuoteMeta" => quote_meta,
    }
}

/// Building an engine recurses, by about this much stack for each parenthesis of the pattern.
const STACK_A_GROUP: usize = 16 << 10;

fn fault(error: regexp::Error) -> Fault {
    Fault::new(error.to_string())
}

fn with_regexp<T>(
    cx: &Context<'_>,
    pattern: &[u8],
    text: &[u8],
    work: impl FnOnce(&Regexp) -> Result<T>,
) -> Result<T> {
    cx.spend(4 + text.len() as u64 / 16)?;
    let stack = memchr::memchr_iter(b'(', pattern).count().min(1000) * STACK_A_GROUP;
    crate::stack::ensure_bytes(stack, || {
        let regexp = cx.cached(pattern, || {
            let regexp = Regexp::new(pattern).map_err(fault)?;
            let bytes = regexp.memory_usage();
            cx.spend(bytes as u64 / 64).map(|()| (regexp, bytes))
        })?;
        work(&regexp)
    })
}

fn regex_match(cx: &Context<'_>, pattern: Str<'_>, text: Str<'_>) -> Result<bool> {
    must_regex_match(cx, pattern, text).or_else(|fault| if fault.is_fatal() { Err(fault) } else { Ok(false) })
}

fn must_regex_match(cx: &Context<'_>, pattern: Str<'_>, text: Str<'_>) -> Result<bool> {
    with_regexp(cx, pattern, text, |regexp| Ok(regexp.matches(text).map_err(fault)?.next().is_some()))
}

fn find<'h>(cx: &Context<'h>, pattern: Str<'h>, text: Str<'h>) -> Result<Str<'h>> {
    with_regexp(cx, pattern, text, |regexp| {
        Ok(&text[regexp.matches(text).map_err(fault)?.next().unwrap_or(0..0)])
    })
}

/// The parts of `text` at `ranges`, which are drawn only while the budget lasts.
fn parts<'h>(
    cx: &Context<'h>,
    text: Str<'h>,
    ranges: impl Iterator<Item = std::ops::Range<usize>>,
) -> Result<List<'h>> {
    let mut parts = Vec::new();
    for range in ranges {
        cx.spend(1)?;
        cx.heap.check_list(parts.len() + 1)?;
        parts.push(&text[range]);
    }
    cx.heap.list(ListType::Strings, parts.into_iter().map(Value::Str))
}

fn find_all<'h>(cx: &Context<'h>, pattern: Str<'h>, text: Str<'h>, limit: isize) -> Result<List<'h>> {
    with_regexp(cx, pattern, text, |regexp| {
        let found = parts(
            cx,
            text,
            regexp.matches(text).map_err(fault)?.take(limit.try_into().unwrap_or(usize::MAX)),
        )?;
        Ok(if found.is_empty() { cx.heap.nil_list(ListType::Strings) } else { found })
    })
}

fn split<'h>(cx: &Context<'h>, pattern: Str<'h>, text: Str<'h>, limit: isize) -> Result<List<'h>> {
    with_regexp(cx, pattern, text, |regexp| match limit {
        0 => Ok(cx.heap.nil_list(ListType::Strings)),
        _ => parts(cx, text, regexp.split(text, limit.try_into().unwrap_or(usize::MAX)).map_err(fault)?),
    })
}

fn replace<'h>(
    cx: &Context<'h>,
    pattern: Str<'h>,
    text: Str<'h>,
    with: Str<'h>,
    expand: bool,
) -> Result<Str<'h>> {
    with_regexp(cx, pattern, text, |regexp| {
        let mut matches = regexp.matches(text).map_err(fault)?;
        cx.heap.build(|out| {
            let mut append = |piece: &[u8]| {
                out.extend_from_slice(piece);
                cx.spend(1).and_then(|()| cx.heap.check_string(out.len()))
            };
            let mut copied = 0;
            while let Some(found) = matches.next() {
                append(&text[copied..found.start])?;
                if expand {
                    matches.expand(with).try_for_each(&mut append)?
                } else {
                    append(with)?
                }
                copied = found.end;
            }
            append(&text[copied..])
        })
    })
}

fn quote_meta(text: Str<'_>) -> Vec<u8> {
    let mut quoted = Vec::new();
    regexp::quote_meta(&mut quoted, text);
    quoted
}
