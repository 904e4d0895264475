//! A `0` or a `false` that an `if` takes for "not set", so that the server's own default applies.

use std::sync::Arc;

use chartproof_gocompat::{Data, Step, Text};

use super::{Examined, Unread, add};
use crate::Location;
use crate::analysis::fields::differences;
use crate::analysis::{Analysis, Inventory, ReportBuilder, Run};
use crate::base::names::path_text;
use crate::cluster::is_kubernetes_group;
use crate::render::Plan;
use crate::values::place;

/// The fields that are not `0` or `false` when they are left out, with what they are then.
const DEFAULTS: [(&str, &str); 14] = [
    ("allocateLoadBalancerNodePorts", "true"),
    ("allowPrivilegeEscalation", "true"),
    ("automountServiceAccountToken", "true"),
    ("backoffLimit", "6"),
    ("enableServiceLinks", "true"),
    ("failedJobsHistoryLimit", "1"),
    ("hostUsers", "true"),
    ("maxSurge", "25%"),
    ("maxUnavailable", "more than 0"),
    ("parallelism", "1"),
    ("replicas", "1"),
    ("revisionHistoryLimit", "10"),
    ("successfulJobsHistoryLimit", "3"),
    ("terminationGracePeriodSeconds", "30"),
];

pub(super) fn dropped(examined: &Examined<'_>) -> Vec<Unread> {
    let mut found: Vec<Unread> = Vec::new();
    for (path, field) in &examined.reads.dropped {
        let path: Vec<Step> = path.iter().cloned().map(Step::Key).collect();
        if found.iter().all(|told| told.path != path) {
            found.extend(confirmed(examined, path, field));
        }
    }
    found
}

/// Whether a key of this name is likely to be for one of the fields that have a default.
pub(crate) fn is_for_defaulted_field(name: &str) -> bool {
    let name = name.to_lowercase();
    name.ends_with("replicacount")
        || name.starts_with("automount")
        || DEFAULTS.iter().any(|(field, _)| name.ends_with(&field.to_lowercase()))
}

/// For a chart's author: reports the zero that `run` has at `path`, if it is dropped. The finding stands at `place`.
pub(crate) fn of_tried_zero(
    analysis: &Analysis<'_>,
    builder: &mut ReportBuilder,
    run: &Arc<Run>,
    path: &[Step],
    place: Location,
) {
    let Some(examined) = Examined::of(analysis, run) else { return };
    let found = dropped(&examined).into_iter().find(|it| it.path == path);
    add(analysis, builder, [run, run], Vec::from_iter(found.map(|it| Unread { location: place, ..it })));
}

/// For a chart's author: reports that the `default` at `place` makes true of the false that `run` has at `path`.
pub(crate) fn of_true_by_default(
    analysis: &Analysis<'_>,
    builder: &mut ReportBuilder,
    run: &Arc<Run>,
    path: &[Step],
    place: Location,
) {
    let unread = Unread {
        path: path.to_vec(),
        location: place,
        message: format!(
            "{} cannot be switched off, since `default` takes false for not set",
            path_text(path)
        ),
        advice: "put the default into values.yaml, or ask `kindIs \"invalid\"` in the place of `default`"
            .into(),
    };
    add(analysis, builder, [run, run], vec![unread]);
}

/// Renders again with a value that is not zero, and sees whether that becomes `field` of an object.
fn confirmed(examined: &Examined<'_>, path: Vec<Step>, field: &Text) -> Option<Unread> {
    let (_, default) = DEFAULTS.iter().find(|(name, _)| **name == **field)?;
    let Examined { analysis, plan, run, .. } = examined;
    let release = &plan.inputs.release;
    let dialect = plan.inputs.dialect;
    let (zero, other) = match Data::from(plan.inputs.given.clone()).follow(&path)? {
        Data::Bool(false) => ("false", Data::Bool(true)),
        // A chart whose own default is 0 means "not set" by it.
        Data::Int(0) | Data::Float(0.0) if !has_zero_default(plan, &path) => ("0", Data::Int(7)),
        _ => return None,
    };
    let mut values = plan.values.clone();
    place(&mut values, &path, other.clone());
    let trial = analysis.render(&Plan { values, ..(*plan).clone() }).ok()?;
    let objects = run.objects()?;
    if &**field == "automountServiceAccountToken" && has_account_without_token(objects) {
        return None;
    }
    let object = objects.created().filter(|it| is_kubernetes_group(it.api_version())).find(|object| {
        let fields =
            trial.get(&object.key).map(|twin| differences(&object.data, &twin.data)).unwrap_or_default();
        let has_default = !field.starts_with("max") || &*object.key.kind == "Deployment";
        has_default
            && fields.iter().any(|it| {
                it.expected.is_none()
                    && it.actual.as_ref() == Some(&other)
                    && it.path.0.last() == Some(&Step::Key(field.clone()))
            })
    })?;
    Some(Unread {
        location: release.values.location(&path, dialect, &release.limits)?,
        message: format!(
            "{} is {zero}, which the chart takes for not set, so {field} of {} is {default}",
            path_text(&path),
            object.resource()
        ),
        advice: format!(
            "in {}, ask `if not (kindIs \"invalid\" …)` in the place of `if` or `with`",
            object.source
        ),
        path,
    })
}

fn has_zero_default(plan: &Plan, path: &[Step]) -> bool {
    let release = &plan.inputs.release;
    let dialect = plan.inputs.dialect;
    let defaults = crate::values::whole(&release.chart, &Default::default(), dialect, &release.limits);
    defaults.is_some_and(|(_, values)| Data::from(values).follow(path) == Some(&Data::Float(0.0)))
}

/// A pod that says nothing does as its ServiceAccount says, and a pod that says no needs no word from its account.
fn has_account_without_token(objects: &Inventory) -> bool {
    const FIELD: &str = "automountServiceAccountToken";
    objects.created().any(|object| {
        let places = [&[FIELD][..], &["spec", FIELD], &["spec", "template", "spec", FIELD]];
        places.iter().any(|place| object.data.at(place) == Some(&Data::Bool(false)))
    })
}
