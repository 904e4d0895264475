//! A report put into words and order, which every format for people prints.
//!
//! Each string here has been through [`printable`](super::printable), so a format has only its own
//! syntax to escape. The wording may change between releases; programs should read the report itself.

mod definition;
mod excerpt;
mod field;
mod folded;
mod long_lines;
mod overview;
mod repeats;
mod risk;
mod section;
mod shared;
mod table;
mod wording;

use std::collections::HashMap;

use super::kind::Headline;
use super::{Finding, FindingKind, Fix, Report};
pub use excerpt::Excerpt;
pub use field::FieldDiff;
pub use folded::Folded;
use risk::Risk;
pub use section::{Entry, Owner, Section};
use wording::{count, gather, list, shown, tally};

/// A [`Report`] or a [`Suite`](super::Suite) in words. Every string is one line, and
/// [`printable`](super::printable).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outline {
    /// What the findings come to, such as `the upgrade fails on 1 object, 3 objects change`. With none,
    /// the one line of a clean run.
    pub verdict: String,
    /// What an upgrade changes, under `versions`, `images`, `removed`, `added` and `workloads`.
    pub overview: Vec<(&'static str, Vec<String>)>,
    /// For each side: its name, source, cluster, Helm and number of objects. A suite has none.
    pub sides: Vec<[String; 5]>,
    /// The findings, the riskiest first, with those that share their causes in one section.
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
    /// Such as `for chart, which resolves 2 of its 3 findings`.
    pub scope: String,
    /// What to write.
    pub lines: Vec<String>,
}

impl Report {
    /// The report in words.
    #[doc(hidden)]
    pub fn outline(&self) -> Outline {
        let mut sections = self.sections();
        repeats::tell_once(&mut sections);
        let mut notes = self.note_rows();
        let summary = tally(&sections, self.ignored);
        let mut verdict = overview::verdict(&[self], &sections, 0);
        if sections.is_empty() {
            let scope = overview::scope(&self.sides);
            verdict = if scope.is_empty() { summary.clone() } else { format!("{summary} in {scope}") };
            // A clean run is one line, and that line says which cluster it holds for.
            for note in self.notes.iter().filter(|note| note.topic == "cluster") {
                notes.retain(|(text, _)| *text != shown(&note.message));
                verdict += &format!("; {}", shown(&note.message));
            }
        }
        let overview = overview::overview(&[self], &sections);
        Outline {
            verdict,
            overview,
            sides: self.side_rows(),
            sections,
            notes,
            summary,
            remedies: self.remedies(),
        }
    }

    fn sections(&self) -> Vec<Section> {
        let mut findings = self.folded_findings();
        // A sweep reads best in the order of its versions.
        let position = |finding: &Finding| self.sides.iter().position(|side| side.name == finding.side);
        findings.sort_by_cached_key(|(it, _)| (it.kube_version.as_ref().and(position(it)), Risk::of(it)));

        let (mut groups, mut places) = (Vec::<Vec<_>>::new(), HashMap::new());
        for (finding, also) in &findings {
            let place = *places.entry(section_key(finding)).or_insert(groups.len());
            groups.resize_with(groups.len().max(place + 1), Vec::new);
            groups[place].push((&**finding, *also));
        }
        groups.iter().map(|group| Section::of(self, group)).collect()
    }

    /// One of the report's findings in words, by itself.
    pub(crate) fn section(&self, finding: &Finding) -> Section {
        Section::of(self, &[(finding, None)])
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

    /// A fix that serves several sides is told once.
    fn remedies(&self) -> Vec<Remedy> {
        let remedy = |(text, fixes): (&str, Vec<&Fix>)| {
            let sides: Vec<_> = fixes.iter().map(|fix| &*fix.side).collect();
            let mends: usize = fixes.iter().map(|fix| fix.mends).sum();
            let findings = self.findings.iter().filter(|finding| sides.contains(&&*finding.side)).count();
            let reach = match findings {
                // What several sides share counts once in the summary, so no number would agree with it.
                _ if sides.len() > 1 => {
                    format!("{} their findings", if mends >= findings { "all" } else { "some of" })
                }
                1 => "its finding".into(),
                2 if mends >= 2 => "both its findings".into(),
                _ if mends >= findings => format!("all {findings} of its findings"),
                _ => format!("{mends} of its {findings} findings"),
            };
            let scope = shown(format!("for {}, which resolves {reach}", list(&sides)));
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
    if section::is_unapplied_file(finding) {
        // A chart's CRDs go unapplied by the dozen, all for one reason.
        format!("{:?}", (kube_version, kind, message, &finding.advice))
    } else if causes.is_empty() || *kind == FindingKind::RenderFailed {
        format!("{:?}", (kube_version, causes, kind, resource, message, locations))
    } else if wording::headline(finding) != Headline::Sides {
        format!("{:?}", (kube_version, causes, kind, message))
    } else {
        format!("{:?}", (kube_version, causes))
    }
}
