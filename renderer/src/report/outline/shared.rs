//! The outline of many checks, in which what they share is told once.

use std::collections::{BTreeSet, HashMap};

use super::wording::{count, gather, list, shown, tally};
use super::{Entry, Outline, Owner, Remedy, Section, overview, repeats};
use crate::report::{Check, Report, Suite};

/// How many checks a note or a fix names.
const NAMED: usize = 3;

impl Suite {
    /// The suite in words. A finding, a note or a fix that several checks have is there once.
    #[doc(hidden)]
    pub fn outline(&self) -> Outline {
        if let Some(report) = self.lone() {
            return report.outline();
        }
        let (mut sections, mut notes, mut remedies) = (Merged::default(), Vec::new(), Vec::new());
        for (position, check) in self.checks.iter().enumerate() {
            sections.sections.extend(check.failure());
            let Ok(report) = &check.outcome else { continue };
            let mut taken = HashMap::new();
            for section in report.sections() {
                sections.add(section, (position, &check.title()), &mut taken);
            }
            notes.extend(report.note_rows().into_iter().map(|(text, objects)| (text, (position, objects))));
            remedies.extend(report.remedies().into_iter().map(|it| ((it.scope, it.lines), position)));
        }
        let mut sections = sections.sections;
        sections.sort_by_key(|section| section.entries.iter().map(|entry| entry.risk).min());
        repeats::tell_once(&mut sections);

        let reports: Vec<&Report> = self.checks.iter().flat_map(|check| &check.outcome).collect();
        let found = tally(&sections, reports.iter().map(|report| report.ignored).sum());
        let (checks, failed) = (count(self.checks.len(), "check"), self.checks.len() - reports.len());
        let summary = match failed {
            0 => format!("{checks}; {found}"),
            _ if reports.is_empty() => format!("{checks}, none of which could be done"),
            _ => format!("{checks}, {failed} could not be done; in the others {found}"),
        };
        let notes = gather(notes.into_iter()).into_iter().map(|(text, owners)| {
            let (checks, objects): (Vec<_>, Vec<_>) = owners.into_iter().unzip();
            let objects = gather(objects.into_iter().flatten().map(|object| (object, ())));
            let text =
                if checks.len() == reports.len() { text } else { format!("{}: {text}", self.named(&checks)) };
            (text, objects.into_iter().map(|(object, _)| object).collect())
        });
        let remedies = gather(remedies.into_iter()).into_iter().map(|((scope, lines), checks)| Remedy {
            scope: format!("{scope}, in {}", self.named(&checks)),
            lines,
        });
        let verdict = match self.checks.len() {
            0 => summary.clone(),
            _ if sections.is_empty() => format!("{summary} in {}", self.scope()),
            _ => overview::verdict(&reports, &sections, failed),
        };
        Outline {
            verdict,
            overview: overview::overview(&reports, &sections),
            sides: Vec::new(),
            notes: notes.chain(self.notes.iter().map(|note| (shown(&note.message), Vec::new()))).collect(),
            remedies: remedies.collect(),
            sections,
            summary,
        }
    }

    /// One line, such as `5 checks, 1 could not be done; in the others 2 findings: 2 missing`.
    pub fn summary(&self) -> String {
        self.outline().summary
    }

    /// What a clean run has checked: the environments where there are too many checks to name.
    fn scope(&self) -> String {
        let environments: Option<BTreeSet<_>> =
            self.checks.iter().map(|it| it.environment.as_ref()).collect();
        match environments {
            Some(names) if self.checks.len() > NAMED && names.len() <= NAMED => {
                let clusters = BTreeSet::from_iter(self.checks.iter().flat_map(|it| &it.cluster));
                let on = if clusters.is_empty() { "" } else { ", on " };
                shown(format!("{}{on}{}", list(&Vec::from_iter(names)), list(&Vec::from_iter(clusters))))
            }
            _ => self.named(&Vec::from_iter(0..self.checks.len())),
        }
    }

    fn named(&self, checks: &[usize]) -> String {
        let all = gather(checks.iter().map(|&at| (self.checks[at].title(), ())));
        let mut titles: Vec<_> = all.iter().take(NAMED).map(|(title, _)| title.clone()).collect();
        titles.extend((all.len() > NAMED).then(|| format!("{} more", all.len() - NAMED)));
        list(&titles)
    }
}

/// Sections and entries are one where they read the same but for the object's name.
#[derive(Default)]
struct Merged {
    sections: Vec<Section>,
    section_places: HashMap<String, usize>,
    entry_places: HashMap<(EntryKey, usize), usize>,
}

type EntryKey = (usize, String);

impl Merged {
    /// `taken` counts the entries of this check so far, since two of its objects are two findings.
    fn add(
        &mut self,
        mut section: Section,
        (check, title): (usize, &str),
        taken: &mut HashMap<EntryKey, usize>,
    ) {
        let entries = std::mem::take(&mut section.entries);
        // With no place in a chart, only the name says that two objects are the same.
        let name = entries.first().map(|it| &it.title).filter(|_| section.excerpts.is_empty());
        let key = format!("{:?}", (&section, name));
        let place = *self.section_places.entry(key).or_insert(self.sections.len());
        if place == self.sections.len() {
            self.sections.push(section);
        }
        let known = &mut self.sections[place].entries;
        for entry in entries {
            let Entry { kind, also, verdict, legend, fields, files, resource, .. } = &entry;
            let subject = resource.as_ref().map_or(&entry.title, |resource| &resource.kind);
            let key = (place, format!("{:?}", (kind, also, subject, verdict, legend, fields, files)));
            let ordinal = *taken.entry(key.clone()).and_modify(|taken| *taken += 1).or_default();
            let at = *self.entry_places.entry((key, ordinal)).or_insert(known.len());
            let label = match known.get(at) {
                Some(first) if first.title != entry.title => format!("{title} ({})", entry.title),
                _ => title.to_owned(),
            };
            let owner = Owner { check, label, resource: entry.resource.clone() };
            if at == known.len() {
                known.push(entry);
            }
            known[at].owners.push(owner);
        }
    }
}

impl Check {
    /// Such as `web/shop on 1.34`, and [`printable`](crate::report::printable). A lone report's is empty.
    pub fn title(&self) -> String {
        let namespace = self.namespace.as_ref().map(|namespace| format!("{namespace}/")).unwrap_or_default();
        let parts = [("with", &self.scenario), ("in", &self.environment), ("on", &self.cluster)];
        let rest: String =
            parts.iter().filter_map(|(word, part)| Some(format!(" {word} {}", part.as_ref()?))).collect();
        shown(format!("{namespace}{}{rest}", self.release.as_deref().unwrap_or_default()))
    }

    /// Why the check could not be done, as a section with one `unchecked` entry.
    pub(crate) fn failure(&self) -> Option<Section> {
        self.outcome.as_ref().err().map(|error| Section::of_error(self.title(), error))
    }
}
