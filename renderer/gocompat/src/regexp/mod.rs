//! Go's `regexp`: its syntax and its rules for repeated matches, on the engines of `regex-automata`.

mod class;
mod syntax;

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::OnceLock;

use regex_automata::util::captures::Captures;
use regex_automata::{Input, meta};

use crate::{strconv, utf8};
use syntax::Alphabet;

/// Up to this length, searching a text costs less than building a fast engine for it.
const SHORT_TEXT: usize = 512;

/// Why Go refuses a pattern.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Error(&'static str);

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "error parsing regexp: {}", self.0)
    }
}

impl std::error::Error for Error {}

const TOO_LARGE: Error = Error("expression too large");

/// A compiled pattern.
pub struct Regexp {
    pattern: Box<str>,
    /// The name of each group, or nothing; group 0 is the whole match.
    names: Vec<String>,
    /// For short ASCII texts. Without automata for UTF-8, prefilters and DFAs it builds in microseconds.
    quick: meta::Regex,
    general: OnceLock<Result<meta::Regex, Error>>,
}

impl Regexp {
    /// `regexp.Compile`.
    pub fn new(pattern: &[u8]) -> Result<Regexp, Error> {
        let pattern = str::from_utf8(pattern).map_err(|_| Error("invalid UTF-8"))?;
        let (tree, names) = syntax::parse(pattern, Alphabet::Ascii)?;
        let plain = meta::Config::new().hybrid(false).dfa(false).onepass(false).auto_prefilter(false);
        let quick = meta::Builder::new()
            .configure(plain.pool_capacity(2))
            .build_from_hir(&tree)
            .map_err(|_| TOO_LARGE)?;
        Ok(Regexp { pattern: pattern.into(), names, quick, general: OnceLock::new() })
    }

    /// About how many bytes it holds.
    pub fn memory_usage(&self) -> usize {
        8192 + 4 * self.quick.memory_usage()
    }

    /// The matches in `text` that do not overlap.
    pub fn matches<'a>(&'a self, text: &'a [u8]) -> Result<Matches<'a>, Error> {
        let engine = if text.len() <= SHORT_TEXT && text.is_ascii() {
            &self.quick
        } else {
            let built = self.general.get_or_init(|| {
                let (tree, _) = syntax::parse(&self.pattern, Alphabet::Unicode)?;
                let config = meta::Config::new().nfa_size_limit(Some(64 << 20)).pool_capacity(2);
                meta::Builder::new().configure(config).build_from_hir(&tree).map_err(|_| TOO_LARGE)
            });
            built.as_ref().map_err(|error| *error)?
        };
        let searched = utf8::lossy(text);
        let mut widened = Vec::new();
        if searched.len() != text.len() {
            let mut end = 0;
            for (rune, bytes) in utf8::runes(text) {
                end += rune.len_utf8();
                if rune.len_utf8() != bytes.len() {
                    widened.push(end);
                }
            }
        }
        Ok(Matches { names: &self.names, engine, text, searched, widened, groups: None, from: 0, last: None })
    }

    /// `Regexp.Split`, with at most `limit` parts, which is not 0.
    pub fn split<'a>(
        &'a self,
        text: &'a [u8],
        limit: usize,
    ) -> Result<impl Iterator<Item = Range<usize>>, Error> {
        let mut cuts = self.matches(text)?.filter(|found| found.end != 0).take(limit.saturating_sub(1));
        let mut start = Some(0).filter(|_| !text.is_empty() || !self.pattern.is_empty());
        Ok(std::iter::from_fn(move || {
            let from = start.take()?;
            let cut = cuts.next();
            // Nothing follows an empty match at the very end, not even an empty part.
            start = cut.as_ref().filter(|cut| cut.start != text.len()).map(|cut| cut.end);
            Some(from..cut.map_or(text.len(), |cut| cut.start))
        }))
    }
}

/// The successive matches in one text. An empty one right after another does not count.
pub struct Matches<'a> {
    names: &'a [String],
    engine: &'a meta::Regex,
    text: &'a [u8],
    /// The text with U+FFFD for each invalid byte, which is how Go matches those.
    searched: Cow<'a, str>,
    /// Where each of those replacements ends in `searched`.
    widened: Vec<usize>,
    groups: Option<Captures>,
    from: usize,
    last: Option<Range<usize>>,
}

impl Iterator for Matches<'_> {
    type Item = Range<usize>;

    fn next(&mut self) -> Option<Range<usize>> {
        loop {
            let rest = self.searched.get(self.from..)?;
            let found = self.engine.search(&Input::new(&*self.searched).range(self.from..))?.range();
            let step = rest.chars().next().map_or(1, char::len_utf8);
            self.from = found.end.max(self.from + step);
            if self.last.as_ref().is_none_or(|last| last.end < found.end) {
                self.last = Some(found.clone());
                self.groups.iter_mut().for_each(Captures::clear);
                return Some(self.in_text(found));
            }
        }
    }
}

impl<'a> Matches<'a> {
    fn in_text(&self, range: Range<usize>) -> Range<usize> {
        let place = |at: usize| at - 2 * self.widened.partition_point(|&end| end <= at);
        place(range.start)..place(range.end)
    }

    fn group(&mut self, index: usize) -> Option<&'a [u8]> {
        let groups = self.groups.get_or_insert_with(|| self.engine.create_captures());
        if !groups.is_match() {
            let input = Input::new(&*self.searched).range(self.last.clone()?);
            self.engine.search_captures(&input.anchored(regex_automata::Anchored::Yes), groups);
        }
        let range = groups.get_group(index)?.range();
        self.text.get(self.in_text(range))
    }

    /// `Regexp.Expand`: the pieces of `template`, with `$1`, `$name` and `${name}` standing for the groups
    /// of the latest match. A name runs as far as it can, so `$1x` is the group called `1x`.
    pub fn expand<'t>(&mut self, mut template: &'t [u8]) -> impl Iterator<Item = &'t [u8]>
    where
        'a: 't,
    {
        std::iter::from_fn(move || {
            let piece;
            (piece, template) = match template {
                [] => return None,
                [b'$', b'$', rest @ ..] => (&b"$"[..], rest),
                [b'$', after @ ..] => match split_reference(after) {
                    Some((name, rest)) => (self.named_group(name).unwrap_or_default(), rest),
                    None => template.split_at(1),
                },
                _ => template.split_at(memchr::memchr(b'$', template).unwrap_or(template.len())),
            };
            Some(piece)
        })
    }

    fn named_group(&mut self, name: &[u8]) -> Option<&'a [u8]> {
        let names = self.names;
        match strconv::parse_uint(name, 10) {
            Ok(index) if name.len() <= 9 && (name.len() == 1 || name[0] != b'0') => {
                self.group(index as usize)
            }
            _ => (0..names.len())
                .filter(|&index| names[index].as_bytes() == name)
                .find_map(|index| self.group(index)),
        }
    }
}

/// The name after a `$`, and what follows it.
fn split_reference(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let braced = text.starts_with(b"{");
    let text = &text[usize::from(braced)..];
    let rest = utf8::trim_left_by(text, |rune| rune == '_' || utf8::is_letter(rune) || utf8::is_digit(rune));
    let name = &text[..text.len() - rest.len()];
    let rest = if braced { rest.strip_prefix(b"}")? } else { rest };
    (!name.is_empty()).then_some((name, rest))
}

/// The pattern in the syntax of the `regex` crate, without the names of its groups.
pub fn translate(pattern: &str) -> Result<String, Error> {
    syntax::parse(pattern, Alphabet::Unicode).map(|(tree, _)| tree.to_string())
}

/// `regexp.QuoteMeta`.
pub fn quote_meta(out: &mut Vec<u8>, text: &[u8]) {
    for &byte in text {
        if br"\.+*?()|[]{}^$".contains(&byte) {
            out.push(b'\\');
        }
        out.push(byte);
    }
}
