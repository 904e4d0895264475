//! Splits an expression into its words, signs and literals.

use chartproof_gocompat::strconv;

use super::Value;
use crate::syntax::split_digits;

/// The longer ones first.
const SIGNS: [&str; 24] = [
    "&&", "||", "==", "!=", "<=", ">=", "<", ">", "+", "-", "*", "/", "%", "!", "?", ":", ".", ",", "(", ")",
    "[", "]", "{", "}",
];

pub enum Token<'s> {
    Word(&'s str),
    Sign(&'s str),
    /// Without its sign, so that the least integer can be written.
    Digits(u64),
    Literal(Value),
}

pub fn tokens(source: &str) -> Option<Vec<Token<'_>>> {
    let mut tokens = Vec::new();
    let mut rest = source.trim_start();
    while !rest.is_empty() {
        if rest.starts_with("//") {
            rest = rest.split_once('\n').map_or("", |(_, after)| after).trim_start();
            continue;
        }
        let (token, after) = token(rest)?;
        tokens.push(token);
        rest = after.trim_start();
    }
    Some(tokens)
}

fn token(text: &str) -> Option<(Token<'_>, &str)> {
    if text.strip_prefix('.').unwrap_or(text).starts_with(|letter: char| letter.is_ascii_digit()) {
        return number(text);
    }
    if let Some(sign) = SIGNS.iter().find(|sign| text.starts_with(**sign)) {
        return Some((Token::Sign(sign), &text[sign.len()..]));
    }
    let (word, rest) =
        text.split_at(text.bytes().take_while(|it| it.is_ascii_alphanumeric() || *it == b'_').count());
    let prefix = word.to_ascii_lowercase();
    if rest.starts_with(['\'', '"']) && matches!(&*prefix, "" | "r" | "b" | "br") {
        let is_bytes = prefix.starts_with('b');
        let (bytes, rest) = quoted(rest, prefix.ends_with('r'), is_bytes)?;
        let value = if is_bytes { Value::Bytes(bytes.into()) } else { str::from_utf8(&bytes).ok()?.into() };
        return Some((Token::Literal(value), rest));
    }
    let token = match word {
        "" => return None,
        "true" | "false" => Token::Literal(Value::Bool(word == "true")),
        "null" => Token::Literal(Value::Null),
        "in" => Token::Sign(word),
        _ => Token::Word(word),
    };
    Some((token, rest))
}

fn number(text: &str) -> Option<(Token<'_>, &str)> {
    let (whole, rest) = match text.strip_prefix("0x") {
        Some(digits) => {
            let (digits, rest) = digits.split_at(digits.bytes().take_while(u8::is_ascii_hexdigit).count());
            (u64::from_str_radix(digits, 16).ok()?, rest)
        }
        None => {
            let (digits, rest) = split_digits(text);
            let after_float = after_exponent(after_digits(rest.strip_prefix('.')).unwrap_or(rest));
            if after_float.len() < rest.len() {
                let written = &text[..text.len() - after_float.len()];
                return Some((Token::Literal(Value::Double(written.parse().ok()?)), after_float));
            }
            (digits.parse().ok()?, rest)
        }
    };
    match rest.strip_prefix(['u', 'U']) {
        Some(rest) => Some((Token::Literal(Value::Uint(whole)), rest)),
        None => Some((Token::Digits(whole), rest)),
    }
}

/// What follows the digits that `text` starts with, if it starts with any.
fn after_digits(text: Option<&str>) -> Option<&str> {
    let (digits, rest) = split_digits(text?);
    (!digits.is_empty()).then_some(rest)
}

fn after_exponent(text: &str) -> &str {
    let exponent = text.strip_prefix(['e', 'E']).map(|it| it.strip_prefix(['+', '-']).unwrap_or(it));
    after_digits(exponent).unwrap_or(text)
}

/// The contents of the string that `text` starts with, and what follows it.
fn quoted(text: &str, is_raw: bool, is_bytes: bool) -> Option<(Vec<u8>, &str)> {
    let is_tripled = text.starts_with("'''") || text.starts_with("\"\"\"");
    let (quotes, mut rest) = text.split_at(if is_tripled { 3 } else { 1 });
    let mut contents = Vec::new();
    while !rest.starts_with(quotes) {
        let mut letter = rest.chars().next()?;
        let mut width = letter.len_utf8();
        let mut is_one_byte = false;
        if letter == '\\' && !is_raw {
            // The escapes are Go's, and these four as well.
            if let Some(plain @ ('\'' | '"' | '`' | '?')) = rest[1..].chars().next() {
                letter = plain;
                width = 2;
            } else {
                let escape = strconv::unquote_char(rest.as_bytes(), 0)?;
                letter = escape.value;
                width = escape.width;
                is_one_byte = is_bytes && !escape.multibyte;
            }
        }
        if is_one_byte {
            contents.push(letter as u8);
        } else {
            contents.extend(letter.encode_utf8(&mut [0; 4]).bytes());
        }
        rest = &rest[width..];
    }
    Some((contents, &rest[quotes.len()..]))
}
