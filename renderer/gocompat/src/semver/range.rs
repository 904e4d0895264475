//! Version ranges: `>=1.2 <2 || ^3.1`, `1.2 - 1.4`, `1.x`.

use std::borrow::Cow;

use super::version::{is_identifier_byte, is_number};
use super::{Error, Version};

/// Alternatives, each a list of comparisons that must all hold.
#[derive(Clone, Debug)]
pub struct Range {
    alternatives: Vec<Vec<Comparison>>,
}

/// When a range admits a version such as `1.30.4-eks`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prereleases {
    /// Where any comparison of an alternative names a prerelease.
    ByAlternative,
    /// Where each one does, but for `!=` with a whole version, as before Helm 3.19.
    ByComparison,
}

#[derive(Clone, Debug)]
struct Comparison {
    operator: Operator,
    /// With zeros for the numbers that were left open.
    version: Version,
    /// How many numbers stand before the first that is missing or a wildcard.
    given: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Operator {
    Equal,
    NotEqual,
    Greater,
    Less,
    AtLeast,
    AtMost,
    Tilde,
    Caret,
}

/// Longer spellings stand before their prefixes.
const OPERATORS: [(&str, Operator); 11] = [
    (">=", Operator::AtLeast),
    ("=>", Operator::AtLeast),
    ("<=", Operator::AtMost),
    ("=<", Operator::AtMost),
    ("!=", Operator::NotEqual),
    ("~>", Operator::Tilde),
    ("=", Operator::Equal),
    (">", Operator::Greater),
    ("<", Operator::Less),
    ("~", Operator::Tilde),
    ("^", Operator::Caret),
];

impl Range {
    /// Reads a range, as `NewConstraint` does.
    pub fn parse(text: &str) -> Result<Range, Error> {
        let alternatives = spell_out_spans(text).split("||").map(parse_alternative).collect::<Option<_>>();
        Ok(Range { alternatives: alternatives.ok_or(Error::Range)? })
    }

    /// Whether Helm 4 refuses the range for its size.
    pub fn is_oversized(text: &str) -> bool {
        text.len() > 512 || text.matches("||").count() >= 32
    }

    /// Whether the version is in the range. A prerelease counts only for an alternative that names one.
    pub fn contains(&self, version: &Version) -> bool {
        self.admits(version, Prereleases::ByAlternative)
    }

    /// Whether the version is in the range, under either rule for prereleases.
    pub fn admits(&self, version: &Version, prereleases: Prereleases) -> bool {
        let names_one = |one: &Comparison| !one.version.prerelease.is_empty();
        let is_open = |all: &[Comparison]| match prereleases {
            Prereleases::ByAlternative => all.iter().any(names_one),
            Prereleases::ByComparison => {
                all.iter().all(|one| names_one(one) || (one.operator, one.given) == (Operator::NotEqual, 3))
            }
        };
        self.alternatives.iter().any(|all| {
            (version.prerelease.is_empty() || is_open(all)) && all.iter().all(|one| one.holds(version))
        })
    }
}

/// Turns each `A - B` into `>= A, <= B `. Helm does this to the text and drops the space before it,
/// so `>0 1 - 2` is malformed. It also takes bars for part of a number, so `1||2 - 3` holds for 9.
fn spell_out_spans(text: &str) -> Cow<'_, str> {
    let (mut spelled, mut copied) = (String::new(), 0);
    for (hyphen, _) in text.match_indices('-') {
        let Some(before) = text.get(copied..hyphen) else { continue };
        let (left, right) = (before.trim_ascii_end(), text[hyphen + 1..].trim_ascii_start());
        let spaced = left.len() < before.len() && hyphen + 1 + right.len() < text.len();
        let (upper, rest) = split_version(right);
        let is_version =
            |&start: &usize| left.get(start..).is_some_and(|lower| split_version(lower).1.is_empty());
        if spaced
            && !upper.is_empty()
            && let Some(start) = (left.len().saturating_sub(Version::LONGEST)..left.len()).find(is_version)
        {
            spelled.extend([left[..start].trim_ascii_end(), ">= ", &left[start..], ", <= ", upper, " "]);
            copied = text.len() - rest.trim_ascii_start().len();
        }
    }
    if copied == 0 { text.into() } else { (spelled + &text[copied..]).into() }
}

fn parse_alternative(text: &str) -> Option<Vec<Comparison>> {
    let mut all = Vec::new();
    let mut rest = text.trim_ascii_start();
    loop {
        let spelled = OPERATORS.iter().find(|(spelling, _)| rest.starts_with(spelling));
        let (spelling, operator) = spelled.copied().unwrap_or(("", Operator::Equal));
        let (version, after) = split_version(rest[spelling.len()..].trim_ascii_start());
        all.push(Comparison::new(operator, version)?);
        rest = match after.trim_ascii_start() {
            "" => return Some(all),
            next if next.starts_with(',') => next[1..].trim_ascii_start(),
            next if next.len() < after.len() => next,
            _ => return None,
        };
    }
}

/// Splits off the longest start that has the shape of a version with wildcards.
fn split_version(text: &str) -> (&str, &str) {
    /// Skips `mark` and up to `most` parts with dots between them, if there is one such part.
    fn skip<'a>(mut text: &'a str, mut mark: &str, most: usize, in_part: fn(u8) -> bool) -> &'a str {
        for _ in 0..most {
            let Some(part) = text.strip_prefix(mark) else { break };
            match part.bytes().take_while(|&byte| in_part(byte)).count() {
                0 => break,
                len => (text, mark) = (&part[len..], "."),
            }
        }
        text
    }
    let prefix = if text.starts_with('v') { "v" } else { "" };
    let mut rest = skip(text, prefix, 3, |byte| byte.is_ascii_digit() || b"xX*|".contains(&byte));
    if rest.len() < text.len() {
        for mark in ["-", "+"] {
            rest = skip(rest, mark, usize::MAX, is_identifier_byte);
        }
    }
    text.split_at(text.len() - rest.len())
}

impl Comparison {
    fn new(operator: Operator, text: &str) -> Option<Comparison> {
        let text = text.strip_prefix('v').unwrap_or(text);
        let (core, suffix) = text.split_at(text.find(['-', '+']).unwrap_or(text.len()));
        let mut version = match suffix {
            "" => Version::default(),
            _ => Version::parse(&format!("0{suffix}")).ok()?,
        };
        let mut slots = [&mut version.major, &mut version.minor, &mut version.patch];
        let mut given = 0;
        for (index, part) in core.split('.').enumerate() {
            let slot = slots.get_mut(index)?;
            // Helm never looks at what follows a wildcard.
            if given == index && !matches!(part, "x" | "X" | "*") {
                **slot = part.parse().ok().filter(|_| is_number(part))?;
                given += 1;
            }
        }
        Some(Comparison { operator, version, given })
    }

    /// With no number given, most operators compare with 0.0.0 in part: `<=*` holds for 0.0.x alone.
    fn holds(&self, version: &Version) -> bool {
        let own = &self.version;
        let (theirs, ours) =
            ([version.major, version.minor, version.patch], [own.major, own.minor, own.patch]);
        let first = |count: usize| theirs[..count].cmp(&ours[..count]);
        match (self.operator, self.given) {
            (Operator::Equal, 3) => version == own,
            (Operator::Equal | Operator::Tilde, 0 | 3) if ours == [0; 3] => version >= own,
            (Operator::Equal | Operator::Tilde, given) => version >= own && first(given.min(2)).is_eq(),
            (Operator::NotEqual, 1) => first(1).is_ne(),
            (Operator::NotEqual, 2) => first(2).is_ne() || version.prerelease != own.prerelease,
            (Operator::NotEqual, _) => version != own,
            (Operator::Greater, given @ (1 | 2)) => first(given).is_gt(),
            (Operator::Greater, _) => version > own,
            (Operator::Less, _) => version < own,
            (Operator::AtLeast, _) => version >= own,
            (Operator::AtMost, 3) => version <= own,
            (Operator::AtMost, 1) => first(1).is_le(),
            (Operator::AtMost, _) => first(2).is_le(),
            (Operator::Caret, given) => {
                let fixed = (1..3).find(|&count| ours[count - 1] > 0 || given == count).unwrap_or(3);
                version >= own && first(fixed).is_eq()
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_hold_what_helm_says() {
        for (range, version, expected) in [
            (">=1.19-0", "v1.30.4-eks-a737599", true),
            (">=1.19", "v1.30.4-eks-a737599", false),
            (">= 1.19-0, < 2", "1.30.4-eks", true),
            ("1.2 - 1.4", "1.4.9", true),
            ("1.x || ^0.2.3", "0.3.0", false),
            ("~1.2", "1.2.9", true),
            (">1.2", "1.2.9", false),
            ("*", "7", true),
        ] {
            let found = Range::parse(range).unwrap().contains(&Version::parse(version).unwrap());
            assert_eq!(found, expected, "{version} in {range}");
        }
        for range in ["", "1 ||", ">=1<2", "1,", "latest", "==1", "1.2.3.4"] {
            assert!(Range::parse(range).is_err(), "{range}");
        }
    }
}
