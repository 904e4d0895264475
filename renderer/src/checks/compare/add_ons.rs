//! What a mock hides: the objects that hang on add-ons, which only the user's cluster can serve.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use chartproof_gocompat::Text;
use chartproof_template::{Fact, FactRead, Trace};
use foldhash::{HashMap, HashSet};

use crate::Result;
use crate::analysis::object_diff::diff_objects;
use crate::analysis::{Analysis, Problem, Run};
use crate::cluster::is_kubernetes_group;
use crate::render::{Inputs, Plan};
use crate::report::FindingKind;
use crate::server::Key;

/// How many combinations of add-ons are tried, besides each one alone and all at once.
const MOST_COMBINATIONS: usize = 128;

/// With more add-ons than this, those that no template has in common are tried in one render.
const MOST_ALONE: usize = 32;

type Askers = BTreeMap<Text, BTreeSet<Text>>;

pub(super) type Apis = BTreeSet<Text>;

/// A real install on a cluster that also serves some add-ons.
pub(super) struct AddOnTrial {
    pub apis: Apis,
    pub release: Arc<Run>,
}

/// The clusters worth supposing, those with the fewest add-ons first.
#[derive(Default)]
pub(super) struct AddOnTrials {
    pub all: Vec<AddOnTrial>,
    /// Whether there were more combinations than could be tried.
    pub is_partial: bool,
}

/// Serves what the templates of `release` ask about, and then what they ask about next.
///
/// Serving everything at once is not enough, since one add-on's branch may shut out another's. But two
/// APIs need to be combined only when one template asks about both, or the first raises the second.
pub(super) fn suppose(analysis: &Analysis<'_>, release: &Arc<Run>) -> AddOnTrials {
    let mut found = AddOnTrials::default();
    let asked_at_first = questions(release);
    let batches = batches(&asked_at_first);
    found.is_partial = batches.iter().map(Vec::len).sum::<usize>() < asked_at_first.len();
    let most = batches.len() + MOST_COMBINATIONS;
    let mut queue: VecDeque<(Apis, Vec<Text>)> =
        batches.into_iter().map(|batch| (Apis::new(), batch)).collect();
    let mut tried = HashSet::default();
    let mut everything = asked_at_first.keys().cloned().collect::<Apis>();
    let mut askers = asked_at_first.clone();
    while let Some((mut apis, added)) = queue.pop_front() {
        apis.extend(added.iter().cloned());
        if !tried.insert(with_versions(&apis)) {
            continue;
        }
        if tried.len() > most || analysis.limits.check_cancelled().is_err() {
            found.is_partial = true;
            break;
        }
        let Some(run) = serve(analysis, release, &apis) else { continue };
        if run.outcome.is_err() && added.len() > 1 {
            queue.extend(added.chunks(added.len().div_ceil(2)).map(|half| (Apis::new(), half.to_vec())));
        }
        let by_template = added
            .iter()
            .flat_map(|api| askers.get(api).into_iter().flatten().map(move |it| (it.clone(), api)));
        let by_template: HashMap<Text, &Text> = by_template.collect();
        for (api, templates) in questions(&run) {
            let is_new = !asked_at_first.get(&api).is_some_and(|known| known.is_superset(&templates));
            let related: Apis =
                templates.iter().filter_map(|it| by_template.get(it).copied().cloned()).collect();
            if (is_new || !related.is_empty()) && queue.len() < most * MOST_ALONE {
                let before = if added.len() > 1 && !related.is_empty() { related } else { apis.clone() };
                queue.push_back((before, vec![api.clone()]));
            }
            everything.insert(api.clone());
            askers.entry(api).or_default().extend(templates);
        }
        found.all.push(AddOnTrial { apis, release: run });
    }
    // An answer can also travel from one template to another.
    while !everything.is_empty()
        && tried.insert(with_versions(&everything))
        && tried.len() < 4 * MOST_COMBINATIONS
    {
        let Some(run) = serve(analysis, release, &everything) else { break };
        let raised = questions(&run);
        found.all.push(AddOnTrial { apis: everything.clone(), release: run });
        everything.extend(raised.into_keys());
    }
    found
}

/// The add-ons to try first, as groups of which no template asks about two. Those that fit into none are left out.
fn batches(askers: &Askers) -> Vec<Vec<Text>> {
    let mut batches: Vec<(Vec<Text>, HashSet<&Text>)> = Vec::new();
    for (api, templates) in askers {
        let is_apart = |taken: &HashSet<&Text>| {
            askers.len() > MOST_ALONE && templates.iter().all(|it| !taken.contains(it))
        };
        let place = batches.iter().position(|(_, taken)| is_apart(taken)).unwrap_or(batches.len());
        batches.resize_with(batches.len().max(place + 1).min(MOST_ALONE), Default::default);
        if let Some((apis, taken)) = batches.get_mut(place) {
            apis.push(api.clone());
            taken.extend(templates);
        }
    }
    batches.into_iter().map(|(apis, _)| apis).collect()
}

/// `release` on a cluster that also serves `apis`.
pub(super) fn serve(analysis: &Analysis<'_>, release: &Run, apis: &Apis) -> Option<Arc<Run>> {
    let mut plan = release.plan()?.clone();
    plan.world.api_versions.extend(with_versions(apis));
    plan.world.api_versions.sort_unstable();
    plan.world.api_versions.dedup();
    Some(analysis.run_traced(&release.name, plan))
}

/// `inputs`, on a cluster that also serves `apis`.
pub(crate) fn with_add_ons(inputs: &Inputs, apis: &Apis) -> Result<Arc<Inputs>> {
    let mut inputs = inputs.clone();
    if let Some(cluster) = inputs.release.cluster.take() {
        let cluster = cluster.with_apis(apis.iter().map(|api| &**api))?;
        inputs.session = Some(cluster.session(&inputs.release.limits));
        inputs.release.cluster = Some(cluster);
    }
    Ok(Arc::new(inputs))
}

/// `side` on a cluster that also serves `apis`. Only a mode that asks the cluster renders again.
pub(super) fn side_with(analysis: &Analysis<'_>, side: &Run, apis: &Apis) -> Option<Arc<Run>> {
    let before = side.plan()?;
    let plan = Plan::new(with_add_ons(&before.inputs, apis).ok()?, before.mode, before.entropy).ok()?;
    Some(if plan.world.api_versions == before.world.api_versions {
        Run::rendered(&side.name, plan, side.outcome.clone(), Trace::default())
    } else {
        analysis.run(&side.name, plan)
    })
}

/// What `side` would lose under each supposition, and loses neither now nor under an earlier one.
pub(super) fn at_risk(
    analysis: &Analysis<'_>,
    release: &Run,
    side: &Run,
    trials: &[AddOnTrial],
) -> Vec<Vec<Problem>> {
    let (Some(home), Some(objects)) = (release.objects(), side.objects()) else { return Vec::new() };
    let has = |key: &Key, home| objects.counterpart(key, home).is_some_and(|entry| entry.counts);
    let lost_now = home.created().filter(|entry| !has(&entry.key, home));
    let mut told: HashSet<Key> = lost_now.map(|entry| entry.key.clone()).collect();
    let mut groups = Vec::new();
    for AddOnTrial { apis, release } in trials {
        let Some(supposed) = release.objects() else { continue };
        if supposed.created().all(|entry| told.contains(&entry.key) || has(&entry.key, supposed)) {
            continue;
        }
        let Some(side) = side_with(analysis, side, apis) else { continue };
        let mut problems = diff_objects(analysis, release, &side).problems;
        problems.retain(|problem| {
            problem.finding.kind == FindingKind::Missing
                && problem.subject().is_some_and(|entry| told.insert(entry.key.clone()))
        });
        let mut asked: HashMap<&str, BTreeSet<&Text>> = HashMap::default();
        for read in release.trace.facts.iter().filter(|_| apis.len() > MOST_ALONE) {
            if let Fact::ApiHas(api) = &read.fact {
                asked.entry(&read.output).or_default().extend(apis.get(api));
            }
        }
        for Problem { finding, .. } in &mut problems {
            finding.kind = FindingKind::AtRisk;
            finding.apis = match asked.get(finding.template.as_deref().unwrap_or_default()) {
                Some(own) if !own.is_empty() => own.iter().map(|api| api.to_string()).collect(),
                _ => apis.iter().map(|api| api.to_string()).collect(),
            };
        }
        groups.push(problems);
    }
    groups
}

/// The add-on APIs that a traced run asked about in vain, each with the templates that asked.
fn questions(run: &Run) -> Askers {
    let mut asked = Askers::new();
    let Some(plan) = run.plan() else { return asked };
    let shown = plan.world.answers();
    for read in &run.trace.facts {
        let apis = match &read.fact {
            Fact::ApiHas(api) => vec![api.clone()],
            Fact::ApiList => mentioned(plan, read),
            _ => continue,
        };
        for api in apis.into_iter().filter(|api| is_add_on(api) && !shown.has(api)) {
            asked.entry(api).or_default().insert(read.output.clone());
        }
    }
    asked
}

/// A template that walks the whole list names no API to us, so take those that its text mentions.
fn mentioned(plan: &Plan, read: &FactRead) -> Vec<Text> {
    let files: BTreeSet<&Text> =
        read.callers.iter().chain([&read.site]).map(|site| &site.file).chain([&read.output]).collect();
    let mut apis = Vec::new();
    for text in files.into_iter().filter_map(|file| plan.template_source(file)) {
        let mut words = text
            .split(|c: char| !c.is_ascii_alphanumeric() && !"./-".contains(c))
            .filter(|it| !it.is_empty());
        while let Some(word) = words.next() {
            if !is_add_on(word) {
                continue;
            }
            let mut next = words.clone();
            let kind = (next.next() == Some("kind")).then(|| next.next()).flatten();
            let full = kind.map(|kind| format!("{word}/{kind}")).filter(|full| is_add_on(full));
            apis.push(full.as_deref().unwrap_or(word).into());
        }
    }
    apis
}

/// Whether `api` is a GROUP/VERSION or GROUP/VERSION/Kind that an add-on could serve.
fn is_add_on(api: &str) -> bool {
    let is_version = |part: &str| {
        part.strip_prefix('v').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
    };
    let is_shaped = match api.split('/').collect::<Vec<_>>()[..] {
        [group, version] => !group.is_empty() && is_version(version),
        [group, version, kind] => {
            !group.is_empty() && is_version(version) && kind.starts_with(|c: char| c.is_ascii_uppercase())
        }
        _ => false,
    };
    is_shaped && !api.contains(|c: char| c.is_whitespace() || c == ',') && !is_kubernetes_group(api)
}

/// A cluster that serves a kind also lists its group/version.
fn with_versions(apis: &Apis) -> Apis {
    let version =
        |api: &Text| api.rsplit_once('/').filter(|(head, _)| head.contains('/')).map(|(head, _)| head.into());
    apis.iter().cloned().chain(apis.iter().filter_map(version)).collect()
}

pub(super) fn listed(apis: &Apis) -> String {
    apis.iter().map(|api| &**api).collect::<Vec<_>>().join(", ")
}
