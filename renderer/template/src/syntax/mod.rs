//! Template text, parsed into one flat array of nodes.
//!
//! A node's children follow it, and each node knows where its subtree ends. Functions and variables
//! are resolved here, and text, names and most strings stay where they are in the source.

mod expressions;
mod literals;
mod probes;
mod scanner;
mod scope;
mod statements;

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use chartproof_gocompat::Text;

use crate::call::Native;
use crate::error::Fault;
use crate::{Budget, Flavor, FunctionSet, Site};
pub use expressions::{FIRST_SKIPPABLE, NO_SLOT};
pub use probes::{NOT_TAKEN, Probes, TAKEN};
pub use scanner::name_end;
pub use statements::defined_twice;

/// A range of bytes in a template's source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    fn new(start: usize, end: usize) -> Self {
        Span { start: start as u32, end: end as u32 }
    }

    #[inline]
    pub fn of(self, source: &[u8]) -> &[u8] {
        &source[self.start as usize..self.end as usize]
    }

    /// The span as a place in `file`, whose text is `source`.
    pub fn site(self, source: &[u8], file: &Text, in_tpl: bool) -> Site {
        let (before, after) = source.split_at(self.start as usize);
        let line_start = memchr::memrchr(b'\n', before).map_or(0, |newline| newline + 1);
        let line_end = before.len() + memchr::memchr(b'\n', after).unwrap_or(after.len());
        let line = &source[line_start..line_end];
        Site {
            file: file.clone(),
            line: memchr::memchr_iter(b'\n', before).count() as u32 + 1,
            column: self.start - line_start as u32,
            length: self.end.min(line_end as u32) - self.start,
            source_line: String::from_utf8_lossy(line.strip_suffix(b"\r").unwrap_or(line)).into(),
            in_tpl,
        }
    }
}

/// What a node does. A *pipeline* is a run of sibling nodes, each but the last of which
/// [`pipes`](Node::pipes) its value into the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    /// Prints its span.
    Text,
    /// Prints its child, a pipeline.
    Print,
    /// Runs its child, a pipeline that sets a variable.
    Discard,
    /// A pipeline, then the nodes that run if it is true. Otherwise running goes on behind them.
    If,
    /// Passes over its children: an `else` branch, or the body of a `define`.
    Skip,
    /// A pipeline, the body up to `otherwise`, then the `else` branch.
    With {
        otherwise: u32,
    },
    /// As `With`.
    Range {
        otherwise: u32,
    },
    /// The name, then a pipeline unless there is none.
    Template,
    Break,
    Continue,

    /// Stores its child, a pipeline, in a variable's slot.
    Store(u32),
    /// A pipeline in parentheses.
    Group,
    /// A call of an entry of [`Program::functions`]. Here and below, children are the arguments.
    Call(u32),
    Special(Special),
    /// The fields of dot that the span starts with.
    Field,
    /// The fields behind the variable that the span starts with, and that variable's slot.
    VariableField(u32),
    /// A pipeline, whose fields start at this offset in the source. The arguments follow it.
    Chain(u32),
    Variable(u32),
    Dot,
    /// What is wrong only if it runs.
    Mistake(Mistake),

    Nil,
    Bool(bool),
    Int(u32),
    /// The span, less its quotes.
    Str,
    /// An entry of [`Program::constants`].
    Constant(u32),
}

impl Op {
    pub fn is_constant(self) -> bool {
        matches!(self, Op::Nil | Op::Bool(_) | Op::Int(_) | Op::Str | Op::Constant(_))
    }

    /// `and` and `or` stop early, and a field of no value at all leaves its arguments alone.
    fn may_skip_arguments(self) -> bool {
        matches!(
            self,
            Op::Special(Special::And | Special::Or) | Op::Field | Op::VariableField(_) | Op::Chain(_)
        )
    }
}

/// The functions that need more of the evaluator than their arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Special {
    And,
    Or,
    Include,
    Tpl,
    Lookup,
    GetHostByName,
}

/// What Go accepts when it parses, and refuses when it runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mistake {
    NotAFunction,
    NilCommand,
    UndefinedVariable,
    IntOverflow,
}

#[derive(Clone, Copy, Debug)]
pub struct Node {
    pub op: Op,
    pub span: Span,
    /// The index behind the subtree, doubled, plus one if the node pipes.
    link: u32,
}

impl Node {
    /// The index of the first node behind this one's children.
    #[inline]
    pub fn end(&self) -> usize {
        (self.link >> 1) as usize
    }

    /// Whether the node at [`end`](Self::end) takes this one's value as its last argument.
    #[inline]
    pub fn pipes(&self) -> bool {
        self.link & 1 == 1
    }
}

/// A literal that does not fit in a node.
#[derive(Debug)]
pub enum Constant {
    Str(Box<[u8]>),
    Int(i64),
    Float(f64),
    Complex(f64, f64),
}

/// The nodes of one template: a file's own, or those of a `define` or `block`.
#[derive(Clone, Copy, Debug)]
pub struct Body {
    pub start: u32,
    pub end: u32,
    /// How many variables it holds at once. The first is `$`.
    pub slots: u32,
    /// Whether there is nothing but white space. Such a template never replaces another.
    pub is_blank: bool,
}

#[derive(Debug)]
pub struct Definition {
    /// The node of the name.
    pub name: u32,
    pub body: Body,
}

/// A variable that is declared in an argument which may be skipped. Its name then means what it did before.
#[derive(Clone, Copy, Debug)]
pub struct Skippable {
    pub slot: u32,
    /// The slot that the name had before, which may be skippable too, or [`NO_SLOT`].
    pub outer: u32,
    /// The index behind the nodes of its declaration.
    pub end: u32,
}

/// The word `else`, which has no node of its own.
struct Else {
    /// The node of the `if`, `with` or `range` before it.
    condition: u32,
    /// The offset behind the word.
    end: u32,
    /// Whether another condition follows in the same action.
    is_chained: bool,
}

/// One parsed text.
pub struct Program {
    pub source: Bytes,
    pub nodes: Vec<Node>,
    pub functions: Vec<Native>,
    pub constants: Vec<Constant>,
    /// In the order of their ends.
    pub skippable: Vec<Skippable>,
    pub main: Body,
    /// One for each name.
    pub definitions: Vec<Definition>,
    elses: Vec<Else>,
    probes: OnceLock<Arc<Probes>>,
    deepest_nesting: usize,
    /// The first set that has all the functions that it calls.
    needs: FunctionSet,
}

/// Why a text does not parse.
#[derive(Debug)]
pub struct SyntaxError {
    pub fault: Fault,
    pub span: Span,
}

impl Program {
    pub fn parse(source: Bytes, flavor: &Flavor, budget: &Budget<'_>) -> Result<Self, SyntaxError> {
        let program = statements::Parser::new(&source, flavor, budget).parse()?;
        Ok(Program { source, ..program })
    }

    /// Whether parsing is sure to give this same program under other settings.
    pub fn holds_for(&self, flavor: &Flavor, nesting: usize) -> bool {
        self.deepest_nesting <= nesting && self.needs <= flavor.functions
    }

    /// About the bytes that it takes beside its source.
    pub fn size(&self) -> usize {
        let strings = self.constants.iter().map(|constant| match constant {
            Constant::Str(text) => text.len(),
            _ => 0,
        });
        size_of::<Self>()
            + self.nodes.capacity() * size_of::<Node>()
            + self.functions.capacity() * size_of::<Native>()
            + self.constants.capacity() * size_of::<Constant>()
            + self.definitions.capacity() * size_of::<Definition>()
            + self.skippable.capacity() * size_of::<Skippable>()
            + self.elses.capacity() * size_of::<Else>()
            + strings.sum::<usize>()
    }

    /// Made when coverage first asks for them.
    pub fn probes(&self) -> &Arc<Probes> {
        self.probes.get_or_init(|| Arc::new(Probes::new(self)))
    }

    /// The string of the literal at `index`.
    #[inline]
    pub fn string(&self, index: usize) -> &[u8] {
        string_of(&self.nodes[index], &self.source, &self.constants)
    }

    /// The index behind the pipeline that starts at `index`.
    #[inline]
    pub fn pipeline_end(&self, mut index: usize) -> usize {
        while self.nodes[index].pipes() {
            index = self.nodes[index].end();
        }
        self.nodes[index].end()
    }
}

#[inline]
fn string_of<'a>(node: &Node, source: &'a [u8], constants: &'a [Constant]) -> &'a [u8] {
    if let Op::Constant(index) = node.op
        && let Constant::Str(text) = &constants[index as usize]
    {
        return text;
    }
    &source[node.span.start as usize + 1..node.span.end as usize - 1]
}
