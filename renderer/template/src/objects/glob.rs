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
    AnyOf(Vec<Glob>),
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
        let mut reached = vec![false; name.len() + 1];
        reached[0] = true;
        self.advance(cx, &name, &mut reached)?;
        Ok(reached[name.len()])
    }

    /// Turns the positions in `name` where a match may start into those where it may end.
    fn advance(&self, cx: &Context<'_>, name: &[char], reached: &mut [bool]) -> Result<()> {
        for part in &self.0 {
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
                Part::AnyOf(choices) => {
                    let starts = reached.to_vec();
                    reached.fill(false);
                    for choice in choices {
                        let mut ends = starts.clone();
                        cx.descend(|| choice.advance(cx, name, &mut ends))?;
                        reached.iter_mut().zip(ends).for_each(|(reached, end)| *reached |= end);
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
    fn accepts(&self, character: char) -> bool {
        match self {
            Part::Literal(literal) => *literal == character,
            Part::One | Part::WithinFolder => character != '/',
            Part::Anything | Part::AnyOf(_) => true,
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
            return Ok(Some(Part::AnyOf(choices)));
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
