//! Go maps with string keys.

use std::cell::Cell;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use super::{Heap, Str, Value};
use crate::Flavor;
use crate::error::{Fault, Result};

/// Up to this many entries, a scan beats hashing the key.
const SCANNED: usize = 12;

/// The Go type of a map.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MapType {
    /// `map[string]interface {}`.
    Any,
    /// Helm's `Values`: the same, with methods. A `Map` parameter takes it, as an `Any`.
    Values,
    /// `map[string]string`.
    Strings,
    /// `.Files`, whose values are `Bytes`.
    Files,
}

impl MapType {
    pub fn name(self, flavor: &Flavor) -> &'static str {
        match self {
            MapType::Any => "map[string]interface {}",
            MapType::Values => flavor.values_type,
            MapType::Strings => "map[string]string",
            MapType::Files => "engine.files",
        }
    }

    /// What a key that is not there gives.
    pub fn zero<'h>(self) -> Value<'h> {
        match self {
            MapType::Any | MapType::Values => Value::Nil,
            MapType::Strings => Value::EMPTY,
            MapType::Files => Value::Bytes(b""),
        }
    }
}

type Entry<'h> = (Str<'h>, Value<'h>);

struct Table<'h> {
    heap: &'h Heap<'h>,
    born: u32,
    /// The data to fill the table from, on first use.
    source: Cell<Option<&'h chartproof_gocompat::Map>>,
    /// The first `len` are in use, in no particular order.
    entries: Cell<&'h [Cell<Entry<'h>>]>,
    len: Cell<usize>,
    /// Open addressing over positions in `entries`, plus one. Empty until a large table is searched.
    index: Cell<&'h [Cell<u32>]>,
    /// Where other tables use a prefix of the same `entries`: the length of the longest. Entries in use
    /// never change then, and only a table of that length may add one in place.
    longest: Cell<Option<&'h Cell<usize>>>,
}

/// A reference to a map. Copies of it see each other's changes.
#[derive(Clone, Copy)]
pub struct Map<'h> {
    table: &'h Table<'h>,
    ty: MapType,
    is_nil: bool,
}

impl<'h> Map<'h> {
    pub fn ty(self) -> MapType {
        self.ty
    }

    /// The same map under another type.
    pub fn retyped(self, ty: MapType) -> Self {
        Map { ty, ..self }
    }

    /// Whether this is a nil map, which JSON writes as `null` and which takes no entry.
    pub fn is_nil(self) -> bool {
        self.is_nil
    }

    /// A number that two references share if they are to the same map.
    pub fn identity(self) -> usize {
        std::ptr::from_ref(self.table).addr()
    }

    pub fn len(self) -> usize {
        self.table.len.get()
    }

    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn get(self, key: &[u8]) -> Option<Value<'h>> {
        self.table.find(key).map(|entry| entry.get().1)
    }

    pub fn contains(self, key: &[u8]) -> bool {
        self.table.find(key).is_some()
    }

    /// Sets `key`. It fails on a nil map, and when the budget is spent.
    pub fn insert(self, key: Str<'h>, value: Value<'h>) -> Result<()> {
        if let Some(entry) = self.table.find_own(key) {
            entry.set((key, value));
            return Ok(());
        }
        if self.is_nil {
            return Err(Fault::new("assignment to entry in nil map"));
        }
        self.table.note_change();
        self.table.push((key, value))
    }

    /// Adds `key`, which must not be there, to a map that is not nil. It spares a large map its index.
    pub fn insert_new(self, key: Str<'h>, value: Value<'h>) -> Result<()> {
        self.table.used();
        self.table.note_change();
        self.table.push((key, value))
    }

    /// Sets `key`, if it is there.
    pub fn replace(self, key: &[u8], value: Value<'h>) {
        if let Some(entry) = self.table.find_own(key) {
            entry.set((entry.get().0, value));
        }
    }

    /// Adds all entries of `other`, which has none of this map's keys, without copying them. A loop of
    /// `$all = merge (dict …) $all` would otherwise take memory quadratic in its turns.
    pub fn extend_sharing(self, other: Self) -> Result<()> {
        let (table, lender) = (self.table, other.table);
        let (own, len) = (table.used(), lender.used().len());
        let longest = lender.longest.get().unwrap_or_else(|| table.heap.arena.alloc(Cell::new(len)));
        table.note_change();
        lender.longest.set(Some(longest));
        table.longest.set(Some(longest));
        table.entries.set(lender.entries.get());
        table.index.set(lender.index.get());
        table.len.set(len);
        own.iter().try_for_each(|entry| table.push(entry.get()))
    }

    /// Whether this is a view that nothing has read yet, and so holds nothing but plain data.
    pub fn is_unread(self) -> bool {
        self.table.source.get().is_some()
    }

    /// Removes `key`, and returns the value that it had.
    pub fn remove(self, key: &[u8]) -> Option<Value<'h>> {
        let table = self.table;
        let entry = table.find_own(key)?;
        let last = table.used().last()?;
        let (removed, moved) = (entry.get(), last.get());
        if !table.index.get().is_empty() {
            let position = table.slot(key).get();
            table.unindex(key);
            if !std::ptr::eq(entry, last) {
                table.slot(moved.0).set(position);
            }
        }
        entry.set(moved);
        table.len.set(table.len.get() - 1);
        Some(removed.1)
    }

    /// The entries as they are now, in the byte order of their keys.
    pub fn sorted(self) -> Vec<(Str<'h>, Value<'h>)> {
        let mut entries: Vec<_> = self.iter().collect();
        entries.sort_unstable_by_key(|entry| entry.0);
        entries
    }

    /// The entries in no particular order, without allocating. If the map changes meanwhile, the
    /// iterator still ends, and may or may not see the change.
    pub fn iter(self) -> impl ExactSizeIterator<Item = (Str<'h>, Value<'h>)> + Clone {
        self.table.used().iter().map(Cell::get)
    }

    /// A new map of the same type, with `change` of each value.
    pub fn map_values(self, mut change: impl FnMut(Value<'h>) -> Result<Value<'h>>) -> Result<Self> {
        let heap = self.table.heap;
        heap.check_room(0)?;
        let copy = heap.map_with_capacity(self.ty, self.len());
        for (key, value) in self.iter() {
            copy.table.push((key, change(value)?))?;
        }
        Ok(Map { is_nil: self.is_nil, ..copy })
    }

    /// A deep copy that costs nothing until it is used, if this is a view that nothing has read yet.
    pub fn copy_if_unread(self) -> Option<Self> {
        self.table.source.get().map(|source| self.table.heap.view_map(source).retyped(self.ty))
    }
}

impl<'h> Table<'h> {
    #[inline]
    fn used(&self) -> &'h [Cell<Entry<'h>>] {
        if let Some(source) = self.source.get() {
            self.fill(source);
        }
        &self.entries.get()[..self.len.get()]
    }

    #[cold]
    fn fill(&self, source: &'h chartproof_gocompat::Map) {
        let heap = self.heap;
        heap.note(source.len() * size_of::<Entry<'_>>());
        let entries = source.iter().map(|(key, data)| Cell::new((key.as_bytes(), heap.view(data))));
        // What a view holds is as old as the view.
        let turn = heap.turn.replace(self.born);
        self.entries.set(heap.arena.alloc_slice_fill_iter(entries));
        heap.turn.set(turn);
        self.source.set(None);
    }

    #[inline]
    fn note_change(&self) {
        self.heap.note_change(self.born);
    }

    #[inline]
    fn find(&self, key: &[u8]) -> Option<&'h Cell<Entry<'h>>> {
        let entries = self.used();
        if entries.len() <= SCANNED {
            return entries.iter().find(|entry| {
                let other = entry.get().0;
                other.len() == key.len() && other.first() == key.first() && other == key
            });
        }
        if self.index.get().is_empty() {
            self.build_index();
        }
        entries.get((self.slot(key).get() as usize).checked_sub(1)?)
    }

    /// The entry of `key`, for changing.
    #[inline]
    fn find_own(&self, key: &[u8]) -> Option<&'h Cell<Entry<'h>>> {
        let entry = self.find(key)?;
        self.note_change();
        if self.longest.get().is_none() {
            return Some(entry);
        }
        self.move_entries(self.len.get());
        self.find(key)
    }

    /// Copies the entries to a place of this table's own.
    fn move_entries(&self, capacity: usize) {
        let moved = self.heap.entries(capacity);
        moved.iter().zip(self.used()).for_each(|(to, from)| to.set(from.get()));
        self.entries.set(moved);
        self.index.set(&[]);
        self.longest.set(None);
    }

    #[cold]
    fn build_index(&self) {
        let slots = (self.entries.get().len() * 2).next_power_of_two();
        self.heap.note(slots * size_of::<u32>());
        self.index.set(self.heap.arena.alloc_slice_fill_with(slots, |_| Cell::new(0)));
        for (position, entry) in self.used().iter().enumerate() {
            self.slot(entry.get().0).set(position as u32 + 1);
        }
    }

    fn home(&self, key: &[u8]) -> usize {
        // The heap's address varies from run to run, which keeps a chart from choosing keys that collide.
        let seed = std::ptr::from_ref(self.heap).addr() as u64;
        FixedState::with_seed(seed).hash_one(key) as usize
    }

    /// Where in the index `key` is, or would go.
    fn probe(&self, key: &[u8]) -> usize {
        let (index, entries) = (self.index.get(), self.entries.get());
        let mut at = self.home(key);
        loop {
            at &= index.len() - 1;
            let position = index[at].get() as usize;
            if position == 0 || entries[position - 1].get().0 == key {
                return at;
            }
            at += 1;
        }
    }

    fn slot(&self, key: &[u8]) -> &'h Cell<u32> {
        &self.index.get()[self.probe(key)]
    }

    /// Empties the slot of `key`, and places anew the run of slots behind it.
    fn unindex(&self, key: &[u8]) {
        let (index, entries) = (self.index.get(), self.entries.get());
        let mut at = self.probe(key);
        index[at].set(0);
        loop {
            at = (at + 1) & (index.len() - 1);
            match index[at].replace(0) {
                0 => return,
                position => self.slot(entries[position as usize - 1].get().0).set(position),
            }
        }
    }

    /// Adds an entry whose key is not there.
    fn push(&self, entry: Entry<'h>) -> Result<()> {
        let len = self.len.get();
        if len == self.entries.get().len() || self.longest.get().is_some_and(|longest| longest.get() > len) {
            self.heap.check_list(len + 1)?;
            self.heap.check_room(len * 2 * size_of::<Entry<'_>>())?;
            self.move_entries((len * 2).max(4));
        }
        if let Some(longest) = self.longest.get() {
            longest.set(len + 1);
        }
        self.entries.get()[len].set(entry);
        self.len.set(len + 1);
        if !self.index.get().is_empty() {
            self.slot(entry.0).set(len as u32 + 1);
        }
        Ok(())
    }
}

impl Heap<'_> {
    /// An empty map.
    pub fn map(&self, ty: MapType) -> Map<'_> {
        self.map_with_capacity(ty, 0)
    }

    /// An empty map with room for `capacity` entries, which must be no more than exist elsewhere.
    pub fn map_with_capacity(&self, ty: MapType, capacity: usize) -> Map<'_> {
        self.note(size_of::<Table<'_>>());
        let table = self.arena.alloc(Table {
            heap: self,
            born: self.turn.get(),
            source: Cell::new(None),
            entries: Cell::new(self.entries(capacity)),
            len: Cell::new(0),
            index: Cell::new(&[]),
            longest: Cell::new(None),
        });
        Map { table, ty, is_nil: false }
    }

    /// A map of `entries`. Of two with one key, the later wins.
    pub fn map_of<'h>(&'h self, ty: MapType, entries: &[(&'h str, Value<'h>)]) -> Result<Map<'h>> {
        let map = self.map_with_capacity(ty, entries.len());
        entries.iter().try_for_each(|&(key, value)| map.insert(key.as_bytes(), value))?;
        Ok(map)
    }

    /// A nil map.
    pub fn nil_map(&self, ty: MapType) -> Map<'_> {
        Map { is_nil: true, ..self.map(ty) }
    }

    /// See [`view`](Self::view).
    pub fn view_map<'h>(&'h self, source: &'h chartproof_gocompat::Map) -> Map<'h> {
        let map = self.map(MapType::Any);
        map.table.source.set(Some(source));
        map.table.len.set(source.len());
        map
    }

    fn entries(&self, capacity: usize) -> &[Cell<Entry<'_>>] {
        self.note(capacity * size_of::<Entry<'_>>());
        let arena = self.arena_for(capacity * size_of::<Entry<'_>>());
        arena.alloc_slice_fill_with(capacity, |_| Cell::new((&b""[..], Value::Nil)))
    }
}
