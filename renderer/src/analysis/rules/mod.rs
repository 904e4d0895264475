//! Rules across the objects of an environment: one file for each.
//!
//! A rule looks at a [`Scene`] and lists [`Fault`]s. Where a check has two sides, every rule runs on both, and only
//! what the other side did not have is reported.

mod absence;
mod admission_policy;
mod autoscaler_target;
mod backends;
mod binding;
mod fault;
mod governing;
mod hook_order;
mod image;
mod limit_range;
mod long_name;
mod makers;
mod no_rollout;
mod out_of_sync;
mod pod_needs;
mod pod_security;
mod probe_port;
mod reach;
mod reference;
mod resource_quota;
mod scene;
mod service_monitor;
mod service_selector;
mod switch;
mod unseen_template;
mod unused;
mod webhook_service;

use std::slice;
use std::sync::Arc;

use self::fault::{Fault, Faults};
use self::scene::Scene;
use super::admission::Found;
use super::environment::Environment;
use super::{Analysis, Run};
use crate::Result;

type Rule = for<'a> fn(&Scene<'a>, &mut Faults<'a>) -> Result<()>;

const RULES: &[Rule] = &[
    pod_needs::check,
    hook_order::check,
    image::check,
    probe_port::check,
    long_name::check,
    unseen_template::check,
    pod_security::check,
    limit_range::check,
    resource_quota::check,
    admission_policy::check,
    service_selector::check,
    backends::check,
    autoscaler_target::check,
    webhook_service::check,
    binding::check,
    service_monitor::check,
    no_rollout::check,
    out_of_sync::check,
];

/// How the other side of a check stands to the one that is judged.
#[derive(Clone, Copy)]
pub(crate) enum Relation<'a> {
    /// It is deployed, and the judged side takes its place. `comparable` is the judged side written as the other one
    /// is, as in a golden, if there is such a form.
    Upgrade { comparable: Option<&'a Arc<Run>> },
    /// It is the same release as `helm install` creates it, or as an older Kubernetes gets it.
    Reference,
    /// It has other settings, so that it may well create other objects.
    Variant,
}

/// What the rules find in units that are applied together.
pub(crate) fn faults(analysis: &Analysis<'_>, runs: &[Arc<Run>]) -> Result<Found> {
    let environment = Environment::new(analysis, runs);
    let scene = Scene::new(analysis, &environment, &[]);
    Ok(run_all(&scene)?.into_found(&scene, None))
}

/// What the rules find in `new` and not in `old`, and what the change from one to the other breaks in other units.
pub(crate) fn new_faults(
    analysis: &Analysis<'_>,
    old: &Arc<Run>,
    new: &Arc<Run>,
    relation: Relation<'_>,
) -> Result<Found> {
    if new.objects().is_none() {
        return Ok(Found::default());
    }
    let before = Environment::new(analysis, slice::from_ref(old));
    let after = Environment::new(analysis, slice::from_ref(new));
    let reached = reach::neighbours(&before, &after);
    let scene = Scene::new(analysis, &after, &reached).after(&before, relation);
    let mut found = run_all(&scene)?;
    if !found.is_empty() {
        let earlier = run_all(&Scene::new(analysis, &before, &reached).behind(new))?;
        found.remove(&earlier);
    }
    Ok(found.into_found(&scene, Some(new)))
}

fn run_all<'a>(scene: &Scene<'a>) -> Result<Faults<'a>> {
    let mut faults = Faults::default();
    for rule in RULES {
        scene.analysis.limits.check_cancelled()?;
        rule(scene, &mut faults)?;
    }
    Ok(faults)
}
