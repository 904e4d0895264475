//! A report put into words and order, which every format for people prints.
//!
//! Each string here has been through [`printable`](super::printable), so a format has only its own
//! syntax to escape. The wording may change between releases; programs should read the report itself.

mod excerpt;
mod section;
mod wording;

use std::collections::HashMap;

use super::{Check, Finding, FindingKind, Fix, Report, Suite};
pub use excerpt::Excerpt;
use section::gather;
pub use section::{Entry, FieldDiff, Section};
use wording::{count, list, shown};

/// A [`Report`] in words, for writing a format of one's own. Every string is one line, and
/// [`printable`](super::printable).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outline {
    /// For each side: its name, source, cluster, Helm and number of objects.
    pub sides: Vec<[String; 5]>,
    /// The findings, lost objects first, with those that share their causes in one section.
    pub sections: Vec<Section>,
    /// Each note, with the objects that it is about.
    pub notes: Vec<(String, Vec<String>)>,
    /// Such as `3 findings: 2 missing, 1 changed`.
    pub summary: String,
    /// The smallest fix for each side.
    pub remedies: Vec<Remedy>,
}

/// A [`Fix`] in words.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Remedy {
    /// Such as `for chart, which mends 2 of its 3 findings`.
    pub scope: String,
    /// What to write.
    pub lines: Vec<String>,
}

impl Report {
    /// The report in words.
    pub fn outline(&self) -> Outline {
        let mut findings: Vec<&Finding> = self.findings.iter().collect();
        // A sweep reads best in the order of its versions.
        let position = |finding: &Finding| self.sides.iter().position(|side| side.name == finding.side);
        findings.sort_by_key(|finding| (finding.kube_version.as_ref().and(position(finding)), finding.kind));

        let (mut groups, mut places) = (Vec::<Vec<&Finding>>::new(), HashMap::new());
        for finding in findings {
            let place = *places.entry(section_key(finding)).or_insert(groups.len());
            groups.resize_with(groups.len().max(place + 1), Vec::new);
            groups[place].push(finding);
        }
        Outline {
            sides: self.side_rows(),
            sections: groups.iter().map(|group| Section::of(self, group)).collect(),
            notes: self.note_rows(),
            summary: self.summary(),
            remedies: self.remedies(),
        }
    }

    /// One of the report's findings in words, by itself.
    pub fn section(&self, finding: &Finding) -> Section {
        Section::of(self, &[finding])
    }

    fn side_rows(&self) -> Vec<[String; 5]> {
        let rows = self.sides.iter().map(|side| {
            [
                shown(&side.name),
                shown(&side.source),
                side.cluster.as_ref().map(shown).unwrap_or_default(),
                side.helm.as_ref().map(|helm| shown(format!("Helm {helm}"))).unwrap_or_default(),
                side.objects.map_or("does not render".into(), |objects| count(objects, "object")),
            ]
        });
        rows.collect()
    }

    /// A note that several sides have is told once.
    fn note_rows(&self) -> Vec<(String, Vec<String>)> {
        let mut folded: Vec<(&super::Note, Vec<&str>)> = Vec::new();
        for note in &self.notes {
            let sides = note.sides.iter().map(String::as_str);
            let twin = folded
                .iter_mut()
                .find(|(other, _)| other.message == note.message && other.resources == note.resources);
            match twin {
                Some((_, known)) => known.extend(sides),
                None => folded.push((note, sides.collect())),
            }
        }
        let rows = folded.into_iter().map(|(note, sides)| {
            let is_named = |side: &&str| note.message.split([' ', ',']).any(|word| word == *side);
            let text = if sides.len() == self.sides.len() || sides.iter().all(is_named) {
                shown(&note.message)
            } else {
                shown(format!("{}: {}", list(&sides), note.message))
            };
            (text, note.resources.iter().map(shown).collect())
        });
        rows.collect()
    }

    fn summary(&self) -> String {
        tally(self.findings.iter(), self.ignored)
    }

    /// A fix that serves several sides is told once.
    fn remedies(&self) -> Vec<Remedy> {
        let remedy = |(text, fixes): (&str, Vec<&Fix>)| {
            let sides: Vec<_> = fixes.iter().map(|fix| &*fix.side).collect();
            let mends: usize = fixes.iter().map(|fix| fix.mends).sum();
            let findings = self.findings.iter().filter(|finding| sides.contains(&&*finding.side)).count();
            let owner = if sides.len() == 1 { "its" } else { "their" };
            let reach = match findings {
                1 => format!("{owner} finding"),
                2 if mends >= 2 => format!("both {owner} findings"),
                _ if mends >= findings => format!("all {findings} of {owner} findings"),
                _ => format!("{mends} of {owner} {findings} findings"),
            };
            let scope = shown(format!("for {}, which mends {reach}", list(&sides)));
            Remedy { scope, lines: text.lines().map(shown).collect() }
        };
        gather(self.fixes.iter().map(|fix| (&*fix.text, fix))).into_iter().map(remedy).collect()
    }
}

/// Equal for findings that are told together: those with the same causes, whichever side they are on,
/// and, without a cause, those that say the same of the same object.
fn section_key(finding: &Finding) -> String {
    let Finding { kind, causes, kube_version, message, locations, resource, .. } = finding;
    let causes: Vec<_> = causes.iter().map(|cause| (&cause.fact, &cause.location, cause.confirmed)).collect();
    if causes.is_empty() || *kind == FindingKind::RenderFailed {
        format!("{:?}", (kube_version, causes, kind, resource, message, locations))
    } else {
        format!("{:?}", (kube_version, causes))
    }
}

fn tally<'a>(findings: impl Iterator<Item = &'a Finding>, ignored: usize) -> String {
    let mut kinds: Vec<FindingKind> = findings.map(|finding| finding.kind).collect();
    kinds.sort_unstable();
    let parts: Vec<_> =
        kinds.chunk_by(|a, b| a == b).map(|run| format!("{} {}", run.len(), run[0])).collect();
    let found = match kinds.len() {
        0 => "no findings".to_owned(),
        total => format!("{}: {}", count(total, "finding"), parts.join(", ")),
    };
    if ignored == 0 { found } else { format!("{found} ({ignored} ignored)") }
}

impl Suite {
    /// One line, such as `5 checks, 1 could not be done; 2 findings: 2 missing`.
    pub fn summary(&self) -> String {
        if let Some(report) = self.lone() {
            return report.summary();
        }
        let reports = || self.checks.iter().flat_map(|check| &check.outcome);
        let found = tally(self.findings(), reports().map(|report| report.ignored).sum());
        let checks = count(self.checks.len(), "check");
        match self.checks.len() - reports().count() {
            0 => format!("{checks}; {found}"),
            failed if failed == self.checks.len() => format!("{checks}, none of which could be done"),
            failed => format!("{checks}, {failed} could not be done; in the others {found}"),
        }
    }
}

impl Check {
    /// Such as `web/shop on 1.34`, and [`printable`](super::printable). A lone report's is empty.
    pub fn title(&self) -> String {
        let namespace = self.namespace.as_ref().map(|namespace| format!("{namespace}/")).unwrap_or_default();
        let parts = [("with", &self.scenario), ("in", &self.environment), ("on", &self.cluster)];
        let rest: String =
            parts.iter().filter_map(|(word, part)| Some(format!(" {word} {}", part.as_ref()?))).collect();
        shown(format!("{namespace}{}{rest}", self.release.as_deref().unwrap_or_default()))
    }

    /// Why the check could not be done, as a section with one `unchecked` entry.
    pub fn failure(&self) -> Option<Section> {
        self.outcome.as_ref().err().map(|error| Section::of_error(self.title(), error))
    }
}
