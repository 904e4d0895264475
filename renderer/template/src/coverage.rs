//! Which lines and branches of a chart's templates ran, and how often.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use chartproof_gocompat::Text;

use crate::objects::scopes;
use crate::syntax::{Probes, Program};
use crate::{Budget, Cache, ChartScope, Flavor};

/// The counts of one render, or the sums of several. Text that is given to `tpl` is not counted.
#[derive(Clone, Debug, Default)]
pub struct Coverage {
    files: BTreeMap<(Text, Bytes), FileCoverage>,
}

/// The counts of one template file, its `define`s included.
#[derive(Clone, Debug)]
pub struct FileCoverage {
    /// The full path, such as `shop/charts/db/templates/a.yaml`.
    pub path: Text,
    /// The file's contents.
    pub source: Bytes,
    probes: Arc<Probes>,
    /// Empty if nothing of the file ran.
    counters: Vec<u64>,
}

/// A line that can run: one that starts an action, or has text other than white space.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line {
    /// From 1.
    pub line: u32,
    /// How often the most frequent part of it ran.
    pub count: u64,
}

/// One way through an `if`, a `with` or a `range`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Branch {
    /// The line of its keyword, from 1. An implicit `else` has that of the last condition.
    pub line: u32,
    /// The same number for all ways through one `if` … `end`, from 0 in each file.
    pub block: u32,
    /// Which way it is.
    pub kind: BranchKind,
    /// How often it was taken. All turns of one `range` count once.
    pub count: u64,
}

/// The keywords that start a [`Branch`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BranchKind {
    /// `if`.
    If,
    /// `else if`.
    ElseIf,
    /// `with`.
    With,
    /// `else with`.
    ElseWith,
    /// A `range` with at least one turn.
    Range,
    /// `else`.
    Else,
    /// No condition held, or the `range` had no turn, and there is no `else`.
    ImplicitElse,
}

impl Coverage {
    /// Every template of `chart` that parses, with no counts.
    pub fn empty(chart: &ChartScope, flavor: &Flavor, budget: &Budget<'_>, cache: &Cache) -> Self {
        let mut coverage = Coverage::default();
        for source in scopes::sources(chart) {
            if let Ok(program) = crate::stack::ensure(|| cache.program(source.bytes, flavor, budget, drop)) {
                coverage.insert(&source.path, &program, Vec::new());
            }
        }
        coverage
    }

    pub(crate) fn insert(&mut self, path: &Text, program: &Program, counters: Vec<u64>) {
        let (path, source) = (path.clone(), program.source.clone());
        let file = FileCoverage { path, source, probes: program.probes().clone(), counters };
        self.files.insert((file.path.clone(), file.source.clone()), file);
    }

    /// Adds the counts of `other`. Files of one path whose contents differ stay apart.
    pub fn add(&mut self, other: &Coverage) {
        for (key, file) in &other.files {
            let Some(own) = self.files.get_mut(key) else {
                self.files.insert(key.clone(), file.clone());
                continue;
            };
            own.counters.resize(own.counters.len().max(file.counters.len()), 0);
            own.counters.iter_mut().zip(&file.counters).for_each(|(sum, count)| *sum += count);
        }
    }

    /// The files, by path.
    pub fn files(&self) -> impl ExactSizeIterator<Item = &FileCoverage> {
        self.files.values()
    }
}

impl FileCoverage {
    fn count(&self, counter: u32) -> u64 {
        self.counters.get(counter as usize).copied().unwrap_or(0)
    }

    /// What stands between a partial's `define`s only runs if the partial is included by its path, so it
    /// counts only once it has.
    fn can_run(&self, counter: u32) -> bool {
        let outside = &self.probes.outside_definitions;
        !scopes::is_partial(&self.path)
            || outside.binary_search(&counter).is_err()
            || self.count(outside[0]) > 0
    }

    /// The lines that can run, in order.
    pub fn lines(&self) -> Vec<Line> {
        let mut lines: Vec<Line> = Vec::new();
        for &(line, counter) in self.probes.lines.iter().filter(|&&(_, counter)| self.can_run(counter)) {
            match (lines.last_mut(), self.count(counter)) {
                (Some(last), count) if last.line == line => last.count = last.count.max(count),
                (_, count) => lines.push(Line { line, count }),
            }
        }
        lines
    }

    /// The branches, block by block and in written order.
    pub fn branches(&self) -> Vec<Branch> {
        let branches = self.probes.branches.iter().filter(|&&(_, counter)| self.can_run(counter));
        branches.map(|&(branch, counter)| Branch { count: self.count(counter), ..branch }).collect()
    }
}
