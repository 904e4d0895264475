//! What is wrong with one trial's render, and whether that is the chart's fault or the user's to fill in.

use std::sync::Arc;

use chartproof_admission::{Refusal, RefusalKind};
use chartproof_gocompat::{Data, Step, yaml};
use foldhash::HashSet;

use super::switches::Setting;
use crate::analysis::admission::{Judge, Locator};
use crate::analysis::validity::invalid;
use crate::analysis::{Analysis, Problem, RenderedObject, Run};
use crate::render::Inputs;
use crate::report::{Cause, CauseKind, FindingKind};
use crate::{ErrorKind, Result};

#[derive(Default)]
pub(super) struct Faults {
    pub problems: Vec<Problem>,
    /// Whether the chart asks for more values, or prints a field that the user has to fill.
    pub wants_values: bool,
}

/// The faults of `trial` that `base` does not have. `own` is the setting that is tried.
pub(super) fn faults(base: &Judge<'_>, trial: &Arc<Run>, own: &Setting) -> Result<Faults> {
    let (analysis, mut found) = (base.analysis, Faults::default());
    let objects = match &trial.outcome {
        Ok(objects) => objects,
        Err(error) => {
            match error.kind() {
                ErrorKind::Cancelled | ErrorKind::Cluster => return Err(error.clone()),
                ErrorKind::Refused | ErrorKind::Values | ErrorKind::Chart => found.wants_values = true,
                // As when a certificate that the user has to give goes to `b64enc`.
                ErrorKind::Template if error.message().ends_with("got nil") => found.wants_values = true,
                _ => found.problems.extend(Problem::of_failure(trial, trial)),
            }
            return Ok(found);
        }
    };
    let known: HashSet<&[u8]> =
        base.run.objects().iter().flat_map(|it| &it.printed).map(|it| &**it).collect();
    let mut new = objects.printed.iter().filter(|it| !known.contains(&***it)).peekable();
    if new.peek().is_none() {
        return Ok(found);
    }
    if new.any(|document| repeated_key(analysis, document).is_some()) {
        found.problems.extend(repeated_keys(analysis, trial));
    }
    found.problems.extend(invalid(base.run, trial));
    let (judge, locator) = (Judge::new(analysis, trial, &[])?, Locator::new(analysis, trial));
    for (object, verdict) in judge.new_verdicts(Some(base)) {
        let (unfilled, refusals): (Vec<_>, Vec<_>) = verdict.refusals.into_iter().partition(|refusal| {
            is_left_empty(trial, own, object, refusal) && !reads_unknown_key(&locator, trial, object, refusal)
                || is_users_own(own, object, refusal)
        });
        found.wants_values |= !unfilled.is_empty();
        // One empty field breaks other rules too.
        for refusal in refusals.into_iter().filter(|_| unfilled.is_empty()) {
            found.problems.push(locator.problem(FindingKind::Rejected, trial, object, &[refusal]));
        }
    }
    Ok(found)
}

fn repeated_key(analysis: &Analysis<'_>, document: &[u8]) -> Option<yaml::Error> {
    yaml::read_all(document, &yaml::Options { unique_keys: true, ..analysis.limits.yaml() }).err()
}

/// Helm keeps the last of two keys in silence, and kustomize and Flux refuse the document.
pub(super) fn repeated_keys(analysis: &Analysis<'_>, run: &Arc<Run>) -> Vec<Problem> {
    let Some(mapped) = run.plan().and_then(|plan| analysis.mapped(plan).ok()) else {
        return Vec::new();
    };
    let problem = |(source, document): &(chartproof_gocompat::Text, bytes::Bytes)| {
        let fault = repeated_key(analysis, document)?;
        let offset = fault.offset(document).min(document.len().saturating_sub(1));
        let printed =
            mapped.field(document, yaml::Position { key: offset, value: offset, depth: 0 }, false)?;
        let data = yaml::read_with(document, &analysis.limits.yaml()).ok()?;
        let is_it = |it: &&RenderedObject| {
            it.source == *source && ["kind", "metadata"].iter().all(|key| it.data.get(key) == data.get(key))
        };
        let message = format!("a key is printed twice, and only the last counts: {}", fault.cause);
        let mut problem = Problem::new(FindingKind::Invalid, run, run, &message);
        let (location, via) = (printed.location, printed.via);
        problem.finding.causes = vec![Cause {
            kind: CauseKind::Field,
            fact: message,
            location,
            seen: Vec::new(),
            via,
            confirmed: true,
        }];
        Some(problem.about(None, run.objects()?.entries.iter().find(is_it)))
    };
    mapped.documents.iter().filter_map(problem).collect()
}

fn is_empty(value: &Data) -> bool {
    match value {
        Data::Null => true,
        Data::Str(text) => text.is_empty(),
        Data::List(items) => items.iter().all(is_empty),
        Data::Map(map) => map.iter().all(|(_, value)| is_empty(value)),
        _ => false,
    }
}

/// Whether the chart only passes the setting on, into the refused field or one beside it. `privileged: true` needs
/// its neighbours changed too, and a `false` may stand for a number that the user leaves out.
fn is_users_own(own: &Setting, object: &RenderedObject, refusal: &Refusal) -> bool {
    let Some(((_, parent), key)) = refusal.path.split_last().zip(own.path.last()) else { return false };
    refusal.kind != RefusalKind::UnknownField
        && object.data.follow(parent).and_then(|it| it.get(key)) == Some(&own.value)
}

/// Whether the field is empty because its line prints a key that the values do not offer, so that the user has
/// nothing to fill.
fn reads_unknown_key(locator: &Locator<'_>, trial: &Run, object: &RenderedObject, refusal: &Refusal) -> bool {
    let Some(plan) = trial.plan().filter(|_| object.data.follow(&refusal.path).is_some_and(Data::is_null))
    else {
        return false;
    };
    let line = locator.cause(object, refusal).location.source_line.unwrap_or_default();
    let action = line.split_once("{{").map_or("", |(_, action)| action);
    let fields = action.split([' ', '(', ')', '|', '}']).filter_map(|word| Some(word.rsplit_once('.')?.1));
    let fields: Vec<&str> = fields.filter(|field| !field.is_empty()).collect();
    // Helm 4 drops a null among the defaults, so those are read as the chart has them.
    let (Inputs { release, dialect, .. }, mut values) = (&*plan.inputs, vec![Data::Map(plan.values.clone())]);
    release.chart.root().visit(&mut |package| {
        values.extend(
            package.defaults.get(&package.place, dialect, &release.limits).ok().cloned().map(Data::Map),
        );
    });
    let values = Data::from(values);
    !action.contains("include") && !fields.is_empty() && !fields.iter().any(|field| has_empty(&values, field))
}

fn has_empty(values: &Data, wanted: &str) -> bool {
    match values {
        Data::Map(map) => {
            map.iter().any(|(key, value)| &**key == wanted && is_empty(value) || has_empty(value, wanted))
        }
        Data::List(items) => items.iter().any(|item| has_empty(item, wanted)),
        _ => false,
    }
}

/// Whether the refused field is empty, or holds or lacks something that the values leave empty.
fn is_left_empty(trial: &Run, own: &Setting, object: &RenderedObject, refusal: &Refusal) -> bool {
    let path = &refusal.path[..];
    let has_empty_part = |value: &Data| match value {
        Data::Map(map) => map.iter().any(|(_, value)| is_empty(value)),
        // As in `{{ .Values.name }}-tls`.
        Data::Str(text) => text.starts_with(['-', '.', ':']) || text.ends_with(['-', '.', ':', '/']),
        _ => false,
    };
    let Some(value) = object.data.follow(path) else {
        if (1..path.len()).any(|length| object.data.follow(&path[..length]).is_some_and(is_empty)) {
            return true;
        }
        let Some((Step::Key(field), plan)) = path.last().zip(trial.plan()) else { return false };
        let parents = &own.path[..own.path.len() - 1];
        let section = parents.iter().try_fold(&plan.values, |map, key| map.get(key)?.as_map());
        return section.is_some_and(|section| offers_empty(section, &field.to_lowercase()));
    };
    // An empty value of the wrong type, or under a misspelt key, is refused however the user fills it.
    let is_misplaced = matches!(refusal.kind, RefusalKind::UnknownField | RefusalKind::WrongType);
    !is_misplaced && (is_empty(value) || has_empty_part(value))
}

fn offers_empty(section: &chartproof_gocompat::Map, field: &str) -> bool {
    section.iter().any(|(key, value)| match value {
        _ if is_empty(value) => key.to_lowercase().contains(field),
        Data::Map(inner) => offers_empty(inner, field),
        _ => false,
    })
}
