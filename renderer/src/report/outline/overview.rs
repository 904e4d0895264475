//! What a report opens with: the verdict, and what an upgrade changes at a glance.

use std::collections::{BTreeMap, BTreeSet};

use chartproof_gocompat::Data;

use super::risk::{Role, is_image};
use super::wording::{count, gather, is_upgrade, list, shown};
use super::{Entry, Outline, Section};
use crate::report::kind::{Clause, Headline};
use crate::report::{Change, FieldValue, FindingKind, Report, Side};

/// Clauses on what only differs are left out of a verdict that has this many.
const ENOUGH_CLAUSES: usize = 3;
/// A clean run names this many modes or clusters.
const MOST_LISTED: usize = 8;
/// How many reasons stand below the verdict.
const MOST_REASONS: usize = 3;
/// The finding itself has the rest of a longer reason.
const LONGEST_REASON: usize = 160;

/// What the findings come to, in one sentence. `failed` checks could not be done.
pub(super) fn verdict(reports: &[&Report], sections: &[Section], failed: usize) -> String {
    let outcome = outcome(reports, sections, failed);
    let is_harmless = |entry: &Entry| {
        entry.resource.is_some() && (entry.kind == FindingKind::Missing || !entry.kind.is_grave())
    };
    let is_whole = failed == 0 && reports.iter().all(|report| report.ignored == 0);
    let mut entries = sections.iter().flat_map(|section| &section.entries);
    if !sections.is_empty() && are_upgrades(reports) && is_whole && entries.all(is_harmless) {
        outcome + "; no finding blocks the upgrade"
    } else {
        outcome
    }
}

/// The verdict without its word of comfort, which one check among several cannot give.
pub(super) fn outcome(reports: &[&Report], sections: &[Section], failed: usize) -> String {
    let mut entries: Vec<&Entry> = sections.iter().flat_map(|section| &section.entries).collect();
    entries.retain(|entry| !entry.is_failed_check);
    entries.sort_by_key(|entry| entry.risk);
    let is_upgrade = are_upgrades(reports);
    let mut clauses = Vec::from_iter((failed > 0).then(|| count(failed, "check") + " could not be done"));
    for run in entries.chunk_by(|a, b| a.kind == b.kind) {
        let is_surprise = run[0].kind.row().headline == Headline::Message;
        if run[0].kind.is_grave() || is_surprise || clauses.len() < ENOUGH_CLAUSES {
            clauses.extend(clause(run, is_upgrade));
        }
    }
    match entries.first() {
        Some(first) if clauses.is_empty() => first.title.clone(),
        _ => clauses.join(", "),
    }
}

fn are_upgrades(reports: &[&Report]) -> bool {
    reports.iter().filter(|report| !report.findings.is_empty()).all(|report| is_upgrade(report))
}

impl Outline {
    /// For each of the gravest types of finding, one line on its first object: why it fails or is lost, and where.
    pub fn reasons(&self) -> Vec<String> {
        let mut kinds = BTreeSet::new();
        let mut reasons = Vec::new();
        for section in &self.sections {
            let Some(entry) = section.entries.first().filter(|entry| entry.kind.is_grave()) else { continue };
            let Some(reason) = &entry.reason else { continue };
            if reasons.len() == MOST_REASONS || !kinds.insert(entry.kind) {
                continue;
            }
            let reason = match reason.char_indices().nth(LONGEST_REASON) {
                Some((end, _)) => format!("{}…", &reason[..end]),
                None => reason.clone(),
            };
            let line = section.excerpts.first().map(|excerpt| excerpt.place.clone());
            let check = entry.owners.first().map(|owner| format!("in {}", owner.label));
            let place = Vec::from_iter(line.into_iter().chain(check)).join(", ");
            let place = if place.is_empty() { place } else { format!(" ({place})") };
            reasons.push(format!("{}: {reason}{place}", entry.title));
        }
        reasons
    }
}

/// The chart's version, or its two in an upgrade. Plain manifests have none.
pub(super) fn versions(report: &Report) -> String {
    let (Some(old), Some(new)) = (report.sides.first(), report.sides.last()) else { return String::new() };
    let chart = [new, old].into_iter().find(|side| side.mode.is_some()).map(|side| side.source.clone());
    shown(version_step(old, new).or(chart).unwrap_or_default())
}

/// `entries` are of one kind.
fn clause(entries: &[&Entry], is_upgrade: bool) -> Option<String> {
    let objects = entries.iter().filter(|entry| entry.resource.is_some()).map(|it| it.titles().len()).sum();
    let counted = |number, noun, of_one, of_several| {
        let verb = if number == 1 { of_one } else { of_several };
        (number > 0).then(|| format!("{} {verb}", count(number, noun)))
    };
    let row = entries[0].kind.row();
    let clause = if is_upgrade { row.upgrade_clause.unwrap_or(row.clause) } else { row.clause };
    match clause {
        Clause::Fixed(text) => Some(text.into()),
        Clause::Outcome(text, _) if objects == 0 => Some(text.into()),
        Clause::Outcome(text, word) => Some(format!("{text} {word} {}", count(objects, "object"))),
        Clause::Objects(of_one, of_several) => counted(objects, "object", of_one, of_several),
        Clause::Values(of_one, of_several) => counted(entries.len(), "value", of_one, of_several),
    }
}

/// What was checked, for the one line of a clean run.
pub(super) fn scope(sides: &[Side]) -> String {
    let distinct = |part: fn(&Side) -> Option<String>| {
        let parts = gather(sides.iter().filter_map(part).filter(|it| !it.is_empty()).map(|it| (it, ())));
        Vec::from_iter(parts.into_iter().map(|(part, _)| part))
    };
    let modes =
        distinct(|side| if side.name.contains(':') { Some(side.name.clone()) } else { side.mode.clone() });
    let modes =
        if modes.len() > MOST_LISTED { format!("each of {} modes", modes.len()) } else { list(&modes) };
    let distinct = |part: fn(&Side) -> Option<String>| match &distinct(part)[..] {
        parts @ [first, .., last] if parts.len() > MOST_LISTED => format!("{first} to {last}"),
        parts => list(parts),
    };
    let parts = [
        ("", distinct(|side| Some(side.source.clone()))),
        ("as ", modes),
        ("on ", distinct(|side| side.cluster.clone())),
        ("with Helm ", distinct(|side| side.helm.clone())),
        (
            "",
            sides
                .iter()
                .filter_map(|side| side.objects)
                .max()
                .map(|it| count(it, "object"))
                .unwrap_or_default(),
        ),
    ];
    let parts = parts.iter().filter(|(_, part)| !part.is_empty()).map(|(word, part)| format!("{word}{part}"));
    shown(Vec::from_iter(parts).join(", "))
}

/// The rows that have something to list. Only upgrades have any.
pub(super) fn overview(reports: &[&Report], sections: &[Section]) -> Vec<(&'static str, Vec<String>)> {
    let upgrades = || reports.iter().filter(|report| is_upgrade(report) && !report.findings.is_empty());
    if upgrades().next().is_none() {
        return Vec::new();
    }
    let versions = upgrades().filter_map(|report| version_step(report.sides.first()?, report.sides.last()?));
    let findings = upgrades().flat_map(|report| &report.findings);
    let images = findings.flat_map(|finding| image_steps(&finding.changes));
    let objects = |is_listed: fn(&Entry) -> bool| {
        let entries = sections.iter().flat_map(|section| &section.entries);
        entries.filter(|entry| entry.resource.is_some() && is_listed(entry)).flat_map(Entry::titles).collect()
    };
    let rows: [(_, BTreeSet<String>); 5] = [
        ("versions", versions.map(shown).collect()),
        ("images", images.map(shown).collect()),
        ("removed", objects(|entry| entry.is(FindingKind::Missing))),
        ("added", objects(|entry| entry.is(FindingKind::Extra))),
        ("workloads", objects(|entry| entry.is(FindingKind::Changed) && entry.risk.object == Role::Workload)),
    ];
    let rows = rows.into_iter().filter(|(_, items)| !items.is_empty());
    rows.map(|(word, items)| (word, Vec::from_iter(items))).collect()
}

fn version_step(old: &Side, new: &Side) -> Option<String> {
    let is_chart = old.mode.is_some() && new.mode.is_some();
    let app = match (&old.app_version, &new.app_version) {
        (Some(old), Some(new)) if old != new => format!(", appVersion {old} → {new}"),
        _ => String::new(),
    };
    let differs = old.source != new.source || !app.is_empty();
    (is_chart && differs).then(|| step(&old.source, &new.source, ' ') + &app)
}

/// `name 1 → 2`, or both in full where the names differ.
fn step(old: &str, new: &str, separator: char) -> String {
    match (old.rsplit_once(separator), new.rsplit_once(separator)) {
        (Some((name, _)), Some((same, version))) if name == same => format!("{old} → {version}"),
        _ => format!("{old} → {new}"),
    }
}

/// The images that one object trades, gains or loses.
fn image_steps(changes: &[Change]) -> Vec<String> {
    let mut steps = Vec::new();
    // A container that is renamed goes and comes, with its image or with another tag of it.
    let mut unpaired = BTreeMap::<&str, [Option<&str>; 2]>::new();
    for change in changes {
        let values = [&change.expected, &change.actual].map(Option::as_ref);
        if let (true, [Some(old), Some(new)]) = (is_image(change), values.map(|it| it?.as_str())) {
            steps.push(step(old, new, ':'));
            continue;
        }
        for (side, FieldValue(value)) in values.iter().enumerate().filter_map(|(at, it)| Some((at, (*it)?))) {
            each_image(value, is_image(change), &mut |image| {
                unpaired.entry(image.rsplit_once(':').map_or(image, |it| it.0)).or_default()[side] =
                    Some(image);
            });
        }
    }
    steps.extend(
        unpaired
            .into_values()
            .filter(|[old, new]| old != new)
            .map(|[old, new]| step(old.unwrap_or("(none)"), new.unwrap_or("(none)"), ':')),
    );
    steps
}

fn each_image<'a>(value: &'a Data, is_image: bool, found: &mut dyn FnMut(&'a str)) {
    match value {
        Data::Map(map) => map.iter().for_each(|(key, value)| each_image(value, &**key == "image", found)),
        Data::List(items) => items.iter().for_each(|item| each_image(item, false, found)),
        _ => value.as_str().filter(|_| is_image).into_iter().for_each(found),
    }
}
