//! What a way of installing does with each document.

use chartproof_gocompat::Text;
use foldhash::{HashMap, HashSet};

use super::Plan;
use crate::base::mode::{Crds, Hooks, Nameless};
use crate::base::names::group_of;
use crate::manifest::{Aside, Events, Fate, Role, SyncHook};
use crate::{Document, Result};

pub(super) fn decide(plan: &Plan, document: &mut Document) {
    let (behaviour, switches) = (plan.mode.behaviour(), plan.inputs.release.switches);
    let applied_if = |condition: bool| if condition { Fate::Applied } else { Fate::Dropped };
    let is_nameless = document.api_version.is_empty() || document.kind.is_empty();
    if let Role::Hook(events) = &mut document.role {
        let skipped = plan.inputs.release.tool.flux.skips_hooks;
        events.install &= !skipped.install;
        events.upgrade &= !skipped.upgrade;
    }
    let never_runs = |events: Events| switches.no_hooks || events == Events::default();
    let is_switched_off = |events: Events| never_runs(events) || switches.skip_tests && events.test;
    let sync_hook = document.sync_hook.filter(|_| behaviour.hooks == Hooks::SyncPhases);
    document.fate = match (document.role, sync_hook) {
        (Role::Crd, _) => applied_if(plan.inputs.applies_crds(behaviour, plan.world.is_upgrade)),
        _ if is_nameless && behaviour.nameless == Nameless::Dropped => Fate::Dropped,
        // A real install has no `--skip-tests`: it still runs a hook that is a test among other things.
        (Role::Hook(events), _) if behaviour.hooks == Hooks::Run && !never_runs(events) => {
            events.fate(behaviour.hooks)
        }
        (Role::Hook(events), _) if is_switched_off(events) => Fate::Dropped,
        (_, Some(SyncHook::Never)) => Fate::Dropped,
        (_, Some(SyncHook::Runs(events))) => {
            document.role = Role::Hook(events);
            Fate::Hook
        }
        (Role::Object, _) => Fate::Applied,
        (Role::Hook(_), _) if behaviour.hooks == Hooks::PlainObjects && switches.include_tests => {
            Fate::Applied
        }
        (Role::Hook(events), _) => events.fate(behaviour.hooks),
    };
    // An install is printed as `helm template` would print it, so that the two can be set side by side.
    document.is_printed = match document.role {
        Role::Crd if matches!(behaviour.crds, Crds::InstalledFirst | Crds::ByPolicy) => switches.include_crds,
        Role::Hook(events) if behaviour.hooks == Hooks::Run => !is_switched_off(events),
        _ => document.fate != Fate::Dropped,
    };
}

/// Sets aside each document whose object comes again later, even as a hook that never runs.
pub(super) fn keep_last(plan: &Plan, documents: &mut [Document]) -> Result<()> {
    let (release, switches) = (&plan.inputs.release, plan.inputs.release.switches);
    let is_given = |it: &Document| match it.role {
        Role::Hook(events) => it.is_printed || !(switches.no_hooks || switches.skip_tests && events.test),
        role => role == Role::Object,
    };
    let mut namesakes: HashMap<_, Vec<usize>> = HashMap::default();
    for (at, it) in documents.iter().enumerate().filter(|(_, it)| is_given(it) && !it.name.is_empty()) {
        namesakes.entry((group_of(&it.api_version), &it.kind, &it.name)).or_default().push(at);
    }
    let repeated: Vec<Vec<usize>> = namesakes.into_values().filter(|places| places.len() > 1).collect();
    for places in repeated {
        let mut taken = HashSet::default();
        for at in places.into_iter().rev() {
            let document = &mut documents[at];
            let objects = document.objects(&release.limits)?;
            let namespace =
                objects.first().and_then(|it| it.namespace()).unwrap_or(release.namespace_or_default());
            let namespace =
                (!plan.is_cluster_wide(&document.api_version, &document.kind)).then(|| Text::from(namespace));
            if !taken.insert(namespace) && document.fate != Fate::Dropped {
                document.set_aside(Aside::Superseded);
            }
        }
    }
    Ok(())
}
