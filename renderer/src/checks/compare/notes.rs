//! What a comparison cannot see, and what to do about the findings that no input of a tool fixes.

use std::collections::{BTreeMap, BTreeSet};

use chartproof_template::Fact;

use super::add_ons::{Apis, listed};
use crate::analysis::{Analysis, Problem, RenderedObject, Run, Wants, note};
use crate::base::mode::Hooks;
use crate::manifest::Fate;
use crate::render::Plan;
use crate::report::{CauseKind, FindingKind, Note};

/// What is not checked of the real install.
pub(super) fn of_install(analysis: &Analysis<'_>, install: &Run, is_mock: bool) -> Vec<Note> {
    let Some(objects) = install.objects() else { return Vec::new() };
    let tests: Vec<_> =
        objects.entries.iter().filter(|it| it.is_only_test()).map(RenderedObject::resource).collect();
    let tests = (!tests.is_empty()).then(|| Note {
        resources: tests,
        ..note("test-hooks", "test hooks are not compared, since no install runs them")
    });
    let lookups = if is_mock { empty_lookups(install) } else { None };
    [tests, racing_crds(install, analysis), lookups].into_iter().flatten().collect()
}

/// Says what to do about the losses that no input of the tool can fix.
pub(super) fn ways_out(side: &Run, problems: &[Problem], is_mock: bool) -> Vec<Note> {
    let Some(plan) = side.plan() else { return Vec::new() };
    let tool = plan.mode.behaviour().tool;
    let way_out = plan.mode.behaviour().way_out;
    let mut notes: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for problem in problems.iter().filter(|it| !it.has_fix && it.finding.advice.is_none()) {
        let has =
            |kinds: [CauseKind; 2]| problem.finding.causes.iter().any(|cause| kinds.contains(&cause.kind));
        let stuck =
            |advice| ("way-out", format!("no setting of {tool} was found that fixes these; {advice}"));
        let words = match problem.finding.kind {
            _ if problem.finding.causes.is_empty() || has([CauseKind::File, CauseKind::Value]) => continue,
            _ if is_mock && hangs_on_input(problem, plan) => (
                "passed-apis",
                "these depend on APIs that only this tool was given; if your cluster serves them, pass --with-api".into(),
            ),
            FindingKind::Unstable => stuck(way_out.unstable),
            _ if has([CauseKind::Hook, CauseKind::Crds]) => stuck(way_out.treatment),
            _ => stuck(way_out.fact),
        };
        if let Some(resource) = &problem.finding.resource {
            notes.entry(words).or_default().insert(resource.clone());
        }
    }
    let note = |((topic, message), resources): (_, BTreeSet<_>)| Note {
        sides: vec![side.name.clone()],
        resources: resources.into_iter().collect(),
        ..note(topic, message)
    };
    notes.into_iter().map(note).collect()
}

/// Output that is only printed goes where kubectl's context says, unless it names a namespace itself.
pub(super) fn split_namespaces(side: &Run) -> Option<Note> {
    let is_printed = |plan: &&Plan| plan.mode.behaviour().hooks == Hooks::Printed;
    let namespace = side.plan().filter(is_printed)?.inputs.release.namespace_or_default();
    let at_home = side
        .objects()?
        .created()
        .filter(|it| it.fate != Fate::Dropped && it.key.namespace.as_deref() == Some(namespace));
    let (named, unnamed): (Vec<_>, Vec<_>) = at_home.partition(|it| {
        it.data
            .at(&["metadata", "namespace"])
            .and_then(|it| it.scalar_text())
            .is_some_and(|it| !it.is_empty())
    });
    let message = format!(
        "these name no namespace, though others do; apply them with -n {namespace}, or they land in another"
    );
    (namespace != "default" && !named.is_empty() && !unnamed.is_empty()).then(|| Note {
        sides: vec![side.name.clone()],
        resources: unnamed.into_iter().map(RenderedObject::resource).collect(),
        ..note("no-namespace", message)
    })
}

/// Whether the user told this side of an API that the cluster does not serve, and that is a cause.
fn hangs_on_input(problem: &Problem, plan: &Plan) -> bool {
    let passed = &plan.inputs.release.api_versions;
    let is_passed = |fact: &str| passed.iter().any(|api| fact.contains(&format!("\"{api}\"")));
    problem.wants.as_ref().is_none_or(|wants| *wants == Wants::default())
        && problem.finding.causes.iter().any(|cause| is_passed(&cause.fact))
}

/// Helm 4 sometimes renders before discovery shows the CRDs that it has just applied.
fn racing_crds(reference: &Run, analysis: &Analysis<'_>) -> Option<Note> {
    let plan = reference.plan()?;
    let served = analysis.objects.served.as_ref()?;
    let shown = plan.world.answers();
    let own = reference.trace.facts.iter().filter_map(|read| match &read.fact {
        Fact::ApiHas(api) if !served.has(api) && shown.has(api) => Some(api.clone()),
        _ => None,
    });
    let own: Apis = own.collect();
    let message = format!(
        "templates ask for {}, which the chart's own crds/ brings; a first install with Helm 4 does not always see that in time",
        listed(&own)
    );
    (!own.is_empty()).then(|| note("own-crds", message))
}

/// The lookups of what the chart does not create itself. A mock has nothing to answer them with.
fn empty_lookups(reference: &Run) -> Option<Note> {
    let own: foldhash::HashSet<_> =
        reference.objects()?.entries.iter().map(|it| (&*it.key.kind, &*it.key.name)).collect();
    let foreign = reference.trace.facts.iter().filter_map(|read| match &read.fact {
        Fact::Lookup(query)
            if !own.contains(&(&*query.kind, &*query.name)) && !read.output.ends_with("NOTES.txt") =>
        {
            Some(crate::report::Resource {
                api_version: query.api_version.clone(),
                kind: query.kind.clone(),
                namespace: Some(query.namespace.clone()).filter(|namespace| !namespace.is_empty()),
                name: if query.name.is_empty() { "*".into() } else { query.name.clone() },
            })
        }
        _ => None,
    });
    let resources: Vec<_> = foreign.collect::<BTreeSet<_>>().into_iter().collect();
    let message =
        "a mock holds no objects, so these lookups found nothing; a snapshot or a live cluster may differ";
    (!resources.is_empty()).then(|| Note { resources, ..note("mock-lookup", message) })
}
