//! Which words of a value differ in a second render. Masks go by this, since they may hide too much.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chartproof_gocompat::Data;

use crate::analysis::secrets::mask::for_each_scalar;

/// `value`, with `mark` in place of each word or other scalar that `twin` does not share. A text
/// keeps its number of lines.
pub(crate) fn blank(value: &Data, twin: Option<&Data>, mark: &str) -> Data {
    match (value, twin) {
        _ if Some(value) == twin => value.clone(),
        (Data::Map(map), _) => Data::Map(
            map.iter()
                .map(|(key, value)| (key.clone(), blank(value, twin.and_then(|it| it.get(key)), mark)))
                .collect(),
        ),
        (Data::List(items), _) => {
            let twins = twin.and_then(Data::as_list).unwrap_or_default();
            items
                .iter()
                .enumerate()
                .map(|(at, item)| blank(item, twins.get(at), mark))
                .collect::<Vec<_>>()
                .into()
        }
        (Data::Str(text), _) => {
            blank_text(text, twin.and_then(Data::as_str).unwrap_or_default(), mark).into()
        }
        _ => mark.into(),
    }
}

pub(crate) fn blank_text(text: &str, twin: &str, mark: &str) -> String {
    let mut twins = twin.split('\n');
    let lines: Vec<String> =
        text.split('\n').map(|line| blank_line(line, twins.next().unwrap_or(""), mark)).collect();
    lines.join("\n")
}

fn blank_line(line: &str, twin: &str, mark: &str) -> String {
    let (words, twins) = (words(line), words(twin));
    if words.len() == twins.len() {
        return words.iter().zip(&twins).map(|(word, twin)| if word == twin { word } else { mark }).collect();
    }
    let head = words.iter().zip(&twins).take_while(|(word, twin)| word == twin).count();
    let ends = words[head..].iter().rev().zip(twins[head..].iter().rev());
    let tail = ends.take_while(|(word, twin)| word == twin).count();
    let middle = if line.is_empty() { "" } else { mark };
    [words[..head].concat().as_str(), middle, words[words.len() - tail..].concat().as_str()].concat()
}

/// Cuts text into runs of the characters of base64, and runs of all others.
pub(crate) fn words(text: &str) -> Vec<&str> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/".contains(byte) || !byte.is_ascii();
    let mut start = 0;
    let runs = text.as_bytes().chunk_by(|a, b| is_word(a) == is_word(b));
    runs.map(|run| {
        start += run.len();
        &text[start - run.len()..start]
    })
    .collect()
}

/// The text that `encoded` holds in base64, if it does.
pub(crate) fn decoded(encoded: &str) -> Option<String> {
    let compact: Vec<u8> = encoded.bytes().filter(|byte| !byte.is_ascii_whitespace()).collect();
    String::from_utf8(BASE64_STANDARD.decode(compact).ok()?).ok()
}

/// How many words of `value` its twin does not share.
pub(crate) fn varying_parts(value: &Data, twin: Option<&Data>) -> usize {
    let mut count = 0;
    for_each_scalar(&fixed_part(value, twin), &mut |text| count += text.matches(GAP).count());
    count
}

/// Marks a varying part where the result is compared and never shown.
const GAP: &str = "\0";

fn fixed_part(value: &Data, twin: Option<&Data>) -> Data {
    let texts = opened(value).zip(twin.and_then(opened));
    let pattern =
        texts.map_or_else(|| blank(value, twin, GAP), |(text, twin)| blank_text(&text, &twin, GAP).into());
    let Some(pattern) = pattern.as_str() else { return pattern };
    // How many lines a key has, and how it is padded, is chance too.
    let pieces: Vec<&str> = pattern.split(GAP).collect();
    let kept = pieces.iter().enumerate().filter_map(|(at, &piece)| {
        let piece = if at > 0 { piece.trim_start_matches('=') } else { piece };
        (at == 0 || at + 1 == pieces.len() || !piece.trim().is_empty()).then_some(piece)
    });
    kept.collect::<Vec<_>>().join(GAP).into()
}

/// A Secret's file is one word of base64, which would hide a real change beside a password.
fn opened(data: &Data) -> Option<String> {
    decoded(data.as_str()?).filter(|text| text.contains([' ', '\n', ':']))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_words_that_vary_are_blanked() {
        assert_eq!(
            blank_text("user: bob\nurl: a://b:x1@c", "user: bob\nurl: a://b:y2@c", "*"),
            "user: bob\nurl: a://b:*@c"
        );
        assert_eq!(blank_text("key: a-b; end", "key: c; end", "*"), "key: *; end");
        assert_eq!(blank_text("é\n\nb\n", "", "*"), "*\n\n*\n");
    }
}
