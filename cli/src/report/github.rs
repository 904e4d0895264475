//! Workflow commands, which GitHub Actions shows as annotations on a pull request's files.

use std::path::{Path, PathBuf};

use chartproof::Location;
use chartproof::report::{Finding, Section, Suite, printable};

use super::{Fails, Folders};

/// A file on disk, and a line of it.
type Place = (PathBuf, Option<usize>);

pub fn annotations(suite: &Suite, folders: &[Folders], fails: Fails) -> String {
    let (mut out, nowhere) = (String::new(), Folders::default());
    for (position, check) in suite.checks.iter().enumerate() {
        let folders = folders.get(position).unwrap_or(&nowhere);
        let owner = if check.release.is_some() { format!(" ({})", check.title()) } else { String::new() };
        match &check.outcome {
            Ok(report) => {
                for finding in &report.findings {
                    let level = if fails(finding.kind) { "error" } else { "warning" };
                    out += &annotation(level, place(finding, folders), &report.section(finding), &owner);
                }
                // Notes go to the log: a step may have only ten annotations of each level.
                for (note, _) in report.outline().notes {
                    out += &format!("note{owner}: {note}\n");
                }
            }
            Err(error) => {
                let place = error.locations().iter().find_map(|location| folders.locate(location));
                out.extend(check.failure().map(|section| annotation("error", place, &section, "")));
            }
        }
    }
    out + &suite.summary() + "\n"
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
    format!("::{level} {}::{}\n", properties.join(","), message(section.to_string().trim_end()))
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
