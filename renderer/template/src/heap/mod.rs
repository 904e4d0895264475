//! The memory of one render.
//!
//! Values are small `Copy` handles that borrow from the [`Heap`], from the job or from a parsed
//! template, all of which outlive the render (`'h`). Nothing is freed until everything is.

mod list;
mod map;
mod pool;
mod record;
mod strands;
mod value;

use std::cell::{Cell, RefCell};

use bumpalo::Bump;
use typed_arena::Arena;

pub use list::{List, ListType};
pub use map::{Map, MapType};
use pool::Share;
pub use record::{Field, IntegerType, Struct, StructType, UINT8, UINT64, no_methods};
use strands::Strands;
pub use value::{Kind, Value};

use crate::error::{Fault, Result};
use crate::{Budget, Limit};

/// A render that has taken less than this is not worth saving memory in.
const SMALL_RENDER: usize = 8 << 20;
/// From here on, a string of a larger render is worth comparing with recent ones.
const LONG_STRING: usize = 512;
/// From here on, an allocation stays out of the arena, whose next chunk would be twice its size.
const HUGE: usize = 1 << 20;

/// A Go string: any bytes.
pub type Str<'h> = &'h [u8];

/// The arena that a render's strings, lists and maps live in.
pub struct Heap<'b> {
    arena: Bump,
    huge: Arena<Bump>,
    strands: Strands,
    spent: Cell<usize>,
    /// Counts the output templates. Each map and list knows in whose turn it was made.
    turn: Cell<u32>,
    has_changed_older: Cell<bool>,
    spare_buffers: RefCell<Vec<Vec<u8>>>,
    /// How far `spent` may go before the pool is asked.
    allowed: Cell<usize>,
    list_items: usize,
    string_bytes: usize,
    budget: Budget<'b>,
    /// It comes last, so that the memory is free before another render is told so.
    share: Share,
}

impl<'b> Heap<'b> {
    pub fn new(budget: &Budget<'b>) -> Self {
        Heap {
            arena: Bump::with_capacity(64 << 10),
            huge: Arena::with_capacity(1),
            strands: Strands::new(),
            spent: Cell::new(0),
            turn: Cell::new(0),
            has_changed_older: Cell::new(false),
            spare_buffers: RefCell::default(),
            list_items: budget.list_items.min(u32::MAX as usize / 4),
            string_bytes: budget.string_bytes,
            allowed: Cell::new(budget.render_bytes.min(pool::UNSHARED)),
            budget: *budget,
            share: Share::new(&pool::PROCESS),
        }
    }

    pub fn begin_turn(&self) {
        self.turn.set(self.turn.get() + 1);
        self.has_changed_older.set(false);
    }

    /// Whether this turn changed a map or a list that was there before it.
    pub fn has_changed_older(&self) -> bool {
        self.has_changed_older.get()
    }

    /// Something that was made in the turn `born` is about to change.
    #[inline]
    fn note_change(&self, born: u32) {
        if born != self.turn.get() {
            self.has_changed_older.set(true);
        }
    }

    /// Fails unless a string of `len` bytes is allowed. Call it before building a large one.
    #[inline]
    pub fn check_string(&self, len: usize) -> Result<()> {
        if len > self.string_bytes {
            return Err(Fault::limit(Limit::StringBytes, self.string_bytes as u64));
        }
        Ok(())
    }

    /// Fails unless a list of `len` items is allowed. Call it before building a large one.
    #[inline]
    pub fn check_list(&self, len: usize) -> Result<()> {
        if len > self.list_items {
            return Err(Fault::limit(Limit::ListItems, self.list_items as u64));
        }
        Ok(())
    }

    /// Fails unless the render can afford `bytes` more. It may wait for other renders to end.
    #[inline]
    pub fn check_room(&self, bytes: usize) -> Result<()> {
        let needed = self.spent.get().saturating_add(bytes);
        if needed > self.allowed.get() { self.make_room(needed) } else { Ok(()) }
    }

    #[cold]
    fn make_room(&self, needed: usize) -> Result<()> {
        let limit = self.budget.render_bytes;
        if needed > limit {
            return Err(Fault::limit(Limit::RenderBytes, limit as u64));
        }
        let may_wait = || {
            self.budget.watcher.inspect(|watcher| watcher.waits_for_memory());
            self.budget.check_time()
        };
        self.allowed.set(self.share.grow(needed, limit, may_wait)?);
        Ok(())
    }

    /// Counts `bytes` against the render's budget, for good.
    #[inline]
    pub fn charge(&self, bytes: usize) -> Result<()> {
        self.check_room(bytes)?;
        self.note(bytes);
        Ok(())
    }

    /// Counts an allocation that is too small to refuse. The next check notices it.
    #[inline]
    pub fn note(&self, bytes: usize) {
        self.spent.set(self.spent.get() + bytes);
    }

    /// Takes back a [`charge`](Self::charge) for memory that is free again.
    pub fn refund(&self, bytes: usize) {
        self.spent.set(self.spent.get() - bytes);
    }

    /// A copy of `bytes`. A part of a string that is already `'h` needs no copy.
    pub fn string(&self, bytes: impl AsRef<[u8]>) -> Result<Str<'_>> {
        let bytes = bytes.as_ref();
        self.check_string(bytes.len())?;
        if bytes.len() >= LONG_STRING && self.spent.get() >= SMALL_RENDER {
            return self.strands.keep(bytes, |len| self.charge(len));
        }
        self.charge(bytes.len())?;
        Ok(self.arena_for(bytes.len()).alloc_slice_copy(bytes))
    }

    #[inline]
    fn arena_for(&self, bytes: usize) -> &Bump {
        if bytes < HUGE { &self.arena } else { self.huge.alloc(Bump::with_capacity(bytes)) }
    }

    /// A string of `len` times `byte`, which `change` then writes over.
    pub fn filled_string(&self, len: usize, byte: u8, change: impl FnOnce(&mut [u8])) -> Result<Str<'_>> {
        self.check_string(len)?;
        self.charge(len)?;
        let bytes = self.arena.alloc_slice_fill_copy(len, byte);
        change(bytes);
        Ok(bytes)
    }

    /// The string that `write` appends to an empty, reused buffer.
    ///
    /// Where the result can be many times the size of the input, `write` must call
    /// [`check_string`](Self::check_string) as it goes.
    pub fn build(&self, write: impl FnOnce(&mut Vec<u8>) -> Result<()>) -> Result<Str<'_>> {
        let mut buffer = self.spare_buffers.borrow_mut().pop().unwrap_or_else(|| Vec::with_capacity(1024));
        let built = write(&mut buffer).and_then(|()| self.string(&buffer));
        buffer.clear();
        self.spare_buffers.borrow_mut().push(buffer);
        built
    }
}
