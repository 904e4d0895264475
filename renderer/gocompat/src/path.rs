//! Go's `path` package: slash-separated names, handled as text alone.

use std::fmt;

use crate::utf8;

/// `path.Clean`.
pub fn clean(path: &[u8]) -> Vec<u8> {
    let rooted = path.starts_with(b"/");
    let mut parts: Vec<&[u8]> = Vec::new();
    for part in path.split(|&byte| byte == b'/') {
        match part {
            b"" | b"." => {}
            b".." if parts.last().is_some_and(|last| last != b"..") => drop(parts.pop()),
            b".." if rooted => {}
            _ => parts.push(part),
        }
    }
    let mut cleaned = parts.join(&b'/');
    if rooted {
        cleaned.insert(0, b'/');
    } else if cleaned.is_empty() {
        cleaned.push(b'.');
    }
    cleaned
}

/// [`clean`], for text.
pub fn clean_str(path: &str) -> String {
    utf8::lossy(&clean(path.as_bytes())).into_owned()
}

/// `path.Join`.
pub fn join(parts: &[&[u8]]) -> Vec<u8> {
    match parts.iter().position(|part| !part.is_empty()) {
        Some(first) => clean(&parts[first..].join(&b'/')),
        None => Vec::new(),
    }
}

/// `path.Split`: everything up to the last slash, and the rest.
pub fn split(path: &[u8]) -> (&[u8], &[u8]) {
    path.split_at(memchr::memrchr(b'/', path).map_or(0, |at| at + 1))
}

/// `path.Base`.
pub fn base(path: &[u8]) -> &[u8] {
    match path.iter().rposition(|&byte| byte != b'/') {
        Some(last) => split(&path[..=last]).1,
        None if path.is_empty() => b".",
        None => b"/",
    }
}

/// `path.Dir`.
pub fn dir(path: &[u8]) -> Vec<u8> {
    clean(split(path).0)
}

/// `path.Ext`, with its dot.
pub fn ext(path: &[u8]) -> &[u8] {
    let name = split(path).1;
    &name[memchr::memrchr(b'.', name).unwrap_or(name.len())..]
}

/// A pattern that [`matches()`] cannot read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BadPattern;

impl fmt::Display for BadPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("syntax error in pattern")
    }
}

impl std::error::Error for BadPattern {}

/// `path.Match`: a fault anywhere in the pattern is an error.
pub fn matches(pattern: &[u8], name: &[u8]) -> Result<bool, BadPattern> {
    let mut rest = pattern;
    while !rest.is_empty() {
        rest = match_run(without_stars(rest), b"")?.0;
    }
    file_matches(pattern, name)
}

/// `filepath.Match` on Unix, which Helm uses: it reports a fault only once the name has matched up to
/// the star before it.
pub fn file_matches(mut pattern: &[u8], mut name: &[u8]) -> Result<bool, BadPattern> {
    while !pattern.is_empty() {
        let run = without_stars(pattern);
        let segment = memchr::memchr(b'/', name).unwrap_or(name.len());
        if run.is_empty() {
            return Ok(segment == name.len());
        }
        let reach = if run.len() < pattern.len() { segment } else { 0 };
        let mut found = None;
        for skipped in 0..=reach {
            if let (after, Some(rest)) = match_run(run, &name[skipped..])?
                && (rest.is_empty() || !after.is_empty())
            {
                found = Some((after, rest));
                break;
            }
        }
        let Some(found) = found else { return Ok(false) };
        (pattern, name) = found;
    }
    Ok(name.is_empty())
}

fn without_stars(pattern: &[u8]) -> &[u8] {
    utf8::trim_left_by(pattern, |rune| rune == '*')
}

/// Reads the pattern up to its next star. Returns what is left of it, and of the name if that matched.
fn match_run<'p, 'n>(
    mut pattern: &'p [u8],
    name: &'n [u8],
) -> Result<(&'p [u8], Option<&'n [u8]>), BadPattern> {
    let mut name = Some(name);
    loop {
        let text = name.unwrap_or_default();
        let (rune, rune_width) = utf8::decode(text);
        let (accepted, width, rest) = match pattern {
            [] | [b'*', ..] => return Ok((pattern, name)),
            [b'\\'] => return Err(BadPattern),
            [b'?', rest @ ..] => (rune != '/', rune_width, rest),
            [b'[', class @ ..] => {
                let (accepted, rest) = match_class(class, rune)?;
                (accepted, rune_width, rest)
            }
            [b'\\', byte, rest @ ..] | [byte, rest @ ..] => (text.first() == Some(byte), 1, rest),
        };
        name = (accepted && !text.is_empty()).then(|| &text[width..]);
        pattern = rest;
    }
}

fn match_class(class: &[u8], rune: char) -> Result<(bool, &[u8]), BadPattern> {
    let negated = class.starts_with(b"^");
    let mut rest = &class[usize::from(negated)..];
    let mut inside = false;
    loop {
        let low = class_member(&mut rest)?;
        let mut high = low;
        if let [b'-', after @ ..] = rest {
            rest = after;
            high = class_member(&mut rest)?;
        }
        inside |= (low..=high).contains(&rune);
        if let [b']', after @ ..] = rest {
            return Ok((inside != negated, after));
        }
    }
}

fn class_member(rest: &mut &[u8]) -> Result<char, BadPattern> {
    let text = match *rest {
        [b'-' | b']', ..] => return Err(BadPattern),
        [b'\\', text @ ..] | text => text,
    };
    let (rune, width) = utf8::decode(text);
    *rest = &text[width..];
    if rune == utf8::REPLACEMENT && width <= 1 { Err(BadPattern) } else { Ok(rune) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cleaning_is_lexical() {
        for (path, expected) in
            [("", "."), ("/../a//b/./", "/a/b"), ("a/../../b", "../b"), ("../..", "../..")]
        {
            assert_eq!(clean_str(path), expected);
        }
        assert_eq!(join(&[b"", b"a", b"", b"../b"]), b"b");
    }

    #[test]
    fn stars_stop_at_slashes() {
        for (pattern, name, expected) in [
            ("*.txt", "a.b.txt", Ok(true)),
            ("*.txt", "d/a.txt", Ok(false)),
            ("a*/b?", "ax/bé", Ok(true)),
            ("[^a-c\\]*]x", "dx", Ok(true)),
            ("[^a-c\\]*]x", "*x", Ok(false)),
            ("a\\*", "a*", Ok(true)),
            ("a[", "x", Err(BadPattern)),
            ("[]a]", "a", Err(BadPattern)),
            ("a*[", "x", Err(BadPattern)),
        ] {
            assert_eq!(matches(pattern.as_bytes(), name.as_bytes()), expected, "{pattern} on {name}");
        }
        assert_eq!(file_matches(b"a*[", b"x"), Ok(false));
    }
}
