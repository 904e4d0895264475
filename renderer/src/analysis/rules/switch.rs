//! The value that would make a chart create an object.

use chartproof_gocompat::{Data, Map, Step, Text};

use super::reference::Reference;
use crate::Location;
use crate::analysis::{Analysis, Run};
use crate::base::names::path_text;
use crate::report::{Cause, CauseKind};
use crate::values;

/// Each takes a render.
const MOST_TRIED: usize = 12;

/// Turns on each switch whose name suggests the object, until a render has it.
pub(super) fn that_creates(analysis: &Analysis<'_>, run: &Run, reference: &Reference) -> Option<Cause> {
    let plan = run.plan()?;
    let release = &plan.inputs.release;
    let mut switches = Vec::new();
    collect_switches(&plan.values, &mut Vec::new(), &mut switches);
    let wanted = format!("{} {}", reference.kind.name, reference.name).to_lowercase();
    let shared_words = |keys: &[Text]| keys.iter().filter(|key| wanted.contains(&key.to_lowercase())).count();
    switches.sort_by_cached_key(|keys| (std::cmp::Reverse(shared_words(keys)), keys.len()));

    let paths =
        switches.into_iter().take(MOST_TRIED).map(|keys| Vec::from_iter(keys.into_iter().map(Step::Key)));
    let path = paths.into_iter().find(|path| {
        let mut given = plan.inputs.given.clone();
        values::place(&mut given, path, Data::Bool(true));
        let trial =
            plan.with_sources(release.chart.clone(), Some(given)).and_then(|plan| analysis.render(&plan));
        trial.is_ok_and(|objects| {
            objects.created().any(|it| reference.kind.is_of(&it.key) && it.key.name == reference.name)
        })
    })?;
    let own = release.values.location(&path, plan.inputs.dialect, &release.limits);
    let place = own.unwrap_or_else(|| release.chart.default_location(&path, &release.limits));
    Some(Cause {
        kind: CauseKind::Value,
        fact: format!("{}=true would create it", path_text(&path)),
        location: Location { source_line: None, ..place },
        seen: Vec::new(),
        via: Vec::new(),
        confirmed: true,
    })
}

/// The paths of the values that are `false`, and are named as charts name their switches.
fn collect_switches(values: &Map, path: &mut Vec<Text>, switches: &mut Vec<Vec<Text>>) {
    for (key, value) in values.iter() {
        path.push(key.clone());
        match value {
            Data::Map(below) => collect_switches(below, path, switches),
            Data::Bool(false)
                if ["create", "enable"].iter().any(|word| key.to_lowercase().contains(word)) =>
            {
                switches.push(path.clone());
            }
            _ => {}
        }
        path.pop();
    }
}
