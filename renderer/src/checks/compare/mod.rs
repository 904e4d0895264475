//! Holds each way of installing against a real install.

mod add_ons;
mod path;

use std::collections::BTreeSet;
use std::sync::Arc;

use chartproof_template::{Fact, Trace};
use foldhash::HashMap;

use self::add_ons::{AddOnTrial, Apis};
use super::validate::faults;
use crate::analysis::admission::Judge;
use crate::analysis::causes::{Fixer, explain};
use crate::analysis::object_diff::{diff_objects, drop_ignored};
use crate::analysis::secrets::find::is_given_secrets;
use crate::analysis::validity::{Unserved, invalid};
use crate::analysis::{
    Analysis, Comparison, FIRST_SEED, Problem, RenderedObject, ReportBuilder, Run, Verdict, Wants, note,
    redeploy,
};
use crate::render::{Inputs, Plan};
use crate::report::{FindingKind, Fix, Note, Report};
use crate::{Error, Mode, Release, Renderer, Result};

impl Renderer {
    /// Renders a release in several modes, and reports what each loses against a real install, and why.
    ///
    /// Without a cluster the newest mock is used, and a note says so. It is an error when no side renders.
    pub fn compare(&self, release: &Release, comparison: &Comparison) -> Result<Report> {
        Ok(self.compare_modes(release, comparison)?.report)
    }

    pub(crate) fn compare_modes(&self, release: &Release, comparison: &Comparison) -> Result<Verdict> {
        let mut builder = ReportBuilder::default();
        let cluster = release.cluster.clone().unwrap_or_else(|| builder.newest_mock());
        let modes = modes(release, comparison)?;
        let mut analysis = Analysis::new(self, comparison, &release.limits);
        let mut inputs =
            Arc::new(Inputs::new(release.clone().cluster(cluster.clone()), release.helm_for(&modes))?);
        let discovery =
            |inputs: &Inputs| inputs.session.as_ref().map(|session| session.discovery()).transpose();
        analysis.objects.served = discovery(&inputs)?;
        let remarks = analysis
            .objects
            .served
            .iter()
            .filter(|_| release.cluster.is_some())
            .flat_map(|served| &served.notes);
        builder.notes.extend(remarks.map(|text| note("cluster", text)));

        let install = |analysis: &Analysis<'_>, inputs: &Arc<Inputs>| {
            Plan::new(inputs.clone(), Mode::Release, FIRST_SEED)
                .map(|plan| analysis.run_traced(Mode::Release.name(), plan))
        };
        let suppose = |analysis: &Analysis<'_>, run: &Arc<Run>| {
            if cluster.is_mock() { add_ons::suppose(analysis, run) } else { Default::default() }
        };
        let mut reference = install(&analysis, &inputs)?;
        ReportBuilder::require(&analysis, &reference, false)?;
        let mut supposed = suppose(&analysis, &reference);
        let needed = supposed.all.iter().find(|it| reference.outcome.is_err() && it.release.outcome.is_ok());
        if let Some(AddOnTrial { apis, .. }) = needed {
            let message = format!(
                "the chart renders only where the cluster serves {}, so that is assumed",
                listed(apis)
            );
            builder.notes.push(note("assumed-apis", message));
            inputs = add_ons::with_add_ons(&inputs, apis)?;
            analysis.objects.served = discovery(&inputs)?;
            reference = install(&analysis, &inputs)?;
            supposed = suppose(&analysis, &reference);
        }
        if supposed.is_partial {
            let message = "the chart asks about more combinations of add-ons than were tried; name yours with --with-api";
            builder.notes.push(note("add-ons-untried", message));
        }

        let sides = sides(&analysis, &inputs, &modes)?;
        for side in &sides {
            ReportBuilder::require(&analysis, side, false)?;
        }
        ReportBuilder::require(&analysis, &reference, sides.iter().all(|side| side.outcome.is_err()))?;

        let upgrade = sides.iter().any(|side| side.objects().is_some_and(|objects| objects.used_entropy));
        let upgrade = upgrade.then(|| redeploy::upgrade(&analysis, &reference)).flatten();
        let mut check = ModeComparison {
            analysis: &analysis,
            builder,
            reference,
            upgrade,
            trials: supposed.all,
            is_mock: cluster.is_mock(),
        };
        check.examine_reference()?;
        for side in &sides {
            check.examine(side.clone())?;
        }
        let ModeComparison { mut builder, reference, .. } = check;
        if let Some((copy, side)) =
            comparison.path.as_ref().zip(sides.iter().find(|side| side.name.starts_with("path:")))
        {
            path::check(&analysis, &mut builder, &reference, side, copy)?;
        }
        let is_given_secrets =
            sides.iter().chain([&reference]).any(|run| is_given_secrets(&inputs, run.objects()));
        Ok(Verdict { report: builder.finish(&analysis)?, is_given_secrets })
    }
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

fn sides(analysis: &Analysis<'_>, inputs: &Arc<Inputs>, modes: &[Mode]) -> Result<Vec<Arc<Run>>> {
    let mut sides = Vec::new();
    for &mode in modes.iter().filter(|mode| **mode != Mode::Release) {
        sides.push(analysis.run(mode.name(), Plan::new(inputs.clone(), mode, FIRST_SEED)?));
    }
    let Some(copy) = &analysis.comparison.path else { return Ok(sides) };
    let copied = match copy.digest() == inputs.release.chart.digest() {
        true => Ok(inputs.clone()),
        false => Inputs::new(inputs.release.clone().chart(copy.clone()), inputs.dialect.helm)
            .map(|copied| Arc::new(Inputs { session: inputs.session.clone(), ..copied })),
    };
    for &mode in modes {
        let name = format!("path:{mode}");
        sides.push(match copied.clone().and_then(|inputs| Plan::new(inputs, mode, FIRST_SEED)) {
            Ok(plan) => analysis.run(&name, plan),
            Err(error) => Run::new(&name, None, Err(error), Trace::default()),
        });
    }
    Ok(sides)
}

fn listed(apis: &Apis) -> String {
    apis.iter().map(|api| &**api).collect::<Vec<_>>().join(", ")
}

struct ModeComparison<'a> {
    analysis: &'a Analysis<'a>,
    builder: ReportBuilder,
    reference: Arc<Run>,
    /// The real install's second deploy.
    upgrade: Option<Arc<Run>>,
    trials: Vec<AddOnTrial>,
    is_mock: bool,
}

impl ModeComparison<'_> {
    /// What is wrong with the real install itself, and what the check cannot see.
    fn examine_reference(&mut self) -> Result<()> {
        let ModeComparison { analysis, builder, reference, .. } = self;
        builder.add_side(reference);
        let mut problems = faults(analysis, builder, reference, &[], self.is_mock)?;
        let second = crate::analysis::upgrade::verdict(analysis, reference, reference)?;
        problems.extend(second.problems);
        builder.notes.extend(second.notes.into_iter().filter(|note| note.topic != "kept"));
        builder.ignored += drop_ignored(analysis, &mut problems);
        builder.problems.extend(problems);
        if let Some(upgrade) = &self.upgrade {
            let setback =
                note("second-deploy", "unstable values were not looked for, since a second deploy fails");
            builder.noted_failures.push((setback, upgrade.clone()));
        }

        let (Some(plan), Some(objects)) = (&reference.plan, reference.objects()) else { return Ok(()) };

        let tests: Vec<_> = objects
            .entries
            .iter()
            .filter(|entry| entry.is_only_test())
            .map(RenderedObject::resource)
            .collect();
        if !tests.is_empty() {
            builder.notes.push(Note {
                resources: tests,
                ..note("test-hooks", "test hooks are not compared, since no install runs them")
            });
        }
        builder
            .notes
            .extend(plan.inputs.unread_note(&reference.trace.values).filter(|_| reference.outcome.is_ok()));
        builder.notes.extend(racing_crds(reference, analysis));
        builder.notes.extend(empty_lookups(reference).filter(|_| self.is_mock));
        Ok(())
    }

    fn examine(&mut self, mut side: Arc<Run>) -> Result<()> {
        let (analysis, reference) = (self.analysis, self.reference.clone());
        let mut mended = None;
        if let Some(mut failure) = Problem::of_failure(&reference, &side) {
            let failures = std::slice::from_mut(&mut failure);
            explain(analysis, failures);
            if let Some((fix, run)) = Fixer::new(analysis, &reference, &side).fix_each(failures) {
                let message = format!("the comparison goes on with {}", fix.text.replace('\n', ", "));
                self.builder
                    .notes
                    .push(Note { sides: vec![side.name.clone()], ..note("fix-applied", message) });
                (side, mended) = (run, Some(fix));
            }
            self.builder.problems.push(failure);
        }
        self.builder.add_side(&side);
        if reference.outcome.is_err() || side.outcome.is_err() {
            return Ok(());
        }

        let mut found = diff_objects(analysis, &reference, &side);
        let unstable = self
            .upgrade
            .iter()
            .flat_map(|upgrade| redeploy::unstable(analysis, [&reference, upgrade], &side));
        let unstable: Vec<Problem> = unstable.collect();
        without_unstable_fields(&mut found.problems, &unstable);
        found.problems.extend(unstable);
        found.settle(analysis, true);
        let mut faults = invalid(&reference, &side);
        if let Some((served, home)) = analysis.objects.served.as_ref().zip(reference.objects()) {
            let is_told = |entry: &RenderedObject| {
                home.get(&entry.key).is_some_and(|it| it.api_version() == entry.api_version())
            };
            faults.extend(Unserved::of((&reference, &side), served, self.is_mock, is_told).problems);
        }
        found.ignored += drop_ignored(analysis, &mut faults);
        let (mut unstable, mut problems): (Vec<_>, Vec<_>) = found
            .problems
            .drain(..)
            .chain(faults)
            .partition(|problem| problem.finding.kind == FindingKind::Unstable);
        explain(analysis, &mut problems);
        explain(analysis, &mut unstable);

        let fix = Fixer::new(analysis, &reference, &side).fix_each(&mut problems).map(|(fix, _)| fix);
        let fix = match (fix, mended) {
            (Some(fix), Some(_)) => Some(Fix { mends: fix.mends + 1, ..fix }),
            (fix, mended) => fix.or(mended),
        };
        self.builder.fixes.extend(fix);
        self.examine_risks(&side, &problems);
        found.problems = problems.into_iter().chain(unstable).collect();
        self.advise(&side, &found.problems);
        let mut rejected =
            Judge::new(analysis, &side, &[])?.rejected(Some(&Judge::new(analysis, &reference, &[])?));
        found.ignored += drop_ignored(analysis, &mut rejected.problems);
        found.problems.extend(rejected.problems);
        self.builder.notes.extend(rejected.notes);
        self.builder.add(&side.name, found);
        Ok(())
    }

    fn examine_risks(&mut self, side: &Arc<Run>, certain: &[Problem]) {
        let analysis = self.analysis;
        let (mut risks, mut apis) = (Vec::new(), Apis::new());
        for mut problems in add_ons::at_risk(analysis, &self.reference, side, &self.trials) {
            self.builder.ignored += drop_ignored(analysis, &mut problems);
            explain(analysis, &mut problems);
            let Some(Problem { reference, side, .. }) = problems.first().cloned() else { continue };
            Fixer::new(analysis, &reference, &side).fix_each(&mut problems);
            for Problem { finding, wants, .. } in &mut problems {
                let is_wanted =
                    |api: &String| wants.as_ref().is_some_and(|wants| wants.apis.contains(&**api));
                if finding.apis.iter().any(is_wanted) {
                    finding.apis.retain(is_wanted);
                }
                apis.extend(finding.apis.iter().map(|api| api.as_str().into()));
            }
            risks.extend(problems);
        }
        if risks.iter().any(|problem| problem.finding.fix.is_some()) {
            let known = self.trials.iter().find(|it| it.apis == apis).map(|it| it.release.clone());
            let reference = known.or_else(|| add_ons::serve(analysis, &self.reference, &apis));
            if let Some((reference, side)) = reference.zip(add_ons::side_with(analysis, side, &apis)) {
                let all: Vec<&Problem> =
                    certain.iter().chain(&risks).filter(|it| it.finding.fix.is_some()).collect();
                let fix = Fixer::new(analysis, &reference, &side).fix_together(&all).map(|(fix, _)| fix);
                let condition = format!("\n# if the cluster serves {}", listed(&apis));
                self.builder.fixes.extend(fix.map(|fix| Fix { text: fix.text + &condition, ..fix }));
            }
        }
        self.builder.problems.extend(risks);
    }

    /// Says what to do about the losses that no input of the tool can mend.
    fn advise(&mut self, side: &Run, problems: &[Problem]) {
        let Some(plan) = &side.plan else { return };
        let behaviour = plan.mode.behaviour();
        let is_the_tools = |problem: &&Problem| {
            let is_the_charts =
                |kind| matches!(kind, crate::report::CauseKind::File | crate::report::CauseKind::Value);
            !problem.finding.causes.is_empty()
                && !problem.finding.causes.iter().any(|cause| is_the_charts(cause.kind))
        };
        let stuck = problems.iter().filter(|problem| problem.finding.fix.is_none()).filter(is_the_tools);
        let (passed, stuck): (Vec<&Problem>, Vec<&Problem>) =
            stuck.partition(|problem| self.is_mock && hangs_on_input(problem, plan));
        for (problems, topic, message) in [
            (stuck, "way-out", format!("no input of {} was found that mends these; {}", behaviour.tool, behaviour.way_out)),
            (passed, "passed-apis", "these come of APIs that were passed to it; if your cluster serves them, say so with --with-api".into()),
        ] {
            let resources: BTreeSet<_> = problems.iter().filter_map(|problem| problem.finding.resource.clone()).collect();
            if !resources.is_empty() {
                let (sides, resources) = (vec![side.name.clone()], resources.into_iter().collect());
                self.builder.notes.push(Note { sides, resources, ..note(topic, message) });
            }
        }
    }
}

/// Whether the user told this side of an API that the cluster does not serve, and that is a cause.
fn hangs_on_input(problem: &Problem, plan: &Plan) -> bool {
    let passed = &plan.inputs.release.api_versions;
    let is_passed = |fact: &str| passed.iter().any(|api| fact.contains(&format!("\"{api}\"")));
    problem.wants.as_ref().is_none_or(|wants| *wants == Wants::default())
        && problem.finding.causes.iter().any(|cause| is_passed(&cause.fact))
}

/// Where the release is installed already, a kept value also differs on the first render.
fn without_unstable_fields(problems: &mut Vec<Problem>, unstable: &[Problem]) {
    let unstable: HashMap<_, _> =
        unstable.iter().filter_map(|problem| Some((&problem.expected.as_ref()?.key, problem))).collect();
    problems.retain_mut(|problem| {
        let twin = problem.expected.as_ref().and_then(|entry| unstable.get(&entry.key));
        let Some(twin) = twin.filter(|_| problem.finding.kind == FindingKind::Changed) else { return true };
        let paths: BTreeSet<_> = twin.differences.iter().map(|difference| &difference.path).collect();
        problem.differences.retain(|difference| !paths.contains(&difference.path));
        !problem.differences.is_empty()
    });
}

/// Helm 4 sometimes renders before discovery shows the CRDs that it has just applied.
fn racing_crds(reference: &Run, analysis: &Analysis<'_>) -> Option<Note> {
    let (plan, served) = (reference.plan.as_ref()?, analysis.objects.served.as_ref()?);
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
