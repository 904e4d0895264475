//! The checks of a unit of manifests, and what their reports say of the user's own files.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chartproof_gocompat::{Data, Step};

use crate::analysis::environment::{Manifests, WrittenObject};
use crate::analysis::note;
use crate::project::from::stand_ins::{STAND_IN, replace_scalars};
use crate::project::runner::Resolved;
use crate::project::{Entry, Runner};
use crate::report::{Cause, CauseKind, FieldPath, Finding, FindingKind, Note, Report};
use crate::{Comparison, Location, Result, Subject};

/// Where the objects that define other units say what goes into those. What a change there does is told by the check of
/// that unit, which also knows which of the values are secret.
const INPUTS: [(&str, &[&str]); 5] = [
    ("HelmRelease", &["spec", "values"]),
    ("Application", &["spec", "source"]),
    ("Application", &["spec", "sources"]),
    ("ApplicationSet", &["spec", "template", "spec", "source"]),
    ("ApplicationSet", &["spec", "template", "spec", "sources"]),
];

impl Runner {
    pub(in crate::project) fn subject<'a>(
        &'a self,
        manifests: &'a Arc<Manifests>,
        resolved: &'a Resolved,
    ) -> Subject<'a> {
        let subject = Subject::written(manifests).limits(&self.limits);
        resolved.cluster.iter().fold(subject, |subject, opened| subject.cluster(&opened.cluster))
    }

    pub(in crate::project) fn validate_manifests(
        &self,
        entry: &Entry,
        manifests: &Arc<Manifests>,
        comparison: &Comparison,
    ) -> Result<Report> {
        let resolved = self.resolve(entry)?;
        let mut report = self.renderer.validate(&[self.subject(manifests, &resolved)], comparison)?;
        // A folder that only holds releases is no oddity.
        report.notes.retain(|note| note.topic != "empty");
        report.notes.extend(entry.spec.origin.notes.iter().cloned());
        finish(&mut report, None, Some(manifests));
        Ok(report)
    }
}

/// Points each finding at the user's files, and takes out those that say nothing true or new.
pub(in crate::project) fn finish(report: &mut Report, old: Option<&Manifests>, new: Option<&Manifests>) {
    report.findings.retain_mut(|finding| {
        let Some(resource) = &finding.resource else { return true };
        let [old, new] =
            [old, new].map(|side| side?.find(&resource.kind, resource.namespace.as_deref(), &resource.name));
        // The readers correct a misspelt kind, and the unit that it defines says what is wrong with it.
        if new.and_then(|it| it.data.get("apiVersion")?.as_str()).is_some_and(|it| it.ends_with(".io/")) {
            return false;
        }
        if finding.kind == FindingKind::Changed && !without_inputs(finding) {
            return false;
        }
        if finding.kind == FindingKind::Rejected && new.is_some_and(|new| !without_stand_ins(finding, new)) {
            return false;
        }
        if finding.causes.is_empty() {
            finding.causes = causes(finding, old, new);
        }
        true
    });
}

/// Takes out the changes to the inputs of another unit, and says whether anything is left.
fn without_inputs(finding: &mut Finding) -> bool {
    let kind = finding.resource.as_ref().map_or("", |it| &it.kind);
    let count = finding.changes.len();
    for (_, keys) in INPUTS.iter().filter(|(of, _)| *of == kind) {
        let place: Vec<Step> = keys.iter().map(|key| Step::Key((*key).into())).collect();
        finding.changes.retain(|change| !change.path.0.starts_with(&place));
    }
    count == 0 || !finding.changes.is_empty()
}

/// Takes out the refusals of values that only stand in for secret ones, and says whether any is left.
fn without_stand_ins(finding: &mut Finding, object: &WrittenObject) -> bool {
    let mut starts = Vec::new();
    replace_scalars(&object.data, &mut Vec::new(), &mut |path, value| {
        if holds_stand_in(value) {
            starts.push(format!("{}: ", FieldPath(path.to_vec())));
        }
        None::<Data>
    });
    let count = finding.causes.len();
    finding.causes.retain(|cause| !starts.iter().any(|start| cause.fact.starts_with(start)));
    if finding.causes.len() < count {
        finding.message = finding.causes.iter().map(|it| &*it.fact).collect::<Vec<_>>().join("; ");
    }
    count == 0 || !finding.causes.is_empty()
}

/// Takes out of a report on drift the fields whose values are not known here, and names their objects in a note.
pub(in crate::project) fn without_unknown_drift(report: &mut Report, manifests: &Manifests) {
    let mut unknown = Vec::new();
    report.findings.retain_mut(|finding| {
        let Some(resource) = &finding.resource else { return true };
        let Some(object) = manifests.find(&resource.kind, resource.namespace.as_deref(), &resource.name)
        else {
            return true;
        };
        let count = finding.changes.len();
        // A field that the cluster lacks has drifted, whatever its value.
        finding.changes.retain(|change| change.actual.is_none() || !is_unknown(&object.data, &change.path.0));
        if finding.changes.len() < count {
            unknown.push(resource.clone());
        }
        count == 0 || !finding.changes.is_empty()
    });
    if !unknown.is_empty() {
        let message = "values that are encrypted, or that only the cluster has, are not compared";
        report.notes.push(Note { resources: unknown, ..note("stand-in", message) });
    }
}

fn is_unknown(object: &Data, path: &[Step]) -> bool {
    // The server keeps a Secret's `stringData` under `data`.
    let as_written = match path {
        [Step::Key(table), Step::Key(key)] if &**table == "data" => object.at(&["stringData", key]),
        _ => None,
    };
    as_written.or(object.follow(path)).is_some_and(holds_stand_in)
}

fn holds_stand_in(value: &Data) -> bool {
    let is_encoded = |text: &str| {
        BASE64_STANDARD.decode(text).is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains(STAND_IN))
    };
    match value {
        Data::List(items) => items.iter().any(holds_stand_in),
        other => other.as_str().is_some_and(|text| text.contains(STAND_IN) || is_encoded(text)),
    }
}

/// The first line that a change comes from in each file, or else the line of the object.
fn causes(finding: &Finding, old: Option<&WrittenObject>, new: Option<&WrittenObject>) -> Vec<Cause> {
    let cause = |fact: String, location: Location| Cause {
        kind: CauseKind::File,
        fact,
        location,
        seen: Vec::new(),
        via: Vec::new(),
        confirmed: true,
    };
    let mut causes: Vec<Cause> = Vec::new();
    for change in &finding.changes {
        let path = &change.path;
        let found = match (new, old) {
            (Some(new), _) if path.value_in(&new.data).is_some() => {
                cause(format!("{path} is set here"), new.locate(&path.0))
            }
            (_, Some(old)) => cause(format!("{path} was set here, at the base"), old.locate(&path.0)),
            (Some(new), None) => cause(format!("{path} is not set here"), new.locate(&path.0)),
            (None, None) => continue,
        };
        if causes.iter().all(|known| known.location.file != found.location.file) {
            causes.push(found);
        }
    }
    if causes.is_empty() {
        let is_now = new.map(|new| cause("it is written here".into(), new.at.clone()));
        causes.extend(
            is_now.or(old.map(|old| cause("it was written here, at the base".into(), old.at.clone()))),
        );
    }
    causes
}
