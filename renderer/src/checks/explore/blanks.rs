//! Fields that are refused because the values leave them for the user to fill.

use chartproof_admission::{Refusal, RefusalKind};
use chartproof_gocompat::{Data, Step};

use super::samples::form_of;
use super::trial::{Setting, Trial};
use crate::analysis::admission::Locator;
use crate::analysis::{RenderedObject, Run};
use crate::render::{Inputs, Plan};
use crate::report::Finding;

fn is_empty(value: &Data) -> bool {
    match value {
        Data::Null => true,
        Data::Str(text) => text.is_empty(),
        Data::List(items) => items.iter().all(is_empty),
        Data::Map(map) => map.iter().all(|(_, value)| is_empty(value)),
        _ => false,
    }
}

/// Whether the field is empty because its line prints a key that the values do not offer, so that the user has
/// nothing to fill.
pub(super) fn reads_unknown_key(
    locator: &Locator<'_>,
    run: &Run,
    object: &RenderedObject,
    refusal: &Refusal,
) -> bool {
    let Some(plan) = run.plan().filter(|_| object.data.follow(&refusal.path).is_some_and(Data::is_null))
    else {
        return false;
    };
    let line = locator.cause(object, refusal).location.source_line.unwrap_or_default();
    let fields = fields_in(&line);
    !line.contains("include")
        && !fields.is_empty()
        && !any_is_empty(plan, &fields)
        && !any_is_in_comment(plan, &fields)
}

/// Whether a values.yaml offers one of these keys in a comment, as `# secretName: shop`.
fn any_is_in_comment(plan: &Plan, fields: &[&str]) -> bool {
    let files =
        plan.inputs.release.chart.packed_files().iter().filter(|file| file.name.ends_with("values.yaml"));
    let mut lines = files.flat_map(|file| str::from_utf8(&file.bytes).unwrap_or_default().lines());
    lines.any(|line| {
        let entry = line.trim_start().strip_prefix('#').and_then(|comment| comment.split_once(':'));
        entry.is_some_and(|(key, _)| fields.contains(&key.trim_start_matches(['#', ' '])))
    })
}

/// Whether the chart's own values.yaml has a value of the same form at the place of `setting`.
pub(super) fn is_declared_like(plan: &Plan, setting: &Setting) -> bool {
    let Inputs { release, dialect, .. } = &*plan.inputs;
    let root = release.chart.root();
    let Ok(defaults) = root.defaults.get(&root.place, dialect, &release.limits) else { return false };
    Data::from(defaults.clone())
        .follow(&setting.path)
        .is_some_and(|it| form_of(it) == form_of(&setting.value))
}

/// Whether the line of a finding prints a value that the chart leaves for the user to fill.
pub(super) fn prints_empty_value(run: &Run, finding: &Finding) -> bool {
    let mut lines = finding.causes.iter().filter_map(|cause| cause.location.source_line.as_ref());
    run.plan().is_some_and(|plan| lines.any(|line| any_is_empty(plan, &fields_in(line))))
}

/// The last name of each `.a.b` in the actions of a template's line.
fn fields_in(line: &str) -> Vec<&str> {
    let action = line.split_once("{{").map_or("", |(_, action)| action);
    let fields = action.split([' ', '(', ')', '|', '}']).filter_map(|word| Some(word.rsplit_once('.')?.1));
    fields.filter(|field| !field.is_empty()).collect()
}

/// Whether the values have an empty key with one of these names.
fn any_is_empty(plan: &Plan, fields: &[&str]) -> bool {
    // Helm 4 drops a null among the defaults, so those are read as the chart has them.
    let Inputs { release, dialect, .. } = &*plan.inputs;
    let mut values = vec![Data::Map(plan.values.clone())];
    release.chart.root().visit(&mut |package| {
        values.extend(
            package.defaults.get(&package.place, dialect, &release.limits).ok().cloned().map(Data::Map),
        );
    });
    let values = Data::from(values);
    fields.iter().any(|field| has_empty(&values, field))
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
pub(super) fn is_left_empty(run: &Run, trial: &Trial, object: &RenderedObject, refusal: &Refusal) -> bool {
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
        let Some((Step::Key(field), plan)) = path.last().zip(run.plan()) else { return false };
        let values = Data::from(plan.values.clone());
        let mut sections =
            trial.settings.iter().filter_map(|it| values.follow(it.path.split_last()?.1)?.as_map());
        return sections.any(|section| offers_empty(section, &field.to_lowercase()));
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
