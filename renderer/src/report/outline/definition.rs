//! The changes of a CustomResourceDefinition, whose schema can change in thousands of places.

use chartproof_gocompat::{Data, Step};

use super::FieldDiff;
use super::field::{history, ready};
use super::wording::{count, gather, shown};
use crate::report::{Change, DiffLine, FieldPath, FieldValue, LineKind};

const SCHEMA: &str = "openAPIV3Schema";

/// What a change in a schema does, the riskiest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Effect {
    Removed,
    Rule,
    Added,
    Description,
}

/// The fields outside the schemas as they are, and then one for each schema.
pub(super) fn fields(changes: &[Change]) -> Vec<FieldDiff> {
    let (mut fields, mut inside) = (Vec::new(), Vec::new());
    for (position, change) in changes.iter().enumerate() {
        let steps = &change.path.0;
        match steps.iter().position(|step| key(step) == Some(SCHEMA)) {
            Some(at) if at + 1 < steps.len() => inside.push(((&steps[..=at], history(change)), position)),
            _ => {
                let mut change = change.clone();
                let is_schema = steps.last().and_then(key) == Some(SCHEMA);
                for FieldValue(value) in change.expected.iter_mut().chain(&mut change.actual) {
                    fold(value, is_schema);
                }
                fields.push(FieldDiff::of(&change));
            }
        }
    }
    for ((root, history), positions) in gather(inside.into_iter()) {
        fields.push(schema(root, positions.iter().map(|&at| &changes[at]), history));
    }
    fields
}

fn key(step: &Step) -> Option<&str> {
    if let Step::Key(key) = step { Some(key) } else { None }
}

/// A version that comes or goes is shown without its schema.
fn fold(value: &mut Data, is_schema: bool) {
    if is_schema {
        *value = "(a schema, which -o json has)".into();
    } else if let Some(map) = value.as_map_mut() {
        map.iter_mut().for_each(|(key, value)| fold(value, &**key == SCHEMA));
    }
}

fn schema<'a>(
    root: &[Step],
    changes: impl Iterator<Item = &'a Change>,
    history: Option<String>,
) -> FieldDiff {
    let mut effects: Vec<_> = changes.map(|change| (effect(change, root.len()), change)).collect();
    effects.sort_by_key(|((effect, _), _)| *effect);
    let mut lines = Vec::new();
    for ((effect, name), change) in &effects {
        let line = |kind, text| DiffLine { kind, text };
        match effect {
            Effect::Removed => lines.extend(ready(vec![line(LineKind::Removed, name.clone())])),
            Effect::Added => lines.extend(ready(vec![line(LineKind::Added, name.clone())])),
            Effect::Rule => {
                let values = [(&change.expected, LineKind::Removed), (&change.actual, LineKind::Added)];
                let rule =
                    values.map(|(value, kind)| Some(line(kind, format!("{name}: {}", value.as_ref()?))));
                lines.extend(ready(rule.into_iter().flatten().collect()));
            }
            Effect::Description => {}
        }
    }
    let counts = effects.chunk_by(|a, b| a.0.0 == b.0.0).map(|run| match run[0].0.0 {
        Effect::Removed => count(run.len(), "field") + " removed",
        Effect::Rule => count(run.len(), "rule") + " changed",
        Effect::Added => count(run.len(), "field") + " added",
        Effect::Description => count(run.len(), "description") + " changed",
    });
    let remark: Vec<_> = [Vec::from_iter(counts).join(", ")].into_iter().chain(history).collect();
    FieldDiff {
        path: shown(FieldPath(root.to_vec())),
        lines,
        brief: None,
        remark: Some(remark.join("; ")),
        is_folded: true,
    }
}

/// Also gives the field as a custom resource spells it, and after it the keyword that changed.
fn effect(change: &Change, root: usize) -> (Effect, String) {
    let (mut name, mut rest) = (String::new(), &change.path.0[root..]);
    loop {
        let (part, taken) = match (rest.first().and_then(key), rest.get(1).and_then(key)) {
            (Some("properties"), Some(field)) => (format!(".{field}"), 2),
            (Some("items"), Some(_)) => ("[]".into(), 1),
            (Some("additionalProperties"), Some(_)) => (".*".into(), 1),
            _ => break,
        };
        (name, rest) = (name + &part, &rest[taken..]);
    }
    let name = name.trim_start_matches('.');
    match rest {
        [] if change.actual.is_none() => (Effect::Removed, name.into()),
        [] if change.expected.is_none() => (Effect::Added, name.into()),
        [keyword] if key(keyword) == Some("description") => (Effect::Description, name.into()),
        _ => (Effect::Rule, format!("{name} {}", FieldPath(rest.to_vec())).trim().into()),
    }
}
