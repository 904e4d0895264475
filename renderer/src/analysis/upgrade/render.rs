//! The render that an upgrade applies: that of an install, but for what the chart can tell apart.

use std::sync::Arc;

use chartproof_template::{Fact, FactRead};

use crate::analysis::deployed::Deployed;
use crate::analysis::{Analysis, Inventory, Problem, ReportBuilder, Run, SECOND_SEED};
use crate::base::mode::{Discovered, History};
use crate::render::Plan;
use crate::render::settings::Deploy;
use crate::report::{Cause, CauseKind, FindingKind};
use crate::server::defined_scope;
use crate::{Cluster, Location, Result};

/// `new` itself, where nothing that it read would be different.
pub(super) fn as_upgrade(
    analysis: &Analysis<'_>,
    before: &Arc<Inventory>,
    new: &Arc<Run>,
) -> Result<Arc<Run>> {
    let (Some(install), Some(objects)) = (new.plan(), new.objects()) else { return Ok(new.clone()) };
    if new.unit.deploy() != Deploy::Upgrade {
        return Ok(new.clone());
    }
    let mut plan = Plan { entropy: SECOND_SEED, ..install.clone() };
    if plan.is_helm_release() {
        plan.world.is_upgrade = true;
        plan.world.revision = plan.world.revision.saturating_add(1);
        if plan.mode.behaviour().history != History::Stored && plan.world.lookup.is_none() {
            plan.world.lookup = Some(Cluster::newest_mock().session(analysis.limits));
        }
    }
    if serves_discovered(&plan)
        && let Some(session) = &plan.inputs.session
    {
        // The old side's definitions are in the cluster by now, and those of the new `crds/` may not be.
        let created = objects.entries.iter().filter(|it| it.whole.is_some() && plan.upgrades_crds().0);
        let definitions = before.created().chain(created).map(|it| &*it.data);
        let definitions: Vec<_> = definitions.filter(|data| defined_scope(data).is_some()).collect();
        if !definitions.is_empty() || !plan.inputs.prepared.crds.is_empty() {
            let served = Arc::new(session.discovery()?.with_crds(definitions));
            plan.world.api_versions = served.api_versions().to_vec();
            plan.world.lookup = plan.world.lookup.map(|_| Arc::new(session.with_discovery(served)) as _);
        }
    }
    Deployed::show(before, &mut plan);
    let now = plan.world.answers();
    let then = install.world.answers();
    let differs = |read: &FactRead| match &read.fact {
        Fact::Upgrade => plan.is_helm_release(),
        Fact::Lookup(_) => plan.world.lookup.is_some(),
        Fact::ApiHas(_) | Fact::ApiList => !now.agrees_with(&then, &read.fact),
        Fact::KubeVersion => false,
    };
    if !objects.used_entropy && !new.trace.facts.iter().any(differs) {
        return Ok(new.clone());
    }
    let upgrade = analysis.run_traced(&new.name, plan);
    ReportBuilder::require(analysis, &upgrade, false)?;
    Ok(upgrade)
}

fn serves_discovered(plan: &Plan) -> bool {
    plan.mode.behaviour().history == History::Stored
        && plan.mode.behaviour().discovery == Discovered::Everything
}

/// The finding for a chart that installs, and does not render as an upgrade.
pub(crate) fn failure(old: &Arc<Run>, upgrade: &Arc<Run>, installed: &Inventory) -> Option<Problem> {
    let mut problem = Problem::of_failure(old, upgrade)?;
    let places = &problem.finding.locations;
    let template = places.last().map(|place| &*place.file);
    let object = installed.created().find(|object| Some(&*object.source) == template);
    let cause = places.split_first().map(|(location, via)| Cause {
        kind: CauseKind::Upgrade,
        fact: "the chart renders as an install, and fails here as an upgrade".into(),
        location: location.clone(),
        seen: Vec::new(),
        via: via.to_vec(),
        confirmed: true,
    });
    problem.finding.kind = FindingKind::Blocked;
    problem.finding.causes.extend(cause);
    problem.finding.advice = Some("give the upgrade what the chart's message asks for".into());
    Some(problem.about(None, object))
}

/// What `template` read that an upgrade answers otherwise than an install.
pub(super) fn causes(upgrade: &Run, template: &str) -> Vec<Cause> {
    let cause = |read: &FactRead| {
        let (kind, fact) = match &read.fact {
            Fact::Upgrade => (CauseKind::Upgrade, "an upgrade is not an install".to_owned()),
            Fact::Lookup(query) => (
                CauseKind::Lookup,
                format!("lookup of {} {:?} is answered after the install", query.kind, query.name),
            ),
            _ => return None,
        };
        let via = read.callers.iter().map(|site| Location::of_site(site).labelled("called from here"));
        let location = Location::of_site(&read.site);
        Some(Cause { kind, fact, location, seen: Vec::new(), via: via.collect(), confirmed: false })
    };
    upgrade.trace.facts.iter().filter(|read| &*read.output == template).filter_map(cause).collect()
}
