//! The blocks that tell a finding. Each ends with an empty line.

use chartproof::internal::outline::{Entry, Excerpt, Section};
use chartproof::report::LineKind;

use super::syntax::{code, fenced, folded, some, words};

/// How many lines of a folded field are shown.
const UNFOLDED: usize = 8;

/// How much of a section is told.
#[derive(Clone, Copy)]
pub struct Detail {
    /// Of one block of code, and of the remarks.
    pub lines: usize,
    /// Entries that are told, and the checks that each names. Ten times as many entries are named.
    entries: usize,
    shows_source: bool,
}

impl Detail {
    pub const FULL: Detail = Detail { lines: 120, entries: 20, shows_source: true };
    pub const SHORT: Detail = Detail { lines: 12, entries: 4, shows_source: false };
}

pub fn section(section: &Section, detail: Detail) -> String {
    let (told, named) = section.entries.split_at(detail.entries.min(section.entries.len()));
    let mut text = String::new();
    // Objects with no more to say than one verdict are a list under it.
    let is_bare = |entry: &Entry| entry.resource.is_some() && entry.fields.is_empty();
    for run in told.chunk_by(|a, b| is_bare(a) && is_bare(b) && (a.kind, &a.verdict) == (b.kind, &b.verdict))
    {
        if let [only] = run {
            text += &entry(only, detail);
            continue;
        }
        text += &format!("### {}: {} objects\n\n", run[0].kind, run.len());
        text.extend(run.iter().map(|it| format!("- {}{}\n", code(&it.title), within(it, detail.entries))));
        text += "\n";
        text.extend(run[0].verdict.iter().map(|verdict| words(verdict) + "\n\n"));
    }
    if !named.is_empty() {
        let names: Vec<_> = named.iter().map(|entry| format!("{} {}", entry.kind, entry.title)).collect();
        text += &format!("For the same reason: {}\n\n", some(&names, detail.entries * 10));
    }
    let is_place =
        |excerpt: &Excerpt| excerpt.source.is_none() && excerpt.label.is_empty() && excerpt.trail.is_empty();
    if section.excerpts.len() > 1 && section.excerpts.iter().all(is_place) {
        let places: Vec<_> = section.excerpts.iter().map(|excerpt| excerpt.place.clone()).collect();
        text += &format!("In {}\n\n", some(&places, 2));
    } else {
        text.extend(section.excerpts.iter().map(|excerpt| place(excerpt, detail)));
    }
    if !section.remarks.is_empty() {
        let mut lines: Vec<_> = section.remarks.iter().take(detail.lines).map(|it| words(it)).collect();
        lines.extend((section.remarks.len() > detail.lines).then(|| "…".into()));
        text += &format!("> {}\n\n", lines.join("  \n> "));
    }
    text.extend(section.advice.iter().map(|advice| format!("**way through:** {}\n\n", words(advice))));
    text.extend(section.fixes.iter().map(|(caption, lines)| match &lines[..] {
        [line] => format!("**{}:** {}\n\n", words(caption), code(line)),
        _ => format!("**{}:**\n\n{}", words(caption), fenced("text", lines, Detail::FULL.lines)),
    }));
    for entry in told.iter().filter(|entry| entry.has_fields_last()) {
        let blocks = format!("{}\n\n{}", code(&entry.full_title()), fields(entry, detail));
        text += &folded("What changes in this object", &blocks);
    }
    text
}

/// An item of a list.
pub fn name(entry: &Entry) -> String {
    format!("- {}{}\n", headline(entry), within(entry, 1))
}

fn headline(entry: &Entry) -> String {
    format!(
        "{}: {}",
        entry.kind,
        if entry.resource.is_some() { code(&entry.title) } else { words(&entry.title) }
    )
}

/// ` in` and the first checks that have it, or nothing in a lone report.
fn within(entry: &Entry, most: usize) -> String {
    if entry.owners.is_empty() { String::new() } else { format!(" in {}", some(&entry.owner_labels(), most)) }
}

fn entry(entry: &Entry, detail: Detail) -> String {
    let mut text = format!("### {}\n\n", headline(entry));
    if !entry.owners.is_empty() {
        text += &format!("{}\n\n", within(entry, detail.entries).trim_start());
    }
    text.extend(entry.verdict.iter().map(|verdict| words(verdict) + "\n\n"));
    if !entry.has_fields_last() {
        text += &fields(entry, detail);
    }
    let files: Vec<_> = entry.files.iter().map(|(state, path)| format!("{state:8} {path}")).collect();
    text + &fenced("text", &files, detail.lines)
}

fn fields(entry: &Entry, detail: Detail) -> String {
    let mut lines = Vec::new();
    for field in &entry.fields {
        lines.push(format!("@@ {} @@", field.path));
        lines.extend(field.remark.iter().map(|remark| format!("# {remark}")));
        let most = if field.is_folded { UNFOLDED } else { usize::MAX };
        lines.extend(field.lines.iter().take(most).map(|line| match line.kind {
            LineKind::Removed => format!("- {}", line.text),
            LineKind::Added => format!("+ {}", line.text),
            LineKind::Gap => "  …".to_owned(),
            _ => format!("  {}", line.text),
        }));
        lines.extend((field.lines.len() > most).then(|| "  …".to_owned()));
    }
    fenced("diff", &lines, detail.lines)
}

fn place(excerpt: &Excerpt, detail: Detail) -> String {
    let place = format!("In {}", code(&excerpt.place));
    if !detail.shows_source || (excerpt.source.is_none() && excerpt.trail.is_empty()) {
        return format!(
            "{place}{}{}\n\n",
            if excerpt.label.is_empty() { "" } else { ": " },
            words(&excerpt.label)
        );
    }
    let number = excerpt.line.map(|line| line.to_string()).unwrap_or_default();
    let mut lines =
        Vec::from_iter(excerpt.source.iter().map(|source| format!("{number} | {}", source.concat())));
    lines.extend(excerpt.pointer().iter().map(|line| format!("{:1$} | {line}", "", number.len())));
    lines.extend(excerpt.trail.iter().cloned());
    format!("{place}:\n\n{}", fenced("text", &lines, detail.lines))
}
