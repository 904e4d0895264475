//! Version ranges: `>=1.2 <2 || ^3.1`, `1.2 - 1.4`, `1.x`.

use super::version::{is_identifier_byte, is_number};
use super::{Error, Version};

/// Alternatives, each a list of comparisons that must all hold.
#[derive(Clone, Debug)]
pub struct Range {
    alternatives: Vec<Vec<Comparison>>,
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
        let alternatives = text.split("||").map(parse_alternative).collect::<Option<_>>();
        Ok(Range { alternatives: alternatives.ok_or(Error::Range)? })
    }

    /// Whether Helm 4 refuses the range for its size.
    pub fn is_oversized(text: &str) -> bool {
        text.len() > 512 || text.matches("||").count() >= 32
    }

    /// Whether the version is in the range. A prerelease counts only for an alternative that names one.
    pub fn contains(&self, version: &Version) -> bool {
        self.alternatives.iter().any(|all| {
            (version.prerelease.is_empty() || all.iter().any(|one| !one.version.prerelease.is_empty()))
                && all.iter().all(|one| one.holds(version))
        })
    }
}

fn parse_alternative(text: &str) -> Option<Vec<Comparison>> {
    let mut all = Vec::new();
    let mut rest = text.trim_ascii_start();
    loop {
        let spelled = OPERATORS.iter().find(|(spelling, _)| rest.starts_with(spelling));
        let (spelling, operator) = spelled.copied().unwrap_or(("", Operator::Equal));
        let mut after;
        (rest, after) = split_version(rest[spelling.len()..].trim_ascii_start());
        if let Some(upper) = after_hyphen(after) {
            // Helm rewrites `A - B` as text, with the space before it dropped. So it must come first
            // or follow a comma, and have no operator.
            let before = text[..text.len() - rest.len() - after.len()].trim_ascii_end();
            let follows_span = all.last().is_some_and(|(_, spans)| *spans);
            if !(before.is_empty() || before.ends_with(',') || follows_span && spelling.is_empty()) {
                return None;
            }
            all.push((Comparison::new(Operator::AtLeast, rest)?, false));
            (rest, after) = split_version(upper);
            all.push((Comparison::new(Operator::AtMost, rest)?, true));
        } else {
            all.push((Comparison::new(operator, rest)?, false));
        }
        rest = after.trim_ascii_start();
        if rest.is_empty() {
            return Some(all.into_iter().map(|(comparison, _)| comparison).collect());
        } else if let Some(next) = rest.strip_prefix(',') {
            rest = next.trim_ascii_start();
        } else if rest.len() == after.len() && !all.last().is_some_and(|(_, spans)| *spans) {
            return None;
        }
    }
}

/// What follows a hyphen that has white space on both sides.
fn after_hyphen(text: &str) -> Option<&str> {
    let spaced = |text| Some(str::trim_ascii_start(text)).filter(|rest| rest.len() < text.len());
    spaced(spaced(text)?.strip_prefix('-')?)
}

/// Splits off what may be a version with wildcards.
fn split_version(text: &str) -> (&str, &str) {
    let part_of_it = |byte: u8| is_identifier_byte(byte) || matches!(byte, b'.' | b'+' | b'*' | b'|');
    text.split_at(text.bytes().position(|byte| !part_of_it(byte)).unwrap_or(text.len()))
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
            // Helm's grammar lets a bar through here, and never looks closer at what follows a wildcard.
            if part.is_empty() || !part.bytes().all(|byte| byte.is_ascii_digit() || b"xX*|".contains(&byte)) {
                return None;
            }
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
