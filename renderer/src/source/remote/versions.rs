//! Picks one of the versions that a server offers.

use chartproof_gocompat::semver::{Range, Version};

use crate::source::failure;
use crate::{Error, Result};

/// The position in `offered` of the version that is spelled as `wanted`, or else of the highest in that
/// range. `chart` names the chart and its server for an error.
pub(super) fn choose(offered: &[&str], wanted: Option<&str>, chart: &str) -> Result<usize> {
    if let Some(exact) = offered.iter().position(|version| Some(*version) == wanted) {
        return Ok(exact);
    }
    let mut ranked: Vec<_> =
        offered.iter().enumerate().filter_map(|(at, text)| Some((Version::parse(text).ok()?, at))).collect();
    ranked.sort_by(|a, b| b.0.cmp(&a.0));
    let text = wanted.unwrap_or("*");
    let range = Range::parse(text);
    if let Some((_, at)) =
        ranked.iter().find(|(version, _)| range.as_ref().is_ok_and(|it| it.contains(version)))
    {
        return Ok(*at);
    }
    if ranked.is_empty() {
        return Err(failure(format!("{chart} has no versions")));
    }
    let nearest: Vec<_> = nearest(&ranked, text).iter().map(|(_, at)| offered[*at]).collect();
    let nearest = nearest.join(", ");
    Err(match (wanted, range) {
        (None, _) => {
            failure(format!("{chart} has only prereleases")).with_hint(format!("use --devel for {nearest}"))
        }
        (_, Ok(_)) => {
            failure(format!("{chart} has no version {text}")).with_hint(format!("the nearest are {nearest}"))
        }
        (_, Err(_)) => Error::input(format!("{text:?} is neither a version of {chart} nor a range"))
            .with_hint(format!("the nearest are {nearest}")),
    })
}

/// The versions around the first one that `wanted` mentions. `ranked` has the highest first.
fn nearest<'a>(ranked: &'a [(Version, usize)], wanted: &str) -> &'a [(Version, usize)] {
    const SHOWN: usize = 5;
    let numbers = wanted.trim_start_matches(|c: char| !c.is_ascii_digit());
    let numbers = numbers.split(|c: char| !c.is_ascii_digit() && c != '.').next().unwrap_or_default();
    let above = Version::parse(numbers.trim_end_matches('.'))
        .map_or(0, |mentioned| ranked.partition_point(|(version, _)| *version > mentioned));
    let start = above.saturating_sub(SHOWN / 2).min(ranked.len().saturating_sub(SHOWN));
    &ranked[start..ranked.len().min(start + SHOWN)]
}

#[cfg(test)]
mod tests {
    use super::*;

    const OFFERED: [&str; 9] =
        ["1.2", "0.1.0", "1.10.0", "1.2.5", "v1.9.0", "2.0.0-rc.1", "0.2.0", "0.3.0", "junk"];

    #[test]
    fn the_exact_spelling_wins_and_then_the_highest() {
        for (wanted, chosen) in [
            (None, "1.10.0"),
            (Some("1.2"), "1.2"),
            (Some("~1.2"), "1.2.5"),
            (Some("1.9.0"), "v1.9.0"),
            (Some(">0.0.0-0"), "2.0.0-rc.1"),
        ] {
            assert_eq!(OFFERED[choose(&OFFERED, wanted, "a").unwrap()], chosen, "{wanted:?}");
        }
    }

    #[test]
    fn an_unknown_version_gets_its_neighbours() {
        let hint = |wanted| choose(&OFFERED, Some(wanted), "a").unwrap_err().hint().unwrap().to_owned();
        assert_eq!(hint("0.2.5"), "the nearest are 1.2.5, 1.2, 0.3.0, 0.2.0, 0.1.0");
        assert_eq!(hint("^7.x"), "the nearest are 2.0.0-rc.1, 1.10.0, v1.9.0, 1.2.5, 1.2");
        assert!(choose(&["1.0.0-a"], None, "a").unwrap_err().to_string().contains("--devel"));
    }
}
