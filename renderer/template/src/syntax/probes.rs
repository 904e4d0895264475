//! The counters that coverage keeps for a program, and the lines and branches that they stand for.

use foldhash::HashMap;

use super::{Op, Program};
use crate::{Branch, BranchKind};

/// How far behind a condition's own counter that of its `else` is, and that of its body.
pub const NOT_TAKEN: u32 = 1;
pub const TAKEN: u32 = 2;

#[derive(Debug, Default)]
pub struct Probes {
    pub counters: u32,
    /// The counter of each node that is a statement.
    pub of_node: Vec<u32>,
    /// Each line of each statement, with that statement's counter, in order.
    pub lines: Vec<(u32, u32)>,
    pub branches: Vec<(Branch, u32)>,
    /// In a program with definitions, the counters of its own template, in order.
    pub outside_definitions: Vec<u32>,
}

impl Probes {
    pub fn new(program: &Program) -> Self {
        let mut probes = Probes { of_node: vec![0; program.nodes.len()], ..Probes::default() };
        let newlines: Vec<usize> = memchr::memchr_iter(b'\n', &program.source).collect();
        let line_of = |offset: u32| newlines.partition_point(|&newline| newline < offset as usize) as u32 + 1;
        let elses: HashMap<_, _> = program.elses.iter().map(|word| (word.condition as usize, word)).collect();
        // The block of each condition that follows an `else`.
        let (mut chained, mut blocks) = (HashMap::default(), 0);
        let mut bodies: Vec<_> = program.definitions.iter().map(|definition| definition.body).collect();
        bodies.sort_by_key(|body| std::cmp::Reverse(body.start));
        let mut defined_until = 0;
        for (at, node) in program.nodes.iter().enumerate() {
            while let Some(body) = bodies.pop_if(|body| body.start as usize <= at) {
                defined_until = defined_until.max(body.end as usize);
            }
            let (counter, line) = (probes.counters, line_of(node.span.start));
            let condition = match node.op {
                Op::If => Some((BranchKind::If, BranchKind::ElseIf, node.end())),
                Op::With { otherwise } => Some((BranchKind::With, BranchKind::ElseWith, otherwise as usize)),
                Op::Range { otherwise } => Some((BranchKind::Range, BranchKind::Range, otherwise as usize)),
                Op::Text | Op::Print | Op::Discard | Op::Template | Op::Break | Op::Continue => None,
                _ => continue,
            };
            probes.of_node[at] = counter;
            probes.counters += 1 + condition.map_or(0, |_| TAKEN);
            if at >= defined_until && !program.definitions.is_empty() {
                probes.outside_definitions.extend(counter..probes.counters);
            }
            if node.op == Op::Text {
                let rows = (line..).zip(node.span.of(&program.source).split(|&byte| byte == b'\n'));
                probes
                    .lines
                    .extend(rows.filter(|row| !row.1.trim_ascii().is_empty()).map(|row| (row.0, counter)));
            } else {
                probes.lines.push((line, counter));
            }
            let Some((first, later, otherwise)) = condition else { continue };
            let (block, kind) = chained.remove(&at).map_or((blocks, first), |block| (block, later));
            blocks = blocks.max(block + 1);
            let mut add =
                |line, kind, counter| probes.branches.push((Branch { line, block, kind, count: 0 }, counter));
            add(line, kind, counter + TAKEN);
            match elses.get(&at) {
                Some(word) if word.is_chained => _ = chained.insert(otherwise, block),
                Some(word) => add(line_of(word.end), BranchKind::Else, counter + NOT_TAKEN),
                None => add(line, BranchKind::ImplicitElse, counter + NOT_TAKEN),
            }
        }
        probes.branches.sort_by_key(|(branch, _)| branch.block);
        probes
    }
}
