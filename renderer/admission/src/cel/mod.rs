//! CEL, the language of a definition's rules and of admission policies.
//!
//! The interpreter is ours because that of the crates `cel` and `kube-cel` cannot be stopped, and
//! differs from the server on escapes, `!!`, sets, optionals, URLs and versions.

mod evaluate;
mod library;
mod meter;
mod operators;
mod parse;
mod tokens;
mod tree;
mod value;

use std::fmt;

use chartproof_gocompat::Text;

use self::evaluate::Evaluator;
pub use self::library::time;
pub use self::meter::{Limits, Meter};
use self::tree::Node;
pub use self::value::{Key, Order, Value};

/// Why an expression has no value. No text in it comes from the object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    /// It fails on the server too.
    Failed(String),
    /// It reads a field that is not there, which fails on the server too.
    Missing(Text),
    /// The server may well have a value for it.
    Unknown(String),
    /// It reads this, which only the real request has.
    Depends(&'static str),
    /// A limit is reached, so nothing more may run.
    Spent(&'static str),
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Stop::Failed(why) | Stop::Unknown(why) => f.write_str(why),
            Stop::Missing(field) => write!(f, "the field {field} is missing"),
            Stop::Depends(what) => write!(f, "it depends on {what}"),
            Stop::Spent(why) => f.write_str(why),
        }
    }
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
        let (root, is_transition) = parse::parse(source)?;
        Some(Program { root, is_transition })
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
