//! What the expressions of one object may spend.

use std::cell::Cell;
use std::time::Instant;

use super::{Outcome, Stop, Value};

/// The server gives up at a cost of a million for one expression, and of ten million for one object. A step is
/// about its unit of cost, so these leave room for all that it would finish.
const STEPS_OF_AN_EXPRESSION: u64 = 3_000_000;
const STEPS_OF_AN_OBJECT: u64 = 30_000_000;
const BYTES_IN_A_STEP: usize = 10;
const STEPS_BETWEEN_LOOKS_AT_THE_CLOCK: u64 = 1_024;

/// The caller's limits on CEL. By default only the server's own hold.
#[derive(Clone, Debug)]
pub struct Limits {
    /// Steps for one object.
    pub steps: u64,
    /// Items of one list that an expression makes.
    pub list_items: usize,
    /// Bytes of one string that an expression makes.
    pub string_bytes: usize,
    /// Bytes of all that one expression makes.
    pub bytes: usize,
    /// When to stop running expressions.
    pub deadline: Option<Instant>,
}

impl Default for Limits {
    fn default() -> Self {
        Limits {
            steps: u64::MAX,
            list_items: usize::MAX,
            string_bytes: usize::MAX,
            bytes: usize::MAX,
            deadline: None,
        }
    }
}

pub struct Meter<'a> {
    limits: &'a Limits,
    steps: Cell<u64>,
    /// The step at which the running expression has to stop.
    last_step: Cell<u64>,
    next_look: Cell<u64>,
    bytes: Cell<usize>,
}

impl<'a> Meter<'a> {
    pub fn new(limits: &'a Limits) -> Self {
        Meter {
            limits,
            steps: Cell::new(0),
            last_step: Cell::new(STEPS_OF_AN_OBJECT),
            next_look: Cell::new(0),
            bytes: Cell::new(0),
        }
    }

    /// Runs one expression, which may lie within another, as a policy's variable does.
    pub(super) fn for_one_expression(&self, run: impl FnOnce() -> Outcome) -> Outcome {
        let outer_last_step = self.last_step.get();
        let outer_bytes = self.bytes.replace(0);
        self.last_step.set(STEPS_OF_AN_OBJECT.min(self.steps.get().saturating_add(STEPS_OF_AN_EXPRESSION)));
        let outcome = run();
        self.last_step.set(outer_last_step);
        self.bytes.set(outer_bytes);
        outcome
    }

    pub(super) fn spend(&self, steps: usize) -> Outcome<()> {
        let spent = self.steps.get().saturating_add(steps as u64);
        if spent > self.limits.steps {
            return Err(Stop::Spent("it exceeds the limit on steps"));
        }
        if spent > self.last_step.get() {
            return Err(Stop::Spent("it takes more work than a server is likely to allow"));
        }
        self.steps.set(spent);
        if spent >= self.next_look.get() {
            if self.limits.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return Err(Stop::Spent("it exceeds the limit on seconds"));
            }
            self.next_look.set(spent + STEPS_BETWEEN_LOOKS_AT_THE_CLOCK);
        }
        Ok(())
    }

    /// Pays for going through a text.
    pub(super) fn read_text(&self, bytes: usize) -> Outcome<()> {
        self.spend(bytes / BYTES_IN_A_STEP)
    }

    /// Pays for a text, before it is made.
    pub(super) fn make_text(&self, bytes: usize) -> Outcome<()> {
        if bytes > self.limits.string_bytes {
            return Err(Stop::Spent("it exceeds the limit on string-bytes"));
        }
        self.read_text(bytes)?;
        self.hold(bytes)
    }

    /// Pays for a list or a map, before it is made.
    pub(super) fn make_list(&self, items: usize) -> Outcome<()> {
        if items > self.limits.list_items {
            return Err(Stop::Spent("it exceeds the limit on list-items"));
        }
        self.spend(items)?;
        self.hold(items * size_of::<Value>())
    }

    fn hold(&self, bytes: usize) -> Outcome<()> {
        self.bytes.set(self.bytes.get().saturating_add(bytes));
        if self.bytes.get() > self.limits.bytes {
            return Err(Stop::Spent("it exceeds the limit on render-bytes"));
        }
        Ok(())
    }
}
