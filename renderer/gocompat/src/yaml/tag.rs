//! Tags, and the directives that define their prefixes.

use super::bytes::{at, is_blank, is_gap, is_name, skip_while};
use super::error::{Checked, Fault};

const CORE_PREFIX: &[u8] = b"tag:yaml.org,2002:";

/// The tags that change how a scalar is read. On a list or a map, go-yaml ignores all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Tag {
    #[default]
    None,
    /// A lone `!`.
    Bare,
    Bool,
    Int,
    Float,
    Null,
    Timestamp,
    Binary,
    Merge,
    /// `!!str`, and every tag that go-yaml does not know.
    Str,
}

/// A tag as written: a handle such as `!!`, which is empty if there is none to expand, and the rest.
pub(super) struct Shorthand<'a> {
    handle: &'a [u8],
    suffix: Vec<u8>,
}

/// Reads the tag at `start`, and returns it with its end.
pub(super) fn read_tag(text: &[u8], start: usize) -> Checked<(Shorthand<'_>, usize)> {
    let name_end = skip_while(text, start + 1, is_name);
    let (handle, (suffix, end)) = if at(text, start + 1) == b'<' {
        let (uri, end) = read_required_uri(text, start + 2)?;
        if at(text, end) != b'>' {
            return Err(Fault::token(end, "did not find the expected '>'"));
        }
        (&b""[..], (uri, end + 1))
    } else if at(text, name_end) == b'!' {
        (&text[start..=name_end], read_required_uri(text, name_end + 1)?)
    } else {
        match read_uri(text, start + 1)? {
            (uri, end) if uri.is_empty() => (&b""[..], (b"!".to_vec(), end)),
            found => (&b"!"[..], found),
        }
    };
    expect_gap(text, end)?;
    Ok((Shorthand { handle, suffix }, end))
}

fn expect_gap(text: &[u8], offset: usize) -> Checked {
    if is_gap(at(text, offset)) {
        Ok(())
    } else {
        Err(Fault::token(offset, "did not find expected whitespace or line break"))
    }
}

fn read_required_uri(text: &[u8], start: usize) -> Checked<(Vec<u8>, usize)> {
    let (uri, end) = read_uri(text, start)?;
    if uri.is_empty() { Err(Fault::token(start, "did not find expected tag URI")) } else { Ok((uri, end)) }
}

fn read_uri(text: &[u8], mut offset: usize) -> Checked<(Vec<u8>, usize)> {
    let mut uri = Vec::new();
    // The continuation bytes that an escaped character still lacks.
    let mut owed = 0;
    loop {
        let byte = at(text, offset);
        if byte == b'%' || owed > 0 {
            let digit = |index| char::from(at(text, offset + index)).to_digit(16);
            let (b'%', Some(high), Some(low)) = (byte, digit(1), digit(2)) else {
                return Err(Fault::token(offset, "did not find URI escaped octet"));
            };
            let octet = (high << 4 | low) as u8;
            owed = match (owed, octet.leading_ones()) {
                (0, 0) => 0,
                (0, width @ 2..=4) => width - 1,
                (0, _) => return Err(Fault::token(offset, "found an incorrect leading UTF-8 octet")),
                (_, 1) => owed - 1,
                _ => return Err(Fault::token(offset, "found an incorrect trailing UTF-8 octet")),
            };
            uri.push(octet);
            offset += 3;
        } else if is_name(byte) || b";/?:@&=+$,.!~*'()[]".contains(&byte) {
            uri.push(byte);
            offset += 1;
        } else {
            return Ok((uri, offset));
        }
    }
}

/// A line that starts with `%`.
pub(super) enum Directive<'a> {
    Version { is_supported: bool },
    Prefix { handle: &'a [u8], prefix: Vec<u8> },
}

/// Reads the directive at `start`, and returns it with its end.
pub(super) fn read_directive(text: &[u8], start: usize) -> Checked<(Directive<'_>, usize)> {
    let fail = |cause| Err(Fault::token(start, cause));
    let name_end = skip_while(text, start + 1, is_name);
    let value = skip_while(text, name_end, is_blank);
    match &text[start + 1..name_end] {
        b"" => fail("could not find expected directive name"),
        _ if !is_gap(at(text, name_end)) => fail("found unexpected non-alphabetical character"),
        b"YAML" => {
            let number = |from: usize| match &text[from..skip_while(text, from, |byte| byte.is_ascii_digit())]
            {
                [] => Err(Fault::token(from, "did not find expected version number")),
                [_, _, _, ..] => Err(Fault::token(from, "found extremely long version number")),
                digits => Ok((matches!(digits, b"1" | b"01"), from + digits.len())),
            };
            let (major_is_one, dot) = number(value)?;
            if at(text, dot) != b'.' {
                return fail("did not find expected digit or '.' character");
            }
            let (minor_is_one, end) = number(dot + 1)?;
            Ok((Directive::Version { is_supported: major_is_one && minor_is_one }, end))
        }
        b"TAG" => {
            let name_end = skip_while(text, value + 1, is_name);
            let handle_end = match (at(text, value), at(text, name_end)) {
                (b'!', b'!') => name_end + 1,
                (b'!', _) if name_end == value + 1 => name_end,
                _ => return fail("did not find expected '!'"),
            };
            if !is_blank(at(text, handle_end)) {
                return fail("did not find expected whitespace");
            }
            let (prefix, end) = read_required_uri(text, skip_while(text, handle_end, is_blank))?;
            expect_gap(text, end)?;
            Ok((Directive::Prefix { handle: &text[value..handle_end], prefix }, end))
        }
        _ => fail("found unknown directive name"),
    }
}

/// The directives of one document.
#[derive(Default)]
pub(super) struct Directives<'a> {
    has_version: bool,
    prefixes: std::collections::BTreeMap<&'a [u8], Vec<u8>>,
}

impl<'a> Directives<'a> {
    /// Takes in the directive at `start`.
    pub fn add(&mut self, text: &'a [u8], start: usize) -> Checked {
        let cause = match read_directive(text, start)?.0 {
            Directive::Version { .. } if self.has_version => "found duplicate %YAML directive",
            Directive::Version { is_supported: false } => "found incompatible YAML document",
            Directive::Version { .. } => {
                self.has_version = true;
                return Ok(());
            }
            Directive::Prefix { handle, prefix } => match self.prefixes.insert(handle, prefix) {
                Some(_) => "found duplicate %TAG directive",
                None => return Ok(()),
            },
        };
        Err(Fault::grammar(start, cause))
    }

    /// The meaning of the tag at `start`.
    pub fn tag(&self, text: &[u8], start: usize) -> Checked<Tag> {
        let Shorthand { handle, suffix } = read_tag(text, start)?.0;
        let prefix = match (self.prefixes.get(handle), handle) {
            (Some(prefix), _) => prefix,
            (None, b"" | b"!") => handle,
            (None, b"!!") => CORE_PREFIX,
            (None, _) => return Err(Fault::grammar(start, "found undefined tag handle")),
        };
        // No known tag is longer, and a long prefix must not be copied for each use.
        let name = [&prefix[..prefix.len().min(64)], &suffix].concat();
        Ok(match name.strip_prefix(CORE_PREFIX) {
            Some(b"bool") => Tag::Bool,
            Some(b"int") => Tag::Int,
            Some(b"float") => Tag::Float,
            Some(b"null") => Tag::Null,
            Some(b"timestamp") => Tag::Timestamp,
            Some(b"binary") => Tag::Binary,
            Some(b"merge") => Tag::Merge,
            _ if name == b"!" => Tag::Bare,
            _ => Tag::Str,
        })
    }
}
