//! The patterns of `.Files.Glob`: `*`, `**`, `?`, `[a-z]`, `[!abc]`, `{a,b}` and `\`.

use std::iter::Peekable;
use std::str::Chars;

use chartproof_gocompat::utf8;

use crate::context::Context;
use crate::error::Result;

pub struct Glob(Vec<Part>);

enum Part {
    Literal(char),
    /// `?`.
    One,
    /// `*`.
    WithinFolder,
    /// `**`.
    Anything,
    /// One range or one list of characters, never a mixture.
    Class {
        is_negated: bool,
        ranges: Vec<(char, char)>,
    },
    AnyOf {
        choices: Vec<Glob>,
        /// The one length that Helm's matcher takes the choices to have, and holds them to beside a
        /// part of fixed length. It overlooks those with a `*` that come first.
        len: Option<usize>,
    },
}

type Pattern<'a> = Peekable<Chars<'a>>;

impl Glob {
    /// `None` if the pattern is malformed.
    pub fn parse(cx: &Context<'_>, pattern: &[u8]) -> Result<Option<Glob>> {
        cx.heap.check_room(pattern.len() * 2 * size_of::<Part>())?;
        let Ok(pattern) = str::from_utf8(pattern) else { return Ok(None) };
        sequence(cx, &mut pattern.chars().peekable(), false)
    }

    pub fn matches(&self, cx: &Context<'_>, name: &[u8]) -> Result<bool> {
        let name: Vec<char> = utf8::runes(name).map(|(character, _)| character).collect();
        if let Some((before, after)) = self.around_anything() {
            // Helm's matcher lets the two ends overlap, so `a/**/b` matches `a/b`.
            return Ok(name.starts_with(&before) && name.ends_with(&after));
        }
        let mut reached = vec![false; name.len() + 1];
        reached[0] = true;
        self.advance(cx, &name, &mut reached)?;
        Ok(reached[name.len()])
    }

    /// The text at each end, if the pattern is one `**` between plain text.
    fn around_anything(&self) -> Option<(Vec<char>, Vec<char>)> {
        let text = |parts: &[Part]| -> Option<Vec<char>> {
            parts
                .iter()
                .map(|part| if let Part::Literal(literal) = part { Some(*literal) } else { None })
                .collect()
        };
        let middle = self.0.iter().position(|part| matches!(part, Part::Anything))?;
        text(&self.0[..middle]).zip(text(&self.0[middle + 1..]))
    }

    /// Turns the positions in `name` where a match may start into those where it may end.
    fn advance(&self, cx: &Context<'_>, name: &[char], reached: &mut [bool]) -> Result<()> {
        for (position, part) in self.0.iter().enumerate() {
            if !reached.contains(&true) {
                break;
            }
            cx.spend(1 + name.len() as u64 / 64)?;
            match part {
                Part::WithinFolder | Part::Anything => {
                    for (at, &character) in name.iter().enumerate() {
                        reached[at + 1] |= reached[at] && part.accepts(character);
                    }
                }
                Part::AnyOf { choices, len } => {
                    let starts = reached.to_vec();
                    reached.fill(false);
                    let neighbours = [position.wrapping_sub(1), position + 1].map(|at| self.0.get(at));
                    let len =
                        len.filter(|_| neighbours.into_iter().flatten().any(|part| part.len().is_some()));
                    for choice in choices {
                        let mut ends = starts.clone();
                        cx.descend(|| choice.advance(cx, name, &mut ends))?;
                        for (at, is_end) in ends.into_iter().enumerate() {
                            reached[at] |= is_end && len.is_none_or(|len| at >= len && starts[at - len]);
                        }
                    }
                }
                _ => {
                    for (at, &character) in name.iter().enumerate().rev() {
                        reached[at + 1] = reached[at] && part.accepts(character);
                    }
                    reached[0] = false;
                }
            }
        }
        Ok(())
    }
}

impl Part {
    /// How many characters it matches, if always the same.
    fn len(&self) -> Option<usize> {
        match self {
            Part::WithinFolder | Part::Anything => None,
            Part::AnyOf { len, .. } => *len,
            _ => Some(1),
        }
    }

    fn accepts(&self, character: char) -> bool {
        match self {
            Part::Literal(literal) => *literal == character,
            Part::One | Part::WithinFolder => character != '/',
            Part::Anything | Part::AnyOf { .. } => true,
            Part::Class { is_negated, ranges } => {
                ranges.iter().any(|&(low, high)| (low..=high).contains(&character)) != *is_negated
            }
        }
    }
}

fn sequence(cx: &Context<'_>, pattern: &mut Pattern<'_>, in_braces: bool) -> Result<Option<Glob>> {
    let mut parts = Vec::new();
    while let Some(character) = pattern.next_if(|character| !(in_braces && matches!(character, ',' | '}'))) {
        let part = match character {
            '?' => Some(Part::One),
            '*' if pattern.next_if_eq(&'*').is_some() => Some(Part::Anything),
            '*' => Some(Part::WithinFolder),
            '[' => class(pattern),
            '{' => cx.descend(|| choices(cx, pattern))?,
            '\\' if pattern.peek().is_none() => break,
            '\\' => pattern.next().map(Part::Literal),
            _ => Some(Part::Literal(character)),
        };
        let Some(part) = part else { return Ok(None) };
        parts.push(part);
    }
    Ok(Some(Glob(parts)))
}

/// The end of the pattern closes a brace too.
fn choices(cx: &Context<'_>, pattern: &mut Pattern<'_>) -> Result<Option<Part>> {
    let mut choices = Vec::new();
    loop {
        let Some(choice) = sequence(cx, pattern, true)? else { return Ok(None) };
        choices.push(choice);
        if pattern.next() != Some(',') {
            let lens = choices.iter().map(|choice| choice.0.iter().map(Part::len).sum::<Option<usize>>());
            let mut lens = lens.skip_while(Option::is_none);
            let len = lens.next().flatten().filter(|&len| lens.all(|other| other == Some(len)));
            return Ok(Some(Part::AnyOf { choices, len }));
        }
    }
}

fn class(pattern: &mut Pattern<'_>) -> Option<Part> {
    let is_negated = pattern.next_if_eq(&'!').is_some();
    let mut ranges = Vec::new();
    if pattern.clone().nth(1) == Some('-') {
        let (low, high) = (pattern.next()?, pattern.nth(1)?);
        ranges.extend((low <= high).then_some((low, high)));
    } else {
        while let Some(character) = pattern.next_if(|&character| character != ']') {
            let character = if character == '\\' { pattern.next()? } else { character };
            ranges.push((character, character));
        }
    }
    (pattern.next() == Some(']') && !ranges.is_empty()).then_some(Part::Class { is_negated, ranges })
}
