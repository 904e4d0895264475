//! What a function may use of the render that calls it.

use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell};
use std::sync::Arc;

use chartproof_gocompat::time::Zone;

use crate::call::Args;
use crate::entropy::Draws;
use crate::error::{Fault, Result};
use crate::flavor::Minor;
use crate::functions::crypto::{Orders, RsaKeys};
use crate::heap::{Heap, Str, Value};
use crate::objects::capabilities::ApiIndex;
use crate::{Budget, Cache, Effects, Entropy, Flavor, Limit, format, stack};

/// How many steps pass between two looks at the clock and the cancellation flag.
const STEPS_A_ROUND: u64 = 4096;
const STEPS_A_SEGMENT: u64 = 500;
const BYTES_A_STEP: usize = 256;

pub struct Context<'h> {
    pub heap: &'h Heap<'h>,
    pub flavor: &'h Flavor,
    /// Of the present output template.
    pub effects: Cell<Effects>,
    pub api_indexes: RefCell<Vec<ApiIndex<'h>>>,
    pub budget: Budget<'h>,
    pub(crate) cache: &'h Cache,
    pub(crate) draws: Draws<'h>,
    pub(crate) rsa_keys: RsaKeys,
    pub(crate) orders: Orders<'h>,
    /// The local time zone, where it is not the machine's.
    pub time_zone: Option<&'h str>,
    pub(crate) local_zone: OnceCell<Zone>,
    steps: Cell<u64>,
    next_check: Cell<u64>,
    nesting: Cell<usize>,
}

impl<'h> Context<'h> {
    pub fn new(
        heap: &'h Heap<'h>,
        flavor: &'h Flavor,
        budget: Budget<'h>,
        entropy: Entropy,
        cache: &'h Cache,
    ) -> Self {
        Context {
            heap,
            flavor,
            effects: Cell::default(),
            api_indexes: RefCell::default(),
            budget,
            cache,
            draws: Draws::new(entropy),
            rsa_keys: RsaKeys::default(),
            orders: Orders::default(),
            time_zone: None,
            local_zone: OnceCell::new(),
            steps: Cell::new(0),
            next_check: Cell::new(0),
            nesting: Cell::new(0),
        }
    }

    pub fn note(&self, add: impl FnOnce(&mut Effects)) {
        let mut effects = self.effects.get();
        add(&mut effects);
        self.effects.set(effects);
    }

    /// What differs within one major version of Helm. Ask only where the answer matters.
    pub fn minor(&self) -> &'h Minor {
        self.note(|effects| effects.uses_minor = true);
        &self.flavor.minor
    }

    /// Counts `steps` of work, each about the cost of one action, and notices cancellation. Call it
    /// in any loop that is more than linear in its input, and before slow work such as making a key.
    #[inline]
    pub fn spend(&self, steps: u64) -> Result<()> {
        self.count(steps);
        if self.steps.get() > self.next_check.get() { self.check_progress() } else { Ok(()) }
    }

    /// Counts `steps` for the next [`spend`](Self::spend) to notice.
    #[inline]
    pub fn count(&self, steps: u64) {
        self.steps.set(self.steps.get().saturating_add(steps));
    }

    /// Counts the work of reading or writing a string of `len` bytes.
    #[inline]
    pub fn count_bytes(&self, len: usize) {
        self.count((len / BYTES_A_STEP) as u64);
    }

    #[cold]
    fn check_progress(&self) -> Result<()> {
        let budget = &self.budget;
        budget.check_time()?;
        if self.steps.get() > budget.steps {
            return Err(Fault::limit(Limit::Steps, budget.steps));
        }
        self.next_check.set(self.steps.get().saturating_add(STEPS_A_ROUND).min(budget.steps));
        self.heap.check_room(0)
    }

    /// Runs `work` one level deeper in a value. Every walk over a list, map or struct goes through
    /// here: it ends cycles at the nesting limit, counts a step and guards the stack.
    #[inline]
    pub fn descend<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let level = self.nesting.get();
        if level >= self.budget.nesting {
            return Err(Fault::limit(Limit::Nesting, self.budget.nesting as u64));
        }
        self.spend(1)?;
        self.nesting.set(level + 1);
        let result = if level % 8 == 7 { self.with_stack(work) } else { work() };
        self.nesting.set(level);
        result
    }

    /// Runs `work` with room on the stack. A new segment counts against the budget while it is in use.
    #[inline]
    pub fn with_stack<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if stack::has_room() { work() } else { self.with_new_stack(work) }
    }

    #[cold]
    #[inline(never)]
    fn with_new_stack<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        // Mapping a segment is slow, and a loop at the end of one does it at every turn.
        self.spend(STEPS_A_SEGMENT)?;
        self.heap.charge(stack::SEGMENT)?;
        let result = stack::grow(work);
        self.heap.refund(stack::SEGMENT);
        result
    }

    /// Appends `value` as `%v` prints it.
    pub fn print(&self, out: &mut Vec<u8>, value: Value<'h>) -> Result<()> {
        format::value(self, out, value)
    }

    /// `value` as `%v` prints it. A string is not copied.
    pub fn to_text(&self, value: Value<'h>) -> Result<Str<'h>> {
        match value {
            Value::Str(text) => Ok(text),
            _ => self.heap.build(|out| self.print(out, value)),
        }
    }

    /// Calls the method `name`, which takes no argument, if `value` is a struct or integer with one.
    pub fn call_method(&self, value: Value<'h>, name: &str) -> Option<Result<Value<'h>>> {
        let method = match value {
            Value::Struct(record) => (record.ty().methods)(name),
            Value::Integer(ty, _) => (ty.methods)(name),
            _ => None,
        }?;
        Some(method(self, Args::new(&[value], 0)))
    }

    /// The `T` that renders share for `key`. `make` gives it, with about the bytes that it takes.
    pub fn cached<T: Any + Send + Sync>(
        &self,
        key: &[u8],
        make: impl FnOnce() -> Result<(T, usize)>,
    ) -> Result<Arc<T>> {
        self.cache.get_or_make(key, make)
    }
}
