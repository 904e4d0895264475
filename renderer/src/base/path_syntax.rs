//! Reads a path into values or into an object, such as `a.b[0]["x.y"]`.
//!
//! A key is bare, with `\` before a `.` or `[` of its own, or quoted in brackets.

use chartproof_gocompat::Step;

/// What was read, and the text after it; or what is wrong.
type Parsed<'a, T> = Result<(T, &'a str), &'static str>;

/// What brackets may hold beside a quoted key.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Brackets {
    /// An item's position.
    Positions,
    /// Also `KEY=VALUE`, and `*`, which is read as the key `*`.
    Selectors,
}

pub(crate) fn parse(text: &str, brackets: Brackets) -> Result<Vec<Step>, &'static str> {
    let mut steps = Vec::new();
    let mut rest = text;
    while !rest.is_empty() {
        let (step, after) = match (rest.strip_prefix('['), rest.strip_prefix('.')) {
            (Some(inside), _) => bracketed(inside, brackets)?,
            (_, Some(name)) => key(name)?,
            _ if steps.is_empty() => key(rest)?,
            _ => return Err("a dot or a bracket must follow a closing bracket"),
        };
        steps.push(step);
        rest = after;
    }
    Ok(steps)
}

/// The text before the first of `stops` that has no backslash in front, and the rest from that stop.
pub(crate) fn unescape_until<'a>(text: &'a str, stops: &[char]) -> (String, &'a str) {
    let mut plain = String::new();
    let mut chars = text.char_indices();
    while let Some((at, c)) = chars.next() {
        match c {
            '\\' => plain.extend(chars.next().map(|(_, escaped)| escaped)),
            _ if stops.contains(&c) => return (plain, &text[at..]),
            _ => plain.push(c),
        }
    }
    (plain, "")
}

fn key(text: &str) -> Parsed<'_, Step> {
    let (key, rest) = unescape_until(text, &['.', '[']);
    if key.is_empty() { Err("a key is empty") } else { Ok((Step::Key(key.into()), rest)) }
}

fn bracketed(text: &str, brackets: Brackets) -> Parsed<'_, Step> {
    const UNCLOSED: &str = "a bracket is not closed";
    let (step, rest) = if let Some(quote @ ('"' | '\'')) = text.chars().next() {
        let (key, rest) = quoted(&text[1..], quote)?;
        (Step::Key(key.into()), rest)
    } else {
        let (word, rest) = text.split_at(text.find(['=', ']']).ok_or(UNCLOSED)?);
        match (word.parse(), rest.strip_prefix('=')) {
            (Ok(index), None) => (Step::Index(index), rest),
            _ if brackets == Brackets::Positions => return Err("brackets hold a number or a \"key\""),
            (_, Some(value)) => {
                let (value, rest) = item_value(value)?;
                (Step::Item { key: word.to_owned().into(), value: value.into() }, rest)
            }
            _ if word == "*" => (Step::Key(word.into()), rest),
            _ => return Err("brackets hold a number, *, KEY=VALUE or a \"key\""),
        }
    };
    Ok((step, rest.strip_prefix(']').ok_or(UNCLOSED)?))
}

fn item_value(text: &str) -> Parsed<'_, String> {
    if let Some(inside) = text.strip_prefix('"') {
        return quoted(inside, '"');
    }
    let (value, rest) = text.split_at(text.find(']').unwrap_or(text.len()));
    Ok((value.to_owned(), rest))
}

/// Reads up to the closing quote, with the escapes that `{:?}` writes.
fn quoted(text: &str, quote: char) -> Parsed<'_, String> {
    const UNCLOSED: &str = "a quote is not closed";
    let mut read = String::new();
    let mut chars = text.chars();
    loop {
        read.push(match chars.next().ok_or(UNCLOSED)? {
            end if end == quote => return Ok((read, chars.as_str())),
            '\\' => match chars.next().ok_or(UNCLOSED)? {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                '0' => '\0',
                'u' => {
                    let digits: String = chars.by_ref().take_while(|c| *c != '}').collect();
                    let code = digits.strip_prefix('{').and_then(|hex| u32::from_str_radix(hex, 16).ok());
                    code.and_then(char::from_u32).ok_or("\\u must be followed by {HEX}")?
                }
                other => other,
            },
            other => other,
        });
    }
}
