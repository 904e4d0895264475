//! CEL, the language of a definition's rules and of admission policies.
//!
//! The crate `cel` parses it, and kube-cel has most functions of strings, addresses and versions. The walk is ours:
//! theirs cannot be stopped, knows no sets or keyed lists, and lacks loops of two variables.

mod evaluate;
mod library;
mod meter;
mod operators;
mod tree;
mod value;

use std::panic::{AssertUnwindSafe, catch_unwind};

use kube_cel::cel::parser::Parser;

use self::evaluate::Evaluator;
pub use self::library::time;
pub use self::meter::{Limits, Meter};
use self::tree::Node;
pub use self::value::{Key, Order, Value};

/// How deeply brackets may nest.
const DEEPEST: u16 = 32;
/// The parser recurses for each operator of a chain.
const MOST_OPERATORS: usize = 2_000;
/// Generous even for a debug build, whose frames are huge. Pages that are not touched cost nothing.
const STACK_PER_OPERATOR: usize = 256 << 10;
const PARSER_STACK: usize = 64 << 20;

/// Why an expression has no value. No text in it comes from the object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    /// It fails on the server too.
    Failed(String),
    /// The server may well have a value for it.
    Unknown(String),
    /// A limit is reached, so nothing more may run.
    Spent(&'static str),
}

pub type Outcome<T = Value> = Result<T, Stop>;

fn failed(why: &str) -> Stop {
    Stop::Failed(why.into())
}

fn mismatch() -> Stop {
    failed("a value has the wrong type")
}

/// Gives the value of a name that the expression does not bind itself.
pub type Variables<'a> = &'a dyn Fn(&str) -> Option<Outcome>;

pub struct Program {
    root: Node,
    /// Whether it reads `oldSelf`.
    pub is_transition: bool,
}

impl Program {
    /// `None` if the source is too large, or is no CEL that we can read.
    pub fn compile(source: &str) -> Option<Program> {
        let signs = source.bytes().filter(|byte| b"+-*/%.<>=![?".contains(byte)).count();
        let operators = signs + source.matches("in").count();
        if operators > MOST_OPERATORS {
            return None;
        }
        let stack = PARSER_STACK + operators * STACK_PER_OPERATOR;
        let compile = || {
            let parser = Parser::new().enable_optional_syntax(true).max_recursion_depth(DEEPEST);
            let parsed = parser.parse(source).ok()?;
            let is_transition = parsed.references().has_variable("oldSelf");
            Some(Program { root: Node::of(&parsed)?, is_transition })
        };
        stacker::maybe_grow(stack, stack, || unless_it_panics(compile))?
    }

    pub fn run(&self, variables: Variables, meter: &Meter) -> Outcome {
        meter.for_one_expression(|| Evaluator::new(variables, meter).value(&self.root))
    }

    /// Runs an expression that has to be true or false.
    pub fn holds(&self, variables: Variables, meter: &Meter) -> Outcome<bool> {
        self.run(variables, meter)?.as_bool()
    }

    /// Runs a `messageExpression`. The server passes over one that fails, or gives no single line of text.
    pub fn message(&self, variables: Variables, meter: &Meter) -> Option<String> {
        const LONGEST: usize = 5 << 10;
        let Ok(Value::String(text)) = self.run(variables, meter) else { return None };
        let text = text.trim();
        let is_usable = !text.is_empty() && text.len() <= LONGEST && !text.contains('\n');
        is_usable.then(|| text.to_owned())
    }
}

/// Runs the other crates' code. A panic in it only leaves a rule unchecked.
fn unless_it_panics<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok()
}
