//! The inputs of a tool that fix its findings. None is offered untried.

use std::sync::Arc;

use chartproof_gocompat::Text;
use chartproof_template::Fact;
use foldhash::{HashMap, HashSet};

use crate::Mode;
use crate::analysis::object_diff::diff_objects;
use crate::analysis::{Analysis, Problem, Run, Wants};
use crate::base::mode::{Discovered, Setting};
use crate::render::{Inputs, Plan};
use crate::report::{FindingKind, Fix};
use crate::server::Key;

/// With more distinct needs than this, findings get the common fix instead of one of their own.
const MOST_SEPARATE_FIXES: usize = 16;

/// A common fix that names more APIs than this is not repeated with each finding.
const MOST_REPEATED_APIS: usize = 64;

/// What a tool is told.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Told {
    apis: Vec<Text>,
    version: Option<String>,
}

type Findings = HashSet<(FindingKind, Option<Key>)>;

pub(crate) struct Fixer<'a> {
    analysis: &'a Analysis<'a>,
    reference: &'a Arc<Run>,
    side: &'a Arc<Run>,
    /// The side as it renders when told this, unless that harms it or a mode that reads the same input.
    tried: HashMap<Told, Option<Arc<Run>>>,
    /// What each mode gets wrong before any fix. A mode that does not render has nothing to lose.
    before: HashMap<Mode, Option<Findings>>,
}

impl<'a> Fixer<'a> {
    pub fn new(analysis: &'a Analysis<'a>, reference: &'a Arc<Run>, side: &'a Arc<Run>) -> Self {
        Fixer { analysis, reference, side, tried: HashMap::default(), before: HashMap::default() }
    }

    /// Gives each problem its smallest fix, and returns the one for all of them with the fixed side.
    pub fn fix_each(&mut self, problems: &mut [Problem]) -> Option<(Fix, Arc<Run>)> {
        let needs: HashSet<&Wants> = problems.iter().filter_map(|problem| problem.wants.as_ref()).collect();
        let mut fixes = vec![None; problems.len()];
        let is_separate = needs.len() <= MOST_SEPARATE_FIXES;
        if is_separate {
            let mut groups: HashMap<&Wants, Vec<usize>> = HashMap::default();
            for (index, problem) in problems.iter().enumerate() {
                problem.wants.iter().for_each(|wants| groups.entry(wants).or_default().push(index));
            }
            for members in groups.values() {
                let group: Vec<&Problem> = members.iter().map(|&index| &problems[index]).collect();
                let Some((fix, run)) = self.fix_together(&group) else { continue };
                let fixed = members.iter().filter(|&&index| is_fixed(&problems[index], &run));
                fixed.for_each(|&index| fixes[index] = Some(fix.clone()));
            }
        }
        let fixable = problems
            .iter()
            .zip(&fixes)
            .filter(|(problem, fix)| fix.is_some() || !is_separate && problem.wants.is_some());
        let common = self.fix_together(&fixable.map(|(problem, _)| problem).collect::<Vec<_>>());
        for (problem, fix) in problems.iter_mut().zip(fixes) {
            let shared = common.as_ref().filter(|(_, run)| fix.is_none() && is_fixed(problem, run));
            problem.has_fix = fix.is_some() || shared.is_some();
            let shared =
                shared.filter(|(fix, _)| is_separate || fix.api_versions.len() <= MOST_REPEATED_APIS);
            problem.finding.fix = fix.or(shared.map(|(fix, _)| fix.clone()));
        }
        common.map(|(fix, run)| {
            (Fix { mends: problems.iter().filter(|it| is_fixed(it, &run)).count(), ..fix }, run)
        })
    }

    /// The smallest fix that fixes all of `problems`, or else the one that fixes the most.
    pub fn fix_together(&mut self, problems: &[&Problem]) -> Option<(Fix, Arc<Run>)> {
        let mut wants = Wants::default();
        problems.iter().filter_map(|problem| problem.wants.as_ref()).for_each(|it| wants.add(it));
        let mut best: Option<(Fix, Arc<Run>)> = None;
        for told in self.candidates(&wants)? {
            let Some(run) = self.try_out(&told) else { continue };
            let mends = problems.iter().filter(|problem| is_fixed(problem, &run)).count();
            if mends > best.as_ref().map_or(0, |(fix, _)| fix.mends) {
                best = Some((self.spell(&told, mends)?, run));
            }
            if mends == problems.len() {
                break;
            }
        }
        best
    }

    /// What the tool could be told, the least first.
    fn candidates(&self, wants: &Wants) -> Option<Vec<Told>> {
        let plan = self.side.plan()?;
        let expected = &self.reference.plan()?.world;
        let behaviour = plan.mode.behaviour();
        let release = &plan.inputs.release;
        let takes_version = behaviour.version_input.is_some();
        if *wants == Wants::default()
            || wants.version && !takes_version
            || !wants.apis.is_empty() && behaviour.api_input.is_none()
        {
            return None;
        }
        let reads = || self.reference.trace.facts.iter().map(|read| &read.fact);
        let asked = reads().filter_map(|fact| if let Fact::ApiHas(api) = fact { Some(api) } else { None });
        let served = expected.answers();
        let shown = plan.world.answers();
        let asked: Vec<&Text> = asked.filter(|api| served.has(api)).collect();
        let unseen: Vec<&Text> = asked.iter().copied().filter(|api| !shown.has(api)).collect();
        // Where the list replaces what a mode discovers, it must hold all that the chart asks about.
        let replaces =
            self.modes_sharing_inputs().any(|mode| mode.behaviour().discovery != Discovered::Nothing);
        let mut additions = match replaces {
            true if wants.apis.is_empty() => vec![Vec::new(), asked],
            true => vec![asked],
            false => vec![Vec::new(), unseen],
        };
        if replaces && reads().any(|fact| *fact == Fact::ApiList) {
            additions.push(expected.api_versions.iter().collect());
        }
        let mut candidates = Vec::new();
        for added in additions {
            let mut known = HashSet::default();
            let apis = release.api_versions.iter().chain(&wants.apis).chain(added);
            let apis: Vec<Text> = apis.filter(|api| known.insert(*api)).cloned().collect();
            if !wants.version {
                candidates.push(Told { apis: apis.clone(), version: release.kube_version.clone() });
            }
            if takes_version {
                let version = expected.kube_version.version.trim_start_matches('v');
                candidates.push(Told { apis, version: Some(version.into()) });
            }
        }
        Some(candidates)
    }

    /// The side's mode first. Pulumi's `Chart` is one program that may or may not find a cluster.
    fn modes_sharing_inputs(&self) -> impl Iterator<Item = Mode> + use<> {
        let own = self.side.plan().map(|plan| plan.mode);
        let tool = own.map(|mode| mode.behaviour().tool);
        own.into_iter()
            .chain(Mode::all().filter(move |mode| Some(*mode) != own && Some(mode.behaviour().tool) == tool))
    }

    fn try_out(&mut self, told: &Told) -> Option<Arc<Run>> {
        if !self.tried.contains_key(told) {
            let run = self.run_harmless(told);
            self.tried.insert(told.clone(), run);
        }
        self.tried[told].clone()
    }

    fn run_harmless(&mut self, told: &Told) -> Option<Arc<Run>> {
        let analysis = self.analysis;
        let reference = self.reference;
        let side = self.side;
        let plan = side.plan()?;
        let mut inputs = Inputs::clone(&plan.inputs);
        inputs.release.api_versions = told.apis.clone();
        inputs.release.kube_version = told.version.clone();
        let inputs = Arc::new(inputs);
        let run = |inputs: &Arc<Inputs>, mode| {
            Some(analysis.run(&side.name, Plan::new(inputs.clone(), mode, plan.entropy).ok()?))
        };
        let findings = |run: &Arc<Run>| -> Option<Findings> {
            let mut found = diff_objects(analysis, reference, run.outcome.is_ok().then_some(run)?);
            found.settle(analysis, true);
            Some(
                found
                    .problems
                    .iter()
                    .map(|it| (it.finding.kind, it.subject().map(|entry| entry.key.clone())))
                    .collect(),
            )
        };
        let mut fixed = None;
        for mode in self.modes_sharing_inputs() {
            let after = run(&inputs, mode)?;
            let now = findings(&after);
            if !now.as_ref().is_some_and(HashSet::is_empty) {
                let before = self.before.entry(mode).or_insert_with(|| {
                    if mode == plan.mode { findings(side) } else { findings(&run(&plan.inputs, mode)?) }
                });
                if before.as_ref().is_some_and(|before| !now.is_some_and(|now| now.is_subset(before))) {
                    return None;
                }
            }
            fixed.get_or_insert(after);
        }
        fixed
    }

    fn spell(&self, told: &Told, mends: usize) -> Option<Fix> {
        let behaviour = self.side.plan()?.mode.behaviour();
        let apis = match behaviour.api_input {
            Some(setting) if !told.apis.is_empty() => Some(setting.spell_list(&told.apis)),
            _ => None,
        };
        let version = behaviour
            .version_input
            .zip(told.version.as_ref())
            .map(|(setting, version)| setting.spell(version));
        let separator = if matches!(behaviour.api_input, Some(Setting::Flag(_))) { " " } else { "\n" };
        Some(Fix {
            side: self.side.name.clone(),
            text: apis.into_iter().chain(version).collect::<Vec<_>>().join(separator),
            api_versions: told.apis.iter().map(|api| api.to_string()).collect(),
            kube_version: told.version.clone(),
            mends,
        })
    }
}

/// An object that is rendered now may still be one that the mode drops.
fn is_fixed(problem: &Problem, run: &Run) -> bool {
    let is_created = || {
        let objects = run.objects()?;
        Some(objects.counterpart(&problem.expected.as_ref()?.key, problem.reference.objects()?)?.counts)
    };
    problem.is_gone(&run.outcome)
        && (!matches!(problem.finding.kind, FindingKind::Missing | FindingKind::AtRisk)
            || is_created() == Some(true))
}
