//! The longest name that a release of the chart can have.

use super::blame::{Faults, faults};
use super::search::{Explorer, Progress, identity};
use super::trial::Trial;
use crate::Result;
use crate::analysis::note;
use crate::analysis::validity::unusable;
use crate::report::Note;

/// Helm refuses a longer name.
const LONGEST: usize = 53;
/// Names of up to this length are common, so a chart must take them.
const COMMON: usize = 30;

/// Finds the longest name with which nothing is wrong that is not with the release's own.
pub(super) fn longest(explorer: &Explorer<'_>, progress: &mut Progress) -> Result<Note> {
    let mut works = explorer.inputs.release.name.len();
    let mut fails: Option<(usize, Faults)> = None;
    let mut length = LONGEST;
    while length > works {
        let found = attempt(explorer, length, progress)?;
        if found.failure.is_none() && found.problems.is_empty() {
            works = length;
        } else {
            fails = Some((length, found));
        }
        length = fails.as_ref().map_or(works, |(length, _)| (works + length) / 2);
    }
    // A chart that refuses a long name with a message of its own has no problem to report.
    if let Some((_, found)) = fails
        && works < COMMON
    {
        progress.problems.extend(found.problems);
    }
    Ok(note("longest-name", format!("the longest release name that works has {works} characters")))
}

fn attempt(explorer: &Explorer<'_>, length: usize, progress: &Progress) -> Result<Faults> {
    let mut release = explorer.inputs.release.clone();
    // Helpers treat a name that holds the chart's otherwise, so the release's own stays in it.
    release.name = format!("{:x<length$}", release.name);
    let side = format!("a release name of {length} characters");
    let run = explorer.render(&side, release, &Trial::default());
    let mut found = faults(&explorer.base, &run, &Trial::default())?;
    // Every object has another name now, so the faults that it had before count as new.
    found.problems.retain(|it| !progress.told.contains(&identity(&it.finding)));
    let base = explorer.base.run;
    if !unusable(base, base).is_empty() {
        found.problems.retain(|it| !it.finding.causes.is_empty());
    }
    Ok(found)
}
