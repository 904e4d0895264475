//! The experiments of one search. Each is run once, and serves every finding.

use std::hash::Hash;

use foldhash::HashMap;

use crate::analysis::{Outcome, Problem};

/// How many causes of earlier findings are tried first on the next.
const MOST_GUESSES: usize = 16;

pub(super) struct Trials<K> {
    outcomes: HashMap<K, Outcome>,
    /// Those that were run ahead. They count against the allowance only when they are asked for.
    ahead: HashMap<K, Outcome>,
    /// How many more may be run, so that a chart in which everything differs is still done in time.
    allowance: usize,
    /// The sets that explained the latest findings.
    pub guesses: Vec<Vec<usize>>,
}

impl<K: Hash + Eq> Trials<K> {
    pub fn new(allowance: usize) -> Self {
        Trials { outcomes: HashMap::default(), ahead: HashMap::default(), allowance, guesses: Vec::new() }
    }

    /// Whether the experiment `key` makes `problem` go. `None` when it is new and none may be run.
    pub fn cures(&mut self, problem: &Problem, key: K, run: impl FnOnce(&K) -> Outcome) -> Option<bool> {
        self.outcome(key, run).map(|outcome| problem.is_gone(&outcome))
    }

    pub fn outcome(&mut self, key: K, run: impl FnOnce(&K) -> Outcome) -> Option<Outcome> {
        if !self.outcomes.contains_key(&key) {
            self.allowance = self.allowance.checked_sub(1)?;
        }
        Some(
            self.outcomes
                .entry(key)
                .or_insert_with_key(|key| self.ahead.remove(key).unwrap_or_else(|| run(key)))
                .clone(),
        )
    }

    /// Takes over the experiments of another search, so that none of them is run again.
    pub fn learn_from(&mut self, other: Self) {
        self.ahead.extend(other.outcomes);
    }

    pub fn remember(&mut self, set: &[usize]) {
        self.guesses.retain(|guess| guess != set);
        self.guesses.insert(0, set.to_vec());
        self.guesses.truncate(MOST_GUESSES);
    }
}
