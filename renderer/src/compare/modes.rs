//! Holds each way of installing against a real install.

use std::collections::BTreeSet;
use std::sync::Arc;

use chartproof_template::{Fact, Trace};
use foldhash::HashMap;

use super::assess::{assess, drop_ignored};
use super::draft::{Draft, note};
use super::inventory::Entry;
use super::issue::{Issue, Wants};
use super::lab::{FIRST_SEED, Lab, Run};
use super::risk::{self, Apis, Supposition};
use super::validity::{Unserved, invalid};
use super::{Comparison, redeploy, sources};
use crate::explain::{Mender, explain};
use crate::render::{Inputs, Plan};
use crate::report::{FindingKind, Fix, Note, Report};
use crate::{Cluster, Error, Mode, Release, Renderer, Result};

pub(super) fn compare(renderer: &Renderer, release: &Release, comparison: &Comparison) -> Result<Report> {
    let mut draft = Draft::default();
    let cluster = release.cluster.clone().unwrap_or_else(|| {
        let mock = Cluster::newest_mock();
        draft
            .notes
            .push(note("cluster", format!("no cluster was named, so {} stands in for yours", mock.label())));
        mock
    });
    let modes = modes(release, comparison)?;
    let mut lab = Lab::new(renderer, comparison, &release.limits);
    let mut inputs =
        Arc::new(Inputs::new(release.clone().cluster(cluster.clone()), release.helm_for(&modes))?);
    let discovery = |inputs: &Inputs| inputs.session.as_ref().map(|session| session.discovery()).transpose();
    lab.served = discovery(&inputs)?;
    let remarks = lab.served.iter().filter(|_| release.cluster.is_some()).flat_map(|served| &served.notes);
    draft.notes.extend(remarks.map(|text| note("cluster", text)));

    let install = |lab: &Lab<'_>, inputs: &Arc<Inputs>| {
        Plan::new(inputs.clone(), Mode::Release, FIRST_SEED)
            .map(|plan| lab.run_traced(Mode::Release.name(), plan))
    };
    let suppose = |lab: &Lab<'_>, run: &Arc<Run>| {
        if cluster.is_mock() { risk::suppose(lab, run) } else { Default::default() }
    };
    let mut reference = install(&lab, &inputs)?;
    Draft::require(&lab, &reference, false)?;
    let mut supposed = suppose(&lab, &reference);
    let needed = supposed.all.iter().find(|it| reference.outcome.is_err() && it.release.outcome.is_ok());
    if let Some(Supposition { apis, .. }) = needed {
        let message =
            format!("the chart renders only where the cluster serves {}, so that is assumed", listed(apis));
        draft.notes.push(note("assumed-apis", message));
        inputs = risk::with_add_ons(&inputs, apis)?;
        lab.served = discovery(&inputs)?;
        reference = install(&lab, &inputs)?;
        supposed = suppose(&lab, &reference);
    }
    if supposed.is_partial {
        let message =
            "the chart asks about more combinations of add-ons than were tried; name yours with --with-api";
        draft.notes.push(note("add-ons-untried", message));
    }

    let sides = sides(&lab, &inputs, &modes)?;
    for side in &sides {
        Draft::require(&lab, side, false)?;
    }
    Draft::require(&lab, &reference, sides.iter().all(|side| side.outcome.is_err()))?;

    let upgrade = sides.iter().any(|side| side.objects().is_some_and(|objects| objects.used_entropy));
    let upgrade = upgrade.then(|| redeploy::upgrade(&lab, &reference)).flatten();
    let mut inquiry = Inquiry {
        lab: &lab,
        draft,
        reference,
        upgrade,
        suppositions: supposed.all,
        is_mock: cluster.is_mock(),
    };
    inquiry.examine_reference();
    for side in &sides {
        inquiry.examine(side.clone());
    }
    let Inquiry { mut draft, reference, .. } = inquiry;
    if let Some((copy, side)) =
        comparison.path.as_ref().zip(sides.iter().find(|side| side.name.starts_with("path:")))
    {
        sources::check(&lab, &mut draft, &reference, side, copy)?;
    }
    draft.finish(&lab)
}

fn modes(release: &Release, comparison: &Comparison) -> Result<Vec<Mode>> {
    let mut modes = Vec::new();
    for &mode in &comparison.modes {
        if !modes.contains(&mode) {
            modes.push(mode);
        }
    }
    if modes.is_empty() {
        modes.push(release.mode.filter(|mode| *mode != Mode::Release).unwrap_or(Mode::Template));
    }
    if modes == [Mode::Release] && comparison.path.is_none() {
        return Err(Error::input("there is nothing to hold against release")
            .with_hint("name another mode, or a path"));
    }
    Ok(modes)
}

fn sides(lab: &Lab<'_>, inputs: &Arc<Inputs>, modes: &[Mode]) -> Result<Vec<Arc<Run>>> {
    let mut sides = Vec::new();
    for &mode in modes.iter().filter(|mode| **mode != Mode::Release) {
        sides.push(lab.run(mode.name(), Plan::new(inputs.clone(), mode, FIRST_SEED)?));
    }
    let Some(copy) = &lab.comparison.path else { return Ok(sides) };
    let copied = match copy.digest() == inputs.release.chart.digest() {
        true => Ok(inputs.clone()),
        false => Inputs::new(inputs.release.clone().chart(copy.clone()), inputs.dialect.helm)
            .map(|copied| Arc::new(Inputs { session: inputs.session.clone(), ..copied })),
    };
    for &mode in modes {
        let name = format!("path:{mode}");
        sides.push(match copied.clone().and_then(|inputs| Plan::new(inputs, mode, FIRST_SEED)) {
            Ok(plan) => lab.run(&name, plan),
            Err(error) => Run::new(&name, None, Err(error), Trace::default()),
        });
    }
    Ok(sides)
}

fn listed(apis: &Apis) -> String {
    apis.iter().map(|api| &**api).collect::<Vec<_>>().join(", ")
}

struct Inquiry<'a> {
    lab: &'a Lab<'a>,
    draft: Draft,
    reference: Arc<Run>,
    /// The real install's second deploy.
    upgrade: Option<Arc<Run>>,
    suppositions: Vec<Supposition>,
    is_mock: bool,
}

impl Inquiry<'_> {
    /// What is wrong with the real install itself, and what the check cannot see.
    fn examine_reference(&mut self) {
        let Inquiry { lab, draft, reference, .. } = self;
        draft.add_side(reference);
        let mut issues = invalid(reference, reference);
        issues.extend(Issue::of_failure(reference, reference));
        if let Some(served) = &lab.served {
            let unserved = Unserved::of((reference, reference), served, self.is_mock, |_| false);
            draft.notes.extend(unserved.note());
            issues.extend(unserved.issues);
        }
        draft.ignored += drop_ignored(lab, &mut issues);
        draft.issues.extend(issues);
        if let Some(upgrade) = &self.upgrade {
            let setback =
                note("second-deploy", "unstable values were not looked for, since a second deploy fails");
            draft.setbacks.push((setback, upgrade.clone()));
        }

        let (Some(plan), Some(objects)) = (&reference.plan, reference.objects()) else { return };

        let tests: Vec<_> =
            objects.entries.iter().filter(|entry| entry.is_only_test()).map(Entry::resource).collect();
        if !tests.is_empty() {
            draft.notes.push(Note {
                resources: tests,
                ..note("test-hooks", "test hooks are not compared, since no install runs them")
            });
        }
        draft
            .notes
            .extend(plan.inputs.unread_note(&reference.trace.values).filter(|_| reference.outcome.is_ok()));
        draft.notes.extend(racing_crds(reference, lab));
        draft.notes.extend(empty_lookups(reference).filter(|_| self.is_mock));
    }

    fn examine(&mut self, mut side: Arc<Run>) {
        let (lab, reference) = (self.lab, self.reference.clone());
        let mut mended = None;
        if let Some(mut failure) = Issue::of_failure(&reference, &side) {
            let failures = std::slice::from_mut(&mut failure);
            explain(lab, failures);
            if let Some((fix, run)) = Mender::new(lab, &reference, &side).mend_each(failures) {
                let message = format!("the comparison goes on with {}", fix.text.replace('\n', ", "));
                self.draft
                    .notes
                    .push(Note { sides: vec![side.name.clone()], ..note("fix-applied", message) });
                (side, mended) = (run, Some(fix));
            }
            self.draft.issues.push(failure);
        }
        self.draft.add_side(&side);
        if reference.outcome.is_err() || side.outcome.is_err() {
            return;
        }

        let mut found = assess(lab, &reference, &side);
        let unstable =
            self.upgrade.iter().flat_map(|upgrade| redeploy::unstable(lab, [&reference, upgrade], &side));
        let unstable: Vec<Issue> = unstable.collect();
        without_unstable_fields(&mut found.issues, &unstable);
        found.issues.extend(unstable);
        found.settle(lab, true);
        let mut faults = invalid(&reference, &side);
        if let Some((served, home)) = lab.served.as_ref().zip(reference.objects()) {
            let is_told = |entry: &Entry| {
                home.get(&entry.key).is_some_and(|it| it.api_version() == entry.api_version())
            };
            faults.extend(Unserved::of((&reference, &side), served, self.is_mock, is_told).issues);
        }
        found.ignored += drop_ignored(lab, &mut faults);
        let (mut unstable, mut issues): (Vec<_>, Vec<_>) = found
            .issues
            .drain(..)
            .chain(faults)
            .partition(|issue| issue.finding.kind == FindingKind::Unstable);
        explain(lab, &mut issues);
        explain(lab, &mut unstable);

        let fix = Mender::new(lab, &reference, &side).mend_each(&mut issues).map(|(fix, _)| fix);
        let fix = match (fix, mended) {
            (Some(fix), Some(_)) => Some(Fix { mends: fix.mends + 1, ..fix }),
            (fix, mended) => fix.or(mended),
        };
        self.draft.fixes.extend(fix);
        self.examine_risks(&side, &issues);
        found.issues = issues.into_iter().chain(unstable).collect();
        self.advise(&side, &found.issues);
        self.draft.add(&side.name, found);
    }

    fn examine_risks(&mut self, side: &Arc<Run>, certain: &[Issue]) {
        let lab = self.lab;
        let (mut risks, mut apis) = (Vec::new(), Apis::new());
        for mut issues in risk::at_risk(lab, &self.reference, side, &self.suppositions) {
            self.draft.ignored += drop_ignored(lab, &mut issues);
            explain(lab, &mut issues);
            let Some(Issue { reference, side, .. }) = issues.first().cloned() else { continue };
            Mender::new(lab, &reference, &side).mend_each(&mut issues);
            for Issue { finding, wants, .. } in &mut issues {
                let is_wanted =
                    |api: &String| wants.as_ref().is_some_and(|wants| wants.apis.contains(&**api));
                if finding.apis.iter().any(is_wanted) {
                    finding.apis.retain(is_wanted);
                }
                apis.extend(finding.apis.iter().map(|api| api.as_str().into()));
            }
            risks.extend(issues);
        }
        if risks.iter().any(|issue| issue.finding.fix.is_some()) {
            let known = self.suppositions.iter().find(|it| it.apis == apis).map(|it| it.release.clone());
            let reference = known.or_else(|| risk::serve(lab, &self.reference, &apis));
            if let Some((reference, side)) = reference.zip(risk::side_with(lab, side, &apis)) {
                let all: Vec<&Issue> =
                    certain.iter().chain(&risks).filter(|it| it.finding.fix.is_some()).collect();
                let fix = Mender::new(lab, &reference, &side).mend_together(&all).map(|(fix, _)| fix);
                let condition = format!("\n# if the cluster serves {}", listed(&apis));
                self.draft.fixes.extend(fix.map(|fix| Fix { text: fix.text + &condition, ..fix }));
            }
        }
        self.draft.issues.extend(risks);
    }

    /// Says what to do about the losses that no input of the tool can mend.
    fn advise(&mut self, side: &Run, issues: &[Issue]) {
        let Some(plan) = &side.plan else { return };
        let habits = plan.mode.habits();
        let is_the_tools = |issue: &&Issue| {
            let is_the_charts =
                |kind| matches!(kind, crate::report::CauseKind::File | crate::report::CauseKind::Value);
            !issue.finding.causes.is_empty()
                && !issue.finding.causes.iter().any(|cause| is_the_charts(cause.kind))
        };
        let stuck = issues.iter().filter(|issue| issue.finding.fix.is_none()).filter(is_the_tools);
        let (passed, stuck): (Vec<&Issue>, Vec<&Issue>) =
            stuck.partition(|issue| self.is_mock && hangs_on_input(issue, plan));
        for (issues, topic, message) in [
            (stuck, "way-out", format!("no input of {} was found that mends these; {}", habits.tool, habits.way_out)),
            (passed, "passed-apis", "these come of APIs that were passed to it; if your cluster serves them, say so with --with-api".into()),
        ] {
            let resources: BTreeSet<_> = issues.iter().filter_map(|issue| issue.finding.resource.clone()).collect();
            if !resources.is_empty() {
                let (sides, resources) = (vec![side.name.clone()], resources.into_iter().collect());
                self.draft.notes.push(Note { sides, resources, ..note(topic, message) });
            }
        }
    }
}

/// Whether the user told this side of an API that the cluster does not serve, and that is a cause.
fn hangs_on_input(issue: &Issue, plan: &Plan) -> bool {
    let passed = &plan.inputs.release.api_versions;
    let is_passed = |fact: &str| passed.iter().any(|api| fact.contains(&format!("\"{api}\"")));
    issue.wants.as_ref().is_none_or(|wants| *wants == Wants::default())
        && issue.finding.causes.iter().any(|cause| is_passed(&cause.fact))
}

/// Where the release is installed already, a kept value also differs on the first render.
fn without_unstable_fields(issues: &mut Vec<Issue>, unstable: &[Issue]) {
    let unstable: HashMap<_, _> =
        unstable.iter().filter_map(|issue| Some((&issue.expected.as_ref()?.key, issue))).collect();
    issues.retain_mut(|issue| {
        let twin = issue.expected.as_ref().and_then(|entry| unstable.get(&entry.key));
        let Some(twin) = twin.filter(|_| issue.finding.kind == FindingKind::Changed) else { return true };
        let paths: BTreeSet<_> = twin.differences.iter().map(|difference| &difference.path).collect();
        issue.differences.retain(|difference| !paths.contains(&difference.path));
        !issue.differences.is_empty()
    });
}

/// Helm 4 sometimes renders before discovery shows the CRDs that it has just applied.
fn racing_crds(reference: &Run, lab: &Lab<'_>) -> Option<Note> {
    let (plan, served) = (reference.plan.as_ref()?, lab.served.as_ref()?);
    let own = reference.trace.facts.iter().filter_map(|read| match &read.fact {
        Fact::ApiHas(api) if !served.has(api) && plan.world.api_versions.contains(api) => Some(api.clone()),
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
