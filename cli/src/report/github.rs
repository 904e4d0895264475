//! Workflow commands, which GitHub Actions shows as annotations on a pull request's files.

use std::path::{Path, PathBuf};

use chartproof::Location;
use chartproof::internal::outline::Section;
use chartproof::internal::{CheckMethods, ReportMethods};
use chartproof::report::{Finding, Suite, printable};

use super::{Fails, Folders};

/// GitHub cuts a message at 4,096 characters.
const MOST_CHARACTERS: usize = 4000;

/// A file on disk, and a line of it.
type Place = (PathBuf, Option<usize>);

pub fn annotations(suite: &Suite, folders: &[Folders], fails: Fails) -> String {
    let (mut out, nowhere) = (String::new(), Folders::default());
    for (position, check) in suite.checks.iter().enumerate() {
        let folders = folders.get(position).unwrap_or(&nowhere);
        let owner = if check.release.is_some() { format!(" ({})", check.title()) } else { String::new() };
        match &check.outcome {
            Ok(report) => {
                for (finding, also) in &report.folded_findings() {
                    let level =
                        if fails(finding.kind) || also.is_some_and(fails) { "error" } else { "warning" };
                    out += &annotation(level, place(finding, folders), &report.section(finding), &owner);
                }
            }
            Err(error) => {
                let place = error.locations().iter().find_map(|location| folders.locate(location));
                out.extend(check.failure().map(|section| annotation("error", place, &section, "")));
            }
        }
    }
    // Notes go to the log: a step may have only ten annotations of each level.
    let outline = suite.outline();
    out.extend(outline.notes.iter().map(|(note, _)| format!("note: {note}\n")));
    out + if outline.sections.is_empty() { &outline.verdict } else { &outline.summary } + "\n"
}

/// The cause where it is in a local file, or else the nearest thing to it that is.
fn place(finding: &Finding, folders: &Folders) -> Option<Place> {
    let mut template = Location::default();
    template.file = finding.template.clone().unwrap_or_default();
    let causes = finding.causes.iter();
    let mut locations = (finding.locations.iter())
        .chain(causes.clone().map(|cause| &cause.location))
        .chain(causes.flat_map(|cause| &cause.via))
        .chain([&template]);
    let differing = || finding.files.iter().flat_map(|file| folders.copies(&file.path)).next();
    locations.find_map(|location| folders.locate(location)).or_else(|| Some((differing()?, None)))
}

fn annotation(level: &str, place: Option<Place>, section: &Section, owner: &str) -> String {
    let mut properties = Vec::new();
    if let Some((file, line)) = place {
        properties.push(format!("file={}", property(&printable(&in_repository(&file)))));
        properties.extend(line.map(|line| format!("line={line}")));
    }
    let titles = section.entries.iter().map(|entry| format!("{} {}{owner}", entry.kind, entry.title));
    properties.extend(titles.map(|title| format!("title={}", property(&title))));
    format!("::{level} {}::{}\n", properties.join(","), message(&body(section)))
}

/// The cause and the fix, and then as much of the remarks and the diff as there is room for.
fn body(section: &Section) -> String {
    let (mut head, mut diff) = (section.clone(), section.clone());
    let remarks = std::mem::take(&mut head.remarks);
    head.entries.iter_mut().for_each(|entry| (entry.fields, entry.files) = Default::default());
    // A way through many helpers may be long.
    head.excerpts.iter_mut().for_each(|excerpt| excerpt.trail.truncate(3));
    (diff.excerpts, diff.remarks, diff.advice, diff.fixes) = Default::default();
    diff.entries.iter_mut().for_each(|entry| entry.verdict = None);

    let mut text = head.to_string();
    text.extend(remarks.iter().map(|remark| format!("   = {remark}\n")));
    text.extend(diff.to_string().split_inclusive('\n').skip(1));
    // It is not documented whether the limit counts an escape as one character or as three.
    let mut length = 0;
    let end = text.trim_end().find(|c: char| {
        length += if matches!(c, '%' | '\n') { 3 } else { c.len_utf16() };
        length > MOST_CHARACTERS
    });
    end.map_or_else(|| text.trim_end().into(), |end| format!("{}…", &text[..end]))
}

/// GitHub wants paths from the root of the checkout, whichever folder the step runs in.
fn in_repository(file: &Path) -> String {
    let root = std::env::var_os("GITHUB_WORKSPACE").map_or(".".into(), PathBuf::from);
    let inside = || Some(file.canonicalize().ok()?.strip_prefix(root.canonicalize().ok()?).ok()?.to_owned());
    inside().as_deref().unwrap_or(file).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

fn message(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    message(text).replace(':', "%3A").replace(',', "%2C")
}
