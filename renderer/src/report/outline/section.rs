//! Findings that are told together.

use super::risk::Risk;
use super::wording::{
    baseline, clauses, count, gather, list, reason, remark, shown, shown_lines, subject, verdict,
};
use super::{Excerpt, FieldDiff};
use crate::report::{CauseKind, Finding, FindingKind, Report, Resource};
use crate::{Error, Location};

/// Between two versions of a chart it can take dozens of files together to make a difference.
const MOST_CAUSES: usize = 4;
/// Refused fields beyond the first few get a line each, up to this many.
const MOST_REFUSALS: usize = 24;

/// Findings that share their causes, in words.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Section {
    /// What is wrong.
    pub entries: Vec<Entry>,
    /// Where in the chart.
    pub excerpts: Vec<Excerpt>,
    /// What else there is to say, a line each.
    pub remarks: Vec<String>,
    /// Ways through, a sentence each. Unlike fixes, they were not tried.
    pub advice: Vec<String>,
    /// The fixes that were tried: a caption such as `fix, checked`, and the lines to write.
    pub fixes: Vec<(String, Vec<String>)>,
}

/// One finding, or the same one on several sides and in several checks.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Entry {
    /// What sort of finding it is.
    pub kind: FindingKind,
    /// For `blocked` and `data-loss`, the object's `changed` or `missing`, which this tells too.
    pub also: Option<FindingKind>,
    /// The object, or what happened where there is none.
    pub title: String,
    /// The object as the report names it, unescaped.
    pub resource: Option<Resource>,
    /// Who has the object, or who differs.
    pub verdict: Option<String>,
    /// Who has the removed lines of `fields`, and who the added ones.
    pub legend: [String; 2],
    /// The fields that differ.
    pub fields: Vec<FieldDiff>,
    /// The files that differ: how, and which.
    pub files: Vec<(&'static str, String)>,
    /// In a suite, the checks that have it.
    pub owners: Vec<Owner>,
    pub(super) reason: Option<String>,
    pub(super) risk: Risk,
    pub(super) is_failed_check: bool,
}

/// A check of a suite that has an [`Entry`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Owner {
    /// The check's position in the suite.
    pub check: usize,
    /// The check's title, and the object's name there if that is not the entry's title.
    pub label: String,
    /// The object as that check names it, unescaped.
    pub resource: Option<Resource>,
}

impl Section {
    /// `findings` is not empty, and all but `unapplied` ones have the same causes.
    pub(super) fn of(report: &Report, folded: &[(&Finding, Option<FindingKind>)]) -> Self {
        let findings = &Vec::from_iter(folded.iter().map(|(finding, _)| *finding))[..];
        let first = findings[0];
        let twins = gather(folded.iter().map(|(finding, also)| {
            let Finding { kind, resource, changes, files, apis, .. } = finding;
            ((format!("{:?}", (kind, resource, changes, files, apis)), *also), *finding)
        }));
        let says_no_more = |at: &Location| {
            at.line.is_none() && first.causes.iter().any(|cause| cause.location.file == at.file)
        };
        let failure =
            Excerpt::of_failure(&first.locations).filter(|_| !first.locations.iter().all(says_no_more));
        let mut excerpts = Vec::from_iter(failure);
        if is_unapplied_file(first) {
            // The verdict gives the reason, which leaves the place.
            let causes = findings.iter().flat_map(|finding| &finding.causes);
            let places = gather(causes.map(|cause| (cause.location.to_string(), &cause.location)));
            excerpts.extend(places.iter().map(|(_, at)| Excerpt::new(at[0], "", &[])));
        } else {
            excerpts.extend(cause_excerpts(findings));
        }
        if excerpts.is_empty() {
            excerpts.extend(first.template.iter().map(|file| Excerpt::new(&Location::file(file), "", &[])));
        }
        Section {
            entries: twins.iter().map(|((_, also), twins)| Entry::of(report, twins, *also)).collect(),
            excerpts,
            remarks: remarks(findings),
            advice: (gather(findings.iter().filter_map(|it| Some((it.advice.as_ref()?, ())))).iter())
                .map(|(advice, _)| shown(advice))
                .collect(),
            fixes: fixes(findings),
        }
    }

    /// Whether it holds only changes to settings and definitions, which a long report may fold away.
    pub fn is_minor(&self) -> bool {
        self.entries.iter().all(|entry| entry.risk.is_minor())
    }

    pub(super) fn of_error(title: String, error: &Error) -> Self {
        let entry = Entry {
            kind: FindingKind::Unchecked,
            also: None,
            title,
            resource: None,
            verdict: Some("the check could not be done".into()),
            legend: Default::default(),
            fields: Vec::new(),
            files: Vec::new(),
            owners: Vec::new(),
            reason: shown_lines(error.message()).next(),
            risk: Risk::UNCHECKED,
            is_failed_check: true,
        };
        Section {
            entries: vec![entry],
            excerpts: Excerpt::of_failure(error.locations()).into_iter().collect(),
            remarks: shown_lines(error.message()).chain(error.hint().map(shown)).collect(),
            advice: Vec::new(),
            fixes: Vec::new(),
        }
    }
}

fn sides<'a>(findings: &[&'a Finding]) -> Vec<&'a str> {
    gather(findings.iter().map(|finding| (&*finding.side, ()))).into_iter().map(|(side, _)| side).collect()
}

fn cause_excerpts(findings: &[&Finding]) -> impl Iterator<Item = Excerpt> {
    let mut causes: Vec<_> = findings[0].causes.iter().enumerate().collect();
    if causes.len() > MOST_CAUSES && !is_refused(findings[0]) {
        // The object's own template says most.
        causes.sort_by_key(|(_, cause)| findings[0].template.as_ref() != Some(&cause.location.file));
    }
    causes.into_iter().take(MOST_CAUSES).map(|(position, cause)| {
        let seen = findings.iter().flat_map(|finding| &finding.causes[position].seen);
        let seen = gather(seen.map(|seen| (&*seen.value, &*seen.side)));
        let label = match &seen[..] {
            [] => cause.fact.clone(),
            // Sides can seem to agree: on the number of a line that differs, or on a mask.
            [(_, sides)] if sides.len() > 1 => {
                let subject = if cause.kind == CauseKind::File { "this" } else { &cause.fact };
                format!("{subject} differs between {}", list(sides))
            }
            _ => {
                let seen = seen.iter().map(|(value, sides)| format!("{value} for {}", list(sides)));
                let seen = clauses(&seen.collect::<Vec<_>>());
                // The fact is named unless the place spells it out.
                match &cause.location.source_line {
                    _ if cause.kind == CauseKind::File => seen,
                    Some(line) if line.contains(&cause.fact) => seen,
                    _ => format!("{}: {seen}", cause.fact),
                }
            }
        };
        // The findings of several templates are reached by several ways; only the shared part is told.
        let shared = findings.iter().map(|finding| {
            cause.via.iter().zip(&finding.causes[position].via).take_while(|(a, b)| a == b).count()
        });
        let mut excerpt = Excerpt::new(&cause.location, &label, &cause.via[..shared.min().unwrap_or(0)]);
        excerpt.trail.splice(..0, cause.location.label.iter().map(shown));
        excerpt
    })
}

/// Whether it is about a file that a tool does not apply, and so has one place and no more to say.
pub(super) fn is_unapplied_file(finding: &Finding) -> bool {
    finding.kind == FindingKind::Unapplied && finding.causes.len() < 2
}

fn is_refused(finding: &Finding) -> bool {
    finding.causes.first().is_some_and(|cause| cause.kind == CauseKind::Field)
}

fn remarks(findings: &[&Finding]) -> Vec<String> {
    let (first, all_sides) = (findings[0], sides(findings));
    let mut remarks = Vec::new();
    let told = if is_refused(first) { MOST_REFUSALS } else { MOST_CAUSES };
    for cause in first.causes.iter().take(told).skip(MOST_CAUSES) {
        remarks.push(shown(format!("{} ({})", cause.fact, Excerpt::new(&cause.location, "", &[]).place)));
    }
    if let left @ 1.. = first.causes.len().saturating_sub(told) {
        remarks.push(format!("and {}, which -o json lists", count(left, "more cause")));
    }
    // Each refused field is enough by itself.
    let joint = first.causes.iter().filter(|cause| cause.kind != CauseKind::Field).count();
    if first.causes.iter().any(|cause| !cause.confirmed) {
        remarks.push("this cause is likely, but no render confirmed it".into());
    } else if joint == 2 {
        remarks.push("it takes both causes together".into());
    } else if joint > 2 {
        remarks.push(format!("it takes all {joint} causes together"));
    }
    let messages = findings.iter().map(|finding| (remark(finding), &*finding.side));
    for (message, sides) in gather(messages.filter(|(message, _)| !message.is_empty())) {
        if sides.len() == all_sides.len() {
            remarks.extend(shown_lines(message));
        } else {
            remarks.extend(shown_lines(&format!("{}: {message}", list(&sides))));
        }
    }
    remarks
}

fn fixes(findings: &[&Finding]) -> Vec<(String, Vec<String>)> {
    let tried = findings.iter().filter_map(|finding| finding.fix.as_ref());
    let all_sides = sides(findings);
    let fixes = gather(tried.map(|fix| (&*fix.text, &*fix.side))).into_iter().map(|(text, sides)| {
        let scope = if sides == all_sides { String::new() } else { format!(" for {}", list(&sides)) };
        (shown(format!("fix{scope}, checked")), shown_lines(text).collect())
    });
    fixes.collect()
}

impl Entry {
    fn of(report: &Report, twins: &[&Finding], also: Option<FindingKind>) -> Self {
        let (finding, sides) = (twins[0], sides(twins));
        let baseline = baseline(report, finding);
        Entry {
            kind: finding.kind,
            also,
            title: finding.resource.as_ref().map_or_else(|| shown(subject(finding, &sides)), shown),
            resource: finding.resource.clone(),
            verdict: verdict(report, finding, &sides).map(shown),
            legend: [shown(baseline), shown(list(&sides))],
            fields: FieldDiff::all_of(finding),
            files: finding.files.iter().map(|file| (file.state.name(), shown(&file.path))).collect(),
            owners: Vec::new(),
            reason: reason(finding).map(shown),
            risk: Risk::of(finding),
            is_failed_check: false,
        }
    }

    /// The labels of its owners, each once: a release has a check for each of its modes.
    pub fn owner_labels(&self) -> Vec<String> {
        let labels = gather(self.owners.iter().map(|owner| (&owner.label, ())));
        labels.into_iter().map(|(label, _)| label.clone()).collect()
    }

    /// Its title, with its first check in a suite, where another may have an object of that name.
    pub fn full_title(&self) -> String {
        match self.owners.first() {
            Some(owner) => format!("{} in {}", self.title, owner.label),
            None => self.title.clone(),
        }
    }

    /// Whether its `fields` are told after the cause and the way through, which say more about a failure or a loss.
    pub fn has_fields_last(&self) -> bool {
        matches!(self.kind, FindingKind::Blocked | FindingKind::DataLoss) && !self.fields.is_empty()
    }

    pub(super) fn is(&self, kind: FindingKind) -> bool {
        self.kind == kind || self.also == Some(kind)
    }

    /// Each name that its object has in some check.
    pub(super) fn titles(&self) -> std::collections::BTreeSet<String> {
        let elsewhere = self.owners.iter().filter_map(|owner| owner.resource.as_ref().map(shown));
        elsewhere.chain([self.title.clone()]).collect()
    }
}
