//! Goldens: a render as plain YAML that is the same on every machine and holds no secret.

mod placeholders;
mod versions;

use std::sync::Arc;

use chartproof_gocompat::{Data, yaml};
use chartproof_template::Entropy;

use self::placeholders::Placeholders;
use crate::base::input;
use crate::render::{Inputs, Plan};
use crate::report::{Finding, FindingKind, Note, Report, printable};
use crate::{Comparison, Error, Limits, Location, Object, Release, Renderer, Result, Subject};

const HEADER: &str = "# chartproof golden, version ";
const VERSION: &str = "1";

/// A render in a golden's form.
pub(crate) struct Golden {
    pub text: String,
    notes: Vec<Note>,
    limits: Limits,
}

pub(crate) fn render(renderer: &Renderer, release: &Release, without_versions: bool) -> Result<Golden> {
    let mode = release.mode_or_default();
    let inputs = Inputs::new(release.clone(), release.helm_for(&[mode]))?;
    let plan = Plan::new(Arc::new(inputs), mode, Entropy::Seeded(1))?;
    let (manifest, reads) = match plan.inputs.given.is_empty() {
        true => (plan.run(&renderer.cache), None),
        false => {
            let (manifest, trace) = plan.trace(&renderer.cache, None);
            (manifest, Some(trace.values))
        }
    };
    let manifest = manifest?;
    let objects = manifest.parsed()?;
    let (placeholders, count) = (Placeholders::learn(renderer, &plan, &manifest)?, objects.len());
    let mut text = format!("{HEADER}{VERSION}\n");
    for (at, Object { source, data }) in objects.into_iter().enumerate() {
        let mut data = placeholders.apply(at, count, data);
        if without_versions {
            versions::remove(&mut data, &plan.inputs.prepared.scope);
        }
        text += &format!("---\n# Source: {}\n{}", printable(&source).replace('\n', " "), yaml::write(&data));
    }

    let note = |topic: &'static str| move |message| Note { topic: topic.into(), message, ..Note::default() };
    let unanswered = plan.inputs.session.iter().flat_map(|session| session.unanswered());
    let mut notes: Vec<_> = unanswered.map(note("unanswered-lookup")).collect();
    notes.extend(manifest.nameless_warnings().map(note("no-api-version")));
    notes.extend(reads.and_then(|reads| plan.inputs.unread_note(&reads)));
    Ok(Golden { text, notes, limits: release.limits.clone() })
}

/// Whether chartproof wrote this file.
pub(crate) fn is_ours(text: &[u8]) -> bool {
    input::decode("", text).is_ok_and(|text| text.starts_with(HEADER.as_bytes()))
}

/// Holds a render against the stored golden called `name`.
pub(crate) fn check(
    renderer: &Renderer,
    name: &str,
    stored: Option<&[u8]>,
    rendered: &Golden,
    comparison: &Comparison,
) -> Result<Report> {
    let mut report = match stored {
        Some(stored) if stored == rendered.text.as_bytes() => Report::default(),
        Some(stored) => difference(renderer, name, stored, rendered, comparison)?,
        None => {
            let message = format!("there is no {name}; `chartproof test --update` writes it");
            Report {
                findings: vec![Finding::new(FindingKind::Missing, "golden", message)],
                ..Report::default()
            }
        }
    };
    report.notes.extend(rendered.notes.iter().cloned());
    Ok(report)
}

fn difference(
    renderer: &Renderer,
    name: &str,
    stored: &[u8],
    rendered: &Golden,
    comparison: &Comparison,
) -> Result<Report> {
    let first_line = String::from_utf8_lossy(stored.split(|&byte| byte == b'\n').next().unwrap_or_default());
    if let Some(version) = first_line.trim_end().strip_prefix(HEADER).filter(|version| *version != VERSION) {
        let message = format!("this chartproof reads version {VERSION} of goldens, not version {version}");
        return Err(Error::input(message).at(Location::position(name, 1, 1)));
    }
    let text = rendered.text.as_bytes();
    let read = |text| -> Result<Vec<Data>> {
        let documents = input::documents(name, text, &rendered.limits)?;
        Ok(documents.into_iter().filter(|data| !data.is_null()).collect())
    };
    // An editor or git may have changed the line ends, which changes no object.
    if read(stored)? == read(text)? {
        return Ok(Report::default());
    }
    let mut report =
        renderer.diff(Subject::manifest(name, stored), Subject::manifest("the render", text), comparison)?;
    if report.findings.is_empty() && report.ignored == 0 {
        // What is a mere note between two manifests, such as their order, still makes a golden stale.
        let message =
            format!("{name} differs in the order or the form of its documents, or as the notes say");
        report.findings.push(Finding::new(FindingKind::Changed, "new", message));
    }
    Ok(report)
}
