//! Causes among the files and values in which two releases differ.

mod blame;
mod changed_text;
mod sources;
mod undo;

use foldhash::HashMap;
use rayon::prelude::*;
use similar::DiffOp;

use self::changed_text::ChangedText;
use self::sources::{Change, Edit, OWN_FILE, Sources};
use super::focus::Focus;
use super::search::{MANY, halves, named_by, smallest_set};
use super::trials::Trials;
use crate::Result;
use crate::analysis::{Analysis, Problem, Run};
use crate::base::parallel;
use crate::manifest::Role;
use crate::render::Plan;

const ALLOWANCE: usize = 2000;

/// How many of those one finding may take.
const ALLOWANCE_OF_ONE: usize = 120;

/// Fewer searches than this are done sooner than threads start.
const WORTH_THREADS: usize = 4;

pub(super) struct Edits<'a> {
    sources: Sources<'a>,
    trials: Trials<Change>,
}

impl<'a> Edits<'a> {
    pub fn between(analysis: &'a Analysis<'a>, reference: &Run, side: &Plan) -> Self {
        Edits { sources: Sources::between(analysis, reference, side), trials: Trials::new(ALLOWANCE) }
    }

    pub fn is_empty(&self) -> bool {
        self.sources.edits.is_empty()
    }

    pub fn undo(&self, set: &[usize]) -> Result<Plan> {
        self.sources.undo(&Change { set: set.to_vec(), ..Change::default() })
    }

    /// Blames the file of each object of `crds/`, and returns the other problems. Nothing else goes into such an
    /// object, so there is nothing to try.
    pub fn explain_crds<'p>(&self, problems: Vec<&'p mut Problem>) -> Vec<&'p mut Problem> {
        let if_open = |problem: &'p mut Problem| (!self.explain_crd(problem)).then_some(problem);
        let is_many = problems.len() >= WORTH_THREADS;
        parallel::map(problems, is_many, if_open).into_iter().flatten().collect()
    }

    fn explain_crd(&self, problem: &mut Problem) -> bool {
        let sources = &self.sources;
        let is_static = problem.expected.iter().chain(&problem.actual).all(|entry| entry.role == Role::Crd);
        if !is_static || problem.subject().is_none() {
            return false;
        }
        let own = (0..sources.edits.len()).find(|&index| sources.rank(index, problem) == Some(OWN_FILE));
        let Some(index) = own else { return false };
        let hunk = sources.text(index).and_then(ChangedText::first_of_substance);
        sources.blame(problem, index, hunk, true);
        true
    }

    /// Where many values changed, the edits behind each problem whose every field hangs on just one of them. A few
    /// experiments name them all.
    pub fn name_values(&self, problems: &[&mut Problem]) -> Vec<Option<Vec<usize>>> {
        let sources = &self.sources;
        let keys: Vec<usize> = (0..sources.edits.len())
            .filter(|&index| matches!(sources.edits[index], Edit::Key { .. }))
            .collect();
        let fields: usize = problems.iter().map(|problem| problem.differences.len().max(1)).sum();
        if keys.len().min(fields) < MANY {
            return vec![None; problems.len()];
        }
        // By problem, half and field.
        let mut gone: Vec<Vec<Vec<bool>>> = vec![Vec::new(); problems.len()];
        for half in halves(keys.len()).into_iter().flatten() {
            let outcome = sources
                .run(&Change { set: half.into_iter().map(|at| keys[at]).collect(), ..Change::default() });
            gone.iter_mut().zip(problems).for_each(|(gone, problem)| gone.push(problem.parts_gone(&outcome)));
        }
        let named = |gone: &Vec<Vec<bool>>| {
            let of_field =
                |field| named_by(gone.chunks(2).map(|pair| [pair[0][field], pair[1][field]]), keys.len());
            let set: Option<std::collections::BTreeSet<_>> = (0..gone[0].len()).map(of_field).collect();
            set.map(|set| set.into_iter().map(|at| keys[at]).collect())
        };
        gone.iter().map(named).collect()
    }

    /// Runs side by side the experiments that [`explain`](Self::explain) is going to ask for. Problems of different
    /// templates have none in common.
    pub fn run_ahead<'p>(&mut self, problems: impl Iterator<Item = &'p Problem>) {
        let mut groups: HashMap<Focus, Vec<&Problem>> = HashMap::default();
        for (focus, problem) in problems.filter_map(|problem| Some((Focus::on(problem)?, problem))) {
            groups.entry(focus).or_default().push(problem);
        }
        if groups.len() < WORTH_THREADS || self.sources.analysis.comparison.repeats_work {
            return;
        }
        let sources = &self.sources;
        let allowance = ALLOWANCE / groups.len();
        let run = |(focus, problems): (Focus, Vec<&Problem>)| {
            let mut trials = Trials::new(allowance);
            for problem in problems {
                let Some(change) = sources.search(&mut trials, problem, Some(focus.clone())) else {
                    continue;
                };
                for &index in &change.set {
                    sources.needed_hunk(&mut trials, problem, &change, index);
                }
            }
            trials
        };
        let done: Vec<_> = groups.into_par_iter().map(run).collect();
        done.into_iter().for_each(|trials| self.trials.learn_from(trials));
    }

    /// Gives `problem` its causes, which may be `named` already, and returns them if they are confirmed.
    pub fn explain(&mut self, problem: &mut Problem, named: Option<Vec<usize>>) -> Option<Vec<usize>> {
        if let Some(set) = named {
            set.iter().for_each(|&index| self.sources.blame(problem, index, None, true));
            return Some(set);
        }
        let Edits { sources, trials } = self;
        let focused = Focus::on(problem).and_then(|focus| sources.search(trials, problem, Some(focus)));
        let found = focused.or_else(|| sources.search(trials, problem, None));
        let Some(change) = found else {
            if let Some(own) =
                (0..sources.edits.len()).find(|&index| sources.rank(index, problem) == Some(OWN_FILE))
            {
                sources.blame(problem, own, sources.hunks(own).first(), false);
            }
            return None;
        };
        for &index in &change.set {
            let hunk = sources.needed_hunk(trials, problem, &change, index);
            sources.blame(problem, index, hunk, true);
        }
        Some(change.set)
    }
}

impl Sources<'_> {
    /// The fewest edits whose undoing makes `problem` go.
    fn search(&self, trials: &mut Trials<Change>, problem: &Problem, focus: Option<Focus>) -> Option<Change> {
        let change = |mut set: Vec<usize>| {
            set.sort_unstable();
            Change { set, from_hunk: None, focus: focus.clone() }
        };
        if focus.is_some()
            && !Focus::is_faithful(problem, &trials.outcome(change(Vec::new()), |it| self.run(it))?)
        {
            return None;
        }
        let matters = |index: &usize| match (&self.edits[*index], &focus) {
            (Edit::File(file), Some(focus)) => focus.may_read(&self.files[*file]),
            _ => true,
        };
        let mut suspects: Vec<(Option<u8>, usize)> =
            (0..self.edits.len()).filter(matters).map(|index| (self.rank(index, problem), index)).collect();
        suspects.sort_unstable_by_key(|&(rank, index)| (rank.is_none(), rank, index));
        let likely: Vec<usize> = (0..suspects.partition_point(|(rank, _)| rank.is_some())).collect();
        let edits = |set: &[usize]| change(set.iter().map(|&place| suspects[place].1).collect());
        let mut left = ALLOWANCE_OF_ONE;
        let mut test = |set: &[usize]| {
            left = left.checked_sub(1)?;
            trials.cures(problem, edits(set), |change| self.run(change))
        };
        smallest_set(&[], &likely, suspects.len(), &mut test).map(|set| edits(&set))
    }

    /// The last hunk of the edit `index` from which on undoing is enough. It is one that is needed.
    fn needed_hunk(
        &self,
        trials: &mut Trials<Change>,
        problem: &Problem,
        cure: &Change,
        index: usize,
    ) -> Option<&DiffOp> {
        let hunks = self.hunks(index);
        let later: Vec<usize> = (1..hunks.len()).collect();
        hunks.get(later.partition_point(|&hunk| {
            let change = Change { from_hunk: Some((index, hunk)), ..cure.clone() };
            trials.cures(problem, change, |change| self.run(change)) == Some(true)
        }))
    }
}
