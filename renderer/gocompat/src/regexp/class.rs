//! The characters and sets of characters of a pattern. Each reader advances past what it read.

use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, HirKind};

use super::Error;

const BAD_RANGE: Error = Error("invalid character class range");

/// The ASCII classes, as pairs of first and last characters.
const POSIX: [(&str, &[u8]); 14] = [
    ("alnum", b"09AZaz"),
    ("alpha", b"AZaz"),
    ("ascii", b"\0\x7F"),
    ("blank", b"\t\t  "),
    ("cntrl", b"\0\x1F\x7F\x7F"),
    ("digit", b"09"),
    ("graph", b"!~"),
    ("lower", b"az"),
    ("print", b" ~"),
    ("punct", b"!/:@[`{~"),
    ("space", b"\t\r  "),
    ("upper", b"AZ"),
    ("word", b"09AZ__az"),
    ("xdigit", b"09AFaf"),
];

fn from_pairs(pairs: &[u8]) -> ClassUnicode {
    ClassUnicode::new(pairs.chunks(2).map(|pair| ClassUnicodeRange::new(pair[0].into(), pair[1].into())))
}

fn adjusted(mut set: ClassUnicode, fold_case: bool, negated: bool) -> ClassUnicode {
    if fold_case {
        set.case_fold_simple();
    }
    if negated {
        set.negate();
    }
    set
}

/// What `.` matches.
pub fn any(with_newline: bool) -> ClassUnicode {
    adjusted(from_pairs(if with_newline { b"" } else { b"\n\n" }), false, true)
}

/// The code points from `low` to `high`. Go lets a pattern name surrogates, which no text holds.
pub fn span(low: u32, high: u32, fold_case: bool) -> ClassUnicode {
    let (low, high) = (char::from_u32(low).unwrap_or('\u{E000}'), char::from_u32(high).unwrap_or('\u{D7FF}'));
    adjusted(ClassUnicode::new((low <= high).then(|| ClassUnicodeRange::new(low, high))), fold_case, false)
}

/// What follows a `[`.
pub fn bracketed(rest: &mut &str, fold_case: bool) -> Result<ClassUnicode, Error> {
    let negated = rest.starts_with('^');
    *rest = &rest[usize::from(negated)..];
    let mut ranges = Vec::new();
    loop {
        ranges.extend_from_slice(member(rest, fold_case)?.ranges());
        if ranges.len() > 1 << 14 {
            ranges = ClassUnicode::new(ranges).ranges().to_vec();
        }
        if let Some(after) = rest.strip_prefix(']') {
            *rest = after;
            return Ok(adjusted(ClassUnicode::new(ranges), false, negated));
        }
    }
}

fn member(rest: &mut &str, fold_case: bool) -> Result<ClassUnicode, Error> {
    if let Some((name, after)) = rest.strip_prefix("[:").and_then(|inner| inner.split_once(":]")) {
        let bare = name.strip_prefix('^').unwrap_or(name);
        let (_, pairs) = POSIX.iter().find(|(known, _)| *known == bare).ok_or(BAD_RANGE)?;
        *rest = after;
        return Ok(adjusted(from_pairs(pairs), fold_case, bare != name));
    }
    if let Some(set) = named(rest, fold_case)? {
        return Ok(set);
    }
    let low = character(rest)?;
    let mut high = low;
    if let Some(after) = rest.strip_prefix('-').filter(|after| !after.starts_with(']')) {
        *rest = after;
        high = character(rest)?;
    }
    if high < low { Err(BAD_RANGE) } else { Ok(span(low, high, fold_case)) }
}

/// A leading `\d`, `\s`, `\w` or `\p…`, or its opposite in upper case.
pub fn named(rest: &mut &str, fold_case: bool) -> Result<Option<ClassUnicode>, Error> {
    let [b'\\', letter, ..] = *rest.as_bytes() else { return Ok(None) };
    let mut negated = letter.is_ascii_uppercase();
    let mut width = 2;
    let set = match letter.to_ascii_lowercase() {
        b'd' => from_pairs(b"09"),
        b's' => from_pairs(b"\t\n\x0C\r  "),
        b'w' => from_pairs(b"09AZ__az"),
        b'p' => {
            let name = match rest[2..].strip_prefix('{') {
                Some(inner) => inner.split_once('}').map(|(name, _)| name).inspect(|_| width += 2),
                None => rest.get(2..3),
            };
            let name = name.ok_or(BAD_RANGE)?;
            width += name.len();
            negated ^= name.starts_with('^');
            unicode(name.strip_prefix('^').unwrap_or(name)).ok_or(BAD_RANGE)?
        }
        _ => return Ok(None),
    };
    *rest = &rest[width..];
    Ok(Some(adjusted(set, fold_case, negated)))
}

/// A general category or a script, from the tables of `regex-syntax`.
fn unicode(name: &str) -> Option<ClassUnicode> {
    if !name.bytes().all(|byte| byte.is_ascii_alphabetic() || b" _-".contains(&byte)) {
        return None;
    }
    if name.eq_ignore_ascii_case("cs") {
        return Some(ClassUnicode::empty());
    }
    let table = |property| regex_syntax::parse(&format!(r"\p{{{property}={name}}}")).ok();
    // Helm's Go finds no script whose name has two words.
    match table("gc").or_else(|| table("sc").filter(|_| !name.contains(['_', '-', ' '])))?.into_kind() {
        HirKind::Class(Class::Unicode(mut set)) => {
            let mut added = ClassUnicode::empty();
            crate::unicode_age::ADDED
                .iter()
                .for_each(|&(first, last)| added.union(&span(first, last, false)));
            let has_unassigned = set.iter().any(|range| (range.start()..=range.end()).contains(&'\u{378}'));
            if has_unassigned {
                set.union(&added)
            } else {
                set.difference(&added)
            }
            Some(set)
        }
        HirKind::Literal(only) => {
            let code = crate::utf8::decode(&only.0).0.into();
            Some(span(code, code, false))
        }
        _ => None,
    }
}

/// One character, written as itself or as an escape.
pub fn character(rest: &mut &str) -> Result<u32, Error> {
    let hexadecimal =
        |digits: &[u8]| crate::strconv::parse_uint(digits, 16).ok().filter(|&code| code <= 0x10_FFFF);
    let bytes = rest.as_bytes();
    let read = match *bytes {
        [] => return Err(Error("missing closing ]")),
        [b'\\'] => return Err(Error("trailing backslash at end of expression")),
        // One digit alone would be a back reference.
        [b'\\', b'0', ..] | [b'\\', b'1'..=b'7', b'0'..=b'7', ..] => {
            let count = bytes[1..].iter().take(3).take_while(|byte| matches!(byte, b'0'..=b'7')).count();
            crate::strconv::parse_uint(&bytes[1..=count], 8).ok().zip(Some(count + 1))
        }
        [b'\\', b'x', b'{', ..] => {
            rest.find('}').and_then(|end| hexadecimal(&bytes[3..end]).zip(Some(end + 1)))
        }
        [b'\\', b'x', high, low, ..] => hexadecimal(&[high, low]).zip(Some(4)),
        [b'\\', sign, ..] if sign.is_ascii() && !sign.is_ascii_alphanumeric() => Some((sign.into(), 2)),
        [b'\\', letter, ..] => {
            let controls = [(b'a', 7), (b't', 9), (b'n', 10), (b'v', 11), (b'f', 12), (b'r', 13)];
            controls.iter().find(|(known, _)| *known == letter).map(|&(_, code)| (code, 2))
        }
        _ => rest.chars().next().map(|rune| (rune.into(), rune.len_utf8())),
    };
    let (code, width) = read.ok_or(Error("invalid escape sequence"))?;
    *rest = &rest[width..];
    Ok(code as u32)
}
